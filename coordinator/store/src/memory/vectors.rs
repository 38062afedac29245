//! The vector half of a search: HNSW where the database has pgvector, and exact search where it has not.

use std::{collections::HashMap, ops::RangeInclusive, sync::LazyLock, time::Duration};

use parking_lot::Mutex;

use super::Shelf;
use crate::{Store, StoreError, UserName, connect::Limit, derived_id, sql::Row};

/// Shelves with no more vectors than this are searched exactly, even with an index.
const EXACT_UP_TO: i64 = 2000;
const PAGE: i64 = 500;
const BUILD_LIMIT: Duration = Duration::from_secs(3600);
const INDEX_PREFIX: &str = "passage_vectors_hnsw_";

/// Names a model in its high bits, and has the length of its vectors in the low 16. Only vectors with the same
/// signature can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Signature(i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorIndex {
    Hnsw,
    Exact,
}

impl Signature {
    pub fn new(model: &str, dimensions: u16) -> Self {
        let hash = derived_id(&["embedder", model]).as_u64_pair().0;
        Self(((hash >> 18) as i64 + 1) << 16 | i64::from(dimensions))
    }

    /// Those that a model may have, before the length of its vectors is known.
    pub fn any_of(model: &str) -> RangeInclusive<Self> {
        Self::new(model, 0)..=Self::new(model, u16::MAX)
    }

    fn index(self) -> String {
        format!("{INDEX_PREFIX}{}", self.0)
    }

    /// The type that pgvector can index for this length, and its operator class.
    fn column(self) -> Option<(String, &'static str)> {
        match self.0 & 0xffff {
            dimensions @ ..=2000 => Some((format!("vector({dimensions})"), "vector_ip_ops")),
            dimensions @ ..=4000 => Some((format!("halfvec({dimensions})"), "halfvec_ip_ops")),
            _ => None,
        }
    }

    /// The index is used only by a query that spells out its type and predicate. The text lives on, as every
    /// statement's does, and a process meets one signature for each model.
    fn query(self) -> Option<&'static str> {
        static QUERIES: LazyLock<Mutex<HashMap<Signature, &'static str>>> = LazyLock::new(Mutex::default);
        let (column, _) = self.column()?;
        let write = || {
            let sql = format!(
                "SELECT passage, embedding::{column} <#> $1::real[]::{column} AS distance FROM passage_vectors
                 WHERE signature = {} AND shelf = ANY($2) ORDER BY distance LIMIT $3",
                self.0
            );
            &*sql.leak()
        };
        Some(*QUERIES.lock().entry(self).or_insert_with(write))
    }
}

impl Store {
    /// The newest passages on these shelves whose vector is missing, or is not one of `current`.
    pub async fn unembedded(
        &self,
        shelves: &[Shelf],
        current: &RangeInclusive<Signature>,
        limit: u32,
    ) -> Result<Vec<(i64, String)>, StoreError> {
        const SQL: &str = "SELECT passage, (SELECT text FROM passages WHERE id = passage)
            FROM unnest($1::uuid[]) s (id_of_shelf), LATERAL (
                (SELECT passage FROM passage_vectors WHERE shelf = id_of_shelf AND signature < $2
                 ORDER BY signature DESC, passage DESC LIMIT $4) UNION ALL
                (SELECT passage FROM passage_vectors WHERE shelf = id_of_shelf AND signature > $3
                 ORDER BY signature DESC, passage DESC LIMIT $4)) v
            ORDER BY passage DESC LIMIT $4";
        let (shelves, low, high) = (Shelf::ids(shelves), current.start().0, current.end().0);
        let rows =
            self.query("find passages to embed", SQL, &[&shelves, &low, &high, &i64::from(limit)]).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    /// A shelf that has such a passage, and its user, who is none of `except`.
    pub async fn shelf_to_embed(
        &self,
        current: &RangeInclusive<Signature>,
        except: &[UserName],
    ) -> Result<Option<(UserName, Shelf)>, StoreError> {
        const SQL: &str = "SELECT user_name, shelf FROM (
                (SELECT passage, shelf FROM passage_vectors WHERE signature < $1 ORDER BY signature) UNION ALL
                (SELECT passage, shelf FROM passage_vectors WHERE signature > $2 ORDER BY signature)) v,
            LATERAL (SELECT user_name FROM passages p JOIN memories m ON m.id = p.memory WHERE p.id = v.passage LIMIT 1) m
            WHERE user_name <> ALL($3) LIMIT 1";
        let except: Vec<_> = except.iter().map(UserName::as_str).collect();
        let row = self
            .query_opt("find passages to embed", SQL, &[&current.start().0, &current.end().0, &except])
            .await?;
        Ok(row.map(|row| (UserName::read(&row, "user_name"), Shelf(row.get("shelf")))))
    }

    /// Stores vectors of length 1, laid end to end. A passage that has gone meanwhile is passed over.
    pub async fn store_vectors(
        &self,
        signature: Signature,
        passages: &[i64],
        vectors: &[f32],
    ) -> Result<(), StoreError> {
        const SQL: &str = "UPDATE passage_vectors v
            SET signature = $1, embedding = ($3::real[])[(n::int - 1) * $4::int + 1 : n::int * $4]
            FROM unnest($2::int8[]) WITH ORDINALITY given (id, n) WHERE v.passage = given.id AND signature <> $1";
        let dimensions = (signature.0 & 0xffff) as i32;
        self.execute("store vectors", SQL, &[&signature.0, &passages, &vectors, &dimensions]).await.map(drop)
    }

    /// Whether vectors with this signature have an index, and whether pgvector is there at all.
    async fn pgvector(&self, signature: Signature) -> Result<(bool, bool), StoreError> {
        const SQL: &str = "SELECT to_regclass($1) IS NOT NULL, to_regtype('vector') IS NOT NULL";
        let row = self.query_one("look for pgvector", SQL, &[&signature.index()]).await?;
        Ok((row.get(0), row.get(1)))
    }

    /// Gives these vectors an index where the server has pgvector, and drops those of other models. Writes to
    /// memory wait while it is built. A repeat changes nothing.
    pub async fn index_vectors(&self, signature: Signature) -> Result<VectorIndex, StoreError> {
        const LOCK: &str = "SELECT pg_advisory_xact_lock(hashtext('passage_vectors'), 0)";
        const AVAILABLE: &str = "SELECT FROM pg_available_extensions WHERE name = 'vector'";
        const OTHERS: &str =
            "SELECT indexrelid::regclass::text FROM pg_index JOIN pg_class ON oid = indexrelid
            WHERE indrelid = 'passage_vectors'::regclass AND starts_with(relname, $1) AND relname <> $2";
        if self.pgvector(signature).await?.0 {
            return Ok(VectorIndex::Hnsw);
        }
        let connection =
            self.database().connection("index vectors").await?.with_limit(Limit::fixed(BUILD_LIMIT));
        let (Some((column, operators)), Some(_)) =
            (signature.column(), connection.query_opt(AVAILABLE, &[]).await?)
        else {
            return Ok(VectorIndex::Exact);
        };
        let index = signature.index();
        connection.begin().await?;
        connection.execute(LOCK, &[]).await?;
        for other in connection.query(OTHERS, &[&INDEX_PREFIX, &index]).await? {
            connection.script(&format!("DROP INDEX {}", other.get::<_, &str>(0))).await?;
        }
        // Parallel workers would take all of that memory at once as shared memory, which containers lack.
        let build = format!(
            "CREATE EXTENSION IF NOT EXISTS vector;
             SET LOCAL maintenance_work_mem = '512MB'; SET LOCAL max_parallel_maintenance_workers = 0;
             CREATE INDEX IF NOT EXISTS {index} ON passage_vectors
             USING hnsw ((embedding::{column}) {operators}) WHERE signature = {}",
            signature.0
        );
        connection.script(&build).await?;
        connection.commit().await.map(|()| VectorIndex::Hnsw)
    }

    /// The passages whose vectors are nearest to `query`, in no order, each with its cosine.
    pub async fn nearest(
        &self,
        shelves: &[Shelf],
        signature: Signature,
        query: &[f32],
        limit: u32,
    ) -> Result<(Vec<(i64, f32)>, VectorIndex), StoreError> {
        const EXACT: &str =
            "SELECT passage, embedding::vector <#> $1::real[]::vector AS distance FROM passage_vectors
            WHERE signature = $4 AND shelf = ANY($2) ORDER BY distance LIMIT $3";
        let (ids, limit) = (Shelf::ids(shelves), i64::from(limit));
        let found =
            |rows: Vec<Row>| rows.iter().map(|row| (row.get(0), -row.get::<_, f64>(1) as f32)).collect();
        let (indexed, has_pgvector) = self.pgvector(signature).await?;
        if let Some(sql) = signature.query().filter(|_| indexed)
            && let Some(rows) = self.walk_index(sql, signature, &ids, query, limit).await?
        {
            return Ok((found(rows), VectorIndex::Hnsw));
        }
        let nearest = match has_pgvector {
            true => {
                found(self.query("search by meaning", EXACT, &[&query, &ids, &limit, &signature.0]).await?)
            }
            false => self.compare_all(shelves, signature, query, limit as usize).await?,
        };
        Ok((nearest, VectorIndex::Exact))
    }

    /// `None` where the shelves are small, or where other shelves' vectors crowded theirs out of the walk.
    async fn walk_index(
        &self,
        sql: &'static str,
        signature: Signature,
        shelves: &[uuid::Uuid],
        query: &[f32],
        limit: i64,
    ) -> Result<Option<Vec<Row>>, StoreError> {
        // Since pgvector 0.8, a walk goes on until enough rows have passed the filter.
        const PLAN: &str = "SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off; SET LOCAL jit = off;
            SET LOCAL hnsw.ef_search = 100;
            SELECT set_config('hnsw.iterative_scan', 'relaxed_order', true) FROM pg_extension
            WHERE extname = 'vector' AND extversion !~ '^0\\.[0-7]\\.'";
        const IS_LARGE: &str = "SELECT FROM passage_vectors WHERE shelf = ANY($1) AND signature = $2
            ORDER BY shelf, signature OFFSET $3 LIMIT 1";
        let tx = self.begin("search by meaning").await?;
        tx.script(PLAN).await?;
        let rows = match tx.query_opt(IS_LARGE, &[&shelves, &signature.0, &EXACT_UP_TO]).await? {
            Some(_) => tx.query(sql, &[&query, &shelves, &limit]).await?,
            None => Vec::new(),
        };
        tx.commit().await.map(|()| (rows.len() as i64 == limit).then_some(rows))
    }

    /// Reads the vectors a page at a time, so that no statement is long and memory stays flat.
    async fn compare_all(
        &self,
        shelves: &[Shelf],
        signature: Signature,
        query: &[f32],
        limit: usize,
    ) -> Result<Vec<(i64, f32)>, StoreError> {
        const SQL: &str = "SELECT passage, embedding FROM passage_vectors
            WHERE shelf = $1 AND signature = $2 AND passage > $3 ORDER BY passage LIMIT $4";
        let mut best: Vec<(i64, f32)> = Vec::new();
        for shelf in shelves {
            let mut next = Some(0_i64);
            while let Some(after) = next {
                let rows =
                    self.query("search by meaning", SQL, &[&shelf.0, &signature.0, &after, &PAGE]).await?;
                next = rows.get(PAGE as usize - 1).map(|last| last.get(0));
                best.extend(rows.iter().map(|row| -> (i64, f32) {
                    (row.get(0), row.get::<_, Vec<f32>>(1).iter().zip(query).map(|(a, b)| a * b).sum())
                }));
                best.sort_by(|a, b| b.1.total_cmp(&a.1));
                best.truncate(limit);
            }
        }
        Ok(best)
    }
}
