/* CUDA arrays. One is an allocation of rows with no padding, and its handle is its address. */
#ifndef AUDIT_DRY_ARRAYS_H
#define AUDIT_DRY_ARRAYS_H

#include "operation.h"

/* 0 if there is no such array. */
size_t array_element_bytes(cudaArray_const_t array);

/* Where a box lies in an array, with `x` and the width in bytes. The start is NULL if there is no
 * such array or the box does not fit, which makes a copy fail. */
Place array_place(cudaArray_const_t array, struct cudaPos corner, struct cudaExtent box);

#endif
