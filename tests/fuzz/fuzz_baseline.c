/* A baseline. One that is accepted must also be accepted once it has been written out again. */
#include "support.h"

#include "gate/baseline.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Baseline) baseline = baseline_parse("baseline", (const char *)data, size, &error);
    expect_result_or_error(baseline != NULL, error);
    if (baseline == NULL)
        return 0;
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    baseline_write(out, baseline);
    fclose(out);
    g_autoptr(Baseline) again = baseline_parse("rewritten", text, length, &error);
    g_assert_no_error(error);
    g_assert(again->keys->len == baseline->keys->len);
    free(text);
    return 0;
}
