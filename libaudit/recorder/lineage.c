#include "lineage.h"

#include "intern.h"
#include "key_map.h"
#include "library.h"
#include "ranks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef void *Routine(void *argument);
typedef int Creator(pthread_t *, const pthread_attr_t *, Routine *, void *);

/* These are the threads that one parent has started with one routine. Counting each routine apart
 * keeps the driver's threads, which a dry run lacks, from renumbering the program's. */
typedef struct {
    KeyRange key;
    uint64_t count;
} Siblings;

typedef struct {
    Routine *routine;
    void *argument;
    uint64_t lineage;
} ThreadStart;

static bool is_needed;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static KeyMap siblings = {.value_bytes = sizeof(Siblings)};
static uint64_t this_process;
static _Atomic uint64_t this_test;
static _Thread_local uint64_t this_thread;
static _Thread_local uint32_t forks;

uint64_t thread_lineage(void)
{
    return this_thread;
}

uint64_t process_lineage(void)
{
    const uint64_t test = this_test;
    return test != 0 ? test : this_process;
}

void lineage_set_test(const char *name)
{
    if (!is_needed)
        return;
    this_test = name != NULL ? intern_key(name, strlen(name), this_process).low : 0;
    forks = 0;
}

static uint64_t combine(uint64_t parent, uint64_t number)
{
    return intern_key(&number, sizeof number, parent).low;
}

static void count_fork(void)
{
    forks++;
}

static void begin_child(void)
{
    this_process = combine(combine(process_lineage(), this_thread), forks);
    this_test = 0;
    this_thread = forks = 0;
    /* Another thread may have been changing the map, so the child leaves it alone. */
    siblings.root = NULL;
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static __attribute__((constructor)) void watch_forks(void)
{
    is_needed = getenv(ENV_SAVE_BYTES) != NULL || getenv(ENV_ANSWERS) != NULL;
    if (!is_needed)
        return;
    const int64_t rank = job_rank().rank;
    this_process = rank > 0 ? (uint64_t)rank : 0;
    pthread_atfork(count_fork, NULL, begin_child);
}

static uint64_t name_new_thread(Routine *routine)
{
    const uint64_t parent = combine(this_test, this_thread);
    pthread_mutex_lock(&lock);
    Siblings *earlier = key_map_obtain(&siblings, single_key(combine(parent, (uintptr_t)routine)));
    uint64_t number = earlier != NULL ? ++earlier->count : 0;
    pthread_mutex_unlock(&lock);
    return combine(this_thread, number);
}

static void *begin_thread(void *pointer)
{
    ThreadStart start = *(ThreadStart *)pointer;
    free(pointer);
    this_thread = start.lineage;
    return start.routine(start.argument);
}

AUDIT_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                Routine *routine, void *argument)
{
    static Creator *_Atomic next;
    if (atomic_load(&next) == NULL)
        atomic_store(&next, (Creator *)dlsym(RTLD_NEXT, "pthread_create"));
    Creator *create = atomic_load(&next);
    ThreadStart *start = is_needed ? malloc(sizeof *start) : NULL;
    if (start == NULL)
        return create(thread, attributes, routine, argument);
    *start = (ThreadStart){routine, argument, name_new_thread(routine)};
    int error = create(thread, attributes, begin_thread, start);
    if (error != 0)
        free(start);
    return error;
}
