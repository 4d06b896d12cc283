#include "runtime_calls.h"

#include "calls.h"
#include "detour.h"
#include "errors.h"
#include "loading/symbol_table.h"
#include "recorder/paths.h"
#include "recorder/recorder.h"
#include "runtimes.h"
#include "thunks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_WATCHED = 96, /* in one runtime */
    MOST_IN_ALL = 1024,
    MOST_GAP_BYTES = 256 /* between two functions of one runtime */
};

typedef void Describer(CallRecord *record, const ForeignCall *call);

typedef struct {
    const char *name;
    CallKind kind;
    Describer *describe;
} Row;

typedef struct {
    const Row *row;
    AnyFunction *original;
    bool is_slow;
} Watched;

/* Each dim3 takes two registers. */
static void describe_launch(CallRecord *record, const ForeignCall *call)
{
    memcpy(record->launch.shape.grid, &call->registers[1], sizeof record->launch.shape.grid);
    memcpy(record->launch.shape.block, &call->registers[3], sizeof record->launch.shape.block);
    record->launch.shape.shared_bytes = (uint32_t)call->stack->words[0];
}

static void describe_copy(CallRecord *record, const ForeignCall *call)
{
    static const CallKind kinds[] = {KIND_H2H, KIND_H2D, KIND_D2H, KIND_D2D};
    const uint32_t direction = (uint32_t)call->registers[3];
    if (direction < sizeof kinds / sizeof *kinds)
        record->kind = (uint16_t)kinds[direction];
    record->bytes = call->registers[2];
    record->copy = (CopyDetail){.destination = call->registers[0], .source = call->registers[1]};
}

#define AND_ASYNC(name, kind, describe) \
    {name, kind, describe},             \
    {                                   \
        name "Async", kind, describe    \
    }

static const Row rows[] = {
    {"cudaLaunchKernel", KIND_LAUNCH, describe_launch},
    {"cudaLaunchCooperativeKernel", KIND_LAUNCH, describe_launch},
    {"cudaLaunchKernelExC", KIND_LAUNCH, NULL},
    AND_ASYNC("cudaMemcpy", KIND_COPY, describe_copy),
    AND_ASYNC("cudaMemcpy2D", KIND_COPY, NULL),
    AND_ASYNC("cudaMemcpy3D", KIND_COPY, NULL),
    AND_ASYNC("cudaMemcpyPeer", KIND_COPY, NULL),
    AND_ASYNC("cudaMemcpyToSymbol", KIND_COPY, NULL),
    AND_ASYNC("cudaMemcpyFromSymbol", KIND_COPY, NULL),
    AND_ASYNC("cudaMemcpy2DToArray", KIND_COPY, NULL),
    AND_ASYNC("cudaMemcpy2DFromArray", KIND_COPY, NULL),
    AND_ASYNC("cudaMemset", KIND_MEMSET, NULL),
    AND_ASYNC("cudaMemset2D", KIND_MEMSET, NULL),
    AND_ASYNC("cudaMemset3D", KIND_MEMSET, NULL),
    {"cudaSetDevice", KIND_OTHER, NULL},
    {"cudaGetDeviceProperties", KIND_SLOW, NULL},
    {"cudaGetDeviceProperties_v2", KIND_SLOW, NULL},
};

static Watched all_watched[MOST_IN_ALL];
static size_t watched_count;

static SELDOM void record_call(const Row *row, const ForeignCall *call, int error,
                               uint64_t start_ns)
{
    if (!calls_are_followed() || !recorder_window_is_open())
        return;
    const int saved_errno = errno;
    CallRecord record = {
        .kind = (uint16_t)(error != 0 && row->kind == KIND_SLOW ? KIND_OTHER : row->kind),
        .end_ns = recorder_now_ns(),
        .api = recorder_string(table_parse_name(row->name).written),
        .error = error != 0 ? error_runtime_name(error) : 0,
        .stack = recorder_stack(0),
        .device = contexts_current().device};
    record.start_ns = start_ns != 0 ? start_ns : record.end_ns;
    if (row->describe != NULL)
        row->describe(&record, call);
    recorder_call(&record);
    call_count_failure();
    errno = saved_errno;
}

static inline int on_call(void *context, const ForeignCall *call)
{
    const Watched *watched = context;
    const bool is_slow = watched->is_slow;
    const uint64_t start_ns = RARELY(is_slow) ? recorder_now_ns() : 0;
    const unsigned failures = call_failure_count();
    const int error = thunk_forward(watched->original, call);
    if (USUALLY(error == 0) ? is_slow : error_is_failure(error) && call_failure_count() == failures)
        record_call(watched->row, call, error, start_ns);
    return error;
}

THUNK_ENTRY(enter_call, on_call)

static const Row *row_for(const char *symbol)
{
    if (strstr(symbol, "cuda") != symbol + strspn(symbol, "_"))
        return NULL;
    const FunctionName name = table_parse_name(symbol + strspn(symbol, "_"));
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        if (strcmp(rows[i].name, name.row) == 0)
            return &rows[i];
    return NULL;
}

static void watch_entries(const SymbolTable *table)
{
    Detour detours[MOST_WATCHED];
    size_t count = 0;
    FunctionSymbol function;
    for (size_t cursor = 0; count < MOST_WATCHED && watched_count < MOST_IN_ALL &&
                            symbol_table_next(table, &cursor, &function);) {
        const Row *row = row_for(function.name);
        if (row == NULL || !detour_is_possible(function.code, function.bytes))
            continue;
        Watched *watched = &all_watched[watched_count++];
        *watched = (Watched){row, NULL, row->kind == KIND_SLOW};
        detours[count] = (Detour){function.code, function.bytes, thunk_make(enter_call, watched),
                                  &watched->original};
        count += detours[count].target != NULL;
    }
    detour_all(detours, count);
}

static int by_start(const void *left, const void *right)
{
    const AddressRange *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* A linker puts a few of a static runtime's functions among the program's own, and the rest in one
 * run. Returns an empty range if the module has no runtime's symbols. */
static AddressRange static_code(const SymbolTable *table)
{
    size_t count = 0;
    bool has_inner_functions = false;
    FunctionSymbol function;
    for (size_t cursor = 0; symbol_table_next(table, &cursor, &function); count++)
        has_inner_functions |= strncmp(function.name, "libcudart_", 10) == 0 ||
                               strncmp(function.name, "__cudart", 8) == 0;
    AddressRange *functions = has_inner_functions ? calloc(count, sizeof *functions) : NULL;
    AddressRange longest = {0, 0}, run = {0, 0};
    if (functions == NULL)
        return longest;
    for (size_t cursor = 0, i = 0; i < count && symbol_table_next(table, &cursor, &function); i++)
        functions[i] =
            (AddressRange){(uintptr_t)function.code, (uintptr_t)function.code + function.bytes};
    qsort(functions, count, sizeof *functions, by_start);
    for (size_t i = 0; i < count; i++) {
        run = functions[i].start > run.end + MOST_GAP_BYTES
                  ? functions[i]
                  : (AddressRange){run.start, functions[i].end};
        longest = run.end - run.start > longest.end - longest.start ? run : longest;
    }
    free(functions);
    return longest;
}

/* Reading a file's symbols takes time, and little but a runtime imports all of these. */
static bool may_hold_runtime(const struct dl_phdr_info *module)
{
    return module_mentions(module, "mkfifo") && module_mentions(module, "shmget") &&
           module_mentions(module, "dlopen");
}

void runtime_calls_watch(const struct dl_phdr_info *module)
{
    const Module described = module_describe(module);
    const bool is_shared = module_is_named(&described, "libcudart");
    SymbolTable table;
    if ((!is_shared && !may_hold_runtime(module)) || !symbol_table_open(&table, module))
        return;
    const AddressRange code = is_shared ? described.range : static_code(&table);
    if (code.end != 0) {
        runtimes_add(code);
        watch_entries(&table);
    }
    symbol_table_close(&table);
}
