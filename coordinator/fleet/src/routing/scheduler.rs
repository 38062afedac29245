//! Who gets the next free slot, as a state machine with no clock and no I/O.
//!
//! Each replica keeps its own count: the slots that it has granted, plus what executors report beyond
//! them. Replicas can therefore grant one slot twice. The executor is the authority, and answers the
//! second call `Busy`; [`Scheduler::refuse`] puts that call at the head of the line.

pub(super) mod census;

use std::collections::{BTreeMap, HashMap};

use longarm_store::ConversationId;

use super::balance::{Candidate, least_loaded};
use super::selector::{Labels, Selector};

pub(super) type Ticket = u64;

/// Waiting calls are served in turns between flows. Calls outside any conversation share one.
pub(super) type Flow = Option<ConversationId>;

/// What the scheduler knows of an executor that is online.
#[derive(Clone, Debug, Default)]
pub(super) struct Host {
    pub labels: Labels,
    /// 0: no limit.
    pub capacity: u32,
    pub draining: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Want {
    /// Granted at once while it is offline: waiting for a link is not the queue's job.
    Exactly(String),
    /// `workspaces` counts those on each executor, where the work brings a new one.
    AnyOf { selector: Selector, workspaces: HashMap<String, u32> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Granted(String),
    QueueFull,
    /// No executor that matches takes new work now.
    NoHost,
}

/// The waiters that a change has settled.
pub(super) type Verdicts = Vec<(Ticket, Verdict)>;

#[derive(Default)]
struct Usage {
    held: u32,
    reported: u32,
    /// How much of `reported` was not this replica's at the time.
    foreign: u32,
    last_chosen: u64,
}

struct Waiter {
    flow: Flow,
    want: Want,
    /// It was granted a slot before, and the executor refused it.
    refused: bool,
}

struct Line {
    waiting: usize,
    /// When this flow last went to the back.
    since: u64,
}

#[derive(Default)]
pub(super) struct Scheduler {
    pub limit: usize,
    hosts: BTreeMap<String, Host>,
    usage: HashMap<String, Usage>,
    granted: HashMap<Ticket, String>,
    waiting: BTreeMap<Ticket, Waiter>,
    lines: HashMap<Flow, Line>,
    clock: u64,
}

impl Scheduler {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn set_hosts(&mut self, hosts: BTreeMap<String, Host>) -> Verdicts {
        self.usage.retain(|name, usage| usage.held > 0 || hosts.contains_key(name));
        self.hosts = hosts;
        let stranded = self.waiting.iter().filter(|(_, waiter)| !self.has_host(&waiter.want));
        let mut verdicts: Verdicts = stranded.map(|(&ticket, _)| (ticket, Verdict::NoHost)).collect();
        for (ticket, _) in &verdicts {
            self.dequeue(*ticket);
        }
        verdicts.extend(self.dispatch());
        verdicts
    }

    /// Records how many commands an executor says that it runs, for all replicas together.
    pub fn report(&mut self, executor: &str, running: u32) -> Verdicts {
        let usage = self.usage_of(executor);
        usage.reported = running;
        usage.foreign = running.saturating_sub(usage.held);
        self.dispatch()
    }

    /// Chooses an executor for work that takes no slot, full or not.
    pub fn choose(&mut self, want: &Want) -> Option<String> {
        let executor = self.best(want, |_| true)?;
        self.usage_of(&executor).last_chosen = self.tick();
        Some(executor)
    }

    /// Asks for a slot. With no verdict for the new ticket, it waits.
    pub fn request(&mut self, flow: Flow, want: Want) -> (Ticket, Verdicts) {
        let ticket = self.tick();
        // Room is never left while a waiter could use it, so taking it passes nobody.
        if let Some(executor) = self.best(&want, |name| self.has_room(name)) {
            return (ticket, vec![self.grant(ticket, executor)]);
        }
        if !self.has_host(&want) {
            return (ticket, vec![(ticket, Verdict::NoHost)]);
        }
        self.enqueue(ticket, Waiter { flow, want, refused: false });
        let shed = (self.waiting.len() > self.limit).then(|| self.shed()).flatten();
        (ticket, shed.map(|ticket| (ticket, Verdict::QueueFull)).into_iter().collect())
    }

    /// Trades a slot that the executor refused (if this replica granted one) for the head of the line.
    pub fn refuse(&mut self, old: Option<Ticket>, flow: Flow, executor: &str) -> (Ticket, Verdicts) {
        if let Some(old) = old {
            self.forget(old);
        }
        let usage = self.usage_of(executor);
        usage.foreign = usage.reported.saturating_sub(usage.held);
        let ticket = self.tick();
        self.enqueue(ticket, Waiter { flow, want: Want::Exactly(executor.to_owned()), refused: true });
        (ticket, self.dispatch())
    }

    /// Gives up a slot or a place in the line. A repeat does nothing.
    pub fn leave(&mut self, ticket: Ticket) -> Verdicts {
        self.forget(ticket);
        self.dispatch()
    }

    fn forget(&mut self, ticket: Ticket) {
        match self.granted.remove(&ticket) {
            Some(executor) => self.usage_of(&executor).held -= 1,
            None => self.dequeue(ticket),
        }
    }

    fn dispatch(&mut self) -> Verdicts {
        let mut verdicts = Verdicts::new();
        while let Some((ticket, flow, executor)) = self.next_served() {
            self.dequeue(ticket);
            let now = self.tick();
            self.lines.entry(flow).and_modify(|line| line.since = now);
            verdicts.push(self.grant(ticket, executor));
        }
        verdicts
    }

    fn next_served(&self) -> Option<(Ticket, Flow, String)> {
        if self.waiting.is_empty() {
            return None;
        }
        let open: Vec<&Host> =
            self.hosts.iter().filter(|(name, _)| self.has_room(name)).map(|(_, host)| host).collect();
        let servable = self.waiting.iter().filter(|(_, waiter)| match &waiter.want {
            Want::Exactly(name) => self.has_room(name),
            Want::AnyOf { selector, .. } => open.iter().any(|host| host.takes(selector)),
        });
        let (&ticket, waiter) = servable.min_by_key(|(ticket, waiter)| {
            (!waiter.refused, self.lines.get(&waiter.flow).map(|line| line.since), **ticket)
        })?;
        Some((ticket, waiter.flow, self.best(&waiter.want, |name| self.has_room(name))?))
    }

    /// Drops the newest call of the longest line, so that one flow cannot keep the others out.
    fn shed(&mut self) -> Option<Ticket> {
        let fresh = self.waiting.iter().filter(|(_, waiter)| !waiter.refused);
        let (&ticket, _) = fresh.max_by_key(|(ticket, waiter)| {
            (self.lines.get(&waiter.flow).map(|line| line.waiting), **ticket)
        })?;
        self.dequeue(ticket);
        Some(ticket)
    }

    fn best(&self, want: &Want, usable: impl Fn(&str) -> bool) -> Option<String> {
        let (selector, workspaces) = match want {
            Want::Exactly(name) => return usable(name).then(|| name.clone()),
            Want::AnyOf { selector, workspaces } => (selector, workspaces),
        };
        let hosts = self.hosts.iter().filter(|(name, host)| host.takes(selector) && usable(name));
        let candidates: Vec<_> = hosts
            .map(|(name, host)| Candidate {
                name,
                running: self.running(name),
                capacity: host.capacity,
                workspaces: workspaces.get(name).copied().unwrap_or(0),
                last_chosen: self.usage.get(name).map_or(0, |usage| usage.last_chosen),
            })
            .collect();
        least_loaded(&candidates).map(str::to_owned)
    }

    fn has_host(&self, want: &Want) -> bool {
        match want {
            Want::Exactly(_) => true,
            Want::AnyOf { selector, .. } => self.hosts.values().any(|host| host.takes(selector)),
        }
    }

    fn has_room(&self, executor: &str) -> bool {
        self.hosts
            .get(executor)
            .is_none_or(|host| host.capacity == 0 || self.running(executor) < host.capacity)
    }

    fn running(&self, executor: &str) -> u32 {
        self.usage.get(executor).map_or(0, |usage| usage.held.saturating_add(usage.foreign))
    }

    fn grant(&mut self, ticket: Ticket, executor: String) -> (Ticket, Verdict) {
        let now = self.tick();
        let usage = self.usage_of(&executor);
        usage.held += 1;
        usage.last_chosen = now;
        self.granted.insert(ticket, executor.clone());
        (ticket, Verdict::Granted(executor))
    }

    fn enqueue(&mut self, ticket: Ticket, waiter: Waiter) {
        self.lines.entry(waiter.flow).or_insert(Line { waiting: 0, since: ticket }).waiting += 1;
        self.waiting.insert(ticket, waiter);
    }

    fn dequeue(&mut self, ticket: Ticket) {
        let Some(Waiter { flow, .. }) = self.waiting.remove(&ticket) else { return };
        match self.lines.get_mut(&flow) {
            Some(line) if line.waiting > 1 => line.waiting -= 1,
            _ => drop(self.lines.remove(&flow)),
        }
    }

    fn usage_of(&mut self, executor: &str) -> &mut Usage {
        self.usage.entry(executor.to_owned()).or_default()
    }

    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }
}

impl Host {
    /// Whether new work for `selector` may be placed here.
    pub fn takes(&self, selector: &Selector) -> bool {
        !self.draining && selector.matches(&self.labels)
    }
}

#[cfg(test)]
mod tests;
