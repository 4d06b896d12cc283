#include "results/replay.h"

#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"
#include "results/copy_counts.h"
#include "store/caveats.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    FEW_LAUNCHES = 8
};

/* The first call that took answers from a place. */
typedef struct {
    int64_t process_id, stack_id;
} Claim;

/* A read that was small enough to be saved, and too large for the dry run to doubt by itself. */
typedef struct {
    int64_t process_id, stack_id;
    Measure process, bytes;
} UnansweredRead;

/* A call that was handed the results of a line that has since been rewritten. */
typedef struct {
    int64_t process_id, stack_id;
    const char *edit; /* This interned text names the new line. */
} Guess;

struct Replay {
    Results results;
    char *table_path;
    AnswerTable *table;
    size_t table_bytes;
    GHashTable *by_outline; /* An outline gives a GArray of places' indexes. */
    GHashTable *processes;  /* A running process's key gives its saved one's index plus 1, or 0. */
    bool *is_running;       /* This says of each saved process whether a running one is it. */
    Claim *claims;
    GArray *unanswered; /* UnansweredRead */
    GArray *guesses;    /* Guess */
    CopyCounts *copies;
};

static void index_places(Replay *replay)
{
    const GPtrArray *places = replay->results.places;
    for (guint i = 0; i < places->len; i++) {
        g_autofree char *outline = place_outline(places->pdata[i]);
        if (!g_hash_table_contains(replay->by_outline, outline))
            g_hash_table_insert(replay->by_outline, g_strdup(outline),
                                g_array_new(FALSE, FALSE, sizeof i));
        g_array_append_val(g_hash_table_lookup(replay->by_outline, outline), i);
    }
    replay->claims = g_new0(Claim, places->len);
    replay->is_running = g_new0(bool, replay->results.processes->len);
}

Replay *replay_new(const char *path, const char *spool, GError **error)
{
    Replay *replay = g_new(Replay, 1);
    *replay = (Replay){.results = results_blank(),
                       .table_path = g_build_filename(spool, SPOOL_ANSWERS_FILE, NULL),
                       .by_outline = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                           (GDestroyNotify)g_array_unref),
                       .processes = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                          (GDestroyNotify)g_bytes_unref, NULL),
                       .unanswered = g_array_new(FALSE, FALSE, sizeof(UnansweredRead)),
                       .guesses = g_array_new(FALSE, FALSE, sizeof(Guess)),
                       .copies = copy_counts_new()};
    replay->table =
        results_read(&replay->results, path, replay->table_path, &replay->table_bytes, error);
    if (replay->table == NULL) {
        replay_free(replay);
        return NULL;
    }
    index_places(replay);
    return replay;
}

void replay_free(Replay *replay)
{
    if (replay == NULL)
        return;
    if (replay->table != NULL) {
        replay->table->is_closed = true;
        munmap(replay->table, replay->table_bytes);
    }
    unlink(replay->table_path);
    copy_counts_free(replay->copies);
    g_array_unref(replay->guesses);
    g_array_unref(replay->unanswered);
    g_free(replay->claims);
    g_free(replay->is_running);
    g_hash_table_unref(replay->processes);
    g_hash_table_unref(replay->by_outline);
    g_free(replay->table_path);
    results_clear(&replay->results);
    g_free(replay);
}

const char *replay_setting(const Replay *replay)
{
    return replay->table_path;
}

/* Both are digests of commands. The arguments count for more than the program's name. */
static int likeness(const char *saved, const char *live)
{
    const size_t saved_end = strcspn(saved, " "), live_end = strcspn(live, " ");
    return 2 * (strcmp(saved + saved_end, live + live_end) == 0) +
           (saved_end == live_end && strncmp(saved, live, live_end) == 0);
}

/* Returns the index of the saved process that this one is, or -1. */
static Measure saved_process_of(Replay *replay, const ResultEvent *event)
{
    g_autoptr(GBytes) key = process_key(event);
    if (!g_hash_table_contains(replay->processes, key)) {
        const char *lineage = lineage_text(event->record->process_lineage);
        const char *command = results_command_digest(event->command);
        guint best = 0;
        int best_likeness = -1;
        for (guint i = 0; i < replay->results.processes->len; i++) {
            const SavedProcess *process =
                &g_array_index(replay->results.processes, SavedProcess, i);
            if (replay->is_running[i] || process->lineage != lineage)
                continue;
            const int score = likeness(process->command, command);
            if (score > best_likeness) {
                best = i + 1;
                best_likeness = score;
            }
        }
        if (best > 0)
            replay->is_running[best - 1] = true;
        g_hash_table_insert(replay->processes, g_bytes_ref(key), GUINT_TO_POINTER(best));
    }
    return (Measure)GPOINTER_TO_UINT(g_hash_table_lookup(replay->processes, key)) - 1;
}

/* A pool's threads are numbered by the machine's cores, so another thread's place will do if it is
 * the only one. Where two fit equally well, neither is given. */
static uint32_t find_reply(const Replay *replay, const ResultPlace *live)
{
    g_autofree char *outline = place_outline(live);
    const GArray *candidates = g_hash_table_lookup(replay->by_outline, outline);
    uint32_t reply = REPLY_NONE;
    int best = 0;
    for (guint i = 0; candidates != NULL && i < candidates->len; i++) {
        const guint index = g_array_index(candidates, guint, i);
        const ResultPlace *saved = replay->results.places->pdata[index];
        const PlaceMatch match = place_match(saved, live);
        const int score =
            match == MATCH_NONE ? 0 : 2 * (int)match + (saved->thread == live->thread);
        if (score >= best && score > 0)
            reply = score > best ? REPLY_FIRST_PLACE + index : REPLY_NONE;
        best = MAX(best, score);
    }
    return reply;
}

static void note_doubt(Replay *replay, const ResultEvent *event, const ResultPlace *live,
                       uint32_t reply)
{
    if (reply == REPLY_NONE) {
        const UnansweredRead read = {event->process_id, event->stack_id, live->process,
                                     live->bytes};
        if (live->kind == RESULT_READ && live->bytes > STEERING_BYTES)
            g_array_append_val(replay->unanswered, read);
        return;
    }
    const ResultPlace *saved = replay->results.places->pdata[reply - REPLY_FIRST_PLACE];
    if ((saved->kind == RESULT_READ || saved->writes) &&
        place_match(saved, live) == MATCH_EDITED_CALLER) {
        g_autofree char *edit = place_name_of_edit(saved, live);
        const Guess guess = {event->process_id, event->stack_id, g_intern_string(edit)};
        g_array_append_val(replay->guesses, guess);
    }
}

static void take(void *self, const ResultEvent *event)
{
    Replay *replay = self;
    Question question;
    if (event->record->kind != RESULT_QUESTION || event->record->length != sizeof question)
        return;
    memcpy(&question, event->record->data, sizeof question);
    g_autoptr(ResultPlace) live =
        place_of_event(event, question.kind, saved_process_of(replay, event));
    const uint32_t reply = find_reply(replay, live);
    if (reply != REPLY_NONE && replay->claims[reply - REPLY_FIRST_PLACE].process_id == 0)
        replay->claims[reply - REPLY_FIRST_PLACE] = (Claim){event->process_id, event->stack_id};
    if (question.is_needed)
        note_doubt(replay, event, live, reply);
    replay->table->replies[question.ticket % ANSWER_TICKETS] = reply;
}

static void take_call(void *self, const CallEvent *event)
{
    Replay *replay = self;
    copy_counts_take(replay->copies, event);
}

ResultListener replay_listener(Replay *replay)
{
    return (ResultListener){take, take_call, replay};
}

static char *saving_command(char **command, const char *path)
{
    g_autofree char *start =
        text_shell_command((const char *[]){"audit", "run", "--save-results", path, NULL});
    g_auto(GStrv) words = secrets_hide_in_words((const char *const *)command);
    g_autofree char *program = text_shell_command((const char *const *)words);
    return g_strconcat(start, " ", program, NULL);
}

/* Returns how many launches never came to a place that was reached. Any launch with no answer may
 * be one of them, from another thread or a rewritten line. */
static Measure missing_launches(const Replay *replay, guint index)
{
    const ResultPlace *place = replay->results.places->pdata[index];
    const uint64_t used = replay->table->queues[index].used;
    if (place->kind != RESULT_WRITES || place->lines->len == 0 || used == 0)
        return 0;
    return MAX(0,
               place->answers - measure_from_unsigned(used + replay->table->unanswered_launches));
}

/* Returns why the place's answers no longer fit, or NULL. A read that is gone has left none behind
 * for another to take. A launch that never wrote a block steered nothing, so it only shows whether
 * its loop has collapsed. */
static char *staleness(const Replay *replay, guint index)
{
    const ResultPlace *place = replay->results.places->pdata[index];
    const AnswerQueue *queue = &replay->table->queues[index];
    if (place->kind == RESULT_BLOCK)
        return NULL;
    if (place->kind == RESULT_WRITES && !place->writes) {
        const Measure missing = missing_launches(replay, index);
        if (missing < FEW_LAUNCHES || missing <= place->answers / 2)
            return NULL;
        return g_strdup_printf("this line made %s of its %s saved launches",
                               show_count(measure_from_unsigned(queue->used)).text,
                               show_count(place->answers).text);
    }
    if (queue->missed > 0)
        return g_strdup_printf("this line ran out of its %s saved answer%s",
                               show_count(place->answers).text, plural(place->answers));
    if (queue->next == queue->end || (queue->used == 0 && place->kind == RESULT_READ))
        return NULL;
    g_autofree char *name = place_name(place);
    return g_strdup_printf("%s of the %s answers saved at %s were used",
                           show_count(measure_from_unsigned(queue->used)).text,
                           show_count(place->answers).text, name);
}

/* Returns a saved read that never came, and that this one may have been. A library's own reads
 * never come, so there the size must agree. */
static const ResultPlace *read_replaced_by(const Replay *replay, const UnansweredRead *read)
{
    for (guint i = 0; i < replay->results.places->len; i++) {
        const ResultPlace *place = replay->results.places->pdata[i];
        if (place->kind == RESULT_READ && replay->table->queues[i].used == 0 &&
            (read->process < 0 || place->process == read->process) &&
            (!place->is_librarys || place->bytes == read->bytes))
            return place;
    }
    return NULL;
}

/* While every saved read still comes, one more is a new copy, and the gate can judge it as such. */
static void doubt_unanswered_reads(const Replay *replay, Store *store, const char *remedy)
{
    for (guint i = 0; i < replay->unanswered->len; i++) {
        const UnansweredRead *read = &g_array_index(replay->unanswered, UnansweredRead, i);
        const ResultPlace *replaced = read_replaced_by(replay, read);
        if (replaced == NULL)
            continue;
        g_autofree char *name = place_name(replaced);
        store_caveat(store, CAVEAT_RESULT_DEPENDENT, read->process_id, read->stack_id,
                     "the saved results have no answer for this read, and it may have replaced the "
                     "one that was saved at %s; save them again on a GPU: %s",
                     name, remedy);
        store_caveat(store, CAVEAT_MAY_HAVE_COLLAPSED, read->process_id, read->stack_id,
                     "a dry run could not answer this read. " COLLAPSE_WARNING);
    }
}

/* The old answers keep the run on its path, but the new line may be asking for something else. */
static void doubt_guesses(const Replay *replay, Store *store, const char *remedy)
{
    for (guint i = 0; i < replay->guesses->len; i++) {
        const Guess *guess = &g_array_index(replay->guesses, Guess, i);
        store_caveat(store, CAVEAT_RESULT_DEPENDENT, guess->process_id, guess->stack_id,
                     "%s, which leads here, has been rewritten, and was handed the results of the "
                     "old line; unless it reads the same values, save them again on a GPU: %s",
                     guess->edit, remedy);
    }
}

static void note_differences(const Replay *replay, Store *store, char **command, const char *remedy)
{
    const Results *results = &replay->results;
    if (results->arguments != results_arguments_digest((const char *const *)command + 1))
        store_caveat(store, CAVEAT_RESULTS_DIFFER, 0, 0,
                     "the results were saved with other arguments; if that changes the numbers, "
                     "run on a GPU: %s",
                     remedy);
    Measure unused = 0;
    g_autofree char *first = NULL;
    for (guint i = 0; i < results->places->len; i++) {
        const ResultPlace *place = results->places->pdata[i];
        if (place->kind == RESULT_READ && replay->table->queues[i].used == 0 && unused++ == 0)
            first = place_name(place);
    }
    if (unused > 0)
        store_caveat(store, CAVEAT_RESULTS_DIFFER, 0, 0,
                     "%s saved read%s did not come, the first from what was %s; to drop them, run "
                     "on a GPU: %s",
                     show_count(unused).text, plural(unused), first, remedy);
}

static bool reached_the_end(const Replay *replay)
{
    const Results *results = &replay->results;
    for (guint i = 0; i < results->processes->len; i++) {
        const Measure last = g_array_index(results->processes, SavedProcess, i).last_place;
        if (!is_measured(last) ||
            replay->table->queues[last].next != replay->table->queues[last].end)
            return false;
    }
    for (guint i = 0; i < results->last_copies->len; i++) {
        const ResultPlace *last = results->last_copies->pdata[i];
        if (copy_counts_at(replay->copies, last) < last->answers)
            return false;
    }
    return results->processes->len > 0;
}

bool replay_judge(Replay *replay, Store *store, char **command, const char *given_path)
{
    replay->table->is_closed = true;
    g_autofree char *remedy = saving_command(command, given_path);
    bool is_whole = true;
    for (guint i = 0; i < replay->results.places->len; i++) {
        g_autofree char *cause = staleness(replay, i);
        if (cause != NULL)
            store_caveat(
                store, CAVEAT_RESULTS_STALE, replay->claims[i].process_id,
                replay->claims[i].stack_id,
                "%s, so the program no longer runs as it did; save them again on a GPU: %s", cause,
                remedy);
        is_whole &= cause == NULL && missing_launches(replay, i) == 0;
    }
    doubt_unanswered_reads(replay, store, remedy);
    doubt_guesses(replay, store, remedy);
    note_differences(replay, store, command, remedy);
    return is_whole && reached_the_end(replay);
}
