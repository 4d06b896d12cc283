#include "records.h"

#include "intern.h"
#include "spool.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MAX_MESSAGE_BYTES 2048

__attribute__((noinline)) uint32_t recorder_string(const char *text)
{
    return text != NULL && spool_is_open() ? intern_text(text, strlen(text)) : 0;
}

void recorder_append_all(RecordType type, const void *records, size_t size, size_t count)
{
    if (count == 0 || !spool_lock())
        return;
    for (size_t i = 0; i < count; i++)
        if (!spool_write(type, (const char *)records + i * size, size))
            break;
    spool_unlock();
}

void recorder_append(RecordType type, const void *record, size_t size)
{
    recorder_append_all(type, record, size, 1);
}

void recorder_caveat(CaveatKind kind, uint32_t stack, const char *format, ...)
{
    if (!spool_is_open())
        return;
    int saved_errno = errno;
    char message[MAX_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    CaveatRecord record = {.kind = kind, .message = recorder_string(message), .stack = stack};
    intern_record(RECORD_CAVEAT, &record, sizeof record, NULL);
    errno = saved_errno;
}
