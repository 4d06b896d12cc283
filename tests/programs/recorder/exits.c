/* The ways in which a process ends, forks and replaces itself. */
#include "scenario.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define SELF "/proc/self/exe"
#define NEXT_ARGUMENTS "next", "uploads", "1", "7"

static char *const next_arguments[] = {NEXT_ARGUMENTS, NULL};

/* uploads COUNT BYTES */
static void uploads(char **arguments)
{
    size_t bytes = strtoul(arguments[1], NULL, 10);
    for (long left = strtol(arguments[0], NULL, 10); left > 0; left--)
        UPLOAD(bytes); /* repeated upload */
    puts("done");
}

static void exit_from_handler(int signal_number)
{
    (void)signal_number;
    _exit(7);
}

/* end HOW: three uploads of 100 bytes, then status 7 or a signal. */
static void end(char **arguments)
{
    const char *how = arguments[0];
    for (int i = 0; i < 3; i++)
        UPLOAD(100);
    if (strcmp(how, "_exit") == 0)
        _exit(7);
    if (strcmp(how, "_Exit") == 0)
        _Exit(7);
    if (strcmp(how, "quick_exit") == 0)
        quick_exit(7);
    if (strcmp(how, "handler") == 0 && signal(SIGUSR1, exit_from_handler) != SIG_ERR)
        raise(SIGUSR1);
    if (strcmp(how, "signal") == 0) {
        int signal_number = (int)strtol(arguments[1], NULL, 10);
        signal(signal_number, SIG_DFL);
        raise(signal_number);
    }
    exit(7);
}

/* The handler may interrupt any instruction of a call, with any lock held. */
static void interrupted(char **arguments)
{
    (void)arguments;
    UPLOAD(4);
    signal(SIGALRM, exit_from_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 3000}, NULL);
    for (;;)
        UPLOAD(4);
}

/* exec FUNCTION: 100 bytes, then 7 more from the new image. */
static void exec(char **arguments)
{
    const char *how = arguments[0];
    UPLOAD(100);
    if (strcmp(how, "execl") == 0)
        execl(SELF, NEXT_ARGUMENTS, NULL);
    if (strcmp(how, "execlp") == 0)
        execlp(SELF, NEXT_ARGUMENTS, NULL);
    if (strcmp(how, "execle") == 0)
        execle(SELF, NEXT_ARGUMENTS, NULL, environ);
    if (strcmp(how, "execv") == 0)
        execv(SELF, next_arguments);
    if (strcmp(how, "execvp") == 0)
        execvp(SELF, next_arguments);
    if (strcmp(how, "execve") == 0)
        execve(SELF, next_arguments, environ);
    if (strcmp(how, "execvpe") == 0)
        execvpe(SELF, next_arguments, environ);
    if (strcmp(how, "fexecve") == 0)
        fexecve(open(SELF, O_RDONLY), next_arguments, environ);
    abort();
}

/* failed-exec [kill] */
static void failed_exec(char **arguments)
{
    UPLOAD(100);
    REQUIRE(execl("./missing", "missing", NULL) == -1 && errno == ENOENT);
    UPLOAD(7);
    if (arguments[0] != NULL)
        raise(SIGKILL);
}

static void expect_success(pid_t child)
{
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* Children of a process that has started CUDA: 100 bytes before them, and 20 after. */
static void children(char **arguments)
{
    UPLOAD(100);
    char *const idle[] = {"true", NULL};
    void (*const endings[])(int) = {exit, _exit, quick_exit};
    for (size_t i = 0; i <= sizeof endings / sizeof *endings; i++) {
        pid_t child = fork();
        if (child == 0 && i < sizeof endings / sizeof *endings)
            endings[i](0);
        if (child == 0)
            _exit(execvp(idle[0], idle));
        expect_success(child);
    }
    for (int leaves_at_once = 0; leaves_at_once < 2; leaves_at_once++) {
        pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        if (child == 0 && !leaves_at_once)
            execvp(idle[0], idle); /* NOLINT(clang-analyzer-unix.Vfork) */
        if (child == 0)
            _exit(0);
        expect_success(child);
    }
    pid_t child;
    REQUIRE(posix_spawnp(&child, idle[0], NULL, NULL, idle, environ) == 0);
    expect_success(child);
    UPLOAD(20);
    if (arguments[0] != NULL)
        raise(SIGKILL);
}

static void upload_at_exit(void)
{
    UPLOAD(7); /* late upload */
}

/* Like a static object's destructor, this is registered before CUDA starts, so it runs after. */
static void late(char **arguments)
{
    (void)arguments;
    atexit(upload_at_exit);
    UPLOAD(100);
}

/* as-user UID: changes user before it starts CUDA. */
static void as_user(char **arguments)
{
    REQUIRE(setuid((uid_t)strtoul(arguments[0], NULL, 10)) == 0);
    UPLOAD(100);
}

static void *outlive_main(void *main_thread)
{
    pthread_join(*(pthread_t *)main_thread, NULL);
    UPLOAD(20);
    return NULL;
}

static void say_whether_signals_are_blocked(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    puts(sigismember(&blocked, SIGTERM) ? "blocked" : "open");
}

/* main-leaves before|after: it starts CUDA first, or leaves that to the thread that outlives it. */
static void main_leaves(char **arguments)
{
    static pthread_t main_thread, other;
    main_thread = pthread_self();
    atexit(say_whether_signals_are_blocked);
    atexit(upload_at_exit);
    if (strcmp(arguments[0], "after") == 0)
        device_buffer();
    REQUIRE(pthread_create(&other, NULL, outlive_main, &main_thread) == 0);
    pthread_exit(NULL);
}

/* Uploads as many bytes as each line of input says, and answers with its pid. */
static void serve(char **arguments)
{
    (void)arguments;
    char line[32];
    while (fgets(line, sizeof line, stdin) != NULL) {
        UPLOAD(strtoul(line, NULL, 10));
        printf("%d\n", getpid());
    }
}

const Scenario exit_scenarios[] = {
    {"uploads", uploads},
    {"end", end},
    {"interrupted", interrupted},
    {"exec", exec},
    {"failed-exec", failed_exec},
    {"children", children},
    {"late", late},
    {"as-user", as_user},
    {"main-leaves", main_leaves},
    {"serve", serve},
    {NULL, NULL},
};
