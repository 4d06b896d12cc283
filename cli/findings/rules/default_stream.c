#include "findings/draft.h"

static bool matches(const Calls *calls)
{
    const Measure stops = calls->facts[FACT_STOPS_STREAMS].count;
    return stops >= LEAST_STEPS && stops >= calls->tally->count / 2;
}

/* The device's time on the streams that the group's calls hold up, by what could run side by side.
 */
typedef struct {
    double up_ns, down_ns, other_ns;
} EngineTimes;

static void add_work(EngineTimes *times, const Tally *tally)
{
    double *sum = tally->kind == KIND_H2D   ? &times->up_ns
                  : tally->kind == KIND_D2H ? &times->down_ns
                                            : &times->other_ns;
    *sum += (double)measure_or_zero(tally->device_ns);
}

static double busiest_ns(EngineTimes times)
{
    return fmax(fmax(times.up_ns, times.down_ns), times.other_ns);
}

/* Now the line's work runs alone. Then no engine or stream need wait for another. */
static Measure saving_ns(const Report *report, const Calls *calls)
{
    const Tally *own = calls->tally;
    EngineTimes times = {0};
    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];
        if (tally->device == own->device && tally->stream_kind == STREAM_KIND_BLOCKING &&
            tally->first_ns <= own->last_ns && tally->last_ns >= own->first_ns)
            add_work(&times, tally);
    }
    const double before_ns = busiest_ns(times) + (double)own->device_ns;
    add_work(&times, own);
    const FactCount *stops = &calls->facts[FACT_STOPS_STREAMS];
    const double streams = measure_ratio(stops->bytes, stops->count);
    const double after_ns =
        fmax(busiest_ns(times), (times.up_ns + times.down_ns + times.other_ns) / streams);
    return measure_from_real(fmax(before_ns - after_ns, 0));
}

static void raise_finding(RuleContext *context, const CallGroup *group)
{
    Report *report = context->report;
    const FactCount *stops = &group->facts[FACT_STOPS_STREAMS];
    const bool is_launch = group->most_called->tally->kind == KIND_LAUNCH;
    Draft *draft = draft_new(context, group);
    draft->finding.message =
        report_text(report, "a %s on the default stream holds up other streams, %s times",
                    is_launch ? "launch" : "copy or memset",
                    show_count(group_per_process(group, stops->count)).text);
    draft->finding.evidence = report_text(
        report,
        "Work on the legacy default stream waits for every blocking stream, and they wait for it. "
        "About %s had work queued each time.",
        show_count(llround(measure_ratio(stops->bytes, stops->count))).text);
    draft->finding.advice = report_text(
        report,
        "%s That drops its ordering with other streams. If it needs their results, make it wait "
        "for "
        "their events; if they need its results, make them wait for an event recorded after it.",
        is_launch ? "Launch it on the stream that brings its data."
                  : "Use the Async form of the call, on the stream that uses its data, and wait "
                    "for that stream before the host touches the memory.");
    for (guint i = 0; report->timed && i < group->members->len; i++)
        draft->extra_ns = measure_add(draft->extra_ns, saving_ns(report, group->members->pdata[i]));
}

static void find(RuleContext *context)
{
    for (CallKind kind = KIND_H2D; kind <= KIND_LAUNCH; kind++)
        for_each_site(context, kind, matches, raise_finding);
}

const Rule default_stream_rule = {
    .name = "default-stream",
    .summary = "Work on the legacy default stream that stops other streams from overlapping",
    .explanation =
        "At least four times, a line gave the legacy default stream work while two or more "
        "blocking "
        "streams had work that the host had not waited for. Nothing can overlap such a call.\n\n"
        "The saving assumes that uploads, downloads and kernels then run side by side, as far as "
        "the "
        "number of streams allows. A dry run gives none.",
    .since_spool = SPOOL_WITH_STREAMS,
    .find = find,
};
