#!/usr/bin/env bash
# Tables and logs in the shapes of real users' files. They lie beside the corpus, in cases/tables,
# where index.tsv gives the command for each. The function case_NAME checks its answer.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

CASES=$CORPUS/../cases/tables

# values METRIC [COLUMN]: that column of the metric's rows, to four digits.
values() {
    cell out "${2:-value}" "metric=$1" | awk 'NF { printf "%.4g\n", $1 }' | xargs
}

# gives METRIC VALUES [COLUMN]
gives() {
    assert_status "${expected_status:-0}"
    assert_equal "$(values "$1" "${3:-}")" "$2"
}

# again ARGUMENT...: pmu-ratio on the same file, with other options.
again() {
    run pmu-ratio "$@" "$name.txt"
}

case_three_decimals_unit() { assert_equal "$(cut -d , -f 5,6 out | xargs)" 'value,unit 12.345,GB/s 0.655,GB/s'; }
case_csv_exponent() { gives clks 1.235e+11; gives ipc 2; }
case_topdown_hybrid_twice() { gives tma_backend_bound '80 50'; }
case_key_thousands_comma() { gives cpe '4000 4500'; }
case_toplev_csv() { gives tma_backend_bound 53.5; gives tma_frontend_bound 13.5; }
case_toplev_text() { gives tma_frontend_bound 21.5; }
case_time_column() { gives elapsed '10.5 5.5'; }
case_slower_reads_faster() { expected_status=3 gives elapsed '1 1.101' change; }
case_compiler_warning_as_script() { assert_status 0; assert_equal "$(cat err)" ''; }
case_likwid_timeline_head() { assert_status 1; assert_has err "likwid's timeline mode"; }
case_statistics_as_counts() { assert_status 1; assert_has err 'no column seems to hold counts'; }
case_appended_runs_fused() { assert_status 1; assert_has err 'counted for different times'; }
case_appended_short_intervals() { assert_status 1; assert_has err --run-starts; }
case_last_run_as_mean() { assert_status 0; grep -q 'warning: .*perf 6\.1' err; }
case_drift() { assert_has err 'drift with run order'; assert_has err 'not interleaved'; }

case_sweep_as_repeats() {
    gives ipc '2 1 0.5 0.3333'
    gives ipc '256 256 4096 4096' MsgSize
    gives ipc '1 4 1 4' NumThreads
}

case_iteration_summed() {
    gives cycles '1000 505'
    gives cycles '1 0.505' change
    [[ $(values cycles change_lo) ]]
}

case_echo_labels() {
    gives ipc '2 0.5'
    gives ipc '100 200' size
    again -M ipc
    assert_has err '-s title'
}

case_metric_only_json_percent() {
    assert_equal "$(cell out value event=tma_retiring unit=%)" 30.1
    assert_equal "$(cell out value event=tma_backend_bound unit=%)" 40
}

case_unit_newline() {
    assert_equal "$(cell out value unit=Joules | xargs) $(cat err)" '1500.25 40.5 '
}

case_metric_only_json_interval() {
    gives iio_bandwidth_read 40.5
    again -s time
    assert_equal "$(cell out unit metric=iio_bandwidth_read | xargs)" 'MB/s MB/s'
}

case_topdown_blank_columns() {
    assert_status 0
    run pmu-cat -f tsv "$name.txt"
    assert_equal "$(cell out value | sed 's/..*/1/; s/^$/0/' | paste -s -d '')" 1111111100
}

case_camelcase_names() {
    gives ipc 2
    again -M elapsed
    gives elapsed 1.5
}

case_likwid_regions_pooled() {
    gives ipc '2 0.5'
    assert_equal "$(cell out value 'metric=L3 bandwidth [MBytes/s]' | xargs)" '100.5 9000.5'
}

case_event_case_twice() {
    assert_equal "$(cell out metric variant=old | xargs)" 'ipc clks cpi'
    gives clks '1000 500'
}

case_speedup_flips() {
    assert_near "$(cell out change_lo v=tuned metric=speed)" \
        "$(cell out change_hi v=tuned metric=elapsed | awk '{ print 1 / $1 }')" 0.0001
    assert_near "$(cell out change_hi v=tuned metric=speed)" \
        "$(cell out change_lo v=tuned metric=elapsed | awk '{ print 1 / $1 }')" 0.0001
    assert_equal "$(cell out note v=tuned | uniq)" 'beyond noise'
}

case_outlier() {
    assert_has err 'in run 10'
    again --by v --baseline old --center median
    gives elapsed '1 0.8' change
}

# check_case NAME: a line of the index that has no function fails.
check_case() {
    local name=$1 words
    cp "$CASES/$name.txt" .
    mapfile -t words < <(cell "$CASES/index.tsv" command "name=$name" | xargs printf '%s\n')
    run "${words[@]}"
    "case_${name//-/_}"
}

if [[ -f $CASES/index.tsv ]]; then
    for name in $(cell "$CASES/index.tsv" name); do
        eval "test_${name//-/_}() { check_case $name; }"
    done
else
    test_cases() { skip "$CASES is not there"; }
fi

run_tests
