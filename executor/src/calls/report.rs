//! Puts a command's state and output into words for a model, and into data for a program. Blocks.

use longarm_proto::CallResult;
use serde::Serialize;
use uuid::Uuid;

use super::{
    Call,
    call::{RUNNER_LOST, State},
    excerpt::{Excerpt, plain},
};
use crate::{
    files::VIRTUAL_FOLDERS,
    ledger::{Entry, Exit, Reply, Stop, Wait},
    sandbox::Sandbox,
};

/// A call that did nothing, and why.
pub fn failure(text: impl Into<String>) -> CallResult {
    CallResult { ok: false, text: text.into(), ..CallResult::default() }
}

pub fn success(text: impl Into<String>, data: &impl Serialize) -> CallResult {
    let data_json = serde_json::to_string(data).unwrap_or_default();
    CallResult { ok: true, text: text.into(), data_json, ..CallResult::default() }
}

#[derive(Serialize)]
struct Data<'a> {
    exit_code: Option<i32>,
    stdout: &'a str,
    stderr: &'a str,
    timed_out: bool,
    truncated: bool,
    cancelled: bool,
    /// Whether the command, or something that it started, is still running.
    running: bool,
    /// The offset that follows the output shown.
    next_offset: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    process_id: Option<Uuid>,
    /// The setting that may explain a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'a str>,
}

impl<'a> Data<'a> {
    fn new(excerpt: &'a Excerpt, exit: Option<&Exit>, stopped: Option<Stop>) -> Self {
        Self {
            exit_code: exit.map(|exit| exit.code),
            stdout: &excerpt.stdout,
            stderr: &excerpt.stderr,
            timed_out: stopped == Some(Stop::Timeout),
            truncated: excerpt.truncated,
            cancelled: stopped == Some(Stop::Cancel),
            running: false,
            next_offset: excerpt.end,
            process_id: None,
            hint: None,
        }
    }
}

pub struct Reporter {
    /// The most bytes shown of each stream.
    pub limit: usize,
    pub sandbox: std::sync::Arc<Sandbox>,
}

impl Reporter {
    /// The answer to the call that started a command.
    pub(super) fn reply(&self, call: &Call, state: &State) -> Reply {
        let (id, entry) = (call.id, &state.entry);
        let process = entry.accepted.process.clone().unwrap_or_default();
        // However soon a background process ends, its id is the answer, and its exit is news.
        let exit =
            entry.exit.as_ref().filter(|exit| process.wait != Wait::UntilStarted || exit.failure.is_some());
        let end = match exit {
            Some(exit) => exit.output,
            None if process.wait == Wait::UntilStarted => 0,
            None => state.output(),
        };
        let excerpt = Excerpt::read(call.output_from(0), end, self.limit, exit.is_none());
        let ok = exit.is_none_or(|exit| exit.code == 0 && exit.stopped.is_none());
        let background = exit.is_none_or(|exit| exit.left_running);
        let truncated = excerpt.truncated && process.wait != Wait::Streaming;

        let mut notes: Vec<_> = truncated.then(|| cut_short(id, &excerpt)).into_iter().collect();
        notes.push(match (exit, process.wait) {
            (Some(exit), _) => self.ending(entry, exit, exit.stopped, &excerpt),
            (None, Wait::AtMost(ms)) => format!(
                "still running after {} s (shell.timeout), so it goes on in the background as process {id}; \
                 {FOLLOW_UP}",
                seconds(ms)
            ),
            (None, _) => format!("started in the background as process {id}; {FOLLOW_UP}"),
        });
        if exit.is_some() && background {
            notes.push(format!("what it started is still running, as process {id}; {FOLLOW_UP}"));
        }
        notes.extend(process.notice);

        let data = Data {
            running: background,
            process_id: (background || truncated).then_some(id),
            hint: exit.and_then(|exit| exit.failure.as_deref().or_else(|| self.hint(exit, &excerpt))),
            ..Data::new(&excerpt, exit, exit.and_then(|exit| exit.stopped))
        };
        let result = CallResult { ok, ..success(compose(&excerpt, &notes), &data) };
        Reply { output: excerpt.end, background, truncated, ..result.into() }
    }

    /// A process's state and its output since the last check, and where the next check starts.
    pub fn check(&self, call: &Call, state: &State) -> (CallResult, u64) {
        let reader = call.output_from(state.entry.checked);
        let excerpt = Excerpt::read(reader, state.output(), self.limit, state.entry.is_running());
        let notes = excerpt.truncated.then(|| cut_short(call.id, &excerpt));
        (self.describe(call.id, &state.entry, &excerpt, notes), excerpt.end)
    }

    /// As much output from `offset` as is shown at once. It passes over what is no longer on disk.
    pub fn page(&self, call: &Call, state: &State, offset: u64) -> CallResult {
        let (total, start) = (state.output(), offset.min(state.output()));
        let mut reader = call.output_from(start);
        let mut kept_from = start;
        while let Some(crate::spool::Piece::Lost(_)) = reader.next(total) {
            kept_from = reader.offset();
        }
        let end = total.min(kept_from.saturating_add(self.limit as u64));
        let mut excerpt = Excerpt::read(call.output_from(kept_from), end, self.limit, end < total);
        excerpt.truncated |= excerpt.end < total;

        let mut note = format!("bytes {kept_from} to {} of {total}", excerpt.end);
        if kept_from > start {
            note += &format!("; those from {start} were not kept ({NOT_KEPT})");
        }
        if excerpt.end < total {
            note += &format!("; go on with offset={}", excerpt.end);
        }
        self.describe(call.id, &state.entry, &excerpt, Some(note))
    }

    /// What wakes a conversation when its background process has ended.
    pub(super) fn news(&self, call: &Call) -> CallResult {
        let state = call.state();
        let (result, _) = self.check(call, &state);
        let label = state.entry.accepted.process.map(|process| process.label).unwrap_or_default();
        CallResult {
            ok: state.entry.close.is_some_and(|close| close.stopped.is_none())
                && state.entry.exit.is_some_and(|exit| exit.code == 0),
            text: format!("Background process {} has ended: {label}\n{}", call.id, result.text),
            ..result
        }
    }

    fn describe(&self, id: Uuid, entry: &Entry, excerpt: &Excerpt, note: Option<String>) -> CallResult {
        let (running, stopped) = (entry.is_running(), entry.close.and_then(|close| close.stopped));
        let exit = entry.exit.as_ref().filter(|_| entry.close.is_some());
        let state = match (exit, &entry.exit) {
            (Some(exit), _) if exit.left_running && stopped.is_none() => {
                format!(
                    "what the command left running has ended; the command's own exit code was {}",
                    exit.code
                )
            }
            (Some(exit), _) => self.ending(entry, exit, stopped, excerpt),
            _ if !running => format!("outcome unknown: {RUNNER_LOST}"),
            (None, Some(exit)) => {
                format!("exited with code {}, but what it started is still running", exit.code)
            }
            (None, None) => "still running".into(),
        };
        let notes: Vec<_> = note.into_iter().chain([state]).collect();
        success(
            compose(excerpt, &notes),
            &Data { running, process_id: Some(id), ..Data::new(excerpt, exit, stopped) },
        )
    }

    fn ending(&self, entry: &Entry, exit: &Exit, stopped: Option<Stop>, excerpt: &Excerpt) -> String {
        let timeout_ms = entry.accepted.process.as_ref().and_then(|process| process.timeout_ms);
        let ending = match (stopped, &exit.failure, exit.signal) {
            (Some(Stop::Timeout), ..) => format!(
                "timed out after {} s and was killed, with all that it started; raise `timeout` or use run_background",
                seconds(timeout_ms.unwrap_or_default())
            ),
            (Some(Stop::Cancel), ..) => "killed on request, with all that it started".into(),
            (Some(Stop::Shutdown), ..) => {
                "killed because its runner got SIGTERM, as when a machine shuts down".into()
            }
            (None, Some(failure), _) => failure.clone(),
            (None, None, Some(signal)) => format!("killed by signal {signal}, exit code {}", exit.code),
            (None, None, None) => format!("exit code {}", exit.code),
        };
        match self.hint(exit, excerpt) {
            Some(hint) => format!("{ending}. {hint}"),
            None => ending,
        }
    }

    fn hint(&self, exit: &Exit, excerpt: &Excerpt) -> Option<&'static str> {
        if exit.code == 0 || exit.stopped.is_some() {
            None
        } else if VIRTUAL_FOLDERS.iter().any(|(name, _)| excerpt.stderr.contains(name)) {
            Some(NOT_IN_FILES)
        } else {
            self.sandbox.explain(&excerpt.stderr)
        }
    }
}

const NOT_IN_FILES: &str = "/mnt/user-data and /mnt/skills work in a tool's arguments, but not inside files. \
    There, use a path relative to the workspace, such as outputs/NAME.";
const FOLLOW_UP: &str = "check_process shows its output and kill_process ends it";
const NOT_KEPT: &str = "see shell.output_cap_mb, ledger.max_output_mb and the free disk space";

fn seconds(ms: u64) -> f64 {
    ms as f64 / 1000.0
}

fn cut_short(id: Uuid, excerpt: &Excerpt) -> String {
    let Excerpt { start, end, lost, .. } = excerpt;
    let lost =
        if *lost > 0 { format!(", but for {lost} that were not kept ({NOT_KEPT})") } else { String::new() };
    format!(
        "only the start and end of {} bytes are shown (shell.max_output_bytes); \
         check_process(process_id=\"{id}\", offset={start}) pages through them{lost}",
        end - start
    )
}

fn compose(excerpt: &Excerpt, notes: &[String]) -> String {
    let mut parts = Vec::new();
    if !excerpt.stdout.is_empty() {
        parts.push(plain(&excerpt.stdout));
    }
    if !excerpt.stderr.is_empty() {
        parts.push(format!("[stderr]\n{}", plain(&excerpt.stderr)));
    }
    parts.extend(notes.iter().map(|note| format!("[{note}]")));
    parts.iter().map(|part| part.strip_suffix('\n').unwrap_or(part)).collect::<Vec<_>>().join("\n")
}
