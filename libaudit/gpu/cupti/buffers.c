#include "buffers.h"

#include "recorder/key_map.h"

#include <pthread.h>
#include <sys/mman.h>

enum {
    BUFFER_BYTES = 256 << 10, /* CUPTI keeps one for each thread */
    MAX_SPARES = 32,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static KeyMap on_loan = {.value_bytes = sizeof(KeyRange)};
static uint8_t *spares[MAX_SPARES];
static size_t spare_count;

void buffers_lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
    pthread_mutex_lock(&lock);
    void *memory = spare_count > 0 ? spares[--spare_count]
                                   : mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED)
        (void)key_map_obtain(&on_loan, single_key((uintptr_t)memory));
    pthread_mutex_unlock(&lock);
    *buffer = memory == MAP_FAILED ? NULL : memory;
    *size = memory == MAP_FAILED ? 0 : BUFFER_BYTES;
    *max_records = 0;
}

void buffers_take_back(uint8_t *buffer)
{
    const KeyRange key = single_key((uintptr_t)buffer);
    pthread_mutex_lock(&lock);
    if (key_map_find(&on_loan, key) != NULL) {
        key_map_remove(&on_loan, key);
        if (spare_count < MAX_SPARES)
            spares[spare_count++] = buffer;
        else
            (void)munmap(buffer, BUFFER_BYTES);
    }
    pthread_mutex_unlock(&lock);
}
