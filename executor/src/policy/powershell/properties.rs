//! Seeded properties of the policy, with PowerShell's own parser as the judge of what a script runs.

use std::{io::Seek, process::Command};

use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::tests::{default_policy, judge};
use crate::policy::{Mode, Verdict};

/// Ways to run a command. `@` stands for it.
const CONTEXTS: &[&str] = &[
    "git status; @",
    "git status && @",
    "ls | @",
    "& { @ }",
    "echo (@)",
    "echo $(@)",
    "$x = @",
    "if ($true) { @ }",
    "try {\n@\n} finally { ls }",
    "function f { @ }; f",
    "ls | % { @ }",
];

/// Fragments that trip parsers. `probe` is the only name among them that is not allowed, and `..` the only way out.
const FRAGMENTS: &[&str] = &[
    "probe",
    "; probe ",
    "\nprobe\n",
    "(probe)",
    "$(probe)",
    "echo ",
    "; echo ",
    "git ",
    "a",
    "1",
    " ",
    " ",
    " ",
    " ",
    "\n",
    "\r",
    "\t",
    ";",
    "|",
    "&&",
    "&",
    ",",
    "'",
    "'",
    "\"",
    "\"",
    "' ",
    "\" ",
    " '",
    " \"",
    "''",
    "`",
    "`\n",
    "`r",
    "\\",
    "$",
    "$x",
    "$env:x",
    "$null",
    "=",
    "{",
    "}",
    "(",
    ")",
    "[",
    "]",
    "#",
    " #",
    "<#",
    "#>",
    "@",
    "@'\n",
    "\n'@",
    "-",
    " -a",
    " -a:",
    "--",
    "--%",
    ":",
    ".",
    "..",
    "*",
    "?",
    "%",
    "!",
    "+",
    ">",
    " > ",
    " 2>&1",
    " > ../a",
    "exit ",
    "é",
    "\u{2018}",
    "\u{2019}",
    "\u{201c}",
    "\u{201d}",
    "\u{2013}",
    "\u{a0}",
    "\u{85}",
    "\u{2028}",
    "\u{c}",
    "\0",
];

fn config() -> Config {
    Config { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn wrap(contexts: &[&str], command: &str) -> String {
    contexts.iter().fold(command.to_owned(), |script, context| context.replace('@', &script))
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_context_hides_a_denied_or_an_unlisted_command(contexts in prop::collection::vec(select(CONTEXTS), 0..4)) {
        let denied = judge(&default_policy(Mode::FullAccess), &wrap(&contexts, "Stop-Computer -Force"));
        prop_assert!(matches!(denied, Verdict::Deny { .. }), "{denied}");
        prop_assert_ne!(judge(&default_policy(Mode::Allowlist), &wrap(&contexts, "probe")), Verdict::Allow);
    }

    #[test]
    fn a_command_before_any_text_is_still_denied(text in prop::collection::vec(select(FRAGMENTS), 0..20)) {
        let verdict = judge(&default_policy(Mode::FullAccess), &format!("shutdown /s\n{}", text.concat()));
        prop_assert!(matches!(verdict, Verdict::Deny { .. }), "{verdict}");
    }
}

/// `PARSED_SCRIPTS` asks for more than the usual number.
#[test]
#[ignore = "needs PowerShell: `pwsh` on the PATH"]
fn powershell_finds_nothing_but_allowed_commands_in_what_is_allowed() {
    let count = std::env::var("PARSED_SCRIPTS").map_or(5000, |count| count.parse().unwrap());
    let (policy, mut random) = (default_policy(Mode::Allowlist), fastrand::Rng::with_seed(7));
    let scripts = std::iter::repeat_with(|| {
        let start = random.choice(["echo ", "echo ", "git a", ""]).unwrap();
        let fragments = (0..random.usize(2..10)).map(|_| *random.choice(FRAGMENTS).unwrap());
        [start].into_iter().chain(fragments).collect::<String>()
    });
    let allowed: Vec<_> =
        scripts.filter(|script| judge(&policy, script) == Verdict::Allow).take(count).collect();
    let control = "echo $(probe)".to_owned();

    let mut input = tempfile::tempfile().unwrap();
    for script in allowed.iter().chain([&control]) {
        std::io::Write::write_all(&mut input, format!("{}\n", serde_json::json!(script)).as_bytes()).unwrap();
    }
    input.rewind().unwrap();
    let mut pwsh = Command::new("pwsh");
    pwsh.args(["-NoProfile", "-Command", include_str!("parse.ps1")]).env("POWERSHELL_TELEMETRY_OPTOUT", "1");
    let output = pwsh.env("LC_ALL", "C.UTF-8").stdin(input).output().expect("pwsh must be on the PATH");
    let lines = String::from_utf8(output.stdout).unwrap();
    let mut found: Vec<Option<Vec<String>>> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(found.len(), count + 1, "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(found.pop().unwrap().unwrap(), ["echo", "?SubExpression", "?StatementBlock", "probe"]);
    assert!(found.iter().flatten().count() > count / 2, "too few of the scripts parse");

    let is_harmless = |name: &String| match name.strip_prefix('>') {
        Some(target) => !target.starts_with("../"),
        None => ["echo", "exit", "git"].contains(&name.as_str()),
    };
    let wrong: Vec<_> =
        allowed.iter().zip(&found).filter(|(_, names)| !names.iter().flatten().all(is_harmless)).collect();
    assert!(wrong.is_empty(), "{} scripts, such as {:#?}", wrong.len(), &wrong[..wrong.len().min(30)]);
}
