#include "import/devices.h"

#include <string.h>

static char *uuid_text(const uint8_t uuid[16])
{
    if (memcmp(uuid, (const uint8_t[16]){0}, 16) == 0)
        return NULL;
    GString *text = g_string_new("GPU-");
    for (size_t i = 0; i < 16; i++)
        g_string_append_printf(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", uuid[i]);
    return g_string_free(text, FALSE);
}

#define KNOWN_FIELD(name) ID_FIELD(#name, measure_from_unsigned(record->name))

void store_device(Store *store, int64_t process_id, uint32_t ordinal, const DefinedDevice *device)
{
    const DeviceRecord *record = &device->record;
    g_autofree char *uuid = uuid_text(record->uuid);
    Measure minor = record->compute_major != 0 ? (Measure)record->compute_minor : NOT_MEASURED;
    STORE_INSERT(store, "devices", INT_FIELD("id", device->id), INT_FIELD("process_id", process_id),
                 INT_FIELD("ordinal", ordinal), TEXT_FIELD("name", device->name),
                 TEXT_FIELD("uuid", uuid), KNOWN_FIELD(compute_major),
                 INT_FIELD("compute_minor", minor), KNOWN_FIELD(multiprocessors),
                 KNOWN_FIELD(clock_khz), KNOWN_FIELD(memory_bytes), KNOWN_FIELD(memory_bytes_per_s),
                 KNOWN_FIELD(link_bytes_per_s), KNOWN_FIELD(pageable_h2d_bytes_per_s),
                 KNOWN_FIELD(pageable_d2h_bytes_per_s), KNOWN_FIELD(pinned_h2d_bytes_per_s),
                 KNOWN_FIELD(pinned_d2h_bytes_per_s), KNOWN_FIELD(copy_latency_ns),
                 KNOWN_FIELD(launch_latency_ns));
}
