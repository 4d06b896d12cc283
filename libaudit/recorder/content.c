/* A stack's first copies are hashed, then ever fewer. One hash proves nothing, so each of those
 * samples also has the copy that it will be compared with hashed: the next upload from the same
 * host address, and the next to an upload's device address. */
#include "content.h"

#include "paths.h"
#include "recorder.h"
#include "wide_hash.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    /* A copy up to this size is cheaper to hash than to decide about. */
    ALWAYS_HASHED_BYTES = 128,
    /* A stack's first few copies are all hashed, or only the very first if they are large. */
    FIRST_COPIES = 4,
    LARGE_COPY_BYTES = 16 << 20,
    /* The most copies between samples. It is prime, so as not to beat with a program's period. */
    LONGEST_GAP = 251,
    /* Samples may take one part in this many of the elapsed time. A short run needs the more. */
    EARLY_PER_HASHING = 100,
    LATE_PER_HASHING = 400,
    EARLY_NS = 2000000000,
    SAMPLE_BYTES_PER_NS = 2, /* a cautious rate, allowing for the copy that follows a sample */
    /* Uploads that look wasteful are hashed again at once, and after most programs' warm-up. */
    EARLY_RECHECKS = 2,
    LATE_RECHECK_COPY = 16,
    SCHEDULES = 1 << 14,
    WATCH_BITS = 10,
    MAX_DOWNLOADS = 32,
};

typedef enum {
    POLICY_UNREAD,
    POLICY_NONE,
    POLICY_SAMPLE,
    POLICY_ALL
} Policy;

/* When to hash the copies that one stack makes in one direction. */
typedef struct {
    _Atomic uint64_t copies;
    _Atomic uint64_t next_sample;
    _Atomic uint64_t latest_hash;
    atomic_bool looks_wasteful; /* its latest hashed upload was constant, or like the one before */
} Schedule;

/* A download into pinned memory that may still be on its way. */
typedef struct {
    uint64_t address;
    uint64_t bytes;
    uint64_t queue;
    pthread_t thread;
    uint32_t content;
    bool wanted; /* it is to be hashed when it arrives */
    uint32_t device;
} PendingDownload;

static _Atomic Policy policy;
static _Atomic uint64_t began_ns, spent_ns;
static Schedule schedules[SCHEDULES];
/* The next upload from or to one of these addresses is hashed, to compare with a sample. */
static _Atomic uint64_t watched[1 << WATCH_BITS];

/* This is held while a download is hashed, so that its memory cannot be freed meanwhile. */
static pthread_mutex_t downloads_lock = PTHREAD_MUTEX_INITIALIZER;
static PendingDownload downloads[MAX_DOWNLOADS];
static _Atomic size_t download_count;

/* One more than the queue that was last given a host function, until that is waited for. */
static _Atomic uint64_t queue_with_host_work;

static void reset_in_child(void)
{
    pthread_mutex_init(&downloads_lock, NULL);
    download_count = 0;
    queue_with_host_work = 0;
    memset(schedules, 0, sizeof schedules);
}

static SELDOM void read_policy(void)
{
    const char *choice = getenv(ENV_CONTENT);
    began_ns = recorder_now_ns();
    pthread_atfork(NULL, NULL, reset_in_child);
    if (choice != NULL && strcmp(choice, "none") == 0)
        policy = POLICY_NONE;
    else
        policy = choice != NULL && strcmp(choice, "all") == 0 ? POLICY_ALL : POLICY_SAMPLE;
}

static Policy current_policy(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (policy == POLICY_UNREAD)
        pthread_once(&once, read_policy);
    return policy;
}

/* A dry run goes by counts alone, so that its findings are the same every time. */
static bool can_afford(const CallRecord *call)
{
    if (recorder_is_dry())
        return true;
    uint64_t now_ns = recorder_now_ns();
    uint64_t elapsed_ns = now_ns > began_ns ? now_ns - began_ns : 0;
    uint64_t early_ns = elapsed_ns < EARLY_NS ? elapsed_ns : EARLY_NS;
    uint64_t allowed_ns = early_ns / EARLY_PER_HASHING + (elapsed_ns - early_ns) / LATE_PER_HASHING;
    return spent_ns + call->bytes / SAMPLE_BYTES_PER_NS <= allowed_ns;
}

static Schedule *schedule_of(const CallRecord *call)
{
    return &schedules[(2 * call->stack + (call->kind == KIND_H2D)) % SCHEDULES];
}

/* Whatever it costs, a finding must not rest on a stack's first copies alone. */
static bool needs_recheck(const Schedule *schedule, uint64_t earlier)
{
    return (earlier <= EARLY_RECHECKS || earlier == LATE_RECHECK_COPY) && schedule->looks_wasteful;
}

static void note_if_wasteful(const CallRecord *upload)
{
    Schedule *schedule = schedule_of(upload);
    bool is_repeat =
        atomic_exchange(&schedule->latest_hash, upload->copy.hash) == upload->copy.hash;
    schedule->looks_wasteful = is_repeat || (upload->copy.content & CONTENT_CONSTANT) != 0;
}

static bool is_sample(const CallRecord *call)
{
    Schedule *schedule = schedule_of(call);
    uint64_t earlier = schedule->copies++;
    if (earlier < (call->bytes >= LARGE_COPY_BYTES ? 1U : FIRST_COPIES))
        return true;
    if (earlier < schedule->next_sample || !(needs_recheck(schedule, earlier) || can_afford(call)))
        return false;
    uint64_t gap = earlier / 2 + 1;
    schedule->next_sample = earlier + (gap < LONGEST_GAP ? gap : LONGEST_GAP);
    return true;
}

static _Atomic uint64_t *watch_slot(uint64_t address)
{
    return &watched[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - WATCH_BITS)];
}

static bool take_watch(uint64_t address)
{
    _Atomic uint64_t *slot = watch_slot(address);
    if (address == 0 || *slot != address)
        return false;
    *slot = 0;
    return true;
}

static bool should_hash(const CallRecord *call)
{
    if (call->bytes <= ALWAYS_HASHED_BYTES || policy == POLICY_ALL)
        return true;
    bool same_source = call->kind == KIND_H2D && take_watch(call->copy.source);
    bool same_destination = call->kind == KIND_H2D && take_watch(call->copy.destination);
    if (!is_sample(call))
        return same_source || same_destination;
    *watch_slot(call->copy.destination) = call->copy.destination;
    if (call->kind == KIND_H2D)
        *watch_slot(call->copy.source) = call->copy.source;
    return true;
}

static uint32_t constant_flags(const unsigned char *data, size_t bytes)
{
    static const unsigned char zeros[8];
    const size_t period = sizeof zeros;
    if (bytes < 2 * period || memcmp(data, data + period, bytes - period) != 0)
        return 0;
    return memcmp(data, zeros, period) == 0 ? CONTENT_CONSTANT | CONTENT_ZERO : CONTENT_CONSTANT;
}

static __attribute__((noinline)) uint32_t hash_large(const unsigned char *data, uint64_t bytes,
                                                     uint64_t *hash)
{
    OverheadRecord overhead = {.start_ns = recorder_now_ns()};
    *hash = wide_hash_can_run() ? wide_hash(data, bytes) : XXH3_64bits(data, bytes);
    const uint32_t content = CONTENT_HASHED | constant_flags(data, bytes);
    overhead.end_ns = recorder_now_ns();
    if (overhead.end_ns > overhead.start_ns) {
        spent_ns += overhead.end_ns - overhead.start_ns;
        recorder_append(RECORD_OVERHEAD, &overhead, sizeof overhead);
    }
    return content;
}

/* Returns the CONTENT_ flags. */
static uint32_t hash_memory(uint64_t address, uint64_t bytes, uint64_t *hash)
{
    const unsigned char *data = (const unsigned char *)(uintptr_t)address;
    if (bytes > ALWAYS_HASHED_BYTES)
        return hash_large(data, bytes, hash);
    *hash = XXH3_64bits(data, bytes);
    return CONTENT_HASHED | constant_flags(data, bytes);
}

static bool overlaps(const PendingDownload *download, uint64_t address, uint64_t bytes)
{
    return address < download->address + download->bytes && download->address < address + bytes;
}

/* The download replaces any earlier one into the same memory. A full list loses its oldest. */
static __attribute__((noinline)) void remember_download(const CallRecord *call, uint64_t queue)
{
    PendingDownload added = {call->copy.destination, call->bytes,       queue,       pthread_self(),
                             call->copy.content,     should_hash(call), call->device};
    pthread_mutex_lock(&downloads_lock);
    size_t count = download_count, kept = 0;
    for (size_t i = count == MAX_DOWNLOADS; i < count; i++)
        if (!overlaps(&downloads[i], added.address, added.bytes))
            downloads[kept++] = downloads[i];
    downloads[kept] = added;
    download_count = kept + 1;
    pthread_mutex_unlock(&downloads_lock);
}

/* Whether a queued upload will send bytes that are not in host memory yet. A blocking copy may have
 * waited for this thread's downloads unseen, after which the program is free to change them. */
static bool awaits_download(const CallRecord *call, uint64_t address)
{
    if (USUALLY(download_count == 0))
        return false;
    bool queued = (call->flags & CALL_ASYNC) != 0, awaits = false;
    pthread_mutex_lock(&downloads_lock);
    for (size_t i = 0; i < download_count; i++) {
        bool shared = overlaps(&downloads[i], address, call->bytes);
        awaits = awaits || (shared && queued);
        if (shared || (!queued && pthread_equal(downloads[i].thread, pthread_self())))
            downloads[i].wanted = false;
    }
    pthread_mutex_unlock(&downloads_lock);
    return awaits;
}

/* A host function that is ahead of an upload in its queue may have yet to fill the source. */
static bool awaits_host_work(const CallRecord *call, uint64_t queue)
{
    return queue_with_host_work == queue + 1 && (call->flags & CALL_ASYNC) != 0 &&
           call->copy.host_memory == MEMORY_PINNED;
}

void content_check(CallRecord *call, uint64_t queue)
{
    uint64_t address = call->kind == KIND_H2D ? call->copy.source : call->copy.destination;
    if (current_policy() == POLICY_NONE || address == 0 ||
        (call->flags & (CALL_STRIDED | CALL_DEFINES_NODE)) != 0)
        return;
    /* A download into pageable memory has arrived when its call returns, whatever its name. */
    if (call->kind == KIND_D2H && (call->flags & CALL_ASYNC) != 0 &&
        call->copy.host_memory != MEMORY_PAGEABLE) {
        if (call->copy.host_memory == MEMORY_PINNED)
            remember_download(call, queue);
    } else if (!awaits_download(call, address) && !awaits_host_work(call, queue) &&
               should_hash(call)) {
        call->copy.content |= hash_memory(address, call->bytes, &call->copy.hash);
        if (call->kind == KIND_H2D && call->bytes > ALWAYS_HASHED_BYTES)
            note_if_wasteful(call);
    }
}

void content_arrived(uint64_t queue, uint32_t device)
{
    if (queue_with_host_work != 0 &&
        (queue == CONTENT_EVERY_QUEUE || queue_with_host_work == queue + 1))
        queue_with_host_work = 0;
    if (download_count == 0)
        return;
    pthread_mutex_lock(&downloads_lock);
    size_t count = download_count, kept = 0;
    for (size_t i = 0; i < count; i++) {
        PendingDownload download = downloads[i];
        bool is_own = pthread_equal(download.thread, pthread_self()) || recorder_is_dry();
        bool is_awaited = (queue == CONTENT_EVERY_QUEUE || queue == download.queue) &&
                          (device == download.device || recorder_is_dry());
        if (!is_own || !is_awaited) {
            /* It may have arrived all the same, for the program to change: queues can wait for
             * one another, and another thread's download may be older than this wait. */
            download.wanted = download.wanted && !is_own && !is_awaited;
            downloads[kept++] = download;
        } else if (download.wanted) {
            ContentRecord record = {.host_address = download.address, .bytes = download.bytes};
            record.content =
                download.content | hash_memory(download.address, download.bytes, &record.hash);
            recorder_append(RECORD_CONTENT, &record, sizeof record);
        }
    }
    download_count = kept;
    pthread_mutex_unlock(&downloads_lock);
}

void content_forget(void)
{
    if (download_count == 0)
        return;
    pthread_mutex_lock(&downloads_lock);
    for (size_t i = 0; i < download_count; i++)
        downloads[i].wanted = false;
    pthread_mutex_unlock(&downloads_lock);
}

void content_note_host_work(uint64_t queue)
{
    queue_with_host_work = queue + 1;
    content_forget();
}
