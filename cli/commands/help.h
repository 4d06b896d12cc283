/* What `audit help` and --help print. */
#ifndef AUDIT_HELP_H
#define AUDIT_HELP_H

#include "commands/command.h"
#include "findings/findings.h"

#include <stdio.h>

/* What audit is, in paragraphs, and the first commands to try, ending with NULL. */
extern const char audit_description[];
extern const char *const audit_examples[];

void help_overview(FILE *out);
void help_for_command(FILE *out, const Command *command);

/* Each returns something for the caller to free. */
char *help_rule_text(const Rule *rule); /* paragraphs */
GPtrArray *help_topics(void);           /* what `audit help` takes, ending with NULL */

#endif
