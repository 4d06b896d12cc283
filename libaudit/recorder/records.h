/* Writes strings, caveats and any record other than a call. These do nothing while the spool is
 * not open. */
#ifndef AUDIT_RECORDS_H
#define AUDIT_RECORDS_H

#include "record.h"

#include <stddef.h>

/* Returns the text's id, and writes its definition if it is new. NULL has the id 0. */
uint32_t recorder_string(const char *text);

/* These fill in each record's header. */
void recorder_append(RecordType type, const void *record, size_t size);
void recorder_append_all(RecordType type, const void *records, size_t size, size_t count);

/* A caveat is written once for each kind, stack and message. */
void recorder_caveat(CaveatKind kind, uint32_t stack, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
