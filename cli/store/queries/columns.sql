-- The last result is the table's definition from the column's line on, with its comments.
SELECT c.name, c.type, c."notnull" OR c.pk, k."table",
       substr(t.sql, 1 + instr(t.sql, char(10) || '    ' || c.name || ' '))
FROM pragma_table_info(?1) AS c
JOIN sqlite_schema AS t ON t.name = ?1
LEFT JOIN pragma_foreign_key_list(?1) AS k ON k."from" = c.name
ORDER BY c.cid;
