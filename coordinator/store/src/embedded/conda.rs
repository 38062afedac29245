//! Unpacks a `.conda` package: a zip of two zstd-compressed tars, one of files and one about them.

use std::{
    fs,
    io::{self, Cursor, Read},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use ruzstd::decoding::StreamingDecoder;
use serde::Deserialize;
use zip::ZipArchive;

/// What only a compiler or a reader needs.
const UNNEEDED: &[&str] = &["include", "info", "lib/bitcode", "share/doc", "share/gtk-doc", "share/man"];

#[derive(Deserialize)]
struct Listing {
    paths: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    #[serde(rename = "_path")]
    path: PathBuf,
    /// The folder that the file was built for, where it appears in the file.
    prefix_placeholder: Option<String>,
    file_mode: Option<String>,
}

/// Unpacks into `staging`, for use once that folder has been renamed to `prefix`.
pub(super) fn unpack(package: &[u8], staging: &Path, prefix: &Path) -> io::Result<()> {
    let mut zip = ZipArchive::new(Cursor::new(package))?;
    let mut files = member(&mut zip, "pkg-")?;
    files.set_mask(0o022);
    for entry in files.entries()? {
        let mut entry = entry?;
        let path = entry.path()?;
        if !UNNEEDED.iter().any(|start| path.starts_with(start))
            && path.extension().is_none_or(|end| end != "a")
        {
            entry.unpack_in(staging)?;
        }
    }
    drop(files);

    // Text files that name the prefix are build scripts, which nothing here runs.
    for listed in listing(&mut zip)?.paths {
        let file = staging.join(&listed.path);
        if let (Some(placeholder), Some("binary")) = (&listed.prefix_placeholder, listed.file_mode.as_deref())
            && file.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
        {
            let mut bytes = fs::read(&file)?;
            relocate(&mut bytes, placeholder.as_bytes(), prefix.as_os_str().as_bytes())?;
            // Some libraries come read-only, so this replaces the file rather than writing to it.
            let permissions = file.metadata()?.permissions();
            fs::remove_file(&file)?;
            fs::write(&file, bytes)?;
            fs::set_permissions(&file, permissions)?;
        }
    }
    Ok(())
}

type Zip<'a> = ZipArchive<Cursor<&'a [u8]>>;

fn member<'a>(zip: &'a mut Zip<'_>, start: &str) -> io::Result<tar::Archive<impl Read + 'a>> {
    let index = zip.file_names_raw().position(|name| name.starts_with(start.as_bytes()));
    let index = index.ok_or_else(|| io::Error::other(format!("it has no member named {start}*")))?;
    let decoder = StreamingDecoder::new_with_max_window_size(zip.by_index(index)?, 1 << 27);
    Ok(tar::Archive::new(decoder.map_err(io::Error::other)?))
}

fn listing(zip: &mut Zip<'_>) -> io::Result<Listing> {
    for entry in member(zip, "info-")?.entries()? {
        let entry = entry?;
        if entry.path()? == Path::new("info/paths.json") {
            return Ok(serde_json::from_reader(io::BufReader::new(entry))?);
        }
    }
    Err(io::Error::other("it has no list of files"))
}

/// Replaces `placeholder` in the C strings of a binary. Each is padded with NULs, so that nothing else moves.
fn relocate(bytes: &mut [u8], placeholder: &[u8], prefix: &[u8]) -> io::Result<()> {
    let Some(spare) = placeholder.len().checked_sub(prefix.len()) else {
        return Err(io::Error::other(format!(
            "the folder's path is longer than {} bytes",
            placeholder.len()
        )));
    };
    let mut from = 0;
    while let Some(start) = memchr::memmem::find(&bytes[from..], placeholder).map(|at| from + at) {
        let end = memchr::memchr(0, &bytes[start..]).map_or(bytes.len(), |at| start + at);
        from = start + prefix.len();
        bytes[start..from].copy_from_slice(prefix);
        bytes.copy_within(from + spare..end, from);
        bytes[end - spare..end].fill(0);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::relocate;

    #[test]
    fn every_placeholder_is_replaced_and_later_strings_stay_where_they_were() {
        let mut bytes = *b"x\0/build/lib:/build/lib64\0next\0/build";
        relocate(&mut bytes, b"/build", b"/opt").unwrap();
        assert_eq!(&bytes, b"x\0/opt/lib:/opt/lib64\0\0\0\0\0next\0/opt\0\0");
        assert!(relocate(&mut bytes, b"/opt", b"/longer").is_err());
    }
}
