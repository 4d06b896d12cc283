#include "render/json_stream.h"

#include "base/json_io.h"

#include <string.h>

enum {
    INDENT = 2
};

static void start_line(JsonStream *stream)
{
    fprintf(stream->out, "\n%*s", INDENT * stream->depth, "");
}

/* Keys are our own names, and need no escaping. */
static void start_item(JsonStream *stream, const char *key)
{
    if (stream->depth > 0) {
        fputs(stream->is_empty ? "" : ",", stream->out);
        start_line(stream);
    }
    if (key != NULL)
        fprintf(stream->out, "\"%s\": ", key);
}

static void end_item(JsonStream *stream)
{
    stream->is_empty = false;
    if (stream->depth == 0)
        fputc('\n', stream->out);
}

static void begin(JsonStream *stream, const char *key, char bracket)
{
    start_item(stream, key);
    fputc(bracket, stream->out);
    stream->depth++;
    stream->is_empty = true;
}

static void end(JsonStream *stream, char bracket)
{
    stream->depth--;
    if (!stream->is_empty)
        start_line(stream);
    fputc(bracket, stream->out);
    end_item(stream);
}

void stream_begin_object(JsonStream *stream, const char *key)
{
    begin(stream, key, '{');
}

void stream_end_object(JsonStream *stream)
{
    end(stream, '}');
}

void stream_begin_array(JsonStream *stream, const char *key)
{
    begin(stream, key, '[');
}

void stream_end_array(JsonStream *stream)
{
    end(stream, ']');
}

void stream_value(JsonStream *stream, const char *key, json_t *value)
{
    g_autofree char *text = json_encode(value, JSON_ENCODE_ANY | JSON_INDENT(INDENT) |
                                                   JSON_REAL_PRECISION(JSON_DIGITS));
    json_decref(value);
    start_item(stream, key);
    const char *line = text;
    for (const char *line_end; (line_end = strchr(line, '\n')) != NULL; line = line_end + 1) {
        fwrite(line, 1, (size_t)(line_end - line), stream->out);
        start_line(stream);
    }
    fputs(line, stream->out);
    end_item(stream);
}

void stream_members(JsonStream *stream, json_t *object)
{
    for (void *at = json_object_iter(object); at != NULL; at = json_object_iter_next(object, at))
        stream_value(stream, json_object_iter_key(at), json_incref(json_object_iter_value(at)));
    json_decref(object);
}
