#!/usr/bin/env bash
# What pmu-rec leaves behind when the command fails, a signal comes, or the output gives trouble.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
source "$ROOT/tests/support/recording.sh"

# A command that takes 3000 faults, writes its pid to the file `started`, and waits.
# shellcheck disable=SC2016
LINGER=(sh -c '"$0" 3000; echo $$ >starting; mv starting started; exec sleep 90')

faults_in() {
    pmu-agg -s sym -f tsv "$@" >profile.tsv 2>profile.err
    cell profile.tsv page-faults:u sym=touch_pages
}

test_the_commands_output_stays_out_of_the_stream() {
    need_perf_events
    echo word | pmu-rec -e cs:u -c 1 -- cat >piped.pmu 2>err
    assert_equal "$(cat err)" word
    pmu-rec -e cs:u -c 1 -- sh -c 'echo out; echo err >&2' >both.pmu 2>&1
    pmu-rec -e cs:u -c 1 -o /dev/stdout -- echo word >named.pmu 2>err
    pmu-cat --check piped.pmu both.pmu named.pmu
    assert_equal "$(pmu-rec -e cs:u -c 1 -o file.pmu -- echo word)" word
    [[ -s file.pmu && ! -e file.pmu.part ]]
}

test_the_command_gets_no_descriptors_or_blocked_signals_of_ours() {
    need_perf_events
    ! grep -q sanitize=thread "$BUILD/settings" ||
        skip "ThreadSanitizer starts a thread before main, and libc then takes a signal for itself"
    local look='grep ^Sig[BI] /proc/self/status; ls /proc/self/fd'
    assert_equal "$(pmu-rec -e cs:u -c 1 -o a.pmu -- sh -c "$look")" "$(sh -c "$look")"
}

test_closed_standard_descriptors_do_not_spoil_the_file() {
    need_perf_events
    pmu-rec -e cpu-clock:u -d -o a.pmu true >&- 2>&-
    pmu-cat --check a.pmu
}

test_a_failed_command_gives_its_status_and_a_complete_recording() {
    need_perf_events
    run pmu-rec -e page-faults:u -- sh -c 'exit 42'
    assert_status 42
    assert_has err 'exit status 42'
    assert_lacks err complete
    assert_equal "$(header out exit)" 42
    run pmu-rec -e page-faults:u -- sh -c 'kill -TERM $$'
    assert_status 143
    pmu-cat --check out
}

first_time() {
    pmu-rec -e page-faults:u -c 1 "$@" -o run.pmu true
    pmu-cat -f tsv -F timestamp run.pmu | sed -n 2p
}

test_samples_are_timed_by_the_chosen_clock_or_else_the_monotonic_one() {
    need_perf_events
    local times
    times=$(date +%s%N && first_time -k realtime && date +%s%N)
    assert_equal "$(sort -nu <<<"$times" | wc -l) $(sort -n <<<"$times")" "3 $times"
    times=$(first_time -k monotonic && first_time && header run.pmu clock_id >id && first_time -k monotonic)
    assert_equal "$(<id) $(sort -n <<<"$times")" "1 $times"
}

test_a_failed_start_spares_the_old_file_and_fails_the_pipeline() {
    need_perf_events
    echo old >keep.pmu
    # A folder in PATH that cannot be searched would change the error.
    local narrow=(env PATH="$BUILD/bin" pmu-rec -e cs:u -c 1)
    assert_fails 1 'no-such-program: command not found' "${narrow[@]}" -o keep.pmu -- no-such-program
    assert_equal "$(cat keep.pmu) $(wc -c <out)" 'old 0'
    [[ ! -e keep.pmu.part ]]
    assert_fails 1 'Permission denied' pmu-rec -e cs:u -c 1 -- ./keep.pmu
    assert_fails 1 'cannot run ./missing: No such file' pmu-rec -e cs:u -c 1 -- ./missing
    assert_fails 1 'No such file' pmu-rec -e cs:u -c 1 -o nowhere/a.pmu -- touch ran
    [[ ! -e ran ]]
    "${narrow[@]}" -- no-such-program >failed.pmu 2>err || true
    assert_fails 1 'command not found' pmu-agg failed.pmu
}

test_an_interrupt_gives_a_complete_file_and_ends_the_command() {
    need_perf_events
    local signal
    for signal in INT TERM; do
        pmu-rec -e page-faults:u -c 1 -r 5 -o stopped.pmu -- "${LINGER[@]}" "$(program faults)" 2>err &
        wait_until test -e started
        kill -$signal $!
        wait $! && fail "the command's status was lost"
        assert_near "$(faults_in stopped.pmu)" 3001 1
        assert_has err 'interrupted after 1 of 5 runs'
        assert_has err 'a signal ended the run early'
        assert_lacks err failed
        has_ended "$(cat started)"
        rm started stopped.pmu
    done
}

can_salvage_all() {
    [[ $(faults_in --salvage "$1") == 300[0-2] ]]
}

test_a_kill_leaves_what_can_be_salvaged() {
    need_perf_events
    pmu-rec -e page-faults:u -c 1 -o killed.pmu -- "${LINGER[@]}" "$(program faults)" &
    local recorder=$!
    wait_until test -e started
    assert_fails 1 'another recording is being written' pmu-rec -e cs:u -c 1 -o killed.pmu true
    wait_until can_salvage_all killed.pmu.part
    kill -KILL $recorder
    wait_until has_ended "$(cat started)"
    [[ ! -e killed.pmu ]]
    assert_fails 1 --salvage pmu-agg killed.pmu.part
    can_salvage_all killed.pmu.part
}

test_a_full_disk_is_an_error_that_keeps_what_was_written() {
    need_perf_events
    local faults
    faults=$(program faults)
    mkfifo gate
    { wait_until has_rows 50 full.pmu.part -S touch_pages && echo >gate; } &
    # shellcheck disable=SC2016
    assert_fails 1 'pmu-cat --salvage full.pmu.part' bash -c 'ulimit -f 16; exec "$@"' - \
        pmu-rec -e page-faults:u -c 1 -z 0 -o full.pmu -- sh -c '"$0" 50; read -r _ <gate; "$0" 30000; exec sleep 90' "$faults"
    [[ ! -e full.pmu ]]
    (($(faults_in --salvage full.pmu.part) >= 50))
    assert_fails 1 'No space left' pmu-rec -e cs:u -c 1 -o /dev/full true
}

test_a_reader_that_stalls_costs_no_samples() {
    need_perf_events
    # A ring holds one burst. Each wakes the recorder, and the next waits until that sleeps again.
    cat >bursts <<'EOF'
for _ in $(seq 20); do
    "$1" 5000
    until read -r _ _ state _ </proc/$PPID/stat && [ "$state" = S ]; do sleep 0.01; done
done
: >ended
EOF
    pmu-rec -e page-faults:u -c 1 -z 0 -m 512K -- sh bursts "$(program faults)" |
        { wait_until test -e ended && cat; } >slow.pmu
    assert_near "$(faults_in slow.pmu)" 100020 20
    assert_equal "$(note profile.tsv lost)" 0
}

test_a_reader_that_leaves_ends_the_recording_quietly() {
    need_perf_events
    timeout 90 pmu-rec -e cpu-clock:u -F 99 -- "$(program busy)" 100000 2>err | head -c 1 >/dev/null
    assert_equal "$(cat err)" ''
}

test_every_record_that_is_dropped_is_counted() {
    need_perf_events
    # The command stops the recorder, so that the rings must fill.
    # shellcheck disable=SC2016
    pmu-rec -e page-faults:u -c 1 -m 1 -- sh -c 'kill -STOP $PPID; "$0" 5000; kill -CONT $PPID' "$(program faults)" \
        >lossy.pmu 2>err
    (($(uname -r | cut -d . -f 1) >= 6)) || skip "before Linux 6.0, a loss at the very end is not told"
    assert_has err 'records were lost'
    profile lossy.pmu pid
    assert_has profile.err 'were lost'
    # A few of the lost records are not samples.
    assert_near $(($(note profile.tsv samples) + $(note profile.tsv lost) - 25)) "$(counted lossy.pmu page-faults:u)" 25
}

run_tests
