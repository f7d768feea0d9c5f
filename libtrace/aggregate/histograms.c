#include "libtrace/aggregate/histograms.h"

#include "libtrace/base/search.h"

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
                     (struct pmu_keyed_bin){histograms->keys.at[i], histograms->counts.at[i]});
    pmu_vec_sort(&histograms->sorted, compare_keys);
}

bool pmu_histograms_read(struct pmu_histograms *histograms, uint32_t item, uint32_t series,
                         struct pmu_histogram *histogram)
{
    if (!histograms->sorted.count)
        sort_bins(histograms);
    const struct pmu_keyed_bin *bins = histograms->sorted.at;
    struct pmu_bin_key least = {item, series, 0};
    size_t first =
        PMU_FIRST_WHERE(at, histograms->sorted.count, compare_keys(&bins[at].key, &least) >= 0);
    pmu_histogram_clear(histogram);
    for (size_t i = first; i < histograms->sorted.count; i++) {
        if (bins[i].key.item != item || bins[i].key.series != series)
            break;
        if (bins[i].key.value == PMU_VALUE_LOST) {
            pmu_histogram_clear(histogram);
            return false;
        }
        pmu_histogram_add(histogram, bins[i].key.value, bins[i].count);
    }
    return true;
}

void pmu_put_histogram(struct pmu_buffer *text, const struct pmu_histogram *histogram)
{
    pmu_each (bin, histogram) {
        pmu_put(text, bin == histogram->at ? "" : " ");
        pmu_put_decimal(text, bin->value);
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
