//! The process's own metrics, under the names that Prometheus clients share. Most are known only on Linux.

use std::{fs, time::UNIX_EPOCH};

use crate::{STARTED, metrics::Scrape};

/// What Linux tells programs, whatever its real tick.
const TICKS_PER_SECOND: f64 = 100.0;

pub(crate) fn read(scrape: &Scrape) {
    let version = [([env!("CARGO_PKG_VERSION")], 1.0)];
    scrape.gauges("longarm_build_info", "Always 1, with the release as a label.", ["version"], version);
    let started = STARTED.get().and_then(|started| started.duration_since(UNIX_EPOCH).ok());
    for (name, help, value) in [
        ("process_start_time_seconds", "When the process started.", started.map(|it| it.as_secs_f64())),
        (
            "process_resident_memory_bytes",
            "Resident memory.",
            number("status", "VmRSS:").map(|kb| kb * 1024.0),
        ),
        ("process_open_fds", "Open files.", fs::read_dir("/proc/self/fd").ok().map(|all| all.count() as f64)),
        ("process_max_fds", "The limit on open files.", number("limits", "Max open files")),
    ] {
        value.into_iter().for_each(|value| scrape.gauge(name, help, value));
    }
    scrape.counters(
        "process_cpu_seconds_total",
        "Processor time used.",
        [],
        cpu_seconds().map(|it| ([], it)),
    );
}

/// The number that follows `label` at the start of a line.
fn number(file: &str, label: &str) -> Option<f64> {
    let text = fs::read_to_string(format!("/proc/self/{file}")).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}

fn cpu_seconds() -> Option<f64> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    let user_and_system = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(2);
    Some(user_and_system.map(|ticks| ticks.parse::<f64>().ok()).sum::<Option<f64>>()? / TICKS_PER_SECOND)
}
