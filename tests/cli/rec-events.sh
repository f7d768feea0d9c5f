#!/usr/bin/env bash
# pmu-rec's events and options, as --dry-run and --list show them on made-up machines.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/sysfs.sh
source "$ROOT/tests/support/sysfs.sh"

for machine in skylake alderlake lunarlake zen4 neoverse; do
    "make_$machine" "$SHARED/$machine"
done

# plan MACHINE [OPTION]...
plan() {
    pmu-rec --sysfs "$SHARED/$1" --model "$1" --dry-run "${@:2}"
}

# field FIELD MACHINE [OPTION]...: its values, on one line.
field() {
    plan "${@:2}" >attrs.tsv
    cell attrs.tsv value "field=$1" | xargs
}

names() {
    plan "$@" >attrs.tsv
    cell attrs.tsv event field=type | paste -sd ' '
}

# Puts a table of attrs in the form of encodings.txt.
abridge() {
    awk -F '\t' '
        $2 == "type" { printf "%s%s", (count++ ? " | " : ""), $3 }
        $2 == "config" { printf ":%s", $3 }
        $2 ~ /^(config[12]|bp_|sample_period|precise_ip|pinned|group|exclude_[ukhi])/ { printf " %s=%s", $2, $3 }'
}

test_event_strings_have_their_known_encodings() {
    local machine events expected count=0
    while read -r machine events expected; do
        assert_equal "$events $(plan "$machine" -e "$events" | abridge)" "$events $expected"
        count=$((count + 1))
    done < <(grep -v '^#' "$TESTDATA/events/encodings.txt")
    ((count >= 80)) || fail "only $count event strings"
}

test_names_beyond_our_tables_come_from_libpfm4() {
    pmu-rec --version | grep -q +libpfm4 || skip "built without libpfm4"
    [[ $(uname -m) == x86_64 ]] || skip "libpfm4 knows only the CPUs of its own architecture"
    assert_equal "$(field config skylake -e baclears.any)" 0x1e6
    assert_equal "$(field config skylake -e BACLEARS:ANY:c=2:u)" 0x20001e6
    assert_equal "$(field config skylake -e hsw::CPL_CYCLES:RING0_TRANS)" 0x104015c
    assert_equal "$(field config skylake --model haswell -e CPL_CYCLES.RING0_TRANS)" 0x104015c
    assert_equal "$(field config skylake --model haswell -e cycle_activity.cycles_no_execute)" 0x40004a3
    assert_equal "$(field config skylake -e uops_retired.stall_cycles)" 0x18002c2
    [[ $(field config skylake -e uops_retired.total_cycles) == 0x*800[12]c2 ]] # sources differ
    assert_equal "$(plan skylake -e BACLEARS:ANY:u:c=2 | abridge)" '4:0x20001e6 exclude_kernel=1 exclude_hv=1'
    assert_equal "$(plan skylake -e hsw::BACLEARS:ANY:k=1 | abridge)" '4:0x1fe6 exclude_user=1 exclude_hv=1'
}

test_a_name_means_another_code_on_another_model() {
    assert_equal "$(field config skylake -e CYCLE_ACTIVITY.STALLS_MEM_ANY)" 0x140014a3
    assert_equal "$(field config skylake --model broadwell -e CYCLE_ACTIVITY.STALLS_MEM_ANY)" 0x60006a3
    assert_fails 2 'zen4 has no such event' plan zen4 -e CYCLE_ACTIVITY.STALLS_MEM_ANY
}

test_events_are_named_as_perf_names_them() {
    assert_equal "$(names skylake -e 'r20D1:pp,cpu/mem-loads/pp,{cs:k,faults}:uS')" \
        'r20D1:pp cpu/mem-loads/pp cs:ku faults:u'
    assert_equal "$(names skylake -e "cpu/event=0x3c,name='a,b'/u")" a,b
    assert_equal "$(names alderlake -e cycles:u,cs)" 'cpu_core/cycles/u cpu_atom/cycles/u cs'
    assert_equal "$(names alderlake -e cycles/period=9/)" \
        'cpu_core/cycles,period=9/ cpu_atom/cycles,period=9/'
}

test_codes_of_newer_cpus_and_of_vendors_files_are_taken() {
    assert_equal "$(plan lunarlake -e cpu_core/event=0xc4,umask=0x100/ | abridge)" 4:0x100000000c4
    assert_equal "$(plan lunarlake -e cpu_atom/event=0xae,umask=1,cmask=2,eq/ | abridge)" 10:0x10020001ae
    assert_equal "$(plan lunarlake -e cpu_core/event=0xc6,umask=3,frontend=0x11/ | abridge)" \
        '4:0x3c6 config1=0x11'
    pmu-rec --sysfs "$SHARED/neoverse" --dry-run -e cpu/config=0x21,name=X/ >attrs.tsv
    assert_equal "$(abridge <attrs.tsv) $(cell attrs.tsv event field=type)" '8:0x21 X'
    pmu-rec --sysfs "$PWD" --dry-run -e cpu/event=0xc4,umask=0x100,eq/ >attrs.tsv
    assert_equal "$(cell attrs.tsv value field=config)" 0x110000000c4
    assert_fails 2 'from 0 to 255' plan alderlake -e cpu_core/event=0xc4,umask=0x100/
}

test_a_shared_pmu_is_counted_on_all_its_instances() {
    assert_equal "$(plan skylake --stat -e imc/cas_count_read/ | abridge)" '13:0x304 | 14:0x304'
    assert_equal "$(field config2 skylake --stat -e uncore_imc_1/rank_reads,rank=5/)" 0x5
    assert_equal "$(field inherit skylake --stat -e power/energy-pkg/)" ''
    assert_fails 2 'needs the term rank=VALUE' plan skylake --stat -e imc/rank_reads/
    assert_fails 2 'can only be counted' plan skylake -e power/energy-pkg/
}

test_topdown_events_get_their_leader() {
    assert_equal "$(plan alderlake --stat -e cpu_core/topdown-retiring/,cpu_core/topdown-fe-bound/ | abridge)" \
        '4:0x400 group=1 | 4:0x8000 group=1 | 4:0x8200 group=1'
    local events
    for events in '{r8000,cpu_core/branches/,r8200}' '{cpu_core/branches/,r8000,slots,r8200}' \
        r8000,slots,r8200; do
        plan alderlake --stat -e "$events" | abridge >attrs
        assert_has attrs '4:0x400 group=1 | 4:0x8000 group=1 | 4:0x8200 group=1'
        assert_equal "$(grep -o 0x400\  attrs | wc -l)" 1
    done
    assert_equal "$(field group alderlake --stat -e cpu_core/r8000/,cpu_core/r8000/)" '1 1 2 2'
}

test_wrong_events_are_refused_with_the_way_out() {
    assert_fails 2 "did you mean 'cycles'" plan skylake -e cylces
    assert_fails 2 "did you mean 'umask'" plan skylake -e cpu/event=1,umaks=2/
    assert_fails 2 "did you mean 'msr'" plan skylake -e mrs/tsc/
    assert_fails 2 "did you mean 'sched:sched_switch'" plan skylake -e sched:sched_swtich
    assert_fails 2 'from 0 to 255' plan skylake -e cpu/event=0x100/
    assert_fails 2 'closing slash' plan skylake -e cpu/event=1
    assert_fails 2 'closing brace' plan skylake -e '{cycles,branches'
    assert_fails 2 'do not nest' plan skylake -e '{{cycles}}'
    assert_fails 2 'an event is missing' plan skylake -e cycles,,branches
    assert_fails 2 'not a list of modifiers' plan skylake -e cycles:z
    assert_fails 2 'highest precision' plan skylake -e cycles:pppp
    assert_fails 2 'two events' plan skylake -e cpu/mem-loads,mem-stores/
    assert_fails 2 'no such event' plan skylake -e iTLB-stores
    assert_fails 1 'mount -t tracefs' plan zen4 -e sched:sched_switch
    assert_fails 1 'perf record -e intel_pt//u -o -' plan skylake -e intel_pt//u
}

test_the_rate_is_the_events_own_or_the_options() {
    # The kernel lowers its limit when samples take long.
    assert_equal "$(names skylake) $(field sample_freq skylake)" "cycles $(field sample_freq skylake -F 4000)"
    assert_equal "$(field sample_freq skylake -F 99 -e cycles,branches/freq=50/)" '99 50'
    assert_equal "$(field sample_period skylake -c 100000 -e cycles,branches/period=7/)" '100000 7'
    assert_equal "$(field sample_period zen4 -c 100007 -e ibs_op//,cycles:p,cycles)" '100000 100000 100007'
    assert_equal "$(field sample_period skylake -c 1 -e cpu-clock 2>err)" 10000
    assert_has err 'raised to 10000'
    assert_equal "$(field sample_freq skylake -F 999999999 2>err)" "$(field sample_freq skylake -F max)"
    assert_has err perf_event_max_sample_rate
}

test_options_choose_the_fields_of_samples() {
    assert_equal "$(field sample_type skylake -c 9 -g)" 'IP|TID|TIME|CALLCHAIN|CPU|IDENTIFIER'
    assert_equal "$(field sample_type skylake -c 9 -dW --phys-data -e cycles:p)" \
        'IP|TID|TIME|ADDR|CPU|DATA_SRC|IDENTIFIER|PHYS_ADDR|WEIGHT_STRUCT'
    assert_equal "$(field branch_sample_type skylake -b)" ANY
    assert_equal "$(field branch_sample_type skylake -j any_call,u,save_type)" 'USER|ANY_CALL|TYPE_SAVE'
    assert_equal "$(field branch_sample_type skylake -j k)" 'KERNEL|ANY'
    assert_equal "$(field branch_sample_type skylake --call-graph lbr)" \
        'USER|CALL_STACK|NO_FLAGS|NO_CYCLES|HW_INDEX'
    assert_equal "$(field exclude_callchain_user skylake --call-graph lbr)" ''
    assert_equal "$(field exclude_callchain_user skylake --call-graph dwarf)" 1
    assert_equal "$(field sample_stack_user skylake -g --call-graph dwarf -m 2M)" 32768
    assert_equal "$(field sample_stack_user skylake --call-graph dwarf -m 1M)" 16384
    assert_equal "$(field sample_stack_user skylake --call-graph dwarf -c 1000)" 8192
    make_skylake large
    echo 0-31 >large/devices/system/cpu/online
    assert_equal "$(field sample_stack_user skylake --sysfs large --call-graph dwarf -m 8M)" 16384
    assert_equal "$(field sample_stack_user skylake --sysfs large --call-graph dwarf -F 1000)" 32768
    assert_equal "$(field sample_stack_user skylake --call-graph dwarf,1001)" 1008
    assert_equal "$(field sample_stack_user skylake -e cycles,cs/call-graph=dwarf,stack-size=64/)" 64
}

# In a namespace of its own, even root is held to the limit.
test_stack_dumps_are_small_where_the_rings_must_be() {
    unshare --user true 2>/dev/null || skip "cannot make namespaces"
    (($(</proc/sys/kernel/perf_event_mlock_kb) < 1024)) || skip "this kernel allows large rings"
    ulimit -S -l 0
    unshare --user pmu-rec --sysfs "$SHARED/skylake" --model skylake --dry-run --call-graph dwarf >attrs.tsv
    assert_equal "$(cell attrs.tsv value field=sample_stack_user)" 8192
}

test_registers_are_named_or_all() {
    [[ $(uname -m) == x86_64 ]] || skip "the masks here are those of x86-64"
    assert_equal "$(field sample_regs_intr skylake -I)" 0xff0fff
    assert_equal "$(field sample_regs_intr skylake -Iax,R8)" 0x10001
    assert_equal "$(field sample_regs_user skylake --user-regs=sp,ip)" 0x180
    assert_fails 2 'choose from ax bx' plan skylake --intr-regs=zz
}

test_only_the_leader_of_a_read_group_samples() {
    assert_equal "$(field sample_freq skylake -F 99 -e '{cycles,instructions}:S')" 99
    assert_equal "$(field read_format skylake -e '{cycles,instructions}:S' | grep -o GROUP | xargs)" 'GROUP GROUP'
    assert_equal "$(field disabled skylake -e '{cycles,instructions}:S')" 1
}

test_mem_picks_the_machines_memory_events() {
    assert_equal "$(plan skylake --mem --ldlat 64 | abridge)" \
        '4:0x1cd config1=0x40 precise_ip=3 | 4:0x82d0 precise_ip=3'
    assert_equal "$(names alderlake --mem | cut -d ' ' -f 1,2)" \
        'cpu_core/mem-loads-aux/ cpu_core/mem-loads,ldlat=30/P'
    assert_equal "$(names zen4 --mem) $(field sample_type zen4 --mem)" \
        'ibs_op// IP|TID|TIME|ADDR|CPU|PERIOD|RAW|DATA_SRC|IDENTIFIER|WEIGHT_STRUCT'
    assert_equal "$(field exclude_guest zen4 --mem)" ''
    assert_fails 1 'needs PEBS or IBS' pmu-rec --sysfs "$PWD" --dry-run --mem
}

test_metrics_pick_their_events_in_groups() {
    assert_equal "$(names skylake --stat -M ipc | xargs -n 1 | sort | xargs)" 'cycles instructions'
    assert_equal "$(field group skylake --stat -M ipc)" '1 1'
    assert_equal "$(field config alderlake --stat -M tma_retiring | cut -d ' ' -f 1)" 0x400
    pmu-rec --sysfs "$PWD" --model skylake --dry-run --stat -M tma >attrs.tsv
    assert_has attrs.tsv $'config\t0x19c'
    assert_equal "$(names skylake --model alderlake --stat -M ipc | xargs)" 'instructions cycles'
    assert_fails 2 ipc plan skylake --stat -M icp
}

test_a_metrics_event_may_be_unknown_but_a_typed_one_may_not() {
    plan zen4 --stat -M cpu_utilization >attrs.tsv
    assert_equal "$(cell attrs.tsv event 'value=not supported' | xargs)" 'msr/mperf/ msr/tsc/'
    assert_equal "$(cell attrs.tsv field | sort -u)" status
    assert_fails 2 'no such PMU' plan zen4 --stat -M cpu_utilization,msr/mperf/
    assert_fails 2 'no such PMU' plan zen4 --stat -M cpu_utilization -e msr/mperf/
    assert_fails 2 'no such event' plan skylake --stat -M UOPS_ISSUED.ANNY
}

test_every_group_is_planned_on_every_model_that_has_its_formulas() {
    local model group
    add_cpus bare 0-3
    pmu-ratio --list-models -f tsv >models.tsv
    for model in $(cell models.tsv model); do
        for group in basic summary ilp flops tma; do
            run pmu-rec --sysfs bare --model "$model" --dry-run --stat -M "$group"
            ((status == 0)) || grep -qE 'has no (formula for|events that count)' err || fail "$(cat err)"
        done
    done
}

test_detail_adds_cache_events_to_the_default_counts() {
    assert_equal "$(names skylake --stat | wc -w)" 8
    assert_equal "$(names skylake --stat -d | wc -w)" 12
    assert_equal "$(names skylake --stat -ddd | wc -w)" 20
}

test_list_shows_what_the_machine_has() {
    pmu-rec --sysfs "$SHARED/skylake" --model skylake --list >list.tsv
    assert_equal "$(cell list.tsv config event=cpu/mem-loads/ kind=pmu)" 0x1cd
    assert_equal "$(cell list.tsv config event=UOPS_ISSUED.ANY kind=vendor)" 0x10e
    assert_equal "$(cell list.tsv kind event=sched:sched_wakeup)" tracepoint
    assert_lacks list.tsv .scale
    pmu-rec --sysfs "$SHARED/zen4" --model zen4 --list -o list.csv ibs
    assert_equal "$(grep -v ,vendor, list.csv | cut -d , -f 1 | xargs)" 'event ibs_fetch// ibs_op//'
}

test_options_that_do_not_go_together_are_refused() {
    assert_fails 2 'nothing to measure' pmu-rec
    assert_fails 2 'not both' pmu-rec -c 1 -F 1 true
    assert_fails 2 'not both' pmu-rec -a -p 1
    assert_fails 2 'cannot go with --stat' pmu-rec --stat -g true
    assert_fails 2 'add --stat' pmu-rec -M ipc true
    assert_fails 2 'add -a or -C' pmu-rec --stat -A true
    assert_fails 2 'cannot go with -b' pmu-rec -b --call-graph lbr true
    assert_fails 2 'is not online' pmu-rec -C 60000 true
    assert_fails 2 'number of pages' pmu-rec -m lots true
    assert_fails 2 "pmu-cat -f csv" pmu-rec -o counts.csv true
    assert_fails 2 cpu pmu-rec --tag cpu=1 true
}

run_tests
