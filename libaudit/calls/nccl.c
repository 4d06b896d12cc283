#include "nccl.h"

#include <string.h>

static const CollectiveRow rows[] = {
    {"ncclAllReduce", FLOW_ALL_REDUCE, "ftnyrcs"},
    {"ncclReduce", FLOW_REDUCE, "ftnyrpcs"},
    {"ncclReduceScatter", FLOW_REDUCE_SCATTER, "ftnyrcs"},
    {"ncclBroadcast", FLOW_BROADCAST, "ftnypcs"},
    {"ncclBcast", FLOW_BROADCAST, "bnypcs"},
    {"ncclAllGather", FLOW_ALL_GATHER, "ftnycs"},
    {"ncclAlltoAll", FLOW_ALL_TO_ALL, "ftnycs"},
    {"ncclGather", FLOW_GATHER, "ftnypcs"},
    {"ncclScatter", FLOW_SCATTER, "ftnypcs"},
    {"ncclSend", FLOW_SEND, "fnypcs"},
    {"ncclRecv", FLOW_RECEIVE, "tnypcs"},
};

/* A function whose name ends with Config takes one more argument, which comes last. */
const CollectiveRow *collective_row(const char *function)
{
    for (const CollectiveRow *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        const size_t length = strlen(row->name);
        if (strncmp(function, row->name, length) == 0 &&
            (function[length] == '\0' || strcmp(function + length, "Config") == 0))
            return row;
    }
    return NULL;
}

Collective collective_decode(const CollectiveRow *row, const uintptr_t words[NCCL_ARGUMENT_WORDS])
{
    uintptr_t given[26] = {['p' - 'a'] = (uintptr_t)-1};
    for (size_t i = 0; row->arguments[i] != '\0'; i++)
        given[row->arguments[i] - 'a'] = words[i];
#define GIVEN(letter) given[(letter) - 'a']
    return (Collective){.flow = row->flow,
                        .type = (int)GIVEN('y'),
                        .reduction = (int)GIVEN('r'),
                        .peer = (int)GIVEN('p'),
                        .from = (char *)(GIVEN('f') | GIVEN('b')),
                        .to = (char *)(GIVEN('t') | GIVEN('b')),
                        .part_bytes = GIVEN('n') * nccl_type_bytes((int)GIVEN('y')),
                        .communicator = (void *)GIVEN('c'),
                        .stream = (void *)GIVEN('s')};
}

typedef enum {
    NO_PART,
    ONE_PART,
    EVERY_PART
} Parts;

/* The second of each pair is the root's. */
static const struct {
    Parts input[2], output[2];
} buffers[] = {
    [FLOW_ALL_REDUCE] = {{ONE_PART}, {ONE_PART}},
    [FLOW_REDUCE] = {{ONE_PART, ONE_PART}, {NO_PART, ONE_PART}},
    [FLOW_REDUCE_SCATTER] = {{EVERY_PART}, {ONE_PART}},
    [FLOW_BROADCAST] = {{NO_PART, ONE_PART}, {ONE_PART, ONE_PART}},
    [FLOW_ALL_GATHER] = {{ONE_PART}, {EVERY_PART}},
    [FLOW_ALL_TO_ALL] = {{EVERY_PART}, {EVERY_PART}},
    [FLOW_GATHER] = {{ONE_PART, ONE_PART}, {NO_PART, EVERY_PART}},
    [FLOW_SCATTER] = {{NO_PART, EVERY_PART}, {ONE_PART, ONE_PART}},
    [FLOW_SEND] = {{ONE_PART, ONE_PART}, {NO_PART, NO_PART}},
    [FLOW_RECEIVE] = {{NO_PART, NO_PART}, {ONE_PART, ONE_PART}},
};

static uint64_t buffer_bytes(const Parts parts[2], const Collective *collective, Membership member)
{
    const Parts own = parts[collective->peer == member.rank];
    return collective->part_bytes * (own == EVERY_PART ? (uint64_t)member.size : own == ONE_PART);
}

uint64_t collective_input_bytes(const Collective *collective, Membership member)
{
    return buffer_bytes(buffers[collective->flow].input, collective, member);
}

uint64_t collective_output_bytes(const Collective *collective, Membership member)
{
    return buffer_bytes(buffers[collective->flow].output, collective, member);
}

void build_collective(CallRecord *record, const Collective *collective, Membership member)
{
    const uint64_t input = collective_input_bytes(collective, member);
    const uint64_t output = collective_output_bytes(collective, member);
    record->kind = KIND_COLLECTIVE;
    record->device = (uint32_t)member.device;
    record->bytes = input > output ? input : output;
    record->collective = (CollectiveDetail){
        .ranks = (uint32_t)member.size,
        .peer = collective->peer,
        .in_place = collective->from == collective->to ? (uintptr_t)collective->to : 0};
}

size_t nccl_type_bytes(int type)
{
    static const uint8_t bytes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
    return (unsigned)type < sizeof bytes ? bytes[type] : 0;
}

const char *nccl_error_name(int error)
{
    static const char *const names[] = {
        "ncclError",           "ncclUnhandledCudaError", "ncclSystemError", "ncclInternalError",
        "ncclInvalidArgument", "ncclInvalidUsage",       "ncclRemoteError"};
    return names[(unsigned)error < sizeof names / sizeof *names ? error : 0];
}

bool nccl_owns_kernel(const char *symbol)
{
    static const char *const starts[] = {"ncclDevKernel", "ncclKernel", "ncclSymDevKernel",
                                         "ncclSymkDevKernel"};
    const char *name = symbol + strspn(symbol, "_Z0123456789");
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}
