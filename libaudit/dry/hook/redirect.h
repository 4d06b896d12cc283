/* Rewrites functions so that their calls reach stand-ins. All machine code and all knowledge of
 * the calling convention is behind this header. */
#ifndef AUDIT_DRY_REDIRECT_H
#define AUDIT_DRY_REDIRECT_H

#include "dry/front/entry.h"

typedef struct {
    uint8_t *code;
    size_t bytes;
    EntryPoint entry;
} Redirection;

/* No thread may be running these functions, and the array must live as long as they do. Returns
 * NULL, or why nothing was changed. */
const char *redirect_functions(const Redirection *functions, size_t count);

bool is_redirected(const uint8_t *code);

#endif
