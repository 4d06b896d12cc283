#include "downloads.h"

#include "graphs/executables.h"
#include "own_calls.h"
#include "recorder/key_map.h"
#include "recorder/result_records.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct {
    KeyRange definition_id;
    Description download;
} DownloadNode;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static KeyMap definitions = {.value_bytes = sizeof(DownloadNode)};

void download_save(const Description *download)
{
    ResultWriter writer;
    result_begin(&writer, RESULT_READ, &download->record, download->record.bytes);
    for (size_t row = 0; row < extent_rows(download->extent); row++)
        result_add(&writer, place_row(download->target, download->extent, row),
                   download->extent.width);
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
