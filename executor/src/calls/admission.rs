//! The one place where a call starts: its id goes into the ledger first, or it does not start.

use std::{collections::BTreeMap, io, path::PathBuf, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use longarm_proto::CallResult;
use tokio::sync::mpsc;
use uuid::Uuid;

use super::{
    Call, Calls,
    call::{INTERRUPTED, Input},
    report,
    supervisor::Supervisor,
};
use crate::{
    disk,
    ledger::{Accepted, Answer, Entry, Process, Record, Wait, now_ms},
    runner::{CALL_VARIABLE, Job, Stdin},
    sandbox::Cell,
    spool::{Keep, SEGMENT},
};

/// How far a streamed command may run ahead of its reader, in segments.
const STREAM_AHEAD: u64 = 8;
/// How far behind its furthest offset a reader may attach again, since what was sent may not have arrived.
const STREAM_BEHIND: u64 = 40;

/// A call's identity, and what the coordinator bound it to.
#[derive(Clone)]
pub struct Ticket {
    pub id: Uuid,
    pub incarnation: String,
    pub start_by_ms: i64,
    pub conversation: String,
    pub user: String,
}

pub enum Work {
    /// Nothing is run, and this says why. It is recorded, so a repeat cannot decide otherwise.
    Refusal(CallResult),
    /// Runs in this process.
    Task(BoxFuture<'static, CallResult>),
    Command(Box<Command>),
}

/// A program to run, once policy has allowed it.
pub struct Command {
    pub label: String,
    pub notice: Option<String>,
    pub wait: Wait,
    pub timeout_ms: Option<u64>,
    pub cell: Arc<Cell>,
    pub program: String,
    pub args: Vec<String>,
    pub directory: PathBuf,
    pub env: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, String>,
    pub stdin: Stdin,
}

pub enum Admission {
    Known(Arc<Call>),
    /// It may have run before, and there is no record of that.
    Unknown(&'static str),
    Busy,
}

impl Calls {
    /// Starts `work`, unless the call is known already or may not start. Blocks.
    pub fn admit(self: &Arc<Self>, ticket: Ticket, work: Work) -> io::Result<Admission> {
        let _admitting = self.admitting.lock();
        match self.recall_while_admitting(&ticket)? {
            Some(admission) => Ok(admission),
            None if self.stopping.is_cancelled() => Ok(Admission::Busy),
            None => {
                let id = ticket.id;
                self.start(ticket, work).or_else(|error| self.refuse_for_space(id, error))
            }
        }
    }

    /// A call can be said not to have run only if its blank entry keeps any repeat from starting it.
    fn refuse_for_space(&self, id: Uuid, error: io::Error) -> io::Result<Admission> {
        if !disk::is_out_of_space(&error) || !self.ledger.entry_path(id).exists() {
            return Err(error);
        }
        let text = format!(
            "Nothing was run: the disk that holds the executor's home is full ({error}). Its owner must make room."
        );
        let answer = Some(Answer::Result(report::failure(text).into()));
        Ok(Admission::Known(Call::ended(&self.ledger, id, Entry { answer, ..Entry::default() })))
    }

    /// What becomes of a call that is not to be started. `None` if it is new. Blocks.
    pub fn recall(&self, ticket: &Ticket) -> io::Result<Option<Admission>> {
        let _admitting = self.admitting.lock();
        self.recall_while_admitting(ticket)
    }

    fn recall_while_admitting(&self, ticket: &Ticket) -> io::Result<Option<Admission>> {
        if forgets_calls() {
            std::fs::remove_file(self.ledger.entry_path(ticket.id)).ok();
            return Ok(None);
        }
        if let Some(call) = self.find_while_admitting(ticket.id)? {
            return Ok(Some(Admission::Known(call)));
        }
        self.ledger.notice_loss()?;
        Ok(if ticket.incarnation != *self.incarnation().borrow() {
            Some(Admission::Unknown(
                "the executor's machine restarted or lost its ledger since this call was made",
            ))
        } else if ticket.start_by_ms < now_ms() {
            Some(Admission::Unknown("the call is older than the executor's memory of calls"))
        } else {
            None
        })
    }

    /// Records a call that has not arrived as cancelled, so it will not start when it does. Blocks.
    pub(super) fn find_or_bar(&self, id: Uuid, start_by_ms: i64) -> io::Result<Arc<Call>> {
        let _admitting = self.admitting.lock();
        if let Some(call) = self.find_while_admitting(id)? {
            return Ok(call);
        }
        self.ledger.notice_loss()?;
        let accepted = Accepted { start_by_ms, at_ms: now_ms(), ..Accepted::default() };
        // The call may have run under another incarnation, so this does not claim that it never did.
        self.create_answered(id, accepted, report::failure("The call was cancelled."))
    }

    fn create_answered(&self, id: Uuid, accepted: Accepted, result: CallResult) -> io::Result<Arc<Call>> {
        let answer = Answer::Result(result.into());
        self.ledger.create(id, &[Record::Accepted(accepted.clone()), Record::Answered(answer.clone())])?;
        Ok(Call::ended(&self.ledger, id, Entry { accepted, answer: Some(answer), ..Entry::default() }))
    }

    fn create(&self, id: Uuid, accepted: Accepted) -> io::Result<(Arc<Call>, mpsc::Receiver<Input>)> {
        self.ledger.create(id, &[Record::Accepted(accepted.clone())])?;
        let (call, inputs) = Call::new(&self.ledger, id, Entry { accepted, ..Entry::default() });
        self.in_progress.lock().insert(id, Arc::clone(&call));
        Ok((call, inputs))
    }

    fn start(self: &Arc<Self>, ticket: Ticket, work: Work) -> io::Result<Admission> {
        let Ticket { id, start_by_ms, conversation, user, .. } = ticket;
        let accepted = Accepted { conversation, user, start_by_ms, at_ms: now_ms(), process: None };
        let call = match work {
            Work::Refusal(result) => self.create_answered(id, accepted, result)?,
            Work::Task(task) => self.start_task(id, accepted, task)?,
            Work::Command(_) if self.capacity.is_full() => return Ok(Admission::Busy),
            Work::Command(command) => self.start_command(id, accepted, *command)?,
        };
        Ok(Admission::Known(call))
    }

    fn start_task(
        self: &Arc<Self>,
        id: Uuid,
        accepted: Accepted,
        task: BoxFuture<'static, CallResult>,
    ) -> io::Result<Arc<Call>> {
        let (call, _) = self.create(id, accepted)?;
        let (this, running) = (Arc::clone(self), Arc::clone(&call));
        // The inner task turns a panic into an answer.
        let task = self.tasks.spawn(task);
        self.tasks.spawn(async move {
            let answer = match task.await {
                Ok(result) => Answer::Result(result.into()),
                Err(_) => Answer::Unknown(INTERRUPTED.into()),
            };
            running.record(Record::Answered(answer)).await;
            this.in_progress.lock().remove(&id);
        });
        Ok(call)
    }

    fn start_command(
        self: &Arc<Self>,
        id: Uuid,
        accepted: Accepted,
        command: Command,
    ) -> io::Result<Arc<Call>> {
        let Command { label, notice, wait, timeout_ms, cell, mut env, secrets, .. } = command;
        let runner = match self.runners.take() {
            Ok(runner) => runner,
            Err(error) => {
                let text = format!("Nothing was run: the executor cannot start a process: {error}");
                return self.create_answered(id, accepted, report::failure(text));
            }
        };
        let token = Uuid::now_v7().simple().to_string();
        let process =
            Process { runner: runner.name().into(), token: token.clone(), label, wait, timeout_ms, notice };
        let (call, inputs) = self.create(id, Accepted { process: Some(process), ..accepted })?;

        // A segment is one MiB.
        let segments = self.config.load().shell.output_cap_mb.max(3);
        let mut keep = Keep { head: segments / 2, tail: segments - segments / 2 };
        if wait == Wait::Streaming {
            keep = Keep { head: 1, tail: STREAM_AHEAD + STREAM_BEHIND };
        }
        let names = secrets.keys().cloned().collect();
        env.extend(secrets);
        env.insert(CALL_VARIABLE.into(), id.to_string());
        let job = Job {
            token,
            entry: self.ledger.entry_path(id),
            spool: self.ledger.output_path(id),
            keep,
            pace: (wait == Wait::Streaming).then_some(STREAM_AHEAD * SEGMENT),
            timeout_ms,
            sandbox: cell.entry().clone(),
            program: command.program,
            args: command.args,
            directory: command.directory,
            env,
            secrets: names,
            stdin: command.stdin,
        };
        // The first poll sends the job, so the command starts without waiting for another thread to wake.
        let mut supervising = Supervisor::new(self, &call, inputs).start(runner, job, cell).boxed();
        if (&mut supervising).now_or_never().is_none() {
            self.tasks.spawn(supervising);
        }
        Ok(call)
    }
}

/// Lets the fault test show that its checker fails without the ledger. Release builds have no such switch.
fn forgets_calls() -> bool {
    cfg!(debug_assertions) && std::env::var_os("LONGARM_FAULT").is_some_and(|fault| fault == "no-ledger")
}
