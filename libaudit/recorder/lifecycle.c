#include "lifecycle.h"

#include "flusher.h"
#include "identity.h"
#include "intern.h"
#include "recorder.h"
#include "spool.h"
#include "thread.h"
#include "unwinder.h"
#include "window.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool start_tried;
static _Atomic pid_t owner;
static _Thread_local uint32_t cached_thread_id;
static _Thread_local bool exiting;

uint32_t thread_id(void)
{
    if (cached_thread_id == 0)
        cached_thread_id = (uint32_t)syscall(SYS_gettid);
    return cached_thread_id;
}

/* A child of vfork shares our memory and runs no fork handler, so only its pid tells. */
static bool is_owner(void)
{
    return spool_is_open() && getpid() == atomic_load(&owner);
}

void recorder_finish(void)
{
    int saved_errno = errno;
    if (is_owner() && flusher_finish())
        spool_set_state(window_phase() == WINDOW_AFTER ? PROCESS_WINDOW_CLOSED : PROCESS_ENDED);
    errno = saved_errno;
}

void lifecycle_resume(void)
{
    if (!is_owner())
        return;
    spool_set_state(PROCESS_RECORDING);
    flusher_resume();
}

bool lifecycle_is_exiting(void)
{
    return exiting;
}

static void finish_at_exit(void)
{
    recorder_finish();
    exiting = true;
}

/* Runs after the program's static destructors, which may have added records. */
static __attribute__((destructor)) void cover_late_records(void)
{
    if (is_owner())
        spool_state_extent();
}

static void forget_parent(void)
{
    int saved_errno = errno;
    spool_forget();
    intern_forget();
    flusher_configure(NULL);
    start_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    atomic_store(&start_tried, false);
    cached_thread_id = 0;
    errno = saved_errno;
}

static __attribute__((constructor)) void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_parent);
}

static bool open_once(const char *root, const RecorderSource *source)
{
    bool opened = false;
    pthread_mutex_lock(&start_lock);
    if (!atomic_load(&start_tried)) {
        SpoolProcess description = identity_describe(source->mode);
        atomic_store(&owner, description.pid);
        window_configure();
        flusher_configure(source->flush);
        opened = spool_open(root, &description, flusher_is_needed() ? flusher_wake : NULL);
        atomic_store(&start_tried, true);
    }
    pthread_mutex_unlock(&start_lock);
    return opened;
}

bool recorder_start(const RecorderSource *source)
{
    if (atomic_load(&start_tried))
        return spool_is_open();
    const char *root = getenv(ENV_SPOOL);
    if (root == NULL || root[0] != '/') {
        atomic_store(&start_tried, true);
        return false;
    }
    CallerState caller = caller_state_save();
    unwinder_load();
    if (open_once(root, source)) {
        /* Registered this late so as to run before CUDA's own teardown. */
        atexit(finish_at_exit);
        at_quick_exit(finish_at_exit);
        flusher_start();
    }
    caller_state_restore(caller);
    return spool_is_open();
}
