#include "python_elsewhere.h"

#include "digest.h"
#include "intern.h"
#include "paths.h"
#include "quick_clock.h"
#include "readable.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    MOST_FRAMES = 160,
    MOST_FRAMES_FOR_WORKER = 48,
    FRAME_BYTES =
        112, /* These hold every field of PythonLayout in a frame, and in a code object. */
    CODE_BYTES = 208,
    OBJECT_HEADER_BYTES = 24,
    TABLE_BYTES = 1 << 14,
    TABLE_PADDING_BYTES = 64,
    /* A look costs a system call, and a step of a loop lasts much longer than this. */
    FRESH_FOR_NS = 200000,
    /* A worker that never pauses for this long is still on the same job. Its looks are then spaced
     * so as to take a small share of its time. */
    PAUSE_NS = 60000,
    BUSY_TIME_PER_LOOK = 200,
    LONGEST_AGE_NS = 2000000,
    MOST_READS = MOST_FRAMES + 2,
    MOST_WALKS = 16,
    MOST_WALKS_FOR_WORKER = 3,
    THREAD_SLOTS = 64,
};

typedef struct {
    const char *code;
    int byte_offset;
} Position;

typedef struct {
    size_t count;
    Position positions[MOST_FRAMES];
} Look;

/* The places that the last look read, in order. The next nearly always reads the same ones. This is
 * only a hint, so threads can share it. */
typedef struct {
    atomic_size_t count, bytes[MOST_READS];
    const char *_Atomic addresses[MOST_READS];
} Trail;

/* The first `fetched` places of the last trail have been read again, all in one system call. */
typedef struct {
    Trail *trail;
    size_t next, fetched, offset;
    struct iovec places[MOST_READS];
    _Alignas(8) char copies[MOST_READS * FRAME_BYTES]; /* They lie end to end. */
} Walk;

typedef struct {
    _Alignas(8) char bytes[PATH_MAX];
} TextCopy;

/* A code object whose pointers lead to copies, so that it can be read as a live one is. */
typedef struct {
    _Alignas(8) char code[2 * CODE_BYTES];
    TextCopy file, name;
    _Alignas(8) char table[BYTES_CONTENT + TABLE_BYTES + TABLE_PADDING_BYTES];
} CodeCopy;

static const char *_Atomic python_thread;
static Trail workers_trail, samplers_trail;
static struct {
    const char *_Atomic thread, *_Atomic frame;
} outermost[THREAD_SLOTS];
static Look sampled;
static _Thread_local struct {
    uint64_t taken_ns, cost_ns, asked_ns, digest;
} latest;
static _Thread_local bool is_worker, has_seen_name;

void python_note_call(bool gives_work)
{
    const char *own = python_own_thread(), *known = atomic_load(&python_thread);
    if (RARELY((own != known) & (own != NULL)) && !is_worker && (gives_work || known == NULL))
        atomic_store(&python_thread, own);
}

void python_note_outermost(PythonCursor cursor)
{
    const char *thread = python_own_thread(), *frame = NULL;
    for (const char *next = cursor.next_frame; next != NULL;) {
        frame = next;
        memcpy(&next, frame + cursor.python->layout->frame_previous, sizeof next);
    }
    if (frame != NULL) {
        const size_t slot = digest_slot((uintptr_t)thread, THREAD_SLOTS);
        outermost[slot].frame = frame;
        outermost[slot].thread = thread;
    }
}

static bool copy_from(const char *address, void *copy, size_t bytes)
{
    return address != NULL && copy_readable(copy, (uintptr_t)address, bytes) == bytes;
}

/* The kernel pins a page for each remote range, and simply copies from a local one. So the places
 * are written to our own buffer, which is far quicker than reading them. The call is made directly,
 * or a sanitizer would take a stale place for the program's own error. A cached id would not do: in
 * a child of _Fork, it would have the parent's memory written to. */
static void start_walk(Walk *walk, Trail *trail)
{
    const size_t count = atomic_load_explicit(&trail->count, memory_order_relaxed);
    struct iovec to = {walk->copies, 0};
    for (size_t i = 0; i < count; i++) {
        walk->places[i] = (struct iovec){(void *)trail->addresses[i], trail->bytes[i]};
        to.iov_len += walk->places[i].iov_len;
    }
    long left = syscall(SYS_process_vm_writev, (long)getpid(), walk->places, count, &to, 1L, 0L);
    walk->trail = trail;
    walk->next = walk->fetched = walk->offset = 0;
    while (walk->fetched < count && (left -= (long)walk->places[walk->fetched].iov_len) >= 0)
        walk->fetched++;
}

static const char *read_next(Walk *walk, const char *address, size_t bytes)
{
    const size_t i = walk->next;
    char *copy = walk->copies + walk->offset;
    if (i < walk->fetched && walk->places[i].iov_len != bytes)
        walk->fetched = i;
    if (i >= walk->fetched || walk->places[i].iov_base != address) {
        if (!copy_from(address, copy, bytes))
            return NULL;
        walk->trail->addresses[i] = address;
        walk->trail->bytes[i] = bytes;
    }
    walk->next++;
    walk->offset += bytes;
    return copy;
}

static const char *follow(Walk *walk, const char *object, size_t offset)
{
    const char *pointer = NULL;
    const char *copy = object != NULL ? read_next(walk, object + offset, sizeof pointer) : NULL;
    if (copy != NULL)
        memcpy(&pointer, copy, sizeof pointer);
    return pointer;
}

/* Returns the outermost frame, NULL if none is found, or the thread if there are over `most`. */
static const char *walk_frames(const PythonLayout *layout, const char *thread, Trail *trail,
                               size_t most, Look *look)
{
    Walk walk;
    start_walk(&walk, trail);
    const char *frame = follow(&walk, thread, layout->thread_frame), *last = NULL, *landmark = NULL,
               *copy;
    if (layout->inner_frame != NO_FIELD)
        frame = follow(&walk, frame, layout->inner_frame);
    look->count = 0;
    size_t count = 0;
    for (; count < most && (copy = read_next(&walk, frame, FRAME_BYTES)) != NULL; count++) {
        /* Stale links can form a ring, which leads back to one of these frames. */
        if (frame == landmark)
            return NULL;
        if ((count & (count - 1)) == 0)
            landmark = frame;
        /* The digest covers the padding too. */
        Position *position = memset(&look->positions[look->count], 0, sizeof *position);
        look->count += python_frame_position(layout, copy, &position->code, &position->byte_offset);
        last = frame;
        memcpy(&frame, copy + layout->frame_previous, sizeof frame);
    }
    atomic_store_explicit(&trail->count, walk.next, memory_order_relaxed);
    return count < most ? last : thread;
}

/* The thread can break a link during a walk, by returning or yielding, so a walk that ends short of
 * its outermost frame is made again. Returns the look's digest. */
static uint64_t look_at(const Python *python, const char *thread, bool is_sample, Look *look)
{
    const size_t slot = digest_slot((uintptr_t)thread, THREAD_SLOTS);
    Trail *trail = is_sample ? &samplers_trail : &workers_trail;
    const size_t most = is_sample ? MOST_FRAMES : MOST_FRAMES_FOR_WORKER;
    for (unsigned left = is_sample ? MOST_WALKS : MOST_WALKS_FOR_WORKER; left > 0; left--) {
        const char *end = walk_frames(python->layout, thread, trail, most, look);
        if (end == thread || end == outermost[slot].frame || outermost[slot].thread != thread)
            break;
    }
    return look->count == 0
               ? 0
               : intern_key(look->positions, look->count * sizeof(Position), 0).low | 1;
}

static __attribute__((noinline)) void take_look(const Python *python, Look *look)
{
    int saved_errno = errno;
    latest.digest = look_at(python, atomic_load(&python_thread), false, look);
    latest.taken_ns = quick_clock_ns();
    errno = saved_errno;
}

/* Autograd's thread may run a hook before any other work, and so is known by its name too. */
static SELDOM void look_at_thread_name(void)
{
    char name[16] = "";
    has_seen_name = true;
    is_worker |= prctl(PR_GET_NAME, name) == 0 && strncmp(name, "pt_autograd", 11) == 0;
}

static HOT_PATH __attribute__((noinline)) uint64_t digest_for_worker(const Python *python)
{
    if (RARELY(!python->is_initialized()))
        return 0;
    if (RARELY(!is_worker)) {
        const char *thread = atomic_load(&python_thread);
        is_worker = thread != NULL && thread != python->this_thread_state();
        if (!is_worker)
            return 0;
    }
    const uint64_t now_ns = quick_clock_ns(), age_ns = now_ns - latest.taken_ns;
    const bool is_busy = (now_ns - latest.asked_ns < PAUSE_NS) & (age_ns < LONGEST_AGE_NS);
    latest.asked_ns = now_ns;
    if (RARELY((age_ns > FRESH_FOR_NS) &
               (!is_busy | (age_ns > BUSY_TIME_PER_LOOK * latest.cost_ns)))) {
        Look look;
        take_look(python, &look);
        latest.cost_ns = latest.taken_ns - now_ns;
    }
    return latest.digest;
}

uint64_t python_elsewhere_digest(const Python *python)
{
    if (!has_seen_name)
        look_at_thread_name();
    return python_own_thread() != NULL && !is_worker ? 0 : digest_for_worker(python);
}

static size_t length_in(const char *object)
{
    size_t length;
    memcpy(&length, object + OBJECT_LENGTH, sizeof length);
    return length;
}

static const char *redirect(char *code, const char *original, size_t offset, const char *copy)
{
    const char *pointer;
    memcpy(&pointer, original + offset, sizeof pointer);
    memcpy(code + offset, &copy, sizeof copy);
    return pointer;
}

static bool copy_text(const PythonLayout *layout, const char *text, TextCopy *copy)
{
    if (!copy_from(text, copy->bytes, layout->ascii_characters))
        return false;
    unsigned state = (uint8_t)copy->bytes[TEXT_STATE], width = (state >> 2) & 7;
    size_t length = length_in(copy->bytes);
    size_t start = state & TEXT_IS_ASCII ? layout->ascii_characters : layout->wide_characters;
    return (state & TEXT_IS_COMPACT) && (width == 1 || width == 2 || width == 4) &&
           length <= (sizeof copy->bytes - start) / width &&
           copy_from(text + start, copy->bytes + start, length * width);
}

static bool has_type(const char *object, uintptr_t type)
{
    return memcmp(object + OBJECT_TYPE, &type, sizeof type) == 0;
}

/* Python's reader raises an exception if the table is not bytes, which needs the GIL. The padding
 * ends any number or run of entries, so that reader stays inside even nonsense. */
static bool copy_table(const Python *python, const char *table, CodeCopy *copy)
{
    memset(copy->table, 1, sizeof copy->table);
    return copy_from(table, copy->table, BYTES_CONTENT) &&
           has_type(copy->table, python->bytes_type) && length_in(copy->table) <= TABLE_BYTES &&
           copy_from(table + BYTES_CONTENT, copy->table + BYTES_CONTENT, length_in(copy->table));
}

/* A freed object keeps its type, but its count of references is 0 or has become an allocator's
 * pointer. No live object sets bits 32 to 47 of that word. */
static bool copy_live_code(const Python *python, const char *address, char *copy, size_t bytes)
{
    uint64_t references = 0;
    if (copy_from(address, copy, bytes) && has_type(copy, python->code_type))
        memcpy(&references, copy, sizeof references);
    return references != 0 && (uint16_t)(references >> 32) == 0;
}

/* The thread runs on, and may free the code meanwhile. Its names and its table could then be any of
 * the program's data, so the copies count only if the code still points to them afterwards. */
static bool is_unchanged(const Python *python, const char *address, const char *original,
                         size_t bytes)
{
    const PythonLayout *layout = python->layout;
    const size_t pointers[] = {layout->code_file, layout->code_name, layout->code_line_table};
    _Alignas(8) char again[CODE_BYTES];
    bool is_same = copy_live_code(python, address, again, bytes);
    for (size_t i = 0; is_same && i < sizeof pointers / sizeof *pointers; i++)
        is_same = memcmp(again + pointers[i], original + pointers[i], sizeof(void *)) == 0;
    return is_same;
}

/* Every field that is not needed stays 0, so that Python follows no pointer to live memory. */
static bool copy_code(const Python *python, const char *address, CodeCopy *copy)
{
    const PythonLayout *layout = python->layout;
    _Alignas(8) char original[CODE_BYTES];
    size_t needed = layout->code_line_table + sizeof address;
    if (!copy_live_code(python, address, original, needed))
        return false;
    char *code = memset(copy->code, 0, sizeof copy->code);
    memcpy(code, original, OBJECT_HEADER_BYTES);
    memcpy(code + layout->code_first_line, original + layout->code_first_line, sizeof(int));
    return copy_text(layout, redirect(code, original, layout->code_file, copy->file.bytes),
                     &copy->file) &&
           copy_text(layout, redirect(code, original, layout->code_name, copy->name.bytes),
                     &copy->name) &&
           copy_table(python, redirect(code, original, layout->code_line_table, copy->table),
                      copy) &&
           is_unchanged(python, address, original, needed);
}

/* Code could even be freed and made again at the same addresses while it is copied. A second copy
 * would then have other names. */
static bool copy_code_twice(const Python *python, const char *address, CodeCopy copies[2])
{
    for (size_t i = 0; i < 2; i++) {
        copies[i].file = copies[i].name = (TextCopy){0};
        if (!copy_code(python, address, &copies[i]))
            return false;
    }
    const size_t start = python->layout->ascii_characters, bytes = sizeof(TextCopy) - start;
    return memcmp(copies[0].file.bytes + start, copies[1].file.bytes + start, bytes) == 0 &&
           memcmp(copies[0].name.bytes + start, copies[1].name.bytes + start, bytes) == 0;
}

static size_t describe(const Python *python, const Look *look, StackFrame *frames, size_t most)
{
    CodeCopy *copy = malloc(2 * sizeof *copy);
    size_t count = 0;
    for (size_t i = 0; copy != NULL && i < look->count && count < most; i++) {
        const Position *position = &look->positions[i];
        if (position->byte_offset < 0 || !copy_code_twice(python, position->code, copy))
            continue;
        frames[count++] = python_describe(&(PythonCursor){
            .python = python, .code = copy->code, .byte_offset = position->byte_offset});
    }
    free(copy);
    return count;
}

size_t python_elsewhere_describe(const Python *python, StackFrame *frames, size_t most,
                                 uint64_t *digest)
{
    Look look;
    take_look(python, &look);
    *digest = latest.digest;
    const size_t count = describe(python, &look, frames, most);
    for (size_t i = 0; i < count; i++)
        frames[i].address = FRAME_INFERRED;
    return count;
}

uint64_t python_sample(const Python *python, const char *thread)
{
    return look_at(python, thread, true, &sampled);
}

size_t python_describe_sample(const Python *python, StackFrame *frames, size_t most)
{
    return describe(python, &sampled, frames, most);
}
