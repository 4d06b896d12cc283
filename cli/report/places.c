/* Gives each frame its owner and the name that people see, and each tally its site's frame. */
#include "attribution/owners.h"
#include "attribution/site.h"
#include "report/stages.h"

#include <inttypes.h>
#include <string.h>

static const char *last_component(const char *path)
{
    const char *slash = path != NULL ? strrchr(path, '/') : NULL;
    return slash != NULL ? slash + 1 : path;
}

/* The last components of each file's path, as many as it takes to tell it from the others. */
static GHashTable *short_file_names(const Report *report)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) files_with_tail = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < report->frames->len; i++) {
        const Frame *frame = report->frames->pdata[i];
        if (frame->file == NULL || !frame_is_users(frame) ||
            !g_hash_table_add(names, (void *)frame->file))
            continue;
        for (const char *slash = frame->file; (slash = strchr(slash, '/')) != NULL;) {
            guint count = GPOINTER_TO_UINT(g_hash_table_lookup(files_with_tail, ++slash));
            g_hash_table_insert(files_with_tail, (void *)slash, GUINT_TO_POINTER(count + 1));
        }
    }
    GHashTableIter files;
    g_hash_table_iter_init(&files, names);
    for (void *file; g_hash_table_iter_next(&files, &file, NULL);) {
        for (const char *slash = file; (slash = strchr(slash, '/')) != NULL;) {
            if (GPOINTER_TO_UINT(g_hash_table_lookup(files_with_tail, ++slash)) == 1)
                g_hash_table_iter_replace(&files, (void *)slash);
        }
    }
    return names;
}

static const char *place_of(Report *report, const Frame *frame, GHashTable *short_names)
{
    if (frame->file != NULL) {
        const char *name = g_hash_table_lookup(short_names, frame->file);
        if (name == NULL)
            name = last_component(frame->file);
        return is_measured(frame->line) ? report_text(report, "%s:%" PRId64, name, frame->line)
                                        : name;
    }
    const char *module = frame->module != NULL ? last_component(frame->module) : "?";
    uint64_t offset = (uint64_t)measure_or_zero(frame->offset);
    return frame->function != NULL
               ? report_text(report, "%s (%s+0x%" PRIx64 ")", frame->function, module, offset)
               : report_text(report, "%s+0x%" PRIx64, module, offset);
}

void places_build(Report *report)
{
    for (guint i = 0; i < report->frames->len; i++) {
        Frame *frame = report->frames->pdata[i];
        frame->owner = frame_owner(frame);
        if (frame->owner.role == ROLE_USER && skips_cover(&report->options.skips, frame))
            frame->owner.role = ROLE_SKIPPED;
    }
    for (guint i = 0; i < report->stacks->len; i++)
        stack_mark_linked_code(report->stacks->pdata[i]);
    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];
        if (tally->stack != NULL && tally->shape != NULL)
            stack_mark_kernel_wrapper(tally->stack, tally->shape->kernel->signature);
    }
    g_autoptr(GHashTable) short_names = short_file_names(report);
    for (guint i = 0; i < report->frames->len; i++) {
        Frame *frame = report->frames->pdata[i];
        frame->place = place_of(report, frame, short_names);
    }
    for (guint i = 0; i < report->tallies->len; i++) {
        Tally *tally = report->tallies->pdata[i];
        tally->frame = stack_site(tally->stack, &tally->depth);
        tally->through = stack_called_framework(tally->stack, tally->depth);
    }
}
