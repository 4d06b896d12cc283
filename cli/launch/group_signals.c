#include "launch/group_signals.h"

#include "launch/installation.h"
#include "witness/witness.h"

#include <glib.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ANSWER_WAIT_MS = 5000
};

static _Atomic pid_t witness;
static _Atomic int channel = -1;

static pid_t spawn_witness(int its_end)
{
    g_autofree char *path = installation_file(WITNESS_PROGRAM);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, its_end, STDIN_FILENO);
    posix_spawnattr_t attributes;
    sigset_t every;
    sigfillset(&every);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &every);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    char name[] = WITNESS_PROGRAM;
    pid_t pid;
    if (posix_spawn(&pid, path, &actions, &attributes, (char *[]){name, NULL}, (char *[]){NULL}) !=
        0)
        pid = 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return pid;
}

void group_signals_watch(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    witness = spawn_witness(ends[1]);
    close(ends[1]);
    channel = ends[0];
}

static void hang_up(void)
{
    int open_channel = channel;
    channel = -1;
    if (open_channel >= 0)
        close(open_channel);
}

void group_signals_stop(void)
{
    hang_up();
    if (witness > 0 && kill(witness, SIGKILL) == 0)
        waitpid(witness, NULL, 0);
    witness = 0;
}

/* Linux signals a group's newest member first, so the witness has its copy by now. */
static bool witness_has_had(WitnessQuestion question)
{
    if (channel < 0 || witness <= 0)
        return false;
    kill(witness, SIGCONT); /* the group may have been stopped, and only audit continued */
    bool answer = false;
    struct pollfd answered = {.fd = channel, .events = POLLIN};
    if (send(channel, &question, sizeof question, MSG_NOSIGNAL) != sizeof question ||
        poll(&answered, 1, ANSWER_WAIT_MS) != 1 ||
        read(channel, &answer, sizeof answer) != sizeof answer)
        hang_up();
    return answer;
}

bool group_signals_include(const siginfo_t *received)
{
    /* A repeat that came during a question has merged with the witness's first copy. */
    static WitnessQuestion merged;
    WitnessQuestion question = {received->si_signo, received->si_pid};
    bool included = witness_has_had(question) || (merged.signal_number == question.signal_number &&
                                                  merged.sender == question.sender);
    sigset_t pending;
    if (included && question.signal_number < SIGRTMIN && sigpending(&pending) == 0 &&
        sigismember(&pending, question.signal_number) == 1)
        merged = question;
    else if (merged.signal_number == question.signal_number)
        merged.signal_number = 0;
    return included;
}
