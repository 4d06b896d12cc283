#include "base/file_lock.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    POLL_US = 10000,
    ABANDONED_S = 30
};

struct FileLock {
    char *path, *lock_path;
    struct stat file, lock; /* Each is zero if there was none. */
};

static struct stat status_of(const char *path)
{
    /* Opening makes NFS ask its server. */
    struct stat status = {0};
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file >= 0 && fstat(file, &status) != 0)
        status = (struct stat){0};
    if (file >= 0)
        close(file);
    return status;
}

static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           file_modified_ns(a) == file_modified_ns(b);
}

/* Returns false if whatever is in the way is no lock of ours, or cannot be removed. */
static bool wait_for_release(const char *lock_path)
{
    const struct stat first = status_of(lock_path);
    if (first.st_mode == 0)
        return errno == ENOENT && !g_file_test(lock_path, G_FILE_TEST_IS_SYMLINK);
    if (!S_ISREG(first.st_mode) || first.st_size > 0)
        return false;
    /* The file server's clock may be ahead of ours. */
    const time_t since = MIN(first.st_mtime, time(NULL));
    for (struct stat now = first; is_same(&now, &first); now = status_of(lock_path)) {
        if (time(NULL) - since > ABANDONED_S)
            return unlink(lock_path) == 0 || errno == ENOENT;
        g_usleep(POLL_US);
    }
    return true;
}

FileLock *file_lock_take(const char *path)
{
    char resolved[PATH_MAX];
    FileLock *lock = g_new0(FileLock, 1);
    lock->path = g_strdup(path);
    lock->lock_path = g_strconcat(realpath(path, resolved) ? resolved : path, ".updating", NULL);
    int file;
    do
        file = open(lock->lock_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    while (file < 0 && errno == EEXIST && wait_for_release(lock->lock_path));
    if (file >= 0) {
        close(file);
        lock->lock = status_of(lock->lock_path);
    }
    lock->file = status_of(path);
    return lock;
}

bool file_lock_check(const FileLock *lock, GError **error)
{
    const struct stat now = status_of(lock->path);
    return is_same(&now, &lock->file) ||
           fail(error, "%s was not written: something else changed it meanwhile; run this again",
                lock->path);
}

void file_lock_free(FileLock *lock)
{
    const struct stat now = status_of(lock->lock_path);
    if (lock->lock.st_mode != 0 && is_same(&now, &lock->lock))
        unlink(lock->lock_path);
    g_free(lock->path);
    g_free(lock->lock_path);
    g_free(lock);
}
