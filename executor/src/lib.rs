//! Runs shell, file and code tools for a coordinator, under the machine owner's policy.

pub mod connect;
pub mod files;
pub mod policy;
mod reexec;
pub mod sandbox;
