#include "symbols/address_index.h"

GArray *address_index_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(CodeRange));
}

void address_index_add_die(GArray *index, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        CodeRange range = {start, end, .die = *die};
        /* Code that the linker dropped is left at address 0. */
        if (start != 0 && start < end)
            g_array_append_val(index, range);
    }
}

static int lower_first(const void *a, const void *b)
{
    uint64_t a_start = ((const CodeRange *)a)->start, b_start = ((const CodeRange *)b)->start;
    return (a_start > b_start) - (a_start < b_start);
}

void address_index_sort(GArray *index)
{
    g_array_sort(index, lower_first);
}

CodeRange *address_index_find(const GArray *index, uint64_t address)
{
    guint low = 0, high = index->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(index, CodeRange, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return NULL;
    /* An inline function is described by every unit that used it; the linker kept the first. */
    while (low > 1 &&
           g_array_index(index, CodeRange, low - 2).start ==
               g_array_index(index, CodeRange, low - 1).start &&
           g_array_index(index, CodeRange, low - 2).end > address)
        low--;
    CodeRange *range = &g_array_index(index, CodeRange, low - 1);
    return address < range->end ? range : NULL;
}
