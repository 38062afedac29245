//! Reads settings from a YAML file and the environment.
//!
//! The settings type's JSON Schema guides every step: which variables are settings, what type each
//! value is read as, which known key an unknown one is nearest to, and what the reference says.

#[cfg(windows)]
mod access_list;
mod environment;
mod error;
mod fit;
mod follow;
mod home;
mod mask;
mod or_false;
mod private;
mod railway;
mod reference;
mod secret;
mod shape;
mod source;
mod tree;
mod yaml;

#[cfg(test)]
mod tests;

pub use error::ConfigError;
pub use follow::{Cue, Follower};
pub use home::{HomeError, coordinator_home, executor_home};
pub use mask::Mask;
pub use or_false::OrFalse;
pub use private::{create_private_dir, folder_of, read_or_create_private, sync_folder, write_private};
pub use railway::Railway;
pub use reference::reference;
pub use secret::Secret;
pub use source::Source;
pub use yaml::read_yaml;
