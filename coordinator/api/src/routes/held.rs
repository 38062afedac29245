//! Listing, resuming and cancelling the turns that are held after a restore.

use axum::{Json, extract::State};
use longarm_store::TurnId;

use super::{Noted, Reply};
use crate::{
    Api,
    audit::Note,
    auth::Caller,
    error::ApiError,
    extract::{Body, Path},
    table::Routes,
    wire::{DecideHeld, HeldDecision, HeldTurn, HeldTurns},
};

const MAX_LISTED: u32 = 1000;

pub(super) fn routes() -> Routes {
    Routes::new("Conversations")
        .get("/v1/held-turns", "List the turns that are held after a restore", list)
        .owners_only()
        .post("/v1/held-turns/{id}", "Resume or cancel a held turn", decide)
        .owners_only()
        .replayed()
}

async fn list(State(api): State<Api>, Caller(user): Caller) -> Reply<HeldTurns> {
    let turns = api.store.held_turns(None, MAX_LISTED).await?.into_iter().map(|held| {
        // Not even an owner reads another user's conversation.
        let (message, calls) = (held.user == user.name).then_some((held.message, held.calls)).unzip();
        HeldTurn {
            id: held.id,
            conversation: held.conversation,
            user: held.user.to_string(),
            backup_taken_at: held.since,
            message,
            calls: calls.unwrap_or_default(),
        }
    });
    Ok(Json(HeldTurns { turns: turns.collect() }))
}

async fn decide(
    State(api): State<Api>,
    Caller(user): Caller,
    Path(id): Path<TurnId>,
    Body(decide): Body<DecideHeld>,
) -> Noted<DecideHeld> {
    api.store.held_turns(Some(id), 1).await?.pop().ok_or_else(|| ApiError::missing("held turn", id))?;
    let done = match decide.decision {
        HeldDecision::Resume => api.agent.resume_turn(&user, id).await.map(|()| "resumed")?,
        HeldDecision::Cancel => api.agent.cancel_turn(id).await.map(|()| "cancelled")?,
    };
    Ok((Note::of(done.into()), Json(decide)))
}
