/* Who this process is: its host, command and rank. */
#ifndef AUDIT_IDENTITY_H
#define AUDIT_IDENTITY_H

#include "record.h"

/* Fills in all but the magic number, which the spool stores last. */
SpoolProcess identity_describe(RecordMode mode);

/* Returns the variable's value if it is a whole number of 0 or more, and otherwise -1. */
int64_t environment_number(const char *name);

#endif
