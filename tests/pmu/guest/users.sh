#!/usr/bin/env bash
# What an ordinary user gets at each perf_event_paranoid.
# shellcheck source=tests/support/guest.sh
source /tests/support/guest.sh

# as_user PARANOID COMMAND...
as_user() {
    echo "$1" >/proc/sys/kernel/perf_event_paranoid
    chmod a+x "$SHARED"
    chown user .
    start-stop-daemon --start --chuid user --name none --startas /bin/env -- "${@:2}"
}

test_the_default_of_debian_forbids_everything() {
    assert_fails 1 'perf_event_paranoid is 3' as_user 3 pmu-rec -o run.pmu spin 1
    assert_fails 1 'perf_event_paranoid is 3' as_user 3 pmu-rec --stat -o run.pmu spin 1
}

test_a_user_counts_user_space() {
    run as_user 2 pmu-rec --stat -o run.pmu spin 100000
    assert_has err 'measuring user space only'
    assert_spun "$(counted run.pmu instructions:u)" 100000
    assert_equal "$(cell counts.tsv status event=context-switches)" 'not supported'
}

test_a_user_loses_only_the_metric_of_the_kernel() {
    run as_user 2 pmu-rec --stat -M summary -o run.pmu spin 100000
    assert_status 0
    assert_has err 'leaving out kernel_utilization,'
    pmu-ratio -M cpi -f tsv run.pmu >metrics.tsv 2>err
    assert_equal "$(cell metrics.tsv value metric=cpi)" 1
}

test_a_user_samples_callers() {
    local mode
    for mode in fp dwarf; do
        as_user 2 pmu-rec --call-graph $mode -c 100003 -o run.pmu spin 1000000
        assert_both_callers run.pmu
    done
}

test_the_kernel_and_whole_cpus_take_their_settings() {
    assert_fails 1 'needs 1 or less' as_user 2 pmu-rec --stat -e cycles:k -o run.pmu spin 1
    as_user 1 pmu-rec --strict --stat -e cycles:k -o run.pmu spin 1
    assert_fails 1 'needs 0 or less' as_user 1 pmu-rec --stat -a -e cycles -o run.pmu spin 1
    as_user 0 pmu-rec --strict --stat -a -e cycles -o run.pmu spin 1
}

run_tests
