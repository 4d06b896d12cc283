/* The capture's format: its version, and its tables as learned from the files in schema/. */
#ifndef AUDIT_FORMAT_H
#define AUDIT_FORMAT_H

#include "base/error.h"
#include "base/measure.h"

#include <sqlite3.h>

#define CAPTURE_APPLICATION_ID 0x41554454 /* "AUDT" */
#define CAPTURE_VERSION 3

enum {
    FORMAT_MAX_TABLES = 64,
    FORMAT_MAX_COLUMNS = 64
};

typedef enum {
    COLUMN_INTEGER,
    COLUMN_REAL,
    COLUMN_TEXT
} ColumnType;

/* NOT_MEASURED, NaN and a null pointer are each stored as NULL. The column's type picks one. */
typedef union {
    Measure integer;
    double real;
    const char *text;
} Value;

typedef struct TableFormat TableFormat;

typedef struct {
    const char *name;
    ColumnType type;
    bool required;
    uint32_t since;            /* This is the first version of the format that has the column. */
    const TableFormat *ids_of; /* The column holds this table's ids; NULL if it holds none. */
} ColumnFormat;

struct TableFormat {
    const char *name;
    size_t index;
    uint32_t since; /* This is the first version of the format that has the table. */
    bool streamed;
    bool has_id; /* Its first column is the row's id. */
    bool has_text;
    size_t column_count;
    ColumnFormat columns[FORMAT_MAX_COLUMNS];
};

/* Remembers which column each string literal names, so that looking one up compares pointers. */
typedef struct {
    const char *names[FORMAT_MAX_COLUMNS];
    size_t next; /* This is tried first, since callers mostly go from left to right. */
} ColumnCache;

size_t format_table_count(void);
const TableFormat *format_table_at(size_t index);

/* An unknown name is a fault in audit itself, and aborts. */
const TableFormat *format_table(const char *name);
size_t format_find_column(const TableFormat *table, ColumnCache *cache, const char *name);

static inline size_t format_column(const TableFormat *table, ColumnCache *cache, const char *name)
{
    size_t index =
        cache->names[cache->next] == name ? cache->next : format_find_column(table, cache, name);
    cache->next = index + 1 < table->column_count ? index + 1 : 0;
    return index;
}

Value format_null(ColumnType type);

/* Selects the first `column_count` columns of every row, in the order of ids or of insertion. A
 * column that a file of this version lacks is NULL, and a table that it lacks has no rows. Returns
 * NULL if SQLite refuses. */
sqlite3_stmt *format_select(sqlite3 *database, uint32_t version, const TableFormat *table,
                            size_t column_count);

/* Creates the tables and views in an empty database. */
bool format_create(sqlite3 *database);

/* Opens a file without locks, which some cluster filesystems lack. Returns NULL and sets errno on
 * failure. */
sqlite3 *format_open(const char *path, bool writable);

/* Tells whether the file begins as a capture of any version does. */
bool format_is_capture(const char *path);

/* Reads a capture's version, and fails if the file is not one that this audit can read. */
bool format_read_version(const char *path, uint32_t *version, GError **error);

#endif
