/* Lets one process at a time read a file and replace it. The lock is an empty file beside it, since
 * many shared filesystems have no other. */
#ifndef AUDIT_FILE_LOCK_H
#define AUDIT_FILE_LOCK_H

#include "base/error.h"

typedef struct FileLock FileLock;

/* Waits for its turn, and takes over a lock that a killed process left. Where no lock can be made,
 * it returns one that only checks. The file need not exist. */
FileLock *file_lock_take(const char *path);

/* Fails if the file has changed since the lock was taken, as it may under an editor or a takeover.
 */
bool file_lock_check(const FileLock *lock, GError **error);

void file_lock_free(FileLock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileLock, file_lock_free)

#endif
