//! Ends a turn whose worker fails even while it gives the turn up. Nothing here reads the journal or asks a
//! tool, since either may be the cause.

use longarm_store::{Append, Change, Claim, Rest, StoreError};

use super::{Entry, step::Ending};
use crate::{Output, agent::Shared, error::encode, news::TURN_DUE};

/// How many resumes past `cognition.max_resumes` a worker has to end the turn in good order.
const GRACE: u32 = 3;

pub(super) fn is_due(shared: &Shared, claim: &Claim) -> bool {
    claim.resumes > shared.config.cognition.max_resumes.saturating_add(GRACE)
}

/// If this fails, the conversation is claimed again and it is repeated.
pub(super) async fn abandon(shared: &Shared, Claim { lease, .. }: Claim) -> Result<(), StoreError> {
    let store = &shared.store;
    let (inbox, after) = (store.inbox(lease.conversation).await?, store.last_seq(lease).await?);
    if let Some(turn) = inbox.turns.first() {
        let unknown = encode(&Output::unknown("its turn was given up"));
        store.abandon_calls(lease.conversation, turn.id, &unknown).await?;
        let Ending { status, error, .. } = Ending::given_up(shared.config.cognition.max_resumes);
        let entries = &[encode(&Entry::TurnEnded { status, text: None, error: error.clone() })];
        let change = Change::End { signal: inbox.signal, status, text: None, error: error.as_deref() };
        if store.append(lease, Append { after, turn: turn.id, entries, change }).await?.is_none() {
            return Ok(());
        }
        crate::observe::turn::ended(lease.conversation, None, turn, status);
        shared.news.changed(lease.conversation);
    }
    let due_in = (inbox.turns.len() > 1).then(Default::default);
    store.release(lease, inbox.signal, Rest { due_in, ..Rest::default() }).await?;
    store.signal(TURN_DUE, "");
    Ok(())
}
