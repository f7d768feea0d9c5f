#include "formats/write/table/numbers.h"

#include <math.h>

#include "libtrace/metrics/event.h"

void pmu_put_grouped(struct pmu_buffer *out, uint64_t value)
{
    char text[32], *end = text + sizeof(text), *first = end;
    do {
        if ((end - first) % 4 == 3)
            *--first = ',';
        *--first = (char)('0' + value % 10);
    } while (value /= 10);
    pmu_put_bytes(out, first, (size_t)(end - first));
}

void pmu_put_figure(struct pmu_buffer *out, double number, int decimals)
{
    if (!isfinite(number)) {
        pmu_put(out, "n/a");
        return;
    }
    if (fabs(number) >= 1e19) {
        pmu_putf(out, "%.*e", PMU_USUAL_DIGITS - 1, number);
        return;
    }
    if (decimals < 0)
        number = round(number / pow(10, -decimals)) * pow(10, -decimals);
    size_t digits = (size_t)PMU_MIN(PMU_MAX(decimals, 0), PMU_MAX_DECIMALS);
    uint64_t scale = 1, whole = (uint64_t)fabs(number);
    for (size_t i = 0; i < digits; i++)
        scale *= 10;
    uint64_t fraction = (uint64_t)((fabs(number) - (double)whole) * (double)scale + 0.5);
    if (number > 0 && !whole && !fraction) {
        pmu_put_char(out, '<');
        fraction = 1;
    }
    if (number < 0 && (whole || fraction))
        pmu_put_char(out, '-');
    pmu_put_grouped(out, whole + (fraction == scale));
    pmu_put(out, digits ? "." : "");
    for (char *text = pmu_buffer_grow(out, digits); digits--; fraction /= 10)
        text[digits] = (char)('0' + fraction % 10);
}

int pmu_place_of_digit(double number, int significant_digits)
{
    if (number == 0 || !isfinite(number))
        return 0;
    return PMU_MIN(significant_digits - 1 - (int)floor(log10(fabs(number))), PMU_MAX_DECIMALS);
}

int pmu_usual_decimals(double number)
{
    return number == floor(number) ? 0 : PMU_MAX(pmu_place_of_digit(number, PMU_USUAL_DIGITS), 0);
}

// ---- Units ----

enum {
    MOST_STEPS = 5
};

struct ladder {
    const char *units[MOST_STEPS];
    double step;         // from each unit to the next
    double least_scaled; // smaller numbers are short enough as they are
};

static const struct ladder times = {{"ns", "µs", "ms", "s"}, 1000};
static const struct ladder bytes = {{"B", "kB", "MB", "GB", "TB"}, 1000};
static const struct ladder kibibytes = {{"KiB", "MiB", "GiB", "TiB"}, 1024};
static const struct ladder counts = {{"", "k", "M", "G", "T"}, 1000, 1e7};
static const struct ladder cycles = {
    {"cycles", "k cycles", "M cycles", "G cycles", "T cycles"}, 1000, 1e7};

struct pmu_scale pmu_scale_for(const char *unit, double least, double greatest)
{
    struct pmu_span name = pmu_span_of(unit ? unit : "");
    double nanoseconds = round(1e9 * pmu_seconds_in(unit));
    const struct ladder *ladder = nanoseconds > 0                             ? &times
                                  : pmu_span_is_one_of(name, "B bytes Bytes") ? &bytes
                                  : pmu_span_is(name, "KiB")                  ? &kibibytes
                                  : pmu_span_is(name, "cycles")               ? &cycles
                                  : !name.size                                ? &counts
                                                                              : NULL;
    double factor = fmax(nanoseconds, 1), middle = factor * sqrt(least) * sqrt(greatest);
    if (!ladder || !(middle > ladder->least_scaled) || isinf(middle))
        return (struct pmu_scale){1, name.at};
    size_t step = 0;
    while (step + 1 < MOST_STEPS && ladder->units[step + 1] &&
           middle >= pow(ladder->step, (double)step + 1))
        step++;
    return (struct pmu_scale){factor / pow(ladder->step, (double)step), ladder->units[step]};
}
