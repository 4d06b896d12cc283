/* The buffers that CUPTI writes its activity records into. Thread-safe. */
#ifndef AUDIT_CUPTI_BUFFERS_H
#define AUDIT_CUPTI_BUFFERS_H

#include <stddef.h>
#include <stdint.h>

/* Has the signature of CUPTI's request callback. */
void buffers_lend(uint8_t **buffer, size_t *size, size_t *max_records);

/* Leaves a buffer alone if it is not on loan: another client's can be handed to us. */
void buffers_take_back(uint8_t *buffer);

#endif
