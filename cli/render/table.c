#include "render/table.h"

#include "base/units.h"

#include <inttypes.h>

#define CELL(Type, column, row) \
    (*(Type const *)(const void *)((const char *)(row) + (column)->offset))

size_t table_row_count(const Table *table)
{
    return table->top == 0 ? table->rows->len : MIN(table->top, table->rows->len);
}

bool cell_is_known(const Column *column, const void *row)
{
    if (column->type == CELL_TEXT)
        return CELL(const char *, column, row) != NULL;
    if (column->type == CELL_REAL || column->type == CELL_SHARE)
        return isfinite(CELL(double, column, row));
    return column->type == CELL_FLAG || is_measured(CELL(Measure, column, row));
}

bool table_shows(const Table *table, const Column *column)
{
    for (size_t i = 0; column->title != NULL && i < table_row_count(table); i++) {
        const void *row = table->rows->pdata[i];
        bool is_droppable_zero = (column->type == CELL_COUNT || column->type == CELL_BYTES) &&
                                 column->drop_order > 0 && CELL(Measure, column, row) == 0;
        if (cell_is_known(column, row) && !is_droppable_zero)
            return true;
    }
    return false;
}

char *cell_show(const Column *column, const void *row)
{
    static Shown (*const show[])(Measure) = {
        [CELL_COUNT] = show_count, [CELL_BYTES] = show_bytes, [CELL_NS] = show_ns};
    if (!cell_is_known(column, row))
        return g_strdup("-");
    switch (column->type) {
    case CELL_TEXT:
        return g_strdup(CELL(const char *, column, row));
    case CELL_FLAG:
        return g_strdup(CELL(bool, column, row) ? "yes" : "no");
    case CELL_INT:
        return g_strdup_printf("%" PRId64, CELL(Measure, column, row));
    case CELL_REAL:
        return g_strdup(show_real(CELL(double, column, row)).text);
    case CELL_SHARE:
        return g_strdup(show_share(CELL(double, column, row)).text);
    default:
        return g_strdup(show[column->type](CELL(Measure, column, row)).text);
    }
}

json_t *cell_json(const Column *column, const void *row)
{
    if (column->type == CELL_TEXT)
        return json_text(CELL(const char *, column, row));
    if (column->type == CELL_REAL || column->type == CELL_SHARE)
        return json_figure(CELL(double, column, row));
    if (column->type == CELL_FLAG)
        return json_boolean(CELL(bool, column, row));
    return json_measure(CELL(Measure, column, row));
}

static json_t *table_row_json(const TableLayout *layout, const void *row)
{
    json_t *object = json_object();
    for (size_t i = 0; i < layout->column_count; i++) {
        if (layout->columns[i].key != NULL)
            json_object_set_new(object, layout->columns[i].key,
                                cell_json(&layout->columns[i], row));
    }
    if (layout->add_details != NULL)
        layout->add_details(object, row);
    return object;
}

json_t *table_json(const Table *table)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < table_row_count(table); i++)
        json_array_append_new(rows, table_row_json(table->layout, table->rows->pdata[i]));
    return rows;
}

void table_stream(JsonStream *stream, const char *key, const Table *table)
{
    stream_begin_array(stream, key);
    for (size_t i = 0; i < table_row_count(table); i++) {
        stream_begin_object(stream, NULL);
        stream_members(stream, table_row_json(table->layout, table->rows->pdata[i]));
        if (table->layout->stream_details != NULL)
            table->layout->stream_details(stream, table->rows->pdata[i], table->top);
        stream_end_object(stream);
    }
    stream_end_array(stream);
}

json_t *json_measure(Measure value)
{
    return is_measured(value) ? json_integer(value) : json_null();
}

json_t *json_figure(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_text(const char *text)
{
    if (text == NULL)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}
