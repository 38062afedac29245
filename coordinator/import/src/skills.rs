//! Skills: folders with a `SKILL.md`, and Bumblebee's lone Markdown files.

use std::path::Path;

use longarm_tools::SkillCopy;
use serde_json::json;

use crate::{Origin, Skill, document::Key, files, reader::Reader};

/// DeerFlow keeps its skills in `custom` and `public`, and those may have folders of their own.
const MAX_DEPTH: u32 = 3;
const MAX_DESCRIPTION_CHARS: usize = 200;
/// Where DeerFlow's skills say that their files are.
const THEIR_MOUNTS: [&str; 2] = ["/mnt/skills/public/", "/mnt/skills/custom/"];

/// Reads a block of `NAME: {enabled}`. It comes before the skills themselves.
pub(crate) fn note_switches(reader: &mut Reader<'_>, entries: &Key<'_>) {
    for entry in entries.entries() {
        let enabled = entry.get("enabled");
        if enabled.is_given() && enabled.flag() != Some(true) {
            reader.disabled_skills.insert(entry.name().into());
            entry.leave("the skill is switched off, so it is not copied");
        } else {
            entry.leave("no skill of this name was copied");
        }
    }
}

/// The entries of that block whose skills were copied, each with the variables that its skill requires.
pub(crate) fn cite_switches<'a>(reader: &mut Reader<'_>, entries: &Key<'a>) -> Vec<(Key<'a>, Vec<String>)> {
    let with_skill = |entry: Key<'a>| {
        let is_named =
            |it: &&mut Skill| it.copy.name == entry.name() || it.from[0].file.ends_with(entry.name());
        let skill = reader.plan.skills.iter_mut().find(is_named)?;
        let enabled = entry.get("enabled");
        skill.from.extend(enabled.is_given().then(|| enabled.origin()));
        entry.leave("longarm has no such setting");
        Some((entry, skill.copy.variables.clone()))
    };
    entries.entries().into_iter().filter_map(with_skill).collect()
}

/// Takes every skill under `folder`, which is in `top`.
pub(crate) fn read(reader: &mut Reader<'_>, folder: &Path, top: &Path) {
    if reader.is_within(folder, top) {
        walk(reader, folder, top, 0);
    }
}

/// Returns whether anything was found, even what could not be taken.
fn walk(reader: &mut Reader<'_>, folder: &Path, top: &Path, depth: u32) -> bool {
    if reader.visit(folder).is_none() {
        return true;
    }
    let entries = reader.list(folder, top);
    if entries.iter().any(|path| files::name(path).eq_ignore_ascii_case("SKILL.md")) {
        take_folder(reader, folder);
        return true;
    }
    let mut found = false;
    for path in entries {
        if path.is_dir() && depth < MAX_DEPTH {
            let is_accounted_for = !reader.is_within(&path, top) || walk(reader, &path, top, depth + 1);
            if !is_accounted_for && depth == 0 {
                reader.leave_file(&path, "it has no SKILL.md");
            }
            found |= is_accounted_for;
        } else if depth == 0 && files::ends_in(&path, &["md"]) && files::stem(&path) != "README" {
            let Some(text) = reader.text(&path, top) else { continue };
            add(reader, &path, of_markdown(&files::stem(&path), text));
        } else if depth == 0 {
            reader.leave_file(&path, "it is not a skill");
        }
    }
    found
}

fn take_folder(reader: &mut Reader<'_>, folder: &Path) {
    let read = SkillCopy::of_folder(folder, &reader.destination.skills).map(|mut copy| {
        let own = THEIR_MOUNTS.map(|mount| format!("{mount}{}/", files::name(folder)));
        for content in copy.files.values_mut() {
            let Ok(text) = str::from_utf8(&content.bytes) else { continue };
            let ours = format!("/mnt/skills/{}/", copy.name);
            let text = own.iter().fold(text.to_owned(), |text, theirs| text.replace(theirs, &ours));
            content.bytes =
                THEIR_MOUNTS.iter().fold(text, |text, it| text.replace(it, "/mnt/skills/")).into();
        }
        copy
    });
    let Some(copy) = add(reader, folder, read) else { return };
    // Only the folders that gave files are looked at, which keeps out of `.git` and its like.
    let mut folders =
        Vec::from_iter(copy.files.keys().filter_map(|file| Some(folder.join(file).parent()?.into())));
    folders.sort();
    folders.dedup();
    let listed = folders.iter().flat_map(|it: &std::path::PathBuf| files::list(it).unwrap_or_default());
    let is_odd = |path: &Path| path.symlink_metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
    let was_taken = |path: &Path| {
        path.strip_prefix(folder).is_ok_and(|it| copy.files.contains_key(&*it.to_string_lossy()))
    };
    for path in Vec::from_iter(listed.filter(|path| is_odd(path) && !was_taken(path))) {
        reader.leave_file(&path, "it is neither a regular file nor a link to one of the same skill");
    }
}

/// A text with no front matter is described by its first line.
fn of_markdown(name: &str, text: String) -> Result<SkillCopy, String> {
    if text.trim_start().starts_with("---") {
        return SkillCopy::of_text(name, text);
    }
    let mut lines = text.lines().map(|line| line.trim_matches(['#', ' ', '\t']));
    let first = lines.find(|line| !line.is_empty()).unwrap_or(name);
    let description = String::from_iter(first.chars().take(MAX_DESCRIPTION_CHARS));
    let name = crate::values::plain_name(name);
    SkillCopy::of_text(
        &name,
        format!("---\nname: {}\ndescription: {}\n---\n{text}", json!(name), json!(description)),
    )
}

fn add<'a>(
    reader: &'a mut Reader<'_>,
    path: &Path,
    read: Result<SkillCopy, String>,
) -> Option<&'a SkillCopy> {
    let limit = reader.destination.skills.max_skills as usize;
    let checked = read.and_then(|copy| {
        let twin = reader.plan.skills.iter().find(|skill| skill.copy.name == copy.name);
        if [&copy.name, &files::name(path)].iter().any(|name| reader.disabled_skills.contains(*name)) {
            Err("it is switched off. `longarm skills add` takes it".into())
        } else if let Some(twin) = twin {
            Err(format!("{} has the same name", twin.from[0]))
        } else if reader.plan.skills.len() >= limit {
            Err(format!("a folder holds at most {limit} skills (`tools.skills.max_skills`)"))
        } else {
            Ok(copy)
        }
    });
    let copy = checked.map_err(|why| reader.leave_file(path, why.trim_end_matches('.'))).ok()?;
    if !reader.hold(copy.files.values().map(|file| file.bytes.len()).sum(), path) {
        return None;
    }
    reader.plan.skills.push(Skill { copy, from: vec![Origin::of_file(path)] });
    reader.plan.skills.last().map(|skill| &skill.copy)
}
