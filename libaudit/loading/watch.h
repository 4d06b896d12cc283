/* Shows each module as it is loaded: after its relocation, and before its constructors. */
#ifndef AUDIT_LOADING_WATCH_H
#define AUDIT_LOADING_WATCH_H

#include <link.h>
#include <stdbool.h>

/* The library that links this defines it. It is called under the loader's lock, for one module at a
 * time, and perhaps before that library's own constructors. */
void loading_inspect(const struct dl_phdr_info *module);

/* Inspects the modules that are new. That happens by itself while loading_is_watched. */
void loading_catch_up(void);

/* False in a program built with -pg, where only the modules that it starts with are shown. */
bool loading_is_watched(void);

#endif
