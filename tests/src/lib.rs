//! Whole-system tests on the real binaries, and benchmarks.
