//! Drains that an executor asks for when it is told to stop. Unlike the owner's, one ends with that process.

use crate::{Store, StoreError};

impl Store {
    /// Drains the process that is linked as `executor`. Returns false if it was draining already.
    pub async fn start_departure(&self, executor: &str) -> Result<bool, StoreError> {
        const SQL: &str = "
            INSERT INTO drains (executor, instance)
            SELECT name, instance FROM executors WHERE name = $1 AND link IS NOT NULL
            ON CONFLICT DO NOTHING";
        Ok(self.execute("drain an executor that is stopping", SQL, &[&executor]).await? == 1)
    }

    /// Ends a drain that an earlier process of `executor` asked for. Returns whether there was one.
    pub async fn end_earlier_departure(&self, executor: &str) -> Result<bool, StoreError> {
        const SQL: &str = "
            DELETE FROM drains d USING executors e
            WHERE d.executor = $1 AND e.name = $1 AND d.instance <> e.instance";
        Ok(self.execute("end the drain of an executor that is back", SQL, &[&executor]).await? == 1)
    }
}
