#include "spool_file.h"

#include "paths.h"
#include "record.h"
#include "thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

static uint64_t free_bytes_to_leave;

void spool_file_leave_free(int64_t bytes)
{
    free_bytes_to_leave = bytes > 0 ? (uint64_t)bytes : 0;
}

static char *path_of(const char *folder, const char *name, char path[PATH_MAX])
{
    stpcpy(stpcpy(stpcpy(path, folder), "/"), name);
    return path;
}

/* Growing a file past the limit would raise SIGXFSZ in the program. */
static bool exceeds_file_limit(size_t bytes)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes;
}

static bool is_disk_nearly_full(int descriptor)
{
    struct statfs disk;
    return free_bytes_to_leave > 0 && fstatfs(descriptor, &disk) == 0 && disk.f_frsize > 0 &&
           disk.f_bavail < free_bytes_to_leave / (uint64_t)disk.f_frsize;
}

static char *map(int descriptor, size_t bytes)
{
    char *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (mapping == MAP_FAILED)
        return NULL;
#ifdef MADV_POPULATE_WRITE
    madvise(mapping, bytes, MADV_POPULATE_WRITE); /* cheaper than a fault on each page */
#endif
    return mapping;
}

static int reserve_and_map(SpoolFile *file)
{
    char path[PATH_MAX];
    int descriptor =
        open(path_of(file->folder, file->name, path), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return errno;
    fchmod(descriptor, 0600); /* whatever the program's umask */
    int error;
    do
        error = posix_fallocate(descriptor, 0, (off_t)file->bytes);
    while (error == EINTR);
    if (error == 0 && file->bytes == SPOOL_SEGMENT_BYTES && is_disk_nearly_full(descriptor))
        error = ENOSPC;
    if (error == 0)
        file->mapping = map(descriptor, file->bytes);
    else
        unlink(path);
    close(descriptor);
    return error;
}

int spool_file_create(SpoolFile *file, const char *folder, const char *name, size_t bytes)
{
    CallerState caller = caller_state_save();
    *file = (SpoolFile){.bytes = bytes, .folder = folder};
    snprintf(file->name, sizeof file->name, "%s", name);
    int error = exceeds_file_limit(bytes) ? EFBIG : reserve_and_map(file);
    caller_state_restore(caller);
    return error;
}

int spool_file_rename(SpoolFile *file, const char *name)
{
    CallerState caller = caller_state_save();
    char from[PATH_MAX], to[PATH_MAX];
    int error = 0;
    if (rename(path_of(file->folder, file->name, from), path_of(file->folder, name, to)) == 0)
        snprintf(file->name, sizeof file->name, "%s", name);
    else
        error = errno;
    caller_state_restore(caller);
    return error;
}

void spool_file_unmap(SpoolFile *file)
{
    char *mapping = file->mapping;
    file->mapping = NULL; /* first, for a child that is forked meanwhile */
    if (mapping != NULL)
        munmap(mapping, file->bytes);
}

static int write_all(int descriptor, const char *data, size_t bytes, size_t offset)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t written = pwrite(descriptor, data + done, bytes - done, (off_t)(offset + done));
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            return written == 0 ? EIO : errno;
    }
    return 0;
}

SELDOM int spool_file_write(const SpoolFile *file, size_t offset, const void *data, size_t bytes)
{
    CallerState caller = caller_state_save();
    int error = EFBIG;
    if (!exceeds_file_limit(offset + bytes)) {
        char path[PATH_MAX];
        int descriptor = open(path_of(file->folder, file->name, path), O_WRONLY | O_CLOEXEC);
        error = descriptor < 0 ? errno : write_all(descriptor, data, bytes, offset);
        if (descriptor >= 0)
            close(descriptor);
    }
    caller_state_restore(caller);
    return error;
}
