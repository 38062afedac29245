//! Seeded properties of the policy, with real bash as the judge of what a script runs.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::tests::{default_policy, judge};
use super::{Mode, Verdict};

/// Ways to run a script. `@` stands for it, and `%` for it in single quotes.
const CONTEXTS: &[&str] = &[
    "true && { @\n}",
    "( @\n)",
    "echo $( @\n)",
    "echo \"it's $( @\n) now\"",
    "x=$( @\n)",
    "echo \"${unset:-$( @\n)}\"",
    "cat <( @\n)",
    "cat <<< \"$( @\n)\"",
    "if true; then @\nfi",
    "for i in 1; do @\ndone",
    "[[ -z $( @\n) ]]",
    "echo $(( $( @\n) + 0 ))",
    "f() { @\n}; f",
    "bash -c %",
    "eval %",
    "env A=1 timeout 60 sh -ec %",
    "echo x | xargs -n 1 bash -c %",
    "find . -maxdepth 0 -exec bash -c % \\;",
];

/// Fragments that trip parsers. `probe` is the only program among them that is not allowed.
const FRAGMENTS: &[&str] = &[
    "probe", "probe", "probe", "echo ", "echo ", "cat ", "true", "x=", "a", " ", " ", "\n", "\n", ";", "|",
    "&&", "'", "\"", "`", "\\", "\\\n", "$", "$(", "$((", "${x:-", "$'", "(", ")", ")", "))", "{ ", "}", "#",
    " #", "<(", "<<E\n", "<<'E'\n", "\nE\n", "<<<", "$(probe)", "`probe`", "[[ ", " ]]", "!", "\r", "\t",
    "é",
];

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn wrap(contexts: &[&str], command: &str) -> String {
    contexts.iter().fold(command.to_owned(), |script, context| match context.contains('@') {
        true => context.replace('@', &script),
        false => context.replace('%', &format!("'{}'", script.replace('\'', r"'\''"))),
    })
}

/// Whether bash runs `probe`, a script that only leaves a mark.
fn runs_probe(script: &str) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let probe = folder.path().join("probe");
    std::fs::write(&probe, "#!/bin/sh\n: > \"$0.ran\"\n").unwrap();
    std::fs::set_permissions(&probe, PermissionsExt::from_mode(0o755)).unwrap();
    let mut bash = Command::new("bash");
    bash.args(["-c", script]).env_clear().env("PATH", format!("{}:/usr/bin:/bin", folder.path().display()));
    bash.current_dir(&folder).stdin(Stdio::null()).output().unwrap();
    probe.with_extension("ran").exists()
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn a_command_keeps_its_verdict_however_it_is_wrapped(contexts in prop::collection::vec(select(CONTEXTS), 0..4)) {
        let policy = default_policy(Mode::Allowlist);
        prop_assert_eq!(judge(&policy, &wrap(&contexts, "ls -l")), Verdict::Allow);
        for command in ["docker ps", "reboot"] {
            prop_assert_eq!(judge(&policy, &wrap(&contexts, command)), judge(&policy, command));
        }
    }

    #[test]
    fn quoted_text_is_never_taken_for_a_command(fragments in prop::collection::vec(select(FRAGMENTS), 0..12)) {
        let script = wrap(&["echo %"], &fragments.concat());
        prop_assert_eq!(judge(&default_policy(Mode::Allowlist), &script), Verdict::Allow);
    }
}

proptest! {
    #![proptest_config(config(4000))]

    #[test]
    fn bash_runs_no_unlisted_program_in_a_script_that_was_allowed(
        fragments in prop::collection::vec(select(FRAGMENTS), 1..10),
    ) {
        let script = format!("echo {}", fragments.concat());
        if script.contains("probe") && judge(&default_policy(Mode::Allowlist), &script) == Verdict::Allow {
            prop_assert!(!runs_probe(&script), "{script:?}");
        }
    }
}
