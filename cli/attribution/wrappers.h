/* Finds the user's own wrappers from how their functions are called, and so who asked for a call.
 */
#ifndef AUDIT_WRAPPERS_H
#define AUDIT_WRAPPERS_H

#include "base/frame.h"

typedef struct Wrappers Wrappers;

Wrappers *wrappers_new(void);
void wrappers_free(Wrappers *wrappers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Wrappers, wrappers_free)

/* Every stack of the run must be added before the first question. */
void wrappers_add(Wrappers *wrappers, const Stack *stack, guint site_depth, bool is_launch);

/* Says whether the frame's function does little but pass on what its callers ask for. */
bool wrappers_include(Wrappers *wrappers, const Frame *frame);

/* Returns the line that asked for the site's call, or NULL if the site serves no other line. */
const Frame *wrappers_asker(Wrappers *wrappers, const Stack *stack, guint site_depth,
                            bool is_launch);

#endif
