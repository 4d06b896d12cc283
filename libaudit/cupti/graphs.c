#include "graphs.h"

#include "nodes.h"
#include "recorder/key_map.h"

#include <pthread.h>

enum {
    NODES_IN_A_CALL = 16,
    RESOURCE_NODE_UPDATED = 22, /* The oldest headers that we build with lack it. */
};

/* A node of the graph being instantiated. */
typedef struct {
    KeyRange handle;
    uint64_t id;
    uint64_t original_id;
} Clone;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static KeyMap working_executables = {.value_bytes = sizeof(KeyRange)};

static _Thread_local struct {
    uint32_t correlation;
    unsigned made_count;
    unsigned defined_count;
    uint64_t made[NODES_IN_A_CALL];
} call;

static _Thread_local struct {
    bool under_way;
    bool has_work;
    bool has_condition;
    CUgraphNode newcomer; /* This is the node just made, unless it is a clone. */
    KeyMap clones;
} instantiation = {.clones = {.value_bytes = sizeof(Clone)}};

CUptiResult graphs_enable(CUpti_SubscriberHandle subscriber)
{
    static const CUpti_CallbackId needed[] = {CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
                                              CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                                              CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING};
    (void)cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, RESOURCE_NODE_UPDATED);
    return library_enable(subscriber, CUPTI_CB_DOMAIN_RESOURCE, needed,
                          sizeof needed / sizeof *needed);
}

static uint64_t id_of(CUgraphNode node)
{
    uint64_t id = 0;
    return node != NULL && cupti.cuptiGetGraphNodeId(node, &id) == CUPTI_SUCCESS ? id : 0;
}

/* Returns the kind of what was passed on, or 0. */
static CallKind pass_on(uint64_t from_id, uint64_t to_id)
{
    const NodeDefinition definition = nodes_get(from_id, 0);
    if (definition.kind != 0)
        nodes_set(to_id, definition, call.correlation);
    return definition.kind;
}

static void follow_clone(CUgraphNode node, uint64_t original_id)
{
    const uint64_t id = id_of(node);
    const CallKind kind = pass_on(original_id, id);
    if (kind == 0 || !instantiation.under_way)
        return;
    instantiation.has_work |= kind <= KIND_LAUNCH;
    instantiation.has_condition |= kind == KIND_OTHER;
    Clone *clone = key_map_obtain(&instantiation.clones, single_key((uintptr_t)node));
    if (clone != NULL)
        *clone = (Clone){clone->handle, id, original_id};
}

/* To run a copy or a memset inside a conditional node, the driver makes a kernel node and then
 * destroys the one that it replaces. */
static void follow_destruction(CUgraphNode node)
{
    const KeyRange handle = single_key((uintptr_t)node);
    const Clone *clone = key_map_find(&instantiation.clones, handle);
    if (clone != NULL) {
        if (instantiation.newcomer != NULL && instantiation.newcomer != node &&
            nodes_get(clone->id, 0).bytes != 0)
            follow_clone(instantiation.newcomer, clone->original_id);
        nodes_destroyed(clone->id);
        key_map_remove(&instantiation.clones, handle);
    } else {
        nodes_destroyed(id_of(node));
    }
}

void graphs_on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    const CUpti_GraphData *graph = resource->resourceDescriptor;
    const bool made = id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED;
    if (made && call.made_count < NODES_IN_A_CALL)
        call.made[call.made_count++] = id_of(graph->node);
    else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
        follow_clone(graph->node, id_of(graph->originalNode));
    else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING)
        follow_destruction(graph->node);
    else if (id == RESOURCE_NODE_UPDATED) /* Here the original is the executable's node. */
        (void)pass_on(id_of(graph->node), id_of(graph->originalNode));
    instantiation.newcomer = made ? graph->node : NULL;
}

void graphs_begin_call(uint32_t correlation)
{
    call.correlation = correlation;
    call.made_count = call.defined_count = 0;
}

bool graphs_call_made_node(void)
{
    return call.made_count > 0;
}

/* Should a call make more nodes than it has parts, the last part stands for the rest. */
static void define_made_nodes(NodeDefinition definition)
{
    for (unsigned i = call.defined_count++; i < call.made_count; i++)
        nodes_set(call.made[i], definition, call.correlation);
}

void graphs_define_new_node(CallRecord *description)
{
    if (description->kind != KIND_GRAPH_LAUNCH) /* Stream capture clones its nodes. */
        define_made_nodes(nodes_describe(description));
}

void graphs_note_condition(void)
{
    define_made_nodes((NodeDefinition){.id = ACTIVITY_UNKNOWN_NODE, .kind = KIND_OTHER});
}

void graphs_redefine_node(CUgraphNode node, bool in_executable, CallRecord *description)
{
    const uint64_t id = id_of(node);
    description->stack = nodes_get(id, 0).stack;
    if (description->stack != 0)
        nodes_set(in_executable ? nodes_latest_clone(id) : id, nodes_describe(description),
                  call.correlation);
}

void graphs_begin_instantiating(void)
{
    instantiation.under_way = true;
    instantiation.has_work = instantiation.has_condition = false;
    instantiation.newcomer = NULL;
}

/* Nodes of child graphs and conditional bodies move into their parent, and change ids unannounced.
 */
static void settle(const Clone *clone)
{
    const uint64_t id = id_of((CUgraphNode)(uintptr_t)clone->handle.first);
    nodes_set_latest_clone(clone->original_id, id);
    if (id != clone->id) {
        (void)pass_on(clone->id, id);
        nodes_destroyed(clone->id);
    }
}

void graphs_end_instantiating(CUgraphExec executable)
{
    const KeyRange everything = {0, UINT64_MAX};
    for (const Clone *clone; (clone = key_map_find(&instantiation.clones, everything)) != NULL;) {
        if (executable != NULL)
            settle(clone);
        key_map_remove(&instantiation.clones, clone->handle);
    }
    instantiation.under_way = false;

    graphs_forget_executable(executable);
    if (executable == NULL || !instantiation.has_work || instantiation.has_condition)
        return;
    pthread_mutex_lock(&lock);
    (void)key_map_obtain(&working_executables, single_key((uintptr_t)executable));
    pthread_mutex_unlock(&lock);
}

void graphs_forget_executable(CUgraphExec executable)
{
    pthread_mutex_lock(&lock);
    key_map_remove(&working_executables, single_key((uintptr_t)executable));
    pthread_mutex_unlock(&lock);
}

bool graphs_always_works(CUgraphExec executable)
{
    pthread_mutex_lock(&lock);
    const bool works = key_map_find(&working_executables, single_key((uintptr_t)executable));
    pthread_mutex_unlock(&lock);
    return works;
}
