#include "known_bytes.h"

static uint64_t launches;

void known_bytes_note_launch(void)
{
    launches++;
}

static void catch_up(KnownBytes *known)
{
    if (known->launches != launches && !known->is_constant)
        known->start = known->end = known->read_start = NULL;
    known->launches = launches;
}

void known_bytes_note_write(KnownBytes *known, const char *start, size_t bytes, bool is_known)
{
    catch_up(known);
    known->read_start = NULL;
    const char **low = &known->start;
    const char **high = &known->end;
    const char *end = start + bytes;
    if (!is_known) {
        if (*low && start < *high && end > *low)
            *low = *high = NULL;
    } else if (*low && start <= *high && end >= *low) {
        *low = start < *low ? start : *low;
        *high = end > *high ? end : *high;
    } else if (bytes > (size_t)(*high - *low)) {
        *low = start;
        *high = end;
    }
}

bool known_bytes_hold(KnownBytes *known, const char *start, size_t bytes)
{
    catch_up(known);
    return known->start && start >= known->start && start + bytes <= known->end;
}

void known_bytes_note_answer(KnownBytes *known, const char *start, size_t bytes, const char *data)
{
    catch_up(known);
    known->read_start = start;
    known->read_bytes = bytes;
    known->read_data = data;
}

const char *known_bytes_answer(KnownBytes *known, const char *start, size_t bytes)
{
    catch_up(known);
    const char *first = known->read_start;
    return first && start >= first && start + bytes <= first + known->read_bytes
               ? known->read_data + (start - first)
               : NULL;
}
