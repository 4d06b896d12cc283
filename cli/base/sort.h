/* Orders structs by one of their figures. Equal ones keep their order. */
#ifndef AUDIT_SORT_H
#define AUDIT_SORT_H

#include "base/measure.h"

#include <glib.h>

static inline int compare_measures(Measure a, Measure b)
{
    return (a > b) - (a < b);
}

static inline int larger_member_first(const void *a, const void *b, void *offset)
{
    return compare_measures(G_STRUCT_MEMBER(Measure, *(void *const *)b, GPOINTER_TO_SIZE(offset)),
                            G_STRUCT_MEMBER(Measure, *(void *const *)a, GPOINTER_TO_SIZE(offset)));
}

/* `array` holds pointers to `Type`. A member that is not a Measure does not compile. */
#define SORT_LARGEST_FIRST(array, Type, member)                                       \
    g_ptr_array_sort_with_data(array, larger_member_first,                            \
                               GSIZE_TO_POINTER(_Generic(((Type *)0)->member, Measure \
                                                         : offsetof(Type, member))))

#endif
