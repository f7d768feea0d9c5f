#!/usr/bin/env bash
# pmu-ratio's formulas and events that depend on the CPU model.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/ratio.sh
. "$(dirname "$0")/../support/ratio.sh"

# Counts that have the total and the shares of the Linpack run on the page of the mflops tool.
test_mflops_page() {
    local event=fp_arith_inst_retired
    log 2.13905 $event.scalar_double=429328000 $event.128b_packed_double=50509000 \
        $event.256b_packed_double=6313600 $event.512b_packed_double=10453286000 >log.txt
    pmu-ratio -M flops --peak 65 -f text log.txt >out 2>err
    assert_equal "$(head -n 10 out)" "Time: 2.13905s
Total FP ops: 8.4182e+10
Double precision: 8.4182e+10
MFLOPS: 39354.8
Share of peak: 60.5%
Vector length 1: 0.51%
Vector length 2: 0.12%
Vector length 4: 0.03%
Vector length 8: 99.34%
Av vector length: 7.70"
    assert_has out 'double precision only'
    assert_lacks out elapsed_ns
    assert_fails 2 'above 0' pmu-ratio --peak 0 log.txt
}

test_flops_by_model() {
    log 1.0 r8010=10 r1010=100 r211=1000 r2010=1 r4010=2 r111=3 >log.txt
    pmu-ratio -M flops --model ivybridge log.txt >out 2>err
    assert_equal "$(value flops_dp) $(value flops_sp) $(value flops)" "4210 33 4243"
    assert_has err 'issued, not retired'
    pmu-ratio -M flops --model nehalem log.txt >out 2>err
    assert_near "$(value flops)" $((1 + 200 + 33)).333 0.001
    log 1.0 r8ca=1 r4ca=10 r2ca=100 r1ca=1000 >log.txt
    pmu-ratio -M flops --model core2 log.txt >out
    assert_equal "$(value flops)" 4121
    log 2.0 rf03=4000000 >log.txt
    pmu-ratio -M mflops --model zen3 log.txt >out
    assert_equal "$(value mflops)" 2
    assert_fails 1 'Haswell has no events' pmu-ratio -M flops --model haswell log.txt
    assert_fails 1 'Haswell has no events' pmu-ratio -M flops --model haswell --print-events
}

test_flops_of_newer_models() {
    log 1.0 cpu_core/fp_arith_ops_retired.{scalar_double/=1,128b_packed_double/=10,256b_packed_double/=100} \
        cpu_atom/fp_flops_retired.all/=7 >log.txt
    pmu-ratio -M flops --model pantherlake log.txt >out 2>err
    assert_equal "$(value flops pmu=cpu_core) $(value flops pmu=cpu_atom)" "421 7"
    pmu-ratio -M flops --model pantherlake --print-events | grep -q FP_ARITH_OPS_RETIRED
    log 1.0 RETIRED_SSE_AVX_FLOPS_ALL_DP_{SCALAR=5,PACKED=80} >log.txt
    pmu-ratio -M flops log.txt >out 2>err
    assert_equal "$(value flops_dp)" 85
}

test_flops_by_length_have_no_precision() {
    log 1.0 fp_arith_inst_retired.{scalar,128b_packed_double,4_flops,256b_packed_single}=10 >log.txt
    pmu-ratio -M flops log.txt >out 2>err
    assert_equal "$(value flops),$(value flops_dp),$(value flops_sp)" 150,,
    assert_has out 'on some models, computed without FP_ARITH_INST_RETIRED.512B_PACKED_DOUBLE'
    pmu-ratio -M mflops --model icelake log.txt >out 2>err
    assert_has err 'computed without FP_ARITH_INST_RETIRED.512B_PACKED_DOUBLE'
}

test_speculative_and_retired_mispredicts_differ_on_arm() {
    log 1.0 branches=100 branch-misses=10 br_mis_pred_retired=2 >log.txt
    pmu-ratio -M branch_miss_ratio,br_mis_pred --model neoverse-n1 log.txt >out
    assert_equal "$(value branch_miss_ratio) $(value br_mis_pred)" "0.02 10"
    log 1.0 br_retired=100 br_mis_pred_retired=2 >log.txt
    pmu-ratio -M branch_miss_ratio log.txt >out
    assert_equal "$(value branch_miss_ratio)" 0.02
}

test_spellings_are_one_event() {
    local issued
    for issued in UOPS_ISSUED.ANY uops_issued.any UOPS_ISSUED_ANY r10e r010e r53010e \
        cpu/event=0x0e,umask=0x1/ cpu/uops_issued.any/; do
        log 1.0 "$issued=300" CPU_CLK_UNHALTED.THREAD=100 >log.txt
        pmu-ratio -M uops_issued_per_cycle --model GenuineIntel-6-4E log.txt >out
        assert_equal "$(value uops_issued_per_cycle)" 3
    done
    log 1.0 r10e=300 cycles=100 >log.txt
    assert_fails 1 'lacks UOPS_ISSUED.ANY' pmu-ratio -M uops_issued_per_cycle --model alderlake log.txt
    assert_fails 1 'r10e needs --model' pmu-ratio -M uops_issued_per_cycle log.txt
}

test_the_model_is_asked_for_where_it_matters() {
    log 1.0 ls_not_halted_cyc=100 ex_ret_ops=240 de_src_op_disp.all=300 >log.txt
    assert_fails 2 'give --model (one of zen4, zen5)' pmu-ratio -M tma log.txt
    pmu-ratio -M tma_retiring --model zen5 log.txt >out
    assert_equal "$(value tma_retiring)" 30
    assert_fails 2 "did you mean 'skylake'" pmu-ratio --model skylak log.txt
}

test_small_cores_differ_in_width() {
    local pair
    log 1.0 cpu_atom/{cycles/=1000,topdown_fe_bound.all/=1200} >log.txt
    assert_fails 2 'one of gracemont, crestmont, skymont' pmu-ratio -M tma log.txt
    for pair in alderlake=24 meteorlake=20 lunarlake=15; do
        pmu-ratio -M tma_frontend_bound --model "${pair%=*}" log.txt >out
        assert_equal "$(value tma_frontend_bound)" "${pair#*=}"
    done
    log 1.0 cpu_lowpower/{cycles/=1000,topdown_fe_bound.all_p/=1200} >log.txt
    pmu-ratio -M tma_frontend_bound --model arrowlake log.txt >out
    assert_equal "$(value tma_frontend_bound)" 20
    log 1.0 cpu_core/{slots/=600,cycles/=100,topdown-{retiring,bad-spec,fe-bound,be-bound}/=150} >log.txt
    pmu-ratio -M tma_retiring --model gracemont log.txt >out 2>err
    assert_equal "$(value tma_retiring)" 25
}

test_the_kernels_scaled_topdown_events() {
    log 1.0 cycles=1700 topdown-{total-slots=4000,slots-issued=1500,slots-retired=1200} \
        topdown-{fetch-bubbles=800,recovery-bubbles=100} >log.txt
    pmu-ratio -M TopdownL1 --strict log.txt >out
    assert_equal "$(cell out value | xargs)" "20 10 40 30"
    assert_has out 'haswell, broadwell, skylake'
}

test_an_impossible_share_is_a_warning() {
    log 1.0 cycles=1000 uops_retired.retire_slots=6000 >log.txt
    pmu-ratio -M tma_retiring log.txt >out 2>err
    assert_has err 'tma_retiring: a share is outside 0 to 100%'
}

test_a_small_correction_may_be_missing() {
    log 1.0 slots=1000 topdown-retiring=100 topdown-bad-spec=100 topdown-fe-bound=100 \
        topdown-be-bound=700 >log.txt
    pmu-ratio -M tma_frontend_bound --model icelake --strict log.txt >out
    assert_equal "$(value tma_frontend_bound)" 10
    assert_has out 'computed without INT_MISC.UOP_DROPPING'
}

test_recovery_is_halved_only_with_the_cycles() {
    local events=(cycles=1000 uops_issued.any=2200 uops_retired.retire_slots=2000
        int_misc.recovery_cycles_any=100)
    log 1 "${events[@]}" | pmu-ratio -M tma_bad_speculation --model skylake >out
    assert_equal "$(value tma_bad_speculation)" 15
    assert_has out 'assumes SMT off'
    log 1 "${events[@]}" cpu_clk_unhalted.thread_any=2000 |
        pmu-ratio -M tma_bad_speculation --model skylake >out
    assert_equal "$(value tma_bad_speculation)" 10
}

test_smt_chooses_the_slots() {
    log 1.0 cycles=1000 uops_retired.retire_slots=1200 cpu_clk_unhalted.one_thread_active=20 \
        cpu_clk_unhalted.ref_xclk=100 >log.txt
    pmu-ratio -M tma_retiring --model skylake log.txt >out
    assert_equal "$(value tma_retiring)" 50
    pmu-ratio -M tma_retiring --model skylake --set smt_on=0 log.txt >out
    assert_equal "$(value tma_retiring)" 30
    log 1.0 cycles=1000 uops_retired.retire_slots=1200 >log.txt
    pmu-ratio -M tma_retiring --model skylake --set HYPERTHREADING_ON=1 log.txt >out 2>err
    assert_has err 'assumes an idle sibling'
}

test_the_tree_leads_on() {
    local top=(slots=1000 topdown-retiring=100 topdown-bad-spec=50 topdown-fe-bound=150
        topdown-be-bound=700 topdown-mem-bound=500)
    log 1.0 "${top[@]}" >log.txt
    pmu-ratio -M tma -f text log.txt >out 2>err
    assert_equal "$(squeezed | grep '<==')" ' Memory bound tma_memory_bound 50.0% above 20 <=='
    assert_equal "$(tail -n 1 out)" \
        '  pmu-rec --stat -M tma_memory_bound_group -- COMMAND | pmu-ratio -M tma_memory_bound_group'
    log 1.0 "${top[@]}" cycles=200 exe_activity.bound_on_loads=100 exe_activity.bound_on_stores=2 \
        memory_activity.stalls_l{1d_miss=90,2_miss=85,3_miss=80} >log.txt
    pmu-ratio -M tma -f text log.txt >out 2>err
    assert_equal "$(squeezed | grep '<==')" ' DRAM bound tma_dram_bound 40.0% above 10 <=='
    assert_has out 'pmu-rec -e MEM_LOAD_RETIRED.L3_MISS:pp -- COMMAND'
}

# What --print-events asks for is enough for every metric that the model has.
# log_of_plan MODEL METRICS: log.txt, with a count for each event that they are said to need.
log_of_plan() {
    local events
    mapfile -t events < <(pmu-ratio -M "$2" --model "$1" --print-events |
        sed -E 's/[{}]//g; s/,(cmask|edge|inv|eq)=/;\1=/g' | tr , '\n' | tr ';' , |
        sort -u | awk '{ print $0 "=" 1000 + NR * NR }')
    log 1.0 "${events[@]}" >log.txt
}

test_planned_events_suffice() {
    local model
    for model in sandybridge jaketown ivybridge haswell broadwell skylake icelake sapphirerapids \
        graniterapids lunarlake pantherlake gracemont crestmont skymont darkmont zen4 zen5 \
        neoverse-{n1,v1,n2,v2,n3}; do
        log_of_plan "$model" tma,basic
        pmu-ratio -M tma,basic --model "$model" log.txt >out 2>err
        assert_equal "$(grep -v 'outside 0 to 100' err || true)" ""
        assert_equal "$model $(cell out metric value=)" "$model "
    done
    assert_equal "$(pmu-ratio -M ipc,cpus_utilized --print-events)" '{instructions,cycles},task-clock'
    pmu-ratio -M tma --model tigerlake --print-events | grep -q '^{slots,topdown-'
    assert_fails 2 '--model' pmu-ratio -M tma --print-events
}

test_every_node_of_level_2_has_children_that_can_be_counted() {
    local model groups
    groups=$(echo tma_{fetch_{latency,bandwidth},branch_mispredicts,machine_clears}_group \
        tma_{{memory,core}_bound,{light,heavy}_operations}_group | tr ' ' ,)
    for model in skylake skylakex icelake sapphirerapids graniterapids alderlake meteorlake \
        lunarlake pantherlake; do
        log_of_plan "$model" "$groups"
        pmu-ratio -M "$groups" --model "$model" log.txt >out 2>err
        assert_lacks err 'no value'
        assert_equal "$model $(cell out note value= | grep -v 'divisor is zero' || true)" "$model "
    done
}

test_a_tree_goes_as_deep_as_its_events() {
    log_of_plan skylake TopdownL1
    pmu-ratio -M tma --model skylake log.txt >out 2>err
    assert_lacks err 'no value'
    assert_lacks out tma_fetch_latency
    log 1.0 cycles=1000 arith.divider_active=300 >log.txt
    pmu-ratio -M tma --model skylake log.txt >out 2>err
    assert_equal "$(value tma_divider)" 30
    assert_has err 'no value for tma_frontend_bound'
}

test_events_that_share_a_register_are_in_different_groups() {
    pmu-ratio -M tma_fetch_latency_group --model sapphirerapids --print-events | tr '}' '\n' >plan
    assert_equal "$(grep -c -e UNKNOWN_BRANCH_CYCLES -e UOPS_RETIRED.MS plan)" 2
}

test_a_vendors_encoding_is_carried_whole() {
    echo '[{"EventName": "BR.FWD", "EventCode": "0xc4", "UMask": "0x00", "UMaskExt": "0x01"},
        {"EventName": "BR.BOTH", "EventCode": "0xc4", "UMask": "0x101", "CounterMask": "2", "Equal": "1"}]' >e.json
    assert_equal "$(pmu-ratio --metric-file e.json -M BR.FWD,BR.BOTH --model lunarlake --print-events)" \
        '{cpu_core/config=0x100000000c4,name=BR.FWD/,cpu_core/config=0x110020001c4,name=BR.BOTH/}'
    log 1.0 cpu_core/event=0xc4,umask=0x100/=7 cpu_core/event=0xc4/=9 >log.txt
    pmu-ratio --metric-file e.json -M BR.FWD --model lunarlake log.txt >out
    assert_equal "$(value BR.FWD)" 7
}

test_a_formula_that_cannot_be_read_costs_only_itself() {
    printf '%s\n' '[{"MetricName": "bad", "MetricExpr": "a $ b"},
        {"MetricName": "good", "MetricExpr": "cycles / msr@tsc\\,cpu=cpu_core@"}]' >m.json
    log 1.0 cycles=6 msr/tsc,cpu=cpu_core/=3 >log.txt
    pmu-ratio --metric-file m.json -M bad,good log.txt >out 2>err
    assert_equal "$(value good)" 2
    assert_has err 'bad: its formula cannot be read: column 3'
}

test_a_retire_latency_is_measured_given_or_typical() {
    echo '[{"MetricName": "cost", "MetricExpr": "A.B * A.B:R"}]' >m.json
    echo '{"Data": {"A.B": {"MEAN": 2.5}}}' >typical.json
    assert_equal "$(pmu-ratio --metric-file m.json -M cost --print-events)" A.B
    log 1.0 A.B=10 >log.txt
    assert_fails 1 '#A.B.retire_latency' pmu-ratio --metric-file m.json -M cost log.txt
    pmu-ratio --metric-file m.json --metric-file typical.json -M cost log.txt >out
    assert_equal "$(value cost)" 25
    pmu-ratio --metric-file m.json --set A.B.retire_latency=4 -M cost log.txt >out
    assert_equal "$(value cost)" 40
    log 1.0 A.B=10 A.B:R=7 >log.txt
    pmu-ratio --metric-file m.json --metric-file typical.json -M cost log.txt >out
    assert_equal "$(value cost)" 70
}

test_a_cpu_without_smt_has_no_metric_of_it() {
    local model
    log 1.0 cycles=100 instructions=200 >log.txt
    for model in neoverse-n1 gracemont; do
        pmu-ratio --model $model --set smt_on=0 log.txt >out 2>err
        pmu-ratio --model $model -M summary log.txt >>out 2>>err
        assert_lacks out smt_2t
        assert_lacks err smt_2t
    done
}

test_a_peak_size_that_was_not_measured_is_missing() {
    log 1.0 cycles=100 >log.txt
    pmu-ratio -M elapsed,max_rss log.txt >out 2>err
    assert_equal "$(value elapsed)/$(value max_rss)" 1/
    assert_has err 'lacks max_rss'
}

test_user_cycles_far_above_all_cycles_give_no_kernel_share() {
    local user shares=()
    for user in 75 101 500; do
        log 1.0 cycles=100 cycles:u=$user | pmu-ratio -M kernel_utilization >out 2>err
        shares+=("$(value kernel_utilization)")
    done
    assert_equal "${shares[*]}" '0.25 0 '
}

run_tests
