//! Real PowerShell, started as it is on Windows.

use std::{
    io::{Seek, Write},
    path::Path,
    process::Command,
};

use super::*;

/// The exit code, the output and the errors of a script that is given one line of input.
fn run(text: &str) -> (i32, Vec<u8>, String) {
    let path = std::env::var("PATH").unwrap();
    let site = Site { path: &path, ..Site::bare(Path::new("/")) };
    let Invocation { program, args, variables, .. } = script(text.into(), Stdin::Empty, &site).unwrap();
    let mut input = tempfile::tempfile().unwrap();
    input.write_all("ïnput\n".as_bytes()).and_then(|()| input.rewind()).unwrap();
    let mut command = Command::new(program);
    command.args(args).envs(variables).env("POWERSHELL_TELEMETRY_OPTOUT", "1").env("TERM", "dumb");
    let output = command.stdin(input).output().expect("pwsh must be on the PATH");
    (output.status.code().unwrap(), output.stdout, String::from_utf8(output.stderr).unwrap())
}

#[test]
fn the_script_that_starts_the_others_needs_no_quoting() {
    assert!(include_str!("start.ps1").chars().all(|character| character.is_ascii() && character != '"'));
}

#[test]
#[ignore = "needs PowerShell: `pwsh` on the PATH"]
fn a_script_arrives_whole_and_its_programs_keep_their_streams() {
    let long = "é✓😀".repeat(12_000);
    let text = format!(
        "'a \"b\" \\\" %PATH% $x'\n'{long}'; cat; 'é' | od -An -tx1; @(gci env:LONGARM_SCRIPT*).Count\n\
         printf '\\377'; sh -c 'echo wärning >&2' # to the end"
    );
    let expected = format!("a \"b\" \\\" %PATH% $x\n{long}\nïnput\n c3 a9 0a\n0\n");
    let (code, output, errors) = run(&text);
    assert_eq!((code, errors.as_str()), (0, "wärning\n"));
    assert!(output == [expected.as_bytes(), b"\xff"].concat(), "{}", String::from_utf8_lossy(&output));
}

#[test]
#[ignore = "needs PowerShell: `pwsh` on the PATH"]
fn a_script_exits_as_its_last_statement_did() {
    for (text, expected, said) in [
        ("[pscustomobject]@{ Table = 'kept' }; sh -c 'exit 7'", 7, "kept"),
        ("sh -c 'exit 7'; 'went on'", 0, "went on"),
        ("'before'; exit 5", 5, "before"),
        ("Get-Item missing", 1, "Cannot find path"),
        ("throw 'thrown'", 1, "thrown"),
        ("no-such-program", 127, "is not recognized"),
        ("'never'; if (", 2, "ParserError"),
    ] {
        let (code, output, errors) = run(text);
        let all = String::from_utf8(output).unwrap() + &errors;
        assert!(code == expected && all.contains(said) && !all.contains("CLIXML"), "{text}: {code}, {all}");
    }
}

#[test]
#[ignore = "needs PowerShell: `pwsh` on the PATH"]
fn an_awkward_path_stays_one_word_in_any_quoting() {
    let path = "C:/it's my $work (1), `a` ‘b’ “c” #d; é";
    let mut text = String::new();
    for (before, after) in [
        ("# it's a comment\nWrite-Output ", "/x\n"),
        ("Write-Output '", "/x'\n"),
        ("Write-Output \"", "/x\"\n"),
        ("@'\n", "/x\n'@\n"),
        ("@\"\n", "/x\n\"@\n"),
        ("<# ' #> printf '%s\\n' ", "/x"),
    ] {
        text += before;
        text = format!("{text}{}{after}", spell(&text, path));
    }
    let (_, output, errors) = run(&text);
    assert_eq!(String::from_utf8(output).unwrap(), format!("{path}/x\n").repeat(6), "{errors}");
}
