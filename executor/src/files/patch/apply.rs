//! Finds where each hunk belongs by its context, and applies them all. Untouched lines keep their bytes.

use std::collections::BTreeMap;

use super::{Hunk, Line, PatchError, Role};
use crate::files::text::{is_crlf, nearest_text};

/// A line of the file, and what ends it.
#[derive(Clone, Copy)]
struct FileLine<'a> {
    text: &'a str,
    end: &'a str,
}

pub(in crate::files) fn apply(text: &str, hunks: &[Hunk]) -> Result<String, PatchError> {
    let lines: Vec<FileLine> = text.split_inclusive('\n').map(split_end).collect();
    let usual_end = if is_crlf(text) { "\r\n" } else { "\n" };
    let mut removed = vec![false; lines.len()];
    // By the line that they go before.
    let mut added: BTreeMap<usize, Vec<FileLine>> = BTreeMap::new();
    let mut final_newline = lines.last().is_none_or(|last| !last.end.is_empty());
    let mut previous = Previous::default();

    for (number, hunk) in (1..).zip(hunks) {
        let start = locate(text, &lines, hunk, number, &previous)?;
        let spells_out_ends = hunk.lines.iter().any(|line| line.crlf);
        let mut at = start;
        for line in &hunk.lines {
            if line.role == Role::Added {
                let neighbour = lines.get(if at > start { at - 1 } else { at }).map(|line| line.end);
                let end = match (spells_out_ends, line.crlf) {
                    (true, true) => "\r\n",
                    (true, false) => "\n",
                    (false, _) => neighbour.filter(|end| !end.is_empty()).unwrap_or(usual_end),
                };
                // A BOM is not part of `text`, though git shows it on the first line.
                let text = if at == 0 && !lines.is_empty() { without_bom(&line.text) } else { &line.text };
                added.entry(at).or_default().push(FileLine { text, end });
                continue;
            }
            if line.role == Role::Removed && std::mem::replace(&mut removed[at], true) {
                return Err(PatchError::Overlap(number));
            }
            at += 1;
        }
        if at == lines.len() {
            final_newline = hunk.final_newline.unwrap_or(final_newline);
        }
        let drift = hunk.line.filter(|_| !hunk.only_adds()).map(|line| (start + 1).wrapping_sub(line));
        previous = Previous { end: at, drift: drift.unwrap_or(previous.drift) };
    }

    let mut result = Vec::with_capacity(lines.len());
    for (at, (line, removed)) in lines.iter().zip(removed).enumerate() {
        result.extend(added.remove(&at).unwrap_or_default());
        result.extend((!removed).then_some(line));
    }
    result.extend(added.into_values().flatten());
    let mut out = String::with_capacity(text.len());
    for (index, line) in result.iter().enumerate() {
        out.push_str(line.text);
        if final_newline || index + 1 < result.len() {
            out.push_str(if line.end.is_empty() { usual_end } else { line.end });
        }
    }
    Ok(out)
}

/// Where the hunk before was found.
#[derive(Default)]
struct Previous {
    end: usize,
    /// How far its line number was off, to be added with wrapping.
    drift: usize,
}

/// The index of the first line that the hunk covers.
fn locate(
    text: &str,
    lines: &[FileLine],
    hunk: &Hunk,
    number: usize,
    previous: &Previous,
) -> Result<usize, PatchError> {
    let heading = || {
        let is_heading = |at: &usize| lines[*at].text.trim().starts_with(&hunk.heading);
        let mut found = (0..lines.len()).filter(is_heading);
        found.next().filter(|_| !hunk.heading.is_empty() && found.next().is_none())
    };
    let old: Vec<&Line> = hunk.old_lines().collect();
    if old.is_empty() {
        return match hunk.line {
            _ if lines.is_empty() => Ok(0),
            Some(after) if after > lines.len() => Err(PatchError::PastTheEnd(number)),
            Some(after) => Ok(after),
            None => Ok(heading().filter(|_| !hunk.at_end).map_or(lines.len(), |at| at + 1)),
        };
    }

    let matches_of = |same: fn(&Line, &str) -> bool| -> Vec<usize> {
        let fits = |window: &[FileLine]| old.iter().zip(window).all(|(line, found)| same(line, found.text));
        lines.windows(old.len()).enumerate().filter(|(_, window)| fits(window)).map(|(at, _)| at).collect()
    };
    let mut starts = matches_of(|line, found| line.text == found);
    if starts.is_empty() {
        starts = matches_of(is_loosely);
    }
    let stated = |drift: usize| hunk.line.map(|line| line.wrapping_add(drift).wrapping_sub(1));
    let hints = [
        lines.len().checked_sub(old.len()).filter(|_| hunk.at_end),
        stated(previous.drift),
        stated(0),
        Some(&starts[starts.partition_point(|at| *at < previous.end)..])
            .filter(|later| later.len() == 1)
            .map(|later| later[0]),
        heading().and_then(|heading| starts.iter().copied().find(|at| *at >= heading)),
    ];
    match starts[..] {
        [] => {
            let wanted: Vec<&str> = old.iter().map(|line| line.text.as_str()).collect();
            Err(PatchError::NoMatch { hunk: number, nearest: nearest_text(text, &wanted.join("\n")) })
        }
        [only] => Ok(only),
        _ => hints.into_iter().flatten().find(|at| starts.contains(at)).ok_or_else(|| {
            let lines: Vec<_> = starts.iter().take(10).map(|at| (at + 1).to_string()).collect();
            PatchError::Ambiguous { hunk: number, lines: lines.join(", ") }
        }),
    }
}

/// Forgives spaces at the end, and an indented context line that lacks its mark. Other differences in
/// indentation are not forgiven, since the added lines would then be indented wrongly too.
fn is_loosely(line: &Line, found: &str) -> bool {
    let (wanted, found) = (without_bom(&line.text).trim_end(), found.trim_end());
    wanted == found || line.role == Role::Context && found.strip_prefix(' ') == Some(wanted)
}

fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

fn split_end(line: &str) -> FileLine<'_> {
    let text = line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line);
    FileLine { text, end: &line[text.len()..] }
}
