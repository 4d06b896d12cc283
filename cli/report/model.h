/* The report: one model of one or more captures, from which every output is drawn.
 *
 * The report owns everything reachable from it. Arrays marked "by id" hold the capture's row
 * `id` at index id - 1; report_row looks one up. */
#ifndef AUDIT_MODEL_H
#define AUDIT_MODEL_H

#include "attribution/skips.h"
#include "base/kinds.h"
#include "report/roofline/work.h"
#include "store/capture.h"
#include "timing/times.h"

typedef struct Site Site;
/* The share of a site's calls that has one asker or one via. That line is its frame, and it has no
 * callers or parts of its own. */
typedef struct Site SitePart;
typedef struct Kernel Kernel;
typedef struct Report Report;

typedef struct {
    const char *mode;
    const char *directory;
    const char *host;
    GPtrArray *command; /* The words end with NULL. */
    Measure rank, world_size;
    const char *job;
    Measure launcher_pid;
    Measure has_results;
    Measure spool_version; /* A capture that does not say has at most this, by its own format. */
    Measure started_unix_ns, wall_ns, exit_status, exit_signal;
    bool windowed, timed;
    Measure events_seen, events_stored;
} Run;

typedef struct {
    Measure count, bytes;
} Traffic;

typedef struct {
    Traffic h2d, d2h, d2d, peer, memset, prefetch, collective;
    Measure pinned_launches; /* These were handed pinned host memory. Only a GPU shows them. */
    Measure launches, failed_launches, failed_calls, syncs, allocations, frees;
    /* From buffers_build. Over several processes the peak is the largest one's. */
    Measure peak_device_bytes, leaked_bytes;
    Measure migrated_h2d_bytes, migrated_d2h_bytes, cpu_faults, gpu_faults;
} Totals;

/* How the time of some of NCCL's kernels divides. They are those that were timed on every rank. */
typedef struct {
    Measure kernels, wire_ns, waiting_ns;
} CollectiveTimes;

typedef struct {
    Run *run;
    const char *host, *command, *source;
    Measure pid, parent_pid, rank, world_size;
    Measure spool_version;
    bool active; /* A process that started CUDA and did nothing with it is not active. */
    Totals totals;
    Measure bus_bytes;
    Measure kernel_ns, transfer_ns, idle_ns;
    CollectiveTimes matched;
    Measure waited_for_ns; /* The other ranks' matched kernels waited this long for this one. */
    const char *devices;   /* This lists their UUIDs. */
} Process;

typedef struct {
    Process *process;
    const char *name, *uuid;
    Measure ordinal, compute_major, compute_minor, multiprocessors, clock_khz;
    Measure memory_bytes, memory_bytes_per_s, link_bytes_per_s;
    Measure pageable_h2d_bytes_per_s, pageable_d2h_bytes_per_s;
    Measure pinned_h2d_bytes_per_s, pinned_d2h_bytes_per_s;
    Measure copy_latency_ns, launch_latency_ns;
} Device;

typedef struct {
    Kernel *kernel;
    Measure grid[3], block[3], shared_bytes;
} Shape;

/* A row of `tallies`, where store/schema/core.sql explains the figures. */
typedef struct {
    int64_t id;
    Device *device;
    Stack *stack; /* NULL for device work that no call explains */
    Shape *shape;
    CallKind kind;
    const char *api, *error;
    MemoryKind memory;
    bool is_async, in_graph, handed_pinned;
    bool communicates; /* These are NCCL's kernels, whose time is their collectives' site's. */
    Measure ranks, peer;
    CollectiveTimes matched;
    StreamKind stream_kind;
    Measure strided_rows;
    Measure count, bytes, min_bytes, max_bytes, first_ns, last_ns;
    Measure host_ns, device_ns, timed_count, timed_bytes, exposed_ns, idle_after_ns;
    Measure steps, loop_count, estimated_count;
    Measure counted, declared;
    double declared_flops, declared_bytes, live_bytes;
    Precision precision;
    Measure estimated_ns; /* In a dry run this stands in for device_ns and exposed_ns. */

    const Frame *frame;   /* This is the site's frame, and is never NULL. */
    guint depth;          /* `frame` lies this deep in the stack. */
    Framework through;    /* This is the framework that the site called into. */
    const Frame *asker;   /* This line of the user's asked the site for the calls, or it is NULL. */
    const Frame *via;     /* The calls went through this line of a library's, or it is NULL. */
    bool in_wrapper;      /* The site only passes on what `asker` asks for. */
    bool is_tuning;       /* A compiler made the calls, to try out its own code. */
    bool is_librarys_own; /* One of NVIDIA's libraries made the calls for itself. */
    bool grows_pool;      /* These allocations or frees are a framework's, for its pool. */
    bool by_worker;       /* The chosen range has them only as a framework's work for it. */
    Site *site;           /* NULL if the kind has no sites, or the count is 0 */
    /* These interned names are like "aten::nonzero", "Gate" and "aten::nonzero in Gate", or NULL.
     */
    const char *op, *module, *operation;
} Tally;

/* Returns the one line that says most about the tally's calls. */
static inline const Frame *tally_line(const Tally *tally)
{
    return tally->in_wrapper ? tally->asker : tally->frame;
}

/* Returns the line of a package's source that the calls went through, or NULL. */
static inline const Frame *tally_package_line(const Tally *tally)
{
    return tally->via != NULL && tally->via->file != NULL ? tally->via : NULL;
}

/* Returns the time that the calls cost while no kernel ran: measured, estimated or NOT_MEASURED. */
static inline Measure tally_cost_ns(const Tally *tally)
{
    return is_measured(tally->exposed_ns) ? tally->exposed_ns : tally->estimated_ns;
}

/* Without its waits the host gets ahead by the time that they took, and no more. */
static inline Measure tally_idle_caused_ns(const Tally *tally)
{
    const Measure blocked_ns = measure_or_zero(tally->host_ns) - measure_or_zero(tally->exposed_ns);
    return MIN(tally->idle_after_ns, MAX(blocked_ns, 0));
}

/* Calls divided in a framework's own terms. Each array is of SitePart, costliest first, whose frame
 * has only a name, as its place. All may be NULL. */
typedef struct {
    GPtrArray *operators, *modules, *both;
    const char *summary; /* This is like "aten::mul in Gate and 2 more", or NULL. */
} Operations;

/* One way in which a site is reached. */
typedef struct {
    GPtrArray *frames; /* Frame, from the site's caller outwards, without the system's */
    Measure count, bytes;
    double share; /* This is its share of the site's count. */
} Caller;

/* A site's collectives that are alike. */
typedef struct {
    const char *api;
    Measure ranks, peer, count, bytes;
} CollectiveUse;

struct Site {
    CallKind kind;
    const char *kind_name, *kind_label;
    Frame frame;
    const char *api;    /* This is the function that the site called most. */
    const char *memory; /* This names a MemoryKind, or is "mixed" or NULL. */
    Measure count, failed;
    Measure bytes, each_bytes, min_bytes, max_bytes; /* Launches and waits have no bytes. */
    Measure time_ns; /* Copies, memsets and launches are timed on the device, others in the call. */
    Measure host_ns, exposed_ns, idle_after_ns, estimated_ns, first_ns;
    Measure lost_ns;             /* This is exposed_ns, or for a wait the idle time after it. */
    Measure wire_ns, waiting_ns; /* These are a collective's: see CollectiveTimes. */
    Measure in_calls_ns;         /* This is host_ns, where the GPU ran and was not timed. */
    Measure tuning_ns;           /* An autotuner lost this part of lost_ns. */
    double gb_per_s;
    guint rank;              /* This is its place in Report.sites. */
    GPtrArray *tallies;      /* Tally */
    GPtrArray *callers;      /* Caller, largest first */
    GPtrArray *collectives;  /* CollectiveUse, largest first. Other kinds have NULL. */
    GPtrArray *askers, *via; /* SitePart, costliest first */
    Operations operations;
    const char *function_label; /* This sums up its operations, or else names its function. */
};

struct Kernel {
    const char *name, *signature, *symbol;
    const char *label; /* The program calls it this, or it is NULL. */
    const char *title; /* People see this. No two kernels of a report share one. */
    Measure launches, failed_launches, time_ns, each_ns, estimated_ns;
    GPtrArray *tallies; /* Tally */
    Operations operations;
    Work work; /* work_build sets this. */
};

typedef struct {
    const char *kind, *message;
    bool blocking;
    Measure count;      /* This many processes or files gave it. */
    const Frame *frame; /* NULL unless it has a place */
} Caveat;

typedef enum {
    BOUND_UNKNOWN,
    BOUND_KERNEL,
    BOUND_TRANSFER,
    BOUND_HOST,
} Bound;

static inline const char *bound_name(Bound bound)
{
    return (const char *[]){"unknown", "kernel", "transfer", "host"}[bound];
}

typedef enum {
    BASIS_NONE, /* There are no times to divide. */
    BASIS_MEASURED,
    BASIS_ESTIMATED,
} Basis;

static inline const char *basis_name(Basis basis)
{
    return (const char *[]){NULL, "measured", "estimated"}[basis];
}

typedef struct {
    Bound bound;
    Basis basis;
    const char *assumption; /* An estimate rests on this. */
    /* findings_build sets these. The fixes are those of the first `joint_findings` findings, and
     * the speed-up is that of a step, or of the GPU's work where there is no loop. */
    bool avoidable, joint_is_upper_bound;
    Measure joint_findings, joint_saving_ns;
    double joint_speedup;
    Measure kernel_ns, transfer_ns, idle_ns, on_device_ns;
    /* `bound` leaves out these two parts of idle_ns. A capture of version 1 has neither, and only
     * one of version 2 has tracing_ns above 0. */
    Measure one_off_idle_ns, tracing_ns;
    Measure migration_ns, communication_ns;              /* These are parts of transfer_ns. */
    double free_kernels_speedup, free_transfers_speedup; /* Amdahl's ceilings for the whole run */
    Measure break_even_launch_ns; /* Kernels this long on average would equal the transfers. */
} Verdict;

/* Returns the idle time that the verdict counts. */
static inline Measure verdict_counted_idle_ns(const Verdict *verdict)
{
    return is_measured(verdict->idle_ns)
               ? MAX(0, verdict->idle_ns - measure_or_zero(verdict->one_off_idle_ns) -
                            measure_or_zero(verdict->tracing_ns))
               : NOT_MEASURED;
}

/* Returns all the time that the verdict divides. */
static inline Measure verdict_counted_ns(const Verdict *verdict)
{
    return measure_add(measure_add(verdict->kernel_ns, verdict->transfer_ns),
                       verdict_counted_idle_ns(verdict));
}

typedef struct {
    Measure rounds, line;
    const char *file;
} InnerLoop;

/* Over several devices, times are sums and steps are the most that any took. */
typedef struct {
    PhaseKind kind;
    const char *name;
    Measure steps, devices;
    Measure start_ns, wall_ns; /* The start is the earliest, counted from that of its own run. */
    DividedTime time;
    Measure slowest_ns; /* This much of `time` is that of the device that took longest. */
    Measure one_off_idle_ns, tracing_ns;            /* These are parts of its idle time. */
    Measure bus_copies, bus_bytes, launches, syncs; /* Only the loop has these. */
    GPtrArray *inner; /* InnerLoop. Each is inside the one before, on the first device with any. */
} Phase;

/* Returns how long a phase would take if nothing were recorded, less what happens once. */
static inline Measure phase_untraced_ns(const Phase *phase)
{
    const DividedTime *time = &phase->time;
    return measure_add(
        measure_add(time->kernel_ns, time->transfer_ns),
        is_measured(time->idle_ns)
            ? MAX(time->idle_ns - measure_or_zero(phase->tracing_ns) - phase->one_off_idle_ns, 0)
            : NOT_MEASURED);
}

/* Does the same for the device that took longest. */
static inline Measure phase_slowest_ns(const Phase *phase)
{
    const double share = measure_ratio(phase->slowest_ns, divided_sum_ns(phase->time));
    return phase->devices > 1 && share > 0
               ? measure_from_real((double)phase_untraced_ns(phase) * share)
               : phase_untraced_ns(phase);
}

/* The host was seen in one state and with one stack during some gaps. */
typedef struct {
    const struct Gap *gap;
    Stack *stack;       /* This is NULL if it could not be seen. */
    const Frame *frame; /* This is the line, as a site's would be. */
    guint depth;
    HostState state;
    const Tally *before; /* This call ended the gaps, or it is NULL. */
    Measure gaps, longest_ns, samples, weight_ns;
    Measure idle_ns; /* This is its share of its Gap's. */
} HostStack;

/* One line on which the host spent some idle time. */
typedef struct {
    const HostStack *main; /* This is the heaviest stack in the line's most common state. */
    GPtrArray *stacks;     /* HostStack */
    const char *state_name, *doing; /* The second reads like "waiting for a file in fread". */
    Measure samples, idle_ns;
    double share;
} HostLine;

typedef enum {
    CAUSE_HOST,
    CAUSE_LAUNCHES,
    CAUSE_CALLS,
    CAUSE_ON_DEVICE,
    CAUSE_END
} GapCause;

/* The idle time between two lines. */
typedef struct Gap {
    const Tally *after, *before; /* Either may be NULL, if too many pairs were seen to keep more. */
    const Tally *inside; /* This call took most of in_calls_ns or on_device_ns, or is NULL. */
    PhaseKind phase;
    const char *phase_name, *after_place, *before_place;
    GapCause cause;
    const char *cause_name, *cause_text;
    bool recurs;
    Measure count, idle_ns, each_ns, longest_ns;
    Measure host_ns, launching_ns, in_calls_ns, on_device_ns,
        tracing_ns; /* These add up to idle_ns. */
    Measure inside_ns;
    GPtrArray *host; /* HostLine, largest first. It is NULL if no sample fell in the gap. */
    const HostLine *main_line; /* It is the largest, if the gap's cause is the host. Or NULL. */
} Gap;

/* One gap that outweighs all the others between the same lines, such as a late compilation,
 * happened once even if the rest recur. */
static inline bool gap_has_outlier(const Gap *gap)
{
    return gap->count > 2 && gap->longest_ns > gap->idle_ns / 4 * 3;
}

/* Work that the user states for each launch of a kernel. */
typedef struct {
    const char *kernel; /* This is its name, signature or symbol. */
    double flops, bytes;
    Precision precision;
} DeclaredWork;

/* Borrowed for the report's life. All may be NULL or 0. */
typedef struct {
    Skips skips;
    Attribution attribution;
    bool slow_calls_have_sites;  /* A baseline holds them, but people's reports have no row. */
    const GArray *declared_work; /* DeclaredWork */
    const char *range;           /* Only what is inside this NVTX range counts. */
    int64_t skip_occurrences;    /* This many of the range's first occurrences are left out. */
} ReportOptions;

struct Report {
    Capture *capture;
    ReportOptions options;

    GPtrArray *runs, *processes, *devices, *frames, *stacks, *shapes, *tallies; /* by id */

    bool simulated; /* The device was imagined, so no kernel ran and results mean nothing. */
    bool timed;     /* The device measured its copies and kernels. */
    bool estimated; /* A device profile's estimates stand in for those times. */
    bool sampled;   /* Only some were timed, and the times of the rest are estimated from those. */
    double timed_share; /* The device measured this share of the whole run's work. */
    bool recorded;      /* If no process attached, this is false and no total is measured. */
    bool trusted;
    bool has_host_samples;
    Measure spool_version; /* This is the oldest of any process. */
    bool lost_lines;    /* A module of the user's may have had lines, but they could not be read. */
    Run summary;        /* This is the first run, with the longest time and worst ending of all. */
    GPtrArray *caveats; /* Caveat, blocking ones first */
    Totals totals;
    Verdict verdict;
    GPtrArray *phases;          /* Phase, in order. An older capture has none. */
    Phase *loop;                /* This is NULL if the run has none. */
    GPtrArray *gaps;            /* Gap. Those that recur come first, and then the longest. */
    const Gap *longest_one_off; /* This may be NULL. */
    const char *range_untimed;  /* This says why a range's time could not be divided, or is NULL. */
    GPtrArray *sites;           /* Site, costliest first */
    GPtrArray *kernels;         /* Kernel, costliest first */
    GPtrArray *active_processes;
    CollectiveTimes matched;
    const Process *slowest; /* The other ranks wait for this one, or it is NULL. */

    GPtrArray *ranges;   /* ranges_build fills this. */
    GPtrArray *buffers;  /* buffers_build fills this. */
    GPtrArray *findings; /* findings_build fills this. */
    /* This is the size of the buffers that crossed the bus, if the device held little else. */
    Measure working_bytes;

    GArray *cleanups;
    GStringChunk *texts;
};

/* The first formats of the spool that show these things. */
enum {
    SPOOL_WITH_STREAMS = 3,    /* and strided rows, and slow calls */
    SPOOL_WITH_PREFETCHES = 4, /* and collectives, and launches handed pinned memory */
};

/* Returns an empty model, which report_build fills. */
Report *report_new(const ReportOptions *options);
void report_free(Report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

/* Memory that lasts as long as the report. */
void *report_own(Report *report, void *object, GDestroyNotify destroy);
#define REPORT_NEW(report, Type) ((Type *)report_own(report, g_new0(Type, 1), g_free))
GPtrArray *report_array(Report *report);
const char *report_text(Report *report, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The object with this id in a "by id" array; NULL for NOT_MEASURED. */
static inline void *report_row(const GPtrArray *rows, Measure id)
{
    return is_measured(id) ? rows->pdata[id - 1] : NULL;
}

/* NULL if the user states none. The most exact name wins. */
const DeclaredWork *declared_work_for(const ReportOptions *options, const Kernel *kernel);

void report_add_caveat(Report *report, CaveatKind kind, const Frame *frame, const char *message);
bool report_has_caveat(const Report *report, CaveatKind kind);

#endif
