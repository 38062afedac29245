//! Verdicts on commands of each kind. None of them is ever run.

use std::path::Path;

use super::*;

const DEFAULTS: Rules =
    Rules { mode: Mode::Allowlist, allow: None, also_allow: &[], deny: &[], approvals: true };

pub(super) fn policy(rules: Rules) -> Policy {
    Policy { home: Some("/home/user".into()), ..Policy::new(rules) }
}

pub(super) fn default_policy(mode: Mode) -> Policy {
    policy(Rules { mode, ..DEFAULTS })
}

pub(super) fn judge(policy: &Policy, command: &str) -> Verdict {
    let workspace = Path::new("/home/user/project");
    policy.judge(command, &Place { workspace, directory: workspace, scratch: &["/tmp".into()] })
}

fn expect<'a>(policy: &Policy, expected: &str, commands: impl IntoIterator<Item = &'a str>) {
    let wrong: Vec<_> = (commands.into_iter())
        .map(|command| format!("{}\n  for {command}", judge(policy, command)))
        .filter(|verdict| !verdict.starts_with(expected))
        .collect();
    assert!(wrong.is_empty(), "expected {expected}, but got:\n{}", wrong.join("\n"));
}

/// One command on each line, with `⏎` for a line break inside it.
fn expect_file(mode: Mode, expected: &str, file: &str) {
    let commands: Vec<_> = file.lines().map(|line| line.replace('⏎', "\n")).collect();
    expect(&default_policy(mode), expected, commands.iter().map(String::as_str));
}

fn list(entries: &[&str]) -> Vec<String> {
    entries.iter().map(|entry| entry.to_string()).collect()
}

#[test]
fn everyday_commands_are_allowed() {
    expect_file(Mode::Allowlist, "allow", include_str!("cases/allow.txt"));
}

#[test]
fn what_is_unlisted_or_unknowable_asks_unless_access_is_full() {
    expect_file(Mode::Allowlist, "ask", include_str!("cases/ask.txt"));
    expect_file(Mode::FullAccess, "allow", include_str!("cases/ask.txt"));
}

#[test]
fn the_built_in_denials_hold_in_every_mode() {
    expect_file(Mode::Allowlist, "deny", include_str!("cases/deny.txt"));
    expect_file(Mode::FullAccess, "deny", include_str!("cases/deny.txt"));
}

#[test]
fn an_ask_names_its_programs_and_says_if_they_are_the_whole_reason() {
    let asked = |command| match judge(&default_policy(Mode::Allowlist), command) {
        Verdict::Ask { programs, only_programs, .. } => (programs, only_programs),
        other => panic!("{other}"),
    };
    assert_eq!(asked("docker ps | /usr/bin/less; docker info"), (list(&["docker", "less"]), true));
    assert_eq!(asked("docker ps > /etc/motd"), (list(&["docker"]), false));
    assert_eq!(asked("./docker"), (list(&["./docker"]), true));
}

#[test]
fn allow_replaces_the_list_and_also_allow_adds_to_it() {
    let (allow, more) =
        (list(&["ls", "git status"]), list(&["docker", "./gradlew", "scripts/*", "/opt/tool"]));
    let policy = policy(Rules { allow: Some(&allow), also_allow: &more, ..DEFAULTS });
    let allowed =
        ["ls | docker ps", "git status -s", "./gradlew test", "cd=1 scripts/lint", "/opt/tool", "nice ls"];
    expect(&policy, "allow", allowed);
    let asked = [
        "cat x",
        "git",
        "git push",
        "git $x",
        "sub/gradlew",
        "scripts/../x",
        "tool",
        ".venv/bin/ruff",
        "env",
    ];
    expect(&policy, "ask", asked);
}

#[test]
fn a_deny_entry_matches_past_options_and_beats_the_allowlist() {
    let (deny, more) = (list(&["git push", "git reset --hard", "rm -rf", "terraform"]), list(&["reboot"]));
    let policy = policy(Rules { deny: &deny, also_allow: &more, ..DEFAULTS });
    let denied = [
        "git push",
        "git -C \"$dir\" --no-pager push origin",
        "/usr/bin/git 'push'",
        "timeout 5 git push",
        "git reset HEAD~ --hard",
        "rm -fvr x",
        "./bin/terraform plan",
        "reboot",
    ];
    expect(&policy, "deny", denied);
    expect(
        &policy,
        "allow",
        ["git stash push", "git commit -m push", "git reset --soft", "rm -f x", "git add $f"],
    );
    expect(&policy, "ask", ["git $what", "echo push | xargs git"]);
}

#[test]
fn an_approval_lifts_an_ask_only_where_the_owner_takes_approvals() {
    let open = default_policy(Mode::Allowlist);
    assert_eq!(judge(&open, "docker ps").approved(true), Verdict::Allow);
    assert!(matches!(judge(&open, "docker ps").approved(false), Verdict::Ask { .. }));
    assert!(matches!(judge(&open, "reboot").approved(true), Verdict::Deny { .. }));
    let closed = judge(&policy(Rules { approvals: false, ..DEFAULTS }), "docker ps").approved(true);
    assert!(matches!(&closed, Verdict::Deny { reason } if reason.contains("shell.approvals")), "{closed}");
}

#[test]
fn an_activated_environment_allows_its_own_programs_by_name() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join(".venv/bin")).unwrap();
    std::fs::write(folder.path().join(".venv/bin/ruff"), "").unwrap();
    let place = Place { workspace: folder.path(), directory: folder.path(), scratch: &[] };
    let allowed = |command| default_policy(Mode::Allowlist).judge(command, &place) == Verdict::Allow;
    assert!(allowed("source .venv/bin/activate && ruff check"));
    assert!(!allowed("source .venv/bin/activate && docker ps"));
    assert!(!allowed("(. .venv/bin/activate); ruff check"));
}

#[test]
fn words_are_judged_without_a_shell() {
    let deny = list(&["git commit"]);
    let place = Place { workspace: Path::new("/w"), directory: Path::new("/w"), scratch: &[] };
    let policy = policy(Rules { deny: &deny, ..DEFAULTS });
    assert_eq!(policy.judge_words(&["git", "log", "$(reboot)"], &place), Verdict::Allow);
    assert!(matches!(policy.judge_words(&["git", "commit"], &place), Verdict::Deny { .. }));
}

#[test]
fn huge_or_deeply_nested_input_asks_and_never_overflows_the_stack() {
    let pairs = [
        ("$(", ")"),
        ("\"$(", ")\""),
        ("${a:-", "}"),
        ("$((", "))"),
        ("( ", " )"),
        ("(", ")"),
        ("{ ", "; }"),
        ("cat <(", ")"),
        ("if ls; then ", "; fi"),
        ("case a in a) ", " ;; esac"),
        ("f() { ", "; }"),
        ("env ", ""),
        ("eval ", ""),
        ("coproc ", ""),
        ("[[ a && ", ""),
    ];
    let mut commands = vec!["docker ".repeat(200_000), format!("[[ {}$(docker) ]]", "a && ".repeat(20_000))];
    for ((open, close), depth) in pairs.into_iter().flat_map(|pair| [11, 40, 2000].map(|depth| (pair, depth)))
    {
        commands.push(format!("{}$(docker){}", open.repeat(depth), close.repeat(depth)));
        commands.push(format!("{}$(docker)", open.repeat(depth)));
    }
    for command in commands {
        let verdict = judge(&default_policy(Mode::Allowlist), &command);
        assert!(matches!(verdict, Verdict::Ask { .. }), "{verdict} for {:.60}", command);
    }
}
