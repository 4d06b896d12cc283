#include "manual/manual.h"

#include "commands/help.h"
#include "commands/options.h"

#include <string.h>

/* "a|b|c" as "a b c"; NULL if the description is not a list of choices. The caller frees it. */
static char *choices_in(const char *description)
{
    if (strchr(description, '|') == NULL)
        return NULL;
    return g_strdelimit(g_strdup(description), "|", ' ');
}

static bool names_a_path(const char *description)
{
    static const char *const words[] = {"FILE", "OUT", "DIR", "PATH", "FOLDER", "OLD", "PROGRAM"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (strstr(description, words[i]) != NULL)
            return true;
    }
    return false;
}

static char *joined_command_names(void)
{
    GString *names = g_string_new(NULL);
    for (const Command *const *command = commands; *command != NULL; command++)
        g_string_append_printf(names, "%s%s", names->len > 0 ? " " : "", (*command)->name);
    return g_string_free(names, FALSE);
}

static char *topic_names(void)
{
    g_autoptr(GPtrArray) topics = help_topics();
    return g_strjoinv(" ", (char **)topics->pdata);
}

static void bash_command(GString *script, const Command *command)
{
    g_autoptr(GPtrArray) options = options_of(command);
    g_autoptr(GString) names = g_string_new(NULL);
    g_string_append_printf(script, "    %s)\n", command->name);
    for (guint i = 0; i < options->len; i++) {
        const GOptionEntry *option = options->pdata[i];
        g_string_append_printf(names, " --%s", option->long_name);
        if (!option_takes_value(option))
            continue;
        g_autofree char *choices = choices_in(option->arg_description);
        const char *offer = names_a_path(option->arg_description) ? "/" : "";
        g_autofree char *quoted = g_shell_quote(choices != NULL ? choices : offer);
        g_string_append_printf(script, "        values[--%s]=%s\n", option->long_name, quoted);
        if (option->short_name != '\0')
            g_string_append_printf(script, "        values[-%c]=%s\n", option->short_name, quoted);
    }
    g_string_append_printf(script, "        options='%s'\n", names->str + 1);
    if (command->runs_a_program)
        g_string_append(script, "        runs_a_program=1\n");
    g_autofree char *topics = topic_names();
    if (command == &help_command)
        g_string_append_printf(script, "        operands='%s'\n", topics);
    g_string_append(script, "        ;;\n");
}

void bash_completion(GString *script)
{
    extern const char embedded_completion_bash[];
    g_autofree char *names = joined_command_names();
    g_string_append(script, embedded_completion_bash);
    g_string_append_printf(script, "\n_audit_describe() {\n    commands='%s'\n    case $1 in\n",
                           names);
    for (const Command *const *command = commands; *command != NULL; command++)
        bash_command(script, *command);
    g_string_append(script, "    esac\n}\n");
}

/* Appends one quoted word on a line of its own. */
static void zsh_word(GString *script, const char *word)
{
    g_autofree char *quoted = g_shell_quote(word);
    g_string_append_printf(script, " \\\n        %s", quoted);
}

/* `flag` is "--long=" or "-s+" for an option with a value. */
static void zsh_option(GString *script, const GOptionEntry *option, const char *flag)
{
    g_autoptr(GString) word = g_string_new(option->arg == G_OPTION_ARG_FILENAME_ARRAY ? "*" : "");
    g_string_append_printf(word, "%s[", flag);
    for (const char *at = option->description; *at != '\0'; at++)
        g_string_append_printf(word, "%s%c", strchr("[]:\\", *at) != NULL ? "\\" : "", *at);
    g_string_append_c(word, ']');
    if (option_takes_value(option)) {
        g_autofree char *choices = choices_in(option->arg_description);
        if (choices != NULL)
            g_string_append_printf(word, ":choice:(%s)", choices);
        else
            g_string_append(word,
                            names_a_path(option->arg_description) ? ":file:_files" : ":value: ");
    }
    zsh_word(script, word->str);
}

static void zsh_command(GString *script, const Command *command)
{
    g_string_append_printf(script, "%s)\n    _arguments -S%s", command->name,
                           command->runs_a_program ? " -A '-*'" : "");
    g_autoptr(GPtrArray) options = options_of(command);
    for (guint i = 0; i < options->len; i++) {
        const GOptionEntry *option = options->pdata[i];
        bool valued = option_takes_value(option);
        g_autofree char *long_flag =
            g_strdup_printf("--%s%s", option->long_name, valued ? "=" : "");
        zsh_option(script, option, long_flag);
        if (option->short_name != '\0')
            zsh_option(script, option,
                       (char[]){'-', option->short_name, valued ? '+' : '\0', '\0'});
    }
    g_autofree char *names = topic_names();
    g_autofree char *topics = g_strdup_printf(":topic:(%s)", names);
    zsh_word(script, command->runs_a_program           ? "*::program:_normal"
                     : names_a_path(command->operands) ? "*:file:_files"
                                                       : topics);
    g_string_append(script, "\n    ;;\n");
}

void zsh_completion(GString *script)
{
    g_string_append(script, "#compdef audit\n\nif ((CURRENT == 2)); then\n    local -a verbs\n"
                            "    set -A verbs");
    for (const Command *const *command = commands; *command != NULL; command++) {
        g_autofree char *word = g_strconcat((*command)->name, ":", (*command)->summary, NULL);
        zsh_word(script, word);
    }
    g_string_append(script, "\n    _describe command verbs\n    return\nfi\n\n"
                            "shift words\n((CURRENT--))\ncase $words[1] in\n");
    for (const Command *const *command = commands; *command != NULL; command++)
        zsh_command(script, *command);
    g_string_append(script, "esac\n");
}
