#include "store/checksums.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

extern const char embedded_checksums_sql[], embedded_add_checksum_sql[],
    embedded_stored_checksums_sql[];

uint64_t checksum_add(uint64_t checksum, sqlite3_value *cell)
{
    int type = sqlite3_value_type(cell);
    uint64_t seed = checksum + (uint64_t)type, bits = 0;
    if (type == SQLITE_TEXT) {
        const unsigned char *text = sqlite3_value_text(cell);
        bits = text != NULL ? XXH3_64bits(text, (size_t)sqlite3_value_bytes(cell)) : 0;
    } else if (type == SQLITE_FLOAT) {
        double real = sqlite3_value_double(cell);
        memcpy(&bits, &real, sizeof bits);
    } else if (type == SQLITE_INTEGER) {
        bits = (uint64_t)sqlite3_value_int64(cell);
    }
    const uint64_t both[] = {GUINT64_TO_LE(seed), GUINT64_TO_LE(bits)};
    return XXH3_64bits(both, sizeof both);
}

/* The rows are read back, so that the checksum sees the values and the order that a reader will. */
static bool checksum_of(sqlite3 *database, const TableFormat *table, uint64_t *checksum)
{
    sqlite3_stmt *rows = format_select(database, CAPTURE_VERSION, table, table->column_count);
    if (rows == NULL)
        return false;
    while (sqlite3_step(rows) == SQLITE_ROW) {
        for (int i = 0; i < (int)table->column_count; i++)
            *checksum = checksum_add(*checksum, sqlite3_column_value(rows, i));
    }
    return sqlite3_finalize(rows) == SQLITE_OK;
}

static bool write_one(sqlite3 *database, const TableFormat *table)
{
    uint64_t checksum = 0;
    sqlite3_stmt *insert = NULL;
    if (!checksum_of(database, table, &checksum) ||
        sqlite3_prepare_v2(database, embedded_add_checksum_sql, -1, &insert, NULL) != SQLITE_OK)
        return false;
    sqlite3_bind_text(insert, 1, table->name, -1, SQLITE_STATIC);
    sqlite3_bind_int64(insert, 2, (int64_t)checksum);
    sqlite3_step(insert);
    return sqlite3_finalize(insert) == SQLITE_OK;
}

bool checksums_write(sqlite3 *database)
{
    bool written = sqlite3_exec(database, embedded_checksums_sql, NULL, NULL, NULL) == SQLITE_OK;
    for (size_t i = 0; written && i < format_table_count(); i++)
        written = format_table_at(i)->streamed || write_one(database, format_table_at(i));
    return written;
}

bool checksums_read(sqlite3 *database, uint32_t version, uint64_t checksums[FORMAT_MAX_TABLES])
{
    sqlite3_stmt *rows = NULL;
    if (sqlite3_prepare_v2(database, embedded_stored_checksums_sql, -1, &rows, NULL) != SQLITE_OK)
        return false;
    sqlite3_bind_int(rows, 1, FORMAT_MAX_TABLES);
    size_t table_count = format_table_count();
    bool found[FORMAT_MAX_TABLES] = {false};
    while (sqlite3_step(rows) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(rows, 0);
        for (size_t i = 0; i < table_count; i++) {
            if (g_strcmp0(name, format_table_at(i)->name) == 0) {
                checksums[i] = (uint64_t)sqlite3_column_int64(rows, 1);
                found[i] = true;
            }
        }
    }
    bool whole = sqlite3_finalize(rows) == SQLITE_OK;
    for (size_t i = 0; i < table_count; i++)
        whole &= found[i] || format_table_at(i)->streamed || format_table_at(i)->since > version;
    return whole;
}
