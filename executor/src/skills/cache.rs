//! The content of skills' files, by SHA-256, so that each crosses the link once for all workspaces.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    path::PathBuf,
    time::Duration,
};

use longarm_proto::SkillOffer;
use longarm_toolspec::skills::{is_name, is_path};
use parking_lot::Mutex;
use ring::digest::{Context, SHA256};

use super::Shelf;

/// Shelves have their own copies, so content that has expired costs no more than sending it again.
const KEPT: Duration = Duration::from_secs(7 * 24 * 3600);
/// For one skill, whatever its coordinator allows.
const MAX_BYTES: u64 = 256 << 20;

/// Every method blocks.
pub struct Cache {
    folder: PathBuf,
    shelving: Mutex<()>,
}

/// Content on its way in. Dropping it discards it.
pub(super) struct Arrival {
    path: PathBuf,
    file: File,
    hash: Context,
    size: u64,
}

impl Cache {
    /// The folder is made when the first content arrives.
    pub fn at(folder: PathBuf) -> Self {
        Self { folder, shelving: Mutex::default() }
    }

    /// Puts a skill on a shelf, or else returns the hashes of the content that it lacks.
    pub(super) fn shelve(&self, offer: &SkillOffer, shelf: &Shelf) -> io::Result<Vec<String>> {
        let is_hash = |text: &str| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if !is_name(&offer.name)
            || !offer.files.iter().all(|file| is_path(&file.path) && is_hash(&file.sha256))
        {
            return Err(io::Error::other("its name, or a file's path or hash, is not valid"));
        }
        if offer.files.iter().fold(0, |sum: u64, file| sum.saturating_add(file.size)) > MAX_BYTES {
            return Err(too_large());
        }
        let _turn = self.shelving.lock();
        if shelf.has(&offer.name, &offer.digest) {
            return Ok(Vec::new());
        }
        let size = |hash: &str| self.folder.join(hash).metadata().ok().map(|found| found.len());
        let missing = offer.files.iter().filter(|file| size(&file.sha256) != Some(file.size));
        let missing: BTreeSet<_> = missing.map(|file| file.sha256.clone()).collect();
        if missing.is_empty() {
            shelf.put(offer, &self.folder)?;
        }
        Ok(Vec::from_iter(missing))
    }

    pub(super) fn withdraw(&self, shelf: &Shelf, is_meant: impl Fn(&String) -> bool) -> io::Result<()> {
        let _turn = self.shelving.lock();
        shelf.names().into_iter().filter(is_meant).try_for_each(|name| shelf.remove(&name))
    }

    pub(super) fn receive(&self) -> io::Result<Arrival> {
        fs::create_dir_all(&self.folder)?;
        let path = self.folder.join(format!("{}.part", uuid::Uuid::now_v7()));
        Ok(Arrival { file: File::create_new(&path)?, path, hash: Context::new(&SHA256), size: 0 })
    }

    pub fn sweep(&self) {
        let _turn = self.shelving.lock();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let age = entry.metadata().and_then(|file| file.modified()).ok().and_then(|at| at.elapsed().ok());
            if age > Some(KEPT) {
                fs::remove_file(entry.path()).ok();
            }
        }
    }
}

impl Arrival {
    pub fn write(&mut self, data: &[u8]) -> io::Result<()> {
        self.size += data.len() as u64;
        if self.size > MAX_BYTES {
            return Err(too_large());
        }
        self.hash.update(data);
        self.file.write_all(data)
    }

    /// It is named by what arrived, so content that was cut short or changed is never taken for another.
    pub fn keep(self) -> io::Result<()> {
        fs::rename(&self.path, self.path.with_file_name(hex::encode(self.hash.clone().finish())))
    }
}

impl Drop for Arrival {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

fn too_large() -> io::Error {
    io::Error::other(format!("an executor takes skills of up to {} MiB", MAX_BYTES >> 20))
}

#[cfg(test)]
mod tests {
    use longarm_proto::SkillFile;

    use super::*;

    fn offer(digest: &str, files: &[(&str, &str)]) -> SkillOffer {
        let file = |(path, text): &(&str, &str)| SkillFile {
            path: (*path).into(),
            sha256: hex::encode(ring::digest::digest(&SHA256, text.as_bytes())),
            size: text.len() as u64,
            executable: false,
        };
        let files = files.iter().map(file).collect();
        SkillOffer { context: None, name: "a".into(), digest: digest.into(), files }
    }

    #[test]
    fn only_new_content_is_asked_for_and_a_new_version_replaces_the_old() {
        let root = tempfile::tempdir().unwrap();
        let (cache, shelf) = (Cache::at(root.path().join("cache")), Shelf::at(root.path().join("skills")));
        fs::create_dir(shelf.folder()).unwrap();
        let send = |text: &str| {
            let mut arrival = cache.receive().unwrap();
            arrival.write(text.as_bytes()).unwrap();
            arrival.keep().unwrap();
        };
        let first = offer("1", &[("d/x", "same"), ("y", "same"), ("old", "old")]);
        assert_eq!(cache.shelve(&first, &shelf).unwrap().len(), 2);
        ["same", "old"].into_iter().for_each(send);
        assert!(cache.shelve(&first, &shelf).unwrap().is_empty() && shelf.has("a", "1"));

        let second = offer("2", &[("d/x", "same"), ("new", "new")]);
        send("ne");
        assert_eq!(cache.shelve(&second, &shelf).unwrap(), [second.files[1].sha256.clone()]);
        send("new");
        assert!(cache.shelve(&second, &shelf).unwrap().is_empty() && !shelf.has("a", "1"));
        assert_eq!(fs::read_to_string(shelf.folder().join("a/d/x")).unwrap(), "same");
        assert!(!shelf.folder().join("a/old").exists());
        assert!(cache.shelve(&offer("3", &[("../x", "same")]), &shelf).is_err());
    }
}
