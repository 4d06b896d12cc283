#include "collectives.h"

#include "exchange.h"
#include "memory.h"
#include "pages.h"
#include "recorder/digest.h"
#include "reductions.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ARRIVALS = 1024, /* A rank gets this far ahead of the others, as a GPU's queue lets it. */
    POLL_NS = 500000,
};

typedef struct {
    Membership member;
    uint64_t identity;
    Exchange *exchange; /* This is NULL until a split has heard from every rank. */
} Communicator;

typedef struct {
    int color, key;
} Choice;

/* What a rank has yet to get from the others for one collective. */
typedef struct {
    Collective collective;
    Communicator *communicator;
    uint64_t number;
    size_t bytes; /* This is 0 if no data is to come, and the other ranks are only waited for. */
    uint64_t launches;
    uint32_t stack, stream;
    Communicator *child; /* The data is each rank's Choice in the split that makes this. */
} Arrival;

static Arrival *arrivals;
static size_t arrival_count, arrival_room;
static bool has_several_devices;

static Status join(const Call *call, Communicator *communicator)
{
    communicator->exchange =
        exchange_join(communicator->identity, communicator->member.rank, communicator->member.size);
    if (communicator->exchange)
        return STATUS_OK;
    recorder_caveat(CAVEAT_UNSUPPORTED_CALL, call ? call->record.stack : 0,
                    "a dry run's ranks share a large sparse file, which could not be made (%s); "
                    "set TMPDIR to a local folder, and no limit on the size of files",
                    strerror(errno));
    return STATUS_ILLEGAL_STATE;
}

static bool reduces(Flow flow)
{
    return flow <= FLOW_REDUCE_SCATTER;
}

/* A rank hears from all the ranks, from its peer or root alone, or from none. */
static void senders_of(const Arrival *arrival, int *first, int *end)
{
    const Collective *collective = &arrival->collective;
    const Flow flow = collective->flow;
    const bool is_one = flow == FLOW_BROADCAST || flow == FLOW_SCATTER || flow == FLOW_RECEIVE;
    *first = is_one ? collective->peer : 0;
    *end = is_one ? *first + 1 : arrival->communicator->member.size;
}

static MessageId message_of(const Arrival *arrival, int sender)
{
    return (MessageId){sender, flow_is_pairwise(arrival->collective.flow), arrival->number};
}

/* Returns the result, which the caller frees, or NULL if some of it did not come. */
static char *assemble(const Arrival *arrival, int first, int end)
{
    const Collective *collective = &arrival->collective;
    const Flow flow = collective->flow;
    const size_t bytes = collective->part_bytes;
    const bool is_divided =
        flow == FLOW_REDUCE_SCATTER || flow == FLOW_ALL_TO_ALL || flow == FLOW_SCATTER;
    const size_t offset = is_divided ? (size_t)arrival->communicator->member.rank * bytes : 0;
    char *result = malloc(arrival->bytes + bytes);
    for (int sender = first; result && sender < end; sender++) {
        const bool adds = reduces(flow) && sender > first;
        char *part = result + (reduces(flow) ? adds : (size_t)(sender - first)) * bytes;
        if (!exchange_read(arrival->communicator->exchange, message_of(arrival, sender), offset,
                           part, bytes)) {
            free(result);
            return NULL;
        }
        if (adds)
            reduction_add(collective, result, part, sender + 1 == end ? end : 0);
    }
    return result;
}

/* With no choices a rank has been lost, and the child stays as large as its parent. */
static void finish_split(const Arrival *arrival, const Choice *choices)
{
    const Membership parent = arrival->communicator->member;
    Communicator *child = arrival->child;
    if (!choices)
        return;
    const Choice own = choices[parent.rank];
    child->member.rank = child->member.size = 0;
    for (int rank = 0; rank < parent.size; rank++) {
        const Choice other = choices[rank];
        child->member.size += other.color == own.color;
        child->member.rank += other.color == own.color &&
                              (other.key < own.key || (other.key == own.key && rank < parent.rank));
    }
    (void)join(NULL, child);
}

static void store(const Arrival *arrival, const char *result, bool is_known)
{
    char *to = arrival->collective.to;
    Allocation *target = memory_overlapping(to, 1);
    if (!target || !memory_holds(target, to, arrival->bytes))
        return;
    pages_copy(target, to, NULL, result, arrival->bytes);
    known_bytes_note_write(&target->known, to, arrival->bytes,
                           is_known && arrival->launches == known_bytes_launches());
}

static bool try_to_complete(const Arrival *arrival)
{
    int first, end;
    senders_of(arrival, &first, &end);
    MessageState worst = MESSAGE_KNOWN;
    for (int sender = first; sender < end; sender++) {
        const MessageState state =
            exchange_poll(arrival->communicator->exchange, message_of(arrival, sender));
        worst = state < worst ? state : worst;
        if (state == MESSAGE_LOST)
            recorder_caveat(CAVEAT_MISSING_RANK, arrival->stack,
                            "rank %d of a communicator of %d ended or stalled before it took part, "
                            "and the dry run went on without it; see why in its output, and run "
                            "all the ranks on one machine",
                            sender, arrival->communicator->member.size);
    }
    if (worst == MESSAGE_AWAITED)
        return false;
    char *result =
        arrival->bytes > 0 && worst >= MESSAGE_DOUBTFUL ? assemble(arrival, first, end) : NULL;
    if (arrival->child)
        finish_split(arrival, (const Choice *)result);
    else if (result)
        store(arrival, result, worst == MESSAGE_KNOWN);
    free(result);
    return true;
}

static bool is_in_line_with(const Arrival *a, const Arrival *b)
{
    const bool is_pairwise = flow_is_pairwise(a->collective.flow);
    return a->communicator == b->communicator &&
           is_pairwise == flow_is_pairwise(b->collective.flow) &&
           (!is_pairwise || a->collective.peer == b->collective.peer);
}

static bool try_to_remove(Arrival *arrival)
{
    if (!try_to_complete(arrival))
        return false;
    memmove(arrival, arrival + 1, (size_t)(arrivals + --arrival_count - arrival) * sizeof *arrival);
    return true;
}

static void let_others_run(void)
{
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    const uint64_t until_ns = recorder_now_ns() + POLL_NS;
    state_wait(&never,
               &(struct timespec){(time_t)(until_ns / 1000000000), (long)(until_ns % 1000000000)});
}

typedef bool Need(const Arrival *arrival, const void *subject);

/* Messages are read in order, so the arrivals in line ahead of a needed one are completed too. */
static void complete_all(Need *is_needed, const void *subject)
{
    for (size_t needed = 0; needed < arrival_count;) {
        if (!is_needed(&arrivals[needed], subject)) {
            needed++;
            continue;
        }
        Arrival *next = arrivals;
        while (!is_in_line_with(next, &arrivals[needed]))
            next++;
        if (!try_to_remove(next))
            let_others_run();
        needed = 0;
    }
}

static bool is_for_memory(const Arrival *arrival, const void *subject)
{
    const KeyRange *memory = subject;
    const uintptr_t start = (uintptr_t)arrival->collective.to;
    return !arrival->child && arrival->bytes > 0 && start <= memory->last &&
           start + arrival->bytes > memory->first;
}

void collectives_deliver_to(const char *start, size_t bytes)
{
    if (arrival_count > 0 && bytes > 0) {
        const KeyRange memory = key_run((uintptr_t)start, bytes);
        complete_all(is_for_memory, &memory);
    }
}

/* Streams' events are not followed here. A collective is taken to hold up any wait, since that is
 * how a barrier is made. A receive is often posted long before it is needed, so it does not. */
static bool holds_up(const Arrival *arrival, const void *subject)
{
    const CallRecord *wait = subject;
    return arrival->communicator->member.device == (int)wait->device && !arrival->child &&
           (!flow_is_pairwise(arrival->collective.flow) || wait->stream == 0 ||
            wait->stream == arrival->stream);
}

void collectives_wait(int device, uint32_t stream)
{
    if (arrival_count > 0)
        complete_all(holds_up, &(CallRecord){.device = (uint32_t)device, .stream = stream});
}

static bool makes(const Arrival *arrival, const void *communicator)
{
    return arrival->child && arrival->child == communicator;
}

static bool concerns(const Arrival *arrival, const void *communicator)
{
    return makes(arrival, communicator) || arrival->communicator == communicator;
}

/* Holds back a rank that is far ahead. In a process with several ranks, the oldest arrival may be
 * waiting for this very call, so there it is only slowed. Returns false if memory runs out. */
static bool make_room(void)
{
    for (bool has_moved = false; arrival_count >= MOST_ARRIVALS; has_moved = true) {
        if (try_to_remove(arrivals))
            continue;
        if (!has_several_devices || !has_moved)
            let_others_run();
        if (has_several_devices)
            break;
    }
    if (arrival_count < arrival_room)
        return true;
    Arrival *longer = realloc(arrivals, (arrival_room + MOST_ARRIVALS) * sizeof *longer);
    if (!longer)
        return false;
    arrivals = longer;
    arrival_room += MOST_ARRIVALS;
    return true;
}

static Communicator *find(Handle handle)
{
    const Communicator *communicator = handle_find(HANDLE_COMMUNICATOR, handle);
    if (communicator && !communicator->exchange)
        complete_all(makes, handle);
    return handle_find(HANDLE_COMMUNICATOR, handle);
}

const Membership *communicator_membership(Handle handle)
{
    const Communicator *communicator = find(handle);
    return communicator ? &communicator->member : NULL;
}

Status communicator_create(const Call *call, Handle *result, uint64_t identity, Membership member)
{
    if (!result || member.rank < 0 || member.rank >= member.size)
        return STATUS_INVALID_VALUE;
    Communicator *communicator = handle_new(HANDLE_COMMUNICATOR, sizeof *communicator);
    if (!communicator)
        return STATUS_OUT_OF_MEMORY;
    static int first_device = -1;
    first_device = first_device < 0 ? member.device : first_device;
    has_several_devices |= member.device != first_device;
    *communicator = (Communicator){member, identity, NULL};
    const Status error = join(call, communicator);
    if (error != STATUS_OK)
        handle_free(HANDLE_COMMUNICATOR, communicator);
    *result = error == STATUS_OK ? communicator : NULL;
    return error;
}

Status communicator_destroy(Handle handle)
{
    complete_all(concerns, handle);
    Communicator *communicator = handle_find(HANDLE_COMMUNICATOR, handle);
    if (!communicator)
        return handle ? STATUS_INVALID_HANDLE : STATUS_OK;
    if (communicator->exchange)
        exchange_leave(communicator->exchange);
    handle_free(HANDLE_COMMUNICATOR, communicator);
    return STATUS_OK;
}

Status communicator_split(Handle handle, int color, int key, Handle *result)
{
    (void)find(handle);
    if (!make_room())
        return STATUS_OUT_OF_MEMORY;
    Communicator *parent = handle_find(HANDLE_COMMUNICATOR, handle);
    if (!parent || !parent->exchange || !result)
        return STATUS_INVALID_VALUE;
    const Choice choice = {color, key};
    exchange_send(parent->exchange, EVERY_RANK, (const char *)&choice, sizeof choice, true);
    const uint64_t number = exchange_expect(parent->exchange, EVERY_RANK);
    Communicator *child = color >= 0 ? handle_new(HANDLE_COMMUNICATOR, sizeof *child) : NULL;
    *result = child;
    if (!child)
        return color >= 0 ? STATUS_OUT_OF_MEMORY : STATUS_OK;
    *child = (Communicator){
        parent->member, digest_mix(digest_mix(parent->identity, number), (uint64_t)color), NULL};
    arrivals[arrival_count++] = (Arrival){{.flow = FLOW_ALL_GATHER, .part_bytes = sizeof choice},
                                          parent,
                                          number,
                                          sizeof choice * (size_t)parent->member.size,
                                          .child = child};
    return STATUS_OK;
}

Status communicator_shrink(const Call *call, Handle handle, const int *left_out, int count,
                           Handle *result)
{
    const Communicator *parent = find(handle);
    if (!parent || !left_out || count <= 0)
        return STATUS_INVALID_VALUE;
    Membership member = parent->member;
    uint64_t identity = ~parent->identity;
    for (int i = 0; i < count; i++) {
        identity += digest_mix(parent->identity, (uint64_t)left_out[i]);
        member.rank -= left_out[i] < parent->member.rank;
        member.size--;
    }
    return communicator_create(call, result, identity, member);
}

static bool is_allocated(const char *start, size_t bytes)
{
    const Allocation *allocation = memory_overlapping(start, 1);
    return bytes == 0 || (allocation && memory_holds(allocation, start, bytes));
}

static Status check(const Collective *collective, const Communicator *communicator)
{
    if (!communicator)
        return STATUS_INVALID_HANDLE;
    const Membership member = communicator->member;
    const bool has_peer = collective->flow == FLOW_REDUCE || collective->flow == FLOW_BROADCAST ||
                          collective->flow >= FLOW_GATHER;
    const bool is_valid =
        nccl_type_bytes(collective->type) != 0 &&
        (!has_peer || (collective->peer >= 0 && collective->peer < member.size)) &&
        is_allocated(collective->from, collective_input_bytes(collective, member)) &&
        is_allocated(collective->to, collective_output_bytes(collective, member));
    return is_valid ? STATUS_OK : STATUS_INVALID_VALUE;
}

Operation collective_describe(Call *call, Collective collective)
{
    const Communicator *communicator = find(collective.communicator);
    build_collective(&call->record, &collective,
                     communicator ? communicator->member : (Membership){.device = call->device});
    return (Operation){OPERATION_COLLECTIVE, check(&collective, communicator),
                       .collective = collective};
}

/* Doubtful integers are passed on, since the sizes and bytes of a framework's objects are mostly
 * right all the same. Doubtful floating-point numbers are what kernels did not compute. */
static bool send(const Collective *collective, const Communicator *communicator)
{
    const size_t bytes = collective_input_bytes(collective, communicator->member);
    Allocation *source = bytes > 0 ? memory_overlapping(collective->from, 1) : NULL;
    const bool is_known = source && (!memory_is_on_device(source) ||
                                     known_bytes_hold(&source->known, collective->from, bytes));
    const bool has_data = source && (is_known || type_is_integer(collective->type)) &&
                          (!reduces(collective->flow) || reduction_is_possible(collective));
    exchange_send(communicator->exchange,
                  collective->flow == FLOW_SEND ? collective->peer : EVERY_RANK,
                  has_data ? collective->from : NULL, bytes, is_known);
    return has_data;
}

static void take_part(const Collective *collective, Communicator *communicator,
                      const CallRecord *record)
{
    const Flow flow = collective->flow;
    const bool has_data = flow != FLOW_RECEIVE && send(collective, communicator);
    if (flow == FLOW_SEND)
        return;
    const size_t bytes = collective_output_bytes(collective, communicator->member);
    const bool wants_data =
        collective->part_bytes <= LARGEST_MESSAGE_BYTES && (has_data || !reduces(flow));
    const uint64_t number = exchange_expect(communicator->exchange,
                                            flow == FLOW_RECEIVE ? collective->peer : EVERY_RANK);
    if (bytes == 0)
        return;
    known_bytes_note_write(&memory_overlapping(collective->to, 1)->known, collective->to, bytes,
                           false);
    arrivals[arrival_count++] = (Arrival){
        *collective,   communicator,   number, wants_data ? bytes : 0, known_bytes_launches(),
        record->stack, record->stream, NULL};
}

Status collective_run(Call *call, const Collective *collective, CallRecord *record)
{
    const Communicator *known = find(collective->communicator);
    const Membership member = known ? known->member : (Membership){0};
    collectives_deliver_to(collective->from, collective_input_bytes(collective, member));
    collectives_deliver_to(collective->to, collective_output_bytes(collective, member));
    if (!make_room())
        return STATUS_OUT_OF_MEMORY;
    /* A graph's communicator or memory may have gone. */
    Communicator *communicator = handle_find(HANDLE_COMMUNICATOR, collective->communicator);
    const Status error = check(collective, communicator);
    if (error != STATUS_OK)
        return error;
    if (communicator->exchange)
        take_part(collective, communicator, record);
    CallRecord kernel = *record;
    build_collective(record, collective, member);
    call_write(call, record);
    if (member.size > 1 && !collective->shares_kernel) {
        kernel.kind = KIND_LAUNCH;
        kernel.device = record->device;
        kernel.bytes = 0;
        kernel.launch = (LaunchDetail){.shape.kernel = recorder_string("ncclDevKernel")};
        call_write(call, &kernel);
    }
    return STATUS_OK;
}
