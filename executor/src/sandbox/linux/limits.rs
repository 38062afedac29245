//! Limits on memory and processes: a control group for all commands together where this user may make
//! one, and resource limits on each process where not.

use std::fs::{self, OpenOptions};
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use super::enter::{Handle, Rlimits};
use crate::sandbox::SandboxConfig;

const ROOT: &str = "/sys/fs/cgroup";
const PREFIX: &str = "longarm-commands-";

#[derive(Default)]
pub(super) struct Limits {
    groups: Vec<PathBuf>,
    rlimits: Rlimits,
}

impl Limits {
    pub fn new(config: &SandboxConfig) -> Self {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let name = format!("{PREFIX}{}-{}", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed));
        let mut limits = Self::default();
        if let Some(bytes) = config.max_memory_bytes() {
            match limits.set(&name, "memory", &["memory.max", "memory.limit_in_bytes"], bytes) {
                Some(group) => {
                    // Without these, a command at the limit would go on in swap. They exist only with swap.
                    let _ = fs::write(group.join("memory.swap.max"), "0");
                    let _ = fs::write(group.join("memory.memsw.limit_in_bytes"), bytes.to_string());
                }
                None => limits.rlimits.memory = Some(bytes),
            }
        }
        if let Some(count) = config.max_processes
            && limits.set(&name, "pids", &["pids.max"], count.get()).is_none()
        {
            limits.rlimits.processes = Some(count.get());
        }
        limits
    }

    /// Writes `value` to whichever of `files` a new group has.
    fn set(&mut self, name: &str, controller: &str, files: &[&str], value: u64) -> Option<PathBuf> {
        let parent = parent_group(controller)?;
        remove_abandoned(&parent);
        let group = parent.join(name);
        fs::create_dir_all(&group).ok()?;
        if !self.groups.contains(&group) {
            self.groups.push(group.clone());
        }
        files.iter().any(|file| fs::write(group.join(file), value.to_string()).is_ok()).then_some(group)
    }

    pub fn lacking(&self) -> Option<String> {
        (self.rlimits.processes.is_some() && rustix::process::getuid().is_root())
            .then(|| "`sandbox.max_processes` does not bind root without a writable control group".to_owned())
    }

    pub fn rlimits(&self) -> Rlimits {
        self.rlimits
    }

    pub fn handles(&self) -> io::Result<Vec<(Handle, OwnedFd)>> {
        let open = |group: &PathBuf| OpenOptions::new().write(true).open(group.join("cgroup.procs"));
        self.groups.iter().map(|group| Ok((Handle::ControlGroup, open(group)?.into()))).collect()
    }
}

impl Drop for Limits {
    fn drop(&mut self) {
        // This fails while commands still run, and a later executor then removes the group.
        for group in &self.groups {
            let _ = fs::remove_dir(group);
        }
    }
}

/// The nearest group in which a new one would have `controller`.
fn parent_group(controller: &str) -> Option<PathBuf> {
    let memberships = fs::read_to_string("/proc/self/cgroup").ok()?;
    let own = |wanted: &str| {
        memberships.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(":/")?;
            controllers
                .split(',')
                .any(|name| name == wanted)
                .then(|| Path::new(ROOT).join(controllers).join(path))
        })
    };
    // Version 1 has a tree for each controller. In version 2, a group with processes has no children.
    own(controller).filter(|group| group.is_dir()).or_else(|| {
        let delegates = |group: &&Path| {
            fs::read_to_string(group.join("cgroup.subtree_control"))
                .is_ok_and(|names| names.split_whitespace().any(|name| name == controller))
        };
        own("")?.ancestors().find(delegates).map(Path::to_owned)
    })
}

/// Removes the empty groups of executors that were killed.
fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let owner = name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.split('-').next());
        if owner.is_some_and(|pid| !Path::new("/proc").join(pid).exists()) {
            let _ = fs::remove_dir(entry.path());
        }
    }
}
