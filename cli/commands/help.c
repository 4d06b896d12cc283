#include "commands/help.h"

#include "base/choice.h"
#include "base/text.h"
#include "commands/options.h"

#include <string.h>

enum {
    HELP_WIDTH = 80,
    COMMAND_COLUMN = 11,
    OPTION_COLUMN = 26
};

const char audit_description[] =
    "audit shows which lines of a CUDA program move data across the bus, what that costs, and "
    "whether a commit made it worse. The program needs no changes.";

const char *const audit_examples[] = {"audit run ./program", "audit report",
                                      "audit gate --max-bytes 100MB", NULL};

/* Continues a line that is already `indent` columns long. */
static void write_wrapped(FILE *out, const char *text, size_t indent)
{
    g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);
    size_t column = indent;
    for (char **word = words; *word != NULL; word++) {
        size_t width = text_width(*word);
        if (width == 0)
            continue;
        if (column > indent && column + 1 + width > HELP_WIDTH) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        }
        fprintf(out, "%s%s", column > indent ? " " : "", *word);
        column += width + (column > indent);
    }
    fputc('\n', out);
}

static void write_paragraphs(FILE *out, const char *text)
{
    g_auto(GStrv) paragraphs = g_strsplit(text != NULL ? text : "", "\n\n", -1);
    for (char **paragraph = paragraphs; *paragraph != NULL; paragraph++) {
        fputc('\n', out);
        write_wrapped(out, *paragraph, 0);
    }
}

static void write_entry(FILE *out, const char *term, const char *meaning, size_t column)
{
    if (strlen(term) + 4 <= column)
        fprintf(out, "  %-*s", (int)column - 2, term);
    else
        fprintf(out, "  %s\n%*s", term, (int)column, "");
    write_wrapped(out, meaning, column);
}

static void write_examples(FILE *out, const char *const *examples)
{
    if (examples == NULL)
        return;
    fputs("\nExamples:\n", out);
    for (; *examples != NULL; examples++)
        fprintf(out, "  %s\n", *examples);
}

void help_overview(FILE *out)
{
    fputs("Usage: audit COMMAND [OPTION...] [ARGUMENT...]\n       audit --version\n", out);
    write_paragraphs(out, audit_description);
    fputs("\nCommands:\n", out);
    for (const Command *const *command = commands; *command != NULL; command++)
        write_entry(out, (*command)->name, (*command)->summary, COMMAND_COLUMN);
    write_examples(out, audit_examples);
    fputs("\n'audit help COMMAND' says more about each.\n", out);
}

void help_for_command(FILE *out, const Command *command)
{
    fprintf(out, "Usage: audit %s [OPTION...] %s\n\n", command->name, command->operands);
    g_autofree char *summary = g_strconcat(command->summary, ".", NULL);
    summary[0] = g_ascii_toupper(summary[0]);
    write_wrapped(out, summary, 0);
    write_paragraphs(out, command->description);
    fputs("\nOptions:\n", out);
    g_autoptr(GPtrArray) options = options_of(command);
    for (guint i = 0; i < options->len; i++) {
        const GOptionEntry *option = options->pdata[i];
        g_autofree char *usage = option_usage(option);
        g_autofree char *term = g_strconcat(option->short_name != '\0' ? "" : "    ", usage, NULL);
        write_entry(out, term, option->description, OPTION_COLUMN);
    }
    write_examples(out, command->examples);
}

char *help_rule_text(const Rule *rule)
{
    return g_strdup_printf("%c%s.%s\n\n%s", g_ascii_toupper(rule->summary[0]), rule->summary + 1,
                           rule->needs_device ? " Not found in a dry run." : "", rule->explanation);
}

GPtrArray *help_topics(void)
{
    GPtrArray *topics = command_names();
    g_ptr_array_add(topics, "rules");
    for (const Rule *const *rule = rules; *rule != NULL; rule++)
        g_ptr_array_add(topics, (gpointer)(*rule)->name);
    g_ptr_array_add(topics, NULL);
    return topics;
}

static void help_for_rule(FILE *out, const Rule *rule)
{
    fprintf(out, "%s\n  ", rule->name);
    g_autofree char *text = help_rule_text(rule);
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n\n", -1);
    for (char **paragraph = paragraphs; *paragraph != NULL; paragraph++) {
        fputs(paragraph == paragraphs ? "" : "\n  ", out);
        write_wrapped(out, *paragraph, 2);
    }
}

static int run_help(char **operands, GError **error)
{
    const char *topic = operands[0];
    if (topic == NULL) {
        help_overview(stdout);
    } else if (strcmp(topic, "rules") == 0) {
        for (const Rule *const *rule = rules; *rule != NULL; rule++) {
            fputs(rule == rules ? "" : "\n", stdout);
            help_for_rule(stdout, *rule);
        }
    } else if (rule_named(topic) != NULL) {
        help_for_rule(stdout, rule_named(topic));
    } else if (command_named(topic) != NULL) {
        help_for_command(stdout, command_named(topic));
    } else {
        g_autoptr(GPtrArray) topics = help_topics();
        return choice_find("topic", topic, (const char **)topics->pdata, error) >= 0 ? 0
                                                                                     : EXIT_USAGE;
    }
    return 0;
}

const Command help_command = {
    .name = "help",
    .summary = "Explain a command, or the rules behind findings",
    .operands = "[COMMAND|RULE|rules]",
    .examples = (const char *const[]){"audit help gate", "audit help rules",
                                      "audit help per-step-copy", NULL},
    .run = run_help,
};
