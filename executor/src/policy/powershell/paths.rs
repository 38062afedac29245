//! Where a Windows path leads, going by its text alone and whichever system reads it.
//!
//! The result is spelled `/c:/users/me`: in lower case, with the drive as its first name. PowerShell's own
//! drives, such as `env:` and `hklm:`, are drives like any other, and all shares are on the drive `unc:`.

const MAX_PATH_BYTES: usize = 4096;

/// `None` unless `path` names its drive.
pub fn absolute(path: &str) -> Option<String> {
    locate(path, None, None)
}

/// `None` where the text does not tell.
pub fn locate(path: &str, directory: Option<&str>, home: Option<&str>) -> Option<String> {
    let path = path.to_lowercase().replace('\\', "/");
    let path = path.strip_prefix("//?/").filter(|rest| rest.get(1..2) == Some(":")).unwrap_or(&path);
    let (first, after_first) = path.split_once('/').unwrap_or((path, ""));
    let (mut found, rest) = match first {
        "" if after_first.starts_with('/') => ("/unc:".to_owned(), after_first),
        "" if !path.is_empty() => (format!("/{}", directory?.split('/').nth(1)?), after_first),
        "~" => (home?.to_owned(), after_first),
        // `c:` alone is that drive's current folder, which is its root unless a script has moved there.
        _ if first.ends_with(':') => (format!("/{first}"), after_first),
        _ => (directory?.to_owned(), path),
    };
    for name in rest.split('/') {
        match name {
            "" | "." => {}
            ".." => found.truncate(found.rfind('/').filter(|at| *at > 0).unwrap_or(found.len())),
            // A stream, a provider or a drive's current folder; or a name whose end Windows would drop.
            _ if name.contains(':') || name.ends_with(['.', ' ']) => return None,
            _ => found.extend(["/", name]),
        }
    }
    (found.len() <= MAX_PATH_BYTES).then_some(found)
}

/// What follows `folder` in `path`, if that is in it.
pub fn inside<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}
