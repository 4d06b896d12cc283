#include "spool_alarm.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

void spool_alarm_raise(const SpoolProcess *description, int cause)
{
    const char *setting = getenv(ENV_ALARM);
    if (setting == NULL || strlen(setting) != ALARM_NAME_BYTES + ALARM_KEY_BYTES)
        return;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, setting, ALARM_NAME_BYTES);
    SpoolAlarm alarm = {.process = *description};
    memcpy(alarm.key, setting + ALARM_NAME_BYTES, ALARM_KEY_BYTES);
    alarm.process.magic = SPOOL_MAGIC;
    alarm.process.state = PROCESS_STOPPED;
    alarm.process.stop_errno = cause;
    int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (sender < 0)
        return;
    (void)sendto(sender, &alarm, sizeof alarm, MSG_DONTWAIT | MSG_NOSIGNAL,
                 (const struct sockaddr *)&address,
                 offsetof(struct sockaddr_un, sun_path) + 1 + ALARM_NAME_BYTES);
    close(sender);
}
