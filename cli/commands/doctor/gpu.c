/* The checks that go through the probe: the driver, the devices, CUPTI and a recording. */
#include "commands/doctor/checks.h"

#include "base/units.h"
#include "launch/installation.h"
#include "probe/probe.h"
#include "report/report.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OLDEST_DRIVER_VERSION = 12000
};

#define INSTALL_DRIVER                                                                           \
    "Install NVIDIA's driver. In a container, start it with the GPUs, as in 'docker run --gpus " \
    "all'; on a cluster, ask for a GPU node."
#define CHECK_DRIVER "See whether nvidia-smi works; if it does not, reinstall the driver."

static const struct {
    int error;
    const char *meaning, *remedy;
} driver_errors[] = {
    {2, "the device is out of memory", "See what holds its memory with nvidia-smi."},
    {34, "this libcuda is the toolkit's stub", "Take the 'stubs' folder off LD_LIBRARY_PATH."},
    {46, "the device is busy or reserved", "See who has it, and its compute mode, in nvidia-smi."},
    {100, "no device is visible", "Check CUDA_VISIBLE_DEVICES, and that nvidia-smi lists a GPU."},
    {803, "libcuda does not match the kernel's module", "Reboot, if the driver was just upgraded."},
    {804, "this GPU cannot use the forward-compatible libcuda",
     "Take the 'compat' folder off LD_LIBRARY_PATH, or upgrade the driver."},
};

static char *key_text(GKeyFile *answers, const char *group, const char *key)
{
    return g_key_file_get_value(answers, group, key, NULL);
}

static void say_failed_call(Doctor *doctor, const char *subject, GKeyFile *answers)
{
    int error = g_key_file_get_integer(answers, "driver", "error", NULL);
    g_autofree char *call = key_text(answers, "driver", "call");
    g_autofree char *name = key_text(answers, "driver", "error_name");
    const char *meaning = name != NULL ? name : "the driver gives it no name";
    const char *remedy = CHECK_DRIVER;
    for (size_t i = 0; i < G_N_ELEMENTS(driver_errors); i++) {
        if (driver_errors[i].error == error) {
            meaning = driver_errors[i].meaning;
            remedy = driver_errors[i].remedy;
        }
    }
    doctor_say(doctor, HEALTH_PROBLEM, subject, remedy, "%s failed with error %d: %s", call, error,
               meaning);
}

/* Runs the probe, or a command that runs it. On a failure it says why, and returns NULL. */
static GKeyFile *probe(Doctor *doctor, const char *subject, const char *const *command)
{
    g_autofree char *output = NULL;
    g_autofree char *messages = NULL;
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_DEFAULT, NULL, NULL, &output, &messages,
                      &status, &error)) {
        doctor_say(doctor, HEALTH_PROBLEM, subject, "Install audit again.", "%s", error->message);
        return NULL;
    }
    g_autoptr(GKeyFile) answers = g_key_file_new();
    g_key_file_load_from_data(answers, output, strlen(output), G_KEY_FILE_NONE, NULL);
    g_autofree char *missing = key_text(answers, "driver", "missing");
    if (status == 0)
        return g_steal_pointer(&answers);
    if (missing != NULL)
        doctor_say(doctor, HEALTH_PROBLEM, subject, INSTALL_DRIVER, "none was found (%s)", missing);
    else if (g_key_file_has_key(answers, "driver", "call", NULL))
        say_failed_call(doctor, subject, answers);
    else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        doctor_say(doctor, HEALTH_PROBLEM, subject, CHECK_DRIVER, "no answer in %d s",
                   PROBE_TIME_LIMIT_S);
    else if (WIFSIGNALED(status))
        doctor_say(doctor, HEALTH_PROBLEM, subject, CHECK_DRIVER, "a program that uses it ends: %s",
                   g_strsignal(WTERMSIG(status)));
    else
        doctor_say(doctor, HEALTH_PROBLEM, subject, NULL, "%s", g_strstrip(messages));
    return NULL;
}

void check_driver(Doctor *doctor)
{
    g_autofree char *program = installation_file(PROBE_PROGRAM);
    g_autoptr(GKeyFile) answers = probe(doctor, "driver", (const char *[]){program, NULL});
    if (answers == NULL)
        return;
    int version = g_key_file_get_integer(answers, "driver", "version", NULL);
    bool recent = version >= OLDEST_DRIVER_VERSION;
    doctor_say(doctor, recent ? HEALTH_OK : HEALTH_PROBLEM, "driver",
               recent ? NULL : "Upgrade it to one for CUDA 12.0 or later (525 or newer).",
               "supports CUDA %d.%d", version / 1000, version % 1000 / 10);
    g_auto(GStrv) groups = g_key_file_get_groups(answers, NULL);
    for (char **group = groups; *group != NULL; group++) {
        g_autofree char *name = key_text(answers, *group, "name");
        if (name == NULL)
            continue;
        doctor->has_device = true;
        doctor_say(doctor, HEALTH_OK, *group, NULL, "%s, compute capability %d.%d, %s", name,
                   g_key_file_get_integer(answers, *group, "major", NULL),
                   g_key_file_get_integer(answers, *group, "minor", NULL),
                   show_bytes(g_key_file_get_int64(answers, *group, "bytes", NULL)).text);
    }
    if (!doctor->has_device)
        doctor_say(doctor, HEALTH_PROBLEM, "device", "Check CUDA_VISIBLE_DEVICES.",
                   "there is none");
}

static bool is_one_probe_copy(Traffic traffic)
{
    return traffic.count == 1 && traffic.bytes == PROBE_BYTES;
}

static void say_what_was_recorded(Doctor *doctor, const Report *report)
{
    bool cupti_works = report->processes->len > 0;
    for (guint i = 0; i < report->caveats->len; i++) {
        const Caveat *caveat = report->caveats->pdata[i];
        CaveatKind kind = caveat_kind_named(caveat->kind);
        bool of_cupti = kind == CAVEAT_CUPTI_UNAVAILABLE || kind == CAVEAT_CUPTI_UNTESTED ||
                        kind == CAVEAT_COUNTS_ONLY;
        cupti_works &= !of_cupti;
        if (kind != CAVEAT_NO_DEBUG_INFO) /* the probe's own does not matter */
            doctor_say(doctor,
                       caveat->blocking || kind == CAVEAT_COUNTS_ONLY ? HEALTH_PROBLEM
                                                                      : HEALTH_WARNING,
                       of_cupti ? "CUPTI" : "capture", NULL, "%s", caveat->message);
    }
    if (cupti_works)
        doctor_say(doctor, HEALTH_OK, "CUPTI", NULL, "%s",
                   ((const Process *)report->processes->pdata[0])->source);
    if (!report->trusted)
        return;
    const Totals *totals = &report->totals;
    bool exact = is_one_probe_copy(totals->h2d) && is_one_probe_copy(totals->d2h);
    doctor_say(
        doctor, exact ? HEALTH_OK : HEALTH_PROBLEM, "capture",
        exact ? NULL : "See whether LD_PRELOAD or a wrapper around the driver hides its calls.",
        "a test sent %s each way; %s up and %s down were recorded", show_bytes(PROBE_BYTES).text,
        show_bytes(totals->h2d.bytes).text, show_bytes(totals->d2h.bytes).text);
}

void check_recording(Doctor *doctor)
{
    if (!doctor->has_device || !doctor->can_record) {
        doctor_say(doctor, HEALTH_UNKNOWN, "CUPTI", NULL, "not tried: that takes %s",
                   doctor->can_record ? "a GPU" : "an audit that can record");
        return;
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = g_dir_make_tmp("audit-doctor-XXXXXX", &error);
    if (folder == NULL) {
        doctor_say(doctor, HEALTH_PROBLEM, "capture", "Set TMPDIR to a folder that you can write.",
                   "%s", error->message);
        return;
    }
    g_autofree char *path = g_build_filename(folder, "audit.db", NULL);
    g_autofree char *program = installation_file(PROBE_PROGRAM);
    const char *command[] = {"/proc/self/exe", "run", "-o", path, "--", program, "copy", NULL};
    g_autoptr(GKeyFile) answers = probe(doctor, "capture", command);
    g_autoptr(Report) report =
        answers != NULL ? report_build((const char *[]){path, NULL}, &(ReportOptions){0}, &error)
                        : NULL;
    if (report != NULL)
        say_what_was_recorded(doctor, report);
    else if (error != NULL)
        doctor_say(doctor, HEALTH_PROBLEM, "capture", NULL, "%s", error->message);
    unlink(path);
    rmdir(folder);
}
