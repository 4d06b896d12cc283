#include "calls.h"

#include "content.h"
#include "recorder.h"

bool calls_fit_window(CallRecord *call)
{
    if (recorder_window_is_open())
        return true;
    if (call->kind != KIND_ALLOC && call->kind != KIND_FREE && call->kind != KIND_RESET)
        return false;
    call->flags |= CALL_OUTSIDE_WINDOW;
    return true;
}

void calls_write(CallRecord *call, bool host_is_readable, uint64_t queue)
{
    if (host_is_readable && call->error == 0 && (call->kind == KIND_H2D || call->kind == KIND_D2H))
        content_check(call, queue);
    recorder_call(call);
}
