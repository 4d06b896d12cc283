#include "results/places.h"

#include "attribution/site.h"
#include "base/file.h"

#include <inttypes.h>
#include <string.h>

#define LARGEST_SOURCE_BYTES (64U << 20)

static char *without_spaces(const char *text)
{
    GString *kept = g_string_new(NULL);
    for (; *text != '\0'; text++) {
        if (!g_ascii_isspace(*text))
            g_string_append_c(kept, *text);
    }
    return g_string_free(kept, FALSE);
}

static const char *interned(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text != NULL ? text : "", -1);
    return g_intern_string(valid);
}

const char *lineage_text(uint64_t lineage)
{
    g_autofree char *text = g_strdup_printf("%" PRIx64, lineage);
    return g_intern_string(text);
}

GBytes *process_key(const ResultEvent *event)
{
    const uint64_t identity[] = {(uint64_t)event->process_id, event->record->process_lineage};
    return g_bytes_new(identity, sizeof identity);
}

static void add_line(ResultPlace *place, const Frame *frame)
{
    g_autofree char *file = frame->file != NULL ? g_path_get_basename(frame->file) : NULL;
    g_autofree char *text = without_spaces(frame->statement != NULL ? frame->statement : "");
    g_autofree char *line_text = without_spaces(frame->source != NULL ? frame->source : "");
    PlaceLine line = {interned(frame->function),
                      interned(file),
                      interned(text),
                      measure_or_zero(frame->line),
                      g_intern_string(frame->file),
                      interned(line_text)};
    g_array_append_val(place->lines, line);
}

/* How pytest was started, as a script or as a worker of xdist, is no part of a test. */
static guint depth_below_pytest(const Stack *stack)
{
    for (guint depth = 0; depth < stack->frames->len; depth++) {
        const Frame *frame = stack->frames->pdata[depth];
        if (frame->module == NULL && frame->file != NULL &&
            strstr(frame->file, "/_pytest/") != NULL)
            return depth;
    }
    return stack->frames->len;
}

ResultPlace *place_of_stack(const Stack *stack)
{
    ResultPlace *place = g_new(ResultPlace, 1);
    *place = (ResultPlace){.kind = RESULT_READ,
                           .thread = lineage_text(0),
                           .lines = g_array_new(FALSE, FALSE, sizeof(PlaceLine))};
    const guint depth = stack != NULL ? depth_below_pytest(stack) : 0;
    place->is_librarys =
        depth > 0 && stack_innermost_framework(stack, stack_site_depth(stack)) == FRAMEWORK_VENDOR;
    for (guint i = 0; i < depth; i++) {
        const Frame *frame = stack->frames->pdata[i];
        if (frame_is_users(frame) && !frame->inferred && frame->function != NULL)
            add_line(place, frame);
    }
    /* A program that is wholly installed has no frame of the user's. */
    const bool is_installed = place->lines->len == 0;
    for (guint i = 0; is_installed && i < depth; i++) {
        const Frame *frame = stack->frames->pdata[i];
        if (frame->module == NULL && !frame->inferred)
            add_line(place, frame);
    }
    return place;
}

ResultPlace *place_of_event(const ResultEvent *event, ResultKind kind, Measure process)
{
    ResultPlace *place = place_of_stack(event->stack);
    place->kind = kind;
    place->process = process;
    place->thread = lineage_text(event->record->thread_lineage);
    place->bytes = event->record->bytes;
    return place;
}

void place_free(ResultPlace *place)
{
    g_array_unref(place->lines);
    g_free(place);
}

static const PlaceLine *line_at(const ResultPlace *place, guint depth)
{
    return &g_array_index(place->lines, PlaceLine, depth);
}

char *place_outline(const ResultPlace *place)
{
    GString *outline = g_string_new(NULL);
    g_string_printf(outline, "%d %" PRId64 " %" PRId64 " %u", place->kind, place->process,
                    place->bytes, place->lines->len);
    for (guint i = 0; i < place->lines->len; i++)
        g_string_append_printf(outline, "\n%s", line_at(place, i)->function);
    return g_string_free(outline, FALSE);
}

static bool text_is_gone(const char *text, const char *path)
{
    g_autoptr(GString) source = path != NULL ? file_read(path, LARGEST_SOURCE_BYTES, NULL) : NULL;
    g_autofree char *squeezed = source != NULL ? without_spaces(source->str) : NULL;
    return squeezed != NULL && strstr(squeezed, text) == NULL;
}

static bool have_texts(const PlaceLine *then, const PlaceLine *now)
{
    return *then->text != '\0' && *now->text != '\0';
}

static bool is_same_line(const PlaceLine *then, const PlaceLine *now)
{
    return have_texts(then, now) ? then->text == now->text || then->text == now->line_text
                                 : then->line == now->line;
}

PlaceMatch place_match(const ResultPlace *saved, const ResultPlace *live)
{
    PlaceMatch match = MATCH_SAME;
    for (guint i = 0; i < saved->lines->len; i++) {
        const PlaceLine *then = line_at(saved, i), *now = line_at(live, i);
        if (is_same_line(then, now))
            continue;
        if (i == 0 || !have_texts(then, now) || !text_is_gone(then->text, now->path))
            return MATCH_NONE;
        match = MATCH_EDITED_CALLER;
    }
    return match;
}

static char *line_name(const PlaceLine *line)
{
    return line->line > 0 ? g_strdup_printf("%s:%" PRId64, line->file, line->line)
                          : g_strdup(line->function);
}

char *place_name(const ResultPlace *place)
{
    return place->lines->len > 0 ? line_name(line_at(place, 0)) : g_strdup("a place with no line");
}

char *place_name_of_edit(const ResultPlace *saved, const ResultPlace *live)
{
    for (guint i = 0; i < saved->lines->len; i++) {
        if (!is_same_line(line_at(saved, i), line_at(live, i)))
            return line_name(line_at(live, i));
    }
    return place_name(live);
}

#define LINE_FORMAT "[sssI]"
#define PLACE_FORMAT "{si sI ss sI so sI sI sb}"

json_t *place_to_json(const ResultPlace *place)
{
    json_t *lines = json_array();
    for (guint i = 0; i < place->lines->len; i++) {
        const PlaceLine *line = line_at(place, i);
        json_array_append_new(lines, json_pack(LINE_FORMAT, line->function, line->file, line->text,
                                               (json_int_t)line->line));
    }
    json_t *value =
        json_pack(PLACE_FORMAT, "kind", place->kind, "process", (json_int_t)place->process,
                  "thread", place->thread, "bytes", (json_int_t)place->bytes, "lines", lines,
                  "answers", (json_int_t)place->answers, "answer_bytes",
                  (json_int_t)place->answer_bytes, "writes", place->writes);
    if (place->is_librarys)
        json_object_set_new(value, "library", json_true());
    return value;
}

ResultPlace *place_from_json(json_t *value)
{
    int kind, writes;
    json_int_t process, bytes, answers, answer_bytes;
    const char *thread;
    json_t *lines;
    if (json_unpack(value, PLACE_FORMAT, "kind", &kind, "process", &process, "thread", &thread,
                    "bytes", &bytes, "lines", &lines, "answers", &answers, "answer_bytes",
                    &answer_bytes, "writes", &writes) != 0 ||
        kind < RESULT_READ || kind > RESULT_WRITES || process < 0 || bytes < 0 || answers < 0 ||
        answer_bytes < 0 || !json_is_array(lines))
        return NULL;
    g_autoptr(ResultPlace) place = g_new(ResultPlace, 1);
    *place = (ResultPlace){(ResultKind)kind,
                           process,
                           g_intern_string(thread),
                           bytes,
                           g_array_new(FALSE, FALSE, sizeof(PlaceLine)),
                           answers,
                           answer_bytes,
                           writes,
                           json_is_true(json_object_get(value, "library"))};
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const char *function, *file, *text;
        json_int_t number;
        if (json_unpack(json_array_get(lines, i), LINE_FORMAT, &function, &file, &text, &number) !=
            0)
            return NULL;
        PlaceLine line = {g_intern_string(function),
                          g_intern_string(file),
                          g_intern_string(text),
                          number,
                          NULL,
                          NULL};
        g_array_append_val(place->lines, line);
    }
    return g_steal_pointer(&place);
}
