#include "libtrace/analysis/profile/histograms.h"

void pmu_histograms_deinit(struct pmu_histograms *histograms)
{
    pmu_set_deinit(&histograms->keys);
    pmu_vec_deinit(&histograms->counts);
    pmu_vec_deinit(&histograms->sorted);
}

void pmu_histograms_add(struct pmu_histograms *histograms, struct pmu_bin_key key, uint64_t count)
{
    uint32_t bin = pmu_set_intern(&histograms->keys, &key);
    pmu_vec_extend_to(&histograms->counts, (size_t)bin + 1);
    histograms->counts.at[bin] += count;
    histograms->sorted.count = 0;
}

bool pmu_histograms_have(const struct pmu_histograms *histograms, uint32_t series)
{
    pmu_each (key, &histograms->keys) {
        if (key->series == series)
            return true;
    }
    return false;
}

static int compare_keys(const void *left, const void *right)
{
    const struct pmu_bin_key *a = left, *b = right;
    if (a->item != b->item)
        return PMU_COMPARE(a->item, b->item);
    return a->series != b->series ? PMU_COMPARE(a->series, b->series)
                                  : PMU_COMPARE(a->value, b->value);
}

static void sort_bins(struct pmu_histograms *histograms)
{
    for (size_t i = 0; i < histograms->keys.count; i++)
        pmu_vec_push(&histograms->sorted,
                     (struct pmu_bin){histograms->keys.at[i], histograms->counts.at[i]});
    pmu_vec_sort(&histograms->sorted, compare_keys);
}

struct pmu_histogram pmu_histogram_of(struct pmu_histograms *histograms, uint32_t item,
                                      uint32_t series)
{
    if (!histograms->sorted.count)
        sort_bins(histograms);
    const struct pmu_bin *bins = histograms->sorted.at;
    size_t first = 0;
    for (size_t end = histograms->sorted.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (compare_keys(&bins[middle].key, &(struct pmu_bin_key){item, series, 0}) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    struct pmu_histogram histogram = {0};
    for (size_t i = first; i < histograms->sorted.count; i++) {
        if (bins[i].key.item != item || bins[i].key.series != series)
            break;
        if (bins[i].key.value == PMU_VALUE_LOST)
            return (struct pmu_histogram){.is_lost = true};
        histogram.at = &bins[first];
        histogram.count++;
        histogram.total += bins[i].count;
    }
    return histogram;
}

double pmu_histogram_mean(struct pmu_histogram histogram)
{
    double sum = 0;
    pmu_each (bin, &histogram)
        sum += (double)bin->key.value * (double)bin->count;
    return sum / (double)histogram.total;
}

uint64_t pmu_histogram_percentile(struct pmu_histogram histogram, unsigned percent)
{
    uint64_t rank = histogram.total / 100 * percent + (histogram.total % 100 * percent + 99) / 100;
    size_t bin = 0;
    for (; bin + 1 < histogram.count && rank > histogram.at[bin].count; bin++)
        rank -= histogram.at[bin].count;
    return histogram.at[bin].key.value;
}

void pmu_put_histogram(struct pmu_buffer *text, struct pmu_histogram histogram)
{
    if (histogram.is_lost)
        pmu_put(text, "lost");
    pmu_each (bin, &histogram) {
        pmu_put(text, bin == histogram.at ? "" : " ");
        pmu_put_decimal(text, bin->key.value);
        pmu_put_char(text, ':');
        pmu_put_decimal(text, bin->count);
    }
}

void pmu_histograms_add_text(struct pmu_histograms *histograms, uint32_t item, uint32_t series,
                             struct pmu_span text)
{
    for (struct pmu_span word; (word = pmu_span_take_word(&text)).size;) {
        struct pmu_span value_text, count_text;
        uint64_t value, count = 1;
        if (!pmu_span_cut(word, ':', &value_text, &count_text) ||
            !pmu_parse_u64(value_text, &value) || !pmu_parse_u64(count_text, &count))
            value = PMU_VALUE_LOST;
        pmu_histograms_add(histograms, (struct pmu_bin_key){item, series, value}, count);
    }
}
