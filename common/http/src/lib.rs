//! Outbound HTTP: one client set-up and one retry rule.

mod client;
mod retry;
mod roots;

pub use client::{ClientError, builder, cause, client};
pub use retry::{Retry, is_transient, retry_after};
