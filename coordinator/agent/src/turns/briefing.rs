//! What the model is told besides the conversation. A briefing is journalled only where it has changed, and
//! a change is appended rather than edited in, which keeps providers' caches warm.

use std::collections::BTreeMap;

use futures_util::future::{BoxFuture, try_join_all};
use longarm_store::{StoreError, TurnId};

use super::{Entry, size::shorten, worker::Worker};
use crate::{Scope, agent::persist, registry::beyond};

/// Adds to the prompt, such as a project's instructions. It is asked when a turn begins, at a compaction, and after a call
/// with [`Directive::Rebrief`](crate::Directive::Rebrief).
pub trait Briefer: Send + Sync + 'static {
    /// A section that is left out stays as it was, which suits one that cannot be read just now.
    fn brief<'a>(&'a self, scope: &'a Scope) -> BoxFuture<'a, Result<Vec<Section>, StoreError>>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    /// Its heading in the prompt.
    pub name: String,
    /// Empty removes it.
    pub text: String,
}

impl Section {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }
}

impl Worker {
    /// What has changed since the last briefing, if anything has.
    pub async fn brief(&mut self, turn: TurnId) -> Result<Option<Entry>, StoreError> {
        self.brief_after(turn, self.journal.prefix_fixed_at()).await
    }

    /// `fixed_at` is where the declared tools were fixed, if they are. A core tool that was granted since
    /// is not among them, and so is named with the rest.
    pub async fn brief_after(
        &mut self,
        turn: TurnId,
        fixed_at: Option<usize>,
    ) -> Result<Option<Entry>, StoreError> {
        self.reorient().await?;
        let (scope, registry) = (self.scope(turn), &self.shared.registry);
        let asked =
            registry.briefers.iter().map(|briefer| persist(&self.shared.store, || briefer.brief(&scope)));
        let given = try_join_all(asked).await?.into_iter().flatten();
        let given = given.chain(scope.persona.sections(scope.settings.groups.as_ref()));
        let caller = scope.settings.caller.iter();
        let given =
            given.chain(caller.map(|it| Section::new("Instructions from the application", &it.instructions)));

        let today = jiff::Timestamp::now().to_zoned_datetime(self.shared.config.timezone.clone());
        let mut situation = format!("Today is {}.", today.strftime("%A, %Y-%m-%d"));
        situation.extend(
            scope.settings.executor.iter().map(|name| format!(" This conversation's executor is {name:?}.")),
        );
        if scope.settings.parent.is_some() {
            situation.push_str(" You are a sub-agent. Nobody can answer questions, and your last reply is your whole report.");
        }
        let offered = persist(&self.shared.store, || registry.offered(&scope)).await?;
        let pinned: Vec<_> = offered.iter().filter(|tool| registry.is_core(tool, &scope)).collect();
        let core: Vec<_> = pinned.iter().map(|tool| tool.name().to_owned()).collect();
        let fixed = fixed_at.map_or(core.as_slice(), |at| self.journal.briefing(at).core);
        let own = [Section::new("More tools", beyond(&offered, fixed)), Section::new("Situation", situation)];

        // One long file must not leave a small model no room to work in.
        let limit = self.share_of_window(8).await;
        let known = self.journal.briefing(self.journal.entries().len());
        let mut sections: BTreeMap<_, _> =
            given.map(|it| (it.name, shorten(it.text.trim(), limit).into_owned())).collect();
        sections.extend(own.map(|it| (it.name, it.text)));
        sections.retain(|name, text| known.sections.get(name.as_str()).copied().unwrap_or_default() != text);
        let declared: Vec<_> =
            pinned.iter().filter(|tool| !tool.is_built_in()).map(|tool| tool.declaration().clone()).collect();
        let (core, declared) = match core == known.core && declared == known.declared {
            true => (None, Vec::new()),
            false => (Some(core), declared),
        };
        Ok((!sections.is_empty() || core.is_some()).then_some(Entry::Briefed { sections, core, declared }))
    }
}
