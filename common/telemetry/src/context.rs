//! A span's place in its trace, as it passes between tasks, processes and rows.

use std::fmt;

use opentelemetry::{SpanId, TraceFlags, TraceId, trace::SpanContext};

/// The W3C header that carries a [`Context`].
pub const TRACEPARENT: &str = "traceparent";

tokio::task_local! {
    static CURRENT: Option<Context>;
}

/// It is written and read as a `traceparent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context {
    pub(crate) trace: TraceId,
    pub(crate) span: SpanId,
    pub(crate) sampled: bool,
}

/// The span that this task is working in.
pub fn current() -> Option<Context> {
    CURRENT.try_with(|context| *context).ok().flatten()
}

/// Makes `context` the [`current`] one for `work`, but not for tasks that it spawns.
pub fn within<F: Future>(context: Option<Context>, work: F) -> impl Future<Output = F::Output> {
    CURRENT.scope(context, work)
}

impl Context {
    /// `None` for a malformed header, which starts a new trace.
    pub fn parse(traceparent: &str) -> Option<Self> {
        let mut fields = traceparent.trim().split('-');
        let mut hex = |digits: usize| {
            let is_digit = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
            let field = fields.next().filter(|field| field.len() == digits && field.bytes().all(is_digit))?;
            u128::from_str_radix(field, 16).ok()
        };
        let (version, trace, span, flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
        // Only later versions may add fields.
        let is_valid = trace != 0 && span != 0 && version != 0xff && (version > 0 || fields.next().is_none());
        is_valid.then(|| Self { trace: trace.into(), span: (span as u64).into(), sampled: flags & 1 == 1 })
    }

    pub(crate) fn in_full(self, is_remote: bool) -> SpanContext {
        let flags = TraceFlags::default().with_sampled(self.sampled);
        SpanContext::new(self.trace, self.span, flags, is_remote, Default::default())
    }
}

impl fmt::Display for Context {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "00-{}-{}-0{}", self.trace, self.span, u8::from(self.sampled))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
    const SPAN: &str = "00f067aa0ba902b7";

    #[test]
    fn a_context_is_read_back_as_it_was_written() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..1000 {
            let (trace, span) = (random.u128(..) >> random.u32(..128), random.u64(..) >> random.u32(..64));
            let context =
                Context { trace: trace.max(1).into(), span: span.max(1).into(), sampled: random.bool() };
            assert_eq!(Context::parse(&context.to_string()), Some(context));
        }
    }

    #[test]
    fn later_versions_and_unknown_flags_are_read() {
        let sampled = |text: String| Context::parse(&text).map(|context| context.sampled);
        assert_eq!(sampled(format!("01-{TRACE}-{SPAN}-03-more")), Some(true));
        assert_eq!(sampled(format!(" 00-{TRACE}-{SPAN}-02 ")), Some(false));
    }

    #[test]
    fn a_malformed_header_is_no_context() {
        for text in [
            String::new(),
            format!("ff-{TRACE}-{SPAN}-01"),
            format!("00-{TRACE}-{SPAN}-01-more"),
            format!("00-{TRACE}-{SPAN}"),
            format!("00-{}-{SPAN}-01", TRACE.to_uppercase()),
            format!("00-{:032}-{SPAN}-01", 0),
            format!("00-{TRACE}-{:016}-01", 0),
            format!("00-{TRACE}-{SPAN}-+1"),
            format!("00-{TRACE}-{SPAN}-é"),
        ] {
            assert_eq!(Context::parse(&text), None, "{text}");
        }
    }
}
