//! Whether this process runs on Railway, where a deployment's disk is gone at the next one.

use std::{
    env,
    path::{Path, PathBuf},
};

/// The first is no longer documented, and the others succeed it.
const MARKERS: [&str; 4] =
    ["RAILWAY_ENVIRONMENT", "RAILWAY_ENVIRONMENT_NAME", "RAILWAY_ENVIRONMENT_ID", "RAILWAY_PROJECT_ID"];

pub struct Railway {
    /// The variable that gave it away.
    pub marker: &'static str,
    /// Where the service's volume is mounted, if it has one.
    pub volume: Option<PathBuf>,
}

impl Railway {
    pub fn detect() -> Option<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let marker = MARKERS.into_iter().find(|name| variable(*name).is_some())?;
        Some(Self { marker, volume: variable("RAILWAY_VOLUME_MOUNT_PATH").map(PathBuf::from) })
    }

    /// Whether what is written to `path` outlasts this deployment. The path need not exist yet.
    pub fn keeps(&self, path: &Path) -> bool {
        self.volume.as_deref().is_some_and(|volume| resolve(path).starts_with(resolve(volume)))
    }

    /// How to get the folder that `variable` names, now `home`, onto a volume.
    pub fn advice(&self, variable: &str, home: &Path) -> String {
        match &self.volume {
            Some(volume) => format!("Set {variable} to a folder under the volume at {}", volume.display()),
            None => format!("Attach a volume at {} and set RAILWAY_RUN_UID=0", home.display()),
        }
    }
}

/// Resolves the links in as much of `path` as exists.
fn resolve(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (_, Some(parent), Some(name)) => resolve(parent).join(name),
        _ => path.to_owned(),
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_really_under_the_volume_is_kept() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        ["data", "data2"].into_iter().try_for_each(|name| std::fs::create_dir(path(name))).unwrap();
        std::os::unix::fs::symlink(path("data"), path("in")).unwrap();
        std::os::unix::fs::symlink(path("data2"), path("data/out")).unwrap();

        let railway = Railway { marker: MARKERS[0], volume: Some(path("data/")) };
        for kept in ["data", "data/new/home", "in/home"] {
            assert!(railway.keeps(&path(kept)), "{kept}");
        }
        for lost in ["", "data2", "data/out/home", "data/../data2/home"] {
            assert!(!railway.keeps(&path(lost)), "{lost}");
        }
        assert!(!Railway { volume: None, ..railway }.keeps(&path("data")));
    }
}
