/* Finds the CUDA runtime's entry point in a stack that starts at the driver's caller, and names the
 * call as its user wrote it. */
#ifndef AUDIT_RUNTIME_FRAMES_H
#define AUDIT_RUNTIME_FRAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    DEEPEST_ENTRY_POINT = 16 /* The runtime's longest path to the driver is its initialisation. */
};

typedef struct {
    const char *module; /* This is a path. Frames of one file share the pointer. */
    const char *symbol; /* This is NULL where the file has none. */
    uint64_t address;
} NativeFrame;

/* Sets `depth` to the outermost of the runtime's frames. Returns false if the first frame is not a
 * runtime's after all. */
bool runtime_find_entry(const NativeFrame *frames, size_t count, size_t *depth);

/* Returns the function that the user wrote, for the caller to free, or NULL if this is not the
 * symbol of one. `symbol` may be NULL. */
char *runtime_written_name(const char *symbol);

/* Returns the runtime's usual way to this function of the driver, or the function itself. */
const char *runtime_name_for(const char *driver_function);

/* The runtime loads code and makes contexts unasked, beneath whichever call first needs them. */
bool runtime_calls_unasked(const char *driver_function, const char *written_name);

#endif
