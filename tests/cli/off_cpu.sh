#!/usr/bin/env bash
# The event off-cpu. The simulated schedule is described in tests/helpers/sched-sim.c.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
source "$(dirname "$0")/../support/recording.sh"

simulate() {
    "$BUILD/tests/helpers/sched-sim" waits "$@" >in.data
}

# waited KEYS -e EVENT [ARGUMENT]...: each row's keys and milliseconds, on one line.
waited() {
    pmu-agg -f tsv -s "$1" --fields "$1,$3" "${@:2}" 2>err |
        awk -F '\t' '!/^#/ && seen++ { $NF /= 1e6; print }' | LC_ALL=C sort | paste -sd ,
}

BY_STATE='10 blocked 100,11 blocked 30,11 preempted 7,11 starting 5,12 blocked 50,12 waiting 60'

test_each_wait_has_its_length_and_its_state() {
    local variant
    for variant in plain wide bare big pipe; do
        simulate "$variant"
        assert_equal "$variant $(waited tid,thread_state -e off-cpu in.data)" "$variant $BY_STATE"
    done
}

test_switches_that_were_not_sampled_give_waits_only_on_request() {
    simulate bare
    pmu-agg -s tid -f tsv in.data >out
    assert_lacks out off-cpu
    simulate
    pmu-agg -s tid -f tsv in.data >out
    assert_equal "$(cell out off-cpu tid=10)" 100000000
}

test_waits_without_chains_tell_what_those_need() {
    simulate bare
    assert_fails 3 perf_event_paranoid pmu-agg --strict -e off-cpu -g in.data
    assert_fails 3 perf_event_paranoid pmu-agg --strict -e off-cpu --focus app in.data
}

test_a_wait_is_where_its_thread_left_user_space() {
    local variant
    for variant in plain dump 'dump big'; do
        # shellcheck disable=SC2086
        simulate $variant
        assert_equal "$(waited dso -e off-cpu in.data)" '[unknown] 65,app 7,lock.so 80,sleep.so 100'
    done
    simulate
    pmu-agg -e off-cpu -s dso -f folded in.data >out 2>err
    assert_has out 'app;lock.so 80000000'
    assert_has out 'app;sleep.so 100000000'
    assert_equal "$(waited cpu -e off-cpu --tid 10 in.data)" '0 100'
}

test_running_and_waiting_add_up_to_each_lifetime() {
    simulate
    assert_equal "$(waited tid -e wall-clock in.data)" '10 120,11 80,12 120'
    pmu-agg -e wall-clock -s thread_state,dso -f folded in.data >out 2>err
    assert_has out 'running;app;app 68000000'
    assert_has out 'blocked;app;sleep.so 100000000'
    pmu-agg -e wall-clock -s dso -f svg in.data >out 2>err
    assert_has out wall-clock
    assert_lacks out off-cpu
    pmu-cat -e wall-clock in.data -o wall.pmu
    assert_equal "$(waited tid -e wall-clock wall.pmu)" '10 120,11 80,12 120'
    assert_fails 2 'cannot name both' pmu-agg -e wall-clock,off-cpu in.data
    "$BUILD/tests/helpers/make-perf-data" chains >other.data
    assert_fails 1 'pmu-rec --off-cpu' pmu-agg -e wall-clock other.data
}

test_time_in_the_kernel_counts_where_the_clock_leaves_it_out() {
    simulate user
    assert_equal "$(waited tid -e wall-clock in.data)" '10 120,11 80,12 120'
    assert_equal "$(waited dso -e wall-clock --tid 11 --where thread_state=running in.data)" \
        '[unknown] 18,app 20'
    pmu-cat -e wall-clock in.data -o wall.pmu
    assert_equal "$(waited tid -e wall-clock wall.pmu)" '10 120,11 80,12 120'
    pmu-cat --where thread_state=blocked in.data -o part.pmu
    pmu-agg -e wall-clock part.pmu >out 2>err
    assert_has err 'filtered out as running'
}

test_intervals_and_windows_get_their_part_of_a_wait() {
    simulate
    assert_equal "$(waited time -e off-cpu --tid 10 --interval 50ms in.data)" '0 40,0.05 50,0.1 10'
    assert_equal "$(waited time -e off-cpu --interval 40ms in.data)" '0 80,0.04 102,0.08 70'
    assert_equal "$(waited tid -e off-cpu --time 40ms,75ms in.data)" '10 35,11 27,12 25'
    pmu-cat --time ,40ms in.data -o early.pmu
    pmu-cat --time 40ms, in.data -o late.pmu
    assert_equal "$(waited tid,thread_state -e off-cpu early.pmu late.pmu)" "$BY_STATE"
    pmu-agg -e off-cpu -s tid --interval 40ms -f tsv in.data >out
    assert_equal "$(cell out 'samples(off-cpu)' | total)" 6
}

test_waits_pass_through_every_route() {
    simulate
    pmu-sym in.data -o archive.pmu 2>err
    pmu-cat --redact archive.pmu -o redacted.pmu 2>err
    pmu-agg -s tid,thread_state archive.pmu -o part.pmu
    local file
    for file in archive.pmu redacted.pmu part.pmu; do
        assert_equal "$(waited tid,thread_state -e off-cpu "$file")" "$BY_STATE"
        assert_equal "$(waited tid -e off-cpu --where thread_state=blocked "$file")" \
            '10 100,11 30,12 50'
    done
    pmu-ratio -s tid -m 'waiting={off-cpu} / ({off-cpu} + {cpu-clock})' -f tsv in.data >out 2>err
    assert_near "$(cell out value tid=11)" 0.525 0.0001
    pmu-ratio -M off-cpu --tid 10 --interval 50ms -f tsv in.data >out 2>err
    assert_equal "$(cell out value | paste -sd ,)" 40000000,50000000,10000000
    pmu-cat -e off-cpu --tid 11 --fields thread_state -f tsv in.data >out
    assert_equal "$(cell out thread_state | paste -sd ,)" starting,preempted,blocked
}

test_waits_that_span_lost_records_are_left_out() {
    simulate lost
    pmu-agg -e off-cpu -s tid -f tsv in.data >out 2>err
    assert_equal "$(cell out off-cpu | total) $(note out lost_waits)" '102000000 2'
    assert_has err 'off-cpu is too low'
}

test_options_that_cannot_go_with_it() {
    assert_fails 2 'cannot go with --stat' pmu-rec --stat --off-cpu -- true
    assert_fails 2 "'kernel' or nothing" pmu-rec --off-cpu=user -- true
}

# assert_at_least VALUE LEAST
assert_at_least() {
    ((${1:-0} >= $2)) || fail "'$1' is less than $2"
}

# A sleep's timer starts before its thread stops, and on a busy machine the thread may be preempted
# in between. So these are bounds on the whole time in a function, with room for that.
test_a_real_program_waits_at_least_as_long_as_it_sleeps() {
    need_perf_events
    pmu-rec --off-cpu -o naps.pmu -- "$(program naps)" 2>notices
    pmu-agg -e off-cpu -s tid -f tsv naps.pmu >out
    assert_at_least "$(cell out off-cpu | total)" 240000000
    if grep -q 'but not where' notices; then
        assert_has notices perf_event_paranoid
        return
    fi
    pmu-agg -e off-cpu -s sym --children -f tsv naps.pmu >out
    assert_at_least "$(cell out 'children(off-cpu)' sym=long_naps)" 200000000
    assert_at_least "$(cell out 'children(off-cpu)' sym=short_naps)" 40000000
}

# The clock's period is longer than the command's life, so only its records tell of that.
test_a_command_without_samples_has_its_lifetime() {
    need_perf_events
    pmu-rec --off-cpu -e cpu-clock:u -c 10000000000 -o short.pmu -- true 2>notices
    pmu-agg -e wall-clock -s comm,thread_state -f tsv short.pmu >out 2>err
    assert_at_least "$(cell out wall-clock comm=true thread_state=running)" 1
}

test_a_time_namespace_does_not_shift_the_waits() {
    need_perf_events
    unshare --time --monotonic 86400 true 2>/dev/null || skip "cannot make a time namespace"
    unshare --time --monotonic 86400 pmu-rec --off-cpu -o nap.pmu -- sleep 0.1 2>notices
    pmu-agg -e off-cpu -s tid -f tsv nap.pmu >out
    assert_at_least "$(cell out off-cpu | total)" 50000000
}

is_asleep() {
    grep -q '(naps) S' "/proc/$1/stat"
}

test_a_thread_that_never_wakes_waits_throughout() {
    need_perf_events
    "$(program naps)" forever &
    local sleeper=$!
    wait_until is_asleep "$sleeper"
    run pmu-rec --off-cpu -p "$sleeper" -o still.pmu -- sleep 0.1
    kill "$sleeper"
    assert_status 0
    pmu-agg -e off-cpu -s tid,thread_state -f tsv still.pmu >out
    assert_at_least "$(cell out off-cpu "tid=$sleeper" thread_state=blocked)" 100000000
}

# Each process reads a pipe of its own, and so sleeps until the test writes to it.
test_a_process_that_moves_into_a_cgroup_waits_only_from_then_on() {
    need_perf_events
    local name=pmu-waits-$$ folder
    folder=$(cgroup_mount)/$name
    [[ $(cgroup_mount) ]] || skip "no cgroups are mounted"
    mkdir "$folder" 2>/dev/null || skip "cannot make a cgroup"
    # shellcheck disable=SC2064 # the name is local
    trap "kill \$(jobs -p) 2>/dev/null || true; wait; rmdir '$folder'" EXIT
    or_skip pmu-rec -G "$name" -e cpu-clock -o /dev/null true
    mkfifo early late over
    cat early &
    local early=$!
    wait_until grep -q '(cat) S' "/proc/$early/stat"
    echo "$early" >"$folder/cgroup.procs"
    pmu-rec -G "$name" --off-cpu --call-graph fp -o run.pmu -- sh -c ': >ready; cat over' 2>notices &
    wait_until test -e ready
    (: <late) &
    local late=$!
    wait_until grep -q ') S' "/proc/$late/stat"
    echo "$late" >"$folder/cgroup.procs"
    (echo $BASHPID >"$folder/cgroup.procs" && exec sleep 0.01)
    : >early
    : >late
    wait "$early" "$late"
    : >over
    wait
    pmu-agg -e off-cpu -s tid,thread_state,cgroup -f tsv run.pmu >out 2>err
    assert_equal "$(cell out cgroup "tid=$early" thread_state=waiting)" "/$name"
    assert_equal "$(cell out tid thread_state=waiting)" "$early"
    assert_lacks out starting
    assert_lacks out lost_waits
}

run_tests
