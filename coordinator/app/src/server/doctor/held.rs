//! Turns that still wait for an owner after a restore.

use longarm_api::wire::HeldTurns;

use super::report::Report;
use crate::{client::Client, server::status::get_once};

pub async fn check(client: &Client, report: &mut Report) {
    // Only an owner may ask.
    if let Ok(HeldTurns { turns }) = get_once(client, "/v1/held-turns").await
        && !turns.is_empty()
    {
        let advice = "Resume or cancel them with `longarm held`.";
        report.warn("turns", format!("{} held since a restore\n{advice}", turns.len()));
    }
}
