#include "gate/test_names.h"

#include <string.h>

struct TestIndex {
    GHashTable *by_name, *by_id; /* Allowances */
    GHashTable *by_tail;         /* GPtrArray of Allowances */
};

static const char *without_prefix(const char *name)
{
    static const char *const prefixes[] = {FIXTURE_PREFIX, SKIPPED_PREFIX, OUTSIDE_PREFIX};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(name, prefixes[i]))
            return name + strlen(prefixes[i]);
    }
    return name;
}

static char *path_of(const char *name)
{
    const char *path = without_prefix(name), *end = strstr(path, "::");
    return g_strndup(path, end != NULL ? (size_t)(end - path) : strlen(path));
}

/* Returns the name without the folders of its path. */
static char *tail_of(const char *name)
{
    const char *start = without_prefix(name);
    g_autofree char *path = path_of(name);
    const char *slash = strrchr(path, '/');
    return g_strdup_printf("%.*s%s", (int)(start - name), name,
                           start + (slash != NULL ? slash + 1 - path : 0));
}

/* From version 9.1, pytest calls its root folder "." and not "". */
static char *plain_id(const char *id)
{
    static const char dotted[] = FIXTURE_PREFIX ".::";
    return g_str_has_prefix(id, dotted) ? g_strconcat(FIXTURE_PREFIX, id + strlen(dotted), NULL)
                                        : g_strdup(id);
}

TestIndex *test_index_new(const Baseline *baseline, GHashTable *ran)
{
    TestIndex *index = g_new(TestIndex, 1);
    *index = (TestIndex){
        g_hash_table_new(g_str_hash, g_str_equal),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref)};
    for (guint i = 0; baseline != NULL && i < baseline->tests->len; i++) {
        Allowances *test = baseline->tests->pdata[i];
        g_hash_table_insert(index->by_name, (void *)test->name, test);
        if (g_hash_table_contains(ran, test->name))
            continue;
        g_hash_table_insert(index->by_id,
                            plain_id(test->pytest_id != NULL ? test->pytest_id : test->name), test);
        g_autofree char *tail = tail_of(test->name);
        if (!g_hash_table_contains(index->by_tail, tail))
            g_hash_table_insert(index->by_tail, g_strdup(tail), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(index->by_tail, tail), test);
    }
    return index;
}

void test_index_free(TestIndex *index)
{
    g_hash_table_unref(index->by_name);
    g_hash_table_unref(index->by_id);
    g_hash_table_unref(index->by_tail);
    g_free(index);
}

const Allowances *test_index_find(const TestIndex *index, const char *name, const char *pytest_id)
{
    const Allowances *test = g_hash_table_lookup(index->by_name, name);
    g_autofree char *id = plain_id(pytest_id);
    return test != NULL ? test : g_hash_table_lookup(index->by_id, id);
}

const Allowances *test_index_guess(const TestIndex *index, const char *name)
{
    g_autofree char *tail = tail_of(name), *path = path_of(name);
    const GPtrArray *candidates = g_hash_table_lookup(index->by_tail, tail);
    const Allowances *found = NULL;
    for (guint i = 0; candidates != NULL && i < candidates->len; i++) {
        const Allowances *test = candidates->pdata[i];
        g_autofree char *other = path_of(test->name);
        if (!path_ends_with(path, other) && !path_ends_with(other, path))
            continue;
        if (found != NULL)
            return NULL;
        found = test;
    }
    return found;
}
