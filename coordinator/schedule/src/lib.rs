//! When things fire: schedules in cron or English, and the loop that runs each due time once.
//!
//! What a run does is the [`Performer`]'s business. This crate knows nothing of the agent.

mod config;
mod observe;
mod scheduler;
#[cfg(test)]
mod tests;
pub mod webhook;
mod when;

pub use config::{ActiveHours, HeartbeatConfig, SchedulesConfig, WakeConfig};
pub use scheduler::{DUE, Delivered, Outcome, Performer, Progress, run};
pub use when::{Refusal, Schedule, show, zone_named};
