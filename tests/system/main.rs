//! Whole-system tests on the real binaries: one program, with a module for each subject.

mod agent;
mod cli;
mod connecting;
mod containers;
mod database;
mod executor;
mod faults;
mod files;
mod full_disk;
mod job_checks;
mod lifecycle;
mod main_job;
mod people;
mod policy;
mod pools;
mod providers;
mod real_model;
mod reference;
mod sandbox;
mod schedules;
mod shell;
mod toolchains;
mod transfers;
mod turn_loop;
mod undo;
mod unprompted;
