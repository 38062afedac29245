//! Sessions with MCP servers. Nothing outside this crate sees `rmcp`: requests and results cross as JSON.
//!
//! [`Servers`] follows the settings. A [`Server`] remembers its tools, and opens a session over a
//! `transport` when one is needed. An [`Exchange`] is one request, with its progress and its questions.

mod config;
mod error;
mod form;
mod listing;
mod oauth;
mod server;
mod servers;
mod session;
mod transport;

pub use config::{
    Elicitation, GrantType, McpConfig, OAuthConfig, ServerConfig, Transport, Written, foreign, is_secret_name,
};
pub use error::McpError;
pub use form::Form;
pub use listing::{ListedTool, Listing};
pub use oauth::Login;
pub use server::{Server, State, Status};
pub use servers::{Parts, Servers};
pub use session::{Asking, Event, Exchange};
pub use transport::{Launcher, Pipes, Program};

/// Names settings in the database without showing them.
fn digest(parts: &serde_json::Value) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, parts.to_string().as_bytes()))
}

/// The start of a text that came from outside.
fn clip(text: &str, bytes: usize) -> String {
    let kept = &text[..text.floor_char_boundary(bytes)];
    format!("{kept}{}", if kept.len() < text.len() { "…" } else { "" })
}
