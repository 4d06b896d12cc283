#include "launch/disk_reserve.h"

#include "base/units.h"

#include <errno.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#define MOST_KEPT_BYTES (UINT64_C(1) << 30)
#define MOST_IN_FLIGHT_BYTES (UINT64_C(8) << 20)

/* Rows reach the capture's file some time after they are taken, and must still fit. Each margin
 * is space for those rows. They are under a third of the size of their records, so on a very small
 * disk a quarter of what may be used is enough. */
static Measure reserve_bytes(const char *path, uint64_t margins)
{
    struct statvfs disk;
    if (statvfs(path, &disk) != 0)
        return NOT_MEASURED;
    uint64_t whole = disk.f_blocks * disk.f_frsize, unused = disk.f_bavail * disk.f_frsize;
    uint64_t kept = MIN(MIN(whole / 20, unused / 2), MOST_KEPT_BYTES);
    return (Measure)(kept + margins * MIN((unused - kept) / 4, MOST_IN_FLIGHT_BYTES));
}

Measure disk_spool_reserve_bytes(const char *spool)
{
    return reserve_bytes(spool, 1);
}

/* The capture stops growing before the spool does: with fewer single events it is still exact. */
Measure disk_capture_reserve_bytes(const char *capture)
{
    return reserve_bytes(capture, 2);
}

Measure disk_free_bytes(const char *path)
{
    struct statvfs disk;
    return statvfs(path, &disk) == 0 ? measure_from_unsigned(disk.f_bavail * disk.f_frsize)
                                     : NOT_MEASURED;
}

void disk_explain_file_limit(GError **error, const char *path)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return;
    /* SQLite does not always keep the system's reason. */
    if (strstr((*error)->message, g_strerror(EFBIG)) == NULL &&
        strstr((*error)->message, sqlite3_errstr(SQLITE_IOERR)) == NULL)
        return;
    g_clear_error(error);
    fail(error,
         "cannot write %s: it would pass the limit of %s on a file's size; raise `ulimit -f`", path,
         show_bytes(measure_from_unsigned(limit.rlim_cur)).text);
}
