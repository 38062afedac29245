//! `get_system_info`.

use std::{fs, path::Path};

use longarm_proto::CallResult;
use serde_json::json;

use crate::{calls::report, environment::find_program};

const PROGRAMS: &str = "bash git python3 pip uv node npm pnpm cargo go java gcc clang make cmake docker podman \
    curl rg jq apt dnf apk brew";

/// Blocks.
pub fn describe(workspace: &Path, path: &str, sandbox: &str) -> CallResult {
    let read = |file: &str| fs::read_to_string(file).unwrap_or_default();
    let uname = rustix::system::uname();
    let (hostname, kernel) = (uname.nodename().to_string_lossy(), uname.release().to_string_lossy());
    let (os, arch) = (std::env::consts::OS, std::env::consts::ARCH);
    let release = read("/etc/os-release");
    let distribution = field(&release, "PRETTY_NAME=").map_or(os, |name| name.trim_matches('"'));
    let cpus = std::thread::available_parallelism().map_or(1, usize::from);
    let load: Vec<f64> =
        read("/proc/loadavg").split(' ').take(3).filter_map(|load| load.parse().ok()).collect();
    let uptime = read("/proc/uptime").split('.').next().and_then(|seconds| seconds.parse::<u64>().ok());

    let memory = read("/proc/meminfo");
    let bytes = |name| Some(field(&memory, name)?.strip_suffix(" kB")?.parse::<u64>().ok()? << 10);
    let (memory_total, memory_available) = (bytes("MemTotal:"), bytes("MemAvailable:"));
    let disk = rustix::fs::statvfs(workspace).ok();
    let disk_total = disk.as_ref().map(|disk| disk.f_blocks * disk.f_frsize);
    let disk_available = disk.map(|disk| disk.f_bavail * disk.f_frsize);
    let programs: Vec<_> = PROGRAMS.split(' ').filter(|name| find_program(path, name).is_some()).collect();

    let text = [
        format!("host: {hostname}"),
        format!("system: {distribution} ({os} {kernel}, {arch})"),
        format!("processors: {cpus}, load {load:?}"),
        format!("memory: {} available of {}", gibibytes(memory_available), gibibytes(memory_total)),
        format!("disk: {} available of {}", gibibytes(disk_available), gibibytes(disk_total)),
        format!(
            "uptime: {}",
            uptime.map_or("unknown".into(), |s| format!("{} h {} min", s / 3600, s / 60 % 60))
        ),
        format!("workspace: {} (sandbox: {sandbox})", workspace.display()),
        format!("programs: {}", programs.join(" ")),
    ];
    let data = json!({
        "hostname": hostname, "os": os, "distribution": distribution, "kernel": kernel, "arch": arch,
        "cpus": cpus, "load": load, "uptime_seconds": uptime,
        "memory_total_bytes": memory_total, "memory_available_bytes": memory_available,
        "disk_total_bytes": disk_total, "disk_available_bytes": disk_available,
        "workspace": workspace.to_string_lossy(), "sandbox": sandbox, "programs": programs,
    });
    report::success(text.join("\n"), &data)
}

fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(name)).map(str::trim)
}

fn gibibytes(bytes: Option<u64>) -> String {
    bytes.map_or("unknown".into(), |bytes| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)))
}
