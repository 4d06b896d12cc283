#include "base/text.h"
#include "render/page.h"

#include <string.h>

static void put_text(FILE *out, const char *text)
{
    g_autofree char *printable = text_printable(text);
    char first = printable[strspn(printable, " ")];
    /* A spreadsheet takes a leading apostrophe to mean "this is text". */
    bool looks_like_formula = first != '\0' && strchr("=+-@", first) != NULL;
    bool quoted = looks_like_formula || strpbrk(printable, ",;\"") != NULL;
    fputs(looks_like_formula ? "\"'" : quoted ? "\"" : "", out);
    for (const char *at = printable; *at != '\0'; at++) {
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
    }
    fputs(quoted ? "\"" : "", out);
}

/* Takes the reference. What was not measured is an empty cell. */
static void put_value(FILE *out, json_t *value)
{
    if (json_is_string(value))
        put_text(out, json_string_value(value));
    else if (!json_is_null(value))
        json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(JSON_DIGITS));
    json_decref(value);
}

/* A NULL row is the header. */
static void put_row(FILE *out, const TableLayout *layout, const void *row, const json_t *constants)
{
    const char *separator = "";
    for (size_t i = 0; i < layout->column_count; i++) {
        const Column *column = &layout->columns[i];
        if (column->key == NULL)
            continue;
        fputs(separator, out);
        separator = ",";
        put_value(out, row != NULL ? cell_json(column, row) : json_string(column->key));
    }
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)constants, key, value)
    {
        fputc(',', out);
        put_value(out, row != NULL ? json_incref(value) : json_string(key));
    }
    fputc('\n', out);
}

void csv_write(FILE *out, const Table *table, json_t *constants)
{
    put_row(out, table->layout, NULL, constants);
    for (size_t i = 0; i < table_row_count(table); i++)
        put_row(out, table->layout, table->rows->pdata[i], constants);
    json_decref(constants);
}
