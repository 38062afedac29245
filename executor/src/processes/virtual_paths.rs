//! Makes `/mnt/user-data/...` and `/mnt/skills` mean in a command what they mean to the file tools.

use std::path::Path;

use super::{
    Site, powershell,
    quoting::{self, Quoting},
};
use crate::files::VIRTUAL_FOLDERS;

/// For code and arguments, where a path needs no escaping.
pub fn in_text(text: &str, site: &Site) -> String {
    replace(text, site, |_, path| path.to_owned())
}

/// For a shell script, where the workspace's path must stay one word.
pub fn in_script(script: &str, site: &Site) -> String {
    replace(script, site, |before, path| {
        if cfg!(windows) {
            return powershell::spell(before, path);
        }
        if path.chars().all(|c| c.is_alphanumeric() || "/._-+@".contains(c)) {
            return path.to_owned();
        }
        let quoted = format!("'{}'", path.replace('\'', r"'\''"));
        match quoting::at_end(before) {
            Quoting::Bare => quoted,
            Quoting::Within(quote) => format!("{quote}{quoted}{quote}"),
            Quoting::Text => path.to_owned(),
        }
    })
}

/// Scripts that use these names take the folder for results for granted. Blocks.
pub fn prepare(arguments: &str, workspace: &Path) {
    if arguments.contains("/mnt/user-data/outputs") {
        std::fs::create_dir(workspace.join("outputs")).ok();
    }
}

fn replace(
    text: &str,
    &Site { workspace, shelf, .. }: &Site,
    spell: impl Fn(&str, &str) -> String,
) -> String {
    let in_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let (mut replaced, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices("/mnt/") {
        let (before, rest) = text.split_at(at);
        let is_named = |name: &str| rest.strip_prefix(name).is_some_and(|after| !after.starts_with(in_name));
        let Some((name, folder)) = VIRTUAL_FOLDERS.iter().find(|(name, _)| is_named(name)) else { continue };
        if at >= done && !before.ends_with(in_name) {
            let path = match shelf.filter(|shelf| shelf.serves(rest, workspace)) {
                Some(shelf) => shelf.folder().to_owned(),
                None if folder.is_empty() => workspace.to_owned(),
                None => workspace.join(folder),
            };
            replaced += &text[done..at];
            // A backslash would begin an escape in code, and Windows takes either slash.
            let path = path.to_string_lossy();
            replaced += &spell(before, &if cfg!(windows) { path.replace('\\', "/").into() } else { path });
            done = at + name.len();
        }
    }
    replaced + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workspace_with_an_awkward_name_stays_one_word_in_any_quoting() {
        let script = r#"printf '%s\n' /mnt/user-data/workspace/a "/mnt/user-data/outputs/b" '/mnt/skills'"#;
        let script = in_script(script, &Site::bare(Path::new("/it's my $work")));
        let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
        assert_eq!(output.stdout, b"/it's my $work/a\n/it's my $work/outputs/b\n/it's my $work/skills\n");
    }

    #[test]
    fn quotes_in_comments_and_heredocs_are_neither_counted_nor_added() {
        let script = "# it's /mnt/skills\necho $((1 << 2)) a#b; cat <<< 5\ncat <<'A' - <<-B\n'\nA\n\
            \tit's \"/mnt/user-data/outputs\"\n\tB\nprintf '%s\\n' /mnt/skills";
        let script = in_script(script, &Site::bare(Path::new("/my work")));
        let output = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        assert_eq!(printed, "4 a#b\n5\nit's \"/my work/outputs\"\n/my work/skills\n");
    }

    #[test]
    fn other_paths_are_left_alone() {
        let text = "/mnt/user-data2 /srv/mnt/skills /mnt/disk";
        assert_eq!(in_text(text, &Site::bare(Path::new("/w"))), text);
    }
}
