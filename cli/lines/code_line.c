#include "lines/code_line.h"

#include "base/regex.h"

#include <string.h>

char *function_without_ordinals(const char *function)
{
    if (function == NULL ||
        (strpbrk(function, "#.$&(") == NULL && !g_str_has_prefix(function, "__omp_")))
        return g_strdup(function);
    /* These are GCC's, OpenMP's, Clang's and nvcc's ways. */
    const GRegex *ordinal =
        regex_of("#\\d+(?=})|(?<=_omp_fn)\\.\\d+|(?<=\\$_)\\d+|"
                 "(?<=\\(lambda) at [^()]*:\\d+:\\d+|"
                 "(?<=^__omp_offloading)_[0-9a-f]+_[0-9a-f]+|(?<=_l)\\d+(?=$|_debug__)|"
                 "__nv_\\w*dl_\\w*tag<.*?, \\K\\d+u(?=>)");
    char *name = g_regex_replace_literal(ordinal, function, -1, 0, "", 0, NULL);
    return name != NULL ? name : g_strdup(function);
}

static uint64_t hash_add_bytes(uint64_t hash, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = hash_add(hash, (guchar)bytes[i]);
    return hash;
}

uint64_t hash_add_name(uint64_t hash, const char *name)
{
    return hash_add(name != NULL ? hash_add_bytes(hash, name, strlen(name)) : hash, 0);
}

/* In Python "//" divides, and there a statement ends with no semicolon or brace. */
static size_t length_before_comment(const char *text)
{
    char quote = '\0', last = '\0';
    size_t length = 0;
    for (; text[length] != '\0'; length++) {
        const char *at = text + length;
        const bool follows_statement = last != '\0' && strchr(";{}", last) != NULL;
        if (quote == '\0' && ((*at == '#' && length > 0 && g_ascii_isspace(at[-1])) ||
                              (*at == '/' && follows_statement && (at[1] == '/' || at[1] == '*'))))
            break;
        if (*at == '"' || *at == '\'')
            quote = (char)(quote == '\0' ? *at : quote == *at ? '\0' : quote);
        if (!g_ascii_isspace(*at))
            last = *at;
    }
    return length;
}

static char *squeezed(const char *text)
{
    const size_t length = text != NULL ? length_before_comment(text) : 0;
    char *kept = g_malloc0(length + 1), *end = kept;
    for (size_t i = 0; i < length; i++) {
        if (!g_ascii_isspace(text[i]))
            *end++ = text[i];
    }
    return kept;
}

static bool is_variable(const char *word, size_t length)
{
    static const char *const keywords[] = {"sizeof", "const", "void", "char",   "int",
                                           "size_t", "float", "auto", "double", "return",
                                           "struct", "else",  NULL};
    g_autofree char *name = g_strndup(word, length);
    const bool is_called = word[length + strspn(word + length, " ")] == '(';
    return !is_called && !g_ascii_isdigit(*word) && !g_str_has_prefix(word, "cuda") &&
           !g_strv_contains(keywords, name);
}

/* A loop's header on the same line says nothing of the call. */
static const char *after_for_header(const char *text)
{
    if (!g_str_has_prefix(text, "for (") && !g_str_has_prefix(text, "for("))
        return text;
    const char *at = strchr(text, '(') + 1;
    for (int depth = 1; *at != '\0' && depth > 0; at++)
        depth += (*at == '(') - (*at == ')');
    return at;
}

/* An operand is the first variable of an argument or of a side of an assignment, with its members.
 */
static uint64_t operands_hash(const char *text)
{
    g_autofree char *code = g_strndup(text, length_before_comment(text));
    uint64_t hash = 0;
    int found = 0;
    for (const char *at = after_for_header(code); *at != '\0' && found < 2;) {
        size_t length = strspn(at, NAME_CHARACTERS);
        if (length > 0 && is_variable(at, length)) {
            while (at[length] == '.' || g_str_has_prefix(at + length, "->")) {
                length += at[length] == '.' ? 1 : 2;
                length += strspn(at + length, NAME_CHARACTERS);
            }
            hash = hash_add(hash_add_bytes(hash, at, length), 0);
            length += strcspn(at + length, ",=");
            found++;
        }
        at += MAX(length, 1);
    }
    return hash;
}

uint64_t text_hash(const char *text, TextView view)
{
    if (view == TEXT_OPERANDS)
        return operands_hash(text != NULL ? text : "");
    g_autofree char *code = squeezed(text);
    uint64_t hash = 0;
    for (const char *at = code; *at != '\0';) {
        const size_t length = strspn(at, NAME_CHARACTERS);
        const TextView blind = g_ascii_isdigit(*at) ? TEXT_BUT_NUMBERS : TEXT_BUT_NAMES;
        hash = length > 0 && view == blind ? hash_add(hash, 0)
                                           : hash_add_bytes(hash, at, MAX(length, 1));
        at += MAX(length, 1);
    }
    return hash;
}

bool text_overlaps(const char *a, const char *b)
{
    g_autofree char *first = squeezed(a), *second = squeezed(b);
    return *first != '\0' && *second != '\0' &&
           (strstr(first, second) != NULL || strstr(second, first) != NULL);
}
