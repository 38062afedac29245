//! The `longarm` binary.

fn main() {}
