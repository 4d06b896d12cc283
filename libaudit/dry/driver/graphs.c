/* The actions on graphs that take more than one call of the model. */
#include "dry/model/executable.h"
#include "stand_ins.h"

#if CUDA_VERSION >= 12020
/* These nodes move nothing, so the table's decoder passes them over. */
static Operation describe_idle_node(const CUgraphNodeParams *node)
{
    switch (node->type) {
    case CU_GRAPH_NODE_TYPE_EMPTY:
        return (Operation){.type = OPERATION_EMPTY};
    case CU_GRAPH_NODE_TYPE_HOST:
        return node_describe_host(node->host.fn, node->host.userData);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return node_describe_event(OPERATION_WAIT_EVENT, node->eventWait.event);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return node_describe_event(OPERATION_RECORD_EVENT, node->eventRecord.event);
    default:
        return invalid_operation(call_unsupported(&this_call, "this type of node"));
    }
}
#endif

Operation describe_node(const Request *request)
{
    const Work work = request_part(request, 0);
#if CUDA_VERSION >= 12020
    if (work.type == WORK_NONE && request->batch.item == decode_any_node && request->batch.lists[0])
        return describe_idle_node(request->batch.lists[0]);
#endif
    return describe_work(work);
}

Status instantiate(const Request *request)
{
    const Status error =
        executable_create(&this_call, request->result, handle_of(request), request->number);
    (void)GIVE(request->outcome,
               error ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS);
    return error;
}
