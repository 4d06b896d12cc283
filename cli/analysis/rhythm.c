/* A level is all the tallies that come steadily and equally often. Nested loops give several
 * levels, and one of them is the step: the one that most stacks share, or one around it. */
#include "analysis/rhythm.h"

#include "base/kinds.h"
#include "store/facts.h"

enum {
    MOST_LOOPS = 16,
    LEAST_LOOP_PARTS = 5, /* A second loop counts if it does this fraction of the first's work. */
    CHECKPOINT_PERIOD = 10,
    MOST_PACKING_KERNELS = 3,
    SLOW_FACTOR = 2,
    LONG_SLOW_FACTOR = 4, /* A solver's early steps may be a few times as long as later ones. */
    VERY_SLOW_FACTOR = 10,
    ALWAYS_CHECKED_STEPS = 3,
};

typedef struct {
    Measure rounds;
    guint stacks, launchers;
    bool is_marked, has_close_call, has_upload, has_download, moves_much, reads_scalar, varies;
    const Rhythm *closer; /* This tally comes last. */
    int64_t last_stack_id;
} Level;

typedef struct {
    Measure steps;
    const Rhythm *closer;
    Point first, last;
} Loop;

static uint64_t overlap(const Rhythm *rhythm, Point first, Point last)
{
    uint64_t from = MAX(rhythm->first.event, first.event), to = MIN(rhythm->last.event, last.event);
    return to > from ? to - from : 0;
}

static bool lies_mostly_in(const Rhythm *rhythm, Point first, Point last)
{
    return overlap(rhythm, first, last) * 2 > rhythm->last.event - rhythm->first.event;
}

static const Loop *loop_around(const GArray *loops, const Rhythm *rhythm)
{
    for (guint i = 0; i < loops->len; i++) {
        const Loop *loop = &g_array_index(loops, Loop, i);
        if (lies_mostly_in(rhythm, loop->first, loop->last))
            return loop;
    }
    return NULL;
}

static bool is_candidate(const Rhythm *rhythm, const GArray *loops)
{
    bool is_taken = false;
    for (guint i = 0; i < loops->len; i++) {
        const Loop *loop = &g_array_index(loops, Loop, i);
        is_taken |= overlap(rhythm, loop->first, loop->last) > 0;
    }
    return rhythm->rounds >= LEAST_ROUNDS && !rhythm->is_tuning && rhythm->steady_work > 0 &&
           !is_taken;
}

static int most_rounds_first(const void *left, const void *right)
{
    const Rhythm *a = *(Rhythm *const *)left, *b = *(Rhythm *const *)right;
    return a->rounds != b->rounds ? (a->rounds < b->rounds) - (a->rounds > b->rounds)
                                  : (a->stack_id > b->stack_id) - (a->stack_id < b->stack_id);
}

static void add_to_level(Level *level, const Rhythm *rhythm)
{
    bool is_buffer = rhythm->bytes / rhythm->count > SCALAR_BYTES;
    level->stacks += level->closer == NULL || rhythm->stack_id != level->last_stack_id;
    level->last_stack_id = rhythm->stack_id;
    level->launchers += rhythm->kind == KIND_LAUNCH;
    level->is_marked |= rhythm_mostly(rhythm, rhythm->marked_rounds);
    level->has_close_call |= rhythm_mostly(rhythm, rhythm->close_rounds);
    level->has_upload |= rhythm->kind == KIND_H2D && is_buffer;
    level->has_download |= rhythm->kind == KIND_D2H && is_buffer;
    level->moves_much |=
        call_kind_crosses_bus(rhythm->kind) && rhythm->bytes / rhythm->rounds > TINY_COPY_BYTES;
    level->reads_scalar |= rhythm->kind == KIND_D2H && !is_buffer;
    level->varies |= rhythm->changes > rhythm->rounds / 4;
    if (level->closer == NULL || rhythm->last.event > level->closer->last.event)
        level->closer = rhythm;
}

/* Returns the levels from the innermost outwards. */
static GArray *levels_of(GPtrArray *members)
{
    GArray *levels = g_array_new(FALSE, TRUE, sizeof(Level));
    g_ptr_array_sort(members, most_rounds_first);
    for (guint i = 0; i < members->len; i++) {
        const Rhythm *rhythm = members->pdata[i];
        if (i == 0 || rhythm->rounds != ((const Rhythm *)members->pdata[i - 1])->rounds)
            g_array_set_size(levels, levels->len + 1);
        Level *level = &g_array_index(levels, Level, levels->len - 1);
        level->rounds = rhythm->rounds;
        add_to_level(level, rhythm);
    }
    return levels;
}

/* A checkpoint only goes out, after many steps. It may have a few kernels of its own. */
static bool is_checkpoint(const Level *level, const Level *innermost)
{
    return level->has_download && !level->has_upload && level->launchers <= MOST_PACKING_KERNELS &&
           innermost->rounds >=
               level->rounds * (level->has_close_call ? CHECKPOINT_PERIOD : MOST_STAGES + 1);
}

static bool is_the_step(const Level *outer, const Level *inner, const Level *commonest)
{
    if (outer->rounds * 3 / 2 > inner->rounds)
        return false;
    bool has_stages =
        outer->has_close_call && commonest->rounds < outer->rounds * CHECKPOINT_PERIOD;
    bool holds_solve = inner->reads_scalar && outer->varies && outer->launchers >= 2;
    /* A model's layers repeat within a step, and the rest of the step is a good part of the code.
     */
    bool holds_layers = outer->reads_scalar && !inner->reads_scalar && outer->launchers >= 8;
    bool exchanges =
        outer->has_upload && outer->has_download && (!inner->reads_scalar || outer->moves_much);
    return has_stages || holds_solve || holds_layers || exchanges;
}

static const Level *step_level(const GArray *levels)
{
    const Level *all = &g_array_index(levels, Level, 0), *commonest = all, *marked = NULL;
    for (const Level *level = all; level < all + levels->len; level++) {
        if (level->stacks > commonest->stacks && !is_checkpoint(level, all))
            commonest = level;
        if (level->is_marked && (marked == NULL || level->stacks > marked->stacks))
            marked = level;
    }
    const Level *step = commonest;
    for (const Level *outer = step + 1; outer < all + levels->len; outer++)
        step = is_the_step(outer, step, commonest) ? outer : step;
    return marked != NULL ? marked : step;
}

/* Finds the loop that does the most work outside those found. Returns its work, or 0 for none. */
static uint64_t find_loop(const GPtrArray *rhythms, const GArray *loops, Loop *loop)
{
    const Rhythm *best = NULL;
    for (guint i = 0; i < rhythms->len; i++) {
        const Rhythm *rhythm = rhythms->pdata[i];
        if (is_candidate(rhythm, loops) &&
            (best == NULL || rhythm->steady_work > best->steady_work))
            best = rhythm;
    }
    if (best == NULL)
        return 0;
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    for (guint i = 0; i < rhythms->len; i++) {
        Rhythm *rhythm = rhythms->pdata[i];
        if (is_candidate(rhythm, loops) && rhythm->steady_work * 5 >= best->steady_work * 2 &&
            (rhythm == best || lies_mostly_in(rhythm, best->first, best->last)))
            g_ptr_array_add(members, rhythm);
    }
    g_autoptr(GArray) levels = levels_of(members);
    const Level *step = step_level(levels);
    *loop = (Loop){step->rounds, step->closer, step->closer->first, step->closer->last};
    /* The first and the last step may reach a step's length beyond the level's own calls. */
    uint64_t reach = (loop->last.event - loop->first.event) / (uint64_t)(step->rounds - 1) * 2;
    for (guint i = 0; i < rhythms->len; i++) {
        const Rhythm *rhythm = rhythms->pdata[i];
        if (rhythm->rounds < step->rounds || rhythm->is_tuning ||
            !lies_mostly_in(rhythm, step->closer->first, step->closer->last))
            continue;
        if (rhythm->first.event < loop->first.event &&
            rhythm->first.event + reach >= step->closer->first.event)
            loop->first = rhythm->first;
        if (rhythm->last.event <= step->closer->last.event + reach) {
            loop->last.event = MAX(loop->last.event, rhythm->last.event);
            loop->last.time_ns = MAX(loop->last.time_ns, rhythm->last.time_ns);
        }
    }
    return best->steady_work;
}

/* Returns how many times as long as usual the steps up to a kept end must take to be set-up. */
static double slow_factor(int index, bool follows_slow)
{
    if (index >= EARLY_ROUNDS)
        return follows_slow ? LONG_SLOW_FACTOR : INFINITY;
    return follows_slow || index < ALWAYS_CHECKED_STEPS ? SLOW_FACTOR : VERY_SLOW_FACTOR;
}

/* Compilation, tuning and lazy loading make the first steps slow. Returns how many of the kept ends
 * those steps cover. */
static int count_slow_ends(const Loop *loop)
{
    const Point *ends = loop->closer->round_ends;
    int settled = 0, slow = 0;
    while (settled + 1 < KEPT_ENDS && rounds_at_end(settled + 1) <= loop->steps / 2 + 1)
        settled++;
    if (loop->first.time_ns == 0 || ends[settled].time_ns == 0)
        return 0;
    double usual_ns = ((double)(int64_t)(loop->closer->last.time_ns - ends[settled].time_ns)) /
                      (double)(loop->steps - rounds_at_end(settled));
    for (int i = 0; usual_ns > 0 && i < settled; i++) {
        uint64_t start_ns = i > 0 ? ends[i - 1].time_ns : loop->first.time_ns;
        double steps = (double)(rounds_at_end(i) - rounds_at_end(i - 1));
        double factor = (double)(int64_t)(ends[i].time_ns - start_ns) / steps / usual_ns;
        if (start_ns != 0 && factor > slow_factor(i, i == slow))
            slow = i + 1;
    }
    return slow;
}

/* Returns on how many steps the calls come, or 0 if they miss many. A call that is in no loop that
 * counts has only its neighbours to go by. */
static Measure steps_of(const Rhythm *rhythm, const Loop *loop)
{
    bool is_close = rhythm_mostly(rhythm, MAX(rhythm->close_rounds, rhythm->marked_rounds));
    if (loop == NULL || rhythm->rounds < LEAST_ROUNDS)
        return is_close ? rhythm->rounds : 0;
    double steps = (double)loop->steps * (double)overlap(rhythm, loop->first, loop->last) /
                   (double)(loop->last.event - loop->first.event);
    bool keeps_step =
        rhythm->rounds >= loop->steps - loop->steps / 4 && rhythm->rounds <= loop->steps + 1;
    if (!keeps_step && !(is_close && (double)rhythm->rounds >= steps * 0.75))
        return 0;
    return MIN(rhythm->rounds, steps > (double)loop->steps * 0.75
                                   ? loop->steps
                                   : MAX((Measure)ceil(steps), LEAST_ROUNDS));
}

MainLoop rhythms_find_loops(const GPtrArray *rhythms)
{
    g_autoptr(GArray) loops = g_array_new(FALSE, FALSE, sizeof(Loop));
    Loop loop, earliest = {0};
    Point last = {0};
    MainLoop main_loop = {0};
    for (uint64_t work, most_work = 0;
         loops->len < MOST_LOOPS &&
         (work = find_loop(rhythms, loops, &loop)) > most_work / LEAST_LOOP_PARTS;) {
        most_work = MAX(most_work, work);
        earliest = loops->len == 0 || loop.first.event < earliest.first.event ? loop : earliest;
        last = loop.last.event > last.event ? loop.last : last;
        main_loop.steps += loop.steps;
        g_array_append_val(loops, loop);
    }
    Point first = earliest.first;
    const int slow_ends = loops->len > 0 ? count_slow_ends(&earliest) : 0;
    if (slow_ends > 0) {
        main_loop.slow_steps = rounds_at_end(slow_ends - 1);
        first = earliest.closer->round_ends[slow_ends - 1];
        first.event++;
        main_loop.steps -= main_loop.slow_steps;
    }
    if (first.time_ns != 0 && last.time_ns > first.time_ns)
        main_loop.time = (Interval){first.time_ns, last.time_ns};
    for (guint i = 0; i < rhythms->len; i++) {
        const Rhythm *rhythm = rhythms->pdata[i];
        uint64_t from = rhythm->first.event, to = rhythm->last.event;
        rhythm->tally->rounds = rhythm->rounds;
        rhythm->tally->steps = steps_of(rhythm, loop_around(loops, rhythm));
        rhythm->tally->loop_count = loops->len == 0
                                        ? 0
                                        : count_before(rhythm->count, from, to, last.event + 1) -
                                              count_before(rhythm->count, from, to, first.event);
    }
    return main_loop;
}
