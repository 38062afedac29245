//! Verdicts on PowerShell commands of each kind. None of them is ever run.

use std::path::Path;

use crate::policy::{Dialect, Mode, Place, Policy, Rules, Verdict};

const DEFAULTS: Rules =
    Rules { mode: Mode::Allowlist, allow: None, also_allow: &[], deny: &[], approvals: true };
const WORKSPACE: &str = r"C:\Users\Me\My Project";

fn policy(rules: Rules) -> Policy {
    Policy { home: Some(r"C:\Users\Me".into()), ..Policy::in_dialect(Dialect::PowerShell, rules) }
}

pub fn default_policy(mode: Mode) -> Policy {
    policy(Rules { mode, ..DEFAULTS })
}

fn place() -> Place<'static> {
    Place { workspace: Path::new(WORKSPACE), directory: Path::new(WORKSPACE), scratch: &[] }
}

pub fn judge(policy: &Policy, command: &str) -> Verdict {
    policy.judge(command, &place())
}

/// One command on each line, with `⏎` for a line break inside it.
fn expect(policy: &Policy, expected: &str, commands: &str) {
    let verdicts =
        commands.lines().map(|line| format!("{}\n  for {line}", judge(policy, &line.replace('⏎', "\n"))));
    let wrong: Vec<_> = verdicts.filter(|verdict| !verdict.starts_with(expected)).collect();
    assert!(wrong.is_empty(), "expected {expected}, but got:\n{}", wrong.join("\n"));
}

#[test]
fn everyday_commands_are_allowed() {
    expect(&default_policy(Mode::Allowlist), "allow", include_str!("cases/allow.txt"));
}

#[test]
fn what_is_unlisted_or_not_plain_asks_unless_access_is_full() {
    expect(&default_policy(Mode::Allowlist), "ask", include_str!("cases/ask.txt"));
    expect(&default_policy(Mode::FullAccess), "allow", include_str!("cases/ask.txt"));
}

#[test]
fn the_built_in_denials_hold_in_every_mode() {
    expect(&default_policy(Mode::Allowlist), "deny", include_str!("cases/deny.txt"));
    expect(&default_policy(Mode::FullAccess), "deny", include_str!("cases/deny.txt"));
}

#[test]
fn an_entry_holds_for_every_name_of_its_command() {
    let allow = ["ls", "Docker.exe ps", r"C:\Tools\*", r".\gradlew.bat", "rm"].map(String::from);
    let deny = ["git push", "del -Recurse"].map(String::from);
    let policy = policy(Rules { allow: Some(&allow), deny: &deny, ..DEFAULTS });
    expect(&policy, "allow", "Get-ChildItem\ndocker ps -a\nc:/tools/JQ.exe .\n./gradlew build\nri a -Force");
    expect(
        &policy,
        "ask",
        "cat a\ndocker PS\nC:\\Tools\\deeper\\a\nC:\\Tools\\..\\a\nsub\\gradlew\ngit $verb",
    );
    expect(&policy, "deny", "Git.exe -C a push\nRemove-Item a -r\nRM.exe -RECURSE a\ncmd /c git push");
    expect(&policy.denying(&["gci".into()]), "deny", "dir");
}

#[test]
fn words_that_no_shell_reads_are_judged_by_the_same_lists() {
    let verdict = |words: &[&str]| default_policy(Mode::Allowlist).judge_words(words, &place());
    assert_eq!(verdict(&["python3"]), Verdict::Allow);
    assert_eq!(verdict(&["npx.cmd", "-y", "@scope/server"]), Verdict::Allow);
    assert!(
        matches!(verdict(&["docker"]), Verdict::Ask { programs, only_programs: true, .. } if programs == ["docker"])
    );
    assert!(matches!(verdict(&[r"C:\Windows\System32\shutdown.exe"]), Verdict::Deny { .. }));
}

#[test]
fn a_script_that_nests_without_end_is_asked_about() {
    for script in ["iex ".repeat(300), "cmd /c /c /c /c ".repeat(300), "echo \"$(".repeat(300)] {
        assert!(matches!(judge(&default_policy(Mode::Allowlist), &script), Verdict::Ask { .. }));
    }
}
