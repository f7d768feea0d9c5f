// What pmu-rec --overhead says of given times.
#include "tests/support/unit.h"

#include "tools/rec/overhead.h"

static void assert_report(uint64_t sampled_ms, double period, const char *expected)
{
    struct pmu_rec_overhead overhead = {2, PMU_MILLISECONDS(sampled_ms), PMU_MILLISECONDS(2000)};
    PMU_AUTO_FREE char *text = pmu_rec_overhead_text(&overhead, period);
    assert_string_equal(text, expected);
}

TEST(a_small_cost_needs_no_advice)
{
    assert_report(2080, 100000,
                  "overhead 4.0%: 1.0400 s sampled, 1.0000 s unsampled (means of 2 runs)");
}

TEST(a_high_cost_gets_a_longer_period)
{
    assert_report(2500, 100000,
                  "overhead 25.0%: 1.2500 s sampled, 1.0000 s unsampled (means of 2 runs); a "
                  "period of -c 630000 should bring it under 5%");
}

TEST(several_events_get_a_factor)
{
    assert_report(2400, 0,
                  "overhead 20.0%: 1.2000 s sampled, 1.0000 s unsampled (means of 2 runs); "
                  "periods 5.0 times as long should bring it under 5%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_cost_needs_no_advice),
        cmocka_unit_test(a_high_cost_gets_a_longer_period),
        cmocka_unit_test(several_events_get_a_factor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
