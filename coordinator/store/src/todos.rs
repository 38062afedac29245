//! Each conversation's to-do list. A user's calls outside any conversation share one.

use crate::{CallId, ConversationId, Store, StoreError, UserName, sql::Row};

#[derive(Clone, Copy, Debug)]
pub struct TodoList<'a> {
    pub user: &'a UserName,
    pub conversation: Option<ConversationId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Todo {
    pub number: i32,
    pub text: String,
    pub done: bool,
}

fn todo(row: &Row) -> Todo {
    Todo {
        number: row.get("number"),
        text: String::from_utf8_lossy(row.get("text")).into(),
        done: row.get("done"),
    }
}

macro_rules! in_list {
    ($before:literal, $after:literal) => {
        concat!(
            $before,
            " WHERE (conversation = $1 OR conversation IS NULL AND $1 IS NULL) AND user_name = $2 ",
            $after
        )
    };
}

impl Store {
    /// Adds an item, unless the list has `max_items`. A repeat returns the same item.
    pub async fn add_todo(
        &self,
        list: TodoList<'_>,
        call: CallId,
        text: &str,
        max_items: u32,
    ) -> Result<Option<Todo>, StoreError> {
        const LOCK: &str =
            "SELECT pg_advisory_xact_lock(hashtext('todos'), hashtext(coalesce($1::uuid::text, $2)))";
        const ADD: &str = in_list!(
            "INSERT INTO todos (added_by, conversation, user_name, number, text)
                SELECT $3, $1, $2, coalesce(max(number), 0) + 1, $4 FROM todos",
            "HAVING count(*) FILTER (WHERE removed_by IS NULL) < $5 ON CONFLICT DO NOTHING"
        );
        const READ: &str = "SELECT number, text, done FROM todos WHERE added_by = $1";
        let tx = self.begin("add a to-do").await?;
        tx.execute(LOCK, &[&list.conversation, &list.user.as_str()]).await?;
        tx.execute(
            ADD,
            &[&list.conversation, &list.user.as_str(), &call, &text.as_bytes(), &i64::from(max_items)],
        )
        .await?;
        let added = tx.query_opt(READ, &[&call]).await?;
        tx.commit().await?;
        Ok(added.as_ref().map(todo))
    }

    pub async fn todos(&self, list: TodoList<'_>) -> Result<Vec<Todo>, StoreError> {
        const SQL: &str =
            in_list!("SELECT number, text, done FROM todos", "AND removed_by IS NULL ORDER BY number");
        Ok(self
            .query("list to-dos", SQL, &[&list.conversation, &list.user.as_str()])
            .await?
            .iter()
            .map(todo)
            .collect())
    }

    /// A repeat changes nothing.
    pub async fn complete_todo(&self, list: TodoList<'_>, number: i32) -> Result<Option<Todo>, StoreError> {
        const SQL: &str = in_list!(
            "UPDATE todos SET done = true",
            "AND number = $3 AND removed_by IS NULL RETURNING number, text, done"
        );
        Ok(self
            .query_opt("complete a to-do", SQL, &[&list.conversation, &list.user.as_str(), &number])
            .await?
            .as_ref()
            .map(todo))
    }

    /// A repeat of the same call returns the item again.
    pub async fn remove_todo(
        &self,
        list: TodoList<'_>,
        call: CallId,
        number: i32,
    ) -> Result<Option<Todo>, StoreError> {
        const SQL: &str = in_list!(
            "UPDATE todos SET removed_by = $4",
            "AND number = $3 AND coalesce(removed_by, $4) = $4 RETURNING number, text, done"
        );
        Ok(self
            .query_opt("remove a to-do", SQL, &[&list.conversation, &list.user.as_str(), &number, &call])
            .await?
            .as_ref()
            .map(todo))
    }
}
