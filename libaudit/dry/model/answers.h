/* Hands out the results that a run on a GPU saved. */
#ifndef AUDIT_DRY_ANSWERS_H
#define AUDIT_DRY_ANSWERS_H

#include "record.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *data; /* This is NULL if there is no answer. It has no alignment. */
    size_t length;
} Answer;

/* Maps the run's saved results, if it has any. Call it before the rest. */
void answers_open(void);
bool answers_exist(void);

/* Says whether there are results, and a download or block of this size belongs in them. */
bool answers_cover(ResultKind kind, uint64_t bytes);

/* Returns NULL if none was saved. */
const SavedDevice *answers_device(void);

/* Takes the next answer for a call. Only a download has a `source`. With `is_needed`, running out
 * of answers makes the results stale. */
Answer answers_take(ResultKind kind, const CallRecord *call, const void *source, uint64_t bytes,
                    bool is_needed);

#endif
