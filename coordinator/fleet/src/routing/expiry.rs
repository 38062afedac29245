//! Clears away idle workspaces, and pool members that are gone.

use std::time::Duration;

use futures_util::{TryStreamExt, stream};
use jiff::Timestamp;
use longarm_store::Workspace;

use super::config::seconds;
use super::upkeep::{BATCH, PARALLEL};
use super::{RouteError, Routing, transfer};

/// After an outage of the coordinators, members get this long to reconnect.
const RECONNECT_GRACE: Duration = Duration::from_secs(120);
/// How long past a workspace's expiry its conversation is still told what became of it.
const REMEMBERED: Duration = Duration::from_secs(365 * 24 * 3600);

impl Routing {
    /// Only those that joined by a pool's invite, since they can join again by themselves.
    pub(super) async fn expire_members(&self) -> Result<(), RouteError> {
        let (view, expiry) = (self.view(), seconds(self.config.load().member_expiry));
        for (name, member) in view.roster.iter().filter(|(_, member)| member.pool.is_some()) {
            let unseen = member.last_seen.is_none_or(|seen| seen + expiry <= Timestamp::now());
            let missed =
                view.executors.get(name).is_some_and(|known| known.offline_for(expiry.min(RECONNECT_GRACE)));
            if unseen && missed && self.fleet.forget(name).await? {
                tracing::info!(
                    executor = name,
                    "removed a pool member that was offline for `pools.member_expiry`"
                );
            }
        }
        Ok(())
    }

    pub(super) async fn expire_workspaces(&self) -> Result<(), RouteError> {
        let (view, idle) = (self.view(), seconds(self.config.load().workspace_expiry));
        let online: Vec<_> = view.online().map(|(name, _)| name.as_str()).collect();
        for workspace in self.store.idle_workspaces(&online, idle, BATCH * 8).await? {
            let Ok(link) = self.fleet.connect(&workspace.executor, Duration::ZERO).await else { continue };
            if transfer::find(&link, &workspace).await.is_ok_and(|found| !found.in_use) {
                let reason = format!(
                    "This conversation's workspace on \"{}\" was deleted after {} s without use \
                     (`pools.workspace_expiry`)",
                    workspace.executor,
                    idle.as_secs()
                );
                self.store.expire_workspace(&workspace, idle, Some(&reason)).await?;
            }
        }
        Ok(self.store.prune_workspaces(idle + REMEMBERED).await?)
    }

    /// Deletes the folders of workspaces that expired or moved, and of copies that were not finished.
    pub(super) async fn remove_workspaces(&self) -> Result<(), RouteError> {
        let view = self.view();
        let online: Vec<_> = view.online().map(|(name, _)| name.as_str()).collect();
        let claimed = self.store.claim_removals(&online, BATCH).await?;
        stream::iter(claimed.into_iter().map(Ok))
            .try_for_each_concurrent(PARALLEL, |workspace| self.remove_workspace(workspace))
            .await
    }

    /// One that fails is tried again by a later pass.
    async fn remove_workspace(&self, workspace: Workspace) -> Result<(), RouteError> {
        let Ok(link) = self.fleet.connect(&workspace.executor, Duration::ZERO).await else { return Ok(()) };
        if !self.store.holds_workspace(&workspace).await? {
            return Ok(());
        }
        match transfer::remove(&link, &workspace).await {
            Ok(()) => {
                self.store.finish_removal(&workspace).await?;
                self.announce();
            }
            Err(status) => {
                tracing::warn!(
                    executor = link.name(),
                    error = status.message(),
                    "could not delete a workspace"
                );
            }
        }
        Ok(())
    }
}
