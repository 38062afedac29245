//! Copies a plan's skills into the home folder.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use longarm_import::Skill;
use longarm_tools::{SkillCopy, SkillsConfig};

use super::{
    Mode,
    report::{Change, Outcome, Report, Sort},
};

pub fn copy(skills: &[Skill], home: &Path, config: &SkillsConfig, mode: Mode, report: &mut Report) {
    for Skill { copy, from } in skills {
        let outcome = copy_one(copy, &home.join("skills"), config, mode);
        if matches!(outcome, Ok(Change::Added | Change::Replaced)) {
            report.warn(
                "A skill instructs the agent, and may bring scripts. `longarm skills show NAME` prints one.",
            );
        }
        if outcome == Ok(Change::Replaced) && !mode.dry_run {
            report.warn("A skill that was replaced is kept as skills/.NAME.old in the home folder.");
        }
        report.record(Sort::Skill, copy.name.clone(), from, outcome);
    }
}

fn copy_one(skill: &SkillCopy, skills: &Path, config: &SkillsConfig, mode: Mode) -> Outcome {
    let folder = skills.join(&skill.name);
    let change = match SkillCopy::of_folder(&folder, config) {
        Ok(here) if here.files == skill.files => return Ok(Change::Unchanged),
        _ if folder.symlink_metadata().is_err() => Change::Added,
        _ if mode.force => Change::Replaced,
        _ => return Err(format!("{} is another skill of this name. --force replaces it", folder.display())),
    };
    if !mode.dry_run {
        write(skill, skills, change)
            .map_err(|error| format!("cannot write {}: {error}", folder.display()))?;
    }
    Ok(change)
}

/// The skill appears whole or not at all. The coordinator passes over folders whose names start with a dot.
fn write(skill: &SkillCopy, skills: &Path, change: Change) -> io::Result<()> {
    fs::create_dir_all(skills)?;
    let staged = tempfile::Builder::new().prefix(".import-").tempdir_in(skills)?;
    for (path, content) in &skill.files {
        let path = staged.path().join(path);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mode = if content.executable { 0o700 } else { 0o600 };
        let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
        file.write_all(&content.bytes)?;
        file.sync_all()?;
    }
    let folder = skills.join(&skill.name);
    if change == Change::Replaced {
        let old = skills.join(format!(".{}.old", skill.name));
        if let Ok(older) = old.symlink_metadata() {
            if older.is_dir() { fs::remove_dir_all(&old) } else { fs::remove_file(&old) }?;
        }
        fs::rename(&folder, old)?;
    }
    fs::rename(staged.path(), folder)
}
