//! Placement by load: which of several executors gets the next piece of work.

use std::cmp::Ordering;

/// An executor that may take the work.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate<'a> {
    pub name: &'a str,
    pub running: u32,
    /// 0: no limit.
    pub capacity: u32,
    /// Conversations that keep their workspace here, and so may bring more work.
    pub workspaces: u32,
    /// When it was last chosen, on any rising scale.
    pub last_chosen: u64,
}

/// The candidate with the smallest share of its capacity in use. Ties go to the one with the fewest
/// workspaces for its size, then to the one chosen longest ago, so idle executors take turns.
///
/// One with no limit counts as being as large as the largest limited one.
pub(super) fn least_loaded<'a>(candidates: &[Candidate<'a>]) -> Option<&'a str> {
    let largest = candidates.iter().map(|candidate| candidate.capacity).max()?.max(1);
    let size =
        |candidate: &Candidate| u64::from(if candidate.capacity == 0 { largest } else { candidate.capacity });
    let by_share = |a: &Candidate, b: &Candidate, amount: fn(&Candidate) -> u32| -> Ordering {
        (u64::from(amount(a)) * size(b)).cmp(&(u64::from(amount(b)) * size(a)))
    };
    let best = candidates.iter().min_by(|a, b| {
        by_share(a, b, |candidate| candidate.running)
            .then_with(|| by_share(a, b, |candidate| candidate.workspaces))
            .then_with(|| (a.last_chosen, a.name).cmp(&(b.last_chosen, b.name)))
    });
    best.map(|candidate| candidate.name)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::routing::fixtures::seeded;

    const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

    fn idle(capacities: &[u32]) -> Vec<Candidate<'static>> {
        let candidate =
            |(name, &capacity)| Candidate { name, running: 0, capacity, workspaces: 0, last_chosen: 0 };
        NAMES.into_iter().zip(capacities).map(candidate).collect()
    }

    fn choose<'a>(candidates: &'a mut [Candidate<'static>]) -> &'a mut Candidate<'static> {
        let name = least_loaded(candidates).unwrap();
        candidates.iter_mut().find(|candidate| candidate.name == name).unwrap()
    }

    #[test]
    fn idle_executors_take_turns() {
        let mut candidates = idle(&[0, 0, 0]);
        let order = [1, 2, 3, 4].map(|now| {
            let chosen = choose(&mut candidates);
            chosen.last_chosen = now;
            chosen.name
        });
        assert_eq!(order, ["a", "b", "c", "a"]);
    }

    #[test]
    fn running_commands_weigh_more_than_idle_workspaces() {
        let mut candidates = idle(&[4, 4]);
        candidates[0].workspaces = 50;
        assert_eq!(least_loaded(&candidates), Some("b"));
        candidates[1].running = 1;
        assert_eq!(least_loaded(&candidates), Some("a"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_pool_fills_exactly_before_any_member_overflows(capacities in prop::collection::vec(1..9u32, 1..7)) {
            let mut candidates = idle(&capacities);
            for _ in 0..capacities.iter().sum() {
                choose(&mut candidates).running += 1;
            }
            prop_assert!(candidates.iter().all(|candidate| candidate.running == candidate.capacity));
        }

        #[test]
        fn workspaces_spread_in_proportion_to_capacity(
            capacities in prop::collection::vec(1..9u32, 1..7),
            each in 1..5u32,
        ) {
            let mut candidates = idle(&capacities);
            for _ in 0..capacities.iter().sum::<u32>() * each {
                choose(&mut candidates).workspaces += 1;
            }
            prop_assert!(candidates.iter().all(|candidate| candidate.workspaces == candidate.capacity * each));
        }

        #[test]
        fn the_order_of_candidates_does_not_matter(
            loads in prop::collection::vec((any::<u32>(), 0..4u32, 0..3u32), 1..7),
            shift in 0..6usize,
        ) {
            let candidate = |(name, (running, capacity, workspaces))| {
                Candidate { name, running, capacity, workspaces, last_chosen: 0 }
            };
            let mut candidates: Vec<_> = NAMES.into_iter().zip(loads).map(candidate).collect();
            let before = least_loaded(&candidates);
            let shift = shift % candidates.len();
            candidates.rotate_left(shift);
            prop_assert_eq!(least_loaded(&candidates), before);
        }
    }
}
