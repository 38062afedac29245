//! A stand-in for Discord's REST API and gateway, which enforces their documented limits and errors.
//!
//! It has one bot, and one server with a channel and a thread. A test acts as the people in them.

mod gateway;
mod limits;
mod messages;
mod rest;
mod state;

use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinSet};

pub use self::state::{Failure, Interaction, Posted, State};
use crate::until_some;

pub const BOT: u64 = 7001;
pub const BOT_TOKEN: &str = "NzAwMQ.stand-in.b0t-t0ken-3f9a1c7e5b2d";
pub const OWNER: u64 = 1001;
pub const STRANGER: u64 = 1002;
pub const CHANNEL: u64 = 501;
pub const THREAD: u64 = 502;
const SERVER: u64 = 500;

/// The direct chat between the bot and a user.
pub const fn direct(user: u64) -> u64 {
    user * 100
}

#[derive(Clone)]
struct Shared(Arc<Mutex<State>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }
}

/// Dropping it closes its ports.
pub struct Discord {
    url: String,
    shared: Shared,
    _servers: JoinSet<std::io::Result<()>>,
}

impl Discord {
    pub async fn start() -> Result<Self> {
        let (api, sockets) =
            (TcpListener::bind("127.0.0.1:0").await?, TcpListener::bind("127.0.0.1:0").await?);
        let url = format!("http://{}", api.local_addr()?);
        let state = State {
            gateway_url: format!("ws://{}", sockets.local_addr()?),
            sessions_left: 1000,
            ..State::default()
        };
        let (shared, mut servers) = (Shared(Arc::new(state.into())), JoinSet::new());
        servers.spawn(axum::serve(api, rest::routes(shared.clone())).into_future());
        servers.spawn(gateway::serve(sockets, shared.clone()));
        Ok(Self { url, shared, _servers: servers })
    }

    /// Settings for `longarm.yaml`.
    pub fn config(&self, owners: &[u64]) -> Value {
        let api_url = format!("{}/api/v10", self.url);
        json!({"channels": {"discord": {"token": BOT_TOKEN, "api_url": api_url, "owners": owners}}})
    }

    /// For looking at what happened, and for making things go wrong.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.lock()
    }

    /// Waits until `probe` finds something.
    pub async fn until<T>(&self, what: &str, probe: impl Fn(&State) -> Option<T>) -> Result<T> {
        until_some(what, async || Ok(probe(&self.state()))).await.with_context(|| self.state().summary())
    }

    /// Waits until the bot has a live session.
    pub async fn connected(&self) -> Result<()> {
        self.until("the bot to connect", |state| (state.live_sessions() > 0).then_some(())).await
    }

    /// Waits for a message of the bot's in a chat.
    pub async fn posted(&self, chat: u64, what: &str, test: impl Fn(&Posted) -> bool) -> Result<Posted> {
        self.until(what, |state| state.posted(chat).into_iter().find(&test)).await
    }

    pub async fn shows(&self, chat: u64, text: &str) -> Result<Posted> {
        self.posted(chat, &format!("a message with {text:?}"), |it| it.content().contains(text)).await
    }

    pub fn say(&self, user: u64, chat: u64, text: &str) -> u64 {
        self.post(user, chat, json!({"content": text}))
    }

    /// Writes a message with these fields, and returns its id.
    pub fn post(&self, user: u64, chat: u64, fields: Value) -> u64 {
        self.state().create(user, chat, fields, None)
    }

    /// Uploads a file, for a message's `attachments`.
    pub fn attach(&self, name: &str, content_type: &str, bytes: &[u8]) -> Value {
        let mut state = self.state();
        state.files.push(bytes.into());
        let url = format!("{}/attachments/{}?hm=signed", self.url, state.files.len() - 1);
        json!({"id": "1", "filename": name, "size": bytes.len(), "content_type": content_type, "url": url})
    }

    /// Presses a button as it was when `message` was read, and returns the interaction's token.
    pub fn press(&self, user: u64, message: &Posted, label: &str) -> Result<String> {
        let button = message.buttons().into_iter().find(|button| button["label"] == label);
        let data = json!({"component_type": 2, "custom_id": button.context("no such button")?["custom_id"]});
        Ok(self.state().interact(
            user,
            message.chat,
            json!({"type": 3, "message": message.json, "data": data}),
        ))
    }

    /// Picks a slash command from the menu, and returns the interaction's token.
    pub async fn command(&self, user: u64, chat: u64, name: &str, argument: Option<&str>) -> Result<String> {
        let find = |state: &State| state.commands.iter().find(|command| command["name"] == name).cloned();
        let command = self.until(&format!("/{name} to be in the menu"), find).await?;
        let mut data = json!({"id": "1", "type": 1, "name": name});
        if let Some(value) = argument {
            let option = command["options"][0]["name"].as_str().context("the command takes no argument")?;
            data["options"] = json!([{"type": 3, "name": option, "value": value}]);
        }
        Ok(self.state().interact(user, chat, json!({"type": 2, "data": data})))
    }

    /// Fails if the bot broke any of Discord's rules, or could have pinged anyone.
    pub fn finish(&self) -> Result<()> {
        let breaches = &self.state().breaches;
        anyhow::ensure!(breaches.is_empty(), "the bot broke Discord's rules: {breaches:#?}");
        Ok(())
    }
}
