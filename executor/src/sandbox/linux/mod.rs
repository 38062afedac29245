//! The Linux sandbox: a mount namespace decides what a command sees, and Landlock what it may do.

#![allow(unsafe_code)]

mod enter;
mod landlock;
mod limits;
mod mounts;
mod namespaces;
#[cfg(test)]
mod tests;
mod view;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use enter::Handle;
pub use enter::{Confinement, Entrance};
use limits::Limits;
use namespaces::Privilege;
use parking_lot::Mutex;
use view::{Request, View};

use super::entry::Way;
use super::{Cell, Entry, SandboxError, Scratch, Site};

/// Each holds a few descriptors, and one that was dropped takes milliseconds to build again.
const MAX_CELLS: usize = 32;

const SWEEP_EVERY: Duration = Duration::from_secs(3600);

/// Builds cells and keeps those used lately.
pub(super) struct Cells {
    site: Arc<Site>,
    mounts: Option<Privilege>,
    landlock: bool,
    limits: Limits,
    /// Oldest use first.
    ready: Mutex<Vec<Arc<Prepared>>>,
    /// Held while building. It remembers when the scratch folders were last swept.
    building: Mutex<Option<Instant>>,
}

struct Prepared {
    request: Request,
    cell: Arc<Cell>,
    /// The paths that the cell was built from, as they were then. A mount hides a file, not a name, so
    /// a credential that appears or is replaced needs a new cell.
    watched: Vec<(PathBuf, Stamp)>,
}

/// A file's device and inode and, where they matter, when a folder's entries last changed.
#[derive(PartialEq)]
enum Stamp {
    Identity(Option<(u64, u64)>),
    Entries(Option<(i64, i64)>),
}

impl Stamp {
    fn identity(path: &Path) -> Self {
        Self::Identity(path.symlink_metadata().ok().map(|file| (file.dev(), file.ino())))
    }

    fn entries(path: &Path) -> Self {
        Self::Entries(path.symlink_metadata().ok().map(|folder| (folder.ctime(), folder.ctime_nsec())))
    }

    fn holds(&self, path: &Path) -> bool {
        match self {
            Self::Identity(_) => *self == Self::identity(path),
            Self::Entries(_) => *self == Self::entries(path),
        }
    }
}

impl Cells {
    /// Tries each part. Gives what is lacking beside the result, and fails if nothing works.
    pub fn probe(site: Arc<Site>) -> Result<(Self, Option<String>), String> {
        const NO_LANDLOCK: &str = "the kernel lacks Landlock";
        let mounts = match site.config.namespaces {
            true => {
                namespaces::probe().map_err(|cause| format!("mount namespaces are not allowed ({cause})"))
            }
            false => Err("`sandbox.namespaces` is false".to_owned()),
        };
        let landlock = landlock::available();
        let mut lacking = match (&mounts, landlock) {
            (Ok(_), true) => vec![],
            (Ok(_), false) => vec![format!("{NO_LANDLOCK}, so they can signal this user's other processes")],
            (Err(why), true) => vec![format!("{why}, so a workspace that holds a hidden path is refused")],
            (Err(why), false) => return Err(format!("{NO_LANDLOCK} and {why}")),
        };
        let limits = Limits::new(&site.config);
        lacking.extend(limits.lacking());
        let (ready, building) = Default::default();
        let cells = Self { site, mounts: mounts.ok(), landlock, limits, ready, building };
        Ok((cells, (!lacking.is_empty()).then(|| lacking.join("; "))))
    }

    pub fn has_mounts(&self) -> bool {
        self.mounts.is_some()
    }

    pub fn level(&self) -> &'static str {
        match (self.landlock, self.has_mounts()) {
            (true, true) => "landlock+mounts",
            (true, false) => "landlock",
            (false, _) => "mounts",
        }
    }

    pub async fn prepare(
        self: &Arc<Self>,
        workspace: &Path,
        read_only: bool,
        env: &BTreeMap<String, String>,
    ) -> Result<Arc<Cell>, SandboxError> {
        let request = Request::new(workspace, read_only, env);
        if let Some(cell) = self.find(&request) {
            return Ok(cell);
        }
        let cells = Arc::clone(self);
        super::blocking(move || cells.add(request)).await
    }

    pub fn forget(&self, workspace: &Path) {
        self.ready.lock().retain(|prepared| prepared.request.workspace != workspace);
    }

    /// Its few dozen `lstat` calls hit the kernel's cache, and cost less than a hop to another thread.
    fn find(&self, request: &Request) -> Option<Arc<Cell>> {
        let prepared = {
            let mut ready = self.ready.lock();
            let index = ready.iter().rposition(|prepared| prepared.request == *request)?;
            ready[index..].rotate_left(1);
            Arc::clone(ready.last()?)
        };
        prepared.watched.iter().all(|(path, stamp)| stamp.holds(path)).then(|| Arc::clone(&prepared.cell))
    }

    fn add(&self, request: Request) -> Result<Arc<Cell>, SandboxError> {
        let mut swept = self.building.lock();
        if let Some(cell) = self.find(&request) {
            return Ok(cell);
        }
        if swept.is_none_or(|at| at.elapsed() > SWEEP_EVERY) {
            let mut in_use = vec![request.workspace.clone()];
            in_use.extend(self.ready.lock().iter().map(|prepared| prepared.request.workspace.clone()));
            Scratch::sweep(&self.site.scratch_root, &in_use);
            *swept = Some(Instant::now());
        }
        // A path can vanish between the plan and its mount.
        let prepared = Arc::new(self.build(request.clone()).or_else(|_| self.build(request))?);
        let mut ready = self.ready.lock();
        ready.retain(|other| other.request != prepared.request);
        if ready.len() == MAX_CELLS {
            ready.remove(0);
        }
        ready.push(Arc::clone(&prepared));
        Ok(Arc::clone(&prepared.cell))
    }

    fn build(&self, request: Request) -> Result<Prepared, SandboxError> {
        let Site { config, rules, scratch_root } = &*self.site;
        let scratch = Scratch::of(scratch_root, &request.workspace);
        let cargo_home =
            (request.cargo_home.clone()).or_else(|| Some(rules.user_home.as_ref()?.join(".cargo")));
        scratch
            .create(&request.workspace, cargo_home.as_deref())
            .map_err(SandboxError::at(format!("make its folders in {scratch_root:?}")))?;

        let view = View::new(rules, &request, &scratch, self.mounts)?;
        // Stamped before the build, so that a change during it is noticed by the next call.
        let mut watched: Vec<_> =
            view.sources().map(|path| (path.to_owned(), Stamp::identity(path))).collect();
        if self.mounts.is_none() {
            watched
                .extend(view.split_folders().into_iter().map(|path| (path.to_owned(), Stamp::entries(path))));
        }

        let mut handles = self.limits.handles().map_err(SandboxError::at("open its control groups"))?;
        let mut fresh = Vec::new();
        if let Some(privilege) = self.mounts {
            let made =
                namespaces::create(privilege, config.network, mounts::Plan::new(&view, self.landlock)?)?;
            handles.extend(made.handles);
            fresh = made.fresh;
        }
        if self.landlock {
            handles.push((Handle::Landlock, landlock::ruleset(&view, &fresh, config.network)?));
        }

        let (handles, fds) = handles.into_iter().unzip();
        let confinement = Confinement {
            handles,
            rlimits: self.limits.rlimits(),
            refuse_sockets: !config.network && self.mounts.is_none(),
        };
        let entry = Entry {
            variables: Scratch::variables(&view.temp, &scratch.cache()),
            way: Way::Linux(confinement),
        };
        Ok(Prepared { request, cell: Arc::new(Cell { entry, fds }), watched })
    }
}
