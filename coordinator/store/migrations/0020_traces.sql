-- The W3C traceparent of the span that began the work, so that whichever replica takes it up stays in that
-- trace. A call has one only outside a turn.
ALTER TABLE turns ADD trace text;
ALTER TABLE calls ADD trace text;
