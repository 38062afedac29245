//! The skills in the home folder and in the database, as one set. It is read afresh for each use, so a
//! change holds at once on every replica.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use longarm_store::{NewSkill, SkillFile, SkillStored, StoreError, StoredSkill};
use longarm_toolspec::{
    nearest,
    skills::{is_name, is_path},
};

use super::{
    SkillError, Skills, SkillsConfig,
    archive::{self, Root},
    blocking, folder,
    front::{self, Front},
    one_line,
    package::{Content, Package, digest_of, document},
};

const MAX_SUGGESTED: usize = 20;

#[derive(Clone, Debug)]
pub struct Skill {
    pub name: String,
    pub project: Option<String>,
    pub front: Front,
    /// Its folder's path, `added`, or `clawhub:` and what was installed.
    pub origin: String,
    /// `None` if it is in the database.
    folder: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct BrokenSkill {
    pub name: String,
    pub origin: String,
    pub problem: String,
}

#[derive(Clone, Debug, Default)]
pub struct SkillListing {
    /// In the order of their names.
    pub skills: Vec<Skill>,
    pub broken: Vec<BrokenSkill>,
}

impl SkillListing {
    /// By its name, or else by what its front matter or its folder calls it.
    pub fn find(&self, name: &str) -> Result<&Skill, SkillError> {
        let name = name.trim();
        let also_called = |skill: &&Skill| {
            let folder = skill.folder.as_ref().and_then(|folder| folder.file_name()?.to_str());
            [&skill.name, &skill.front.name]
                .into_iter()
                .map(String::as_str)
                .chain(folder)
                .any(|other| !other.is_empty() && other.eq_ignore_ascii_case(name))
        };
        let found = self.skills.iter().find(|skill| skill.name == name);
        if let Some(skill) = found.or_else(|| self.skills.iter().find(also_called)) {
            return Ok(skill);
        }
        Err(match self.broken.iter().find(|broken| broken.name == name) {
            Some(broken) => SkillError::NotFound(format!("the skill {name:?} is broken: {}", broken.problem)),
            None => SkillError::NotFound(format!(
                "there is no skill {:?}{}",
                one_line(name, 100),
                self.suggest(name)
            )),
        })
    }

    fn suggest(&self, wanted: &str) -> String {
        let (wanted, names) = (wanted.to_lowercase(), self.skills.iter().map(|skill| skill.name.as_str()));
        let near = nearest(&wanted, names.clone());
        let words = || wanted.split(|it: char| !it.is_alphanumeric()).filter(|word| word.len() > 2).take(20);
        let alike = self.skills.iter().filter(|skill| {
            let about = format!("{} {}", skill.name, skill.front.description).to_lowercase();
            near == Some(&skill.name) || words().any(|word| about.contains(word))
        });
        let alike = alike.map(|it| format!("\n  {}: {}", it.name, one_line(&it.front.description, 200)));
        match alike.take(MAX_SUGGESTED).collect::<String>() {
            _ if self.skills.is_empty() => {
                "\n  `longarm skills add` and `longarm skills install` add one.".into()
            }
            alike if alike.is_empty() => {
                format!("\n  There are: {}", one_line(&Vec::from_iter(names).join(" "), 1000))
            }
            alike => format!(". These come close:{alike}"),
        }
    }
}

impl Skills {
    /// What is seen from `projects`, which are given nearest first. Of two skills with one name, the one in
    /// the nearer scope wins, and within a scope the one in the home folder.
    pub async fn list(&self, projects: &[String]) -> Result<SkillListing, StoreError> {
        let mut stored = self.executors.store.skills().await?;
        let scopes: Vec<_> = projects.iter().cloned().map(Some).chain([None]).collect();
        let (home, config) = (self.home.clone(), self.config.clone());
        Ok(blocking(move || {
            let (mut skills, mut broken) = (BTreeMap::<String, Skill>::new(), Vec::new());
            for project in scopes {
                let above =
                    project.as_ref().map_or(home.to_path_buf(), |name| home.join("projects").join(name));
                let own = stored.extract_if(.., |it| it.project == project.as_deref().unwrap_or_default());
                for found in scan(&above.join("skills"), &config).into_iter().chain(own.map(restore)) {
                    match found.map(|skill| Skill { project: project.clone(), ..skill }) {
                        Ok(skill) if let Some(first) = skills.get_mut(&skill.name) => {
                            first
                                .front
                                .warnings
                                .push(format!("it hides another of its name ({})", skill.origin));
                        }
                        Ok(skill) => drop(skills.insert(skill.name.clone(), skill)),
                        Err(problem) => broken.push(problem),
                    }
                }
            }
            SkillListing { skills: skills.into_values().collect(), broken }
        })
        .await)
    }

    /// A skill's files as they are now, in the order of their paths.
    pub async fn files(&self, skill: &Skill) -> Result<Vec<SkillFile>, SkillError> {
        let Some(folder) = skill.folder.clone() else {
            let project = skill.project.as_deref().unwrap_or_default();
            return Ok(self.executors.store.skill_files(project, &skill.name).await?);
        };
        let config = self.config.clone();
        let described = blocking(move || {
            let describe = |path: &String| Ok(folder::read(&folder, path, config.max_bytes)?.describe(path));
            folder::paths(&folder, &config)?.iter().map(describe).collect::<Result<_, String>>()
        });
        described.await.map_err(|why| skill.broken(&why))
    }

    pub(super) async fn content(&self, skill: &Skill, file: &SkillFile) -> Result<Vec<u8>, SkillError> {
        let Some(folder) = skill.folder.clone() else {
            let content = self.executors.store.skill_content(&file.sha256).await?;
            return content.ok_or_else(|| skill.broken("it was replaced or removed just now"));
        };
        let (path, limit) = (file.path.clone(), self.config.max_bytes);
        Ok(blocking(move || folder::read(&folder, &path, limit))
            .await
            .map_err(|why| skill.broken(&why))?
            .bytes)
    }

    /// What follows the front matter.
    pub async fn instructions(&self, skill: &Skill, files: &[SkillFile]) -> Result<String, SkillError> {
        let path = document(files.iter().map(|file| file.path.as_str())).ok();
        let file = files.iter().find(|file| Some(&*file.path) == path);
        let bytes = self.content(skill, file.ok_or_else(|| skill.broken("its SKILL.md has gone"))?).await?;
        Ok(front::parse(&bytes).map_err(|why| skill.broken(&why))?.1)
    }

    /// Stores a skill that came as a ZIP or as a lone `SKILL.md`.
    pub async fn add(
        &self,
        upload: Vec<u8>,
        project: Option<&str>,
        replace: bool,
    ) -> Result<Skill, SkillError> {
        let config = self.config.clone();
        let read = blocking(move || {
            let (package, folder) = if archive::is_zip(&upload) {
                archive::unpack(&upload, Root::Top, &config)?
            } else {
                let files = [(front::FILE.into(), Content { bytes: upload, executable: false })].into();
                (Package { files }, String::new())
            };
            let mut front = package.front()?;
            Ok((front.settle_name(&folder)?, front, package))
        });
        let (name, front, package) = read
            .await
            .map_err(|why: String| SkillError::Invalid(format!("the skill was not added: {why}")))?;
        self.keep(Skill::stored(name, project, front, "added".into()), package, replace).await
    }

    pub(super) async fn keep(
        &self,
        mut skill: Skill,
        package: Package,
        replace: bool,
    ) -> Result<Skill, SkillError> {
        let (manifest, package) = blocking(move || (package.manifest(), package)).await;
        let (name, max_skills) = (skill.name.clone(), self.config.max_skills);
        let stored = StoredSkill {
            project: skill.project.clone().unwrap_or_default(),
            name: name.clone(),
            front: serde_json::json!(skill.front).to_string(),
            origin: skill.origin.clone(),
        };
        let files = manifest.iter().zip(package.files.values().map(|it| it.bytes.as_slice())).collect();
        let new = NewSkill { skill: &stored, digest: &digest_of(&manifest), files, replace, max_skills };
        match self.executors.store.put_skill(new).await? {
            SkillStored::Stored => {}
            SkillStored::NameTaken => return Err(name_taken(&name)),
            SkillStored::TooMany => {
                return Err(SkillError::Conflict(format!(
                    "{max_skills} skills are installed (`tools.skills.max_skills`)\n  Remove one first."
                )));
            }
        }
        let seen = self.list(skill.project.as_slice()).await?.skills;
        let hiding = seen.iter().filter(|seen| seen.name == name && seen.folder.is_some());
        skill.front.warnings.extend(hiding.map(|seen| format!("the one in {} is used instead", seen.origin)));
        Ok(skill)
    }

    pub async fn remove(&self, name: &str, project: Option<&str>) -> Result<(), SkillError> {
        if let Some(project) = project.filter(|project| !is_path(project)) {
            return Err(SkillError::NotFound(format!("there is no project {project:?}")));
        }
        if is_name(name) && self.executors.store.remove_skill(project.unwrap_or_default(), name).await? {
            return Ok(());
        }
        let listing = self.list(&Vec::from_iter(project.map(String::from))).await?;
        let in_folder =
            |origin| SkillError::Conflict(format!("the skill {name:?} is a folder\n  Delete {origin}."));
        if let Some(broken) = listing.broken.iter().find(|broken| broken.name == name) {
            return Err(in_folder(&broken.origin));
        }
        Err(match listing.find(name)? {
            Skill { folder: Some(_), origin, .. } => in_folder(origin),
            Skill { name, project, .. } => SkillError::NotFound(format!(
                "it is installed as {name:?}, {}",
                project.as_ref().map_or("in no project".into(), |it| format!("in the project {it:?}"))
            )),
        })
    }
}

impl Skill {
    pub(super) fn stored(name: String, project: Option<&str>, front: Front, origin: String) -> Self {
        Self { name, project: project.map(Into::into), front, origin, folder: None }
    }

    fn broken(&self, why: &str) -> SkillError {
        SkillError::Invalid(format!("the skill {:?} cannot be used: {why}", self.name))
    }
}

pub(super) fn name_taken(name: &str) -> SkillError {
    SkillError::Conflict(format!("a skill named {name:?} is already installed\n  `force` replaces it."))
}

fn restore(StoredSkill { name, front, origin, .. }: StoredSkill) -> Result<Skill, BrokenSkill> {
    match serde_json::from_str(&front) {
        Ok(front) => Ok(Skill::stored(name, None, front, origin)),
        Err(error) => {
            Err(BrokenSkill { name, origin, problem: format!("its record cannot be read: {error}") })
        }
    }
}

/// Each folder in `skills`. Blocks.
fn scan(skills: &Path, config: &SkillsConfig) -> Vec<Result<Skill, BrokenSkill>> {
    let broken = |path: &Path, problem| BrokenSkill {
        name: path.file_name().unwrap_or_default().to_string_lossy().into(),
        origin: path.display().to_string(),
        problem,
    };
    let entries = match fs::read_dir(skills) {
        Ok(entries) => {
            entries.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        }
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Vec::new(),
        Err(error) => return vec![Err(broken(skills, format!("the folder cannot be read: {error}")))],
    };
    let mut folders: Vec<_> = entries.map(|entry| entry.path()).filter(|path| !path.is_file()).collect();
    folders.sort();
    let beyond = folders.split_off(folders.len().min(config.max_skills as usize)).len();
    let beyond =
        (beyond > 0).then(|| format!("{beyond} more folders were not read (`tools.skills.max_skills`)"));
    let read = folders.iter().map(|path| read(path, config).map_err(|problem| broken(path, problem)));
    read.chain(beyond.map(|problem| Err(broken(skills, problem)))).collect()
}

pub(super) fn read(path: &Path, config: &SkillsConfig) -> Result<Skill, String> {
    let paths = folder::paths(path, config)?;
    let file = folder::read(path, document(paths.iter().map(String::as_str))?, front::MAX_FILE_BYTES as u64)?;
    let (mut front, _) = front::parse(&file.bytes)?;
    let name = front.settle_name(&path.file_name().unwrap_or_default().to_string_lossy())?;
    Ok(Skill { name, project: None, front, origin: path.display().to_string(), folder: Some(path.into()) })
}
