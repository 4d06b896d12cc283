#include "launch/program.h"

#include "launch/group_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Job control stops and continues the whole group, and the shell must see audit stop. */
static const int unforwarded_signals[] = {SIGKILL, SIGSTOP, SIGCHLD, SIGCONT,
                                          SIGTSTP, SIGTTIN, SIGTTOU};
static const int fault_signals[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
static const int limit_signals[] = {SIGPIPE, SIGXCPU, SIGXFSZ};

static struct sigaction earlier_actions[NSIG];

static _Atomic pid_t child;
static _Atomic int64_t ended_ns; /* noted in the handler: an import may be busy at that moment */
static atomic_bool interrupted;

static int64_t clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void note_end_time(G_GNUC_UNUSED int signal_number, siginfo_t *sender,
                          G_GNUC_UNUSED void *context)
{
    if (sender->si_pid == child)
        ended_ns = clock_ns();
}

#define IS_AMONG(signal_number, list) is_among(signal_number, list, G_N_ELEMENTS(list))

static bool is_among(int signal_number, const int *list, size_t count)
{
    while (count > 0 && list[count - 1] != signal_number)
        count--;
    return count > 0;
}

static bool has_reached_program(const siginfo_t *received)
{
    int signal_number = received->si_signo;
    /* The terminal signals the whole group. A hang-up goes only to the session's leader. */
    bool from_terminal =
        received->si_code == SI_KERNEL &&
        (signal_number == SIGINT || signal_number == SIGQUIT || signal_number == SIGWINCH ||
         (signal_number == SIGHUP && getsid(0) != getpid()));
    bool to_group = group_signals_include(received) || from_terminal;
    return received->si_pid == child || (to_group && getpgid(child) == getpgrp());
}

static void pass_on(const siginfo_t *received)
{
    if (received->si_code == SI_QUEUE)
        sigqueue(child, received->si_signo, received->si_value);
    else
        kill(child, received->si_signo);
}

static void forward(int signal_number, siginfo_t *received, G_GNUC_UNUSED void *context)
{
    int saved_errno = errno;
    bool sent_by_another = received->si_code <= 0 && received->si_pid != getpid();
    if (!sent_by_another && IS_AMONG(signal_number, fault_signals)) {
        sigaction(signal_number, &earlier_actions[signal_number], NULL);
        raise(signal_number);
    } else if (child == 0) {
        if (signal_number == SIGINT)
            interrupted = true;
    } else if ((sent_by_another || !IS_AMONG(signal_number, limit_signals)) &&
               !has_reached_program(received)) {
        pass_on(received);
    }
    errno = saved_errno;
}

static void handle(int signal_number, void (*handler)(int, siginfo_t *, void *), sigset_t *blocked)
{
    struct sigaction action = {.sa_sigaction = handler,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP};
    sigfillset(&action.sa_mask);
    if (sigaction(signal_number, &action, &earlier_actions[signal_number]) == 0)
        sigdelset(blocked, signal_number);
}

static void forward_signals(sigset_t *blocked)
{
    group_signals_watch();
    for (int signal_number = 1; signal_number < NSIG; signal_number++) {
        if (!IS_AMONG(signal_number, unforwarded_signals))
            handle(signal_number, forward, blocked);
    }
}

void program_reserve_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0)
            (void)open("/dev/null", O_RDWR | O_CLOEXEC);
    }
}

static ProgramStart explain_failure(const char *program, int cause, GError **error)
{
    bool exists = access(program, F_OK) == 0;
    if (cause != ENOENT && cause != ENOTDIR) {
        bool is_folder = g_file_test(program, G_FILE_TEST_IS_DIR);
        fail(error, "cannot run %s: %s%s", program, g_strerror(is_folder ? EISDIR : cause),
             cause == EACCES && !is_folder ? "; make it executable with chmod +x" : "");
        return PROGRAM_NOT_EXECUTABLE;
    }
    if (exists && strchr(program, '/') == NULL)
        fail(error, "cannot run %s: it is not on PATH; for the one here, type ./%s", program,
             program);
    else if (*program == '\0')
        fail(error, "cannot run the program: its name is empty; is a shell variable unset?");
    else if (exists)
        fail(error, "cannot run %s: the interpreter that it names is missing", program);
    else
        fail(error, "cannot run %s: there is no such program; check its name and path", program);
    return PROGRAM_NOT_FOUND;
}

ProgramStart program_start(char **command, char **environment, GError **error)
{
    int channel[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0) {
        fail(error, "cannot start a process: %s", g_strerror(errno));
        return PROGRAM_NO_PROCESS;
    }
    /* Signals wait until the handlers know the child, which keeps the inherited dispositions. */
    sigset_t every, inherited;
    sigfillset(&every);
    sigprocmask(SIG_BLOCK, &every, &inherited);
    sigset_t blocked = inherited;
    handle(SIGCHLD, note_end_time, &blocked);
    pid_t pid = fork();
    int cause = errno;
    if (pid == 0) {
        /* The witness must come after the child, to have no signal that the child has not, and
         * before the program, to have every one that the program has. */
        char go;
        close(channel[0]);
        if (read(channel[1], &go, sizeof go) < 0)
            _exit(125);
        sigaction(SIGCHLD, &earlier_actions[SIGCHLD], NULL);
        sigprocmask(SIG_SETMASK, &inherited, NULL);
        execvpe(command[0], command, environment);
        cause = errno;
        _exit(write(channel[1], &cause, sizeof cause) == sizeof cause ? 127 : 125);
    }
    if (pid > 0) {
        child = pid;
        forward_signals(&blocked);
    }
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    shutdown(channel[0], SHUT_WR);
    close(channel[1]);
    bool refused = pid > 0 && read(channel[0], &cause, sizeof cause) == sizeof cause;
    close(channel[0]);
    if (pid < 0) {
        fail(error, "cannot start a process: %s", g_strerror(cause));
        return PROGRAM_NO_PROCESS;
    }
    if (!refused)
        return PROGRAM_STARTED;
    waitpid(pid, NULL, 0);
    child = 0;
    group_signals_stop();
    return explain_failure(command[0], cause, error);
}

bool program_has_ended(Manifest *manifest, unsigned wait_ms)
{
    if (wait_ms > 0 && ended_ns == 0)
        nanosleep(&(struct timespec){wait_ms / 1000, wait_ms % 1000 * 1000000L}, NULL);
    int status;
    if (waitpid(child, &status, WNOHANG) <= 0)
        return false;
    child = 0;
    group_signals_stop();
    manifest->ended_ns = ended_ns != 0 ? ended_ns : clock_ns();
    if (WIFSIGNALED(status))
        manifest->exit_signal = WTERMSIG(status);
    else
        manifest->exit_status = WEXITSTATUS(status);
    return true;
}

bool program_interrupted_since_end(void)
{
    return interrupted;
}

noreturn void program_mirror_signal(int signal_number)
{
    fflush(NULL);
    prctl(PR_SET_DUMPABLE, 0);
    signal(signal_number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(signal_number);
    _exit(128 + signal_number);
}
