//! A connection outside the pool, which can receive notifications.

use std::{future::poll_fn, time::Duration};

use tokio::{sync::mpsc, time::timeout};
use tokio_postgres::{AsyncMessage, Client, SimpleQueryMessage};
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::{DatabaseUrl, Limit};
use crate::StoreError;

const OPERATION: &str = "open a session";

pub(crate) struct Session {
    client: Client,
    notifications: mpsc::Receiver<String>,
    limit: Limit,
    _driver: AbortOnDropHandle<()>,
}

impl Session {
    pub(crate) async fn open(url: &DatabaseUrl, limit: Limit) -> Result<Self, StoreError> {
        let (client, mut connection) = limit
            .on(OPERATION, url.config.connect(url.tls.clone()))
            .await?
            .map_err(|error| StoreError::of_connecting(OPERATION, &error))?;
        let (sender, notifications) = mpsc::channel(1024);
        let driver = tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
                if let AsyncMessage::Notification(notification) = message {
                    let _ = sender.send(notification.payload().to_owned()).await;
                }
            }
        });
        Ok(Self { client, notifications, limit, _driver: AbortOnDropHandle::new(driver) })
    }

    /// Runs SQL, and returns the first value of its answer as text.
    pub(crate) async fn run(&self, sql: &str) -> Result<Option<String>, StoreError> {
        let messages = self
            .limit
            .on(OPERATION, self.client.simple_query(sql))
            .await?
            .map_err(|error| StoreError::of_statement(OPERATION, error))?;
        Ok(messages.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
            _ => None,
        }))
    }

    /// The next notification's payload, or `None` once the connection has closed.
    pub(crate) async fn notification(&mut self) -> Option<String> {
        self.notifications.recv().await
    }
}

impl DatabaseUrl {
    /// Logs in and asks for the server's version. It changes nothing in the database.
    pub async fn server_version(&self, timeout: Duration) -> Result<String, StoreError> {
        Ok(Session::open(self, Limit::configured(timeout))
            .await?
            .run("SHOW server_version")
            .await?
            .unwrap_or_default())
    }

    /// Whether a connection keeps its server process between transactions, which it does not behind a
    /// pooler in transaction mode. Only then does a notification reach a client that is idle. A slow
    /// server can make this a wrong `false`, which costs speed and nothing else.
    pub(super) async fn keeps_sessions(&self, limit: Limit) -> Result<bool, StoreError> {
        if self.is_embedded() {
            return Ok(true);
        }
        let (mut listener, sender) =
            tokio::try_join!(Session::open(self, limit), Session::open(self, limit))?;
        let channel = format!("longarm_probe_{}", Uuid::now_v7().simple());
        listener.run(&format!("LISTEN {channel}")).await?;
        sender.run(&format!("NOTIFY {channel}")).await?;
        Ok(matches!(timeout(Duration::from_secs(2), listener.notification()).await, Ok(Some(_))))
    }
}
