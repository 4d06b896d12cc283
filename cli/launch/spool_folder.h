/* A spool's folder as a whole: whether a run still uses it, and its removal. */
#ifndef AUDIT_SPOOL_FOLDER_H
#define AUDIT_SPOOL_FOLDER_H

#include <stdbool.h>

/* Marks one spool at a time as this process's; false if it is another's. Where the file system
 * has no locks, always true. */
bool spool_claim(const char *spool);

/* Deletes the spool's own files, and then its folder if that leaves it empty. */
void spool_remove(const char *spool);
void spool_remove_process(const char *folder);

/* Deletes the unfinished capture that a killed run left. `path` comes from its manifest, so any
 * other file is left alone. It may be NULL. */
void spool_remove_partial(const char *path);

#endif
