//! Names that would not mean the one file that they seem to, and so could get around a hidden path.

use std::{
    ffi::{OsStr, OsString},
    path::Path,
};

use crate::{
    files::error::{FileError, Result},
    platform,
};

pub(in crate::files) fn check_name(name: &OsStr) -> Result<()> {
    match cfg!(windows).then(|| fault_on_windows(&name.to_string_lossy())).flatten() {
        Some(fault) => Err(FileError::Invalid(format!("{name:?} cannot name a file on Windows: {fault}."))),
        None => Ok(()),
    }
}

fn fault_on_windows(name: &str) -> Option<&'static str> {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_uppercase();
    let is_port = |kind| {
        let number = stem.strip_prefix(kind).unwrap_or_default();
        number.chars().count() == 1 && "0123456789¹²³".contains(number)
    };
    if name.contains(|character: char| character < ' ' || r#"<>:"|?*"#.contains(character)) {
        Some(r#"it holds one of <>:"|?* or a control character"#)
    } else if name.ends_with(['.', ' ']) {
        Some("it ends in a dot or a space")
    } else if ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&&*stem)
        || ["COM", "LPT"].into_iter().any(is_port)
    {
        Some("it is a device")
    } else {
        None
    }
}

/// The name that the disk has for what `name` finds in `root/folder`. Windows also finds a file by a short
/// name such as `SSH~1`, and macOS by any composition of its accents. Letter case is left to `Hidden`.
pub(in crate::files) fn stored_name(root: &Path, folder: &Path, name: OsString) -> OsString {
    if cfg!(target_os = "linux") || name.is_ascii() && !name.as_encoded_bytes().contains(&b'~') {
        return name;
    }
    let path = root.join(folder).join(&name);
    let real = platform::real_path(&path).ok().filter(|_| !path.is_symlink());
    real.and_then(|real| real.file_name().map(Into::into)).unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_takes_no_name_that_means_a_stream_a_device_or_another_file() {
        for name in
            ["key::$DATA", ".ssh.", ".ssh ", "...", "NUL", "con.txt", "Aux .log", "com1", "LPT²", "a*"]
        {
            assert!(fault_on_windows(name).is_some(), "{name}");
        }
        for name in [".ssh", "console.txt", "com", "com10", "a b.c", "ünï", "x~1", "nul_"] {
            assert_eq!(fault_on_windows(name), None, "{name}");
        }
    }
}
