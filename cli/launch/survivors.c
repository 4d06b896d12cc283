#include "launch/survivors.h"

#include "base/text.h"
#include "record.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    GRACE_US = 200000,
    POLL_US = 5000,
    CLOCK_SLACK_S = 2,
    KERNEL_THREAD_FLAG = 0x200000,
    /* The fields of /proc/PID/stat are counted from the first field after the name. */
    FIELD_STATE = 0,
    FIELD_FLAGS = 6,
    FIELD_START = 19,
};

typedef enum {
    PROCESS_IS_OTHER,
    PROCESS_IS_UNCLEAR, /* it is in the middle of an exec */
    PROCESS_IS_SOUGHT
} ProcessMatch;

typedef struct {
    char *variable; /* as the run's processes inherit it */
    char *folder;   /* as it shows in the mappings of one that records */
    double earliest_ticks;
    SurvivorKind kind;
} SurvivorSearch;

static char *read_proc_file(const char *pid, const char *name, size_t *bytes)
{
    g_autofree char *path = g_build_filename("/proc", pid, name, NULL);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, bytes, NULL);
    return g_steal_pointer(&text);
}

/* This comes first, so that the environment of a process from before the run is never read. */
static bool is_alive_and_recent(const SurvivorSearch *search, const char *pid)
{
    g_autofree char *status = read_proc_file(pid, "stat", NULL);
    const char *name_end = status != NULL ? strrchr(status, ')') : NULL;
    if (name_end == NULL || name_end[1] == '\0')
        return false;
    g_auto(GStrv) fields = g_strsplit(name_end + 2, " ", FIELD_START + 2);
    return g_strv_length(fields) > FIELD_START && *fields[FIELD_STATE] != 'Z' &&
           (strtoul(fields[FIELD_FLAGS], NULL, 10) & KERNEL_THREAD_FLAG) == 0 &&
           g_ascii_strtod(fields[FIELD_START], NULL) >= search->earliest_ticks;
}

static bool is_recording(const SurvivorSearch *search, const char *pid)
{
    g_autofree char *mappings = read_proc_file(pid, "maps", NULL);
    return mappings != NULL && strstr(mappings, search->folder) != NULL;
}

/* A process's environment has read as empty. It was in an exec if it has no arguments either, or if
 * it has an environment by now. */
static bool is_in_exec(const char *pid)
{
    size_t argument_bytes = 0, variable_bytes = 0;
    g_free(read_proc_file(pid, "cmdline", &argument_bytes));
    g_free(read_proc_file(pid, "environ", &variable_bytes));
    return argument_bytes == 0 || variable_bytes > 0;
}

static ProcessMatch match_process(const SurvivorSearch *search, const char *pid)
{
    if (!is_alive_and_recent(search, pid))
        return PROCESS_IS_OTHER;
    /* A process that sets its title overwrites its environment, but its mappings still tell. */
    if (search->kind == SURVIVORS_ALL && is_recording(search, pid))
        return PROCESS_IS_SOUGHT;
    size_t bytes = 0;
    g_autofree char *variables = read_proc_file(pid, "environ", &bytes);
    if (variables == NULL)
        return PROCESS_IS_OTHER;
    if (bytes == 0)
        return is_in_exec(pid) ? PROCESS_IS_UNCLEAR : PROCESS_IS_OTHER;
    for (size_t at = 0; at < bytes; at += strlen(variables + at) + 1) {
        if (strcmp(variables + at, search->variable) == 0)
            return search->kind == SURVIVORS_UNRECORDED && is_recording(search, pid)
                       ? PROCESS_IS_OTHER
                       : PROCESS_IS_SOUGHT;
    }
    return PROCESS_IS_OTHER;
}

/* Adds the pids of the processes sought to `found`, and returns whether any process is unclear. */
static bool scan_processes(const SurvivorSearch *search, GPtrArray *found)
{
    bool any_unclear = false;
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *pid; processes != NULL && (pid = g_dir_read_name(processes)) != NULL;) {
        if (!g_ascii_isdigit(*pid) || strtol(pid, NULL, 10) == getpid())
            continue;
        ProcessMatch match = match_process(search, pid);
        any_unclear |= match == PROCESS_IS_UNCLEAR;
        if (match == PROCESS_IS_SOUGHT)
            g_ptr_array_add(found, g_strdup(pid));
    }
    return any_unclear;
}

static double ticks_since_boot_at(Measure time_ns)
{
    struct timespec up;
    clock_gettime(CLOCK_BOOTTIME, &up);
    double ago_s = (double)g_get_real_time() / 1e6 - (double)time_ns / 1e9;
    return ((double)up.tv_sec - ago_s - CLOCK_SLACK_S) * (double)sysconf(_SC_CLK_TCK);
}

static char *describe(const GPtrArray *found)
{
    g_autofree char *name = read_proc_file(found->pdata[0], "comm", NULL);
    g_autofree char *shown = text_printable(name != NULL ? g_strchomp(name) : "?");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "process %s (%s)", (const char *)found->pdata[0], shown);
    if (found->len > 1)
        g_string_append_printf(text, " and %u more", found->len - 1);
    return g_string_free(text, FALSE);
}

char *survivors_describe(const char *spool, const Manifest *manifest, SurvivorKind kind)
{
    g_autofree char *path = realpath(spool, NULL);
    if (path == NULL)
        return NULL;
    g_autofree char *variable = g_strconcat(ENV_SPOOL "=", path, NULL);
    g_autofree char *folder = g_strconcat(" ", path, "/", NULL);
    SurvivorSearch search = {variable, folder, ticks_since_boot_at(manifest->started_ns), kind};
    for (gint64 deadline_us = g_get_monotonic_time() + GRACE_US;; g_usleep(POLL_US)) {
        bool is_last_scan = g_get_monotonic_time() > deadline_us;
        g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
        bool any_unclear = scan_processes(&search, found);
        if (is_last_scan || (found->len == 0 && !any_unclear))
            return found->len > 0 ? describe(found) : NULL;
    }
}
