//! `longarm chat`: a conversation at the terminal.

mod editor;

use std::process::ExitCode;

use anyhow::{Context, Result};
use longarm_api::wire::{CommandOutcome, SlashCommand, Transcript, Turn, TurnStatus};
use longarm_channels::Command;
use longarm_store::TurnId;
use rustyline::error::ReadlineError;
use tokio::signal::unix::SignalKind;

use self::editor::Editor;
use crate::{
    client::Client,
    conversation::{Conversation, ConversationArgs},
    terminal::{self, Ending, Interrupts, SavedMode},
};

/// How much of an earlier conversation a person is shown.
const RECALLED_MESSAGES: usize = 20;
const PAGE: usize = 200;
const HELP: &str = "\
!COMMAND   Run a command, with no model
/new       Start a new conversation
/on NAME   Work on this executor
/undo      Put back the files that the last turn changed
/status    Show the model, the executor and what is running
/usage     Show the tokens and money spent
/stop      Stop a turn that was started elsewhere
/compact   Summarise the conversation, to make room
/exit      Leave, as Ctrl-D does
Ctrl-C stops the turn. Alt-Enter starts another line. Ctrl-R searches what you wrote before.";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    conversation: ConversationArgs,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let client = Client::connect().await?;
    let mut conversation = Conversation::open(&client, &args.conversation, false).await?;
    let interactive = terminal::is_interactive();
    let mut unfinished = None;
    if args.conversation.goes_on() {
        unfinished = recall(&client, &mut conversation).await?;
    }
    if interactive {
        terminal::aside("/help lists the commands. Ctrl-C stops a turn, and Ctrl-D leaves.");
    }
    let _restore = SavedMode::now();
    let (mut interrupts, mut editor) = (Interrupts::catch()?, Editor::new()?);
    let mut all_succeeded = true;
    loop {
        let (mut line, mut news) = (Ok(String::new()), unfinished.take());
        if news.is_none() {
            (editor, line, news) = tokio::select! {
                read = editor.read(&mut conversation) => read?,
                // A second Ctrl-C for a turn may come just after it has ended.
                signal = async {
                    if interactive { interrupts.termination().await } else { interrupts.next().await }
                } => return Ok(Ending::Cancelled(signal).status()),
            };
        }
        let line = match line {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error).context("cannot read a line"),
        };
        let text = line.trim();
        let _quiet = interactive.then(SavedMode::without_echo).transpose()?;
        let ending = match (text, news) {
            _ if is_exit(text) => break,
            ("", None) => continue,
            ("", Some(turn)) => conversation.watch(turn, &mut interrupts).await.map(Some),
            _ if is_slash_command(text) => tokio::select! {
                done = slash_command(&client, &mut conversation, text) => done.map(|()| None),
                signal = interrupts.next() => Ok(Some(Ending::Cancelled(signal))),
            },
            _ => conversation.say(text, &mut interrupts).await.map(Some),
        };
        match ending {
            Ok(None) => {}
            Ok(Some(Ending::Finished(ended))) => {
                ended.report()?;
                all_succeeded &= ended.succeeded();
            }
            Ok(Some(Ending::Cancelled(signal))) if interactive && signal == SignalKind::interrupt() => {
                terminal::note(if is_slash_command(text) {
                    "Stopped waiting."
                } else {
                    "The turn was cancelled."
                });
            }
            Ok(Some(Ending::Cancelled(signal))) => return Ok(Ending::Cancelled(signal).status()),
            Err(error) if interactive => terminal::error(&error),
            Err(error) => return Err(error),
        }
        if interactive {
            terminal::note("");
        }
    }
    if interactive {
        terminal::aside(format!("To go on later: longarm chat --conversation {}", conversation.id));
    }
    Ok(if all_succeeded || interactive { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn is_exit(text: &str) -> bool {
    matches!(text, "/exit" | "/quit")
}

/// A message may also begin with a path, such as `/etc/hosts`. `/compact` is a turn.
fn is_slash_command(text: &str) -> bool {
    let name = text.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
    name.is_some_and(|name| name == "help" || Command::names().any(|known| known == name))
}

async fn slash_command(client: &Client, conversation: &mut Conversation<'_>, text: &str) -> Result<()> {
    if text.starts_with("/help") {
        return terminal::out(HELP);
    }
    let path = format!("/v1/conversations/{}/commands", conversation.id);
    let outcome: CommandOutcome = client.post(&path, &SlashCommand { text: text.into() }).await?;
    conversation.move_to(outcome.conversation).await?;
    terminal::out(outcome.text)
}

/// Shows what was said, and gives the last turn if it has not ended.
async fn recall(client: &Client, conversation: &mut Conversation<'_>) -> Result<Option<TurnId>> {
    let wanted = if terminal::is_interactive() { RECALLED_MESSAGES } else { usize::MAX };
    let (id, limit, mut next, mut recent) = (conversation.id, wanted.min(PAGE), Some(0), Vec::new());
    while let Some(after) = next.filter(|_| recent.len() < wanted) {
        let path = format!("/v1/conversations/{id}?newest=true&after={after}&limit={limit}");
        let page: Transcript = client.get(&path).await?;
        recent.extend(page.messages.into_iter().filter(|said| !said.text.is_empty()));
        next = page.next;
    }
    recent.truncate(wanted);
    recent.reverse();
    let last = recent.last().map(|said| said.turn_id);
    conversation.skip_through(last);
    let mut unfinished = None;
    if let Some(last) = last.filter(|_| terminal::is_interactive()) {
        let turn: Turn = client.get(&format!("/v1/turns/{last}")).await?;
        let is_open = matches!(turn.status, TurnStatus::Queued | TurnStatus::Running | TurnStatus::Waiting);
        unfinished = is_open.then_some(last);
    }
    for said in &recent {
        match said.role.as_str() {
            "user" => terminal::out(format!("> {}", said.text))?,
            // It is shown again as the turn is taken up.
            _ if Some(said.turn_id) == unfinished => {}
            _ => terminal::write(terminal::rendered(&said.text).as_bytes())?,
        }
    }
    Ok(unfinished)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_help_lists_every_command() {
        // The notice of a held turn names that one.
        for name in super::Command::names().filter(|name| *name != "resume") {
            assert!(super::HELP.contains(&format!("\n/{name} ")), "{name}");
        }
    }
}
