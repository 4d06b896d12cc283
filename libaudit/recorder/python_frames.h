/* Reads the calling thread's Python frames without the GIL. They cannot change while the thread is
 * in a C call, and nothing here counts a reference or allocates through Python. */
#ifndef AUDIT_PYTHON_FRAMES_H
#define AUDIT_PYTHON_FRAMES_H

#include "python_builds.h"
#include "record.h"

typedef struct {
    const Python *python;
    const char *next_frame;
    const char *code;
    int byte_offset;
} PythonCursor;

/* A new cursor stands before the innermost frame, and each step moves it outwards. `python` may be
 * NULL: then there are no frames. */
PythonCursor python_cursor(const Python *python);
bool python_step(PythonCursor *cursor);

/* Returns the calling thread's state if its latest cursor had frames, and otherwise NULL. */
const char *python_own_thread(void);

/* Reads nothing but the frame. Returns false if it holds no code. */
bool python_frame_position(const PythonLayout *layout, const char *frame, const char **code,
                           int *byte_offset);

/* These tell the thread's frames from others at much less cost than describing them, and give 0
 * if there are none. The quick one may differ for equal code that was compiled twice, and needs a
 * Python. */
uint64_t python_digest(const Python *python);
uint64_t python_quick_digest(const Python *python);

StackFrame python_describe(const PythonCursor *cursor);

#endif
