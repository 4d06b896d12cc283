#include "results/path.h"

#include "answer_table.h"
#include "base/text.h"
#include "base/units.h"
#include "lines/pairing.h"
#include "store/caveats.h"

enum {
    FEW_CALLS = 8
};

static const PlaceLine *line_at(const PathStep *step, guint depth)
{
    return &g_array_index(step->lines, PlaceLine, depth);
}

/* What the source says of the values that some lines fetch. */
typedef struct {
    FlowAnswer in_loop;
    bool is_tested;
} Steering;

static Steering steering_of(SourceFlow *flow, const GArray *lines, bool is_download)
{
    FlowAnswer in_loop = lines->len > 0 ? FLOW_NO : FLOW_UNKNOWN;
    ValueTrail trail = {.is_fetched = is_download};
    for (guint i = 0; i < lines->len; i++) {
        const Frame *frame = g_array_index(lines, PlaceLine, i).code.frame;
        in_loop = MAX(in_loop, source_flow_in_open_loop(flow, frame));
        source_flow_follow_value(flow, frame, &trail);
    }
    return (Steering){in_loop, trail.steers};
}

bool path_may_be_steered_by(SourceFlow *flow, const GArray *lines, Measure bytes)
{
    if (bytes > 0 && bytes <= STEERING_BYTES)
        return true;
    const Steering steering = steering_of(flow, lines, bytes > 0);
    return steering.is_tested || steering.in_loop != FLOW_NO;
}

/* With no source, any step that ran only a few times may be a loop that ended at once. */
static void doubt_loop(SourceFlow *flow, const PathStep *step, Store *store, const char *remedy)
{
    /* The dry run itself doubts a small read. */
    if (step->unseen_at == 0 || (step->unseen_bytes > 0 && step->unseen_bytes <= STEERING_BYTES))
        return;
    const Steering steering = steering_of(flow, step->lines, step->unseen_bytes > 0);
    const FlowAnswer in_loop = steering.in_loop;
    const bool is_tested = steering.is_tested;
    if (!is_tested && (in_loop == FLOW_NO || (in_loop == FLOW_UNKNOWN && step->count >= FEW_CALLS)))
        return;
    g_autofree char *cause =
        step->unseen_bytes > 0
            ? g_strdup_printf("the program reads back %s that a kernel may have written",
                              show_bytes(step->unseen_bytes).text)
            : g_strdup("after this wait the host may read what a kernel wrote into pinned or "
                       "managed memory");
    store_caveat(
        store, CAVEAT_RESULT_DEPENDENT, step->process_id, step->stack_id, "%s, %s. %s%s", cause,
        in_loop == FLOW_YES ? "in a loop that may test it"
        : is_tested
            ? "and later work depends on it"
            : "and with no source line here (-g) a dry run cannot see whether a loop tests it",
        remedy,
        step->unseen_bytes > DEFAULT_RESULT_BYTES ? ". Its values need --result-bytes" : "");
    store_caveat(store, CAVEAT_MAY_HAVE_COLLAPSED, step->process_id, step->stack_id,
                 "a dry run did not have these values. " COLLAPSE_WARNING);
}

void path_doubt_loops(const GPtrArray *live, Store *store)
{
    SourceFlow *flow = source_flow_new();
    for (guint i = 0; i < live->len; i++)
        doubt_loop(flow, live->pdata[i], store, SAVE_RESULTS_REMEDY);
    source_flow_free(flow);
}

typedef struct {
    LineKey key; /* This comes first, so that a partner is a StepKey too. */
    const PathStep *step;
    CodeLine lines[];
} StepKey;

static const PathStep *partner_of(const StepKey *key)
{
    return key->key.partner != NULL ? ((const StepKey *)key->key.partner)->step : NULL;
}

/* Returns a table from each process to its StepKeys. */
static GHashTable *keys_by_process(const GPtrArray *path)
{
    GHashTable *processes =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < path->len; i++) {
        PathStep *step = path->pdata[i];
        const guint depth = MAX(step->lines->len, 1);
        StepKey *key = g_malloc0(sizeof *key + depth * sizeof(CodeLine));
        key->step = step;
        key->key = (LineKey){step->kind, key->lines, depth, .figures = {step->count, step->bytes}};
        for (guint j = 0; j < step->lines->len; j++)
            key->lines[j] = line_at(step, j)->code;
        if (!g_hash_table_contains(processes, &step->process))
            g_hash_table_insert(processes, &step->process, g_ptr_array_new_with_free_func(g_free));
        g_ptr_array_add(g_hash_table_lookup(processes, &step->process), key);
    }
    return processes;
}

typedef struct {
    SourceFlow *flow;
    GHashTable *files; /* A file's name gives one of the running program's frames in it. */
    Store *store;
    bool is_whole;
    PathVerdict verdict;
} Comparison;

static FlowAnswer is_still_written(const Comparison *comparison, const PathStep *saved)
{
    FlowAnswer answer = FLOW_UNKNOWN;
    for (guint i = 0; i < saved->lines->len; i++) {
        const PlaceLine *line = line_at(saved, i);
        const Frame *frame = g_hash_table_lookup(comparison->files, line->code.file);
        const FlowAnswer here = source_flow_still_has(comparison->flow, frame, line->mark);
        if (here == FLOW_NO)
            return FLOW_NO;
        answer = MAX(answer, here);
    }
    return answer;
}

static Measure missing_calls(const StepKey *saved)
{
    const PathStep *now = partner_of(saved);
    if (saved->step->kind == KIND_SYNC || saved->key.is_regrouped)
        return 0;
    return MAX(0, saved->step->count - (now != NULL ? now->count : 0));
}

/* How far one process, or one test, is known to have kept to the saved path. */
typedef struct {
    Measure horizon;        /* Calls that the saved run made after this one are in doubt. */
    const PathStep *unseen; /* This live step set the horizon, unless the run just ended there. */
    Measure lost_launches;  /* The run made this many fewer. */
} Progress;

static Progress progress_of(const GPtrArray *saved, const GPtrArray *live)
{
    Progress progress = {0};
    for (guint i = 0; i < saved->len; i++) {
        const StepKey *key = saved->pdata[i];
        if (missing_calls(key) == 0 && key->step->kind != KIND_SYNC)
            progress.horizon = MAX(progress.horizon, key->step->last);
        if (key->step->kind == KIND_LAUNCH)
            measure_add_to(&progress.lost_launches, key->step->count);
    }
    Measure reached = 0;
    for (guint i = 0; i < live->len; i++) {
        const StepKey *key = live->pdata[i];
        if (key->step->kind == KIND_LAUNCH)
            progress.lost_launches -= key->step->count;
        if (progress.unseen != NULL)
            continue;
        if (partner_of(key) != NULL)
            reached = partner_of(key)->first;
        if (key->step->unseen_at != 0) {
            progress.unseen = key->step;
            progress.horizon = MIN(progress.horizon, reached);
        }
    }
    return progress;
}

/* Calls that a commit removed are no departure, and the source tells those from calls that were not
 * reached. With no source, only lost launches count, since removing copies is the aim. */
static bool has_departed(const Comparison *comparison, const StepKey *saved, Progress progress)
{
    const PathStep *step = saved->step;
    const Measure missing = missing_calls(saved);
    const bool is_launch = step->kind == KIND_LAUNCH, is_reached = missing < step->count;
    if (missing == 0)
        return false;
    /* A clock can end a loop too. */
    if (step->last <= progress.horizon)
        return is_launch && is_reached && missing >= FEW_CALLS && missing > step->count / 2 &&
               is_still_written(comparison, step) != FLOW_NO;
    if (is_reached && step->kind == KIND_D2H)
        return true;
    const FlowAnswer is_written = is_still_written(comparison, step);
    if (is_written != FLOW_UNKNOWN)
        return is_written == FLOW_YES;
    if (is_reached)
        return true;
    return is_launch && progress.lost_launches >= (progress.unseen != NULL ? 1 : FEW_CALLS);
}

static char *departure_text(const StepKey *saved, Progress progress)
{
    const PathStep *step = saved->step;
    g_autofree char *name = lines_name(step->lines, 0);
    const char *calls = step->kind == KIND_LAUNCH ? (step->count == 1 ? "launch" : "launches")
                                                  : (step->count == 1 ? "copy" : "copies");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "the run made %s of the %s %s saved at %s",
                    show_count(step->count - missing_calls(saved)).text,
                    show_count(step->count).text, calls, name);
    if (progress.unseen != NULL && step->last > progress.horizon) {
        g_autofree char *unseen = lines_name(progress.unseen->lines, 0);
        g_string_append_printf(text,
                               ", after values at %s that the results lack (--result-bytes saves "
                               "larger ones)",
                               unseen);
    }
    return g_string_free(text, FALSE);
}

static void compare_process(Comparison *comparison, const GPtrArray *saved, const GPtrArray *live)
{
    PathVerdict *verdict = &comparison->verdict;
    lines_pair(saved, live, true);
    const Progress progress = progress_of(saved, live);
    for (guint i = 0; i < saved->len; i++) {
        const StepKey *key = saved->pdata[i];
        const PathStep *now = partner_of(key);
        verdict->has_new_counts |=
            now != NULL && !key->key.is_regrouped && now->count != key->step->count;
        verdict->did_everything &=
            missing_calls(key) == 0 || is_still_written(comparison, key->step) == FLOW_NO;
        if (verdict->departure == NULL && has_departed(comparison, key, progress)) {
            verdict->departure = departure_text(key, progress);
            verdict->blame = progress.unseen != NULL ? progress.unseen : now;
        }
    }
    const PathStep *last = NULL;
    for (guint i = 0; i < live->len; i++) {
        const StepKey *key = live->pdata[i];
        if (comparison->is_whole && key->key.partner == NULL)
            doubt_loop(comparison->flow, key->step, comparison->store,
                       "The saved results do not have this call; save them again on a GPU");
        if (last == NULL || key->step->last > last->last)
            last = key->step;
    }
    verdict->did_everything &= last != NULL && last->lines->len > 0;
    for (guint i = 0; last != NULL && verdict->did_everything && i < last->lines->len; i++)
        verdict->did_everything =
            source_flow_has_work_after(comparison->flow, line_at(last, i)->code.frame) == FLOW_NO;
}

PathVerdict path_compare(SourceFlow *flow, const GPtrArray *saved, bool is_whole,
                         const GPtrArray *live, Store *store)
{
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < live->len; i++) {
        const PathStep *step = live->pdata[i];
        for (guint j = 0; j < step->lines->len; j++)
            g_hash_table_insert(files, (void *)line_at(step, j)->code.file,
                                (void *)line_at(step, j)->code.frame);
    }
    Comparison comparison = {flow, files, store, is_whole, {.did_everything = live->len > 0}};
    g_autoptr(GHashTable) then = keys_by_process(saved), now = keys_by_process(live);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, now);
    for (void *process, *keys; g_hash_table_iter_next(&each, &process, &keys);) {
        const GPtrArray *before = g_hash_table_lookup(then, process);
        compare_process(&comparison, before != NULL ? before : none, keys);
    }
    g_hash_table_iter_init(&each, then);
    for (void *process; g_hash_table_iter_next(&each, &process, NULL);)
        comparison.verdict.did_everything &= g_hash_table_contains(now, process);
    return comparison.verdict;
}
