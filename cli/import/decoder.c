#include "import/decoder.h"

#include "base/id_table.h"
#include "base/kinds.h"
#include "import/devices.h"
#include "import/runtime_frames.h"
#include "store/caveats.h"

#include <string.h>

enum {
    MOST_DEVICES = 256,
    USES_REMEMBERED = 4,
    FIRST_WRAPPED_SPOOL = 4, /* From here on, calls are described without CUPTI. */
};

/* No copy or kernel lasts a month, and no device's clock is a day from its call's. */
#define LONGEST_NS (UINT64_C(30) * 24 * 3600 * 1000000000)
#define CLOCK_SLACK_NS (UINT64_C(24) * 3600 * 1000000000)
#define LARGEST_BYTES (UINT64_C(1) << 56)

/* A stack, as the records of one function use it. */
typedef struct {
    const char *recorded_api;
    const char *api; /* This is the call as the user wrote it. */
    int64_t id;
    bool is_tuning, on_worker, in_optimizer, runs_no_script;
    bool is_unasked; /* The runtime made the call for its own purposes. */
} UsedStack;

typedef struct {
    /* One stack can end in different calls, where the function that made them jumped to them. */
    UsedStack uses[USES_REMEMBERED];
    unsigned use_count;
    RuntimeEntry entry;
    GSList *earlier_caveats; /* These arose before a cut, and count if the stack is used in it. */
    uint16_t flags, count;
    FrameKey frames[];
} DefinedStack;

typedef struct {
    LaunchShape shape;
    int64_t id;
} KnownShape;

typedef struct {
    uint64_t start, end, bias;
    CatalogModule *module;
} LoadedModule;

struct Decoder {
    RunContext *run;
    Catalog *catalog;
    int64_t process_id;
    bool simulated;
    bool hides_times; /* A run that only counts must not show that a window had the GPU timed. */
    bool is_in_cut;
    Analysis *analysis;
    Join *join;
    IdTable strings, modules, stacks;
    IdTable latest_shapes;    /* It holds each kernel's last KnownShape, by its name's id. */
    GArray *loaded;           /* LoadedModule, in the order of their definitions */
    GHashTable *fault_stacks; /* It finds a stack's id from the instruction that faulted. */
    DefinedDevice *devices[MOST_DEVICES];
    uint64_t latest_call_ns;
    const ResultListener *listener;
    const char *command;
    const char *test; /* This is the name of the test or fixture that is running, or NULL. */
    uint64_t test_range;
    const char *fault;
    DecodedProcess result;
};

static void free_stack(void *stack)
{
    if (stack != NULL)
        g_slist_free_full(((DefinedStack *)stack)->earlier_caveats, g_free);
    g_free(stack);
}

Decoder *decoder_new(RunContext *run, Catalog *catalog, int64_t process_id,
                     const SpoolProcess *process)
{
    Decoder *decoder = g_new(Decoder, 1);
    Analysis *analysis = analysis_begin(run, process_id);
    *decoder = (Decoder){.run = run,
                         .catalog = catalog,
                         .process_id = process_id,
                         .simulated = process->mode == MODE_DRY,
                         .hides_times = run->counts_only && process->version >= FIRST_WRAPPED_SPOOL,
                         .analysis = analysis,
                         .join = join_new(analysis, run, process->version >= FIRST_WRAPPED_SPOOL),
                         .strings = id_table_new(NULL),
                         .modules = id_table_new(NULL),
                         .stacks = id_table_new(free_stack),
                         .latest_shapes = id_table_new(g_free),
                         .loaded = g_array_new(FALSE, FALSE, sizeof(LoadedModule)),
                         .fault_stacks = g_hash_table_new(NULL, NULL),
                         .latest_call_ns = run->started_ns};
    return decoder;
}

void decoder_hand_results_to(Decoder *decoder, const ResultListener *listener, const char *command)
{
    decoder->listener = listener;
    decoder->command = command;
}

static bool require(Decoder *decoder, bool condition, const char *fault)
{
    if (!condition && decoder->fault == NULL)
        decoder->fault = fault;
    return decoder->fault == NULL;
}

static bool in_range(Decoder *decoder, bool condition)
{
    return require(decoder, condition, "a record holds an impossible value");
}

static inline void *defined(Decoder *decoder, IdTable *definitions, uint32_t id)
{
    if (id == 0)
        return NULL;
    void *definition = id_table_get(definitions, id);
    require(decoder, definition != NULL, "a record refers to something that was never defined");
    return definition;
}

static const char *text_of(Decoder *decoder, uint32_t id)
{
    return defined(decoder, &decoder->strings, id);
}

static const char *text_or(Decoder *decoder, uint32_t id, const char *otherwise)
{
    const char *text = text_of(decoder, id);
    return text != NULL ? text : catalog_text(decoder->catalog, otherwise);
}

static UsedStack first_use(Decoder *decoder, const DefinedStack *stack, StackUse use)
{
    UsedStack used = {.recorded_api = use.api};
    const RuntimeEntry *entry = &stack->entry;
    if (entry->found && use.api != NULL) {
        use.api = entry->name != NULL ? entry->name
                                      : catalog_text(decoder->catalog, runtime_name_for(use.api));
        used.is_unasked = runtime_calls_unasked(used.recorded_api, use.api);
    }
    used.api = use.api;
    used.id = catalog_stack(decoder->catalog, stack->frames + entry->depth,
                            stack->count - entry->depth, stack->flags, use);
    used.is_tuning = catalog_is_tuning(decoder->catalog, used.id);
    used.in_optimizer = catalog_is_in_optimizer(decoder->catalog, used.id);
    used.runs_no_script = (stack->flags & STACK_NO_SCRIPT) != 0;
    used.on_worker = catalog_is_on_worker(decoder->catalog, used.id);
    return used;
}

static UsedStack use_stack(Decoder *decoder, uint32_t id, StackUse use)
{
    DefinedStack *stack = defined(decoder, &decoder->stacks, id);
    if (stack == NULL)
        return (UsedStack){.api = use.api};
    for (unsigned i = 0; i < MIN(stack->use_count, USES_REMEMBERED); i++) {
        if (stack->uses[i].recorded_api == use.api)
            return stack->uses[i];
    }
    return stack->uses[stack->use_count++ % USES_REMEMBERED] = first_use(decoder, stack, use);
}

static int64_t shape_id_of(Decoder *decoder, const LaunchShape *shape)
{
    KnownShape *latest = id_table_obtain(&decoder->latest_shapes, shape->kernel, sizeof *latest);
    if (latest->id == 0 || memcmp(&latest->shape, shape, sizeof *shape) != 0) {
        const char *symbol = text_or(decoder, shape->kernel, "(unnamed kernel)");
        *latest = (KnownShape){*shape, catalog_shape(decoder->catalog, symbol, shape)};
    }
    return latest->id;
}

static DefinedDevice *device_at(Decoder *decoder, uint32_t ordinal)
{
    if (!in_range(decoder, ordinal < MOST_DEVICES))
        ordinal = 0;
    if (decoder->devices[ordinal] == NULL)
        decoder->devices[ordinal] = g_new0(DefinedDevice, 1);
    return decoder->devices[ordinal];
}

/* Only the devices that are used get a row. */
static int64_t device_id_of(Decoder *decoder, uint32_t ordinal)
{
    DefinedDevice *device = device_at(decoder, ordinal);
    if (device->id == 0)
        device->id = store_next_id(decoder->run->store, "devices");
    return device->id;
}

/* A bad time makes an event untimed; it never loses its bytes. */
static Interval interval_of(const Decoder *decoder, uint64_t start_ns, uint64_t end_ns)
{
    bool sound = !decoder->simulated && start_ns != 0 && start_ns <= end_ns &&
                 end_ns <= INT64_MAX && end_ns - start_ns < LONGEST_NS;
    return sound ? (Interval){start_ns, end_ns} : (Interval){0, 0};
}

static Interval device_interval_of(const Decoder *decoder, uint64_t start_ns, uint64_t end_ns)
{
    Interval interval = interval_of(decoder, start_ns, end_ns);
    bool near_the_run = interval.start_ns + CLOCK_SLACK_NS > decoder->run->started_ns &&
                        interval.start_ns < decoder->latest_call_ns + LONGEST_NS;
    return near_the_run && !decoder->hides_times ? interval : (Interval){0, 0};
}

static void take_string(Decoder *decoder, const void *record)
{
    const StringRecord *string = record;
    if (!in_range(decoder, string->length <= string->header.size - sizeof *string))
        return;
    g_autofree char *text = g_strndup(string->text, string->length);
    id_table_set(&decoder->strings, string->id, (void *)catalog_text(decoder->catalog, text));
}

static void take_module(Decoder *decoder, const void *record)
{
    const ModuleRecord *module = record;
    const char *path = text_or(decoder, module->path, "(unknown)");
    if (!in_range(decoder, module->build_id_length <= sizeof module->build_id))
        return;
    const LoadedModule loaded = {module->start, module->end, module->bias,
                                 catalog_module(decoder->catalog, path, module)};
    id_table_set(&decoder->modules, module->id, loaded.module);
    g_array_append_val(decoder->loaded, loaded);
    g_hash_table_remove_all(decoder->fault_stacks);
}

static void take_stack(Decoder *decoder, const void *record)
{
    const StackRecord *stack = record;
    if (!in_range(decoder,
                  sizeof *stack + stack->frame_count * sizeof(StackFrame) <= stack->header.size))
        return;
    DefinedStack *kept = g_malloc0(sizeof *kept + stack->frame_count * sizeof(FrameKey));
    kept->flags = stack->flags;
    for (size_t i = 0; i < stack->frame_count; i++) {
        const StackFrame *frame = &stack->frames[i];
        FrameKey key = {.module = defined(decoder, &decoder->modules, frame->module),
                        .address = frame->address};
        if (key.module == NULL)
            key = (FrameKey){NULL, frame->line, text_of(decoder, frame->file),
                             text_of(decoder, frame->function), frame->address == FRAME_INFERRED};
        /* Code made at run time is in no file, and has nothing to tell. */
        if (key.module != NULL || key.file != NULL)
            kept->frames[kept->count++] = key;
    }
    if (kept->flags & STACK_UNDER_RUNTIME) {
        kept->entry = catalog_runtime_entry(decoder->catalog, kept->frames, kept->count);
        kept->flags &= (uint16_t)~STACK_UNDER_RUNTIME;
        kept->flags |= kept->entry.found ? STACK_VIA_RUNTIME : 0;
    }
    id_table_set(&decoder->stacks, stack->id, kept);
}

static void take_device(Decoder *decoder, const void *record)
{
    const DeviceRecord *described = record;
    DefinedDevice *device = device_at(decoder, described->ordinal);
    device->record = *described;
    device->name = text_of(decoder, described->name);
}

static void add_detail(Decoder *decoder, const CallRecord *call, Event *event)
{
    if (call->kind == KIND_LAUNCH) {
        const LaunchDetail *launch = &call->launch;
        in_range(decoder, launch->precision <= PRECISION_FP64);
        event->bytes = 0;
        event->shape_id = shape_id_of(decoder, &launch->shape);
        event->declared = launch->declared != 0;
        event->precision = (Precision)launch->precision;
        event->declared_flops = launch->declared_flops;
        event->declared_bytes = launch->declared_bytes;
    } else if (call->kind == KIND_ALLOC || call->kind == KIND_FREE || call->kind == KIND_RESET ||
               call->kind == KIND_PREFETCH) {
        event->context = call->memory.context;
        event->destination = call->memory.address;
        event->memory = (MemoryKind)call->memory.memory;
    } else if (call->kind == KIND_COLLECTIVE) {
        event->collective = call->collective;
    } else if (call_kind_is_copy(call->kind) || call->kind == KIND_MEMSET) {
        event->destination = call->copy.destination;
        event->source = call->copy.source;
        if (call->flags & CALL_STRIDED)
            event->rows =
                call->copy.rows > 0 ? measure_from_unsigned(call->copy.rows) : NOT_MEASURED;
        event->hash = call->copy.hash;
        event->content = call->copy.content;
        event->memory = (MemoryKind)call->copy.host_memory;
    }
}

static CallOrigin origin_of(const Decoder *decoder, int64_t stack_id, StackUse use)
{
    return (CallOrigin){.process_id = decoder->process_id,
                        .stack_id = stack_id,
                        .stack = catalog_stack_with_id(decoder->catalog, stack_id),
                        .api = use.api,
                        .kernel = use.kernel,
                        .test = decoder->test};
}

static void store_own_caveat(Decoder *decoder, const CaveatRecord *caveat)
{
    const char *message = text_or(decoder, caveat->message, "no cause was recorded");
    int64_t stack_id = use_stack(decoder, caveat->stack, (StackUse){0}).id;
    if (!in_range(decoder, caveat->kind < CAVEAT_END) ||
        (decoder->hides_times && caveat->kind == CAVEAT_COUNTS_ONLY))
        return;
    decoder->result.has_blocking_caveat |= caveat_kind_blocks(caveat->kind);
    decoder->result.explains_no_times |= caveat->kind == CAVEAT_COUNTS_ONLY;
    store_caveat(decoder->run->store, caveat->kind, decoder->process_id, stack_id, "%s", message);
}

/* A process gives each caveat once, however often its cause comes again. */
static void take_caveat(Decoder *decoder, const void *record)
{
    const CaveatRecord *caveat = record;
    DefinedStack *stack = defined(decoder, &decoder->stacks, caveat->stack);
    if (stack != NULL && run_is_cut(decoder->run) && !decoder->is_in_cut)
        stack->earlier_caveats =
            g_slist_append(stack->earlier_caveats, g_memdup2(caveat, sizeof *caveat));
    else
        store_own_caveat(decoder, caveat);
}

static void recall_caveats(Decoder *decoder, uint32_t stack_id)
{
    DefinedStack *stack = defined(decoder, &decoder->stacks, stack_id);
    if (stack == NULL)
        return;
    for (const GSList *link = stack->earlier_caveats; link != NULL; link = link->next)
        store_own_caveat(decoder, link->data);
    g_slist_free_full(g_steal_pointer(&stack->earlier_caveats), g_free);
}

/* Marks a call that is outside the cut. Returns false if only its id and times matter. */
static bool fit_to_cut(Decoder *decoder, CallRecord *call)
{
    const Interval cut = decoder->run->cut;
    if (call->flags & CALL_DEFINES_NODE)
        return true;
    if (call->start_ns >= cut.start_ns && call->start_ns < cut.end_ns) {
        recall_caveats(decoder, call->stack);
        return true;
    }
    call->flags |= CALL_OUTSIDE_WINDOW;
    if (call_kind_bounds_a_life(call->kind))
        return call->start_ns < cut.start_ns;
    const Event outside = {.kind = call->kind,
                           .flags = call->flags,
                           .time_ns = call->start_ns,
                           .host = interval_of(decoder, call->start_ns, call->end_ns)};
    join_call(decoder->join, &outside, call->correlation);
    return false;
}

static void take_call(Decoder *decoder, const void *record)
{
    const CallRecord *call = record;
    if (!in_range(decoder, call->kind >= KIND_H2D && call->kind < KIND_END))
        return;
    CallRecord fitted;
    if (run_is_cut(decoder->run)) {
        fitted = *call;
        call = &fitted;
        if (!fit_to_cut(decoder, &fitted))
            return;
    }
    const char *kernel =
        call->kind == KIND_LAUNCH ? text_of(decoder, call->launch.shape.kernel) : NULL;
    const StackUse use = {text_of(decoder, call->api), kernel};
    const UsedStack stack = use_stack(decoder, call->stack, use);
    if (call->start_ns != 0 && call->start_ns <= INT64_MAX)
        decoder->latest_call_ns = call->start_ns;
    Event event = {.kind = call->kind == KIND_SLOW && stack.is_unasked ? KIND_OTHER : call->kind,
                   .flags = call->flags,
                   .api = stack.api,
                   .error = text_of(decoder, call->error),
                   .stack_id = stack.id,
                   .is_tuning = stack.is_tuning,
                   .on_worker = stack.on_worker,
                   .in_optimizer = stack.in_optimizer,
                   .runs_no_script = stack.runs_no_script,
                   .kernel = kernel,
                   .device_id = device_id_of(decoder, call->device),
                   .thread = call->thread,
                   .stream = call->stream,
                   .count = 1,
                   .bytes = call->bytes,
                   .time_ns = decoder->latest_call_ns,
                   .host = interval_of(decoder, call->start_ns, call->end_ns)};
    add_detail(decoder, call, &event);
    /* Only its records tell the nodes of a graph that was timed. */
    if (decoder->hides_times && (call->flags & CALL_AWAITS_ACTIVITY) &&
        call->kind != KIND_GRAPH_LAUNCH)
        event.flags ^= CALL_AWAITS_ACTIVITY | CALL_UNTIMED;
    /* A node makes no call of its own, whether or not it is timed. */
    if ((call->flags & CALL_UNTIMED) && (call->flags & CALL_FROM_GRAPH)) {
        event.flags |= CALL_ASYNC;
        event.host = (Interval){0, 0};
        event.content = 0;
    }
    if (!in_range(decoder, event.memory < MEMORY_END &&
                               (event.error != NULL || event.bytes < LARGEST_BYTES)))
        return;
    decoder->result.saw_work |=
        !(call->flags & (CALL_OUTSIDE_WINDOW | CALL_DEFINES_NODE)) && !event_is_incidental(&event);
    if (decoder->listener != NULL && decoder->listener->take_call != NULL &&
        !(run_is_cut(decoder->run) && (call->flags & CALL_OUTSIDE_WINDOW))) {
        const CallEvent made = {origin_of(decoder, event.stack_id, use), call};
        decoder->listener->take_call(decoder->listener->self, &made);
    }
    join_call(decoder->join, &event, call->correlation);
}

static void take_activity(Decoder *decoder, const void *record)
{
    const ActivityRecord *activity = record;
    bool is_kernel = activity->kind == KIND_LAUNCH;
    if (!in_range(decoder, ((activity->kind >= KIND_H2D && activity->kind <= KIND_LAUNCH) ||
                            activity->kind == KIND_H2H) &&
                               activity->host_memory < MEMORY_END &&
                               activity->bytes < LARGEST_BYTES) ||
        (decoder->hides_times && activity->node == 0))
        return;
    Interval device = device_interval_of(decoder, activity->start_ns, activity->end_ns);
    Event work = {.kind = activity->kind,
                  .memory = activity->host_memory,
                  .device_id = device_id_of(decoder, activity->device),
                  .stream = activity->stream,
                  .count = MAX(activity->copies, 1),
                  .bytes = is_kernel ? 0 : activity->bytes,
                  .time_ns = device.end_ns != 0 ? device.start_ns : decoder->latest_call_ns,
                  .device = device,
                  .kernel = is_kernel ? text_of(decoder, activity->shape.kernel) : NULL,
                  .shape_id = is_kernel ? shape_id_of(decoder, &activity->shape) : 0};
    if (decoder->fault != NULL)
        return;
    decoder->result.saw_work |= !decoder->run->windowed;
    join_activity(decoder->join, &work, activity->correlation, activity->node);
}

static void take_result(Decoder *decoder, const void *record)
{
    const ResultRecord *result = record;
    if (!in_range(decoder, result->kind >= RESULT_READ && result->kind <= RESULT_QUESTION &&
                               result->length <= result->header.size - sizeof *result) ||
        decoder->listener == NULL || decoder->listener->take == NULL)
        return;
    const StackUse use = {text_of(decoder, result->api), text_of(decoder, result->kernel)};
    const int64_t stack_id = use_stack(decoder, result->stack, use).id;
    const ResultEvent event = {origin_of(decoder, stack_id, use), decoder->command, result};
    decoder->listener->take(decoder->listener->self, &event);
}

/* A fault has no callers. It is placed only in a module that the stack of some call has shown. */
static int64_t fault_stack_id(Decoder *decoder, uint64_t instruction)
{
    void *id = NULL;
    if (g_hash_table_lookup_extended(decoder->fault_stacks, GSIZE_TO_POINTER(instruction), NULL,
                                     &id))
        return (int64_t)GPOINTER_TO_SIZE(id);
    for (guint i = decoder->loaded->len; id == NULL && i-- > 0;) {
        const LoadedModule *loaded = &g_array_index(decoder->loaded, LoadedModule, i);
        /* A frame's address is a return address, which lies past its instruction. */
        const FrameKey frame = {.module = loaded->module,
                                .address = instruction - loaded->bias + 1};
        if (instruction >= loaded->start && instruction < loaded->end)
            id = GSIZE_TO_POINTER(
                catalog_stack(decoder->catalog, &frame, 1, STACK_CUT, (StackUse){0}));
    }
    g_hash_table_insert(decoder->fault_stacks, GSIZE_TO_POINTER(instruction), id);
    return (int64_t)GPOINTER_TO_SIZE(id);
}

static void complete_note(Decoder *decoder, Note *note)
{
    if (note->type == RECORD_RANGE) {
        in_range(decoder, note->range.action >= RANGE_PUSH && note->range.action <= RANGE_END);
        note->text = text_or(decoder, note->range.name, "");
        if (note->range.action == RANGE_START && strstr(note->text, "::") != NULL) {
            decoder->test = note->text;
            decoder->test_range = note->range.id;
        } else if (note->range.action == RANGE_END && note->range.id == decoder->test_range) {
            decoder->test = NULL;
        }
    } else if (note->type == RECORD_LABEL) {
        note->text = text_or(decoder, note->label.label, "");
    } else if (note->type == RECORD_MIGRATION) {
        MigrationRecord *migration = &note->migration;
        in_range(decoder, migration->kind >= MIGRATION_MEASURED &&
                              migration->kind <= MIGRATION_UNMEASURED &&
                              migration->amount < LARGEST_BYTES);
        Interval interval = device_interval_of(decoder, migration->start_ns, migration->end_ns);
        migration->start_ns = interval.start_ns;
        migration->end_ns = interval.end_ns;
        note->device_id = device_id_of(decoder, migration->device);
        note->stack_id = fault_stack_id(decoder, migration->instruction);
    } else if (note->type == RECORD_COUNTERS) {
        note->device_id = device_id_of(decoder, note->counters.device);
        note->shape_id = shape_id_of(decoder, &note->counters.shape);
    } else if (note->type == RECORD_SAMPLE) {
        in_range(decoder, note->sample.state < HOST_IN_CALL);
        note->sample.weight_ns = MIN(note->sample.weight_ns, LONGEST_NS);
        note->stack_id = use_stack(decoder, note->sample.stack, (StackUse){0}).id;
    } else if (note->type == RECORD_OVERHEAD) {
        Interval interval = interval_of(decoder, note->overhead.start_ns, note->overhead.end_ns);
        note->overhead.start_ns = interval.start_ns;
        note->overhead.end_ns = interval.end_ns;
    }
}

static bool is_after_cut(const Decoder *decoder, const Note *note)
{
    const uint64_t start_ns = note->type == RECORD_RANGE && note->range.action != RANGE_END
                                  ? note->range.time_ns
                              : note->type == RECORD_MIGRATION ? note->migration.start_ns
                              : note->type == RECORD_OVERHEAD  ? note->overhead.start_ns
                              : note->type == RECORD_SAMPLE    ? note->sample.time_ns
                                                               : 0;
    return run_is_cut(decoder->run) && start_ns >= decoder->run->cut.end_ns;
}

static void take_note(Decoder *decoder, const void *record)
{
    const RecordHeader *header = record;
    Note note = {.type = header->type};
    memcpy(&note.counters, record, MIN(header->size, sizeof note - offsetof(Note, counters)));
    complete_note(decoder, &note);
    const char *kernel = note.type == RECORD_LABEL ? text_of(decoder, note.label.kernel) : NULL;
    if (kernel != NULL)
        catalog_label_kernel(decoder->catalog, kernel, note.text);
    else if (decoder->fault == NULL && !is_after_cut(decoder, &note))
        join_note(decoder->join, &note);
}

static void skip(G_GNUC_UNUSED Decoder *decoder, G_GNUC_UNUSED const void *record)
{
}

static const struct {
    void (*take)(Decoder *decoder, const void *record);
    size_t bytes;
    size_t first_bytes; /* This was its size when the type was new. It never changes. */
} record_types[] = {
    [RECORD_STRING] = {take_string, sizeof(StringRecord), 16},
    [RECORD_MODULE] = {take_module, sizeof(ModuleRecord), 72},
    [RECORD_STACK] = {take_stack, sizeof(StackRecord), 16},
    [RECORD_DEVICE] = {take_device, sizeof(DeviceRecord), 112},
    [RECORD_CALL] = {take_call, sizeof(CallRecord), 120},
    [RECORD_ACTIVITY] = {take_activity, sizeof(ActivityRecord), 88},
    [RECORD_CAVEAT] = {take_caveat, sizeof(CaveatRecord), 24},
    [RECORD_RANGE] = {take_note, sizeof(RangeRecord), 40},
    [RECORD_LABEL] = {take_note, sizeof(LabelRecord), 24},
    [RECORD_CONTENT] = {take_note, sizeof(ContentRecord), 40},
    [RECORD_MIGRATION] = {take_note, sizeof(MigrationRecord), 56},
    [RECORD_COUNTERS] = {take_note, sizeof(CountersRecord), 120},
    [RECORD_OVERHEAD] = {take_note, sizeof(OverheadRecord), 24},
    [RECORD_TRACING] = {skip, 24, 24},
    [RECORD_RESULT] = {take_result, sizeof(ResultRecord), 48},
    [RECORD_SAMPLE] = {take_note, sizeof(SampleRecord), 40},
};

const char *decoder_take(Decoder *decoder, const RecordHeader *record)
{
    bool known =
        record->type < G_N_ELEMENTS(record_types) && record_types[record->type].take != NULL;
    if (!require(decoder, known, "a record is of no known type") ||
        !require(decoder, record->size >= record_types[record->type].first_bytes,
                 "a record is too short"))
        return decoder->fault;
    /* A record from before its type grew gets zeros for the newer fields. */
    size_t bytes = record_types[record->type].bytes;
    g_autofree RecordHeader *padded = NULL;
    if (record->size < bytes)
        padded = memcpy(g_malloc0(bytes), record, record->size);
    record_types[record->type].take(decoder, padded != NULL ? padded : record);
    return decoder->fault;
}

void decoder_enter_cut(Decoder *decoder)
{
    decoder->is_in_cut = true;
}

bool decoder_awaits_records(const Decoder *decoder)
{
    return join_awaits_records(decoder->join);
}

DecodedProcess decoder_finish(Decoder *decoder, bool complete)
{
    DecodedProcess result = decoder->result;
    result.losses = join_finish(decoder->join);
    result.counts_only = decoder->run->counts_only ||
                         (result.losses.untimed_calls > 0 && result.losses.timed_records == 0);
    analysis_finish(decoder->analysis, complete, result.counts_only);
    for (uint32_t ordinal = 0; ordinal < MOST_DEVICES; ordinal++) {
        if (decoder->devices[ordinal] != NULL && decoder->devices[ordinal]->id != 0)
            store_device(decoder->run->store, decoder->process_id, ordinal,
                         decoder->devices[ordinal]);
        g_free(decoder->devices[ordinal]);
    }
    id_table_clear(&decoder->strings);
    id_table_clear(&decoder->modules);
    g_array_unref(decoder->loaded);
    g_hash_table_unref(decoder->fault_stacks);
    id_table_clear(&decoder->stacks);
    id_table_clear(&decoder->latest_shapes);
    g_free(decoder);
    return result;
}
