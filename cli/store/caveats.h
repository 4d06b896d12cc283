/* Stores what limits a capture, with the cause and the next step. */
#ifndef AUDIT_STORE_CAVEATS_H
#define AUDIT_STORE_CAVEATS_H

#include "record.h"
#include "store/store.h"

/* An import makes one run. */
enum {
    IMPORTED_RUN_ID = 1
};

/* A process_id or stack_id of 0 means that the caveat has none. */
void store_caveat(Store *store, CaveatKind kind, int64_t process_id, int64_t stack_id,
                  const char *format, ...) G_GNUC_PRINTF(5, 6);

#endif
