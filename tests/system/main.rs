//! Whole-system tests on the real binaries: one program, with a module for each subject.
