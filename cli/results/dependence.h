/* Finds what in the user's source can depend on values that a dry run did not have.
 *
 * Values are followed through assignments, aliases, members, globals, calls and control, in any
 * order of the statements. Whatever is not known to be harmless counts as CUDA work. */
#ifndef AUDIT_DEPENDENCE_H
#define AUDIT_DEPENDENCE_H

#include "base/frame.h"

#include <stdint.h>

typedef struct Dependence Dependence;

/* The source is read at the first question, so add the frames of the whole run before that. */
Dependence *dependence_new(void);
void dependence_free(Dependence *dependence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dependence, dependence_free)
void dependence_add_frame(Dependence *dependence, const Frame *frame);

typedef struct {
    /* This is a hash of the code that depends on the values, which no rename, comment, layout or
     * move changes. It is 0 if the source does not show where they go. */
    uint32_t digest;
    bool steers;     /* They may decide whether CUDA work is done, or how much. */
    bool is_checked; /* They may make the program give up. */
    /* The nearest work that they steer is here. The Dependence owns the text, and a macro has no
     * line. */
    const char *file;
    guint line;
} Reach;

/* `frames` are the user's lines that lead to a download, innermost first. With none, this is for
 * what kernels write into pinned and managed memory. */
Reach dependence_reach(Dependence *dependence, const GPtrArray *frames);

#endif
