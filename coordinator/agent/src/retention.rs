//! Deletes history that is past its time. Every replica may do so at once.

use std::time::Duration;

use longarm_store::{Store, StoreError};

use crate::RetentionConfig;

pub(crate) async fn run(store: Store, config: RetentionConfig) {
    let shortest = [config.conversations, config.calls, config.files, config.audit, 600]
        .into_iter()
        .filter(|seconds| *seconds > 0)
        .min();
    loop {
        if let Err(error) = sweep(&store, &config).await {
            tracing::warn!("old history was not deleted: {error}");
        }
        tokio::time::sleep(Duration::from_secs(shortest.unwrap_or(600).into())).await;
    }
}

async fn sweep(store: &Store, config: &RetentionConfig) -> Result<(), StoreError> {
    let age = |seconds: u32| Duration::from_secs(seconds.into());
    while config.conversations > 0 && store.expire_conversations(age(config.conversations)).await? > 0 {}
    while config.calls > 0 && store.expire_calls(age(config.calls)).await? > 0 {}
    while config.files > 0 && store.expire_files(age(config.files)).await? > 0 {}
    while config.audit > 0 && store.expire_audit(age(config.audit)).await? > 0 {}
    store.expire_replies().await.map(drop)
}
