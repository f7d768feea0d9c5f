#!/usr/bin/env bash
# --off-cpu and tracepoints. The guest's clock is exact, so sleeps have their true lengths.
# shellcheck source=tests/support/guest.sh
source /tests/support/guest.sh

test_waits_have_their_lengths_and_callers() {
    pmu-rec --strict --off-cpu -o run.pmu naps
    pmu-agg -e off-cpu -s sym --children -f tsv run.pmu >waits.tsv
    assert_within "$(cell waits.tsv 'children(off-cpu)' sym=long_naps)" 400000000 1
    assert_within "$(cell waits.tsv 'children(off-cpu)' sym=short_naps)" 80000000 5
}

test_waits_are_recorded_beside_cycles() {
    pmu-rec --strict --off-cpu -e cycles:u -c 100003 -o run.pmu bash -c 'naps; exec spin 1000000'
    pmu-agg -s comm -f tsv run.pmu >both.tsv 2>err
    assert_within "$(cell both.tsv off-cpu comm=naps)" 480000000 2
    assert_within "$(cell both.tsv cycles:u comm=spin)" 16000000 2
}

test_tracepoints_have_their_fields_and_take_a_filter() {
    pmu-rec --strict -e sched:sched_switch --filter 'prev_state == 1' -o run.pmu naps
    pmu-agg -s prev_comm,prev_state -f tsv run.pmu >switches.tsv
    assert_equal "$(cell switches.tsv 'samples(sched:sched_switch)' prev_comm=naps prev_state=S)" 44
    assert_equal "$(note switches.tsv samples)" 44
}

test_tracepoints_of_perf_print_as_perf_prints_them() {
    perf_record -e syscalls:sys_enter_clock_nanosleep,sched:sched_switch naps
    perf script -F trace | sed 's/^ *//' >theirs
    pmu-cat --fields text -f tsv perf.data >text.tsv
    cell text.tsv text >ours
    assert_equal "$(grep -c which_clock ours)" 44
    assert_same ours theirs
}

run_tests
