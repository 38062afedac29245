//! Each workspace's own temporary folder, package caches and skills.
//!
//! They are never the user's own caches, and never shared between workspaces, so what a command
//! leaves in them runs nowhere else.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

/// Variables that send a tool's downloads to the cache folder. pip, uv and Go's build cache follow
/// `XDG_CACHE_HOME`.
const CACHES: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", "xdg"),
    ("CARGO_HOME", "cargo"),
    ("GOMODCACHE", "go-modules"),
    ("GOPATH", "go"),
    ("GRADLE_USER_HOME", "gradle"),
    ("npm_config_cache", "npm"),
    ("PIP_CACHE_DIR", "pip"),
    ("PNPM_HOME", "pnpm"),
    ("UV_CACHE_DIR", "uv"),
    ("YARN_CACHE_FOLDER", "yarn"),
    ("YARN_GLOBAL_FOLDER", "yarn-global"),
];

const KEPT_UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);

/// The file that names a scratch folder's workspace. Its age is the time since the last use.
const OWNER: &str = "workspace";

#[derive(Clone, Debug)]
pub(super) struct Scratch {
    folder: PathBuf,
}

impl Scratch {
    pub fn of(root: &Path, workspace: &Path) -> Self {
        Self { folder: root.join(short_hash(workspace.as_os_str().as_encoded_bytes())) }
    }

    pub fn temp(&self) -> PathBuf {
        self.folder.join("tmp")
    }

    pub fn cache(&self) -> PathBuf {
        self.folder.join("cache")
    }

    /// Commands may read it, and only the executor writes to it.
    pub fn skills(&self) -> PathBuf {
        self.folder.join("skills")
    }

    /// Marks the folder as this workspace's and in use, and makes the one for skills.
    pub fn claim(&self, workspace: &Path) -> io::Result<()> {
        longarm_config::create_private_dir(&self.folder)?;
        fs::write(self.folder.join(OWNER), workspace.as_os_str().as_encoded_bytes())?;
        fs::create_dir_all(self.skills())
    }

    /// Makes the folders. `cargo_home` is the user's own, whose settings still apply.
    #[cfg(unix)]
    pub fn create(&self, workspace: &Path, cargo_home: Option<&Path>) -> io::Result<()> {
        self.claim(workspace)?;
        fs::create_dir_all(self.temp())?;
        // Once a command has had the cache, nothing in it can be trusted to be what it seems.
        if self.cache().exists() {
            return Ok(());
        }
        let cargo = self.cache().join("cargo");
        fs::create_dir_all(&cargo)?;
        for settings in
            cargo_home.iter().flat_map(|home| ["config.toml", "config"].map(|name| home.join(name)))
        {
            if let Some(name) = settings.file_name().filter(|_| settings.exists()) {
                std::os::unix::fs::symlink(&settings, cargo.join(name))?;
            }
        }
        Ok(())
    }

    /// The variables that point tools at these folders, given where a command sees them.
    pub fn variables(temp: &Path, cache: &Path) -> BTreeMap<String, String> {
        let caches = CACHES.iter().map(|(name, folder)| (*name, cache.join(folder)));
        (caches.chain([("TMPDIR", temp.to_owned())]))
            .map(|(name, path)| (name.to_owned(), path.to_string_lossy().into_owned()))
            .collect()
    }

    pub fn remove(&self) {
        if fs::remove_dir_all(&self.folder).is_ok() || !self.folder.exists() {
            return;
        }
        // Go makes its module folders read-only.
        make_writable(&self.folder, 64);
        if let Err(error) = fs::remove_dir_all(&self.folder) {
            tracing::warn!(folder = %self.folder.display(), %error, "could not remove a workspace's caches");
        }
    }

    /// Removes the folders of workspaces that are gone or long unused.
    pub fn sweep(root: &Path, in_use: &[PathBuf]) {
        for entry in fs::read_dir(root).into_iter().flatten().flatten() {
            let owner = entry.path().join(OWNER);
            let Ok(workspace) = fs::read_to_string(&owner).map(PathBuf::from) else { continue };
            let idle =
                owner.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
            let unused = idle > Some(KEPT_UNUSED) && !in_use.contains(&workspace);
            if unused || !workspace.try_exists().unwrap_or(true) {
                Self { folder: entry.path() }.remove();
            }
        }
    }
}

pub(super) fn short_hash(bytes: &[u8]) -> String {
    hex::encode(&ring::digest::digest(&ring::digest::SHA256, bytes).as_ref()[..8])
}

fn make_writable(folder: &Path, depth: usize) {
    let _ = crate::platform::set_mode(folder, 0o700);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if depth > 0 && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_writable(&entry.path(), depth - 1);
        }
    }
}
