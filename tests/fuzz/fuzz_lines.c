/* The header of a DWARF line table. */
#include "support.h"

#include "symbols/line_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GPtrArray) checksums = line_table_read(data, size);
    g_assert(checksums->len <= size);
    for (guint i = 0; i < checksums->len; i++) {
        const uint8_t *md5 = checksums->pdata[i];
        g_assert(md5 == NULL || (md5 >= data && md5 + MD5_BYTES <= data + size));
    }
    return 0;
}
