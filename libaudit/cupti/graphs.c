#include "graphs.h"

#include "activity.h"
#include "executables.h"
#include "nodes.h"
#include "recorder/key_map.h"
#include "recorder/recorder.h"

#include <stdlib.h>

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

static _Thread_local struct {
    uint32_t correlation;
    unsigned made_count;
    unsigned defined_count;
    bool updated_node;
    uint64_t made[NODES_IN_A_CALL];
} call;

static _Thread_local struct {
    bool under_way;
    size_t most_clones;   /* Some of those that were made may be gone again. */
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

uint64_t graphs_node_id(CUgraphNode node)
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
    const uint64_t id = graphs_node_id(node);
    const CallKind kind = pass_on(original_id, id);
    if (kind == 0 || !instantiation.under_way)
        return;
    instantiation.most_clones++;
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
        nodes_destroyed(graphs_node_id(node));
    }
}

void graphs_on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    const CUpti_GraphData *graph = resource->resourceDescriptor;
    const bool made = id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED;
    if (made && call.made_count < NODES_IN_A_CALL)
        call.made[call.made_count++] = graphs_node_id(graph->node);
    else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
        follow_clone(graph->node, graphs_node_id(graph->originalNode));
    else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING)
        follow_destruction(graph->node);
    else if (id == RESOURCE_NODE_UPDATED) /* Here the original is the executable's node. */
        (void)pass_on(graphs_node_id(graph->node), graphs_node_id(graph->originalNode));
    call.updated_node |= id == RESOURCE_NODE_UPDATED;
    instantiation.newcomer = made ? graph->node : NULL;
}

void graphs_begin_call(uint32_t correlation)
{
    call.correlation = correlation;
    call.made_count = call.defined_count = 0;
    call.updated_node = false;
}

bool graphs_call_made_node(void)
{
    return call.made_count > 0;
}

bool graphs_call_updated_node(void)
{
    return call.updated_node;
}

/* Should a call make more nodes than it has parts, the last part stands for the rest, whose sizes
 * the device will tell. Without its records, each part must count exactly once. */
static void define_made_nodes(NodeDefinition definition)
{
    const unsigned first = call.defined_count++;
    for (unsigned i = first; i < call.made_count && (i == first || activity_is_on); i++)
        nodes_set(call.made[i], definition, call.correlation);
    if (!activity_is_on && first > 0 && first >= call.made_count)
        recorder_caveat(CAVEAT_UNSUPPORTED_CALL, definition.stack,
                        "a graph captured this batch, and some of its copies are in no total; "
                        "record without --counts-only");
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

void graphs_redefine_node(CUgraphNode node, CUgraphExec executable, CallRecord *description)
{
    const uint64_t id = graphs_node_id(node);
    description->stack = nodes_get(id, 0).stack;
    if (description->stack == 0)
        return;
    nodes_set(executable != NULL ? executables_node(executable, id) : id,
              nodes_describe(description), call.correlation);
    executables_note_change(executable);
}

void graphs_begin_instantiating(void)
{
    instantiation.under_way = true;
    instantiation.most_clones = 0;
    instantiation.newcomer = NULL;
}

/* Nodes of child graphs and conditional bodies move into their parent, and change ids unannounced.
 */
static ExecutableNode settle(const Clone *clone)
{
    const uint64_t id = graphs_node_id((CUgraphNode)(uintptr_t)clone->handle.first);
    if (id != clone->id) {
        (void)pass_on(clone->id, id);
        nodes_destroyed(clone->id);
    }
    return (ExecutableNode){.original_id = clone->original_id, .id = id};
}

void graphs_end_instantiating(CUgraphExec executable)
{
    ExecutableNode *nodes =
        executable != NULL ? calloc(instantiation.most_clones + 1, sizeof *nodes) : NULL;
    size_t count = 0;
    const KeyRange everything = {0, UINT64_MAX};
    for (const Clone *clone; (clone = key_map_find(&instantiation.clones, everything)) != NULL;) {
        if (nodes != NULL)
            nodes[count++] = settle(clone);
        key_map_remove(&instantiation.clones, clone->handle);
    }
    instantiation.under_way = false;
    if (nodes != NULL)
        executables_add(executable, nodes, count);
    else
        executables_remove(executable);
}
