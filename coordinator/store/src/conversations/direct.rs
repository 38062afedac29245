//! The two commits of a direct call: its record, and its result. Under load, many calls share each.

use std::collections::HashSet;

use super::{Finished, NewCall, Owed, StoredCall, faults::crash_point};
use crate::{
    CallId, ConversationId, Store, StoreError,
    batch::{Batch, Joined},
    sql::Params,
};

#[derive(Default)]
pub(crate) struct DirectWrites {
    openings: Batch<Opening>,
    endings: Batch<Ending>,
}

struct Opening {
    new: NewCall,
    conversation: Option<ConversationId>,
    progress: Option<String>,
    /// One on each line.
    executors: String,
}

struct Ending {
    id: CallId,
    result: String,
    outcome: String,
    owed: Option<Owed>,
}

fn column<'a, T, U>(rows: &'a [T], value: impl Fn(&'a T) -> U) -> Vec<U> {
    rows.iter().map(value).collect()
}

impl Store {
    /// Records a direct call as this replica's work, with its first progress if it has any.
    /// A repeat changes nothing, and returns what is stored.
    pub async fn open_call(
        &self,
        new: &NewCall,
        conversation: Option<ConversationId>,
        progress: Option<&str>,
        executors: &[String],
    ) -> Result<StoredCall, StoreError> {
        const SQL: &str =
            "INSERT INTO calls (id, conversation, tool, request, progress, executors, owner, due_at,
                user_name, agent, summary, trace)
            VALUES ($1, $2, $3, $4, $5, $6, $7, now(), $8, $9, $10, $11) ON CONFLICT (id) DO NOTHING";
        let (NewCall { id, tool, request, user, agent, summary, trace }, me) = (new, self.replica());
        let (user, progress) = (user.as_str(), progress.map(str::to_owned));
        let opening = || Opening {
            new: new.clone(),
            conversation,
            progress: progress.clone(),
            executors: executors.join("\n"),
        };
        let write = async {
            let joined =
                self.direct_writes().openings.join(opening, |all| Box::pin(self.open_calls(all))).await;
            if matches!(joined, Joined::Written) {
                return Ok(1);
            }
            let values: Params<'_> =
                &[id, &conversation, tool, request, &progress, &executors, &me, &user, agent, summary, trace];
            self.execute("record a call", SQL, values).await
        };
        if crash_point(write).await? == 1 {
            return Ok(StoredCall {
                conversation,
                progress,
                executors: executors.into(),
                ..new.clone().untouched()
            });
        }
        let gone =
            || StoreError::Corrupt { what: "a call", detail: format!("{id} was deleted as it was repeated") };
        self.call(*id).await?.ok_or_else(gone)
    }

    async fn open_calls(&self, all: Vec<Opening>) -> Vec<bool> {
        const SQL: &str =
            "INSERT INTO calls (id, conversation, tool, request, progress, executors, owner, due_at,
                user_name, agent, summary, trace)
            SELECT id, conversation, tool, request, progress, string_to_array(executors, E'\\n'), $1, now(),
                user_name, agent, summary, trace
            FROM unnest($2::uuid[], $3::uuid[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[],
                    $9::text[], $10::text[], $11::text[])
                c (id, conversation, tool, request, progress, executors, user_name, agent, summary, trace)
            ON CONFLICT (id) DO NOTHING RETURNING id";
        let ids = column(&all, |it| it.new.id);
        let values: Params<'_> = &[
            &self.replica(),
            &ids,
            &column(&all, |it| it.conversation),
            &column(&all, |it| &it.new.tool),
            &column(&all, |it| &it.new.request),
            &column(&all, |it| &it.progress),
            &column(&all, |it| &it.executors),
            &column(&all, |it| it.new.user.as_str()),
            &column(&all, |it| &it.new.agent),
            &column(&all, |it| &it.new.summary),
            &column(&all, |it| &it.new.trace),
        ];
        self.write_each("record calls", SQL, &ids, values).await
    }

    /// Records a direct call's result, and returns the one that is stored. A repeat keeps the first.
    pub async fn finish_call(
        &self,
        id: CallId,
        Finished { result, outcome }: Finished<'_>,
        owed: Option<Owed>,
    ) -> Result<Option<String>, StoreError> {
        const SQL: &str =
            "UPDATE calls SET result = $2, outcome = $5, finished_at = now(), owner = NULL, waiting_for = NULL,
                owed = $3, due_at = now() + make_interval(secs => $4)
            WHERE id = $1 AND result IS NULL";
        let ending = || Ending { id, result: result.into(), outcome: outcome.into(), owed };
        let write = async {
            let joined =
                self.direct_writes().endings.join(ending, |all| Box::pin(self.finish_calls(all))).await;
            if matches!(joined, Joined::Written) {
                return Ok(1);
            }
            let (due_in, owed) = (owed.map(Owed::due_in), owed.map(Owed::as_str));
            self.execute("record a call's result", SQL, &[&id, &result, &owed, &due_in, &outcome]).await
        };
        if crash_point(write).await? == 1 {
            return Ok(Some(result.to_owned()));
        }
        Ok(self.call(id).await?.and_then(|call| call.result))
    }

    async fn finish_calls(&self, all: Vec<Ending>) -> Vec<bool> {
        const SQL: &str = "UPDATE calls c
            SET (result, outcome, owed, due_at) = (
                    SELECT ($2::text[])[n], ($3::text[])[n], ($4::text[])[n],
                        now() + make_interval(secs => ($5::float8[])[n])
                    FROM array_position($1::uuid[], c.id) n),
                finished_at = now(), owner = NULL, waiting_for = NULL
            WHERE id = ANY($1) AND result IS NULL RETURNING id";
        let ids = column(&all, |it| it.id);
        let values: Params<'_> = &[
            &ids,
            &column(&all, |it| &it.result),
            &column(&all, |it| &it.outcome),
            &column(&all, |it| it.owed.map(Owed::as_str)),
            &column(&all, |it| it.owed.map(Owed::due_in)),
        ];
        self.write_each("record calls' results", SQL, &ids, values).await
    }

    /// Runs a statement that returns the ids that it wrote, and says for each of `ids` whether it is among them.
    /// An error is left for the statements that follow to report, since it may be the fault of one call.
    async fn write_each(
        &self,
        operation: &'static str,
        sql: &'static str,
        ids: &[CallId],
        values: Params<'_>,
    ) -> Vec<bool> {
        // Of two writes to one call, it would not be known which took effect.
        if HashSet::<_>::from_iter(ids).len() < ids.len() {
            return Vec::new();
        }
        let rows = self.query(operation, sql, values).await.inspect_err(|error| tracing::debug!("{error}"));
        let written: HashSet<CallId> = rows.iter().flatten().map(|row| row.get(0)).collect();
        column(ids, |id| written.contains(id))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::future::join_all;

    use super::*;
    use crate::testing::TestDb;

    fn new_call(request: String) -> NewCall {
        let (id, user) = (CallId::new(), Default::default());
        NewCall {
            id,
            tool: "t".into(),
            request,
            user,
            agent: None,
            summary: "s".into(),
            trace: Some("p".into()),
        }
    }

    async fn commits(store: &Store) -> i64 {
        store.query_one("count", "SELECT count(DISTINCT xmin::text) FROM calls", &[]).await.unwrap().get(0)
    }

    #[tokio::test]
    async fn calls_that_come_together_share_commits_and_keep_their_own_rows() {
        let db = TestDb::new().await;
        let (store, names) = (&db.store, ["a".to_owned(), "b".to_owned()]);
        let calls: Vec<_> = (0..100).map(|number| new_call(number.to_string())).collect();
        let open = |(n, new)| store.open_call(new, None, (n % 2 == 0).then_some("bound"), &names[..n % 3]);
        for opened in join_all(calls.iter().enumerate().map(open)).await {
            let opened = opened.unwrap();
            assert_eq!(
                StoredCall { age: Duration::ZERO, ..store.call(opened.id).await.unwrap().unwrap() },
                opened
            );
        }
        assert!(commits(store).await <= 10);

        let owed = |new: &NewCall| new.request.ends_with('7').then_some(Owed::Stop);
        let finish = calls.iter().map(|new| {
            store.finish_call(new.id, Finished { result: &new.request, outcome: "ok" }, owed(new))
        });
        assert!(join_all(finish).await.iter().all(Result::is_ok) && commits(store).await <= 10);
        for new in &calls {
            let stored = store.call(new.id).await.unwrap().unwrap();
            assert_eq!((stored.result.as_ref(), stored.owed), (Some(&new.request), owed(new)));
        }
        assert_eq!(store.claim_calls(&[], 100).await.unwrap().len(), 10, "only what is owed is due");
    }

    #[tokio::test]
    async fn a_call_that_cannot_be_stored_fails_alone() {
        let db = TestDb::new().await;
        let calls: Vec<_> = (0..20).map(|number| new_call(char::from(number ^ 10).into())).collect();
        let opened = join_all(calls.iter().map(|new| db.store.open_call(new, None, None, &[]))).await;
        assert_eq!(Vec::from_iter((0..20).filter(|number| opened[*number].is_err())), [10]);
    }

    #[tokio::test]
    async fn repeats_that_come_together_agree_on_one_progress_and_one_result() {
        let (db, new) = (TestDb::new().await, new_call("{}".into()));
        let (store, words) = (&db.store, Vec::from_iter((0..20).map(|number| number.to_string())));
        let opened = join_all(words.iter().map(|word| store.open_call(&new, None, Some(word), &[]))).await;
        let finish = words
            .iter()
            .map(|word| store.finish_call(new.id, Finished { result: word, outcome: "ok" }, None));
        let results = join_all(finish).await;
        let stored = store.call(new.id).await.unwrap().unwrap();
        assert!(opened.into_iter().all(|it| it.unwrap().progress == stored.progress));
        assert!(results.into_iter().all(|it| it.unwrap() == stored.result));
    }
}
