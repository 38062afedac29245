//! What Linux tells through its files. All of this blocks.

use std::fs;

use super::Facts;

/// Differs after every restart of the machine.
pub fn boot_id() -> Option<String> {
    Some(fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.trim().to_owned())
}

pub fn facts() -> Facts {
    let read = |file: &str| fs::read_to_string(file).unwrap_or_default();
    let (hostname, kernel) = super::unix::hostname_and_kernel();
    let memory = read("/proc/meminfo");
    let bytes = |name| Some(field(&memory, name)?.strip_suffix(" kB")?.parse::<u64>().ok()? << 10);
    Facts {
        hostname,
        kernel,
        distribution: field(&read("/etc/os-release"), "PRETTY_NAME=")
            .map(|name| name.trim_matches('"').into()),
        load: read("/proc/loadavg").split(' ').take(3).filter_map(|load| load.parse().ok()).collect(),
        uptime_seconds: read("/proc/uptime").split('.').next().and_then(|seconds| seconds.parse().ok()),
        memory_total: bytes("MemTotal:"),
        memory_available: bytes("MemAvailable:"),
    }
}

fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(name)).map(str::trim)
}
