/* What the commands that make a capture say on standard error. */
#ifndef AUDIT_STATUS_LINES_H
#define AUDIT_STATUS_LINES_H

#include <stdbool.h>

/* On a terminal, and only once an import has taken a while. Always true. */
bool progress_show(double share);
void progress_clear(void);

/* Three lines on the capture at `path`, and the command that reports on `next_operand`, which is
 * already quoted for a shell. NULL means that capture. */
void say_summary(const char *path, const char *next_operand);

#endif
