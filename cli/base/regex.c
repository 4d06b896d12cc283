#include "base/regex.h"

const GRegex *regex_of(const char *pattern)
{
    static GHashTable *compiled;
    if (compiled == NULL)
        compiled = g_hash_table_new(NULL, NULL);
    GRegex *regex = g_hash_table_lookup(compiled, pattern);
    if (regex == NULL) {
        regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
        g_hash_table_insert(compiled, (void *)pattern, regex);
    }
    return regex;
}
