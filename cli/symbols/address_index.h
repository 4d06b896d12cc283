/* Finds which of many address ranges holds an address. */
#ifndef AUDIT_ADDRESS_INDEX_H
#define AUDIT_ADDRESS_INDEX_H

#include <elfutils/libdw.h>
#include <glib.h>

typedef struct {
    uint64_t start, end;
    union {
        const char *symbol;
        Dwarf_Die die;
    };
} CodeRange;

GArray *address_index_new(void);
void address_index_add_die(GArray *index, Dwarf_Die *die);
void address_index_sort(GArray *index);

/* Returns the range that holds the address, or NULL. The index must be sorted. */
CodeRange *address_index_find(const GArray *index, uint64_t address);

#endif
