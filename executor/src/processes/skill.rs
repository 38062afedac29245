//! `run_skill_script`: a script from the workspace's shelf, started with no shell in between.

use std::{fs::File, io::Read, path::Path};

use longarm_toolspec::skills::{RunSkillScript, is_path};

use super::{Invocation, Site, Subject, code, powershell, virtual_paths};

/// How much of a script policy reads.
const MAX_JUDGED_BYTES: u64 = 256 << 10;

pub fn run(call: RunSkillScript, site: &Site) -> Result<Invocation, String> {
    let RunSkillScript { skill, script, args, timeout, working_directory, digest, requires, .. } = call;
    let Some(shelf) = site.shelf.filter(|shelf| shelf.has(&skill, &digest) && is_path(&script)) else {
        return Err(format!("Nothing was run: the files of the skill {skill:?} are not on this executor."));
    };
    if args.iter().any(|argument| argument.contains('\0')) {
        return Err("An argument cannot hold a NUL character.".into());
    }
    let folder = shelf.folder().join(&skill);
    let (path, mut start) = (folder.join(&script), Vec::new());
    File::open(&path)
        .and_then(|file| file.take(MAX_JUDGED_BYTES).read_to_end(&mut start))
        .map_err(|error| format!("Nothing was run: {script} cannot be read: {error}"))?;
    let text = String::from_utf8_lossy(&start);

    let mut words = interpreter(&text, &path, site).ok_or_else(|| {
        format!("Nothing was run: {script} has no #! line, and its name does not say what runs it.")
    })?;
    let program = words.first().and_then(|program| program.rsplit('/').next());
    let shells = if cfg!(windows) { powershell::PROGRAMS } else { &["bash", "sh", "dash", "zsh", "ksh"] };
    let source = program.is_some_and(|program| shells.contains(&program)).then(|| text.into_owned());
    words.push(path.to_string_lossy().into_owned());
    words.extend(args.iter().map(|argument| virtual_paths::in_text(argument, site)));
    let subject = Subject::Skill { label: format!("{skill}/{script}"), words: words.clone(), source };
    Ok(Invocation {
        timeout,
        working_directory,
        requires,
        variables: vec![("SKILL_DIR".into(), folder.to_string_lossy().into_owned())],
        ..Invocation::new(subject, words.remove(0), words)
    })
}

/// The words that go before the script's path. The `#!` line is read here rather than by the kernel, so that
/// policy judges the real program, and a script that lost its mode or gained CRLF still starts.
fn interpreter(text: &str, path: &Path, site: &Site) -> Option<Vec<String>> {
    let line = text.trim_start_matches('\u{feff}').lines().next().and_then(|line| line.strip_prefix("#!"));
    let words = line.unwrap_or_default().split_whitespace();
    let mut words: Vec<String> = words
        .skip_while(|word| matches!(*word, "/usr/bin/env" | "/bin/env" | "-S"))
        .map(Into::into)
        .collect();
    let ending = path.extension().and_then(|ending| ending.to_str()).unwrap_or_default();
    if cfg!(windows) && ending == "ps1" {
        let program = code::first_found(powershell::PROGRAMS, site);
        return Some(
            [program].into_iter().chain(powershell::OPTIONS).chain(["-File"]).map(Into::into).collect(),
        );
    }
    if let Some(program) = words.first_mut() {
        // Windows has neither the folder nor `python3`.
        if cfg!(windows) {
            let name = program.rsplit('/').next().unwrap_or_default();
            *program = if name == "python3" { code::first_found(code::PYTHON, site) } else { name }.into();
        }
        return Some(words);
    }
    let program = match ending {
        "py" => code::first_found(code::PYTHON, site),
        "sh" | "bash" => "bash",
        "js" | "mjs" | "cjs" => code::first_found(code::NODE, site),
        "ts" | "mts" => code::first_found(&["node", "bun", "tsx"], site),
        "rb" => "ruby",
        "pl" => "perl",
        "php" => "php",
        "lua" => "lua",
        "r" | "R" => "Rscript",
        "ps1" => "pwsh",
        _ => return crate::platform::is_program(path).then(Vec::new),
    };
    Some(vec![program.into()])
}
