//! `longarm up`: starts the server in the background.

use std::process::ExitCode;

use anyhow::Result;

use super::{home::Home, launch, serve::Started, service, status};
use crate::terminal;

pub async fn run() -> Result<ExitCode> {
    let home = Home::locate()?;
    let (record, started) = launch::ready(&home, Started::Up).await?;
    if started {
        terminal::note(format!("longarm is running at {}. {}", record.url, service::log_hint(&home)));
        return Ok(ExitCode::SUCCESS);
    }
    terminal::note(format!("longarm was already running at {}.", record.url));
    if let Some(reason) = launch::outdated(&record) {
        terminal::note(format!("note: {reason}. Restart it with `longarm down && longarm up`."));
    }
    status::config_notices(&record.config).for_each(|notice| terminal::note(format!("note: {notice}")));
    Ok(ExitCode::SUCCESS)
}
