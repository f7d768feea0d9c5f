#!/usr/bin/env bash
# pmu-rec --stat, on this machine's kernel.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
source "$ROOT/tests/support/recording.sh"
# shellcheck source=tests/support/sysfs.sh
source "$ROOT/tests/support/sysfs.sh"

test_faults_in_threads_and_children_are_all_counted() {
    need_perf_events
    pmu-rec --stat -e page-faults:u -- "$(program faults)" 5000 2 2 >all.pmu
    assert_near "$(counted all.pmu page-faults:u)" 25125 125
    assert_equal "$(counted all.pmu page-faults:u running_pct)" 100
    pmu-rec --stat --no-inherit -e page-faults:u -- "$(program faults)" 5000 2 2 >one.pmu
    assert_near "$(counted one.pmu page-faults:u)" 5100 100
}

test_counts_agree_with_perf_stat() {
    need_perf_events
    need perf
    perf stat -x , -o perf.csv -e page-faults:u -- "$(program faults)" 5000 2 2 || skip "perf stat fails"
    pmu-rec --stat -e page-faults:u -- "$(program faults)" 5000 2 2 >ours.pmu
    assert_near "$(counted ours.pmu page-faults:u)" "$(awk -F , '/page-faults/ { print $1 }' perf.csv)" 250
}

test_every_repeat_is_a_run_with_its_own_count() {
    need_perf_events
    # shellcheck disable=SC2016
    pmu-rec --stat -e page-faults:u --warmup 2 -r 3 --tag v=x -- \
        sh -c 'echo >>calls; exec "$0" $(($(wc -l <calls) * 1000))' "$(program faults)" >runs.pmu
    assert_equal "$(counted runs.pmu page-faults:u | awk '{ print int($1 / 1000) }' | xargs)" '3 4 5'
    assert_equal "$(header runs.pmu v | xargs)" 'x x x'
    assert_equal "$(header runs.pmu warmup_elapsed | tr , '\n' | wc -l)" 2
}

readonly RERUNS=('-r 2 -e page-faults:u -m 1' '--stat --warmup 1 -e page-faults:u' '--overhead -e page-faults:u -m 1'
    '--stat -r 2 -e page-faults:u' '--stat --no-multiplex -e {page-faults:u},{minor-faults:u}')

test_each_pass_gets_a_file_from_where_it_stood() {
    need_perf_events
    local options
    seq 5 >lines
    for options in "${RERUNS[@]}"; do
        # shellcheck disable=SC2086
        { read -r && pmu-rec $options -o run.pmu wc -l; } <lines >out
        assert_equal "$(xargs <out)" '4 4'
    done
}

test_passes_that_share_a_pipe_are_warned_of() {
    need_perf_events
    local options
    for options in "${RERUNS[@]}"; do
        # shellcheck disable=SC2086
        run pmu-rec --strict $options -o run.pmu wc -l < <(seq 5)
        assert_status 3
        assert_equal "$(grep -c 'standard input is a pipe' err)" 1
    done
    run pmu-ratio --strict run.pmu
    assert_status 3
    assert_has err 'standard input is a pipe'
    assert_fails 3 'is a pipe' pmu-rec --strict --stat -e page-faults:u -r 2 -o run.pmu wc -l <(seq 5)
    # The data comes only once the first pass has begun, and is gone when it ends.
    assert_fails 3 'is a pipe' pmu-rec --strict --stat -e page-faults:u -r 2 -o run.pmu \
        sh -c 'touch begun; wc -l' < <(wait_until test -e begun && seq 5)
}

test_a_pipe_that_no_pass_misses_is_no_warning() {
    need_perf_events
    local record=(pmu-rec --strict --stat -e page-faults:u -o run.pmu)
    mkfifo idle
    "${record[@]}" -r 2 true <>idle
    true | "${record[@]}" -r 2 cat
    seq 5 | "${record[@]}" --no-multiplex wc -l
    "${record[@]}" -r 2 cp /bin/sh >(cat >/dev/null) </dev/null
    seq 5 | { "${record[@]}" -r 2 true && wc -l; } >out
    assert_equal "$(cat out)" 5
}

test_a_failed_run_is_kept_and_gives_the_status() {
    need_perf_events
    # shellcheck disable=SC2016
    run pmu-rec --stat -e cs:u -r 3 -- sh -c 'echo >>calls; [ $(wc -l <calls) != 2 ] || exit 7'
    assert_status 7
    assert_has err 'failed in 1 of 3 runs'
    assert_equal "$(header out exit | xargs)" '0 7 0'
}

test_times_are_stored() {
    need_perf_events
    pmu-rec --stat -e task-clock:u,duration_time,user_time -- "$(program busy)" 50 >times.pmu
    assert_equal "$(counted times.pmu task-clock:u unit)" msec
    assert_near "$(counted times.pmu duration_time)e-9" "$(header times.pmu elapsed)" 1e-9
    assert_near "$(counted times.pmu user_time)e-9" "$(header times.pmu user_time)" 1e-9
    [[ $(header times.pmu system_time) ]]
}

# count_in_two_parts FILE ROWS BEFORE AFTER [OPTION]...: the command takes BEFORE faults, waits
# until FILE holds so many counts, and takes AFTER more.
count_in_two_parts() {
    mkfifo gate
    # shellcheck disable=SC2016
    pmu-rec --stat -e page-faults:u "${@:5}" -- sh -c '"$0" $1; read -r _ <gate; "$0" $2' \
        "$(program faults)" "$3" "$4" >"$1" &
    wait_until has_rows "$2" "$1" --counts
    echo >gate
    wait $!
}

test_intervals_add_up_to_the_whole() {
    need_perf_events
    count_in_two_parts parts.pmu 3 9000 9000 -I 20
    assert_near "$(counted parts.pmu page-faults:u | total)" 18400 400
    (($(counted parts.pmu page-faults:u time | sort -u | wc -l) >= 3))
    assert_near "$(counted parts.pmu page-faults:u time | tail -n 1)" "$(header parts.pmu elapsed)" 1e-6
}

test_a_delay_leaves_out_the_start() {
    need_perf_events
    pmu-rec --stat -D 1h -e page-faults:u -- "$(program faults)" 10 >never.pmu 2>err
    assert_has err 'ended before the delay'
    assert_equal "$(counted never.pmu page-faults:u status)" 'not counted'
    count_in_two_parts late.pmu 1 1 5000 -D 50 -I 20
    assert_near "$(counted late.pmu page-faults:u | total)" 5400 400
}

test_an_unsupported_event_is_recorded_as_such() {
    need_perf_events
    run pmu-rec --stat -e '{software/config=9999/u,page-faults:u}' true
    assert_status 0
    assert_has err 'software/config=9999/u not supported'
    assert_equal "$(counted out software/config=9999/u status)/$(counted out software/config=9999/u)" 'not supported/'
    (($(counted out page-faults:u) > 0))
    run pmu-rec --stat --strict -e software/config=9999/u true
    assert_status 3
}

test_a_metrics_event_that_the_machine_does_not_know_is_not_supported() {
    need_perf_events
    add_cpus sys 0
    add_pmu sys msr 1 format/event=config:0-63 events/tsc=event=2
    echo 'm = {msr/mperf/} + {gone/event=1/} + {cpu/cycles,novel=1/} + NO.SUCH + {page-faults:u}' >m.metrics
    run pmu-rec --sysfs sys --metric-file m.metrics --stat -M m -o run.pmu true
    assert_status 0
    assert_has err 'not supported: this machine lacks that PMU, event or term'
    for event in msr/mperf/ gone/event=1/ cpu/cycles,novel=1/ NO.SUCH; do
        assert_equal "$(counted run.pmu "$event" status)" 'not supported'
    done
    (($(counted run.pmu page-faults:u) > 0))
}

test_no_multiplex_runs_the_command_once_for_each_group() {
    need_perf_events
    # shellcheck disable=SC2016
    pmu-rec --stat --no-multiplex -e '{faults,cs}:u,{minor-faults}:u,{faults}:u,task-clock:u' -- \
        sh -c 'echo >>calls; exec "$0" $(($(wc -l <calls) * 1000))' "$(program faults)" >passes.pmu
    assert_equal "$(wc -l <calls) $(header passes.pmu passes)" '3 3'
    assert_equal "$(counted passes.pmu faults:u | awk '{ print int($1 / 1000) }' | xargs)" '1 3'
    assert_near "$(counted passes.pmu minor-faults:u)" 2500 500
}

test_an_alias_brings_its_scale_and_unit() {
    need_perf_events
    add_pmu sys pages 1 format/event=config:0-7 events/touched=event=2 events/touched.scale=0.25 \
        events/touched.unit=quads
    pmu-rec --stat --sysfs sys -e '{pages/touched/,faults}:u' -- "$(program faults)" 1001 >scaled.pmu
    assert_equal "$(counted scaled.pmu pages/touched/u unit)" quads
    assert_equal "$(counted scaled.pmu pages/touched/u | awk '{ print $1 * 4 }')" "$(counted scaled.pmu faults:u)"
}

test_each_cpu_is_counted_apart() {
    need_perf_events
    or_skip pmu-rec --stat -a -A -e cpu-clock -o cpus.pmu true
    assert_equal "$(counted cpus.pmu cpu-clock cpu | sort -u | wc -l)" "$(getconf _NPROCESSORS_ONLN)"
    assert_equal "$(header cpus.pmu system_wide)" 1
}

test_a_terminal_gets_the_counts_and_rec_pmu_the_records() {
    need_perf_events
    need script
    script -qec "pmu-rec --stat -r 2 -e page-faults:u --tag n2=1 -- echo hello" /dev/null >screen </dev/null
    assert_has screen hello
    assert_has screen stddev_pct
    assert_has screen 'wrote the counts to rec.pmu'
    script -qec "pmu-rec --stat -I 1000 -e page-faults:u --tag n2=2 -- true" /dev/null >screen </dev/null
    assert_has screen page-faults:u
    assert_equal "$(header rec.pmu n2) $(header rec.pmu.old n2 | xargs)" '2 1 1'
}

test_hardware_counts_grow_with_the_work() {
    need_perf_events
    pmu-rec --stat -e '{cycles,instructions}:u' -- "$(program busy)" 20 >short.pmu 2>err
    [[ $(counted short.pmu instructions:u status) == ok ]] || skip "no hardware counters, or several kinds"
    pmu-rec --stat -e '{cycles,instructions}:u' -- "$(program busy)" 40 >long.pmu
    cat short.pmu long.pmu >both.pmu
    [[ $(counted both.pmu instructions:u running_pct | xargs) == '100 100' ]] || skip "the counters are shared"
    assert_near "$(($(counted long.pmu instructions:u) * 100 / $(counted short.pmu instructions:u)))" 200 4
}

run_tests
