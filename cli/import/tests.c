#include "import/tests.h"

#include "base/file.h"
#include "record.h"

enum {
    LONGEST_LISTING_BYTES = 256 << 20
};

void store_tests(Store *store, const char *spool)
{
    g_autoptr(GDir) folder = g_dir_open(spool, 0, NULL);
    for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *path = g_build_filename(spool, name, NULL);
        g_autoptr(GString) listing =
            g_str_has_suffix(name, SPOOL_TESTS_SUFFIX) && g_file_test(path, G_FILE_TEST_IS_REGULAR)
                ? file_read(path, LONGEST_LISTING_BYTES, NULL)
                : NULL;
        g_auto(GStrv) tests = g_strsplit(listing != NULL ? listing->str : "", "\n", -1);
        for (char **test = tests; *test != NULL; test++) {
            if (**test != '\0')
                STORE_INSERT(store, "tests", TEXT_FIELD("name", *test));
        }
    }
}
