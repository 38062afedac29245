//! `run_command` and `run_background`.

use std::path::Path;

use longarm_toolspec::processes::{RunBackground, RunCommand};

use super::{Invocation, Site, Subject, powershell, virtual_paths};
use crate::{environment::find_program, runner::Stdin};

/// Linux takes 128 KiB in one argument.
const MAX_ARGUMENT: usize = 120 << 10;

pub fn run_command(args: RunCommand, site: &Site) -> Result<Invocation, String> {
    let RunCommand { command, timeout, working_directory, input, .. } = args;
    let stdin = input.map_or(Stdin::Empty, Stdin::Text);
    Ok(Invocation { timeout, working_directory, ..script(&command, stdin, site)? })
}

pub fn run_background(args: RunBackground, site: &Site) -> Result<Invocation, String> {
    let RunBackground { command, terminal, timeout, working_directory, .. } = args;
    let stdin = if terminal { Stdin::Terminal } else { Stdin::Pipe };
    Ok(Invocation { timeout, working_directory, background: true, ..script(&command, stdin, site)? })
}

fn script(command: &str, stdin: Stdin, site: &Site) -> Result<Invocation, String> {
    if command.trim().is_empty() {
        return Err("`command` is empty.".into());
    }
    if command.contains('\0') {
        return Err("A command cannot hold a NUL character. `printf '\\0'` writes one.".into());
    }
    let command = virtual_paths::in_script(command, site);
    if cfg!(windows) {
        return powershell::script(command, stdin, site);
    }
    let (argument, stdin) = match stdin {
        _ if command.len() <= MAX_ARGUMENT => (command.clone(), stdin),
        Stdin::Empty => (r#"eval "$(cat)""#.into(), Stdin::Text(command.clone())),
        _ => {
            return Err(
                "This command is too long to be given input or to run in the background. Write it to a file, and run that.".into()
            );
        }
    };
    Ok(Invocation {
        stdin,
        ..Invocation::new(Subject::Script(command), shell(site), ["-c".into(), argument])
    })
}

fn shell(site: &Site) -> &'static str {
    if Path::new("/bin/bash").exists() {
        "/bin/bash"
    } else if find_program(site.path, "bash").is_some() {
        "bash"
    } else {
        "/bin/sh"
    }
}
