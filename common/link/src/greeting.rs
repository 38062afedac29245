//! The one exchange between the TLS handshake and HTTP/2, in which a refusal can give its reason.

use bytes::Bytes;
use longarm_proto::{Answer, Greeting, Introduce, Introduction, Issued, answer::Verdict, greeting::Purpose};
use prost::Message;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{LinkError, Stream, in_time};

const MAX_BYTES: u32 = 16 << 10;

/// Asks for a certificate, with `Redeem` or `Renew`.
pub async fn request_certificate(stream: &mut Stream, purpose: Purpose) -> Result<Bytes, LinkError> {
    match exchange(stream, purpose).await? {
        Some(Verdict::Issued(Issued { certificate })) => Ok(certificate),
        _ => Err(unknown("answer")),
    }
}

/// Asks which authority and pool a pool's secret belongs to. The answer is yet to be checked.
pub async fn request_introduction(stream: &mut Stream, ask: Introduce) -> Result<Introduction, LinkError> {
    match exchange(stream, Purpose::Introduce(ask)).await? {
        Some(Verdict::Introduction(introduction)) => Ok(introduction),
        _ => Err(unknown("answer")),
    }
}

/// Asks to go on to HTTP/2, with `Attach` or `Forward`.
pub async fn request_admission(stream: &mut Stream, purpose: Purpose) -> Result<(), LinkError> {
    match exchange(stream, purpose).await? {
        Some(Verdict::Admitted(_)) => Ok(()),
        _ => Err(unknown("answer")),
    }
}

/// Reads what the client wants.
pub async fn receive(stream: &mut Stream) -> Result<Purpose, LinkError> {
    in_time(read::<Greeting>(stream)).await?.purpose.ok_or_else(|| unknown("greeting"))
}

pub async fn answer(stream: &mut Stream, verdict: Verdict) -> Result<(), LinkError> {
    in_time(write(stream, Answer { verdict: Some(verdict) })).await
}

async fn exchange(stream: &mut Stream, purpose: Purpose) -> Result<Option<Verdict>, LinkError> {
    in_time(write(stream, Greeting { purpose: Some(purpose) })).await?;
    match in_time(read::<Answer>(stream)).await?.verdict {
        Some(Verdict::Refusal(refusal)) => Err(LinkError::Refused(refusal)),
        verdict => Ok(verdict),
    }
}

async fn write(stream: &mut Stream, message: impl Message) -> Result<(), LinkError> {
    let body = message.encode_to_vec();
    let length = u32::try_from(body.len()).map_err(|_| too_long())?;
    stream.write_all(&[&length.to_be_bytes(), &body[..]].concat()).await?;
    Ok(stream.flush().await?)
}

async fn read<M: Message + Default>(stream: &mut Stream) -> Result<M, LinkError> {
    let length = stream.read_u32().await?;
    if length > MAX_BYTES {
        return Err(too_long());
    }
    let mut body = vec![0; length as usize];
    stream.read_exact(&mut body).await?;
    M::decode(&body[..]).map_err(|error| LinkError::Protocol(error.to_string()))
}

fn too_long() -> LinkError {
    LinkError::Protocol(format!("a greeting or its answer is longer than {MAX_BYTES} bytes"))
}

fn unknown(what: &str) -> LinkError {
    LinkError::Protocol(format!("its {what} is of a kind that this version does not know"))
}
