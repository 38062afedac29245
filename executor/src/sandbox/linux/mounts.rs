//! Turns a view into mounts.
//!
//! The plan is made in the executor and carried out in a forked child, where nothing may allocate.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use libc::{MOUNT_ATTR_NODEV as NODEV, MOUNT_ATTR_NOSUID as NOSUID, MOUNT_ATTR_RDONLY as RDONLY};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;
use rustix::mount::{MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};

use super::view::{Layer, View};
use crate::sandbox::SandboxError;

/// File systems made anew for each sandbox, so that its terminals and shared memory are its own.
pub(super) const FRESH: [(&str, &CStr, &CStr); 2] =
    [("/dev/shm", c"tmpfs", c"mode=1777"), ("/dev/pts", c"devpts", c"newinstance,ptmxmode=0666,mode=0620")];

const SEALED: u64 = RDONLY | NOSUID | NODEV;

#[derive(Debug)]
enum Step {
    /// Stops these mounts from spreading to the machine.
    Detach(MountPropagationFlags),
    /// Copies the mounts at a path into a slot, with these restrictions.
    Copy {
        path: CString,
        restrict: u64,
        slot: usize,
    },
    Restrict {
        path: CString,
        restrict: u64,
        recursive: bool,
    },
    /// Makes something to mount on.
    Stub {
        path: CString,
        folder: bool,
    },
    Place {
        path: CString,
        slot: usize,
    },
    New {
        path: CString,
        kind: &'static CStr,
        options: &'static CStr,
    },
}

pub(super) struct Plan {
    steps: Vec<Step>,
    slots: Vec<Option<OwnedFd>>,
}

impl Plan {
    /// Only makes everything read-only, which is enough to tell whether mounting is allowed.
    pub fn probe() -> Self {
        let seal = Step::Restrict { path: c"/".into(), restrict: SEALED, recursive: true };
        Self { steps: vec![Step::Detach(MountPropagationFlags::PRIVATE), seal], slots: Vec::new() }
    }

    /// With `follow`, disks that the machine mounts and unmounts later come and go here too. They arrive
    /// writable, which is safe only under Landlock.
    pub fn new(view: &View, follow: bool) -> Result<Self, SandboxError> {
        let root = Path::new("/");
        let propagation =
            if follow { MountPropagationFlags::DOWNSTREAM } else { MountPropagationFlags::PRIVATE };
        let mut plan = Self { steps: vec![Step::Detach(propagation)], slots: Vec::new() };
        // Every copy is taken first, while the machine's mounts are still as they were.
        let (mut placing, mut sealing, mut stubs) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (path, layer) in view.layers.iter().filter(|(path, _)| *path != root) {
            let folder = path.symlink_metadata().is_ok_and(|file| file.is_dir());
            if let Some((outer, Layer::Hide | Layer::Replace(_))) = path.parent().and_then(|up| view.over(up))
            {
                let missing: Vec<_> = path.ancestors().take_while(|step| step != outer).collect();
                for step in missing.into_iter().rev().filter(|step| stubs.insert(*step)) {
                    placing.push(Step::Stub { path: c_path(step)?, folder: folder || step != path });
                }
            }
            let (source, restrict) = match layer {
                Layer::Hide if folder => {
                    placing.push(Step::New { path: c_path(path)?, kind: c"tmpfs", options: c"mode=0111" });
                    sealing.push(Step::Restrict { path: c_path(path)?, restrict: SEALED, recursive: false });
                    continue;
                }
                // A device on a `nodev` mount cannot be opened, even by root.
                Layer::Hide => (Path::new("/dev/null"), SEALED),
                Layer::Read => (path.as_path(), SEALED),
                Layer::Write | Layer::Pin => (path.as_path(), NOSUID | NODEV),
                Layer::Device => (path.as_path(), NOSUID | if folder { 0 } else { RDONLY }),
                Layer::Replace(source) => (source.as_path(), NOSUID | NODEV),
            };
            placing.push(Step::Place { path: c_path(path)?, slot: plan.copy(c_path(source)?, restrict) });
        }

        let restrict = if view.layers.get(root) == Some(&Layer::Write) { NOSUID | NODEV } else { SEALED };
        plan.steps.push(Step::Restrict { path: c"/".into(), restrict, recursive: true });
        for (path, kind, options) in FRESH.into_iter().filter(|(path, ..)| Path::new(path).is_dir()) {
            plan.steps.push(Step::New { path: c_path(Path::new(path))?, kind, options });
        }
        if Path::new("/dev/ptmx").symlink_metadata().is_ok_and(|file| !file.is_symlink()) {
            let slot = plan.copy(c"/dev/pts/ptmx".into(), NOSUID);
            plan.steps.push(Step::Place { path: c"/dev/ptmx".into(), slot });
        }
        plan.steps.extend(placing.into_iter().chain(sealing));
        Ok(plan)
    }

    fn copy(&mut self, path: CString, restrict: u64) -> usize {
        let slot = self.slots.len();
        self.slots.push(None);
        self.steps.push(Step::Copy { path, restrict, slot });
        slot
    }

    /// Makes only system calls. On failure, gives the number of the step.
    pub fn carry_out(&mut self) -> Result<(), (usize, Errno)> {
        for (number, step) in self.steps.iter().enumerate() {
            step.take(&mut self.slots).map_err(|errno| (number, errno))?;
        }
        Ok(())
    }

    pub fn describe(&self, number: usize) -> String {
        match self.steps.get(number) {
            None | Some(Step::Detach(_)) => "make its namespaces".to_owned(),
            Some(Step::Copy { path, .. }) => format!("open {path:?}"),
            Some(Step::Restrict { path, .. }) => format!("make {path:?} read-only"),
            Some(Step::Stub { path, .. } | Step::Place { path, .. } | Step::New { path, .. }) => {
                format!("mount {path:?}")
            }
        }
    }
}

impl Step {
    fn take(&self, slots: &mut [Option<OwnedFd>]) -> Result<(), Errno> {
        match self {
            Self::Detach(propagation) => {
                rustix::mount::mount_change(c"/", MountPropagationFlags::REC | *propagation)
            }
            Self::Copy { path, restrict, slot } => {
                let flags = OpenTreeFlags::OPEN_TREE_CLONE
                    | OpenTreeFlags::OPEN_TREE_CLOEXEC
                    | OpenTreeFlags::AT_RECURSIVE
                    | OpenTreeFlags::AT_EMPTY_PATH;
                let tree = rustix::mount::open_tree(locate(path)?, c"", flags)?;
                set_attributes(tree.as_fd(), *restrict, true)?;
                *slots.get_mut(*slot).ok_or(Errno::INVAL)? = Some(tree);
                Ok(())
            }
            Self::Restrict { path, restrict, recursive } => {
                set_attributes(locate(path)?.as_fd(), *restrict, *recursive)
            }
            Self::Stub { path, folder } => {
                let made = match folder {
                    true => rustix::fs::mkdir(path.as_c_str(), Mode::from_raw_mode(0o755)),
                    false => rustix::fs::mknodat(CWD, path.as_c_str(), FileType::RegularFile, Mode::RUSR, 0),
                };
                made.or_else(|errno| if errno == Errno::EXIST { Ok(()) } else { Err(errno) })
            }
            Self::Place { path, slot } => {
                let tree = slots.get_mut(*slot).and_then(Option::take).ok_or(Errno::INVAL)?;
                let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
                rustix::mount::move_mount(tree, c"", locate(path)?, c"", flags)
            }
            Self::New { path, kind, options } => {
                rustix::mount::mount(*kind, path.as_c_str(), *kind, MountFlags::NOSUID, *options)
            }
        }
    }
}

/// Opens `path` itself. A symlink on the way there, which a running command may have just made, fails.
pub(super) fn locate(path: &CStr) -> Result<OwnedFd, Errno> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

fn set_attributes(mount: BorrowedFd, set: u64, recursive: bool) -> Result<(), Errno> {
    let attributes = libc::mount_attr { attr_set: set, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let flags = libc::AT_EMPTY_PATH | if recursive { libc::AT_RECURSIVE } else { 0 };
    // SAFETY: the path and the attributes outlive the call, and the size is that of the attributes.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            mount.as_raw_fd(),
            c"".as_ptr(),
            flags,
            &raw const attributes,
            size_of_val(&attributes),
        )
    };
    super::enter::checked(result)
}

pub(super) fn c_path(path: &Path) -> Result<CString, SandboxError> {
    CString::new(path.as_os_str().as_bytes()).map_err(SandboxError::at(format!("use {path:?}")))
}
