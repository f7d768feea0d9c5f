#include <ctype.h>

#include "formats/read/script/hex.h"
#include "formats/read/script/record.h"
#include "formats/read/script/scan.h"
#include "libtrace/kernel/abi.h"
#include "tests/support/unit.h"

#define SCANNER PMU_AUTO(pmu_script_scanner_deinit) struct pmu_script_scanner

// The first item of a dump.
static enum pmu_script_item_kind scan(struct pmu_script_scanner *scanner, const char *text)
{
    scanner->layout = (struct pmu_script_layout){0};
    pmu_script_detect_layout(scanner, pmu_span_of(text));
    scanner->rest = pmu_span_of(text);
    return pmu_script_scan(scanner).kind;
}

static const struct pmu_printed_sample *scan_sample(struct pmu_script_scanner *scanner,
                                                    const char *text)
{
    if (scan(scanner, text) != PMU_ITEM_SAMPLE)
        fail_msg("no sample: %s", text);
    return &scanner->sample;
}

TEST(heads)
{
    static const struct {
        const char *text, *comm, *event;
        uint32_t tid, cpu;
        uint64_t time, period;
    } cases[] = {
        {"a b 12 7 [003] 1.5: 9 cycles:u: 4005d0", "a b 12", "cycles:u", 7, 3, 1500000000, 9},
        {"          a b 12     1.000000001:            4005d0", "a b 12", "", PMU_ABSENT,
         PMU_ABSENT, 1000000001, 0},
        {"kworker/0:1  5/7    K      2.0: cpu/event=0x3c,umask=0/: 4005d0", "kworker/0:1",
         "cpu/event=0x3c,umask=0/", 7, PMU_ABSENT, 2000000000, 0},
        {"app     7 2026-12-25 04:00:00.000001     3.0: cycles: ", "app", "cycles", 7, PMU_ABSENT,
         3000000000, 0},
        {"    tmux: server     7 cycles:            4005d0", "tmux: server", "cycles", 7,
         PMU_ABSENT, 0, 0},
        {"             cc1     7       1000            4005d0", "cc1", "", 7, PMU_ABSENT, 0, 1000},
        {":-1    -1 [001] 1,0: cycles: ", ":-1", "cycles", PMU_ABSENT, 1, 1000000000, 0},
        {"Web Content\t7 [001] 1.0:\t\t5 task-clock:u:", "Web Content", "task-clock:u", 7, 1,
         1000000000, 5},
    };
    SCANNER scanner = {0};
    for (size_t i = 0; i < PMU_COUNT_OF(cases); i++) {
        const struct pmu_printed_sample *sample = scan_sample(&scanner, cases[i].text);
        assert_span(sample->comm, cases[i].comm);
        assert_span(sample->event, cases[i].event);
        assert_int_equal(sample->tid, cases[i].tid);
        assert_int_equal(sample->cpu, cases[i].cpu);
        assert_int_equal(sample->time, cases[i].time);
        assert_int_equal(sample->period, cases[i].period);
    }
}

TEST(every_spelling_of_a_numeric_entry)
{
    static const struct {
        const char *text;
        uint64_t flags;
        uint32_t cycles;
    } cases[] = {
        {"0x7f00000130/0x7f00000200/P/-/-", PMU_BRANCH_PREDICTED, 0},
        {"0x7f00000130/0x7f00000200/-/X/A/65535", PMU_BRANCH_IN_TRANSACTION | PMU_BRANCH_ABORT,
         65535},
        {"0x7f00000130/0x7f00000200/MN/-/-/7//-", PMU_BRANCH_MISPREDICTED | PMU_BRANCH_NOT_TAKEN,
         7},
        {"0x7f00000130/0x7f00000200/-/-/-/7/RET/SPEC_WRONG_PATH/more",
         6 << PMU_BRANCH_TYPE_SHIFT | 1 << PMU_BRANCH_SPECULATION_SHIFT, 7},
        {"0x7f00000130(/a/b)/0x7f00000200(/c d/e (deleted))/-/-/-/7/", 0, 7},
        {"           4005d0 f (/a) 0x7f00000130 (/a/b)/0x7f00000200 ([unknown])/-/-/-/7/NEW_TYPE",
         0, 7},
    };
    SCANNER scanner = {0};
    for (size_t i = 0; i < PMU_COUNT_OF(cases); i++) {
        const struct pmu_printed_sample *sample = scan_sample(&scanner, cases[i].text);
        assert_int_equal(sample->branches.count, 1);
        assert_int_equal(sample->branches.at[0].from, 0x7f00000130);
        assert_int_equal(sample->branches.at[0].to, 0x7f00000200);
        assert_int_equal(sample->branches.at[0].flags, cases[i].flags);
        assert_int_equal(sample->branches.at[0].cycles, cases[i].cycles);
    }
}

TEST(addresses_that_share_their_first_digits)
{
    SCANNER scanner = {0};
    const struct pmu_printed_sample *sample = scan_sample(
        &scanner, "0x12345678/0x123456789/P/-/-/1 0x1234567/0x12345678ffffffff/P/-/-/1");
    assert_int_equal(sample->branches.at[0].from, 0x12345678);
    assert_int_equal(sample->branches.at[0].to, 0x123456789);
    assert_int_equal(sample->branches.at[1].from, 0x1234567);
    assert_int_equal(sample->branches.at[1].to, 0x12345678ffffffff);
    assert_int_equal(scan(&scanner, "0x12345678/0x12345678fffffffff/P/-/-/1"), PMU_ITEM_MALFORMED);
}

TEST(the_first_named_entry_is_split_from_the_ip)
{
    static const struct {
        const char *text, *ip_symbol, *from;
    } cases[] = {
        {"     5629ec742901 solvemain+0x4/solve+0x0/P/-/-/1/ f+0x1/main+0x0/P/-/-/1/ ", "solve",
         "main"},
        {"     5629ec742901 solvemain+0x4/solve+0x0/P/-/-/1/ ", "solve", "main"},
        {"     5629ec742901 ff+0x4/g+0x0/P/-/-/1/ ", "f", "f"},
        {"     5629ec742901 [unknown]f+0x4/g+0x0/P/-/-/1/ ", "", "f"},
        {"     5629ec742901 g+0x2cf+0x4/g+0x0/P/-/-/1/ g+0x1/f+0x0/P/-/-/1/ ", "g", "f"},
        {"     5629ec742901 h (/a/b)f+0x4(/a/b)/g+0x0(/c)/P/-/-/1/ ", "h", "f"},
        {"     5629ec742901add+0x4/g+0x0/P/-/-/1/ ", "", "add"},
        {"     5629ec742901 h f+0x4/g+0x0/P/-/-/1/ ", "h", "f"},
        {"     5629ec742901 hf+0x4/g+0x0/P/-/-/1/ ", "", ""},
    };
    SCANNER scanner = {0};
    for (size_t i = 0; i < PMU_COUNT_OF(cases); i++) {
        const struct pmu_printed_sample *sample = scan_sample(&scanner, cases[i].text);
        assert_int_equal(sample->frames.at[0].printed.address, 0x5629ec742901);
        assert_span(sample->frames.at[0].printed.symbol, cases[i].ip_symbol);
        assert_span(sample->branch_ends.at[0].symbol, cases[i].from);
        assert_int_equal(sample->has_unsplit_branch, !*cases[i].from);
    }
}

TEST(names_in_entries_may_hold_blanks_and_slashes)
{
    SCANNER scanner = {0};
    const struct pmu_printed_sample *sample =
        scan_sample(&scanner, "app 7 1.0: cycles: f(int, char)+0x4/net/http.get+0x0/P/-/-/1/ "
                              "[unknown]/operator/(A, A)+0x8/M/-/-/2/ ");
    assert_span(sample->event, "cycles");
    assert_span(sample->branch_ends.at[0].symbol, "f(int, char)");
    assert_span(sample->branch_ends.at[1].symbol, "net/http.get");
    assert_span(sample->branch_ends.at[2].symbol, "");
    assert_span(sample->branch_ends.at[3].symbol, "operator/(A, A)");
    assert_int_equal(sample->branch_ends.at[3].symbol_offset, 8);
}

TEST(branches_follow_a_bare_chain)
{
    SCANNER scanner = {0};
    const struct pmu_printed_sample *sample = scan_sample(
        &scanner, "\n\t          4005dc\n\t          400634\n 0x4005c8/0x4005dc/P/-/-/0 \n");
    assert_int_equal(sample->frames.count, 2);
    assert_int_equal(sample->branches.count, 1);
    assert_int_equal(pmu_script_scan(&scanner).kind, PMU_ITEM_END);
}

TEST(a_traced_branch_is_a_stack_of_one)
{
    SCANNER scanner = {0};
    const struct pmu_printed_sample *sample =
        scan_sample(&scanner, "app 7 1.0: 1 branches:u:   call             4005d0 main+0x4 (/a) => "
                              "          400600 f+0x0 (/a)");
    assert_span(sample->frames.at[0].printed.symbol, "main");
    assert_int_equal(sample->branches.at[0].to, 0x400600);
    assert_span(sample->branch_ends.at[1].symbol, "f");
}

TEST(records)
{
    struct pmu_printed_record record;
    assert_true(pmu_script_read_record(pmu_span_of("MMAP -1/0: [0xffffffff81000000(0x100) @ "
                                                   "0xffffffff81000000]: x [kernel.kallsyms]_text"),
                                       &record));
    assert_int_equal(record.pid, PMU_ABSENT);
    assert_span(record.text, "[kernel.kallsyms]_text");
    assert_true(pmu_script_read_record(
        pmu_span_of("MMAP2 1/2: [0x1000(0x2000) @ 0 <0aff>]: rw-p /a b"), &record));
    assert_true(record.misc & PERF_RECORD_MISC_MMAP_DATA);
    assert_span(pmu_span(record.mmap.build_id, record.mmap.build_id_size), "\x0a\xff");
    assert_span(record.text, "/a b");
    assert_true(pmu_script_read_record(pmu_span_of("COMM exec: a:b:1/2"), &record));
    assert_int_equal(record.misc, PERF_RECORD_MISC_COMM_EXEC);
    assert_span(record.text, "a:b");
    assert_false(pmu_script_read_record(pmu_span_of("FORK(1:1):("), &record));
}

TEST(hex_digits_end_at_any_other_byte)
{
    for (size_t length = 0; length <= PMU_HEX_DIGITS + 1; length++) {
        for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
            char text[] = "fedcba9876543210ABCDEF";
            text[length] = (char)byte;
            text[length + 1] = '/';
            size_t digits = length + (isxdigit((int)byte) != 0);
            uint64_t value = 0;
            size_t count = pmu_read_hex_digits(pmu_span(text, sizeof(text) - 1), &value);
            assert_int_equal(count, digits <= PMU_HEX_DIGITS ? digits : 0);
            uint64_t of_size = 0;
            if (length < PMU_HEX_DIGITS && (byte < 'A' || byte > 'F')) {
                assert_int_equal(pmu_read_hex_of_size(text, length + 1, &of_size), digits > length);
                assert_true(digits == length || of_size == value);
            }
            text[digits] = '\0';
            assert_true(count == 0 || value == strtoull(text, NULL, 16));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(heads),
        cmocka_unit_test(every_spelling_of_a_numeric_entry),
        cmocka_unit_test(addresses_that_share_their_first_digits),
        cmocka_unit_test(the_first_named_entry_is_split_from_the_ip),
        cmocka_unit_test(names_in_entries_may_hold_blanks_and_slashes),
        cmocka_unit_test(branches_follow_a_bare_chain),
        cmocka_unit_test(a_traced_branch_is_a_stack_of_one),
        cmocka_unit_test(records),
        cmocka_unit_test(hex_digits_end_at_any_other_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
