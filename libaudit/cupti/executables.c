#include "executables.h"

#include "nodes.h"
#include "recorder/key_map.h"
#include "recorder/recorder.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct {
    KeyRange handle;
    ExecutableNode *nodes; /* These are in the order of their originals. */
    size_t node_count;
    /* The rest is worked out from the nodes at the first launch after a change. */
    bool is_current;
    bool has_condition;
    ActivityRecord *work;
    size_t work_count;
} Executable;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static KeyMap executables = {.value_bytes = sizeof(Executable)};

static Executable *find(CUgraphExec handle)
{
    return key_map_find(&executables, single_key((uintptr_t)handle));
}

static int by_original(const void *left, const void *right)
{
    const ExecutableNode *a = left, *b = right;
    return (a->original_id > b->original_id) - (a->original_id < b->original_id);
}

static ExecutableNode *find_node(const Executable *executable, uint64_t original_id)
{
    if (executable == NULL || executable->node_count == 0)
        return NULL;
    return bsearch(&(ExecutableNode){.original_id = original_id}, executable->nodes,
                   executable->node_count, sizeof(ExecutableNode), by_original);
}

void executables_remove(CUgraphExec handle)
{
    pthread_mutex_lock(&lock);
    const Executable *executable = find(handle);
    if (executable != NULL) {
        free(executable->nodes);
        free(executable->work);
        key_map_remove(&executables, executable->handle);
    }
    pthread_mutex_unlock(&lock);
}

void executables_add(CUgraphExec handle, ExecutableNode *nodes, size_t count)
{
    executables_remove(handle);
    if (count > 0)
        qsort(nodes, count, sizeof *nodes, by_original);
    pthread_mutex_lock(&lock);
    Executable *executable = key_map_obtain(&executables, single_key((uintptr_t)handle));
    if (executable != NULL)
        *executable = (Executable){executable->handle, .nodes = nodes, .node_count = count};
    else
        free(nodes);
    pthread_mutex_unlock(&lock);
}

uint64_t executables_node(CUgraphExec handle, uint64_t original_id)
{
    pthread_mutex_lock(&lock);
    const ExecutableNode *node = find_node(find(handle), original_id);
    const uint64_t id = node != NULL ? node->id : 0;
    pthread_mutex_unlock(&lock);
    return id;
}

void executables_enable_node(CUgraphExec handle, uint64_t original_id, bool enabled)
{
    pthread_mutex_lock(&lock);
    ExecutableNode *node = find_node(find(handle), original_id);
    if (node != NULL)
        node->is_disabled = !enabled;
    pthread_mutex_unlock(&lock);
    executables_note_change(handle);
}

void executables_note_change(CUgraphExec handle)
{
    pthread_mutex_lock(&lock);
    Executable *executable = find(handle);
    if (executable != NULL)
        executable->is_current = false;
    pthread_mutex_unlock(&lock);
}

/* Returns NULL for an executable that was not seen being made, and when out of memory. */
static Executable *find_current(CUgraphExec handle)
{
    Executable *executable = find(handle);
    if (executable == NULL || executable->is_current)
        return executable;
    if (executable->work == NULL)
        executable->work = calloc(executable->node_count + 1, sizeof *executable->work);
    if (executable->work == NULL)
        return NULL;
    executable->work_count = 0;
    for (size_t i = 0; i < executable->node_count; i++) {
        const NodeDefinition node = nodes_get(executable->nodes[i].id, 0);
        executable->has_condition |= node.kind == KIND_OTHER;
        if (!executable->nodes[i].is_disabled && (node.kind == KIND_LAUNCH || node.bytes != 0))
            executable->work[executable->work_count++] =
                (ActivityRecord){.kind = (uint16_t)node.kind,
                                 .host_memory = (uint16_t)node.host_memory,
                                 .node = node.id,
                                 .device = node.device,
                                 .copies = 1,
                                 .bytes = node.bytes,
                                 .shape = node.shape};
    }
    executable->is_current = true;
    return executable;
}

bool executables_always_work(CUgraphExec handle)
{
    pthread_mutex_lock(&lock);
    const Executable *executable = find_current(handle);
    bool works = false;
    for (size_t i = 0; executable != NULL && !works && i < executable->work_count; i++)
        works = executable->work[i].kind != KIND_H2H;
    works = works && !executable->has_condition;
    pthread_mutex_unlock(&lock);
    return works;
}

void executables_count_replay(CUgraphExec handle, const CallRecord *launch)
{
    pthread_mutex_lock(&lock);
    const Executable *executable = find_current(handle);
    const bool has_condition = executable != NULL && executable->has_condition;
    if (executable != NULL) {
        for (size_t i = 0; i < executable->work_count; i++) {
            executable->work[i].correlation = launch->correlation;
            executable->work[i].stream = launch->stream;
        }
        recorder_append_all(RECORD_ACTIVITY, executable->work, sizeof *executable->work,
                            executable->work_count);
    }
    pthread_mutex_unlock(&lock);

    if (executable == NULL)
        recorder_caveat(CAVEAT_UNSUPPORTED_CALL, launch->stack,
                        "this graph was not seen being instantiated, so its nodes are in no total; "
                        "record without --counts-only");
    else if (has_condition)
        recorder_caveat(CAVEAT_RESULT_DEPENDENT, launch->stack,
                        "this graph has a conditional node, and only the device knows how often "
                        "its body ran. It is counted once for each launch; record without "
                        "--counts-only");
}

bool executables_work_at(CUgraphExec handle, size_t index, uint32_t *definition)
{
    pthread_mutex_lock(&lock);
    const Executable *executable = find_current(handle);
    const bool exists = executable != NULL && index < executable->work_count;
    if (exists)
        *definition = executable->work[index].node;
    pthread_mutex_unlock(&lock);
    return exists;
}
