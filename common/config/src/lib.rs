//! Reads settings from a YAML file and the environment.

mod home;
mod or_false;
mod private;
mod secret;

pub use home::{HomeError, coordinator_home, executor_home};
pub use or_false::OrFalse;
pub use private::{create_private_dir, read_or_create_private, write_private};
pub use secret::Secret;
