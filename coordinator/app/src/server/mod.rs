//! The coordinator as a process: running it, starting and stopping it in the background, and checking on it.

pub mod backup;
mod crew;
mod database;
pub mod doctor;
pub mod down;
mod endpoint;
mod generation;
mod home;
mod hosting;
pub mod init;
mod launch;
mod listen;
mod local;
mod logs;
pub mod mcp_servers;
mod reload;
pub mod serve;
pub mod service;
mod services;
mod shutdown;
pub mod status;
pub mod up;
mod visit;
mod voice;

pub use endpoint::{Endpoint, endpoint, running};
pub use generation::check_early;
pub use home::Home;
pub use shutdown::ShutdownConfig;
pub use visit::Visit;

/// Where `chat` keeps what was typed, if the home folder can be had.
pub fn history_file() -> Option<std::path::PathBuf> {
    let home = home::Home::locate().ok()?;
    home.create().ok().map(|()| home.path().join("chat_history"))
}
