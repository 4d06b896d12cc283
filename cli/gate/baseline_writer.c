/* Each site and each caller takes one line, so that a change to one is a change to a line. */
#include "base/json_io.h"
#include "gate/baseline.h"

static void write_string(FILE *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    json_t *string = json_string(valid);
    g_autofree char *encoded = json_encode(string, JSON_ENCODE_ANY);
    json_decref(string);
    fputs(encoded, out);
}

static void write_text(FILE *out, const char *key, const char *text, const char *separator)
{
    if (text == NULL)
        return;
    fprintf(out, "\"%s\": ", key);
    write_string(out, text);
    fputs(separator, out);
}

static void write_optional(FILE *out, const char *key, Measure value)
{
    if (value > 0)
        fprintf(out, ", \"%s\": %" G_GINT64_FORMAT, key, value);
}

static void write_amounts(FILE *out, const CallAmounts *amounts)
{
    fprintf(out, "\"count\": %" G_GINT64_FORMAT, amounts->count);
    if (is_measured(amounts->bytes))
        fprintf(out, ", \"bytes\": %" G_GINT64_FORMAT, amounts->bytes);
    write_optional(out, "failed", amounts->failed);
    write_optional(out, "rows", amounts->rows);
    write_optional(out, "on_streams", amounts->on_streams);
}

static void write_callers(FILE *out, const GPtrArray *callers, int indent)
{
    if (callers->len == 0 ||
        (callers->len == 1 && ((const CallerKey *)callers->pdata[0])->line_count == 0))
        return;
    fputs(", \"callers\": [", out);
    for (guint i = 0; i < callers->len; i++) {
        const CallerKey *caller = callers->pdata[i];
        fprintf(out, "%s\n%*s{\"from\": [", i > 0 ? "," : "", indent, "");
        for (guint line = 0; line < caller->line_count; line++) {
            fputs(line > 0 ? ", " : "", out);
            write_string(out, caller->lines[line]);
        }
        fputs("], ", out);
        write_amounts(out, &caller->amounts);
        fputc('}', out);
    }
    fputc(']', out);
}

static void write_sites(FILE *out, const GPtrArray *keys, int indent)
{
    fputc('[', out);
    for (guint i = 0; i < keys->len; i++) {
        const SiteKey *key = keys->pdata[i];
        fprintf(out, "%s\n%*s{", i > 0 ? "," : "", indent + 2, "");
        write_text(out, "file", key->file, ", ");
        write_text(out, "module", key->module, ", ");
        write_text(out, "function", key->function, ", ");
        write_text(out, "source", key->source, ", ");
        write_text(out, "kind", call_kind_name(key->kind), ", ");
        write_amounts(out, &key->amounts);
        write_callers(out, key->callers, indent + 4);
        fputc('}', out);
    }
    fprintf(out, "%s%*s]", keys->len > 0 ? "\n" : "", keys->len > 0 ? indent : 0, "");
}

static void write_tests(FILE *out, const GPtrArray *tests)
{
    fputs("\"tests\": {", out);
    for (guint i = 0; i < tests->len; i++) {
        const BaselineTest *test = tests->pdata[i];
        fputs(i > 0 ? ",\n    " : "\n    ", out);
        write_string(out, test->name);
        fputs(": ", out);
        write_sites(out, test->keys, 4);
    }
    fputs("\n  }", out);
}

void baseline_write(FILE *out, const Baseline *baseline)
{
    const Scope *scope = &baseline->scope;
    fprintf(out, "{\n  \"" BASELINE_VERSION_KEY "\": %d,\n  ", BASELINE_VERSION);
    write_text(out, "mode", baseline->dry ? "dry" : "gpu", ",\n  ");
    write_text(out, "range", scope->range, ",\n  ");
    if (scope->skip > 0)
        fprintf(out, "\"skip\": %" G_GINT64_FORMAT ",\n  ", scope->skip);
    write_text(out, "per", scope->per != PER_RUN ? per_names[scope->per] : NULL, ",\n  ");
    if (scope->per == PER_TEST) {
        write_tests(out, baseline->tests);
    } else {
        fputs("\"sites\": ", out);
        write_sites(out, baseline->keys, 2);
    }
    fputs("\n}\n", out);
}
