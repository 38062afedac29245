//! The folder in which an agent keeps its files: its persona, its skills and its memory.

use std::path::Path;

use crate::{
    LocalWorkspace, Origin, document::Key, files, memory, reader::Reader, skills, variables::literal,
};

/// longarm reads these, USER.md and HEARTBEAT.md from the top of a workspace.
const PERSONA: [&str; 4] = ["IDENTITY.md", "SOUL.md", "AGENTS.md", "TOOLS.md"];
const MAX_PERSONA_BYTES: usize = 32 << 10;
pub(crate) const DATABASE: &str = "conversations, schedules and links to chats in a database are not read";

/// Takes a folder's skills and memory, once.
pub(crate) fn belongings(reader: &mut Reader<'_>, folder: &Path) {
    let Some(top) = reader.visit(folder) else { return };
    for place in ["skills", ".claude/skills", ".agents/skills"] {
        skills::read(reader, &top.join(place), &top);
    }
    memory::read(reader, &top);
    for name in ["memory.db", "babyclaw.db", "data/babyclaw.db"] {
        reader.leave_file(&top.join(name), DATABASE);
    }
    for name in ["BOOTSTRAP.md", "projects.json", "self_model.json", "session_todos.json", "soma"] {
        reader.leave_file(&top.join(name), "longarm has nothing like it");
    }
}

/// Any repository may have an AGENTS.md, so that alone is no sign of an agent's own folder.
pub(crate) fn has_persona(folder: &Path) -> bool {
    ["IDENTITY.md", "SOUL.md", "USER.md", "HEARTBEAT.md"].iter().any(|name| folder.join(name).is_file())
}

/// Has the local executor work in `folder`, whose files then instruct the agent as they did. Where it cannot,
/// their text is carried over. `key` is the setting that names the folder.
pub(crate) fn adopt(reader: &mut Reader<'_>, folder: &Path, key: Option<&Key<'_>>) {
    let Some(top) = folder.canonicalize().ok().filter(|top| top.is_dir()) else {
        return key.into_iter().for_each(|key| key.leave("there is no such folder on this machine"));
    };
    let own_home = reader.locate("~", &top);
    let obstacle = match &reader.destination.workspace {
        _ if own_home.canonicalize().is_ok_and(|home| home.starts_with(&top)) || top.parent().is_none() => {
            "it holds your whole home folder. Choose a smaller `local_executor.workspace`"
        }
        LocalWorkspace::NoExecutor => "this home has no local executor. Set `workspace` in executor.yaml",
        LocalWorkspace::At(own) if own.canonicalize().ok().as_ref() != Some(&top) => {
            "the local executor has another workspace. --force replaces it"
        }
        LocalWorkspace::At(own) => return work_in(reader, &top, own, key),
        LocalWorkspace::Open => return work_in(reader, &top, &top, key),
    };
    key.into_iter().for_each(|key| key.leave(obstacle));
    copy_persona(reader, &top);
}

fn work_in(reader: &mut Reader<'_>, top: &Path, spelling: &Path, key: Option<&Key<'_>>) {
    let read = PERSONA.iter().chain(&["USER.md", "HEARTBEAT.md"]).map(|name| top.join(name));
    let read = read.filter(|file| file.is_file()).map(|file| Origin::of_file(&file));
    let from = key.filter(|key| key.is_given()).map(Key::origin).into_iter().chain(read).collect();
    let value = literal(&spelling.to_string_lossy()).into();
    if let Some(setting) = reader.put(&["local_executor", "workspace"], value, from) {
        setting.warn(format!(
            "The agent now works in {}, wherever you run `longarm`, and can read and change every file there. \
             Keep that folder.",
            top.display()
        ));
    }
}

fn copy_persona(reader: &mut Reader<'_>, top: &Path) {
    let (mut texts, mut from) = (Vec::new(), Vec::new());
    for file in PERSONA.map(|name| top.join(name)) {
        if let Some(text) = instructions(reader, &file, top) {
            texts.push(text);
            from.push(Origin::of_file(&file));
        }
    }
    if !texts.is_empty() {
        reader.put(&["agents", "default", "instructions"], texts.join("\n\n").into(), from);
    }
    memory::user(reader, top);
    reader.leave_file(&top.join("HEARTBEAT.md"), "it is read from an executor's workspace. Copy it there");
}

/// A file's text, as an agent's `instructions`.
pub(crate) fn instructions(reader: &mut Reader<'_>, file: &Path, top: &Path) -> Option<String> {
    let text = reader.text(file, top)?;
    if text.len() > MAX_PERSONA_BYTES {
        let reason = format!("{} is over {} KiB", files::name(file), MAX_PERSONA_BYTES >> 10);
        reader.leave_file(file, &reason);
        return None;
    }
    Some(literal(text.trim()))
}
