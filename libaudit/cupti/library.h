/* The CUPTI and driver functions that the shim calls. Neither library is linked: both are looked
 * up once the program has started CUDA. */
#ifndef AUDIT_CUPTI_LIBRARY_H
#define AUDIT_CUPTI_LIBRARY_H

#include <cupti.h>
#include <stdbool.h>

#define CUPTI_FUNCTIONS(X)               \
    X(cuptiGetVersion)                   \
    X(cuptiGetResultString)              \
    X(cuptiGetLastError)                 \
    X(cuptiSubscribe)                    \
    X(cuptiEnableCallback)               \
    X(cuptiGetCallbackName)              \
    X(cuptiGetDeviceId)                  \
    X(cuptiGetContextId)                 \
    X(cuptiGetStreamIdEx)                \
    X(cuptiGetGraphNodeId)               \
    X(cuptiActivityRegisterCallbacks)    \
    X(cuptiActivityEnable)               \
    X(cuptiActivityFlushAll)             \
    X(cuptiActivityGetNextRecord)        \
    X(cuptiActivityGetNumDroppedRecords) \
    X(cuptiActivityConfigureUnifiedMemoryCounter)

#define FUNCTION_POINTER(name) __typeof__(name) *(name);

typedef struct {
    CUPTI_FUNCTIONS(FUNCTION_POINTER)
    void *handle;
    uint32_t version;
    char description[400]; /* This gives its version and path. */
} CuptiLibrary;

extern CuptiLibrary cupti;

/* Fills in `cupti`, or fails as below. */
bool library_load(void);

/* CUPTI is set up before the recorder starts, so the reason why it could not be is kept until
 * library_report writes it as a caveat. */
void library_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void library_report(void);

/* Stores a function's address in the function pointer at `pointer`. False if it is absent. */
bool library_bind(void *handle, const char *name, void *pointer);

/* The driver that the program has loaded, or NULL. */
void *library_driver(void);

/* Turns these callbacks on, stopping at the first failure. */
CUptiResult library_enable(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                           const CUpti_CallbackId *ids, size_t count);

const char *library_result_name(CUptiResult result);

#endif
