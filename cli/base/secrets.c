#include "base/secrets.h"

#include <glib.h>
#include <string.h>

#define HIDDEN "***"

/* --tokenizer and --keyframes name no secret, and nor does a count such as --max-tokens 100. */
#define NAME                                                    \
    "(?=[\\w.-]{0,99}?(?:(?i:secret|passw(?:or)?d|passphrase)|" \
    "(?i:token|key)(?:(?![A-Za-z])|(?<=[a-z])(?=[A-Z])|"        \
    "(?i:s)(?![A-Za-z])(?![\\w.-]*+[= ][0-9]{1,7}(?![^\\s'\"])))))[\\w.-]++"
#define QUOTED_VALUE "(?:\"(?:\\\\.|[^\"\\\\])*+\"|'[^']*+'|\\\\.|[^\\s'\"]|['\"](?=\\w))++"

typedef enum {
    IN_TEXT,
    IN_URL,
    REST_OF_WORD,
    PATTERN_END
} Pattern;

/* What each matches after \K is the secret. */
static const char *const patterns[PATTERN_END] = {
    [IN_TEXT] = "(?<![\\w.-])(?:" NAME "=|(?=-)" NAME "[ \\t]++(?!--))\\K" QUOTED_VALUE,
    [IN_URL] = "://[^\\s/:]*+:\\K[^\\s/]+(?=@)",
    [REST_OF_WORD] = "^(?:" NAME "=|(?=-)" NAME " (?!--))\\K.+",
};

static char *hide(Pattern pattern, const char *text)
{
    static GRegex *compiled[PATTERN_END];
    if (compiled[pattern] == NULL)
        compiled[pattern] = g_regex_new(patterns[pattern], G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    char *hidden = g_regex_replace_literal(compiled[pattern], text, -1, 0, HIDDEN, 0, NULL);
    return hidden != NULL ? hidden : g_strdup(HIDDEN);
}

char *secrets_hide(const char *text)
{
    g_autofree char *without_passwords = hide(IN_URL, text);
    return hide(IN_TEXT, without_passwords);
}

/* A word is one value, even with spaces or quotes in it. */
static char *hide_in_word(const char *previous, const char *word)
{
    if (previous != NULL && *previous == '-' && strpbrk(previous, "= ") == NULL) {
        g_autofree char *pair = g_strconcat(previous, " ", word, NULL);
        g_autofree char *hidden = hide(REST_OF_WORD, pair);
        if (strcmp(hidden, pair) != 0)
            return g_strdup(HIDDEN);
    }
    g_autofree char *hidden = hide(REST_OF_WORD, word);
    return secrets_hide(hidden);
}

char **secrets_hide_in_words(const char *const *words)
{
    GPtrArray *hidden = g_ptr_array_new();
    for (const char *const *word = words; *word != NULL; word++)
        g_ptr_array_add(hidden, hide_in_word(word == words ? NULL : word[-1], *word));
    g_ptr_array_add(hidden, NULL);
    return (char **)g_ptr_array_free(hidden, FALSE);
}
