#include "compare/match.h"

#include "base/sort.h"

#include <string.h>

enum {
    /* A larger function is paired in order, without being aligned. */
    MAX_ALIGNED_PAIRS = 250000,
    MOST_CANDIDATES = 1000, /* A key is tried against no more unpaired ones than this. */
};

/* Two lines that share at least SURELY_EDITED of their names are one call, whatever their figures.
 * Two that share less than MAYBE_EDITED are different calls, unless their figures are equal. */
#define SURELY_EDITED 0.5
#define MAYBE_EDITED 0.25

char *function_without_ordinals(const char *function)
{
    static GRegex *ordinal;
    if (function == NULL || strpbrk(function, "#.$&") == NULL)
        return g_strdup(function);
    /* These are GCC's, OpenMP's, Clang's and nvcc's ways. */
    if (ordinal == NULL)
        ordinal = g_regex_new(
            "#\\d+(?=})|(?<=_omp_fn)\\.\\d+|(?<=\\$_)\\d+|__nv_\\w*dl_\\w*tag<.*?, \\K\\d+u(?=>)",
            G_REGEX_RAW, 0, NULL);
    char *name = g_regex_replace_literal(ordinal, function, -1, 0, "", 0, NULL);
    return name != NULL ? name : g_strdup(function);
}

SiteKey *site_key_new(Report *owner, const Site *site, Paths *paths)
{
    const Frame *frame = &site->frame;
    SiteKey *key = REPORT_NEW(owner, SiteKey);
    *key =
        (SiteKey){.kind = site->kind,
                  .file = paths_portable(paths, frame->file),
                  .function = report_own(owner, function_without_ordinals(frame->function), g_free),
                  .source = frame->source,
                  .amounts = {.count = site->count, .bytes = site->bytes},
                  .site = site};
    if (frame->file == NULL && frame->module != NULL)
        key->module = report_own(owner, g_path_get_basename(frame->module), g_free);
    return key;
}

static int compare_functions(const SiteKey *a, const SiteKey *b)
{
    int order = g_strcmp0(a->file, b->file);
    order = order != 0 ? order : g_strcmp0(a->module, b->module);
    return order != 0 ? order : g_strcmp0(a->function, b->function);
}

static int compare_keys(const void *first, const void *second)
{
    const SiteKey *a = *(SiteKey *const *)first, *b = *(SiteKey *const *)second;
    int order = compare_functions(a, b);
    if (order != 0 || a->site == NULL || b->site == NULL)
        return order;
    const Frame *here = &a->site->frame, *there = &b->site->frame;
    order = compare_measures(here->line, there->line);
    if (order == 0 && !is_measured(here->line))
        order = compare_measures(here->offset, there->offset);
    order = order != 0 ? order : compare_measures(a->kind, b->kind);
    return order != 0 ? order : g_strcmp0(here->file, there->file);
}

void keys_sort(GPtrArray *keys)
{
    g_ptr_array_sort(keys, compare_keys); /* stable, so a baseline keeps its order */
}

static const char *next_visible(const char *text)
{
    while (g_ascii_isspace(*text))
        text++;
    return text;
}

static bool same_text(const SiteKey *before, const SiteKey *after)
{
    const char *a = before->source, *b = after->source;
    if (a == NULL || b == NULL)
        return false;
    for (a = next_visible(a), b = next_visible(b); *a == *b && *a != '\0';) {
        a = next_visible(a + 1);
        b = next_visible(b + 1);
    }
    return *a == *b;
}

bool keys_look_alike(const SiteKey *a, const SiteKey *b)
{
    return a->kind == b->kind && compare_functions(a, b) == 0 &&
           (same_text(a, b) || (a->source == NULL && b->source == NULL));
}

static bool same_figures(const SiteKey *before, const SiteKey *after)
{
    return call_amounts_have_same_size(&before->amounts, &after->amounts);
}

static bool same_text_and_figures(const SiteKey *before, const SiteKey *after)
{
    return same_text(before, after) && same_figures(before, after);
}

static bool no_larger(const SiteKey *before, const SiteKey *after)
{
    return after->amounts.count <= before->amounts.count &&
           after->amounts.bytes <= before->amounts.bytes;
}

static bool always_alike(G_GNUC_UNUSED const SiteKey *before, G_GNUC_UNUSED const SiteKey *after)
{
    return true;
}

static double similarity(const SiteKey *before, const SiteKey *after)
{
    return line_names_shared(&before->names, &after->names);
}

/* Keeps a new copy from inheriting the allowance of one that was removed. */
static bool may_be_edited(const SiteKey *before, const SiteKey *after)
{
    return before->names.count == 0 || after->names.count == 0 ||
           similarity(before, after) >= MAYBE_EDITED;
}

typedef bool KeyTest(const SiteKey *before, const SiteKey *after);

static bool both_unpaired(const SiteKey *before, const SiteKey *after)
{
    return before->partner == NULL && after->partner == NULL && before->kind == after->kind;
}

/* Pairs already made, and those that a later round might make, hold the alignment in place. That
 * is what tells which of several identical lines is the new one. */
static double score(const SiteKey *before, const SiteKey *after, KeyTest *alike)
{
    if (before->partner == after)
        return 16;
    if (!both_unpaired(before, after))
        return 0;
    return (alike(before, after) ? 16 : 1) + 4 * similarity(before, after) +
           0.5 * no_larger(before, after);
}

static void pair_if(SiteKey *before, SiteKey *after, KeyTest *alike)
{
    if (both_unpaired(before, after) && alike(before, after)) {
        before->partner = after;
        after->partner = before;
    }
}

/* Finds the highest-scoring pairing that keeps both sides' order, as a diff of two texts does. */
static void pair_in_order(const GPtrArray *before, const GPtrArray *after, KeyTest *alike)
{
    size_t width = after->len + 1;
    g_autofree double *best = g_new0(double, (before->len + 1) * width);
    for (size_t i = before->len; i-- > 0;) {
        for (size_t j = after->len; j-- > 0;) {
            double *cell = &best[i * width + j];
            double paired = cell[width + 1] + score(before->pdata[i], after->pdata[j], alike);
            *cell = MAX(paired, MAX(cell[1], cell[width]));
        }
    }
    for (size_t i = 0, j = 0; i < before->len && j < after->len;) {
        const double *cell = &best[i * width + j];
        if (cell[width + 1] + score(before->pdata[i], after->pdata[j], alike) >= *cell)
            pair_if(before->pdata[i++], after->pdata[j++], alike);
        else if (cell[width] >= cell[1])
            i++;
        else
            j++;
    }
}

static guint text_hash(const SiteKey *key)
{
    guint hash = 0;
    for (const char *at = key->source != NULL ? key->source : ""; *(at = next_visible(at)) != '\0';
         at++)
        hash = hash * 31 + (guchar)*at;
    return hash;
}

/* Keys that pass the test have the same hash, so that only those need be tried. */
static void *hash_for(KeyTest *alike, const SiteKey *key)
{
    guint hash = key->kind;
    if (alike == same_text || alike == same_text_and_figures)
        hash = hash * 31 + text_hash(key);
    if (alike != same_text && alike != may_be_edited)
        hash = (hash * 31 + g_int64_hash(&key->amounts.count)) * 31 +
               g_int64_hash(&key->amounts.bytes);
    return GUINT_TO_POINTER(hash);
}

static void pair_moved(const GPtrArray *before, const GPtrArray *after, KeyTest *alike)
{
    g_autoptr(GHashTable) unpaired =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_queue_free);
    for (guint i = 0; i < before->len; i++) {
        SiteKey *key = before->pdata[i];
        if (key->partner != NULL)
            continue;
        void *hash = hash_for(alike, key);
        if (!g_hash_table_contains(unpaired, hash))
            g_hash_table_insert(unpaired, hash, g_queue_new());
        g_queue_push_tail(g_hash_table_lookup(unpaired, hash), key);
    }
    for (guint j = 0; j < after->len && g_hash_table_size(unpaired) > 0; j++) {
        SiteKey *key = after->pdata[j];
        GQueue *candidates =
            key->partner == NULL ? g_hash_table_lookup(unpaired, hash_for(alike, key)) : NULL;
        GList *link = candidates != NULL ? candidates->head : NULL;
        for (guint tried = 0; link != NULL && tried < MOST_CANDIDATES; link = link->next, tried++) {
            pair_if(link->data, key, alike);
            if (key->partner != NULL) {
                g_queue_delete_link(candidates, link);
                break;
            }
        }
    }
}

/* The keys of one function, in the old build and in the new. */
typedef struct {
    const GPtrArray *before, *after;
} FunctionPair;

static bool can_align(const FunctionPair *function)
{
    return (size_t)function->before->len * function->after->len <= MAX_ALIGNED_PAIRS;
}

static void pair_alike(const FunctionPair *function, KeyTest *alike)
{
    if (can_align(function))
        pair_in_order(function->before, function->after, alike);
    pair_moved(function->before, function->after, alike);
}

/* Returns the unpaired key that the line is surely an edit of, or NULL if none is or two tie. */
static SiteKey *closest_to(const SiteKey *key, const GPtrArray *others)
{
    SiteKey *closest = NULL;
    double best = 0;
    for (guint i = 0; i < others->len; i++) {
        double share = both_unpaired(key, others->pdata[i]) ? similarity(key, others->pdata[i]) : 0;
        if (share >= best)
            closest = share > best ? others->pdata[i] : NULL;
        best = MAX(best, share);
    }
    return best >= SURELY_EDITED ? closest : NULL;
}

static void pair_edited(const FunctionPair *function)
{
    for (guint i = 0; can_align(function) && i < function->after->len; i++) {
        SiteKey *key = function->after->pdata[i];
        SiteKey *old = closest_to(key, function->before);
        if (old != NULL && closest_to(old, function->after) == key)
            pair_if(old, key, always_alike);
    }
}

/* The surest pairs are made first, so that a new line cannot take the place of one that moved, nor
 * one that grew the allowance of its neighbour. */
static void pair_sure(const FunctionPair *function)
{
    pair_alike(function, same_text_and_figures);
    pair_alike(function, same_text);
    pair_edited(function);
    pair_alike(function, same_figures);
}

/* Without debug information, inlining or stripping moves a function's sites to another. */
static bool may_be_inlined(const SiteKey *before, const SiteKey *after)
{
    return (before->file == NULL || after->file == NULL) &&
           (before->function_unpaired || after->function_unpaired) && same_figures(before, after);
}

static SiteKey *first_of(const GPtrArray *group)
{
    return group->pdata[0];
}

/* One side may lack debug information or a git checkout, and a program may be renamed. */
static bool may_be_same_file(const SiteKey *a, const SiteKey *b)
{
    return a->file == NULL || b->file == NULL || path_ends_with(a->file, b->file) ||
           path_ends_with(b->file, a->file);
}

static bool same_function(const SiteKey *a, const SiteKey *b)
{
    return compare_functions(a, b) == 0;
}

static const char *name_of(const SiteKey *key)
{
    return key->function != NULL ? key->function : "";
}

/* Returns an array of keys for each function of each file. */
static GPtrArray *group_by_function(const GPtrArray *keys)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    GPtrArray *group = NULL;
    for (guint i = 0; i < keys->len; i++) {
        if (group == NULL || compare_functions(first_of(group), keys->pdata[i]) != 0) {
            group = g_ptr_array_new();
            g_ptr_array_add(groups, group);
        }
        SiteKey *key = keys->pdata[i];
        key->names = line_names_of(key->source);
        key->partner = NULL;
        key->function_unpaired = true;
        g_ptr_array_add(group, key);
    }
    return groups;
}

static void mark_paired(const GPtrArray *group)
{
    for (guint i = 0; i < group->len; i++)
        ((SiteKey *)group->pdata[i])->function_unpaired = false;
}

/* Pairs each unpaired group of `after` with one that it takes out of `by_name`. */
static void pair_groups(GHashTable *by_name, const GPtrArray *after, KeyTest *same_place,
                        GArray *functions)
{
    for (guint i = 0; i < after->len; i++) {
        const GPtrArray *group = after->pdata[i];
        if (!first_of(group)->function_unpaired)
            continue;
        GQueue *candidates = g_hash_table_lookup(by_name, name_of(first_of(group)));
        for (GList *link = candidates != NULL ? candidates->head : NULL; link; link = link->next) {
            if (same_place(first_of(link->data), first_of(group))) {
                FunctionPair function = {link->data, group};
                g_array_append_val(functions, function);
                mark_paired(function.before);
                mark_paired(function.after);
                g_queue_delete_link(candidates, link);
                break;
            }
        }
    }
}

void keys_match(GPtrArray *before, GPtrArray *after, bool across_files)
{
    g_autoptr(GPtrArray) old_groups = group_by_function(before);
    g_autoptr(GPtrArray) new_groups = group_by_function(after);
    g_autoptr(GHashTable) by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_queue_free);
    for (guint i = 0; i < old_groups->len; i++) {
        const char *name = name_of(first_of(old_groups->pdata[i]));
        if (!g_hash_table_contains(by_name, name))
            g_hash_table_insert(by_name, (void *)name, g_queue_new());
        g_queue_push_tail(g_hash_table_lookup(by_name, name), old_groups->pdata[i]);
    }
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(FunctionPair));
    pair_groups(by_name, new_groups, same_function, functions);
    pair_groups(by_name, new_groups, may_be_same_file, functions);
    if (across_files)
        pair_groups(by_name, new_groups, always_alike, functions);
    for (guint i = 0; i < functions->len; i++)
        pair_sure(&g_array_index(functions, FunctionPair, i));
    pair_moved(before, after, may_be_inlined);
    for (guint i = 0; i < functions->len; i++)
        pair_alike(&g_array_index(functions, FunctionPair, i), may_be_edited);
}
