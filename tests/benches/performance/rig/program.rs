//! Programs whose whole run is a sample. Every subject's is started in the same, cheapest way.

use std::{
    path::Path,
    process::{Command, Stdio},
    time::Instant,
};

use longarm_tests::prelude::*;

/// Without the mark by which a world finds what it started, since setting that costs a `fork`. So this is
/// only for programs that leave nothing behind.
pub fn plain(command: Cmd) -> Result<Command> {
    let marked = command.into_std();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut found = std::env::split_paths(&path).map(|folder| folder.join(marked.get_program()));
    let program = found.find(|it| it.is_file()).with_context(|| format!("there is no {marked:?}"))?;
    let mut plain = Command::new(program);
    plain.args(marked.get_args()).current_dir(marked.get_current_dir().unwrap_or(Path::new("/")));
    plain.env_clear().envs(marked.get_envs().filter_map(|(name, value)| Some((name, value?))));
    plain.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    Ok(plain)
}

/// From its start until it has been waited for. It must succeed.
pub fn time(command: &mut Command) -> Result<Duration> {
    let began = Instant::now();
    let output = command.output()?;
    let took = began.elapsed();
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(took)
}

pub fn timer(mut command: Command) -> impl FnMut() -> Result<Duration> + Send {
    move || time(&mut command)
}

/// The floor of every subject. An inherited library path would slow the loader down, and flatter the rest.
pub fn bare_spawn() -> impl FnMut() -> Result<Duration> + Send {
    let mut bash = Command::new("/bin/bash");
    bash.args(["-c", "true"]).env_clear().stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    timer(bash)
}
