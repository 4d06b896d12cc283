/* Reads the frames of the Python thread on behalf of a thread that runs no Python, such as
 * autograd's or XLA's. That thread runs on meanwhile and may free its frames, so they are only ever
 * copied by the kernel, which refuses a bad address. The GIL is not taken. */
#ifndef AUDIT_PYTHON_ELSEWHERE_H
#define AUDIT_PYTHON_ELSEWHERE_H

#include "python_frames.h"

/* Notes that the calling thread made a CUDA call. The Python thread is the last one that gave the
 * device work, or until then the first one that made any call. */
void python_note_call(bool gives_work);

/* Notes where the calling thread's frames end, so that others can tell a whole stack from a broken
 * one. The cursor must be new. */
void python_note_outermost(PythonCursor cursor);

/* Returns a digest of where the Python thread stands. It is 0 if that is not known, or if the
 * calling thread is no worker: one that has been seen with no Python frames. Make a cursor first.
 */
uint64_t python_elsewhere_digest(const Python *python);

/* Looks again, describes the frames innermost first, and returns how many. `digest` becomes theirs.
 */
size_t python_elsewhere_describe(const Python *python, StackFrame *frames, size_t most,
                                 uint64_t *digest);

/* These two serve the one thread that samples the others. The first returns a digest of where the
 * thread with this state stands, or 0, and the second describes the frames that it saw. */
uint64_t python_sample(const Python *python, const char *thread);
size_t python_describe_sample(const Python *python, StackFrame *frames, size_t most);

#endif
