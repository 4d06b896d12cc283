/* The options of `audit run`, checked. */
#ifndef AUDIT_RUN_OPTIONS_H
#define AUDIT_RUN_OPTIONS_H

#include "launch/environment.h"

typedef struct {
    const char *output, *spool_folder, *results, *save_results;
    bool dry, pytest, counts_only, quiet, keep_spool, profiler_api;
    Measure delay_ns, duration_ns, max_events, result_bytes;
} RunOptions;

extern const GOptionEntry run_option_entries[];

/* Returns the capture's name, even if other options are wrong. */
const char *run_options_output(void);

bool run_options_read(RunOptions *options, GError **error);

/* Hands the shim the options that are its own. */
void run_options_export(Environment *environment);

#endif
