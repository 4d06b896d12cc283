/* Turns addresses in one executable or library into functions, files and lines. */
#ifndef AUDIT_SYMBOLS_H
#define AUDIT_SYMBOLS_H

#include "base/frame.h"
#include "record.h"

#include <elfutils/libdw.h>

/* A walk of debug information goes no deeper, so that a damaged file cannot overflow the stack. */
enum {
    DEEPEST_NESTING = 256
};

typedef struct Symbols Symbols;

/* Returns NULL if the file is gone, or is not the build in `module`. Without `with_lines` only
 * names are looked up, which spares reading a large library's debug information. The file is
 * read through `descriptor` unless that is negative, and the caller still owns it. */
Symbols *symbols_open(const char *path, int descriptor, const ModuleRecord *module,
                      bool with_lines);
void symbols_free(Symbols *symbols);

/* Appends to `frames` the call at this return address, then each call that it was inlined into:
 * at least one Frame, with only its function, signature, file and line set, kept in `texts`. */
void symbols_resolve(Symbols *symbols, uint64_t return_address, GArray *frames,
                     GStringChunk *texts);

/* Returns why debug information that the file has cannot be read, and what to do; or NULL. */
const char *symbols_unreadable(const Symbols *symbols);

/* Returns when the file was last written. */
int64_t symbols_built_ns(const Symbols *symbols);

/* These describe the function that holds an address, and return NULL if there is none. */
const char *symbols_name_at(Symbols *symbols, uint64_t address);
Dwarf_Die *symbols_function_at(Symbols *symbols, uint64_t address);

/* Returns where the function with this symbol starts, or 0 if it is not in this file. */
uint64_t symbols_entry(Symbols *symbols, const char *symbol);

/* Returns the symbol of a function that debug information refers to, or NULL. If its code is in
 * this file, `entry` is set too. */
const char *symbols_target(Symbols *symbols, Dwarf_Die *function, uint64_t *entry);

#endif
