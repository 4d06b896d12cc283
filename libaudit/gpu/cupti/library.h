/* The CUPTI functions that the shim calls. The library is looked up once the program has started
 * CUDA, and only if the device is to be timed. */
#ifndef AUDIT_CUPTI_LIBRARY_H
#define AUDIT_CUPTI_LIBRARY_H

#include "driver.h"

#include <cupti.h>
#include <stdbool.h>

#define CUPTI_FUNCTIONS(X)               \
    X(cuptiGetVersion)                   \
    X(cuptiGetResultString)              \
    X(cuptiGetLastError)                 \
    X(cuptiSubscribe)                    \
    X(cuptiUnsubscribe)                  \
    X(cuptiFinalize)                     \
    X(cuptiEnableCallback)               \
    X(cuptiGetCallbackName)              \
    X(cuptiGetGraphNodeId)               \
    X(cuptiActivityRegisterCallbacks)    \
    X(cuptiActivityEnable)               \
    X(cuptiActivityDisable)              \
    X(cuptiActivityFlushAll)             \
    X(cuptiActivityGetNextRecord)        \
    X(cuptiActivityGetNumDroppedRecords) \
    X(cuptiActivityConfigureUnifiedMemoryCounter)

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

/* Turns these callbacks on, stopping at the first failure. */
CUptiResult library_enable(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                           const CUpti_CallbackId *ids, size_t count);

const char *library_result_name(CUptiResult result);

#endif
