#include "base/secrets.h"

#include <glib.h>
#include <string.h>

#define HIDDEN "***"

/* The plugin for pytest applies these patterns too. So beyond what Python's `re` reads, they may
 * have only possessive repeats and one \K, outside any group. */

#define WORD_START "(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
#define WORD_END "(?:(?![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
#define QUOTE "\\\\?[\"']"
#define NO_COUNT "(?![\\w.-]*+(?:[= ]|" QUOTE ": ?)[0-9]{1,7}(?![^\\s'\",}]))"

/* --tokenizer, --keyframes and --bypass name no secret, and nor does a count such as
 * --max-tokens 100. */
#define NAME                                                                             \
    "(?=[\\w.-]{0,99}?(?:(?i:secret|passw(?:or)?d|passphrase|credential|authorization)|" \
    "(?i:token|key)(?:" WORD_END "|(?i:s)(?![A-Za-z])" NO_COUNT ")|" WORD_START          \
    "(?i:(?:db|pg|ssh)?(?:pass|pwd)|auth|cookie)" WORD_END "))[\\w.-]++"
#define QUOTED "\"(?:\\\\.|[^\"\\\\])*+\"|'[^']*+'"
#define QUOTED_VALUE "(?:" QUOTED "|\\\\.|[^\\s'\"]|['\"](?=\\w))++"

typedef enum {
    AS_URL_USER,
    AS_URL_PASSWORD,
    AS_SIGNATURE,
    AS_HEADER,
    AS_MEMBER,
    AS_VALUE,
    REST_OF_WORD, /* This one is not for running text. */
    PATTERN_END
} Pattern;

/* What each matches after \K is the secret. */
static const char *const patterns[PATTERN_END] = {
    [AS_URL_USER] = "(?i:https?)://\\K[^\\s/:@]++(?=(?::|:x-oauth-basic)?@)",
    [AS_URL_PASSWORD] = "://[^\\s/:]*+:\\K[^\\s/]+(?=@)",
    [AS_SIGNATURE] = "[?&;](?i:sig|[\\w.-]{0,99}signature)=\\K[^\\s&'\"]++",
    [AS_HEADER] = "(?<![\\w./-])(?=(?i:authorization|cookie):|\\w++-[\\w-]++:)" NAME
                  ":(?!:)[ \\t]*+\\K(?:(?i:bearer|basic|token|digest|negotiate|apikey) ++)?"
                  "[^\\s'\"]++(?:(?<=[;,]) [^\\s'\"]++)*+",
    [AS_MEMBER] = "[\"']" NAME QUOTE "\\s*+:\\s*+\\K(?:" QUOTED
                  "|\\\\\".*?\\\\\"|\\[[^\\]]*+\\]|[^\\s,{}\\]]++)",
    [AS_VALUE] = "(?<![\\w.-])(?:" NAME "=|(?=-)" NAME "[ \\t]++(?!--))\\K" QUOTED_VALUE,
    [REST_OF_WORD] = "^(?:" NAME "=|(?=-)" NAME " (?!--))\\K.+",
};

char *secrets_patterns(void)
{
    GString *lines = g_string_new(NULL);
    for (Pattern pattern = 0; pattern < REST_OF_WORD; pattern++)
        g_string_append_printf(lines, "%s\n", patterns[pattern]);
    return g_string_free(lines, FALSE);
}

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
    char *hidden = g_strdup(text);
    for (Pattern pattern = 0; pattern < REST_OF_WORD; pattern++) {
        g_autofree char *before = hidden;
        hidden = hide(pattern, before);
    }
    return hidden;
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
