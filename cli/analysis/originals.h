/* Remembers the ranges of device memory that were downloaded, and that no copy, memset or free has
 * touched since. It may forget one, and then answers that it has been touched. */
#ifndef AUDIT_ORIGINALS_H
#define AUDIT_ORIGINALS_H

#include "analysis/extents.h"

typedef struct Originals Originals;

/* This is a range as it was at one download. */
typedef struct {
    Extent extent;
    uint64_t version;
} Original;

Originals *originals_new(void);
Original originals_download(Originals *originals, Extent range);
void originals_touch(Originals *originals, Extent range);
bool originals_hold(const Originals *originals, Original original);
void originals_free(Originals *originals);

#endif
