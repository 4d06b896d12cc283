#include "base/json_io.h"

#include "base/text.h"

#include <string.h>

/* Parsed, a container takes up to 250 bytes and any other value 150, from as few as 2 of text. The
 * longest command line that Linux allows has 700,000 words, and a baseline of 20,000 tests may have
 * 30 containers for each. A longer text may have as many for its length as a baseline does. */
enum {
    MOST_CONTAINERS = 600000,
    MOST_VALUES = 3000000,
    LEAST_BYTES_PER_CONTAINER = 36,
    LEAST_BYTES_PER_VALUE = 12,
};

bool json_is_too_dense(const char *text)
{
    size_t containers = 0, commas = 0;
    bool in_string = false;
    for (const char *at = text; *at != '\0'; at++) {
        if (*at == '"')
            in_string = !in_string;
        else if (in_string && *at == '\\' && at[1] != '\0')
            at++;
        else if (!in_string && (*at == '[' || *at == '{'))
            containers++;
        else if (!in_string && *at == ',')
            commas++;
    }
    const size_t length = strlen(text);
    return containers > MAX(MOST_CONTAINERS, length / LEAST_BYTES_PER_CONTAINER) ||
           containers + commas > MAX(MOST_VALUES, length / LEAST_BYTES_PER_VALUE);
}

/* Jansson has escaped the controls below a space, and never ends a piece inside a character. */
static int append_escaped(const char *piece, size_t length, void *text)
{
    const char *copied = piece, *end = piece + length;
    for (const char *at = piece; at < end; at = g_utf8_next_char(at)) {
        if ((unsigned char)*at < 0x7f || !text_disturbs_a_terminal(g_utf8_get_char(at)))
            continue;
        g_string_append_len(text, copied, at - copied);
        g_string_append_printf(text, "\\u%04x", g_utf8_get_char(at));
        copied = g_utf8_next_char(at);
    }
    g_string_append_len(text, copied, end - copied);
    return 0;
}

char *json_encode(const json_t *value, size_t flags)
{
    GString *text = g_string_new(NULL);
    json_dump_callback(value, append_escaped, text, flags);
    return g_string_free(text, FALSE);
}
