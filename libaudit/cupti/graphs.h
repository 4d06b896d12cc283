/* Ties each replayed graph node to the call that captured or added it. CUPTI announces a node while
 * that call is in the driver, on its thread, so a call that made a node is one that ran nothing.
 * Instantiation clones nodes under new ids, which are followed. Thread-safe. */
#ifndef AUDIT_CUPTI_GRAPHS_H
#define AUDIT_CUPTI_GRAPHS_H

#include "library.h"
#include "record.h"

CUptiResult graphs_enable(CUpti_SubscriberHandle subscriber);
void graphs_on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource);

void graphs_begin_call(uint32_t correlation);
bool graphs_call_made_node(void);
bool graphs_call_updated_node(void);

/* Returns CUPTI's id for the node, or 0. */
uint64_t graphs_node_id(CUgraphNode node);

/* These write the description. A changed node keeps the stack that made it, and with an
 * `executable`, changes in that alone. */
void graphs_define_new_node(CallRecord *description);
void graphs_redefine_node(CUgraphNode node, CUgraphExec executable, CallRecord *description);

/* The call added a conditional node, whose body may never run. */
void graphs_note_condition(void);

/* These bracket an instantiation. `executable` is NULL if it failed. */
void graphs_begin_instantiating(void);
void graphs_end_instantiating(CUgraphExec executable);

#endif
