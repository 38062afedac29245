//! `POST /v1/exec`: one `run_command` call whose output is streamed byte for byte.
//!
//! The reply is a run of frames. Each is two big-endian `u32` lengths, then a JSON header and raw bytes of
//! those lengths. To resume, send the request again with its `Idempotency-Key` and the offsets reached.

use std::collections::BTreeMap;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use longarm_store::CallId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Approval, CallResult, Problem, Shell};

const MAX_FRAME_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Exec {
    /// The arguments of `run_command`, with `executor` and `all`.
    pub arguments: Map<String, Value>,
    pub shell: Option<Shell>,
    /// For each executor, the `next_offset` of the last output received.
    pub offsets: BTreeMap<String, u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    Stdout,
    Stderr,
}

/// A frame's header. The stream ends after `approval`, `finished` or `failed`; if it ends sooner, resume.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Frame {
    /// `POST /v1/calls/{id}/cancel` ends the command.
    Started {
        call_id: CallId,
    },
    /// The frame's bytes are output.
    Output {
        executor: String,
        stream: Stream,
        next_offset: u64,
    },
    /// Something that the user should know, such as an executor being offline.
    Notice {
        text: String,
    },
    /// Decide it, then resume.
    Approval {
        approval: Approval,
    },
    Finished {
        result: CallResult,
    },
    /// Nothing was run. With status 429 or 503, resume later.
    Failed {
        problem: Problem,
    },
    /// Sent every few seconds to keep proxies from closing the stream. Kinds from later versions read as this.
    #[serde(other)]
    Idle,
}

#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    #[error("a frame of {0} bytes is over the limit of {MAX_FRAME_BYTES}")]
    TooLarge(usize),
    #[error("a frame's header is not valid: {0}")]
    Header(#[from] serde_json::Error),
}

impl Frame {
    /// All of the frame up to its raw bytes, which follow it as they are.
    pub fn encode(&self, data_length: usize) -> Result<Bytes, FrameError> {
        let header = serde_json::to_vec(self)?;
        within_limit(header.len().saturating_add(data_length))?;
        let mut frame = BytesMut::with_capacity(8 + header.len());
        frame.put_u32(header.len() as u32);
        frame.put_u32(data_length as u32);
        frame.put_slice(&header);
        Ok(frame.freeze())
    }

    /// Takes the first frame from `buffer`, if all of it is there.
    pub fn decode(buffer: &mut BytesMut) -> Result<Option<(Self, Bytes)>, FrameError> {
        let Some(mut lengths) = buffer.get(..8) else { return Ok(None) };
        let (header, data) = (lengths.get_u32() as usize, lengths.get_u32() as usize);
        if buffer.len() < 8 + within_limit(header.saturating_add(data))? {
            return Ok(None);
        }
        buffer.advance(8);
        let frame = serde_json::from_slice(&buffer.split_to(header))?;
        Ok(Some((frame, buffer.split_to(data).freeze())))
    }
}

fn within_limit(length: usize) -> Result<usize, FrameError> {
    if length > MAX_FRAME_BYTES { Err(FrameError::TooLarge(length)) } else { Ok(length) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_survive_any_chunking() {
        let output = Frame::Output { executor: "home".into(), stream: Stream::Stderr, next_offset: 9 };
        let bytes =
            [output.encode(3).unwrap(), b"\0\xff\n"[..].into(), Frame::Idle.encode(0).unwrap()].concat();
        for size in 1..=bytes.len() {
            let (mut buffer, mut frames) = (BytesMut::new(), Vec::new());
            for chunk in bytes.chunks(size) {
                buffer.put_slice(chunk);
                while let Some(frame) = Frame::decode(&mut buffer).unwrap() {
                    frames.push(frame);
                }
            }
            assert!(matches!(frames[..], [(Frame::Output { next_offset: 9, .. }, _), (Frame::Idle, _)]));
            assert_eq!(frames[0].1, b"\0\xff\n"[..]);
        }
    }

    #[test]
    fn an_oversized_frame_is_refused_before_it_is_buffered() {
        assert!(matches!(Frame::decode(&mut BytesMut::from(&[0xff; 8][..])), Err(FrameError::TooLarge(_))));
    }
}
