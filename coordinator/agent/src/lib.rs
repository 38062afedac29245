//! The turn loop, the tool registry and the one call path.
