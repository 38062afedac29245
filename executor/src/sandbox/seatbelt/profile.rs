//! The rules that macOS enforces on a workspace's commands. This is only text, so it is tested on every system.
//!
//! Everything is denied, and each rule allows something with its exceptions inside it, so nothing depends on
//! their order. Paths travel as parameters, and never as part of the text.

use std::{
    collections::BTreeSet,
    fmt::Write,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::sandbox::Hidden;

const BASE: &str = include_str!("base.sb");
const NETWORK: &str = include_str!("network.sb");

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Profile {
    text: String,
    /// What `(param "P0")` and the rest stand for.
    paths: Vec<PathBuf>,
}

/// What a workspace's commands may touch.
pub struct Reach<'a> {
    pub hidden: &'a Hidden,
    /// Beside what `hidden` leaves open.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub network: bool,
}

/// All that is in a folder, but for some parts.
struct Grant<'a> {
    folder: &'a Path,
    /// With all that is in them.
    except: BTreeSet<&'a Path>,
    /// Only these folders themselves.
    pinned: BTreeSet<&'a Path>,
}

impl<'a> Reach<'a> {
    /// As for [`Hidden::covers`], the nearest rule decides and hiding wins a tie.
    fn grant(&'a self, folder: &'a Path) -> Grant<'a> {
        let inside = self.hidden.hidden.iter().filter(|path| path.starts_with(folder));
        Grant { folder, except: inside.map(PathBuf::as_path).collect(), pinned: BTreeSet::new() }
    }

    fn reads(&'a self) -> impl Iterator<Item = Grant<'a>> {
        let opened = self.hidden.opened.iter().chain(&self.readable).chain(&self.writable);
        opened.map(PathBuf::as_path).collect::<BTreeSet<_>>().into_iter().map(|folder| self.grant(folder))
    }

    /// The folders above an exception are pinned, or renaming `~/.config` would bring `gh` into sight.
    fn writes(&'a self) -> impl Iterator<Item = Grant<'a>> {
        self.writable.iter().map(|folder| {
            let mut grant = self.grant(folder);
            let protected = self.hidden.protected.iter().filter(|path| path.starts_with(folder));
            grant.except.extend(protected.map(PathBuf::as_path));
            let above = grant.except.iter().flat_map(|path| path.ancestors().skip(1));
            grant.pinned = above.filter(|path| path.starts_with(folder)).collect();
            grant
        })
    }
}

impl Profile {
    pub fn new(reach: &Reach) -> Self {
        let mut profile = Self { text: BASE.into(), paths: Vec::new() };
        // The user's other terminals are not for reading. `base.sb` allows those that a command makes.
        let mut everything = reach.grant(Path::new("/"));
        everything.except.insert(Path::new("/dev"));
        for grant in reach.reads().chain([everything]) {
            profile.allow(&["file-read*"], &grant);
        }
        // A Unix socket counts as network, and one outside may be a way to have programs run.
        for grant in reach.writes() {
            profile.allow(&["file-write*", "network-bind", "network-inbound", "network-outbound"], &grant);
        }
        if reach.network {
            profile.text += NETWORK;
        }
        profile
    }

    fn allow(&mut self, operations: &[&str], grant: &Grant) {
        let mut filter = format!("(subpath {})", self.parameter(grant.folder));
        for (kind, paths) in [("subpath", &grant.except), ("literal", &grant.pinned)] {
            for path in paths {
                write!(filter, " (require-not ({kind} {}))", self.parameter(path)).ok();
            }
        }
        for operation in operations {
            writeln!(self.text, "(allow {operation} (require-all {filter}))").ok();
        }
    }

    fn parameter(&mut self, path: &Path) -> String {
        let number = self.paths.iter().position(|known| known == path).unwrap_or_else(|| {
            self.paths.push(path.to_owned());
            self.paths.len() - 1
        });
        format!(r#"(param "P{number}")"#)
    }

    /// What `sandbox-exec` takes ahead of a program.
    pub fn arguments(&self) -> Vec<String> {
        let paths =
            self.paths.iter().enumerate().map(|(number, path)| format!("-DP{number}={}", path.display()));
        ["-p".into(), self.text.clone()].into_iter().chain(paths).chain(["--".into()]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(text: &str) -> Vec<PathBuf> {
        text.split(' ').map(Into::into).collect()
    }

    /// Reads the generated rules back, as the kernel would.
    fn allows(profile: &Profile, operation: &str, path: &str) -> bool {
        let holds = |term: &str| {
            let number: usize = term.split('"').nth(1).unwrap()[1..].parse().unwrap();
            let (path, named) = (Path::new(path), &profile.paths[number]);
            if term.starts_with("(literal") { path == named } else { path.starts_with(named) }
        };
        let start = format!("(allow {operation} (require-all ");
        profile.text[BASE.len()..].lines().filter_map(|rule| rule.strip_prefix(&start)).any(|filter| {
            let mut terms = filter.split("(require-not ");
            terms.next().is_some_and(holds) && !terms.any(holds)
        })
    }

    #[test]
    fn commands_read_what_the_file_tools_may_and_write_only_where_they_were_let() {
        let hidden = Hidden {
            hidden: paths("/u/.ssh /u/.config/gh /u/state /u/both"),
            opened: paths("/u /u/state/shown /u/both"),
            protected: paths("/u/.zshrc"),
        };
        let reach =
            Reach { hidden: &hidden, readable: vec![], writable: paths("/u /u/state/tmp"), network: false };
        let profile = Profile::new(&reach);
        for path in
            ["/etc/hosts", "/u/a", "/u/.ssh/id", "/u/.sshx", "/u/state/key", "/u/state/shown/a", "/u/both/a"]
        {
            assert_eq!(allows(&profile, "file-read*", path), !hidden.covers(Path::new(path)), "{path}");
        }
        for path in ["/u/a", "/u/.config/other", "/u/state/tmp/a"] {
            assert!(allows(&profile, "file-write*", path), "{path}");
        }
        for path in ["/etc/hosts", "/u/.ssh", "/u/.zshrc", "/u/.config", "/u/state/key", "/u/state/shown/a"] {
            assert!(!allows(&profile, "file-write*", path), "{path}");
        }
        assert!(!allows(&profile, "network-outbound", "/private/var/run/docker.sock"));
        assert!(!allows(&profile, "file-read*", "/dev/ttys001"));
        assert!(!profile.text.contains("(remote ip)"));
    }

    #[test]
    fn a_folders_name_never_becomes_part_of_the_rules() {
        let (hidden, name) = (Hidden::default(), r#"/a")) (allow default) ;"#);
        let reach = Reach { hidden: &hidden, readable: vec![], writable: vec![name.into()], network: true };
        let arguments = Profile::new(&reach).arguments();
        assert!(!arguments[1].contains("allow default") && arguments.contains(&format!("-DP0={name}")));
        assert_eq!(arguments[1].matches('(').count(), arguments[1].matches(')').count());
    }
}
