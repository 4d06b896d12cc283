/* Tests whether the host can read an address, with no fault and no descriptor. */
#ifndef AUDIT_READABLE_H
#define AUDIT_READABLE_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Tests the 8 bytes at the address by offering them as a signal mask. The kernel reads the mask
 * before it rejects the operation, so this changes nothing but errno. */
static inline bool is_readable(uintptr_t address)
{
    return address >= 4096 &&
           !(syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) < 0 &&
             errno == EFAULT);
}

#endif
