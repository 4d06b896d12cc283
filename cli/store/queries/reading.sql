PRAGMA cell_size_check = ON;
-- A check of a table's pages would otherwise run its constraints, which are someone else's SQL.
PRAGMA ignore_check_constraints = ON;
