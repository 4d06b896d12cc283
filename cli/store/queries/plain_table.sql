-- Gives no row if the name is not in use, and 1 only for an ordinary table. Reading a view, a
-- virtual table or a generated column would run someone else's SQL, and a default is stored once
-- but read for every row.
SELECT type = 'table' AND rootpage > 0 AND sql LIKE 'CREATE TABLE%' AND NOT EXISTS (
    SELECT 1 FROM pragma_table_xinfo(?1) WHERE hidden <> 0 OR dflt_value IS NOT NULL
)
FROM sqlite_schema
WHERE name = ?1 AND type IN ('table', 'view');
