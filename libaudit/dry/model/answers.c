#include "answers.h"

#include "answer_table.h"
#include "recorder/intern.h"
#include "recorder/key_map.h"
#include "recorder/lineage.h"
#include "recorder/recorder.h"
#include "recorder/result_records.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* The command may have to read a large library's symbols before it can reply. */
#define PATIENCE_NS UINT64_C(120000000000)
#define POLL_NS 100000

typedef struct {
    KeyRange key;
    uint32_t reply;
} Asked;

static AnswerTable *table;
static KeyMap asked = {.value_bytes = sizeof(Asked)};

void answers_open(void)
{
    const char *path = getenv(ENV_ANSWERS);
    if (!path)
        return;
    int file = open(path, O_RDWR | O_CLOEXEC);
    off_t bytes = lseek(file, 0, SEEK_END);
    void *mapped = bytes >= (off_t)sizeof *table
                       ? mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    if (file >= 0)
        close(file);
    if (mapped != MAP_FAILED)
        table = mapped;
    else
        recorder_caveat(CAVEAT_RESULTS_STALE, 0,
                        "this process could not open the saved results at %s; run it as the same "
                        "user, on the same machine",
                        path);
}

bool answers_exist(void)
{
    return table != NULL;
}

bool answers_cover(uint64_t bytes)
{
    return table && bytes <= table->largest_bytes;
}

const SavedDevice *answers_device(void)
{
    return table && table->has_device ? &table->device : NULL;
}

static uint32_t ask(ResultKind kind, const CallRecord *call, uint64_t bytes, bool is_needed)
{
    static bool has_given_up;
    if (has_given_up)
        return REPLY_NONE;
    Question question = {kind, ++table->last_ticket % ANSWER_TICKETS, is_needed};
    _Atomic uint32_t *reply = &table->replies[question.ticket];
    *reply = REPLY_PENDING;
    result_write(RESULT_QUESTION, call, bytes, &question, sizeof question);
    uint64_t deadline_ns = recorder_now_ns() + PATIENCE_NS;
    while (*reply == REPLY_PENDING && !table->is_closed && recorder_now_ns() < deadline_ns)
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    has_given_up = *reply == REPLY_PENDING;
    return has_given_up ? REPLY_NONE : *reply;
}

static Answer no_answer(ResultKind kind)
{
    table->unanswered_launches += kind == RESULT_WRITES;
    return (Answer){0};
}

Answer answers_take(ResultKind kind, const CallRecord *call, uint64_t bytes, bool is_needed)
{
    if (!answers_cover(bytes))
        return (Answer){0};
    const uint64_t key[] = {kind,      call->stack,       call->api,       bytes,
                            is_needed, process_lineage(), thread_lineage()};
    Asked *known = key_map_obtain(&asked, single_key(intern_key(key, sizeof key, 0).low));
    if (known && known->reply == REPLY_PENDING)
        known->reply = ask(kind, call, bytes, is_needed);
    if (!known || known->reply == REPLY_NONE)
        return no_answer(kind);

    AnswerQueue *queue = &table->queues[known->reply - REPLY_FIRST_PLACE];
    if (queue->next == queue->end) {
        queue->missed += is_needed;
        return no_answer(kind);
    }
    uint32_t length;
    const char *entry = (const char *)table + queue->next;
    memcpy(&length, entry, sizeof length);
    queue->next += sizeof length + length;
    queue->used++;
    return (Answer){entry + sizeof length, length};
}
