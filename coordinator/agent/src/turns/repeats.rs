//! Notices a model that makes the same call over and over.

use std::collections::{HashMap, HashSet};

use longarm_store::TurnId;

use super::{Entry, journal::Journal};
use crate::{Request, error::encode};

pub(super) const WARN_AT: u32 = 3;
pub(super) const STOP_AT: u32 = 5;

/// In how many rounds each call was made since anything new happened. Running the tests again after each
/// different edit is work, and so are copies of a call in one round.
#[derive(Clone, Default)]
pub(super) struct Repeats {
    counts: HashMap<String, u32>,
    /// The count of the last round's most repeated call.
    pub worst: u32,
}

impl Repeats {
    pub fn of(journal: &Journal, turn: TurnId) -> Self {
        let mut repeats = Self::default();
        journal.of(turn).for_each(|entry| repeats.read(entry));
        repeats
    }

    pub fn read(&mut self, entry: &Entry) {
        match entry {
            Entry::Message { .. } => *self = Self::default(),
            Entry::Reply(reply) => self.count(&Vec::from_iter(reply.calls.iter().map(Request::of))),
            _ => {}
        }
    }

    pub fn count_of(&self, request: &Request) -> u32 {
        self.counts.get(&key(request)).copied().unwrap_or(0)
    }

    pub fn count(&mut self, round: &[Request]) {
        let round: HashSet<_> = round.iter().map(key).collect();
        if round.iter().any(|call| !self.counts.contains_key(call)) {
            self.counts.values_mut().for_each(|count| *count = 0);
        }
        let counted = round
            .into_iter()
            .map(|call| *self.counts.entry(call).and_modify(|count| *count += 1).or_insert(1));
        self.worst = counted.max().unwrap_or(0);
    }
}

fn key(request: &Request) -> String {
    let mut arguments = request.arguments.clone();
    arguments.sort_keys();
    encode(&(&request.name, arguments))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a round, and each letter a call.
    fn worst(rounds: &str) -> u32 {
        let mut repeats = Repeats::default();
        let call = |name: char| Request { name: name.into(), ..Request::default() };
        rounds.split(' ').for_each(|round| repeats.count(&Vec::from_iter(round.chars().map(call))));
        repeats.worst
    }

    #[test]
    fn only_calls_with_nothing_new_between_them_count() {
        assert_eq!(worst("a a a"), 3);
        assert_eq!(worst("a b a b a b"), 3);
        assert_eq!(worst("t a t b t c t"), 1);
        assert_eq!(worst("aaaaaa"), 1);
        assert_eq!(worst("ta tb tc"), 1);
    }
}
