/* Loops for the fake driver in which the host holds the GPU up, or might be harmed by sampling. */
#include "scenarios.h"

#include <cuda.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    STEPS = 25,
    FIELD_BYTES = 8 << 20,
    MILLISECOND_US = 1000,
};

static CUfunction kernel;
static int early_pipe[2];
static volatile double sink = 1;
static volatile sig_atomic_t signals;

/* This is a macro so that the time is spent on the caller's own line. */
#define COMPUTE(ms)                                                                    \
    for (const clock_t end = clock() + (ms) * (CLOCKS_PER_SEC / 1000); clock() < end;) \
        for (int round = 0; round < 50000; round++)                                    \
    sink = sink * 0.5 + 1

static void launch(void)
{
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 100, 1, 1, 0, NULL, NULL, NULL));
}

/* Like a C library that is built with frame pointers, this waits in a frame that needs its own. */
static __attribute__((noinline)) void nap(long length_ns)
{
    struct timespec *length = __builtin_alloca(sizeof *length + (size_t)signals);
    *length = (struct timespec){.tv_nsec = length_ns};
    CHECK(syscall(SYS_nanosleep, length, NULL)); // @sleeps
}

static void computes_and_sleeps(void)
{
    for (int step = 0; step < STEPS; step++) {
        COMPUTE(12); // @computes
        launch();
        nap(6000000);
        launch();
    }
}

/* This counts down, and has no lines, like a static library's code. */
void count_down(long from);
__asm__(".pushsection .text.lineless, \"ax\"\n"
        ".type count_down, @function\n"
        "count_down: .cfi_startproc\n"
        "1: dec %rdi; jnz 1b; ret\n"
        ".cfi_endproc\n"
        ".size count_down, . - count_down\n"
        ".popsection");

static void calls_libraries(void)
{
    FILE *file = fopen("/dev/null", "w");
    for (int step = 0; step < STEPS; step++) {
        count_down(30000000); // @counts
        launch();
        for (int i = 0; i < 40000; i++)
            fprintf(file, "%.8e\n", i / 7.0); // @prints
        launch();
    }
    CHECK(fclose(file));
}

static void *idle(void *unused)
{
    usleep(8 * MILLISECOND_US);
    return unused;
}

static void *wait_for_others(void *unused)
{
    int ends[2];
    char byte = 0;
    CHECK(pipe(ends));
    if (fork() == 0) {
        for (int step = 0; step < STEPS; step++)
            if (usleep(24 * MILLISECOND_US) != 0 || write(ends[1], &byte, 1) != 1)
                _exit(1);
        _exit(0);
    }
    for (int step = 0; step < STEPS; step++) {
        pthread_t other;
        EXPECT(1, read(ends[0], &byte, 1)); // @reads
        launch();
        CHECK(pthread_create(&other, NULL, idle, NULL));
        CHECK(pthread_join(other, NULL)); // @joins
        launch();
    }
    return unused;
}

/* The thread that started CUDA only waits, and holds nothing up. */
static void waits_on_a_thread(void)
{
    pthread_t feeder;
    CHECK(pthread_create(&feeder, NULL, wait_for_others, NULL));
    CHECK(pthread_join(feeder, NULL));
}

static void overlaps(void)
{
    for (int step = 0; step < STEPS; step++) {
        launch();
        COMPUTE(2);
    }
    CHECK(cuCtxSynchronize());
}

static void changes_on_host(void)
{
    static char field[FIELD_BYTES];
    CUdeviceptr device;
    CHECK(cuMemAlloc(&device, sizeof field));
    for (int step = 0; step < STEPS; step++) {
        launch();
        CHECK(cuMemsetD8(device + FIELD_BYTES / 2, (unsigned char)step, 1));
        CHECK(cuMemcpyDtoH(field, device, sizeof field));
        COMPUTE(30); // @changes
        field[step]++;
        CHECK(cuMemcpyHtoD(device, field, sizeof field));
    }
    CHECK(cuMemFree(device));
}

/* A signal would end each of these waits early, whatever its handler's flags. */
static void makes_system_calls(void)
{
    for (int step = 0; step < 3000; step++) {
        launch();
        for (int round = 0; round < 10000; round++)
            sink = sink * 0.5 + 1;
        CHECK(nanosleep(&(struct timespec){.tv_nsec = 1}, NULL));
        CHECK(ppoll(NULL, 0, &(struct timespec){.tv_nsec = 1}, NULL));
    }
    /* The pipe ends only if the sampler's table of descriptors has no copy of it. */
    CHECK(close(early_pipe[1]));
    EXPECT(1, poll(&(struct pollfd){early_pipe[0], POLLIN, 0}, 1, 0));
}

static void count_signal(int number)
{
    (void)number;
    signals = signals + 1;
}

static void takes_signals(void)
{
    sigset_t all, none, pending;
    sigfillset(&all);
    sigemptyset(&none);
    launch();
    COMPUTE(20);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL));
    COMPUTE(20);
    CHECK(sigpending(&pending));
    EXPECT(1, sigisemptyset(&pending));
    CHECK(sigprocmask(SIG_SETMASK, &none, NULL));
    COMPUTE(20);
    EXPECT(1, signal(SIGURG, count_signal) == SIG_DFL);
    COMPUTE(20);
    CHECK(raise(SIGURG));
    EXPECT(1, signals);
}

static void takes_the_signal_by_an_old_name(void)
{
    launch();
    EXPECT(1, sysv_signal(SIGURG, count_signal) == SIG_DFL);
    COMPUTE(20);
    EXPECT(0, signals);
}

static void handles_a_pending_signal(void)
{
    sigset_t all;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL));
    launch();
    CHECK(kill(getpid(), SIGURG));
    EXPECT(1, signal(SIGURG, count_signal) == SIG_DFL);
    CHECK(sigprocmask(SIG_UNBLOCK, &all, NULL));
    EXPECT(1, signals);
}

/* A jump, like a switch of fibers, brings a mask back with no call of sigprocmask. */
static sigset_t block_all_by_a_jump(void)
{
    sigset_t all, none;
    sigjmp_buf place;
    sigfillset(&all);
    sigemptyset(&none);
    CHECK(sigprocmask(SIG_SETMASK, &all, NULL));
    launch();
    if (sigsetjmp(place, 1) == 0) {
        CHECK(sigprocmask(SIG_SETMASK, &none, NULL));
        siglongjmp(place, 1);
    }
    COMPUTE(30);
    return all;
}

static void jumps_and_waits(void)
{
    const sigset_t all = block_all_by_a_jump();
    EXPECT(-1, sigtimedwait(&all, NULL, &(struct timespec){0}));
}

static void jumps_and_polls(void)
{
    sigset_t none = block_all_by_a_jump();
    sigemptyset(&none);
    CHECK(ppoll(NULL, 0, &(struct timespec){.tv_nsec = 1000}, &none));
}

static void jumps_and_reads_signals(void)
{
    const sigset_t all = block_all_by_a_jump();
    CHECK(poll(&(struct pollfd){signalfd(-1, &all, 0), POLLIN, 0}, 1, 0));
}

/* A stack that was meant for a crash may be too small, or long since put to another use. */
static void *leave_a_signal_stack_unused(void *unused)
{
    static _Thread_local char bytes[1 << 16];
    stack_t old;
    CHECK(sigaltstack(&(stack_t){.ss_sp = bytes, .ss_size = sizeof bytes}, &old));
    launch();
    COMPUTE(30);
    for (size_t i = 0; i < sizeof bytes; i++)
        EXPECT(0, bytes[i]);
    EXPECT(SS_DISABLE, old.ss_flags);
    return unused;
}

static void has_signal_stacks(void)
{
    pthread_t other;
    CHECK(pthread_create(&other, NULL, leave_a_signal_stack_unused, NULL));
    CHECK(pthread_join(other, NULL));
    leave_a_signal_stack_unused(NULL);
}

static void use_much_stack(int number)
{
    volatile unsigned char bytes[4 << 20];
    for (size_t i = sizeof bytes; i-- > 0;)
        bytes[i] = (unsigned char)number;
    signals = bytes[0];
}

/* With no signal stack, the flag means the thread's own. */
static void has_a_deep_handler(void)
{
    const struct sigaction action = {.sa_handler = use_much_stack, .sa_flags = SA_ONSTACK};
    launch();
    CHECK(sigaction(SIGUSR1, &action, NULL));
    CHECK(raise(SIGUSR1));
    EXPECT(SIGUSR1, signals);
}

static void *launch_and_print(void *unused)
{
    launch();
    COMPUTE(20);
    (void)fputs("buffered until the end", stdout);
    return unused;
}

static void outlives_main(void)
{
    pthread_t last;
    CHECK(pthread_create(&last, NULL, launch_and_print, NULL));
    pthread_exit(NULL);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(computes_and_sleeps),
        SCENARIO(waits_on_a_thread),
        SCENARIO(calls_libraries),
        SCENARIO(overlaps),
        SCENARIO(changes_on_host),
        SCENARIO(makes_system_calls),
        SCENARIO(takes_signals),
        SCENARIO(outlives_main),
        SCENARIO(takes_the_signal_by_an_old_name),
        SCENARIO(handles_a_pending_signal),
        SCENARIO(jumps_and_waits),
        SCENARIO(jumps_and_polls),
        SCENARIO(jumps_and_reads_signals),
        SCENARIO(has_signal_stacks),
        SCENARIO(has_a_deep_handler),
    };
    CHECK(pipe(early_pipe));
    CHECK(cuInit(0));
    CHECK(cuModuleGetFunction(&kernel, NULL, "kernel"));
    return RUN_SCENARIO(scenarios, argc, argv);
}
