#!/usr/bin/env bash
# pmu-rec's sampling, on this machine's kernel.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
source "$ROOT/tests/support/recording.sh"

test_a_period_of_one_samples_every_fault() {
    need_perf_events
    pmu-rec -e page-faults:u -c 1 -- "$(program faults)" 1500 2 2 >faults.pmu # the usual ring holds them all
    profile faults.pmu sym
    assert_near "$(cell profile.tsv 'samples(page-faults:u)' sym=touch_pages)" 7505 5
    assert_equal "$(note profile.tsv samples)" "$(counted faults.pmu page-faults:u)"
    assert_equal "$(note profile.tsv lost)" 0
    profile faults.pmu pid,tid
    assert_equal "$(cell profile.tsv pid | sort -u | wc -l) $(cell profile.tsv tid | wc -l)" '3 5'
}

test_each_event_has_its_own_period() {
    need_perf_events
    need taskset
    on_one_cpu pmu-rec -e faults/period=100/u,minor-faults:u,minor-faults:u -c 10 -- "$(program faults)" 20000 >two.pmu
    profile two.pmu sym
    assert_near "$(cell profile.tsv 'samples(faults/period=100/u)' sym=touch_pages)" 200 8
    assert_near "$(cell profile.tsv minor-faults:u sym=touch_pages)" 20000 80
    assert_equal "$(counted two.pmu 'minor-faults:u#2')" "$(counted two.pmu minor-faults:u)"
}

test_a_profile_agrees_with_perf_record() {
    need_perf_events
    need_usual_rate
    need perf
    perf record -q --no-bpf-event -N -e cpu-clock:u -o perf.data -- "$(program busy)" 400 || skip "perf record fails"
    profile perf.data sym
    local theirs
    theirs=$(share_of cpu-clock:u heavy)
    pmu-rec -e cpu-clock:u -- "$(program busy)" 400 >ours.pmu
    profile ours.pmu sym
    assert_near "$(share_of cpu-clock:u heavy)" "$theirs" 10
}

test_callers_come_from_frame_pointers_or_stack_dumps() {
    need_perf_events
    local mode
    for mode in fp dwarf,1024; do # the usual ring holds them all
        pmu-rec -e page-faults:u -c 1 --call-graph $mode -- "$(program faults)" 100 >chains.pmu
        pmu-agg -f folded chains.pmu >stacks 2>err
        assert_near "$(awk '/;main;touch_pages / { print $NF }' stacks | total)" 101 1
    done
}

test_data_addresses_split_by_global_array() {
    need_perf_events
    pmu-rec -e page-faults:u -c 1 -d -- "$(program two_arrays)" >data.pmu
    profile data.pmu dsym
    local pages=$((1024 * 1024 / $(getconf PAGESIZE)))
    assert_equal "$(cell profile.tsv page-faults:u dsym=small_array)" $pages
    assert_equal "$(cell profile.tsv page-faults:u dsym=large_array)" $((3 * pages))
}

test_a_leader_samples_for_its_group() {
    need_perf_events
    need taskset
    on_one_cpu pmu-rec -e '{faults,minor-faults}:uS' -c 100 -- "$(program faults)" 10000 >group.pmu 2>err
    profile group.pmu sym
    assert_near "$(cell profile.tsv minor-faults:u sym=touch_pages)" 10000 400
    assert_near "$(counted group.pmu minor-faults:u)" 10100 100
}

test_the_host_is_described() {
    need_perf_events
    need readelf
    pmu-rec -e page-faults:u -c 1 -- "$(program faults)" 1 >host.pmu
    assert_equal "$(header host.pmu os_release) $(header host.pmu host)" "$(uname -r) $(uname -n)"
    assert_equal "$(header host.pmu cpus_online)" "$(getconf _NPROCESSORS_ONLN)"
    assert_equal "$(header host.pmu cmd)" "$(program faults) 1"
    header host.pmu faults >module
    assert_has module "$(readelf -n "$(program faults)" | awk '/Build ID/ { print $3 }')"
}

test_kernel_names_travel_with_the_recording() {
    need_perf_events
    need_usual_rate
    or_skip pmu-rec -e cpu-clock:k -o kernel.pmu -- "$(program faults)" 20000
    grep -qE '^0*[1-9a-f][0-9a-f]* . _s?text$' /proc/kallsyms || skip "kernel addresses are hidden"
    (($(header kernel.pmu symbols) > 0))
    header kernel.pmu '[kernel.kallsyms]' >module
    assert_has module named
    # They are read before the command starts, so that they cost it nothing.
    [[ -r /proc/self/io ]] || skip "the kernel does not tell what a process has read"
    # shellcheck disable=SC2016
    pmu-rec -e cpu-clock:k -o early.pmu -- sh -c 'cat /proc/$PPID/io' >io
    (($(awk '$1 == "rchar:" { print $2 }' io) > $(wc -c </proc/kallsyms) / 2))
}

test_a_running_process_is_attached_to_with_its_threads() {
    need_perf_events
    cp "$(program busy)" running
    ./running 100000 in-a-thread &
    local pid=$!
    wait_until grep -q 'Threads:.2' /proc/$pid/status
    pmu-rec -e cpu-clock:u -p $pid >attached.pmu &
    wait_until has_rows 500 attached.pmu
    kill -TERM $!
    wait $!
    kill $pid
    profile attached.pmu comm,pid,sym
    assert_equal "$(cell profile.tsv comm sym=heavy) $(cell profile.tsv pid sym=heavy)" "running $pid"
    assert_near "$(share_of cpu-clock:u heavy)" 75 20
    header attached.pmu running >module
    assert_has module 'build id'
}

test_attaching_ends_with_the_process() {
    need_perf_events
    cp "$(program busy)" running
    ./running 100000 &
    local pid=$!
    wait_until grep -q running /proc/$pid/comm
    timeout 120 pmu-rec -e cpu-clock:u -t $pid >attached.pmu &
    wait_until has_rows 100 attached.pmu
    kill $pid
    wait $!
    profile attached.pmu sym
    (($(cell profile.tsv 'samples(cpu-clock:u)' sym=heavy) > 0))
    assert_fails 1 'there is no process 2147483000' pmu-rec -e cpu-clock:u -p 2147483000
}

test_chosen_cpus_are_sampled_whatever_runs_there() {
    need_perf_events
    need taskset
    local cpu
    cpu=$(first_allowed_cpu)
    or_skip on_one_cpu pmu-rec -e page-faults -c 1 -C "$cpu" -o cpu.pmu -- "$(program faults)" 500
    profile cpu.pmu cpu,sym
    [[ $(note profile.tsv lost) == 0 ]] || skip "other tasks on that CPU filled the ring"
    (($(cell profile.tsv page-faults sym=touch_pages) >= 500))
    assert_equal "$(cell profile.tsv cpu | sort -u)" "$cpu"
}

test_a_tracepoint_is_sampled_at_every_hit() {
    need_perf_events
    or_skip pmu-rec -e sched:sched_process_fork:k -o forks.pmu -- "$(program faults)" 1 0 5
    profile forks.pmu comm
    assert_equal "$(cell profile.tsv sched:sched_process_fork:k comm=faults)" 5
}

test_overhead_is_reported_and_stored() {
    need_perf_events
    pmu-rec -e page-faults:u -c 10 --overhead -- sh -c '[ -e once ] || { : >once; exit 5; }' >cost.pmu 2>err
    assert_has err 'pmu-rec: overhead '
    assert_has err 'exit status 5 in an unsampled run'
    [[ $(header cost.pmu overhead_pct) && $(header cost.pmu unsampled_elapsed) ]]
}

test_the_default_event_is_cycles_or_says_why_not() {
    need_perf_events
    need_usual_rate
    pmu-rec -- "$(program busy)" 20 >default.pmu 2>err
    profile default.pmu sym
    [[ $(note profile.tsv events) == *cycles* ]] || assert_has err 'sampling cpu-clock, since'
    assert_has profile.tsv heavy
}

test_quiet_drops_notes_and_keeps_warnings() {
    need_perf_events
    pmu-rec -q -N -d -e cpu-clock -F 99 -o a.pmu true 2>err
    assert_equal "$(cat err)" ''
    pmu-rec -q --stat -o a.pmu true 2>err
    assert_lacks err 'not supported'
    run pmu-rec -q -e cs:u -o a.pmu false
    assert_has err 'exit status 1'
}

test_what_cannot_be_sampled_says_why() {
    need_perf_events
    assert_fails 1 'no branch stack' pmu-rec -e cpu-clock:u -F 99 -b -- touch ran
    assert_fails 1 'does not support it' pmu-rec -e software/config=9999/u -c 1 -- touch ran
    [[ ! -e ran ]]
}

test_real_branch_stacks_hold_the_loop() {
    need_perf_events
    or_skip pmu-rec -e cycles:u -b -o lbr.pmu -- "$(program busy)" 100
    pmu-lbr --edges --top 1 -f tsv lbr.pmu >edges.tsv
    assert_equal "$(cell edges.tsv sym | sort -u)" heavy
}

test_real_memory_samples_have_addresses() {
    need_perf_events
    or_skip pmu-rec --mem -o mem.pmu -- "$(program busy)" 100
    pmu-cat -f tsv -F daddr mem.pmu >addresses.tsv
    grep -q '^0x[1-9a-f]' addresses.tsv
}

# Runs pmu-rec without privileges: as this user, or in place of root as nobody.
unprivileged() {
    if ((EUID == 0)); then
        cp "$BUILD/bin/pmu-rec" "$(program faults)" "$PUBLIC"
        setpriv --reuid=65534 --regid=65534 --clear-groups "$PUBLIC/pmu-rec" "$@"
    else
        cp "$(program faults)" "$PUBLIC"
        pmu-rec "$@"
    fi
}

test_an_ordinary_user_gets_user_space_and_errors_that_teach() {
    need_perf_events
    need setpriv
    (($(cat /proc/sys/kernel/perf_event_paranoid) == 2)) || skip "perf_event_paranoid is not 2"
    PUBLIC=$(mktemp -d)
    trap 'rm -rf "$PUBLIC"' EXIT
    chmod 755 "$PUBLIC"
    unprivileged --version >/dev/null 2>err || skip "$(cat err)"
    run unprivileged -e page-faults -c 1 -g -- "$PUBLIC/faults" 1000 1 1
    assert_status 0
    grep -q 'user space only' err || skip "this user may measure the kernel"
    assert_has err 'perf_event_paranoid is 2'
    profile out sym
    assert_near "$(cell profile.tsv page-faults:u sym=touch_pages)" 3003 3
    run unprivileged --stat true
    assert_equal "$status $(counted out context-switches status)" '0 not supported'
    assert_fails 1 'kernel.perf_event_paranoid=1' unprivileged -e page-faults:k -c 1 true
    assert_fails 1 'kernel.perf_event_paranoid=0' unprivileged --stat -e cs -a true
    ulimit -S -l 0
    assert_fails 1 'locked-memory limit' unprivileged -e cs:u -c 1 -m 1G true
    # The rings shrink to fit, or to the least there is if another recording has this user's share.
    run unprivileged -e page-faults:u -c 1 true
    ((status == 0)) || assert_has err 'ring buffers of 64 KiB'
}

run_tests
