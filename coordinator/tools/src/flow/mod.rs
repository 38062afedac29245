//! The `flow` family: tools that steer the turn. Every conversation has them.

mod ask_user;
mod discovery;
mod read_result;
mod speech;
mod wait;

use std::time::Duration;

use jiff::Timestamp;
use longarm_agent::{Call, Registry, ToolError};
use longarm_store::{Store, StoreError};

pub(crate) fn register(registry: &mut Registry, store: &Store) {
    registry.add(speech::Think);
    registry.add(speech::Say);
    registry.add(speech::EndTurn);
    registry.add(speech::CompactContext);
    registry.add(wait::Wait);
    registry.add(ask_user::AskUser);
    registry.add(discovery::SearchTools);
    registry.add(discovery::DescribeTool);
    registry.add(discovery::UseTool);
    registry.add(read_result::ReadResult(store.clone()));
}

fn require_turn(call: &Call) -> Result<(), ToolError> {
    match call.scope.turn {
        Some(_) => Ok(()),
        None => {
            Err(ToolError::for_model("this tool steers a turn, so only a model can call it, from inside one"))
        }
    }
}

/// What is left of `length`, counted from the call's first attempt, whatever has restarted since.
pub(crate) async fn time_left(call: &Call, length: Duration) -> Result<Duration, ToolError> {
    let deadline = match call.progress() {
        Some(saved) => saved,
        None => call.save(&(Timestamp::now() + length).to_string(), &[]).await?,
    };
    let corrupt = |error: jiff::Error| StoreError::Corrupt { what: "a deadline", detail: error.to_string() };
    let deadline: Timestamp = deadline.parse().map_err(corrupt)?;
    Ok(deadline.duration_since(Timestamp::now()).try_into().unwrap_or_default())
}
