//! Which direct calls this replica is working on, so that a repeat joins the first and a cancel reaches it.

use std::{collections::HashMap, sync::Arc};

use longarm_store::{CallId, UserName};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::agent::Shared;

#[derive(Default)]
pub(crate) struct Active(Mutex<HashMap<CallId, Activity>>);

struct Activity {
    user: UserName,
    cancel: CancellationToken,
    workers: usize,
}

/// Keeps a call in [`Active`].
pub(super) struct Working {
    shared: Arc<Shared>,
    id: CallId,
    pub cancel: CancellationToken,
    /// Whether nobody else on this replica was working on it.
    pub first: bool,
}

impl Active {
    pub(super) fn ids(&self) -> Vec<CallId> {
        self.0.lock().keys().copied().collect()
    }

    pub(super) fn len(&self) -> usize {
        self.0.lock().len()
    }

    pub(super) fn user(&self, id: CallId) -> Option<UserName> {
        self.0.lock().get(&id).map(|activity| activity.user.clone())
    }

    pub(super) fn token(&self, id: CallId) -> Option<CancellationToken> {
        self.0.lock().get(&id).map(|activity| activity.cancel.clone())
    }
}

impl Working {
    pub fn on(shared: &Arc<Shared>, id: CallId, user: &UserName) -> Self {
        let mut active = shared.calls.0.lock();
        let new = || Activity { user: user.clone(), cancel: CancellationToken::new(), workers: 0 };
        let Activity { cancel, workers, .. } = active.entry(id).or_insert_with(new);
        *workers += 1;
        Self { shared: shared.clone(), id, cancel: cancel.clone(), first: *workers == 1 }
    }
}

impl Drop for Working {
    fn drop(&mut self) {
        let mut active = self.shared.calls.0.lock();
        match active.get_mut(&self.id) {
            Some(Activity { workers, .. }) if *workers > 1 => *workers -= 1,
            _ => drop(active.remove(&self.id)),
        }
    }
}
