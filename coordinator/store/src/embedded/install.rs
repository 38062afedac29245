//! Installs PostgreSQL from pinned conda-forge packages, where the system has none.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use longarm_http::Retry;
use ring::digest::{SHA256, digest};

use super::{
    blocking, conda,
    error::{Context, EmbeddedError},
};

/// The major version in the lists of packages.
pub(super) const MAJOR: u32 = 18;

const PACKAGES: &str =
    if cfg!(all(target_os = "linux", target_arch = "x86_64")) { include_str!("linux-64.txt") } else { "" };

/// Where root installs when PostgreSQL's user cannot enter the home folder. Unlike its data, its programs
/// must be reachable by their real path.
const SHARED: &str = "/var/cache/longarm";

/// A download that brings nothing for this long has failed.
const STALL: Duration = Duration::from_secs(60);

struct Package {
    sha256: &'static str,
    bytes: usize,
    path: &'static str,
}

fn packages() -> Vec<Package> {
    let parse = |line: &'static str| {
        let mut words = line.split(' ');
        Some(Package { sha256: words.next()?, bytes: words.next()?.parse().ok()?, path: words.next()? })
    };
    PACKAGES.lines().filter_map(parse).collect()
}

/// The folder that this cluster's downloaded programs are in, or would go to. It blocks.
pub(super) fn prefix(cluster: &Path) -> PathBuf {
    let open = |folder: &Path| folder.metadata().is_ok_and(|folder| folder.permissions().mode() & 0o001 != 0);
    let reachable =
        || cluster.canonicalize().is_ok_and(|real| real.ancestors().chain(cluster.ancestors()).all(open));
    let parent =
        if !rustix::process::geteuid().is_root() || reachable() { cluster } else { Path::new(SHARED) };
    parent.join(format!("postgresql-{MAJOR}"))
}

/// Fills `prefix`, unless it exists. It appears whole or not at all.
pub(super) async fn install(prefix: &Path, channel: &str) -> Result<(), EmbeddedError> {
    let packages = packages();
    if packages.is_empty() {
        return Err(EmbeddedError::NoDownload);
    }
    let (target, staging) = (prefix.to_owned(), prefix.with_extension("partial"));
    let paths = (target.clone(), staging.clone());
    let Some(_lock) = blocking(move || begin(&paths.0, &paths.1)).await.could_not("prepare", &staging)?
    else {
        return Ok(());
    };

    let bar = progress_bar(packages.iter().map(|package| package.bytes as u64).sum(), prefix);
    let client = longarm_http::client().map_err(|error| EmbeddedError::Download(error.to_string()))?;
    let steps = packages.iter().map(|package| async {
        let bytes = download(&client, channel, package, &bar).await?;
        let (staging, prefix) = (staging.clone(), target.clone());
        blocking(move || conda::unpack(&bytes, &staging, &prefix))
            .await
            .could_not("unpack", Path::new(package.path))
    });
    stream::iter(steps).buffer_unordered(4).try_collect::<()>().await?;
    blocking(move || finish(&target, &staging)).await.could_not("create", prefix)
}

/// Waits for any other installation to end, and returns the lock if there is still something to do.
fn begin(prefix: &Path, staging: &Path) -> io::Result<Option<File>> {
    if let Some(parent) = prefix.parent().filter(|parent| !parent.exists()) {
        fs::create_dir_all(parent)?;
        open_to_all(parent)?;
    }
    let lock = File::create(prefix.with_extension("lock"))?;
    lock.lock()?;
    if prefix.exists() {
        return Ok(None);
    }
    let _ = fs::remove_dir_all(staging);
    fs::create_dir(staging).map(|()| Some(lock))
}

fn finish(prefix: &Path, staging: &Path) -> io::Result<()> {
    open_to_all(staging)?;
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(File::open(staging)?)?;
    fs::rename(staging, prefix)
}

/// Lets PostgreSQL's user into every folder, whatever the umask was.
fn open_to_all(folder: &Path) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            open_to_all(&entry.path())?;
        }
    }
    fs::set_permissions(folder, fs::Permissions::from_mode(0o755))
}

fn progress_bar(bytes: u64, prefix: &Path) -> ProgressBar {
    eprintln!("Installing PostgreSQL {MAJOR} in {} ({} MB, once)", prefix.display(), bytes / 1_000_000);
    let style = ProgressStyle::with_template("{wide_bar} {decimal_bytes}/{decimal_total_bytes}");
    ProgressBar::new(bytes)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}

async fn download(
    client: &reqwest::Client,
    channel: &str,
    package: &Package,
    bar: &ProgressBar,
) -> Result<Vec<u8>, EmbeddedError> {
    let url = format!("{}/{}", channel.trim_end_matches('/'), package.path);
    let failed = |reason: &str| EmbeddedError::Download(format!("{}: {reason}", package.path));
    let (mut bytes, mut failures) = (Vec::with_capacity(package.bytes), 0);
    while let Err(Attempt { reason, transient }) = fetch(client, &url, package.bytes, &mut bytes, bar).await {
        failures += 1;
        let pause =
            Retry::default().delay(failures, None).filter(|_| transient).ok_or_else(|| failed(&reason))?;
        bar.dec(bytes.len() as u64);
        bytes.clear();
        tokio::time::sleep(pause).await;
    }
    if hex::encode(digest(&SHA256, &bytes)) != package.sha256 {
        return Err(failed("its SHA-256 is not the one that this release of longarm expects"));
    }
    Ok(bytes)
}

struct Attempt {
    reason: String,
    transient: bool,
}

/// Reads the file into `bytes`, stopping once it has outgrown `size`.
async fn fetch(
    client: &reqwest::Client,
    url: &str,
    size: usize,
    bytes: &mut Vec<u8>,
    bar: &ProgressBar,
) -> Result<(), Attempt> {
    let mut response = unless_stalled(client.get(url).send()).await?;
    if !response.status().is_success() {
        let transient = longarm_http::is_transient(response.status(), response.headers());
        return Err(Attempt { reason: format!("the server answered {}", response.status()), transient });
    }
    while bytes.len() <= size
        && let Some(chunk) = unless_stalled(response.chunk()).await?
    {
        bytes.extend_from_slice(&chunk);
        bar.inc(chunk.len() as u64);
    }
    Ok(())
}

async fn unless_stalled<T>(step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Attempt> {
    match tokio::time::timeout(STALL, step).await {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) => {
            Err(Attempt { reason: longarm_http::cause(&error), transient: !error.is_builder() })
        }
        Err(_) => Err(Attempt { reason: format!("nothing came for {} s", STALL.as_secs()), transient: true }),
    }
}

#[cfg(all(test, target_os = "linux", target_arch = "x86_64"))]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpListener,
    };
    use tokio_util::task::AbortOnDropHandle;

    use super::*;

    #[test]
    fn every_pinned_package_is_read_and_one_is_the_promised_version() {
        let packages = packages();
        assert_eq!(packages.len(), PACKAGES.lines().filter(|line| !line.starts_with('#')).count());
        assert!(packages.iter().any(|package| package.path.contains(&format!("/postgresql-{MAJOR}."))));
    }

    #[tokio::test]
    async fn a_mirror_that_serves_other_bytes_installs_nothing() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let channel = format!("http://{}", listener.local_addr().unwrap());
        let _mirror = AbortOnDropHandle::new(tokio::spawn(async move {
            while let Ok((mut stream, _)) = listener.accept().await {
                let _ = stream.read(&mut [0; 4096]).await;
                let _ = stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\nnot a package").await;
            }
        }));
        let folder = tempfile::tempdir().unwrap();
        let prefix = folder.path().join("programs");
        let error = install(&prefix, &channel).await.unwrap_err().to_string();
        assert!(error.contains("SHA-256") && error.contains("database.download_url"), "{error}");
        assert!(!prefix.exists());
    }
}
