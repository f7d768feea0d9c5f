#include "libtrace/reports/branches/peaks.h"

#include <math.h>
#include <stdbool.h>

// Peaks are sought in bands that are one cycle wide at first, and then a quarter of an octave.
enum {
    BAND_BITS = 2,
    BANDS_PER_OCTAVE = 1 << BAND_BITS,
    BANDS = 64 * BANDS_PER_OCTAVE,
    // A valley must lie this many standard deviations below the peaks on both sides.
    LEAST_SIGNIFICANCE = 3,
};

static unsigned band_of(uint64_t cycles)
{
    if (cycles < 2 * BANDS_PER_OCTAVE)
        return (unsigned)cycles;
    unsigned shift = 63 - (unsigned)__builtin_clzll(cycles) - BAND_BITS;
    return shift * BANDS_PER_OCTAVE + (unsigned)(cycles >> shift);
}

static bool stands_out(uint64_t peak, uint64_t valley)
{
    if (peak <= 2 * valley)
        return false;
    return !valley || (double)(peak - valley) > LEAST_SIGNIFICANCE * sqrt((double)(peak + valley));
}

// The band after the last of the hill that starts at `first`.
static unsigned end_of_hill(const uint64_t *bands, unsigned first, unsigned limit)
{
    unsigned top = first, valley = first;
    for (unsigned band = first + 1; band < limit; band++) {
        if (stands_out(bands[top], bands[valley]) && stands_out(bands[band], bands[valley]))
            return valley + 1;
        if (bands[band] > bands[top])
            top = valley = band;
        else if (bands[band] < bands[valley])
            valley = band;
    }
    return limit;
}

static void offer_peak(struct pmu_peaks *peaks, struct pmu_peak peak)
{
    if (peaks->count == PMU_MAX_PEAKS) {
        size_t least = 0;
        for (size_t i = 1; i < peaks->count; i++)
            least = peaks->at[i].count <= peaks->at[least].count ? i : least;
        if (peaks->at[least].count >= peak.count)
            return;
        memmove(peaks->at + least, peaks->at + least + 1, (--peaks->count - least) * sizeof(peak));
    }
    peaks->at[peaks->count++] = peak;
}

struct pmu_peaks pmu_histogram_peaks(const struct pmu_histogram *histogram)
{
    uint64_t bands[BANDS];
    unsigned limit = histogram->count ? band_of(histogram->at[histogram->count - 1].value) + 1 : 0;
    memset(bands, 0, limit * sizeof(*bands));
    pmu_each (bin, histogram)
        bands[band_of(bin->value)] += bin->count;
    struct pmu_peaks peaks = {0};
    uint64_t below = 0;
    for (size_t first = 0, next = 0; first < histogram->count; first = next) {
        unsigned end = end_of_hill(bands, band_of(histogram->at[first].value), limit);
        uint64_t count = 0;
        for (; next < histogram->count && band_of(histogram->at[next].value) < end; next++)
            count += histogram->at[next].count;
        if (100 * (double)count >= PMU_LEAST_PEAK_PERCENT * (double)histogram->total) {
            uint64_t median = pmu_histogram_value_of_rank(histogram, below + count - count / 2);
            offer_peak(&peaks, (struct pmu_peak){median, count});
        }
        below += count;
    }
    return peaks;
}
