#include "window.h"

#include "clock.h"
#include "identity.h"
#include "paths.h"
#include "records.h"
#include "spool.h"

#include <stdatomic.h>

#define EDGES_KEPT 1024U /* Late events come within a flush or two. */

static int64_t open_ns = -1; /* -1: no such bound */
static int64_t close_ns = -1;
static bool follows_api, has_flusher;

/* The starts and stops take turns, so the window is open after an odd number of them. */
static _Atomic uint64_t edge_count, edges_ns[EDGES_KEPT];

void window_configure(bool with_flusher)
{
    has_flusher = with_flusher;
    open_ns = environment_number(ENV_WINDOW_OPEN);
    close_ns = environment_number(ENV_WINDOW_CLOSE);
    follows_api = environment_number(ENV_WINDOW_API) == 1;
}

WindowPhase window_phase(void)
{
    WindowPhase phase = RARELY(follows_api) && edge_count % 2 == 0 ? WINDOW_BEFORE : WINDOW_OPEN;
    if (USUALLY(open_ns < 0 && close_ns < 0))
        return phase;
    int64_t now_ns = (int64_t)recorder_now_ns();
    if (close_ns >= 0 && now_ns >= close_ns)
        return WINDOW_AFTER;
    return now_ns < open_ns ? WINDOW_BEFORE : phase;
}

bool recorder_window_is_open(void)
{
    if (RARELY(!spool_is_open()))
        return false;
    WindowPhase phase = window_phase();
    if (phase == WINDOW_AFTER && !has_flusher)
        spool_set_state(PROCESS_WINDOW_CLOSED);
    return phase == WINDOW_OPEN;
}

static bool was_started_at(uint64_t time_ns)
{
    const uint64_t count = edge_count;
    uint64_t before = count;
    while (before > 0 && count - before < EDGES_KEPT &&
           edges_ns[(before - 1) % EDGES_KEPT] > time_ns)
        before--;
    return before % 2 == 1;
}

bool recorder_window_held(uint64_t time_ns)
{
    if (time_ns == 0 || time_ns > INT64_MAX)
        return recorder_window_is_open();
    if (follows_api && !was_started_at(time_ns))
        return false;
    return (int64_t)time_ns >= open_ns && (close_ns < 0 || (int64_t)time_ns < close_ns);
}

bool recorder_profiler_api(bool start)
{
    uint64_t count = edge_count;
    if (!follows_api || start == (count % 2 == 1))
        return false;
    const uint64_t now_ns = recorder_now_ns();
    edges_ns[count % EDGES_KEPT] = now_ns;
    if (!atomic_compare_exchange_strong(&edge_count, &count, count + 1))
        return false;
    /* The GPU was not idle while nobody looked, so the verdict leaves that time out. */
    if (start && count > 0)
        recorder_append(
            RECORD_OVERHEAD,
            &(OverheadRecord){.start_ns = edges_ns[(count - 1) % EDGES_KEPT], .end_ns = now_ns},
            sizeof(OverheadRecord));
    return start;
}
