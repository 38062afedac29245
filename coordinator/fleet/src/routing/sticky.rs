//! Places a conversation's call, by carrying out what `affinity` decides until the call is in a workspace.
//!
//! Every write checks that what was read still holds, so calls on any number of replicas agree.

use std::time::Duration;

use longarm_store::{ConversationId, Workspace, WorkspaceEntry, WorkspaceNotice, WorkspaceUse};
use tokio::time::Instant;

use super::affinity::{Step, next_step};
use super::config::seconds;
use super::follow::Changes;
use super::scheduler::Want;
use super::selector::Selector;
use super::view::Target;
use super::{Demand, Permit, Placement, RouteError, Routing, transfer};

impl Routing {
    pub(super) async fn place_in_workspace(
        &self,
        conversation: ConversationId,
        target: &Target,
        demand: &Demand<'_>,
    ) -> Result<Placement, RouteError> {
        let visit = Visit {
            routing: self,
            demand,
            conversation,
            target,
            text: target.to_string(),
            changes: self.changes(),
            slot: None,
            fresh: true,
            offline_deadline: None,
            transit_deadline: None,
        };
        visit.place().await
    }
}

/// One call on its way into a workspace.
struct Visit<'a> {
    routing: &'a Routing,
    demand: &'a Demand<'a>,
    conversation: ConversationId,
    target: &'a Target,
    text: String,
    changes: Changes,
    /// A slot that came with the choice of an executor is kept while that choice is recorded.
    slot: Option<(String, Permit)>,
    /// False once the call has joined a workspace that the conversation already had.
    fresh: bool,
    offline_deadline: Option<Instant>,
    transit_deadline: Option<Instant>,
}

impl Visit<'_> {
    async fn place(mut self) -> Result<Placement, RouteError> {
        let Self { routing, target, .. } = self;
        let failover_after = seconds(routing.config.load().failover_after);
        loop {
            let view = self.changes.view();
            let workspaces = routing.store.workspaces(self.conversation).await?;
            match next_step(target, &workspaces, &view, failover_after) {
                Step::Enter(workspace) => {
                    if let Some(placement) = self.enter(workspace).await? {
                        return Ok(placement);
                    }
                }
                Step::Claim(executor) => self.claim(executor, &workspaces).await?,
                Step::Place(selector) => self.choose(selector, &workspaces).await?,
                Step::Abandon { workspace, reason } => {
                    // Another replica may have news of the executor that has not arrived here yet.
                    let view = routing.refresh().await?;
                    if matches!(next_step(target, &workspaces, &view, failover_after), Step::Abandon { .. }) {
                        routing.store.abandon_workspace(workspace, &[&self.text], &reason).await?;
                    }
                }
                Step::AwaitExecutor(name) => self.await_executor(name).await?,
                Step::AwaitTransit => self.await_transit().await?,
            }
        }
    }

    async fn choose(&mut self, selector: &Selector, workspaces: &[Workspace]) -> Result<(), RouteError> {
        let Routing { store, queue, .. } = self.routing;
        self.slot = None;
        let want = Want::AnyOf { selector: selector.clone(), workspaces: store.workspace_counts().await? };
        match queue.acquire(Some(self.conversation), want, self.demand.needs_slot).await? {
            Some((executor, permit)) => {
                self.slot = Some((executor.clone(), permit));
                self.claim(&executor, workspaces).await
            }
            None => {
                let deadline = self.offline_deadline();
                self.routing.await_host(selector, &mut self.changes, deadline).await
            }
        }
    }

    async fn claim(&mut self, executor: &str, workspaces: &[Workspace]) -> Result<(), RouteError> {
        let (store, view) = (&self.routing.store, self.routing.view());
        let Some(known) = view.executors.get(executor) else { return Ok(()) };
        self.fresh = workspaces.iter().all(|workspace| workspace.executor != executor);
        let claimed =
            store.claim_workspace(self.usage(executor, &known.incarnation, known.private_workspaces)).await?;
        // If no other call came first, a drain or a removal stands in the way.
        if !claimed && store.workspaces(self.conversation).await? == workspaces {
            self.await_transit().await?;
        }
        Ok(())
    }

    /// `None`: something has changed, and the call must look again.
    async fn enter(&mut self, workspace: &Workspace) -> Result<Option<Placement>, RouteError> {
        let (Routing { store, fleet, .. }, name) = (self.routing, &workspace.executor);
        let permit = match self.slot.take().filter(|(executor, _)| executor == name) {
            Some((_, permit)) => permit,
            None => self.routing.slot(name, self.demand).await?,
        };
        // The link knows of a restart or an outage before the view does.
        let Ok(link) = fleet.connect(name, Duration::ZERO).await else {
            drop(permit);
            return self.await_executor(name).await.map(|()| None);
        };
        let mut incarnation = &link.hello().incarnation;
        if workspace.private && workspace.incarnation != *incarnation {
            match transfer::find(&link, workspace).await {
                Ok(found) if found.exists => {}
                Ok(_) => return Ok(store.lose_workspace(workspace, &replaced(name)).await.map(|()| None)?),
                // The next call asks again.
                Err(_) => incarnation = &workspace.incarnation,
            }
        }
        let used = self.usage(name, incarnation, link.hello().private_workspaces);
        let WorkspaceEntry::Entered(notice) = store.enter_workspace(used, self.demand.call).await? else {
            return Ok(None);
        };
        let notice = notice.map(|notice| self.word(notice, name));
        Ok(Some(Placement { executor: name.clone(), notice, permit }))
    }

    async fn await_executor(&mut self, name: &str) -> Result<(), RouteError> {
        let mut deadline = self.offline_deadline();
        // A call that began just before the outage was noticed still sees the failover that is due.
        if let Some(since) = self.routing.view().executors.get(name).and_then(|known| known.offline_since) {
            deadline = deadline.max((since + self.demand.wait).into());
        }
        self.slot = None;
        if !self.changes.wait(deadline).await {
            // This words the failure, unless the executor has just come back.
            self.routing.fleet.connect(name, Duration::ZERO).await?;
            self.routing.refresh().await?;
        }
        Ok(())
    }

    async fn await_transit(&mut self) -> Result<(), RouteError> {
        let limit = self.routing.config.load().queue_timeout;
        let deadline = *self.transit_deadline.get_or_insert_with(|| Instant::now() + seconds(limit));
        self.slot = None;
        if self.changes.wait(deadline).await {
            Ok(())
        } else {
            Err(RouteError::WorkspaceInTransit { seconds: limit })
        }
    }

    fn offline_deadline(&mut self) -> Instant {
        *self.offline_deadline.get_or_insert_with(|| Instant::now() + self.demand.wait)
    }

    fn usage<'a>(&'a self, executor: &'a str, incarnation: &'a str, private: bool) -> WorkspaceUse<'a> {
        let private = private && !self.demand.names_folder;
        WorkspaceUse { conversation: self.conversation, target: &self.text, executor, incarnation, private }
    }

    fn word(&self, WorkspaceNotice { reason, lost }: WorkspaceNotice, executor: &str) -> String {
        if !lost {
            return format!("{reason}. What is on \"{executor}\" is a copy from before the move.");
        }
        let place = if self.fresh { "a fresh workspace" } else { "its other workspace" };
        format!(
            "{reason}. The conversation goes on in {place} on \"{executor}\", without those files and processes."
        )
    }
}

pub(super) fn replaced(executor: &str) -> String {
    format!("Executor \"{executor}\" was replaced, and this conversation's workspace was lost with it")
}
