#include "ranges.h"

#include "clock.h"
#include "identity.h"
#include "intern.h"
#include "lineage.h"
#include "paths.h"
#include "records.h"
#include "thread.h"
#include "window.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_WAITING 4096U /* more are open at once only in a program that never ends them */
#define MAX_COUNTED_NAMES 20000U

typedef struct {
    RangeRecord record;
    char *name;
} WaitingRange;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static WaitingRange waiting[MAX_WAITING]; /* oldest first */
static atomic_size_t waiting_count;
static _Atomic uint64_t last_id;
static uint32_t forking_thread;

/* The import keeps every string, so a name for each step would make a counted run grow for ever. A
 * test's name has "::" in it, and is always kept. */
static uint32_t name_id(const char *name)
{
    static _Atomic uint64_t name_count;
    const uint32_t id = intern_find(RECORD_STRING, intern_key(name, strlen(name), 0));
    if (id != 0)
        return id;
    const bool is_spare = strstr(name, "::") == NULL && ++name_count > MAX_COUNTED_NAMES &&
                          environment_number(ENV_COUNTS_ONLY) == 1;
    return recorder_string(is_spare ? "(further names)" : name);
}

static void write_range(RangeRecord *record, const char *name)
{
    record->name = name != NULL ? name_id(name) : 0;
    recorder_append(RECORD_RANGE, record, sizeof *record);
}

static void stop_waiting(size_t index)
{
    int saved_errno = errno;
    free(waiting[index].name);
    errno = saved_errno;
    size_t count = atomic_fetch_sub(&waiting_count, 1) - 1;
    memmove(&waiting[index], &waiting[index + 1], (count - index) * sizeof *waiting);
}

static SELDOM void write_waiting(void)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < waiting_count; i++)
        write_range(&waiting[i].record, waiting[i].name);
    while (waiting_count > 0)
        stop_waiting(waiting_count - 1);
    pthread_mutex_unlock(&lock);
}

void ranges_write_waiting(void)
{
    if (RARELY(atomic_load(&waiting_count) > 0) && recorder_window_is_open())
        write_waiting();
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
    forking_thread = thread_id();
}

static void in_parent(void)
{
    pthread_mutex_unlock(&lock);
}

/* The child's one thread is still inside the ranges that it pushed, under a new id. */
static void in_child(void)
{
    for (size_t i = waiting_count; i-- > 0;) {
        RangeRecord *record = &waiting[i].record;
        if (record->action == RANGE_PUSH && record->thread != forking_thread)
            stop_waiting(i);
        else
            record->thread = thread_id();
    }
    pthread_mutex_unlock(&lock);
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

static void start_waiting(const RangeRecord *record, const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
    char *copy = waiting_count < MAX_WAITING ? strdup(name) : NULL;
    if (copy != NULL) {
        waiting[waiting_count] = (WaitingRange){*record, copy};
        waiting_count++;
    }
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
}

static RangeRecord new_range(RangeAction action)
{
    return (RangeRecord){
        .id = atomic_fetch_add(&last_id, 1) + 1,
        .time_ns = recorder_now_ns(),
        .action = action,
        .thread = thread_id(),
    };
}

void ranges_begin_subprocess(void)
{
    const char *name = getenv(ENV_SUBPROCESS_RANGE);
    const size_t length = strlen(SUBPROCESS_PREFIX);
    if (name == NULL || strncmp(name, SUBPROCESS_PREFIX, length) != 0 ||
        strtol(name + length, NULL, 10) == getpid())
        return;
    const RangeRecord record = new_range(RANGE_START);
    start_waiting(&record, name);
}

uint64_t range_begin(RangeAction action, const char *name)
{
    RangeRecord record = new_range(action);
    if (recorder_window_is_open()) {
        ranges_write_waiting();
        write_range(&record, name);
    } else {
        start_waiting(&record, name);
    }
    return record.id;
}

static bool cancel_waiting(uint64_t id)
{
    if (atomic_load(&waiting_count) == 0)
        return false;
    pthread_mutex_lock(&lock);
    size_t end = waiting_count;
    while (end > 0 && waiting[end - 1].record.id != id)
        end--;
    if (end > 0)
        stop_waiting(end - 1);
    pthread_mutex_unlock(&lock);
    return end > 0;
}

void range_end(uint64_t id)
{
    if (id == 0 || cancel_waiting(id))
        return;
    RangeRecord record = {
        .id = id, .time_ns = recorder_now_ns(), .action = RANGE_END, .thread = thread_id()};
    write_range(&record, NULL);
}

uint64_t audit_range_begin(const char *name)
{
    lineage_set_test(name);
    return range_begin(RANGE_START, name);
}

void audit_range_end(uint64_t id)
{
    range_end(id);
    lineage_set_test(NULL);
}
