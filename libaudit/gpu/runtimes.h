/* Knows where the code of each CUDA runtime in the process lies. Thread-safe. */
#ifndef AUDIT_GPU_RUNTIMES_H
#define AUDIT_GPU_RUNTIMES_H

#include "recorder/modules.h"

/* A module has been loaded here, perhaps in a runtime's place. */
void runtimes_note_module(AddressRange module);

/* Symbols have shown a runtime here. */
void runtimes_add(AddressRange code);

/* A call has come from here that, in practice, only a runtime makes as it starts. That finds one
 * with no symbols, though not its exact bounds. */
void runtimes_note_caller(uintptr_t caller);

bool runtimes_hold(uintptr_t address);

#endif
