/* Attaches to CUPTI, turns its records on and off, and takes it out again. Its callbacks describe
 * no call: they only tie each one to its records. One thread at a time may use the first four. */
#ifndef AUDIT_CUPTI_SUBSCRIBER_H
#define AUDIT_CUPTI_SUBSCRIBER_H

#include "library.h"

/* After a failure, nothing of ours is left attached. */
CUptiResult subscriber_attach(void);
CUptiResult subscriber_switch_records(bool on);

/* This waits for the device, so the device must be idle. */
void subscriber_detach(void);

/* Says what a user can do about a failure to attach. */
const char *subscriber_remedy(CUptiResult result);

/* These bracket a wrapped copy, memset or launch. The second returns the id that its records will
 * have, or 0 if it is not being timed. */
void subscriber_begin_work(bool records_are_wanted);
uint32_t subscriber_end_work(void);

/* The work that has begun is a graph with this many nodes, or UNKNOWN_NODE_COUNT. */
void subscriber_expect_nodes(size_t count);

#endif
