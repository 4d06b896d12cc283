#include "gate/checks.h"

#include "base/units.h"

#include <string.h>

const char *const status_names[STATUS_END] = {"pass",   "shrunk",   "new",  "unused",
                                              "waived", "accepted", "fail", "untrusted"};

Check *gate_add(Gate *gate, const char *type, Status status, const char *name, const char *message)
{
    Check *check = REPORT_NEW(gate->report, Check);
    *check = (Check){.type = type, .status = status, .name = name, .message = message};
    check->value = check->limit = check->count = check->bytes = NOT_MEASURED;
    check->baseline_count = check->baseline_bytes = NOT_MEASURED;
    g_ptr_array_add(gate->checks, check);
    return check;
}

bool frame_has_real_file(const Frame *frame)
{
    if (frame == NULL || frame->file == NULL)
        return false;
    const char *slash = strrchr(frame->file, '/');
    return (slash != NULL ? slash[1] : frame->file[0]) != '<' ||
           !g_str_has_suffix(frame->file, ">");
}

void gate_set_place(Gate *gate, Check *check, const Frame *frame)
{
    check->frame = frame;
    check->path = frame_has_real_file(frame) ? paths_portable(gate->paths, frame->file) : NULL;
}

const char *use_text(Report *report, CallKind kind, Measure count, Measure bytes)
{
    if (call_kind_is_copy(kind))
        return report_text(report, "%s %s, %s", show_count(count).text,
                           count == 1 ? "copy" : "copies", show_bytes(bytes).text);
    return report_text(report, "%s %s%s", show_count(count).text,
                       kind == KIND_SYNC    ? "sync"
                       : kind == KIND_ALLOC ? "allocation"
                                            : "call",
                       plural(count));
}

Check *gate_add_unmeasured(Gate *gate, const char *type, const char *name, const char *message,
                           FigureId figure)
{
    CaveatKind caveat = figure == FIGURE_MIGRATED_BYTES  ? CAVEAT_MANAGED_UNMEASURED
                        : gate->report->summary.windowed ? CAVEAT_WINDOW
                                                         : CAVEAT_CUT_SHORT;
    const char *kind = caveat_kind_name(caveat);
    bool accepted = budget_lists(gate->budget->accept, kind);
    Check *check =
        gate_add(gate, type, accepted ? STATUS_ACCEPTED : STATUS_UNTRUSTED, name, message);
    if (!accepted)
        check->advice = report_text(gate->report, "To pass without it, add --accept %s.", kind);
    return check;
}

const Waiver *gate_find_waiver(Gate *gate, WaiverTest *covers, const void *subject)
{
    const Waiver *first = NULL;
    for (guint i = gate->budget->waivers->len; i-- > 0;) {
        const Waiver *waiver = &g_array_index(gate->budget->waivers, Waiver, i);
        if (covers(waiver, subject)) {
            g_hash_table_add(gate->waivers_used, (void *)waiver);
            first = waiver;
        }
    }
    return first;
}

void gate_waive(Gate *gate, Check *check, const Waiver *waiver)
{
    check->status = STATUS_WAIVED;
    check->advice = report_text(gate->report, "Reason: %s", waiver->reason);
}

const GPtrArray *check_callers_of(Report *report, const Check *check, const Site *site)
{
    if (check->caller == NULL && check->unit == NULL)
        return site->callers;
    g_autoptr(GArray) uses = g_array_new(FALSE, FALSE, sizeof(TallyUse));
    if (check->caller != NULL)
        g_array_append_vals(uses, &(TallyUse){check->caller->tally, check->count, check->bytes, 0},
                            1);
    for (guint i = 0; check->unit != NULL && i < check->unit->tallies->len; i++) {
        const TallyUse *use = &g_array_index(check->unit->tallies, TallyUse, i);
        if (use->tally->site == site)
            g_array_append_vals(uses, use, 1);
    }
    return site_callers(report, uses);
}
