#include "results/dependence.h"

#include "lines/code_line.h"
#include "results/flow_graph.h"

enum {
    DEFINITION_DEPTH = 4
};

struct Dependence {
    GHashTable *paths, *binaries;
    FlowGraph *graph;
    guint searches;
    GHashTable *reaches;   /* A hash of a download's frames gives its Reach. */
    uint64_t *definitions; /* This is a hash of all that each symbol is set to. */
};

Dependence *dependence_new(void)
{
    Dependence *dependence = g_new(Dependence, 1);
    *dependence =
        (Dependence){.paths = g_hash_table_new(g_str_hash, g_str_equal),
                     .binaries = g_hash_table_new(g_str_hash, g_str_equal),
                     .reaches = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free)};
    return dependence;
}

void dependence_free(Dependence *dependence)
{
    g_clear_pointer(&dependence->graph, flow_graph_free);
    g_free(dependence->definitions);
    g_hash_table_unref(dependence->reaches);
    g_hash_table_unref(dependence->binaries);
    g_hash_table_unref(dependence->paths);
    g_free(dependence);
}

void dependence_add_frame(Dependence *dependence, const Frame *frame)
{
    if (frame == NULL || frame->source_path == NULL)
        return;
    g_hash_table_add(dependence->paths, (void *)frame->source_path);
    if (frame->module != NULL)
        g_hash_table_add(dependence->binaries, (void *)frame->module);
}

static uint64_t shape_of(const Dependence *dependence, const Node *node)
{
    uint64_t hash = node->kind;
    for (int at = 0; at < (int)node->tokens->len; at++) {
        const Token *token = node_token(node, at);
        const bool is_foreign_call = token->symbol != NULL && token->symbol->definitions == NULL &&
                                     !token->is_declared && node_has(node, at + 1, " ( ");
        if (token->symbol == NULL || is_foreign_call)
            hash = hash_add_name(hash, token->text);
        else
            hash = hash_add(hash, dependence->definitions[token->symbol->index]);
    }
    return hash;
}

/* Each round takes in what the values of the round before were computed from. */
static void hash_definitions(Dependence *dependence)
{
    const guint count = dependence->graph->tree->symbols->len + 1;
    dependence->definitions = g_new0(uint64_t, count);
    for (int round = 0; round < DEFINITION_DEPTH; round++) {
        uint64_t *deeper = g_new0(uint64_t, count);
        for (guint i = 0; i < dependence->graph->stores->len; i++) {
            const Assignment *store = &g_array_index(dependence->graph->stores, Assignment, i);
            deeper[store->symbol->index] += shape_of(dependence, store->node);
        }
        g_free(dependence->definitions);
        dependence->definitions = deeper;
    }
}

/* Returns NULL unless the vertex is this part of a node. */
static const Node *node_at(const FlowGraph *graph, guint index, NodePart part)
{
    const guint first = FIXED_VERTICES + PARTS * graph->tree->symbols->len;
    const GPtrArray *nodes = graph->tree->nodes;
    return index >= first && (index - first) / PARTS < nodes->len && (index - first) % PARTS == part
               ? nodes->pdata[(index - first) / PARTS]
               : NULL;
}

/* Returns NULL unless the vertex is a part of a symbol. */
static const Symbol *symbol_at(const FlowGraph *graph, guint index)
{
    const GPtrArray *symbols = graph->tree->symbols;
    return index >= FIXED_VERTICES && (index - FIXED_VERTICES) / PARTS < symbols->len
               ? symbols->pdata[(index - FIXED_VERTICES) / PARTS]
               : NULL;
}

/* A statement whose outcome nothing takes up, such as one that prints, is no part of the digest. */
static uint64_t digest_part(const Dependence *dependence, guint index)
{
    const FlowGraph *graph = dependence->graph;
    const Node *node = node_at(graph, index, OUTCOME);
    if (node == NULL)
        return 0;
    const bool has_effect = vertex_at(graph, index)->edges != NULL ||
                            vertex_at(graph, of_node(graph, node, RUNS))->edges->len > 1;
    return has_effect && node->kind != NODE_FUNCTION && node->tokens->len > 0
               ? shape_of(dependence, node)
               : 0;
}

/* A function on the download's stack. It hands the values only to the caller on that stack, until
 * they are seen to get into another of its calls. */
typedef struct {
    const Node *function;
    GPtrArray *callers; /* These Nodes are on the caller's line. */
    GArray *withheld;   /* These vertices are reached through its other callers. */
    bool is_reentered;
} Activation;

typedef struct {
    const FlowGraph *graph;
    GArray *queue;
    GArray *stack; /* of Activation */
} Search;

static void clear_activation(void *activation)
{
    g_ptr_array_unref(((Activation *)activation)->callers);
    g_array_unref(((Activation *)activation)->withheld);
}

static bool is_within(const Node *node, const Node *function)
{
    while (node != NULL && node != function)
        node = node->function;
    return node != NULL;
}

static bool hands_back(const Node *function, const Symbol *symbol)
{
    return symbol == function->name || is_parameter(function, symbol);
}

/* Says whether the symbol can hold a value from another call of the function at this depth. */
static bool outlives_call(const Search *search, guint depth, const Symbol *symbol)
{
    const Activation *active = &g_array_index(search->stack, Activation, depth);
    if (symbol == NULL || (depth > 0 && hands_back(active[-1].function, symbol)))
        return false;
    return !symbol->is_local || !is_within(symbol->scope, active->function);
}

/* Another call of this function may come through other calls of those that called it. */
static void reenter(Search *search, guint depth)
{
    for (; depth < search->stack->len; depth++) {
        Activation *active = &g_array_index(search->stack, Activation, depth);
        if (!active->is_reentered)
            g_array_append_vals(search->queue, active->withheld->data, active->withheld->len);
        active->is_reentered = true;
    }
}

static void follow(Search *search, guint from, Edge edge)
{
    const FlowGraph *graph = search->graph;
    const Symbol *source = symbol_at(graph, from);
    GArray *destination = search->queue;
    for (guint i = 0; edge.cause != NULL && i < search->stack->len; i++) {
        Activation *active = &g_array_index(search->stack, Activation, i);
        const Node *function = active->function;
        if (active->is_reentered || g_ptr_array_find(active->callers, edge.cause, NULL))
            continue;
        const bool is_inside = is_within(edge.cause, function);
        const bool reenters = is_inside ? outlives_call(search, i, source)
                                        : is_parameter(function, symbol_at(graph, edge.to)) ||
                                              edge.to == of_node(graph, function, OUTCOME);
        if (!is_inside && hands_back(function, source))
            destination = active->withheld;
        else if (reenters)
            reenter(search, i);
    }
    g_array_append_val(destination, edge.to);
}

/* Adds each vertex that the queue leads to. */
static Reach run_search(Dependence *dependence, Search *search)
{
    const FlowGraph *graph = search->graph;
    const guint mark = ++dependence->searches;
    uint64_t digest = 0;
    const Node *work = NULL;
    bool is_followed = search->queue->len > 0;
    for (guint i = 0; i < search->queue->len; i++) {
        const guint index = g_array_index(search->queue, guint, i);
        Vertex *vertex = vertex_at(graph, index);
        if (vertex->search == mark)
            continue;
        vertex->search = mark;
        digest += digest_part(dependence, index);
        work = work != NULL ? work : node_at(graph, index, WORK);
        /* Source that was not read may use any global, member or function. */
        const Symbol *symbol = symbol_at(graph, index);
        is_followed &= symbol == NULL || symbol->is_local || !graph->tree->is_partial;
        for (guint j = 0; vertex->edges != NULL && j < vertex->edges->len; j++)
            follow(search, index, g_array_index(vertex->edges, Edge, j));
    }
    return (Reach){.digest = is_followed ? (uint32_t)digest | 1 : 0,
                   .is_checked = vertex_at(graph, GIVING_UP)->search == mark,
                   .steers = work != NULL,
                   .file = work != NULL ? work->file : NULL,
                   .line = work != NULL ? node_token(work, 0)->line : 0};
}

/* Returns the Nodes on a frame's line, for the caller to free. */
static GPtrArray *nodes_at(const FlowGraph *graph, const Frame *frame)
{
    GPtrArray *found = g_ptr_array_new();
    const GPtrArray *nodes = frame != NULL && frame->source_path != NULL
                                 ? source_tree_file(graph->tree, frame->source_path)
                                 : NULL;
    for (guint i = 0; nodes != NULL && i < nodes->len; i++) {
        Node *node = nodes->pdata[i];
        if (node->kind != NODE_FUNCTION && node_token(node, 0)->line <= frame->line &&
            frame->line <= node_token(node, (int)node->tokens->len - 1)->line)
            g_ptr_array_add(found, node);
    }
    return found;
}

/* Returns the function of one of `callees` that one of `callers` calls by name, or NULL. */
static const Node *called_function(const GPtrArray *callees, const GPtrArray *callers)
{
    for (guint i = 0; i < callees->len; i++) {
        const Node *function = ((const Node *)callees->pdata[i])->function;
        for (guint j = 0; function != NULL && function->name != NULL && j < callers->len; j++) {
            const Node *caller = callers->pdata[j];
            for (int at = 0; at < (int)caller->tokens->len; at++) {
                if (node_token(caller, at)->symbol == function->name)
                    return function;
            }
        }
    }
    return NULL;
}

static void start_at_download(Search *search, const GPtrArray *frames)
{
    g_autoptr(GPtrArray) first = nodes_at(search->graph, frames->pdata[0]);
    for (guint i = 0; i < first->len; i++) {
        const guint vertex =
            GPOINTER_TO_UINT(g_hash_table_lookup(search->graph->receivers, first->pdata[i]));
        if (vertex != 0)
            g_array_append_val(search->queue, vertex);
    }
    const GPtrArray *callees = first;
    for (guint depth = 1; depth < frames->len; depth++) {
        g_autoptr(GPtrArray) callers = nodes_at(search->graph, frames->pdata[depth]);
        const Node *function = called_function(callees, callers);
        if (function == NULL)
            return;
        /* A function that is on the stack twice has more than one caller there. */
        for (guint i = 0; i < search->stack->len; i++) {
            if (g_array_index(search->stack, Activation, i).function == function) {
                g_array_set_size(search->stack, 0);
                return;
            }
        }
        const Activation active = {function, g_ptr_array_ref(callers),
                                   .withheld = g_array_new(FALSE, FALSE, sizeof(guint))};
        g_array_append_val(search->stack, active);
        callees = callers;
    }
}

Reach dependence_reach(Dependence *dependence, const GPtrArray *frames)
{
    if (dependence->graph == NULL) {
        dependence->graph =
            flow_graph_new(source_tree_new(dependence->paths, dependence->binaries));
        hash_definitions(dependence);
    }
    uint64_t key = 0;
    for (guint i = 0; i < frames->len; i++)
        key = hash_add(key, (uintptr_t)frames->pdata[i]);
    if (!g_hash_table_contains(dependence->reaches, &key)) {
        g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(guint));
        g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(Activation));
        g_array_set_clear_func(stack, clear_activation);
        Search search = {dependence->graph, queue, stack};
        const guint shared = SHARED_MEMORY;
        if (frames->len > 0)
            start_at_download(&search, frames);
        else if (vertex_at(search.graph, shared)->edges != NULL)
            g_array_append_val(queue, shared);
        const Reach reach = run_search(dependence, &search);
        g_hash_table_insert(dependence->reaches, g_memdup2(&key, sizeof key),
                            g_memdup2(&reach, sizeof reach));
    }
    return *(const Reach *)g_hash_table_lookup(dependence->reaches, &key);
}
