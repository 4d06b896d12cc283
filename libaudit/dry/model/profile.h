/* The device that a dry run pretends to have. All of a run's devices are alike. */
#ifndef AUDIT_DRY_PROFILE_H
#define AUDIT_DRY_PROFILE_H

#include <stdbool.h>
#include <stdint.h>

/* These are the same in every profile. */
enum {
    MAX_DEVICES = 16,
    WARP_THREADS = 32,
    MAX_BLOCK_THREADS = 1024,
    MAX_BLOCK_Z = 64,
    MAX_GRID_X = INT32_MAX,
    MAX_GRID_Y_Z = 65535,
    DEFAULT_SHARED_BYTES = 48 << 10,
    PITCH_ALIGNMENT = 512,
};

typedef struct {
    const char *option; /* This is one of DRY_DEVICE_NAMES. */
    const char *name;
    int major;
    int minor;
    int multiprocessors;
    int clock_khz;
    int memory_clock_khz;
    int memory_bus_bits;
    int l2_bytes;
    int threads_per_multiprocessor;
    int blocks_per_multiprocessor;
    int shared_bytes_per_multiprocessor;
    int reserved_shared_bytes; /* The device takes these from each block. */
    int fp32_to_fp64_ratio;
    uint64_t memory_mib;
    uint64_t link_mb_per_s;
    uint64_t pageable_h2d_mb_per_s;
    uint64_t pageable_d2h_mb_per_s;
    uint64_t pinned_h2d_mb_per_s;
    uint64_t pinned_d2h_mb_per_s;
} Profile;

/* Reads the run's settings, once. Call it before the rest. */
void profile_choose(void);

/* Does that too, and writes a record for each device. */
void profile_describe_devices(void);

const Profile *profile(void);
int device_count(void);
bool device_exists(int device);
void device_uuid(int device, uint8_t uuid[16]);
uint64_t device_memory_bytes(void);
int device_max_shared_bytes(void); /* One block may opt in to this much. */

#endif
