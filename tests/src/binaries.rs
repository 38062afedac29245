//! Finds the programs under test, and builds them first.
//!
//! `cargo test` builds no other package's binaries, so the first test to need them asks cargo for them.
//! `LONGARM_TEST_BINARIES` names a folder of binaries to test instead.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use anyhow::{Context, Result, anyhow, ensure};

pub struct Binaries {
    pub longarm: PathBuf,
    pub executor: PathBuf,
}

pub fn binaries() -> Result<&'static Binaries> {
    static BINARIES: OnceLock<Result<Binaries>> = OnceLock::new();
    BINARIES.get_or_init(locate).as_ref().map_err(|error| anyhow!("{error:#}"))
}

fn locate() -> Result<Binaries> {
    let folder = match env::var_os("LONGARM_TEST_BINARIES") {
        Some(folder) => std::path::absolute(folder)?,
        None => build()?,
    };
    let find = |name| {
        let path = folder.join(name);
        ensure!(path.is_file(), "there is no {}", path.display());
        Ok(path)
    };
    Ok(Binaries { longarm: find("longarm")?, executor: find("longarm-executor")? })
}

/// Builds with the profile and target folder of this program, which is in `TARGET/PROFILE/deps`.
fn build() -> Result<PathBuf> {
    let this = env::current_exe()?;
    let folder = this.ancestors().nth(2).context("set LONGARM_TEST_BINARIES to the binaries' folder")?;
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    cargo.args(["build", "--workspace", "--bins", "--target-dir"]).args(folder.parent());
    if let Some(profile) = folder.file_name().filter(|name| *name != "debug") {
        cargo.arg("--profile").arg(profile);
    }
    // Cargo sets these for a test, and some build scripts run again when they change.
    let ours =
        |name: &str| ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|it| name.starts_with(it));
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(ours)) {
        cargo.env_remove(name);
    }
    let output = cargo.output().context("cannot run cargo; LONGARM_TEST_BINARIES names built binaries")?;
    ensure!(
        output.status.success(),
        "cannot build the binaries:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(folder.to_owned())
}
