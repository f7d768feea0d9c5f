#include "formats/write/table/units.h"

#include <math.h>

#include "libtrace/metrics/event.h"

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
