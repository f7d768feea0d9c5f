#include "formats/write/table/footer.h"

#include "libtrace/base/buffer.h"
#include "tests/support/unit.h"

#define AUTO_NOTES PMU_AUTO(pmu_notes_deinit) struct pmu_notes

static void assert_lines(struct pmu_list lines, const char *expected)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_each (line, &lines)
        pmu_putf(&text, "%s\n", *line);
    pmu_list_deinit(&lines);
    assert_string_equal(pmu_buffer_text(&text), expected);
}

static struct pmu_notes two_runs(void)
{
    struct pmu_notes notes = {0};
    pmu_notes_add(&notes, "runs", 2);
    pmu_notes_add(&notes, "samples", 10000);
    pmu_notes_add(&notes, "lost", 0);
    pmu_notes_add(&notes, "timed_runs", 2);
    pmu_notes_add(&notes, "elapsed_ns", 2444000123);
    pmu_notes_set(&notes, "cpu_desc", "Z80");
    pmu_notes_set(&notes, "events", "cycles");
    pmu_notes_set(&notes, "unit(cycles)", "ns");
    return notes;
}

#define SUMMARY "10,000 samples of cycles, 2 runs, 2.444 s in all, on Z80\n"

TEST(a_clean_report_has_one_line)
{
    AUTO_NOTES notes = two_runs();
    pmu_notes_add(&notes, "unsymbolized", 99);
    pmu_notes_add(&notes, "total(cycles)", 5);
    assert_lines(pmu_footer_lines(&notes, false), SUMMARY);
    assert_lines(pmu_footer_lines(&notes, true),
                 SUMMARY "runs: 2\nsamples: 10,000\nlost: 0\ncpu_desc: Z80\nunsymbolized: 99\n"
                         "total(cycles): 5\n");
}

TEST(what_matters_is_a_sentence)
{
    AUTO_NOTES notes = two_runs();
    pmu_notes_add(&notes, "unsymbolized", 9999);
    pmu_notes_add(&notes, "ranges", 70);
    pmu_notes_add(&notes, "ranges_dropped(backward)", 10);
    pmu_notes_add(&notes, "ranges_dropped(doubled)", 20);
    pmu_notes_add(&notes, "damaged_records", 1);
    assert_lines(pmu_footer_lines(&notes, false),
                 SUMMARY "99.9% of the samples have no function name.\n"
                         "30.0% of the ranges could not be used.\n"
                         "Damaged records: 1.\n");
}

TEST(like_warnings_become_one)
{
    AUTO_NOTES notes = {0};
    for (int file = 'a'; file <= 'e'; file++)
        pmu_notes_warn(&notes, "%c: it is cut", file);
    pmu_notes_warn(&notes, "line 5 is odd");
    pmu_notes_warn(&notes, "a: it is empty");
    pmu_notes_warn(&notes, "line 17 is odd");
    assert_lines(pmu_warning_lines(&notes, false), "a, b, c and 2 more: it is cut\n"
                                                   "line 5 is odd (and 1 like it; -v shows all)\n"
                                                   "a: it is empty\n");
    assert_lines(pmu_warning_lines(&notes, true),
                 "a: it is cut\nb: it is cut\nc: it is cut\nd: it is cut\ne: it is cut\n"
                 "line 5 is odd\na: it is empty\nline 17 is odd\n");
}

TEST(warnings_about_other_names_stay_apart)
{
    AUTO_NOTES notes = {0};
    pmu_notes_warn(&notes, "threads=1 drifts by 5%%");
    pmu_notes_warn(&notes, "threads=2 drifts by 7%%");
    pmu_notes_warn(&notes, "threads=2 drifts by 7.5%%");
    assert_lines(pmu_warning_lines(&notes, false),
                 "threads=1 drifts by 5%\nthreads=2 drifts by 7% (and 1 like it; -v shows all)\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clean_report_has_one_line),
        cmocka_unit_test(what_matters_is_a_sentence),
        cmocka_unit_test(like_warnings_become_one),
        cmocka_unit_test(warnings_about_other_names_stay_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
