//! Seals every stored value under a new key, in one transaction.
//!
//! Whoever keeps the keys holds both from before that transaction until after it, so a crash at any point
//! leaves a database that opens.

use std::{io, path::PathBuf};

use tokio::sync::OwnedMutexGuard;

use super::{Key, Vault};
use crate::{Store, StoreError, sql::Tx};

/// A column of sealed values.
struct Sealed {
    table: &'static str,
    /// Some of the values that do not begin as `$1` does, each with its place and purpose.
    select: &'static str,
    update: &'static str,
}

macro_rules! sealed {
    ($table:literal, $column:literal, $purpose:literal) => {
        Sealed {
            table: $table,
            select: concat!(
                "SELECT ctid::text, (",
                $purpose,
                ")::text, ",
                $column,
                " FROM ",
                $table,
                " WHERE substring(",
                $column,
                " FOR 9) <> substring($1::bytea FOR 9) LIMIT 200"
            ),
            update: concat!(
                "UPDATE ",
                $table,
                " t SET ",
                $column,
                " = new.value
                FROM unnest($1::text[], $2::bytea[]) new (place, value) WHERE t.ctid = new.place::tid"
            ),
        }
    };
}

/// A new one also needs the trigger `current_key`.
const COLUMNS: &[Sealed] = &[
    sealed!("authority", "sealed_key", "'certificate authority'"),
    sealed!("automations", "webhook", "'webhook ' || id"),
    sealed!("custom_tools", "sealed", "'custom tool'"),
    sealed!("former_authorities", "sealed_key", "'certificate authority'"),
    sealed!("kept_replies", "sealed", "'kept reply'"),
    sealed!("mcp_logins", "sealed", "'mcp login ' || key"),
    sealed!("secrets", "sealed", "'secret ' || name"),
];

#[derive(Clone, Debug)]
pub struct KeyRotated {
    /// How many values were sealed again.
    pub values: u64,
    /// The file that now holds the new key alone, if the key is kept in one.
    pub file: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum RotationError {
    #[error(
        "there is no new key to rotate to\n  Make one with `openssl rand -hex 32`, restart every replica with \
         LONGARM_SECRET_KEY=NEW,OLD, and run this again."
    )]
    NoNewKey,
    #[error(
        "nothing was changed, since these replicas do not have the new key: {}\n  \
         Restart every replica with LONGARM_SECRET_KEY=NEW,OLD, and run this again.",
        .0.join(", ")
    )]
    Unprepared(Vec<String>),
    #[error("cannot write {}: {problem}\n  Make it writable, and run this again.", path.display())]
    File { path: PathBuf, problem: io::Error },
    #[error(transparent)]
    Store(#[from] StoreError),
}

type KeyFile = OwnedMutexGuard<Option<PathBuf>>;

impl Store {
    /// Makes the first of the vault's keys the database's. If it is that already, a replica that is alone and
    /// keeps its key in a file makes a new one.
    pub async fn rotate_secret_key(&self, vault: &Vault) -> Result<KeyRotated, RotationError> {
        let mut file = vault.0.file.clone().lock_owned().await;
        let check = self.query_one("read the key check", "SELECT sealed FROM key_check", &[]).await?;
        let mut keys = vault.ring().keys.clone();
        if keys[0].passes(check.get(0)) {
            if file.is_none() || self.has_peers() {
                return Err(RotationError::NoNewKey);
            }
            keys.insert(0, Key::generate()?);
            file = write(file, &keys).await?;
            vault.ring().keys.clone_from(&keys);
        }
        let values = self.reseal(vault, keys[0]).await?;
        tracing::info!("rotated the secret key, and sealed {values} values again");
        Ok(KeyRotated { values, file: (*write(file, &keys[..1]).await?).clone() })
    }

    async fn reseal(&self, vault: &Vault, new: Key) -> Result<u64, RotationError> {
        const UNPREPARED: &str = "SELECT seat FROM replicas WHERE id <> $1 AND $2 <> ALL(keys) ORDER BY seat";
        const SWITCH: &str = "UPDATE key_check
            SET sealed = $1, former_keys = array_remove(former_keys || substring(sealed FROM 2 FOR 8), $2)";
        let (check, id) = (new.check()?, new.id().to_vec());
        let tx = self.begin("rotate the secret key").await?;
        let tables = Vec::from_iter(COLUMNS.iter().map(|column| column.table)).join(", ");
        tx.script(&format!("LOCK key_check, {tables} IN EXCLUSIVE MODE")).await?;
        let unprepared = tx.query(UNPREPARED, &[&self.replica(), &id]).await?;
        if !unprepared.is_empty() {
            return Err(RotationError::Unprepared(unprepared.iter().map(|row| row.get(0)).collect()));
        }
        tx.execute(SWITCH, &[&check, &id]).await?;
        let mut values = 0;
        for column in COLUMNS {
            values += column.reseal(&tx, vault, new).await?;
        }
        tx.commit().await?;
        vault.follow(&check);
        Ok(values)
    }
}

impl Sealed {
    async fn reseal(&self, tx: &Tx, vault: &Vault, new: Key) -> Result<u64, StoreError> {
        let (example, mut done) = (new.check()?, 0);
        loop {
            let rows = tx.query(self.select, &[&example]).await?;
            if rows.is_empty() {
                return Ok(done);
            }
            let places: Vec<&str> = rows.iter().map(|row| row.get(0)).collect();
            let values = rows.iter().map(|row| new.seal(row.get(1), &vault.open(row.get(1), row.get(2))?));
            let values = values.collect::<Result<Vec<_>, _>>()?;
            done += tx.execute(self.update, &[&places, &values]).await?;
        }
    }
}

/// The lock goes along, so that a write whose request was dropped cannot overtake the next rotation's.
async fn write(file: KeyFile, keys: &[Key]) -> Result<KeyFile, RotationError> {
    let Some(path) = (*file).clone() else { return Ok(file) };
    let line = Vec::from_iter(keys.iter().map(|key| key.text().expose().to_owned())).join(",") + "\n";
    let target = path.clone();
    let write = move || longarm_config::write_private(&target, line.as_bytes()).map(|()| file);
    let written =
        tokio::task::spawn_blocking(write).await.unwrap_or_else(|error| Err(io::Error::other(error)));
    written.map_err(|problem| RotationError::File { path, problem })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestDb;

    #[tokio::test]
    async fn every_sealed_column_is_rotated_and_guarded() {
        let db = TestDb::new().await;
        let names = async |sql| -> Vec<String> {
            db.store.query("list", sql, &[]).await.unwrap().iter().map(|row| row.get(0)).collect()
        };
        let sealed = "SELECT table_name::text FROM information_schema.columns
            WHERE table_schema = current_schema() AND table_name <> 'key_check'
                AND (column_name LIKE 'sealed%' OR column_name = 'webhook') ORDER BY 1";
        let guarded =
            "SELECT tgrelid::regclass::text FROM pg_trigger WHERE tgname = 'current_key' ORDER BY 1";
        let listed = Vec::from_iter(COLUMNS.iter().map(|column| column.table));
        assert_eq!(names(sealed).await, listed);
        assert_eq!(names(guarded).await, listed);
    }

    #[tokio::test]
    async fn a_replica_that_has_not_heard_of_a_rotation_cannot_store_under_the_old_key() {
        let db = TestDb::new().await;
        db.store.set_secret(&db.vault, "KEPT", "value").await.unwrap();
        let both = format!("{},{}", "ab".repeat(32), db.vault.keys()[0].expose()).parse().unwrap();
        let (rotating, behind) = (db.unjoined().await, db.unjoined().await);
        let (vault, stale) =
            (rotating.open_vault(&both).await.unwrap(), behind.open_vault(&both).await.unwrap());
        assert!(matches!(rotating.rotate_secret_key(&vault).await, Err(RotationError::Unprepared(_))));
        db.retire().await;

        assert_eq!(rotating.rotate_secret_key(&vault).await.unwrap().values, 1);
        assert!(behind.set_secret(&stale, "LATE", "value").await.unwrap_err().is_unavailable());
        assert_eq!(behind.secret_values(&stale).await.unwrap()["KEPT"].expose(), "value");
        assert!(matches!(rotating.rotate_secret_key(&vault).await, Err(RotationError::NoNewKey)));
    }
}
