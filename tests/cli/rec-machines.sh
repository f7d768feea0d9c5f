#!/usr/bin/env bash
# pmu-rec on made-up machines, whose drivers tests/stand_in plays. Each command must record, or give
# the true cause and a way out. A user is root, or else a level of perf_event_paranoid.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
source "$ROOT/tests/support/recording.sh"
# shellcheck source=tests/support/sysfs.sh
source "$ROOT/tests/support/sysfs.sh"

MACHINES=(sandybridge haswell skylake icelake alderlake lunarlake zen3 zen4 zen5 neoverse biglittle
    m1 guest)
ARM='@(neoverse|biglittle|m1)'
NO_PMU='guest/*=shows no hardware counters'
for machine in "${MACHINES[@]}"; do
    "make_$machine" "$SHARED/$machine"
done

# on MACHINE/USER [OPTION]...: records into `out`, as `run` does.
on() {
    local user=${1#*/}
    STAND_IN_MACHINE=$SHARED/${1%/*} STAND_IN_PARANOID=${user#root} run stand-in-rec "${@:2}"
}

# Whether the last command recorded, and had a counter for all that it opened.
assert_recorded() {
    [[ $status == 0 && -s out && $(<err) != *'not counted'* ]] ||
        fail "$*: exit status $status: $(<err)"
}

# records MACHINE/USER [OPTION]...
records() {
    on "$@" -- true
    assert_recorded "$@"
}

# refuses MACHINE/USER TEXT [OPTION]...: the command must not have run.
refuses() {
    on "$1" "${@:3}" -- touch ran
    [[ $status != 0 && ! -e ran && $(<err) == *"$2"* ]] ||
        fail "$1 ${*:3}: expected '$2', got exit status $status: $(<err)"
}

# cause_for MACHINE/USER [PATTERN=TEXT]...: sets `cause` to the text of the first pattern that fits.
cause_for() {
    local rule
    for rule in "${@:2}" '*='; do
        cause=${rule#*=}
        # shellcheck disable=SC2053 # it is a pattern
        [[ $1 != ${rule%%=*} ]] || return 0
    done
}

# everywhere OPTIONS [PATTERN=TEXT]...: it records on each MACHINE/USER, unless a pattern says why not.
everywhere() {
    local machine place options
    read -ra options <<<"$1"
    : >all.pmu
    for machine in "${MACHINES[@]}"; do
        for place in "$machine"/{root,2}; do
            cause_for "$place" "${@:2}"
            if [[ $cause ]]; then
                refuses "$place" "$cause" "${options[@]}"
            else
                records "$place" "${options[@]}"
                cat out >>all.pmu
            fi
        done
    done
    pmu-cat --counts -f tsv all.pmu >counts.tsv 2>counts.err
}

# The names of the events in `out` that have a count above 0.
counted_events() {
    pmu-cat --counts -f tsv out >counts.tsv 2>counts.err
    paste <(cell counts.tsv event) <(cell counts.tsv value) | awk -F '\t' '$2 + 0 > 0 { print $1 }' | xargs
}

test_cycles_are_sampled_wherever_there_is_a_pmu() {
    need_perf_events
    everywhere '-m 4 -g'
    assert_equal "$(grep -c cpu-clock counts.tsv)" 2
    everywhere '-m 4 --call-graph dwarf,64 -e {cycles,instructions}:S' "$NO_PMU"
    on m1/2 -m 16 -c 100000 -- awk 'BEGIN { while (i < 2000000) i++ }'
    (($(pmu-cat -f csv out | grep -c apple_icestorm_pmu/cycles) > 0))
}

test_the_default_events_are_counted() {
    need_perf_events
    everywhere "--stat -d -p $$"
    everywhere '--stat -a' '*/2=whole CPUs needs 0 or less'
}

test_precise_samples() {
    need_perf_events
    everywhere '-m 4 -e cycles:pp' "$NO_PMU" 'zen3/root=whole CPUs only; add -a' \
        'zen[34]/2=IBS, which cannot leave out the kernel here, needs 1 or less'
    everywhere '-m 4 -e cycles:P' "$NO_PMU"
    refuses zen3/1 'IBS takes -a before Linux 6.2, which needs 0' -e cycles:pp
    records zen3/0 -m 4 -e cycles:pp -a
    records zen4/1 -m 4 -e cycles:pp -c 100003
    refuses zen4/root 'cannot tell those privilege levels apart; drop the modifiers' -e cycles:upp
    refuses zen3/root 'add -a; also, its PMU cannot tell' -e cycles:upp
    records zen5/root -m 4 -e cycles:kpp
    refuses zen5/2 'only of cycles, r076 and r0c1' -e instructions:pp
    refuses zen5/root 'with :p or :pp' -e cycles:ppp
    refuses zen5/2 'fixed period that is long enough' -e cycles:pp -c 32
    refuses zen5/root 'has no branch stack' -e cycles:pp -b
    refuses sandybridge/2 'cannot be that precise' -e cycles:ppp
}

test_memory_accesses() {
    need_perf_events
    everywhere '-m 4 --mem' 'zen3/root=whole CPUs only; add -a' \
        'zen[34]/2=IBS, which cannot leave out the kernel here, needs 1 or less' \
        'neoverse/*=perf record -e arm_spe//' "@(guest|$ARM)/*=needs PEBS or IBS"
    records zen3/root -m 4 --mem -a
    records zen4/1 -m 4 --mem
    records zen5/2 -m 4 --mem --ldlat 256
    refuses zen5/2 '128 to 2048' --mem --ldlat 30
    refuses zen4/root 'drop --ldlat' --mem --ldlat 256
    refuses skylake/2 'seeing physical addresses needs 1' --mem --phys-data
    records guest/2 -m 4 -e page-faults -c 100 -d
}

test_branch_stacks() {
    need_perf_events
    local none=("$NO_PMU" "$ARM/*=no branch stack for it on this CPU")
    local brs='zen3/*=only with the event branch-brs'
    everywhere '-m 4 -b' "${none[@]}"
    assert_equal "$(cell counts.tsv event | grep brs | xargs)" 'branch-brs branch-brs:u'
    everywhere '-m 4 -b -e cycles:u' "${none[@]}" "$brs"
    everywhere '-m 4 --call-graph lbr' "${none[@]}" "$brs" \
        '@(sandybridge|zen?)/*=lacks that filter or call-stack mode'
    refuses zen3/2 'needs a fixed period' -b -F 1000
    refuses zen3/2 'lacks that filter' -j any_call
    refuses skylake/2 'measuring the kernel needs 1' -j any,k
}

# with_each_metric MACHINE/USER NAMES: pmu-ratio has the events of all that pmu-rec did not leave out.
with_each_metric() {
    records "$1" --stat -M "$2"
    local said metric note
    said=$(<err)
    if ! pmu-ratio -M "$2" -f tsv out >metrics.tsv 2>metrics.err; then
        [[ $1 == guest/* && $said == *'leaving out'* ]] || fail "$*: $(<metrics.err)"
    fi
    while IFS=$'\t' read -r metric note; do
        [[ $said == *'leaving out'*"$metric,"* ]] || fail "$*: $metric $note"
    done < <(awk -F '\t' 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i }
        $at["note"] ~ /\(not (counted|supported)\)/ { print $at["metric"] "\t" $at["note"] }' metrics.tsv)
}

test_each_group_of_metrics() {
    need_perf_events
    local machine place group
    for machine in "${MACHINES[@]}"; do
        for place in "$machine"/{root,2}; do
            for group in basic summary ilp flops tma TopdownL3; do
                cause_for "$place/$group" '*/@(basic|summary)=' '@(biglittle|m1)/*=--metric-file' \
                    'haswell/*/flops=no events that count' 'neoverse/*/flops=--metric-file' \
                    'zen3/*/tma=--metric-file' '@(zen?|neoverse)/*/TopdownL3=--metric-file'
                if [[ $cause ]]; then
                    refuses "$place" "$cause" --stat -M $group
                else
                    with_each_metric "$place" $group
                fi
            done
        done
    done
}

test_each_group_of_the_third_level() {
    need_perf_events
    local place node nodes count=0
    pmu-ratio --list -f tsv >list.tsv
    nodes=$(awk -F '\t' '$2 ~ /TopdownL2/ { print $1 }' list.tsv)
    for place in {sandybridge,haswell,skylake,icelake,alderlake,lunarlake,zen4,zen5,neoverse}/{root,2}; do
        for node in $nodes; do
            on "$place" --stat -M "${node}_group" -- true
            [[ $(<err) != *'has no formula for'* ]] || continue
            assert_recorded "$place $node"
            count=$((count + 1))
        done
    done
    ((count >= 60)) || fail "only $count groups"
}

test_a_forbidden_event_costs_only_its_metric() {
    need_perf_events
    records skylake/2 --stat -M cpi,kernel_utilization
    assert_has err 'leaving out kernel_utilization,'
    assert_has err 'cycles:k not supported: perf_event_paranoid is 2, and measuring the kernel needs 1'
    assert_equal "$(counted_events)" 'cycles:u instructions:u'
    records skylake/1 --stat -M summary
    assert_equal "$(<err)" ''
    refuses skylake/2 'measuring the kernel needs 1' --stat -e cycles:k
    refuses skylake/2 'this event needs 0' --stat -e cpu/event=0x3c,any=1/
    refuses skylake/2 'whole CPUs needs 0' --stat -M ipc -a
    refuses skylake/3 'measuring anything needs 2' --stat -M summary
    refuses skylake/4 'measuring anything needs 2'
    echo 'watts = {power/energy-pkg/} / elapsed' >m.metrics
    records skylake/2 --stat --metric-file m.metrics -M watts,ipc
    assert_has err 'leaving out watts,'
    records skylake/0 --stat --metric-file m.metrics -M watts,ipc
    assert_equal "$(<err)" ''
}

test_a_group_that_would_never_run_is_split_or_refused() {
    need_perf_events
    # Only two counters are left beside a MEM_LOAD_UOPS_RETIRED event.
    refuses haswell/2 'would never be counted' --stat -e '{r1d1,r2d1,r10e}'
    records haswell/2 --stat -e '{r1d1,r2d1,r10e}:W'
    assert_has err 'were split'
    assert_equal "$(counted_events)" 'r1d1:u r2d1:u r10e:u'
    records skylake/2 --stat -e '{r1d1,r2d1,r10e}'
    # The NMI watchdog holds a counter.
    refuses skylake/root 'turn off kernel.nmi_watchdog' -e '{cycles,r1,r2,r3,r4}'
    refuses zen4/root 'would never be counted' --stat -a -e '{r1,r2,r4,r5,r6,r7}'
    refuses alderlake/2 'group of cpu_atom/cycles/u would never' --stat -e '{cycles,r91,r92,r93,r94,r95,r96}'
    refuses neoverse/2 'too many events' --stat -e '{r1,r2,r3,r4,r5,r6,r7}'
}

test_the_parts_of_a_split_group_get_passes_of_their_own() {
    need_perf_events
    on haswell/2 --stat --no-multiplex -e '{r1d1,r2d1,r10e}:W,stalled-cycles-backend' -- sh -c 'echo >>calls'
    assert_lacks err 'had a counter for only'
    assert_equal "$(wc -l <calls)" 2
    records haswell/root --stat --no-multiplex -M tma
    assert_lacks err 'had a counter for only'
}

test_each_core_type_counts_its_own_cpus() {
    need_perf_events
    local events=(--stat -e 'cycles,{r11,instructions}')
    STAND_IN_CPU=1 records biglittle/root "${events[@]}"
    assert_equal "$(counted_events)" 'armv8_cortex_a55/cycles/ armv8_cortex_a55/r11/ armv8_cortex_a55/instructions/'
    STAND_IN_CPU=3 records biglittle/root "${events[@]}"
    assert_equal "$(counted_events)" 'armv8_cortex_a76/cycles/ armv8_cortex_a76/r11/ armv8_cortex_a76/instructions/'
    assert_equal "$(cell counts.tsv running_pct event=armv8_cortex_a76/cycles/)$(<err)" 100
    for place in biglittle/2 m1/2; do
        on $place --list hardware
        assert_equal "$(cell out kind event=cycles)/$(cell out kind event=ref-cycles)" hardware/
    done
}

test_the_trial_leaves_the_recorder_on_its_core_type() {
    need_perf_events
    records alderlake/2 --stat -e '{cycles,instructions}'
    assert_equal "$(counted_events)" 'cpu_core/cycles/u cpu_core/instructions/u'
}

# The command spends a third of its time on the large cores, which count 8 events at once to the
# small ones' 6.
test_each_core_type_is_scaled_for_its_own_multiplexing() {
    need_perf_events
    local first events
    events=$(printf ',r9%x' {1..12})
    # perf's metrics have events with cpu=, whose times are not those of the type's counters.
    for first in task-clock msr/tsc,cpu=cpu_core/,msr/tsc,cpu=cpu_atom/; do
        STAND_IN_CPU=1-3 records alderlake/root --stat -e "$first$events"
        assert_near "$(counted out cpu_core/r91/ elsewhere_pct)" 66.7 0.2
        assert_near "$(counted out cpu_core/r91/ running_pct)" 66.7 0.2
        assert_near "$(counted out cpu_atom/r91/ running_pct)" 50 0.2
    done
}

test_metrics_are_counted_on_each_core_type_that_has_a_formula() {
    need_perf_events
    STAND_IN_CPU=1-2 records alderlake/root --stat -M ipc,tma_retiring,cpus_utilized
    pmu-ratio --strict -M ipc,tma_retiring -f tsv out >metrics.tsv
    assert_equal "$(cell metrics.tsv pmu | xargs)" 'cpu_core cpu_core cpu_atom cpu_atom'
    assert_equal "$(counted out task-clock | wc -l)" 1
    STAND_IN_CPU=1-2 records alderlake/root --stat -M cpu_atom/cycles/,r11
    assert_equal "$(counted_events)" 'cpu_core/r11/ cpu_atom/r11/ cpu_atom/cycles/'
}

# The kernel lists cpu_atom on an Alder Lake that has no small cores, too.
test_a_core_type_without_cpus_is_left_out() {
    need_perf_events
    local devices=$SHARED/large/bus/event_source/devices
    make_alderlake "$SHARED/large"
    echo 0-3 >"$devices/cpu_core/cpus"
    echo >"$devices/cpu_atom/cpus"
    rm "$devices/cpu_atom/driver"
    records large/root --stat -M ipc
    assert_equal "$(<err)$(counted_events)" 'instructions cycles'
    # These two take turns on one register, which is no time on another core type.
    records large/root --stat -e 'cpu_core/event=0xc6,frontend=1/,cpu_core/event=0xc6,frontend=2/'
    assert_equal "$(counted out cpu_core/event=0xc6,frontend=1/ running_pct | xargs printf %.0f)" 50
}

test_an_event_that_an_arm_core_lacks_is_not_zero() {
    need_perf_events
    records neoverse/root --stat -e r4004,instructions
    assert_has err 'r4004 not supported: this CPU does not list it'
    assert_equal "$(counted out r4004 status)" 'not supported'
    refuses m1/root 'this CPU or kernel does not support it; see' -e LLC-loads
}

test_events_that_the_driver_lacks_take_no_place_in_a_group() {
    need_perf_events
    on m1/root --stat --no-multiplex -M basic -- sh -c 'echo >>calls'
    assert_equal "$status $(wc -l <calls)" '0 1'
}

test_a_cgroup_without_the_controller_is_refused_for_that() {
    need_perf_events
    grep -q ' cgroup2 \| cgroup .*perf_event' /proc/self/mounts || skip 'no cgroups are mounted'
    STAND_IN_NO_CGROUPS=1 refuses skylake/root 'controller is not active' -G / -e cycles
}

test_any_arm_cpu_has_the_common_events_only() {
    need_perf_events
    local machine
    for machine in biglittle m1; do
        records $machine/root --stat -M summary
        assert_lacks err 'not supported'
        assert_equal "$(pmu-cat --counts -f tsv out | grep -c 'ref-cycles\|msr/' || true)" 0
    done
    assert_has <(pmu-cat -f text out) 'on apple (0x00000000611f0221)'
    records neoverse/root --stat -e cycles
    assert_has <(pmu-ratio -f text out) 'on neoverse-v2 (0x'
}

test_an_event_that_one_metric_names_gives_the_others_no_rows() {
    need_perf_events
    records lunarlake/root --stat -M summary
    pmu-ratio -M summary -f tsv out >metrics.tsv
    assert_has metrics.tsv kernel_utilization
    assert_equal "$(cell metrics.tsv metric | grep : || true)" ''
    pmu-ratio -M clks -f tsv out >metrics.tsv
    assert_equal "$(cell metrics.tsv metric pmu=cpu_core | xargs)" 'clks clks:k'
}

test_the_term_cpu_limits_an_event_to_some_cpus() {
    need_perf_events
    local events=(--stat -e 'msr/tsc,cpu=cpu_atom/,msr/tsc,cpu=cpu_core/,cpu-clock/cpu=0,cpu=2-3/')
    STAND_IN_CPU=2 records alderlake/root "${events[@]}"
    assert_equal "$(<err)$(counted_events)" 'msr/tsc,cpu=cpu_atom/ cpu-clock/cpu=0,cpu=2-3/'
    assert_equal "$(cell counts.tsv value event=msr/tsc,cpu=cpu_core/)" 0
    records alderlake/root --stat -a -A -e msr/tsc,cpu=cpu_atom/
    assert_equal "$(counted out msr/tsc,cpu=cpu_atom/ cpu | xargs)" '2 3'
    refuses skylake/root "not 'cpu_atom'" "${events[@]}"
    refuses skylake/root 'needs -a or -C' --stat -e cycles/cpu=1/
    refuses skylake/root 'same cpu= terms' --stat -a -e '{cycles/cpu=1/,instructions}'
}

test_events_of_a_users_file_keep_their_code_and_levels() {
    need_perf_events
    local place
    cat >events.json <<'END'
[{"EventName": "OWN.A", "EventCode": "0x21"}, {"EventName": "OWN.B", "EventCode": "0x22"},
 {"MetricName": "own", "MetricExpr": "OWN.A / cycles"},
 {"MetricName": "own_kernel", "MetricExpr": "OWN.B:k / cycles"}]
END
    for place in {skylake,zen4,neoverse}/{root,2}; do
        records "$place" --stat --metric-file events.json -M own,own_kernel
        pmu-ratio --metric-file events.json -M own -f tsv out >own.tsv
        assert_near "$(cell own.tsv value metric=own)" 1 0.5
        [[ $place == */2 ]] || assert_equal "$(counted_events)" 'OWN.A cycles OWN.B:k'
    done
}

run_tests
