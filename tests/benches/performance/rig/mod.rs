//! What the rows start, drive and watch.

pub mod database;
pub mod delay;
pub mod http;
pub mod model;
pub mod program;
pub mod sampling;
pub mod ssh;
pub mod stage;
pub mod swe_rex;
pub mod usage;
