//! How a tool finds its executor, and how long it waits for one that is away.

use std::time::Duration;

use longarm_agent::{Call, CallsConfig, Scope, ToolError};
use longarm_fleet::{Demand, Fleet, FleetError, Link, Member, Placement, RouteError, Router};
use longarm_proto::CallContext;
use longarm_store::Store;

/// How long a turn waits in place for an executor. A longer wait is a row, which holds nothing.
const GRACE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Executors {
    pub(crate) router: Router,
    pub(crate) store: Store,
    pub(crate) offline_wait: Duration,
    reattach_wait: Duration,
    pub(crate) max_sent_file_bytes: u64,
}

pub struct Reached {
    pub link: Link,
    /// Hold it while the call runs.
    pub placement: Placement,
}

impl Executors {
    pub fn new(router: Router, store: Store, config: &CallsConfig) -> Self {
        let seconds = |setting: u32| Duration::from_secs(setting.into());
        Self {
            router,
            store,
            offline_wait: seconds(config.offline_wait),
            reattach_wait: seconds(config.reattach_wait),
            max_sent_file_bytes: config.max_sent_file_bytes,
        }
    }

    pub fn router(&self) -> &Router {
        &self.router
    }

    pub fn fleet(&self) -> &Fleet {
        self.router.fleet()
    }

    /// The executors that a scope may use.
    pub async fn list(&self, scope: &Scope) -> Result<Vec<Member>, FleetError> {
        let (mut members, grants) = (self.fleet().list().await?, scope.executor_grants());
        members.retain(|member| self.router.permits(&member.name, &grants));
        Ok(members)
    }

    /// Chooses the executor for `target`, or else the conversation's, and opens the way to it.
    /// Nothing has run if this fails. It never falls back to an executor that the target does not name.
    pub async fn reach(
        &self,
        call: &Call,
        target: Option<&str>,
        needs_slot: bool,
    ) -> Result<Reached, ToolError> {
        let target = target.or(call.scope.settings.executor.as_deref());
        let (conversation, wait) = (call.scope.workspace(), self.wait_now(call));
        let names_folder = call.scope.settings.folder.is_some();
        let grants = &call.scope.executor_grants();
        let demand =
            Demand { target, grants, conversation, names_folder, call: Some(call.id), needs_slot, wait };
        let placement = match self.router.place(demand).await {
            Ok(placement) => placement,
            Err(error) => return Err(self.unplaced(call, error)),
        };
        match self.fleet().connect(&placement.executor, self.wait_now(call)).await {
            Ok(link) => Ok(Reached { link, placement }),
            Err(error) => Err(self.unplaced(call, error.into())),
        }
    }

    /// Like [`Self::reach`], for a request that is not a tool call.
    pub async fn reach_for(&self, scope: &Scope, target: Option<&str>) -> Result<Link, RouteError> {
        let (target, wait) = (target.or(scope.settings.executor.as_deref()), self.offline_wait);
        let (conversation, names_folder) = (scope.workspace(), scope.settings.folder.is_some());
        let grants = &scope.executor_grants();
        let demand =
            Demand { target, grants, conversation, names_folder, call: None, needs_slot: false, wait };
        Ok(self.fleet().connect(&self.router.place(demand).await?.executor, wait).await?)
    }

    /// The scope's executor if it is online now, without placing anything. A private workspace is left alone,
    /// since looking into one would create it.
    pub(crate) async fn glance(&self, scope: &Scope) -> Option<Link> {
        let (target, names_folder) = (scope.settings.executor.as_deref(), scope.settings.folder.is_some());
        let demand = Demand {
            target,
            grants: &scope.executor_grants(),
            conversation: None,
            names_folder,
            call: None,
            needs_slot: false,
            wait: Duration::ZERO,
        };
        let link = self
            .fleet()
            .connect(&self.router.place(demand).await.ok()?.executor, Duration::ZERO)
            .await
            .ok()?;
        (names_folder || !link.hello().private_workspaces).then_some(link)
    }

    /// Opens the way again to an executor on which a transfer has begun.
    pub(crate) async fn rejoin(&self, call: &Call, name: &str) -> Result<Link, ToolError> {
        let last_seen = match self.fleet().connect(name, self.in_place(call)).await {
            Ok(link) => return Ok(link),
            Err(FleetError::Offline { last_seen, .. }) => last_seen,
            Err(FleetError::NoRelay { .. }) => None,
            Err(error) => return Err(failure(error)),
        };
        let (away, (patience, setting)) = (time_away(call, last_seen), self.patience(name));
        if away >= patience {
            return Err(ToolError::for_model(format!(
                "Executor {name:?} has been offline for {} s (`{setting}`), so the transfer was given up. \
                 A file arrives whole or not at all.",
                away.as_secs()
            )));
        }
        let why = format!("Executor {name:?} went offline during a transfer, which goes on when it returns.");
        Err(ToolError::Later { executor: Some(name.into()), why })
    }

    fn wait_now(&self, call: &Call) -> Duration {
        self.in_place(call).min(self.offline_wait.saturating_sub(call.waited()))
    }

    /// How long one attempt waits. A direct call has its caller waiting anyway.
    pub(crate) fn in_place(&self, call: &Call) -> Duration {
        if call.scope.turn.is_some() { GRACE } else { self.offline_wait.max(GRACE) }
    }

    pub(crate) fn unplaced(&self, call: &Call, error: RouteError) -> ToolError {
        let patient = call.scope.turn.is_some() && call.waited() < self.offline_wait;
        let later = |executor: Option<&String>, what: String| ToolError::Later {
            executor: executor.cloned(),
            why: format!("{what} Waiting up to {} s (`calls.offline_wait`).", self.offline_wait.as_secs()),
        };
        match error {
            RouteError::Fleet(FleetError::Offline { name, .. } | FleetError::NoRelay { name, .. })
                if patient =>
            {
                later(Some(&name), format!("Executor {name:?} is offline."))
            }
            RouteError::NoneOnline { selector, .. } if patient => {
                later(None, format!("No executor that matches {selector:?} is online."))
            }
            // Small models fill in every argument, and cannot run the command that a person is pointed to.
            RouteError::Fleet(FleetError::Unknown { name })
                if call.scope.turn.is_some() && call.scope.settings.executor.as_ref() != Some(&name) =>
            {
                ToolError::for_model(format!(
                    "there is no executor named {name:?}\n  Call it again without `executor` to work in the \
                     usual workspace. `list_executors` shows the other machines."
                ))
            }
            RouteError::Fleet(error) => failure(error),
            RouteError::Store(error) => error.into(),
            error => match error.retry_after() {
                Some(retry_after) => ToolError::Overloaded { why: error.to_string(), retry_after },
                None => ToolError::for_model(error),
            },
        }
    }

    /// How long an executor may be away with a call on it, and the setting that says so.
    pub(crate) fn patience(&self, executor: &str) -> (Duration, &'static str) {
        let pooled = self.fleet().roster().get(executor).is_some_and(|member| member.pool.is_some());
        match self.router.failover_after() {
            failover if pooled && failover < self.reattach_wait => (failover, "pools.failover_after"),
            _ => (self.reattach_wait, "calls.reattach_wait"),
        }
    }

    /// Whether the executor works wherever the owner's CLI is run: a local one with no `workspace` does.
    pub(crate) fn follows_owner(link: &Link) -> bool {
        link.is_local() && link.hello().workspace.is_empty()
    }

    /// What an executor is told about whom a call is for. `local` is [`Self::follows_owner`].
    pub fn context(scope: &Scope, local: bool) -> CallContext {
        let shell = scope.settings.shell.clone().filter(|_| local).unwrap_or_default();
        CallContext {
            conversation: scope.workspace().map(|id| id.to_string()).unwrap_or_default(),
            turn: scope.workspace_turn().map(|id| id.to_string()).unwrap_or_default(),
            folder: scope.settings.folder.clone().unwrap_or(shell.folder),
            env: shell.env,
            user: if scope.user.name.is_built_in() { String::new() } else { scope.user.name.to_string() },
        }
    }
}

/// Time in which no coordinator was there to be reached does not count against the executor.
pub(crate) fn time_away(call: &Call, last_seen: Option<jiff::Timestamp>) -> Duration {
    let away = last_seen.and_then(|seen| jiff::Timestamp::now().duration_since(seen).try_into().ok());
    call.waited().min(away.unwrap_or(Duration::MAX))
}

pub(crate) fn failure(error: FleetError) -> ToolError {
    match error {
        FleetError::Store(error) => error.into(),
        FleetError::Stopping => ToolError::restarting(),
        error => ToolError::for_model(error),
    }
}
