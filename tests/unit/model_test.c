#include "libtrace/model/names.h"
#include "libtrace/model/ranges.h"
#include "libtrace/stages/filter.h"
#include "libtrace/stages/tagger.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

TEST(ranges_agree_with_a_plain_search)
{
    enum {
        COUNT = 600
    };
    PMU_AUTO(pmu_ranges_deinit) struct pmu_ranges ranges = {0};
    struct pmu_range all[COUNT];
    uint64_t seed = 5;
    for (uint32_t count = 0; count < COUNT;) {
        for (uint64_t added = 1 + random_below(&seed, 4); added && count < COUNT;
             added--, count++) {
            uint64_t start = random_below(&seed, 9000), size = 1 + random_below(&seed, 90);
            all[count] = (struct pmu_range){start, start + size - 1, 0, count % 2, count + 1};
            pmu_ranges_add(&ranges, count % 2, start, size, count + 1);
        }
        for (int tries = 0; tries < 20; tries++) {
            uint64_t offset = random_below(&seed, 9100);
            struct pmu_range best = {0};
            for (const struct pmu_range *range = all; range < all + count; range++)
                if (range->module == 1 && best.start <= range->start && range->start <= offset &&
                    offset <= range->last)
                    best = *range;
            assert_int_equal(pmu_ranges_find(&ranges, 1, offset), best.value);
        }
    }
}

TEST(addresses_go_through_the_segment_and_the_threads_mapping)
{
    PMU_AUTO_RUN *run = pmu_run_create();
    struct pmu_catalog *catalog = &run->catalog;
    pmu_vec_push(&catalog->modules, (struct pmu_module){.kind = PMU_MODULE_FILE});
    pmu_vec_push(&catalog->threads, (struct pmu_thread){.space = 1});
    pmu_vec_push(&catalog->threads, (struct pmu_thread){.space = 2});
    pmu_vec_push(&catalog->mappings, (struct pmu_mapping){0x7000, 0x1000, 0x1000, 1, 1});
    pmu_vec_push(&catalog->mappings, (struct pmu_mapping){0x9000, 0x1000, 0x1000, 2, 1});
    pmu_id location = pmu_intern_location(catalog, 1, 0x1234, PMU_AT_INSTRUCTION);
    assert_int_equal(pmu_recorded_address(run, 1, location), 0x7234);
    assert_int_equal(pmu_recorded_address(run, 2, location), 0x9234);
    assert_int_equal(pmu_shown_address(run, 1, 0x1234), 0x1234);
    pmu_vec_push(&catalog->segments, (struct pmu_segment){0x1000, 0x500, 0x402000, 1, true});
    assert_int_equal(pmu_shown_address(run, 1, 0x1234), 0x402234);
    assert_int_equal(pmu_offset_of_address(run, 1, 0x402234), 0x1234);
}

TEST(appending_keeps_each_rows_branches_and_bytes)
{
    PMU_AUTO(pmu_batch_deinit) struct pmu_batch from = {0};
    PMU_AUTO(pmu_batch_deinit) struct pmu_batch to = {0};
    pmu_batch_reset(&from, PMU_BRANCH_FIELDS | PMU_FIELD(RAW));
    for (uint32_t row = 0; row < 4; row++) {
        pmu_batch_add(&from);
        size_t first = pmu_batch_add_branches(&from, row + 1);
        from.branch_cycles[first + row] = 10 * row;
        pmu_batch_add_bytes(&from, &from.raw, pmu_span("abcd", row));
    }
    pmu_batch_reset(&to, PMU_FIELD(CPU));
    pmu_batch_add(&to);
    pmu_batch_append(&to, &from, (bool[]){false, true, false, true});
    assert_int_equal(to.count, 3);
    assert_int_equal(to.branch_total, 6);
    assert_int_equal(to.branch_cycles[1], 10);
    assert_int_equal(to.branch_cycles[5], 30);
    assert_span(pmu_blob(&to.raw, 0), "");
    assert_span(pmu_blob(&to.raw, 2), "abc");
}

static void assert_file_tags(const char *paths, const char *tags)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list list = {0};
    PMU_AUTO(pmu_list_deinit) struct pmu_list names = {0};
    for (struct pmu_span rest = pmu_span_of(paths); rest.size;)
        pmu_list_add(&list, pmu_span_take_word(&rest));
    pmu_name_files(&list, &names);
    PMU_AUTO_BUFFER text = {0};
    pmu_each (name, &names)
        pmu_putf(&text, "%s%s", text.count ? " " : "", *name);
    assert_span(pmu_buffer_span(&text), tags);
}

TEST(file_tags_show_just_enough_to_differ)
{
    assert_file_tags("runs/a.pmu ./b.data.gz .hidden", "a b .hidden");
    assert_file_tags("x/old/perf.data x/new/perf.data x/c.txt", "old/perf new/perf c");
    assert_file_tags("a/r/p.pmu b/r/p.pmu p.pmu", "a/r/p b/r/p p");
    assert_file_tags("d/stat.1 d/stat.2", "stat.1 stat.2");
    assert_file_tags("a.pmu a.pmu dir/", "a a dir");
}

TEST(an_event_is_known_without_its_modifiers_or_pmu)
{
    assert_true(pmu_event_name_matches("cycles", "cycles:uppp"));
    assert_true(pmu_event_name_matches("cycles", "cpu_core/cycles/u"));
    assert_true(pmu_event_name_matches("cycles", "cycles/period=7/"));
    assert_true(pmu_event_name_matches("cpu_core/cycles/", "cpu_core/cycles/u"));
    assert_true(pmu_event_name_matches("uops_issued.any", "UOPS_ISSUED.ANY"));
    assert_false(pmu_event_name_matches("cycles:u", "cycles:k"));
    assert_false(pmu_event_name_matches("cycles", "ref-cycles"));
    assert_false(pmu_event_name_matches("sched", "sched:sched_switch"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_agree_with_a_plain_search),
        cmocka_unit_test(addresses_go_through_the_segment_and_the_threads_mapping),
        cmocka_unit_test(appending_keeps_each_rows_branches_and_bytes),
        cmocka_unit_test(file_tags_show_just_enough_to_differ),
        cmocka_unit_test(an_event_is_known_without_its_modifiers_or_pmu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
