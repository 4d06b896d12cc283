/* Finds an address's row in a unit's table of lines, without believing the rows of code that the
 * linker dropped. Those start at address 0, and libdw sorts them in among the real ones. */
#ifndef AUDIT_LINE_ROWS_H
#define AUDIT_LINE_ROWS_H

#include <elfutils/libdw.h>

/* `function` is the innermost one that holds the address, inlined or not, and may be NULL. Returns
 * NULL if no row can be trusted. */
Dwarf_Line *line_row_at(Dwarf_Die *unit, Dwarf_Die *function, Dwarf_Addr address);

#endif
