//! The certificate authority, invites, and which key each executor's name belongs to.

use std::time::Duration;

use jiff::Timestamp;

use crate::{LinkId, Store, StoreError, sql::time};

pub struct StoredAuthority {
    pub certificate: Vec<u8>,
    pub sealed_key: Vec<u8>,
}

pub struct NewInvite<'a> {
    /// A digest of its secret.
    pub id: &'a [u8],
    pub name: &'a str,
    pub pool: bool,
    pub local: bool,
    pub dial: Option<&'a str>,
    pub lifetime: Duration,
    /// The fingerprint that it pins.
    pub authority: &'a [u8],
}

pub struct InviteRecord {
    pub name: String,
    pub pool: bool,
    pub expires_at: Timestamp,
    /// By the database's clock.
    pub expired: bool,
    pub used_at: Option<Timestamp>,
}

impl Store {
    /// Stores `offered` as the authority, unless there is one.
    pub async fn offer_authority(&self, offered: &StoredAuthority) -> Result<(), StoreError> {
        const OPERATION: &str = "store the certificate authority";
        let insert = "INSERT INTO authority (certificate, sealed_key) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.execute(OPERATION, insert, &[&offered.certificate, &offered.sealed_key]).await.map(drop)
    }

    /// Returns when it expires. Spent invites are kept for a month, so that a refusal can say why.
    pub async fn add_invite(&self, invite: &NewInvite<'_>) -> Result<Timestamp, StoreError> {
        let NewInvite { id, name, pool, local, dial, lifetime, authority } = invite;
        let sql = "
            WITH spent AS (
                DELETE FROM invites
                WHERE expires_at < now() - interval '30 days' OR (local AND $4 AND name = $2)
            )
            INSERT INTO invites (id, name, pool, local, dial, expires_at, authority)
            VALUES ($1, $2, $3, $4, $5, now() + make_interval(secs => $6), $7)
            RETURNING expires_at";
        let row = self
            .query_one(
                "store an invite",
                sql,
                &[id, name, pool, local, dial, &lifetime.as_secs_f64(), authority],
            )
            .await?;
        Ok(time(row.get(0)))
    }

    /// Makes the invite `id` work for `pool` from now until `lifetime` has passed. A repeat extends it.
    pub async fn open_pool_invite(
        &self,
        id: &[u8],
        pool: &str,
        lifetime: Duration,
    ) -> Result<(), StoreError> {
        let sql = "
            INSERT INTO invites (id, name, pool, local, expires_at)
            VALUES ($1, $2, true, false, now() + make_interval(secs => $3))
            ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at";
        self.execute("open a pool's invite", sql, &[&id, &pool, &lifetime.as_secs_f64()]).await.map(drop)
    }

    pub async fn invite(&self, id: &[u8]) -> Result<Option<InviteRecord>, StoreError> {
        let sql = "SELECT name, pool, expires_at, expires_at <= now() AS expired, used_at FROM invites WHERE id = $1";
        Ok(self.query_opt("read an invite", sql, &[&id]).await?.map(|row| InviteRecord {
            name: row.get("name"),
            pool: row.get("pool"),
            expires_at: time(row.get("expires_at")),
            expired: row.get("expired"),
            used_at: row.get::<_, Option<_>>("used_at").map(time),
        }))
    }

    /// Spends an invite and gives `name` to `public_key`, in place of any earlier key.
    ///
    /// Changes nothing and returns false if the invite is spent, or if the name has a link other than
    /// `dead_link`. So of two machines that redeem one invite together, one wins.
    pub async fn enrol(
        &self,
        invite: &[u8],
        name: &str,
        public_key: &[u8],
        dead_link: Option<LinkId>,
    ) -> Result<bool, StoreError> {
        let sql = "
            WITH invite AS (
                UPDATE invites SET used_at = now()
                WHERE id = $1 AND expires_at > now() AND (pool OR used_at IS NULL)
                RETURNING *
            )
            INSERT INTO executors AS e (name, public_key, pool, dial)
            SELECT $2, $3, CASE WHEN pool THEN name END, dial FROM invite
            ON CONFLICT (name) DO UPDATE
            SET public_key = excluded.public_key, pool = excluded.pool, dial = excluded.dial,
                seat = CASE WHEN (SELECT local FROM invite) THEN e.seat END,
                revoked_at = NULL, link = NULL, replica = NULL, instance = NULL
            WHERE e.link IS NULL OR e.link = $4";
        let tx = self.begin("enrol an executor").await?;
        let enrolled = tx.execute(sql, &[&invite, &name, &public_key, &dead_link]).await? == 1;
        if enrolled {
            tx.commit().await?;
        }
        Ok(enrolled)
    }

    /// The name of the local executor of the coordinator home `seat`: the one that it has, or else the first
    /// of `local`, `local-2` and so on that is unused or revoked.
    pub async fn reserve_local_name(&self, seat: &str) -> Result<String, StoreError> {
        const OPERATION: &str = "name the local executor";
        let reserve = "
            WITH names AS (
                SELECT n, CASE n WHEN 1 THEN 'local' ELSE 'local-' || n END AS name
                FROM generate_series(1, (SELECT count(*) + 1 FROM executors)) n
            )
            INSERT INTO executors AS e (name, seat)
            SELECT name, $1 FROM names
            WHERE name NOT IN (SELECT name FROM executors WHERE revoked_at IS NULL)
            ORDER BY n LIMIT 1
            ON CONFLICT (name) DO UPDATE
            SET seat = excluded.seat, public_key = NULL, pool = NULL, dial = NULL, revoked_at = NULL
            WHERE e.revoked_at IS NOT NULL";
        // A round is lost only to another replica, which then has its name.
        loop {
            if let Some(row) =
                self.query_opt(OPERATION, "SELECT name FROM executors WHERE seat = $1", &[&seat]).await?
            {
                return Ok(row.get(0));
            }
            self.execute(OPERATION, reserve, &[&seat]).await?;
        }
    }

    /// Revokes the executor `name` and the members of the pool `name`, and deletes the invites under that name.
    /// Returns whether there was any of these. A repeat keeps the first time.
    pub async fn revoke_executors(&self, name: &str) -> Result<bool, StoreError> {
        let revoke = "
            UPDATE executors
            SET revoked_at = coalesce(revoked_at, now()), seat = NULL, link = NULL, replica = NULL
            WHERE name = $1 OR pool = $1";
        let tx = self.begin("revoke an executor").await?;
        // This waits for an enrolment that is under way, whose executor the next statement then sees.
        let invites = tx.execute("DELETE FROM invites WHERE name = $1", &[&name]).await?;
        let executors = tx.execute(revoke, &[&name]).await?;
        tx.commit().await?;
        Ok(invites + executors > 0)
    }

    /// Deletes an executor that is offline. A revoked one stays, so that its key stays shut out.
    pub async fn forget_executor(&self, name: &str) -> Result<bool, StoreError> {
        let sql = "
            DELETE FROM executors e
            WHERE name = $1 AND revoked_at IS NULL AND NOT EXISTS (SELECT FROM live_replicas r WHERE r.id = e.replica)";
        Ok(self.execute("forget an executor", sql, &[&name]).await? == 1)
    }
}
