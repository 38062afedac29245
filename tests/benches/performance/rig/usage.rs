//! The memory and processor time of other processes, from `/proc`.

use std::fs;

use longarm_tests::prelude::*;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// `/proc` counts in hundredths of a second, whatever the kernel's own tick.
const TICK_MS: f64 = 10.0;

/// A thousand waiting turns are a thousand connections to the model, which is in this process.
pub fn allow_many_files() -> Result<()> {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.max(Some(maximum.unwrap_or(u64::MAX).min(8192)));
    Ok(setrlimit(Resource::Nofile, Rlimit { current, maximum })?)
}

/// A process, first, and all below it.
pub fn family(root: u32) -> Vec<u32> {
    let pids = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = pids.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    let parents: Vec<_> = pids.filter_map(|pid| Some((pid, *stat(pid).get(1)? as u32))).collect();
    let (mut family, mut next) = (vec![root], 0);
    while let Some(&member) = family.get(next) {
        family.extend(parents.iter().filter(|(_, parent)| *parent == member).map(|(pid, _)| pid));
        next += 1;
    }
    family
}

/// In user and kernel mode, with that of the children that have been waited for.
pub fn cpu_ms(pids: &[u32]) -> f64 {
    pids.iter().map(|pid| stat(*pid).iter().skip(11).take(4).sum::<f64>()).sum::<f64>() * TICK_MS
}

/// The resident set, as `ps` shows it, in millions of bytes. It includes the program's code.
pub fn resident_mb(pid: u32) -> f64 {
    megabytes(pid, "status", "VmRSS:")
}

/// The part of that which is no copy of a file, and which the kernel cannot take back.
pub fn own_mb(pid: u32) -> f64 {
    megabytes(pid, "status", "RssAnon:")
}

/// The largest that the resident set has been.
pub fn peak_mb(pid: u32) -> f64 {
    megabytes(pid, "status", "VmHWM:")
}

/// For several processes, where a page that they share must count once.
pub fn proportional_mb(pids: &[u32]) -> f64 {
    pids.iter().map(|pid| megabytes(*pid, "smaps_rollup", "Pss:")).sum()
}

/// Nothing, for a process that has ended.
fn megabytes(pid: u32, file: &str, key: &str) -> f64 {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let kibibytes =
        text.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse().ok());
    kibibytes.unwrap_or(0.0) * 1024.0 / 1e6
}

/// The fields after the name, from the state on.
fn stat(pid: u32) -> Vec<f64> {
    let text = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let fields = text.rsplit_once(") ").unwrap_or_default().1.split(' ');
    fields.map(|field| field.parse().unwrap_or(0.0)).collect()
}
