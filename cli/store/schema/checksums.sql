-- SQLite has no checksums of its own, so a damaged figure reads as another figure. This table has a
-- row for each table that is not streamed. It is about the file, not the run: a capture may lack
-- it, `merge` does not copy it, and the rules at the top of core.sql do not apply.
CREATE TABLE checksums (
    table_name TEXT NOT NULL,
    checksum INTEGER NOT NULL
) STRICT;
