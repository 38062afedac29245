//! The boundary around commands.
//!
//! A workspace's sandbox is built once, as a [`Cell`] of open file descriptors. Each command's process
//! joins it between `fork` and `exec`, which takes a few system calls. The runner stays outside.

mod arguments;
mod config;
#[cfg_attr(not(target_os = "linux"), path = "container/absent.rs")]
mod container;
mod entry;
mod error;
mod hidden;
mod hints;
#[cfg(target_os = "linux")]
mod linux;
mod paths;
#[cfg_attr(windows, expect(dead_code, reason = "with no sandbox, commands keep the user's own caches"))]
mod scratch;
#[cfg(target_os = "macos")]
mod seatbelt;
#[cfg(all(test, not(target_os = "macos")))]
#[path = "seatbelt/profile.rs"]
mod seatbelt_profile;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use arguments::conceal_argument;
pub use config::SandboxConfig;
use container::Containers;
#[cfg(target_os = "linux")]
pub use container::relay_main;
pub use container::{ContainerConfig, Isolation};
#[cfg(windows)]
pub use entry::Limits;
#[cfg(unix)]
pub use entry::MAX_FDS;
pub use entry::{Cell, Entry, Launch};
pub use error::SandboxError;
pub use hidden::Hidden;
#[cfg(target_os = "linux")]
pub use linux::Entrance;
pub use paths::Homes;
use paths::PathRules;
use scratch::Scratch;

use crate::skills::Shelf;

#[derive(Clone)]
pub struct Sandbox(Arc<Inner>);

struct Inner {
    site: Arc<Site>,
    backend: Backend,
    open_to_writes: Vec<PathBuf>,
}

/// What every backend knows about this executor.
struct Site {
    config: SandboxConfig,
    rules: PathRules,
    scratch_root: PathBuf,
}

enum Backend {
    Unconfined(Arc<Cell>),
    #[cfg(target_os = "linux")]
    Linux(Arc<linux::Cells>),
    #[cfg(target_os = "macos")]
    Seatbelt(seatbelt::Seatbelt),
    Container(Box<Containers>),
}

impl Sandbox {
    /// Finds out what this system can enforce, and warns about what it cannot.
    pub async fn start(
        config: &SandboxConfig,
        isolation: Isolation,
        container: &ContainerConfig,
        homes: Homes,
    ) -> Result<Self, SandboxError> {
        let config = config.clone();
        let site = blocking(move || Site::new(config, &homes, std::env::home_dir().as_deref())).await?;
        match isolation {
            Isolation::Host => blocking(move || Self::on_host(site)).await,
            Isolation::Container => {
                let containers = Containers::start(Arc::clone(&site), container).await?;
                Ok(Self::new(site, Backend::Container(Box::new(containers))))
            }
        }
    }

    /// What [`Self::open_to_writes`] would be, without asking a container engine. Blocks.
    pub fn foresee_open_to_writes(
        config: &SandboxConfig,
        isolation: Isolation,
        homes: &Homes,
    ) -> Result<Vec<PathBuf>, SandboxError> {
        let site = Site::new(config.clone(), homes, std::env::home_dir().as_deref())?;
        Ok(site.open_to_writes(isolation == Isolation::Container || Backend::choose(&site).0.has_own_tmp()))
    }

    fn on_host(site: Arc<Site>) -> Result<Self, SandboxError> {
        let (backend, lacking) = Backend::choose(&site);
        let level = backend.level();
        match lacking {
            Some(lacking) if site.config.required => return Err(SandboxError::Incomplete { level, lacking }),
            Some(lacking) => tracing::warn!("commands run at the sandbox level \"{level}\": {lacking}"),
            None => {}
        }
        Ok(Self::new(site, backend))
    }

    fn new(site: Arc<Site>, backend: Backend) -> Self {
        let open_to_writes = site.open_to_writes(backend.has_own_tmp());
        Self(Arc::new(Inner { site, backend, open_to_writes }))
    }

    /// What is really enforced: `landlock+mounts`, `mounts`, `landlock`, `seatbelt`, `container` or `none`.
    pub fn level(&self) -> &'static str {
        self.0.backend.level()
    }

    /// The folders besides its workspace in which a command may write freely.
    pub fn open_to_writes(&self) -> &[PathBuf] {
        &self.0.open_to_writes
    }

    /// What the file tools must refuse in `workspace`. This holds even with the sandbox off.
    pub fn hidden(&self, workspace: &Path) -> Hidden {
        self.0.site.rules.hidden_from(workspace)
    }

    /// Where the executor finds what a workspace's commands see as `/tmp`, if they can write there.
    pub fn temp_folder(&self, workspace: &Path) -> Option<PathBuf> {
        let shares_tmp = |folder: &Path| Path::new("/tmp").starts_with(folder);
        let is_shared = shares_tmp(workspace) || self.0.site.rules.writable.iter().any(|it| shares_tmp(it));
        if is_shared || matches!(self.0.backend, Backend::Unconfined(_)) {
            return Some(paths::resolve(Path::new("/tmp")));
        }
        self.0.backend.has_own_tmp().then(|| Scratch::of(&self.0.site.scratch_root, workspace).temp())
    }

    /// Where a workspace's skills are or would be.
    pub fn shelf(&self, workspace: &Path) -> Shelf {
        Shelf::at(Scratch::of(&self.0.site.scratch_root, workspace).skills())
    }

    /// Blocks.
    pub fn make_shelf(&self, workspace: &Path) -> std::io::Result<Shelf> {
        Scratch::of(&self.0.site.scratch_root, workspace).claim(workspace)?;
        Ok(self.shelf(workspace))
    }

    /// The sandbox for a command with the environment `env`. `workspace` must be free of symlinks.
    #[cfg_attr(windows, expect(unused_variables, reason = "no sandbox reads `env` there"))]
    pub async fn prepare(
        &self,
        workspace: &Path,
        read_only: bool,
        env: &BTreeMap<String, String>,
    ) -> Result<Arc<Cell>, SandboxError> {
        match &self.0.backend {
            Backend::Unconfined(_) if read_only => Err(SandboxError::ReadOnlyUnenforced),
            Backend::Unconfined(cell) => Ok(Arc::clone(cell)),
            #[cfg(target_os = "linux")]
            Backend::Linux(cells) => cells.prepare(workspace, read_only, env).await,
            #[cfg(target_os = "macos")]
            Backend::Seatbelt(seatbelt) => seatbelt.prepare(workspace, read_only, env).await,
            Backend::Container(containers) => containers.prepare(workspace, read_only).await,
        }
    }

    /// Drops what was kept for a workspace that has been deleted.
    pub async fn discard(&self, workspace: &Path) {
        match &self.0.backend {
            Backend::Unconfined(_) => {}
            #[cfg(target_os = "linux")]
            Backend::Linux(cells) => cells.forget(workspace),
            #[cfg(target_os = "macos")]
            Backend::Seatbelt(_) => {}
            Backend::Container(containers) => containers.forget(workspace).await,
        }
        let scratch = Scratch::of(&self.0.site.scratch_root, workspace);
        let _ = tokio::task::spawn_blocking(move || scratch.remove()).await;
    }

    /// A hint to add to a failed command's result, given the end of its standard error.
    pub fn explain(&self, stderr: &str) -> Option<&'static str> {
        match self.0.backend {
            _ if cfg!(windows) => hints::explain_powershell(stderr),
            Backend::Unconfined(_) => None,
            _ => hints::explain(&self.0.site.config, stderr),
        }
    }
}

impl Site {
    fn new(
        config: SandboxConfig,
        homes: &Homes,
        user_home: Option<&Path>,
    ) -> Result<Arc<Self>, SandboxError> {
        let rules = PathRules::new(&config, homes, user_home)?;
        Ok(Arc::new(Self { config, rules, scratch_root: paths::resolve(&homes.executor).join("scratch") }))
    }

    fn open_to_writes(&self, has_own_tmp: bool) -> Vec<PathBuf> {
        self.rules.writable.iter().cloned().chain(has_own_tmp.then(|| "/tmp".into())).collect()
    }
}

impl Backend {
    /// The best that this system offers, and what that lacks.
    fn choose(site: &Arc<Site>) -> (Self, Option<String>) {
        let unconfined = |why: String| {
            let lacking = format!("{why}, so they can read and change whatever this user can");
            (Self::Unconfined(Arc::new(Cell::unconfined(&site.config))), Some(lacking))
        };
        if !site.config.enabled {
            return unconfined("`sandbox.enabled` is false".into());
        }
        #[cfg(target_os = "linux")]
        match linux::Cells::probe(Arc::clone(site)) {
            Ok((cells, lacking)) => (Self::Linux(Arc::new(cells)), lacking),
            Err(why) => unconfined(why),
        }
        #[cfg(target_os = "macos")]
        match seatbelt::Seatbelt::probe(Arc::clone(site)) {
            Ok((seatbelt, lacking)) => (Self::Seatbelt(seatbelt), lacking),
            Err(why) => unconfined(why),
        }
        #[cfg(windows)]
        unconfined("there is no sandbox on Windows".into())
    }

    fn level(&self) -> &'static str {
        match self {
            Self::Unconfined(_) => "none",
            #[cfg(target_os = "linux")]
            Self::Linux(cells) => cells.level(),
            #[cfg(target_os = "macos")]
            Self::Seatbelt(_) => "seatbelt",
            Self::Container(_) => "container",
        }
    }

    fn has_own_tmp(&self) -> bool {
        match self {
            Self::Unconfined(_) => false,
            #[cfg(target_os = "linux")]
            Self::Linux(cells) => cells.has_mounts(),
            #[cfg(target_os = "macos")]
            Self::Seatbelt(_) => false,
            Self::Container(_) => true,
        }
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, SandboxError> + Send + 'static,
) -> Result<T, SandboxError> {
    tokio::task::spawn_blocking(work).await.map_err(SandboxError::at("be prepared"))?
}
