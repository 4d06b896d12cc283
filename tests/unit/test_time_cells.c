#include "base/time_cells.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void add(TimeGrid *grid, uint64_t start_ns, uint64_t length_ns, int64_t tally_id)
{
    time_grid_add(grid, &(TimeCell){start_ns, start_ns + length_ns, length_ns, 1, 8, length_ns,
                                    tally_id, false});
}

static void a_long_run_keeps_its_totals_and_half_of_its_cells(void **state)
{
    (void)state;
    const uint64_t events = 100000;
    TimeGrid grid = time_grid_new(64, 500);
    for (uint64_t i = 0; i < events; i++)
        add(&grid, 500 + 10 * i, 3, 1);
    TimeCell sum = {0};
    size_t used = 0;
    for (size_t i = 0; i < grid.cell_count; i++) {
        if (grid.cells[i].count == 0)
            continue;
        assert_true(grid.cells[i].start_ns >= sum.end_ns);
        sum.end_ns = grid.cells[i].end_ns;
        sum.count += grid.cells[i].count;
        sum.bytes += grid.cells[i].bytes;
        sum.busy_ns += grid.cells[i].busy_ns;
        used++;
    }
    assert_int_equal(sum.count, events);
    assert_int_equal(sum.bytes, 8 * events);
    assert_int_equal(sum.busy_ns, 3 * events);
    assert_int_equal(sum.end_ns, 500 + 10 * (events - 1) + 3);
    assert_true(used >= 32);
    time_grid_clear(&grid);
}

static void merged_events_are_named_after_the_longest_and_a_lone_one_stays_exact(void **state)
{
    (void)state;
    TimeGrid grid = time_grid_new(4, 100);
    add(&grid, 101, 1, 1);
    add(&grid, 102, 50, 2);
    add(&grid, 90, 2, 3);
    add(&grid, UINT64_MAX - 7, 7, 4);
    assert_int_equal(grid.cells[0].tally_id, 2);
    assert_int_equal(grid.cells[0].start_ns, 90);
    assert_int_equal(grid.cells[0].end_ns, 152);
    assert_int_equal(grid.cells[3].start_ns, UINT64_MAX - 7);
    assert_int_equal(grid.cells[3].count, 1);
    time_grid_clear(&grid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_run_keeps_its_totals_and_half_of_its_cells),
        cmocka_unit_test(merged_events_are_named_after_the_longest_and_a_lone_one_stays_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
