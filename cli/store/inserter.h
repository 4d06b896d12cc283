/* Puts rows into a database. Inserting takes about as long as working the rows out, so whole blocks
 * of them go in on a thread of their own. */
#ifndef AUDIT_INSERTER_H
#define AUDIT_INSERTER_H

#include "store/format.h"

typedef struct Inserter Inserter;

/* The database is the inserter's until inserter_finish. */
Inserter *inserter_new(sqlite3 *database);

/* Returns the place for the table's next row, which inserter_add then takes. */
Value *inserter_next_row(Inserter *inserter, const TableFormat *table);

/* The row's texts are borrowed only for the call. */
void inserter_add(Inserter *inserter, const TableFormat *table);

/* Frees the inserter, after writing the rows that wait if `keep_rows`. Returns the cause of the
 * first failure, for the caller to free, or NULL. */
char *inserter_finish(Inserter *inserter, bool keep_rows);

/* Returns why the database's latest statement failed, for the caller to free. */
char *database_failure(sqlite3 *database);

#endif
