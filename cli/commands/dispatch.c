#include "commands/dispatch.h"

#include "base/out_of_memory.h"
#include "base/text.h"
#include "commands/help.h"
#include "commands/options.h"
#include "commands/output.h"

#include <signal.h>
#include <string.h>

static int unknown_command(const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = command_names();
    g_ptr_array_add(names, NULL);
    const char *nearest = text_nearest(name, (const char **)names->pdata);
    g_autofree char *program = g_find_program_in_path(name);
    if (nearest != NULL && strchr(name, '/') == NULL)
        return USAGE_ERROR(error, "there is no command '%s'; did you mean 'audit %s'?", name,
                           nearest);
    if (program != NULL)
        return USAGE_ERROR(error, "there is no command '%s'; to profile it, use 'audit run %s'",
                           name, name);
    return USAGE_ERROR(error, "there is no command '%s'; 'audit help' lists them", name);
}

static void do_nothing(G_GNUC_UNUSED int signal_number)
{
}

/* Lets a write fail where the signal would have ended audit, so that `audit gate | head` keeps its
 * status. Unlike SIG_IGN, a handler is not inherited by the programs that audit starts. */
static void survive(int signal_number)
{
    struct sigaction inherited, harmless = {.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    if (sigaction(signal_number, NULL, &inherited) == 0 && inherited.sa_handler == SIG_DFL)
        sigaction(signal_number, &harmless, NULL);
}

static int dispatch(const Command *command, char **arguments, GError **error)
{
    const int failure = command->runs_a_program ? EXIT_RUN_FAILED : EXIT_USAGE;
    exit_when_out_of_memory(failure);
    bool wants_help;
    g_auto(GStrv) operands = options_parse(command, arguments, &wants_help, error);
    if (operands == NULL && command->refuse != NULL)
        command->refuse(error);
    if (operands == NULL)
        return failure;
    if (!wants_help)
        return command->run(operands, error);
    help_for_command(stdout, command);
    return 0;
}

static int run_arguments(char **arguments, GError **error)
{
    const char *first = arguments[0];
    if (first == NULL) {
        help_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0) {
        puts("audit " AUDIT_VERSION);
        return 0;
    }
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0)
        return dispatch(&help_command, arguments + 1, error);
    if (first[0] == '-') {
        const char *nearest =
            text_nearest(first + strspn(first, "-"), (const char *[]){"help", "version", NULL});
        if (nearest != NULL)
            return USAGE_ERROR(error, "there is no option %s; did you mean --%s?", first, nearest);
        return USAGE_ERROR(error, "a command must come before %s; 'audit help' lists them", first);
    }
    const Command *command = command_named(first);
    return command != NULL ? dispatch(command, arguments + 1, error)
                           : unknown_command(first, error);
}

int command_main(int argc, char **argv)
{
    survive(SIGPIPE);
    survive(SIGXFSZ);
    g_autoptr(GError) error = NULL;
    int status = run_arguments(argv + (argc > 0), &error);
    if (!output_flush_standard(&error) && status == 0)
        status = EXIT_USAGE;
    if (error != NULL) {
        g_autofree char *message = text_printable(error->message);
        fprintf(stderr, "audit: %s\n", message);
    }
    return status;
}
