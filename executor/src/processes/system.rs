//! `get_system_info`.

use std::path::Path;

use longarm_proto::CallResult;
use serde_json::json;

use crate::{
    calls::report,
    environment::find_program,
    platform::{self, Facts},
};

const PROGRAMS: &str = "bash git python3 pip uv node npm pnpm cargo go java gcc clang make cmake docker podman \
    curl rg jq apt dnf apk brew";

/// Blocks.
pub fn describe(workspace: &Path, path: &str, sandbox: &str) -> CallResult {
    let Facts {
        hostname,
        kernel,
        distribution,
        load,
        uptime_seconds: uptime,
        memory_total,
        memory_available,
    } = platform::facts();
    let (os, arch) = (std::env::consts::OS, std::env::consts::ARCH);
    let distribution = distribution.as_deref().unwrap_or(os);
    let cpus = std::thread::available_parallelism().map_or(1, usize::from);
    let (disk_total, disk_available) =
        platform::disk_space(workspace).map(|it| (it.total, it.available)).unzip();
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

fn gibibytes(bytes: Option<u64>) -> String {
    bytes.map_or("unknown".into(), |bytes| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)))
}
