/* Copies and fills that leave a page alone if they would not change it, so that memory which only
 * ever holds zeros costs none. An allocation is NULL for the program's ordinary memory. */
#ifndef AUDIT_DRY_PAGES_H
#define AUDIT_DRY_PAGES_H

#include "memory.h"

void pages_copy(Allocation *target, char *to, const Allocation *source, const char *from,
                size_t bytes);

/* Repeats the low `width` bytes of `value`. */
void pages_fill(Allocation *target, char *to, uint32_t value, size_t width, size_t bytes);

#endif
