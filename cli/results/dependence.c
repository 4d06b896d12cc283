#include "results/dependence.h"

#include "lines/code_line.h"
#include "results/source_tree.h"

#include <string.h>

#define ASSIGNMENTS " = := += -= *= /= %= &= |= ^= <<= >>= ++ -- "
#define ADDRESS_METHODS " data begin end cbegin cend get c_str ctypes "
#define ADDRESS_WRAPPERS " static_cast reinterpret_cast const_cast raw_pointer_cast byref "
#define PYTHON_DOWNLOADS " cpu numpy tolist get asnumpy to copy_to_host device_get "

typedef enum {
    CALL_UNKNOWN,
    CALL_USERS,
    CALL_CUDA,
    CALL_MESSAGE,
    CALL_SWAPS,
    CALL_HARMLESS,
    CALL_FILLS,   /* It writes through its first argument. */
    CALL_COPIES,  /* It writes through its third. */
    CALL_CHANGES, /* It changes the container that it is a method of. */
    CALL_GIVES_UP,
    CALL_END
} CallClass;

/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
static const char *const call_patterns[CALL_END] = {
    [CALL_CUDA] =
        "^(?!\\w*(GetError|LastError))cu(da|blas|blasLt|sparse|solver|dnn|fft|rand)?[A-Z]",
    [CALL_MESSAGE] =
        "(?i)^MPI_I?(s?send|recv|sendrecv|bcast|(all)?(reduce|gather)|scatter|alltoall)$",
    [CALL_SWAPS] = "^swap$",
    [CALL_HARMLESS] =
        "^(v?f?printf|f?puts|f?putc|putchar|perror|print|f?flush|f?open|f?close|f?write|"
        "cu(da)?(GetError\\w+|\\w+LastError)|set(w|precision|fill)|[mc]alloc|free|memcmp|str(len|n?"
        "cmp)|ato[if]|getenv|rand|"
        "(f?abs|f?max|f?min|sqrt|pow|exp|log(2|10)?|sin|cos|tanh?|floor|ceil|l?round|fmod)f?|"
        "is(nan|inf|finite|print|space|digit|close)|epsilon|accumulate|(min|max|minmax)_element|"
        "bool|char|int|long|float|double|size_t|u?int\\d+_t|vector|string|to_string|"
        "(static|reinterpret|const)_cast|size|empty|data|c?begin|c?end|c_str|at|front|back|"
        "len|str|repr|list|tuple|range|enumerate|zip|sorted|format|join|sum|mean|any|all|"
        "numpy|tolist|item|allclose|(array_)?equal|approx|info|debug|warning)$",
    [CALL_FILLS] = "^(mem(cpy|move|set)|strn?cpy|sn?printf|fread|fill(_n)?|sort|copyto)$",
    [CALL_COPIES] = "^copy(_n)?$",
    [CALL_CHANGES] = "^((push|emplace|pop)(_back|_front)?|insert|erase|clear|resize|reserve|assign|"
                     "append|extend)$",
    [CALL_GIVES_UP] = "^(_?exit|abort|assert\\w*|(ASSERT|EXPECT)_\\w+|\\w+(Error|_error))$",
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

/* Each call that downloads, and the argument that receives the values. */
static const struct {
    const char *pattern;
    guint argument;
} downloads[] = {{"^cu(da)?Memcpy(?!\\w*Batch)|^deep_copy$", 0},
                 {"^copy(_n)?$", 2},
                 {"^cublasGetVector", 4},
                 {"^cublasGetMatrix", 5}};

#define SHARED_ALLOCATION "^cu\\w*(Managed|[aA]llocHost|HostAlloc|HostRegister)(_v2)?$"

/* The graph has a few vertices for each symbol and for each node. An edge says that if its start
 * may differ from a GPU's run, so may its end. */
typedef enum {
    /* What is stored through a symbol also reaches those that it was copied from. */
    STORED_ELEMENTS,
    STORED_WHOLE,
    /* What it holds reaches only those that are copied from it. */
    ELEMENTS,
    VALUE
} SymbolPart;

typedef enum {
    RUNS,    /* How often the node runs differs. */
    OUTCOME, /* What it assigns or decides differs. */
    REST,    /* Whether its function goes on after it differs. */
    WORK     /* The CUDA work that it may do differs. */
} NodePart;

enum {
    GIVING_UP,
    SHARED_MEMORY,
    MESSAGES, /* One rank sends these to another, which runs the same source. */
    FIXED_VERTICES,
    PARTS = 4
};

typedef struct {
    GArray *edges;
    guint search; /* This search reached it last. */
} Vertex;

enum {
    DEFINITION_DEPTH = 4
};

/* The statement sets the variable as a whole. */
typedef struct {
    const Symbol *symbol;
    const Node *node;
} Assignment;

struct Dependence {
    GHashTable *paths, *binaries;
    SourceTree *tree;
    GRegex *calls[CALL_END], *downloads[G_N_ELEMENTS(downloads)], *shared_allocation;
    GArray *vertices;
    guint searches;
    GHashTable *getters;   /* These functions return a global, a member or a parameter. */
    GHashTable *receivers; /* A Node gives the vertex of what it would download. */
    GHashTable *reaches;   /* A Frame gives its Reach, and NULL gives shared memory's. */
    GArray *stores;        /* of Assignment */
    uint64_t *definitions; /* This is a hash of all that each symbol is set to. */
};

static guint of_symbol(const Symbol *symbol, SymbolPart part)
{
    return FIXED_VERTICES + PARTS * symbol->index + part;
}

static guint of_node(const Dependence *graph, const Node *node, NodePart part)
{
    return FIXED_VERTICES + PARTS * (graph->tree->symbols->len + node->index) + part;
}

static Vertex *vertex_at(const Dependence *graph, guint index)
{
    return &g_array_index(graph->vertices, Vertex, index);
}

static void add_edge(Dependence *graph, guint from, guint to)
{
    Vertex *vertex = vertex_at(graph, from);
    if (vertex->edges == NULL)
        vertex->edges = g_array_new(FALSE, FALSE, sizeof to);
    g_array_append_val(vertex->edges, to);
}

/* How a statement uses one of its tokens. */
typedef enum {
    USE_READ,
    USE_ADDRESS, /* Its elements are not read. */
    USE_NONE,
    USE_DOWNLOAD /* It is a method whose result is what the statement downloads. */
} Use;

/* The making of one node's edges. */
typedef struct {
    Dependence *graph;
    const Node *node;
    int length;
    Use *uses;
    guint runs, outcome, work;
    guint received; /* This is 0 until the node is seen to be able to download. */
    bool gives_up;
} Linker;

static const Token *token_at(const Linker *linker, int at)
{
    return node_token(linker->node, at);
}

static bool is_at(const Linker *linker, int at, const char *words)
{
    return token_is(token_at(linker, at), words);
}

static guint received(Linker *linker)
{
    Dependence *graph = linker->graph;
    if (linker->received == 0) {
        linker->received = graph->vertices->len;
        g_array_set_size(graph->vertices, linker->received + 1);
        g_hash_table_insert(graph->receivers, (void *)linker->node,
                            GUINT_TO_POINTER(linker->received));
    }
    return linker->received;
}

/* The variable whose memory an expression may point into. */
typedef struct {
    int at;
    const Symbol *symbol; /* This is NULL if there is none. */
    bool is_address;      /* The expression reads none of its elements. */
    bool takes_address;
} Root;

static Root root_of(const Linker *linker, int at, int end)
{
    bool takes_address = false, is_element = false;
    for (int close; at < end; at++) {
        if (is_at(linker, at, ADDRESS_WRAPPERS)) {
            while (at < end && !is_at(linker, at, " ( "))
                at++;
            end = MIN(end, token_at(linker, at)->partner);
        } else if (is_at(linker, at, " ( ") && (close = token_at(linker, at)->partner) + 1 < end &&
                   !is_at(linker, close + 1, " + - . -> [ ")) {
            at = close;
        } else if (is_at(linker, at, " & ")) {
            takes_address = true;
        } else if (is_at(linker, at, " * ")) {
            is_element = true;
        } else if (!is_at(linker, at, " ( ")) {
            break;
        }
    }
    Root root = {at, at < end ? token_at(linker, at)->symbol : NULL, .is_address = false};
    for (at++; root.symbol != NULL && at < end && !is_at(linker, at, " + - ) "); at++) {
        if (is_at(linker, at, " . -> ") && is_at(linker, at + 1, ADDRESS_METHODS) &&
            (linker->node->is_python || is_at(linker, at + 2, " ( "))) {
            at += is_at(linker, at + 2, " ( ") ? 3 : 1;
        } else if (is_at(linker, at, " . -> :: ")) {
            root = (Root){at + 1, token_at(linker, at + 1)->symbol, .is_address = false};
            is_element = false;
            at++;
        } else if (is_at(linker, at, " [ ") ||
                   (is_at(linker, at, " ( ") &&
                    g_hash_table_contains(linker->graph->getters, root.symbol))) {
            is_element |= is_at(linker, at, " [ ");
            at = token_at(linker, at)->partner;
        } else {
            root.symbol = NULL;
        }
    }
    root.takes_address = takes_address;
    root.is_address = root.symbol != NULL && (takes_address || !is_element);
    return root;
}

/* Returns the Root of each arm of a conditional expression, or else the expression's own. */
static GArray *roots_of(const Linker *linker, int start, int end)
{
    GArray *roots = g_array_new(FALSE, FALSE, sizeof(Root));
    for (int at = start; at <= end;
         at = at < end ? MAX(at, token_at(linker, at)->partner) + 1 : at + 1) {
        if (at < end && !is_at(linker, at, " ? : if else = "))
            continue;
        const Root root = root_of(linker, start, at);
        if (root.symbol != NULL && !is_at(linker, at, " ? else = "))
            g_array_append_val(roots, root);
        start = at + 1;
    }
    return roots;
}

static bool is_number(const Symbol *symbol)
{
    return symbol->is_declared && !symbol->may_point;
}

static void add_alias(Dependence *graph, const Symbol *copy, Root original)
{
    if (is_number(original.symbol) && !original.takes_address && !copy->is_reference)
        return;
    for (SymbolPart part = STORED_ELEMENTS; !is_number(copy) && part <= STORED_WHOLE; part++)
        add_edge(graph, of_symbol(copy, part), of_symbol(original.symbol, part));
    if (original.is_address)
        add_edge(graph, of_symbol(original.symbol, ELEMENTS), of_symbol(copy, ELEMENTS));
}

static void use_address(Linker *linker, Root root)
{
    if (root.is_address && linker->uses[root.at] == USE_READ)
        linker->uses[root.at] = USE_ADDRESS;
}

/* Whatever these tokens read reaches `to`. */
static void link_reads(Linker *linker, int at, int end, guint to)
{
    for (; at < MIN(end, linker->length); at++) {
        const Symbol *symbol = token_at(linker, at)->symbol;
        if (linker->uses[at] == USE_DOWNLOAD)
            add_edge(linker->graph, received(linker), to);
        else if (symbol != NULL && linker->uses[at] != USE_NONE)
            for (SymbolPart part = linker->uses[at] == USE_READ ? ELEMENTS : VALUE; part <= VALUE;
                 part++)
                add_edge(linker->graph, of_symbol(symbol, part), to);
    }
}

/* Returns the start of the chain of members, elements and calls that ends at `at`. */
static int chain_start(const Linker *linker, int at)
{
    for (;;) {
        at = MIN(at, token_at(linker, at)->partner);
        if (is_at(linker, at - 1, " . -> :: "))
            at -= 2;
        else if (is_at(linker, at, " ( [ ") &&
                 (token_at(linker, at - 1)->symbol != NULL || is_at(linker, at - 1, " ) ] ")))
            at--;
        else
            return MAX(at, 0);
    }
}

/* Returns the variable that a store to the expression that ends at `at` changes. */
static Root target_before(const Linker *linker, int at)
{
    const int last = at;
    while (is_at(linker, at, " ] ) ")) {
        const int open = token_at(linker, at)->partner;
        if (token_at(linker, open - 1)->symbol == NULL && !is_at(linker, open - 1, " ] ) ")) {
            Root inner = root_of(linker, open + 1, at);
            inner.is_address = false;
            return inner;
        }
        at = open - (is_at(linker, open, " ( ") && is_at(linker, open - 2, " . -> ") ? 3 : 1);
    }
    const Token *token = token_at(linker, at);
    const bool is_whole =
        token->is_declared || (at == last && !is_at(linker, chain_start(linker, at) - 1, " * "));
    return (Root){at, token_is(token, " auto ") ? NULL : token->symbol, .is_address = is_whole};
}

/* A store to memory that has no name here may be read by anything. */
static void link_store(Linker *linker, guint from, Root root, SymbolPart part)
{
    add_edge(linker->graph, from,
             root.symbol != NULL ? of_symbol(root.symbol, part) : linker->work);
}

static uint64_t shape_of(const Dependence *graph, const Node *node)
{
    uint64_t hash = node->kind;
    for (int at = 0; at < (int)node->tokens->len; at++) {
        const Token *token = node_token(node, at);
        const bool is_foreign_call = token->symbol != NULL && token->symbol->definitions == NULL &&
                                     !token->is_declared &&
                                     token_is(node_token(node, at + 1), " ( ");
        if (token->symbol == NULL || is_foreign_call)
            hash = hash_add_name(hash, token->text);
        else
            hash = hash_add(hash, graph->definitions[token->symbol->index]);
    }
    return hash;
}

static void link_target(Linker *linker, Root target, bool is_replaced)
{
    link_store(linker, linker->outcome, target,
               !target.is_address                                     ? STORED_ELEMENTS
               : target.symbol != NULL && target.symbol->is_reference ? STORED_WHOLE
                                                                      : VALUE);
    /* A library reads its own structures whole. */
    if (!linker->node->is_python && target.symbol != NULL && !target.symbol->is_declared &&
        is_at(linker, target.at - 1, " . -> ")) {
        const Root owner = {.symbol = token_at(linker, chain_start(linker, target.at))->symbol};
        link_store(linker, linker->outcome, owner, STORED_WHOLE);
    }
    if (target.symbol == NULL)
        return;
    if (is_replaced)
        linker->uses[target.at] = USE_NONE;
    if (target.is_address)
        g_array_append_val(linker->graph->stores, ((Assignment){target.symbol, linker->node}));
}

static void link_assignment(Linker *linker, int at)
{
    const int end = node_expression_end(linker->node, at + 1);
    const bool is_prefix = is_at(linker, at, " ++ -- ") &&
                           token_at(linker, at - 1)->symbol == NULL &&
                           !is_at(linker, at - 1, " ] ) ");
    Root target = is_prefix ? root_of(linker, at + 1, end) : target_before(linker, at - 1);
    const bool is_replaced = is_at(linker, at, " = := : in ");
    link_target(linker, target, is_replaced);
    g_autoptr(GArray) sources = roots_of(linker, at + 1, end);
    for (guint i = 0; is_replaced && target.symbol != NULL && i < sources->len; i++) {
        add_alias(linker->graph, target.symbol, g_array_index(sources, Root, i));
        if (is_at(linker, at, " = "))
            use_address(linker, g_array_index(sources, Root, i));
    }
    for (int comma = chain_start(linker, at - 1) - 1;
         linker->node->is_python && is_at(linker, comma, " , ");
         comma = chain_start(linker, comma - 1) - 1)
        link_target(linker, target_before(linker, comma - 1), is_replaced);
}

static void link_assignments(Linker *linker)
{
    const bool is_python = linker->node->is_python;
    bool is_in_for = false;
    for (int at = 0, depth = 0; at < linker->length; at++) {
        const Token *token = token_at(linker, at);
        depth += token_is(token, " ( [ { ") - token_is(token, " ) ] } ");
        is_in_for |= token_is(token, " for ");
        if (token->is_declared)
            link_target(linker, (Root){at, token->symbol, .is_address = true}, true);
        if (is_in_for && token_is(token, is_python ? " in " : " : ")) {
            is_in_for = false;
            link_assignment(linker, at);
        } else if (token_is(token, ASSIGNMENTS) &&
                   !(is_python && depth > 0 && *token->text == '=')) {
            link_assignment(linker, at);
        }
    }
}

typedef struct {
    CallClass class;
    int name, open, close;
    GArray *starts; /* Each argument starts at one of these, and one more follows the last. */
} Call;

static int argument_start(const Call *call, guint index)
{
    return g_array_index(call->starts, int, MIN(index, call->starts->len - 1));
}

static Root argument_root(const Linker *linker, const Call *call, guint index)
{
    return root_of(linker, argument_start(call, index), argument_start(call, index + 1) - 1);
}

static bool name_matches(const Linker *linker, const Call *call, const GRegex *regex)
{
    return g_regex_match(regex, token_at(linker, call->name)->text, 0, NULL);
}

static CallClass class_of(const Linker *linker, const Call *call)
{
    const Symbol *symbol = token_at(linker, call->name)->symbol;
    if (is_at(linker, call->name, " >>> "))
        return CALL_CUDA;
    if (g_str_has_prefix(token_at(linker, call->name)->text, "audit_"))
        return CALL_HARMLESS;
    if (symbol != NULL && symbol->definitions != NULL)
        return CALL_USERS;
    const int start = chain_start(linker, call->name);
    for (CallClass class = CALL_CUDA; class < CALL_END && !is_at(linker, start, " thrust ");
         class ++) {
        if (name_matches(linker, call, linker->graph->calls[class]))
            return class;
    }
    return is_at(linker, start, " np numpy math ") ? CALL_HARMLESS : CALL_UNKNOWN;
}

static void clear_call(void *call)
{
    g_array_unref(((Call *)call)->starts);
}

static GArray *calls_of(const Linker *linker)
{
    GArray *calls = g_array_new(FALSE, FALSE, sizeof(Call));
    g_array_set_clear_func(calls, clear_call);
    for (int open = 1; open < linker->length; open++) {
        if (!is_at(linker, open, " ( "))
            continue;
        /* A declaration with arguments calls its type's constructor. */
        int name = open - 1 - token_at(linker, open - 1)->is_declared;
        if (node_template_start(linker->node, name) > 0)
            name = node_template_start(linker->node, name) - 1;
        const bool is_pointers = is_at(linker, name, " ] ") ||
                                 (is_at(linker, name, " ) ") &&
                                  is_at(linker, token_at(linker, name)->partner + 1, " * "));
        if (token_at(linker, name)->symbol == NULL && !is_pointers && !is_at(linker, name, " >>> "))
            continue;
        Call call = {.name = name,
                     .open = open,
                     .close = token_at(linker, open)->partner,
                     .starts = g_array_new(FALSE, FALSE, sizeof(int))};
        int at = open + 1;
        for (; at < call.close; at = node_expression_end(linker->node, at) + 1)
            g_array_append_val(call.starts, at);
        g_array_append_val(call.starts, at);
        call.class = class_of(linker, &call);
        g_array_append_val(calls, call);
    }
    return calls;
}

static void note_download(Linker *linker, const Call *call)
{
    Dependence *graph = linker->graph;
    if (call->class == CALL_USERS)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(downloads); i++) {
        /* With fewer arguments, a structure holds the address. */
        const guint least = call->class == CALL_CUDA ? 3 : downloads[i].argument + 1;
        if (call->starts->len <= least || !name_matches(linker, call, graph->downloads[i]))
            continue;
        const Root root = argument_root(linker, call, downloads[i].argument);
        link_store(linker, received(linker), root, STORED_ELEMENTS);
        if (root.symbol != NULL)
            linker->uses[root.at] = USE_ADDRESS;
    }
    if (name_matches(linker, call, graph->shared_allocation))
        link_store(linker, SHARED_MEMORY, argument_root(linker, call, 0), STORED_ELEMENTS);
    if (linker->node->is_python && is_at(linker, call->name, PYTHON_DOWNLOADS))
        linker->uses[call->name] = USE_DOWNLOAD;
    for (int at = call->open; linker->uses[call->name] == USE_DOWNLOAD && at < call->close; at++) {
        if (is_at(linker, at, " out ") && is_at(linker, at + 1, " = "))
            add_edge(graph, received(linker), linker->work);
    }
}

static void link_users_call(Linker *linker, const Call *call, const Node *function)
{
    const GPtrArray *parameters = function->parameters;
    add_edge(linker->graph, linker->runs, of_node(linker->graph, function, OUTCOME));
    for (guint i = 0; i + 1 < call->starts->len; i++) {
        const int start = argument_start(call, i), end = argument_start(call, i + 1) - 1;
        const bool is_named = is_at(linker, start + 1, " = ") || is_at(linker, start, " * ");
        g_autoptr(GArray) roots = roots_of(linker, start, end);
        if (i >= parameters->len)
            link_reads(linker, start, end, of_node(linker->graph, function, OUTCOME));
        for (guint j = 0; j < parameters->len; j++) {
            if (j != MIN(i, parameters->len - 1) && !(is_named && linker->node->is_python))
                continue;
            link_reads(linker, start, end, of_symbol(parameters->pdata[j], VALUE));
            for (guint k = 0; k < roots->len; k++)
                add_alias(linker->graph, parameters->pdata[j], g_array_index(roots, Root, k));
        }
    }
}

static void link_message(Linker *linker, const Call *call)
{
    g_autofree char *name = g_ascii_strdown(token_at(linker, call->name)->text, -1);
    const bool sends = strstr(name, "send") != NULL, receives = strstr(name, "recv") != NULL;
    const guint from = sends || receives ? MESSAGES : linker->outcome;
    const guint target = receives                         ? (sends ? 5 : 0)
                         : strstr(name, "reduce") != NULL ? 1
                         : strstr(name, "bcast") != NULL  ? 0
                                                          : 3;
    if (sends || !receives)
        link_reads(linker, call->open, argument_start(call, 1), from);
    if (receives || !sends)
        link_store(linker, from, argument_root(linker, call, target), STORED_ELEMENTS);
    /* The library may copy a device's buffers. */
    add_edge(linker->graph, linker->runs, linker->work);
    for (guint i = 1; i + 1 < call->starts->len; i++) {
        if (i != target)
            link_reads(linker, argument_start(call, i), argument_start(call, i + 1), linker->work);
    }
}

static void link_swap(Linker *linker, const Call *call)
{
    const Root first = argument_root(linker, call, 0);
    const Root second = is_at(linker, call->name - 1, " . -> ")
                            ? target_before(linker, call->name - 2)
                            : argument_root(linker, call, 1);
    link_target(linker, first, false);
    link_target(linker, second, false);
    if (first.symbol != NULL && second.symbol != NULL) {
        add_alias(linker->graph, first.symbol, second);
        add_alias(linker->graph, second.symbol, first);
    }
}

static void link_call(Linker *linker, const Call *call)
{
    const Symbol *symbol = token_at(linker, call->name)->symbol;
    const int start = is_at(linker, call->name, " >>> ") ? 0 : chain_start(linker, call->name);
    switch (call->class) {
    case CALL_USERS:
        for (guint i = 0; i < symbol->definitions->len; i++) {
            const Node *function = symbol->definitions->pdata[i];
            link_users_call(linker, call, function);
            link_reads(linker, start, call->name, of_node(linker->graph, function, OUTCOME));
        }
        break;
    case CALL_MESSAGE:
        link_message(linker, call);
        break;
    case CALL_SWAPS:
        link_swap(linker, call);
        break;
    case CALL_FILLS:
    case CALL_COPIES:
        link_store(linker, linker->outcome,
                   argument_root(linker, call, call->class == CALL_COPIES ? 2 : 0),
                   STORED_ELEMENTS);
        break;
    case CALL_CHANGES:
        link_store(linker, linker->outcome, target_before(linker, call->name - 2), STORED_WHOLE);
        break;
    case CALL_GIVES_UP:
        linker->gives_up = true;
        if (is_at(linker, call->name, " exit _exit ") &&
            is_at(linker, call->open + 1, " 0 EXIT_SUCCESS ) "))
            add_edge(linker->graph, linker->runs, linker->work);
        break;
    case CALL_UNKNOWN:
    case CALL_CUDA:
        add_edge(linker->graph, linker->runs, linker->work);
        link_reads(linker, start, call->name + (linker->uses[call->name] != USE_DOWNLOAD),
                   linker->work);
        link_reads(linker, call->open, call->close, linker->work);
        break;
    default:
        break;
    }
}

/* A length, or a test for NULL, reads no element. */
static void note_addresses(Linker *linker)
{
    for (int at = 0; at < linker->length; at++) {
        if ((is_at(linker, at + 1, " . -> ") && is_at(linker, at + 2, " size empty shape ")) ||
            (is_at(linker, at + 1, " == != ") && is_at(linker, at + 2, " NULL nullptr ")))
            use_address(linker, (Root){at, .is_address = true});
        if (!is_at(linker, at, " sizeof "))
            continue;
        const int first = at + 1 + is_at(linker, at + 1, " * ");
        for (int i = first; i <= token_at(linker, first)->partner; i++)
            linker->uses[i] = USE_NONE;
    }
}

static void note_address_arguments(Linker *linker, const Call *call)
{
    const bool takes_all =
        call->class == CALL_USERS || call->class == CALL_CUDA || call->class == CALL_SWAPS;
    const guint count = takes_all ? call->starts->len - 1 : call->class == CALL_FILLS;
    for (guint i = 0; i < count; i++) {
        g_autoptr(GArray) roots =
            roots_of(linker, argument_start(call, i), argument_start(call, i + 1) - 1);
        for (guint j = 0; j < roots->len; j++)
            use_address(linker, g_array_index(roots, Root, j));
    }
}

static void link_return(Linker *linker, const Node *function)
{
    const Token *last = token_at(linker, linker->length - 1);
    if (function->is_main)
        linker->gives_up = true;
    else
        add_edge(linker->graph, linker->outcome,
                 function->name != NULL ? of_symbol(function->name, VALUE)
                                        : of_node(linker->graph, function->parent, RUNS));
    if (!function->is_main ||
        !(token_is(last, " EXIT_FAILURE ") || (*last->text >= '1' && *last->text <= '9')))
        add_edge(linker->graph, linker->runs, of_node(linker->graph, linker->node, REST));
}

static void link_jump(Linker *linker)
{
    Dependence *graph = linker->graph;
    const Node *node = linker->node, *around = node->parent;
    if (is_at(linker, 0, " return yield ") && node->function != NULL) {
        link_return(linker, node->function);
    } else if (is_at(linker, 0, " break continue goto ")) {
        while (around != NULL && around->kind != NODE_FUNCTION &&
               (is_at(linker, 0, " goto ") ||
                (around->kind != NODE_LOOP &&
                 !(is_at(linker, 0, " break ") && token_is(node_token(around, 0), " switch ")))))
            around = around->parent;
        /* One that leaves a macro may leave anything. */
        add_edge(graph, linker->runs,
                 around != NULL && token_at(linker, 0)->line > 0 ? of_node(graph, around, OUTCOME)
                                                                 : linker->work);
    } else if (is_at(linker, 0, " throw raise assert ")) {
        linker->gives_up = true;
        if (graph->tree->catches && !is_at(linker, 0, " assert "))
            add_edge(graph, linker->runs, linker->work);
    }
}

/* In Python any operator, attribute or index may be a tensor's. */
static void link_python_operators(Linker *linker)
{
    const bool is_report = linker->gives_up || g_str_has_prefix(token_at(linker, 0)->text, "log");
    for (int at = 0; !is_report && at < linker->length; at++) {
        if (is_at(linker, at, ASSIGNMENTS ". [ "))
            add_edge(linker->graph, linker->runs, linker->work);
        if (is_at(linker, at, " [ ") && chain_start(linker, at) < at)
            link_reads(linker, at, token_at(linker, at)->partner, linker->work);
    }
}

/* A constructor, a callback or a macro may run with no brackets after its name. And a macro's
 * result is whatever it reads, though its caller has seen to the values of its arguments. */
static void link_implicit_calls(Linker *linker)
{
    const Node *function = linker->node->function;
    for (int at = 0; at < linker->length; at++) {
        const Symbol *symbol = token_at(linker, at)->symbol;
        if (symbol == NULL || token_at(linker, at)->is_declared)
            continue;
        const bool is_implicit = symbol->definitions != NULL && !is_at(linker, at + 1, " ( ");
        for (guint i = 0; is_implicit && i < symbol->definitions->len; i++)
            add_edge(linker->graph, linker->runs,
                     of_node(linker->graph, symbol->definitions->pdata[i], OUTCOME));
        if (token_at(linker, at)->line > 0 || function == NULL || function->name == NULL)
            continue;
        if (!symbol->is_local)
            link_reads(linker, at, at + 1, of_symbol(function->name, VALUE));
        else if (linker->uses[at] == USE_READ)
            add_edge(linker->graph, of_symbol(symbol, ELEMENTS), of_symbol(function->name, VALUE));
    }
}

static void link_control(Dependence *graph, const Node *node)
{
    const guint runs = of_node(graph, node, RUNS), rest = of_node(graph, node, REST);
    const Node *parent = node->parent;
    add_edge(graph, runs, of_node(graph, node, OUTCOME));
    if (parent == NULL)
        return;
    add_edge(graph, of_node(graph, parent, OUTCOME), runs);
    if (node->next != NULL) {
        add_edge(graph, rest, of_node(graph, node->next, RUNS));
        add_edge(graph, rest, of_node(graph, node->next, REST));
    } else if (parent->kind != NODE_FUNCTION) {
        add_edge(graph, rest, of_node(graph, parent, REST));
        if (parent->kind == NODE_LOOP)
            add_edge(graph, rest, of_node(graph, parent, OUTCOME));
    }
}

/* A library's function may deliver what it downloads through its result or through any argument.
 */
static void guess_download(Linker *linker, const GArray *calls)
{
    const bool is_known = linker->received != 0;
    for (guint i = 0; !is_known && i < calls->len; i++) {
        const Call *call = &g_array_index(calls, Call, i);
        if (call->class == CALL_UNKNOWN) {
            add_edge(linker->graph, received(linker), linker->outcome);
            add_edge(linker->graph, received(linker), linker->work);
            for (guint j = 0; j + 1 < call->starts->len; j++)
                link_store(linker, received(linker), argument_root(linker, call, j),
                           STORED_ELEMENTS);
        }
    }
    /* This is how a host's vector takes a device's. */
    const int equals = linker->length - 2;
    if (!is_known && is_at(linker, equals, " = ") && token_at(linker, equals + 1)->symbol != NULL)
        link_store(linker, received(linker), target_before(linker, equals - 1), STORED_ELEMENTS);
}

/* Says whether the arguments reach the call's result only through its function's statements. */
static bool is_followed(const Linker *linker, const Call *call)
{
    if (call->class != CALL_USERS || is_at(linker, call->name - 1, " . -> :: new ") ||
        token_at(linker, call->open - 1)->is_declared)
        return false;
    const GPtrArray *definitions = token_at(linker, call->name)->symbol->definitions;
    for (guint i = 0; i < definitions->len; i++) {
        const Node *function = definitions->pdata[i], *last = function->last_child;
        if (last == NULL || !token_is(node_token(last, 0), " return ") ||
            function->parameters->len + 1 != call->starts->len)
            return false;
    }
    return true;
}

static void link_outcome(Linker *linker, const GArray *calls)
{
    int at = 0;
    for (guint i = 0; i < calls->len; i++) {
        const Call *call = &g_array_index(calls, Call, i);
        if (call->open >= at && is_followed(linker, call)) {
            link_reads(linker, at, call->open, linker->outcome);
            at = call->close;
        }
    }
    link_reads(linker, at, linker->length, linker->outcome);
}

static void link_node(Dependence *graph, const Node *node)
{
    g_autofree Use *uses = g_new0(Use, node->tokens->len + 1);
    Linker linker = {graph,
                     node,
                     (int)node->tokens->len,
                     uses,
                     of_node(graph, node, RUNS),
                     .outcome = of_node(graph, node, OUTCOME),
                     .work = of_node(graph, node, WORK)};
    g_autoptr(GArray) calls = calls_of(&linker);
    note_addresses(&linker);
    link_assignments(&linker);
    for (guint i = 0; i < calls->len; i++) {
        const Call *call = &g_array_index(calls, Call, i);
        note_download(&linker, call);
        note_address_arguments(&linker, call);
    }
    for (guint i = 0; i < calls->len; i++)
        link_call(&linker, &g_array_index(calls, Call, i));
    link_jump(&linker);
    link_implicit_calls(&linker);
    link_outcome(&linker, calls);
    if (linker.gives_up)
        add_edge(graph, linker.outcome, GIVING_UP);
    if (node->is_python)
        link_python_operators(&linker);
    bool decides_on_itself = node->kind == NODE_LOOP;
    for (int at = 1; at < linker.length; at++)
        decides_on_itself |= is_at(&linker, at, " ? && || and or if for ");
    if (decides_on_itself)
        add_edge(graph, linker.outcome, linker.runs);
    guess_download(&linker, calls);
}

static void note_getter(Dependence *graph, const Node *node)
{
    const Linker linker = {graph, node, .length = (int)node->tokens->len};
    if (!is_at(&linker, 0, " return ") || node->function == NULL || node->function->name == NULL)
        return;
    const Root root = root_of(&linker, 1, linker.length);
    if (root.is_address && (!root.symbol->is_local ||
                            g_ptr_array_find(node->function->parameters, root.symbol, NULL))) {
        g_hash_table_add(graph->getters, node->function->name);
        add_alias(graph, node->function->name, root);
    }
}

static bool is_prototype(const Node *node)
{
    int at = 0;
    while (at < (int)node->tokens->len && !token_is(node_token(node, at), " ( = "))
        at++;
    return !node->is_python && node->function == NULL && token_is(node_token(node, at), " ( ");
}

static GRegex *compile(const char *pattern)
{
    return pattern != NULL ? g_regex_new(pattern, G_REGEX_RAW, 0, NULL) : NULL;
}

/* Each round takes in what the values of the round before were computed from. */
static void hash_definitions(Dependence *graph)
{
    const guint count = graph->tree->symbols->len + 1;
    graph->definitions = g_new0(uint64_t, count);
    for (int round = 0; round < DEFINITION_DEPTH; round++) {
        uint64_t *deeper = g_new0(uint64_t, count);
        for (guint i = 0; i < graph->stores->len; i++) {
            const Assignment *store = &g_array_index(graph->stores, Assignment, i);
            deeper[store->symbol->index] += shape_of(graph, store->node);
        }
        g_free(graph->definitions);
        graph->definitions = deeper;
    }
}

static void build(Dependence *graph)
{
    SourceTree *tree = graph->tree = source_tree_new(graph->paths, graph->binaries);
    for (CallClass class = 0; class < CALL_END; class ++)
        graph->calls[class] = compile(call_patterns[class]);
    for (size_t i = 0; i < G_N_ELEMENTS(downloads); i++)
        graph->downloads[i] = compile(downloads[i].pattern);
    graph->shared_allocation = compile(SHARED_ALLOCATION);
    g_array_set_size(graph->vertices,
                     FIXED_VERTICES + PARTS * (tree->symbols->len + tree->nodes->len));
    for (guint i = 0; i < tree->symbols->len; i++) {
        const Symbol *symbol = tree->symbols->pdata[i];
        add_edge(graph, of_symbol(symbol, STORED_ELEMENTS), of_symbol(symbol, ELEMENTS));
        add_edge(graph, of_symbol(symbol, STORED_WHOLE), of_symbol(symbol, VALUE));
    }
    for (guint i = 0; i < tree->nodes->len; i++)
        note_getter(graph, tree->nodes->pdata[i]);
    for (guint i = 0; i < tree->nodes->len; i++) {
        const Node *node = tree->nodes->pdata[i];
        link_control(graph, node);
        if (node->kind != NODE_FUNCTION && !is_prototype(node))
            link_node(graph, node);
    }
    hash_definitions(graph);
}

static void clear_vertex(void *vertex)
{
    g_clear_pointer(&((Vertex *)vertex)->edges, g_array_unref);
}

Dependence *dependence_new(void)
{
    Dependence *graph = g_new(Dependence, 1);
    *graph = (Dependence){.paths = g_hash_table_new(g_str_hash, g_str_equal),
                          .binaries = g_hash_table_new(g_str_hash, g_str_equal),
                          .vertices = g_array_new(FALSE, TRUE, sizeof(Vertex)),
                          .stores = g_array_new(FALSE, FALSE, sizeof(Assignment)),
                          .getters = g_hash_table_new(NULL, NULL),
                          .receivers = g_hash_table_new(NULL, NULL),
                          .reaches = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_array_set_clear_func(graph->vertices, clear_vertex);
    return graph;
}

void dependence_free(Dependence *graph)
{
    for (CallClass class = 0; class < CALL_END; class ++)
        g_clear_pointer(&graph->calls[class], g_regex_unref);
    for (size_t i = 0; i < G_N_ELEMENTS(downloads); i++)
        g_clear_pointer(&graph->downloads[i], g_regex_unref);
    g_clear_pointer(&graph->shared_allocation, g_regex_unref);
    g_clear_pointer(&graph->tree, source_tree_free);
    g_free(graph->definitions);
    g_array_unref(graph->stores);
    g_hash_table_unref(graph->reaches);
    g_hash_table_unref(graph->receivers);
    g_hash_table_unref(graph->getters);
    g_array_unref(graph->vertices);
    g_hash_table_unref(graph->binaries);
    g_hash_table_unref(graph->paths);
    g_free(graph);
}

void dependence_add_frame(Dependence *graph, const Frame *frame)
{
    if (frame == NULL || frame->source_path == NULL)
        return;
    g_hash_table_add(graph->paths, (void *)frame->source_path);
    if (frame->module != NULL)
        g_hash_table_add(graph->binaries, (void *)frame->module);
}

/* Returns NULL unless the vertex is this part of a node. */
static const Node *node_at(const Dependence *graph, guint index, NodePart part)
{
    const guint first = FIXED_VERTICES + PARTS * graph->tree->symbols->len;
    const GPtrArray *nodes = graph->tree->nodes;
    return index >= first && (index - first) / PARTS < nodes->len && (index - first) % PARTS == part
               ? nodes->pdata[(index - first) / PARTS]
               : NULL;
}

/* A statement whose outcome nothing takes up, such as one that prints, is no part of the digest. */
static uint64_t digest_part(const Dependence *graph, guint index)
{
    const Node *node = node_at(graph, index, OUTCOME);
    if (node == NULL)
        return 0;
    const bool has_effect = vertex_at(graph, index)->edges != NULL ||
                            vertex_at(graph, of_node(graph, node, RUNS))->edges->len > 1;
    return has_effect && node->kind != NODE_FUNCTION && node->tokens->len > 0
               ? shape_of(graph, node)
               : 0;
}

/* Adds each vertex that `queue` leads to. */
static Reach search(Dependence *graph, GArray *queue)
{
    const guint mark = ++graph->searches;
    uint64_t digest = 0;
    const Node *work = NULL;
    for (guint i = 0; i < queue->len; i++) {
        const guint index = g_array_index(queue, guint, i);
        Vertex *vertex = vertex_at(graph, index);
        if (vertex->search == mark)
            continue;
        vertex->search = mark;
        digest += digest_part(graph, index);
        work = work != NULL ? work : node_at(graph, index, WORK);
        if (vertex->edges != NULL)
            g_array_append_vals(queue, vertex->edges->data, vertex->edges->len);
    }
    return (Reach){.digest = queue->len > 0 ? (uint32_t)digest | 1 : 0,
                   .is_checked = vertex_at(graph, GIVING_UP)->search == mark,
                   .steers = work != NULL,
                   .file = work != NULL ? work->file : NULL,
                   .line = work != NULL ? node_token(work, 0)->line : 0};
}

static void add_receivers(const Dependence *graph, const Frame *frame, GArray *queue)
{
    const GPtrArray *nodes = source_tree_file(graph->tree, frame->source_path);
    for (guint i = 0; nodes != NULL && i < nodes->len; i++) {
        const Node *node = nodes->pdata[i];
        const guint vertex = GPOINTER_TO_UINT(g_hash_table_lookup(graph->receivers, node));
        if (vertex != 0 && node_token(node, 0)->line <= frame->line &&
            frame->line <= node_token(node, (int)node->tokens->len - 1)->line)
            g_array_append_val(queue, vertex);
    }
}

static Reach reach_of(Dependence *graph, const Frame *frame)
{
    if (graph->tree == NULL)
        build(graph);
    if (!g_hash_table_contains(graph->reaches, frame)) {
        g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(guint));
        const guint shared = SHARED_MEMORY;
        if (frame != NULL)
            add_receivers(graph, frame, queue);
        else if (vertex_at(graph, shared)->edges != NULL)
            g_array_append_val(queue, shared);
        const Reach reach = search(graph, queue);
        g_hash_table_insert(graph->reaches, (void *)frame, g_memdup2(&reach, sizeof reach));
    }
    return *(const Reach *)g_hash_table_lookup(graph->reaches, frame);
}

Reach dependence_of_download(Dependence *graph, const Frame *frame)
{
    return frame != NULL && frame->source_path != NULL ? reach_of(graph, frame) : (Reach){0};
}

Reach dependence_of_shared_memory(Dependence *graph)
{
    return reach_of(graph, NULL);
}
