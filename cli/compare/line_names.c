#include "compare/line_names.h"

#include <stdbool.h>
#include <string.h>

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

static bool holds(const Operands *operands, guint hash)
{
    for (guint i = 0; i < operands->count; i++) {
        if (operands->hashes[i] == hash)
            return true;
    }
    return false;
}

/* `rest` is what follows the word on its line. */
static bool is_operand(const char *word, const char *rest)
{
    static const char *const keywords[] = {"sizeof", "const", "void",   "char",   "int",
                                           "size_t", "float", "double", "return", NULL};
    bool is_called = rest[strspn(rest, " ")] == '(';
    return !is_called && !g_ascii_isdigit(*word) && !g_str_has_prefix(word, "cuda") &&
           !g_strv_contains(keywords, word);
}

Operands operands_of(const char *source)
{
    Operands operands = {0};
    const char *at = source != NULL ? source : "";
    while (*at != '\0' && operands.count < MAX_OPERANDS && !g_str_has_prefix(at, "//")) {
        size_t length = strspn(at, NAME_CHARACTERS);
        g_autofree char *word = g_strndup(at, length);
        at += MAX(length, 1);
        if (length > 0 && is_operand(word, at) && !holds(&operands, g_str_hash(word)))
            operands.hashes[operands.count++] = g_str_hash(word);
    }
    return operands;
}

double operands_shared(const Operands *a, const Operands *b)
{
    guint shared = 0;
    for (guint i = 0; i < a->count; i++)
        shared += holds(b, a->hashes[i]);
    return shared > 0 ? (double)shared / (a->count + b->count - shared) : 0;
}
