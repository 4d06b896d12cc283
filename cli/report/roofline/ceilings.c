#include "report/roofline/ceilings.h"

#include <string.h>

/* Fused multiply-adds that one multiprocessor finishes in a cycle; 0 where it has no such unit,
 * or published figures disagree. The tensor figure is for dense 16-bit products. */
static const struct {
    Measure major, minor;
    unsigned fmas[PIPE_END];
} architectures[] = {
    {5, 0, {0, 128, 4, 0}},       {5, 2, {0, 128, 4, 0}},      {6, 0, {128, 64, 32, 0}},
    {6, 1, {2, 128, 4, 0}},       {7, 0, {128, 64, 32, 512}},  {7, 5, {128, 64, 2, 512}},
    {8, 0, {256, 64, 32, 1024}},  {8, 6, {128, 128, 2, 512}},  {8, 9, {128, 128, 2, 512}},
    {9, 0, {256, 128, 64, 2048}}, {10, 0, {0, 128, 64, 4096}}, {10, 3, {0, 128, 2, 0}},
    {12, 0, {128, 128, 2, 0}},    {8, 7, {0, 128, 2, 1024}},   {11, 0, {0, 128, 2, 0}},
    {12, 1, {128, 128, 2, 0}},
};

const char *pipe_name(Pipe pipe)
{
    static const char *const names[PIPE_END] = {"fp16", "fp32", "fp64", "tensor"};
    return names[pipe];
}

const char *device_model(const Device *device)
{
    return device->name != NULL ? device->name : "unknown device";
}

static double known_rate(Measure rate)
{
    return rate > 0 ? (double)rate : NAN;
}

double device_flops_per_s(const Device *device, Pipe pipe)
{
    for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++) {
        if (architectures[i].major == device->compute_major &&
            architectures[i].minor == device->compute_minor) {
            return 2 * known_rate(architectures[i].fmas[pipe]) *
                   known_rate(device->multiprocessors) * known_rate(device->clock_khz) * 1e3;
        }
    }
    return NAN;
}

double device_tensor_seconds(const Device *device, const Amounts *amounts)
{
    const double rate = device_flops_per_s(device, PIPE_TENSOR);
    if (!(amounts->tensor_load + amounts->tensor_fp64_ops >
          0)) /* An older capture has no precisions. */
        return amounts->pipe_flops[PIPE_TENSOR] / rate;
    /* Only these two run FP64 faster on their tensor cores, and a GeForce adds up in FP32 at half
     * rate. */
    const bool doubles_fp64 =
        device->compute_minor == 0 && (device->compute_major == 8 || device->compute_major == 9);
    const double load =
        amounts->tensor_load +
        (strstr(device_model(device), "GeForce") != NULL ? amounts->tensor_wide_load : 0);
    const double fp64_rate = device_flops_per_s(device, PIPE_FP64) * (doubles_fp64 ? 2 : 1);
    return (load > 0 ? load / rate : 0) +
           (amounts->tensor_fp64_ops > 0 ? amounts->tensor_fp64_ops / fp64_rate : 0);
}

static double achieved_bus_rate(const Report *report, const char *model)
{
    double bytes = 0, ns = 0;
    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];
        /* A pageable copy holds the host for longer than it holds the bus. */
        Measure time_ns =
            report->estimated ? tally->estimated_ns : MAX(tally->device_ns, tally->exposed_ns);
        if (call_kind_crosses_bus(tally->kind) && tally->error == NULL && time_ns > 0 &&
            strcmp(device_model(tally->device), model) == 0) {
            bytes += (double)(report->estimated ? tally->bytes : tally->timed_bytes);
            ns += (double)time_ns;
        }
    }
    return bytes > 0 ? bytes / ns * 1e9 : NAN;
}

GArray *ceilings_list(const Report *report)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(Ceilings));
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];
        const Device *device = tally->device;
        bool used = tally->kind == KIND_LAUNCH || call_kind_crosses_bus(tally->kind);
        if (!used || !g_hash_table_add(listed, (char *)device_model(device)))
            continue;
        Ceilings ceilings = {
            .device = device_model(device),
            .memory_bytes_per_s = known_rate(device->memory_bytes_per_s),
            .link_bytes_per_s = known_rate(device->link_bytes_per_s),
            .bus_bytes_per_s = achieved_bus_rate(report, device_model(device)),
        };
        for (Pipe pipe = 0; pipe < PIPE_END; pipe++)
            ceilings.flops_per_s[pipe] = device_flops_per_s(device, pipe);
        g_array_append_val(list, ceilings);
    }
    return list;
}
