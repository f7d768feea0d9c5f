#!/usr/bin/env bash
# Processes that outlive the command of pmu-rec.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
source "$ROOT/tests/support/recording.sh"

# The test holds the FIFO `gate` open, so a reader of descriptor 8 runs until the test ends.
open_gate() {
    need_perf_events
    mkfifo gate
    exec 7<>gate
    exec 8<gate
}

test_children_that_run_on_are_a_warning_that_reports_repeat() {
    need setsid
    open_gate
    local mode command
    for mode in --stat -c1; do
        for command in 'cat <&8 &' 'setsid -f sh -c "cat <&8 &"'; do
            run pmu-rec --strict $mode -e page-faults:u -o run.pmu -- sh -c "$command" 7>&-
            assert_status 3
            assert_has err 'outlived the measurement'
            pmu-ratio run.pmu >report 2>err
            assert_has err 'outlived the measurement'
        done
    done
}

# Each process starts the next and ends, so a search for them has to keep up.
test_a_child_that_hands_over_to_another_is_seen() {
    open_gate
    local try
    for try in {1..20}; do
        run pmu-rec --strict --stat -e page-faults:u -o "$try.pmu" -- \
            sh -c '( ( ( ( (cat <&8 &) &) &) &) &)' 7>&-
        assert_status 3
    done
}

test_children_that_have_ended_are_none() {
    need_perf_events
    # The orphan is gone once it has been reaped.
    # shellcheck disable=SC2016
    pmu-rec --strict --stat -e page-faults:u -o run.pmu -- sh -c \
        'true & wait; orphan=$(sh -c "true & echo \$!"); while [ -e /proc/$orphan ]; do :; done'
}

test_a_run_is_not_blamed_for_the_children_of_another() {
    open_gate
    pmu-rec --stat -r 2 -e page-faults:u -- sh -c '[ -e ran ] || { : >ran; cat <&8 & }' 7>&- >run.pmu 2>err
    pmu-cat --where run=1 run.pmu 2>err >/dev/null
    assert_has err outlived
    pmu-cat --strict --where run=2 run.pmu >/dev/null
}

test_each_run_says_that_group_sampling_leaves_children_out() {
    need_perf_events
    pmu-rec -e '{page-faults,cs}:uS' -c 1 -r 2 -o run.pmu -- sh -c "$(program faults) 500; :" 2>err
    ! has_rows 400 run.pmu -S touch_pages || skip "this kernel follows children with :S"
    assert_has err 'leave out new threads'
    assert_fails 3 'leave out new threads' pmu-agg --strict --where run=2 run.pmu
}

run_tests
