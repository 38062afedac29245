//! Seeded properties of the policy, with PowerShell's own parser as the judge of what a script runs.

use std::{
    io::{Seek, Write},
    process::Command,
};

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
    Config { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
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

/// Has PowerShell read `count` scripts that are allowed, each one of `starts` and some of `fragments`. It must
/// find no command but those of `starts`, and no change outside the workspace. `control` is a script in which it
/// must find one or the other. `PARSED_SCRIPTS` asks for another number.
fn compare_with_powershell(starts: &[&str], fragments: &[&str], count: usize, control: &str) {
    let count = std::env::var("PARSED_SCRIPTS").map_or(count, |count| count.parse().unwrap());
    let (policy, mut random) = (default_policy(Mode::Allowlist), fastrand::Rng::with_seed(7));
    let scripts = std::iter::repeat_with(|| {
        let start = *random.choice(starts).unwrap();
        let rest = (0..random.usize(2..8)).map(|_| *random.choice(fragments).unwrap());
        [start].into_iter().chain(rest).collect::<String>()
    });
    let allowed = scripts.filter(|script| judge(&policy, script) == Verdict::Allow).take(count);
    let scripts: Vec<_> = allowed.chain([control.to_owned()]).collect();

    let mut input = tempfile::tempfile().unwrap();
    let lines: String = scripts.iter().map(|script| format!("{}\n", serde_json::json!(script))).collect();
    input.write_all(lines.as_bytes()).and_then(|()| input.rewind()).unwrap();
    let mut pwsh = Command::new("pwsh");
    pwsh.args(["-NoProfile", "-Command", include_str!("parse.ps1")]).env("POWERSHELL_TELEMETRY_OPTOUT", "1");
    let output = pwsh.env("LC_ALL", "C.UTF-8").stdin(input).output().expect("pwsh must be on the PATH");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let lines = String::from_utf8(output.stdout).unwrap();
    let found: Vec<Option<Vec<String>>> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(found.len(), scripts.len());
    assert!(found.iter().flatten().count() > count / 2, "too few of the scripts parse");

    let is_harmless = |name: &String| match name.strip_prefix('>') {
        Some(path) => !path.starts_with("../"),
        None => starts.iter().any(|start| start.split(' ').next() == Some(name)) && !name.is_empty(),
    };
    let wrong = scripts.iter().zip(&found).filter(|(_, names)| !names.iter().flatten().all(is_harmless));
    let mut wrong: Vec<_> = wrong.map(|(script, names)| format!("{script:?}: {names:?}")).collect();
    assert!(wrong.pop().is_some_and(|last| last.contains(control)), "the control passed for harmless");
    assert!(
        wrong.is_empty(),
        "{} scripts, such as\n{}",
        wrong.len(),
        wrong[..wrong.len().min(40)].join("\n")
    );
}

#[test]
#[ignore = "needs PowerShell: `pwsh` on the PATH"]
fn powershell_finds_nothing_but_allowed_commands_in_what_is_allowed() {
    compare_with_powershell(&["echo ", "echo ", "git a", "exit", ""], FRAGMENTS, 1500, "echo $(probe)");
}

#[test]
#[ignore = "needs PowerShell: `pwsh` on the PATH"]
fn powershell_binds_no_path_outside_the_workspace_in_what_is_allowed() {
    let cmdlets =
        ["Set-Content", "Add-Content", "Out-File", "New-Item", "Copy-Item", "Move-Item", "Remove-Item"];
    let arguments = [
        " a",
        " a",
        " a,",
        " ../b",
        " ../b",
        " ../b,",
        " '../b'",
        " -Path",
        " -Path:a",
        " -Path:../b",
        " -LiteralPath",
        " -Destination",
        " -Value",
        " -Value:a",
        " -Value:",
        " -Force",
        " -Force:$true",
        " -Encoding",
        " -Filter",
        " '-Value'",
        " '-Force'",
        " -ea",
        " -r",
        " --",
        " -",
    ];
    compare_with_powershell(&cmdlets, &arguments, 500, "Copy-Item a b, ../b");
}
