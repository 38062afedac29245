//! `longarm-executor check`: the policy's verdict on a command, which is not run.

use std::io::Write;

use anyhow::{Context, Result};

use crate::config::ExecutorConfig;
use crate::policy::Place;
use crate::processes::{Site, resolve_virtual_paths};
use crate::sandbox::{Homes, Sandbox};

pub fn run(command: &str) -> Result<()> {
    let home = longarm_config::executor_home()?;
    let config: ExecutorConfig = longarm_config::Source::executor(&home).load()?;
    let workspace = match &config.workspace {
        Some(folder) => home.join(folder),
        None => std::env::current_dir().context("the current folder cannot be read")?,
    };
    let workspace = crate::platform::real_path(&workspace).unwrap_or(workspace);
    let homes = Homes { executor: home, ..Homes::default() };
    let scratch = Sandbox::foresee_open_to_writes(&config.sandbox, config.isolation, &homes)?;

    let place = Place { workspace: &workspace, directory: &workspace, scratch: &scratch };
    let verdict =
        config.shell.policy().judge(&resolve_virtual_paths(command, &Site::bare(&workspace)), &place);
    // One write, so that `| head -1` cannot close the pipe between the lines.
    Ok(std::io::stdout().write_all(format!("{verdict}\n").as_bytes())?)
}
