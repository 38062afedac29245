//! The deny list, and what is denied in every mode where a list entry could not say it.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{Judge, compared, names, paths, writes::parameter};
use crate::policy::{
    lists::{Match, file_name},
    verdict::quoted,
    words::{Known, Value},
};

/// They run what their arguments say. None is trusted, but the deny list looks into each.
const WRAPPERS: &str = "bash cmd gsudo invoke-expression powershell pwsh runas sh start-process sudo wsl";
/// How many of a wrapper's words may come before what it runs.
const MAX_OWN_WORDS: usize = 8;

/// The folders at the top of a drive that Windows cannot do without.
const SYSTEM_FOLDERS: &[&str] = &["program files", "program files (x86)", "programdata", "users", "windows"];

impl Judge<'_> {
    pub(super) fn check_denials(&mut self, program: &str, arguments: &[Value]) {
        // In any folder or module, `rm.exe` is as denied as `rm`.
        let name = names::usual(file_name(&names::usual(program)));
        self.check_deny_list(&name, arguments);
        let has_drive = arguments.iter().any(|it| it.text.len() == 2 && it.text.ends_with(':'));
        match &*name {
            "remove-item" if self.removes_everything(arguments) => self.findings.deny(
                "a recursive removal of a drive, the home folder or a folder of the system is denied in every mode",
            ),
            "format" if has_drive => self.findings.deny("formatting a drive is denied in every mode"),
            _ if WRAPPERS.split(' ').any(|wrapper| wrapper == name) => self.look_into(arguments),
            _ => {}
        }
    }

    fn check_deny_list(&mut self, name: &str, arguments: &[Value]) {
        let mut arguments = compared(name, arguments);
        // A cmdlet's parameter may be cut short.
        let given = arguments.iter().filter(|_| names::is_cmdlet(name)).filter_map(parameter);
        let given: Vec<_> = given.map(|(start, _)| format!("-{start}")).collect();
        let is_meant = |option: &&String| given.iter().any(|start| option.starts_with(start));
        let count = arguments.len();
        for rule in &self.policy.deny {
            arguments.truncate(count);
            arguments.extend(rule.arguments.iter().filter(is_meant).map(Value::exactly));
            let entry = || quoted(&rule.text);
            match rule.denies(name, &arguments) {
                Match::Yes => self.findings.deny(format!("{} is on the deny list (`shell.deny`)", entry())),
                Match::Maybe => self.findings.ask(format!("it may come to {}, which is denied", entry())),
                Match::No => {}
            }
        }
    }

    /// `/s` is how `cmd` says it.
    fn removes_everything(&self, arguments: &[Value]) -> bool {
        let is_recursive = |argument: &Value| {
            argument.text.eq_ignore_ascii_case("/s")
                || parameter(argument)
                    .is_some_and(|(name, _)| "recurse".starts_with(&name) || name == "rf" || name == "fr")
        };
        let path =
            |argument: &Value| parameter(argument).map_or_else(|| Some(argument.clone()), |(_, value)| value);
        let mut targets =
            arguments.iter().filter_map(path).filter(|it| it.known != Known::Start && !it.text.is_empty());
        arguments.iter().any(is_recursive)
            && targets.any(|target| self.locate(&target.text).flatten().any(|path| self.is_everything(&path)))
    }

    /// Also a folder above the home folder, or all that is in one of these.
    fn is_everything(&self, mut path: &str) -> bool {
        while let Some(folder) = ["/*", "/*.*"].iter().find_map(|all| path.strip_suffix(all)) {
            path = folder;
        }
        let below_drive = path.splitn(3, '/').nth(2);
        below_drive.is_none_or(|folder| SYSTEM_FOLDERS.contains(&folder))
            || self.home.as_ref().is_some_and(|home| paths::inside(home, path).is_some())
    }

    /// Where a wrapper's own words end is not known, so each of its first words is tried as the start.
    fn look_into(&mut self, arguments: &[Value]) {
        let (findings, directories) = (std::mem::take(&mut self.findings), self.directories.clone());
        let is_label =
            |text: &&str| ["-argumentlist", "-args"].iter().any(|it| text.eq_ignore_ascii_case(it));
        let words: Vec<_> = arguments.iter().map(|it| it.text.as_str()).filter(|it| !is_label(it)).collect();
        for start in 0..words.len().min(MAX_OWN_WORDS) {
            self.script(&decoded(words[start]).unwrap_or_else(|| words[start..].join(" ")));
            if !words[start].starts_with(['-', '/']) && (start == 0 || !words[start - 1].starts_with('-')) {
                break;
            }
        }
        self.directories = directories;
        if let Some(denial) = std::mem::replace(&mut self.findings, findings).denial {
            self.findings.deny(denial);
        }
    }
}

/// The script of an `-EncodedCommand`, which is UTF-16 in Base64.
fn decoded(word: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(word).ok().filter(|bytes| bytes.get(1) == Some(&0))?;
    String::from_utf16(&bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect::<Vec<_>>()).ok()
}
