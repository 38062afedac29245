//! `longarm.yaml` as text, for the commands that change it.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use longarm_config::{Source, write_private};

pub struct SettingsFile {
    /// A link is followed, so that it stays one.
    pub path: PathBuf,
    /// Empty if there is no file.
    pub text: String,
}

impl SettingsFile {
    pub fn open(home: &Path) -> Result<Self> {
        let path = Source::coordinator(home).file().to_owned();
        let path = fs::canonicalize(&path).unwrap_or(path);
        Ok(Self { text: read(&path)?, path })
    }

    /// The file becomes private, since the new text may hold a key.
    pub fn save(&self, new: &str) -> Result<()> {
        let name = self.path.display();
        ensure!(read(&self.path)? == self.text, "{name} was changed meanwhile, and is left so\n  Try again.");
        write_private(&self.path, new.as_bytes()).with_context(|| format!("cannot write {name}"))
    }
}

fn read(path: &Path) -> Result<String> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "{} is not UTF-8 text\n  Save it as UTF-8.", path.display());
    Ok(text.into_owned())
}
