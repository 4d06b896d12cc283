/* A spool's folder as a whole: whether a run still uses it, and its removal. */
#ifndef AUDIT_SPOOL_FOLDER_H
#define AUDIT_SPOOL_FOLDER_H

#include <stdbool.h>

/* Marks a spool as this process's, in place of any earlier one. Returns false if another process
 * has it, which cannot be told where the file system has no locks. */
bool spool_claim(const char *spool);

/* Says whether a spool beside this one, for a capture of the same name, is claimed. */
bool spool_has_live_namesake(const char *spool);

/* Deletes the spool's own files, and then its folder if that leaves it empty. */
void spool_remove(const char *spool);
void spool_remove_process(const char *folder);

/* Deletes the unfinished capture that a killed run left. `path` comes from its manifest, so any
 * other file is left alone. It may be NULL. */
void spool_remove_partial(const char *path);

#endif
