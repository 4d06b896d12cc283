#include "identity.h"

#include "../ranks.h"
#include "clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int64_t environment_number(const char *name)
{
    const char *text = getenv(name);
    if (text == NULL || *text < '0' || *text > '9')
        return -1;
    char *end;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    return errno == 0 && *end == '\0' ? value : -1;
}

static void find_command(char *command, size_t capacity)
{
    int descriptor = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t length = descriptor < 0 ? 0 : read(descriptor, command, capacity - 1);
    if (descriptor >= 0)
        close(descriptor);
    while (length > 0 && command[length - 1] == '\0')
        length--;
    for (ssize_t i = 0; i < length; i++)
        if (command[i] == '\0' || command[i] == ' ')
            command[i] = command[i] == ' ' ? SPOOL_INNER_SPACE : ' ';
    if (length <= 0)
        snprintf(command, capacity, "%s", program_invocation_name);
}

static uint64_t find_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

SpoolProcess identity_describe(RecordMode mode)
{
    SpoolProcess process = {
        .version = SPOOL_VERSION,
        .mode = mode,
        .state = PROCESS_RECORDING,
        .pid = getpid(),
        .parent_pid = getppid(),
        .start_ns = recorder_now_ns(),
        .pid_namespace = find_pid_namespace(),
    };
    gethostname(process.host, sizeof process.host - 1);
    find_command(process.command, sizeof process.command);
    JobRank place = job_rank();
    process.rank = place.rank;
    process.world_size = place.size;
    return process;
}
