/* A line of the user's code, in terms that outlast a commit, and the ways to compare its text. */
#ifndef AUDIT_CODE_LINE_H
#define AUDIT_CODE_LINE_H

#include "base/frame.h"

#include <stdint.h>

#define LARGEST_SOURCE_BYTES (16U << 20)
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

/* Whatever is not known is NULL or empty. */
typedef struct {
    const char *function; /* See function_without_ordinals. */
    const char *file;
    const char *text;
    const Frame *frame; /* A line that was read from a baseline or from results has none. */
} CodeLine;

/* Returns the name without the numbers that a compiler gives to lambdas and outlined regions, since
 * adding one renames those after it. The caller frees it. */
char *function_without_ordinals(const char *function);

static inline bool code_line_has_text(const CodeLine *line)
{
    return line->text != NULL && *line->text != '\0';
}

/* Which differences between two texts a hash ignores. All ignore blanks, and a comment at the end.
 */
typedef enum {
    TEXT_WHOLE,
    TEXT_BUT_NAMES,   /* A rename keeps this one. */
    TEXT_BUT_NUMBERS, /* A new constant keeps this one. */
    TEXT_OPERANDS     /* Only the first two operands count, which are a copy's buffers. */
} TextView;

/* `text` may be NULL. */
uint64_t text_hash(const char *text, TextView view);

/* Says whether one text is part of the other, as when a formatter splits a line. */
bool text_overlaps(const char *a, const char *b);

/* Results hold these hashes, so the formula is part of their format. */
static inline uint64_t hash_add(uint64_t hash, uint64_t value)
{
    hash = (hash + value + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* `name` may be NULL. */
uint64_t hash_add_name(uint64_t hash, const char *name);

#endif
