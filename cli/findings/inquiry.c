#include "findings/inquiry.h"

#include <string.h>

enum {
    BOOKKEEPING_BYTES = 4096,
    BULK_BYTES = 1 << 20,
    /* A stack's first copies are always hashed, so they are no fair sample of the rest. */
    UNSAMPLED_COPIES = 5,
};

static const double USABLE_SHARE_OF_LINK = 0.8;
static const double UNKNOWN_LINK_BYTES_PER_NS = 31.5; /* PCIe 4 x16 */

static Fact fact_named(const char *name)
{
    Fact fact = 0;
    while (fact < FACT_END && strcmp(fact_name(fact), name) != 0)
        fact++;
    return fact;
}

static void read_evidence(Inquiry *inquiry)
{
    const GPtrArray *tallies = inquiry->report->tallies;
    g_autoptr(Cursor) row = cursor_open(inquiry->report->capture, "evidence");
    while (cursor_next(row)) {
        Fact fact = fact_named(cursor_text(row, "fact"));
        const Tally *other = report_row(tallies, cursor_int(row, "other_tally_id"));
        if (fact != FACT_END)
            inquiry_witness(inquiry, report_row(tallies, cursor_int(row, "tally_id")))
                ->facts[fact] =
                (Testimony){cursor_int(row, "count"), cursor_int(row, "bytes"),
                            other && other->site ? inquiry_witness(inquiry, other) : NULL};
    }
}

/* Evidence is about the whole run. A range is given the tally's own share of it. */
static void cut_to_range(Witness *witness)
{
    double share = measure_ratio(witness->tally->count, witness->facts[FACT_EVENT].count);
    for (Fact fact = 0; share < 1 && fact < FACT_END; fact++) {
        Testimony *testimony = &witness->facts[fact];
        testimony->count = measure_from_real(ceil((double)testimony->count * share - 1e-9) + 0.5);
        testimony->bytes = measure_from_real((double)testimony->bytes * share);
    }
}

/* A wait for a download is part of reading it. So is one that a framework's copy makes itself. */
static void attach_wait(Witness *wait)
{
    Witness *copy = wait->facts[FACT_AWAITS_COPY].other;
    if (copy == NULL || wait->facts[FACT_AWAITS_COPY].count <= wait->tally->count / 2)
        return;
    if (copy->tally->kind != KIND_D2H && !frame_equal(copy->tally->frame, wait->tally->frame))
        return;
    if (copy->waits == NULL)
        copy->waits = g_ptr_array_new();
    g_ptr_array_add(copy->waits, wait);
    wait->completes_copy = true;
}

static void note_pinned_rate(Inquiry *inquiry, const Witness *witness)
{
    const Tally *tally = witness->tally;
    if (call_kind_crosses_bus(tally->kind) && tally->memory == MEMORY_PINNED &&
        witness_each_bytes(witness) >= BULK_BYTES)
        inquiry->pinned_bytes_per_ns[tally->kind] =
            fmax(inquiry->pinned_bytes_per_ns[tally->kind],
                 measure_ratio(tally->timed_bytes, tally->device_ns));
}

static void note_circumstances(Inquiry *inquiry, Tally *tally)
{
    Process *process = tally->device->process;
    const Tally *busiest = g_hash_table_lookup(inquiry->busiest, process);
    if (tally->kind == KIND_LAUNCH && (busiest == NULL || tally->count > busiest->count))
        g_hash_table_insert(inquiry->busiest, process, tally);
    if (tally->kind == KIND_ALLOC && tally->error != NULL && inquiry->report->options.range == NULL)
        inquiry->ran_out_of_memory = true;
}

static void link_buffer(Inquiry *inquiry, Buffer *buffer)
{
    for (guint i = 0; i < buffer->uses->len; i++) {
        Touch touch = {buffer, buffer->uses->pdata[i]};
        Witness *witness = inquiry_witness(inquiry, touch.use->tally);
        if (witness->touches == NULL)
            witness->touches = g_array_new(FALSE, FALSE, sizeof(Touch));
        g_array_append_val(witness->touches, touch);
    }
}

Inquiry *inquiry_new(Report *report)
{
    Inquiry *inquiry = g_new0(Inquiry, 1);
    inquiry->report = report;
    inquiry->busiest = g_hash_table_new(NULL, NULL);
    inquiry->drafts = g_ptr_array_new();
    inquiry->witnesses = g_new0(Witness, report->tallies->len + 1);
    for (guint i = 0; i < report->tallies->len; i++)
        inquiry->witnesses[i].tally = report->tallies->pdata[i];
    read_evidence(inquiry);
    for (guint i = 0; i < report->tallies->len; i++) {
        if (report->options.range != NULL)
            cut_to_range(&inquiry->witnesses[i]);
        attach_wait(&inquiry->witnesses[i]);
        note_pinned_rate(inquiry, &inquiry->witnesses[i]);
        note_circumstances(inquiry, report->tallies->pdata[i]);
    }
    for (guint i = 0; i < report->buffers->len; i++)
        link_buffer(inquiry, report->buffers->pdata[i]);
    return inquiry;
}

void inquiry_free(Inquiry *inquiry)
{
    for (guint i = 0; i < inquiry->report->tallies->len; i++) {
        g_clear_pointer(&inquiry->witnesses[i].touches, g_array_unref);
        g_clear_pointer(&inquiry->witnesses[i].waits, g_ptr_array_unref);
    }
    g_free(inquiry->witnesses);
    g_hash_table_unref(inquiry->busiest);
    g_ptr_array_unref(inquiry->drafts);
    g_free(inquiry);
}

static void add_witness(Suspect *suspect, const Witness *witness, GHashTable *seen)
{
    suspect->count = measure_add(suspect->count, witness->tally->count);
    suspect->bytes = measure_add(suspect->bytes, witness->tally->bytes);
    suspect->processes += g_hash_table_add(seen, witness->tally->device->process);
    if (witness->tally->count > suspect->chief->tally->count)
        suspect->chief = witness;
    for (Fact fact = 0; fact < FACT_END; fact++) {
        Testimony *sum = &suspect->facts[fact];
        sum->count = measure_add(sum->count, witness->facts[fact].count);
        sum->bytes = measure_add(sum->bytes, witness->facts[fact].bytes);
        if (sum->other == NULL)
            sum->other = witness->facts[fact].other;
    }
}

static int most_used_first(const void *left, const void *right)
{
    const Touch *a = left, *b = right;
    if (a->use->bytes != b->use->bytes)
        return a->use->bytes < b->use->bytes ? 1 : -1;
    return (a->buffer->first_ns > b->buffer->first_ns) -
           (a->buffer->first_ns < b->buffer->first_ns);
}

Suspect suspect_new(GPtrArray *witnesses)
{
    Suspect suspect = {witnesses, g_ptr_array_new(), .chief = witnesses->pdata[0]};
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) touches = g_array_new(FALSE, FALSE, sizeof(Touch));
    for (guint i = 0; i < witnesses->len; i++) {
        const Witness *witness = witnesses->pdata[i];
        add_witness(&suspect, witness, seen);
        if (witness->touches != NULL)
            g_array_append_vals(touches, witness->touches->data, witness->touches->len);
    }
    g_array_sort(touches, most_used_first);
    for (guint i = 0; i < touches->len; i++)
        if (g_hash_table_add(seen, g_array_index(touches, Touch, i).buffer))
            g_ptr_array_add(suspect.buffers, g_array_index(touches, Touch, i).buffer);
    return suspect;
}

void suspect_clear(Suspect *suspect)
{
    g_ptr_array_unref(suspect->witnesses);
    g_ptr_array_unref(suspect->buffers);
}

void inquiry_each_site(Inquiry *inquiry, CallKind kind, bool (*picks)(const Witness *witness),
                       void (*accuse)(Inquiry *inquiry, const Suspect *suspect))
{
    const GPtrArray *sites = inquiry->report->sites;
    for (guint i = 0; i < sites->len; i++) {
        const Site *site = sites->pdata[i];
        GPtrArray *picked = NULL;
        for (guint j = 0; site->kind == kind && j < site->tallies->len; j++) {
            Witness *witness = inquiry_witness(inquiry, site->tallies->pdata[j]);
            if (witness->tally->error != NULL || witness->tally->count <= 0 || !picks(witness))
                continue;
            if (picked == NULL)
                picked = g_ptr_array_new();
            g_ptr_array_add(picked, witness);
        }
        if (picked != NULL) {
            Suspect suspect = suspect_new(picked);
            accuse(inquiry, &suspect);
            suspect_clear(&suspect);
        }
    }
}

Measure suspect_each(const Suspect *suspect, Measure sum)
{
    return is_measured(sum) ? sum / suspect->processes : sum;
}

/* Tallies with as many rounds as the chief share its steps, as when one helper copies two arrays.
 */
Measure suspect_steps(const Suspect *suspect)
{
    Measure rounds = suspect_each(suspect, suspect->facts[FACT_ROUND].count);
    Measure chiefs = suspect->chief->facts[FACT_ROUND].count;
    return rounds / 2 < chiefs ? rounds : chiefs;
}

/* The allocations of one stack are numbered, as in "blocks[i] #2". */
static bool are_namesakes(const Buffer *a, const Buffer *b)
{
    size_t length = strcspn(a->name, "#");
    length -= length > 0 && a->name[length] == '#';
    return strncmp(a->name, b->name, length) == 0 &&
           (b->name[length] == '\0' || g_str_has_prefix(b->name + length, " #"));
}

static bool is_touched_by(const Witness *witness, const Buffer *buffer)
{
    for (guint i = 0; i < buffer->uses->len; i++)
        if (((const BufferUse *)buffer->uses->pdata[i])->tally == witness->tally)
            return true;
    return false;
}

/* Buffers that take turns at one call, as a swapped pair does, go by the first one's name. */
static const char *named_subject(Report *report, const Suspect *suspect)
{
    const GPtrArray *buffers = suspect->buffers;
    const Buffer *first = buffers->pdata[0], *other = NULL;
    guint others = 0;
    for (guint i = 1; i < buffers->len; i++) {
        if (!are_namesakes(first, buffers->pdata[i]) &&
            !(is_touched_by(suspect->chief, first) &&
              is_touched_by(suspect->chief, buffers->pdata[i]))) {
            other = buffers->pdata[i];
            others++;
        }
    }
    if (others > 1)
        return report_text(report, "%s, like %u other buffers,", first->name, others);
    return other != NULL ? report_text(report, "%s, like %s,", first->name, other->name)
                         : first->name;
}

const char *sampling_caution(Measure checked, Measure all)
{
    return checked < all ? " To be sure of the rest, run with --content all." : "";
}

const char *restore_caution(const Suspect *suspect)
{
    return suspect->facts[FACT_RESTORES].count > 0
               ? " Other work came in between, so this holds only if it leaves the original alone; "
                 "if not, save and restore it with copies on the device, if they fit."
               : "";
}

const char *suspect_subject(Report *report, const Suspect *suspect)
{
    static const Idioms nouns = {[FRAMEWORK_NONE] = "a buffer",    [FRAMEWORK_THRUST] = "a vector",
                                 [FRAMEWORK_OPENACC] = "an array", [FRAMEWORK_OPENMP] = "an array",
                                 [FRAMEWORK_PYTORCH] = "a tensor", [FRAMEWORK_CUPY] = "an array",
                                 [FRAMEWORK_JAX] = "an array"};
    const Buffer *buffer = suspect->buffers->len > 0 ? suspect->buffers->pdata[0] : NULL;
    if (buffer != NULL && !buffer->is_pool && strcmp(buffer->named_by, "site") != 0)
        return named_subject(report, suspect);
    Measure bytes = witness_each_bytes(suspect->chief);
    if (witness_is_offloaded(suspect->chief))
        for (guint i = 0; i < suspect->witnesses->len; i++)
            bytes = MAX(bytes, ((const Witness *)suspect->witnesses->pdata[i])->tally->max_bytes);
    const char *noun = bytes < BOOKKEEPING_BYTES && witness_is_offloaded(suspect->chief)
                           ? "a block"
                           : in_idiom(nouns, suspect);
    return report_text(report, "%s of %s", noun, show_bytes(bytes).text);
}

double inquiry_pinned_bytes_per_ns(const Inquiry *inquiry, const Tally *tally)
{
    const Device *device = tally->device;
    bool up = tally->kind == KIND_H2D;
    Measure assumed = up ? device->pinned_h2d_bytes_per_s : device->pinned_d2h_bytes_per_s;
    double achieved = inquiry->pinned_bytes_per_ns[up ? KIND_H2D : KIND_D2H];
    if (achieved > 0)
        return achieved;
    if (assumed > 0)
        return (double)assumed / 1e9;
    return USABLE_SHARE_OF_LINK * (device->link_bytes_per_s > 0
                                       ? (double)device->link_bytes_per_s / 1e9
                                       : UNKNOWN_LINK_BYTES_PER_NS);
}

/* The first round has nothing before it to be a step from, and a loop may be entered many times. */
bool witness_is_per_step(const Witness *witness)
{
    Measure rounds = witness->facts[FACT_ROUND].count;
    return rounds >= LEAST_STEPS && witness->facts[FACT_STEP].count >= rounds - 1 - rounds / 4;
}

Measure witness_each_bytes(const Witness *witness)
{
    return witness->tally->bytes / MAX(witness->tally->count, 1);
}

Measure witness_cost_ns(const Witness *witness)
{
    const Tally *tally = witness->tally;
    return is_measured(tally->exposed_ns) ? tally->exposed_ns : tally->estimated_ns;
}

double witness_share(const Witness *witness, Fact found, Fact checked, Fact population)
{
    const Testimony *facts = witness->facts;
    double bytes = (double)facts[found].bytes;
    if (facts[found].count == facts[checked].count || facts[found].count > UNSAMPLED_COPIES)
        bytes *= measure_ratio(facts[population].bytes, facts[checked].bytes);
    return fmin(fmax(bytes / (double)facts[FACT_EVENT].bytes, 0), 1);
}

bool witness_is_offloaded(const Witness *witness)
{
    return witness->tally->through == FRAMEWORK_OPENACC ||
           witness->tally->through == FRAMEWORK_OPENMP;
}

bool witness_is_bookkeeping(const Witness *witness)
{
    return witness_is_offloaded(witness) && witness->tally->max_bytes < BOOKKEEPING_BYTES;
}
