//! Replacing the certificate authority, and who still relies on one that was replaced.

use jiff::Timestamp;

use crate::{LinkId, Store, StoreError, StoredAuthority, sql::time};

/// What stands in the way of retiring the former authorities.
#[derive(Clone, Debug, Default)]
pub struct Reliance {
    /// When each was replaced, newest first, with its fingerprint.
    pub former: Vec<(Timestamp, Vec<u8>)>,
    /// The executors that have not moved to the current authority.
    pub executors: Vec<String>,
    /// The names of invites that can still be used, and that pin a former one.
    pub invites: Vec<String>,
}

impl Store {
    /// The current authority, and then the former ones, newest first.
    pub async fn authorities(&self) -> Result<Vec<StoredAuthority>, StoreError> {
        const SQL: &str =
            "SELECT certificate, sealed_key, 'infinity'::timestamptz AS replaced_at FROM authority
            UNION ALL SELECT certificate, sealed_key, replaced_at FROM former_authorities
            ORDER BY replaced_at DESC";
        let rows = self.query("load the certificate authorities", SQL, &[]).await?;
        Ok(rows
            .iter()
            .map(|row| StoredAuthority { certificate: row.get(0), sealed_key: row.get(1) })
            .collect())
    }

    /// Makes `new` the current authority. Returns false, and changes nothing, if there are `max_former` already.
    pub async fn replace_authority(
        &self,
        new: &StoredAuthority,
        max_former: u32,
    ) -> Result<bool, StoreError> {
        const SQL: &str = "WITH former AS (
                INSERT INTO former_authorities SELECT certificate, sealed_key, clock_timestamp() FROM authority
                WHERE $3 > (SELECT count(*) FROM former_authorities) RETURNING certificate)
            UPDATE authority SET certificate = $1, sealed_key = $2 FROM former";
        let tx = self.begin("replace the certificate authority").await?;
        tx.execute("SELECT FROM authority FOR UPDATE", &[]).await?;
        let replaced = tx.execute(SQL, &[&new.certificate, &new.sealed_key, &i64::from(max_former)]).await?;
        tx.commit().await.map(|()| replaced > 0)
    }

    /// A local executor that is offline does not count: it is invited anew at each start.
    pub async fn reliance_on_former_authorities(&self) -> Result<Reliance, StoreError> {
        const SQL: &str = "SELECT
                ARRAY(SELECT replaced_at FROM former_authorities ORDER BY replaced_at DESC),
                ARRAY(SELECT sha256(certificate) FROM former_authorities ORDER BY replaced_at DESC),
                ARRAY(SELECT name FROM executors
                    WHERE revoked_at IS NULL AND authority IS DISTINCT FROM sha256(a.certificate)
                        AND (seat IS NULL OR replica IN (SELECT id FROM live_replicas)) ORDER BY name),
                ARRAY(SELECT DISTINCT name FROM invites
                    WHERE NOT local AND expires_at > now() AND (pool OR used_at IS NULL)
                        AND authority <> sha256(a.certificate) ORDER BY name)
            FROM authority a WHERE EXISTS (SELECT FROM former_authorities)";
        let row = self.query_opt("see who relies on a former authority", SQL, &[]).await?;
        Ok(row.map_or_else(Reliance::default, |row| {
            let (times, fingerprints): (Vec<_>, Vec<_>) = (row.get(0), row.get(1));
            let former = times.into_iter().map(time).zip(fingerprints).collect();
            Reliance { former, executors: row.get(2), invites: row.get(3) }
        }))
    }

    /// Deletes these former authorities, with their keys. A repeat changes nothing.
    pub async fn retire_authorities(&self, fingerprints: &[Vec<u8>]) -> Result<(), StoreError> {
        const SQL: &str = "DELETE FROM former_authorities WHERE sha256(certificate) = ANY($1)";
        self.execute("retire former authorities", SQL, &[&fingerprints]).await.map(drop)
    }

    /// Records which authority an executor trusts. It does nothing if `link` has been replaced.
    pub async fn record_authority(
        &self,
        name: &str,
        link: LinkId,
        authority: &[u8],
    ) -> Result<(), StoreError> {
        const SQL: &str = "UPDATE executors SET authority = $3 WHERE name = $1 AND link = $2 AND authority IS DISTINCT FROM $3";
        self.execute("record an executor's authority", SQL, &[&name, &link, &authority]).await.map(drop)
    }
}
