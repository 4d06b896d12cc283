/* The checks of audit's own files and of what surrounds it. */
#include "commands/doctor/checks.h"

#include "base/units.h"
#include "launch/installation.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    AMPLE_SPACE_BYTES = 256 << 20
};

void check_installation(Doctor *doctor)
{
    g_autofree char *shim = installation_file(SHIM_LIBRARY);
    g_autofree char *dry = installation_file(DRY_LIBRARY);
    const char *missing = access(shim, R_OK) != 0 ? shim : access(dry, R_OK) != 0 ? dry : NULL;
    g_autofree char *folder = g_path_get_dirname(shim);
    doctor->can_record = missing == NULL;
    if (missing == NULL)
        doctor_say(doctor, HEALTH_OK, "audit", NULL, AUDIT_VERSION ", with its libraries in %s",
                   folder);
    else
        doctor_say(doctor, HEALTH_PROBLEM, "audit",
                   "Install a package, or build audit where there is a CUDA toolkit.",
                   AUDIT_VERSION " can read captures but not record them: %s is missing", missing);
}

static bool may_administer_counters(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {{0}};
    return syscall(SYS_capget, &header, held) == 0 &&
           (held[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN)) != 0;
}

static bool is_running(const char *program)
{
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *pid; processes != NULL && (pid = g_dir_read_name(processes)) != NULL;) {
        g_autofree char *path = g_build_filename("/proc", pid, "comm", NULL);
        g_autofree char *name = NULL;
        if (g_ascii_isdigit(pid[0]) && g_file_get_contents(path, &name, NULL, NULL) &&
            strcmp(g_strchomp(name), program) == 0)
            return true;
    }
    return false;
}

void check_counters(Doctor *doctor)
{
    static const struct {
        const char *program; /* as the kernel keeps it: 15 characters at most */
        const char *remedy;
    } holders[] = {
        {"nv-hostengine", "For --counters, pause DCGM with 'dcgmi profile --pause'."},
        {"dcgm-exporter", "For --counters, stop it, or take the profiling fields off its list."},
        {"nvidia-cuda-mps", "For --counters, run without MPS."},
    };
    g_autofree char *parameters = NULL;
    g_file_get_contents("/proc/driver/nvidia/params", &parameters, NULL, NULL);
    const char *policy = parameters != NULL ? strstr(parameters, "RmProfilingAdminOnly: ") : NULL;
    if (policy == NULL)
        doctor_say(doctor, HEALTH_UNKNOWN, "counters", NULL,
                   "no driver says who may read them; only --counters needs to");
    else if (g_str_has_prefix(strchr(policy, ' '), " 0") || may_administer_counters())
        doctor_say(doctor, HEALTH_OK, "counters", NULL, "the driver lets this user read them");
    else
        doctor_say(doctor, HEALTH_WARNING, "counters",
                   "For --counters, run with CAP_SYS_ADMIN, or have the nvidia module loaded with "
                   "NVreg_RestrictProfilingToAdminUsers=0. Nothing else needs them.",
                   "the driver keeps them for administrators");
    for (size_t i = 0; i < G_N_ELEMENTS(holders); i++) {
        if (is_running(holders[i].program))
            doctor_say(doctor, HEALTH_WARNING, "counters", holders[i].remedy,
                       "%s is running, and may keep them from audit", holders[i].program);
    }
}

void check_other_profilers(Doctor *doctor)
{
    static const struct {
        const char *variable, *tool;
    } profilers[] = {
        {"NSYS_PROFILING_SESSION_ID", "Nsight Systems"},
        {"NV_COMPUTE_PROFILER_PERFWORKS_DIR", "Nsight Compute"},
        {"NV_SANITIZER_INJECTION_PORT_BASE", "Compute Sanitizer"},
        {"CUDA_INJECTION64_PATH", "another profiler"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(profilers); i++) {
        const char *value = g_getenv(profilers[i].variable);
        if (value == NULL || *value == '\0')
            continue;
        doctor_say(
            doctor, HEALTH_WARNING, "profilers",
            "Beside another profiler audit counts, but cannot time the GPU. For times, unset that.",
            "%s is set to %s, as by %s", profilers[i].variable, value, profilers[i].tool);
        return;
    }
    doctor_say(doctor, HEALTH_OK, "profilers", NULL, "no other is set up in this environment");
}

void check_spool_folder(Doctor *doctor)
{
    static const char remedy[] = "The spool goes beside the capture: choose another place with -o.";
    g_autofree char *folder = g_get_current_dir();
    char trial[] = ".audit-doctor-XXXXXX";
    struct statvfs disk;
    if (g_mkdtemp(trial) == NULL || rmdir(trial) != 0 || statvfs(".", &disk) != 0) {
        doctor_say(doctor, HEALTH_PROBLEM, "spool", remedy, "cannot write in %s: %s", folder,
                   g_strerror(errno));
        return;
    }
    Measure free_bytes = measure_from_real((double)disk.f_bavail * (double)disk.f_frsize);
    bool ample = free_bytes >= AMPLE_SPACE_BYTES;
    doctor_say(doctor, ample ? HEALTH_OK : HEALTH_WARNING, "spool", ample ? NULL : remedy,
               "%s can be written, and has %s free", folder, show_bytes(free_bytes).text);
}
