//! Finds the lines most like a piece of text that is not there, to show what was probably meant.

use std::{collections::HashSet, fmt::Write};

use super::shorten;

const CANDIDATES: usize = 16;
const MAX_LINES: usize = 40;
const MIN_LIKENESS: f64 = 0.3;

/// A paragraph that quotes the nearest lines with their numbers, or says that there are none.
pub(in crate::files) fn nearest_text(text: &str, wanted: &str) -> String {
    let lines: Vec<&str> = text.lines().collect();
    let wanted: Vec<&str> = wanted.lines().take(MAX_LINES).collect();
    let height = wanted.len().min(lines.len());
    let Some(start) = best_window(&lines, &wanted, height) else {
        return "Nothing in the file is like it. Read the file again.".into();
    };
    let found = &lines[start..start + height];
    let only_spacing = found.concat().split_whitespace().eq(wanted.concat().split_whitespace());
    let mut out = String::from(if only_spacing {
        "This differs only in spaces or tabs:"
    } else {
        "The nearest text is:"
    });
    for (number, line) in (start + 1..).zip(found) {
        write!(out, "\n{number:>5}|{}", shorten(line, 300)).ok();
    }
    out
}

/// Shared pairs of bytes pick a few windows in linear time. Only those are compared properly.
fn best_window(lines: &[&str], wanted: &[&str], height: usize) -> Option<usize> {
    if height == 0 {
        return None;
    }
    let pairs =
        |line: &'_ str| line.trim().as_bytes().windows(2).map(|pair| [pair[0], pair[1]]).collect::<Vec<_>>();
    let wanted_pairs: Vec<_> = wanted.iter().flat_map(|line| pairs(line)).collect();
    let known: HashSet<_> = wanted_pairs.iter().collect();
    // Running totals of pairs that are known, and of all pairs.
    let mut totals = vec![(0, 0)];
    for line in lines {
        let (hits, all) = totals[totals.len() - 1];
        let pairs = pairs(line);
        totals.push((hits + pairs.iter().filter(|pair| known.contains(pair)).count(), all + pairs.len()));
    }
    let rough = |start: &usize| {
        let (hits, all) =
            (totals[start + height].0 - totals[*start].0, totals[start + height].1 - totals[*start].1);
        std::cmp::Reverse(hits.min(wanted_pairs.len()) * 1000 / (all + wanted_pairs.len()).max(1))
    };
    let mut starts: Vec<usize> = (0..=lines.len() - height).collect();
    starts.sort_by_cached_key(rough);
    let squeeze = |lines: &[&str]| lines.iter().map(|line| shorten(line, 300)).collect::<String>();
    let wanted = squeeze(wanted);
    let scored = starts.into_iter().take(CANDIDATES).rev();
    scored
        .map(|start| (strsim::sorensen_dice(&squeeze(&lines[start..start + height]), &wanted), start))
        .filter(|(likeness, _)| *likeness >= MIN_LIKENESS)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, start)| start)
}
