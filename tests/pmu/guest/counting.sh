#!/usr/bin/env bash
# pmu-rec --stat, on the driver of Arm's PMU.
# shellcheck source=tests/support/guest.sh
source /tests/support/guest.sh

readonly FOUR=instructions,instructions,instructions,instructions
readonly TWO_GROUPS="{$FOUR}:u,{r08,r08,r08,r08}:u"

test_more_turns_add_exactly_their_instructions() {
    pmu-rec --stat -e instructions:u --param n=1000000,1500000 -o run.pmu spin '{n}'
    local counts
    mapfile -t counts < <(counted run.pmu instructions:u | sort -n)
    assert_spun "${counts[0]}" 1000000
    # The loader's work varies a little with the addresses that it gets.
    assert_near $((counts[1] - counts[0])) 8000000 100
}

test_counts_agree_with_perf_stat() {
    local events=cycles:u,instructions:u,instructions:k
    perf stat -x , -o perf.csv -e $events spin 1000000
    pmu-rec --stat -e $events -o run.pmu spin 1000000
    # perf adds to the command's environment, which the loader reads.
    assert_within "$(counted run.pmu cycles:u)" "$(counted perf.csv cycles:u)" 0.02
    assert_within "$(counted run.pmu instructions:u)" "$(counted perf.csv instructions:u)" 0.02
    assert_within "$(counted run.pmu instructions:k)" "$(counted perf.csv instructions:k)" 15
}

test_each_spelling_of_an_event_counts_the_same() {
    local event events=(instructions:u r08:u INST_RETIRED:u armv8_pmuv3/inst_retired/u cpu/event=8/u)
    pmu-rec --stat "${events[@]/#/-e}" -o run.pmu spin 100000
    pmu-cat --counts -f tsv run.pmu >counts.tsv
    for event in "${events[@]}"; do
        assert_spun "$(cell counts.tsv value "event=$event")" 100000
    done
}

test_user_and_kernel_add_up_in_a_group() {
    pmu-rec --stat -e '{instructions,instructions:u,instructions:k}' -o run.pmu spin 100000
    pmu-cat --counts -f tsv run.pmu >counts.tsv
    assert_equal "$(cell counts.tsv running_pct | xargs)" '100 100 100'
    assert_within "$(cell counts.tsv value | tail -n 2 | total)" "$(cell counts.tsv value event=instructions)" 0.1
}

test_children_are_counted_unless_left_out() {
    pmu-rec --stat -e instructions:u -o all.pmu sh -c 'spin 500000; spin 500000; exit'
    pmu-rec --stat -e instructions:u --no-inherit -o one.pmu sh -c 'spin 500000; spin 500000; exit'
    assert_within $(($(counted all.pmu instructions:u) - $(counted one.pmu instructions:u))) 16100000 1
}

test_a_cgroup_is_counted_without_the_rest_of_its_cpu() {
    mkdir /sys/fs/cgroup/job
    # Linux 6.1 starts its perf_event controller only along with the first other one.
    pmu-rec -G job -e cycles:u -o run.pmu true 2>err || assert_has err 'controller is not active'
    echo +pids >/sys/fs/cgroup/cgroup.subtree_control
    pmu-rec --stat -G job -e instructions:u -o run.pmu \
        sh -c 'spin 500000; echo 0 >/sys/fs/cgroup/job/cgroup.procs; exec spin 1000000'
    assert_within "$(counted run.pmu instructions:u)" 16100000 1
}

test_intervals_of_the_whole_cpu_have_a_cycle_for_each_nanosecond() {
    pmu-rec --stat -a -A -I 5 -e cycles -o run.pmu spin 1000000
    pmu-cat --counts -f tsv run.pmu >counts.tsv
    assert_within "$(cell counts.tsv value cpu=0 | sed -n 2p)" 5000000 2
}

test_multiplexed_counts_are_scaled_once() {
    local file count
    run pmu-rec --stat -e "$TWO_GROUPS" -o run.pmu spin 8000000
    assert_has err 'its count is scaled up'
    perf stat -x , -o perf.csv -e "$TWO_GROUPS" spin 8000000
    for file in run.pmu perf.csv; do
        pmu-cat --counts -f tsv $file >counts.tsv 2>err
        assert_equal "$(cell counts.tsv value | wc -l)" 8
        for count in $(cell counts.tsv value); do assert_within "$count" 128000000 1.5; done
        for count in $(cell counts.tsv running_pct); do assert_near "$count" 50 5; done
    done
}

test_no_multiplex_counts_each_group_in_full() {
    local count
    pmu-rec --strict --stat --no-multiplex -e "$TWO_GROUPS" -o run.pmu spin 1000000
    assert_equal "$(header run.pmu passes)" 2
    pmu-cat --counts -f tsv run.pmu >counts.tsv
    assert_equal "$(cell counts.tsv value running_pct=100 | wc -l)" 8
    for count in $(cell counts.tsv value); do assert_spun "$count" 1000000; done
}

test_a_group_that_is_too_large_is_refused_or_split() {
    local count
    assert_fails 1 'too many events' pmu-rec --stat -e "{$FOUR,$FOUR}:u" -o run.pmu touch ran
    [[ ! -e ran ]]
    run pmu-rec --stat --no-multiplex -e "{$FOUR,$FOUR}:uW" -o run.pmu spin 100000
    assert_has err 'were split'
    assert_equal "$(counted run.pmu instructions:u | wc -l)" 8
    for count in $(cell counts.tsv value); do assert_spun "$count" 100000; done
}

test_a_group_that_pinned_events_keep_out_is_not_counted() {
    run pmu-rec --stat -e "{$FOUR}:uD,{r08,r08,r08}:u" -o run.pmu spin 100000
    assert_has err 'it was not counted'
    assert_equal "$(counted run.pmu r08:u status | uniq)" 'not counted'
    assert_spun "$(cell counts.tsv value event=instructions:u | uniq)" 100000
}

# Like the NMI watchdog, the outer recorder holds counters that opening a group does not reckon with.
test_a_group_that_another_profiler_keeps_out_is_found_before_the_run() {
    local outer=(pmu-rec --stat -a -e "{$FOUR}:D" -o outer.pmu)
    run "${outer[@]}" pmu-rec --stat -e '{r08,r08,r08}:u' -o run.pmu touch ran
    assert_has err 'would never be counted'
    [[ ! -e ran ]]
    "${outer[@]}" pmu-rec --stat --no-multiplex -e '{r08,r08,r08}:uW' -o run.pmu spin 100000
    assert_equal "$(counted run.pmu r08:u running_pct | xargs)" '100 100 100'
}

# The driver refuses a generic event that the CPU lacks, but opens any number.
test_an_event_that_the_cpu_lacks_is_not_zero() {
    run pmu-rec --stat -e branch-misses,BR_MIS_PRED_RETIRED,r4004,STALL_BACKEND -o run.pmu spin 1000
    assert_has err 'branch-misses not supported: this CPU or kernel does not support it; see'
    assert_has err 'BR_MIS_PRED_RETIRED not supported'
    assert_equal "$(counted run.pmu STALL_BACKEND)" 0
    assert_equal "$(cell counts.tsv event 'status=not supported' | xargs)" \
        'branch-misses BR_MIS_PRED_RETIRED r4004'
}

test_metrics_are_those_of_neoverse_n1() {
    run pmu-rec --stat -M summary,basic,tma -o run.pmu spin 1000000
    assert_status 0
    # The events that the CPU lacks leave room for the others.
    assert_lacks err 'had a counter'
    pmu-ratio -M summary,basic,tma -f tsv run.pmu >metrics.tsv 2>err
    assert_has metrics.tsv neoverse-n1
    assert_equal "$(cell metrics.tsv value metric=ipc)" 1
    assert_equal "$(cell metrics.tsv value metric=tma_frontend_bound)" 0
    assert_near "$(cell metrics.tsv value metric=kernel_utilization)" 0.05 0.02
    assert_equal "$(cell metrics.tsv value metric=branch_miss_pti)" ''
    assert_has err 'BR_MIS_PRED_RETIRED (not supported)'
}

run_tests
