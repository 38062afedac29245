//! Users and their tokens, what they spent, and what they did.

mod audit;
mod spending;
mod tokens;
mod usage;
mod users;

pub use audit::{AuditEntry, AuditFilter, AuditKind};
pub use spending::{Account, Admission, Amount, Cap, ModelRequest, Settlement, Spent};
pub use tokens::{NewToken, StoredToken};
pub use usage::{UsageFilter, UsageKey, UsageRow};
pub use users::{User, UserChange, UserName, UserRole};
