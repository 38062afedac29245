//! The certificate authority, links to executors, and routing.
//!
//! An executor has one link, held by one replica and recorded in PostgreSQL. Every replica keeps a copy of
//! those records in memory, so finding a link takes no query, and relays through the holder where it must.

mod addresses;
mod admit;
mod authority;
mod calls;
mod config;
mod departure;
mod dialer;
mod door;
mod enrol;
mod error;
mod fleet;
mod hold;
mod invites;
mod link;
mod pool_secrets;
mod reach;
mod roster;
mod routing;
mod settings;
mod sync;
#[cfg(test)]
mod tests;
mod trace;
mod trust;

pub use calls::{Outcome, is_link_failure};
pub use config::{FleetConfig, Listen};
pub use error::FleetError;
pub use fleet::{Fleet, FleetEvent};
pub use invites::{Invitation, InviteRequest};
pub use link::{Binding, Link};
pub use longarm_link::{Channel, websocket::PATH as WEBSOCKET_PATH};
pub use roster::{Member, Roster};
pub use routing::{
    Demand, DrainStatus, Grants, Permit, Placement, PoolLoad, PoolsConfig, RouteError, Router,
};
pub use settings::FleetSettings;
pub use trust::{AuthorityState, FormerAuthority};
