#include "window.h"

#include "clock.h"
#include "identity.h"
#include "spool.h"

#include <stdatomic.h>

static int64_t open_ns = -1; /* -1: no such bound */
static int64_t close_ns = -1;
static bool follows_api, has_flusher;
static _Atomic uint64_t api_start_ns, api_stop_ns; /* 0: not yet */

void window_configure(bool with_flusher)
{
    has_flusher = with_flusher;
    open_ns = environment_number(ENV_WINDOW_OPEN);
    close_ns = environment_number(ENV_WINDOW_CLOSE);
    follows_api = environment_number(ENV_WINDOW_API) == 1;
}

static WindowPhase api_phase(void)
{
    return api_stop_ns != 0 ? WINDOW_AFTER : api_start_ns != 0 ? WINDOW_OPEN : WINDOW_BEFORE;
}

WindowPhase window_phase(void)
{
    WindowPhase phase = follows_api ? api_phase() : WINDOW_OPEN;
    if (phase == WINDOW_AFTER || (open_ns < 0 && close_ns < 0))
        return phase;
    int64_t now_ns = (int64_t)recorder_now_ns();
    if (close_ns >= 0 && now_ns >= close_ns)
        return WINDOW_AFTER;
    return now_ns < open_ns ? WINDOW_BEFORE : phase;
}

bool recorder_window_is_open(void)
{
    if (!spool_is_open())
        return false;
    WindowPhase phase = window_phase();
    if (phase == WINDOW_AFTER && !has_flusher)
        spool_set_state(PROCESS_WINDOW_CLOSED);
    return phase == WINDOW_OPEN;
}

bool recorder_window_held(uint64_t time_ns)
{
    if (time_ns == 0 || time_ns > INT64_MAX)
        return recorder_window_is_open();
    if (follows_api && (api_start_ns == 0 || time_ns < api_start_ns ||
                        (api_stop_ns != 0 && time_ns >= api_stop_ns)))
        return false;
    return (int64_t)time_ns >= open_ns && (close_ns < 0 || (int64_t)time_ns < close_ns);
}

void recorder_profiler_api(bool start)
{
    uint64_t unset = 0;
    if (start || api_start_ns != 0)
        atomic_compare_exchange_strong(start ? &api_start_ns : &api_stop_ns, &unset,
                                       recorder_now_ns());
    (void)recorder_window_is_open();
}
