#include "report/roofline/work_sources.h"

/* The mean of each counter over a shape's counted launches. */
typedef struct {
    double means[COUNTER_END];
    double samples[COUNTER_END];
} Counted;

struct Sources {
    const Report *report;
    GHashTable *counted; /* Shape to Counted */
};

#define COUNTER_COLUMN(constant, column) #column,
static const char *const counter_columns[COUNTER_END] = {COUNTER_KINDS(COUNTER_COLUMN)};

static const CounterKind pipe_counters[PIPE_END] = {COUNTER_FP16_FLOPS, COUNTER_FP32_FLOPS,
                                                    COUNTER_FP64_FLOPS, COUNTER_TENSOR_OPS};

Sources *sources_open(const Report *report)
{
    Sources *sources = g_new(Sources, 1);
    *sources = (Sources){report, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_autoptr(Cursor) row = cursor_open(report->capture, "counters");
    while (cursor_next(row)) {
        Shape *shape = report_row(report->shapes, cursor_int(row, "shape_id"));
        Counted *counted = g_hash_table_lookup(sources->counted, shape);
        if (counted == NULL) {
            counted = g_new0(Counted, 1);
            g_hash_table_insert(sources->counted, shape, counted);
        }
        for (CounterKind kind = 0; kind < COUNTER_END; kind++) {
            double value = cursor_real(row, counter_columns[kind]);
            if (isfinite(value) && value >= 0)
                counted->means[kind] += (value - counted->means[kind]) / ++counted->samples[kind];
        }
    }
    return sources;
}

void sources_free(Sources *sources)
{
    g_hash_table_unref(sources->counted);
    g_free(sources);
}

/* A counter, scaled to all of the tally's launches. */
static double scaled_counter(const Sources *sources, const Tally *tally, CounterKind kind)
{
    const Counted *counted = g_hash_table_lookup(sources->counted, tally->shape);
    if (counted == NULL || counted->samples[kind] == 0)
        return NAN;
    return counted->means[kind] * (double)tally->count;
}

Amounts amounts_unknown(void)
{
    return (Amounts){0, NAN, {NAN, NAN, NAN, NAN}, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
}

static Amounts from_counters(const Sources *sources, const Tally *tally)
{
    Amounts amounts = {
        .launches = tally->count,
        .bytes = scaled_counter(sources, tally, COUNTER_GLOBAL_BYTES),
        .dram_bytes = scaled_counter(sources, tally, COUNTER_DRAM_BYTES),
        .l2_bytes = scaled_counter(sources, tally, COUNTER_L2_BYTES),
        .l1_bytes = scaled_counter(sources, tally, COUNTER_L1_BYTES),
        .tensor_fp64_ops = scaled_counter(sources, tally, COUNTER_TENSOR_FP64_OPS),
        .tensor_load = scaled_counter(sources, tally, COUNTER_TENSOR_LOAD),
        .tensor_wide_load = scaled_counter(sources, tally, COUNTER_TENSOR_WIDE_LOAD),
    };
    for (Pipe pipe = 0; pipe < PIPE_END; pipe++) {
        amounts.pipe_flops[pipe] = scaled_counter(sources, tally, pipe_counters[pipe]);
        amounts.flops += fmax(amounts.pipe_flops[pipe], 0);
    }
    /* A device may lack the other counters, but every one has this. */
    return isnan(amounts.pipe_flops[PIPE_FP32]) ? amounts_unknown() : amounts;
}

static Amounts from_declaration(Measure launches, double flops, double bytes, Precision precision)
{
    static const Precision pipe_precisions[PIPE_END] = {PRECISION_FP16, PRECISION_FP32,
                                                        PRECISION_FP64, PRECISION_UNKNOWN};
    Amounts amounts = amounts_unknown();
    if (launches <= 0 || !isfinite(flops) || flops < 0)
        return amounts;
    amounts.launches = launches;
    amounts.flops = flops;
    amounts.bytes = isfinite(bytes) && bytes >= 0 ? bytes : NAN;
    for (Pipe pipe = 0; pipe < PIPE_TENSOR && precision != PRECISION_UNKNOWN; pipe++)
        amounts.pipe_flops[pipe] = pipe_precisions[pipe] == precision ? flops : 0;
    return amounts;
}

static Amounts from_settings(const Sources *sources, const Tally *tally)
{
    const DeclaredWork *found = declared_work_for(&sources->report->options, tally->shape->kernel);
    if (found == NULL)
        return amounts_unknown();
    double launches = (double)tally->count;
    return from_declaration(tally->count, found->flops * launches, found->bytes * launches,
                            found->precision);
}

static Amounts from_program(G_GNUC_UNUSED const Sources *sources, const Tally *tally)
{
    /* --range can leave fewer launches than were declared. */
    Measure launches = MIN(tally->declared, tally->count);
    double kept = measure_ratio(launches, tally->declared);
    return from_declaration(launches, tally->declared_flops * kept, tally->declared_bytes * kept,
                            tally->precision);
}

Amounts sources_amounts(const Sources *sources, WorkSource source, const Tally *tally)
{
    static Amounts (*const readers[SOURCE_END])(const Sources *, const Tally *) = {
        from_counters, from_settings, from_program};
    return tally_launched(tally) ? readers[source](sources, tally) : amounts_unknown();
}

double sources_time_ns(const Sources *sources, const Tally *tally)
{
    if (sources->report->estimated)
        return measure_ratio(tally->estimated_ns, 1);
    double each_ns = measure_ratio(tally->device_ns, tally->timed_count);
    return isnan(each_ns) ? scaled_counter(sources, tally, COUNTER_DURATION_NS)
                          : each_ns * (double)tally->count;
}

void amounts_add(Amounts *sum, const Amounts *part)
{
    if (part->launches == 0)
        return;
    if (sum->launches == 0) {
        *sum = *part;
        return;
    }
    sum->launches = measure_add(sum->launches, part->launches);
    sum->flops += part->flops;
    for (Pipe pipe = 0; pipe < PIPE_END; pipe++)
        sum->pipe_flops[pipe] += part->pipe_flops[pipe];
    sum->bytes += part->bytes;
    sum->dram_bytes += part->dram_bytes;
    sum->l2_bytes += part->l2_bytes;
    sum->l1_bytes += part->l1_bytes;
}
