/* Takes the labels of Views and kernels from Kokkos, through its interface for tools. */
#ifndef AUDIT_KOKKOS_H
#define AUDIT_KOKKOS_H

#include <stdint.h>

/* Gives the kernel whose name is this string the label of the pattern that this thread is in. */
void kokkos_label_kernel(uint32_t kernel);

#endif
