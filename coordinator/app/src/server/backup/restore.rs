//! `longarm restore`: fills an empty home or database from a backup.
//!
//! The file and the key are checked before anything is touched. The database is then filled in one transaction, and
//! the home's files are put in place just before it commits. So after a crash the database is empty or whole, and
//! the same command works again.

use std::{
    fs::{self, File},
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use longarm_agent::Output;
use longarm_store::{
    SecretKey,
    backup::{Restoration, RestoreError},
    embedded,
};

use super::{
    Manifest, Summary,
    archive::{Content, Kind, Reader, malformed},
    home_files, settings,
    staging::Staging,
    unless_interrupted,
};
use crate::{
    args::{Format, Usage},
    config::Config,
    server::{
        database::{Database, explain},
        home::{Claim, Home, variable},
    },
    terminal,
};

#[derive(clap::Args)]
pub struct Args {
    /// The backup, or - for standard input
    file: PathBuf,
    /// Only check that the file is whole, and say what it holds
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(Args { file, check, format }: Args) -> Result<()> {
    let refused = || format!("{} was not restored", file.display());
    let (mut archive, manifest) = open(&file).with_context(|| format!("cannot use {}", file.display()))?;
    let mut summary = Summary::of(&manifest);
    if check {
        summary.files = home_files::read(&mut archive, None)?.len();
        read_tables(&mut archive, &manifest, None, &mut summary).await?;
        let key = if summary.holds_key { "holds the secret key" } else { "does not hold the secret key" };
        let (taken, version, counts) = (summary.taken(), &summary.longarm, summary.counts());
        return match format.json {
            true => terminal::json(&summary),
            false => {
                terminal::out(format!("A whole backup of {taken}, by longarm {version}: {counts}. It {key}."))
            }
        };
    }

    let home = Home::locate()?;
    home.require_own().with_context(refused)?;
    let config = settings::load(&home)?;
    check_key(&home, &manifest).with_context(refused)?;
    let claim = claim(&home, &config).await.with_context(refused)?;
    if let Some(railway) = longarm_config::Railway::detect()
        && config.database_url.is_none()
        && !railway.keeps(home.path())
    {
        bail!(
            "{} is on a disk that the next deployment will not have\n  Set LONGARM_DATABASE_URL to the database.",
            home.path().display()
        );
    }
    let is_new = config.database_url.is_none() && !embedded::has_data(home.path());
    let database = Database::start(&home, &config).await?;
    let place = database.url().to_string();
    let restored = unless_interrupted(async {
        let restoration = Restoration::begin(database.url(), &config.database, &manifest.database).await;
        let restoration = restoration.map_err(|error| refusal(error, &database, &home))?;
        let staging = claim.as_ref().map(|_| Staging::create(&home)).transpose()?;
        let files = home_files::read(&mut archive, staging.as_ref().map(Staging::path))?;
        summary.files = files.len();
        read_tables(&mut archive, &manifest, Some(&restoration), &mut summary).await?;
        let unknown = serde_json::to_string(&Output::unknown_since_backup())?;
        summary.standstill = Some(restoration.finish(&unknown).await?);
        match staging {
            Some(staging) => staging.install(&files, &manifest, config.database_url.is_none())?,
            None => {
                terminal::note("note: the home folder cannot be written, so only the database is restored")
            }
        }
        Ok(restoration.commit().await?)
    });
    let (restored, stopped) = (restored.await, database.stop().await);
    if restored.is_err() && stopped.is_ok() && is_new {
        // Empty data would still tie the home to this major version.
        let _ = embedded::discard_unused(home.path()).await;
    }
    restored.with_context(refused)?;
    stopped?;
    report(&home, &config, &place, &summary);
    if format.json { terminal::json(&summary) } else { Ok(()) }
}

/// What cannot be read twice, such as a pipe, is first copied to a file that has no name.
fn open(path: &Path) -> Result<(Reader, Manifest)> {
    let spool = |source: &mut dyn io::Read| {
        let copied = tempfile::tempfile().and_then(|mut copy| io::copy(source, &mut copy).map(|_| copy));
        copied.context("cannot copy it to the temporary folder (TMPDIR)")
    };
    let file = if path == Path::new("-") {
        ensure!(
            !io::stdin().is_terminal(),
            Usage("standard input is a terminal\n  Pipe a backup in.".into())
        );
        spool(&mut io::stdin())?
    } else {
        ensure!(!path.is_dir(), "it is a folder\n  Name the file that `longarm backup` wrote.");
        let mut file = File::open(path)?;
        if fs::metadata(path)?.is_file() { file } else { spool(&mut file)? }
    };
    let mut archive = Reader::verify(file)?;
    let manifest: Manifest = archive.begin(Kind::Manifest)?.ok_or_else(|| malformed("it has no manifest"))?;
    manifest.database.require_known()?;
    Ok((archive, manifest))
}

/// The key that the restored server will start with must be the backup's.
fn check_key(home: &Home, manifest: &Manifest) -> Result<()> {
    let Some(check) = &manifest.database.key_check else { return Ok(()) };
    let check = hex::decode(check).map_err(malformed)?;
    let (key, origin, unset) = match (variable("LONGARM_SECRET_KEY"), home.stored_secret_key()) {
        (Some(key), _) => (key, "LONGARM_SECRET_KEY".to_owned(), "Unset it"),
        (None, Some(key)) => (key, home.secret_key_file().display().to_string(), "Delete that file"),
        (None, None) => {
            let own = manifest.secret_key.as_ref().context(
                "it does not hold its secret key\n  Set LONGARM_SECRET_KEY to the key of the coordinator that it \
                 came from. A generated one is in the file `secret_key` in that one's home folder.",
            )?;
            let passes = own.parse::<SecretKey>().is_ok_and(|key| key.passing(&check).is_some());
            return passes
                .then_some(())
                .ok_or_else(|| malformed("its secret key is not its database's").into());
        }
    };
    if key.expose().parse::<SecretKey>()?.passing(&check).is_none() {
        let advice = match manifest.secret_key {
            Some(_) => format!("{unset}, and the key in the backup is written to the home folder."),
            None => "Set LONGARM_SECRET_KEY to the key of the coordinator that it came from.".into(),
        };
        bail!("the secret key in {origin} is not the backup's\n  {advice}");
    }
    Ok(())
}

/// `None` for a home that is read-only, as a replica's may be.
async fn claim(home: &Home, config: &Config) -> Result<Option<Claim>> {
    match home.claim(Duration::from_secs(2)).await {
        Ok(None) => bail!(
            "longarm is running in {}\n  A restore needs an empty home: set LONGARM_HOME to a new folder.",
            home.path().display()
        ),
        Err(_) if config.database_url.is_some() && variable("LONGARM_SECRET_KEY").is_some() => Ok(None),
        claimed => claimed,
    }
}

fn refusal(error: RestoreError, database: &Database, home: &Home) -> anyhow::Error {
    let (place, advice) = match database {
        Database::Embedded(_) => {
            (format!("the database in {}", home.path().display()), "Set LONGARM_HOME to a new folder.")
        }
        Database::External(url) => {
            (url.to_string(), "Create a new database, and restore before any coordinator starts on it.")
        }
    };
    match error {
        RestoreError::NotEmpty(what) => anyhow!("{place} is not empty: it has {what}\n  {advice}"),
        RestoreError::AlreadyRestored => {
            anyhow!("{place} is not empty: this backup has been restored into it already\n  {advice}")
        }
        RestoreError::Store(error) => explain(database.url(), error),
        other => other.into(),
    }
}

/// Loads the tables, or with no restoration only counts their rows.
async fn read_tables(
    archive: &mut Reader,
    manifest: &Manifest,
    restoration: Option<&Restoration<'_>>,
    summary: &mut Summary,
) -> Result<()> {
    for table in &manifest.database.tables {
        let name = archive.begin::<String>(Kind::Table)?;
        ensure!(
            name.as_ref() == Some(&table.name),
            malformed(format!("it lacks the table {:?}", table.name))
        );
        let mut loader = match restoration {
            Some(restoration) => Some(restoration.load(table).await?),
            None => None,
        };
        let rows = loop {
            match (archive.content()?, &mut loader) {
                (Content::End(rows), _) => break rows,
                (Content::Piece(piece), Some(loader)) => loader.send(piece.into()).await?,
                (Content::Piece(_), None) => {}
            }
        };
        if let Some(loader) = loader {
            loader.finish(rows).await?;
        }
        summary.rows.insert(table.name.clone(), rows);
    }
    Ok(archive.finish()?)
}

fn report(home: &Home, config: &Config, place: &str, summary: &Summary) {
    terminal::note(format!("Restored the backup of {} into {place}: {}.", summary.taken(), summary.counts()));
    match summary.standstill.unwrap_or_default().held_turns {
        0 => {}
        1 => {
            terminal::note("1 unfinished turn may have gone on since, and waits for you: see `longarm held`.")
        }
        turns => terminal::note(format!(
            "{turns} unfinished turns may have gone on since, and wait for you: see `longarm held`."
        )),
    }
    if let Err(error) = Config::load(home.path()) {
        terminal::note(format!("warning: correct the settings before the start: {error:#}"));
    }
    if config.database_url.is_none() && variable("DATABASE_URL").is_some() {
        terminal::note(
            "warning: `longarm serve` would use DATABASE_URL, which a restore does not. It reads LONGARM_DATABASE_URL.",
        );
    }
    terminal::note(
        "If the old coordinator still runs, stop it now: a schedule that comes due from now on would run on both. \
         Start this one with `longarm up`. If its address is new, run `longarm-executor repoint ADDRESS` on each \
         executor.",
    );
}
