//! Calls: the one path that all of them take, and those made directly rather than by a turn.

mod active;
mod approvals;
mod call;
mod caller;
mod delegate;
mod direct;
mod path;
mod request;
mod sweep;
#[cfg(test)]
mod tests;
mod watcher;

pub(crate) use active::Active;
pub use approvals::Approval;
pub use call::Call;
pub(crate) use call::Home;
pub use caller::{ByCaller, CALLER, CallerSettings};
pub(crate) use caller::{check_own_tools, own_tool};
pub use delegate::Delegated;
pub use direct::{CallState, DirectCall};
pub(crate) use path::{Settled, drive};
pub use request::{Request, USE_TOOL};
pub(crate) use sweep::sweep;
pub use watcher::{Chunk, Stream, Watcher};
