/* With this, cuda.h declares every version of a function under its own name. */
#define __CUDA_API_VERSION_INTERNAL /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c) */

#include "table.h"

#include "calls/table.h"
#include "dry/front/attributes.h"
#include "dry/front/device_facts.h"
#include "dry/front/driver_lookup.h"
#include "dry/model/allocations.h"
#include "dry/model/arrays.h"
#include "dry/model/device.h"
#include "dry/model/events.h"
#include "dry/model/executable.h"
#include "dry/model/graph_edges.h"
#include "dry/model/mappings.h"
#include "dry/model/pools.h"
#include "dry/model/stream_capture.h"
#include "dry/model/submit.h"
#include "dry/model/waits.h"
#include "stand_ins.h"

#include <string.h>

/* A stand-in has its function's whole prototype, whatever it needs of it. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */

#define IMAGINE(action, flags, result)                \
    enum {                                            \
        FLAGS_OF_##action = (flags)                   \
    };                                                \
    static Status imagine_##action(const Request *it) \
    {                                                 \
        return result;                                \
    }
#include "actions.def"

#define CALL(name, runtime, action, form, request, ...)      \
    static Status dry_##name(PARAMETERS(__VA_ARGS__))        \
    {                                                        \
        return imagine_##action(&(Request){FIELDS request}); \
    }
#include "calls/calls.def"
#undef CALL

#define ANSWER_WITH(flags, name, result, ...)                                 \
    _Static_assert(_Generic(name, CUresult(*)(__VA_ARGS__) : 1, default : 0), \
                   #name " differs from cuda.h");                             \
    static Status dry_##name(__VA_ARGS__)                                     \
    {                                                                         \
        return result;                                                        \
    }
#define ACCEPT(name)
#include "queries.def"
#undef ANSWER_WITH
#undef ACCEPT

/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */

#define KIND_OF(action, kind) KIND_OF_##action = KIND_##kind,
enum {
    ACTIONS(KIND_OF)
};

#define ROW(name, stand_in, kind, flags)                                        \
    {#name, (void (*)(void))(stand_in), (CallKind)(kind), ROW_DRIVER | (flags), \
     driver_note_failure},
#define FLAGS_IF_PLAIN(flags) (flags)
#define FLAGS_IF_ASYNC(flags) (((flags) & ~ROW_BLOCKING) | ROW_ASYNC)
#define CALL(name, runtime, action, form, ...) \
    ROW(name, dry_##name, KIND_OF_##action, FLAGS_IF_##form(FLAGS_OF_##action))
#define ANSWER_WITH(flags, name, ...) ROW(name, dry_##name, KIND_OTHER, flags)
#define ACCEPT(name) ROW(name, accept_call, KIND_OTHER, 0)

static const CallRow rows[] = {
#include "calls/calls.def"
#include "queries.def"
    ROW(any_other, refuse_call, KIND_OTHER, ROW_STACK)};

const CallRow *driver_row_named(const char *name)
{
    const CallRow *row = rows;
    while (row < rows + COUNT_OF(rows) - 1 && strcmp(row->name, name) != 0)
        row++;
    return row;
}
