//! What is written about a call: one JSON record on each line, appended by the executor and its runner.
//!
//! A runner outlives upgrades of the executor, so records and fields are only ever added. A line that is
//! torn, or of a kind that this version does not know, is skipped.

use std::{
    fs::OpenOptions,
    io::{self, Write},
    path::Path,
};

use longarm_proto::CallResult;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// Written before anything starts.
    Accepted(Accepted),
    /// The command's own process ended.
    Exited(Exit),
    /// Its last descendant ended too, so there is no more output.
    Closed(Close),
    /// Its runner is gone and left no `Closed`.
    Lost,
    /// The answer to the call, which every repeat gets.
    Answered(Answer),
    /// The coordinator has stored the answer.
    Acknowledged,
    /// Where the next check of the background process starts.
    Checked(u64),
    /// The conversation knows that the background process ended, or asked for that.
    Reported,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Accepted {
    pub conversation: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub user: String,
    pub start_by_ms: i64,
    pub at_ms: i64,
    pub process: Option<Process>,
}

/// What a restarted executor needs in order to take charge of a command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Process {
    /// The name of the runner's socket.
    pub runner: String,
    /// Shows the runner that whoever connects can read the ledger.
    pub token: String,
    /// The start of the command, for messages.
    pub label: String,
    pub wait: Wait,
    pub timeout_ms: Option<u64>,
    /// Added to the answer's text.
    pub notice: Option<String>,
}

/// How long a call waits for its command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    #[default]
    UntilExit,
    /// Until it exits, while every byte is streamed.
    Streaming,
    /// After this many milliseconds it goes on in the background.
    AtMost(u64),
    UntilStarted,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Exit {
    /// As a shell reports it: 128 plus the number of a signal that ended it.
    pub code: i32,
    pub signal: Option<i32>,
    /// Why the program could not be started.
    pub failure: Option<String>,
    pub stopped: Option<Stop>,
    /// Bytes of output up to this moment.
    pub output: u64,
    /// Whether descendants were still running.
    pub left_running: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Close {
    pub output: u64,
    pub stopped: Option<Stop>,
}

/// Why a runner ended a process tree.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Timeout,
    Cancel,
    /// The runner itself got SIGTERM.
    Shutdown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Result(Reply),
    Unknown(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub ok: bool,
    pub text: String,
    pub data_json: String,
    /// The bytes of output that it accounts for.
    pub output: u64,
    /// Whether it leaves a process in the background.
    pub background: bool,
    /// Whether it points to output that it does not show.
    pub truncated: bool,
}

impl From<CallResult> for Reply {
    fn from(CallResult { ok, text, data_json, .. }: CallResult) -> Self {
        Self { ok, text, data_json, ..Self::default() }
    }
}

impl From<Reply> for CallResult {
    fn from(Reply { ok, text, data_json, .. }: Reply) -> Self {
        Self { ok, text, data_json, ..Self::default() }
    }
}

/// A call's records, added up.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub accepted: Accepted,
    pub exit: Option<Exit>,
    pub close: Option<Close>,
    pub lost: bool,
    pub answer: Option<Answer>,
    pub acknowledged: bool,
    pub checked: u64,
    pub reported: bool,
}

impl Entry {
    pub fn parse(bytes: &[u8]) -> Self {
        let mut entry = Self::default();
        let records = bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty());
        records.filter_map(|line| serde_json::from_slice(line).ok()).for_each(|record| entry.apply(record));
        entry
    }

    pub fn apply(&mut self, record: Record) {
        match record {
            Record::Accepted(accepted) => self.accepted = accepted,
            Record::Exited(exit) => self.exit = Some(exit),
            Record::Closed(close) => self.close = Some(close),
            Record::Lost => self.lost = true,
            Record::Answered(answer) if self.answer.is_none() => {
                if let Answer::Result(reply) = &answer {
                    self.checked = reply.output;
                }
                self.answer = Some(answer);
            }
            Record::Answered(_) => {}
            Record::Acknowledged => self.acknowledged = true,
            Record::Checked(offset) => self.checked = offset,
            Record::Reported => self.reported = true,
        }
    }

    /// Whether the disk had room only for its name, so it is not known until when the call could start.
    pub fn is_blank(&self) -> bool {
        self.accepted == Accepted::default()
    }

    pub fn reply(&self) -> Option<&Reply> {
        match &self.answer {
            Some(Answer::Result(reply)) => Some(reply),
            _ => None,
        }
    }

    /// Whether a process of this call may still be running.
    pub fn is_running(&self) -> bool {
        self.accepted.process.is_some() && self.close.is_none() && !self.lost
    }

    pub fn is_background(&self) -> bool {
        self.reply().is_some_and(|reply| reply.background)
    }

    /// Whether a conversation has yet to hear that this background process ended.
    pub fn is_news(&self) -> bool {
        self.is_background() && !self.is_running() && !self.reported && !self.accepted.conversation.is_empty()
    }

    /// Whether the answer gave out a process id, with which the output can still be read.
    pub fn keeps_output(&self) -> bool {
        self.reply().is_some_and(|reply| reply.background || reply.truncated)
    }
}

/// Each record starts with a line break, so one that was torn cannot swallow the next.
pub fn encode(records: &[Record]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for record in records {
        bytes.push(b'\n');
        serde_json::to_writer(&mut bytes, record)?;
    }
    Ok(bytes)
}

/// Adds records to an entry that exists, in one write.
pub fn append(entry: &Path, records: &[Record]) -> io::Result<()> {
    OpenOptions::new().append(true).open(entry)?.write_all(&encode(records)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_stays_readable_beside_torn_and_unknown_records() {
        let entry = Entry::parse(
            br#"
{"accepted":{"conversation":"c","start_by_ms":9,"process":{"runner":"r","wait":{"at_most":30000},"new":1}}}
{"answered":{"result":{"ok":true,"text":"up","output":3,"background":true}}}
{"checked":12
{"from_a_later_version":{}}
{"exited":{"code":143,"signal":15,"stopped":"timeout","output":7}}
{"closed":{"output":7}}
"acknowledged""#,
        );
        assert_eq!(entry.accepted.process.as_ref().unwrap().wait, Wait::AtMost(30_000));
        assert_eq!(entry.exit.as_ref().unwrap().stopped, Some(Stop::Timeout));
        assert_eq!((entry.checked, entry.acknowledged, entry.is_news()), (3, true, true));
    }

    #[test]
    fn the_first_answer_stands() {
        let answers = ["first", "second"].map(|reason| Record::Answered(Answer::Unknown(reason.into())));
        assert_eq!(Entry::parse(&encode(&answers).unwrap()).answer, Some(Answer::Unknown("first".into())));
    }
}
