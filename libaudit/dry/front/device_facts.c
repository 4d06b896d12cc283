#include "device_facts.h"

#include "dry/model/memory.h"
#include "dry/model/profile.h"

DeviceFacts audit_dry_device_facts(unsigned device)
{
    profile_choose();
    const Profile *it = profile();
    state_lock();
    const uint64_t free_bytes = memory_free_bytes((int)(device % MAX_DEVICES));
    state_unlock();
    return (DeviceFacts){it->name,
                         (unsigned)device_count(),
                         it->major,
                         it->minor,
                         (unsigned)it->clock_khz / 1000,
                         (unsigned)it->memory_clock_khz / 1000,
                         device_memory_bytes(),
                         free_bytes};
}
