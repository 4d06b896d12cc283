#include "table.h"

#include "dry/front/attributes.h"
#include "dry/front/driver_lookup.h"
#include "dry/front/prefetch.h"
#include "dry/model/allocations.h"
#include "dry/model/device.h"
#include "dry/model/events.h"
#include "dry/model/executable.h"
#include "dry/model/graph_edges.h"
#include "dry/model/pools.h"
#include "dry/model/stream_capture.h"
#include "dry/model/submit.h"
#include "dry/model/waits.h"
#include "stand_ins.h"

#include <fnmatch.h>
#include <string.h>

#define CALL(names, stand_in, kind, flags)                                            \
    {"cu@(" names ")", (void (*)(void))(stand_in), KIND_##kind, ROW_DRIVER | (flags), \
     driver_note_failure},
#define ACCEPT(names) CALL(names, accept_call, OTHER, 0)

static const CallRow rows[] = {
#include "calls.def"
    CALL("*", refuse_call, OTHER, ROW_STACK)};

const CallRow *driver_row_named(const char *name)
{
    const CallRow *row = rows;
    while (row < rows + COUNT_OF(rows) - 1 && fnmatch(row->name, name, FNM_EXTMATCH) != 0)
        row++;
    return row;
}
