/* Builds the model of one or more captures, stage by stage. */
#ifndef AUDIT_REPORT_H
#define AUDIT_REPORT_H

#include "report/model.h"

/* `paths` ends with NULL. The report has no findings until findings_build has run. */
Report *report_build(const char *const *paths, const ReportOptions *options, GError **error);

#endif
