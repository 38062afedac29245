//! Turns the bytes of a response into a reply, or into the reason why there is none.

use super::{
    Decoder, Draft,
    events::{Event, Events},
};
use crate::{Fault, Native, Reply, Stop, failure::Failure};

pub(crate) struct Reader {
    events: Events,
    decoder: Box<dyn Decoder>,
    draft: Draft,
    max_output_tokens: Option<u32>,
}

impl Reader {
    pub fn new(decoder: Box<dyn Decoder>, max_output_tokens: Option<u32>) -> Self {
        Self { events: Events::default(), decoder, draft: Draft::default(), max_output_tokens }
    }

    pub fn push(&mut self, chunk: &[u8], on_text: &mut (dyn FnMut(&str) + Send)) -> Result<(), Failure> {
        for event in self.events.push(chunk)? {
            self.take(event)?;
        }
        self.draft.show(on_text);
        Ok(())
    }

    /// Whether the model has stopped writing.
    pub fn has_stopped(&self) -> bool {
        self.draft.stop.is_some()
    }

    /// Whether the last event has come. A server may keep the connection open after it.
    pub fn is_done(&self) -> bool {
        self.draft.done
    }

    pub fn finish(mut self, origin: &str, on_text: &mut (dyn FnMut(&str) + Send)) -> Result<Reply, Failure> {
        if let Some(event) = self.events.finish()? {
            self.take(event)?;
        }
        let Some(stop) = self.draft.stop else {
            return Err(Failure::new(Fault::Interrupted, "the stream ended before the reply did"));
        };
        // llama.cpp calls a response complete even where the limit ended it.
        let at_limit =
            self.max_output_tokens.is_some_and(|limit| self.draft.usage.output_tokens == u64::from(limit));
        let stop = if at_limit && stop == Stop::End { Stop::Length } else { stop };
        let native = Native { origin: origin.to_owned(), blocks: self.decoder.finish(&mut self.draft) };
        Ok(self.draft.into_reply(stop, native, on_text))
    }

    fn take(&mut self, event: Event) -> Result<(), Failure> {
        match event {
            _ if self.draft.done => Ok(()),
            Event::Done => {
                self.draft.stop.get_or_insert(Stop::End);
                self.draft.done = true;
                Ok(())
            }
            Event::Json(event) => {
                let event = event.get(0).unwrap_or(&event);
                match &event["error"] {
                    error if error.is_object() || error.as_str().is_some_and(|it| !it.is_empty()) => {
                        Err(Failure::in_stream(error))
                    }
                    _ => self.decoder.event(event, &mut self.draft),
                }
            }
        }
    }
}
