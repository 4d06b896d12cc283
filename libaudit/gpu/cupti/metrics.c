#include "metrics.h"

#include "record.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

typedef struct {
    const char *name;
    CounterKind counter;
    double weight;
    const char *part_of; /* That metric includes this one, on chips that have both. */
} Metric;

#define INSTRUCTIONS(op) "smsp__sass_thread_inst_executed_op_" op "_pred_on.sum"
#define TENSOR_PREFIX "sm__ops_path_tensor_src_"
#define TENSOR(types) TENSOR_PREFIX types ".sum"

static const Metric metrics[] = {
    /* A half-precision instruction works on a pair. */
    {INSTRUCTIONS("hadd"), COUNTER_FP16_FLOPS, 2, NULL},
    {INSTRUCTIONS("hmul"), COUNTER_FP16_FLOPS, 2, NULL},
    {INSTRUCTIONS("hfma"), COUNTER_FP16_FLOPS, 4, NULL},
    {INSTRUCTIONS("fadd"), COUNTER_FP32_FLOPS, 1, NULL},
    {INSTRUCTIONS("fmul"), COUNTER_FP32_FLOPS, 1, NULL},
    {INSTRUCTIONS("ffma"), COUNTER_FP32_FLOPS, 2, NULL},
    {INSTRUCTIONS("dadd"), COUNTER_FP64_FLOPS, 1, NULL},
    {INSTRUCTIONS("dmul"), COUNTER_FP64_FLOPS, 1, NULL},
    {INSTRUCTIONS("dfma"), COUNTER_FP64_FLOPS, 2, NULL},

    {INSTRUCTIONS("fadd2"), COUNTER_FP32_FLOPS, 2, NULL},
    {INSTRUCTIONS("fmul2"), COUNTER_FP32_FLOPS, 2, NULL},
    {INSTRUCTIONS("ffma2"), COUNTER_FP32_FLOPS, 4, NULL},

    /* The weight of these is an operation's time against a 16-bit one. FP64 has a rate of its own.
     */
    {TENSOR("fp64"), COUNTER_TENSOR_OPS, 0, NULL},
    {TENSOR("tf32_dst_fp32"), COUNTER_TENSOR_OPS, 2, NULL},
    {TENSOR("bf16_dst_fp32"), COUNTER_TENSOR_OPS, 1, NULL},
    {TENSOR("fp16_bf16_tf32_dst_fp32"), COUNTER_TENSOR_OPS, 1, TENSOR("bf16_dst_fp32")},
    {TENSOR("fp16"), COUNTER_TENSOR_OPS, 1, NULL},
    {TENSOR("fp16_dst_fp16"), COUNTER_TENSOR_OPS, 1, TENSOR("fp16")},
    {TENSOR("fp16_dst_fp32"), COUNTER_TENSOR_OPS, 1, TENSOR("fp16")},
    {TENSOR("fp8"), COUNTER_TENSOR_OPS, 0.5, NULL},
    {TENSOR("fp8_dst_fp16"), COUNTER_TENSOR_OPS, 0.5, TENSOR("fp8")},
    {TENSOR("fp8_dst_fp32"), COUNTER_TENSOR_OPS, 0.5, TENSOR("fp8")},
    {TENSOR("fp4_fp6_fp8_dst_fp16"), COUNTER_TENSOR_OPS, 0.5, NULL},
    {TENSOR("fp4_fp6_fp8_dst_fp32"), COUNTER_TENSOR_OPS, 0.5, NULL},
    {TENSOR("fp4_fp6_dst_fp16"), COUNTER_TENSOR_OPS, 0.5, NULL},
    {TENSOR("fp4_fp6_dst_fp32"), COUNTER_TENSOR_OPS, 0.5, NULL},
    {TENSOR("fp4_dst_fp32"), COUNTER_TENSOR_OPS, 0.25, NULL},
    {TENSOR("int8"), COUNTER_TENSOR_OPS, 0.5, NULL},
    {TENSOR("int4"), COUNTER_TENSOR_OPS, 0.25, NULL},
    {TENSOR("int1"), COUNTER_TENSOR_OPS, 0.0625, NULL},

    {"dram__bytes.sum", COUNTER_DRAM_BYTES, 1, NULL},
    {"lts__t_bytes.sum", COUNTER_L2_BYTES, 1, NULL},
    {"l1tex__t_bytes.sum", COUNTER_L1_BYTES, 1, NULL},
    {"smsp__sass_data_bytes_mem_global.sum", COUNTER_GLOBAL_BYTES, 1, NULL},
    {"l1tex__m_xbar2l1tex_read_bytes_mem_global_op_tma_ld.sum", COUNTER_GLOBAL_BYTES, 1, NULL},
    {"l1tex__m_l1tex2xbar_write_bytes_mem_global_op_tma_st.sum", COUNTER_GLOBAL_BYTES, 1, NULL},
    {"gpu__time_duration.sum", COUNTER_DURATION_NS, 1, NULL},
};

#define METRIC_COUNT (sizeof metrics / sizeof *metrics)
_Static_assert(METRIC_COUNT <= MAX_METRICS, "MetricChoice is too small");

static bool is_offered(const char *name, const char *const *offered, size_t count)
{
    const size_t length = strcspn(name, ".");
    for (size_t i = 0; i < count; i++)
        if (strncmp(offered[i], name, length) == 0 && offered[i][length] == '\0')
            return true;
    return false;
}

/* A sum that left out a type of operand would read 0 for a kernel that uses only that. */
static bool has_unknown_tensor_type(const char *const *offered, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bool is_unknown = strncmp(offered[i], TENSOR_PREFIX, strlen(TENSOR_PREFIX)) == 0 &&
                          strstr(offered[i], "_realtime") == NULL &&
                          strstr(offered[i], "_sparsity") == NULL;
        for (size_t row = 0; is_unknown && row < METRIC_COUNT; row++)
            is_unknown = !is_offered(metrics[row].name, &offered[i], 1);
        if (is_unknown)
            return true;
    }
    return false;
}

MetricChoice metrics_choose(const char *const *offered, size_t offered_count)
{
    MetricChoice choice = {0};
    const bool skips_tensors = has_unknown_tensor_type(offered, offered_count);
    for (size_t row = 0; row < METRIC_COUNT; row++) {
        const Metric *metric = &metrics[row];
        if (!(skips_tensors && metric->counter == COUNTER_TENSOR_OPS) &&
            is_offered(metric->name, offered, offered_count) &&
            (metric->part_of == NULL || !is_offered(metric->part_of, offered, offered_count))) {
            choice.names[choice.count] = metric->name;
            choice.rows[choice.count++] = row;
        }
    }
    return choice;
}

/* The compiler also loads constants with a half-precision multiply-add. Where those are a kernel's
 * only half-precision instructions, and fewer than its other arithmetic, that is what they are. */
static bool halves_are_constants(const MetricChoice *choice, const double *readings)
{
    double multiply_adds = 0;
    double others = 0;
    for (size_t i = 0; i < choice->count; i++) {
        const Metric *metric = &metrics[choice->rows[i]];
        if (strcmp(metric->name, INSTRUCTIONS("hfma")) == 0)
            multiply_adds = readings[i];
        else if (metric->counter == COUNTER_FP16_FLOPS && readings[i] > 0)
            return false;
        else if (metric->counter <= COUNTER_TENSOR_OPS)
            others += readings[i];
    }
    return multiply_adds > 0 && multiply_adds <= others;
}

void metrics_combine(const MetricChoice *choice, const double *readings, double *values)
{
    for (size_t counter = 0; counter < COUNTER_END; counter++)
        values[counter] = NAN;
    for (size_t i = 0; i < choice->count; i++)
        values[metrics[choice->rows[i]].counter] = 0;
    values[COUNTER_TENSOR_FP64_OPS] = values[COUNTER_TENSOR_LOAD] =
        values[COUNTER_TENSOR_WIDE_LOAD] = values[COUNTER_TENSOR_OPS];
    for (size_t i = 0; i < choice->count; i++) {
        const Metric *metric = &metrics[choice->rows[i]];
        if (metric->counter != COUNTER_TENSOR_OPS) {
            values[metric->counter] += metric->weight * readings[i];
            continue;
        }
        values[COUNTER_TENSOR_OPS] += readings[i];
        values[COUNTER_TENSOR_FP64_OPS] += metric->weight == 0 ? readings[i] : 0;
        values[COUNTER_TENSOR_LOAD] += metric->weight * readings[i];
        values[COUNTER_TENSOR_WIDE_LOAD] +=
            strstr(metric->name, "dst_fp32") != NULL ? metric->weight * readings[i] : 0;
    }
    if (halves_are_constants(choice, readings))
        values[COUNTER_FP16_FLOPS] = 0;
}
