/* Finds the libcupti that suits the program. The first copy loaded answers every later request for
 * its name, so the program's own copy must win over the machine's. */
#ifndef AUDIT_CUPTI_SEARCH_H
#define AUDIT_CUPTI_SEARCH_H

#include <stdbool.h>

#define OLDEST_CUDA_MAJOR 12

/* Returns a dlopen handle, or NULL. Loads no copy that is too new for the driver. */
void *search_for_cupti(int driver_major);

#endif
