#include "analysis/queues.h"

enum {
    MOST_QUEUES = 1021 /* A program that makes a stream for each step shares these out. */
};

typedef struct {
    IdTable by_stream;
    GPtrArray *all, *ahead;
    Queue *legacy;
} DeviceQueues;

static void free_device(void *pointer)
{
    DeviceQueues *device = pointer;
    id_table_clear(&device->by_stream);
    g_ptr_array_unref(device->all);
    g_ptr_array_unref(device->ahead);
    g_free(device);
}

Queues queues_new(size_t queue_bytes)
{
    return (Queues){id_table_new(free_device), queue_bytes};
}

void queues_clear(Queues *queues)
{
    id_table_clear(&queues->devices);
}

static DeviceQueues *device_of(Queues *queues, const Event *event)
{
    DeviceQueues *device = id_table_obtain(&queues->devices, event->device_id, sizeof *device);
    if (device->all == NULL)
        *device = (DeviceQueues){id_table_new(g_free), g_ptr_array_new(), g_ptr_array_new(), NULL};
    return device;
}

static Queue *queue_on(const Queues *queues, DeviceQueues *device, const Event *event)
{
    Queue *queue =
        id_table_obtain(&device->by_stream, event->stream % MOST_QUEUES, queues->queue_bytes);
    if (id_table_size(&device->by_stream) > device->all->len)
        g_ptr_array_add(device->all, queue);
    if (event->flags & CALL_STREAM_FLAGS)
        queue->kind = stream_kind_of(event->flags);
    if (queue->kind == STREAM_KIND_LEGACY)
        device->legacy = queue;
    return queue;
}

Queue *queues_for(Queues *queues, const Event *work)
{
    return queue_on(queues, device_of(queues, work), work);
}

const GPtrArray *queues_ahead_of(Queues *queues, const Event *call)
{
    DeviceQueues *device = device_of(queues, call);
    if (call->kind > KIND_LAUNCH && (call->stream == 0 || call->kind == KIND_FREE))
        return device->all;
    Queue *own = queue_on(queues, device, call);
    GPtrArray *ahead = device->ahead;
    ahead->len = 0;
    g_ptr_array_add(ahead, own);
    if (own->kind == STREAM_KIND_BLOCKING && device->legacy != NULL && device->legacy != own)
        g_ptr_array_add(ahead, device->legacy);
    for (guint i = 0; own->kind == STREAM_KIND_LEGACY && i < device->all->len; i++) {
        if (((const Queue *)device->all->pdata[i])->kind == STREAM_KIND_BLOCKING)
            g_ptr_array_add(ahead, device->all->pdata[i]);
    }
    return ahead;
}

Queue *queues_last_free(const GPtrArray *queues)
{
    Queue *last = NULL;
    for (guint i = 0; i < queues->len; i++) {
        Queue *queue = queues->pdata[i];
        if (last == NULL || queue->free_ns > last->free_ns)
            last = queue;
    }
    return last;
}

bool queues_are_uncertain(const GPtrArray *queues)
{
    for (guint i = 0; i < queues->len; i++) {
        if (((const Queue *)queues->pdata[i])->is_uncertain)
            return true;
    }
    return false;
}
