//! Copies one file, going on from where it stopped whenever a connection is lost.

use std::{
    io,
    path::Path,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream, stream::BoxStream};
use longarm_api::wire::{Entry, FileQuery, SentFile, Upload, split_trailer};
use longarm_tools::{Piece, size};
use longarm_transfer::Algorithm;
use reqwest::{Method, RequestBuilder, header::RANGE};
use tokio::{sync::mpsc, task::spawn_blocking};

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

#[derive(Debug, thiserror::Error)]
#[error(
    "the copy of {0} does not match its checksum, so it was discarded\n  Did it change meanwhile? Try again."
)]
struct Mismatch(String);

struct Transfer<'a> {
    client: &'a Client,
    from: &'a Side,
    entry: &'a Entry,
    algorithm: Algorithm,
    /// Where in the file the last attempt began.
    start: AtomicU64,
    /// How far into the file the bytes have been read.
    position: Arc<AtomicU64>,
    /// How many of them this command has moved.
    moved: Arc<AtomicU64>,
}

pub async fn copy(client: &Client, from: &Side, to: &Side, entry: &Entry) -> Result<()> {
    let (start, position, moved) = Default::default();
    // A sent file has its SHA-256 stored with it. For any other, that would take longer than the copy.
    let algorithm = if matches!(from, Side::Sent(_)) { Algorithm::Sha256 } else { Algorithm::Xxh128 };
    let transfer = Transfer { client, from, entry, algorithm, start, position, moved };
    let (began, mut outage, mut began_again) = (Instant::now(), Outage::default(), false);
    loop {
        let reached = transfer.position.load(Relaxed);
        let attempt = tokio::select! {
            attempt = transfer.attempt(to) => attempt,
            stalled = transfer.watch(to, began) => Err(stalled.into()),
        };
        terminal::progress("");
        let Err(error) = attempt else { break };
        // What it went on from was part of an older content, and has now been discarded.
        if error.is::<Mismatch>() && transfer.start.load(Relaxed) > 0 && !began_again {
            began_again = true;
            continue;
        }
        if transfer.position.load(Relaxed) > reached {
            outage = Outage::default();
        }
        outage.wait(error.downcast()?).await?;
    }
    let resumed = if transfer.moved.load(Relaxed) < entry.size { ", resumed" } else { "" };
    terminal::aside(format!(
        "{to}  {} in {}{resumed}",
        size(entry.size),
        terminal::duration(began.elapsed())
    ));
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
            let (total, moved) = (self.entry.size, self.moved.load(Relaxed));
            let done = self.position.load(Relaxed).min(total);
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

    /// The source from `offset`, and then the checksum of all of it.
    async fn read(&self, offset: u64) -> Result<BoxStream<'static, io::Result<Bytes>>> {
        let client = self.client;
        let fetch = async |request: RequestBuilder| {
            anyhow::Ok(client.send(request).await?.bytes_stream().map_err(io::Error::other).boxed())
        };
        let bytes = match self.from {
            Side::Remote(file) => {
                let file = FileQuery { checksum_follows: Some(self.algorithm), offset, ..file.clone() };
                fetch(client.request(Method::GET, "/v1/workspace/file").query(&file)).await?
            }
            Side::Sent(id) => {
                let checksum = client.get::<SentFile>(&format!("/v1/files/{id}/about")).await?.checksum;
                let request = client.request(Method::GET, &format!("/v1/files/{id}"));
                let data = match offset < checksum.size {
                    true => fetch(request.header(RANGE, format!("bytes={offset}-"))).await?,
                    false => stream::empty().boxed(),
                };
                data.chain(stream::iter([Ok(hex::decode(checksum.sha256)?.into())])).boxed()
            }
            Side::Local(path) => {
                let file = std::fs::File::open(path).with_context(|| format!("cannot read {}", self.from))?;
                local::read(file, offset, self.algorithm).boxed()
            }
        };
        self.start.store(offset, Relaxed);
        self.position.store(offset, Relaxed);
        let counters = [Arc::clone(&self.position), Arc::clone(&self.moved)];
        let count = move |data: &Bytes| {
            counters.iter().for_each(|counter| _ = counter.fetch_add(data.len() as u64, Relaxed))
        };
        Ok(bytes.inspect_ok(count).boxed())
    }

    async fn upload(&self, file: &FileQuery) -> Result<()> {
        let upload_id = Some(local::name_for(&[self.from.to_string().as_bytes()]));
        let mut file = FileQuery {
            checksum_follows: Some(self.algorithm),
            upload_id,
            executable: self.entry.executable,
            ..file.clone()
        };
        file.offset = ask::<Upload>(self.client, "upload", &file).await?.received;
        let body = reqwest::Body::wrap_stream(self.read(file.offset).await?);
        match self
            .client
            .send(self.client.request(Method::PUT, "/v1/workspace/file").query(&file).body(body))
            .await
        {
            Err(error) if error.status() == Some(422) => Err(Mismatch(self.from.to_string()).into()),
            sent => Ok(sent.map(drop)?),
        }
    }

    async fn save(&self, path: &Path) -> Result<()> {
        let unwritable = || format!("cannot write {}", path.display());
        // As with `cp`, a link is written through.
        let path = &path.canonicalize().unwrap_or(path.into());
        let partial = local::partial_path(path, &self.from.to_string());
        // Asked for first, so that a source which is refused leaves nothing behind.
        let (source, algorithm) =
            (self.read(partial.metadata().map_or(0, |it| it.len())).await?, self.algorithm);
        let mut pieces = pin!(split_trailer(source, algorithm));
        let file = local::open_partial(&partial, path, self.entry.executable).with_context(unwritable)?;
        let (sender, chunks) = mpsc::channel(local::BACKLOG);
        let writer = spawn_blocking(move || local::append(&file, chunks, algorithm));
        let expected = loop {
            match pieces.try_next().await {
                Ok(Some(Piece::Data(data))) => {
                    if sender.send(data).await.is_err() {
                        break Ok(Bytes::new());
                    }
                }
                Ok(Some(Piece::Checksum(checksum))) => break Ok(checksum),
                Ok(None) => break Ok(Bytes::new()),
                Err(error) => break Err(self.client.lost(&error)),
            }
        };
        drop(sender);
        let checksum = writer.await?.with_context(unwritable)?;
        if expected? != checksum {
            tokio::fs::remove_file(&partial).await.with_context(unwritable)?;
            bail!(Mismatch(self.from.to_string()));
        }
        tokio::fs::rename(&partial, path).await.with_context(unwritable)
    }
}
