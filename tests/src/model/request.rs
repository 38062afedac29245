//! A request to the model, read into one form whichever API it came by.

use std::{collections::HashSet, time::Instant};

use axum::http::HeaderMap;
use serde_json::Value;

use super::Api;

#[derive(Clone, Debug)]
pub struct ModelRequest {
    pub api: Api,
    pub at: Instant,
    pub headers: HeaderMap,
    pub body: Value,
    pub system: String,
    /// The names of the declared tools.
    pub tools: Vec<String>,
    pub messages: Vec<Said>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Said {
    User(String),
    Assistant { text: String, calls: Vec<SentCall> },
    Result { id: String, text: String },
}

#[derive(Clone, Debug, PartialEq)]
pub struct SentCall {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

impl ModelRequest {
    pub(super) fn read(api: Api, headers: HeaderMap, body: Value) -> Self {
        let (system, messages) = match api {
            Api::Chat => {
                let system = list(&body["messages"]).find(|message| message["role"] == "system");
                (system.map(|it| text(&it["content"])).unwrap_or_default(), chat(&body["messages"]))
            }
            Api::Responses => (text(&body["instructions"]), responses(&body["input"])),
            Api::Anthropic => (text(&body["system"]), anthropic(&body["messages"])),
        };
        let tools = list(&body["tools"]).map(|tool| text(&tool.get("function").unwrap_or(tool)["name"]));
        Self { api, at: Instant::now(), headers, system, tools: tools.collect(), messages, body }
    }

    /// The text of the last user message.
    pub fn last_user(&self) -> &str {
        self.users().pop().unwrap_or_default()
    }

    pub fn users(&self) -> Vec<&str> {
        self.messages
            .iter()
            .filter_map(|it| if let Said::User(text) = it { Some(&**text) } else { None })
            .collect()
    }

    /// What the loop added to the last round's results.
    pub fn nudge(&self) -> Option<&str> {
        let mut last_first = self.messages.iter().rev();
        last_first.find_map(|it| {
            if let Said::Result { text, .. } = it { Some(split_nudge(text).1) } else { None }
        })?
    }

    /// The text of every tool result, without nudges.
    pub fn results(&self) -> Vec<&str> {
        results(&self.messages)
    }

    /// The results of the last assistant message's calls.
    pub fn last_results(&self) -> Vec<&str> {
        results(self.messages.rsplit(|it| matches!(it, Said::Assistant { .. })).next().unwrap_or_default())
    }

    /// How many times the model has answered since the last user message.
    pub fn rounds(&self) -> usize {
        let since = self.messages.iter().rev().take_while(|it| !matches!(it, Said::User(_)));
        since.filter(|it| matches!(it, Said::Assistant { .. })).count()
    }

    /// Why a real provider would refuse this history, if it would.
    pub(super) fn flaw(&self) -> Option<String> {
        let (mut seen, mut unanswered) = (HashSet::new(), HashSet::new());
        for said in &self.messages {
            match said {
                Said::Result { id, .. } if unanswered.remove(id) => {}
                Said::Result { id, .. } => return Some(format!("the result {id:?} follows no such call")),
                _ if !unanswered.is_empty() => break,
                Said::User(_) => {}
                Said::Assistant { calls, .. } => {
                    for SentCall { id, arguments, .. } in calls {
                        if id.is_empty() || !seen.insert(id) || !arguments.is_object() {
                            return Some(format!(
                                "the call {id:?} needs a unique id and an object of arguments"
                            ));
                        }
                        unanswered.insert(id);
                    }
                }
            }
        }
        (!unanswered.is_empty()).then(|| format!("the calls {unanswered:?} have no result"))
    }
}

fn results(messages: &[Said]) -> Vec<&str> {
    messages
        .iter()
        .filter_map(|it| if let Said::Result { text, .. } = it { Some(split_nudge(text).0) } else { None })
        .collect()
}

/// A round's last result ends with a line from the loop.
fn split_nudge(result: &str) -> (&str, Option<&str>) {
    match result.rsplit_once("\n\n") {
        Some((result, nudge)) if nudge.starts_with("[longarm: ") => (result, Some(nudge)),
        _ => (result, None),
    }
}

fn chat(messages: &Value) -> Vec<Said> {
    let read = |message: &Value| {
        let said = text(&message["content"]);
        let calls = list(&message["tool_calls"]).map(|call| encoded_call(&call["id"], &call["function"]));
        match message["role"].as_str()? {
            "user" => Some(Said::User(said)),
            "assistant" => Some(Said::Assistant { text: said, calls: calls.collect() }),
            "tool" => Some(Said::Result { id: text(&message["tool_call_id"]), text: said }),
            _ => None,
        }
    };
    list(messages).filter_map(read).collect()
}

fn responses(input: &Value) -> Vec<Said> {
    let mut messages = Vec::new();
    for item in list(input) {
        if item["role"] == "user" {
            messages.push(Said::User(text(&item["content"])));
        } else if item["role"] == "assistant" {
            messages.push(Said::Assistant { text: text(&item["content"]), calls: Vec::new() });
        } else if item["type"] == "function_call_output" {
            messages.push(Said::Result { id: text(&item["call_id"]), text: text(&item["output"]) });
        } else if item["type"] == "function_call" {
            let call = encoded_call(&item["call_id"], item);
            match messages.last_mut() {
                Some(Said::Assistant { calls, .. }) => calls.push(call),
                _ => messages.push(Said::Assistant { text: String::new(), calls: vec![call] }),
            }
        }
    }
    messages
}

fn anthropic(given: &Value) -> Vec<Said> {
    let mut messages = Vec::new();
    for message in list(given) {
        let blocks =
            |kind: &'static str| list(&message["content"]).filter(move |block| block["type"] == kind);
        let said = text(&message["content"]);
        if message["role"] == "assistant" {
            let call = |it: &Value| SentCall {
                id: text(&it["id"]),
                name: text(&it["name"]),
                arguments: it["input"].clone(),
            };
            messages.push(Said::Assistant { text: said, calls: blocks("tool_use").map(call).collect() });
        } else {
            let result =
                |it: &Value| Said::Result { id: text(&it["tool_use_id"]), text: text(&it["content"]) };
            messages.extend(blocks("tool_result").map(result));
            messages.extend((!said.is_empty()).then_some(Said::User(said)));
        }
    }
    messages
}

fn encoded_call(id: &Value, function: &Value) -> SentCall {
    let arguments = serde_json::from_str(&text(&function["arguments"])).unwrap_or_default();
    SentCall { id: text(id), name: text(&function["name"]), arguments }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A string, or the text of a list of parts.
fn text(value: &Value) -> String {
    value.as_str().into_iter().chain(list(value).filter_map(|part| part["text"].as_str())).collect()
}
