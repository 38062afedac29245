//! A whole skill in memory, and the hashes that identify it.

use std::collections::BTreeMap;

use longarm_store::SkillFile;
use ring::digest::{SHA256, digest};

use super::front::{self, Front};

#[derive(Clone, Debug, Default)]
pub(super) struct Package {
    /// By path.
    pub files: BTreeMap<String, Content>,
}

/// One file of a skill.
#[derive(Clone, Debug, PartialEq)]
pub struct Content {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

impl Package {
    pub fn front(&self) -> Result<Front, String> {
        let path = document(self.files.keys().map(String::as_str))?;
        Ok(front::parse(&self.files[path].bytes)?.0)
    }

    /// In the order of [`Self::files`].
    pub fn manifest(&self) -> Vec<SkillFile> {
        self.files.iter().map(|(path, content)| content.describe(path)).collect()
    }
}

impl Content {
    pub fn describe(&self, path: &str) -> SkillFile {
        let (sha256, size) = (sha256(&self.bytes), self.bytes.len() as u64);
        SkillFile { path: path.into(), sha256, size, executable: self.executable }
    }
}

/// The path of `SKILL.md`, in whichever case it is spelt.
pub(super) fn document<'a>(paths: impl Iterator<Item = &'a str>) -> Result<&'a str, String> {
    paths
        .filter(|path| path.eq_ignore_ascii_case(front::FILE))
        .min()
        .ok_or_else(|| "it has no SKILL.md".into())
}

/// What editors, interpreters and version control leave in a folder.
pub(super) fn is_litter(name: &str) -> bool {
    matches!(name, ".git" | ".DS_Store" | "__pycache__" | "__MACOSX" | ".clawhub" | ".venv")
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

/// Changes when any file's path, content or mode does.
pub(super) fn digest_of(files: &[SkillFile]) -> String {
    let lines = files.iter().map(|file| format!("{} {} {}\n", file.sha256, file.executable, file.path));
    sha256(lines.collect::<String>().as_bytes())
}
