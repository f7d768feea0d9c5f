#!/usr/bin/env bash
# Real logs of perf stat and likwid-perfctr.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

# counts FILE: reads it into `out`. The only warning allowed is for an excerpt of one interval.
counts() {
    pmu-cat -f tsv "$CORPUS/stat/$1" >out 2>err
    assert_equal "$(sed '/is taken to start at 0/d' err)" ''
}

test_every_file_is_read_and_survives_our_formats() {
    local file format
    for file in "$CORPUS"/stat/*; do
        echo "$file"
        counts "${file##*/}"
        (($(note out counts) > 0))
        for format in pmu tsv; do
            pmu-cat -f "$format" "$file" | pmu-cat -f tsv >again
            assert_same <(grep -v '^#' again) <(grep -v '^#' out)
        done
    done
}

# Every line of a text log that has a count before an event gives one.
test_no_count_is_skipped() {
    local file
    for file in "$CORPUS"/stat/{human,tma,flops}-*; do
        counts "${file##*/}"
        assert_equal "$file $(cell out event status=ok | wc -l)" "$file $(
            grep -E '^ *[0-9][0-9., ]* [A-Za-z]' "$file" | grep -c -v -E 'seconds|bytes'
        )"
    done
}

test_known_values() {
    local file event expected
    while read -r file event expected; do
        counts "$file"
        assert_near "$(cell out value "event=$event" | awk '{ sum += $1 } END { printf "%.6f", sum }')" \
            "$expected" 0.000001
    done <<'END'
csv-2011-two-field.csv task-clock-msecs 2.350642
csv-hybrid-metricgroup.csv cpu_atom/cycles/ 256500230
flops-hpl-perf-gflops.txt fp_arith_inst_retired.256b_packed_double 5880914182784
human-2011-repeat-notcounted.txt cache-references 20676
human-de-hybrid.txt task-clock 2132.56
human-de-hybrid.txt cpu_atom/cache-misses/ 4488685
human-default-topdownl1.txt tma_retiring 24.8
interval-per-socket-ctrl-c.txt sched:sched_switch 5710
json-spr-metricgroup.jsonl tma_memory_bound 50.22086
likwid-flops-sp-three-threads.txt INSTR_RETIRED_ANY 141081960
per-core-joules.txt power/energy-cores/ 43.65
per-core-topdown-metric-only.txt retiring:k 44.5
tma-skl-l1-smt-raw-mailwrapped.txt tma_bad_speculation 8.4
tma-zen4-l1l2-raw-interval-space-locale.txt de_src_op_disp.all 20284275971
END
}

test_a_long_series_agrees_with_awk() {
    local file=csv-interval-per-cpu-arm.csv
    counts "$file"
    assert_equal "$(cell out value event=instructions | total)" \
        "$(awk -F, '$5 == "instructions" { print $3 }' "$CORPUS/stat/$file" | total)"
    assert_equal "$(note out elapsed_ns)" 5001554899
}

run_tests
