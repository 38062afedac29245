use proptest::prelude::*;
use similar::TextDiff;

use super::*;
use crate::files::{fixture::seeded, text::to_crlf};

fn patched(text: &str, diff: &str) -> Result<String, PatchError> {
    apply(text, &parse(diff)?[0].hunks)
}

#[test]
fn sloppy_diffs_apply() {
    let text = "a\n\n  b\nc\n";
    for diff in [
        "@@ -40,1 +2,9 @@\n   b\n-c\n+C\n",
        "@@ ... @@\na\n\n  b\n-c\n+C",
        "--- f\n+++ f\n-c\n+C\n",
        "Here it is:\n```diff\n--- a/f\n+++ b/f\n@@\n-c  \n+C\n```\nIt does this:\n- changes c\n",
        "--- a/f\r\n+++ b/f\r\n@@ -4 +4 @@\r\n-c\r\n+C\r\n",
        "*** Begin Patch\n*** Update File: f\n@@ a\n-c\n+C\n*** End of File\n*** End Patch\n",
        "Subject: x\n---\n f | 2 +-\n\ndiff --git a/f b/f\nindex 1..2 100644\n--- a/f\n+++ b/f\n@@ -4 +4 @@\n-c\n+C\n-- \n2.39.5\n",
    ] {
        assert_eq!(patched(text, diff).as_deref(), Ok("a\n\n  b\nC\n"), "{diff}");
    }
}

#[test]
fn equal_matches_are_told_apart_by_line_or_heading_or_else_refused() {
    let text = "fn a\nx\nfn b\nx\n";
    assert_eq!(patched(text, "@@ -4 +4 @@\n-x\n+y\n").unwrap(), "fn a\nx\nfn b\ny\n");
    assert_eq!(patched(text, "@@ fn b\n-x\n+y\n").unwrap(), "fn a\nx\nfn b\ny\n");
    assert_eq!(
        patched(text, "@@ -9 +9 @@\n-x\n+y\n"),
        Err(PatchError::Ambiguous { hunk: 1, lines: "2, 4".into() })
    );
}

#[test]
fn hunks_may_come_out_of_order_but_not_collide() {
    assert_eq!(patched("a\nb\nc\n", "@@\n b\n-c\n+C\n@@\n-a\n+A\n b\n").unwrap(), "A\nb\nC\n");
    assert_eq!(patched("a\n", "@@\n-a\n+b\n@@\n-a\n+c\n"), Err(PatchError::Overlap(2)));
}

#[test]
fn content_that_looks_like_a_header_is_content() {
    assert_eq!(patched("-- x\nz\n", "@@ -1,2 +1,2 @@\n--- x\n+++ y\n z\n").unwrap(), "++ y\nz\n");
}

#[test]
fn a_diff_that_spells_out_line_ends_converts_them() {
    assert_eq!(patched("a\r\n", "@@ -1 +1 @@\n-a\r\n+a\n").unwrap(), "a\n");
}

#[test]
fn git_headers_name_the_action() {
    let files = parse(concat!(
        "diff --git a/my old b/new\nsimilarity index 100%\nrename from my old\nrename to new\n",
        "diff --git a/run me b/run me\nold mode 100644\nnew mode 100755\n",
        "diff --git \"a/caf\\303\\251\" \"b/caf\\303\\251\"\nnew file mode 100644\n",
    ));
    let files = files.unwrap();
    let found: Vec<_> = files
        .iter()
        .map(|file| (file.action, file.from.as_deref(), file.to.as_deref(), file.executable))
        .collect();
    assert_eq!(
        found,
        [
            (Action::Rename, Some("my old"), Some("new"), None),
            (Action::Change, Some("run me"), Some("run me"), Some(true)),
            (Action::Create, None, Some("café"), Some(false)),
        ]
    );
}

#[test]
fn what_cannot_be_applied_faithfully_is_refused() {
    assert_eq!(parse("please fix it"), Err(PatchError::Empty));
    assert_eq!(parse("--- /dev/null\n+++ b/f\n@@\n+a\nb\n"), Err(PatchError::Unmarked("b".into())));
    assert!(matches!(parse("diff --git a/f b/f\nGIT binary patch\n"), Err(PatchError::Unsupported(_))));
    assert!(matches!(patched("    a\n", "@@\n-a\n+b\n"), Err(PatchError::NoMatch { .. })));
}

/// Few distinct lines, so that context repeats.
fn any_text() -> impl Strategy<Value = String> {
    let line = prop::sample::select(vec!["a", "b", "", " a", "-", "+b", "@@", "é", "```"]);
    (prop::collection::vec(line, 0..14), any::<bool>())
        .prop_map(|(lines, ends)| lines.join("\n") + if ends { "\n" } else { "" })
}

fn diff(old: &str, new: &str, context: usize) -> String {
    TextDiff::from_lines(old, new).unified_diff().context_radius(context).header("a/f", "b/f").to_string()
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_correct_diff_gives_the_new_text(old in any_text(), new in any_text(), context in 1..4usize) {
        prop_assume!(old != new);
        let diff = diff(&old, &new, context);
        prop_assert_eq!(&patched(&old, &diff).unwrap(), &new, "{}", diff);
        if old.contains('\n') {
            prop_assert_eq!(patched(&to_crlf(&old), &diff).unwrap(), to_crlf(&new), "{}", diff);
        }
    }

    #[test]
    fn wrong_numbers_do_not_matter_where_lines_are_distinct(
        edits in prop::collection::vec(0..8u8, 2..30), wrong in 0..99u8,
    ) {
        let old: String = (0..edits.len()).map(|line| format!("line {line}\n")).collect();
        let edit = |(line, edit): (usize, &u8)| match edit {
            0 => String::new(),
            1 => format!("new {line}\nline {line}\n"),
            _ => format!("line {line}\n"),
        };
        let new: String = edits.iter().enumerate().map(edit).collect();
        if old != new {
            let spoil = |line: &str| if line.starts_with("@@") { format!("@@ -{wrong},1 +3,{wrong} @@\n") } else { format!("{line}\n") };
            let diff: String = diff(&old, &new, 2).lines().map(spoil).collect();
            prop_assert_eq!(patched(&old, &diff).unwrap(), new);
        }
    }

    #[test]
    fn noise_never_panics(text in any_text(), diff in "((--- |\\+\\+\\+ |@@|@@ -[0-9]{1,21} @@|diff --git |\\*\\*\\* Add File: |\\\\ |[-+ ])?[ab/é\"\\\\ ]{0,4}\r?\n){0,9}") {
        for file in parse(&diff).unwrap_or_default() {
            apply(&text, &file.hunks).ok();
        }
    }
}
