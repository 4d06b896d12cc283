/* A table's rows in memory, to be read in order. Most figures are small, so each takes only the
 * bytes that it needs: that is what lets a thousand ranks' captures be open at once. */
#ifndef AUDIT_PACKED_ROWS_H
#define AUDIT_PACKED_ROWS_H

#include "store/format.h"

typedef struct {
    GString *bytes;
    size_t count;
} PackedRows;

PackedRows packed_rows_new(void);
void packed_rows_clear(PackedRows *rows);

/* A text is kept as its pointer, and must outlive the rows. */
void packed_rows_add(PackedRows *rows, const TableFormat *table, const Value *row);

/* Reads the row at `*offset`, which starts at 0, and moves that on. Returns false after the last.
 */
bool packed_rows_next(const PackedRows *rows, const TableFormat *table, size_t *offset, Value *row);

#endif
