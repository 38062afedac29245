//! A journal in memory, and what can be read from it.

use std::collections::{BTreeMap, HashMap, HashSet};

use longarm_models::{Reply, ToolDeclaration};
use longarm_store::{CallId, Role, TurnId};

use super::{Compacted, Entry};
use crate::{Directive, Output, Request};

/// Every briefing up to some point, folded into one.
#[derive(Default)]
pub(super) struct Briefing<'a> {
    pub sections: BTreeMap<&'a str, &'a str>,
    pub core: &'a [String],
    pub declared: &'a [ToolDeclaration],
}

/// The end of a conversation's journal. An index counts from the first entry that is held.
#[derive(Clone, Debug, Default)]
pub(super) struct Journal {
    /// How many entries come before those that are held.
    skipped: i64,
    /// The briefings among those, as one.
    carried: Option<Entry>,
    entries: Vec<(TurnId, Entry)>,
    /// The index of each turn's first entry.
    starts: HashMap<TurnId, usize>,
}

impl Extend<(TurnId, Entry)> for Journal {
    fn extend<I: IntoIterator<Item = (TurnId, Entry)>>(&mut self, entries: I) {
        for (turn, entry) in entries {
            self.starts.entry(turn).or_insert(self.entries.len());
            self.entries.push((turn, entry));
        }
    }
}

impl Journal {
    /// Holds nothing yet, and goes on from entry number `skipped`.
    pub fn after(skipped: i64, carried: Option<Entry>) -> Self {
        Self { skipped, carried, ..Self::default() }
    }

    pub fn last_seq(&self) -> i64 {
        self.skipped + self.entries.len() as i64
    }

    pub fn entries(&self) -> &[(TurnId, Entry)] {
        &self.entries
    }

    /// Where reading can begin if `turn` compacts now: an entry's number, and the briefings up to it.
    /// Later steps still look at this turn, at the user's last words, and at the reply that those follow.
    pub fn checkpoint(&self, turn: TurnId) -> (i64, Entry) {
        let spoke =
            self.entries.iter().rfind(|(_, it)| matches!(it, Entry::Message { role: Role::User, .. }));
        // With no word from the user, every turn that made calls counts as unattended.
        let spoke =
            spoke.or_else(|| self.entries.iter().find(|(_, it)| matches!(it, Entry::CallStarted { .. })));
        let needed = [Some(turn), spoke.map(|(owner, _)| *owner), self.replied_before(turn)];
        let cut =
            needed.iter().flatten().filter_map(|turn| self.starts.get(turn).copied()).min().unwrap_or(0);
        let Briefing { sections, core, declared } = self.briefing(cut);
        let sections = sections.into_iter().map(|(name, text)| (name.into(), text.into())).collect();
        let briefed = Entry::Briefed { sections, core: Some(core.to_vec()), declared: declared.to_vec() };
        (self.skipped + cut as i64, briefed)
    }

    /// Lets go of what comes before a [`Self::checkpoint`].
    pub fn skip_to(&mut self, after: i64, carried: Entry) {
        let kept = self.entries.split_off((after - self.skipped) as usize);
        *self = Self::after(after, Some(carried));
        self.extend(kept);
    }

    /// The last other turn in which the model replied.
    pub fn replied_before(&self, turn: TurnId) -> Option<TurnId> {
        let reply = self.entries.iter().rfind(|(owner, it)| *owner != turn && matches!(it, Entry::Reply(_)));
        reply.map(|(owner, _)| *owner)
    }

    pub fn of(&self, turn: TurnId) -> impl DoubleEndedIterator<Item = &Entry> {
        let since = self.starts.get(&turn).map_or(&[][..], |start| &self.entries[*start..]);
        since.iter().filter(move |(owner, _)| *owner == turn).map(|(_, entry)| entry)
    }

    pub fn results(&self, turn: TurnId) -> impl DoubleEndedIterator<Item = (CallId, &str, &Output)> {
        self.of(turn).filter_map(|entry| match entry {
            Entry::CallFinished { call, tool, output, .. } => Some((*call, tool.as_str(), output)),
            _ => None,
        })
    }

    pub fn replies(&self, turn: TurnId) -> impl Iterator<Item = &Reply> {
        self.of(turn).filter_map(|entry| if let Entry::Reply(reply) = entry { Some(reply) } else { None })
    }

    pub fn rounds(&self, turn: TurnId) -> u32 {
        self.replies(turn).filter(|reply| !reply.calls.is_empty()).count() as u32
    }

    /// What the calls of the turn's last round ask of the loop.
    pub fn directives(&self, turn: TurnId) -> impl Iterator<Item = &Directive> {
        let round = self.of(turn).rev().take_while(|entry| !matches!(entry, Entry::Reply(_)));
        round.filter_map(|entry| {
            if let Entry::CallFinished { output, .. } = entry { output.directive.as_ref() } else { None }
        })
    }

    /// As of the first `entries` entries.
    pub fn briefing(&self, entries: usize) -> Briefing<'_> {
        let mut briefing = Briefing::default();
        for entry in self.carried.iter().chain(self.entries[..entries].iter().map(|(_, entry)| entry)) {
            if let Entry::Briefed { sections, core, declared } = entry {
                briefing.sections.extend(sections.iter().map(|(name, text)| (name.as_str(), text.as_str())));
                if let Some(core) = core {
                    (briefing.core, briefing.declared) = (core, declared);
                }
            }
        }
        briefing
    }

    /// The index of the first reply since the last compaction. From there on, the system prompt and the
    /// declared tools stay as they are.
    pub fn prefix_fixed_at(&self) -> Option<usize> {
        let start = self.last_compaction().map_or(0, |(index, _)| index);
        (start..self.entries.len()).find(|index| matches!(self.entries[*index].1, Entry::Reply(_)))
    }

    /// With its index.
    pub fn last_compaction(&self) -> Option<(usize, &Compacted)> {
        let mut entries = self.entries.iter().enumerate().rev();
        entries.find_map(
            |(index, (_, entry))| if let Entry::Compacted(it) = entry { Some((index, it)) } else { None },
        )
    }

    /// Attempts at compaction since the last reply, result or message.
    pub fn compactions_in_a_row(&self) -> usize {
        let progress = |entry: &Entry| {
            matches!(entry, Entry::Reply(_) | Entry::CallFinished { .. } | Entry::Message { .. })
        };
        let since = self.entries.iter().rev().map(|(_, entry)| entry).take_while(|entry| !progress(entry));
        since.filter(|entry| matches!(entry, Entry::Compacted(_) | Entry::NotCompacted(_))).count()
    }

    /// The provider's count of the last request and its reply, unless a compaction has come since.
    pub fn counted_tokens(&self) -> usize {
        match self.entries.iter().rfind(|(_, entry)| matches!(entry, Entry::Reply(_) | Entry::Compacted(_))) {
            // A server may say any number, and later sums must not overflow.
            Some((_, Entry::Reply(Reply { usage, .. }))) => {
                usage.input_tokens.saturating_add(usage.output_tokens).min(u32::MAX.into()) as usize
            }
            _ => 0,
        }
    }

    /// How many turns have made calls between the one in which the user last wrote and this one.
    pub fn unattended_before(&self, turn: TurnId) -> usize {
        let mut working = HashSet::new();
        for (owner, entry) in self.entries.iter().rev() {
            match entry {
                Entry::Message { role: Role::User, .. } => {
                    return working.len() - usize::from(working.contains(owner));
                }
                Entry::CallStarted { .. } if *owner != turn => drop(working.insert(owner)),
                _ => {}
            }
        }
        working.len()
    }

    /// The call whose question the user has yet to answer.
    pub fn asking(&self, turn: TurnId) -> Option<CallId> {
        let last = self.of(turn).rev().find_map(|entry| match entry {
            Entry::Asked { call, .. } => Some(*call),
            _ => None,
        });
        last.filter(|asking| self.results(turn).all(|(finished, ..)| finished != *asking))
    }

    /// The turn's calls that have no result, in the order in which they were made.
    pub fn unfinished(&self, turn: TurnId) -> Vec<(CallId, &Request)> {
        let finished: HashSet<_> = self.results(turn).map(|(call, ..)| call).collect();
        let unfinished = self.of(turn).filter_map(|entry| match entry {
            Entry::CallStarted { call, request, .. } if !finished.contains(call) => Some((*call, request)),
            _ => None,
        });
        unfinished.collect()
    }
}
