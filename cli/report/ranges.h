/* NVTX ranges: the rows of Report.ranges. store/schema/ranges.sql explains the figures. */
#ifndef AUDIT_RANGES_H
#define AUDIT_RANGES_H

#include "base/figures.h"
#include "report/model.h"

typedef struct {
    Tally *tally;
    Measure count, bytes, most_count, most_bytes, min_bytes, max_bytes;
    Measure strided_rows, most_strided_rows;
    Measure host_ns, device_ns, timed_count, timed_bytes, declared;
    double declared_flops, declared_bytes;
    bool by_worker;
} RangeTally;

/* This is a row of `range_spans`: one occurrence, or several in a row that were folded together. */
typedef struct {
    Process *process;
    Measure first; /* This many of the process's occurrences came before. */
    Measure occurrences, length_ns;
    bool uniform;
    Measure most[FIGURE_SUMS_END];
    GPtrArray *tallies; /* RangeTally */
} RangeSpan;

/* One name, over all processes. Ranges of different names may hold the same events. */
typedef struct {
    const char *name; /* NULL for the ranges that were not followed */
    Measure occurrences, unclosed, skipped, length_ns;
    Traffic h2d, d2h;
    Measure bus_bytes, most_bytes, most_copies, launches, syncs, allocations, copy_ns, kernel_ns;
    GPtrArray *spans; /* RangeSpan */
    bool is_pattern;  /* It stands for all the ranges that its name matches. */
    bool incomplete;  /* Some of its occurrences may not have been followed. */
} Range;

/* Fails unless the range is known in full, with occurrences that can be told from the first
 * `skip`. A name that no range has may be a pattern, with * and ?. */
const Range *range_find(Report *report, const char *name, Measure skip, GError **error);

bool range_has_name(const Range *range, const char *name);

/* How many of a span's occurrences come after the first `skip` of its process. */
Measure span_kept(const RangeSpan *span, Measure skip);

/* The share of those occurrences in a span's count or bytes. */
Measure span_share(const RangeSpan *span, Measure skip, Measure amount);

#endif
