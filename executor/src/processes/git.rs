//! The git tools. A repository's settings can run programs, so these are commands in the sandbox like any other.

use longarm_toolspec::processes::{GitCommit, GitDiff, GitLog, GitStatus};

use super::{Invocation, Site, Subject, virtual_paths};

pub fn status(GitStatus { working_directory }: GitStatus) -> Invocation {
    let args = ["--no-optional-locks", "-c", "core.quotePath=false", "status", "--short", "--branch"];
    Invocation { working_directory, ..Invocation::new(Subject::Words(&["git", "status"]), "git", args) }
}

pub fn diff(
    GitDiff { path, staged, revision, working_directory }: GitDiff,
    site: &Site,
) -> Result<Invocation, String> {
    // Before the first commit, the empty tree stands in for HEAD.
    const SCRIPT: &str = r#"git rev-parse --git-dir >/dev/null || exit
        base=${1:-$(git rev-parse --quiet --verify HEAD || git hash-object -t tree /dev/null)}
        exec git --no-optional-locks -c core.quotePath=false diff --no-ext-diff --no-color $2 "$base" -- "$3""#;
    let revision = revision.unwrap_or_default();
    if revision.starts_with('-') {
        return Err("`revision` names a commit or a range, not an option.".into());
    }
    let args = [revision.as_str(), if staged { "--cached" } else { "" }, &pathspec(path, site)];
    Ok(Invocation { working_directory, ..script(&["git", "diff"], SCRIPT, &args) })
}

pub fn log(GitLog { limit, path, working_directory }: GitLog, site: &Site) -> Invocation {
    let count = format!("--max-count={}", limit.unwrap_or(20));
    let args = ["log", "--no-color", "--date=short", "--format=%h %ad %an%d: %s", &count, "--"];
    let mut invocation = Invocation::new(Subject::Words(&["git", "log"]), "git", args);
    invocation.args.extend(path.map(|path| pathspec(Some(path), site)));
    Invocation { working_directory, ..invocation }
}

pub fn commit(GitCommit { message, working_directory }: GitCommit) -> Result<Invocation, String> {
    // A fresh machine has no identity, and git would refuse.
    const SCRIPT: &str = r#"git rev-parse --git-dir >/dev/null || exit
        if git diff --cached --quiet; then git add --all -- . || exit; fi
        exec git -c "user.name=$(git config user.name || echo longarm)" \
            -c "user.email=$(git config user.email || echo longarm@localhost)" commit --message "$1""#;
    if message.trim().is_empty() {
        return Err("`message` is empty.".into());
    }
    Ok(Invocation { working_directory, ..script(&["git", "commit"], SCRIPT, &[&message]) })
}

/// What the caller gave travels in `args`, so the shell never reads it as code.
fn script(judged_as: &'static [&'static str], script: &str, args: &[&str]) -> Invocation {
    if cfg!(windows) {
        return script_as_alias(judged_as, script, args);
    }
    Invocation::new(Subject::Words(judged_as), "/bin/sh", ["-c", script, "sh"].iter().chain(args).copied())
}

/// Git for Windows has a shell of its own, which is not on the `PATH` and which it uses for an alias.
fn script_as_alias(judged_as: &'static [&'static str], script: &str, args: &[&str]) -> Invocation {
    // An alias starts at the top of the repository.
    let alias = format!("alias.longarm=!run() {{ cd \"./$GIT_PREFIX\" || exit\n{script}\n}}; run");
    let words = ["-c", &alias, "longarm"].into_iter().chain(args.iter().copied());
    // That shell would turn a message such as `/api: fix` into a Windows path.
    let variables = vec![("MSYS_NO_PATHCONV".into(), "1".into())];
    Invocation { variables, ..Invocation::new(Subject::Words(judged_as), "git", words) }
}

fn pathspec(path: Option<String>, site: &Site) -> String {
    path.filter(|path| !path.is_empty())
        .map_or_else(|| ".".into(), |path| virtual_paths::in_text(&path, site))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn as_an_alias_a_script_keeps_its_folder_its_arguments_and_its_exit_code() {
        let top = tempfile::tempdir().unwrap();
        let folder = top.path().join("sub folder");
        std::fs::create_dir(&folder).unwrap();
        assert!(Command::new("git").args(["init", "--quiet"]).current_dir(&top).status().unwrap().success());
        let script = r#"printf '[%s]' "${PWD##*/}" "$@"; exit 3"#;
        let Invocation { program, args, .. } = script_as_alias(&[], script, &["", "a \"b\" $(c)\n'd'"]);
        let output = Command::new(program).args(args).current_dir(folder).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), "[sub folder][][a \"b\" $(c)\n'd']");
        assert_eq!(output.status.code(), Some(3));
    }
}
