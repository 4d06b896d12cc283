/* The table of calls.def, for look-up by name. */
#include "dry/driver/refusals.h"
#include "stand_ins.h"

#include <string.h>

static cudaError_t accept_call(void)
{
    return cudaSuccess;
}

static cudaError_t refuse_call(void)
{
    return call_unsupported(NULL);
}

static int refuse_driver_call(void)
{
    return driver_refuse(this_call.entry->name, this_call.caller);
}

typedef void (*StandIn)(void);

const CallRow unsupported_row = {"", (StandIn)refuse_call, KIND_OTHER, ROW_STACK};
const CallRow driver_row = {"", (StandIn)refuse_driver_call, KIND_OTHER,
                            ROW_PASSIVE | ROW_PLAIN | ROW_UNLOCKED};

static const CallRow rows[] = {
#define CALL(name, kind, flags) {#name, (StandIn)dry_##name, KIND_##kind, flags},
#define CALL_AS(name, stand_in, kind, flags) {#name, (StandIn)(stand_in), KIND_##kind, flags},
#define ACCEPT(name) {#name, (StandIn)accept_call, KIND_OTHER, 0},
#include "calls.def"
};

const CallRow *call_row_named(const char *name, int major)
{
    unsigned other_version = major == 12 ? ROW_CUDA_13 : ROW_CUDA_12;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (!(rows[i].flags & other_version) && strcmp(rows[i].name, name) == 0)
            return &rows[i];
    return NULL;
}
