//! Routing: which executor a call goes to, and when.
//!
//! A call's target is a name or a label selector. A name leads to that executor or to nothing. A
//! selector leads a conversation to the executor that holds its workspace, and anything else to the
//! least loaded executor that matches.

mod affinity;
mod balance;
mod config;
mod drain;
mod error;
mod expiry;
#[cfg(test)]
mod fixtures;
mod follow;
mod grants;
mod queue;
mod scheduler;
mod selector;
mod sticky;
mod transfer;
mod upkeep;
mod view;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::{ArcSwap, ArcSwapOption};
use longarm_store::{CallId, ConversationId, Store};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::Instant;

pub use self::config::PoolsConfig;
pub use self::drain::DrainStatus;
pub use self::error::RouteError;
use self::follow::Changes;
pub(crate) use self::follow::TOPIC;
pub use self::grants::Grants;
pub use self::queue::Permit;
use self::queue::Queue;
use self::scheduler::Want;
use self::scheduler::census::Census;
pub use self::scheduler::census::PoolLoad;
use self::selector::Selector;
use self::view::{Target, View};
use crate::{Fleet, FleetError, Member};

/// A call that needs an executor.
#[derive(Clone, Copy, Debug)]
pub struct Demand<'a> {
    /// A name or a selector. `None`: the default executor.
    pub target: Option<&'a str>,
    pub grants: &'a Grants<'a>,
    pub conversation: Option<ConversationId>,
    /// Whether the conversation works in a folder that it named, which is never moved or deleted.
    pub names_folder: bool,
    /// Placing the same call again gives the same notice. `None`: a request that is not a tool call,
    /// such as an upload, which leaves any notice for the next call.
    pub call: Option<CallId>,
    /// Whether it starts a command, and so counts against the executor's capacity.
    pub needs_slot: bool,
    /// How long to wait for an executor to come online, where the choice depends on it.
    pub wait: Duration,
}

pub struct Placement {
    /// It may be offline or unknown, if the call named it.
    pub executor: String,
    /// For the model and the user: the conversation's earlier workspace is gone.
    pub notice: Option<String>,
    /// Hold it until the call ends.
    pub permit: Permit,
}

/// Chooses executors for calls. Its background work ends when the last clone is dropped.
#[derive(Clone)]
pub struct Router {
    routing: Arc<Routing>,
    _tasks: Arc<JoinSet<()>>,
}

/// What calls and the background tasks share.
struct Routing {
    fleet: Fleet,
    store: Store,
    config: ArcSwap<PoolsConfig>,
    default_executor: ArcSwapOption<String>,
    queue: Queue,
    /// Also sent anew when a drain or a workspace changes, which wakes whoever waits for that.
    view: watch::Sender<Arc<View>>,
}

impl Router {
    /// It has the default settings until it is [configured](Self::configure).
    pub async fn start(fleet: Fleet, store: Store) -> Result<Self, RouteError> {
        let (config, default_executor, view) = Default::default();
        let queue = Queue::new(&PoolsConfig::default());
        let routing = Arc::new(Routing { fleet, store, config, default_executor, queue, view });
        let signals = routing.store.signals();
        routing.refresh().await?;
        let mut tasks = JoinSet::new();
        tasks.spawn(routing.clone().follow_roster());
        tasks.spawn(routing.clone().follow_drains(signals));
        tasks.spawn(routing.clone().follow_loads());
        tasks.spawn(routing.clone().keep_up());
        Ok(Self { routing, _tasks: Arc::new(tasks) })
    }

    /// Calls that are queued keep their places and their deadlines. [`Self::check_grant`] checks the default.
    pub fn configure(&self, default_executor: Option<String>, config: PoolsConfig) {
        self.routing.queue.configure(&config);
        self.routing.config.store(Arc::new(config));
        self.routing.default_executor.store(default_executor.map(Arc::new));
        self.routing.view.send_modify(|_| {});
    }

    pub fn fleet(&self) -> &Fleet {
        &self.routing.fleet
    }

    /// Chooses the executor for a call, and waits in the queue while it is at capacity.
    ///
    /// It is cancel-safe. While the executor is online, the database is asked only for a conversation's
    /// call, and only if that goes through a selector or into a private workspace.
    pub async fn place(&self, demand: Demand<'_>) -> Result<Placement, RouteError> {
        let routing = &self.routing;
        let (target, view) = routing.resolve(demand.target, demand.grants).await?;
        let is_private = |name| {
            !demand.names_folder && view.executors.get(name).is_some_and(|known| known.private_workspaces)
        };
        let (executor, permit) = match (&target, demand.conversation) {
            (Target::Selector(selector), None) => routing.any_of(selector, &demand).await?,
            (Target::Name(name), None) => (name.clone(), routing.slot(name, &demand).await?),
            (Target::Name(name), Some(_)) if !is_private(name) => {
                (name.clone(), routing.slot(name, &demand).await?)
            }
            (_, Some(conversation)) => {
                return routing.place_in_workspace(conversation, &target, &demand).await;
            }
        };
        Ok(Placement { executor, notice: None, permit })
    }

    /// Waits for room on an executor that answered `Busy`, after which the same request is sent again.
    ///
    /// The call is not placed anew: it is journalled for this executor, and a replica that was paused may
    /// still send it there.
    pub async fn after_busy(
        &self,
        executor: &str,
        conversation: Option<ConversationId>,
        permit: Permit,
    ) -> Result<Permit, RouteError> {
        self.routing.queue.retry(conversation, executor, permit).await
    }

    /// Every executor that `target` stands for, or all for `None`, by name and with the offline ones.
    /// A selector leaves out those that are draining. The list is never empty.
    pub async fn matching(
        &self,
        target: Option<&str>,
        grants: &Grants<'_>,
    ) -> Result<Vec<Member>, RouteError> {
        let view = self.routing.refresh().await?;
        let target = view.target(target.map_or("*", str::trim))?;
        let narrowed = view.narrow(target.clone(), grants)?;
        match target {
            Target::Name(name) => Ok(vec![view.member(&name).ok_or(FleetError::Unknown { name })?]),
            Target::Selector(_) if view.executors.is_empty() => Err(RouteError::NoExecutors),
            Target::Selector(selector) => {
                let names = view
                    .matching(&selector)
                    .filter(|name| !view.draining.contains(*name) && view.permits(name, grants));
                let members: Vec<_> = names.filter_map(|name| view.member(name)).collect();
                match narrowed {
                    Target::Selector(narrowed) if members.is_empty() => Err(view.unserved(&narrowed)),
                    _ => Ok(members),
                }
            }
        }
    }

    pub fn permits(&self, name: &str, grants: &Grants<'_>) -> bool {
        self.routing.view().permits(name, grants)
    }

    /// Fails if `entry` is neither a name nor a selector.
    pub fn check_grant(&self, entry: &str) -> Result<(), RouteError> {
        self.routing.view().target(entry).map(drop)
    }

    /// Whether `target`, or else the default, stands for executors that are enrolled and that are all away.
    pub async fn is_asleep(&self, target: Option<&str>, grants: &Grants<'_>) -> bool {
        let Ok((target, view)) = self.routing.resolve(target, grants).await else { return false };
        let enrolled = match &target {
            Target::Name(name) => view.executors.contains_key(name),
            Target::Selector(selector) => view.matching(selector).next().is_some(),
        };
        enrolled && !view.reaches(&target)
    }

    /// How long an executor that a selector chose may be offline before it is given up.
    pub fn failover_after(&self) -> Duration {
        config::seconds(self.routing.config.load().failover_after)
    }

    pub fn is_draining(&self, name: &str) -> bool {
        self.routing.view().draining.contains(name)
    }

    /// Each pool's members and load, by the pool's name.
    pub fn census(&self) -> Census {
        self.routing.queue.census(&self.routing.view())
    }

    /// How many commands wait for a slot on this replica.
    pub fn queued(&self) -> usize {
        self.routing.queue.waiting()
    }
}

impl Routing {
    /// Reads a call's target. An executor that has only just joined another replica is found too.
    async fn resolve(
        &self,
        text: Option<&str>,
        grants: &Grants<'_>,
    ) -> Result<(Target, Arc<View>), RouteError> {
        let read = |view: &View| match text.map(str::trim).filter(|text| !text.is_empty()) {
            Some(text) => view.narrow(view.target(text)?, grants),
            None => {
                let usual = match &*self.default_executor.load() {
                    Some(text) => view.target(text),
                    None => view.implicit_default(self.fleet.local_name()).map(Target::Name),
                };
                view.default_within(usual, grants)
            }
        };
        let view = self.view();
        match read(&view) {
            Ok(target) if view.reaches(&target) => Ok((target, view)),
            _ => {
                let view = self.refresh().await?;
                Ok((read(&view)?, view))
            }
        }
    }

    async fn slot(&self, executor: &str, demand: &Demand<'_>) -> Result<Permit, RouteError> {
        let want = Want::Exactly(executor.to_owned());
        let granted = self.queue.acquire(demand.conversation, want, demand.needs_slot).await?;
        Ok(granted.map(|(_, permit)| permit).unwrap_or_default())
    }

    async fn any_of(&self, selector: &Selector, demand: &Demand<'_>) -> Result<(String, Permit), RouteError> {
        let mut changes = self.changes();
        let mut deadline = None;
        loop {
            let want = Want::AnyOf { selector: selector.clone(), workspaces: HashMap::new() };
            if let Some(chosen) = self.queue.acquire(None, want, demand.needs_slot).await? {
                return Ok(chosen);
            }
            let deadline = *deadline.get_or_insert_with(|| Instant::now() + demand.wait);
            self.await_host(selector, &mut changes, deadline).await?;
        }
    }

    /// Waits for a change in the fleet. A selector that no known executor matches is more likely a
    /// mistake than an outage, and fails at once.
    async fn await_host(
        &self,
        selector: &Selector,
        changes: &mut Changes,
        deadline: Instant,
    ) -> Result<(), RouteError> {
        let view = self.view();
        let hopeful = view.matching(selector).next().is_some() && changes.wait(deadline).await;
        if hopeful { Ok(()) } else { Err(view.unserved(selector)) }
    }
}
