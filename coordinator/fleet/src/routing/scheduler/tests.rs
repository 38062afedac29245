//! The scheduler's promises: no overbooking, no idle slot, turns between flows, and a bound.

use proptest::prelude::*;

use super::*;
use crate::routing::fixtures::seeded;

fn hosts<'a>(capacities: impl IntoIterator<Item = (&'a str, u32)>) -> BTreeMap<String, Host> {
    let host = |(name, capacity): (&str, u32)| (name.to_owned(), Host { capacity, ..Host::default() });
    capacities.into_iter().map(host).collect()
}

fn any() -> Want {
    Want::AnyOf { selector: Selector::default(), workspaces: HashMap::new() }
}

fn granted(ticket: Ticket, executor: &str) -> Verdicts {
    vec![(ticket, Verdict::Granted(executor.to_owned()))]
}

fn flow() -> Flow {
    Some(ConversationId::new())
}

/// One executor, `a`, whose only slot is held by the returned ticket.
fn full(limit: usize) -> (Scheduler, Ticket) {
    let mut scheduler = Scheduler::new(limit);
    scheduler.set_hosts(hosts([("a", 1)]));
    let (ticket, verdicts) = scheduler.request(None, any());
    assert_eq!(verdicts, granted(ticket, "a"));
    (scheduler, ticket)
}

#[test]
fn conversations_take_turns_however_much_each_has_queued() {
    let (mut scheduler, mut running) = full(100);
    let (greedy, modest) = (flow(), flow());
    let tickets =
        [greedy, greedy, greedy, greedy, modest, modest].map(|flow| scheduler.request(flow, any()).0);
    for next in [0, 4, 1, 5, 2, 3] {
        assert_eq!(scheduler.leave(running), granted(tickets[next], "a"));
        running = tickets[next];
    }
}

#[test]
fn a_full_queue_sheds_from_the_longest_line() {
    let (mut scheduler, _) = full(3);
    let greedy = flow();
    let tickets = [(); 3].map(|()| scheduler.request(greedy, any()).0);
    let (fourth, verdicts) = scheduler.request(greedy, any());
    assert_eq!(verdicts, [(fourth, Verdict::QueueFull)]);
    let (_, verdicts) = scheduler.request(flow(), any());
    assert_eq!(verdicts, [(tickets[2], Verdict::QueueFull)]);
}

#[test]
fn a_new_executor_serves_those_who_wait() {
    let (mut scheduler, _) = full(10);
    scheduler.request(None, Want::Exactly("a".to_owned()));
    let (flexible, _) = scheduler.request(None, any());
    assert_eq!(scheduler.set_hosts(hosts([("a", 1), ("b", 5)])), granted(flexible, "b"));
}

#[test]
fn waiters_learn_that_their_executors_went_offline() {
    let (mut scheduler, _) = full(10);
    let (named, _) = scheduler.request(None, Want::Exactly("a".to_owned()));
    let (flexible, _) = scheduler.request(None, any());
    assert_eq!(
        scheduler.set_hosts(hosts([])),
        [(flexible, Verdict::NoHost), (named, Verdict::Granted("a".to_owned()))]
    );
}

#[test]
fn a_draining_executor_gets_only_calls_that_name_it() {
    let mut scheduler = Scheduler::new(10);
    scheduler.set_hosts([("a".to_owned(), Host { draining: true, ..Host::default() })].into());
    let (ticket, verdicts) = scheduler.request(None, any());
    assert_eq!(verdicts, [(ticket, Verdict::NoHost)]);
    let (ticket, verdicts) = scheduler.request(None, Want::Exactly("a".to_owned()));
    assert_eq!(verdicts, granted(ticket, "a"));
}

#[test]
fn a_call_that_lost_its_slot_to_another_replica_goes_first() {
    let (mut scheduler, lost) = full(10);
    scheduler.request(flow(), any());
    scheduler.report("a", 1);
    let (retry, verdicts) = scheduler.refuse(Some(lost), None, "a");
    assert_eq!(verdicts, []);
    assert_eq!(scheduler.report("a", 0), granted(retry, "a"));
}

#[derive(Clone, Debug)]
enum Step {
    Request { flow: usize, executor: Option<&'static str> },
    Leave(prop::sample::Index),
    Refuse(prop::sample::Index),
    Report(&'static str, u32),
    Online(Vec<&'static str>),
}

fn step() -> impl Strategy<Value = Step> {
    const NAMES: &[&str] = &["a", "b", "c"];
    let name = || prop::sample::select(NAMES);
    let index = prop::arbitrary::any::<prop::sample::Index>;
    prop_oneof![
        8 => (0..3usize, prop::option::of(name())).prop_map(|(flow, executor)| Step::Request { flow, executor }),
        5 => index().prop_map(Step::Leave),
        1 => index().prop_map(Step::Refuse),
        2 => (name(), 0..4u32).prop_map(|(name, running)| Step::Report(name, running)),
        1 => prop::sample::subsequence(NAMES, 0..=3).prop_map(Step::Online),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_slot_is_overbooked_left_idle_or_leaked(steps in prop::collection::vec(step(), 1..80)) {
        const LIMIT: usize = 5;
        let flows = [None, flow(), flow()];
        let mut scheduler = Scheduler::new(LIMIT);
        scheduler.set_hosts(hosts([("a", 2), ("b", 2)]));
        let mut tickets = Vec::new();
        for step in steps {
            let verdicts = match step {
                Step::Request { flow, executor } => {
                    let want = executor.map_or_else(any, |name| Want::Exactly(name.to_owned()));
                    let (ticket, verdicts) = scheduler.request(flows[flow], want);
                    tickets.push(ticket);
                    verdicts
                }
                Step::Leave(_) | Step::Refuse(_) if tickets.is_empty() => continue,
                Step::Leave(index) => scheduler.leave(*index.get(&tickets)),
                Step::Refuse(index) => {
                    let old = *index.get(&tickets);
                    let Some(executor) = scheduler.granted.get(&old).cloned() else { continue };
                    let (ticket, verdicts) = scheduler.refuse(Some(old), None, &executor);
                    tickets.push(ticket);
                    verdicts
                }
                Step::Report(name, running) => scheduler.report(name, running),
                Step::Online(names) => scheduler.set_hosts(hosts(names.into_iter().map(|name| (name, 2)))),
            };
            for (ticket, verdict) in verdicts {
                prop_assert!(!scheduler.waiting.contains_key(&ticket));
                if let Verdict::Granted(name) = verdict && scheduler.hosts.contains_key(&name) {
                    prop_assert!(scheduler.running(&name) <= 2);
                }
            }
            for waiter in scheduler.waiting.values() {
                prop_assert!(scheduler.has_host(&waiter.want));
                prop_assert_eq!(scheduler.best(&waiter.want, |name| scheduler.has_room(name)), None);
            }
            prop_assert!(scheduler.waiting.values().filter(|waiter| !waiter.refused).count() <= LIMIT);
        }
        for ticket in tickets {
            scheduler.leave(ticket);
        }
        prop_assert!(scheduler.usage.values().all(|usage| usage.held == 0));
        prop_assert!(scheduler.granted.is_empty() && scheduler.waiting.is_empty() && scheduler.lines.is_empty());
    }
}
