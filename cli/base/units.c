#include "base/units.h"

#include <glib.h>
#include <inttypes.h>

static const Shown unknown = {"-"};

Shown show_count(Measure count)
{
    if (!is_measured(count))
        return unknown;
    char digits[24];
    size_t length = (size_t)g_snprintf(digits, sizeof digits, "%" PRId64, count);
    Shown shown = {""};
    size_t written = 0;
    for (size_t i = 0; i < length; i++) {
        shown.text[written++] = digits[i];
        if (digits[i] != '-' && i + 1 < length && (length - i - 1) % 3 == 0)
            shown.text[written++] = ',';
    }
    return shown;
}

/* Always with a point, whatever the locale. */
static Shown with_decimals(double value, int decimals, const char *suffix)
{
    static const char *const formats[] = {"%.0f", "%.1f", "%.2f"};
    Shown shown;
    g_ascii_formatd(shown.text, sizeof shown.text, formats[decimals], value);
    g_strlcat(shown.text, suffix, sizeof shown.text);
    return shown;
}

Shown show_bytes(Measure bytes)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    if (!is_measured(bytes))
        return unknown;
    double value = (double)bytes;
    size_t unit = 0;
    for (; fabs(value) >= 1024 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= 1024;
    bool whole = value == floor(value) || fabs(value) >= 99.95;
    return with_decimals(value, whole ? 0 : 1, units[unit]);
}

Shown show_ns(Measure ns)
{
    static const char *const units[] = {" ns", " µs", " ms", " s"};
    if (!is_measured(ns))
        return unknown;
    double value = (double)ns;
    size_t unit = 0;
    for (; fabs(value) >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= 1000;
    int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    return with_decimals(value, decimals, units[unit]);
}

Shown show_real(double value)
{
    if (!isfinite(value))
        return unknown;
    double size = fabs(value);
    if (size >= 1e15 || (size > 0 && size < 0.01)) {
        Shown shown;
        g_ascii_formatd(shown.text, sizeof shown.text, "%.2g", value);
        return shown;
    }
    if (size >= 99.95)
        return show_count(llround(value));
    return with_decimals(value, size >= 1.995 ? 1 : 2, "");
}

Shown show_share(double share)
{
    if (!isfinite(share) || fabs(share) > 1e9)
        return unknown;
    double percent = share * 100;
    if (percent > 0 && percent < 0.05)
        return (Shown){"<0.1%"};
    if (percent >= 99.95 && percent < 100)
        return (Shown){">99.9%"};
    bool near_an_end = (percent > 0 && percent < 0.95) || (percent > 99.5 && percent < 100);
    return with_decimals(percent, near_an_end ? 1 : 0, "%");
}

const char *plural(Measure count)
{
    return count == 1 ? "" : "s";
}
