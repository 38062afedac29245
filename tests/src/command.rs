//! A command that belongs to a world, and can be run more than once.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs::File,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::io::AsyncWriteExt;

use crate::{Host, Process, World, within};

#[derive(Clone)]
#[must_use]
pub struct Cmd {
    world: World,
    words: Vec<OsString>,
    env: BTreeMap<OsString, OsString>,
    dir: PathBuf,
    stdin: Option<Vec<u8>>,
    user: Option<u32>,
}

#[derive(Debug)]
pub struct Output {
    /// `None` where a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// Standard output exactly.
    pub bytes: Vec<u8>,
}

impl Cmd {
    pub(crate) fn new(world: World, program: impl AsRef<OsStr>) -> Self {
        let words = vec![program.as_ref().to_owned()];
        Self { world, words, env: BTreeMap::new(), dir: "/".into(), stdin: None, user: None }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.words.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Runs it through another program, such as `["nice", "-n", "5"]`.
    pub fn under(mut self, wrapper: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.words.splice(..0, wrapper.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    /// Runs it in a host's network namespace.
    pub fn on(self, host: &Host) -> Self {
        self.under(host.entrance())
    }

    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.envs([(name, value)])
    }

    pub fn envs(mut self, pairs: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>) -> Self {
        self.env.extend(pairs.into_iter().map(|(name, value)| (name.as_ref().into(), value.as_ref().into())));
        self
    }

    pub fn env_remove(mut self, name: impl AsRef<OsStr>) -> Self {
        self.env.remove(name.as_ref());
        self
    }

    pub fn dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.dir = dir.into();
        self
    }

    /// What [`Self::output`] feeds it. Without this, standard input is `/dev/null`.
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(bytes.into());
        self
    }

    /// Runs it with this user and group id, which only root may do.
    pub fn user(mut self, id: u32) -> Self {
        self.user = Some(id);
        self
    }

    /// For what these methods cannot do. What it starts still ends with the world.
    pub fn into_std(self) -> Command {
        self.to_std()
    }

    /// Runs it to its end.
    pub async fn output(&self) -> Result<Output> {
        let mut command = tokio::process::Command::from(self.to_std());
        if self.stdin.is_some() {
            command.stdin(Stdio::piped());
        }
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().with_context(|| format!("cannot run `{self}`"))?;
        let pipe = child.stdin.take();
        let feed = async {
            if let (Some(mut pipe), Some(bytes)) = (pipe, &self.stdin) {
                // A program need not read all that it is given.
                _ = pipe.write_all(bytes).await;
            }
        };
        let run = async { tokio::join!(feed, child.wait_with_output()).1 };
        let output = within(&format!("`{self}` to end"), run).await??;
        Ok(Output {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            bytes: output.stdout,
        })
    }

    /// Its standard output, or an error unless it exits with 0.
    pub async fn ok(&self) -> Result<String> {
        let Output { code, stdout, stderr, .. } = self.output().await?;
        ensure!(code == Some(0), "`{self}` exited with {code:?}\n{stdout}{stderr}");
        Ok(stdout)
    }

    pub async fn json(&self) -> Result<Value> {
        let stdout = self.ok().await?;
        serde_json::from_str(&stdout).with_context(|| format!("`{self}` printed no JSON:\n{stdout}"))
    }

    /// Starts it, with both its outputs going to a log named after `label`.
    pub fn spawn(&self, label: &str) -> Result<Process> {
        let log = self.world.path(format!("logs/{}.log", self.world.numbered(label)));
        let file = File::options().create(true).append(true).open(&log)?;
        let child = self.to_std().stdout(file.try_clone()?).stderr(file).spawn();
        Ok(Process::new(child.with_context(|| format!("cannot run `{self}`"))?, label, log))
    }

    fn to_std(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command
            .args(&self.words[1..])
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.dir)
            .stdin(Stdio::null());
        if let Some(id) = self.user {
            command.uid(id).gid(id);
        }
        self.world.adopt(&mut command);
        command
    }
}

impl std::fmt::Display for Cmd {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.words.join(OsStr::new(" ")).display().fmt(formatter)
    }
}
