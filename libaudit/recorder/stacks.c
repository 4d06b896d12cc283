/* Turns the calling thread's stack into an id. Only a new stack is described and written. */
#include "recorder.h"

#include "intern.h"
#include "modules.h"
#include "python_elsewhere.h"
#include "recent_stacks.h"
#include "spool.h"
#include "thread.h"
#include "unwinder.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>

#define ENTRY_CODE_BYTES 64U /* _start calls the C library within its first few instructions */
#define MAX_FRAMES_UNDER_SCRIPT (SPOOL_MAX_FRAMES * 3 / 4)

typedef struct {
    size_t native_count;
    bool has_script;
    const Python *python;
    uint64_t elsewhere;                    /* This is a digest of where the Python thread stands. */
    uintptr_t addresses[SPOOL_MAX_FRAMES]; /* return addresses */
} RawStack;

typedef union {
    StackRecord record;
    char bytes[sizeof(StackRecord) + SPOOL_MAX_FRAMES * sizeof(StackFrame)];
} StackBuffer;

/* Threads start in the C library, constructors in the loader, and the program at its entry. */
static bool reaches_first_frame(const RawStack *stack)
{
    if (stack->native_count == 0 || stack->native_count == SPOOL_MAX_FRAMES)
        return false;
    uintptr_t address = stack->addresses[stack->native_count - 1];
    Module module;
    return address - getauxval(AT_ENTRY) < ENTRY_CODE_BYTES ||
           (module_at(address - 1, &module) &&
            (module.bias == getauxval(AT_BASE) || module_symbol(&module, "clone").start != 0));
}

static size_t first_in(const RawStack *stack, AddressRange range)
{
    size_t i = 0;
    while (i < stack->native_count && !range_holds(range, stack->addresses[i] - 1))
        i++;
    return i;
}

/* Python's frames take over from the innermost call of its evaluator. Some builds split that
 * function into pieces that no symbol covers. */
static size_t count_before_script(const RawStack *stack)
{
    if (!stack->has_script)
        return stack->native_count;
    size_t count = first_in(stack, stack->python->evaluator);
    return count < stack->native_count ? count : first_in(stack, stack->python->module);
}

static bool is_left_out(const RawStack *stack, const Module *module)
{
    return range_holds(module->range, (uintptr_t)recorder_stack) ||
           (stack->python != NULL && stack->python->module_is_only_python &&
            module->range.start == stack->python->module.start);
}

static void add_frame(StackRecord *record, size_t limit, StackFrame frame)
{
    if (record->frame_count < limit)
        record->frames[record->frame_count++] = frame;
    else
        record->flags |= STACK_CUT;
}

static void add_native_frames(StackRecord *record, const RawStack *stack)
{
    size_t wanted = count_before_script(stack);
    size_t limit = stack->has_script ? MAX_FRAMES_UNDER_SCRIPT : SPOOL_MAX_FRAMES;
    Module module = {0};
    for (size_t i = 0; i < stack->native_count; i++) {
        uintptr_t address = stack->addresses[i];
        /* Even an unwanted frame's module is looked up, so that its unloading is noticed. */
        if (!range_holds(module.range, address - 1) && !module_at(address - 1, &module))
            continue;
        if (i < wanted && !is_left_out(stack, &module))
            add_frame(record, limit,
                      (StackFrame){.address = address - module.bias, .module = module_id(&module)});
    }
    if (!stack->has_script && !reaches_first_frame(stack))
        record->flags |= STACK_CUT;
}

static void add_script_frames(StackRecord *record, RawStack *stack)
{
    PythonCursor cursor = python_cursor(stack->python);
    while (record->frame_count < SPOOL_MAX_FRAMES && python_step(&cursor))
        add_frame(record, SPOOL_MAX_FRAMES, python_describe(&cursor));
    if (python_step(&cursor))
        record->flags |= STACK_CUT;
    if (stack->python != NULL && !stack->has_script)
        record->flags |= STACK_NO_SCRIPT;
    if (stack->elsewhere != 0)
        record->frame_count += (uint16_t)python_elsewhere_describe(
            stack->python, record->frames + record->frame_count,
            SPOOL_MAX_FRAMES - record->frame_count, &stack->elsewhere);
}

static InternKey with_script(InternKey key, const Python *python, uint16_t flags,
                             uint64_t *elsewhere)
{
    uint64_t digest = flags;
    PythonCursor cursor = python_cursor(python);
    for (size_t i = 0; i < SPOOL_MAX_FRAMES && python_step(&cursor); i++)
        digest = python_digest(&cursor, digest);
    *elsewhere = python != NULL ? python_elsewhere_digest(python) : 0;
    return (InternKey){key.low + digest + *elsewhere, key.high};
}

static uint32_t find_stack(InternKey native_key, uint16_t flags)
{
    uint64_t elsewhere;
    return intern_find(RECORD_STACK, with_script(native_key, python_found(), flags, &elsewhere));
}

/* A library that has just been loaded matters only once a new stack appears. */
static void look_at_new_modules(void)
{
    static _Atomic uint64_t loads_seen;
    uint64_t loads = modules_load_count();
    if (loads == atomic_load(&loads_seen))
        return;
    python_detect();
    Module nccl;
    if (!recorder_is_dry() && module_exporting("ncclAllReduce", &nccl))
        recorder_caveat(CAVEAT_NCCL, 0,
                        "NCCL is loaded: if its collectives ran, the data that their kernels moved "
                        "is in no total");
    atomic_store(&loads_seen, loads);
}

static __attribute__((noinline)) uint32_t define_stack(RawStack *stack, InternKey native_key,
                                                       uint16_t flags)
{
    CallerState caller = caller_state_save();
    look_at_new_modules();
    stack->python = python_found();
    PythonCursor cursor = python_cursor(stack->python);
    stack->has_script = python_step(&cursor);
    InternKey key = with_script(native_key, stack->python, flags, &stack->elsewhere);

    StackBuffer buffer;
    StackRecord *record = memset(&buffer, 0, sizeof *record);
    record->flags = flags;
    add_native_frames(record, stack);
    key.low -= stack->elsewhere; /* The Python thread may move on before it is described. */
    add_script_frames(record, stack);
    key.low += stack->elsewhere;
    if (stack->native_count == 0)
        recorder_caveat(CAVEAT_STACKS_UNAVAILABLE, 0,
                        "stacks could not be unwound, so calls have no line; install libunwind");
    size_t size = sizeof *record + record->frame_count * sizeof(StackFrame);
    uint32_t id = intern_record(RECORD_STACK, record, size, &record->id);
    intern_alias(RECORD_STACK, key, id);
    caller_state_restore(caller);
    return id;
}

static __attribute__((noinline)) uint32_t unwind(StackPlace place, uint16_t flags, bool is_known)
{
    int saved_errno = errno;
    RawStack stack;
    stack.native_count =
        unwinder_backtrace(stack.addresses, SPOOL_MAX_FRAMES, place.generation != 0);
    InternKey key =
        intern_key(stack.addresses, stack.native_count * sizeof(uintptr_t), place.generation);
    if (!is_known)
        recent_stacks_offer(place, stack.addresses, stack.native_count, key);
    uint32_t id = find_stack(key, flags);
    if (id == 0)
        id = define_stack(&stack, key, flags);
    errno = saved_errno;
    return id;
}

uint32_t recorder_stack(uint16_t flags)
{
    if (!spool_is_open())
        return 0;
    StackPlace place = {__builtin_frame_address(0), (uintptr_t)__builtin_return_address(0),
                        modules_generation()};
    InternKey key;
    bool is_known = recent_stacks_find(place, &key);
    uint32_t id = is_known ? find_stack(key, flags) : 0;
    return id != 0 ? id : unwind(place, flags, is_known);
}
