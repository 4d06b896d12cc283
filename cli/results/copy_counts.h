/* Counts the copies of each place. Large copies have no saved answers, so only their counts show
 * whether a dry run that failed had come as far as the run on the GPU did. */
#ifndef AUDIT_RESULTS_COPY_COUNTS_H
#define AUDIT_RESULTS_COPY_COUNTS_H

#include "results/places.h"

typedef struct CopyCounts CopyCounts;

CopyCounts *copy_counts_new(void);
void copy_counts_free(CopyCounts *counts);

/* Ignores any call but a copy that both a dry run and a run on a GPU would make. */
void copy_counts_take(CopyCounts *counts, const CallEvent *event);

/* Adds the place of the last copy of each process and each test to `places`, which then owns it.
 * Its `answers` is the number of copies that the whole run made there. */
void copy_counts_list_last(const CopyCounts *counts, GPtrArray *places);

/* Returns how many copies were made at such a place. */
Measure copy_counts_at(const CopyCounts *counts, const ResultPlace *saved);

#endif
