#include "store/caveats.h"

#include "base/kinds.h"

void store_caveat(Store *store, CaveatKind kind, int64_t process_id, int64_t stack_id,
                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    STORE_INSERT(store, "caveats", INT_FIELD("run_id", IMPORTED_RUN_ID),
                 ID_FIELD("process_id", process_id), ID_FIELD("stack_id", stack_id),
                 TEXT_FIELD("kind", caveat_kind_name(kind)),
                 INT_FIELD("blocking", caveat_kind_blocks(kind)), TEXT_FIELD("message", message));
}
