//! Binds a call to its executors, saves that, and only then sends it. A repeat sends the same request.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use longarm_agent::{Ask, Call, Output, ToolError, Verdict, Watcher};
use longarm_config::Mask;
use longarm_fleet::{Binding, FleetError, Outcome, Permit, is_link_failure};
use longarm_proto::{CallContext, OutputMode, RunRequest};
use longarm_toolspec::{Arguments, Effect, Spec, processes::starts_command};
use serde_json::Value;

use super::{
    output::{forward, result},
    plan::{Member, Plan, State},
};
use crate::{
    Executors, Reached,
    executors::{failure, time_away},
    skills::{Cargo, explain},
};

pub(super) struct Run<'a> {
    pub call: &'a Call,
    pub spec: Spec,
    pub executors: &'a Executors,
    pub arguments: &'a Arguments,
    pub secrets: BTreeMap<String, String>,
    pub mask: Option<&'a Mask>,
    /// The call names another executor than its conversation's, where the conversation's folder means nothing.
    pub abroad: bool,
    /// The skills that it uses.
    pub cargo: Option<Cargo>,
}

pub(super) enum Bound {
    To(Plan, Permit),
    /// Holds the reason.
    Nowhere(String),
}

impl Run<'_> {
    /// Saves where the call goes, or reads where it went.
    pub async fn bind(&self, target: Option<String>, all: bool) -> Result<Bound, ToolError> {
        let (plan, permit) = match self.call.progress() {
            Some(progress) => (Plan::decode(&progress)?, Permit::default()),
            None if all => (self.save(&self.fan_out(target).await?).await?, Permit::default()),
            None => {
                let target = if target.is_some() { target } else { self.home_of_process().await? };
                let reached =
                    self.executors.reach(self.call, target.as_deref(), starts_command(self.spec.name));
                let Reached { link, placement } = match reached.await {
                    Err(ToolError::ForModel(why)) => return Ok(Bound::Nowhere(why)),
                    reached => reached?,
                };
                let members = vec![Member::bound(&link, placement.notice)];
                (self.save(&Plan { all, members }).await?, placement.permit)
            }
        };
        Ok(Bound::To(plan, permit))
    }

    pub async fn finish(&self, bound: Bound) -> Result<Output, ToolError> {
        let (mut plan, mut permit) = match bound {
            Bound::To(plan, permit) => (plan, permit),
            Bound::Nowhere(why) => return Ok(Output::verdict(Verdict::NotRun, why)),
        };
        loop {
            let sent = plan.members.iter_mut().map(|member| self.send(member, std::mem::take(&mut permit)));
            let sent = join_all(sent).await.into_iter().collect::<Result<(), _>>();
            if let Some(output) = plan.output() {
                return Ok(output);
            }
            if sent.is_ok() && self.call.is_approved() {
                let rebound = plan.members.iter_mut().map(|member| self.rebind(member));
                join_all(rebound).await.into_iter().collect::<Result<(), _>>()?;
            }
            plan = self.save(&plan).await?;
            sent?;
            if let Some(question) = plan.question().filter(|_| !self.call.is_approved()) {
                return Err(ToolError::NeedsApproval(question));
            }
        }
    }

    async fn save(&self, plan: &Plan) -> Result<Plan, ToolError> {
        let executors: Vec<_> = plan.bindings().map(|binding| binding.executor.clone()).collect();
        let progress = serde_json::to_string(plan).map_err(ToolError::for_model)?;
        Ok(Plan::decode(&self.call.save(&progress, &executors).await?)?)
    }

    /// A process's id is that of the call that started it, which says where it runs.
    async fn home_of_process(&self) -> Result<Option<String>, ToolError> {
        let id =
            self.arguments.get("process_id").and_then(Value::as_str).and_then(|id| id.trim().parse().ok());
        let Some(id) = id else { return Ok(None) };
        let started = self.executors.store.call(id).await?;
        Ok(started
            .filter(|call| call.user == self.call.scope.user.name && call.executors.len() == 1)
            .and_then(|mut call| call.executors.pop()))
    }

    /// No slot is reserved, since two fan-outs that each held some could wait for each other.
    async fn fan_out(&self, target: Option<String>) -> Result<Plan, ToolError> {
        let matching =
            self.executors.router.matching(target.as_deref(), &self.call.scope.executor_grants()).await;
        let matching = matching.map_err(|error| self.executors.unplaced(self.call, error))?;
        let members = matching.iter().map(async |member| {
            let reached = match member.online {
                true => self.executors.reach(self.call, Some(&member.name), false).await,
                false => {
                    let (name, last_seen) = (member.name.clone(), member.last_seen);
                    Err(failure(FleetError::Offline { name, last_seen, sent: false }))
                }
            };
            match reached {
                Ok(Reached { link, placement }) => Ok(Member::bound(&link, placement.notice)),
                Err(error) => {
                    let state = not_run(error)?;
                    Ok(Member {
                        executor: member.name.clone(),
                        binding: None,
                        local: false,
                        notice: None,
                        state,
                    })
                }
            }
        });
        let members =
            join_all(members.collect::<Vec<_>>()).await.into_iter().collect::<Result<_, ToolError>>()?;
        Ok(Plan { all: true, members })
    }

    /// An executor that asked has run nothing, and may have rebooted since, so an approved call starts afresh.
    async fn rebind(&self, member: &mut Member) -> Result<(), ToolError> {
        if matches!(member.state, State::Asked(_)) {
            match self.executors.reach(self.call, Some(&member.executor), false).await {
                Ok(Reached { link, .. }) => *member = Member::bound(&link, member.notice.take()),
                Err(error @ ToolError::ForModel(_)) => member.state = not_run(error)?,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn send(&self, member: &mut Member, mut permit: Permit) -> Result<(), ToolError> {
        let (State::Bound, Some(binding)) = (&member.state, &member.binding) else { return Ok(()) };
        let undelivered = match self.deliver(binding, member.local).await {
            Ok(undelivered) => undelivered,
            Err(error) => return self.lost(binding, error).map(|state| member.state = state),
        };
        member.state = loop {
            match self.follow(binding, member.local).await {
                Ok(Outcome::Result(done)) => break State::Done(result(done, self.mask)),
                Ok(Outcome::OutcomeUnknown(why)) => break self.unknown(binding, &why),
                Ok(Outcome::NeedsApproval(needs)) if self.call.is_approved() => {
                    break State::Done(Output::verdict(
                        Verdict::Denied,
                        format!("not run: {}", needs.reason),
                    ));
                }
                Ok(Outcome::NeedsApproval(needs)) => {
                    let (reason, programs, only_programs) =
                        (needs.reason, needs.programs, needs.only_programs);
                    break State::Asked(Ask { reason, programs, only_programs, ..Ask::default() });
                }
                Ok(Outcome::Busy) => match self.wait_for_room(binding, permit).await {
                    Ok(room) => permit = room,
                    Err(error) => break not_run(error)?,
                },
                Err(error) => break self.lost(binding, error)?,
            }
        };
        if let State::Done(Output { ok: false, text, .. }) = &mut member.state {
            text.extend(undelivered.map(|why| format!("\n[A skill's files could not be sent: {why}]")));
        }
        Ok(())
    }

    /// Sends the skills ahead, and returns why if the executor did not take them. The call follows even then,
    /// since only the executor knows whether it has already run.
    async fn deliver(&self, binding: &Binding, local: bool) -> Result<Option<String>, FleetError> {
        let Some(cargo) = &self.cargo else { return Ok(None) };
        let link =
            self.executors.fleet().connect(&binding.executor, self.executors.in_place(self.call)).await?;
        match cargo.deliver(&link, self.context(local)).await {
            Err(status) if is_link_failure(&status) => {
                Err(FleetError::Offline { name: binding.executor.clone(), last_seen: None, sent: false })
            }
            delivered => Ok(delivered.err().map(|status| explain(&status).into())),
        }
    }

    fn context(&self, local: bool) -> CallContext {
        let mut context = Executors::context(&self.call.scope, local);
        if self.abroad && self.call.scope.settings.folder.is_some() {
            context.folder.clear();
        }
        context
    }

    async fn follow(&self, binding: &Binding, local: bool) -> Result<Outcome, FleetError> {
        let output = match self.call.watcher {
            Watcher::Client { .. } => OutputMode::Exact,
            Watcher::Conversation if starts_command(self.spec.name) => OutputMode::Live,
            _ => OutputMode::None,
        };
        let request = RunRequest {
            call_id: self.call.id.to_string(),
            tool: self.spec.name.into(),
            arguments_json: Value::Object(self.arguments.clone()).to_string(),
            context: Some(self.context(local)),
            also_deny: self.call.limits("shell").flat_map(|shell| shell.deny.clone()).collect(),
            approved: self.call.is_approved(),
            secrets: self.secrets.clone(),
            output: output.into(),
            offset: self.call.offset(&binding.executor),
            ..RunRequest::default()
        };
        let (fleet, wait) = (self.executors.fleet(), self.executors.in_place(self.call));
        if output == OutputMode::None {
            return fleet.run(binding, request, wait, None).await;
        }
        let (sender, receiver) = tokio::sync::mpsc::channel(2);
        let run = async move { fleet.run(binding, request, wait, Some(&sender)).await };
        tokio::join!(run, forward(self.call, &binding.executor, self.mask, receiver)).0
    }

    async fn wait_for_room(&self, binding: &Binding, permit: Permit) -> Result<Permit, ToolError> {
        let room = tokio::select! {
            room = self.executors.router.after_busy(&binding.executor, self.call.scope.workspace(), permit) => room,
            () = self.call.cancelled() => return Err(ToolError::for_model("cancelled before it started")),
        };
        if room.is_err() {
            // Keeps a replica that was paused from starting what is about to be reported as not run.
            let wait = self.executors.in_place(self.call);
            let _ = self.executors.fleet().cancel(binding, &self.call.id.to_string(), wait).await;
        }
        room.map_err(|error| self.executors.unplaced(self.call, error))
    }

    /// The executor cannot be heard, and may be running the call.
    fn lost(&self, binding: &Binding, error: FleetError) -> Result<State, ToolError> {
        let name = &binding.executor;
        let last_seen = match error {
            FleetError::Offline { last_seen, .. } => last_seen,
            FleetError::NoRelay { .. } => None,
            FleetError::Store(_) | FleetError::Stopping => return Err(failure(error)),
            error => return Ok(self.unknown(binding, error.to_string().lines().next().unwrap_or_default())),
        };
        let away = time_away(self.call, last_seen);
        let (patience, setting) = self.executors.patience(name);
        if away >= patience {
            return Ok(
                self.unknown(binding, &format!("it has been offline for {} s (`{setting}`)", away.as_secs()))
            );
        }
        let why = format!(
            "Executor {name:?} went offline during a call. Waiting for it to return with the result."
        );
        Err(ToolError::Later { executor: Some(name.clone()), why })
    }

    fn unknown(&self, binding: &Binding, why: &str) -> State {
        let why = format!("on executor {:?}, {}", binding.executor, why.trim_end_matches('.'));
        State::Done(match self.spec.effect {
            Effect::Read => {
                Output::failure(format!("no result: {why}. It changes nothing, so it can be repeated."))
            }
            _ => Output::unknown(&why),
        })
    }
}

fn not_run(error: ToolError) -> Result<State, ToolError> {
    match error {
        ToolError::Store(_) => Err(error),
        _ => Ok(State::Done(Output::verdict(Verdict::NotRun, error.to_string()))),
    }
}
