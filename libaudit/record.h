/* The spool format: what a recorded process writes and `audit` imports.
 *
 * A spool is a folder. Each process makes its own folder in it, holding a SpoolProcess in the file
 * "process" and records in the files "000000.seg", "000001.seg" and so on. A record is a multiple
 * of 8 bytes long and never spans two segments. Its header is stored last, so a reader that sees a
 * size sees the whole record; a size of 0 is the end of what is written. A segment is finished once
 * the next one exists.
 *
 * Ids are per process, count up from 1, and are defined by a record before their first use; 0 is
 * "none". A field marked "string" holds the id of a StringRecord. Times are CLOCK_REALTIME
 * nanoseconds; 0 is "not measured". Numbers are native-endian.
 *
 * Released enum values and fields keep their place, so add at the end. A field that an older spool
 * lacks reads as 0, which must therefore mean what was true before the field existed. Strings,
 * stacks and the structs inside other records cannot grow, except within a union's present size;
 * add a field to the record itself. */
#ifndef AUDIT_RECORD_H
#define AUDIT_RECORD_H

#include <stdint.h>

#define SPOOL_MAGIC UINT64_C(0x4c4f4f5053445541) /* "AUDSPOOL" */
#define SPOOL_VERSION 4U
#define SPOOL_PROCESS_FILE "process"
#define SPOOL_UNFINISHED_FILE "unfinished" /* A file has this name until it has its full size. */
#define SPOOL_SPARE_FILE "spare.seg"       /* The next segment is made ahead of need. */
#define SPOOL_ANSWERS_FILE "answers"
/* `audit window` wants the GPU timed until this file's modification time, which it keeps ahead. */
#define SPOOL_TIMING_FILE "timing"
#define SPOOL_DRIVER_LINK "libcuda.so.1" /* A dry run's compilers link against these two. */
#define SPOOL_DRIVER_BUILD_LINK "libcuda.so"
#define SPOOL_DISCARDED_FILE "discarded"   /* It says that segments were deleted once read. */
#define SPOOL_UNWRITABLE_LINK "unwritable" /* It stands in for a folder that found no room. */
#define SPOOL_TESTS_SUFFIX \
    ".tests" /* Such a file, beside the folders, names a test on each line. */
/* Such a file, beside the folders, is the code of the notebook's cell with that number. */
#define SPOOL_CELL_FILES "*.cell-*.py"
#define SPOOL_SEGMENT_FORMAT "%06u.seg"
#define SPOOL_SEGMENT_BYTES (2U << 20)
#define SPOOL_LEAD_SEGMENTS 32U
#define SPOOL_MAX_RECORD_BYTES (64U << 10)
#define SPOOL_INNER_SPACE '\x1f' /* Since version 4, it stands for a space inside an argument. */
#define SPOOL_MAX_FRAMES 256U

/* How `audit run` instructs the shim. Only the first is always set. */
#define ENV_SPOOL "AUDIT_SPOOL"                  /* the spool's absolute path */
#define ENV_DISK_RESERVE "AUDIT_DISK_RESERVE"    /* bytes of its disk to leave free */
#define ENV_ALARM "AUDIT_ALARM"                  /* see SpoolAlarm */
#define ENV_CUPTI "AUDIT_CUPTI"                  /* a libcupti to use in place of any other */
#define ENV_CONTENT "AUDIT_CONTENT"              /* "all" or "none"; unset hashes some copies */
#define ENV_COUNTERS "AUDIT_COUNTERS"            /* launches to count for each kernel and shape */
#define ENV_COUNTS_ONLY "AUDIT_COUNTS_ONLY"      /* "1": count from the calls alone */
#define ENV_TIME_ALL "AUDIT_TIME_ALL"            /* "1": time every call, not a sample */
#define ENV_WINDOW_OPEN "AUDIT_WINDOW_OPEN_NS"   /* record from this time */
#define ENV_WINDOW_CLOSE "AUDIT_WINDOW_CLOSE_NS" /* and until this one */
#define ENV_WINDOW_API "AUDIT_WINDOW_API"        /* "1": from each cudaProfilerStart to its Stop */
#define ENV_DRY_DEVICE "AUDIT_DRY_DEVICE"        /* a name from DRY_DEVICE_NAMES */
#define ENV_DRY_DEVICES "AUDIT_DRY_DEVICES"      /* how many of them there are */
#define ENV_DRY_LOOP_CAP "AUDIT_DRY_LOOP_CAP"    /* result-dependent reads allowed at one stack */

/* While a test runs, the plugin for pytest names a range here for the processes that it starts:
 * the prefix, pytest's pid, a dot and a serial number, "::", and the test's own range. */
#define ENV_SUBPROCESS_RANGE "AUDIT_SUBPROCESS_RANGE"
#define SUBPROCESS_PREFIX "subprocess::"

#define ENV_KOKKOS_TOOL "KOKKOS_TOOLS_LIBS"
#define ENV_KOKKOS_OLD_TOOL "KOKKOS_PROFILE_LIBRARY"
#define ENV_SAVE_BYTES "AUDIT_SAVE_BYTES" /* save results of up to this size */
#define ENV_SAVE_MORE "AUDIT_SAVE_MORE"   /* and downloads of up to this size, while they are few */
#define ENV_ANSWERS "AUDIT_ANSWERS"       /* the file that holds a dry run's AnswerTable */

#define DRY_DEVICE_NAMES "H100", "A100", "T4" /* the first is the default */
#define DRY_DEFAULT_LOOP_CAP 100000U

typedef enum {
    MODE_GPU = 1,
    MODE_DRY
} RecordMode;

typedef enum {
    PROCESS_RECORDING = 1, /* If it stays so after the process has gone, that was cut short. */
    PROCESS_ENDED,         /* It was flushed at exit or exec. Destructors may still add records. */
    PROCESS_WINDOW_CLOSED, /* It was flushed at the end of the window, and no more will come. */
    PROCESS_STOPPED,       /* It could not write, and stop_errno says why. */
} ProcessState;

/* How far a process's records reach at least. Later ones may follow, even after its end. */
typedef struct {
    uint32_t segments;
    uint32_t last_bytes; /* This much of the last segment is used. */
} SpoolExtent;

typedef struct {
    uint64_t magic; /* This is stored last, so a reader that sees it sees the rest. */
    uint32_t version;
    uint32_t mode;  /* RecordMode */
    uint32_t state; /* ProcessState */
    int32_t stop_errno;
    int32_t pid;
    int32_t parent_pid;
    int32_t rank;       /* -1 outside a parallel job */
    int32_t world_size; /* -1 if not known */
    uint64_t start_ns;
    uint64_t end_ns;
    char host[64];      /* each text ends with a NUL */
    char command[1024]; /* arguments joined by spaces, cut to fit; see SPOOL_INNER_SPACE */
    char source[512];   /* what supplied the records, such as CUPTI's path and version */
    /* Version 1 ends here. */
    SpoolExtent written;
    uint64_t pid_namespace; /* This is the namespace's inode, or 0 if that is not known. */
    /* Version 2 ends here. */
    uint64_t heeds_timing_file; /* 1 while the process has seen that file, and acts on it */
    /* The import writes this: how many segments it has begun, or 0 if it is not to be waited for.
     * The process stays within SPOOL_LEAD_SEGMENTS of that, for as long as it moves. */
    uint64_t imported_segments;
} SpoolProcess;

#define ALARM_NAME_BYTES 22
#define ALARM_KEY_BYTES 16

/* A process that can make nothing in the spool sends this datagram to `audit run`. ENV_ALARM holds
 * the abstract name of its socket, and then a key that other users cannot know. */
typedef struct {
    char key[ALARM_KEY_BYTES];
    SpoolProcess process; /* PROCESS_STOPPED */
} SpoolAlarm;

/* A process hands `audit run` the open file of each module in such a datagram too, so that the file
 * can be read once it is deleted, or if only the process's mount namespace has it. */
typedef struct {
    char key[ALARM_KEY_BYTES];
} ModuleHandover;

typedef enum {
    RECORD_STRING = 1,
    RECORD_MODULE,
    RECORD_STACK,
    RECORD_DEVICE,
    RECORD_CALL,
    RECORD_ACTIVITY,
    RECORD_CAVEAT,
    RECORD_RANGE,
    RECORD_LABEL,
    RECORD_CONTENT,
    RECORD_MIGRATION,
    RECORD_COUNTERS,
    RECORD_OVERHEAD,
    RECORD_TRACING,
    RECORD_RESULT,
    RECORD_SAMPLE,
} RecordType;

typedef struct {
    uint32_t size; /* of the whole record */
    uint32_t type; /* RecordType */
} RecordHeader;

typedef struct {
    RecordHeader header;
    uint32_t id;
    uint32_t length;
    char text[]; /* `length` bytes, in any encoding, with no NUL */
} StringRecord;

typedef struct {
    RecordHeader header;
    uint32_t id;
    uint32_t path;       /* string: absolute */
    uint64_t file_bytes; /* With mtime_ns, this shows a rebuild where there is no build id. */
    uint64_t mtime_ns;
    uint32_t build_id_length;
    uint8_t build_id[36];
    /* Since version 4: it is loaded from `start` up to `end`, and `bias` above its file's
     * addresses. */
    uint64_t start, end, bias;
} ModuleRecord;

/* A native frame has a module and an address. A script's frame has a file, function and line. */
typedef struct {
    uint64_t address; /* the return address minus the module's load bias */
    uint32_t module;
    uint32_t file;     /* string */
    uint32_t function; /* string */
    uint32_t line;
} StackFrame;

/* A script's frame has this address if it is not the calling thread's own, but where the Python
 * thread stood meanwhile. Such frames come last. */
#define FRAME_INFERRED 1U

enum {
    STACK_CUT = 1U << 0,         /* unwinding stopped before the thread's first frame */
    STACK_VIA_RUNTIME = 1U << 1, /* the first frame past CUPTI and the driver is the CUDA runtime's
                                    entry point, even in a stripped file */
    STACK_NO_SCRIPT = 1U << 2,   /* a Python process, on a thread that runs no Python */
    /* Since version 4: the driver seems to have been called by a CUDA runtime, whose inner frames
     * come first. Records with this stack name the driver's function, not the runtime's. */
    STACK_UNDER_RUNTIME = 1U << 3,
    STACK_SAMPLED = 1U << 4, /* Since version 4: it is a SampleRecord's, and no call's. */
};

typedef struct {
    RecordHeader header;
    uint32_t id;
    uint16_t flags;
    uint16_t frame_count;
    StackFrame frames[]; /* innermost first, without our own */
} StackRecord;

/* A figure that is not known is 0. */
typedef struct {
    RecordHeader header;
    uint32_t ordinal; /* what `device` means in this process's other records */
    uint32_t name;    /* string */
    uint8_t uuid[16];
    uint32_t compute_major;
    uint32_t compute_minor;
    uint32_t multiprocessors;
    uint32_t clock_khz;
    uint64_t memory_bytes;
    uint64_t memory_bytes_per_s;
    uint64_t link_bytes_per_s; /* the bus's nominal rate in one direction */
    /* A dry run's assumptions, for estimates. */
    uint64_t pageable_h2d_bytes_per_s;
    uint64_t pageable_d2h_bytes_per_s;
    uint64_t pinned_h2d_bytes_per_s;
    uint64_t pinned_d2h_bytes_per_s;
    uint32_t copy_latency_ns;
    uint32_t launch_latency_ns;
} DeviceRecord;

typedef enum {
    KIND_H2D = 1,
    KIND_D2H,
    KIND_D2D,
    KIND_PEER,
    KIND_MEMSET,
    KIND_LAUNCH,
    KIND_SYNC,
    KIND_ALLOC,
    KIND_FREE,
    KIND_H2H,          /* The copy stays on the host, so it is in no total. */
    KIND_COPY,         /* The call does not show the direction; its activity record will. */
    KIND_GRAPH_LAUNCH, /* Totals count a graph's nodes, and not its launch. */
    KIND_RESET,        /* a context is destroyed, and its allocations go with it */
    KIND_OTHER,        /* Any other call is recorded if it fails or, since version 4, takes long. */
    KIND_SLOW,         /* A query, or the making or destroying of a stream, a handle or the like. */
    KIND_PREFETCH,     /* Since version 4: managed memory is asked to move. It has a MemoryDetail,
                          whose `memory` is MEMORY_DEVICE or MEMORY_PAGEABLE for where it goes. */
    /* Since version 4: a collective, send or receive of NCCL's. The kernel that does the work is a
     * KIND_LAUNCH with the same stack, and an `api` that starts with "nccl". */
    KIND_COLLECTIVE,
    KIND_END
} CallKind;

/* A kernel of NCCL's has this `api` if the collective that it serves was not seen. */
#define UNSEEN_COLLECTIVE_API "ncclLaunchKernel"

typedef enum {
    MEMORY_UNKNOWN,
    MEMORY_PAGEABLE,
    MEMORY_PINNED, /* allocated or registered */
    MEMORY_DEVICE,
    MEMORY_MANAGED,
    MEMORY_POOLED, /* device memory from a stream-ordered pool */
    MEMORY_ARRAY,  /* the "address" is the array's handle */
    MEMORY_MAPPED, /* device memory placed with cuMemMap */
    MEMORY_END
} MemoryKind;

enum {
    CALL_AWAITS_ACTIVITY = 1U << 0, /* activity records with this correlation id must follow */
    CALL_ASYNC = 1U << 1,           /* the API's asynchronous form, whether or not it blocked */
    CALL_DEFINES_NODE = 1U << 2,    /* nothing ran: it describes graph node `correlation`, and
                                       replaces any earlier description */
    CALL_FROM_GRAPH = 1U << 3,     /* This is a node of a graph that was replayed dry or untimed. */
    CALL_STRIDED = 1U << 4,        /* 2D or 3D: the bytes are not one run from the address */
    CALL_OUTSIDE_WINDOW = 1U << 5, /* an allocation or free kept only to follow its buffer */
    CALL_COUNTED = 1U << 6,        /* It was replayed for counters: it has no activity, and
        its host time is audit's own. */
    /* Since version 3, a copy, memset or launch that succeeded has one of these three. */
    CALL_ON_LEGACY_STREAM = 1U << 7,
    CALL_ON_BLOCKING_STREAM = 1U << 8, /* It and the legacy default stream wait for each other. */
    CALL_ON_NON_BLOCKING_STREAM = 1U << 9,
    CALL_STREAM_FLAGS =
        CALL_ON_LEGACY_STREAM | CALL_ON_BLOCKING_STREAM | CALL_ON_NON_BLOCKING_STREAM,
    CALL_LEAVES_WORK = 1U << 10, /* A dry run's wait is for an event that newer work follows. */
    /* Since version 4, on a GPU: an argument of this launch, or of the graph node that it defines,
     * points into pinned host memory. */
    CALL_HANDED_PINNED = 1U << 11,
    /* Since version 4: a GPU ran this work while nothing was timing it. Its correlation is 0, and
     * the nodes of such a graph launch follow it as CALL_FROM_GRAPH. */
    CALL_UNTIMED = 1U << 12,
};

enum {
    CONTENT_HASHED = 1U << 0,   /* `hash` is the XXH3 of every byte */
    CONTENT_CONSTANT = 1U << 1, /* one value of 1, 2, 4 or 8 bytes, repeated */
    CONTENT_ZERO = 1U << 2,     /* The repeated value is 0. */
    CONTENT_STAND_IN = 1U << 3, /* A kernel that a dry run skipped might have changed them. */
};

typedef enum {
    PRECISION_UNKNOWN,
    PRECISION_FP16,
    PRECISION_FP32,
    PRECISION_FP64
} Precision;

typedef struct {
    uint64_t destination; /* also a memset's target */
    uint64_t source;
    uint64_t hash;
    uint32_t content;     /* CONTENT_ flags */
    uint32_t host_memory; /* MemoryKind of the host side, if there is one */
    uint64_t rows;        /* With CALL_STRIDED, since version 3: height times depth. */
} CopyDetail;

typedef struct {
    uint64_t address;
    uint32_t memory; /* MemoryKind; a free may leave it, and its bytes, 0 */
    /* A KIND_RESET ends the allocations that have its context. If its own is 0, it ends all those
     * of its device. An allocation that outlives contexts has 0. */
    uint32_t context;
} MemoryDetail;

typedef struct {
    uint32_t kernel;       /* string: the mangled name */
    uint32_t shared_bytes; /* This is the dynamic shared memory alone. */
    uint32_t grid[3];
    uint32_t block[3];
} LaunchShape;

typedef struct {
    LaunchShape shape;
    uint64_t declared_flops;
    uint64_t declared_bytes;
    uint32_t declared;  /* 1 if the program declared this launch's work */
    uint32_t precision; /* Precision */
} LaunchDetail;

typedef struct {
    uint64_t match;       /* Every rank that takes part has the same number here, unless it is 0. */
    uint32_t ranks;       /* This is the communicator's size, or 0 if that is not known. */
    int32_t peer;         /* This is the other rank or the root, or -1. */
    uint32_t is_pairwise; /* With `match`, 1 says that only the peer takes part. */
    uint32_t unused;
    uint64_t in_place; /* This is the buffer's address if the result replaces the input, or 0. */
} CollectiveDetail;

/* This is written as a call returns. A batch writes one for each copy, under one correlation id,
 * with the call's host time shared out between them. A successful copy or memset of 0 bytes, and a
 * free of NULL, write none. */
typedef struct {
    RecordHeader header;
    uint16_t kind;  /* CallKind */
    uint16_t flags; /* CALL_ flags */
    uint32_t correlation;
    uint32_t api;   /* string: the function's name */
    uint32_t error; /* string: the error's name; 0 for success */
    uint32_t stack;
    uint32_t thread; /* the kernel's thread id */
    uint32_t device;
    uint32_t stream; /* 0 where the call has none, or its activity record will tell */
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t bytes;
    union {
        CopyDetail copy;
        MemoryDetail memory;
        LaunchDetail launch;
        CollectiveDetail collective;
    };
} CallRecord;

/* What the device did. These come in no order, before or after their calls. A counts-only run has
 * them only for the nodes of a replayed graph, with no times. */
typedef struct {
    RecordHeader header;
    uint16_t kind;        /* KIND_H2D to KIND_LAUNCH, or KIND_H2H */
    uint16_t host_memory; /* MemoryKind */
    uint32_t correlation; /* A graph's node has that of the graph's launch. */
    uint32_t node; /* This is a CALL_DEFINES_NODE record's correlation, or ACTIVITY_UNKNOWN_NODE, or
                      0 outside a graph. */
    uint32_t device;
    uint32_t stream;
    uint32_t copies; /* how many copies this record stands for */
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t bytes;
    LaunchShape shape; /* kernels only */
} ActivityRecord;

#define ACTIVITY_UNKNOWN_NODE UINT32_MAX

/* X(constant, name, blocking) */
#define CAVEAT_KINDS(X)                                           \
    X(CAVEAT_NO_CUDA, "no-cuda", true)                            \
    X(CAVEAT_CUPTI_UNAVAILABLE, "cupti-unavailable", true)        \
    X(CAVEAT_RECORDS_LOST, "records-lost", true)                  \
    X(CAVEAT_CUT_SHORT, "cut-short", true)                        \
    X(CAVEAT_PROGRAM_FAILED, "program-failed", true)              \
    X(CAVEAT_UNSUPPORTED_CALL, "unsupported-call", true)          \
    X(CAVEAT_RESULT_DEPENDENT, "result-dependent", true)          \
    X(CAVEAT_MISSING_RANK, "missing-rank", true)                  \
    X(CAVEAT_DRY_RUN, "dry-run", false)                           \
    X(CAVEAT_NO_DEBUG_INFO, "no-debug-info", false)               \
    X(CAVEAT_BINARY_CHANGED, "binary-changed", false)             \
    X(CAVEAT_UNATTRIBUTED, "unattributed", false)                 \
    X(CAVEAT_UNTIMED, "untimed", false)                           \
    X(CAVEAT_EVENTS_CAPPED, "events-capped", false)               \
    X(CAVEAT_WINDOW, "window", false)                             \
    X(CAVEAT_UNSEEN_RESULTS, "unseen-results", false)             \
    X(CAVEAT_MANAGED_UNMEASURED, "managed-unmeasured", false)     \
    X(CAVEAT_NCCL, "nccl", false)                                 \
    X(CAVEAT_PYTHON_UNKNOWN, "python-unknown", false)             \
    X(CAVEAT_COUNTERS_UNAVAILABLE, "counters-unavailable", false) \
    X(CAVEAT_CUPTI_UNTESTED, "cupti-untested", false)             \
    X(CAVEAT_STACKS_UNAVAILABLE, "stacks-unavailable", false)     \
    X(CAVEAT_SOURCE_CHANGED, "source-changed", false)             \
    X(CAVEAT_LEFT_RUNNING, "left-running", false)                 \
    X(CAVEAT_FAILED_CALLS, "failed-calls", false)                 \
    X(CAVEAT_UNUSED_SETTING, "unused-setting", false)             \
    X(CAVEAT_COUNTS_ONLY, "counts-only", false)                   \
    X(CAVEAT_SAVING_RESULTS, "saving-results", false)             \
    X(CAVEAT_RESULTS_STALE, "results-stale", true)                \
    X(CAVEAT_RESULTS_DIFFER, "results-differ", false)             \
    X(CAVEAT_MAY_HAVE_COLLAPSED, "may-have-collapsed", false)     \
    X(CAVEAT_LIBRARY_WORK, "library-work", false)                 \
    X(CAVEAT_OTHER_PROFILER, "other-profiler", false)             \
    X(CAVEAT_SAMPLED, "sampled", false)                           \
    X(CAVEAT_PATH_DIFFERS, "path-differs", true)                  \
    X(CAVEAT_UNSAVED_VALUES, "unsaved-values", false)             \
    X(CAVEAT_STILL_RUNNING, "still-running", true)

#define CAVEAT_CONSTANT(constant, name, blocking) constant,
typedef enum {
    CAVEAT_KINDS(CAVEAT_CONSTANT) CAVEAT_END
} CaveatKind;
#undef CAVEAT_CONSTANT

typedef struct {
    RecordHeader header;
    uint32_t kind;    /* CaveatKind */
    uint32_t message; /* string: the cause and the next step */
    uint32_t stack;   /* This is where it arose, if it has a place. */
    uint32_t unused;
} CaveatRecord;

typedef enum {
    RANGE_PUSH = 1,
    RANGE_START,
    RANGE_END
} RangeAction;

/* A pushed range covers its own thread's calls; a started one covers every thread's. */
typedef struct {
    RecordHeader header;
    uint64_t id; /* pairs an end with its push or start */
    uint64_t time_ns;
    uint32_t action; /* RangeAction */
    uint32_t name;   /* string; 0 at the end */
    uint32_t thread;
    uint32_t unused;
} RangeRecord;

typedef struct {
    RecordHeader header;
    uint64_t address; /* It may be anywhere in a live allocation. */
    uint32_t label;   /* string */
    uint32_t kernel;  /* string: the mangled name of a kernel that has the label instead */
} LabelRecord;

/* The content of an asynchronous download, hashed once a wait has made it valid. */
typedef struct {
    RecordHeader header;
    uint64_t host_address;
    uint64_t bytes;
    uint64_t hash;
    uint32_t content; /* CONTENT_ flags */
    uint32_t unused;
} ContentRecord;

typedef enum {
    MIGRATION_MEASURED = 1, /* This only says that migrations are measured in this process. */
    MIGRATION_H2D,
    MIGRATION_D2H,
    MIGRATION_PEER,
    MIGRATION_CPU_FAULT,
    MIGRATION_GPU_FAULT,
    MIGRATION_UNMEASURED, /* Since version 4: some were not measured after all. */
} MigrationKind;

/* Managed memory moving by itself. It belongs to an allocation, not to a call, and may be written
 * after that allocation's free. */
typedef struct {
    RecordHeader header;
    uint64_t address;
    uint64_t amount; /* This counts bytes for a move, and faults for a fault. */
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t kind; /* MigrationKind */
    uint32_t device;
    uint32_t prefetched; /* 1 if the program asked for it */
    uint32_t unused;
    uint64_t instruction; /* Since version 4: the address of the host's code that faulted. */
} MigrationRecord;

/* X(constant, column). FLOPs are add + mul + 2 fma. */
#define COUNTER_KINDS(X)                                                                           \
    X(COUNTER_FP16_FLOPS, fp16_flops)                                                              \
    X(COUNTER_FP32_FLOPS, fp32_flops)                                                              \
    X(COUNTER_FP64_FLOPS, fp64_flops)                                                              \
    X(COUNTER_TENSOR_OPS, tensor_ops)                                                              \
    X(COUNTER_DRAM_BYTES, dram_bytes)                                                              \
    X(COUNTER_L2_BYTES, l2_bytes)                                                                  \
    X(COUNTER_L1_BYTES, l1_bytes)                                                                  \
    X(COUNTER_GLOBAL_BYTES, global_bytes) /* the kernel's own global loads and stores */           \
    X(COUNTER_DURATION_NS, duration_ns)                                                            \
    X(COUNTER_TENSOR_FP64_OPS, tensor_fp64_ops)                                                    \
    X(COUNTER_TENSOR_LOAD, tensor_load) /* the rest, as the 16-bit operations that take as long */ \
    X(COUNTER_TENSOR_WIDE_LOAD, tensor_wide_load) /* the part of that which adds up in FP32 */

#define COUNTER_CONSTANT(constant, column) constant,
typedef enum {
    COUNTER_KINDS(COUNTER_CONSTANT) COUNTER_END
} CounterKind;
#undef COUNTER_CONSTANT

/* Hardware counters for one launch. */
typedef struct {
    RecordHeader header;
    LaunchShape shape;
    uint32_t device;
    uint32_t unused;
    double values[COUNTER_END]; /* NaN: not measured */
} CountersRecord;

/* Time that was ours, such as hashing or replay, to be left out of the verdict. */
typedef struct {
    RecordHeader header;
    uint64_t start_ns;
    uint64_t end_ns;
} OverheadRecord;

/* What our own callbacks took on one thread since its last such record, from a sample of them. */
typedef struct {
    RecordHeader header;
    uint64_t time_ns;
    uint64_t calls; /* The thread recorded this many calls meanwhile. */
} TracingRecord;

/* Captures store these values. */
typedef enum {
    HOST_UNKNOWN, /* The kernel does not tell. */
    HOST_COMPUTING,
    HOST_WAITING, /* It waits for none of the next four, or the kernel does not tell which. */
    HOST_SLEEPING,
    HOST_ON_THREAD, /* It waits for a lock, a queue or another thread's end. */
    HOST_ON_FILE,
    HOST_ON_PROCESS, /* It waits for a pipe, a socket or a child. */
    /* Only the analysis gives these. */
    HOST_IN_CALL,
    HOST_LAUNCHING, /* It is on the short way from one call to the next. */
    HOST_STATE_END
} HostState;

/* Since version 4: where a thread that feeds the device was at one moment. */
typedef struct {
    RecordHeader header;
    uint64_t time_ns;
    uint64_t weight_ns; /* The sample stands for this much time. */
    uint32_t thread;
    uint32_t stack; /* This is 0 if the stack could not be seen. */
    uint32_t state; /* HostState */
    uint32_t unused;
} SampleRecord;

#define SAVE_RESULTS_REMEDY \
    "Save the results once on a GPU with --save-results FILE, and give the dry run --results FILE"
#define UNKNOWN_READ_REMEDY                                                                    \
    "If the value does not decide what the GPU does next, the counts are right, and the gate " \
    "takes a waiver. Otherwise save the results once on a GPU with --save-results FILE, and "  \
    "give the dry run --results FILE"
#define COLLAPSE_WARNING \
    "If a loop tests it, that loop may have ended early, and a regression there would not be seen"

/* What a run on a GPU saves for a dry run. The first three are answers to one call each. */
typedef enum {
    RESULT_READ = 1, /* These are the bytes of a download, with no gaps between rows. */
    RESULT_BLOCK,    /* This is a uint32_t that numbers a small block which the host can read. */
    RESULT_WRITES,   /* This is what a launch changed in those: any number of BlockChanges. */
    RESULT_DEVICE,   /* This is a SavedDevice. */
    RESULT_FAILURE,  /* This text says why saving stopped. */
    RESULT_QUESTION, /* A dry run asks which saved place a stack is. This is a Question. */
} ResultKind;

/* The bytes follow it, with no padding. */
typedef struct {
    uint32_t block; /* Blocks count from 1. */
    uint32_t offset;
    uint32_t bytes;
} BlockChange;

typedef struct {
    uint32_t kind;      /* The dry run wants answers of this ResultKind. */
    uint32_t ticket;    /* It waits at this one of the AnswerTable's replies. */
    uint32_t is_needed; /* 1 if the dry run cannot work the answer out for itself */
    uint32_t thread;
    uint64_t address; /* A download reads from here. */
    /* The thread's latest answer of this kind had this turn, or 0, and came from this place. */
    uint32_t last_turn, last_place;
} Question;

#define SAVED_ATTRIBUTES 256

typedef struct {
    char name[256];
    uint64_t memory_bytes;
    uint32_t count; /* The program could see this many devices. */
    uint32_t unused;
    int32_t attributes[SAVED_ATTRIBUTES]; /* by CUDA's number; -1 where the driver has none */
} SavedDevice;

/* A long answer takes several records. */
typedef struct {
    RecordHeader header;
    uint16_t kind;      /* ResultKind */
    uint16_t continues; /* 1 if this thread's next one has more of the same answer */
    uint32_t stack;
    uint32_t api;    /* string */
    uint32_t kernel; /* string: what the call launched, if anything */
    /* These two say how each was started, and so are the same in every run. */
    uint64_t process_lineage;
    uint64_t thread_lineage;
    uint32_t bytes;  /* This is the size of the download or the block, and otherwise 0. */
    uint32_t length; /* of `data` */
    char data[];
} ResultRecord;

#endif
