/* Gives ids to strings, modules and stacks, and writes each one's definition once. Keys are hashes,
 * so an entry is 16 bytes whatever it stands for, and a look-up takes no lock. Memory is bounded:
 * a full table starts afresh, and what it held is then defined again under new ids. */
#ifndef AUDIT_INTERN_H
#define AUDIT_INTERN_H

#include "record.h"

#include <stddef.h>

typedef struct {
    uint64_t low;
    uint64_t high;
} InternKey;

InternKey intern_key(const void *data, size_t bytes, uint64_t seed);

/* Returns the key's id, or 0 if the key is new. `type` is RECORD_STRING, RECORD_MODULE,
 * RECORD_STACK or RECORD_CAVEAT. */
uint32_t intern_find(RecordType type, InternKey key);

/* Writes the record unless an equal one was written, and returns its id; 0 if nothing is being
 * recorded. Unused bytes must be 0. `id` is the record's own field, if it has one. */
uint32_t intern_record(RecordType type, void *record, size_t size, uint32_t *id);

/* Lets intern_find reach an id by a key that is cheaper to make than its record. */
void intern_alias(RecordType type, InternKey key, uint32_t id);

uint32_t intern_text(const char *text, size_t length);

/* A forked child calls this, since it has a spool and ids of its own. */
void intern_forget(void);

#endif
