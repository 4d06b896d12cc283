#include "symbols/line_rows.h"

#include <dwarf.h>
#include <glib.h>
#include <stdbool.h>

/* Only a function's first line is recorded, so the next one that was dropped bounds it. */
typedef struct {
    const char *file;
    int first_line, end_line;
} SourceSpan;

/* Dropped code has no address, so its length is all that is known of it. GNU ld also empties its
 * range, and then only the rows show where it ends: at an end of sequence outside any real code. */
static bool may_be_overlaid(Dwarf_Die *unit, Dwarf_Lines *rows, size_t count, Dwarf_Addr address)
{
    Dwarf_Addr first = 1, base, start, end;
    if (count == 0 || dwarf_lineaddr(dwarf_onesrcline(rows, 0), &first) != 0 || first != 0)
        return false;
    for (size_t i = count; i-- > 0;) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        Dwarf_Addr at = 0;
        bool ends = false, is_real = false;
        if (dwarf_lineaddr(row, &at) != 0 || at <= address)
            break;
        dwarf_lineendsequence(row, &ends);
        for (ptrdiff_t next = 0;
             ends && (next = dwarf_ranges(unit, next, &base, &start, &end)) > 0;)
            is_real |= start != 0 && end == at;
        if (ends && !is_real)
            return true;
    }
    return false;
}

static int bound_by_dropped(Dwarf_Die *function, void *pointer)
{
    SourceSpan *span = pointer;
    Dwarf_Addr start;
    int line;
    if (dwarf_lowpc(function, &start) == 0 && start == 0 && dwarf_decl_line(function, &line) == 0 &&
        line > span->first_line && g_strcmp0(dwarf_decl_file(function), span->file) == 0)
        span->end_line = MIN(span->end_line, line);
    return DWARF_CB_OK;
}

static bool is_in_span(Dwarf_Line *row, const SourceSpan *span)
{
    int line;
    bool ends = true;
    return dwarf_lineendsequence(row, &ends) == 0 && !ends && dwarf_lineno(row, &line) == 0 &&
           line >= span->first_line && line < span->end_line &&
           g_strcmp0(dwarf_linesrc(row, NULL, NULL), span->file) == 0;
}

static int find_target_region(Dwarf_Die *function, void *wanted)
{
    const char *name = dwarf_diename(function);
    int line;
    return name != NULL && g_str_has_prefix(name, "__omp_offloading_") &&
                   dwarf_decl_line(function, &line) == 0 && line == *(int *)wanted
               ? DWARF_CB_ABORT
               : DWARF_CB_OK;
}

/* Clang gives no line to the launch of an OpenMP target region. The code after it, which runs the
 * region on the host if the launch failed, has the directive's. */
static Dwarf_Line *or_target_region(Dwarf_Line *row, Dwarf_Die *unit, Dwarf_Lines *rows,
                                    size_t count, Dwarf_Addr address)
{
    int line = 0;
    if (row == NULL || dwarf_lineno(row, &line) != 0 || line != 0)
        return row;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *next = dwarf_onesrcline(rows, i);
        Dwarf_Addr at;
        if (dwarf_lineaddr(next, &at) == 0 && at > address && dwarf_lineno(next, &line) == 0 &&
            line != 0)
            return dwarf_getfuncs(unit, find_target_region, &line, 0) > 0 ? next : row;
    }
    return row;
}

Dwarf_Line *line_row_at(Dwarf_Die *unit, Dwarf_Die *function, Dwarf_Addr address)
{
    Dwarf_Lines *rows;
    size_t count;
    if (dwarf_getsrclines(unit, &rows, &count) != 0)
        return NULL;
    if (!may_be_overlaid(unit, rows, count, address))
        return or_target_region(dwarf_getsrc_die(unit, address), unit, rows, count, address);
    SourceSpan span = {function != NULL ? dwarf_decl_file(function) : NULL, 0, G_MAXINT};
    if (span.file == NULL || dwarf_decl_line(function, &span.first_line) != 0)
        return NULL;
    dwarf_getfuncs(unit, bound_by_dropped, &span, 0);
    for (size_t i = count; i-- > 0;) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        Dwarf_Addr at;
        if (dwarf_lineaddr(row, &at) == 0 && at <= address && dwarf_haspc(function, at) > 0 &&
            is_in_span(row, &span))
            return row;
    }
    return NULL;
}
