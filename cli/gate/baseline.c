#include "gate/baseline.h"

#include "base/choice.h"
#include "base/file.h"
#include "base/json_io.h"

#include <string.h>

#define VERSION_KEY "audit_baseline"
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

bool baseline_has_ceiling(CallKind kind)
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

static bool read_site(Baseline *baseline, json_t *site, GError **error)
{
    static const char *const keys[] = {"file", "module", "function", "source",
                                       "kind", "count",  "bytes",    NULL};
    static const char *const kinds[] = {"h2d", "d2h", "d2d", "peer", "sync", "alloc", NULL};
    SiteKey *key = g_new0(SiteKey, 1);
    g_ptr_array_add(baseline->keys, key);
    int kind = check_keys(site, keys, error) ? read_choice(site, "kind", kinds, error) : -1;
    if (kind < 0)
        return false;
    key->kind = call_kind_named(kinds[kind]);
    for (size_t i = 0; i < G_N_ELEMENTS(text_fields); i++) {
        const char **text = &G_STRUCT_MEMBER(const char *, key, text_fields[i].offset);
        if (!read_text(baseline, site, text_fields[i].name, text, error))
            return false;
    }
    key->bytes = NOT_MEASURED;
    if (!call_kind_is_copy(key->kind) && json_object_get(site, "bytes") != NULL)
        return fail(error, "only a copy has a ceiling on \"bytes\"; remove it, and limit memory "
                           "with --max-peak-bytes");
    return read_count(site, "count", &key->count, error) &&
           (!call_kind_is_copy(key->kind) || read_count(site, "bytes", &key->bytes, error));
}

static bool read_header(Baseline *baseline, json_t *root, GError **error)
{
    static const char *const keys[] = {VERSION_KEY, "mode", "range", "skip", "per", "sites", NULL};
    Measure version;
    if (json_object_get(root, VERSION_KEY) == NULL)
        return fail(error, "it is not a baseline; give a file that --update wrote");
    if (!read_count(root, VERSION_KEY, &version, error))
        return false;
    if (version > BASELINE_VERSION)
        return fail(error,
                    "it is format %" G_GINT64_FORMAT ", and this audit reads up to %d; "
                    "upgrade audit",
                    version, BASELINE_VERSION);
    int mode = check_keys(root, keys, error) ? read_choice(root, "mode", modes, error) : -1;
    int per = json_object_get(root, "per") != NULL ? read_choice(root, "per", per_names, error) : 0;
    if (mode < 0 || per < 0)
        return false;
    baseline->dry = mode == 1;
    baseline->scope.per = (Per)per;
    return read_text(baseline, root, "range", &baseline->scope.range, error) &&
           (json_object_get(root, "skip") == NULL ||
            read_count(root, "skip", &baseline->scope.skip, error));
}

static bool read_root(Baseline *baseline, json_t *root, GError **error)
{
    if (!read_header(baseline, root, error))
        return false;
    const json_t *sites = json_object_get(root, "sites");
    if (!json_is_array(sites))
        return fail(error, "it has no list of \"sites\"" REWRITE);
    for (size_t i = 0; i < json_array_size(sites); i++) {
        if (!read_site(baseline, json_array_get(sites, i), error)) {
            g_prefix_error(error, "site %zu: ", i + 1);
            return false;
        }
    }
    keys_sort(baseline->keys);
    return true;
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
    baseline->keys = g_ptr_array_new_with_free_func(g_free);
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
                    "\": *" G_STRINGIFY(BASELINE_VERSION) "\\b",
                    G_REGEX_RAW, 0, NULL);
    return g_regex_match(header, bytes->str, 0, NULL);
}

static void write_text(FILE *out, const char *key, const char *text, const char *separator)
{
    if (text == NULL)
        return;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(json_t) string = json_string(valid);
    g_autofree char *encoded = json_encode(string, JSON_ENCODE_ANY);
    fprintf(out, "\"%s\": %s%s", key, encoded, separator);
}

/* Each site takes one line, so that a change to a site is a change to a line. */
static void write_site(FILE *out, const SiteKey *key)
{
    fputs("\n    {", out);
    for (size_t i = 0; i < G_N_ELEMENTS(text_fields); i++)
        write_text(out, text_fields[i].name,
                   G_STRUCT_MEMBER(const char *, key, text_fields[i].offset), ", ");
    write_text(out, "kind", call_kind_name(key->kind), ", ");
    fprintf(out, "\"count\": %" G_GINT64_FORMAT, key->count);
    if (call_kind_is_copy(key->kind))
        fprintf(out, ", \"bytes\": %" G_GINT64_FORMAT, key->bytes);
    fputc('}', out);
}

void baseline_write(FILE *out, const Baseline *baseline)
{
    const Scope *scope = &baseline->scope;
    fprintf(out, "{\n  \"" VERSION_KEY "\": %d,\n  ", BASELINE_VERSION);
    write_text(out, "mode", modes[baseline->dry], ",\n  ");
    write_text(out, "range", scope->range, ",\n  ");
    if (scope->skip > 0)
        fprintf(out, "\"skip\": %" G_GINT64_FORMAT ",\n  ", scope->skip);
    write_text(out, "per", scope->per != PER_RUN ? per_names[scope->per] : NULL, ",\n  ");
    fputs("\"sites\": [", out);
    for (guint i = 0; i < baseline->keys->len; i++) {
        fputs(i > 0 ? "," : "", out);
        write_site(out, baseline->keys->pdata[i]);
    }
    fputs("\n  ]\n}\n", out);
}
