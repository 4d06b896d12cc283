/* Turns a thread's stack into an id. Only a new stack is described and written. */
#include "recorder.h"

#include "intern.h"
#include "modules.h"
#include "paths.h"
#include "python_elsewhere.h"
#include "recent_stacks.h"
#include "snapshots.h"
#include "spool.h"
#include "thread.h"
#include "unwinder.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>

#define FREE_SAMPLED_STACKS 8192U
#define SAMPLES_FOR_A_STACK 256U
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
    return is_in_program_entry(address) ||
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
    if (!stack->has_script || stack->python == NULL)
        return stack->native_count;
    size_t count = first_in(stack, stack->python->evaluator);
    return count < stack->native_count ? count : first_in(stack, stack->python->module);
}

static bool is_left_out(const RawStack *stack, const Module *module)
{
    return range_holds(module->range, (uintptr_t)recorder_stack) ||
           range_holds(module->range, getauxval(AT_SYSINFO_EHDR)) ||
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

static InternKey with_script(InternKey key, const RawStack *stack, uint16_t flags)
{
    return (InternKey){key.low + python_digest(stack->python) + stack->elsewhere + flags, key.high};
}

/* A library that has just been loaded matters only once a new stack appears. */
static void look_at_new_modules(void)
{
    static _Atomic uint64_t loads_seen;
    uint64_t loads = modules_load_count();
    if (loads == atomic_load(&loads_seen))
        return;
    python_detect();
    atomic_store(&loads_seen, loads);
}

static uint32_t write_stack(StackRecord *record, InternKey key)
{
    size_t size = sizeof *record + record->frame_count * sizeof(StackFrame);
    uint32_t id = intern_record(RECORD_STACK, record, size, &record->id);
    intern_alias(RECORD_STACK, key, id);
    return id;
}

static __attribute__((noinline)) uint32_t define_stack(RawStack *stack, InternKey native_key,
                                                       uint16_t flags)
{
    CallerState caller = caller_state_save();
    look_at_new_modules();
    stack->python = python_found();
    PythonCursor cursor = python_cursor(stack->python);
    python_note_outermost(cursor);
    stack->has_script = python_step(&cursor);
    stack->elsewhere = stack->python != NULL ? python_elsewhere_digest(stack->python) : 0;

    StackBuffer buffer;
    StackRecord *record = memset(&buffer, 0, sizeof *record);
    record->flags = flags;
    add_native_frames(record, stack);
    add_script_frames(record, stack);
    if (stack->native_count == 0)
        recorder_caveat(CAVEAT_STACKS_UNAVAILABLE, 0,
                        "stacks could not be unwound, so calls have no line; install libunwind");
    uint32_t id = write_stack(record, with_script(native_key, stack, flags));
    caller_state_restore(caller);
    return id;
}

/* Under a script, only the frames up to its evaluator's tell stacks apart. */
static void learn_native_frames(RecentStack *known, const StackPlace *place, const RawStack *stack)
{
    const size_t before_script = count_before_script(stack);
    const size_t wanted = before_script + (before_script < stack->native_count);
    known->native_key = intern_key(stack->addresses, wanted * sizeof(uintptr_t), place->generation);
    known->layout = recent_stacks_learn(place, stack->addresses, stack->native_count, wanted,
                                        known->native_key);
}

static SELDOM uint32_t find_slowly(StackPlace *place, RecentStack known, uint16_t flags,
                                   uint64_t elsewhere)
{
    int saved_errno = errno;
    RawStack stack;
    stack.python = python_found();
    stack.has_script = place->has_script;
    stack.elsewhere = elsewhere;
    const bool has_key = known.layout != 0;
    if (has_key)
        known.id = intern_find(RECORD_STACK, with_script(known.native_key, &stack, flags));
    if (known.id == 0)
        stack.native_count =
            unwinder_backtrace(stack.addresses, SPOOL_MAX_FRAMES, place->generation != 0);
    if (!has_key) {
        learn_native_frames(&known, place, &stack);
        known.id = intern_find(RECORD_STACK, with_script(known.native_key, &stack, flags));
    }
    if (known.id == 0)
        known.id = define_stack(&stack, known.native_key, flags);
    place->script += stack.elsewhere - elsewhere; /* The Python thread may have moved on. */
    recent_stacks_remember(place, known);
    errno = saved_errno;
    return known.id;
}

static HOT_PATH __attribute__((noinline)) uint32_t find(StackPlace *place, uint16_t flags,
                                                        uint64_t elsewhere)
{
    const RecentStack known = recent_stacks_find(place);
    return known.id != 0 ? known.id : find_slowly(place, known, flags, elsewhere);
}

HOT_PATH __attribute__((noinline)) uint32_t recorder_stack(uint16_t flags)
{
    if (RARELY(!spool_is_open()))
        return 0;
    const Python *python = python_found();
    const uint64_t script = USUALLY(python != NULL) ? python_quick_digest(python) : 0;
    const uint64_t elsewhere = USUALLY(python != NULL) ? python_elsewhere_digest(python) : 0;
    StackPlace place = {__builtin_frame_address(0), (uintptr_t)__builtin_return_address(0),
                        modules_generation(), script != 0, script + elsewhere + flags};
    const uint32_t id = recent_stacks_guess(&place);
    return USUALLY(id != 0) ? id : find(&place, flags, elsewhere);
}

/* Samples find new stacks for ever, and each stays in the capture. After the first few thousand,
 * only a stack that comes often is likely to be described. */
static bool needs_describing(InternKey key, uint32_t *id)
{
    static uint64_t samples, described;
    *id = intern_find(RECORD_STACK, key);
    const bool is_allowed = described < FREE_SAMPLED_STACKS + ++samples / SAMPLES_FOR_A_STACK;
    described += *id == 0 && is_allowed;
    return *id == 0 && is_allowed;
}

uint32_t recorder_sampled_stack(Snapshot *snapshot)
{
    RawStack stack = {0};
    stack.native_count = snapshot_trace(snapshot, stack.addresses);
    InternKey key =
        intern_key(stack.addresses, stack.native_count * sizeof(uintptr_t), modules_generation());
    key.low += STACK_SAMPLED;
    uint32_t known = 0;
    if (stack.native_count == 0 || !needs_describing(key, &known))
        return known;
    StackBuffer buffer = {.record.flags = STACK_SAMPLED};
    add_native_frames(&buffer.record, &stack);
    return write_stack(&buffer.record, key);
}

uint32_t recorder_sampled_script(const char *thread)
{
    const Python *python = python_found();
    if (python == NULL || !python->is_initialized())
        return 0;
    const InternKey key = {python_sample(python, thread), STACK_SAMPLED};
    uint32_t known = 0;
    if (key.low == 0 || !needs_describing(key, &known))
        return known;
    StackBuffer buffer = {.record.flags = STACK_SAMPLED};
    buffer.record.frame_count =
        (uint16_t)python_describe_sample(python, buffer.record.frames, SPOOL_MAX_FRAMES);
    return buffer.record.frame_count > 0 ? write_stack(&buffer.record, key) : 0;
}
