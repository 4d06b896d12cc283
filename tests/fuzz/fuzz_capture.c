/* A capture. Random bytes would test little but SQLite, so the input is a list of edits to the
 * cells, rows and bytes of seed.db. */
#include "support.h"

#include "store/format.h"

#include <string.h>

typedef struct {
    uint8_t action, table, column, row;
    char value[12];
} Edit;

enum {
    SET_SMALL,
    SET_ANY,
    SET_HUGE,
    SET_NULL,
    COPY_CELL,
    DELETE_ROW,
    REPEAT_ROW,
    SET_BYTE,
    ACTION_END
};

static char *edit_sql(const Edit *edit, const TableFormat *table, const char *column)
{
    g_autofree char *row = g_strdup_printf("WHERE rowid = 1 + %u %% (SELECT max(rowid) FROM %s)",
                                           edit->row, table->name);
    switch (edit->action % ACTION_END) {
    case DELETE_ROW:
        return g_strdup_printf("DELETE FROM %s %s", table->name, row);
    case REPEAT_ROW: {
        g_autoptr(GString) cells = g_string_new(table->has_id ? "NULL" : table->columns[0].name);
        for (size_t i = 1; i < table->column_count; i++)
            g_string_append_printf(cells, ", [%s]", table->columns[i].name);
        return g_strdup_printf("INSERT INTO %s SELECT %s FROM %s %s", table->name, cells->str,
                               table->name, row);
    }
    case COPY_CELL:
        return g_strdup_printf("UPDATE %s SET %s = (SELECT %s FROM %s WHERE rowid = %u) %s",
                               table->name, column, column, table->name, (uint8_t)edit->value[0],
                               row);
    default:
        return g_strdup_printf("UPDATE %s SET %s = ? %s", table->name, column, row);
    }
}

static void bind_value(sqlite3_stmt *statement, const Edit *edit, ColumnType type)
{
    Value any;
    memcpy(&any, edit->value, sizeof any);
    int action = edit->action % ACTION_END;
    if (action == SET_SMALL)
        sqlite3_bind_int(statement, 1, edit->value[0]);
    else if (action == SET_HUGE)
        sqlite3_bind_int64(statement, 1, INT64_MAX >> (edit->value[0] & 7));
    else if (action == SET_ANY && type == COLUMN_INTEGER)
        sqlite3_bind_int64(statement, 1, any.integer);
    else if (action == SET_ANY && type == COLUMN_REAL)
        sqlite3_bind_double(statement, 1, any.real);
    else if (action == SET_ANY)
        sqlite3_bind_text(statement, 1, edit->value, (int)strnlen(edit->value, sizeof edit->value),
                          SQLITE_STATIC);
}

static void apply(sqlite3 *database, const Edit *edit)
{
    const TableFormat *table = format_table_at(edit->table % format_table_count());
    const ColumnFormat *column = &table->columns[edit->column % table->column_count];
    g_autofree char *sql = edit_sql(edit, table, column->name);
    sqlite3_stmt *statement = NULL;
    g_assert(sqlite3_prepare_v2(database, sql, -1, &statement, NULL) == SQLITE_OK);
    bind_value(statement, edit, column->type);
    sqlite3_step(statement);
    sqlite3_finalize(statement);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const Edit *edits = (const Edit *)data, *end = edits + size / sizeof(Edit);
    g_autofree char *bytes = NULL;
    size_t length = 0;
    g_assert(g_file_get_contents("seed.db", &bytes, &length, NULL));
    save("audit.db", bytes, length, 0);

    sqlite3 *database = format_open("audit.db", true);
    sqlite3_exec(database, "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF", NULL, NULL,
                 NULL);
    /* With these, no edit would get as far as the report. */
    sqlite3_exec(database, "DROP TABLE checksums", NULL, NULL, NULL);
    for (const Edit *edit = edits; edit < end; edit++) {
        if (edit->action % ACTION_END != SET_BYTE)
            apply(database, edit);
    }
    sqlite3_close(database);

    g_autofree char *edited = NULL;
    g_assert(g_file_get_contents("audit.db", &edited, &length, NULL));
    for (const Edit *edit = edits; edit < end; edit++) {
        if (edit->action % ACTION_END == SET_BYTE)
            edited[(size_t)(edit->table << 16 | edit->column << 8 | edit->row) % length] =
                edit->value[0];
    }
    save("audit.db", edited, length, 0);

    g_autoptr(GError) error = NULL;
    expect_result_or_error(use_capture("audit.db", &error), error);
    return 0;
}
