#include "base/time_cells.h"

#include <glib.h>

SpanGrid span_grid_new(size_t cell_count, uint64_t origin_ns)
{
    return (SpanGrid){g_new0(Span, cell_count), cell_count, origin_ns, 0};
}

static void join(Span *cell, const Span *span)
{
    if (cell->count == 0) {
        *cell = *span;
        return;
    }
    cell->start_ns = MIN(cell->start_ns, span->start_ns);
    cell->end_ns = MAX(cell->end_ns, span->end_ns);
    cell->busy_ns += span->busy_ns;
    cell->count += span->count;
    cell->bytes += span->bytes;
    if (span->longest_ns > cell->longest_ns) {
        cell->longest_ns = span->longest_ns;
        cell->tally_id = span->tally_id;
    }
}

static void widen(SpanGrid *grid, unsigned doublings)
{
    for (size_t i = 1; i < grid->cell_count; i++) {
        if (grid->cells[i].count != 0) {
            join(&grid->cells[i >> doublings], &grid->cells[i]);
            grid->cells[i].count = 0;
        }
    }
    grid->width_log2 += doublings;
}

void span_grid_add(SpanGrid *grid, const Span *span)
{
    uint64_t offset_ns = span->start_ns > grid->origin_ns ? span->start_ns - grid->origin_ns : 0;
    uint64_t index = offset_ns >> grid->width_log2;
    unsigned doublings = 0;
    for (; index >= grid->cell_count; index /= 2)
        doublings++;
    if (doublings > 0)
        widen(grid, doublings);
    join(&grid->cells[index], span);
}

void span_grid_clear(SpanGrid *grid)
{
    g_clear_pointer(&grid->cells, g_free);
}
