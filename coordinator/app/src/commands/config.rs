//! `longarm config`: the settings that a coordinator started from this shell would have.

use anyhow::Result;
use longarm_config::{Source, coordinator_home};

use crate::{config::Config, terminal};

pub fn run() -> Result<()> {
    let home = coordinator_home()?;
    terminal::json(&Config::load(&home)?)?;
    let source = Source::coordinator(&home);
    let state = if source.file().exists() { "" } else { ", which does not exist yet" };
    terminal::aside(format!("The settings file is {}{state}.", source.file().display()));
    Ok(())
}
