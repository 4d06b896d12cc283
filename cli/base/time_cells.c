#include "base/time_cells.h"

#include <glib.h>

TimeGrid time_grid_new(size_t cell_count, uint64_t origin_ns)
{
    return (TimeGrid){g_new0(TimeCell, cell_count), cell_count, origin_ns, 0};
}

static void merge(TimeCell *cell, const TimeCell *added)
{
    if (cell->count == 0) {
        *cell = *added;
        return;
    }
    cell->start_ns = MIN(cell->start_ns, added->start_ns);
    cell->end_ns = MAX(cell->end_ns, added->end_ns);
    cell->busy_ns += added->busy_ns;
    cell->count += added->count;
    cell->bytes += added->bytes;
    cell->is_estimated |= added->is_estimated;
    if (added->longest_ns > cell->longest_ns) {
        cell->longest_ns = added->longest_ns;
        cell->tally_id = added->tally_id;
    }
}

static void widen(TimeGrid *grid, unsigned doublings)
{
    for (size_t i = 1; i < grid->cell_count; i++) {
        if (grid->cells[i].count != 0) {
            merge(&grid->cells[i >> doublings], &grid->cells[i]);
            grid->cells[i].count = 0;
        }
    }
    grid->width_log2 += doublings;
}

void time_grid_add(TimeGrid *grid, const TimeCell *added)
{
    uint64_t offset_ns = added->start_ns > grid->origin_ns ? added->start_ns - grid->origin_ns : 0;
    uint64_t index = offset_ns >> grid->width_log2;
    unsigned doublings = 0;
    for (; index >= grid->cell_count; index /= 2)
        doublings++;
    if (doublings > 0)
        widen(grid, doublings);
    merge(&grid->cells[index], added);
}

void time_grid_clear(TimeGrid *grid)
{
    g_clear_pointer(&grid->cells, g_free);
}
