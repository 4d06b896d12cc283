#include "downloads.h"

#include "graphs/executables.h"
#include "own_calls.h"
#include "recorder/key_map.h"
#include "recorder/result_records.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* The sizes between two powers of two share this much, so that large ones leave room for small. */
#define BYTES_PER_SIZE_CLASS (UINT64_C(32) << 20)

typedef struct {
    KeyRange definition_id;
    Description download;
} DownloadNode;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static KeyMap definitions = {.value_bytes = sizeof(DownloadNode)};

static uint64_t always_bytes;
static _Atomic uint64_t limit_bytes, class_bytes[64];

void downloads_configure(uint64_t small_bytes, uint64_t most_bytes)
{
    always_bytes = small_bytes;
    limit_bytes = most_bytes > small_bytes ? most_bytes : small_bytes;
}

bool downloads_include(uint64_t bytes)
{
    return bytes > 0 && bytes <= limit_bytes;
}

static bool has_room_for(const CallRecord *record)
{
    const uint64_t bytes = record->bytes;
    if (bytes <= always_bytes)
        return true;
    if (!downloads_include(bytes))
        return false;
    if (atomic_fetch_add(&class_bytes[__builtin_clzll(bytes)], bytes) + bytes <=
        BYTES_PER_SIZE_CLASS)
        return true;
    limit_bytes = bytes - 1;
    result_write(RESULT_READ, record, bytes, NULL, 0);
    return false;
}

void download_save(const Description *download)
{
    if (!has_room_for(&download->record))
        return;
    ResultWriter writer;
    result_begin(&writer, RESULT_READ, &download->record, download->record.bytes);
    for (size_t row = 0; row < extent_rows(download->copy.extent); row++)
        result_add(&writer, place_row(download->copy.target, download->copy.extent, row),
                   download->copy.extent.width);
    result_end(&writer);
}

static void note_lack_of_memory(void)
{
    own_calls_give_up("the host ran out of memory");
}

void downloads_define_node(const Description *definition)
{
    pthread_mutex_lock(&lock);
    DownloadNode *node = key_map_obtain(&definitions, single_key(definition->record.correlation));
    if (node != NULL)
        *node = (DownloadNode){node->definition_id, *definition};
    else
        note_lack_of_memory();
    pthread_mutex_unlock(&lock);
}

/* Finds the first small download from node `*index` on, and moves the index past it. */
static bool next_download(CUgraphExec handle, size_t *index, DownloadNode *download)
{
    const DownloadNode *found = NULL;
    uint32_t definition;
    pthread_mutex_lock(&lock);
    while (found == NULL && executables_work_at(handle, (*index)++, &definition))
        found = key_map_find(&definitions, single_key(definition));
    if (found != NULL)
        *download = *found;
    pthread_mutex_unlock(&lock);
    return found != NULL;
}

void downloads_save_of_graph(CUgraphExec executable, CUstream stream)
{
    size_t index = 0;
    DownloadNode node;
    if (!next_download(executable, &index, &node) || !own_calls_wait(stream))
        return;
    do {
        download_save(&node.download);
    } while (next_download(executable, &index, &node));
}
