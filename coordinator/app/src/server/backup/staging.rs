//! Puts a backup's files and credentials into the home folder. Nothing that is there is replaced.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use longarm_config::{create_private_dir, write_private};

use super::{Manifest, home_files::HomeFile, settings};
use crate::{
    server::home::{Home, variable},
    terminal,
};

const FOLDER: &str = "restore.partial";
const SETTINGS: &str = "longarm.yaml";

/// A folder in the home that the files are unpacked into. It goes when this is dropped, or at the next restore.
pub struct Staging<'a> {
    home: &'a Home,
    folder: PathBuf,
}

impl<'a> Staging<'a> {
    /// The caller holds the home's lock.
    pub fn create(home: &'a Home) -> Result<Self> {
        let folder = home.path().join(FOLDER);
        let _ = fs::remove_dir_all(&folder);
        create_private_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self { home, folder })
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// A repeat changes nothing. `embedded` says whether the database is.
    pub fn install(self, files: &[HomeFile], manifest: &Manifest, embedded: bool) -> Result<()> {
        let cannot = |path: &Path| format!("cannot write {}", path.display());
        let own_settings = self.home.path().join(SETTINGS);
        let mut folders = BTreeSet::from([self.home.path().to_owned()]);
        if !is_taken(&own_settings) {
            self.install_settings(&own_settings, embedded && !manifest.local_executor)
                .with_context(|| cannot(&own_settings))?;
        }
        for HomeFile { path, .. } in files {
            let (staged, target) = (self.folder.join(path), self.home.path().join(path));
            place(&staged, &target, path == SETTINGS).with_context(|| cannot(&target))?;
            let above = target.ancestors().skip(1).take_while(|folder| *folder != self.home.path());
            folders.extend(above.map(Path::to_owned));
        }
        for (name, file, value) in [
            ("LONGARM_SECRET_KEY", self.home.secret_key_file(), &manifest.secret_key),
            ("LONGARM_TOKEN", self.home.token_file(), &manifest.token),
        ] {
            // What the environment gives stays off the disk.
            if let (None, false, Some(value)) = (variable(name), is_taken(&file), value) {
                write_private(&file, format!("{value}\n").as_bytes()).with_context(|| cannot(&file))?;
            }
        }
        folders
            .iter()
            .try_for_each(|it| File::open(it).and_then(|it| it.sync_all()).with_context(|| cannot(it)))
    }

    /// Settings that cannot be read are left for [`place`] to put aside.
    fn install_settings(&self, target: &Path, no_local_executor: bool) -> io::Result<()> {
        let staged = self.folder.join(SETTINGS);
        let old = match fs::metadata(&staged) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            Ok(found) if found.len() > MAX_COMPARED => return Ok(()),
            _ => fs::read(&staged)?,
        };
        let Some(new) = settings::for_new_home(&old, no_local_executor) else { return Ok(()) };
        if new != old {
            terminal::note(format!(
                "note: {SETTINGS} now fits the new database, and no longer names the old one"
            ));
        }
        if !new.is_empty() {
            write_private(target, &new)?;
        }
        fs::remove_file(staged).or_else(|error| if old.is_empty() { Ok(()) } else { Err(error) })
    }
}

/// Larger files are taken to differ, unread.
const MAX_COMPARED: u64 = 16 << 20;

/// Moves a file into place, or beside it if its place is taken or it must stay `aside`.
fn place(staged: &Path, target: &Path, aside: bool) -> io::Result<()> {
    let Ok(metadata) = staged.metadata() else { return Ok(()) };
    create_private_dir(target.parent().unwrap_or(target))?;
    if !aside && !is_taken(target) {
        return fs::rename(staged, target);
    }
    let is_as_long = target.metadata().is_ok_and(|it| it.len() == metadata.len() && it.len() <= MAX_COMPARED);
    if is_as_long && fs::read(target).ok() == Some(fs::read(staged)?) {
        return Ok(());
    }
    let beside = target.with_added_extension("restored");
    terminal::note(format!("note: the backup's version of {} is in {}", target.display(), beside.display()));
    fs::rename(staged, beside)
}

fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}
