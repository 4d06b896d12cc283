#include "render/stacks.h"

#include "base/text.h"
#include "base/time_cells.h"

Measure tally_weight(const Report *report, const Tally *tally, Weight weight)
{
    Lane lane = lane_of(tally->kind);
    if (tally->error != NULL || lane == LANE_NONE)
        return 0;
    if (weight == WEIGHT_BYTES)
        return call_kind_crosses_bus(tally->kind) ? tally->bytes : 0;
    if (weight == WEIGHT_COUNT)
        return tally->count;
    return lane_is_on_host(lane)
               ? 0
               : measure_or_zero(report->estimated ? tally->estimated_ns : tally->device_ns);
}

char *tally_title(const Tally *tally)
{
    if (tally->shape != NULL)
        return text_printable(tally->shape->kernel->name);
    const char *label = call_kind_label(tally->kind);
    if (tally->api == NULL)
        return text_printable(label);
    g_autofree char *title = call_kind_is_copy(tally->kind)
                                 ? g_strconcat(label, " ", tally->api, NULL)
                                 : g_strdup(tally->api);
    return text_printable(title);
}

static char *frame_title(const Frame *frame)
{
    /* The place of a frame with no line already names its function. */
    if (frame->function == NULL || frame->file == NULL)
        return text_printable(frame->function != NULL ? frame->function : frame->place);
    g_autofree char *title = g_strdup_printf("%s (%s)", frame->function, frame->place);
    return text_printable(title);
}

GPtrArray *tally_path(const Tally *tally)
{
    GPtrArray *path = g_ptr_array_new_with_free_func(g_free);
    bool in_library = false;
    for (guint depth = tally->stack != NULL ? tally->stack->frames->len : 0; depth-- > 0;) {
        const Frame *frame = tally->stack->frames->pdata[depth];
        bool library = !frame_is_users(frame) && frame->module != NULL;
        if (frame->owner.role == ROLE_CUDA || frame->owner.role == ROLE_SYSTEM ||
            (library && (in_library || frame->function == NULL)))
            continue;
        in_library = library;
        g_ptr_array_add(path, frame_title(frame));
    }
    if (path->len == 0)
        g_ptr_array_add(path, g_strdup("(no stack)"));
    g_ptr_array_add(path, tally_title(tally));
    return path;
}

void folded_write(FILE *out, const Report *report, Weight weight)
{
    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];
        Measure amount = tally_weight(report, tally, weight);
        if (amount <= 0)
            continue;
        g_autoptr(GPtrArray) path = tally_path(tally);
        /* The format has no way to escape its separator. */
        for (guint depth = 0; depth < path->len; depth++)
            fprintf(out, "%s%s", depth == 0 ? "" : ";", g_strdelimit(path->pdata[depth], ";", ':'));
        fprintf(out, " %" G_GINT64_FORMAT "\n", amount);
    }
}
