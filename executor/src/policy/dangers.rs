//! What is denied in every mode, where a list entry could not say it.

use std::path::Path;

use super::judge::Judge;
use super::words::{Known, Value};

const DISKS: &[&str] =
    &["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper", "dm-", "md", "loop"];
const NOT_DEVICES: &[&str] = &["null", "zero", "stdout", "stderr", "tty", "fd", "shm"];

impl Judge<'_> {
    pub fn check_dangers(&mut self, program: &str, arguments: &[Value]) {
        let danger = match program {
            "rm" if self.elevated => "`sudo rm`",
            "rm" if self.removes_everything(arguments) => "a recursive `rm` of `/` or the home folder",
            "dd" if arguments.iter().any(|argument| self.is_device_output(argument)) => "`dd` onto a device",
            _ => return,
        };
        self.findings.deny(format!("{danger} is denied in every mode"));
    }

    fn removes_everything(&self, arguments: &[Value]) -> bool {
        let mut options =
            arguments.iter().map(|argument| argument.text.as_str()).take_while(|text| *text != "--");
        let recursive = options.any(|text| match text.strip_prefix("--") {
            Some(long) => "recursive".starts_with(long),
            None => text.starts_with('-') && text.contains(['r', 'R']),
        });
        recursive && arguments.iter().any(|argument| self.is_everything(argument))
    }

    /// `/`, the home folder, a folder above that, or all that is in one of them.
    fn is_everything(&self, target: &Value) -> bool {
        let known = target.known != Known::Start && !target.text.is_empty();
        let Some(mut path) = self.locate(&target.text).filter(|_| known) else { return false };
        while target.known == Known::Roughly && ["*", "**", ".*"].iter().any(|all| path.ends_with(all)) {
            path.pop();
        }
        path.parent().is_none() || self.policy.home.as_ref().is_some_and(|home| home.starts_with(&path))
    }

    fn is_device_output(&self, argument: &Value) -> bool {
        let path = argument.text.strip_prefix("of=").and_then(|path| self.locate(path));
        path.is_some_and(|path| path.starts_with("/dev") && !NOT_DEVICES.contains(&device_name(&path)))
    }
}

pub(super) fn is_disk(path: &Path) -> bool {
    DISKS.iter().any(|disk| device_name(path).starts_with(disk))
}

/// What follows `/dev/`, or nothing.
fn device_name(path: &Path) -> &str {
    path.strip_prefix("/dev").ok().and_then(|rest| rest.iter().next()?.to_str()).unwrap_or_default()
}
