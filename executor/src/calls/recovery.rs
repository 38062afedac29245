//! Takes up, at start, whatever the executor before this one left unfinished.

use std::{collections::HashSet, io, sync::Arc, time::SystemTime};

use super::{Call, Calls, supervisor::Supervisor};

impl Calls {
    /// A task that was cut short needs nothing here: an entry with no answer reads as "outcome unknown".
    pub(super) fn recover(self: &Arc<Self>) -> io::Result<()> {
        let mut sockets = HashSet::new();
        self.ledger.scan(SystemTime::now(), |id, entry, _| {
            let Some(process) = &entry.accepted.process else { return };
            if entry.answer.is_some() && !entry.is_running() && !entry.is_news() {
                return;
            }
            let runner = entry.is_running().then(|| self.runners.adopt(&process.runner, &process.token).ok());
            sockets.extend(runner.iter().flatten().map(|runner| runner.name().to_owned()));
            let (call, inputs) = Call::new(&self.ledger, id, entry);
            self.in_progress.lock().insert(id, Arc::clone(&call));
            self.tasks.spawn(Supervisor::new(self, &call, inputs).resume(runner.flatten()));
        })?;
        if !sockets.is_empty() {
            tracing::info!("took charge of {} running commands", sockets.len());
        }
        self.runners.forget_others(&sockets)
    }
}
