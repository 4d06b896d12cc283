/* Works out the verdict's raw figures: what each device was doing, moment by moment. */
#include "analysis/pass.h"
#include "analysis/sweep.h"
#include "base/kinds.h"

typedef struct {
    int64_t device_id;
    Sweep *sweep;
    Measure counted_ns; /* Kernels that ran under counters have no interval, and took this long. */
} DeviceTimeline;

typedef struct {
    Store *store;
    GArray *devices;
} Timeline;

static void *begin(PassContext *context)
{
    Timeline *timeline = g_new(Timeline, 1);
    *timeline = (Timeline){context->run->store, g_array_new(FALSE, FALSE, sizeof(DeviceTimeline))};
    return timeline;
}

static DeviceTimeline *device_of(Timeline *timeline, int64_t device_id)
{
    for (guint i = 0; i < timeline->devices->len; i++) {
        if (g_array_index(timeline->devices, DeviceTimeline, i).device_id == device_id)
            return &g_array_index(timeline->devices, DeviceTimeline, i);
    }
    DeviceTimeline device = {device_id, sweep_new(), 0};
    g_array_append_val(timeline->devices, device);
    return &g_array_index(timeline->devices, DeviceTimeline, timeline->devices->len - 1);
}

static void add_device_side(void *state, const Event *event)
{
    Sweep *sweep = device_of(state, event->device_id)->sweep;
    if (event->kind == KIND_LAUNCH)
        sweep_add(sweep, event->device, SWEEP_KERNEL, SWEEP_DEVICE_WORK, NULL);
    else if (call_kind_crosses_bus(event->kind) || event->kind == KIND_PEER)
        sweep_add(sweep, event->device, SWEEP_BUS, SWEEP_DEVICE_WORK, event->tally);
    else if (event->kind == KIND_D2D)
        sweep_add(sweep, event->device, SWEEP_ON_DEVICE, SWEEP_DEVICE_WORK, event->tally);
    else if (event->kind == KIND_MEMSET)
        sweep_add(sweep, event->device, SWEEP_ON_DEVICE, 0, event->tally);
}

static bool waits_for_device(const Event *event)
{
    return event->kind == KIND_D2H &&
           (!(event->flags & CALL_ASYNC) || event->memory == MEMORY_PAGEABLE);
}

static void observe(void *state, const Event *event)
{
    if (event->error != NULL)
        return;
    Sweep *sweep = device_of(state, event->device_id)->sweep;
    if (event->flags & CALL_COUNTED)
        sweep_add(sweep, event->host, SWEEP_OVERHEAD, SWEEP_DEVICE_WORK, NULL);
    else if (event->kind == KIND_SYNC)
        sweep_add(sweep, event->host, SWEEP_WAIT, SWEEP_BLOCKS, event->tally);
    else if (event->kind == KIND_ALLOC || event->kind == KIND_FREE || event->kind == KIND_SLOW)
        sweep_add(sweep, event->host, SWEEP_MEMORY_CALL, 0, event->tally);
    else if (call_kind_is_copy(event->kind) && event->kind != KIND_H2H)
        sweep_add(sweep, event->host, SWEEP_COPY_CALL, waits_for_device(event) ? SWEEP_BLOCKS : 0,
                  event->tally);
    add_device_side(state, event);
}

static void add_own_time(void *state, const Note *note)
{
    Timeline *timeline = state;
    if (note->type == RECORD_COUNTERS) {
        DeviceTimeline *device = device_of(timeline, note->device_id);
        Measure duration_ns = measure_from_real(note->counters.values[COUNTER_DURATION_NS]);
        device->counted_ns = measure_add(device->counted_ns, duration_ns);
    }
    for (guint i = 0; note->type == RECORD_OVERHEAD && i < timeline->devices->len; i++) {
        sweep_add(g_array_index(timeline->devices, DeviceTimeline, i).sweep,
                  (Interval){note->overhead.start_ns, note->overhead.end_ns}, SWEEP_OVERHEAD, 0,
                  NULL);
    }
}

static void write_device(Store *store, const DeviceTimeline *device)
{
    SweepTotals totals = sweep_finish(device->sweep);
    if (!totals.has_work)
        return;
    const Measure *ns = totals.ns;
    Measure idle_ns = measure_add(measure_add(ns[SWEEP_ON_DEVICE], ns[SWEEP_MEMORY_CALL]),
                                  measure_add(ns[SWEEP_WAIT], ns[SWEEP_NONE]));
    STORE_INSERT(store, "timelines", INT_FIELD("device_id", device->device_id),
                 INT_FIELD("kernel_ns", measure_add(ns[SWEEP_KERNEL], device->counted_ns)),
                 INT_FIELD("transfer_ns", measure_add(ns[SWEEP_BUS], ns[SWEEP_COPY_CALL])),
                 INT_FIELD("idle_ns", idle_ns), INT_FIELD("on_device_ns", ns[SWEEP_ON_DEVICE]),
                 INT_FIELD("overhead_ns", MAX(0, ns[SWEEP_OVERHEAD] - device->counted_ns)));
}

static void finish(void *state)
{
    Timeline *timeline = state;
    for (guint i = 0; i < timeline->devices->len; i++)
        write_device(timeline->store, &g_array_index(timeline->devices, DeviceTimeline, i));
    g_array_unref(timeline->devices);
    g_free(timeline);
}

const Pass timeline_pass = {.begin = begin,
                            .observe = observe,
                            .retime = add_device_side,
                            .note = add_own_time,
                            .finish = finish};
