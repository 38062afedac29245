//! The files of the home folder that a person wrote, on their way into a backup and out of one.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::archive::{Content, Kind, Reader, Writer, malformed};
use crate::terminal;

/// A backup holds these, and a restore writes nowhere else. The rest of a home belongs to its machine.
const KEPT: [&str; 4] = ["longarm.yaml", "mcp.json", "projects", "skills"];
const MAX_FILES: usize = 100_000;
const MAX_BYTES: u64 = 2 << 30;
const MAX_DEPTH: usize = 64;

/// This is a stored format: fields are only ever added.
#[derive(Serialize, Deserialize)]
pub struct HomeFile {
    /// From the home folder, with `/` between its parts.
    pub path: String,
    executable: bool,
}

/// Follows symbolic links, whose targets the next machine will not have.
pub fn list(home: &Path) -> Result<Vec<HomeFile>> {
    let mut walk = Walk { home, found: Vec::new(), bytes: 0, above: Vec::new() };
    KEPT.iter().try_for_each(|name| walk.visit(name))?;
    Ok(walk.found)
}

struct Walk<'a> {
    home: &'a Path,
    found: Vec<HomeFile>,
    bytes: u64,
    /// The real paths of the folders that lead here.
    above: Vec<PathBuf>,
}

impl Walk<'_> {
    fn visit(&mut self, path: &str) -> Result<()> {
        let full = self.home.join(path);
        let cannot = || format!("cannot read {}", full.display());
        let metadata = match full.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            // Such as links that lead to each other.
            Err(error) if full.is_symlink() && error.kind() != ErrorKind::PermissionDenied => return Ok(()),
            other => other.with_context(cannot)?,
        };
        if metadata.is_file() {
            self.bytes += metadata.len();
            self.found
                .push(HomeFile { path: path.into(), executable: metadata.permissions().mode() & 0o100 != 0 });
            ensure!(
                self.found.len() <= MAX_FILES && self.bytes <= MAX_BYTES,
                "a backup holds at most {MAX_FILES} files and {} GiB of the home folder, and {} is past that\n  \
                 Move what is not part of a skill out of `skills` and `projects`.",
                MAX_BYTES >> 30,
                full.display()
            );
        }
        let real = fs::canonicalize(&full).with_context(cannot)?;
        if !metadata.is_dir() || self.above.contains(&real) || self.above.len() + 1 >= MAX_DEPTH {
            return Ok(());
        }
        let names = fs::read_dir(&full).and_then(|entries| entries.map(|it| Ok(it?.file_name())).collect());
        let mut names: Vec<_> = names.with_context(cannot)?;
        names.sort();
        self.above.push(real);
        for name in names {
            match name.to_str() {
                Some(name) => self.visit(&format!("{path}/{name}"))?,
                None => terminal::note(format!(
                    "note: left out {}, whose name is not UTF-8",
                    full.join(name).display()
                )),
            }
        }
        self.above.pop();
        Ok(())
    }
}

/// Returns how many it wrote. One that has been deleted since it was listed is passed over.
pub fn write(home: &Path, files: &[HomeFile], archive: &mut Writer<impl Write>) -> Result<usize> {
    let mut written = 0;
    for file in files {
        let full = home.join(&file.path);
        let mut source = match File::open(&full) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            other => other.with_context(|| format!("cannot read {}", full.display()))?,
        };
        archive.begin(Kind::File, file)?;
        let bytes =
            io::copy(&mut source, archive).with_context(|| format!("cannot copy {}", full.display()))?;
        archive.end(bytes)?;
        written += 1;
    }
    Ok(written)
}

/// Reads the backup's files into an empty folder, or with none only checks them.
pub fn read(archive: &mut Reader, into: Option<&Path>) -> Result<Vec<HomeFile>> {
    let (mut files, mut total) = (Vec::new(), 0);
    while let Some(file) = archive.begin::<HomeFile>(Kind::File)? {
        ensure!(is_allowed(&file.path), malformed(format!("it has a file at {:?}", file.path)));
        let cannot = || format!("cannot unpack {:?}", file.path);
        let mut target = into.map(|folder| file.create_in(folder)).transpose().with_context(cannot)?;
        let before = total;
        let stated = loop {
            let piece = match archive.content()? {
                Content::Piece(piece) => piece,
                Content::End(stated) => break stated,
            };
            total += piece.len() as u64;
            // Files may have grown between their listing and their reading.
            ensure!(total <= 2 * MAX_BYTES, malformed("its files are too large"));
            target.iter_mut().try_for_each(|target| target.write_all(&piece)).with_context(cannot)?;
        };
        ensure!(total - before == stated, malformed(format!("{:?} has the wrong length", file.path)));
        target.iter().try_for_each(File::sync_all).with_context(cannot)?;
        files.push(file);
        ensure!(files.len() <= MAX_FILES, malformed("it has too many files"));
    }
    Ok(files)
}

fn is_allowed(path: &str) -> bool {
    let parts = Vec::from_iter(path.split('/'));
    KEPT.contains(&parts[0])
        && (parts.len() == 1 || !parts[0].contains('.'))
        && path.len() <= 4096
        && parts.len() <= MAX_DEPTH
        && parts.iter().all(|part| !matches!(*part, "" | "." | "..") && !part.contains('\0'))
}

impl HomeFile {
    fn create_in(&self, folder: &Path) -> io::Result<File> {
        let path = folder.join(&self.path);
        longarm_config::create_private_dir(path.parent().unwrap_or(folder))?;
        File::options()
            .write(true)
            .create_new(true)
            .mode(if self.executable { 0o700 } else { 0o600 })
            .open(path)
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_backup_can_write_only_where_a_person_keeps_settings_and_skills() {
        assert!(["longarm.yaml", "skills/a b/é.md", "projects/p/skills/x/.env"].into_iter().all(is_allowed));
        let outside =
            ["", "/etc/x", "../x", "skills/../token", "skills//x", "skills/", "token", "postgres/data/x"];
        assert!(!outside.into_iter().chain(["longarm.yaml/x", "skills/\0"]).any(is_allowed));
    }

    #[test]
    fn links_are_followed_but_not_in_a_circle() {
        let root = tempfile::tempdir().unwrap();
        let (home, elsewhere) = (root.path().join("home"), root.path().join("elsewhere"));
        fs::create_dir_all(home.join("skills")).and(fs::create_dir(&elsewhere)).unwrap();
        fs::write(elsewhere.join("SKILL.md"), "").and(fs::write(home.join("server.log"), "")).unwrap();
        for (target, name) in
            [(&*elsewhere, "linked"), (&*home.join("skills"), "round"), (Path::new("self"), "self")]
        {
            symlink(target, home.join("skills").join(name)).unwrap();
        }
        let paths = Vec::from_iter(list(&home).unwrap().into_iter().map(|file| file.path));
        assert_eq!(paths, ["skills/linked/SKILL.md"]);
    }
}
