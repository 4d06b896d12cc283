#include "analysis/occurrences.h"

#include "base/figures.h"

enum {
    /* These are kept apart even when alike, so that skipping a short warm-up leaves exact times. */
    WARM_UP_OCCURRENCES = 5,
    MAX_SPANS_OF_A_NAME = 128,
    MAX_ROWS_OF_A_PROCESS = 50000,
};

/* This is a row of `range_tallies`: the part of one tally that fell inside the occurrences. */
typedef struct {
    int64_t tally_id;
    CallKind summed_as; /* This is KIND_OTHER for failed calls, which are in no figure. */
    Measure count, bytes, most_count, most_bytes, min_bytes, max_bytes, rows, most_rows;
    Measure host_ns, device_ns, timed_count, timed_bytes, declared;
    double declared_flops, declared_bytes;
    bool by_worker;
} TallyPart;

struct Occurrences {
    GHashTable *parts; /* This maps a tally's id to its TallyPart. */
    int64_t occurrences;
    bool uniform;
    Measure length_ns;
    Measure most[FIGURE_SUMS_END];
};

Occurrences *occurrence_new(void)
{
    Occurrences *row = g_new0(Occurrences, 1);
    row->parts = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    row->occurrences = 1;
    row->uniform = true;
    return row;
}

static void occurrences_free(Occurrences *row)
{
    g_hash_table_unref(row->parts);
    g_free(row);
}

static void add_part(Occurrences *row, const TallyPart *part)
{
    TallyPart *sum = g_hash_table_lookup(row->parts, &part->tally_id);
    if (sum == NULL) {
        sum = g_memdup2(part, sizeof *part);
        g_hash_table_insert(row->parts, &sum->tally_id, sum);
        return;
    }
    sum->count = measure_add(sum->count, part->count);
    sum->bytes = measure_add(sum->bytes, part->bytes);
    sum->most_count = MAX(sum->most_count, part->most_count);
    sum->most_bytes = MAX(sum->most_bytes, part->most_bytes);
    sum->rows = measure_add(sum->rows, part->rows);
    sum->most_rows = MAX(sum->most_rows, part->most_rows);
    sum->min_bytes = MIN(sum->min_bytes, part->min_bytes);
    sum->max_bytes = MAX(sum->max_bytes, part->max_bytes);
    sum->host_ns = measure_add(sum->host_ns, part->host_ns);
    sum->device_ns = measure_add(sum->device_ns, part->device_ns);
    sum->timed_count = measure_add(sum->timed_count, part->timed_count);
    sum->timed_bytes = measure_add(sum->timed_bytes, part->timed_bytes);
    sum->by_worker |= part->by_worker;
    sum->declared += part->declared;
    sum->declared_flops += part->declared_flops;
    sum->declared_bytes += part->declared_bytes;
}

void occurrence_observe(Occurrences *occurrence, const Event *event, bool by_worker)
{
    Measure bytes = measure_from_unsigned(event->bytes);
    Measure each_bytes = bytes / MAX(event->count, 1);
    Measure device_ns = interval_length_ns(event->device);
    TallyPart part = {
        .tally_id = event->tally->id,
        .summed_as = event->error == NULL ? event->kind : KIND_OTHER,
        .by_worker = by_worker,
        .count = event->count,
        .bytes = bytes,
        .rows = event->rows,
        .min_bytes = each_bytes,
        .max_bytes = each_bytes,
        .host_ns = interval_length_ns(event->host),
        .device_ns = device_ns,
        .timed_count = is_measured(device_ns) ? event->count : 0,
        .timed_bytes = is_measured(device_ns) ? bytes : 0,
        .declared = event->declared,
        .declared_flops = event->declared ? (double)event->declared_flops : 0,
        .declared_bytes = event->declared ? (double)event->declared_bytes : 0,
    };
    add_part(occurrence, &part);
}

#define FOR_EACH_PART(part, row)                        \
    GHashTableIter part##_iter;                         \
    g_hash_table_iter_init(&part##_iter, (row)->parts); \
    for (TallyPart * (part); g_hash_table_iter_next(&part##_iter, NULL, (void **)&(part));)

static void set_maxima(Occurrences *occurrence)
{
    FOR_EACH_PART(part, occurrence)
    {
        part->most_count = part->count;
        part->most_bytes = part->bytes;
        part->most_rows = part->rows;
        for (size_t i = 0; i < FIGURE_SUMS_END; i++) {
            if (figure_sums(&figures[i], part->summed_as))
                occurrence->most[i] = measure_add(occurrence->most[i],
                                                  figures[i].is_bytes ? part->bytes : part->count);
        }
    }
}

static bool repeats(const Occurrences *row, const Occurrences *occurrence)
{
    if (!row->uniform || g_hash_table_size(row->parts) != g_hash_table_size(occurrence->parts))
        return false;
    FOR_EACH_PART(part, occurrence)
    {
        const TallyPart *usual = g_hash_table_lookup(row->parts, &part->tally_id);
        if (usual == NULL || usual->most_count != part->count || usual->most_bytes != part->bytes ||
            usual->most_rows != part->rows)
            return false;
    }
    return true;
}

static void absorb(Occurrences *row, const Occurrences *occurrence)
{
    FOR_EACH_PART(part, occurrence)
    {
        add_part(row, part);
    }
    for (size_t i = 0; i < FIGURE_SUMS_END; i++)
        row->most[i] = MAX(row->most[i], occurrence->most[i]);
    row->length_ns = measure_add(row->length_ns, occurrence->length_ns);
    row->occurrences++;
}

static void write_row(OccurrenceList *list, const Occurrences *row)
{
    int64_t id = store_next_id(list->store, "range_spans");
    Field fields[] = {
        [FIGURE_SUMS_END] = INT_FIELD("id", id),    INT_FIELD("range_id", list->range_id),
        INT_FIELD("occurrences", row->occurrences), INT_FIELD("uniform", row->uniform),
        INT_FIELD("length_ns", row->length_ns),
    };
    for (size_t i = 0; i < FIGURE_SUMS_END; i++)
        fields[i] = INT_FIELD(figures[i].column, row->most[i]);
    store_insert(list->store, "range_spans", fields, G_N_ELEMENTS(fields));

    FOR_EACH_PART(part, row)
    {
        STORE_INSERT(
            list->store, "range_tallies", INT_FIELD("span_id", id),
            INT_FIELD("tally_id", part->tally_id), INT_FIELD("count", part->count),
            INT_FIELD("bytes", part->bytes), INT_FIELD("most_count", part->most_count),
            INT_FIELD("most_bytes", part->most_bytes), INT_FIELD("strided_rows", part->rows),
            INT_FIELD("most_strided_rows", part->most_rows),
            INT_FIELD("min_bytes", part->min_bytes), INT_FIELD("max_bytes", part->max_bytes),
            INT_FIELD("host_ns", part->host_ns), INT_FIELD("device_ns", part->device_ns),
            INT_FIELD("timed_count", part->timed_count),
            INT_FIELD("timed_bytes", part->timed_bytes), INT_FIELD("declared", part->declared),
            REAL_FIELD("declared_flops", part->declared_flops),
            REAL_FIELD("declared_bytes", part->declared_bytes),
            INT_FIELD("by_worker", part->by_worker));
    }
    list->spans_written++;
    *list->rows_written += 1 + g_hash_table_size(row->parts);
}

void occurrence_list_append(OccurrenceList *list, Occurrences *occurrence, Measure length_ns)
{
    occurrence->length_ns = length_ns;
    set_maxima(occurrence);
    bool warming_up = list->occurrences++ <= WARM_UP_OCCURRENCES;
    bool full = list->spans_written + 1 >= MAX_SPANS_OF_A_NAME ||
                *list->rows_written >= MAX_ROWS_OF_A_PROCESS;
    bool alike = list->last != NULL && repeats(list->last, occurrence);
    if (list->last != NULL && (full || (alike && !warming_up))) {
        absorb(list->last, occurrence);
        list->last->uniform = alike;
        occurrences_free(occurrence);
        return;
    }
    occurrence_list_finish(list);
    list->last = occurrence;
}

void occurrence_list_finish(OccurrenceList *list)
{
    if (list->last != NULL)
        write_row(list, list->last);
    g_clear_pointer(&list->last, occurrences_free);
}
