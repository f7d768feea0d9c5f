#include "formats/write/table/units.h"

#include <math.h>

#include "libtrace/metrics/event.h"

enum {
    MOST_STEPS = 5
};

// Each unit of a ladder is a thousand times the one before.
static const struct ladder {
    const char *units[MOST_STEPS];
    double least_scaled; // smaller numbers are short enough as they are
} times = {{"ns", "µs", "ms", "s"}}, bytes = {{"B", "kB", "MB", "GB", "TB"}},
  counts = {{"", "k", "M", "G", "T"}, 1e7},
  cycles = {{"cycles", "k cycles", "M cycles", "G cycles", "T cycles"}, 1e7};

struct pmu_scale pmu_scale_for(const char *unit, double least, double greatest)
{
    struct pmu_span name = pmu_span_of(unit ? unit : "");
    double nanoseconds = round(1e9 * pmu_seconds_in(unit));
    const struct ladder *ladder = nanoseconds > 0                             ? &times
                                  : pmu_span_is_one_of(name, "B bytes Bytes") ? &bytes
                                  : pmu_span_is(name, "cycles")               ? &cycles
                                  : !name.size                                ? &counts
                                                                              : NULL;
    double factor = fmax(nanoseconds, 1), middle = factor * sqrt(least) * sqrt(greatest);
    if (!ladder || !(middle > ladder->least_scaled) || isinf(middle))
        return (struct pmu_scale){1, name.at};
    size_t step = 0;
    while (step + 1 < MOST_STEPS && ladder->units[step + 1] && middle >= pow(1000, (double)step + 1))
        step++;
    return (struct pmu_scale){factor / pow(1000, (double)step), ladder->units[step]};
}
