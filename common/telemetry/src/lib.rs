//! Log set-up for both binaries.
