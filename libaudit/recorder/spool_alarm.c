#include "spool_alarm.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* The payload starts with room for the key. `descriptor` goes with it, unless it is negative. */
static void send_to_command(void *payload, size_t bytes, int descriptor)
{
    const char *setting = getenv(ENV_ALARM);
    if (setting == NULL || strlen(setting) != ALARM_NAME_BYTES + ALARM_KEY_BYTES)
        return;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, setting, ALARM_NAME_BYTES);
    memcpy(payload, setting + ALARM_NAME_BYTES, ALARM_KEY_BYTES);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = {0};
    struct cmsghdr rights = {CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
    memcpy(control, &rights, sizeof rights);
    memcpy(control + CMSG_LEN(0), &descriptor, sizeof descriptor);
    struct msghdr message = {.msg_name = &address,
                             .msg_namelen =
                                 offsetof(struct sockaddr_un, sun_path) + 1 + ALARM_NAME_BYTES,
                             .msg_iov = &(struct iovec){payload, bytes},
                             .msg_iovlen = 1,
                             .msg_control = descriptor >= 0 ? control : NULL,
                             .msg_controllen = descriptor >= 0 ? sizeof control : 0};
    int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (sender < 0)
        return;
    (void)sendmsg(sender, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    close(sender);
}

void spool_alarm_raise(const SpoolProcess *description, int cause)
{
    SpoolAlarm alarm = {.process = *description};
    alarm.process.magic = SPOOL_MAGIC;
    alarm.process.state = PROCESS_STOPPED;
    alarm.process.stop_errno = cause;
    send_to_command(&alarm, sizeof alarm, -1);
}

void spool_alarm_hand_over(int descriptor)
{
    ModuleHandover handover;
    send_to_command(&handover, sizeof handover, descriptor);
}
