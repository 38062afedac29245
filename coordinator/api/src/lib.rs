//! The HTTP API. It translates requests for the agent and the fleet, and decides nothing itself.

mod audit;
mod auth;
mod byte_range;
mod error;
mod extract;
mod idempotency;
mod images;
mod mcp;
mod observe;
mod openai;
mod openapi;
mod origin;
mod own;
mod paging;
mod present;
mod reloads;
mod routes;
mod server;
mod table;
pub mod wire;

pub use mcp::McpEndpointConfig;
pub use origin::Origins;
pub use reloads::{ReloadRequest, Reloads};
pub use server::{Api, Parts, Shutdown, Site, serve};
