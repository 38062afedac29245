-- The executor process that asked for the drain because it is stopping. NULL: the owner asked.
ALTER TABLE drains ADD COLUMN instance bytea;
