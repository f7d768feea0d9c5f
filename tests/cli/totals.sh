#!/bin/bash
# An archive's stored totals: a report from them equals one from the samples, and none is stale.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"

RECIPE=$TESTDATA/format/v1/read/stored-totals.txt

# archive [LINE]...: p.pmu, with enough samples to get totals.
archive() {
    profile 'fact symbolized names' \
        'main;hot n=40000 comm=a pid=1 tid=1 period=3 cpu=0' \
        'main;hot n=20000 comm=a pid=1 tid=2 period=5 cpu=1 flags=16384' \
        'main;hot n=7 comm=b pid=3 tid=3 period=11 cpu=1 ms=50' \
        'main;hot n=300 comm=a pid=1 tid=2 event=faults cpu=1 ms=60' \
        'lib`0x40 n=9000 comm=b pid=3 tid=3 cpu=0 ms=70' "$@"
}

stored_samples() {
    second-reader rows | awk '/^totl/ { sub(/.*samples=/, ""); sum += $1 } END { print sum + 0 }'
}

# altered SED-SCRIPT: the frozen samples and totals, with a change.
altered() {
    sed "$1" "$RECIPE" | spell-records >altered.pmu
}

test_reports_from_totals_equal_those_from_samples() {
    archive
    assert_equal "$(stored_samples <p.pmu)" 69307
    local options
    for options in '' '-s sym' '-s comm,addr' '-s tid' '-s pid,sym' '-s cpu' '-S hot' '--comm b' \
        '-e faults' '--tid 2' '--cpu 1' '--time 55ms,' '--where file=other' --children; do
        # shellcheck disable=SC2086
        pmu-agg $options <p.pmu >from-file 2>&1
        # shellcheck disable=SC2086,SC2002 # a pipe cannot be read ahead in
        cat p.pmu | pmu-agg $options >from-pipe 2>&1
        assert_same from-file from-pipe
    done
    assert_equal "$(agg -s comm,sym -F 'comm,sym,samples(cycles),cycles' -S hot p.pmu)" \
        'a hot 60000 220000|b hot 7 77'
    assert_equal "$(note table filtered_out) $(note table 'exact_samples(cycles)')" '9000 20000'
    assert_equal "$(agg -s tid -F 'tid,samples(cycles)' --comm a p.pmu)" '1 40000|2 20000'
}

test_a_report_reads_the_totals_and_check_finds_them_wrong() {
    altered ''
    assert_equal "$(agg -s addr -F addr,cycles altered.pmu)" '0x40 11|0x50 5'
    pmu-cat --check altered.pmu >out
    altered '/^totl/s/5=1,0/5=2,0/'
    assert_equal "$(agg -s addr -F addr,cycles altered.pmu)" '0x40 12|0x50 5'
    assert_equal "$(agg -s addr -F addr,cycles --salvage altered.pmu)" '0x40 11|0x50 5'
    local change
    for change in s/5=1,0/5=2,0/ s/2=1,2/2=2,1/ s/3=0,1/3=0,0/ s/1=1,1/1=0,1/ s/4=2,1/4=1,2/; do
        altered "/^totl/$change"
        assert_fails 1 'totals differ from the samples' pmu-cat --check altered.pmu
    done
}

test_a_report_by_function_reads_its_own_totals_and_check_finds_them_wrong() {
    local RECIPE=$TESTDATA/format/v1/read/function-totals.txt change
    altered ''
    assert_equal "$(agg -s sym -F sym,cycles altered.pmu)" 'run 16|prog+0x90 5'
    pmu-cat --check altered.pmu >out
    altered '/^totf/s/8=1,0/8=2,0/'
    assert_equal "$(agg -s sym -F sym,cycles altered.pmu)" 'run 17|prog+0x90 5'
    assert_equal "$(agg -s addr -F addr,cycles altered.pmu)" '0x40 11|0x50 5|0x90 5'
    for change in s/8=1,0/8=2,0/ s/1=1,0/1=0,0/ s/2=0,0x90/2=0,0x91/ s/7=3,1/7=2,2/; do
        altered "/^totf/$change"
        assert_fails 1 'totals differ from the samples' pmu-cat --check altered.pmu
    done
    altered '/^totf/s/7=3,1/7=2,1/'
    assert_fails 1 'totals differ from the samples' pmu-agg altered.pmu
}

test_totals_that_miss_a_sample_are_refused() {
    altered '/^totl/s/4=2,1/4=1,1/'
    assert_fails 1 'totals differ from the samples' pmu-agg altered.pmu
    assert_fails 1 'wrong stored totals' second-reader rows <altered.pmu
}

test_a_filter_makes_totals_anew() {
    archive 'main;cold n=70000 comm=c'
    assert_equal "$(pmu-cat p.pmu | stored_samples)" 139307
    assert_equal "$(pmu-cat --comm b p.pmu | stored_samples)" 0
    pmu-cat --comm b,c p.pmu -o some.pmu
    assert_equal "$(stored_samples <some.pmu)" 79007
    pmu-cat --check some.pmu >out
    assert_equal "$(agg -s comm -F 'comm,samples(cycles)' some.pmu)" 'c 70000|b 9007'
    altered '/^totl/s/5=1,0/5=2,0/'
    pmu-cat altered.pmu -o copy.pmu
    assert_equal "$(agg -s addr -F addr,cycles copy.pmu)" '0x40 11|0x50 5'
}

test_a_cut_archive_is_salvaged_from_its_samples() {
    archive
    head -c -5 p.pmu >cut.pmu
    assert_fails 1 'cut short' pmu-agg cut.pmu
    assert_equal "$(agg --salvage cut.pmu)" "$(agg p.pmu)"
}

test_damage_among_unread_samples_is_noticed() {
    altered ''
    sed 's/SMPL\(.\)\(...\)\x03/SMPL\1\2\x02/' altered.pmu >damaged.pmu
    assert_fails 1 'fails its checksum' pmu-agg damaged.pmu
}

test_each_run_has_totals_of_its_own() {
    archive run 'fact symbolized names' 'main;few n=2 comm=c' run 'fact symbolized names' \
        'main;late n=66000 comm=d'
    assert_equal "$(stored_samples <p.pmu)" 135307
    assert_equal "$(agg -s run -F 'run,samples(cycles)' p.pmu)" '3 66000|1 69007|2 2'
}

test_latencies_are_never_added_up() {
    memory_profile 'fact symbolized names' 'load n=70000 latency=30'
    assert_equal "$(stored_samples <p.pmu)" 0
}

test_samples_can_follow_a_table_by_thread() {
    profile 'f comm=a tid=1' 'f comm=a tid=2 n=2'
    pmu-agg -s tid -f pmu p.pmu >part.pmu
    assert_equal "$(agg -F 'tid,samples(cycles)' part.pmu p.pmu)" '2 4|1 2'
}

test_an_archive_with_totals_can_follow_a_table_that_they_cannot_serve() {
    archive
    local key
    for key in tid addr; do
        pmu-agg -s "$key" -f pmu p.pmu >part.pmu
        cat part.pmu p.pmu >both.pmu
        assert_equal "$(agg part.pmu p.pmu)" "$(agg -s "$key" p.pmu p.pmu)"
        assert_equal "$(agg both.pmu)" "$(agg -s "$key" p.pmu p.pmu)"
    done
}

run_tests
