/* Follows each wrapped driver call from its entry to its record. */
#ifndef AUDIT_GPU_CALLS_H
#define AUDIT_GPU_CALLS_H

#include "call.h"
#include "recorder/modules.h"

/* Calls are followed from calls_start on, but not in a forked child. */
void calls_start(void);
bool calls_are_followed(void);

/* A module has been loaded. The calls of an ignored one are another tool's, and not the program's.
 */
void calls_note_module(AddressRange module, bool is_ignored);

/* Whether the arguments of such a call matter, and not only its time and its result. */
bool calls_are_described(Action action, CallKind kind);

/* If this returns false, the wrapper only passes the call on. Otherwise call_end must follow, and
 * returns the result that it is given. */
bool call_begin(DriverCall *call, DriverFunction *function, const Request *request,
                const void *caller);
CUresult call_end(DriverCall *call, CUresult result);

/* Most calls are launches or copies, so the same code is compiled again for each of those actions.
 */
bool call_begin_launch(DriverCall *call, DriverFunction *function, const Request *request,
                       const void *caller);
CUresult call_end_launch(DriverCall *call, CUresult result);
bool call_begin_copy(DriverCall *call, DriverFunction *function, const Request *request,
                     const void *caller);
CUresult call_end_copy(DriverCall *call, CUresult result);

#endif
