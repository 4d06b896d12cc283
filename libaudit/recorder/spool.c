#include "spool.h"

#include "clock.h"
#include "identity.h"
#include "paths.h"
#include "spool_alarm.h"
#include "spool_file.h"
#include "thread.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define SMALL_RUN_BYTES (SPOOL_SEGMENT_BYTES / 8) /* until then, no spare is made */
#define CACHE_LINE_BYTES 64
#define PREFETCH_BYTES 512
#define LOCK_TRIES 16
#define LOCK_SPINS 4096
#define IMPORT_NAP_NS 1000000
#define MOST_IMPORT_NAPS 2000

typedef enum {
    SPARE_NONE,
    SPARE_WANTED, /* `spare` is the preparing thread's, and holds the last segment's mapping */
    SPARE_READY
} SpareState;

static char folder[PATH_MAX - MAX_FILE_NAME_BYTES - 1];
static char timing_path[PATH_MAX];
static SpoolFile process_file;
static HOT_DATA SpoolFile segment;
static SpoolFile spare;
static _Atomic SpareState spare_state;
static void (*ask_for_spare)(void);
static uint32_t segment_count;
static atomic_bool accepting;
static _Atomic uint32_t process_state;
static _Thread_local bool holding_lock;

/* A mutex's release would wait for the record's stores to reach memory, and this one does not. */
static _Alignas(CACHE_LINE_BYTES) struct {
    atomic_bool is_locked;
    size_t used_bytes;
} tail;

static bool try_lock(void)
{
    return !atomic_exchange_explicit(&tail.is_locked, true, memory_order_acquire);
}

static void unlock(void)
{
    atomic_store_explicit(&tail.is_locked, false, memory_order_release);
}

static bool is_locked(void)
{
    return tail.is_locked;
}

/* The lock is nearly always held for one record. Otherwise its holder needs the processor. */
static SELDOM void wait_for_lock(void)
{
    do {
        for (unsigned spins = 0; spins < LOCK_SPINS && is_locked(); spins++)
            continue;
        (void)thread_nap_while(is_locked, ABOUT_A_SECOND);
    } while (!try_lock());
}

static bool is_last_state(uint32_t state)
{
    return state == PROCESS_STOPPED || state == PROCESS_WINDOW_CLOSED;
}

static SELDOM void change_state(ProcessState state, int stop_errno)
{
    uint32_t old = atomic_load(&process_state);
    do {
        if (old == 0 || is_last_state(old))
            return;
    } while (!atomic_compare_exchange_weak(&process_state, &old, state));
    if (is_last_state(state))
        atomic_store(&accepting, false);

    uint64_t end_ns = state == PROCESS_RECORDING ? 0 : recorder_now_ns();
    spool_file_publish(&process_file, offsetof(SpoolProcess, end_ns), &end_ns);
    static atomic_int reason;
    if (state == PROCESS_STOPPED)
        atomic_store(&reason, stop_errno);
    /* Whichever of two racing threads stores last must leave the newer state in the file. */
    uint32_t pair[2];
    do {
        pair[0] = atomic_load(&process_state);
        pair[1] = pair[0] == PROCESS_STOPPED ? (uint32_t)atomic_load(&reason) : 0;
        spool_file_publish(&process_file, offsetof(SpoolProcess, state), pair);
    } while (pair[0] != atomic_load(&process_state));
}

_Static_assert(offsetof(SpoolProcess, state) % 8 == 0 &&
                   offsetof(SpoolProcess, stop_errno) == offsetof(SpoolProcess, state) + 4,
               "the state and its reason are stored as one word");

_Static_assert(offsetof(SpoolProcess, written) % 8 == 0 && sizeof(SpoolExtent) == 8,
               "the extent is stored as one word");

static void store_extent(void)
{
    SpoolExtent written = {segment_count, (uint32_t)tail.used_bytes};
    spool_file_publish(&process_file, offsetof(SpoolProcess, written), &written);
}

void spool_publish_extent(void)
{
    if (holding_lock || !spool_is_open())
        return;
    holding_lock = true;
    /* An exit must not wait for another thread, and the earlier extent is still a lower bound. */
    for (unsigned tries = 0; tries < LOCK_TRIES; tries++) {
        if (try_lock()) {
            store_extent();
            unlock();
            break;
        }
        sched_yield();
    }
    holding_lock = false;
}

SELDOM void spool_set_state(ProcessState state)
{
    spool_publish_extent();
    change_state(state, 0);
}

static SELDOM void want_spare(SpoolFile to_unmap)
{
    spare = to_unmap;
    atomic_store(&spare_state, SPARE_WANTED);
    ask_for_spare();
}

static uint64_t imported_segments(void)
{
    const SpoolProcess *process = (const void *)process_file.mapping;
    return process != NULL ? __atomic_load_n(&process->imported_segments, __ATOMIC_RELAXED) : 0;
}

/* A program that outran the import would fill the disk. An import that was killed or stopped costs
 * it one wait. */
static void wait_for_import(void)
{
    static uint64_t stuck_at;
    const uint64_t imported = imported_segments();
    if (imported == 0 || imported == stuck_at || imported + SPOOL_LEAD_SEGMENTS > segment_count)
        return;
    const CallerState caller = caller_state_save();
    unsigned naps = 0;
    for (; naps < MOST_IMPORT_NAPS && imported_segments() < imported + 2; naps++)
        nanosleep(&(struct timespec){.tv_nsec = IMPORT_NAP_NS}, NULL);
    stuck_at = naps == MOST_IMPORT_NAPS ? imported_segments() : 0;
    caller_state_restore(caller);
}

static SELDOM int start_segment(void)
{
    wait_for_import();
    SpoolFile next, full = segment;
    SpareState state = atomic_load(&spare_state);
    int error = 0;
    if (state == SPARE_READY)
        next = spare;
    else
        error = spool_file_create(&next, folder, SPOOL_UNFINISHED_FILE, SPOOL_SEGMENT_BYTES);
    char name[MAX_FILE_NAME_BYTES];
    snprintf(name, sizeof name, SPOOL_SEGMENT_FORMAT, segment_count);
    if (error == 0)
        error = spool_file_rename(&next, name);
    if (error != 0)
        return error;
    segment = next;
    segment_count++;
    tail.used_bytes = 0;
    store_extent();

    if (ask_for_spare != NULL && segment_count > 1 && state != SPARE_WANTED)
        want_spare(full);
    else
        spool_file_unmap(&full);
    return 0;
}

void spool_prepare(void)
{
    if (atomic_load(&spare_state) != SPARE_WANTED)
        return;
    spool_file_unmap(&spare);
    int error = spool_file_create(&spare, folder, SPOOL_SPARE_FILE, SPOOL_SEGMENT_BYTES);
    atomic_store(&spare_state, error == 0 ? SPARE_READY : SPARE_NONE);
}

/* The name has a random part, because an exec keeps the pid, and containers and nodes repeat it. */
static bool make_folder(const char *root, const SpoolProcess *description)
{
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, GRND_NONBLOCK) != sizeof unique)
        unique = recorder_now_ns();
    int length = snprintf(folder, sizeof folder, "%s/%s-%d-%016" PRIx64, root, description->host,
                          description->pid, unique);
    if (length < 0 || (size_t)length >= sizeof folder) {
        errno = ENAMETOOLONG;
        return false;
    }
    for (char *slash = folder + strlen(root) + 1; (slash = strchr(slash, '/')) != NULL;)
        *slash = '_';
    if (mkdir(folder, 0700) != 0)
        return false;
    chmod(folder, 0700);
    return true;
}

/* A full disk has no block for a folder, but a link needs none. This one leads to a folder with no
 * process file, which is how a reader learns that records were lost. */
static bool mark_unwritable(const char *root)
{
    int length = snprintf(folder, sizeof folder, "%s/" SPOOL_UNWRITABLE_LINK, root);
    return length > 0 && (size_t)length < sizeof folder && symlink(".", folder) == 0;
}

static bool write_description(const SpoolProcess *description)
{
    const uint64_t magic = SPOOL_MAGIC;
    return spool_file_create(&process_file, folder, SPOOL_UNFINISHED_FILE, sizeof *description) ==
               0 &&
           spool_file_store(&process_file, 0, description, sizeof *description) == 0 &&
           spool_file_publish(&process_file, offsetof(SpoolProcess, magic), &magic) == 0 &&
           spool_file_rename(&process_file, SPOOL_PROCESS_FILE) == 0;
}

bool spool_open(const char *root, const SpoolProcess *description, void (*wake_preparer)(void))
{
    if (!make_folder(root, description)) {
        int cause = errno;
        if (!mark_unwritable(root))
            spool_alarm_raise(description, cause);
        return false;
    }
    if (!write_description(description))
        return false;
    spool_file_leave_free(environment_number(ENV_DISK_RESERVE));
    snprintf(timing_path, sizeof timing_path, "%s/" SPOOL_TIMING_FILE, root);
    ask_for_spare = wake_preparer;
    atomic_store(&process_state, PROCESS_RECORDING);
    int error = start_segment();
    if (error == 0)
        atomic_store(&accepting, true);
    else
        change_state(PROCESS_STOPPED, error);
    return error == 0;
}

bool spool_is_open(void)
{
    return atomic_load_explicit(&accepting, memory_order_acquire);
}

bool spool_lock(void)
{
    if (RARELY(holding_lock || !spool_is_open()))
        return false;
    holding_lock = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (!try_lock())
        wait_for_lock();
    if (USUALLY(spool_is_open()))
        return true;
    spool_unlock();
    return false;
}

void spool_unlock(void)
{
    unlock();
    atomic_signal_fence(memory_order_seq_cst);
    holding_lock = false;
}

bool spool_is_locked_by_this_thread(void)
{
    return holding_lock;
}

bool spool_write(RecordType type, const void *record, size_t size)
{
    RecordHeader header = {.size = (uint32_t)((size + 7) & ~(size_t)7), .type = type};
    int error = size < sizeof header || size > SPOOL_MAX_RECORD_BYTES ? EINVAL : 0;
    if (error == 0 && tail.used_bytes + header.size > SPOOL_SEGMENT_BYTES)
        error = start_segment();
    if (error == 0)
        error = spool_file_store(&segment, tail.used_bytes + sizeof header,
                                 (const char *)record + sizeof header, size - sizeof header);
    if (error == 0)
        error = spool_file_publish(&segment, tail.used_bytes, &header);
    if (error != 0) {
        change_state(PROCESS_STOPPED, error);
        return false;
    }
    tail.used_bytes += header.size;
    const bool has_just_grown = tail.used_bytes - SMALL_RUN_BYTES < header.size;
    if (RARELY(has_just_grown) && segment_count == 1 && ask_for_spare != NULL)
        want_spare((SpoolFile){0});
    /* Without a prefetch, the next lock that the thread takes would wait for this memory. */
    uintptr_t ahead = (uintptr_t)segment.mapping + tail.used_bytes + PREFETCH_BYTES;
    __builtin_prefetch((void *)ahead, 1);
    __builtin_prefetch((void *)(ahead + CACHE_LINE_BYTES), 1);
    return true;
}

void spool_set_source(const char *description)
{
    char text[sizeof((SpoolProcess *)NULL)->source] = "";
    snprintf(text, sizeof text, "%s", description);
    if (!spool_lock())
        return;
    spool_file_store(&process_file, offsetof(SpoolProcess, source), text, sizeof text);
    spool_unlock();
}

bool spool_asks_for_timing(void)
{
    struct stat status;
    return stat(timing_path, &status) == 0 && status.st_mtime > time(NULL);
}

void spool_confirm_timing(bool is_asked)
{
    spool_file_publish(&process_file, offsetof(SpoolProcess, heeds_timing_file),
                       &(uint64_t){is_asked});
}

void spool_forget(void)
{
    if (atomic_exchange(&process_state, 0) == 0)
        return;
    atomic_store(&accepting, false);
    /* If another thread was between two segments, the address may be someone else's by now. */
    if (try_lock())
        spool_file_unmap(&segment);
    segment.mapping = NULL;
    spool_file_unmap(&process_file);
    segment_count = 0;
    atomic_store(&spare_state, SPARE_NONE);
    unlock();
}
