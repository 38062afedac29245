//! Named secrets that commands may ask for, stored encrypted.

use std::collections::BTreeMap;

use jiff::Timestamp;
use longarm_config::Secret;

use crate::{
    Store, StoreError, Vault,
    sql::{Row, time},
};

#[derive(Clone, Debug)]
pub struct SecretInfo {
    pub name: String,
    pub updated_at: Timestamp,
}

fn purpose(name: &str) -> String {
    format!("secret {name}")
}

impl Store {
    /// Stores a secret, replacing any of that name.
    pub async fn set_secret(&self, vault: &Vault, name: &str, value: &str) -> Result<(), StoreError> {
        const SQL: &str = "
            INSERT INTO secrets (name, sealed) VALUES ($1, $2)
            ON CONFLICT (name) DO UPDATE SET sealed = $2, updated_at = now()";
        let sealed = vault.seal(&purpose(name), value.as_bytes())?;
        self.execute("store a secret", SQL, &[&name, &sealed]).await.map(drop)
    }

    /// Every secret, by name.
    pub async fn secret_values(&self, vault: &Vault) -> Result<BTreeMap<String, Secret>, StoreError> {
        let rows = self.query("read the secrets", "SELECT name, sealed FROM secrets", &[]).await?;
        let open = |row: &Row| {
            let plain = vault.open(&purpose(row.get(0)), row.get(1))?;
            Ok((row.get(0), Secret::new(String::from_utf8_lossy(&plain))))
        };
        rows.iter().map(open).collect()
    }

    /// The secrets' names, in order.
    pub async fn secrets(&self) -> Result<Vec<SecretInfo>, StoreError> {
        let rows =
            self.query("list secrets", "SELECT name, updated_at FROM secrets ORDER BY name", &[]).await?;
        Ok(rows.iter().map(|row| SecretInfo { name: row.get(0), updated_at: time(row.get(1)) }).collect())
    }

    /// Returns whether there was such a secret.
    pub async fn delete_secret(&self, name: &str) -> Result<bool, StoreError> {
        Ok(self.execute("delete a secret", "DELETE FROM secrets WHERE name = $1", &[&name]).await? > 0)
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::TestDb;

    #[tokio::test]
    async fn a_secret_is_stored_encrypted_replaced_and_deleted() {
        let db = TestDb::new().await;
        let (store, vault) = (&db.store, &db.vault);
        store.set_secret(vault, "KEY", "first value").await.unwrap();
        store.set_secret(vault, "KEY", "second value").await.unwrap();
        assert_eq!(store.secret_values(vault).await.unwrap()["KEY"].expose(), "second value");
        assert_eq!(store.secrets().await.unwrap().len(), 1);

        let row = store.query_one("peek", "SELECT sealed FROM secrets", &[]).await.unwrap();
        assert!(!String::from_utf8_lossy(row.get(0)).contains("value"));

        assert!(store.delete_secret("KEY").await.unwrap());
        assert!(!store.delete_secret("KEY").await.unwrap());
        assert!(store.secret_values(vault).await.unwrap().is_empty());
    }
}
