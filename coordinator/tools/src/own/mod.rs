//! The `self` family: the coordinator's own state.

mod restart;
mod status;
mod time;

use longarm_agent::Registry;
pub use restart::Restart;

use crate::Executors;

pub(crate) fn register(registry: &mut Registry, executors: &Executors, restart: &Restart) {
    registry.add(status::SelfStatus(executors.clone()));
    registry.add(restart::SelfRestart { store: executors.store.clone(), restart: restart.clone() });
    registry.add(time::GetCurrentTime);
}
