//! Turns a view into a Landlock ruleset, using whatever rights this kernel knows.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, Scope,
};

use super::mounts::{c_path, locate};
use super::view::{Layer, View};
use crate::sandbox::SandboxError;
use crate::sandbox::paths::resolve;

/// The newest version whose rights were chosen here. It adds connecting to Unix sockets by path.
const VERSION: ABI = ABI::V9;

/// Sockets through which the C library looks up users.
const USER_SERVICES: &[&str] = &["/run/systemd/userdb", "/var/lib/sss/pipes"];

/// Sockets through which it looks up hosts.
const HOST_SERVICES: &[&str] = &["/run/nscd", "/run/systemd/resolve", "/run/avahi-daemon"];

pub(super) fn available() -> bool {
    empty().is_ok_and(|ruleset| Option::<OwnedFd>::from(ruleset).is_some())
}

fn empty() -> Result<RulesetCreated, RulesetError> {
    Ruleset::default().handle_access(AccessFs::from_all(VERSION))?.scope(Scope::from_all(VERSION))?.create()
}

/// `fresh` holds the mount namespace's own file systems. Without one it is empty, and the rules have to
/// do the hiding too.
pub(super) fn ruleset(view: &View, fresh: &[OwnedFd], network: bool) -> Result<OwnedFd, SandboxError> {
    let made = grant_all(view, fresh, network).map_err(io::Error::other);
    made.and_then(|ruleset| Option::from(ruleset).ok_or_else(|| io::ErrorKind::Unsupported.into()))
        .map_err(SandboxError::at("make its Landlock rules"))
}

fn grant_all(view: &View, fresh: &[OwnedFd], network: bool) -> Result<RulesetCreated, RulesetError> {
    let read = AccessFs::from_read(VERSION);
    let write = AccessFs::from_all(VERSION) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let mut grants = Grants(empty()?);
    let root = Path::new("/");
    let mut split = BTreeSet::new();
    if fresh.is_empty() {
        split = view.split_folders();
        grants.path(root, AccessFs::ReadDir.into())?;
        grants.around(root, view, &split, read)?;
        grants.path(Path::new("/dev/shm"), write)?;
        for path in ["/dev/pts", "/dev/ptmx"] {
            grants.path(Path::new(path), AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::IoctlDev)?;
        }
    } else {
        grants.path(root, read)?;
    }
    for folder in fresh {
        grants.file(folder, write)?;
    }
    for path in USER_SERVICES.iter().chain(if network { HOST_SERVICES } else { &[] }) {
        grants.path(&resolve(Path::new(path)), AccessFs::ResolveUnix.into())?;
    }
    for (path, layer) in &view.layers {
        match layer {
            Layer::Read => grants.around(path, view, &split, read)?,
            Layer::Write | Layer::Device => grants.path(path, write)?,
            Layer::Replace(source) => grants.path(source, write)?,
            Layer::Hide | Layer::Pin => {}
        }
    }
    Ok(grants.0)
}

struct Grants(RulesetCreated);

impl Grants {
    fn file(&mut self, file: impl AsFd, access: BitFlags<AccessFs>) -> Result<(), RulesetError> {
        (&mut self.0).add_rule(PathBeneath::new(file, access)).map(drop)
    }

    /// What cannot be opened is not granted.
    fn path(&mut self, path: &Path, access: BitFlags<AccessFs>) -> Result<(), RulesetError> {
        match c_path(path).ok().and_then(|path| locate(&path).ok()) {
            Some(file) => self.file(file, access),
            None => Ok(()),
        }
    }

    /// Grants all of `path` but what is hidden, by granting the entries of `split` folders one by one.
    fn around(
        &mut self,
        path: &Path,
        view: &View,
        split: &BTreeSet<&Path>,
        access: BitFlags<AccessFs>,
    ) -> Result<(), RulesetError> {
        // A disk's device would show what is hidden on it.
        if path == Path::new("/dev") || view.layers.get(path) == Some(&Layer::Hide) {
            return Ok(());
        }
        if !split.contains(path) {
            return self.path(path, access);
        }
        let mut entries = std::fs::read_dir(path).into_iter().flatten().flatten();
        entries.try_for_each(|entry| self.around(&entry.path(), view, split, access))
    }
}
