#!/usr/bin/env bash
# pmu-agg's own tables as input: partial tables add up exactly.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"

# Three recordings, in which the same functions have different addresses.
make_parts() {
    profile 'main;helper@a.c n=3' 'main;f;f period=9007199254740993' 'a.so`0x40 comm=007'
    mv p.pmu a.pmu
    profile 'f;helper@b.c n=2 ms=300' 'f;helper@b.c event=faults' '#odd\name' main
    mv p.pmu b.pmu
    profile 'b.so`0x40' 'f;helper@a.c' 'f;helper@b.c ms=100' 'libm`helper' 'f event=misses'
    mv p.pmu c.pmu
}

# assert_merges OPTION...: the parts give the whole, in any order, format and grouping.
assert_merges() {
    local format part
    pmu-agg "$@" a.pmu b.pmu c.pmu >whole
    for format in tsv pmu json; do
        for part in a b c; do
            pmu-agg "$@" -f "$format" "$part.pmu" >"$part.part"
        done
        pmu-agg a.part b.part c.part >merged
        assert_equal "$(grep -v '^#' merged)" "$(grep -v '^#' whole)"
        assert_equal "$(sort merged)" "$(sort whole)"
        pmu-agg c.part a.part b.part | assert_same - merged
        pmu-agg -f "$format" c.part b.part | pmu-agg - a.part | assert_same - merged
    done
}

test_default_keys() {
    make_parts
    assert_merges
    assert_has merged $'helper (a.c)\t'
    assert_has merged 9007199254740993
}

test_other_keys() {
    make_parts
    assert_merges -s sym
    assert_merges -s file,tid,addr
    assert_merges -s dso --interval 100ms
}

test_children() {
    make_parts
    assert_merges --children -s sym
    assert_has merged 'children(cycles)'
}

test_notes_add_up_in_any_order() {
    make_parts
    pmu-agg a.pmu >a.tsv
    pmu-agg -e cycles b.pmu | sed '/^# runs/i # throttled: 2' >b.tsv
    pmu-agg a.tsv b.tsv >merged
    pmu-agg b.tsv a.tsv | assert_same - merged
    assert_equal "$(note merged runs) $(note merged samples) $(note merged filtered_out)" '2 9 1'
}

test_parts_keep_the_machine() {
    pmu-agg "$TESTDATA/demo/lbr-simulated.pmu" -o part.tsv
    pmu-agg part.tsv -o part.pmu
    pmu-agg part.pmu part.tsv >out
    assert_equal "$(note out cpuid)" GenuineIntel,6,85,4
}

test_tables_and_samples_add_up() {
    make_parts
    pmu-agg a.pmu >a.tsv
    assert_equal "$(agg a.tsv b.pmu)" "$(agg a.pmu b.pmu)"
    assert_equal "$(agg b.pmu a.tsv)" "$(agg a.pmu b.pmu)"
}

test_fewer_keys_than_the_table_has() {
    make_parts
    pmu-agg --children a.pmu b.pmu c.pmu >all.tsv
    assert_equal "$(agg -s sym -F sym,cycles all.tsv)" "$(agg -s sym -F sym,cycles a.pmu b.pmu c.pmu)"
    assert_equal "$(agg -s dso,sym all.tsv)" "$(agg -s dso,sym --children a.pmu b.pmu c.pmu)"
    assert_fails 1 '--children needs' pmu-agg -s dso --children all.tsv
    assert_fails 1 "no column 'cpu'" pmu-agg -s cpu all.tsv
}

test_a_tag_of_the_table_is_a_key() {
    profile 'f n=2'
    pmu-agg p.pmu | tee x.tsv >y.tsv
    assert_equal "$(agg -s file,sym x.tsv y.tsv)" 'x f 50 2 20|y f 50 2 20'
}

test_a_cut_table_keeps_its_percentages_and_warns() {
    profile 'f n=3' g
    pmu-agg -s sym --top 1 p.pmu >top.tsv
    assert_equal "$(agg top.tsv)" 'f 75 3 30'
    assert_has err 'rows were cut'
}

test_a_filter_on_a_table_acts_as_on_samples() {
    profile 'f n=3' g
    pmu-agg -s sym p.pmu >all.tsv
    assert_equal "$(agg -S g all.tsv)" "$(agg -s sym -S g p.pmu)"
}

test_a_share_in_a_warning_is_not_passed_off_as_that_of_the_whole() {
    profile 'f n=3'
    pmu-agg p.pmu | sed '$i # warning: 90% of the samples have no names' >part.tsv
    pmu-agg part.tsv >out 2>err
    assert_equal "$(cat err)" 'pmu-agg: warning: 90% of the samples have no names'
    pmu-agg part.tsv p.pmu -o both.pmu 2>err
    pmu-agg both.pmu p.pmu >out 2>again
    assert_equal "$(cat err)" 'pmu-agg: warning: in one input: 90% of the samples have no names'
    assert_same err again
}

test_run_numbers_of_separate_tables_are_warned_of() {
    profile f
    pmu-agg -s run p.pmu >part.tsv
    assert_fails 3 'numbers its own runs' pmu-agg --strict part.tsv part.tsv
}

test_children_that_overflow_are_an_error() {
    printf 'sym\tsamples(c)\tc\tchildren(c)\nf\t1\t1\t18446744073709551615\n# end\n' >part.tsv
    assert_fails 1 'more than 64 bits' pmu-agg part.tsv part.tsv
}

test_what_cannot_be_added_is_refused() {
    profile 'main;f'
    pmu-agg --interval 1s p.pmu >seconds.tsv
    pmu-agg --interval 2s p.pmu >longer.tsv
    assert_fails 1 'one --interval' pmu-agg seconds.tsv longer.tsv
    pmu-agg -g p.pmu >tree.tsv
    assert_fails 1 'not a flat profile' pmu-agg tree.tsv
    pmu-agg -F sym,pct p.pmu >shares.tsv
    assert_fails 1 'without --fields' pmu-agg shares.tsv
    pmu-agg p.pmu >flat.tsv
    assert_fails 1 'no call chains' pmu-agg -g flat.tsv
    assert_fails 1 'no code' pmu-agg --annotate flat.tsv
    sed '2s/10$/1.5/' flat.tsv >edited.tsv
    assert_fails 1 "row 1: 'cycles' is not a count" pmu-agg edited.tsv
}

run_tests
