//! The skills of one workspace. They lie outside it, where its commands can read them and not change them.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use longarm_proto::SkillOffer;
use longarm_toolspec::skills::{is_name, named_at};

#[derive(Clone, Debug)]
pub struct Shelf {
    folder: PathBuf,
}

impl Shelf {
    pub fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Holds a folder for each skill.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether a text that starts with `/mnt/skills` means this shelf. If not, it means the workspace's own
    /// `skills` folder. Blocks.
    pub fn serves(&self, text: &str, workspace: &Path) -> bool {
        match named_at(text) {
            Some("") => !workspace.join("skills").exists() && !self.names().is_empty(),
            Some(name) => is_name(name) && self.folder.join(name).is_dir(),
            None => false,
        }
    }

    /// Whether this very version of a skill is here. Blocks.
    pub fn has(&self, name: &str, digest: &str) -> bool {
        is_name(name)
            && fs::read_to_string(self.digests().join(name)).is_ok_and(|found| found == digest)
            && self.folder.join(name).is_dir()
    }

    pub(super) fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    /// Replaces a skill. Its digest is written last, so one that a crash cut short is offered again.
    pub(super) fn put(&self, offer: &SkillOffer, content: &Path) -> io::Result<()> {
        let staged = self.folder.with_file_name("skill-staged");
        absent(fs::remove_dir_all(&staged))?;
        fs::create_dir(&staged)?;
        for file in &offer.files {
            let path = staged.join(&file.path);
            fs::create_dir_all(path.parent().unwrap_or(&staged))?;
            fs::copy(content.join(&file.sha256), &path)?;
            crate::platform::set_mode(&path, if file.executable { 0o755 } else { 0o644 })?;
        }
        self.remove(&offer.name)?;
        fs::rename(&staged, self.folder.join(&offer.name))?;
        fs::create_dir_all(self.digests())?;
        fs::write(self.digests().join(&offer.name), &offer.digest)
    }

    pub(super) fn remove(&self, name: &str) -> io::Result<()> {
        absent(fs::remove_file(self.digests().join(name)))?;
        absent(fs::remove_dir_all(self.folder.join(name)))
    }

    fn digests(&self) -> PathBuf {
        self.folder.with_file_name("skill-digests")
    }
}

fn absent(removal: io::Result<()>) -> io::Result<()> {
    removal.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
