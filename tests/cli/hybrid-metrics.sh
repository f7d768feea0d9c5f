#!/usr/bin/env bash
# -M and vendors' files, from recording to report, on CPUs with several types of core.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
source "$ROOT/tests/support/recording.sh"
# shellcheck source=tests/support/sysfs.sh
source "$ROOT/tests/support/sysfs.sh"

for machine in icelake alderlake lunarlake biglittle; do
    "make_$machine" "$SHARED/$machine"
done

# on MACHINE [OPTION]...: counts into run.pmu. The command runs on CPU 2, which is Intel's small type.
on() {
    STAND_IN_MACHINE=$SHARED/$1 STAND_IN_CPU=2 stand-in-rec --stat -o run.pmu "${@:2}" -- true 2>err
}

# codes MACHINE [OPTION]...: EVENT=CONFIG for each event that would be opened.
codes() {
    pmu-rec --sysfs "$SHARED/$1" --stat --dry-run -f tsv "${@:2}" |
        awk -F '\t' '$2 == "config" { print $1 "=" $3 }' | xargs
}

test_each_type_counts_the_events_of_its_own_formulas() {
    need_perf_events
    on alderlake -M TopdownL1
    pmu-ratio -M TopdownL1 -f tsv run.pmu >out 2>err
    assert_near "$(cell out value pmu=cpu_atom metric=tma_frontend_bound)" 20 10
    on lunarlake -M flops
    pmu-ratio -M flops -f tsv run.pmu >out 2>err
    [[ $(cell out value pmu=cpu_atom metric=flops) == [1-9]* ]] || fail "$(<out)"
    assert_lacks err 'covers only part'
    assert_equal "$(pmu-ratio -M ipc --model alderlake --print-events)" \
        '{cpu_core/instructions/,cpu_core/cycles/},{cpu_atom/instructions/,cpu_atom/cycles/}'
}

test_a_cpu_of_a_hybrid_model_may_have_no_small_cores() {
    need_perf_events
    on icelake --model alderlake -M TopdownL1
    assert_equal "$(<err)" ''
    pmu-ratio --model alderlake -M tma_retiring -f tsv run.pmu >out 2>err
    assert_near "$(cell out value)" 25 10
}

test_a_formula_may_name_the_types() {
    assert_equal "$(pmu-ratio -m 'a = {cpu_atom/cycles/} / {cpu_core/cycles/}' --model alderlake \
        --print-events)" 'cpu_core/cycles/,cpu_atom/cycles/'
    echo 'event OWN = r0121
rate = OWN / cycles' >own.metrics
    assert_equal "$(pmu-ratio --metric-file own.metrics -M rate --model alderlake --print-events)" \
        '{cpu_core/config=0x121,name=OWN/,cpu_core/cycles/}'
}

test_a_vendors_code_is_only_for_its_type() {
    mkdir intel perf
    echo '{"Events": [{"EventName": "BOTH", "EventCode": "0x11"},
        {"EventName": "LARGE", "EventCode": "0x12"}]}' >intel/alderlake_goldencove_core.json
    echo '{"Events": [{"EventName": "BOTH", "EventCode": "0x21"}]}' >intel/alderlake_gracemont_core.json
    echo '[{"EventName": "BOTH", "EventCode": "0x21", "Unit": "cpu_atom"},
        {"EventName": "BOTH", "EventCode": "0x11", "Unit": "cpu_core"},
        {"EventName": "LARGE", "EventCode": "0x12", "Unit": "cpu_core"}]' >perf/cache.json
    echo '{"Mem": "a group"}' >perf/metricgroups.json
    for folder in intel perf; do
        assert_equal "$(codes alderlake --model alderlake --metric-file $folder -e BOTH,LARGE)" \
            'cpu_core/BOTH/=0x11 cpu_atom/BOTH/=0x21 cpu_core/LARGE/=0x12'
    done
    assert_fails 1 'no metrics or events' pmu-ratio --list --metric-file perf/metricgroups.json
    assert_fails 1 'no metrics or events' pmu-ratio --list --metric-file .
}

test_a_vendors_formula_is_filed_under_its_type() {
    echo '[{"MetricName": "own", "Unit": "cpu_core",
        "MetricExpr": "cpu_core@instructions@ / cpu_core@cycles@"}]' >m.json
    printf '%s\n' 10,,cpu_core/cycles/,100,10.00 30,,cpu_core/instructions/,100,10.00 \
        10,,cpu_atom/cycles/,900,90.00 10,,cpu_atom/instructions/,900,90.00 >log
    pmu-ratio --metric-file m.json --model alderlake -M own -f tsv log >out 2>err
    assert_equal "$(cell out pmu) $(cell out value)" 'cpu_core 3'
    assert_has out 'covers 10% of the run'
    pmu-ratio --metric-file m.json --model alderlake -M own -f text log >out 2>err
    assert_lacks out 'those of alderlake'
}

# split_run FILE LARGE SMALL PERCENT: the instructions on each type, and the time on the large one.
split_run() {
    printf '%s\n' "$(($2 * 100 / $4)),,cpu_core/instructions/,${4}000,$4.00" \
        "$(($3 * 100 / (100 - $4))),,cpu_atom/instructions/,$((100 - $4))000,$((100 - $4)).00" >"$1"
}

test_a_gate_judges_the_total_of_the_types() {
    split_run old 8000 2000 80
    split_run moved 2000 8000 20
    split_run slower 4000 16000 20
    local gate=(pmu-ratio -M instructions --by file --baseline old --fail-above instructions=5 -f tsv old)
    "${gate[@]}" moved >out
    assert_equal "$(cell out value file=moved | xargs)" '10000 2000 8000'
    assert_fails 3 'changed by +100.0%' "${gate[@]}" slower
    assert_fails 3 'cpu_atom' "${gate[@]}" -s pmu moved
}

test_arms_long_codes_from_perfs_tables() {
    echo '[{"EventName": "OWN", "EventCode": "0x4005"}]' >events.json
    echo '[{"ArchStdEvent": "OWN"}]' >standard.json
    assert_equal "$(codes biglittle --metric-file events.json --metric-file standard.json -e OWN)" \
        'armv8_cortex_a55/OWN/=0x4005 armv8_cortex_a76/OWN/=0x4005'
}

test_the_causes_of_missing_counts() {
    need_perf_events
    on alderlake -e cpu_core/cycles/
    assert_has err "never ran on cpu_core; keep it there with 'taskset -c 0-1'"
    on alderlake -M tma_memory_bound_group
    pmu-ratio -M tma_memory_bound_group run.pmu >out 2>err
    assert_has err 'nothing ran on cpu_core, which alone counted these metrics'
    echo '[{"MetricName": "own", "MetricExpr": "NO.CODE / cycles"}]' >m.json
    on icelake --metric-file m.json -M own
    assert_has err 'give the folder with the lists of events to --metric-file'
}

test_the_next_step_keeps_the_definitions() {
    need_perf_events
    echo 'own = cycles' >'my file'
    on icelake -M TopdownL1
    pmu-ratio -f text --metric-file 'my file' --model icelake -M TopdownL1 run.pmu >out 2>err
    assert_has out "pmu-rec --stat --metric-file 'my file' --model icelake -M tma_"
    assert_has out "| pmu-ratio --metric-file 'my file' --model icelake -M tma_"
}

run_tests
