#include "table.h"

#include "dry/front/attributes.h"
#include "dry/front/driver_lookup.h"
#include "dry/model/allocations.h"
#include "dry/model/arrays.h"
#include "dry/model/device.h"
#include "dry/model/events.h"
#include "dry/model/executable.h"
#include "dry/model/graph_edges.h"
#include "dry/model/managed.h"
#include "dry/model/pools.h"
#include "dry/model/stream_capture.h"
#include "dry/model/submit.h"
#include "dry/model/waits.h"
#include "stand_ins.h"

#include <string.h>

static Status copy_with_attributes(void *to, const void *from, size_t bytes, void *attributes,
                                   cudaStream_t stream)
{
    (void)attributes;
    return dry_cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
}

static Status find_driver_function(const char *name, void **function, uint64_t flags,
                                   unsigned *outcome)
{
    return driver_lookup(name, function, this_entry->version, flags, outcome);
}

typedef void (*StandIn)(void);

const CallRow unsupported_row = {"", (StandIn)refuse_call, KIND_OTHER, ROW_STACK, note_failure};

static const CallRow rows[] = {
#define CALL(name, kind, flags) {#name, (StandIn)dry_##name, KIND_##kind, flags, note_failure},
#define CALL_AS(name, stand_in, kind, flags) \
    {#name, (StandIn)(stand_in), KIND_##kind, flags, note_failure},
#define ACCEPT(name) {#name, (StandIn)accept_call, KIND_OTHER, 0, note_failure},
#include "calls.def"
};

const CallRow *runtime_row_named(const char *name, int major)
{
    unsigned other_version = major == 12 ? ROW_CUDA_13 : ROW_CUDA_12;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (!(rows[i].flags & other_version) && strcmp(rows[i].name, name) == 0)
            return &rows[i];
    return NULL;
}
