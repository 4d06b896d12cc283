/* Reads the rows of one capture file, trusting nothing in it. */
#ifndef AUDIT_CAPTURE_FILE_H
#define AUDIT_CAPTURE_FILE_H

#include "store/format.h"

typedef struct {
    char *path;
    int64_t bytes;
    uint32_t version;
    /* These count each table's rows in this file, and in the files before it. */
    int64_t row_counts[FORMAT_MAX_TABLES];
    int64_t id_offsets[FORMAT_MAX_TABLES];
    bool has_checksums;
    uint64_t checksums[FORMAT_MAX_TABLES];
} CaptureFile;

typedef struct {
    const CaptureFile *file;
    const TableFormat *table;
    sqlite3_stmt *statement;
    int64_t rows_read, text_bytes_read;
    uint64_t checksum;
    Value row[FORMAT_MAX_COLUMNS]; /* Ids are moved up. Text lasts until the next row. */
} RowReader;

/* Opens the file and checks that its tables are safe to read. Given `only`, it checks that table
 * alone, and no other may be read. Otherwise it also fills in has_checksums. */
sqlite3 *capture_file_open(CaptureFile *file, const TableFormat *only, GError **error);

/* Fills in the size, the checksums, and row_counts for the tables that have ids. Rows can be read
 * only after this. */
bool capture_file_survey(CaptureFile *file, sqlite3 *database, GError **error);

bool row_reader_start(RowReader *reader, const CaptureFile *file, sqlite3 *database,
                      const TableFormat *table, GError **error);

/* Returns false after the last row. It also sets `error` at a row that breaks the format, or at the
 * end of a table that is not as it was written. */
bool row_reader_next(RowReader *reader, GError **error);
void row_reader_end(RowReader *reader);

#endif
