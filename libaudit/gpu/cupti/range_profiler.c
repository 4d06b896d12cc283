#include "range_profiler.h"

#include "metrics.h"
#include "recorder/recorder.h"

#include <stdlib.h>

#if __has_include(<cupti_range_profiler.h>)

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#define PROFILER_FUNCTIONS(X)                       \
    X(cuptiProfilerInitialize)                      \
    X(cuptiDeviceGetChipName)                       \
    X(cuptiProfilerHostInitialize)                  \
    X(cuptiProfilerHostGetBaseMetrics)              \
    X(cuptiProfilerHostConfigAddMetrics)            \
    X(cuptiProfilerHostGetConfigImageSize)          \
    X(cuptiProfilerHostGetConfigImage)              \
    X(cuptiProfilerHostEvaluateToGpuValues)         \
    X(cuptiRangeProfilerEnable)                     \
    X(cuptiRangeProfilerGetCounterDataSize)         \
    X(cuptiRangeProfilerCounterDataImageInitialize) \
    X(cuptiRangeProfilerSetConfig)                  \
    X(cuptiRangeProfilerStart)                      \
    X(cuptiRangeProfilerStop)                       \
    X(cuptiRangeProfilerDecodeData)                 \
    X(cuptiRangeProfilerDisable)

/* Each function takes one structure, which states its own size. */
#define PARAMETERS(type, ...) \
    ((type##_Params){.structSize = type##_Params_STRUCT_SIZE, __VA_ARGS__})
#define CALL(function, parameters) succeeded(api.function(&(parameters)), #function)

enum {
    MAX_DEVICES = 64
};

/* What to measure on one device. It lasts as long as the process. */
typedef struct {
    CUpti_Profiler_Host_Object *host;
    MetricChoice metrics;
    uint8_t *configuration;
    size_t configuration_bytes;
} Plan;

static struct {
    PROFILER_FUNCTIONS(FUNCTION_POINTER)
} api;

static bool initialised;
static Plan *plans[MAX_DEVICES];

static struct {
    Plan *plan;
    CUpti_RangeProfiler_Object *profiler;
    uint8_t *data;
    size_t data_bytes;
} session;

static bool succeeded(CUptiResult result, const char *function)
{
    const char *remedy = "they need a GPU that this CUPTI knows, outside MPS and virtual GPUs";
    if (result == CUPTI_SUCCESS)
        return true;
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ||
        result == CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES)
        remedy = "run as root, give the container CAP_SYS_ADMIN, or load the nvidia module with "
                 "NVreg_RestrictProfilingToAdminUsers=0";
    else if (result == CUPTI_ERROR_HARDWARE_BUSY || result == CUPTI_ERROR_HARDWARE)
        remedy = "another process is using them; stop it, or for DCGM run `dcgmi profile --pause`";
    recorder_caveat(CAVEAT_COUNTERS_UNAVAILABLE, 0, "hardware counters cannot be read (%s: %s): %s",
                    function, library_result_name(result), remedy);
    return false;
}

static bool allocated(const void *memory)
{
    return succeeded(memory != NULL ? CUPTI_SUCCESS : CUPTI_ERROR_OUT_OF_MEMORY, "calloc");
}

static bool initialise(void)
{
    bool bound = true;
#define BIND(name) bound &= library_bind(cupti.handle, #name, &api.name);
    PROFILER_FUNCTIONS(BIND)
#undef BIND
    if (!bound) {
        recorder_caveat(CAVEAT_COUNTERS_UNAVAILABLE, 0,
                        "%s has no range profiler; set " ENV_CUPTI
                        " to one from CUDA 12.6 or later",
                        cupti.description);
        return false;
    }
    return CALL(cuptiProfilerInitialize, PARAMETERS(CUpti_Profiler_Initialize, .pPriv = NULL));
}

static bool choose_metrics(Plan *plan, uint32_t device)
{
    CUpti_Device_GetChipName_Params chip =
        PARAMETERS(CUpti_Device_GetChipName, .deviceIndex = device);
    if (!CALL(cuptiDeviceGetChipName, chip))
        return false;
    CUpti_Profiler_Host_Initialize_Params host =
        PARAMETERS(CUpti_Profiler_Host_Initialize, .pChipName = chip.pChipName,
                   .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER);
    if (!CALL(cuptiProfilerHostInitialize, host))
        return false;
    plan->host = host.pHostObject;
    CUpti_Profiler_Host_GetBaseMetrics_Params offered =
        PARAMETERS(CUpti_Profiler_Host_GetBaseMetrics, .pHostObject = plan->host,
                   .metricType = CUPTI_METRIC_TYPE_COUNTER);
    if (!CALL(cuptiProfilerHostGetBaseMetrics, offered))
        return false;
    plan->metrics = metrics_choose(offered.ppMetricNames, offered.numMetrics);
    return CALL(cuptiProfilerHostConfigAddMetrics,
                PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics, .pHostObject = plan->host,
                           .ppMetricNames = plan->metrics.names,
                           .numMetrics = plan->metrics.count));
}

static bool configure(Plan *plan)
{
    CUpti_Profiler_Host_GetConfigImageSize_Params size =
        PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize, .pHostObject = plan->host);
    if (!CALL(cuptiProfilerHostGetConfigImageSize, size))
        return false;
    plan->configuration_bytes = size.configImageSize;
    plan->configuration = calloc(1, size.configImageSize);
    return allocated(plan->configuration) &&
           CALL(cuptiProfilerHostGetConfigImage,
                PARAMETERS(CUpti_Profiler_Host_GetConfigImage, .pHostObject = plan->host,
                           .configImageSize = size.configImageSize,
                           .pConfigImage = plan->configuration));
}

static Plan *plan_for(uint32_t device)
{
    if (device >= MAX_DEVICES) {
        (void)succeeded(CUPTI_ERROR_INVALID_DEVICE, "cuptiDeviceGetChipName");
        return NULL;
    }
    if (plans[device] != NULL)
        return plans[device];
    Plan *plan = calloc(1, sizeof *plan);
    if (!allocated(plan))
        return NULL;
    if (choose_metrics(plan, device) && configure(plan))
        return plans[device] = plan;
    free(plan->configuration);
    free(plan);
    return NULL;
}

static bool prepare_data(void)
{
    CUpti_RangeProfiler_GetCounterDataSize_Params size = PARAMETERS(
        CUpti_RangeProfiler_GetCounterDataSize, .pRangeProfilerObject = session.profiler,
        .pMetricNames = session.plan->metrics.names, .numMetrics = session.plan->metrics.count,
        .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1);
    if (!CALL(cuptiRangeProfilerGetCounterDataSize, size))
        return false;
    session.data_bytes = size.counterDataSize;
    session.data = calloc(1, session.data_bytes);
    return allocated(session.data) &&
           CALL(cuptiRangeProfilerCounterDataImageInitialize,
                PARAMETERS(CUpti_RangeProfiler_CounterDataImage_Initialize,
                           .pRangeProfilerObject = session.profiler,
                           .counterDataSize = session.data_bytes, .pCounterData = session.data));
}

#define ON_SESSION(step)           \
    CALL(cuptiRangeProfiler##step, \
         PARAMETERS(CUpti_RangeProfiler_##step, .pRangeProfilerObject = session.profiler))

static void end_session(void)
{
    (void)ON_SESSION(Disable);
    free(session.data);
    session.data = NULL;
}

bool range_profiler_start(CUcontext context, uint32_t device)
{
    initialised = initialised || initialise();
    session.plan = initialised ? plan_for(device) : NULL;
    CUpti_RangeProfiler_Enable_Params enable =
        PARAMETERS(CUpti_RangeProfiler_Enable, .ctx = context);
    if (session.plan == NULL || !CALL(cuptiRangeProfilerEnable, enable))
        return false;
    session.profiler = enable.pRangeProfilerObject;
    if (prepare_data() &&
        CALL(cuptiRangeProfilerSetConfig,
             PARAMETERS(CUpti_RangeProfiler_SetConfig, .pRangeProfilerObject = session.profiler,
                        .configSize = session.plan->configuration_bytes,
                        .pConfig = session.plan->configuration,
                        .counterDataImageSize = session.data_bytes,
                        .pCounterDataImage = session.data, .range = CUPTI_AutoRange,
                        .replayMode = CUPTI_KernelReplay, .maxRangesPerPass = 1,
                        .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1)) &&
        ON_SESSION(Start))
        return true;
    end_session();
    return false;
}

bool range_profiler_stop(double *values)
{
    MetricChoice *metrics = &session.plan->metrics;
    double readings[MAX_METRICS];
    const bool measured =
        ON_SESSION(Stop) && values != NULL && ON_SESSION(DecodeData) &&
        CALL(cuptiProfilerHostEvaluateToGpuValues,
             PARAMETERS(CUpti_Profiler_Host_EvaluateToGpuValues, .pHostObject = session.plan->host,
                        .pCounterDataImage = session.data,
                        .counterDataImageSize = session.data_bytes, .ppMetricNames = metrics->names,
                        .numMetrics = metrics->count, .pMetricValues = readings));
    if (measured)
        metrics_combine(metrics, readings, values);
    end_session();
    return measured;
}

#else

bool range_profiler_start(CUcontext context, uint32_t device)
{
    (void)context;
    (void)device;
    recorder_caveat(CAVEAT_COUNTERS_UNAVAILABLE, 0,
                    "this audit was built with a CUDA toolkit older than 12.6, and cannot read "
                    "counters; build it with a newer one");
    return false;
}

bool range_profiler_stop(double *values)
{
    (void)values;
    return false;
}

#endif
