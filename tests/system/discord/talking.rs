//! Servers and threads, files and voice, and how a reply looks.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use longarm_tests::{
    discord::{BOT, CHANNEL, Discord, Failure, OWNER, STRANGER, THREAD},
    prelude::*,
    speech::{SpeechEndpoint, TONE},
};

use super::{HOME, echo, times};

const VOICE_MESSAGE: u64 = 1 << 13;

fn voice_note(discord: &Discord) -> Value {
    json!({"flags": VOICE_MESSAGE, "attachments": [discord.attach("voice-message.ogg", "audio/ogg", b"OggS voice")]})
}

#[tokio::test]
async fn in_a_server_it_answers_where_it_is_mentioned_and_pings_nobody() -> Result<()> {
    let (world, discord) = (World::new()?, Discord::start().await?);
    discord.state().allows_content = true;
    let long =
        format!("@everyone {}\n```sh\n{}```\nThe __end__.", "😀".repeat(900), "echo line\n".repeat(200));
    let model = ScriptedModel::answering(move |request| match request.last_user() {
        asked if asked.contains("at length") => Answer::text(long.clone()),
        _ => echo(request),
    })
    .await?;
    let _api = super::coordinator(&world, &model, &discord).start().await?;
    discord.connected().await?;

    discord.say(OWNER, CHANNEL, "unheard: talk among people");
    discord.say(STRANGER, CHANNEL, &format!("<@{BOT}> unheard: a stranger"));
    let question = discord.say(OWNER, CHANNEL, &format!("<@{BOT}> hello"));
    discord.say(OWNER, THREAD, &format!("<@{BOT}> at length"));
    discord.post(OWNER, HOME, voice_note(&discord));

    let answer = discord.shows(CHANNEL, "heard: hello").await?;
    assert_eq!(answer.json["message_reference"]["message_id"], question.to_string());
    discord.post(
        OWNER,
        CHANNEL,
        json!({"type": 19, "content": "and then?", "referenced_message": answer.json}),
    );
    discord.shows(CHANNEL, "heard: and then?").await?;
    discord.command(OWNER, CHANNEL, "link", Some("family")).await?;
    discord.shows(CHANNEL, "now family").await?;
    discord.shows(HOME, "tools.voice.transcription").await?;

    discord.shows(THREAD, "The **end**.").await?;
    let pieces = Vec::from_iter(discord.state().posted(THREAD).iter().map(|it| it.content().to_owned()));
    assert!(pieces.len() > 1 && pieces.iter().all(|it| it.matches("```").count() % 2 == 0), "{pieces:?}");
    let whole = pieces.concat();
    assert_eq!((whole.matches('😀').count(), whole.matches("echo line").count()), (900, 200));
    assert_eq!(times(&discord, CHANNEL, "😀"), 0);
    assert!(model.requests().iter().all(|it| !it.body.to_string().contains("unheard")));
    discord.finish()?;
    world.finish()
}

#[tokio::test]
async fn files_and_voice_go_in_and_out() -> Result<()> {
    let (world, discord, endpoint) = (World::new()?, Discord::start().await?, SpeechEndpoint::start().await?);
    let model = ScriptedModel::answering(|request| match (request.rounds(), request.last_user()) {
        (0, said) if said.contains(SpeechEndpoint::HEARD) => {
            Answer::call("speak", json!({"text": "It is noon."}))
        }
        (0, said) if said.contains("send it") => {
            Answer::call("send_file", json!({"path": "uploads/tone.mp3"}))
        }
        _ => echo(request),
    })
    .await?;
    let voice =
        json!({"tools": {"voice": {"openai": endpoint.config(), "transcription": endpoint.config()}}});
    let limits = json!({"channels": {"discord": {"max_download_bytes": 10_000}}});
    let builder =
        world.coordinator().model(&model).config(discord.config(&[OWNER])).config(voice).config(limits);
    let api = builder.start().await?;
    discord.connected().await?;

    let (small, mut large) =
        (discord.attach("../tone.mp3", "audio/mpeg", TONE), discord.attach("big", "a/b", &[0; 20_000]));
    large["size"] = json!(1);
    discord.post(OWNER, HOME, json!({"content": "two files", "attachments": [small, large]}));
    discord.shows(HOME, "heard: two files").await?;
    assert_eq!(fs::read(api.workspace().join("uploads/tone.mp3"))?, TONE);
    assert_eq!(times(&discord, HOME, "big was not saved"), 1);

    // The bot may write in the channel, but may not attach files there.
    let body = json!({"code": 50_013, "message": "Missing Permissions"});
    let request = (format!("POST channels/{CHANNEL}/messages"), "filename");
    let refusal =
        || Failure { request: request.clone(), status: 403, body: body.clone(), after_acting: false };
    discord.state().failures.extend([refusal(), refusal()]);
    discord.say(OWNER, CHANNEL, &format!("<@{BOT}> send it"));

    discord.post(OWNER, HOME, voice_note(&discord));
    let note = discord.posted(HOME, "a voice message", |it| it.json["flags"] == VOICE_MESSAGE).await?;
    let about = &note.json["attachments"][0];
    let waveform = BASE64_STANDARD.decode(about["waveform"].as_str().unwrap_or_default())?;
    assert!(waveform[2] > 200 && waveform[8] < 10, "{waveform:?}");
    assert_eq!(about["duration_secs"].as_f64().map(f64::floor), Some(1.0));
    assert!(about["content_type"] == "audio/ogg" && note.file.is_some_and(|it| it.starts_with(b"OggS")));
    assert_eq!(endpoint.requests()[0], json!({"file": "voice.ogg", "size": 10}));

    let linked = discord.shows(CHANNEL, "http://").await?;
    let link = linked.content().split(['<', '>']).find(|it| it.starts_with("http://")).context("no link")?;
    assert_eq!(longarm_http::client()?.get(link).send().await?.bytes().await?, TONE);
    discord.finish()?;
    world.finish()
}
