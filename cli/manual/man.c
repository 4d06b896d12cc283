#include "manual/manual.h"

#include "commands/help.h"
#include "commands/options.h"

static const struct {
    int status;
    const char *meaning;
} statuses[] = {
    {0, "Success."},
    {EXIT_OVER_BUDGET, "gate: over budget. doctor --strict: there is a problem."},
    {EXIT_USAGE, "Wrong usage, or input that cannot be read."},
    {EXIT_UNTRUSTED, "gate: the capture cannot be trusted."},
    {EXIT_RUN_FAILED, "run: a failure of its own. Otherwise run ends as the program did."},
    {EXIT_NOT_EXECUTABLE, "run: the program cannot be executed."},
    {EXIT_NOT_FOUND, "run: the program was not found."},
};

/* Appends a line of text in which nothing is taken for roff's own syntax. */
static void add_line(GString *page, const char *text)
{
    g_string_append(page, "\\&");
    for (const char *at = text; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == '-')
            g_string_append(page, "\\-");
        else if (character == '\\')
            g_string_append(page, "\\e");
        else if (character == '\'')
            g_string_append(page, "\\(aq");
        else if (character == '\n')
            g_string_append(page, "\n\\&");
        else if (character > 0x7f)
            g_string_append_printf(page, "\\[u%04X]", character);
        else
            g_string_append_c(page, *at);
    }
    g_string_append_c(page, '\n');
}

static void add_paragraphs(GString *page, const char *text)
{
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n\n", -1);
    for (char **paragraph = paragraphs; *paragraph != NULL; paragraph++) {
        g_string_append(page, paragraph == paragraphs ? "" : ".PP\n");
        add_line(page, *paragraph);
    }
}

static void add_entry(GString *page, const char *term, const char *meaning)
{
    g_string_append(page, ".TP\n.B ");
    add_line(page, term);
    add_line(page, meaning);
}

static void add_title(GString *page, const char *name, int section, const char *summary)
{
    g_autofree char *title = g_ascii_strup(name, -1);
    g_string_append_printf(page, ".TH %s %d \"\" \"audit %s\"\n.nh\n.ad l\n.SH NAME\n%s \\- ",
                           title, section, AUDIT_VERSION, name);
    add_line(page, summary);
}

static void add_examples(GString *page, const char *const *examples)
{
    g_string_append(page, ".SH EXAMPLES\n.EX\n");
    for (; *examples != NULL; examples++)
        add_line(page, *examples);
    g_string_append(page, ".EE\n");
}

void man_overview(GString *page)
{
    add_title(page, "audit", 1, "find the lines of a CUDA program that move data across the bus");
    g_string_append(page, ".SH SYNOPSIS\n.B audit\nCOMMAND [OPTION...] [ARGUMENT...]\n.br\n"
                          ".B audit \\-\\-version\n.SH DESCRIPTION\n");
    add_paragraphs(page, audit_description);
    g_string_append(page, ".SH COMMANDS\n");
    for (const Command *const *command = commands; *command != NULL; command++)
        add_entry(page, (*command)->name, (*command)->summary);
    g_string_append(page, ".SH EXIT STATUS\n");
    for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++) {
        g_autofree char *status = g_strdup_printf("%d", statuses[i].status);
        add_entry(page, status, statuses[i].meaning);
    }
    add_examples(page, audit_examples);
    g_string_append(page, ".SH SEE ALSO\n");
    for (const Command *const *command = commands; *command != NULL; command++)
        g_string_append_printf(page, ".BR audit\\-%s (1),\n", (*command)->name);
    g_string_append(page, ".BR audit\\-rules (7)\n");
}

void man_command(GString *page, const Command *command)
{
    g_autofree char *name = g_strconcat("audit-", command->name, NULL);
    add_title(page, name, 1, command->summary);
    g_string_append_printf(page, ".SH SYNOPSIS\n.B audit %s\n[OPTION...]\n", command->name);
    add_line(page, command->operands);
    if (command->description != NULL) {
        g_string_append(page, ".SH DESCRIPTION\n");
        add_paragraphs(page, command->description);
    }
    g_string_append(page, ".SH OPTIONS\n");
    g_autoptr(GPtrArray) options = options_of(command);
    for (guint i = 0; i < options->len; i++) {
        const GOptionEntry *option = options->pdata[i];
        g_autofree char *usage = option_usage(option);
        add_entry(page, usage, option->description);
    }
    if (command->examples != NULL)
        add_examples(page, command->examples);
    g_string_append(page, ".SH SEE ALSO\n.BR audit (1)\n");
}

void man_rules(GString *page)
{
    add_title(page, "audit-rules", 7, "the waste that audit looks for");
    g_string_append(page, ".SH RULES\n");
    for (const Rule *const *rule = rules; *rule != NULL; rule++) {
        g_autofree char *text = help_rule_text(*rule);
        g_string_append(page, ".SS ");
        add_line(page, (*rule)->name);
        add_paragraphs(page, text);
    }
    g_string_append(page, ".SH SEE ALSO\n.BR audit (1),\n.BR audit\\-report (1)\n");
}
