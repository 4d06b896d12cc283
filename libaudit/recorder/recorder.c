#include "recorder.h"

#include "annotations.h"
#include "flusher.h"
#include "identity.h"
#include "intern.h"
#include "kokkos.h"
#include "paths.h"
#include "python_elsewhere.h"
#include "ranges.h"
#include "recent_stacks.h"
#include "spool.h"
#include "thread.h"
#include "unwinder.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool start_tried;
static _Atomic pid_t owner;
static void (*finish_source)(void);
static _Thread_local bool
    exiting; /* this thread has run our exit handler, and is now in later ones */

/* A child of vfork shares our memory and runs no fork handler, so only its pid tells. */
static bool is_owner(void)
{
    return spool_is_open() && getpid() == atomic_load(&owner);
}

void recorder_finish(void)
{
    int saved_errno = errno;
    if (is_owner() && finish_source != NULL)
        finish_source();
    if (is_owner() && flusher_finish())
        spool_set_state(window_phase() == WINDOW_AFTER ? PROCESS_WINDOW_CLOSED : PROCESS_ENDED);
    errno = saved_errno;
}

void recorder_resume(void)
{
    if (!is_owner())
        return;
    spool_set_state(PROCESS_RECORDING);
    flusher_resume();
}

static void finish_at_exit(void)
{
    recorder_finish();
    exiting = true;
}

void recorder_finish_first(void)
{
    atexit(finish_at_exit);
}

/* Runs after the program's static destructors, which may have added records. */
static __attribute__((destructor)) void cover_late_records(void)
{
    if (is_owner())
        spool_publish_extent();
}

static void forget_parent(void)
{
    int saved_errno = errno;
    spool_forget();
    intern_forget();
    recent_stacks_forget();
    flusher_configure(NULL, NULL);
    start_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    atomic_store(&start_tried, false);
    thread_forget_id();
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
        finish_source = source->finish;
        window_configure(source->flush != NULL);
        flusher_configure(source->flush, source->ask_for_timing);
        ranges_begin_subprocess();
        opened = spool_open(root, &description, source->flush != NULL ? flusher_wake : NULL);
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
        /* The handlers are registered this late so as to run before CUDA's own teardown. */
        atexit(finish_at_exit);
        at_quick_exit(finish_at_exit);
        flusher_start();
    }
    caller_state_restore(caller);
    return spool_is_open();
}

void recorder_describe_source(const char *description)
{
    spool_set_source(description);
}

void recorder_call(CallRecord *call)
{
    recent_stacks_prefetch();
    call->thread = thread_id();
    python_note_call(call->kind <= KIND_LAUNCH);
    if (USUALLY(call->kind == KIND_LAUNCH && (call->flags & CALL_FROM_GRAPH) == 0)) {
        annotations_take_work(&call->launch);
        kokkos_label_kernel(call->launch.shape.kernel);
    }
    ranges_write_waiting();
    recorder_append(RECORD_CALL, call, sizeof *call);

    /* For a call from a static destructor, after our exit handler, no later flush is sure to come.
     */
    if (RARELY(exiting) && (call->flags & CALL_AWAITS_ACTIVITY) != 0 && spool_is_open()) {
        int saved_errno = errno;
        flusher_flush_here();
        errno = saved_errno;
    }
}
