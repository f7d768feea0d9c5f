#include <float.h>
#include <math.h>

#include "libtrace/base/buffer.h"
#include "libtrace/base/cursor.h"
#include "libtrace/base/input.h"
#include "libtrace/base/list.h"
#include "libtrace/base/map.h"
#include "libtrace/base/strings.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

static void assert_split(const char *items, const char *joined)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list list = {0};
    PMU_AUTO_BUFFER text = {0};
    pmu_list_add_split(&list, pmu_span_of(items));
    pmu_each (item, &list)
        pmu_putf(&text, "%s|", *item);
    assert_span(pmu_buffer_span(&text), joined);
}

TEST(commas_split_only_outside_brackets_and_event_terms)
{
    assert_split("a, b,,c", "a|b|c|");
    assert_split("std::map<K,V>::at,f(int, char),{a,b}:S",
                 "std::map<K,V>::at|f(int, char)|{a,b}:S|");
    assert_split("cpu/event=0x3c,umask=0/u,cycles", "cpu/event=0x3c,umask=0/u|cycles|");
    assert_split("msr/tsc/,cpu/cycles/k,cpu/a=1,b/", "msr/tsc/|cpu/cycles/k|cpu/a=1,b/|");
    assert_split("/usr/lib/a.so,/bin/sh,lib/b.so", "/usr/lib/a.so|/bin/sh|lib/b.so|");
    assert_split("kworker/0:1,ksoftirqd/1,bash", "kworker/0:1|ksoftirqd/1|bash|");
    assert_split("operator<,operator<<,operator>,main", "operator<|operator<<|operator>|main|");
    assert_split("A::operator<<,B::operator>>", "A::operator<<|B::operator>>|");
    assert_split("A::operator(),f", "A::operator()|f|");
}

static const char *suggest(const char *typed)
{
    static const char *const known[] = {"sym", "dso", "srcline", "cache-misses"};
    struct pmu_suggestion suggestion = {typed};
    for (size_t i = 0; i < PMU_COUNT_OF(known); i++)
        pmu_suggestion_offer(&suggestion, known[i]);
    return suggestion.best ? suggestion.best : "";
}

TEST(suggestions_are_near_or_absent)
{
    assert_string_equal(suggest("smy"), "sym");
    assert_string_equal(suggest("symbol"), "sym");
    assert_string_equal(suggest("Cache_Misses"), "cache-misses");
    assert_string_equal(suggest("branches"), "");
}

TEST(numbers_parse_whole_or_not_at_all)
{
    uint64_t number = 0;
    double real = 0;
    assert_true(pmu_parse_u64(pmu_span_of("18446744073709551615"), &number));
    assert_true(number == UINT64_MAX);
    assert_true(pmu_parse_hex(pmu_span_of("0xFf"), &number));
    assert_int_equal(number, 255);
    static const char *const bad[] = {"", "18446744073709551616", "1x", "-1", " 1", "a"};
    for (size_t i = 0; i < PMU_COUNT_OF(bad); i++)
        assert_false(pmu_parse_u64(pmu_span_of(bad[i]), &number));
    static const char *const unreal[] = {"", "nan", "inf", "1e999", "0x10", "1,5", "1.2.3"};
    for (size_t i = 0; i < PMU_COUNT_OF(unreal); i++)
        assert_false(pmu_parse_real(pmu_span_of(unreal[i]), &real));
}

TEST(reals_print_short_and_read_back_the_same)
{
    static const double values[] = {0.1,  1.0 / 3,   9202412724, -2.5,
                                    1e-9, -1e-4 / 3, 120.05,     DBL_MAX};
    static const char *const texts[] = {
        "0.1",         "0.3333333333333333",       "9202412724", "-2.5",
        "0.000000001", "-0.000033333333333333335", "120.05",     "1.7976931348623157e+308"};
    for (size_t i = 0; i < PMU_COUNT_OF(values); i++) {
        PMU_AUTO_BUFFER text = {0};
        pmu_put_real(&text, values[i]);
        assert_span(pmu_buffer_span(&text), texts[i]);
    }
}

TEST(any_real_reads_back_the_same)
{
    PMU_AUTO_BUFFER text = {0};
    for (uint64_t seed = 1, i = 0; i < 100000; i++) {
        double value = ldexp(random_fraction(&seed), (int)random_below(&seed, 160) - 90), read = 0;
        text.count = 0;
        pmu_put_real(&text, value);
        assert_true(pmu_parse_real(pmu_buffer_span(&text), &read));
        assert_true(read == value);
    }
}

TEST(a_cursor_stays_failed_after_an_overrun)
{
    struct pmu_cursor cursor = pmu_cursor_little_endian(pmu_span_of("\1\2\3"));
    assert_int_equal(pmu_read_u16(&cursor), 0x201);
    assert_int_equal(pmu_read_array(&cursor, UINT64_MAX / 2 + 1, 2).size, 0);
    assert_int_equal(pmu_read_u8(&cursor), 0);
    assert_true(cursor.overrun);
}

TEST(a_set_finds_rows_whether_pushed_or_interned)
{
    PMU_SET(uint64_t) set = {0};
    for (uint64_t i = 0; i < 5000; i++) {
        uint64_t row = i << 32;
        if (i % 3)
            pmu_vec_push(&set, row);
        else
            assert_int_equal(pmu_set_intern(&set, &row), i);
    }
    for (uint64_t i = 0; i < 5000; i++)
        assert_int_equal(pmu_set_find(&set, &(uint64_t){i << 32}), i);
    assert_int_equal(pmu_set_find(&set, &(uint64_t){1}), PMU_NOT_FOUND);
    pmu_set_deinit(&set);
}

TEST(strings_may_hold_any_bytes)
{
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings strings = {0};
    assert_int_equal(pmu_strings_intern(&strings, pmu_span("a\0b", 3)), 1);
    assert_int_equal(pmu_strings_intern(&strings, pmu_span_of("a")), 2);
    assert_int_equal(pmu_strings_intern(&strings, pmu_span_of("")), 0);
    assert_int_equal(pmu_strings_find(&strings, pmu_span("a\0b", 3)), 1);
    assert_int_equal(pmu_strings_find(&strings, pmu_span_of("b")), PMU_NOT_FOUND);
}

TEST(lines_lose_their_endings_and_marks)
{
    PMU_AUTO(pmu_input_destroy_at)
    struct pmu_input *input = pmu_input_from_memory(pmu_span_of("\xef\xbb\xbfone\r\n\nlast"));
    static const char *const lines[] = {"one", "", "last"};
    struct pmu_line line;
    for (size_t i = 0; i < PMU_COUNT_OF(lines); i++) {
        assert_ok(pmu_input_line(input, &line));
        assert_non_null(line.text.at);
        assert_span(line.text, lines[i]);
        assert_int_equal(line.number, i + 1);
        assert_int_equal(line.is_unterminated, i == 2);
    }
    assert_ok(pmu_input_line(input, &line));
    assert_null(line.text.at);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commas_split_only_outside_brackets_and_event_terms),
        cmocka_unit_test(suggestions_are_near_or_absent),
        cmocka_unit_test(numbers_parse_whole_or_not_at_all),
        cmocka_unit_test(reals_print_short_and_read_back_the_same),
        cmocka_unit_test(any_real_reads_back_the_same),
        cmocka_unit_test(a_cursor_stays_failed_after_an_overrun),
        cmocka_unit_test(a_set_finds_rows_whether_pushed_or_interned),
        cmocka_unit_test(strings_may_hold_any_bytes),
        cmocka_unit_test(lines_lose_their_endings_and_marks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
