#!/bin/bash
# pmu-ratio's geometric means, speedups, centers, and its warnings about runs.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/ratio.sh
. "$(dirname "$0")/../support/ratio.sh"

# runs KEYS VALUE...: a row for each value.
runs() {
    local value
    for value in "${@:2}"; do
        echo "$1,$value"
    done
}

# The changes are 1/2, 2 and 1/8, whose geometric mean is 1/2.
suite() {
    echo bench,v,elapsed
    runs a,old 3.9 4.1 4
    runs a,new 2.1 1.9 2
    runs b,old 1.1 0.9 1
    runs b,new 1.9 2.1 2
    runs c,old 16 15 17
    runs c,new 2.2 2 1.8
}

compare() {
    pmu-ratio --by v --baseline old "$@"
}

# The figures of one row of out, to four digits.
figures() {
    local column
    for column in ${1//,/ }; do
        printf '%.4g\n' "$(cell out "$column" "${@:2}")"
    done | xargs
}

# The bounds are from SciPy's t distribution.
test_a_geomean_has_an_interval() {
    suite | compare --geomean >out
    assert_equal "$(figures value,lo,hi,n bench=geomean v=old)" '4 3.741 4.277 3'
    assert_equal "$(figures change,change_lo,change_hi bench=geomean v=new)" '0.5 0.463 0.54'
    assert_lacks out warning
}

test_a_geomean_names_the_rows_that_it_leaves_out() {
    { suite && runs only,old 7 8 && runs idle,old 1 2 && runs idle,new 0 0; } >suite.csv
    compare --geomean suite.csv >out 2>err
    assert_equal "$(figures value bench=geomean v=old) $(figures change bench=geomean v=new)" '4 0.5'
    assert_has err 'in some variant: only, idle'
    printf '%s\n' v,elapsed old,1 new,2 | compare --geomean >out 2>err
    assert_has err 'no rows to take a geometric mean of'
}

test_a_geomean_stays_last_and_is_of_the_cut_rows_too() {
    suite >suite.csv
    compare --geomean --sort-by elapsed --top 1 suite.csv >out
    assert_equal "$(cell out bench v=new | xargs)" 'c geomean'
    assert_equal "$(figures change bench=geomean v=new)" 0.5
    compare --geomean --sort-by value:asc --top 1 suite.csv >out
    assert_equal "$(cell out bench | xargs)" 'b geomean geomean'
}

test_a_gate_sees_in_the_geomean_what_no_row_shows() {
    local bench
    for bench in bench,v,elapsed a b c d e f; do
        [[ $bench != *,* ]] || { echo "$bench" && continue; }
        runs "$bench,old" 10 9.5 10.5
        runs "$bench,new" 11 10.5 11.5
    done >suite.csv
    compare --fail-above elapsed=2 suite.csv >out
    assert_fails 3 'elapsed of geomean in v=new changed by +10.0%' \
        compare --fail-above elapsed=2 --geomean suite.csv
}

# Functions that rise and fall together are no more certain than each of them.
test_rows_from_the_same_runs_are_not_independent() {
    local period
    for period in 90 100 110; do
        printf "app 1 1.%d: $period cycles: %s (/a)\n" 1 '1000 f' 2 '2000 g' >"$period.txt"
    done
    pmu-ratio -s sym -M cycles --geomean 90.txt 100.txt 110.txt >out
    assert_equal "$(figures lo,hi sym=geomean)" "$(figures lo,hi sym=f)"
}

# noisy_suite RUNS SPREAD: each of 1,000 columns is a trial. The noise is log-normal with a mean and
# a median that are the same in all cells, so the true change is 1.
noisy_suite() {
    awk -v runs="$1" -v spread="$2" '
        function uniform() { return (seed = seed * 16807 % 2147483647) / 2147483647 }
        function normal() { return sqrt(-2 * log(uniform())) * cos(6.2831853 * uniform()) }
        BEGIN {
            seed = 12345
            printf "bench,v,elapsed"
            for (trial = 1; trial < 1000; trial++) printf ",m%d", trial
            for (row = 0; row < 6 * runs; row++) {
                printf "\nb%d,%s", row % 3, row % 2 ? "new" : "old"
                for (trial = 0; trial < 1000; trial++) printf ",%.4f", exp(spread * normal())
            }
            print ""
        }'
}

# Tenths of a percent.
coverage_of_changes() {
    paste <(cell out change_lo bench=geomean v=new) <(cell out change_hi bench=geomean v=new) |
        awk '$1 <= 1 && $2 >= 1 { covered++ } END { print covered }'
}

test_geomeans_cover_the_truth() {
    noisy_suite 8 0.5 >suite.csv
    compare --geomean suite.csv >out
    assert_near "$(coverage_of_changes)" 950 20
    compare --geomean --center median suite.csv >out
    assert_near "$(coverage_of_changes)" 965 35
}

test_a_change_and_its_reciprocal_agree() {
    { echo v,elapsed && runs old 3.1 2.4 3.9 2.8 3.3 2.2 && runs new 1.4 2.6 1.5 3 1.9 1.6; } >t.csv
    local center speed
    for center in mean median; do
        compare --center $center -M elapsed -m rate=1/elapsed t.csv >out
        speed=$(figures change_lo,change_hi metric=rate v=new)
        assert_equal "$(cell out note v=new | xargs)" 'beyond noise beyond noise'
        compare --center $center -M elapsed --speedup t.csv >out
        assert_equal "$(figures change_lo,change_hi v=new)" "$speed"
    done
    assert_fails 2 'give --by and --baseline' pmu-ratio --speedup t.csv
}

test_a_gate_judges_the_variant_over_the_baseline_also_with_speedup() {
    suite >suite.csv
    assert_fails 3 'of b in v=new changed by +100.0%' \
        compare --speedup --fail-above elapsed=5 suite.csv
}

test_a_function_that_vanishes_is_beyond_noise_either_way() {
    printf 'app 1 1.%d: 100 cycles: 1000 f (/a)\n' {10..40} >old.txt
    printf 'app 1 1.%d: 100 cycles: 2000 g (/a)\n' {10..40} >new.txt
    pmu-ratio -s sym -M cycles --by file --baseline old old.txt new.txt >out
    assert_equal "$(cell out note file=new | grep -c 'beyond noise')" 2
    assert_equal "$(figures change,change_lo sym=f file=new)" '0 0'
    pmu-ratio -s sym -M cycles --by file --baseline old --speedup old.txt new.txt >out
    assert_equal "$(figures change,change_lo sym=g file=new)" '0 0'
}

test_only_what_can_be_negative_has_a_negative_bound() {
    printf '%s\n' cycles,instructions 10,9 900,10 20,19 |
        pmu-ratio -M cycles -m gap=cycles-instructions -m 'excess=max(0,cycles-instructions)' >out
    assert_equal "$(cell out lo | xargs printf '%.3g\n' | xargs)" '5.17 -978 0'
}

stalled() {
    echo v,run,elapsed
    paste -d, <(printf '%s\n' old{,,,,,,,}) <(seq 8) <(printf '2.0%d\n' 1 3 0 2 1 0 4 1)
    paste -d, <(printf '%s\n' new{,,,,,,,}) <(seq 8) <(printf '%s\n' 1.5{0,2,1} 9.7 1.5{1,0,3,1})
}

test_an_outlier_is_named_and_the_median_ignores_it() {
    stalled | compare >out 2>err
    assert_has err 'elapsed of v=new is 9.7 in run 4'
    stalled | compare --center median >out
    assert_lacks out warning
    assert_equal "$(figures value,lo,hi,change v=new)" '1.51 1.5 9.7 0.7512'
    stalled | compare --center min >out
    assert_equal "$(figures value,change v=new)/$(cell out change_lo v=new)" '1.5 0.75/'
}

test_an_event_that_most_runs_lack_has_no_outliers() {
    runs a 0 0 0 0 7 0 0 0 | sed 1ibench,page-faults | pmu-ratio --strict -M page-faults >out
    assert_equal "$(cell out value)" 0.875
}

test_outliers_make_one_warning() {
    local bench
    for bench in a b c d e; do
        runs "$bench" 1.01 1.02 0.99 1.00 7 0.98 1.01 1.00
    done | sed 1ibench,elapsed | pmu-ratio >out 2>err
    assert_equal "$(grep -c warning err)" 1
    assert_has err 'and 2 more'
}

test_a_median_says_when_it_has_too_few_runs() {
    suite | compare --center median >out 2>err
    assert_equal "$(grep -c 'too few runs: the 95% interval of a median needs 6' err)" 1
    assert_equal "$(value elapsed bench=c v=old)/$(cell out lo bench=c v=old)" 16/
    assert_fails 2 'is not mean, median or min' pmu-ratio --center mode
}

test_an_average_of_runs_is_not_passed_off_as_their_median() {
    printf '%s\n' " Performance counter stats for 'app' (5 runs):" '' '  100  page-faults' '' \
        '  1.0 +- 0.1 seconds time elapsed  ( +- 10.00% )' |
        pmu-ratio --center median -M elapsed >out 2>err
    assert_equal "$(value elapsed)" ''
    assert_has err 'needs the value of each run'
}

# warming VARIANT...: the machine gets slower from run to run.
warming() {
    local variant run=0 noise=(0 4 1 3 0 2)
    for variant; do
        log "1.$((100 + 20 * run + noise[run % 6]))" cycles=1 | pmu-cat --tag "v=$variant"
        run=$((run + 1))
    done
}

test_drift_is_a_warning_unless_variants_were_interleaved() {
    warming old{,,,,} new{,,,,} | compare >out 2>err
    assert_has err 'drift with run order, and the variants were not interleaved'
    warming old new new old old new new old old new | compare >out
    assert_lacks out warning
}

test_more_than_the_peak_is_a_warning() {
    log 1.0 fp_arith_inst_retired.scalar_double=3000000000 >log.txt
    pmu-ratio -m 'mflops={fp_arith_inst_retired.scalar_double}/elapsed/1e6' --peak 2 log.txt \
        >out 2>err
    assert_has err 'more than 100% of the peak'
    pmu-ratio -m 'mflops={fp_arith_inst_retired.scalar_double}/elapsed/1e6' --peak 4 log.txt >out
    assert_lacks out warning
}

# The mean is 1 with a standard error of 1, and Student's t is 2.776.
test_runs_of_zero_get_no_logarithms() {
    { echo bench,elapsed && runs a 0 0 0 0 5; } >t.csv
    pmu-ratio -s bench -M elapsed t.csv >out 2>err
    assert_equal "$(cell out lo)" 0
    assert_near "$(cell out hi)" 3.776 0.001
}

run_tests
