/* Writes the spool of an imaginary program on a GPU. It allocates BUFFERS buffers; then makes
 * EVENTS calls from SITES lines in turn, as steps of an upload, a launch, a download and a wait,
 * each step on the next buffer; then frees them. Activity records trail their calls, as CUPTI's do.
 */
#include "record.h"

#include <err.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    COPY_BYTES = 65536,
    STACK_DEPTH = 12,
    FLUSH_RECORDS = 4096,
    CALL_NS = 8000,
    GAP_NS = 1000,
    PID = 4321
};

#define START_NS UINT64_C(1700000000000000000)
#define DEVICE_BASE UINT64_C(0x7f0000000000)
#define HOST_BASE UINT64_C(0x500000000000)
#define STEP_CALLS (sizeof step / sizeof *step)

static const struct {
    CallKind kind;
    const char *api;
} step[] = {
    {KIND_H2D, "cudaMemcpy"},
    {KIND_LAUNCH, "cudaLaunchKernel"},
    {KIND_D2H, "cudaMemcpy"},
    {KIND_SYNC, "cudaDeviceSynchronize"},
};

static const char *spool;
static FILE *segment;
static uint64_t now_ns = START_NS;
static ActivityRecord unflushed[FLUSH_RECORDS];
static size_t unflushed_count;

static FILE *create(const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", spool, name);
    FILE *file = fopen(path, "wx");
    if (file == NULL)
        err(1, "%s", path);
    return file;
}

static void finish(FILE *file)
{
    if (ferror(file) || fclose(file) != 0)
        err(1, "%s", spool);
}

static void pad_and_finish_segment(void)
{
    if (fflush(segment) != 0 || ftruncate(fileno(segment), SPOOL_SEGMENT_BYTES) != 0)
        err(1, "%s", spool);
    finish(segment);
}

static void put(RecordHeader *record, RecordType type, size_t size)
{
    static size_t used_bytes;
    static unsigned segments;
    *record = (RecordHeader){.size = (uint32_t)(size + 7) / 8 * 8, .type = type};
    if (segment == NULL || used_bytes + record->size > SPOOL_SEGMENT_BYTES) {
        char name[32];
        snprintf(name, sizeof name, "program/" SPOOL_SEGMENT_FORMAT, segments++);
        if (segment != NULL)
            pad_and_finish_segment();
        segment = create(name);
        used_bytes = 0;
    }
    fwrite(record, record->size, 1, segment);
    used_bytes += record->size;
}

static uint32_t put_string(const char *text)
{
    static uint32_t last_id;
    union {
        StringRecord string;
        char room[128];
    } record = {.room = ""};
    record.string.id = ++last_id;
    record.string.length = (uint32_t)strlen(text);
    memcpy(record.string.text, text, record.string.length);
    put(&record.string.header, RECORD_STRING, sizeof record.string + record.string.length);
    return last_id;
}

/* Stack `id` has line `id` innermost, under callers that all share. */
static void put_stacks(uint32_t count)
{
    uint32_t file = put_string("/src/solver.py"), function = put_string("step");
    uint32_t caller = put_string("drive");
    for (uint32_t id = 1; id <= count; id++) {
        union {
            StackRecord stack;
            char room[sizeof(StackRecord) + STACK_DEPTH * sizeof(StackFrame)];
        } record = {.room = ""};
        record.stack.id = id;
        record.stack.frame_count = STACK_DEPTH;
        record.stack.frames[0] = (StackFrame){.file = file, .function = function, .line = id};
        for (uint32_t depth = 1; depth < STACK_DEPTH; depth++)
            record.stack.frames[depth] =
                (StackFrame){.file = file, .function = caller, .line = count + depth};
        put(&record.stack.header, RECORD_STACK, sizeof record);
    }
}

static void flush_activity(void)
{
    for (size_t i = 0; i < unflushed_count; i++)
        put(&unflushed[i].header, RECORD_ACTIVITY, sizeof *unflushed);
    unflushed_count = 0;
}

static void put_call(CallRecord call)
{
    static uint32_t correlation;
    bool is_launch = call.kind == KIND_LAUNCH;
    bool uses_device = is_launch || call.kind == KIND_H2D || call.kind == KIND_D2H;
    call.flags = uses_device ? CALL_AWAITS_ACTIVITY : 0;
    call.correlation = ++correlation;
    call.thread = PID;
    call.start_ns = now_ns;
    call.end_ns = now_ns + CALL_NS;
    now_ns += CALL_NS + GAP_NS;
    put(&call.header, RECORD_CALL, sizeof call);
    if (!uses_device)
        return;
    unflushed[unflushed_count++] = (ActivityRecord){
        .kind = call.kind,
        .host_memory = is_launch ? MEMORY_UNKNOWN : MEMORY_PAGEABLE,
        .correlation = call.correlation,
        .stream = 7,
        .copies = !is_launch,
        .start_ns = call.start_ns + GAP_NS,
        .end_ns = call.end_ns - GAP_NS,
        .bytes = call.bytes,
        .shape = is_launch ? call.launch.shape : (LaunchShape){0},
    };
    if (unflushed_count == FLUSH_RECORDS)
        flush_activity();
}

static void put_buffer_calls(CallKind kind, const char *name, uint32_t stack, uint64_t buffers)
{
    uint32_t api = put_string(name);
    for (uint64_t i = 0; i < buffers; i++)
        put_call((CallRecord){.kind = (uint16_t)kind,
                              .api = api,
                              .stack = stack,
                              .bytes = COPY_BYTES,
                              .memory = {DEVICE_BASE + i * COPY_BYTES, MEMORY_DEVICE}});
}

static void put_steps(uint64_t events, uint32_t sites, uint64_t buffers)
{
    uint32_t kernel = put_string("_Z4stepPf"), apis[STEP_CALLS];
    for (size_t i = 0; i < STEP_CALLS; i++)
        apis[i] = put_string(step[i].api);
    for (uint64_t i = 0; i < events; i++) {
        CallRecord call = {.kind = (uint16_t)step[i % STEP_CALLS].kind,
                           .api = apis[i % STEP_CALLS],
                           .stack = (uint32_t)(i % sites) + 1};
        uint64_t offset = i / STEP_CALLS % buffers * COPY_BYTES;
        uint64_t device = DEVICE_BASE + offset, host = HOST_BASE + offset;
        if (call.kind == KIND_LAUNCH) {
            call.launch.shape = (LaunchShape){kernel, 0, {64, 1, 1}, {256, 1, 1}};
        } else if (call.kind != KIND_SYNC) {
            bool up = call.kind == KIND_H2D;
            uint64_t hash = (i + 1) * UINT64_C(0x9e3779b97f4a7c15); /* no content repeats */
            call.bytes = COPY_BYTES;
            call.copy = (CopyDetail){up ? device : host, up ? host : device, hash,
                                     CONTENT_HASHED,     MEMORY_PAGEABLE,    0};
        }
        put_call(call);
    }
}

static void put_process(int32_t rank, int32_t world_size)
{
    SpoolProcess process = {
        .magic = SPOOL_MAGIC,
        .version = SPOOL_VERSION,
        .mode = MODE_GPU,
        .state = PROCESS_ENDED,
        .pid = PID + rank + 1,
        .parent_pid = 1,
        .rank = rank,
        .world_size = world_size,
        .start_ns = START_NS,
        .end_ns = now_ns,
        .host = "node",
        .command = "solver.py",
        .source = "make_spool",
    };
    FILE *file = create("program/" SPOOL_PROCESS_FILE);
    fwrite(&process, sizeof process, 1, file);
    finish(file);
}

/* What `audit run` leaves beside the processes' folders. */
static void put_manifest(int32_t rank, int32_t world_size)
{
    FILE *file = create("run.json");
    fprintf(file,
            "{\"version\": 1, \"command\": [\"solver.py\"], \"host\": \"node%d\", \"dry\": false, "
            "\"exit_status\": 0, \"started_ns\": %" PRIu64 ", \"ended_ns\": %" PRIu64,
            getpid(), START_NS, now_ns); /* runs of one host and start would be one run */
    if (rank >= 0)
        fprintf(file, ", \"rank\": %d, \"world_size\": %d", rank, world_size);
    fputs("}\n", file);
    finish(file);
}

int main(int argc, char **argv)
{
    long long numbers[] = {0, 0, 0, -1, -1};
    for (int i = 2; i < argc && i < 7; i++)
        numbers[i - 2] = strtoll(argv[i], NULL, 10);
    uint64_t events = (uint64_t)numbers[0], buffers = (uint64_t)numbers[2];
    uint32_t sites = (uint32_t)numbers[1];
    if ((argc != 5 && argc != 7) || sites == 0 || sites % STEP_CALLS != 0 || buffers == 0)
        errx(
            2,
            "usage: make_spool FOLDER EVENTS SITES BUFFERS [RANK RANKS]; SITES is a multiple of 4");
    spool = argv[1];
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/program", spool);
    if (mkdir(spool, 0700) != 0 || mkdir(folder, 0700) != 0)
        err(1, "%s", spool);

    DeviceRecord device = {.name = put_string("Imaginary GPU"), .uuid = {1}, .compute_major = 9};
    memcpy(&device.uuid[8], &numbers[3], sizeof numbers[3]);
    put(&device.header, RECORD_DEVICE, sizeof device);
    put_stacks(sites + 2);
    put_buffer_calls(KIND_ALLOC, "cudaMalloc", sites + 1, buffers);
    put_steps(events, sites, buffers);
    put_buffer_calls(KIND_FREE, "cudaFree", sites + 2, buffers);
    flush_activity();
    pad_and_finish_segment();
    put_process((int32_t)numbers[3], (int32_t)numbers[4]);
    put_manifest((int32_t)numbers[3], (int32_t)numbers[4]);
    return 0;
}
