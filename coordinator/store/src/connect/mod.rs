//! Connections to PostgreSQL: the URL, TLS, the pool, and sessions that listen.

mod limit;
mod pool;
mod session;
mod tls;
mod url;

pub(crate) use limit::Limit;
pub(crate) use pool::{Connection, Database, Params};
pub(crate) use session::Session;
pub use url::DatabaseUrl;
