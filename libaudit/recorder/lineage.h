/* Names threads and forked processes in a way that is the same in every run, which their ids are
 * not: by who started each, and how many like it that one had started before. A program's first
 * process is named by its rank. Both names are 0 in a run that neither saves nor uses results. */
#ifndef AUDIT_LINEAGE_H
#define AUDIT_LINEAGE_H

#include <stdint.h>

uint64_t thread_lineage(void);
uint64_t process_lineage(void);

/* Until the next call, the process goes by this test's name, so that its results are the same in
 * any order and in any worker. NULL gives it back its own name. */
void lineage_set_test(const char *name);

#endif
