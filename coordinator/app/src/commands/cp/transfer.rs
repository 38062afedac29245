//! Copies one file, going on from where it stopped whenever a connection is lost.

use std::{
    io::{self, SeekFrom},
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream, stream::BoxStream};
use longarm_api::wire::{Checksum, FileQuery, Upload};
use longarm_tools::size;
use reqwest::{Method, header::RANGE};
use tokio::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use tokio_util::io::ReaderStream;

use super::{
    local,
    side::{Side, ask},
};
use crate::{
    client::{Client, ClientError, Outage},
    terminal,
};

/// With no byte moving for this long, the connection is taken for dead. It allows for an executor that
/// is reading a large partial copy to resume its checksum.
const STALL: Duration = Duration::from_secs(300);
const REDRAW: Duration = Duration::from_millis(200);

struct Transfer<'a> {
    client: &'a Client,
    from: &'a Side,
    checksum: Checksum,
    executable: bool,
    /// How far into the file the bytes have been read.
    position: Arc<AtomicU64>,
    /// How many of them this command has moved.
    moved: Arc<AtomicU64>,
}

pub async fn copy(client: &Client, from: &Side, to: &Side, executable: bool) -> Result<()> {
    terminal::progress(&format!("{to}  taking the checksum"));
    let checksum = from.checksum(client).await.inspect_err(|_| terminal::progress(""))?;
    let transfer =
        Transfer { client, from, checksum, executable, position: Arc::default(), moved: Arc::default() };
    let (began, mut outage) = (Instant::now(), Outage::default());
    loop {
        let reached = transfer.position.load(Relaxed);
        let attempt = tokio::select! {
            attempt = transfer.attempt(to) => attempt,
            stalled = transfer.watch(to, began) => Err(stalled.into()),
        };
        terminal::progress("");
        let Err(error) = attempt else { break };
        if transfer.position.load(Relaxed) > reached {
            outage = Outage::default();
        }
        outage.wait(error.downcast()?).await?;
    }
    let total = transfer.checksum.size;
    let resumed = if transfer.moved.load(Relaxed) < total { ", resumed" } else { "" };
    terminal::aside(format!("{to}  {} in {}{resumed}", size(total), terminal::duration(began.elapsed())));
    Ok(())
}

impl Transfer<'_> {
    async fn attempt(&self, to: &Side) -> Result<()> {
        match to {
            Side::Local(path) => self.save(path).await,
            Side::Remote(file) => self.upload(file).await,
            Side::Sent(_) => bail!("a sent file cannot be replaced"),
        }
    }

    /// Shows progress, and ends when there has been none for too long.
    async fn watch(&self, to: &Side, began: Instant) -> ClientError {
        let (mut seen, mut seen_at) = (0, Instant::now());
        while seen_at.elapsed() < STALL {
            tokio::time::sleep(REDRAW).await;
            let (done, total, moved) =
                (self.position.load(Relaxed), self.checksum.size, self.moved.load(Relaxed));
            if moved != seen {
                (seen, seen_at) = (moved, Instant::now());
            }
            let rate = size((moved as f64 / began.elapsed().as_secs_f64()) as u64);
            terminal::progress(&format!(
                "{:3}%  {} of {}  {rate}/s  {to}",
                done * 100 / total.max(1),
                size(done),
                size(total)
            ));
        }
        self.client.lost(&io::Error::from(io::ErrorKind::TimedOut))
    }

    /// The source from `offset` to the size that the checksum is of.
    async fn read(&self, offset: u64) -> Result<BoxStream<'static, io::Result<Bytes>>> {
        let (client, size) = (self.client, self.checksum.size);
        let fetch = async |request: reqwest::RequestBuilder| {
            let response = client.send(request.header(RANGE, format!("bytes={offset}-{}", size - 1))).await?;
            ensure!(
                response.content_length() == Some(size - offset),
                "{} changed during the copy\n  Try again.",
                self.from
            );
            Ok(response.bytes_stream().map_err(io::Error::other).boxed())
        };
        let bytes = match self.from {
            _ if offset >= size => stream::empty().boxed(),
            Side::Remote(file) => {
                fetch(client.request(Method::GET, "/v1/workspace/file").query(file)).await?
            }
            Side::Sent(id) => fetch(client.request(Method::GET, &format!("/v1/files/{id}"))).await?,
            Side::Local(path) => {
                let mut file = tokio::fs::File::open(path)
                    .await
                    .with_context(|| format!("cannot read {}", self.from))?;
                file.seek(SeekFrom::Start(offset)).await?;
                ReaderStream::with_capacity(file.take(size - offset), 256 << 10).boxed()
            }
        };
        self.position.store(offset, Relaxed);
        let counters = [Arc::clone(&self.position), Arc::clone(&self.moved)];
        let count = move |data: &Bytes| {
            counters.iter().for_each(|counter| _ = counter.fetch_add(data.len() as u64, Relaxed))
        };
        Ok(bytes.inspect_ok(count).boxed())
    }

    async fn upload(&self, file: &FileQuery) -> Result<()> {
        let sha256 = Some(self.checksum.sha256.clone());
        let mut file = FileQuery { sha256, executable: self.executable, ..file.clone() };
        file.offset = ask::<Upload>(self.client, "upload", &file).await?.received.min(self.checksum.size);
        let body = reqwest::Body::wrap_stream(self.read(file.offset).await?);
        self.client
            .send(self.client.request(Method::PUT, "/v1/workspace/file").query(&file).body(body))
            .await?;
        Ok(())
    }

    async fn save(&self, path: &Path) -> Result<()> {
        let unwritable = || format!("cannot write {}", path.display());
        // As with `cp`, a link is written through.
        let path = &path.canonicalize().unwrap_or(path.into());
        let partial = local::partial_path(path, &self.checksum);
        let mut file = tokio::fs::File::from_std(
            local::open_partial(&partial, path, self.executable).with_context(unwritable)?,
        );
        let mut bytes = self.read(file.metadata().await?.len()).await?;
        let mut lost = None;
        while let Some(data) = bytes.next().await {
            match data {
                Ok(data) => file.write_all(&data).await.with_context(unwritable)?,
                Err(error) => {
                    lost = Some(self.client.lost(&error));
                    break;
                }
            }
        }
        file.flush().await.with_context(unwritable)?;
        if let Some(lost) = lost {
            return Err(lost.into());
        }
        file.sync_all().await.with_context(unwritable)?;
        if local::checksum(partial.clone()).await? != self.checksum {
            tokio::fs::remove_file(&partial).await.with_context(unwritable)?;
            bail!(
                "the copy of {} does not match its checksum, so it was discarded\n  Did it change meanwhile? Try again.",
                self.from
            );
        }
        tokio::fs::rename(&partial, path).await.with_context(unwritable)
    }
}
