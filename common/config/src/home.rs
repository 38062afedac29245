//! Where the coordinator and an executor keep their files.

use std::{env, io, path::PathBuf};

use etcetera::BaseStrategy;

#[derive(Debug, thiserror::Error)]
pub enum HomeError {
    #[error("this user has no home folder to keep longarm's files in\n  Set {variable} to a folder.")]
    NoHome { variable: &'static str },
    #[error("{variable} is a relative path, and the current folder cannot be read")]
    Relative { variable: &'static str, source: io::Error },
}

/// The folder that holds `longarm.yaml` and the embedded database. It is absolute, and may not exist yet.
pub fn coordinator_home() -> Result<PathBuf, HomeError> {
    home("LONGARM_HOME", "longarm")
}

/// The folder that holds `executor.yaml`, the identity and the ledger. It is absolute, and may not exist yet.
pub fn executor_home() -> Result<PathBuf, HomeError> {
    home("LONGARM_EXECUTOR_HOME", "longarm-executor")
}

fn home(variable: &'static str, name: &str) -> Result<PathBuf, HomeError> {
    if let Some(given) = env::var_os(variable).filter(|given| !given.is_empty()) {
        return std::path::absolute(given).map_err(|source| HomeError::Relative { variable, source });
    }
    if let Some(volume) = crate::Railway::detect().and_then(|it| it.volume).filter(|it| it.is_dir()) {
        return Ok(volume.join(name));
    }
    // PostgreSQL will not run as root, and the user that it runs as cannot enter /root.
    #[cfg(unix)]
    if rustix::process::geteuid().is_root() {
        return Ok(PathBuf::from("/var/lib").join(name));
    }
    let folders = etcetera::choose_base_strategy().map_err(|_| HomeError::NoHome { variable })?;
    // On Windows the folder for data roams between machines, and an executor's identity must not.
    Ok(if cfg!(windows) { folders.cache_dir() } else { folders.data_dir() }.join(name))
}
