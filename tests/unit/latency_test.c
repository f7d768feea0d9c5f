#include "libtrace/reports/branches/peaks.h"
#include "libtrace/reports/branches/tally_counter.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

TEST(quantiles_are_by_nearest_rank)
{
    PMU_AUTO_HISTOGRAM histogram = {0};
    for (uint32_t cycles = 1; cycles <= 10; cycles++)
        pmu_histogram_add(&histogram, cycles, 1);
    assert_int_equal(pmu_histogram_quantile(&histogram, 0), 1);
    assert_int_equal(pmu_histogram_quantile(&histogram, 50), 5);
    assert_int_equal(pmu_histogram_quantile(&histogram, 90), 9);
    assert_int_equal(pmu_histogram_quantile(&histogram, 91), 10);
}

// A bell around `centre`, with the noise of sampling.
static void add_hill(uint64_t *counts, double centre, unsigned draws, uint64_t *seed)
{
    while (draws--) {
        double bell = random_fraction(seed) + random_fraction(seed) - 1;
        counts[(size_t)(centre * (1 + 0.4 * bell) + 0.5)]++;
    }
}

TEST(peaks_are_hills_and_not_noise)
{
    uint64_t counts[4096] = {0}, seed = 1;
    add_hill(counts, 5, 6000, &seed);
    add_hill(counts, 40, 2900, &seed);
    add_hill(counts, 300, 1000, &seed);
    add_hill(counts, 2000, 100, &seed); // too small to be named
    PMU_AUTO_HISTOGRAM histogram = {0};
    for (uint32_t cycles = 1; cycles < PMU_COUNT_OF(counts); cycles++)
        if (counts[cycles])
            pmu_histogram_add(&histogram, cycles, counts[cycles]);

    struct pmu_peaks peaks = pmu_histogram_peaks(&histogram);
    assert_int_equal(peaks.count, 3);
    assert_int_equal(peaks.at[0].cycles, 5);
    assert_int_equal(peaks.at[0].count, 6000);
    assert_in_range(peaks.at[1].cycles, 39, 41);
    assert_in_range(peaks.at[2].cycles, 290, 310);
    assert_int_equal(peaks.at[2].count, 1000);
}

TEST(a_tally_counts_past_32_bits)
{
    PMU_AUTO(pmu_tally_counter_deinit) struct pmu_tally_counter tally = {0};
    const pmu_id edges[] = {1, 1};
    pmu_tally_add_pairs(&tally, edges, &(uint32_t){0}, 1);
    pmu_tally_flush(&tally);
    for (size_t i = 0; i <= tally.mask; i++)
        tally.slots[i].count *= UINT32_MAX;
    pmu_tally_add_pairs(&tally, edges, &(uint32_t){0}, 1);
    for (uint32_t i = 1; i < 10000; i++)
        pmu_tally_add(&tally, (struct pmu_tally_key){1 + i / 2, 1, i % 2});
    PMU_AUTO(pmu_branch_tallies_deinit) struct pmu_branch_tallies branches = {0};
    struct pmu_source_tallies *source = pmu_open_source(&branches, (struct pmu_stack_source){0});
    pmu_tally_counter_finish(&tally, PMU_TALLY_COUNTER,
                             (struct pmu_tally_target){&branches, source});
    assert_int_equal(pmu_stack_counter_of(source, 0), UINT32_MAX + (uint64_t)5000);
    assert_int_equal(pmu_stack_counter_of(source, 1), 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_are_by_nearest_rank),
        cmocka_unit_test(peaks_are_hills_and_not_noise),
        cmocka_unit_test(a_tally_counts_past_32_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
