#include "nccl_calls.h"

#include "calls.h"
#include "collectives.h"
#include "communicators.h"
#include "detour.h"
#include "exports.h"
#include "loading/symbol_table.h"
#include "recorder/intern.h"
#include "recorder/recorder.h"
#include "thunks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_WATCHED = 48,
    IN_PROGRESS = 7, /* A communicator that does not block has accepted the call. */
};

typedef struct Library Library;

typedef struct {
    const Library *library;
    ThunkHandler *handler;
    const CollectiveRow *row; /* This is NULL unless the function moves data. */
    AnyFunction *original, *wrapper;
    _Atomic uint32_t api; /* This is the name's string id, or 0 before it is first needed. */
} Watched;

/* One copy of NCCL. Its wrappers keep it for ever. */
struct Library {
    NcclQueries queries;
    size_t count;
    Watched watched[MOST_WATCHED];
};

static int error_in(int result)
{
    return result == IN_PROGRESS ? 0 : result;
}

static int forward(void *context, const ForeignCall *call)
{
    return thunk_forward(((const Watched *)context)->original, call);
}

static int on_collective(void *context, const ForeignCall *call)
{
    Watched *watched = context;
    if (!calls_are_followed())
        return forward(context, call);
    if (watched->api == 0)
        watched->api = recorder_string(watched->row->name);
    uintptr_t words[NCCL_ARGUMENT_WORDS];
    memcpy(words, call->registers, sizeof call->registers);
    memcpy(words + REGISTER_WORDS, call->stack, sizeof words - sizeof call->registers);
    CollectiveCall followed = {.asked = collective_decode(watched->row, words)};
    const bool is_followed = collectives_begin(
        &followed, watched->api,
        communicators_describe(&watched->library->queries, followed.asked.communicator));
    const int result = forward(context, call);
    if (is_followed)
        collectives_end(&followed, error_in(result));
    return result;
}

/* A communicator that is split off without blocking is stored later, and so has no identity. */
static int note_made(int result, uintptr_t place, uint64_t identity)
{
    const int saved_errno = errno;
    if (error_in(result) == 0 && place != 0 && calls_are_followed())
        communicators_add(*(void **)place, identity);
    errno = saved_errno;
    return result;
}

/* The id is passed by value, so it lies on the stack. */
static int on_init_rank(void *context, const ForeignCall *call)
{
    _Static_assert(sizeof *call->stack >= NCCL_ID_BYTES, "a thunk passes on the whole id");
    const uint64_t identity = intern_key(call->stack, NCCL_ID_BYTES, 0).low;
    return note_made(forward(context, call), call->registers[0], identity);
}

static int on_init_with_ids(void *context, const ForeignCall *call)
{
    const int result = forward(context, call);
    const void *ids = error_in(result) == 0 ? (const void *)call->registers[4] : NULL;
    return note_made(result, call->registers[0],
                     ids != NULL ? intern_key(ids, NCCL_ID_BYTES, 0).low : 0);
}

static int on_init_all(void *context, const ForeignCall *call)
{
    const uint64_t now_ns = recorder_now_ns();
    const int result = forward(context, call);
    for (int i = 0; i < (int)call->registers[1]; i++)
        note_made(result, call->registers[0] + (size_t)i * sizeof(void *), now_ns);
    return result;
}

static int on_child(void *context, const ForeignCall *call, uint32_t color)
{
    const uint64_t identity =
        calls_are_followed() ? communicators_next_child((void *)call->registers[0], color) : 0;
    return note_made(forward(context, call), call->registers[3], identity);
}

static int on_split(void *context, const ForeignCall *call)
{
    return on_child(context, call, (uint32_t)call->registers[1]);
}

static int on_shrink(void *context, const ForeignCall *call)
{
    return on_child(context, call, 0);
}

static int on_destroy(void *context, const ForeignCall *call)
{
    if (calls_are_followed())
        communicators_forget((void *)call->registers[0]);
    return forward(context, call);
}

static int on_one_sided(void *context, const ForeignCall *call)
{
    if (calls_are_followed())
        recorder_caveat(CAVEAT_NCCL, recorder_stack(0),
                        "what NCCL's one-sided calls and its device API move is in no total");
    return forward(context, call);
}

static ThunkHandler *handler_for(const char *function)
{
    static const struct {
        const char *name;
        ThunkHandler *handler;
    } others[] = {
        {"ncclCommInitRank", on_init_rank},
        {"ncclCommInitRankConfig", on_init_rank},
        {"ncclCommInitRankScalable", on_init_with_ids},
        {"ncclCommInitAll", on_init_all},
        {"ncclCommSplit", on_split},
        {"ncclCommShrink", on_shrink},
        {"ncclCommDestroy", on_destroy},
        {"ncclCommAbort", on_destroy},
        {"ncclPutSignal", on_one_sided},
        {"ncclDevCommCreate", on_one_sided},
    };
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (strcmp(function, others[i].name) == 0)
            return others[i].handler;
    return collective_row(function) != NULL ? on_collective : NULL;
}

static int on_call(void *context, const ForeignCall *call)
{
    return ((const Watched *)context)->handler(context, call);
}

THUNK_ENTRY(enter_call, on_call)

/* Returns NULL for a function that gets no wrapper. */
static Watched *watch(Library *library, const char *name, AnyFunction *real)
{
    NcclQueries *queries = &library->queries;
    if (strcmp(name, "ncclCommUserRank") == 0)
        queries->rank = (NcclQuery *)real;
    else if (strcmp(name, "ncclCommCount") == 0)
        queries->size = (NcclQuery *)real;
    else if (strcmp(name, "ncclCommCuDevice") == 0)
        queries->device = (NcclQuery *)real;
    ThunkHandler *handler = handler_for(name);
    if (handler == NULL || library->count == MOST_WATCHED)
        return NULL;
    Watched *watched = &library->watched[library->count++];
    *watched =
        (Watched){library, handler, collective_row(name), real, thunk_make(enter_call, watched), 0};
    return watched->wrapper != NULL ? watched : NULL;
}

static AnyFunction *wrap_export(void *library, const char *name, AnyFunction *real)
{
    const Watched *watched = watch(library, name, real);
    return watched != NULL ? watched->wrapper : NULL;
}

static void watch_static(Library *library, const SymbolTable *table)
{
    Detour detours[MOST_WATCHED];
    size_t count = 0;
    FunctionSymbol function;
    for (size_t cursor = 0; symbol_table_next(table, &cursor, &function);) {
        Watched *watched = watch(library, function.name, (AnyFunction *)(uintptr_t)function.code);
        if (watched != NULL && detour_is_possible(function.code, function.bytes))
            detours[count++] =
                (Detour){function.code, function.bytes, watched->wrapper, &watched->original};
        /* ncclBcast is too short to redirect where it only calls ncclBroadcast. */
        else if (watched != NULL && watched->row != NULL && function.bytes >= DETOUR_LEAST_BYTES)
            collectives_note_unwatched();
    }
    detour_all(detours, count);
}

/* Reading a file's symbols takes time, and little but NCCL imports both of these. */
static bool may_hold_nccl(const struct dl_phdr_info *module)
{
    return module_mentions(module, "dlvsym") && module_mentions(module, "getifaddrs");
}

void nccl_calls_watch(const struct dl_phdr_info *module)
{
    const Module described = module_describe(module);
    const bool is_shared = module_is_named(&described, "libnccl.so");
    SymbolTable table;
    if (!is_shared && !(may_hold_nccl(module) && symbol_table_open(&table, module)))
        return;
    Library *library = calloc(1, sizeof *library);
    if (library != NULL && is_shared) {
        collectives_note_library(described.range);
        exports_wrap(&described, wrap_export, library);
    } else if (library != NULL) {
        watch_static(library, &table);
    }
    if (!is_shared)
        symbol_table_close(&table);
    if (library != NULL && library->count == 0)
        free(library);
} /* NOLINT(clang-analyzer-unix.Malloc): the wrappers keep the library */
