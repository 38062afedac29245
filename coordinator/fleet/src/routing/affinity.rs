//! What a conversation's call does next, as a function of its workspaces and the fleet.

use std::time::Duration;

use longarm_store::Workspace;

use super::selector::Selector;
use super::view::{Executor, Target, View};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Step<'a> {
    /// The target leads to this workspace, and its executor is online.
    Enter(&'a Workspace),
    /// Make the target lead to this executor.
    Claim(&'a str),
    /// Choose an executor by load.
    Place(&'a Selector),
    Abandon {
        workspace: &'a Workspace,
        reason: String,
    },
    AwaitExecutor(&'a str),
    AwaitTransit,
}

/// `workspaces` are the conversation's, the most recently used first.
pub(super) fn next_step<'a>(
    target: &'a Target,
    workspaces: &'a [Workspace],
    view: &View,
    failover_after: Duration,
) -> Step<'a> {
    match target {
        Target::Name(name) => by_name(name, workspaces, view),
        Target::Selector(selector) => by_selector(selector, workspaces, view, failover_after),
    }
}

/// A name leads to its executor or to nothing.
fn by_name<'a>(name: &'a String, workspaces: &'a [Workspace], view: &View) -> Step<'a> {
    match workspaces.iter().find(|workspace| workspace.executor == *name) {
        _ if !view.executors.get(name).is_some_and(Executor::is_online) => Step::AwaitExecutor(name),
        Some(workspace) if !workspace.ready => Step::AwaitTransit,
        Some(workspace) if workspace.targets.contains(name) => Step::Enter(workspace),
        _ => Step::Claim(name),
    }
}

fn by_selector<'a>(
    selector: &'a Selector,
    workspaces: &'a [Workspace],
    view: &View,
    failover_after: Duration,
) -> Step<'a> {
    // The workspace is given up only for a better prospect than waiting for it.
    let loss = |workspace: &Workspace| match view.executors.get(&workspace.executor) {
        None => Some("has left the fleet".to_owned()),
        Some(executor) if !selector.matches(&executor.host.labels) => {
            Some(format!("no longer matches \"{selector}\""))
        }
        Some(executor) if executor.offline_for(failover_after) && view.takes(selector) => Some(format!(
            "has been offline for more than {} s (`pools.failover_after`)",
            failover_after.as_secs()
        )),
        Some(_) => None,
    };
    let text = selector.to_string();
    let Some(workspace) = workspaces.iter().find(|workspace| workspace.targets.contains(&text)) else {
        // Another spelling of the same wish must find the same files.
        return match workspaces
            .iter()
            .find(|workspace| !workspace.targets.is_empty() && loss(workspace).is_none())
        {
            Some(workspace) if workspace.ready => Step::Claim(&workspace.executor),
            Some(_) => Step::AwaitTransit,
            None => Step::Place(selector),
        };
    };
    let name = &workspace.executor;
    if !workspace.ready {
        Step::AwaitTransit
    } else if let Some(loss) = loss(workspace) {
        let reason = format!("Executor \"{name}\", which held this conversation's workspace, {loss}");
        Step::Abandon { workspace, reason }
    } else if view.executors.get(name).is_some_and(Executor::is_online) {
        Step::Enter(workspace)
    } else {
        Step::AwaitExecutor(name)
    }
}

#[cfg(test)]
mod tests {
    use longarm_store::ConversationId;

    use super::*;
    use crate::routing::fixtures::{member, offline, view};

    const FAILOVER: Duration = Duration::from_secs(4);

    fn pool() -> Target {
        Target::Selector("pool=build".parse().unwrap())
    }

    fn on_a(target: &str) -> [Workspace; 1] {
        [Workspace {
            conversation: ConversationId::new(),
            executor: "a".to_owned(),
            targets: vec![target.to_owned()],
            private: true,
            incarnation: String::new(),
            ready: true,
        }]
    }

    #[test]
    fn a_conversation_keeps_to_its_workspace_through_any_selector_that_matches() {
        let (target, view) = (pool(), view([("a", member()), ("b", member())]));
        let held = on_a("pool=build");
        assert_eq!(next_step(&target, &held, &view, FAILOVER), Step::Enter(&held[0]));
        assert_eq!(next_step(&target, &on_a("os=linux"), &view, FAILOVER), Step::Claim("a"));
        let elsewhere = Target::Selector("pool=test".parse().unwrap());
        assert!(matches!(next_step(&elsewhere, &held, &view, FAILOVER), Step::Place(_)));
    }

    #[test]
    fn a_workspace_is_given_up_only_when_its_executor_is_long_gone_and_another_is_there() {
        let (target, held) = (pool(), on_a("pool=build"));
        let step = |view| next_step(&target, &held, &view, FAILOVER);
        assert_eq!(step(view([("a", offline(0)), ("b", member())])), Step::AwaitExecutor("a"));
        assert_eq!(step(view([("a", offline(5)), ("b", offline(0))])), Step::AwaitExecutor("a"));
        assert!(matches!(step(view([("a", offline(5)), ("b", member())])), Step::Abandon { .. }));
        assert!(matches!(step(view([("b", member())])), Step::Abandon { .. }));
    }

    #[test]
    fn a_name_never_falls_back() {
        let (target, held) = (Target::Name("a".to_owned()), on_a("a"));
        for view in [view([("a", offline(5)), ("b", member())]), view([("b", member())])] {
            assert_eq!(next_step(&target, &held, &view, FAILOVER), Step::AwaitExecutor("a"));
        }
    }

    #[test]
    fn a_workspace_in_transit_is_waited_for() {
        let view = view([("a", member()), ("b", member())]);
        for (target, known_as) in
            [(pool(), "pool=build"), (pool(), "os=linux"), (Target::Name("a".to_owned()), "*")]
        {
            let moving = on_a(known_as).map(|workspace| Workspace { ready: false, ..workspace });
            assert_eq!(next_step(&target, &moving, &view, FAILOVER), Step::AwaitTransit);
        }
    }
}
