//! A skill's folder, read whole so that it can be put somewhere else.

use std::{collections::BTreeMap, path::Path};

use super::{
    SkillsConfig, folder,
    front::{self, Front},
    library,
    package::{Content, Package},
};

#[derive(Clone, Debug)]
pub struct SkillCopy {
    pub name: String,
    /// The variables that it requires.
    pub variables: Vec<String>,
    /// By path.
    pub files: BTreeMap<String, Content>,
}

impl SkillCopy {
    /// Takes the files that an executor would be sent. Blocks.
    pub fn of_folder(path: &Path, config: &SkillsConfig) -> Result<Self, String> {
        let skill = library::read(path, config)?;
        let read = |file: String| folder::read(path, &file, config.max_bytes).map(|content| (file, content));
        let files = folder::paths(path, config)?.into_iter().map(read).collect::<Result<_, _>>()?;
        Ok(Self::new(skill.name, skill.front, files))
    }

    /// A skill that is only its `SKILL.md`. It goes by `name` unless that gives one.
    pub fn of_text(name: &str, text: String) -> Result<Self, String> {
        let content = Content { bytes: text.into_bytes(), executable: false };
        let package = Package { files: [(front::FILE.into(), content)].into() };
        let mut front = package.front()?;
        Ok(Self::new(front.settle_name(name)?, front, package.files))
    }

    fn new(name: String, front: Front, files: BTreeMap<String, Content>) -> Self {
        Self { name, variables: front.requires.variables, files }
    }
}
