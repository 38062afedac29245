//! A call's events for one reader: output from an offset, then the answer.
//!
//! Each stream reads the spool by itself and only when it is polled, so a slow one holds up no other.

use std::sync::Arc;

use futures_util::{Stream, stream};
use longarm_proto::{OutcomeUnknown, Output, OutputMode, OutputStream, run_event::Event};
use tonic::Status;

use super::{Call, blocking};
use crate::{
    ledger::Answer,
    spool::{self, Piece, Reader},
};

/// A display that has fallen further behind than this skips ahead.
const MAX_LAG: u64 = 1 << 20;

pub fn events(call: Arc<Call>, mode: OutputMode, offset: u64) -> impl Stream<Item = Result<Event, Status>> {
    if mode == OutputMode::None {
        // Whoever was to read every byte has gone, so the command must no longer wait for them.
        call.streamed.send_replace(u64::MAX);
    }
    let reader = call.output_from(offset);
    stream::try_unfold(Some(reader), move |reader| {
        let call = Arc::clone(&call);
        async move {
            match reader {
                Some(reader) => next(&call, mode, reader).await.map(Some),
                None => Ok(None),
            }
        }
    })
}

/// The next event, and the reader back unless that is the last.
async fn next(call: &Call, mode: OutputMode, mut reader: Reader) -> Result<(Event, Option<Reader>), Status> {
    loop {
        let offset = if mode == OutputMode::None { u64::MAX } else { reader.offset() };
        if mode == OutputMode::Exact {
            // Telling the runner about every line would cost more than the line.
            let reached = offset - offset % spool::SEGMENT;
            call.streamed
                .send_if_modified(|furthest| std::mem::replace(furthest, reached.max(*furthest)) < reached);
        }
        call.until(|state| state.entry.answer.is_some() || state.output() > offset).await;
        let state = call.state();
        let end = state.entry.reply().map_or(state.output(), |reply| reply.output);
        if offset >= end {
            match state.entry.answer {
                Some(Answer::Result(reply)) => return Ok((Event::Result(reply.into()), None)),
                Some(Answer::Unknown(reason)) => {
                    return Ok((Event::OutcomeUnknown(OutcomeUnknown { reason }), None));
                }
                None => continue,
            }
        }
        if mode == OutputMode::Live && end - offset > MAX_LAG {
            reader.skip_to(end - MAX_LAG / 16);
        }
        let piece;
        (piece, reader) = blocking(move || Ok((reader.next(end), reader))).await?;
        match piece {
            Some(Piece::Data(stream, data)) => {
                let stream = match stream {
                    spool::Stream::Stdout => OutputStream::Stdout,
                    spool::Stream::Stderr => OutputStream::Stderr,
                };
                let output =
                    Output { stream: stream.into(), data: data.into(), next_offset: reader.offset() };
                return Ok((Event::Output(output), Some(reader)));
            }
            Some(Piece::Lost(_)) if mode == OutputMode::Exact => {
                return Err(Status::data_loss(format!(
                    "the command's output from byte {offset} is not on the executor's disk, which may be full"
                )));
            }
            Some(Piece::Lost(_)) | None => {}
        }
    }
}
