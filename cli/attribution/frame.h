/* A frame of a call stack, and whose code it is. */
#ifndef AUDIT_FRAME_H
#define AUDIT_FRAME_H

#include "base/measure.h"

#include <glib.h>

/* Only the first can be a site. */
typedef enum {
    OWNER_USER,
    OWNER_WRAPPER, /* the user's, but skipped at their request */
    OWNER_CUDA,    /* driver, runtime, CUPTI, launch stubs */
    OWNER_SYSTEM,
    OWNER_THRUST, /* and CUB */
    OWNER_VENDOR, /* cuBLAS, MPI and the like */
    OWNER_OPENACC,
    OWNER_OPENMP,
    OWNER_PYTORCH,
    OWNER_CUPY,
    OWNER_JAX,
    OWNER_PACKAGE, /* any other installed Python package, or the interpreter */
} Owner;

/* Whatever is not known is NULL or NOT_MEASURED. */
typedef struct {
    const char *function;
    const char *signature;
    const char *file;
    Measure line;
    const char *source;
    const char *module; /* a path; NULL in a script's frame */
    Measure offset;
    Owner owner;
    const char *place; /* for people: "heat.cu:41", or "solve (app+0x1a2b)" */
} Frame;

/* Judged by the frame's own module, file and function. */
Owner frame_owner(const Frame *frame);

/* These correct the owners that only a whole stack shows: the inside of a statically linked
 * library, and then the host wrapper that bears the name of the kernel being launched. */
void frames_mark_linked_code(const GPtrArray *frames, uint32_t stack_flags);
void frames_mark_kernel_wrapper(const GPtrArray *frames, const char *kernel_signature);

/* The depth of the innermost frame that is the user's, or failing that the most telling one.
 * `frames` is not empty. */
guint frames_site_depth(const GPtrArray *frames);

#endif
