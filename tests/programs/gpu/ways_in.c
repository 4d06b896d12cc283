/* Reaches the fake driver's upload in each way that a program can. Built as a plug-in too. */
#include "scenarios.h"

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

typedef CUresult Upload(CUdeviceptr, const void *, size_t);
typedef CUresult GetAddress(const char *, void **, int, cuuint64_t, void *);

void fake_cuda_upload_in_secret(CUdeviceptr target, const void *source, size_t bytes);
CUresult cuSlowOfTheFuture(long, long, long, long, long, long, long, long, float);
CUresult cuStreamSynchronize_v9(void);
CUresult cuInterrupted(void);
void linked(void);

static const char host[100];
static CUdeviceptr device;
static Upload *volatile in_data = cuMemcpyHtoD;

static void start(void)
{
    CHECK(cuInit(0));
    CHECK(cuMemAlloc(&device, sizeof host));
}

static void upload_through(void *address)
{
    Upload *upload;
    memcpy((void *)&upload, (const void *)&address, sizeof upload);
    start();
    CHECK(upload(device, host, sizeof host)); // @found
}

static void *look_up(const char *name, cuuint64_t flags)
{
    GetAddress *get;
    void *found = NULL;
    CHECK(cuGetProcAddress("cuGetProcAddress", (void **)&get, CUDA_VERSION, 0, NULL));
    CHECK(get(name, &found, CUDA_VERSION + 5000, flags, NULL));
    return found;
}

void linked(void)
{
    start();
    CHECK(cuMemcpyHtoD(device, host, sizeof host)); // @linked
}

static void pointer_in_data(void)
{
    upload_through((void *)(uintptr_t)in_data);
}

static void from_handle(void)
{
    upload_through(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemcpyHtoD_v2"));
}

static void from_default(void)
{
    upload_through(dlsym(RTLD_DEFAULT, "cuMemcpyHtoD_v2"));
}

static void from_next(void)
{
    upload_through(dlsym(RTLD_NEXT, "cuMemcpyHtoD_v2"));
}

static void from_driver(void)
{
    upload_through(look_up("cuMemcpyHtoD", 0));
}

static void per_thread(void)
{
    upload_through(look_up("cuMemcpyHtoD", CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM));
}

static void unexported(void)
{
    upload_through(look_up("cuMemcpyUnexported", 0));
}

static void in_secret(void)
{
    linked();
    fake_cuda_upload_in_secret(device, host, sizeof host);
}

static void unknown_and_slow(void)
{
    linked();
    CHECK(cuSlowOfTheFuture(1, 2, 3, 4, 5, 6, 7, 8, 9));
}

static void make_stream(void)
{
    static CUstream stream;
    static volatile CUresult result;
    result = cuStreamCreate(&stream, 0);
    CHECK(result);
}

static void at_the_top_of_a_fiber(void)
{
    static ucontext_t caller, fiber;
    const size_t bytes = 1 << 20;
    char *stack = mmap(NULL, 2 * bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(stack, bytes, PROT_READ | PROT_WRITE) || getcontext(&fiber));
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    fiber.uc_link = &caller;
    makecontext(&fiber, make_stream, 0);
    linked();
    CHECK(swapcontext(&caller, &fiber));
}

static sigjmp_buf escape;

static void leave_the_call(int signal_number)
{
    siglongjmp(escape, signal_number);
}

static void after_a_jump(void)
{
    start();
    (void)signal(SIGUSR1, leave_the_call);
    if (sigsetjmp(escape, 1) == 0)
        (void)cuInterrupted();
    CHECK(cuMemcpyHtoD(device, host, sizeof host)); // @after-jump
}

static void *allocate_while_cancelled(void *unused)
{
    CHECK(pthread_cancel(pthread_self()));
    CHECK(cuMemAlloc(&device, 1));
    return unused;
}

static void with_cancellation_pending(void)
{
    pthread_t thread;
    void *outcome;
    CHECK(cuInit(0));
    CHECK(pthread_create(&thread, NULL, allocate_while_cancelled, NULL));
    CHECK(pthread_join(thread, &outcome) || outcome == PTHREAD_CANCELED);
    linked();
}

static void later_version(void)
{
    CHECK(cuInit(0) || cuStreamSynchronize_v9());
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {SCENARIO(linked),
                                         SCENARIO(pointer_in_data),
                                         SCENARIO(from_handle),
                                         SCENARIO(from_default),
                                         SCENARIO(from_next),
                                         SCENARIO(from_driver),
                                         SCENARIO(per_thread),
                                         SCENARIO(unexported),
                                         SCENARIO(in_secret),
                                         SCENARIO(unknown_and_slow),
                                         SCENARIO(at_the_top_of_a_fiber),
                                         SCENARIO(after_a_jump),
                                         SCENARIO(with_cancellation_pending),
                                         SCENARIO(later_version)};
    return RUN_SCENARIO(scenarios, argc, argv);
}
