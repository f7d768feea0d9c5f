#!/usr/bin/env bash
# Samples from the overflow interrupts of Arm's PMU.
# shellcheck source=tests/support/guest.sh
source /tests/support/guest.sh

readonly EVERY_100K=(-e cycles:u -c 100003)

test_a_fixed_period_gives_the_samples_that_are_due() {
    pmu-rec --strict "${EVERY_100K[@]}" -o run.pmu spin 1000000
    assert_spun "$(counted run.pmu cycles:u)" 1000000
    profile run.pmu sym
    assert_near "$(cell profile.tsv 'samples(cycles:u)' sym=leaf)" 160 1
}

test_the_default_is_cycles_at_4000_hz() {
    pmu-rec --strict -o run.pmu spin 4000000
    profile run.pmu sym
    assert_within "$(cell profile.tsv cycles sym=leaf)" 64000000 2
    assert_within "$(cell profile.tsv 'samples(cycles)' sym=leaf)" 256 10
    # The first periods are so short that they end before exec has renamed the process.
    profile run.pmu comm
    assert_equal "$(cell profile.tsv comm)" spin
}

test_a_leader_reads_its_group_at_each_sample() {
    pmu-rec -e '{cycles,instructions}:Su' -c 100003 -o run.pmu spin 1000000 2>err
    assert_has err 'before Linux 6.12'
    profile run.pmu sym
    assert_within "$(cell profile.tsv instructions:u sym=leaf)" 16000000 1
}

test_multiplexed_samples_say_what_they_cover() {
    run pmu-rec -e '{cycles,r08,r08,r08,r08}:Su,{r11,r23,r23,r23}:Su' -c 100003 -o run.pmu spin 4000000
    assert_has err 'its samples cover only that part'
    profile run.pmu sym
    assert_within $(($(cell profile.tsv cycles:u sym=leaf) + $(cell profile.tsv r11:u sym=leaf))) 64000000 3
    assert_has profile.err 'of its counted total'
}

test_a_running_process_is_sampled() {
    spin 1000000000 &
    local spinner=$!
    wait_until grep -q spin /proc/$spinner/comm
    run pmu-rec -g "${EVERY_100K[@]}" -p $spinner -o run.pmu sleep 0.01
    kill $spinner
    assert_status 0
    pmu-agg -f folded run.pmu >stacks
    assert_near "$(folded_total stacks 'main;heavy;leaf')" "$(counted run.pmu cycles:u)" 200000
    (($(folded_total stacks 'main;heavy;leaf') > 5000000))
}

test_throttling_is_reported() {
    run pmu-rec --strict -e cycles:u -c 2000 -o run.pmu spin 300000
    assert_status 3
    assert_has err 'the kernel throttled sampling'
}

test_frame_pointers_give_the_caller_of_a_leaf() {
    pmu-rec -g "${EVERY_100K[@]}" -o run.pmu spin 1000000
    assert_both_callers run.pmu
}

test_stack_dumps_give_the_same_callers() {
    pmu-rec --call-graph dwarf "${EVERY_100K[@]}" -o run.pmu spin 1000000
    assert_both_callers run.pmu
}

test_chains_of_perf_are_read_as_perf_reads_them() {
    local mode
    for mode in fp dwarf; do
        perf_record --call-graph $mode -e cycles:u -c 200003 spin 1000000
        assert_both_callers perf.data
        perf script -F ip,sym --no-inline | awk '{ print $2 }' | xargs >chains
        assert_equal $(($(grep -o 'leaf heavy main' chains | wc -l) * 200003)) \
            "$(folded_total stacks 'main;heavy;leaf')"
    done
}

test_chains_lead_from_the_program_into_the_kernel() {
    pmu-rec -a -g -c 100003 -o run.pmu dd if=/dev/zero of=/dev/null bs=64k count=200
    pmu-agg -f folded run.pmu >stacks
    # Clearing 12.5 MiB takes the kernel about 6 million instructions.
    (($(folded_total stacks 'read;el0t_64_sync;.*;vfs_read;.*clear_user') > 3000000))
}

test_annotation_puts_the_samples_in_the_loop() {
    pmu-rec "${EVERY_100K[@]}" -o run.pmu spin 1000000
    pmu-agg --annotate --functions 1 -f tsv run.pmu >code.tsv 2>err
    assert_equal "$(cell code.tsv insn loop_depth=1 | cut -d ' ' -f 1 | xargs)" 'add eor subs b.ne'
    assert_near "$(cell code.tsv 'samples(cycles:u)' loop_depth=1 | total)" 160 1
    assert_equal "$(cell code.tsv srcline loop_depth=1 | cut -d : -f 1 | uniq)" spin.c
}

test_what_the_pmu_lacks_is_refused_with_its_cause() {
    assert_fails 1 'there is no branch stack' pmu-rec -b -o run.pmu spin 1
    assert_fails 1 'needs PEBS or IBS' pmu-rec --mem -o run.pmu spin 1
    assert_fails 1 'does not support it' pmu-rec -e branch-misses:u -o run.pmu spin 1
    assert_fails 3 'r22:u not supported' pmu-rec --strict -e r22:u -o run.pmu spin 1
}

run_tests
