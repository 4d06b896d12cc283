/* Keeps the rows of `buffers` and `buffer_uses`: a bounded number for each stack that allocates. */
#ifndef AUDIT_BUFFER_ROWS_H
#define AUDIT_BUFFER_ROWS_H

#include "analysis/migrations.h"
#include "analysis/pass.h"

typedef struct BufferRows BufferRows;
typedef struct BufferRow BufferRow;

typedef enum {
    ENDED_BY_FREE,
    ENDED_BY_RESET,
    ENDED_UNFREED,
    ENDING_COUNT
} Ending;

BufferRows *buffer_rows_new(PassContext *context);

/* Counts an allocation, and returns its row. */
BufferRow *buffer_rows_allocate(BufferRows *rows, const Event *allocation);
void buffer_row_release(BufferRow *row, Measure bytes, Measure life_ns, Ending ending);

/* The allocation was live at the peak with this number, the latest so far. */
void buffer_row_was_at_peak(BufferRow *row, uint64_t peak, Measure bytes);

void buffer_row_label(BufferRow *row, const char *label);
Paging *buffer_row_paging(BufferRow *row);
void buffer_rows_use(BufferRows *rows, BufferRow *row, const Event *event, bool whole);

/* Writes them all, and frees `rows`. */
void buffer_rows_finish(BufferRows *rows, uint64_t last_peak, bool paging_measured);

#endif
