#include "launch/alarms.h"

#include "store/caveats.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    MOST_AT_ONCE = 1024 /* any user can send to the socket, and must not keep audit busy */
};

struct Alarms {
    int listener;
    char setting[ALARM_NAME_BYTES + ALARM_KEY_BYTES + 1];
};

Alarms *alarms_new(void)
{
    Alarms *alarms = g_new0(Alarms, 1);
    snprintf(alarms->setting, sizeof alarms->setting,
             "audit-%08" PRIx32 "%08" PRIx32 "%08" PRIx32 "%08" PRIx32, g_random_int(),
             g_random_int(), g_random_int(), g_random_int());
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, alarms->setting, ALARM_NAME_BYTES);
    alarms->listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (alarms->listener >= 0 &&
        bind(alarms->listener, (const struct sockaddr *)&address,
             offsetof(struct sockaddr_un, sun_path) + 1 + ALARM_NAME_BYTES) != 0) {
        close(alarms->listener);
        alarms->listener = -1;
    }
    return alarms;
}

void alarms_free(Alarms *alarms)
{
    if (alarms != NULL && alarms->listener >= 0)
        close(alarms->listener);
    g_free(alarms);
}

const char *alarms_setting(const Alarms *alarms)
{
    return alarms->listener >= 0 ? alarms->setting : NULL;
}

/* The folder tells an import that records were lost, even if its file cannot be written. */
static bool enter_in_spool(const SpoolProcess *process, const char *spool)
{
    g_autofree char *folder = g_build_filename(spool, "shut-out-XXXXXX", NULL);
    if (g_mkdtemp(folder) == NULL)
        return false;
    g_autofree char *path = g_build_filename(folder, SPOOL_PROCESS_FILE, NULL);
    g_file_set_contents_full(path, (const char *)process, sizeof *process,
                             G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
    return true;
}

void alarms_collect(Alarms *alarms, const char *spool, Store *store)
{
    for (unsigned count = 0; alarms->listener >= 0 && count < MOST_AT_ONCE; count++) {
        SpoolAlarm alarm;
        ssize_t bytes = recv(alarms->listener, &alarm, sizeof alarm, 0);
        if (bytes < 0)
            return;
        if (bytes == sizeof alarm &&
            memcmp(alarm.key, alarms->setting + ALARM_NAME_BYTES, ALARM_KEY_BYTES) == 0 &&
            !enter_in_spool(&alarm.process, spool)) {
            store_caveat(store, CAVEAT_RECORDS_LOST, 0, 0,
                         "process %d used CUDA but could write nothing in %s: %s; choose another "
                         "folder with --spool",
                         alarm.process.pid, spool, g_strerror(alarm.process.stop_errno));
        }
    }
}
