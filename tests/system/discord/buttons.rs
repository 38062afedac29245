//! The choices of `ask_user`.

use longarm_tests::{
    discord::{Discord, OWNER, STRANGER},
    prelude::*,
};

use super::HOME;

#[tokio::test]
async fn a_choice_is_taken_once_and_only_from_the_user_who_was_asked() -> Result<()> {
    let (world, discord) = (World::new()?, Discord::start().await?);
    let choices = Vec::from_iter((1..=7).map(|number| format!("Room {number}")));
    let model = ScriptedModel::answering(move |request| match request.last_results().concat() {
        result if result.is_empty() => {
            Answer::call("ask_user", json!({"question": "Where?", "choices": choices}))
        }
        result => Answer::text(format!("Chosen: {result}")),
    })
    .await?;
    let _api = super::coordinator(&world, &model, &discord).start().await?;
    discord.connected().await?;
    discord.say(OWNER, HOME, "Book one");
    let asked = discord.posted(HOME, "the question", |it| it.buttons().len() == 7).await?;
    let answer_to = async |user, label| {
        let token = discord.press(user, &asked, label)?;
        discord
            .until("an answer to the press", |state| state.interactions[&token].private.first().cloned())
            .await
    };
    assert!(answer_to(STRANGER, "Room 1").await?.contains("not allowed"));
    assert_eq!(answer_to(OWNER, "Room 7").await?, "Answered: Room 7");
    assert!(answer_to(OWNER, "Room 2").await?.contains("already"));
    assert!(discord.shows(HOME, "Chosen").await?.content().contains("Room 7"));
    discord.posted(HOME, "the buttons to go", |it| it.id == asked.id && it.buttons().is_empty()).await?;
    assert_eq!(model.requests().len(), 2);
    discord.finish()?;
    world.finish()
}
