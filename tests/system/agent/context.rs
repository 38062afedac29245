//! Compaction and large results.

use std::sync::atomic::{AtomicUsize, Ordering};

use longarm_tests::prelude::*;

use super::text;

const OVERFLOW: &str =
    "This model's maximum context length is 4096 tokens. However, your messages resulted in more.";

fn window(tokens: u32) -> Value {
    json!({"models": {"default": {"context_tokens": tokens}}, "cognition": {"tool_continuation_rounds": 400}})
}

fn is_summary(request: &ModelRequest) -> bool {
    request.tools.is_empty()
}

/// A call whose arguments take about 100 tokens.
fn work(round: usize) -> Answer {
    Answer::call("think", json!({"thought": format!("round {round} {}", "padding ".repeat(40))}))
}

#[tokio::test]
async fn three_hundred_rounds_fit_a_small_window_with_the_first_instruction_still_there() -> Result<()> {
    const FIRST: &str = "Count the stars, and answer in Latin. It is a long job, so take your time over it, and keep \
        going until the whole sky is done, whatever else happens along the way.";
    let world = World::new()?;
    let rounds = AtomicUsize::new(0);
    let model = ScriptedModel::answering(move |request| match is_summary(request) {
        true => Answer::text("Some were counted."),
        false => Some(rounds.fetch_add(1, Ordering::SeqCst))
            .filter(|round| *round < 300)
            .map_or(Answer::text("Finis."), work),
    })
    .await?;
    let api = world.coordinator().model(&model).config(window(8000)).start().await?;
    assert_eq!(api.ask(FIRST).await?["text"], "Finis.");

    let requests = model.requests();
    let (summaries, steps): (Vec<_>, Vec<_>) = requests.iter().partition(|request| is_summary(request));
    assert!(steps.len() == 301 && (10..100).contains(&summaries.len()), "{} summaries", summaries.len());
    assert!(requests.iter().all(|request| request.body.to_string().len() < 8000 * 3));
    assert!(steps.iter().all(|step| step.body.to_string().contains(FIRST)));
    for pair in requests.windows(2).filter(|pair| !pair.iter().any(is_summary)) {
        assert!(pair[0].system == pair[1].system && pair[1].messages.starts_with(&pair[0].messages));
    }
    world.finish()
}

#[tokio::test]
async fn an_overflow_is_compacted_in_pieces_and_tried_again() -> Result<()> {
    let world = World::new()?;
    let rounds = AtomicUsize::new(0);
    let model = ScriptedModel::answering(move |request| {
        match (is_summary(request), request.body.to_string().len()) {
            (true, 2500..) | (false, 14_000..) => Answer::status(400, OVERFLOW),
            (true, _) => Answer::text("So far so good."),
            _ => Some(rounds.fetch_add(1, Ordering::SeqCst))
                .filter(|round| *round < 20)
                .map_or(Answer::text("Done."), work),
        }
    })
    .await?;
    let api = world.coordinator().model(&model).start().await?;
    assert_eq!(api.ask("Never stop.").await?["text"], "Done.");
    let last = model.requests().pop().unwrap().body.to_string();
    assert!(last.contains("So far so good.") && last.contains("Never stop."));
    world.finish()
}

#[tokio::test]
async fn compaction_can_be_asked_for_and_one_that_fails_keeps_the_history() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::start([
        Answer::text("The first reply."),
        Answer::text(""),
        Answer::status(401, "no"),
        Answer::call("compact_context", json!({"aggressive": true})),
        Answer::text("A summary."),
        Answer::text("Compact."),
    ])
    .await?;
    let mut api = world.coordinator().model(&model).start().await?;
    let conversation = api.conversation(json!({})).await?;
    api.say(&conversation, "Always be brief.").await?;
    for cause in ["empty", "401"] {
        let turn = api.say(&conversation, "/compact").await?;
        assert!(text(&turn["error"]).contains(cause), "{turn}");
    }
    assert_eq!(api.say(&conversation, "make room").await?["text"], "Compact.");
    assert!(model.requests()[3].body.to_string().contains("The first reply."));

    api.restart().await?;
    model.push(Answer::text("Still."));
    api.say(&conversation, "and now?").await?;
    let after = model.requests()[6].body.to_string();
    assert!(
        after.contains("A summary.")
            && after.contains("Always be brief.")
            && !after.contains("The first reply.")
    );
    world.finish()
}

#[tokio::test]
async fn a_large_result_is_stored_whole_and_read_on_in_pages() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|request| {
        let Some(first) = request.results().first().copied() else {
            return Answer::call("bash", json!({"command": "seq 3000"}));
        };
        let id = first.split('"').nth(1).unwrap_or_default();
        let last = request.last_results()[0];
        match last.split("offset ").nth(1).and_then(|rest| rest.split('.').next()) {
            Some(offset) => Answer::call("read_result", json!({"call_id": id, "offset": offset})),
            None => Answer::text("Read."),
        }
    })
    .await?;
    let api = world
        .coordinator()
        .model(&model)
        .config(json!({"cognition": {"max_result_bytes": 3000}}))
        .start()
        .await?;
    assert_eq!(api.ask("count").await?["text"], "Read.");
    let last = model.requests().pop().unwrap();
    assert!(last.results().iter().all(|result| result.len() < 3200));
    let pages: String = last.results().iter().filter_map(|result| result.split("\n[").next()).collect();
    assert!(pages.lines().map(str::parse).eq((1..=3000).map(Ok)));
    world.finish()
}

/// A reply from a server that says that it read this many tokens.
fn having_read(tokens: u64, text: &str) -> Answer {
    let choice = json!({"index": 0, "delta": {"content": text}, "finish_reason": "stop"});
    let chunk = json!({"choices": [choice], "usage": {"prompt_tokens": tokens, "completion_tokens": 1}});
    Answer::raw(format!("data: {chunk}\n\ndata: [DONE]\n\n"))
}

#[tokio::test]
async fn a_prompt_that_the_server_cut_in_silence_is_compacted_and_the_user_is_warned() -> Result<()> {
    let world = World::new()?;
    let model =
        ScriptedModel::answering(|request| match (is_summary(request), request.body.to_string().len()) {
            (true, _) => Answer::text("A long list."),
            (false, 40_000..) => having_read(4096, "What list?"),
            _ => Answer::text("Sorted."),
        })
        .await?;
    let api = world.coordinator().model(&model).start().await?;
    let conversation = api.conversation(json!({})).await?;
    let turn = api.say(&conversation, &format!("Sort this list. {}", "item ".repeat(10_000))).await?;
    assert_eq!(turn["text"], "Sorted.");
    assert!(model.requests().pop().unwrap().last_user().contains("Sort this list."));
    let mut events = api.events(&conversation, None).await?;
    let warning = events.until(|event| event.name == "notice").await?;
    assert!(text(&warning.data["text"]).contains("context_tokens"), "{warning:?}");
    world.finish()
}

#[tokio::test]
async fn an_absurd_count_of_tokens_does_not_stop_the_conversation() -> Result<()> {
    let world = World::new()?;
    let model = ScriptedModel::answering(|_| having_read(u64::MAX, "Fine.")).await?;
    let api = world.coordinator().model(&model).start().await?;
    let conversation = api.conversation(json!({})).await?;
    for message in ["one", "two"] {
        assert_eq!(api.say(&conversation, message).await?["text"], "Fine.");
    }
    world.finish()
}
