/* Finds the ids under which CUPTI will report an executable graph's nodes. Instantiation clones
 * each node under a new id, and CUPTI announces that on the instantiating thread. Thread-safe. */
#ifndef AUDIT_CUPTI_CLONES_H
#define AUDIT_CUPTI_CLONES_H

#include "library.h"

CUptiResult clones_enable(CUpti_SubscriberHandle subscriber);
void clones_on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource);

/* Call the first for each node before the instantiation, and the second after it. `visit` gets the
 * id of each clone, and is NULL if the instantiation failed. */
void clones_watch(CUgraphNode original, size_t index);
void clones_finish(void (*visit)(void *context, size_t index, uint64_t id), void *context);

#endif
