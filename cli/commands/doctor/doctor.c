#include "commands/command.h"
#include "commands/doctor/checks.h"

enum {
    LEAD_WIDTH = 21
};

static gboolean strict;

static const GOptionEntry options[] = {
    {"strict", 0, 0, G_OPTION_ARG_NONE, &strict, "Exit with 1 if there is a problem", NULL},
    {0},
};

static void (*const machine_checks[])(Doctor *doctor) = {
    check_installation, check_driver,          check_recording,
    check_counters,     check_other_profilers, check_spool_folder,
};

void doctor_say(Doctor *doctor, Health health, const char *subject, const char *remedy,
                const char *format, ...)
{
    static const struct {
        const char *word;
        Tone tone;
    } styles[] = {
        [HEALTH_OK] = {"ok", TONE_GOOD},
        [HEALTH_UNKNOWN] = {"unknown", TONE_FAINT},
        [HEALTH_WARNING] = {"warning", TONE_WARNING},
        [HEALTH_PROBLEM] = {"PROBLEM", TONE_BAD},
    };
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *lead = g_strdup_printf("%-8s %-11s", styles[health].word, subject);
    page_say(&doctor->page, 0, styles[health].tone, lead, "%s", message);
    if (remedy != NULL)
        page_say(&doctor->page, LEAD_WIDTH, TONE_PLAIN, NULL, "%s", remedy);
    fflush(doctor->page.out);
    doctor->problems += health == HEALTH_PROBLEM;
}

static int run_doctor(char **operands, GError **error)
{
    if (g_strv_length(operands) > 1)
        return USAGE_ERROR(error, "doctor looks at one program, without its arguments");
    g_autofree char *program = operands[0] != NULL ? g_find_program_in_path(operands[0]) : NULL;
    if (operands[0] != NULL && g_file_test(operands[0], G_FILE_TEST_IS_REGULAR)) {
        g_free(program);
        program = g_strdup(operands[0]);
    }
    if (operands[0] != NULL && program == NULL)
        return USAGE_ERROR(error, "there is no program %s; give its path", operands[0]);

    Doctor doctor = {.page = page_text(stdout)};
    for (size_t i = 0; i < G_N_ELEMENTS(machine_checks); i++)
        machine_checks[i](&doctor);
    if (program != NULL)
        check_program(&doctor, program);
    page_gap(&doctor.page);
    if (doctor.problems == 0)
        page_say(&doctor.page, 0, TONE_GOOD, NULL, "Ready to profile on a GPU.");
    else
        page_say(&doctor.page, 0, TONE_BAD, NULL, "Not ready to profile on a GPU.%s",
                 doctor.can_record ? " 'audit run --dry-run' needs none." : "");
    return strict && doctor.problems > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const Command doctor_command = {
    .name = "doctor",
    .summary = "Check that this machine, and a program, can be profiled",
    .operands = "[PROGRAM]",
    .description =
        "Checks the driver, the devices, CUPTI, permission to read hardware counters, other "
        "profilers and the spool's folder, and records a tiny program. Each problem comes with its "
        "remedy.\n\n"
        "Given a program, it also says whether that has debug information and whether it can run "
        "dry. The program is read, not run.",
    .examples = (const char *const[]){"audit doctor", "audit doctor ./program", NULL},
    .options = (const GOptionEntry *const[]){options, NULL},
    .run = run_doctor,
};
