/* Call stacks and their frames. cli/attribution/ decides whose code each frame is. */
#ifndef AUDIT_FRAME_H
#define AUDIT_FRAME_H

#include "base/measure.h"

#include <glib.h>
#include <stdbool.h>

typedef enum {
    ROLE_USER,    /* This is the user's code, so it can be a site. */
    ROLE_SKIPPED, /* This is the user's code, but their settings skip it. */
    ROLE_CUDA,    /* This is the driver, the runtime, CUPTI or a launch stub. */
    ROLE_SYSTEM,  /* This is the C or C++ library, or another that came with the system. */
    ROLE_LIBRARY, /* This is a framework or library, which makes CUDA calls for the user. */
} Role;

typedef enum {
    FRAMEWORK_NONE,
    FRAMEWORK_THRUST, /* This includes CUB. */
    FRAMEWORK_VENDOR, /* These are cuBLAS, MPI and the like. */
    FRAMEWORK_OPENACC,
    FRAMEWORK_OPENMP,
    FRAMEWORK_KOKKOS,
    FRAMEWORK_RAJA, /* This includes Umpire and CHAI. */
    FRAMEWORK_PYTORCH,
    FRAMEWORK_CUPY,
    FRAMEWORK_JAX,
    FRAMEWORK_PACKAGE, /* This is any other installed Python package, or the interpreter. */
    FRAMEWORK_UNKNOWN, /* This is any other shared library whose source is not at hand. */
    FRAMEWORK_END
} Framework;

typedef struct {
    Role role;
    Framework framework; /* It is FRAMEWORK_NONE unless the role is ROLE_LIBRARY. */
} Owner;

/* A loop or a branch of the source. */
typedef struct {
    Measure line;
    bool is_loop;
    Measure rounds; /* A loop's bounds are constants that give this many, or it is 0. */
} Block;

/* Whatever is not known is NULL or NOT_MEASURED. */
typedef struct {
    const char *function;
    const char *signature;
    const char *class_name; /* A Python method is written in this class. */
    const char *file;
    Measure line;
    const char *source;
    /* Only an import has these: `source` with the rest of its statement, the line where that
     * starts, where the file was found, and each Block around it, innermost first. */
    const char *statement;
    Measure statement_line;
    const char *source_path;
    GArray *blocks;
    const char *module; /* This is a path, or NULL in a script's frame. */
    Measure offset;
    bool inferred; /* The Python thread stood here while another thread made the call. */
    bool forwards; /* Its function does little but forward a call. */
    Owner owner;
    const char *place; /* People see this: "heat.cu:41", or "solve (app+0x1a2b)". */
} Frame;

typedef struct {
    uint32_t flags;    /* STACK_ flags */
    GPtrArray *frames; /* Frame, innermost first */
    /* A report for a baseline takes the inferred frames out of `frames`, to here. Or it is NULL. */
    GPtrArray *inferred;
} Stack;

#define CELL_PREFIX "cell " /* A frame in a notebook has a file such as "cell 3". */

/* Says whether NCCL made the call for itself. Its kernels have their collectives' stacks instead.
 */
bool stack_is_in_nccl(const Stack *stack);

/* Says whether the user wrote this code, even if their settings skip it. */
static inline bool frame_is_users(const Frame *frame)
{
    return frame->owner.role == ROLE_USER || frame->owner.role == ROLE_SKIPPED;
}

static inline bool framework_is_python(Framework framework)
{
    return framework == FRAMEWORK_PYTORCH || framework == FRAMEWORK_CUPY ||
           framework == FRAMEWORK_JAX || framework == FRAMEWORK_PACKAGE;
}

/* Two frames are equal if they are the same place in the code, even in different processes. */
guint frame_hash(const void *frame);
gboolean frame_equal(const void *a, const void *b);

/* This does not tell an inferred frame from one that was seen. */
gboolean frame_same_line(const void *a, const void *b);

/* Sorts a GPtrArray of frames by file, then by line. */
int frames_in_source_order(const void *left, const void *right);

#endif
