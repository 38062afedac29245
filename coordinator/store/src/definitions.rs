//! Agents and projects made through the API, and the agent that each conversation has switched to.

use crate::{ConversationId, Store, StoreError};

#[derive(Clone, Debug)]
pub struct Definition {
    pub kind: String,
    pub name: String,
    pub body: String,
}

impl Store {
    /// Every definition, and what `conversation` has switched to.
    pub async fn definitions(
        &self,
        conversation: Option<ConversationId>,
    ) -> Result<(Vec<Definition>, Option<String>), StoreError> {
        const SQL: &str = "SELECT kind, name, body FROM definitions
            UNION ALL SELECT NULL, NULL, switched FROM conversations WHERE id = $1 AND switched IS NOT NULL";
        let (mut definitions, mut switched) = (Vec::new(), None);
        for row in self.query("read agents and projects", SQL, &[&conversation]).await? {
            match row.get(0) {
                Some(kind) => definitions.push(Definition { kind, name: row.get(1), body: row.get(2) }),
                None => switched = row.get(2),
            }
        }
        Ok((definitions, switched))
    }

    /// Replaces any of that kind and name.
    pub async fn define(&self, kind: &str, name: &str, body: &str) -> Result<(), StoreError> {
        const SQL: &str =
            "INSERT INTO definitions VALUES ($1, $2, $3) ON CONFLICT (kind, name) DO UPDATE SET body = $3";
        self.execute("store a definition", SQL, &[&kind, &name, &body]).await.map(drop)
    }

    pub async fn undefine(&self, kind: &str, name: &str) -> Result<(), StoreError> {
        const SQL: &str = "DELETE FROM definitions WHERE kind = $1 AND name = $2";
        self.execute("delete a definition", SQL, &[&kind, &name]).await.map(drop)
    }

    /// A repeat changes nothing.
    pub async fn switch(&self, conversation: ConversationId, to: &str) -> Result<(), StoreError> {
        const SQL: &str = "UPDATE conversations SET switched = $2 WHERE id = $1";
        self.execute("switch a conversation's agent", SQL, &[&conversation, &to]).await.map(drop)
    }
}
