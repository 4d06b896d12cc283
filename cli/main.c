#include "commands/dispatch.h"

#include <malloc.h>

int main(int argc, char **argv)
{
#ifdef M_MMAP_THRESHOLD
    /* Each process under import has large tables that a short one barely touches. Left to itself,
     * glibc would soon take them from the heap, where untouched pages cost memory too. */
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
#endif
    return command_main(argc, argv);
}
