/* audit.yml. */
#include "support.h"

#include "settings/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Settings) settings = settings_parse("audit.yml", (const char *)data, size, &error);
    expect_result_or_error(settings != NULL, error);
    return 0;
}
