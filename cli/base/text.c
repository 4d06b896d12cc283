#include "base/text.h"

#include <string.h>

bool text_disturbs_a_terminal(gunichar character)
{
    bool changes_direction = (character >= 0x202a && character <= 0x202e) ||
                             (character >= 0x2066 && character <= 0x2069);
    return g_unichar_iscntrl(character) || changes_direction || character == 0x2028 ||
           character == 0x2029;
}

char *text_printable(const char *text)
{
    GString *printable = g_string_new(NULL);
    for (const char *at = text; *at != '\0';) {
        gunichar character = g_utf8_get_char_validated(at, -1);
        if (character > 0x10ffff) {
            g_string_append_printf(printable, "\\x%02x", (unsigned)(unsigned char)*at++);
            continue;
        }
        if (character == '\t')
            g_string_append_c(printable, ' ');
        else if (text_disturbs_a_terminal(character))
            g_string_append_printf(printable, character > 0xff ? "\\u%04x" : "\\x%02x", character);
        else
            g_string_append_unichar(printable, character);
        at = g_utf8_next_char(at);
    }
    return g_string_free(printable, FALSE);
}

static size_t width_at(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (const char *at = text; *at != '\0'; at = g_utf8_next_char(at))
        width += width_at(at);
    return width;
}

char *text_shorten(const char *text, size_t width)
{
    size_t remaining = text_width(text);
    if (remaining <= width)
        return g_strdup(text);
    size_t room = width > 0 ? width - 1 : 0;
    size_t head_width = 0;
    const char *head_end = text;
    for (; head_width + width_at(head_end) <= room - room / 3;
         head_end = g_utf8_next_char(head_end))
        head_width += width_at(head_end);
    remaining -= head_width;
    const char *tail = head_end;
    for (; remaining > room - head_width; tail = g_utf8_next_char(tail))
        remaining -= width_at(tail);
    return g_strdup_printf("%.*s…%s", (int)(head_end - text), text, tail);
}

char *text_shell_command(const char *const *words)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=/.,:@%";
    GString *command = g_string_new(NULL);
    for (const char *const *word = words; *word != NULL; word++) {
        bool is_plain = **word != '\0' && strspn(*word, plain) == strlen(*word);
        g_autofree char *quoted = is_plain ? g_strdup(*word) : g_shell_quote(*word);
        g_string_append_printf(command, "%s%s", word == words ? "" : " ", quoted);
    }
    return g_string_free(command, FALSE);
}

enum {
    LONGEST_WORD = 63
};

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool same = g_ascii_tolower(a[i - 1]) == g_ascii_tolower(b[j - 1]);
            size_t best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + (same ? 0 : 1));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

const char *text_nearest(const char *word, const char *const *candidates)
{
    size_t length = strnlen(word, LONGEST_WORD);
    size_t limit = MAX(2, length / 2);
    const char *nearest = NULL;
    for (; *candidates != NULL; candidates++) {
        size_t distance =
            length >= 3 && g_str_has_prefix(*candidates, word)
                ? 1
                : edit_distance(word, length, *candidates, strnlen(*candidates, LONGEST_WORD));
        if (distance < limit || (distance == limit && nearest == NULL && distance < length)) {
            limit = distance;
            nearest = *candidates;
        }
    }
    return nearest;
}
