#include "python_frames.h"

#include "digest.h"
#include "paths.h"
#include "records.h"
#include "utf8.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* A frame with this owner or a higher one marks a call from C, and holds no code of the user's. */
#define FIRST_INTERNAL_OWNER 3
#define REFERENCE_TAGS ((uintptr_t)3)
#define INSTRUCTION_BYTES 2

static _Thread_local const char *own_thread;

static const char *pointer_at(const char *object, size_t offset)
{
    return *(const char *const *)(object + offset);
}

static int int_at(const char *object, size_t offset)
{
    return *(const int *)(object + offset);
}

static size_t length_of(const char *object)
{
    return *(const size_t *)(object + OBJECT_LENGTH);
}

static const char *innermost_frame(const Python *python)
{
    /* A finalising interpreter frees the frames of daemon threads. */
    const char *state =
        USUALLY(python != NULL && python->is_initialized()) ? python->this_thread_state() : NULL;
    const char *frame = state != NULL ? pointer_at(state, python->layout->thread_frame) : NULL;
    if (frame != NULL && python->layout->inner_frame != NO_FIELD)
        frame = pointer_at(frame, python->layout->inner_frame);
    /* From 3.15 a thread that runs no Python has one frame all the same. */
    if (frame != NULL && RARELY(python->layout->minor_version >= 15) &&
        pointer_at(frame, python->layout->frame_previous) == NULL)
        frame = NULL;
    own_thread = frame != NULL ? state : NULL;
    return frame;
}

PythonCursor python_cursor(const Python *python)
{
    return (PythonCursor){.python = python, .next_frame = innermost_frame(python)};
}

const char *python_own_thread(void)
{
    return own_thread;
}

static const char *code_of(const PythonLayout *layout, const char *frame)
{
    return (const char *)((uintptr_t)pointer_at(frame, layout->frame_code) & ~REFERENCE_TAGS);
}

bool python_frame_position(const PythonLayout *layout, const char *frame, const char **code,
                           int *byte_offset)
{
    if (layout->frame_owner != NO_FIELD && frame[layout->frame_owner] >= FIRST_INTERNAL_OWNER)
        return false;
    *code = code_of(layout, frame);
    const uintptr_t address = (uintptr_t)*code;
    *byte_offset =
        layout->index_bytes != 0
            ? (int)((unsigned)int_at(frame, layout->frame_position) * layout->index_bytes)
            : (int)((uintptr_t)pointer_at(frame, layout->frame_position) - address -
                    layout->code_instructions);
    return address != 0;
}

/* Returns false for the frames that a traceback leaves out too. */
static bool read_frame(PythonCursor *cursor, const char *frame)
{
    const PythonLayout *layout = cursor->python->layout;
    return python_frame_position(layout, frame, &cursor->code, &cursor->byte_offset) &&
           (uintptr_t)pointer_at(cursor->code, OBJECT_TYPE) == cursor->python->code_type &&
           (layout->index_bytes != 0 ||
            cursor->byte_offset >=
                int_at(cursor->code, layout->code_first_traceable) * INSTRUCTION_BYTES);
}

bool python_step(PythonCursor *cursor)
{
    while (cursor->next_frame != NULL) {
        const char *frame = cursor->next_frame;
        cursor->next_frame = pointer_at(frame, cursor->python->layout->frame_previous);
        if (read_frame(cursor, frame))
            return true;
    }
    return false;
}

static inline WideText text_in_code(const PythonCursor *cursor, size_t offset)
{
    const PythonLayout *layout = cursor->python->layout;
    const char *text = pointer_at(cursor->code, offset);
    unsigned state = (uint8_t)text[TEXT_STATE];
    const char *characters = (state & TEXT_IS_COMPACT) == 0
                                 ? pointer_at(text, layout->wide_characters)
                             : (state & TEXT_IS_ASCII) != 0 ? text + layout->ascii_characters
                                                            : text + layout->wide_characters;
    return (WideText){characters, characters != NULL ? length_of(text) : 0, (state >> 2) & 7};
}

/* Python has nearly always hashed a name already. */
static inline uint64_t text_hash(const PythonCursor *cursor, size_t offset)
{
    int64_t hash = *(const int64_t *)(pointer_at(cursor->code, offset) + TEXT_HASH);
    if (hash != -1)
        return (uint64_t)hash;
    WideText text = text_in_code(cursor, offset);
    return XXH3_64bits(text.characters, text.count * text.character_bytes);
}

/* Code objects are freed and their addresses reused, so an address alone would not do. Generated
 * code, whose file is "<string>" or the like, may differ in nothing but its table of lines. */
static uint64_t add_to_digest(const PythonCursor *cursor, uint64_t digest)
{
    const PythonLayout *layout = cursor->python->layout;
    const char *table = pointer_at(cursor->code, layout->code_line_table);
    WideText file = text_in_code(cursor, layout->code_file);
    bool is_generated = file.count > 0 && *(const char *)file.characters == '<';
    uint64_t code = is_generated ? XXH3_64bits(table + BYTES_CONTENT, length_of(table))
                                 : (uintptr_t)cursor->code;
    uint64_t place = (uint64_t)int_at(cursor->code, layout->code_first_line) << 32 |
                     (uint32_t)cursor->byte_offset;
    uint64_t names =
        digest_mix(text_hash(cursor, layout->code_file), text_hash(cursor, layout->code_name));
    return digest_mix(digest + names, digest_mix(code, place) + length_of(table));
}

__attribute__((noinline)) uint64_t python_digest(const Python *python)
{
    PythonCursor cursor = python_cursor(python);
    uint64_t digest = 0;
    for (size_t i = 0; i < SPOOL_MAX_FRAMES && python_step(&cursor); i++)
        digest = add_to_digest(&cursor, digest);
    return digest;
}

/* Where code has a version, a frame's position is a pointer into the code. */
uint64_t python_quick_digest(const Python *python)
{
    if (RARELY(python->layout->code_version == NO_FIELD))
        return python_digest(python);
    const char *frame = innermost_frame(python);
    const PythonLayout layout = *python->layout;
    uint64_t digest = 0;
    for (unsigned left = SPOOL_MAX_FRAMES; frame != NULL && left > 0;
         frame = pointer_at(frame, layout.frame_previous)) {
        const char *code = code_of(&layout, frame);
        if (RARELY(frame[layout.frame_owner] >= FIRST_INTERNAL_OWNER || code == NULL))
            continue;
        const uint64_t version = (uint32_t)int_at(code, layout.code_version);
        digest +=
            digest_mix((uintptr_t)pointer_at(frame, layout.frame_position), version << 32 | left--);
    }
    return digest;
}

/* Names such as "<stdin>" are not files. A plain absolute name keeps its links, as Python shows. */
static uint32_t file_string(const char *name)
{
    char resolved[PATH_MAX];
    bool is_plain = name[0] == '/' && strstr(name, "/./") == NULL && strstr(name, "/../") == NULL;
    if (!is_plain && name[0] != '<' && realpath(name, resolved) != NULL)
        name = resolved;
    return recorder_string(name);
}

StackFrame python_describe(const PythonCursor *cursor)
{
    const PythonLayout *layout = cursor->python->layout;
    char text[PATH_MAX];
    int line = cursor->python->line_at(cursor->code, cursor->byte_offset);
    StackFrame frame = {.line = line > 0 ? (uint32_t)line : 0};
    frame.file = file_string(utf8_encode(text_in_code(cursor, layout->code_file), text, PATH_MAX));
    frame.function =
        recorder_string(utf8_encode(text_in_code(cursor, layout->code_name), text, PATH_MAX));
    return frame;
}
