#include "report/owners.h"

#include "base/paths.h"
#include "report/stages.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#define LABEL(text)                                                                        \
    {                                                                                      \
        .function = (text), .place = (text), .line = NOT_MEASURED, .offset = NOT_MEASURED, \
        .owner = OWNER_SYSTEM                                                              \
    }

static const Frame no_call = LABEL("(no call seen)"), no_stack = LABEL("(no stack)"),
                   autograd_thread = LABEL("(autograd thread)"),
                   pytorch_thread = LABEL("(PyTorch thread)"), xla_thread = LABEL("(XLA thread)"),
                   other_thread = LABEL("(thread with no Python)");

static const char *last_component(const char *path)
{
    const char *slash = path != NULL ? strrchr(path, '/') : NULL;
    return slash != NULL ? slash + 1 : path;
}

guint frame_hash(const void *pointer)
{
    const Frame *frame = pointer;
    return frame->file != NULL ? g_str_hash(frame->file) + (guint)frame->line
                               : (guint)frame->offset;
}

gboolean frame_equal(const void *a_pointer, const void *b_pointer)
{
    const Frame *a = a_pointer, *b = b_pointer;
    if (g_strcmp0(a->file, b->file) != 0 || a->line != b->line ||
        g_strcmp0(a->function, b->function) != 0)
        return false;
    return a->file != NULL || (a->offset == b->offset && g_strcmp0(a->module, b->module) == 0);
}

static bool is_in_folder(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    while (length > 0 && folder[length - 1] == '/')
        length--;
    for (const char *at = path; at != NULL; at = *folder == '/' ? NULL : strchr(at, '/')) {
        at += *folder != '/' && *at == '/';
        if (strncmp(at, folder, length) == 0 && (at[length] == '/' || at[length] == '\0'))
            return true;
    }
    return false;
}

static bool is_skipped(const Frame *frame, const ReportOptions *options)
{
    g_autofree char *bare =
        frame->function != NULL ? g_strndup(frame->function, strcspn(frame->function, "<")) : NULL;
    for (const char *const *pattern = options->skip_functions;
         bare != NULL && pattern != NULL && *pattern != NULL; pattern++) {
        const char *scope_end = g_strrstr(bare, "::");
        if (fnmatch(*pattern, frame->function, 0) == 0 || fnmatch(*pattern, bare, 0) == 0 ||
            (scope_end != NULL && fnmatch(*pattern, scope_end + 2, 0) == 0))
            return true;
    }
    const char *path = frame->file != NULL ? frame->file : frame->module;
    for (const char *const *folder = options->skip_folders;
         path != NULL && folder != NULL && *folder != NULL; folder++) {
        g_autofree char *name = path_in_project(**folder != '/' ? options->project : NULL, path);
        if (is_in_folder(name, *folder))
            return true;
    }
    return false;
}

/* The last components of each file's path, as many as it takes to tell it from the others. */
static GHashTable *short_file_names(const Report *report)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) files_with_tail = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < report->frames->len; i++) {
        const Frame *frame = report->frames->pdata[i];
        if (frame->file == NULL || frame->owner > OWNER_WRAPPER ||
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

static const Frame *thread_label(const Stack *stack)
{
    const Frame *label = &other_thread;
    for (guint depth = 0; depth < stack->frames->len; depth++) {
        const Frame *frame = stack->frames->pdata[depth];
        if (frame->owner == OWNER_PYTORCH && frame->function != NULL &&
            strstr(frame->function, "autograd::Engine") != NULL)
            return &autograd_thread;
        if (frame->owner == OWNER_PYTORCH || frame->owner == OWNER_JAX)
            label = frame->owner == OWNER_JAX ? &xla_thread : &pytorch_thread;
    }
    return label;
}

const Frame *stack_site(const Stack *stack, guint *depth)
{
    guint unused;
    depth = depth != NULL ? depth : &unused;
    *depth = 0;
    if (stack == NULL || stack->frames->len == 0)
        return stack == NULL ? &no_call : &no_stack;
    *depth = frames_site_depth(stack->frames);
    const Frame *frame = stack->frames->pdata[*depth];
    if (frame->owner <= OWNER_WRAPPER || !(stack->flags & STACK_NO_SCRIPT))
        return frame;
    *depth = stack->frames->len - 1;
    return thread_label(stack);
}

/* The outermost that the user called into, with a framework ahead of a mere library. */
static Owner framework_of(const Stack *stack, guint site_depth)
{
    Owner through = OWNER_CUDA;
    for (guint depth = 0; stack != NULL && depth < stack->frames->len && depth <= site_depth;
         depth++) {
        Owner owner = ((const Frame *)stack->frames->pdata[depth])->owner;
        bool is_library = owner == OWNER_VENDOR || owner == OWNER_PACKAGE;
        if (owner >= OWNER_THRUST && (!is_library || through == OWNER_CUDA))
            through = owner;
    }
    return through;
}

bool owners_build(Report *report, GError **error)
{
    (void)error;
    for (guint i = 0; i < report->frames->len; i++) {
        Frame *frame = report->frames->pdata[i];
        frame->owner = frame_owner(frame);
        if (frame->owner == OWNER_USER && is_skipped(frame, &report->options))
            frame->owner = OWNER_WRAPPER;
    }
    for (guint i = 0; i < report->stacks->len; i++) {
        const Stack *stack = report->stacks->pdata[i];
        frames_mark_linked_code(stack->frames, stack->flags);
    }
    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];
        if (tally->stack != NULL && tally->shape != NULL)
            frames_mark_kernel_wrapper(tally->stack->frames, tally->shape->kernel->signature);
    }
    g_autoptr(GHashTable) short_names = short_file_names(report);
    for (guint i = 0; i < report->frames->len; i++) {
        Frame *frame = report->frames->pdata[i];
        frame->place = place_of(report, frame, short_names);
    }
    for (guint i = 0; i < report->tallies->len; i++) {
        Tally *tally = report->tallies->pdata[i];
        tally->frame = stack_site(tally->stack, &tally->depth);
        tally->through = framework_of(tally->stack, tally->depth);
    }
    return true;
}
