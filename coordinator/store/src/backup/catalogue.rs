//! Finds the tables in PostgreSQL's catalogue, so that none can be forgotten.

use super::Table;
use crate::{StoreError, connect::Connection, migrations};

pub(super) struct Catalogue {
    /// Without the list of migrations, which a restore writes by running them.
    pub own: Vec<Table>,
    /// Another application's, in the same schema.
    pub foreign: Vec<String>,
    pub migrated: bool,
}

impl Catalogue {
    pub async fn read(connection: &Connection) -> Result<Self, StoreError> {
        const SQL: &str = "SELECT relname::text, ARRAY(
                SELECT attname::text FROM pg_attribute
                WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum)
            FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
            WHERE nspname = current_schema() AND relkind IN ('r', 'p') AND NOT EXISTS (
                SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
            ORDER BY relname";
        let mut catalogue = Self { own: Vec::new(), foreign: Vec::new(), migrated: false };
        for row in connection.query(SQL, &[]).await? {
            let table = Table { name: row.get(0), columns: row.get(1) };
            match &*table.name {
                "longarm_migrations" => catalogue.migrated = true,
                name if migrations::mention_table(name) => catalogue.own.push(table),
                _ => catalogue.foreign.push(table.name),
            }
        }
        Ok(catalogue)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestDb;

    #[tokio::test]
    async fn every_table_that_the_migrations_make_is_found_and_no_other() {
        let db = TestDb::new().await;
        let tx = db.store.begin("look").await.unwrap();
        tx.script("CREATE TABLE user_notes (n int)").await.unwrap();
        let found = Catalogue::read(&tx).await.unwrap();
        assert_eq!(found.foreign, ["user_notes"]);
        let conversations = found.own.iter().find(|table| table.name == "conversations").unwrap();
        assert!(found.migrated && !conversations.columns.contains(&"user_name".to_owned()));
    }
}
