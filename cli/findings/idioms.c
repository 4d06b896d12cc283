#include "findings/idioms.h"

#include "base/yaml_file.h"

#include <string.h>

extern const char embedded_cuda_yml[], embedded_thrust_yml[], embedded_vendor_yml[],
    embedded_openacc_yml[], embedded_openmp_yml[], embedded_kokkos_yml[], embedded_pytorch_yml[],
    embedded_cupy_yml[], embedded_jax_yml[], embedded_package_yml[], embedded_library_yml[];

/* A framework's idioms come before those of the libraries that it calls. */
static const struct {
    Framework framework;
    const char *yaml;
} files[] = {
    {FRAMEWORK_PYTORCH, embedded_pytorch_yml}, {FRAMEWORK_CUPY, embedded_cupy_yml},
    {FRAMEWORK_JAX, embedded_jax_yml},         {FRAMEWORK_VENDOR, embedded_vendor_yml},
    {FRAMEWORK_PACKAGE, embedded_package_yml}, {FRAMEWORK_KOKKOS, embedded_kokkos_yml},
    {FRAMEWORK_THRUST, embedded_thrust_yml},   {FRAMEWORK_OPENACC, embedded_openacc_yml},
    {FRAMEWORK_OPENMP, embedded_openmp_yml},   {FRAMEWORK_UNKNOWN, embedded_library_yml},
    {FRAMEWORK_NONE, embedded_cuda_yml},
};

/* The files are read when first needed, and kept. Each table is of texts by their keys. */
static YamlFile *parsed[FRAMEWORK_END];
static GHashTable *words[FRAMEWORK_END];
static GPtrArray *idioms; /* GHashTable */

/* A built-in file that does not parse is our own mistake, which any test with a finding shows. */
static GArray *entries_of(const Node *node, const char *const *keys)
{
    GError *error = NULL;
    GArray *entries = node_entries(node, keys, &error);
    g_assert_no_error(error);
    return entries;
}

static GHashTable *read_texts(const Node *node, const char *const *keys)
{
    GHashTable *texts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) entries = entries_of(node, keys);
    for (guint i = 0; i < entries->len; i++) {
        const Node *entry = &g_array_index(entries, Node, i);
        GError *error = NULL;
        g_hash_table_insert(texts, (void *)entry->key, (void *)node_text(entry, &error));
        g_assert_no_error(error);
    }
    return texts;
}

static void read_file(Framework framework, const char *yaml)
{
    GError *error = NULL;
    parsed[framework] = yaml_file_parse("advice", yaml, strlen(yaml), &error);
    g_assert_no_error(error);
    const Node root = yaml_file_root(parsed[framework]);
    g_autoptr(GArray) parts = entries_of(&root, (const char *[]){"words", "idioms", NULL});
    for (guint i = 0; i < parts->len; i++) {
        const Node *part = &g_array_index(parts, Node, i);
        if (strcmp(part->key, "words") == 0) {
            words[framework] = read_texts(part, NULL);
            continue;
        }
        g_autoptr(GArray) rows = node_items(part);
        for (guint j = 0; j < rows->len; j++)
            g_ptr_array_add(idioms, read_texts(&g_array_index(rows, Node, j),
                                               (const char *[]){"rules", "marks", "and", "above",
                                                                "advice", NULL}));
    }
}

static void read_files(void)
{
    if (idioms != NULL)
        return;
    idioms = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        read_file(files[i].framework, files[i].yaml);
}

const char *framework_text(const char *topic, Framework framework)
{
    read_files();
    const char *text =
        words[framework] != NULL ? g_hash_table_lookup(words[framework], topic) : NULL;
    return text != NULL ? text : g_hash_table_lookup(words[FRAMEWORK_NONE], topic);
}

static bool text_has(const char *text, const char *mark)
{
    return text != NULL && strstr(text, mark) != NULL;
}

static bool has_trait(const Tally *tally, const char *mark)
{
    const Frame *via = tally_package_line(tally);
    if (strcmp(mark, "(package)") == 0)
        return via != NULL && via->owner.framework == FRAMEWORK_PACKAGE &&
               tally->through != FRAMEWORK_PACKAGE;
    return tally->kind == KIND_H2D &&
           (strcmp(mark, "(upload)") == 0 ||
            (strcmp(mark, "(number)") == 0 && tally->max_bytes <= (Measure)sizeof(double)));
}

static bool has_mark(const Tally *tally, const char *marks, bool is_above)
{
    g_auto(GStrv) each = g_strsplit(marks, " ", -1);
    const guint end = tally->stack == NULL ? 0
                      : is_above           ? tally->stack->frames->len
                                           : tally->depth;
    bool found = false;
    for (char **mark = each; *mark != NULL && !found; mark++) {
        found = text_has(tally->api, *mark) || has_trait(tally, *mark);
        for (guint depth = is_above ? tally->depth : 0; !found && depth < end; depth++) {
            const Frame *frame = tally->stack->frames->pdata[depth];
            found = (frame->owner.role == ROLE_LIBRARY || (!is_above && frame->source == NULL)) &&
                    (text_has(frame->function, *mark) || text_has(frame->file, *mark) ||
                     (tally->via != NULL && frame_equal(frame, tally->via) &&
                      text_has(frame->source, *mark)));
        }
    }
    return found;
}

bool tally_has_mark(const Tally *tally, const char *marks)
{
    return has_mark(tally, marks, false);
}

static bool passes(GHashTable *row, const char *key, const Tally *tally)
{
    const char *marks = g_hash_table_lookup(row, key);
    return marks == NULL || has_mark(tally, marks, strcmp(key, "above") == 0);
}

const char *idiom_advice(const char *rule, const Tally *tally)
{
    read_files();
    for (guint i = 0; i < idioms->len; i++) {
        GHashTable *row = idioms->pdata[i];
        if (text_has(g_hash_table_lookup(row, "rules"), rule) && passes(row, "marks", tally) &&
            passes(row, "and", tally) && passes(row, "above", tally))
            return g_hash_table_lookup(row, "advice");
    }
    return NULL;
}
