/* The checksums that show whether a capture's rows are still those that were written. They are of
 * values, not of pages, so they outlive an added index or a VACUUM. */
#ifndef AUDIT_CHECKSUMS_H
#define AUDIT_CHECKSUMS_H

#include "store/format.h"

#define CHECKSUMS_TABLE "checksums"

/* A table's checksum starts at 0 and takes in every cell, row by row. It leaves out the columns
 * that are newer than the file, so an added column does not change it. */
uint64_t checksum_add(uint64_t checksum, sqlite3_value *cell);

/* Adds the table of checksums to a capture that has all its rows. */
bool checksums_write(sqlite3 *database);

/* Fills in `checksums` by table index. Returns false unless there is one for each table of this
 * version that is not streamed. */
bool checksums_read(sqlite3 *database, uint32_t version, uint64_t checksums[FORMAT_MAX_TABLES]);

#endif
