#include "libtrace/analysis/branches/latency.h"

#include <math.h>

// Peaks are sought in bands that are one cycle wide at first, and then a quarter of an octave.
enum {
    BAND_BITS = 2,
    BANDS_PER_OCTAVE = 1 << BAND_BITS,
    BANDS = 32 * BANDS_PER_OCTAVE,
    // A valley must lie this many standard deviations below the peaks on both sides.
    LEAST_SIGNIFICANCE = 3,
};

static uint32_t value_of_rank(const struct pmu_bin *bins, size_t count, uint64_t rank)
{
    size_t at = 0;
    for (; at + 1 < count && bins[at].count < rank; at++)
        rank -= bins[at].count;
    return bins[at].cycles;
}

uint32_t pmu_histogram_quantile(const struct pmu_histogram *histogram, unsigned percent)
{
    uint64_t total = histogram->total;
    uint64_t rank = total / 100 * percent + (total % 100 * percent + 99) / 100;
    return value_of_rank(histogram->at, histogram->count, rank);
}

static unsigned band_of(uint32_t cycles)
{
    if (cycles < 2 * BANDS_PER_OCTAVE)
        return cycles;
    unsigned shift = 31 - (unsigned)__builtin_clz(cycles) - BAND_BITS;
    return shift * BANDS_PER_OCTAVE + (cycles >> shift);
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
    uint64_t bands[BANDS] = {0};
    unsigned limit = 0;
    pmu_each (bin, histogram) {
        limit = band_of(bin->cycles) + 1;
        bands[limit - 1] += bin->count;
    }
    struct pmu_peaks peaks = {0};
    for (size_t first = 0, next = 0; first < histogram->count; first = next) {
        unsigned end = end_of_hill(bands, band_of(histogram->at[first].cycles), limit);
        uint64_t count = 0;
        for (; next < histogram->count && band_of(histogram->at[next].cycles) < end; next++)
            count += histogram->at[next].count;
        if (100 * (double)count >= PMU_LEAST_PEAK_PERCENT * (double)histogram->total) {
            uint32_t median = value_of_rank(histogram->at + first, next - first, count - count / 2);
            offer_peak(&peaks, (struct pmu_peak){median, count});
        }
    }
    return peaks;
}
