#include "query/figures.h"

#include <math.h>
#include <stdio.h>

static PRINTF(1, 2) struct figure figure_of(const char *format, ...)
{
    struct figure figure;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(figure.text, sizeof figure.text, format, arguments);
    va_end(arguments);
    return figure;
}

struct figure figure_count(double count)
{
    double size = fabs(count);
    if (!(size < 1e18) || (size > 0 && size < 0.01))
        return figure_of("%.3g", count);
    if (size < 100 && fabs(count - round(count)) > 1e-6)
        return figure_of("%.2f", count);

    struct figure digits = figure_of("%.0f", count), grouped = {0};
    size_t length = strlen(digits.text), at = 0;
    for (size_t i = 0; i < length; i++) {
        if (i && digits.text[i - 1] != '-' && (length - i) % 3 == 0)
            grouped.text[at++] = ',';
        grouped.text[at++] = digits.text[i];
    }
    return grouped;
}

struct figure figure_weight(double weight, enum unit unit)
{
    static const char *const times[] = {"ns", "µs", "ms", "s", NULL};
    static const char *const sizes[] = {"B", "KiB", "MiB", "GiB", "TiB", NULL};
    if (unit == UNIT_COUNT || weight == 0)
        return figure_count(weight);

    const char *const *name = unit == UNIT_BYTES ? sizes : times;
    bool is_scaled = false;
    for (; weight >= 999.5 && name[1]; name++, is_scaled = true)
        weight /= unit == UNIT_BYTES ? 1024 : 1000;
    if (!is_scaled || !(weight < 99.95))
        return figure_of("%s %s", figure_count(weight).text, *name);
    return figure_of("%.*f %s", weight < 9.995 ? 2 : 1, weight, *name);
}

struct figure figure_share(double part, double whole)
{
    double percent = whole > 0 ? part / whole * 100 : 0;
    if (percent > 0 && percent < 0.05)
        return figure_of("<0.1%%");
    if (percent >= 99.95 && percent < 100 - 1e-10)
        return figure_of(">99.9%%");
    return figure_of("%.1f%%", percent);
}
