#!/usr/bin/env bash
# SIGINT, SIGTERM and SIGHUP: a filter finishes a live recording, and gives no result of a cut input.
# shellcheck disable=SC2016 # the pipelines are expanded by the shell that runs them
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
source "$ROOT/tests/support/recording.sh"

LOG=$TESTDATA/demo/naive.txt
export LOG

# start PIPELINE: runs it in a process group of its own, $group, and waits until its filters handle
# signals. In it, `filter TOOL ...` runs a filter whose pid goes to TOOL.pid, `hold` waits until
# `release`, and `linger` takes 3000 faults and waits. Both make the file `started` as they wait.
start() {
    env --default-signal true 2>/dev/null || skip "this env cannot restore SIGINT"
    need setsid
    rm -f ./*.pid status started gate
    mkfifo gate
    printf '#!/bin/sh\n%s\n' 'echo $$ >$1.new; mv $1.new $1.pid; exec "$@"' >filter
    printf '#!/bin/sh\n%s\n' ': >started; read -r _ <gate' >hold
    printf '#!/bin/sh\n%s\n' "$(program faults) 3000; : >started; exec sleep 90" >linger
    chmod +x filter hold linger
    PATH=$PWD:$PATH setsid env --default-signal bash -c \
        "trap : INT TERM HUP; $1; echo \$? >status.new; mv status.new status" 2>err &
    group=$!
    trap 'kill -KILL -- -$group 2>/dev/null || true' EXIT
    local tool
    while read -r _ tool; do
        wait_until handles_signals "$tool"
    done < <(grep -o 'filter pmu-[a-z]*' <<<"$1")
}

# SIGHUP is the last that it takes.
handles_signals() {
    [[ -e $1.pid ]] && awk -v name="$1" '$1 == "Name:" { is_tool = $2 == name }
        $1 == "SigCgt:" { exit !(is_tool && $2 ~ /[13579bdf]$/) }' "/proc/$(<"$1.pid")/status"
}

release() {
    echo >gate
}

ends_with() {
    wait_until test -e status
    status=$(<status)
    assert_status "$1"
}

# signal_until_it_ends TOOL SIGNAL: signals that come close together count as one.
signal_until_it_ends() {
    ! kill "-$2" "$(<"$1.pid")" 2>/dev/null || has_ended "$(<"$1.pid")"
}

assert_has_all_faults() {
    pmu-agg -s sym -f tsv "$@" >profile.tsv 2>profile.err
    assert_near "$(cell profile.tsv page-faults:u sym=touch_pages)" 3001 1
}

assert_no_output() {
    assert_equal "$(find . -name 'x*' -size +0 -o -name '.pmu-*')" ''
}

RECORD='pmu-rec -q -e page-faults:u -c 1 --'

test_a_pipeline_outlasts_each_signal() {
    need_perf_events
    local signal
    for signal in INT TERM HUP; do
        start "$RECORD linger | filter pmu-sym -q -o $signal.pmu"
        wait_until test -e started
        kill -$signal -- -"$group"
        ends_with 0
        assert_has_all_faults $signal.pmu
        assert_lacks err complete
        [[ ! -e $signal.pmu.part ]]
    done
}

test_so_do_later_filters_whatever_they_are_sent() {
    need_perf_events
    local middle
    for middle in 'pmu-sym -q' 'pmu-sym -q -f script'; do
        start "$RECORD linger | filter $middle | filter pmu-agg -s sym | filter pmu-cat -f tsv >out"
        wait_until test -e started
        kill -INT -- -"$group"
        ends_with 0
        assert_near "$(cell out page-faults:u sym=touch_pages)" 3001 1
    done
}

test_a_reader_that_the_signal_ended_is_a_failure() {
    need_perf_events
    start "$RECORD filter linger | { filter pmu-agg; echo \$? >agg-status; } | true"
    wait_until test -e started
    kill -INT "$(<pmu-agg.pid)"
    wait_until grep -q 'a second signal' err
    kill -TERM "$(<linger.pid)"
    wait_until test -s agg-status
    assert_equal "$(<agg-status)" 1
    assert_has err 'the output is cut'
}

test_the_recorder_says_so_too() {
    need_perf_events
    start "$RECORD linger | filter cat >copy.pmu"
    wait_until test -e started
    wait_until has_rows 3000 copy.pmu -S touch_pages
    kill -STOP -- -"$group"
    kill -KILL "$(<cat.pid)"
    wait_until has_ended "$(<cat.pid)"
    kill -TERM -- -"$group"
    kill -CONT -- -"$group"
    wait_until grep -q 'the output is cut' err
}

test_interrupted_counts_are_reported() {
    need_perf_events
    start "pmu-rec --stat -e page-faults:u -- linger | filter pmu-ratio -M page-faults >out"
    wait_until test -e started
    kill -INT -- -"$group"
    ends_with 0
    (($(cell out value) > 3000))
    assert_has err 'the command was interrupted'
}

test_a_fifo_may_carry_the_recording_and_open_after_the_signal() {
    need_perf_events
    mkfifo fifo
    start '{ hold; '"$RECORD $(program faults)"' 3000 >fifo; } & filter pmu-sym -q fifo >run.pmu'
    kill -TERM "$(<pmu-sym.pid)"
    wait_until grep -q 'a second signal' err
    release
    ends_with 0
    assert_has_all_faults run.pmu
}

test_perfs_recording_is_live_too() {
    need perf
    perf record -q -e page-faults:u -o probe.data true 2>/dev/null || skip "perf cannot record here"
    start 'perf record -q -e page-faults:u -c 1 -o - -- linger | filter pmu-sym -q -o run.pmu'
    wait_until test -e started
    kill -INT -- -"$group"
    ends_with 0
    assert_has_all_faults run.pmu
}

test_two_signals_at_once_are_one_and_need_no_standard_error() {
    need_perf_events
    start "$RECORD linger | filter pmu-sym -o run.pmu 2>/dev/full"
    wait_until test -e started
    local signal
    for signal in STOP TERM HUP CONT; do
        kill -$signal -- -"$group"
    done
    ends_with 0
    assert_has_all_faults run.pmu
}

test_a_second_signal_stops_at_once_and_leaves_the_part() {
    need_perf_events
    echo good >run.pmu
    start "$RECORD linger | filter pmu-sym -o run.pmu"
    wait_until has_rows 3000 run.pmu.part -S touch_pages
    wait_until signal_until_it_ends pmu-sym TERM
    assert_has err 'pmu-cat --salvage run.pmu.part'
    assert_equal "$(<run.pmu)" good
    assert_has_all_faults --salvage run.pmu.part
}

test_a_filter_on_a_file_stops_at_once_and_the_next_one_fails() {
    pmu-cat "$LOG" -o log.pmu
    # This is more than a pipe holds, so the first filter is still writing.
    head -c 3000000 /dev/urandom | od -An -tx8 -w8 | sed 's/ *\(.*\)/\1 1/' >stacks
    start 'filter pmu-cat -u log.pmu stacks | { trap "" INT; hold; pmu-cat --check >x; }'
    kill -INT "$(<pmu-cat.pid)"
    wait_until has_ended "$(<pmu-cat.pid)"
    release
    ends_with 1
    assert_no_output
}

test_records_that_stop_between_runs_are_cut() {
    mkfifo never
    start 'filter pmu-cat "$LOG" never >x.pmu'
    wait_until test -s x.pmu
    kill -KILL "$(<pmu-cat.pid)"
    ends_with 137
    assert_fails 1 'cut short' pmu-cat --check x.pmu
}

test_a_cut_log_or_a_cut_list_of_files_gives_no_result() {
    local input
    for input in '$LOG' "$TESTDATA/demo/counted.pmu"; do
        start "{ cat $input; hold; } | filter pmu-ratio -o x.tsv"
        wait_until test -e started
        kill -INT -- -"$group"
        ends_with 130
        assert_no_output
    done
}

test_text_from_a_filter_that_was_stopped_gives_no_result() {
    start '{ cat $TESTDATA/demo/lbr-simulated.pmu; hold; } |
        filter pmu-cat -f script | filter pmu-agg -o x.tsv'
    wait_until test -e started
    kill -INT -- -"$group"
    ends_with 130
    assert_no_output
}

test_a_stored_perf_pipe_that_may_be_cut_is_marked() {
    start '{ make-perf-data order pipe; hold; } | filter pmu-cat -o run.pmu'
    wait_until test -e started
    kill -INT -- -"$group"
    ends_with 0
    assert_fails 3 'the rest is missing' pmu-cat --strict --check run.pmu
}

run_tests
