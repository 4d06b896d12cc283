#include "render/html/html.h"

#include <string.h>

enum {
    WIDEST_UNWRAPPED = 28
};

static const Measure *sort_key(const Html *html, const Column *column, const void *row)
{
    return html->sort_key != NULL ? html->sort_key(column, row) : NULL;
}

static bool is_number(const Html *html, const Column *column, const void *row)
{
    return (column->type != CELL_TEXT && column->type != CELL_FLAG) ||
           sort_key(html, column, row) != NULL;
}

static void write_cell(Html *html, const Column *column, const void *row)
{
    g_autofree char *shown = cell_show(column, row);
    const Measure *key = sort_key(html, column, row);
    if (!is_number(html, column, row)) {
        bool wraps = strlen(shown) > WIDEST_UNWRAPPED;
        HTML_ADD(html, wraps ? "<td class=\"long\">@</td>" : "<td>@</td>", shown);
    } else if (cell_is_known(column, row)) {
        char value[G_ASCII_DTOSTR_BUF_SIZE];
        json_t *number = key != NULL ? json_measure(*key) : cell_json(column, row);
        g_ascii_dtostr(value, sizeof value, json_number_value(number));
        json_decref(number);
        HTML_ADD(html, "<td class=\"number\" data-value=\"@\">@</td>", value, shown);
    } else {
        HTML_ADD(html, "<td class=\"number\" title=\"not measured\">@</td>", shown);
    }
}

static void write_notes(Html *html, const TableLayout *layout, const void *row, guint columns)
{
    g_auto(GStrv) notes = layout->notes(row);
    if (notes == NULL || notes[0] == NULL)
        return;
    g_string_append_printf(html->body, "<tr class=\"notes\"><td colspan=\"%u\">", columns);
    for (char **note = notes; *note != NULL; note++)
        HTML_ADD(html, note == notes ? "@" : "\n@", *note);
    HTML_MARKUP(html, "</td></tr>");
}

void html_table(Page *page, const Table *table, bool with_notes)
{
    Html *html = (Html *)page;
    const TableLayout *layout = table->layout;
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    HTML_ADD(html,
             "<div class=\"frame\" role=\"region\" tabindex=\"0\" aria-label=\"@\">"
             "<table><thead><tr>",
             html->heading);
    for (const Column *column = layout->columns; column < layout->columns + layout->column_count;
         column++) {
        if (!table_shows(table, column))
            continue;
        g_ptr_array_add(columns, (Column *)column);
        HTML_ADD(html,
                 is_number(html, column, table->rows->pdata[0]) ? "<th class=\"number\">@</th>"
                                                                : "<th>@</th>",
                 column->title);
    }
    HTML_MARKUP(html, "</tr></thead>\n");

    size_t start_bytes = html->body->len, shown = 0;
    for (; shown < table->rows->len && !html_list_is_full(html, shown, start_bytes); shown++) {
        const void *row = table->rows->pdata[shown];
        HTML_MARKUP(html, "<tbody><tr>");
        for (guint i = 0; i < columns->len; i++)
            write_cell(html, columns->pdata[i], row);
        HTML_MARKUP(html, "</tr>");
        if (with_notes && layout->notes != NULL)
            write_notes(html, layout, row, columns->len);
        HTML_MARKUP(html, "</tbody>\n");
    }
    HTML_MARKUP(html, "</table></div>\n");
    html_say_left_out(html, shown, table->rows->len);
}
