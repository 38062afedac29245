//! `check_process`, `kill_process` and `write_process`.

use std::{sync::Arc, time::Duration};

use longarm_proto::CallResult;
use longarm_toolspec::processes::{CheckProcess, KillProcess, WriteProcess};
use serde_json::json;

use super::{milliseconds, parse};
use crate::{
    calls::{Call, Calls, blocking, report},
    ledger::Record,
    runner::{MAX_PENDING_INPUT, call_of},
};

const MAX_WAIT_SECONDS: f64 = 600.0;

/// The processes that one conversation may see: its own, and its user's that are in no conversation.
pub struct Processes {
    pub calls: Arc<Calls>,
    /// Empty for a direct call, which sees all of its user's.
    pub conversation: String,
    pub user: String,
}

impl Processes {
    pub const TOOLS: [&str; 3] = ["check_process", "kill_process", "write_process"];

    /// `id` is this call's own.
    pub async fn call(&self, id: uuid::Uuid, tool: &str, arguments: &str) -> Result<CallResult, String> {
        match tool {
            "check_process" => self.check(id, parse(arguments)?).await,
            "kill_process" => self.kill(parse(arguments)?).await,
            _ => self.write(parse(arguments)?).await,
        }
    }

    async fn check(&self, own_id: uuid::Uuid, args: CheckProcess) -> Result<CallResult, String> {
        let process = self.find(&args.process_id).await?;
        let _checking = process.checks.read().await;
        if let Some(seconds) = args.wait {
            let cancelled =
                self.find_call(own_id).await?.map(|own| own.cancelled.clone()).unwrap_or_default();
            let time = Duration::from_millis(milliseconds(seconds.min(MAX_WAIT_SECONDS)));
            tokio::select! {
                () = process.until(|state| !state.entry.is_running()) => {}
                () = tokio::time::sleep(time) => {}
                () = self.calls.stopping() => {}
                // Nobody will read this answer, so it must not use up the output.
                () = cancelled.cancelled() => {
                    return Err("The call was cancelled.".into());
                }
            }
        }
        match args.offset {
            Some(offset) => {
                let (calls, process) = (Arc::clone(&self.calls), Arc::clone(&process));
                let page = blocking(move || Ok(calls.reporter().page(&process, &process.state(), offset)));
                page.await.map_err(|error| error.to_string())
            }
            None => self.read_on(&process).await,
        }
    }

    async fn kill(&self, KillProcess { process_id }: KillProcess) -> Result<CallResult, String> {
        let process = self.find(&process_id).await?;
        self.calls.stop_process(&process).await;
        let result = self.read_on(&process).await?;
        Ok(CallResult { ok: !process.read(|entry| entry.is_running()), ..result })
    }

    async fn write(
        &self,
        WriteProcess { process_id, input, close }: WriteProcess,
    ) -> Result<CallResult, String> {
        let process = self.find(&process_id).await?;
        // Just after a restart, the runner has yet to say how things stand.
        process.until(|state| state.status.is_some() || !state.entry.is_running()).await;
        let ended = || format!("Process {process_id} has ended. check_process shows how.");
        let state = process.state();
        if !state.entry.is_running() {
            return Err(ended());
        }
        let Some(pending) = state.status.and_then(|status| status.pending_input) else {
            return Err(format!(
                "Process {process_id} takes no input: its input was closed, or run_background did not start it."
            ));
        };
        let bytes = input.len();
        if pending + bytes > MAX_PENDING_INPUT {
            return Err(format!(
                "Nothing was written: at most {MAX_PENDING_INPUT} bytes can wait for a process, and {pending} do. \
                 Let it read them, or put the input in a file."
            ));
        }
        if !process.write(input, close).await {
            return Err(ended());
        }
        let closed = if close { " and closed its input" } else { "" };
        let text =
            format!("Wrote {bytes} bytes to process {process_id}{closed}. check_process shows its output.");
        Ok(report::success(text, &json!({"process_id": process.id, "bytes": bytes})))
    }

    /// The state, and the output since the last check.
    async fn read_on(&self, process: &Arc<Call>) -> Result<CallResult, String> {
        let _cursor = process.cursor.lock().await;
        let state = process.state();
        if !state.entry.is_running() {
            self.calls.mark_reported(process).await;
        }
        let (calls, process) = (Arc::clone(&self.calls), Arc::clone(process));
        let read = blocking(move || {
            let (result, next) = calls.reporter().check(&process, &state);
            if next != state.entry.checked {
                process.record_blocking(Record::Checked(next));
            }
            Ok(result)
        });
        read.await.map_err(|error| error.to_string())
    }

    fn may_see(&self, call: &Call) -> bool {
        call.read(|entry| {
            let owner = &entry.accepted.conversation;
            entry.keeps_output()
                && entry.accepted.user == self.user
                && (self.conversation.is_empty() || owner.is_empty() || *owner == self.conversation)
        })
    }

    async fn find_call(&self, id: uuid::Uuid) -> Result<Option<Arc<Call>>, String> {
        let calls = Arc::clone(&self.calls);
        blocking(move || calls.find(id)).await.map_err(|error| format!("The ledger cannot be read: {error}"))
    }

    async fn find(&self, process_id: &str) -> Result<Arc<Call>, String> {
        let id = match process_id.trim().parse() {
            // The sandbox keeps `kill` from reaching another command's processes, so a pid works here.
            Ok(pid) => blocking(move || Ok(call_of(pid))).await.unwrap_or_default(),
            Err(_) => process_id.trim().parse().ok(),
        };
        if let Some(id) = id
            && let Some(process) = self.find_call(id).await?.filter(|process| self.may_see(process))
        {
            return Ok(process);
        }
        let describe = |process: &Arc<Call>| {
            let label =
                process.read(|entry| entry.accepted.process.as_ref().map(|process| process.label.clone()));
            format!("\n{} {}", process.id, label.unwrap_or_default())
        };
        let running: String =
            self.calls.background().iter().filter(|call| self.may_see(call)).map(describe).collect();
        let running = if running.is_empty() { " none." } else { &running };
        Err(format!("This executor knows no process {process_id:?}. Running here:{running}"))
    }
}
