#include "import/tests.h"

#include "base/file.h"
#include "record.h"

enum {
    LONGEST_LISTING_BYTES = 256 << 20
};

/* A line has a name, and then after tabs its range and pytest's id, unless those are the same. */
static void store_test(Store *store, const char *line)
{
    g_auto(GStrv) names = g_strsplit(line, "\t", 3);
    const bool has_all = g_strv_length(names) == 3;
    STORE_INSERT(store, "tests", TEXT_FIELD("name", has_all ? names[0] : line),
                 TEXT_FIELD("range_name", has_all ? names[1] : NULL),
                 TEXT_FIELD("pytest_id", has_all ? names[2] : NULL));
}

void store_tests(Store *store, const char *spool)
{
    g_autoptr(GDir) folder = g_dir_open(spool, 0, NULL);
    for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *path = g_build_filename(spool, name, NULL);
        if (!g_str_has_suffix(name, SPOOL_TESTS_SUFFIX) ||
            !g_file_test(path, G_FILE_TEST_IS_REGULAR))
            continue;
        /* The file's name starts with its writer's pid. */
        char *end;
        const guint64 pid = g_ascii_strtoull(name, &end, 10);
        if (*end == '-' && pid <= INT32_MAX)
            STORE_INSERT(store, "test_runners", INT_FIELD("pid", (Measure)pid));
        g_autoptr(GString) listing = file_read(path, LONGEST_LISTING_BYTES, NULL);
        g_auto(GStrv) lines = g_strsplit(listing != NULL ? listing->str : "", "\n", -1);
        for (char **line = lines; *line != NULL; line++) {
            if (**line != '\0')
                store_test(store, *line);
        }
    }
}
