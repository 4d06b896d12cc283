/* Reads the checksums of source files from a DWARF 5 line table, which libdw does not give. */
#ifndef AUDIT_LINE_TABLE_H
#define AUDIT_LINE_TABLE_H

#include <elfutils/libdw.h>
#include <glib.h>

enum {
    MD5_BYTES = 16
};

/* For each of the unit's files, numbered as libdw numbers them, its MD5 or NULL. The list is empty
 * if the table cannot be read. The caller frees it; the digests live as long as the unit. */
GPtrArray *line_table_checksums(Dwarf_Die *unit);

/* The same, from the bytes at which a table begins. */
GPtrArray *line_table_read(const uint8_t *table, size_t most_bytes);

#endif
