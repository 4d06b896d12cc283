#include "results/claims.h"

#include <string.h>

enum {
    /* A call is tried against this many of the places that share one trait with it, on each side of
     * the first that is unclaimed. That keeps a replay linear. */
    MOST_TRIED = 16,

    /* Text outweighs any one trait, but not what and when together. */
    WEIGHT_SAME_TEXT = 7,
    WEIGHT_BUFFER = 4,
    WEIGHT_LIKE_TEXT = 3,
    WEIGHT_WORK = 2,
    WEIGHT_LAUNCHES = 2,
    WEIGHT_TURN = 2,
    SCORE_OF_SURE_FIT = 100
};

typedef enum {
    TRAIT_POSITION,
    TRAIT_TEXT,
    TRAIT_SHAPE,
    TRAIT_TURN,
    TRAIT_LAUNCHES,
    TRAIT_WHAT
} Trait;

/* Hashes of the texts of all a place's lines. They are 0 if any has no text. */
typedef struct {
    uint64_t whole, shape;
} Texts;

typedef struct {
    Claim *claim;
    Texts texts;
    uint64_t start;
    bool is_given;
} Saved;

/* The places that share a trait. */
typedef struct {
    uint64_t key;
    GArray *indexes;
    guint first_unclaimed;
} Bucket;

struct Claims {
    const GPtrArray *places;
    AnswerTable *table;
    const Trace *trace;
    Saved *saved;
    GHashTable *buckets;
    GHashTable *by_stack; /* Claimant */
    GPtrArray *claims, *claimants;
};

static const PlaceLine *line_at(const ResultPlace *place, guint depth)
{
    return &g_array_index(place->lines, PlaceLine, depth);
}

static Texts texts_of(const ResultPlace *place)
{
    return (Texts){lines_text_hash(place->lines, TEXT_WHOLE),
                   lines_text_hash(place->lines, TEXT_BUT_NAMES)};
}

/* A place with no context and no text is known only by its functions and line numbers. */
static uint64_t numbers_hash(const ResultPlace *place)
{
    uint64_t hash = 1;
    for (guint i = 0; i < place->lines->len; i++)
        hash = hash_add(hash_add_name(hash, line_at(place, i)->code.function),
                        (uint64_t)line_at(place, i)->line);
    return hash;
}

static uint64_t key_of(const ResultPlace *place, uint64_t trait, uint64_t value)
{
    const uint64_t parts[] = {place->kind, (uint64_t)place->process, (uint64_t)place->bytes, trait,
                              value};
    uint64_t key = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        key = hash_add(key, parts[i]);
    return key;
}

static uint64_t what_of(const ResultPlace *place)
{
    return (uint64_t)place->context.work << 32 | place->context.buffer;
}

static void bucket_free(void *bucket)
{
    g_array_unref(((Bucket *)bucket)->indexes);
    g_free(bucket);
}

static const GArray *add_to_bucket(Claims *claims, guint index, Trait trait, uint64_t value)
{
    const uint64_t key = key_of(claims->places->pdata[index], trait, value);
    Bucket *bucket = g_hash_table_lookup(claims->buckets, &key);
    if (bucket == NULL) {
        bucket = g_new(Bucket, 1);
        *bucket = (Bucket){key, g_array_new(FALSE, FALSE, sizeof index), 0};
        g_hash_table_add(claims->buckets, bucket);
    }
    return g_array_append_val(bucket->indexes, index);
}

/* Returns 0 if the queue has no answer there. */
static uint32_t turn_at(const Claims *claims, guint index, uint64_t offset)
{
    AnswerEntry entry = {0};
    if (offset < claims->table->queues[index].end)
        memcpy(&entry, (const char *)claims->table + offset, sizeof entry);
    return entry.turn;
}

static void index_place(Claims *claims, guint index)
{
    const ResultPlace *place = claims->places->pdata[index];
    AnswerQueue *queues = claims->table->queues;
    Saved *saved = &claims->saved[index];
    *saved = (Saved){.texts = texts_of(place), .start = queues[index].next};
    const guint first =
        g_array_index(add_to_bucket(claims, index, TRAIT_POSITION, place->position), guint, 0);
    queues[index].sibling = index != first ? queues[first].sibling : index;
    queues[first].sibling = index;
    if (index == first) {
        Claim *claim = g_new(Claim, 1);
        *claim = (Claim){.place = place, .index = index};
        g_ptr_array_add(claims->claims, saved->claim = claim);
    }
    saved->claim = claims->saved[first].claim;
    if (place->context.work == 0 && saved->texts.whole == 0)
        saved->texts.whole = numbers_hash(place);
    add_to_bucket(claims, index, TRAIT_TEXT, saved->texts.whole);
    add_to_bucket(claims, index, TRAIT_SHAPE, saved->texts.shape);
    add_to_bucket(claims, index, TRAIT_TURN, turn_at(claims, index, saved->start));
    add_to_bucket(claims, index, TRAIT_LAUNCHES, (uint64_t)place->context.launches);
    add_to_bucket(claims, index, TRAIT_WHAT, what_of(place));
}

static void claimant_free(void *claimant)
{
    place_free(((Claimant *)claimant)->place);
    g_free(claimant);
}

Claims *claims_new(const GPtrArray *places, AnswerTable *table, const Trace *trace)
{
    Claims *claims = g_new(Claims, 1);
    *claims = (Claims){places,
                       table,
                       trace,
                       g_new(Saved, places->len),
                       g_hash_table_new_full(g_int64_hash, g_int64_equal, bucket_free, NULL),
                       g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
                       g_ptr_array_new_with_free_func(g_free),
                       g_ptr_array_new_with_free_func(claimant_free)};
    for (guint i = 0; i < places->len; i++)
        index_place(claims, i);
    return claims;
}

void claims_free(Claims *claims)
{
    g_ptr_array_unref(claims->claimants);
    g_ptr_array_unref(claims->claims);
    g_hash_table_unref(claims->by_stack);
    g_hash_table_unref(claims->buckets);
    g_free(claims->saved);
    g_free(claims);
}

/* The search for one call's answers. */
typedef struct {
    Claims *claims;
    const ResultPlace *live;
    Texts texts;
    uint64_t numbers;
    uint32_t turn;
    bool is_needed;
    bool has_own_buffer; /* A pool's addresses, and those of threads, vary from run to run. */

    Claim *best;
    Fit fit;
    int score, rank;
    bool shares;
} Search;

/* Says whether a helper was extracted or inlined around the statement, or its line was split. */
static bool shares_a_statement(const ResultPlace *saved, const ResultPlace *live)
{
    for (guint i = 0; i < saved->lines->len; i++) {
        for (guint j = 0; j < live->lines->len; j++) {
            if ((i == 0 || j == 0) &&
                text_overlaps(line_at(saved, i)->code.text, line_at(live, j)->code.text))
                return true;
        }
    }
    return false;
}

static bool every_line_overlaps(const ResultPlace *saved, const ResultPlace *live)
{
    bool overlaps = saved->lines->len == live->lines->len && live->lines->len > 0;
    for (guint i = 0; overlaps && i < live->lines->len; i++)
        overlaps = text_overlaps(line_at(saved, i)->code.text, line_at(live, i)->code.text);
    return overlaps;
}

/* An allocation is known by its text while that is still in the program, and else by its turn. */
static bool reads_same_memory(const Search *search, const ResultPlace *saved)
{
    const CallContext *then = &saved->context, *now = &search->live->context;
    if (now->allocation != 0 && trace_has_allocation(search->claims->trace, then->allocation))
        return then->allocation == now->allocation && then->offset == now->offset;
    return then->buffer != 0 && then->buffer == now->buffer;
}

static bool reads_other_memory(const Search *search, const ResultPlace *saved)
{
    return search->has_own_buffer && saved->context.buffer != 0 &&
           search->live->context.buffer != 0 && !reads_same_memory(search, saved);
}

static Fit fit_of(const Search *search, const ResultPlace *saved, bool has_like_text, bool is_due)
{
    const CallContext *then = &saved->context, *now = &search->live->context;
    const bool same_work = then->work == now->work;
    const bool same_buffer = reads_same_memory(search, saved);
    const bool is_on_time = is_due || then->launches == now->launches;
    if (reads_other_memory(search, saved))
        return is_due && has_like_text ? FIT_TURN_ONLY : FIT_NONE;
    if (((same_work || same_buffer) && is_on_time) ||
        (search->is_needed && same_work && (same_buffer || has_like_text)))
        return FIT_SURE;
    /* Format 1 has no context, and a kernel's new name changes its launch's. */
    if ((then->work == 0 || saved->kind == RESULT_WRITES) && is_on_time && has_like_text)
        return FIT_SURE;
    return is_due && search->is_needed ? FIT_TURN_ONLY : FIT_NONE;
}

static void try_place(Search *search, guint index)
{
    const Claims *claims = search->claims;
    const ResultPlace *place = claims->places->pdata[index], *live = search->live;
    const Saved *saved = &claims->saved[index];
    const Claimant *holder = saved->claim->holder;
    const CallContext *then = &place->context, *now = &live->context;
    if (place->kind != live->kind || place->bytes != live->bytes || place->process != live->process)
        return;
    const bool same_text = saved->texts.whole != 0 && (saved->texts.whole == search->texts.whole ||
                                                       saved->texts.whole == search->numbers);
    const bool same_shape = saved->texts.shape != 0 && saved->texts.shape == search->texts.shape;
    const bool like_text = same_text || same_shape || shares_a_statement(place, live);
    bool is_due = turn_at(claims, index, claims->table->queues[index].next) == search->turn;
    int rank = (same_text    ? WEIGHT_SAME_TEXT
                : same_shape ? WEIGHT_LIKE_TEXT
                             : like_text) +
               WEIGHT_BUFFER * reads_same_memory(search, place) +
               WEIGHT_WORK * (then->work == now->work) +
               WEIGHT_LAUNCHES * (then->launches == now->launches);
    /* An optimiser's copies of a line share its answers, and so do the parts of a split line. */
    const bool shares = holder != NULL && (holder->place->position == live->position ||
                                           (is_due && every_line_overlaps(place, live)));
    Fit fit = FIT_SURE;
    if (shares) {
        rank = saved->claim->rank;
        fit = holder->fit;
    } else if (holder != NULL && rank <= saved->claim->rank) {
        return;
    } else if (!same_text) {
        /* The holder may have just taken this call's turn. */
        is_due |= holder != NULL && turn_at(claims, index, saved->start) + 1 == search->turn;
        fit = fit_of(search, place, like_text, is_due);
    } else if (reads_other_memory(search, place)) {
        fit = FIT_OTHER_MEMORY;
    }
    if (fit == FIT_NONE || (fit == FIT_TURN_ONLY && holder != NULL && !shares))
        return;
    const int score = (fit != FIT_TURN_ONLY ? SCORE_OF_SURE_FIT : 1) +
                      2 * (rank + WEIGHT_TURN * is_due) + (place->thread == live->thread);
    if (search->best == NULL || score > search->score) {
        search->best = saved->claim;
        search->fit = fit;
        search->score = score;
        search->rank = fit == FIT_TURN_ONLY && !shares ? -1 : rank;
        search->shares = shares;
    }
}

static void try_bucket(Search *search, Trait trait, uint64_t value)
{
    const uint64_t key = key_of(search->live, trait, value);
    Bucket *bucket = value != 0 || trait == TRAIT_LAUNCHES
                         ? g_hash_table_lookup(search->claims->buckets, &key)
                         : NULL;
    if (bucket == NULL)
        return;
    const guint *indexes = &g_array_index(bucket->indexes, guint, 0), count = bucket->indexes->len;
    guint *first = &bucket->first_unclaimed;
    while (*first < count && search->claims->saved[indexes[*first]].claim->holder != NULL)
        ++*first;
    for (guint i = *first - MIN(*first, MOST_TRIED); i < MIN(count, *first + MOST_TRIED); i++)
        try_place(search, indexes[i]);
}

/* `count_down(d, 9)` in place of `count_down(d, 7)` makes the same calls, for other values. */
static void note_new_constant(Claimant *claimant)
{
    const ResultPlace *saved = claimant->claim->place, *live = claimant->place;
    for (guint i = 0; saved->lines->len == live->lines->len && i < live->lines->len; i++) {
        const char *then = line_at(saved, i)->code.text, *now = line_at(live, i)->code.text;
        if (text_hash(then, TEXT_WHOLE) != text_hash(now, TEXT_WHOLE) &&
            text_hash(then, TEXT_BUT_NUMBERS) == text_hash(now, TEXT_BUT_NUMBERS)) {
            claimant->fit = FIT_NEW_CONSTANT;
            claimant->edited_depth = i;
        }
    }
}

static void oust_holders(Claims *claims, Claim *claim)
{
    guint index = claim->index;
    do {
        AnswerQueue *queue = &claims->table->queues[index];
        queue->next = claims->saved[index].start;
        queue->used = queue->missed = 0;
        queue->claims++;
        claims->saved[index].is_given = false;
        index = queue->sibling;
    } while (index != claim->index);
    for (Claimant *holder = claim->holder; holder != NULL; holder = holder->sharer) {
        holder->claim = NULL;
        holder->was_ousted = true;
    }
}

static void find_claim(Claims *claims, Claimant *claimant, const Origin *origin,
                       const ResultPlace *live, const Question *question)
{
    Search search = {.claims = claims,
                     .live = live,
                     .texts = texts_of(live),
                     .numbers = numbers_hash(live),
                     .turn = question->last_turn + 1,
                     .is_needed = question->is_needed,
                     .has_own_buffer =
                         live->thread == lineage_text(0) && !origin_uses_pool(origin)};
    const uint64_t line_key = key_of(live, TRAIT_POSITION, live->position);
    const Claimant *twin = g_hash_table_lookup(claims->by_stack, &line_key);
    if (twin != NULL && twin->claim != NULL)
        try_place(&search, twin->claim->index);
    if (question->last_turn > 0 && question->last_place < claims->places->len)
        try_place(&search, question->last_place);
    try_bucket(&search, TRAIT_TURN, search.turn);
    try_bucket(&search, TRAIT_TEXT, search.texts.whole);
    try_bucket(&search, TRAIT_TEXT, search.numbers);
    try_bucket(&search, TRAIT_LAUNCHES, (uint64_t)live->context.launches);
    try_bucket(&search, TRAIT_WHAT, what_of(live));
    try_bucket(&search, TRAIT_SHAPE, search.texts.shape);
    Claim *claim = search.best;
    if (claim == NULL)
        return;
    claimant->claim = claim;
    claimant->fit = search.fit;
    claimant->sharer = NULL;
    if (search.shares) {
        claimant->sharer = claim->holder->sharer;
        claimant->edited_depth = claim->holder->edited_depth;
        claim->holder->sharer = claimant;
    } else {
        if (claim->holder != NULL)
            oust_holders(claims, claim);
        claim->holder = claimant;
        claim->rank = search.rank;
        if (search.fit == FIT_SURE && live->kind == RESULT_READ)
            note_new_constant(claimant);
    }
    g_hash_table_insert(claims->by_stack, g_memdup2(&line_key, sizeof line_key), claimant);
}

/* A thread that the saved run did not have here takes the answers of one that has not come. */
static guint place_for_thread(Claims *claims, const Claim *claim, const char *thread)
{
    guint index = claim->index, chosen = index;
    do {
        if (((const ResultPlace *)claims->places->pdata[index])->thread == thread) {
            chosen = index;
            break;
        }
        if (claims->saved[chosen].is_given)
            chosen = index;
        index = claims->table->queues[index].sibling;
    } while (index != claim->index);
    claims->saved[chosen].is_given = true;
    return chosen;
}

uint32_t claims_answer(Claims *claims, const Origin *origin, ResultPlace *live,
                       const Question *question)
{
    const uint64_t key = hash_add(key_of(live, TRAIT_POSITION, 0), (uint64_t)origin->stack_id);
    Claimant *claimant = g_hash_table_lookup(claims->by_stack, &key);
    g_autoptr(ResultPlace) spare = claimant != NULL ? live : NULL;
    if (claimant == NULL) {
        claimant = g_new(Claimant, 1);
        *claimant = (Claimant){origin->process_id, origin->stack_id, .place = live};
        g_ptr_array_add(claims->claimants, claimant);
        g_hash_table_insert(claims->by_stack, g_memdup2(&key, sizeof key), claimant);
    }
    claimant->is_needed |= question->is_needed != 0;
    if (claimant->claim == NULL)
        find_claim(claims, claimant, origin, live, question);
    return claimant->claim != NULL
               ? REPLY_FIRST_PLACE + place_for_thread(claims, claimant->claim, live->thread)
               : REPLY_NONE;
}

const GPtrArray *claims_saved(const Claims *claims)
{
    return claims->claims;
}

const GPtrArray *claims_live(const Claims *claims)
{
    return claims->claimants;
}

ClaimUse claim_use(const Claims *claims, const Claim *claim)
{
    ClaimUse use = {0};
    guint index = claim->index;
    do {
        const ResultPlace *place = claims->places->pdata[index];
        const AnswerQueue *queue = &claims->table->queues[index];
        use.saved += place->answers;
        use.used += measure_from_unsigned(queue->used);
        use.missed += measure_from_unsigned(queue->missed);
        use.writes |= place->writes;
        index = queue->sibling;
    } while (index != claim->index);
    return use;
}
