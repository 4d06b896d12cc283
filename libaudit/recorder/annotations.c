#include "annotations.h"

#include "library.h"
#include "paths.h"
#include "records.h"
#include "window.h"

#include <audit/annotate.h>

_Static_assert((int)AUDIT_FP16 == PRECISION_FP16 && (int)AUDIT_FP32 == PRECISION_FP32 &&
                   (int)AUDIT_FP64 == PRECISION_FP64,
               "the public precisions are the recorded ones");

static _Thread_local struct {
    uint64_t flops;
    uint64_t bytes;
    Precision precision;
    bool waiting;
} work;

static void label(const void *address, const char *text)
{
    if (address == NULL || text == NULL)
        return;
    LabelRecord record = {.address = (uintptr_t)address, .label = recorder_string(text)};
    recorder_append(RECORD_LABEL, &record, sizeof record);
}

/* Work declared for a launch that is not recorded must not pass to one that is. */
static void declare_work(uint64_t flops, uint64_t bytes, int precision)
{
    bool known = precision >= PRECISION_FP16 && precision <= PRECISION_FP64;
    work.flops = flops;
    work.bytes = bytes;
    work.precision = known ? (Precision)precision : PRECISION_UNKNOWN;
    work.waiting = window_phase() == WINDOW_OPEN;
}

void annotations_take_work(LaunchDetail *launch)
{
    if (USUALLY(!work.waiting))
        return;
    work.waiting = false;
    launch->declared = 1;
    launch->declared_flops = work.flops;
    launch->declared_bytes = work.bytes;
    launch->precision = work.precision;
}

static int is_dry_run(void)
{
    return recorder_is_dry();
}

AUDIT_EXPORT const AuditAnnotations audit_annotations_v1 = {label, declare_work, is_dry_run};
