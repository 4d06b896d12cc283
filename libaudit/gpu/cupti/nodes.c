#include "nodes.h"

#include "recorder/key_map.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEPT_DEAD_NODES = 1 << 16,
    KEPT_VERSIONS = 256,
};

typedef struct {
    NodeDefinition definition;
    uint32_t since; /* This is a correlation id. */
} Version;

typedef struct {
    KeyRange id;
    size_t version_count;
    Version *versions;
} Node;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static KeyMap nodes = {.value_bytes = sizeof(Node)};
static uint64_t dead_nodes[KEPT_DEAD_NODES];
static size_t death_count;

static Node *find(uint64_t node_id)
{
    return key_map_find(&nodes, single_key(node_id));
}

static void add_version(Node *node, Version version)
{
    if (node->version_count == KEPT_VERSIONS) {
        node->version_count /= 2;
        memcpy(node->versions, node->versions + node->version_count,
               node->version_count * sizeof version);
    }
    Version *versions = realloc(node->versions, (node->version_count + 1) * sizeof version);
    if (versions != NULL) {
        versions[node->version_count++] = version;
        node->versions = versions;
    }
}

void nodes_set(uint64_t node_id, NodeDefinition definition, uint32_t correlation)
{
    pthread_mutex_lock(&lock);
    Node *node = node_id == 0 ? NULL : key_map_obtain(&nodes, single_key(node_id));
    if (node != NULL && (node->version_count == 0 ||
                         node->versions[node->version_count - 1].definition.id != definition.id))
        add_version(node, (Version){definition, correlation});
    pthread_mutex_unlock(&lock);
}

NodeDefinition nodes_get(uint64_t node_id, uint32_t correlation)
{
    NodeDefinition definition = {.id = ACTIVITY_UNKNOWN_NODE};
    pthread_mutex_lock(&lock);
    const Node *node = find(node_id);
    if (node != NULL && node->version_count > 0) {
        const Version *version = &node->versions[node->version_count - 1];
        while (correlation != 0 && version > node->versions &&
               (int32_t)(correlation - version->since) < 0)
            version--;
        definition = version->definition;
    }
    pthread_mutex_unlock(&lock);
    return definition;
}

void nodes_destroyed(uint64_t node_id)
{
    pthread_mutex_lock(&lock);
    if (find(node_id) != NULL) {
        uint64_t *grave = &dead_nodes[death_count++ % KEPT_DEAD_NODES];
        const Node *oldest = find(*grave);
        if (oldest != NULL) {
            free(oldest->versions);
            key_map_remove(&nodes, oldest->id);
        }
        *grave = node_id;
    }
    pthread_mutex_unlock(&lock);
}
