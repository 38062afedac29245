//! Keeps the agent from restarting the coordinator in a loop.

use std::time::Duration;

use crate::{CallId, Store, StoreError, TurnId};

impl Store {
    /// Whether this call may restart the coordinator: no other did in its turn, or within `gap`.
    /// A repeat gets the same answer.
    pub async fn claim_restart(
        &self,
        call: CallId,
        turn: Option<TurnId>,
        gap: Duration,
    ) -> Result<bool, StoreError> {
        const SQL: &str = "INSERT INTO last_restart AS last (call, turn) VALUES ($1, $2)
            ON CONFLICT (only_row) DO UPDATE SET call = $1, turn = $2, at = now()
            WHERE last.call = $1 OR last.at < now() - make_interval(secs => $3) AND (last.turn = $2) IS NOT TRUE";
        Ok(self.execute("record a restart", SQL, &[&call, &turn, &gap.as_secs_f64()]).await? > 0)
    }
}
