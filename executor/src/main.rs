//! The `longarm-executor` binary.

fn main() {}
