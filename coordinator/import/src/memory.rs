//! Memory files: MEMORY.md, daily notes, knowledge.md, journal.md, state documents and DeerFlow's memory.json.

use std::path::Path;

use longarm_memory::markdown;
use longarm_store::MemoryKind;
use serde_json::Value;

use crate::{Note, Origin, files, reader::Reader};

const MAX_NOTES: usize = 20_000;
const MAX_NAME_BYTES: usize = 400;
const MAX_DEPTH: u32 = 8;
const SUMMARIES: [(&str, &str); 6] = [
    ("workContext", "Work context"),
    ("personalContext", "Personal context"),
    ("topOfMind", "Top of mind"),
    ("recentMonths", "Recent months"),
    ("earlierContext", "Earlier context"),
    ("longTermBackground", "Long-term background"),
];

/// Takes the memory files at the top of a folder, which is free of links.
pub(crate) fn read(reader: &mut Reader<'_>, top: &Path) {
    each(reader, &top.join("MEMORY.md"), top, &mut |_, text| {
        Ok(vec![(MemoryKind::Memory, "profile".into(), text)])
    });
    each(reader, &top.join("knowledge.md"), top, &mut |_, text| Ok(knowledge(&text)));
    each(reader, &top.join("journal.md"), top, &mut |_, text| Ok(journal(&text)));
    below(reader, &top.join("memory"), top, "md", 0, &mut |name, text| Ok(vec![daily(name, text)]));
    below(reader, &top.join("relationships"), top, "md", 0, &mut |name, text| {
        Ok(vec![(MemoryKind::Knowledge, format!("Relationship: {name}"), text)])
    });
    for state in [".babyclaw/state", ".simpleclaw/state"] {
        below(reader, &top.join(state), top, "json", 0, &mut |name, text| state_value(name, &text));
    }
    facts(reader, &top.join("memory.json"), top);
}

/// DeerFlow's summaries and facts.
pub(crate) fn facts(reader: &mut Reader<'_>, file: &Path, top: &Path) {
    each(reader, file, top, &mut |_, text| {
        let all: Value = serde_json::from_str(&text).map_err(|error| format!("it is not JSON: {error}"))?;
        let summaries = SUMMARIES.iter().filter_map(|(key, title)| {
            let found = ["user", "userContext", "history"].iter().find_map(|block| all[block].get(key))?;
            let summary = found.as_str().or(found["summary"].as_str())?;
            Some((MemoryKind::Knowledge, (*title).to_owned(), summary.to_owned()))
        });
        let facts = all["facts"].as_array().into_iter().flatten().filter_map(|fact| {
            let title =
                fact["category"].as_str().map_or("Facts".into(), |category| format!("Facts: {category}"));
            Some((MemoryKind::Knowledge, title, format!("- {}", fact.as_str().or(fact["content"].as_str())?)))
        });
        Ok(summaries.chain(facts).collect())
    });
}

/// What the agent knows of its user, where no workspace holds the file.
pub(crate) fn user(reader: &mut Reader<'_>, top: &Path) {
    let as_section = &mut |_: &str, text| Ok(vec![(MemoryKind::Knowledge, "About the user".into(), text)]);
    each(reader, &top.join("USER.md"), top, as_section);
}

/// A kind, a name and a text.
type Item = (MemoryKind, String, String);
/// Cuts a file, given by its name and its text, into items.
type Cut<'a> = &'a mut dyn FnMut(&str, String) -> Result<Vec<Item>, String>;

fn each(reader: &mut Reader<'_>, file: &Path, top: &Path, cut: Cut<'_>) {
    let Some(text) = reader.text(file, top) else { return };
    let items = cut(&files::stem(file), text).map(|mut items| {
        items.retain(|(_, _, text)| !text.trim().is_empty());
        items
    });
    match items {
        Ok(items) if items.is_empty() => reader.leave_file(file, "it holds nothing to remember"),
        Ok(items) if reader.plan.notes.len() + items.len() > MAX_NOTES => {
            reader.leave_file(file, &format!("one import takes at most {MAX_NOTES} items of memory"));
        }
        Ok(items) => gathered(items).into_iter().for_each(|item| add(reader, file, item)),
        Err(why) => reader.leave_file(file, &why),
    }
}

/// Each file with this ending, named by its path under `folder`.
fn below(reader: &mut Reader<'_>, folder: &Path, top: &Path, ending: &str, depth: u32, cut: Cut<'_>) {
    for path in reader.list(folder, top) {
        if path.is_dir() && !path.is_symlink() && depth < MAX_DEPTH {
            let above = files::name(&path);
            below(reader, &path, top, ending, depth + 1, &mut |name, text| {
                cut(&format!("{above}/{name}"), text)
            });
        } else if files::ends_in(&path, &[ending]) {
            each(reader, &path, top, cut);
        } else if ending != "md" || !files::ends_in(&path, &["py", "pyc", "ts", "js", "rs", "go"]) {
            reader.leave_file(&path, &format!("only .{ending} files are read here"));
        }
    }
}

/// Joins the items that share a name.
fn gathered(items: Vec<Item>) -> Vec<Item> {
    let (mut joined, mut places) = (Vec::<Item>::new(), std::collections::HashMap::new());
    for (kind, name, text) in items {
        let name = Vec::from_iter(name.split(char::is_control).flat_map(str::split_whitespace)).join(" ");
        let name = name[..name.floor_char_boundary(MAX_NAME_BYTES)].trim_end().to_owned();
        let at = *places.entry(name.clone()).or_insert(joined.len());
        match joined.get_mut(at) {
            Some((_, _, known)) if *known == text => {}
            Some((_, _, known)) => *known += &format!("\n{text}"),
            None => joined.push((kind, name, text)),
        }
    }
    joined
}

/// A text that is too long for one item goes on in further ones.
fn add(reader: &mut Reader<'_>, file: &Path, (kind, name, text): Item) {
    if let Some(twin) = reader.plan.notes.iter().find(|note| note.kind == kind && note.name == name) {
        let reason = format!("{} also has the {} {name:?}", twin.from, kind.as_str());
        return reader.leave_file(file, &reason);
    }
    let limit = if kind == MemoryKind::State { usize::MAX } else { reader.destination.max_item_bytes };
    for (index, piece) in pieces(text.trim(), limit).into_iter().enumerate() {
        let (kind, name) = match (index + 1, kind) {
            (1, _) => (kind, name.clone()),
            (part, MemoryKind::Memory) => (MemoryKind::Knowledge, format!("MEMORY.md, part {part}")),
            (part, _) => (kind, format!("{name}, part {part}")),
        };
        reader.plan.notes.push(Note { kind, name, markdown: piece.into(), from: Origin::of_file(file) });
    }
}

fn pieces(mut text: &str, limit: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    while text.len() > limit {
        let most = text.floor_char_boundary(limit).max(text.ceil_char_boundary(1));
        let (piece, rest) = text.split_at(text[..most].rfind('\n').unwrap_or(most));
        pieces.push(piece.trim_end());
        text = rest.trim_start();
    }
    pieces.extend((!text.is_empty()).then_some(text));
    pieces
}

/// The text before each line that `starts` something, outside code. The first has no such line.
fn sections(text: &str, starts: fn(&str) -> bool) -> Vec<(&str, String)> {
    let (mut sections, mut in_code) = (vec![("", String::new())], false);
    for line in text.lines() {
        in_code ^= line.trim_start().starts_with("```");
        match sections.last_mut() {
            Some((_, body)) if in_code || !starts(line.trim()) => body.extend([line, "\n"]),
            _ => sections.push((line.trim(), String::new())),
        }
    }
    sections
}

fn is_heading(line: &str) -> bool {
    line.starts_with("##") && !line.starts_with("###")
}

/// Whether a text is more than a title.
fn says_something(text: &str) -> bool {
    text.lines().any(|line| !line.trim().is_empty() && !line.starts_with("# "))
}

fn knowledge(text: &str) -> Vec<Item> {
    let all = sections(text, is_heading).into_iter().filter(|(_, body)| says_something(body));
    all.map(|(heading, body)| {
        let (name, body) = markdown::section(heading.trim_start_matches('#'), body.trim());
        (MemoryKind::Knowledge, if name.is_empty() { "Notes".into() } else { name }, body)
    })
    .collect()
}

/// An entry is named by its text, so the same one is never stored twice. Its heading stays, for its date.
fn journal(text: &str) -> Vec<Item> {
    let all = sections(text, |line| is_heading(line) || line == "---").into_iter();
    let entries = all.map(|(heading, body)| format!("{}\n{body}", heading.trim_start_matches(['#', '-'])));
    let entries = entries.filter(|entry| says_something(entry)).map(|entry| entry.trim().to_owned());
    entries
        .map(|entry| {
            let day = day(entry.lines().next().unwrap_or_default()).unwrap_or_else(|| "imported".into());
            (MemoryKind::Journal, format!("{day}-{}", fingerprint(&entry)), entry)
        })
        .collect()
}

/// A file under `memory`: a day's notes, or notes on a subject.
fn daily(name: &str, text: String) -> Item {
    match day(name) {
        Some(day) => (MemoryKind::Journal, format!("{day}-{}", fingerprint(name)), format!("{name}\n{text}")),
        None => (MemoryKind::Knowledge, markdown::section(name, "").0, text),
    }
}

fn state_value(name: &str, text: &str) -> Result<Vec<Item>, String> {
    let document: Value = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
    let value = document.get("value").ok_or("it has no `value`")?;
    Ok(vec![(MemoryKind::State, name.into(), markdown::of_content(MemoryKind::State, &value.to_string()))])
}

/// The first `YYYY-MM-DD` in a line, as the journal's names start.
fn day(line: &str) -> Option<String> {
    let is_day = |bytes: &&[u8]| {
        bytes
            .iter()
            .enumerate()
            .all(|(at, it)| if matches!(at, 4 | 7) { *it == b'-' } else { it.is_ascii_digit() })
    };
    Some(String::from_utf8_lossy(line.as_bytes().windows(10).find(is_day)?).replace('-', ""))
}

pub(crate) fn fingerprint(text: &str) -> String {
    hex::encode(&ring::digest::digest(&ring::digest::SHA256, text.as_bytes()).as_ref()[..6])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn knowledge_is_cut_at_second_level_headings_outside_code_and_keeps_its_locks() {
        let text = "# Title\n\n## [locked] Rules\nBe brief.\n### More\n```\n## not one\n```\n##Cats\nTwo.\n## Empty\n";
        let cut = Vec::from_iter(knowledge(text).into_iter().map(|(_, name, body)| format!("{name}={body}")));
        assert_eq!(cut, ["Rules=[locked]\nBe brief.\n### More\n```\n## not one\n```", "Cats=Two."]);
    }

    #[test]
    fn a_journals_entries_keep_their_names_when_it_grows() {
        let old = "# Journal\n\n## 2026-02-18 09:00\nRain.\n\n---\nNo date.\n";
        let (before, after) = (journal(old), journal(&format!("{old}\n## 2026-02-19\nSun.\n")));
        assert_eq!(before[..], after[..2]);
        assert!(before[0].1.starts_with("20260218-") && before[1].1.starts_with("imported-"));
        assert_eq!((after.len(), after[2].2.as_str()), (3, "2026-02-19\nSun."));
    }

    proptest! {
        #![proptest_config(crate::tests::seeded(200))]

        #[test]
        fn pieces_fit_and_lose_only_space(text in "[aé語 \n]{0,80}", limit in 3..20_usize) {
            let pieces = pieces(text.trim(), limit);
            prop_assert!(pieces.iter().all(|piece| (1..=limit).contains(&piece.len())));
            prop_assert_eq!(pieces.concat().replace([' ', '\n'], ""), text.replace([' ', '\n'], ""));
        }
    }
}
