/* The checks of `audit doctor`. Each prints what it finds, and a remedy for what is wrong. */
#ifndef AUDIT_DOCTOR_CHECKS_H
#define AUDIT_DOCTOR_CHECKS_H

#include "base/error.h"
#include "render/page.h"

typedef enum {
    HEALTH_OK,
    HEALTH_UNKNOWN,
    HEALTH_WARNING, /* something will be missing from reports */
    HEALTH_PROBLEM, /* `audit run` will not give a capture that can be trusted */
} Health;

typedef struct {
    Page page;
    unsigned problems;
    bool can_record, has_device;
} Doctor;

/* `remedy` may be NULL. */
void doctor_say(Doctor *doctor, Health health, const char *subject, const char *remedy,
                const char *format, ...) G_GNUC_PRINTF(5, 6);

/* These run in this order, because later ones use what earlier ones found. */
void check_installation(Doctor *doctor);
void check_driver(Doctor *doctor);
void check_recording(Doctor *doctor);
void check_counters(Doctor *doctor);
void check_other_profilers(Doctor *doctor);
void check_spool_folder(Doctor *doctor);

void check_program(Doctor *doctor, const char *path);

#endif
