//! The tool catalogue.
