#include "store/capture_file.h"

#include "store/checksums.h"

#include <errno.h>
#include <sys/stat.h>

extern const char embedded_plain_table_sql[], embedded_reading_sql[], embedded_sound_pages_sql[];

enum {
    MAX_TEXT_BYTES = 4 << 20,    /* This is far above any symbol, path or argument. */
    MAX_SQLITE_BYTES = 64 << 20, /* A schema can take fifty times its size once it is parsed. */
    LEAST_ROW_BYTES = 4
};

static bool damaged(const CaptureFile *file, const char *table, const char *cause, GError **error)
{
    return fail(error, "cannot read %s: it is damaged (%s: %s); copy or record it again",
                file->path, table, cause);
}

/* `check` is plain_table.sql. A table may be absent only if `present` is there to say so. */
static bool is_plain(const CaptureFile *file, sqlite3_stmt *check, const char *table, bool *present,
                     GError **error)
{
    sqlite3_reset(check);
    sqlite3_bind_text(check, 1, table, -1, SQLITE_STATIC);
    int result = sqlite3_step(check);
    if (present != NULL)
        *present = result == SQLITE_ROW;
    if (result == SQLITE_ROW)
        return sqlite3_column_int(check, 0) != 0 ||
               damaged(file, table, "not a plain table", error);
    if (result == SQLITE_DONE)
        return present != NULL || damaged(file, table, "missing", error);
    return damaged(file, table, sqlite3_errmsg(sqlite3_db_handle(check)), error);
}

static bool has_plain_tables(CaptureFile *file, sqlite3 *database, const TableFormat *only,
                             GError **error)
{
    sqlite3_stmt *check = NULL;
    if (sqlite3_prepare_v2(database, embedded_plain_table_sql, -1, &check, NULL) != SQLITE_OK)
        return damaged(file, "its schema", sqlite3_errmsg(database), error);
    bool plain =
        only != NULL || is_plain(file, check, CHECKSUMS_TABLE, &file->has_checksums, error);
    for (size_t i = 0; plain && i < format_table_count(); i++) {
        const TableFormat *table = format_table_at(i);
        if (table->since <= file->version && (only == NULL || table == only))
            plain = is_plain(file, check, table->name, NULL, error);
    }
    sqlite3_finalize(check);
    return plain;
}

sqlite3 *capture_file_open(CaptureFile *file, const TableFormat *only, GError **error)
{
    if (!format_read_version(file->path, &file->version, error))
        return NULL;
    sqlite3 *database = format_open(file->path, false);
    if (database == NULL) {
        fail(error, "cannot read %s: %s", file->path, g_strerror(errno));
        return NULL;
    }
    sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_limit(database, SQLITE_LIMIT_LENGTH, MAX_TEXT_BYTES);
    sqlite3_hard_heap_limit64(MAX_SQLITE_BYTES);
    sqlite3_exec(database, embedded_reading_sql, NULL, NULL, NULL);
    if (!has_plain_tables(file, database, only, error))
        g_clear_pointer(&database, sqlite3_close);
    return database;
}

static sqlite3_stmt *select_from(const CaptureFile *file, sqlite3 *database,
                                 const TableFormat *table, size_t column_count, GError **error)
{
    sqlite3_stmt *statement = format_select(database, file->version, table, column_count);
    if (statement == NULL)
        damaged(file, table->name, sqlite3_errmsg(database), error);
    return statement;
}

bool capture_file_survey(CaptureFile *file, sqlite3 *database, GError **error)
{
    struct stat status;
    file->bytes = stat(file->path, &status) == 0 ? status.st_size : 0;
    if (file->has_checksums && !checksums_read(database, file->version, file->checksums))
        return damaged(file, CHECKSUMS_TABLE, "a row is missing", error);
    for (size_t i = 0; i < format_table_count(); i++) {
        const TableFormat *table = format_table_at(i);
        if (!table->has_id)
            continue;
        sqlite3_stmt *rows = select_from(file, database, table, 1, error);
        if (rows == NULL)
            return false;
        int result;
        while ((result = sqlite3_step(rows)) == SQLITE_ROW &&
               sqlite3_column_int64(rows, 0) == file->row_counts[i] + 1)
            file->row_counts[i]++;
        sqlite3_finalize(rows);
        if (result != SQLITE_DONE) {
            return damaged(file, table->name,
                           result == SQLITE_ROW ? "a row is missing" : sqlite3_errstr(result),
                           error);
        }
    }
    return true;
}

bool row_reader_start(RowReader *reader, const CaptureFile *file, sqlite3 *database,
                      const TableFormat *table, GError **error)
{
    reader->file = file;
    reader->table = table;
    reader->rows_read = reader->text_bytes_read = 0;
    reader->checksum = 0;
    reader->statement = select_from(file, database, table, table->column_count, error);
    return reader->statement != NULL;
}

/* Returns what is wrong with the value, or NULL. */
static const char *read_integer(const RowReader *reader, const ColumnFormat *column, int64_t found,
                                Value *value)
{
    if (found < 0 && (!reader->table->streamed || !is_measured(found)))
        return "is negative";
    value->integer = found;
    if (column->ids_of == NULL)
        return NULL;
    if (found < 1 || found > reader->file->row_counts[column->ids_of->index])
        return "refers to a missing row";
    value->integer += reader->file->id_offsets[column->ids_of->index];
    return NULL;
}

static const char *read_value(RowReader *reader, int index, Value *value)
{
    const ColumnFormat *column = &reader->table->columns[index];
    /* One thread has the database, which has no mutex, so the cell is safe to read directly. */
    sqlite3_value *cell = sqlite3_column_value(reader->statement, index);
    int stored = sqlite3_value_type(cell);
    if (!reader->table->streamed && column->since <= reader->file->version)
        reader->checksum = checksum_add(reader->checksum, cell);
    *value = format_null(column->type);
    if (stored == SQLITE_NULL)
        return column->required ? "is missing" : NULL;
    if (column->type == COLUMN_INTEGER && stored == SQLITE_INTEGER)
        return read_integer(reader, column, sqlite3_value_int64(cell), value);
    if (column->type == COLUMN_REAL && (stored == SQLITE_FLOAT || stored == SQLITE_INTEGER)) {
        value->real = sqlite3_value_double(cell);
        return isfinite(value->real) ? NULL : "is not finite";
    }
    if (column->type == COLUMN_TEXT && stored == SQLITE_TEXT) {
        value->text = (const char *)sqlite3_value_text(cell);
        int length = sqlite3_value_bytes(cell);
        reader->text_bytes_read += length;
        /* Given a length, this refuses a zeroed byte too. */
        return value->text != NULL && g_utf8_validate(value->text, length, NULL) ? NULL
                                                                                 : "is not UTF-8";
    }
    return "has the wrong type";
}

/* This check is slower than a checksum and misses a changed figure, but it sees lost rows. */
static bool has_sound_pages(sqlite3 *database, const TableFormat *table)
{
    sqlite3_stmt *check = NULL;
    if (sqlite3_prepare_v2(database, embedded_sound_pages_sql, -1, &check, NULL) != SQLITE_OK)
        return false;
    sqlite3_bind_text(check, 1, table->name, -1, SQLITE_STATIC);
    bool sound = sqlite3_step(check) == SQLITE_ROW && sqlite3_column_int(check, 0) != 0;
    sqlite3_finalize(check);
    return sound;
}

/* Returns what is wrong with a table that has been read to its end, or NULL. */
static const char *check_whole(const RowReader *reader)
{
    const CaptureFile *file = reader->file;
    const TableFormat *table = reader->table;
    if (table->has_id && reader->rows_read != file->row_counts[table->index])
        return "a row is missing";
    if (table->streamed || table->since > file->version)
        return NULL;
    if (!file->has_checksums)
        return has_sound_pages(sqlite3_db_handle(reader->statement), table) ? NULL
                                                                            : "a page is malformed";
    return reader->checksum == file->checksums[table->index]
               ? NULL
               : "its rows have changed since they were recorded";
}

bool row_reader_next(RowReader *reader, GError **error)
{
    const CaptureFile *file = reader->file;
    const TableFormat *table = reader->table;
    int result = sqlite3_step(reader->statement);
    if (result == SQLITE_DONE) {
        const char *fault = check_whole(reader);
        return fault != NULL && damaged(file, table->name, fault, error);
    }
    if (result != SQLITE_ROW)
        return damaged(file, table->name, sqlite3_errstr(result), error);
    /* Pages that point at each other can make a small file yield rows or text without end. */
    if (++reader->rows_read * LEAST_ROW_BYTES + reader->text_bytes_read > file->bytes)
        return damaged(file, table->name, "more than the file can hold", error);
    for (size_t i = 0; i < table->column_count; i++) {
        const char *fault = read_value(reader, (int)i, &reader->row[i]);
        if (fault != NULL) {
            g_autofree char *cause = g_strdup_printf("%s %s", table->columns[i].name, fault);
            return damaged(file, table->name, cause, error);
        }
    }
    return true;
}

void row_reader_end(RowReader *reader)
{
    g_clear_pointer(&reader->statement, sqlite3_finalize);
}
