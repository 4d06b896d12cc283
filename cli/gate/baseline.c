#include "gate/baseline.h"

#include "base/choice.h"
#include "base/file.h"
#include "base/json_io.h"

#include <string.h>

#define VERSION_KEY BASELINE_VERSION_KEY
#define REWRITE "; mend it, or write it again with --update"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

static const char *const modes[] = {"gpu", "dry", NULL};

static const struct {
    const char *name;
    size_t offset;
} text_fields[] = {
    {"file", offsetof(SiteKey, file)},
    {"module", offsetof(SiteKey, module)},
    {"function", offsetof(SiteKey, function)},
    {"source", offsetof(SiteKey, source)},
};

bool baseline_has_allowance(CallKind kind)
{
    return (kind >= KIND_H2D && kind <= KIND_PEER) || kind == KIND_SYNC || kind == KIND_ALLOC;
}

static bool check_keys(json_t *object, const char *const *keys, GError **error)
{
    if (!json_is_object(object))
        return fail(error, "this is not an object");
    for (void *at = json_object_iter(object); at != NULL; at = json_object_iter_next(object, at)) {
        if (choice_find("key", json_object_iter_key(at), keys, error) < 0)
            return false;
    }
    return true;
}

/* A text that is absent is NULL. */
static bool read_text(Baseline *baseline, const json_t *object, const char *key, const char **text,
                      GError **error)
{
    const json_t *value = json_object_get(object, key);
    *text = json_is_string(value) ? g_string_chunk_insert(baseline->texts, json_string_value(value))
                                  : NULL;
    return *text != NULL || value == NULL || json_is_null(value) ||
           fail(error, "\"%s\" is not a string" REWRITE, key);
}

static bool read_count(const json_t *object, const char *key, Measure *count, GError **error)
{
    const json_t *value = json_object_get(object, key);
    double real = json_is_real(value) ? json_real_value(value) : NAN;
    *count = json_is_integer(value) ? json_integer_value(value)
             : real == floor(real)  ? measure_from_real(real)
                                    : NOT_MEASURED;
    return *count >= 0 || fail(error, "\"%s\" is not a whole number of 0 or more" REWRITE, key);
}

static int read_choice(const json_t *object, const char *key, const char *const *choices,
                       GError **error)
{
    const char *text = json_string_value(json_object_get(object, key));
    return choice_find(key, text != NULL ? text : "", choices, error);
}

/* A figure that is absent is 0. */
static bool read_optional(const json_t *object, const char *key, Measure *count, GError **error)
{
    return json_object_get(object, key) == NULL || read_count(object, key, count, error);
}

static bool read_amounts(const json_t *object, CallKind kind, CallAmounts *amounts, GError **error)
{
    amounts->bytes = NOT_MEASURED;
    if (!call_kind_is_copy(kind) && json_object_get(object, "bytes") != NULL)
        return fail(error, "only a copy has an allowance on \"bytes\"; remove it, and limit memory "
                           "with --max-peak-bytes");
    return read_count(object, "count", &amounts->count, error) &&
           (!call_kind_is_copy(kind) || read_count(object, "bytes", &amounts->bytes, error)) &&
           read_optional(object, "failed", &amounts->failed, error) &&
           read_optional(object, "rows", &amounts->rows, error) &&
           read_optional(object, "on_streams", &amounts->on_streams, error);
}

static bool read_caller(Baseline *baseline, SiteKey *key, json_t *object, GError **error)
{
    static const char *const keys[] = {"from", "count",      "bytes", "failed",
                                       "rows", "on_streams", NULL};
    CallerKey *caller = g_new0(CallerKey, 1);
    g_ptr_array_add(key->callers, caller);
    const json_t *lines = json_object_get(object, "from");
    if (!check_keys(object, keys, error))
        return false;
    bool sound = json_is_array(lines) && json_array_size(lines) <= MOST_CALLER_LINES;
    for (size_t i = 0; sound && i < json_array_size(lines); i++) {
        const char *line = json_string_value(json_array_get(lines, i));
        if ((sound = line != NULL))
            caller->lines[caller->line_count++] =
                g_string_chunk_insert_const(baseline->texts, line);
    }
    return sound
               ? read_amounts(object, key->kind, &caller->amounts, error)
               : fail(error, "\"from\" is not a list of up to %d lines" REWRITE, MOST_CALLER_LINES);
}

static bool read_callers(Baseline *baseline, SiteKey *key, const json_t *callers, GError **error)
{
    if (callers != NULL && !json_is_array(callers))
        return fail(error, "\"callers\" is not a list" REWRITE);
    for (size_t i = 0; i < json_array_size(callers); i++) {
        if (!read_caller(baseline, key, json_array_get(callers, i), error))
            return false;
    }
    if (key->callers->len == 0 && (key->amounts.count > 0 || key->amounts.failed > 0))
        g_ptr_array_add(key->callers, g_new0(CallerKey, 1));
    /* A site's allowance may have been edited by hand, and a lone caller follows it. */
    if (key->callers->len == 1)
        ((CallerKey *)key->callers->pdata[0])->amounts = key->amounts;
    return true;
}

static void free_key(void *key)
{
    g_ptr_array_unref(((SiteKey *)key)->callers);
    g_free(key);
}

static bool read_site(Baseline *baseline, GPtrArray *list, json_t *site, GError **error)
{
    static const char *const keys[] = {"file", "module",     "function", "source",
                                       "kind", "count",      "bytes",    "failed",
                                       "rows", "on_streams", "callers",  NULL};
    static const char *const kinds[] = {"h2d",   "d2h",    "d2d",    "peer", "sync",
                                        "alloc", "memset", "launch", "free", NULL};
    SiteKey *key = g_new0(SiteKey, 1);
    key->callers = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(list, key);
    int kind = check_keys(site, keys, error) ? read_choice(site, "kind", kinds, error) : -1;
    if (kind < 0)
        return false;
    key->kind = call_kind_named(kinds[kind]);
    for (size_t i = 0; i < G_N_ELEMENTS(text_fields); i++) {
        const char **text = &G_STRUCT_MEMBER(const char *, key, text_fields[i].offset);
        if (!read_text(baseline, site, text_fields[i].name, text, error))
            return false;
    }
    g_autofree char *function = function_without_ordinals(key->function);
    key->function =
        function != NULL ? g_string_chunk_insert_const(baseline->texts, function) : NULL;
    return read_amounts(site, key->kind, &key->amounts, error) &&
           read_callers(baseline, key, json_object_get(site, "callers"), error);
}

static bool read_sites(Baseline *baseline, GPtrArray *keys, const json_t *sites, GError **error)
{
    if (!json_is_array(sites))
        return fail(error, "it has no list of \"sites\"" REWRITE);
    for (size_t i = 0; i < json_array_size(sites); i++) {
        if (!read_site(baseline, keys, json_array_get(sites, i), error)) {
            g_prefix_error(error, "site %zu: ", i + 1);
            return false;
        }
    }
    keys_sort(keys);
    return true;
}

static void free_test(void *test)
{
    g_ptr_array_unref(((BaselineTest *)test)->keys);
    g_free(test);
}

static bool read_tests(Baseline *baseline, json_t *tests, GError **error)
{
    if (!json_is_object(tests))
        return fail(error, "it has no \"tests\"" REWRITE);
    for (void *at = json_object_iter(tests); at != NULL; at = json_object_iter_next(tests, at)) {
        BaselineTest *test = g_new(BaselineTest, 1);
        *test = (BaselineTest){g_string_chunk_insert(baseline->texts, json_object_iter_key(at)),
                               g_ptr_array_new_with_free_func(free_key)};
        g_ptr_array_add(baseline->tests, test);
        if (!read_sites(baseline, test->keys, json_object_iter_value(at), error)) {
            g_prefix_error(error, "test %s: ", test->name);
            return false;
        }
    }
    return true;
}

static bool read_header(Baseline *baseline, json_t *root, GError **error)
{
    static const char *const keys[] = {VERSION_KEY, "mode",  "range", "skip",
                                       "per",       "sites", "tests", NULL};
    if (json_object_get(root, VERSION_KEY) == NULL)
        return fail(error, "it is not a baseline; give a file that --update wrote");
    if (!read_count(root, VERSION_KEY, &baseline->version, error))
        return false;
    if (baseline->version > BASELINE_VERSION)
        return fail(error,
                    "it is format %" G_GINT64_FORMAT ", and this audit reads up to %d; "
                    "upgrade audit",
                    baseline->version, BASELINE_VERSION);
    int mode = check_keys(root, keys, error) ? read_choice(root, "mode", modes, error) : -1;
    int per = json_object_get(root, "per") != NULL ? read_choice(root, "per", per_names, error) : 0;
    if (mode < 0 || per < 0)
        return false;
    baseline->dry = mode == 1;
    baseline->scope.per = (Per)per;
    return read_text(baseline, root, "range", &baseline->scope.range, error) &&
           read_optional(root, "skip", &baseline->scope.skip, error);
}

static bool read_root(Baseline *baseline, json_t *root, GError **error)
{
    if (!read_header(baseline, root, error))
        return false;
    return baseline->scope.per == PER_TEST
               ? read_tests(baseline, json_object_get(root, "tests"), error)
               : read_sites(baseline, baseline->keys, json_object_get(root, "sites"), error);
}

static json_t *parse_json(const char *text, GError **error)
{
    json_error_t problem;
    json_t *root = NULL;
    if (text[strspn(text, " \t\r\n")] == '\0')
        fail(error, "it is empty; write it with --update");
    else if (strstr(text, "\n<<<<<<< ") != NULL)
        fail(error, "it holds a merge conflict; write it again with --update");
    else if (json_is_too_dense(text))
        fail(error, "it has too many sites; check that it is the right file");
    else if ((root = json_loads(text, JSON_REJECT_DUPLICATES, &problem)) == NULL)
        fail(error, "line %d is not valid JSON (%s)%s", problem.line, problem.text,
             strstr(text, VERSION_KEY) != NULL ? REWRITE : "; give a file that --update wrote");
    return root;
}

Baseline *baseline_parse(const char *path, const char *bytes, size_t length, GError **error)
{
    g_autofree char *text = file_decode(path, bytes, length, error);
    if (text == NULL)
        return NULL;
    g_autoptr(Baseline) baseline = g_new0(Baseline, 1);
    baseline->keys = g_ptr_array_new_with_free_func(free_key);
    baseline->tests = g_ptr_array_new_with_free_func(free_test);
    baseline->texts = g_string_chunk_new(1 << 12);
    g_autoptr(json_t) root = parse_json(text, error);
    if (root != NULL && read_root(baseline, root, error))
        return g_steal_pointer(&baseline);
    g_prefix_error(error, "cannot read %s: ", path);
    return NULL;
}

Baseline *baseline_read(const char *path, GError **error)
{
    g_autoptr(GString) bytes = file_read(path, BASELINE_MAX_BYTES, error);
    return bytes != NULL ? baseline_parse(path, bytes->str, bytes->len, error) : NULL;
}

void baseline_free(Baseline *baseline)
{
    g_ptr_array_unref(baseline->keys);
    g_ptr_array_unref(baseline->tests);
    g_string_chunk_free(baseline->texts);
    g_free(baseline);
}

bool baseline_may_replace(const char *path)
{
    g_autoptr(GString) bytes = file_read(path, BASELINE_MAX_BYTES, NULL);
    if (bytes == NULL || bytes->str[strspn(bytes->str, " \t\r\n")] == '\0')
        return bytes != NULL && strlen(bytes->str) == bytes->len;
    /* The pattern is anchored, so that a file that merely quotes the key is not a baseline. */
    g_autoptr(GRegex) header =
        g_regex_new("\\A(\xef\xbb\xbf)?\\s*\\{\\s*(<{7}.*\\s*)?\"" VERSION_KEY
                    "\": *[1-" G_STRINGIFY(BASELINE_VERSION) "]\\b",
                    G_REGEX_RAW, 0, NULL);
    return g_regex_match(header, bytes->str, 0, NULL);
}
