#include "origins.h"

#include "recorder/intern.h"
#include "recorder/key_map.h"
#include "recorder/paths.h"
#include "recorder/recorder.h"
#include "saving/saving.h"
#include "streams.h"
#include "work.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEPT_DEFINITIONS = 1 << 16
};

typedef struct {
    KeyRange handle;
    CallRecord definition;
    const CapturedCollectives *collectives;
    CUgraph *bodies; /* The driver does not say which graphs a conditional node has. */
    size_t body_count;
} Origin;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static KeyMap origins = {.value_bytes = sizeof(Origin)};
static uint32_t definition_count;
static struct {
    uint64_t hash;
    uint32_t id;
} definitions[KEPT_DEFINITIONS];

static uint32_t id_for(const CallRecord *definition)
{
    const uint64_t hash = intern_key(definition, sizeof *definition, 0).low;
    pthread_mutex_lock(&lock);
    __typeof__(*definitions) *known = &definitions[hash % KEPT_DEFINITIONS];
    if (known->hash != hash || known->id == 0) {
        known->hash = hash;
        known->id = ++definition_count;
    }
    const uint32_t id = known->id;
    pthread_mutex_unlock(&lock);
    return id;
}

CallRecord origins_define(DriverCall *call, const Work *work, const CallRecord *earlier)
{
    if (earlier == NULL || earlier->kind == 0) {
        call_take_stack(call);
        earlier = &call->record;
    }
    Description node;
    memset(&node.record, 0, sizeof node.record); /* Its padding is hashed too. */
    node.record.flags = CALL_DEFINES_NODE | CALL_ASYNC;
    node.record.api = earlier->api;
    node.record.stack = earlier->stack;
    node.record.device = earlier->device;
    work_describe(&node, work, true);
    node.record.correlation = id_for(&node.record);
    node.record.start_ns = call->record.start_ns;
    node.record.end_ns = call->record.end_ns != 0 ? call->record.end_ns : call->record.start_ns;
    recorder_call(&node.record);
    if (saving_is_on)
        saving_note_definition(&node);
    return node.record;
}

static Origin find(CUgraphNode node)
{
    pthread_mutex_lock(&lock);
    const Origin *found = key_map_find(&origins, single_key((uintptr_t)node));
    const Origin origin = found != NULL ? *found : (Origin){0};
    pthread_mutex_unlock(&lock);
    return origin;
}

/* Takes `origin.bodies`. An origin with nothing in it is forgotten. */
static void store(CUgraphNode node, Origin origin)
{
    origin.handle = single_key((uintptr_t)node);
    pthread_mutex_lock(&lock);
    Origin *entry = key_map_obtain(&origins, origin.handle);
    if (entry != NULL) {
        free(entry->bodies);
        *entry = origin;
    } else {
        free(origin.bodies);
    }
    if (origin.definition.kind == 0 && origin.body_count == 0 && origin.collectives == NULL)
        key_map_remove(&origins, origin.handle);
    pthread_mutex_unlock(&lock);
}

static CUgraph child_of(CUgraphNode node)
{
    CUgraph child = NULL;
    return driver.cuGraphChildGraphNodeGetGraph(node, &child) == CUDA_SUCCESS ? child : NULL;
}

static CallRecord ask_driver(DriverCall *call, CUgraphNode node, CUgraphNodeType type)
{
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    CUDA_MEMCPY3D copy = {0};
    CUDA_MEMSET_NODE_PARAMS fill = {0};
    Work work;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL &&
        driver.cuGraphKernelNodeGetParams_v2(node, &kernel) == CUDA_SUCCESS)
        work = decode_kernel_node(&kernel);
    else if (type == CU_GRAPH_NODE_TYPE_MEMCPY &&
             driver.cuGraphMemcpyNodeGetParams(node, &copy) == CUDA_SUCCESS)
        work = decode_3d_copy(&copy);
    else if (type == CU_GRAPH_NODE_TYPE_MEMSET &&
             driver.cuGraphMemsetNodeGetParams(node, &fill) == CUDA_SUCCESS)
        work = decode_memset_node(&fill);
    else
        return (CallRecord){0};
    const CallRecord definition = origins_define(call, &work, NULL);
    store(node, (Origin){.definition = definition, .collectives = find(node).collectives});
    return definition;
}

static void add_leaf(LeafList *list, Leaf leaf)
{
    if (list->count == list->capacity) {
        const size_t capacity = 2 * list->capacity + 16;
        Leaf *longer = realloc(list->leaves, capacity * sizeof *longer);
        if (longer == NULL) {
            list->is_incomplete = true;
            return;
        }
        list->leaves = longer;
        list->capacity = capacity;
    }
    list->leaves[list->count++] = leaf;
    list->is_incomplete |= leaf.definition.kind == 0;
    list->has_collectives |= leaf.collectives != NULL;
}

static void add_graph(LeafList *list, CUgraph graph, CUgraphNode top, DriverCall *call);

static void add_node(LeafList *list, CUgraphNode node, CUgraphNode top, DriverCall *call)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    list->is_incomplete |= driver.cuGraphNodeGetType(node, &type) != CUDA_SUCCESS;
    const Origin origin = find(node);
    if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
        add_graph(list, child_of(node), top, call);
    } else if ((int)type == NODE_TYPE_CONDITIONAL) {
        list->has_condition = true;
        for (size_t i = 0; i < origin.body_count; i++)
            add_graph(list, origin.bodies[i], top, call);
    } else if (type <= CU_GRAPH_NODE_TYPE_MEMSET) {
        const bool must_ask = origin.definition.kind == 0 && call != NULL;
        add_leaf(list,
                 (Leaf){node, top, must_ask ? ask_driver(call, node, type) : origin.definition,
                        origin.collectives});
    }
}

static void add_graph(LeafList *list, CUgraph graph, CUgraphNode top, DriverCall *call)
{
    size_t count = 0;
    CUgraphNode *nodes = NULL;
    const bool is_read =
        graph != NULL && driver.cuGraphGetNodes(graph, NULL, &count) == CUDA_SUCCESS &&
        (count == 0 || ((nodes = calloc(count, sizeof(CUgraphNode))) != NULL &&
                        driver.cuGraphGetNodes(graph, nodes, &count) == CUDA_SUCCESS));
    list->is_incomplete |= !is_read;
    for (size_t i = 0; is_read && nodes != NULL && i < count; i++)
        add_node(list, nodes[i], top != NULL ? top : nodes[i], call);
    free((void *)nodes);
}

LeafList origins_list(CUgraph graph, DriverCall *call)
{
    LeafList list = {0};
    add_graph(&list, graph, NULL, call);
    return list;
}

void origins_adopt(CUgraph copy, const LeafList *originals)
{
    const LeafList list = origins_list(copy, NULL);
    for (size_t i = 0; i < list.count; i++)
        store(list.leaves[i].node, list.count == originals->count
                                       ? (Origin){.definition = originals->leaves[i].definition,
                                                  .collectives = originals->leaves[i].collectives}
                                       : (Origin){0});
    free(list.leaves);
}

static void note_bodies(CUgraphNode node, const CUgraph *graphs, size_t count)
{
    CUgraph *bodies = graphs != NULL && count > 0 ? calloc(count, sizeof(CUgraph)) : NULL;
    if (bodies != NULL)
        memcpy((void *)bodies, (const void *)graphs, count * sizeof(CUgraph));
    store(node, (Origin){.bodies = bodies, .body_count = bodies != NULL ? count : 0});
}

void origins_note_node(DriverCall *call, CUgraphNode node, const Work *work, bool is_new)
{
    if (work->type == WORK_CONDITION) {
        note_bodies(node, work->bodies.graphs, work->bodies.count);
    } else if (work->type == WORK_CHILD_GRAPH) {
        const LeafList originals = origins_list(work->bodies.graphs[0], call);
        origins_adopt(child_of(node), &originals);
        free(originals.leaves);
    } else if (work_is_on_device(work)) {
        Origin origin = is_new ? (Origin){0} : find(node);
        origin.definition = origins_define(call, work, &origin.definition);
        store(node, origin);
    }
}

static bool is_empty(const Work *work)
{
    return (work->type == WORK_COPY && extent_bytes(work->copy.extent) == 0) ||
           (work->type == WORK_FILL && extent_bytes(work->fill.extent) == 0);
}

/* Nodes that cannot be matched with the call's parts are described when the graph is instantiated.
 */
SELDOM void origins_note_captured(DriverCall *call)
{
    const StreamCapture capture = streams_capture_of(call->stream);
    for (size_t i = 0; capture.count == request_parts(call->request) && i < capture.count; i++) {
        const Work work = request_part(call->request, i);
        if (!is_empty(&work))
            origins_note_node(call, capture.newest[i], &work, true);
    }
}

CUgraph origins_captured_child(CUstream stream)
{
    const StreamCapture capture = streams_capture_of(stream);
    return capture.count == 1 ? child_of(capture.newest[0]) : NULL;
}

void origins_add_collectives(CUgraph graph, const CapturedCollectives *collectives)
{
    const LeafList list = origins_list(graph, NULL);
    size_t i = 0;
    while (i < list.count && list.leaves[i].collectives != NULL)
        i++;
    if (i < list.count)
        store(list.leaves[i].node,
              (Origin){.definition = list.leaves[i].definition, .collectives = collectives});
    free(list.leaves);
}

static void forget_leaves(LeafList list)
{
    for (size_t i = 0; i < list.count; i++)
        store(list.leaves[i].node, (Origin){0});
    free(list.leaves);
}

void origins_forget_node(CUgraphNode node)
{
    LeafList list = {0};
    add_node(&list, node, node, NULL);
    forget_leaves(list);
    store(node, (Origin){0});
}

void origins_forget_graph(CUgraph graph)
{
    forget_leaves(origins_list(graph, NULL));
}
