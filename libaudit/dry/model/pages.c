#include "pages.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 4096,
    WORTH_DISCARDING_BYTES = 1 << 20,
};

static const char zeros[CHUNK_BYTES];

/* Writes `from`, which moves on with each chunk unless it is a pattern of one chunk. */
static void write_changes(Allocation *target, char *to, const char *from, bool is_pattern,
                          size_t bytes)
{
    bool was_blank = target && target->is_blank;
    for (size_t done = 0; done < bytes; done += CHUNK_BYTES) {
        size_t length = bytes - done < CHUNK_BYTES ? bytes - done : CHUNK_BYTES;
        const char *wanted = is_pattern ? from : from + done;
        if (memcmp(was_blank ? zeros : to + done, wanted, length) == 0)
            continue;
        memmove(to + done, wanted, length);
        if (target)
            target->is_blank = false;
    }
}

static void clear(Allocation *target, char *to, size_t bytes)
{
    if (target && target->is_blank)
        return;
    if (target && target->owner != OWNER_HOST && bytes >= WORTH_DISCARDING_BYTES) {
        size_t page_bytes = (size_t)getpagesize();
        size_t head = -(uintptr_t)to % page_bytes;
        size_t middle = (bytes - head) / page_bytes * page_bytes;
        if (madvise(to + head, middle, MADV_DONTNEED) == 0) {
            write_changes(target, to, zeros, true, head);
            to += head + middle;
            bytes -= head + middle;
        }
    }
    write_changes(target, to, zeros, true, bytes);
}

void pages_copy(Allocation *target, char *to, const Allocation *source, const char *from,
                size_t bytes)
{
    if (source && source->is_blank)
        clear(target, to, bytes);
    else
        write_changes(target, to, from, false, bytes);
}

void pages_fill(Allocation *target, char *to, uint32_t value, size_t width, size_t bytes)
{
    if (memcmp(&value, zeros, width) == 0) {
        clear(target, to, bytes);
        return;
    }
    char pattern[CHUNK_BYTES];
    for (size_t i = 0; i < bytes && i < sizeof pattern; i += width)
        memcpy(pattern + i, &value, width);
    write_changes(target, to, pattern, true, bytes);
}
