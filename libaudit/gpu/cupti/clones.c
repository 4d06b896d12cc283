#include "clones.h"

#include "recorder/key_map.h"

/* A node that stands for the one with this index in the graph being instantiated. */
typedef struct {
    KeyRange id;
    size_t index;
} Heir;

typedef struct {
    KeyRange handle;
    uint64_t id;
    size_t index;
} Clone;

static _Thread_local struct {
    bool under_way;
    CUgraphNode newcomer; /* This is the node just made, unless it is a clone. */
    KeyMap heirs, clones;
} instantiation = {.heirs = {.value_bytes = sizeof(Heir)},
                   .clones = {.value_bytes = sizeof(Clone)}};

CUptiResult clones_enable(CUpti_SubscriberHandle subscriber)
{
    static const CUpti_CallbackId needed[] = {CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
                                              CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                                              CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING};
    return library_enable(subscriber, CUPTI_CB_DOMAIN_RESOURCE, needed,
                          sizeof needed / sizeof *needed);
}

static uint64_t id_of(CUgraphNode node)
{
    uint64_t id = 0;
    return node != NULL && cupti.cuptiGetGraphNodeId(node, &id) == CUPTI_SUCCESS ? id : 0;
}

static void add_heir(uint64_t id, size_t index)
{
    Heir *heir = key_map_obtain(&instantiation.heirs, single_key(id));
    if (heir != NULL)
        heir->index = index;
}

static void follow_clone(CUgraphNode node, uint64_t original_id)
{
    const Heir *original = key_map_find(&instantiation.heirs, single_key(original_id));
    Clone *clone = original != NULL
                       ? key_map_obtain(&instantiation.clones, single_key((uintptr_t)node))
                       : NULL;
    if (clone == NULL)
        return;
    *clone = (Clone){clone->handle, id_of(node), original->index};
    add_heir(clone->id, clone->index);
}

/* To run a copy or a memset inside a conditional node, the driver makes a kernel node and then
 * destroys the one that it replaces. */
static void follow_destruction(CUgraphNode node)
{
    const KeyRange handle = single_key((uintptr_t)node);
    const Clone *clone = key_map_find(&instantiation.clones, handle);
    if (clone == NULL)
        return;
    if (instantiation.newcomer != NULL && instantiation.newcomer != node)
        follow_clone(instantiation.newcomer, clone->id);
    key_map_remove(&instantiation.clones, handle);
}

void clones_on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    if (!instantiation.under_way)
        return;
    const CUpti_GraphData *graph = resource->resourceDescriptor;
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
        follow_clone(graph->node, id_of(graph->originalNode));
    else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING)
        follow_destruction(graph->node);
    instantiation.newcomer = id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED ? graph->node : NULL;
}

void clones_watch(CUgraphNode original, size_t index)
{
    instantiation.under_way = true;
    instantiation.newcomer = NULL;
    add_heir(id_of(original), index);
}

/* Nodes of child graphs and conditional bodies move into their parent and change ids unannounced,
 * so each id is asked for again. */
void clones_finish(void (*visit)(void *context, size_t index, uint64_t id), void *context)
{
    const KeyRange everything = {0, UINT64_MAX};
    for (const Clone *clone; (clone = key_map_find(&instantiation.clones, everything)) != NULL;) {
        if (visit != NULL)
            visit(context, clone->index, id_of((CUgraphNode)(uintptr_t)clone->handle.first));
        key_map_remove(&instantiation.clones, clone->handle);
    }
    key_map_remove(&instantiation.heirs, everything);
    instantiation.under_way = false;
}
