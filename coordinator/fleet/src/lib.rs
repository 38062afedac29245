//! The certificate authority, links to executors, and routing.
