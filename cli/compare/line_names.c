#include "compare/line_names.h"

#include <stdbool.h>
#include <string.h>

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

static bool holds(const LineNames *names, guint hash)
{
    for (guint i = 0; i < names->count; i++) {
        if (names->hashes[i] == hash)
            return true;
    }
    return false;
}

/* `rest` is what follows the word on its line. */
static bool is_own_name(const char *word, const char *rest)
{
    static const char *const keywords[] = {"sizeof", "const", "void",   "char",   "int",
                                           "size_t", "float", "double", "return", NULL};
    bool is_called = rest[strspn(rest, " ")] == '(';
    return !is_called && !g_ascii_isdigit(*word) && !g_str_has_prefix(word, "cuda") &&
           !g_strv_contains(keywords, word);
}

LineNames line_names_of(const char *source)
{
    LineNames names = {0};
    const char *at = source != NULL ? source : "";
    while (*at != '\0' && names.count < MAX_LINE_NAMES && !g_str_has_prefix(at, "//")) {
        size_t length = strspn(at, NAME_CHARACTERS);
        g_autofree char *word = g_strndup(at, length);
        at += MAX(length, 1);
        if (length > 0 && is_own_name(word, at) && !holds(&names, g_str_hash(word)))
            names.hashes[names.count++] = g_str_hash(word);
    }
    return names;
}

double line_names_shared(const LineNames *a, const LineNames *b)
{
    guint shared = 0;
    for (guint i = 0; i < a->count; i++)
        shared += holds(b, a->hashes[i]);
    return shared > 0 ? (double)shared / (a->count + b->count - shared) : 0;
}
