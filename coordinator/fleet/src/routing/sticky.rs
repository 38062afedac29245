//! Places a conversation's call, by carrying out what `affinity` decides until the call is in a workspace.
//!
//! Every write checks that what was read still holds, so calls on any number of replicas agree.

use std::time::Duration;

use longarm_store::{ConversationId, Workspace, WorkspaceEntry, WorkspaceUse};
use tokio::time::Instant;

use super::affinity::{Step, next_step};
use super::config::seconds;
use super::scheduler::Want;
use super::view::{Target, View};
use super::{Demand, Permit, Placement, RouteError, Routing};

impl Routing {
    pub(super) async fn place_in_workspace(
        &self,
        conversation: ConversationId,
        target: &Target,
        demand: &Demand<'_>,
    ) -> Result<Placement, RouteError> {
        let text = match target {
            Target::Name(name) => name.clone(),
            Target::Selector(selector) => selector.to_string(),
        };
        let mut changes = self.changes();
        // A slot that was granted with the choice of an executor is kept while the choice is recorded.
        let mut slot: Option<(String, Permit)> = None;
        let (mut offline_deadline, mut transit_deadline) = (None, None);
        let mut fresh = true;
        loop {
            let view = changes.view();
            let workspaces = self.store.workspaces(conversation).await?;
            let claimed = match next_step(target, &workspaces, &view, seconds(self.config.failover_after)) {
                Step::Enter(workspace) => {
                    let Some(permit) = self.slot_on(&workspace.executor, slot.take(), demand).await? else {
                        continue;
                    };
                    match self.enter(workspace, &text, demand).await? {
                        WorkspaceEntry::Changed => continue,
                        WorkspaceEntry::Entered { notice } => {
                            let executor = workspace.executor.clone();
                            let notice = notice.map(|reason| notice_text(&reason, &executor, fresh));
                            return Ok(Placement { executor, notice, permit });
                        }
                    }
                }
                Step::Abandon { workspace, reason } => {
                    // Another replica may have news of the executor that has not arrived here yet.
                    let view = self.refresh().await?;
                    let step = next_step(target, &workspaces, &view, seconds(self.config.failover_after));
                    if matches!(step, Step::Abandon { .. }) {
                        self.store.abandon_workspace(workspace, &[&text], &reason).await?;
                    }
                    continue;
                }
                Step::Claim(executor) => {
                    fresh = workspaces.iter().all(|workspace| workspace.executor != executor);
                    self.store.claim_workspace(usage(conversation, &text, executor, &view)).await?
                }
                Step::Place(selector) => {
                    slot = None;
                    let counts = self.store.workspace_counts().await?;
                    let want = Want::AnyOf { selector: selector.clone(), workspaces: counts };
                    let Some(chosen) =
                        self.queue.acquire(demand.conversation, want, demand.needs_slot).await?
                    else {
                        let deadline = *offline_deadline.get_or_insert_with(|| Instant::now() + demand.wait);
                        self.await_host(selector, &mut changes, deadline).await?;
                        continue;
                    };
                    let (executor, _) = slot.insert(chosen);
                    fresh = workspaces.iter().all(|workspace| workspace.executor != *executor);
                    self.store.claim_workspace(usage(conversation, &text, executor, &self.view())).await?
                }
                Step::AwaitExecutor(name) => {
                    slot = None;
                    let deadline = *offline_deadline.get_or_insert_with(|| Instant::now() + demand.wait);
                    if !changes.wait(deadline).await {
                        // This words the failure, unless the executor has just come back.
                        self.fleet.connect(name, Duration::ZERO).await?;
                        self.refresh().await?;
                    }
                    continue;
                }
                Step::AwaitTransit => false,
            };
            if !claimed && self.store.workspaces(conversation).await? == workspaces {
                slot = None;
                let limit = self.config.queue_timeout;
                if !changes
                    .wait(*transit_deadline.get_or_insert_with(|| Instant::now() + seconds(limit)))
                    .await
                {
                    return Err(RouteError::WorkspaceInTransit { seconds: limit });
                }
            }
        }
    }

    /// `None`: the executor went offline while the call was in the queue.
    async fn slot_on(
        &self,
        executor: &str,
        held: Option<(String, Permit)>,
        demand: &Demand<'_>,
    ) -> Result<Option<Permit>, RouteError> {
        if let Some((_, permit)) = held.filter(|(name, _)| name == executor) {
            return Ok(Some(permit));
        }
        let permit = self.slot(executor, demand).await?;
        Ok(self.view().executors.get(executor).is_some_and(|executor| executor.is_online()).then_some(permit))
    }

    async fn enter(
        &self,
        workspace: &Workspace,
        target: &str,
        demand: &Demand<'_>,
    ) -> Result<WorkspaceEntry, RouteError> {
        let name = &workspace.executor;
        // The link knows of a restart before the roster does.
        let link = self.fleet.connect(name, demand.wait).await?;
        let hello = link.hello();
        let mut used = WorkspaceUse {
            conversation: workspace.conversation,
            target,
            executor: name,
            incarnation: &hello.incarnation,
            private: hello.private_workspaces,
        };
        if workspace.private && workspace.incarnation != hello.incarnation {
            match super::transfer::find(&link, workspace).await {
                Ok(found) if found.exists => {}
                Ok(_) => {
                    self.store.lose_workspace(workspace, &replaced(name)).await?;
                    return Ok(WorkspaceEntry::Changed);
                }
                // The next call asks again.
                Err(_) => used.incarnation = &workspace.incarnation,
            }
        }
        Ok(self.store.enter_workspace(used, demand.call).await?)
    }
}

fn usage<'a>(
    conversation: ConversationId,
    target: &'a str,
    executor: &'a str,
    view: &'a View,
) -> WorkspaceUse<'a> {
    let known = view.executors.get(executor);
    WorkspaceUse {
        conversation,
        target,
        executor,
        incarnation: known.map_or("", |known| &known.incarnation),
        private: known.is_some_and(|known| known.private_workspaces),
    }
}

pub(super) fn replaced(executor: &str) -> String {
    format!("Executor \"{executor}\" was replaced, and this conversation's workspace was lost with it")
}

fn notice_text(reason: &str, executor: &str, fresh: bool) -> String {
    let place = if fresh { "a fresh workspace" } else { "its other workspace" };
    format!(
        "{reason}. The conversation goes on in {place} on \"{executor}\", without those files and processes."
    )
}
