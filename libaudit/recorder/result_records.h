/* Writes one result, given in any number of pieces, as one or more ResultRecords. */
#ifndef AUDIT_RESULT_RECORDS_H
#define AUDIT_RESULT_RECORDS_H

#include "record.h"

#include <stddef.h>

typedef union {
    ResultRecord record;
    char room[4096];
} ResultWriter;

/* `call` is the call that the result belongs to, or NULL. `bytes` is as in the record. */
void result_begin(ResultWriter *writer, ResultKind kind, const CallRecord *call, uint64_t bytes);
void result_add(ResultWriter *writer, const void *data, size_t length);
void result_end(ResultWriter *writer);

/* This does all three. */
void result_write(ResultKind kind, const CallRecord *call, uint64_t bytes, const void *data,
                  size_t length);

#endif
