//! What an executor and a runner say to each other: one JSON value on each line of a Unix socket or a named pipe.
//!
//! A [`Job`] always comes from the runner's own version. The rest also passes between a runner and an
//! upgraded executor, so it only ever gains variants and fields, and a runner skips what it does not know.

use std::{collections::BTreeMap, io, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    ledger::{Close, Exit},
    sandbox, spool,
};

/// The most input that waits for a process which is not reading.
pub const MAX_PENDING_INPUT: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Comes with the sandbox's file descriptors.
    Start(Box<Job>),
    /// The first line from a restarted executor, with the job's token.
    Attach(String),
    Cancel,
    Input {
        text: String,
        close: bool,
    },
    /// The reader of a paced job has got this far.
    Read(u64),
    /// The one order that a tether takes. Comes with the sandbox's descriptors, then the program's input.
    Tether(Box<Program>),
}

/// Holds secrets, as a [`Job`] does.
#[derive(Serialize, Deserialize)]
pub struct Program {
    pub sandbox: sandbox::Entry,
    pub program: String,
    pub args: Vec<String>,
    pub directory: PathBuf,
    pub env: BTreeMap<String, String>,
}

/// Holds secrets, so it has no `Debug` and never reaches a disk.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub token: String,
    pub entry: PathBuf,
    pub spool: PathBuf,
    pub keep: spool::Keep,
    /// Output may run at most this far ahead of its reader.
    pub pace: Option<u64>,
    pub timeout_ms: Option<u64>,
    pub sandbox: sandbox::Entry,
    pub program: String,
    pub args: Vec<String>,
    pub directory: PathBuf,
    pub env: BTreeMap<String, String>,
    /// The variables in `env` whose values are masked in the output.
    pub secrets: Vec<String>,
    pub stdin: Stdin,
}

impl Job {
    /// The exit of a program that could not be started, with the code that a shell would give.
    pub fn failure(&self, error: &io::Error) -> Exit {
        let code = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
        Exit {
            code,
            failure: Some(format!("{} could not be started: {error}", self.program)),
            ..Exit::default()
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stdin {
    Empty,
    /// This text, then the end.
    Text(String),
    Pipe,
    Terminal,
}

/// A job's whole state, so a runner may leave out any but the latest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    /// The command's process, which also leads its process group.
    pub pid: Option<i32>,
    /// Bytes of output so far.
    pub output: u64,
    /// Bytes of input that the process has not taken yet, or `None` if it takes no input.
    pub pending_input: Option<usize>,
    pub exit: Option<Exit>,
    pub close: Option<Close>,
    /// Whether the runner will take another job on this connection.
    pub free: bool,
}

pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
