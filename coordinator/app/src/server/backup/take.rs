//! `longarm backup`: one snapshot of the database, with the settings, skills and credentials that go with it.

use std::{
    io::Write,
    path::{Path, PathBuf},
    pin::pin,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use futures_util::TryStreamExt;
use longarm_store::{
    DatabaseUrl, SecretKey,
    backup::{Contents, Snapshot},
    embedded,
};
use tokio::time::Instant;

use super::{
    Manifest, Summary,
    archive::{Kind, Writer},
    destination::Destination,
    home_files, settings, unless_interrupted,
};
use crate::{
    args::{Format, Usage},
    config::Config,
    server::{
        database::{Database, explain},
        home::{Claim, Home, State, variable},
        hosting,
    },
    terminal,
};

/// For a server that is starting or stopping, or another backup of a stopped one.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Args {
    /// Where to write it, or - for standard output. A file of that name is replaced once the backup is whole
    file: PathBuf,
    /// Leave out the secret key and the owner's token. A restore then needs LONGARM_SECRET_KEY
    #[arg(long)]
    no_key: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(Args { file, no_key, format }: Args) -> Result<()> {
    let clash = "`--json` and the backup cannot share standard output";
    ensure!(!format.json || file != Path::new("-"), Usage(clash.into()));
    let home = Home::locate()?;
    let mut config = settings::load(&home)?;
    let files = home_files::list(home.path())?;
    let (database, _claim) = reach(&home, &mut config).await?;
    let source = database.url().to_string();

    let taken = unless_interrupted(async {
        let snapshot = Snapshot::take(database.url(), &config.database).await;
        let Some(snapshot) = snapshot.map_err(|error| explain(database.url(), error))? else {
            bail!("there is nothing to back up: longarm has never used {source}\n  Check `database_url`.");
        };
        let manifest = Manifest {
            longarm: env!("CARGO_PKG_VERSION").into(),
            secret_key: if no_key { None } else { secret_key(&home, &snapshot.contents) },
            token: home.existing_token().ok().filter(|_| !no_key).map(|token| token.expose().into()),
            local_executor: hosting::has_local_executor(&config),
            database: snapshot.contents.clone(),
        };
        let (destination, mut summary) = (Destination::open(&file)?, Summary::of(&manifest));
        let written = async {
            let mut archive = Writer::new(destination.file())?;
            archive.begin(Kind::Manifest, &manifest)?;
            summary.files = home_files::write(home.path(), &files, &mut archive)?;
            write_tables(&snapshot, &mut archive, &mut summary).await?;
            anyhow::Ok(archive.finish()?)
        };
        let failed = || format!("no backup was written to {}", file.display());
        written.await.with_context(failed)?;
        destination.commit().with_context(failed)?;
        if !snapshot.foreign.is_empty() {
            terminal::note(format!(
                "note: left out tables that are not longarm's: {}",
                snapshot.foreign.join(", ")
            ));
        }
        Ok(summary)
    });
    let (taken, stopped) = (taken.await, database.stop().await);
    let summary = taken?;
    stopped?;

    if !summary.holds_key && !no_key {
        terminal::note(
            "warning: this database's secret key is neither in LONGARM_SECRET_KEY nor in the home folder.",
        );
    }
    if format.json {
        return terminal::json(&summary);
    }
    terminal::note(format!(
        "Backed up {source}, for the home {}: {}.",
        home.path().display(),
        summary.counts()
    ));
    terminal::note(match summary.holds_key {
        true => {
            "The backup holds the secret key and the owner's token, so whoever reads it can take over. \
                 `--no-key` leaves them out."
        }
        false => "The backup does not hold the secret key, which a restore will need.",
    });
    Ok(())
}

/// The database of the home's server. An embedded one that nobody runs is started, under the home's lock.
/// Where the server took its database from its own environment, `config` gains it.
async fn reach(home: &Home, config: &mut Config) -> Result<(Database, Option<Claim>)> {
    if config.database_url.is_some() {
        return Ok((Database::start(home, config).await?, None));
    }
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        let url = match home.state()? {
            State::Ready(record) if record.embedded => embedded::url_of_running(home.path()).await?,
            State::Ready(record) => {
                config.database_url = variable("DATABASE_URL");
                let url = config.database_url.as_ref().and_then(|url| DatabaseUrl::parse(url.expose()).ok());
                url.filter(|url| url.to_string() == record.database).with_context(|| {
                    format!(
                        "the running server uses {}, which its settings do not name\n  \
                         Set LONGARM_DATABASE_URL to that database's URL.",
                        record.database
                    )
                })?
            }
            State::Stopped if !embedded::has_data(home.path()) => bail!(
                "there is nothing to back up: {} has no database\n  Set LONGARM_HOME to the coordinator's folder, or \
                 LONGARM_DATABASE_URL to its database. A backup is not taken through LONGARM_URL.",
                home.path().display()
            ),
            State::Stopped | State::Busy => match home.claim(Duration::from_millis(200)).await? {
                Some(claim) if embedded::has_data(home.path()) => {
                    return Ok((Database::start(home, config).await?, Some(claim)));
                }
                _ => continue,
            },
        };
        return Ok((Database::External(url), None));
    }
    bail!(
        "the server is still starting or stopping after {} s\n  See {}.",
        PATIENCE.as_secs(),
        home.log().display()
    )
}

/// Only the key that opens this snapshot, of those that are at hand.
fn secret_key(home: &Home, contents: &Contents) -> Option<String> {
    let check = hex::decode(contents.key_check.as_ref()?).ok()?;
    let at_hand = [variable("LONGARM_SECRET_KEY"), home.stored_secret_key()].into_iter().flatten();
    let mut keys = at_hand.filter_map(|text| text.expose().parse::<SecretKey>().ok());
    keys.find_map(|key| key.passing(&check)).map(|key| key.expose().into())
}

async fn write_tables(
    snapshot: &Snapshot,
    archive: &mut Writer<impl Write>,
    summary: &mut Summary,
) -> Result<()> {
    for table in &snapshot.contents.tables {
        archive.begin(Kind::Table, &table.name)?;
        let (mut rows, mut count) = (pin!(snapshot.rows(table).await?), 0);
        while let Some(row) = rows.try_next().await? {
            archive.write_all(&row)?;
            count += 1;
        }
        archive.end(count)?;
        summary.rows.insert(table.name.clone(), count);
    }
    Ok(())
}
