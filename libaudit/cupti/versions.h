/* Notices a CUDA runtime from a later major version than CUPTI. CUPTI misses some of its calls, and
 * says nothing. */
#ifndef AUDIT_CUPTI_VERSIONS_H
#define AUDIT_CUPTI_VERSIONS_H

#include <stdint.h>

#define FIRST_CUPTI_OF_CUDA_13 130000 /* From here on a version is major, minor and patch. */

void versions_report_newer_runtime(void);

/* These report one if they find it: a shared runtime among the loaded libraries, or, for a CUPTI
 * 12, a runtime of any kind that made the call in progress, whose stack has this id. */
void versions_check_libraries(void);
void versions_check_caller(uint32_t stack);

#endif
