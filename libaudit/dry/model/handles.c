#include "handles.h"

#include <search.h>
#include <stdint.h>
#include <stdlib.h>

static void *trees[HANDLE_END];

static int compare_addresses(const void *left, const void *right)
{
    return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

void *handle_new(HandleType type, size_t bytes)
{
    void *object = calloc(1, bytes);
    if (object && !tsearch(object, &trees[type], compare_addresses)) {
        free(object);
        return NULL;
    }
    return object;
}

void *handle_find(HandleType type, const void *handle)
{
    void **found = tfind(handle, &trees[type], compare_addresses);
    return found ? *found : NULL;
}

void handle_free(HandleType type, void *handle)
{
    tdelete(handle, &trees[type], compare_addresses);
    free(handle);
}
