// The exporters' numbers, against printf.
#include "tests/support/unit.h"

#include <inttypes.h>

#include "formats/write/export/digits.h"
#include "tests/support/random.h"

static void assert_like_printf(uint64_t value)
{
    PMU_AUTO_BUFFER ours = {0};
    PMU_AUTO_BUFFER expected = {0};
    for (int width = 0; width <= PMU_MOST_WIDTH; width++) {
        pmu_put_aligned_hex(&ours, value, (size_t)width);
        pmu_put_aligned_decimal(&ours, value, (size_t)width, ' ');
        pmu_put_aligned_decimal(&ours, value, (size_t)width, '0');
        pmu_putf(&expected, "%*" PRIx64 "%*" PRIu64 "%0*" PRIu64, width, value, width, value, width,
                 value);
    }
    assert_string_equal(pmu_buffer_text(&ours), pmu_buffer_text(&expected));
}

TEST(numbers_on_both_sides_of_each_length)
{
    for (uint64_t digits = 0, power = 1; digits < 20; digits++, power *= 10) {
        assert_like_printf(power - 1);
        assert_like_printf(power);
    }
    for (uint64_t power = 1; power; power *= 2) {
        assert_like_printf(power);
        assert_like_printf(2 * power - 1);
    }
}

TEST(random_numbers_of_any_length)
{
    for (uint64_t i = 0, seed = 1; i < 2000; i++)
        assert_like_printf(random_next(&seed) >> i % 64);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_on_both_sides_of_each_length),
        cmocka_unit_test(random_numbers_of_any_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
