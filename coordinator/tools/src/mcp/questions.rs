//! A server's request for input becomes a question to the user.
//!
//! The turn then waits as a row, and any replica may take it up. The server's request stays open where it was
//! made, in the hands of a [`Keeper`]. The two meet in the database.

use std::time::Duration;

use longarm_agent::{Call, Directive, Output, Question, ToolError};
use longarm_mcp::{Asking, Event, Exchange};
use longarm_store::{CallId, MessageId, Role, Signal, Signals, Store, StoreError};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use super::{Parts, content::Reader};

/// The row of the call whose id is the payload has changed.
const CHANGED: &str = "mcp.question";
/// In case that signal is lost.
const POLL: Duration = Duration::from_secs(2);
/// How soon a waiting turn notices that the server has given up.
const LOOK_AGAIN: Duration = Duration::from_secs(30);
const MAX_TRIES: u32 = 3;
const MAX_QUESTIONS: u32 = 30;

pub(super) async fn begin(
    parts: &Parts,
    call: &Call,
    exchange: Exchange,
    asking: Asking,
    reader: Reader,
) -> Result<Output, ToolError> {
    let store = &parts.executors.store;
    let mut keeper = Keeper { store: store.clone(), call: call.id, reader, open: None, asked: 0 };
    keeper.ask(asking, 1, "").await?;
    parts.servers.spawn(async move {
        if let Err(error) = keeper.keep(exchange).await {
            tracing::warn!("an MCP server's question was dropped: {error}");
        }
    });
    follow(store, call).await?.ok_or_else(|| ToolError::for_model("the server's question was lost"))
}

/// The turn's side. `None` if the call never asked anything.
pub(super) async fn follow(store: &Store, call: &Call) -> Result<Option<Output>, ToolError> {
    let mut signals = store.signals();
    loop {
        let Some(row) = store.mcp_question(call.id).await? else { return Ok(None) };
        if let Some(result) = &row.result {
            return Ok(Some(with_answers(
                longarm_store::decode("an MCP server's result", result)?,
                call,
                row.heard,
            )));
        }
        if !row.is_held {
            let lost = Output::unknown("the coordinator stopped while the MCP server waited for an answer");
            return Ok(Some(with_answers(lost, call, row.heard)));
        }
        let Some(question) = row.question.filter(|_| row.answer.is_none()) else {
            changed(&mut signals, call.id).await;
            continue;
        };
        let Some(answer) = call.unread.iter().find(|it| it.role == Role::User && it.ordinal > row.after)
        else {
            return Err(ToolError::Wait {
                retry_in: LOOK_AGAIN,
                question: Some(longarm_store::decode("an MCP server's question", &question)?),
            });
        };
        store.answer_mcp_question(call.id, answer).await?;
        store.signal(CHANGED, call.id.to_string());
    }
}

fn with_answers(output: Output, call: &Call, heard: Vec<MessageId>) -> Output {
    let answers = call.unread.iter().filter(|message| heard.contains(&message.id));
    let said: String =
        answers.map(|it| format!("[The server asked the user, who answered: {}]\n", it.text)).collect();
    Output {
        text: said + &output.text,
        directive: (!heard.is_empty()).then_some(Directive::Heard(heard)),
        ..output
    }
}

async fn changed(signals: &mut Signals, call: CallId) {
    let id = call.to_string();
    let is_ours = |signal| matches!(signal, Signal::Message { topic, payload, .. } if *topic == *CHANGED && *payload == *id);
    timeout(POLL, async { while !is_ours(signals.next().await) {} }).await.ok();
}

struct Keeper {
    store: Store,
    call: CallId,
    reader: Reader,
    open: Option<Open>,
    asked: u32,
}

struct Open {
    asking: Asking,
    tries: u32,
    since: Instant,
}

impl Keeper {
    /// Ends with the request's result, or with the call. Dropping the exchange then cancels the request.
    async fn keep(&mut self, mut exchange: Exchange) -> Result<(), StoreError> {
        let (store, call) = (self.store.clone(), self.call);
        let mut signals = store.signals();
        let mut next_look = Box::pin(sleep(Duration::ZERO));
        loop {
            tokio::select! {
                event = exchange.next() => match event {
                    Event::Done(outcome) => {
                        let result = json!(self.reader.output(outcome)).to_string();
                        return self.write(|| store.finish_mcp_question(call, &result)).await;
                    }
                    Event::Question(asking) if self.open.is_none() && self.asked < MAX_QUESTIONS => {
                        self.ask(asking, 1, "").await?;
                    }
                    _ => {}
                },
                () = changed(&mut signals, call) => next_look.as_mut().reset(Instant::now()),
                () = &mut next_look => {
                    next_look.as_mut().reset(Instant::now() + POLL);
                    match store.mcp_question(call).await {
                        Ok(Some(row)) if !row.is_over => self.take(row.answer).await?,
                        Ok(_) => return Ok(()),
                        Err(error) if error.is_unavailable() => {}
                        Err(error) => return Err(error),
                    }
                }
            }
        }
    }

    async fn take(&mut self, answer: Option<String>) -> Result<(), StoreError> {
        let patience = Duration::from_secs(self.reader.server.limits().question_timeout.get().into());
        let Some(open) = self.open.take_if(|open| answer.is_some() || open.since.elapsed() > patience) else {
            return Ok(());
        };
        match answer.map(|answer| open.asking.form.read(&answer)) {
            Some(Ok(result)) => open.asking.reply(result),
            Some(Err(why)) if open.tries < MAX_TRIES => self.ask(open.asking, open.tries + 1, &why).await?,
            Some(Err(_)) => {}
            None => self.write(|| self.store.put_mcp_question(self.call, None)).await?,
        }
        Ok(())
    }

    /// Each question is numbered, since a turn shows one only if it differs from the last.
    async fn ask(&mut self, asking: Asking, tries: u32, complaint: &str) -> Result<(), StoreError> {
        self.asked += 1;
        let ((text, choices), name) = (asking.form.question(), self.reader.server.name());
        let number = if self.asked > 1 { format!(" (question {})", self.asked) } else { String::new() };
        let text =
            format!("{complaint}\nThe MCP server {name:?} asks{number}: {text}").trim_start().to_owned();
        let choices = choices.into_iter().map(|choice| self.reader.masked(choice)).collect();
        let question = json!(Question { text: self.reader.masked(text), choices }).to_string();
        self.open = Some(Open { asking, tries, since: Instant::now() });
        self.write(|| self.store.put_mcp_question(self.call, Some(&question))).await
    }

    /// What only this process knows must outlast an outage of the database.
    async fn write<F: Future<Output = Result<(), StoreError>>>(
        &self,
        write: impl Fn() -> F,
    ) -> Result<(), StoreError> {
        loop {
            match write().await {
                Err(error) if error.is_unavailable() => sleep(POLL).await,
                written => return written.map(|()| self.store.signal(CHANGED, self.call.to_string())),
            }
        }
    }
}
