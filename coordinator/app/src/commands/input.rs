//! What a command reads: text on standard input, and words in its options.

use anyhow::{Context, Result, ensure};
use tokio::io::AsyncReadExt;

const MAX_BYTES: u64 = 16 << 20;

/// Reads it all. A byte order mark, as Windows programs write, decides the encoding.
pub async fn read_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    let mut input = tokio::io::stdin().take(MAX_BYTES + 1);
    input.read_to_end(&mut bytes).await.context("cannot read standard input")?;
    ensure!(
        bytes.len() as u64 <= MAX_BYTES,
        "standard input is larger than {} MiB\n  Put it in a file in the workspace, and name the file.",
        MAX_BYTES >> 20
    );
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(
        !malformed,
        "standard input is not UTF-8 text\n  Convert it with `iconv`, or encode it with `base64`."
    );
    Ok(text.into_owned())
}

/// Reads an option that is one of an enum's words. The error lists them.
pub fn word<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(text.into())
}
