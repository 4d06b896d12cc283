#include "wrappers.h"

#include "calls.h"
#include "recorder/digest.h"
#include "recorder/paths.h"
#include "start.h"
#include "thunks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_UNLISTED = 1024,
    ADDRESS_SLOTS = 4096,
};

enum {
#define CALL(name, ...) ROW_##name,
#include "calls/calls.def"
#undef CALL
    ROW_COUNT
};

/* The second of each pair is the form for a thread's own default stream. */
static DriverFunction listed[ROW_COUNT][2];
static DriverFunction unlisted[MOST_UNLISTED];
static AnyFunction *unlisted_thunks[MOST_UNLISTED];
static size_t unlisted_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t address_count;
static struct {
    uintptr_t real, wrapper;
} by_address[ADDRESS_SLOTS];

static CUresult wrap_found(CUresult result, const Request *request);

#define FOR_ACTION(action, function)               \
    ((action) == ACTION_LAUNCH ? function##_launch \
     : (action) == ACTION_COPY ? function##_copy   \
                               : (function))

/* The names in it are chosen to differ from those of the rows' parameters. */
#define WRAPPER(wrapper, described, action, fields, ...)                                           \
    static CUresult wrapper(PARAMETERS(__VA_ARGS__))                                               \
    {                                                                                              \
        typedef CUresult Real(PARAMETERS(__VA_ARGS__));                                            \
        const Request asked = {FIELDS fields};                                                     \
        if ((action) == ACTION_INITIALIZE)                                                         \
            return start_through((CUresult(*)(unsigned))(described).real, (unsigned)asked.number); \
        DriverCall followed;                                                                       \
        followed.depth = (uintptr_t)__builtin_dwarf_cfa();                                         \
        const bool is_followed = (action) != ACTION_LOOK_UP &&                                     \
                                 FOR_ACTION(action, call_begin)(&followed, &(described), &asked,   \
                                                                __builtin_return_address(0));      \
        const CUresult answer = ((Real *)(described).real)(ARGUMENTS(__VA_ARGS__));                \
        return (action) == ACTION_LOOK_UP ? wrap_found(answer, &asked)                             \
               : USUALLY(is_followed)     ? FOR_ACTION(action, call_end)(&followed, answer)        \
                                          : answer;                                                    \
    }

#define CALL(name, runtime, action, form, fields, ...)                                \
    WRAPPER(wrap_##name, listed[ROW_##name][0], ACTION_##action, fields, __VA_ARGS__) \
    WRAPPER(wrap_per_thread_##name, listed[ROW_##name][1], ACTION_##action, fields, __VA_ARGS__)
#include "calls/calls.def"
#undef CALL

static const struct {
    const char *name;
    Action action;
    CallForm form;
    AnyFunction *wrappers[2];
} rows[ROW_COUNT] = {
#define CALL(name, runtime, action, form, ...) \
    {#name,                                    \
     ACTION_##action,                          \
     FORM_##form,                              \
     {(AnyFunction *)wrap_##name, (AnyFunction *)wrap_per_thread_##name}},
#include "calls/calls.def"
#undef CALL
};

static int wrap_unlisted(void *context, const ForeignCall *arguments)
{
    static const Request unknown;
    DriverFunction *function = context;
    DriverCall call;
    call.depth = (uintptr_t)arguments->stack;
    const bool is_followed = call_begin(&call, function, &unknown, arguments->caller);
    const int result = thunk_forward(function->real, arguments);
    return is_followed ? (int)call_end(&call, (CUresult)result) : result;
}

THUNK_ENTRY(enter_unlisted, wrap_unlisted)

/* These only read or set the driver's own state, and several come with every launch. */
static const char *const quick_functions[] = {"cuCtxGet",
                                              "cuCtxSetCurrent",
                                              "cuCtxPush",
                                              "cuCtxPop",
                                              "cuDeviceGet",
                                              "cuDevicePrimaryCtxGet",
                                              "cuDriverGet",
                                              "cuGetError",
                                              "cuGetExportTable",
                                              "cuStreamGet",
                                              "cuStreamIsCapturing",
                                              "cuThreadExchange",
                                              "cuPointerGet",
                                              "cuOccupancy",
                                              "cuKernelGetAttribute",
                                              "cuTensorMap",
                                              "cuTexRef",
                                              "cuSurfRef",
                                              "cuParam",
                                              NULL};

static const char *const loading_functions[] = {"cuModule", "cuLibrary", "cuKernelGet",
                                                "cuFuncLoad", NULL};

/* These make a stream wait for what no call shows, or end a context with its streams. */
static const char *const stream_hiders[] = {"cuGreenCtxDestroy",        "cuCtxDetach",
                                            "cuStreamWaitValue",        "cuStreamBatchMemOp",
                                            "cuWaitExternalSemaphores", NULL};

static __typeof__(*by_address) *slot_for(uintptr_t address)
{
    size_t i = digest_slot(address, ADDRESS_SLOTS);
    while (by_address[i].real != 0 && by_address[i].real != address)
        i = (i + 1) % ADDRESS_SLOTS;
    return &by_address[i];
}

static void remember(uintptr_t real, uintptr_t wrapper)
{
    __typeof__(*by_address) *slot = slot_for(real);
    if (slot->real == 0 && ++address_count < ADDRESS_SLOTS) {
        slot->real = real;
        slot->wrapper = wrapper;
    }
}

static size_t row_named(const char *name)
{
    size_t row = 0;
    while (row < ROW_COUNT && strcmp(rows[row].name, name) != 0)
        row++;
    return row;
}

static unsigned long version_in(const char *name)
{
    const char *suffix = strstr(name, "_v");
    return suffix != NULL ? strtoul(suffix + 2, NULL, 10) : 1;
}

/* Whether this is a later form of a function whose arguments matter. */
static bool supersedes_row(const FunctionName *name, bool is_exported)
{
    const size_t length = strlen(name->written);
    bool matters = false;
    for (size_t row = 0; row < ROW_COUNT; row++) {
        const char *known = rows[row].name;
        if (strncmp(known, name->written, length) != 0 ||
            (known[length] != '\0' && known[length] != '_'))
            continue;
        if (is_exported && version_in(known) > version_in(name->row))
            return false;
        matters |= rows[row].action == ACTION_LOOK_UP ||
                   calls_are_described(rows[row].action, table_kind(rows[row].action, known));
    }
    return matters;
}

static AnyFunction *add_unlisted(const FunctionName *name, DriverFunction described,
                                 bool is_exported)
{
    /* Most attributes are at hand, but those such as a clock's rate take 0.4 ms to read. */
    const bool is_quick = table_starts_with_any(name->row, quick_functions) &&
                          strcmp(name->row, "cuDeviceGetAttribute") != 0;
    if (is_quick || unlisted_count == MOST_UNLISTED)
        return NULL;
    const size_t i = unlisted_count++;
    unlisted[i] = described;
    unlisted[i].is_unknown_work = table_names_work(name->row) || supersedes_row(name, is_exported);
    unlisted[i].hides_streams = table_starts_with_any(name->row, stream_hiders);
    if (unlisted_thunks[i] == NULL)
        unlisted_thunks[i] = thunk_make(enter_unlisted, &unlisted[i]);
    return unlisted_thunks[i];
}

static AnyFunction *add(const char *symbol, AnyFunction *real, bool is_exported)
{
    const FunctionName name = table_parse_name(symbol);
    const size_t row = is_exported ? row_named(name.row) : ROW_COUNT;
    const Action action = row < ROW_COUNT ? rows[row].action : ACTION_UNLISTED;
    DriverFunction described = {.real = real,
                                .action = action,
                                .kind = table_kind(action, name.row),
                                .form = row < ROW_COUNT ? rows[row].form : FORM_PLAIN,
                                .per_thread_stream = name.per_thread_stream,
                                .is_loading = table_starts_with_any(name.row, loading_functions)};
    memcpy(described.name, name.written, sizeof described.name);
    pthread_mutex_lock(&lock);
    AnyFunction *wrapper = row < ROW_COUNT ? rows[row].wrappers[name.per_thread_stream]
                                           : add_unlisted(&name, described, is_exported);
    if (row < ROW_COUNT)
        listed[row][name.per_thread_stream] = described;
    remember((uintptr_t)real, (uintptr_t)(wrapper != NULL ? wrapper : real));
    pthread_mutex_unlock(&lock);
    return wrapper;
}

AnyFunction *wrappers_add(const char *symbol, AnyFunction *real)
{
    return add(symbol, real, true);
}

void wrappers_forget(void)
{
    pthread_mutex_lock(&lock);
    memset(by_address, 0, sizeof by_address);
    address_count = unlisted_count = 0;
    pthread_mutex_unlock(&lock);
}

static uintptr_t look_up(uintptr_t address)
{
    pthread_mutex_lock(&lock);
    const uintptr_t wrapper = slot_for(address)->wrapper;
    pthread_mutex_unlock(&lock);
    return wrapper;
}

/* A driver that is only a front for another library, as under WSL, may hand out that one's
 * functions. The front exports the same function under the same name. */
static uintptr_t wrapper_by_name(void *address)
{
    Dl_info found;
    if (dladdr(address, &found) == 0 || found.dli_sname == NULL || found.dli_saddr != address)
        return 0;
    const FunctionName name = table_parse_name(found.dli_sname);
    const size_t row = row_named(name.row);
    return row < ROW_COUNT && listed[row][name.per_thread_stream].real != NULL
               ? (uintptr_t)rows[row].wrappers[name.per_thread_stream]
               : 0;
}

/* The name, the version and the flags that were asked for choose a prototype together. The address
 * that the driver gives says which, so nothing is guessed. */
static CUresult wrap_found(CUresult result, const Request *request)
{
    void **found = request->result;
    Dl_info owner, self;
    if (result != CUDA_SUCCESS || found == NULL || *found == NULL)
        return result;
    uintptr_t wrapper = look_up((uintptr_t)*found);
    if (wrapper == 0 && dladdr(*found, &owner) != 0 && dladdr(listed, &self) != 0 &&
        owner.dli_fbase == self.dli_fbase)
        return result;
    if (wrapper == 0)
        wrapper = wrapper_by_name(*found);
    if (wrapper == 0)
        wrapper = (uintptr_t)add(request->name, (AnyFunction *)(uintptr_t)*found, false);
    if (wrapper != 0)
        *found = (void *)wrapper;
    return result;
}
