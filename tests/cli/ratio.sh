#!/usr/bin/env bash
# pmu-ratio on logs and tables that are written here.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/ratio.sh
. "$(dirname "$0")/../support/ratio.sh"

TUTORIAL_EVENTS=(instructions cycles cache-references cache-misses LLC-loads LLC-load-misses
    dTLB-load-misses branches branch-misses)

# tutorial_log SECONDS COUNT...
tutorial_log() {
    local pairs=() counts=("${@:2}") i
    for i in "${!TUTORIAL_EVENTS[@]}"; do
        pairs+=("${TUTORIAL_EVENTS[i]}=${counts[i]}")
    done
    log "$1" "${pairs[@]}"
}

# The figures of P. J. Drongowski's PERF tutorial, part 3.
tutorial_logs() {
    tutorial_log 42.72 9202412724 38404339752 2121045751 992217145 1979027672 68018035 930209535 \
        1029438167 6101021 >naive.txt
    tutorial_log 19.39 9190021947 17384679496 3068419167 72674306 148265528 64436897 1117864 \
        1022563043 4760643 >inter.txt
}

# profile KEYS EVENT...: the header of a table of pmu-agg's.
profile() {
    local event
    printf '%s' "$1"
    for event in "${@:2}"; do
        printf '\tsamples(%s)\t%s' "$event" "$event"
    done
    echo
}

# sampled KEYS SAMPLES...: a row of such a table, with a period of 100,000.
sampled() {
    local samples
    printf '%s' "$1"
    for samples in "${@:2}"; do
        printf '\t%d\t%d' "$samples" $((samples * 100000))
    done
    echo
}

test_tutorial_counts() {
    tutorial_logs
    pmu-ratio --by file -M basic --digits 2 -f text naive.txt inter.txt >out
    assert_equal "$(squeezed | sed -n 4,12p)" "metric naive inter
IPC 0.24 0.53
Cache miss ratio 0.47 0.02
Cache miss rate (PTI) 107.82 7.91
LLC load miss ratio 0.03 0.43
LLC load miss rate (PTI) 7.39 7.01
dTLB load miss rate (PTI) 101.08 0.12
Branch mispredict ratio 0.01 <0.01
Branch mispredict rate (PTI) 0.66 0.52"
    pmu-ratio --by file -f latex --caption 'Rates' --label tab:rates naive.txt inter.txt >out
    assert_has out 'Cache miss rate (PTI) & 107.82'
    assert_has out '& 0.0047 '
    assert_has out '& 0.024'
    assert_has out '\label{tab:rates}'
}

test_tutorial_samples() {
    {
        profile v "${TUTORIAL_EVENTS[@]}"
        sampled naive 94553 406284 20995 9960 19839 699 9324 10234 81
        sampled inter 93969 184310 31020 734 1458 654 29 10268 54
        echo '# end'
    } >samples.tsv
    pmu-ratio --by v -M basic --digits 2 -f text -F metric,naive,inter samples.tsv >out
    assert_equal "$(squeezed | sed -nE '4,12 { s/ (\[[^]]*]|± [^ ]*)//g; p }')" "metric naive inter
IPC 0.23 0.51
Cache miss ratio 0.47 0.02
Cache miss rate (PTI) 105.34 7.81
LLC load miss ratio 0.04 0.45
LLC load miss rate (PTI) 7.39 6.96
dTLB load miss rate (PTI) 98.61 0.31
Branch mispredict ratio 0.01 0.01
Branch mispredict rate (PTI) 0.86 0.57"
}

test_tutorial_overheads() {
    printf '%s\n' program,mode,elapsed naive,counted,42.72 naive,sampled,45.25 \
        inter,counted,19.39 inter,sampled,20.17 >times.csv
    pmu-ratio --by mode --baseline counted times.csv >out
    assert_near "$(cell out change program=naive mode=sampled)" 1.0592 0.00005
    assert_near "$(cell out change program=inter mode=sampled)" 1.0402 0.00005
}

test_modifiers_count() {
    log 1.0 cycles:u=100 instructions:u=200 >log.txt
    pmu-ratio -M ipc log.txt >out
    assert_equal "$(value ipc) $(cell out note)" "2 user mode only"
    log 1.0 cycles:k=100 instructions:u=200 >log.txt
    assert_fails 1 'ipc: lacks' pmu-ratio -M ipc log.txt
    assert_fails 1 'kernel_utilization: lacks' pmu-ratio -M kernel_utilization log.txt
    log 1.0 cycles:k=100 instructions:k=50 cycles:u=300 instructions:u=600 >log.txt
    pmu-ratio -M ipc,kernel_utilization log.txt >out
    assert_equal "$(value ipc:k) $(value ipc:u) $(value kernel_utilization)" "0.5 2 0.25"
}

test_an_event_of_one_mode_has_its_row_by_default() {
    log 1.0 cycles=400 cycles:u=300 >log.txt
    pmu-ratio log.txt >out
    assert_equal "$(value clks) $(value clks:u)" "400 300"
}

test_cores_of_a_hybrid_have_their_own_rows() {
    log 1.0 cpu_core/cycles/=100 cpu_atom/cycles/=400 cpu_core/instructions/=300 \
        cpu_atom/instructions/=200 >log.txt
    pmu-ratio -M ipc log.txt >out
    assert_equal "$(value ipc pmu=cpu_core) $(value ipc pmu=cpu_atom)" "3 0.5"
    log 1.0 cpu_core/cycles/=100 cpu_atom/instructions/=200 >log.txt
    assert_fails 1 'ipc: lacks' pmu-ratio -M ipc log.txt
}

test_an_event_comes_from_the_formulas_own_group() {
    printf '%s\n' 100,,cycles,5,50.00,, 200,,instructions,5,50.00,, 300,,cycles,4,40.00,, \
        30,,branches,4,40.00,, >log.csv
    pmu-ratio -M ipc,cycles -m b=branches/cycles -m 'c=cycles*instructions/branches' log.csv >out 2>err
    assert_equal "$(value ipc) $(value b) $(value cycles)" "2 0.1 200"
    assert_near "$(value c)" 1333.33 0.01
    assert_has out 'multiplexed: counted 50% of the time'
    assert_has err 'multiplexed'
}

test_missing_is_never_zero() {
    log 1.0 'branches=<not supported>' branch-misses=5 cycles=0 instructions=7 >log.txt
    pmu-ratio -M branch_miss_ratio,ipc,cache_miss_pti log.txt >out 2>err
    assert_equal "$(cell out value | tr -d '\n')" ""
    assert_equal "$(cell out note metric=branch_miss_ratio)" "lacks branches (not supported)"
    assert_has out 'a divisor is zero'
    assert_has err 'cache_miss_pti: lacks cache-misses'
    assert_fails 1 'lacks branches (not supported)' pmu-ratio -M branch_miss_ratio log.txt
    pmu-ratio -M ipc -f text log.txt >out
    assert_has out 'n/a'
    run pmu-ratio -M basic --strict log.txt
    assert_status 3
}

test_a_sum_with_gaps_has_no_value() {
    printf '%s\n' sym,cycles,instructions f,100,200 g,,500 >table.csv
    pmu-ratio -M ipc -s '' table.csv >out 2>err
    assert_equal "$(value ipc)" ''
    assert_has err 'ipc: some intervals, CPUs or rows lack cycles'
}

test_a_small_value_never_reads_as_zero() {
    log 1 cycles=500 instructions=5 | pmu-ratio -M ipc --digits 0 -f text >out
    assert_has out '<1'
}

test_runs_give_means_and_intervals() {
    for faults in 1057 2057 3057; do
        log 1.0 page-faults=$faults cycles=$((faults * faults)) instructions=1000000
    done >log.txt
    pmu-ratio -M page-faults,ipc log.txt >out
    assert_equal "$(value page-faults) $(cell out n metric=page-faults)" "2057 3"
    assert_near "$(cell out hi metric=page-faults)" 6881.932 0.001 # 2057 * exp(4.303 * 577.4 / 2057)
    assert_near "$(value ipc)" 0.204168 0.000001 # the ratio of totals
    pmu-ratio -M page-faults --ci 80 -f text log.txt >out
    assert_equal "$(squeezed | sed -n 4p)" 'page-faults 2,057 [1,212, 3,492]'
}

test_pooled_runs_that_differ_are_noted() {
    local size
    for size in 1 2; do
        log 1.0 cycles=100 | pmu-cat --tag size=$size --tag v=a
    done >runs.pmu
    pmu-ratio --by v -s '' runs.pmu >out
    assert_equal "$(note out pooled_runs_differ_in)" size
    pmu-ratio --by v -s size runs.pmu >out
    assert_lacks out pooled
    assert_fails 1 "the v 'b'" pmu-ratio --where v=b runs.pmu
}

test_folded_stacks_have_no_interval() {
    printf '%s\n' 'main;f 700' 'main;g 300' >stacks.folded
    pmu-ratio -s sym stacks.folded >out 2>err
    assert_equal "$(cell out value sym=f),$(cell out lo sym=f)" 700,
}

test_events_from_different_runs() {
    { log 1.0 cycles=100 && log 1.0 instructions=250 && log 1.0 instructions=350; } >log.txt
    pmu-ratio -M ipc log.txt >out
    assert_equal "$(value ipc) $(cell out note)" "3 its events are from different runs"
    log 1.0 cycles=100 instructions=50 >>log.txt
    pmu-ratio -M ipc log.txt >out
    assert_equal "$(value ipc) $(cell out note)" "0.5 runs that lack its events are left out"
}

test_units_of_time_are_converted() {
    echo '1500.00,msec,task-clock,1,100.00,,' >a.csv
    echo '2500000000,ns,task-clock,1,100.00,,' >b.csv
    pmu-ratio -M task-clock a.csv b.csv >out
    assert_near "$(value task-clock)" 2000 1e-9
    assert_equal "$(cell out unit)" msec
}

test_failed_runs_stay_out() {
    pmu-rec --stat -e page-faults -- true >good.pmu 2>err || skip "counting is not allowed"
    pmu-rec --stat -e page-faults -- false >bad.pmu 2>err || true
    pmu-ratio -s '' -M page-faults good.pmu bad.pmu >out 2>err
    assert_equal "$(cell out n)" 1
    assert_has err '1 run is left out'
    pmu-ratio -M page-faults --where exit=1 good.pmu bad.pmu >out
    assert_equal "$(cell out n)" 1
    assert_fails 1 'failed in every run' pmu-ratio bad.pmu
}

test_a_variant_that_only_crashes_trips_the_gate() {
    printf '%s\n' 'run v=old b=x exit=0' 'main n=100' 'run v=new b=x exit=139' 'main n=5' \
        'run v=old b=y exit=0' 'main n=100' 'run v=new b=y exit=0' 'main n=100' |
        make-profile >runs.pmu
    pmu-agg -s v,b,sym runs.pmu >runs.tsv
    pmu-agg -s v,b,exit,sym -f csv runs.pmu >runs.csv
    local input keys
    for input in runs.pmu runs.tsv runs.csv; do
        for keys in b,sym b; do
            run pmu-ratio -s $keys -M cycles --by v --baseline old --fail-above cycles=10 $input
            assert_status 3
            assert_equal "$(grep gate: err)" 'pmu-ratio: gate: every run of v=new failed in x'
            assert_equal "$(value cycles b=x v=new)/$(cell out n b=x v=new)" /0
            assert_equal "$(cell out change b=y v=new)" 1
        done
    done
    # The only other variant, or the baseline itself.
    run pmu-ratio --where b=x --by v --baseline old --fail-below cycles=10 -f text runs.pmu
    assert_status 3
    assert_has out 'every run failed'
    run pmu-ratio --where b=x --by v --baseline new --fail-above cycles=10 runs.pmu
    assert_status 3
}

test_a_variant_that_sometimes_crashes_trips_the_gate() {
    printf '%s\n' 'run v=old exit=0' 'main n=100' 'run v=new exit=134' 'main n=5' \
        'run v=new exit=0' 'main n=100' | make-profile >runs.pmu
    run pmu-ratio --by v --baseline old --fail-above cycles=10 runs.pmu
    assert_status 3
    assert_has err 'gate: some runs of v=new failed'
    assert_has err 'failed, as in v=new; --where exit=134 takes'
    assert_equal "$(cell out change v=new metric=cycles)" 1
    pmu-ratio --where exit=0 --by v --baseline old --fail-above cycles=10 runs.pmu >out
    # That the baseline crashed once is no fault of the other.
    pmu-ratio --by v --baseline new --fail-above cycles=10 runs.pmu >out 2>err
}

test_gates() {
    printf '%s\n' v,elapsed old,{1.00,1.02,0.98} slow,{1.20,1.22,1.18} noisy,{0.8,1.2,1.6} >times.csv
    local gate=(pmu-ratio --by v --baseline old times.csv)
    run "${gate[@]}" --fail-above elapsed=10
    assert_status 3
    assert_has err 'elapsed of v=slow changed by +20.0%'
    assert_lacks err noisy
    assert_equal "$(cell out note v=slow), $(cell out note v=noisy)" "beyond noise, within noise"
    "${gate[@]}" --fail-above elapsed=18 --fail-below elapsed=1 >out

    log 1.0 page-faults=100 >old.txt
    log 1.0 page-faults=90 >new.txt
    gate=(pmu-ratio --by file --baseline old old.txt new.txt)
    "${gate[@]}" --fail-below page-faults=10 >out
    run "${gate[@]}" --fail-below page-faults=9.9
    assert_status 3
    assert_fails 2 "not in the report" "${gate[@]}" --fail-above ipc=1
    assert_fails 2 'no run has file=older' "${gate[@]}" --baseline older
    assert_fails 2 '--baseline' pmu-ratio --fail-above ipc=1 old.txt

    log 1.0 {cycles,instructions}:k=100 cycles:u=300 instructions:u=600 >old.txt
    log 1.0 {cycles,instructions}:k=100 cycles:u=300 instructions:u=300 >new.txt
    run "${gate[@]}" -M ipc --fail-below ipc=5
    assert_status 3
    assert_has err 'ipc:u of file=new'
}

test_equal_runs_are_within_noise() {
    printf '%s\n' v,x old,0.1{,,} new,0.1{,,,,,,} >table.csv
    pmu-ratio --by v --baseline old table.csv >out
    assert_equal "$(cell out note v=new)" "within noise"
}

test_a_gate_heeds_the_spread_that_perf_printed() {
    local pair
    for pair in old=1.0 new=1.1; do
        printf '%s\n' " Performance counter stats for 'app' (5 runs):" '' '  100  page-faults' '' \
            "  ${pair#*=} +- 0.1 seconds time elapsed  ( +- 10.00% )" >"${pair%=*}.txt"
    done
    pmu-ratio --by file --baseline old --fail-above elapsed=5 -M elapsed old.txt new.txt >out
    assert_near "$(cell out hi file=old)" 1.32002 0.00001
    assert_equal "$(cell out n file=old)" 5
}

test_columns_of_a_profile_are_0_in_a_run_without_the_row() {
    printf 'app 1 1.%d: 100 cycles: 1000 %s (/a)\n' 1 f 2 f 3 g >a.txt
    printf 'app 1 1.%d: 100 cycles: 2000 %s (/a)\n' 1 g >b.txt
    pmu-ratio -s sym -m 'n={samples(cycles)}' a.txt b.txt >out
    assert_equal "$(value n sym=f),$(value n sym=g)" 1,1
    pmu-agg -s run,sym --children a.txt b.txt >table.tsv 2>warnings
    pmu-ratio -s sym -m 'n={samples(cycles)}' -m 'all={children(cycles)}' table.tsv >out
    assert_equal "$(value n sym=f),$(value all sym=f)" 1,100
}

test_a_clock_has_one_unit_however_it_was_measured() {
    printf 'app 1 1.%d: 1000000 task-clock: 1000 f (/a)\n' 1 2 >sampled.txt
    log 1 'msec task-clock=2.00' >counted.txt
    log 1 'ns task-clock:u=2000000' >user.txt
    pmu-ratio --by file -M task-clock counted.txt user.txt >out
    assert_equal "$(cell out unit | uniq)" msec
    assert_near "$(value task-clock file=user)" 2 0.000001
    pmu-ratio --by file --baseline counted -M task-clock counted.txt sampled.txt >out
    assert_near "$(cell out change file=sampled)" 1 0.000001
    pmu-ratio -M task-clock counted.txt sampled.txt >out
    assert_equal "$(cell out n) $(cell out unit)" "2 ns"
}

test_slices_of_several_runs_are_in_order_of_time() {
    printf 'app 1 %s: 100 cycles: 1000 f (/a)\n' 1.0 3.5 >a.txt
    printf 'app 1 %s: 100 cycles: 1000 f (/a)\n' 1.0 2.5 >b.txt
    pmu-ratio --interval 1s -M cycles a.txt b.txt >out
    assert_equal "$(cell out time | xargs)" "0 1 2"
}

test_a_place_is_taken_apart() {
    printf '%s,%d,,cycles,1000,100.00,,\n' S3Upload-13 100 main-12 200 >threads.csv
    pmu-ratio -s comm -M cycles threads.csv >out
    assert_equal "$(value cycles comm=S3Upload)" 100
    assert_fails 2 "not split by 'socket'" pmu-ratio -s socket threads.csv
    printf 'S0-D0-C1,2,%d,,cycles,%s,1000,100.00,,\n' 100 web-1 200 db-2 >cgroups.csv
    pmu-ratio -s socket,core -M cycles cgroups.csv >out
    assert_equal "$(value cycles socket=0 core=S0-D0-C1)" 300
    printf 'N0,2,100,,cycles,web-1,1000,100.00,,\n' >node.csv
    assert_fails 2 "not split by 'tid'" pmu-ratio -s tid node.csv
}

test_variants_of_a_profile_are_in_the_order_of_their_runs() {
    printf 'app 1 1.0: 100 cycles: 1000 f (/a)\n' >light.txt
    printf 'app 1 1.0: 900 cycles: 1000 f (/a)\n' >heavy.txt
    pmu-agg -s file,run,sym light.txt heavy.txt | pmu-ratio -s sym --by file -M cycles >out
    assert_equal "$(cell out file | xargs)" "light heavy"
}

test_few_samples() {
    {
        profile sym cycles instructions
        sampled hot 4000 8000
        sampled cold 7 7
        sampled stalled 50 0
        echo '# end'
    } >samples.tsv
    pmu-ratio -M ipc -f text samples.tsv >out
    assert_equal "$(squeezed | sed -n 4,6p)" "hot 2.000 [1.926, 2.077]
cold 1.000 [0.351, 2.851]
stalled 0.000 [0.000, 0.074]"
    assert_has out 'of sampling error alone'
    pmu-ratio -M ipc --min-samples 10 samples.tsv >out
    assert_equal "$(value ipc sym=hot),$(value ipc sym=cold)" 2,
    pmu-ratio -M ipc -s '' samples.tsv >out
    assert_near "$(value ipc)" 1.973626 0.000001
    pmu-ratio -M ipc,cpi --sort-by ipc:asc --top 1 samples.tsv >out
    assert_equal "$(cell out sym | uniq) $(note out rows_cut)" "stalled 2"
    pmu-ratio -M ipc --percent-limit 1 samples.tsv >out
    assert_equal "$(cell out sym | xargs)" "hot stalled"
}

test_functions_are_compared_by_name_and_absolutely() {
    local run
    {
        profile $'v\trun\tsym' cycles
        for run in 1 2 3; do
            sampled $'old\t'$run$'\tf' $((1000 + run))
            sampled $'old\t'$run$'\tg' 30
            sampled $'new\t'$((run + 3))$'\tf' $((500 + run))
        done
        sampled $'new\t4\tg' 30
        echo '# end'
    } >samples.tsv
    pmu-ratio -M cycles --by v --baseline old samples.tsv >out
    assert_near "$(cell out change sym=f v=new)" 0.501 0.0001
    assert_equal "$(value cycles sym=g v=new) $(cell out n sym=g v=new)" "1000000 3"
}

test_samples_of_a_recording() {
    need cc
    cc -O1 -g -pthread "$PROGRAMS/busy.c" -o busy
    pmu-rec -e cpu-clock -r 2 -- ./busy 100 >run.pmu 2>err || skip "sampling is not allowed"
    pmu-ratio -s sym -M cpu-clock run.pmu >direct 2>err
    assert_equal "$(cell direct sym | head -n 2 | xargs)" "heavy light"
    pmu-sym run.pmu 2>err | pmu-agg -s sym 2>err | pmu-ratio -M cpu-clock >piped 2>err
    assert_equal "$(cell piped value sym=heavy) $(cell piped n sym=heavy)" "$(cell direct value sym=heavy) 2"
    grep -q '^# sampled_pct_of_count(cpu-clock' direct
    pmu-ratio --interval 20ms --where run=1 -M elapsed run.pmu >out 2>err
    assert_equal "$(value elapsed | sort -g | tail -n 1)" 0.02
}

test_a_slice_has_its_own_time() {
    {
        profile $'run\ttime' cycles
        sampled $'1\t0' 10
        sampled $'2\t0' 10
        sampled $'2\t0.5' 30
        printf '# %s\n' 'interval: 500000000 ns' 'runs: 2' \
            'run_group(1): runs=1 elapsed_ns=500000000 tag=run=1 event=cycles' \
            'run_group(2): runs=1 elapsed_ns=750000000 tag=run=2 event=cycles' end
    } >slices.tsv
    pmu-ratio -s time -m hz=cycles/elapsed slices.tsv >out
    assert_equal "$(value hz time=0) $(value hz time=0.5)" "2000000 12000000"
    cut -f 2- slices.tsv | pmu-ratio -m hz=cycles/elapsed >out
    assert_equal "$(value hz time=0) $(value hz time=0.5)" "2000000 12000000"
}

test_intervals_and_cpus_of_a_log() {
    printf '%s,%s,%s,,%s,1,100.00,,\n' 1.0 CPU0 10 cycles 1.0 CPU1 30 cycles 1.5 CPU0 20 cycles \
        1.5 CPU1 40 cycles >log.csv
    pmu-ratio -s time -m hz=cycles/elapsed log.csv >out
    assert_equal "$(value hz time=1) $(value hz time=1.5)" "40 120"
    pmu-ratio --interval 100ms log.csv >out 2>err
    assert_has err 'longer than --interval'
    pmu-ratio -s cpu -M cycles log.csv >out
    assert_equal "$(value cycles cpu=1)" 70
    assert_fails 2 "not split by 'sym'" pmu-ratio -s sym log.csv
    assert_fails 2 "did you mean 'file'" pmu-ratio --by fiel log.csv
}

test_cores_of_a_log_add_up_by_socket() {
    printf '%s,,cycles,1000,100.00,,\n' S0-D0-C0,2,100 S0-D0-C1,2,50 S1-D0-C0,2,7 >log.csv
    pmu-ratio -M cycles -s socket log.csv >out
    assert_equal "$(value cycles socket=0) $(value cycles socket=1)" '150 7'
    pmu-ratio -M cycles -s place log.csv >out
    assert_equal "$(value cycles place=S0-D0-C1)" 50
    pmu-cat -f tsv -F place,cpus,running_ns,enabled_ns log.csv >out
    assert_equal "$(sed -n 3p out)" $'S0-D0-C1\t2\t1000\t'
}

test_events_with_their_own_periods_are_recognised() {
    printf 'app 1 1.%s: %s %s: 401000 main (/app)\n' 0 1000 cycles/period=1000/u \
        1 2500 instructions/period=2500/u 2 700 instructions/cmask=2,period=700/u >script.txt
    pmu-ratio -M ipc script.txt >out
    assert_equal "$(cell out value)" 2.5
    pmu-agg -s sym script.txt | pmu-ratio -M ipc --model skylake >out
    assert_equal "$(cell out value)" 2.5
    log 1 r010e/period=9/=300 cycles/freq=9/=100 >log.txt
    pmu-ratio -M uops_issued_per_cycle --model skylake log.txt >out
    assert_equal "$(cell out value)" 3
}

test_a_caret_is_refused_except_in_vendors_files() {
    log 1 cycles=3000000 >log.txt
    assert_fails 2 'pow(A, B)' pmu-ratio -m 'm=cycles/10^6' log.txt
    assert_has err 'column 12'
    printf 'a = 1\nm = (cycles ^ 2)\n' >own.metrics
    assert_fails 1 'pow(A, B)' pmu-ratio --metric-file own.metrics -M m log.txt
    pmu-ratio -m 'm=cycles/pow(10,6)' log.txt >out
    assert_equal "$(value m)" 3
    echo '[{"MetricName": "m", "MetricExpr": "(cycles ^ 0) + 2 * (cycles ^ 6)"}]' >vendor.json
    pmu-ratio --metric-file vendor.json -M m log.txt >out
    assert_equal "$(value m)" 1
}

test_comparisons_and_choices_are_computed_and_explained() {
    log 1 cycles=100 >log.txt
    pmu-ratio -m 'a=cycles<=100' -m 'b=cycles==100' -m 'c=cycles!=100' -m 'd=!1 != !2' -m 'e=log(cycles)' \
        log.txt >out
    assert_equal "$(value a) $(value b) $(value c) $(value d)" '1 1 0 0'
    assert_near "$(value e)" 4.60517 0.00001
    pmu-ratio --explain -m 'f=-cycles if cycles>200 else max(1,cycles)' log.txt >out
    assert_has out '= -100 if 100 > 200 else max(1, 100)'
}

test_a_gate_on_zero_or_missing_values_does_not_pass_silently() {
    local gate=(pmu-ratio --by v --baseline a -M x --fail-above x=5)
    assert_fails 3 'is 5, from 0' "${gate[@]}" <<<$'v,x\na,0\nb,5'
    assert_fails 1 'nothing to judge' "${gate[@]}" <<<$'v,x\na,1\nb,'
    assert_fails 3 'x of v=b is missing' "${gate[@]}" <<<$'v,x\na,1\nb,\nc,1'
    assert_fails 3 'x of q in v=b is missing' "${gate[@]}" <<<$'v,bench,x\na,p,1\na,q,1\nb,p,1'
    assert_fails 0 'passes over 1 missing value' "${gate[@]}" <<<$'v,bench,x\na,p,1\nb,q,1\nb,p,1'
    assert_fails 1 "same 'date'; --repeats" "${gate[@]}" <<<$'v,date,x\na,mon,1\na,tue,1\nb,wed,1'
}

test_mistakes_are_pointed_at() {
    log 1.0 cache-misses=5 instructions=1000 >log.txt
    assert_fails 2 "column 7: expected a number, a name or '(' at '* 2'" pmu-ratio -m 'x=1 + * 2' log.txt
    assert_fails 2 "column 7: expected an operator or ')' at the end" pmu-ratio -m 'x=(1+2' log.txt
    assert_fails 2 "did you mean 'max'" pmu-ratio -m 'x=mxa(1,2)' log.txt
    assert_fails 1 'write {cache-misses} in braces' pmu-ratio -m x=cache-misses/instructions log.txt
    assert_fails 1 "did you mean 'instructions'" pmu-ratio -m x=1/instrucions log.txt
    assert_fails 2 "did you mean 'ipc'" pmu-ratio -M icp log.txt
    assert_fails 1 'defined in terms of itself' pmu-ratio -m a=b+1 -m b=a+1 log.txt
    printf 'a = 1\nb = 2 +\n    3 4\n' >bad.metrics
    assert_fails 1 'bad.metrics: line 3, column 7: expected an operator' pmu-ratio --metric-file bad.metrics log.txt
    assert_fails 1 'none.metrics' pmu-ratio --metric-file none.metrics log.txt
}

test_a_users_file() {
    cat >my.metrics <<'END'
# A comment.
cpu mine
    cpuid: MyVendor-1-02
[mine]
event WIDGETS.ALL = r1234
let scale = #size * 2 # and another
per_item = WIDGETS.ALL / scale
    label: Widgets per item
    unit: w
    group: mine
END
    log 1.0 r1234=600 | pmu-cat --tag size=100 >run.pmu
    pmu-ratio --metric-file my.metrics --model MyVendor,1,2 -M mine -f md run.pmu >out
    assert_has out '| Widgets per item (w) |     3 |'
    pmu-ratio --metric-file my.metrics --model mine -M per_item --set size=3 --explain run.pmu >out
    assert_has out '= 600 / 6'
    assert_has out 'scale = #size * 2'
    assert_equal "$(pmu-ratio --metric-file my.metrics --model mine -M mine --print-events)" \
        'cpu/config=0x1234,name=WIDGETS.ALL/'
}

test_a_key_serves_as_a_constant() {
    printf '%s\n' size,cycles 10,500 10,700 20,4000 >sweep.csv
    pmu-ratio -m per_item=cycles/size sweep.csv >out
    assert_equal "$(value per_item size=10) $(value per_item size=20)" "60 200"
}

test_perfs_json() {
    cat >perf.json <<'END'
[{"MetricName": "share", "MetricExpr": "cpu@event\\=0x3c\\,cmask\\=1@ / cache\\-misses", "ScaleUnit": "100%"},
 {"MetricName": "rest", "MetricExpr": "(1 - share) / duration_time if #SMT_on else 0"}]
END
    log 2.0 cpu/event=0x3c,cmask=1/=10 cache-misses=40 >log.txt
    pmu-ratio --metric-file perf.json -M share,rest --set smt_on=1 log.txt >out
    assert_equal "$(value share) $(cell out unit metric=share) $(value rest)" "25 % 0.375"
    assert_fails 1 'give --set SMT_on=VALUE' pmu-ratio --metric-file perf.json -M rest log.txt
}

test_intels_json() {
    cat >intel.json <<'END'
{"Metrics": [
  {"MetricName": "wait", "Formula": "a * b if b > = 0 else 0",
   "Events": [{"Name": "LOADS.SLOW", "Alias": "a"}, {"Name": "LOADS.SLOW:R", "Alias": "b"}]},
  {"MetricName": "awake", "Formula": "1 / a[0]", "Events": [{"Name": "UNC_TICKS", "Alias": "a"}]}]}
END
    log 1.0 loads.slow=10 loads.slow:R=3 unc_ticks=5 >log.txt
    pmu-ratio --metric-file intel.json -M wait,awake log.txt >out 2>err
    assert_equal "$(value wait),$(value awake)" 30,
    assert_has err 'awake: reads one uncore unit'
}

test_a_chart_speaks_only_of_error_bars_that_it_has() {
    local retiring
    for retiring in 100 110; do
        log 1.0 slots=1000 topdown-{retiring=$retiring,bad-spec=50,fe-bound=150,be-bound=700}
    done >log.txt
    pmu-ratio -M TopdownL1 -f svg log.txt >out
    assert_lacks out 'Error bars'
    pmu-ratio -M tma_retiring -f svg log.txt >out
    assert_has out 'Error bars'
}

test_names_stay_text() {
    printf '%s\n' sym,cycles,instructions '"std::map<K,V>::operator[]",1,2' 'a_b,1,3' '50%&,1,4' >names.csv
    pmu-ratio -M ipc -f latex names.csv >out
    assert_has out 'a\_b'
    assert_has out '50\%\&'
    pmu-ratio -M ipc -f svg names.csv >out
    assert_has out 'std::map&lt;K,V&gt;::'
    pmu-ratio -M ipc,cpi --transpose -f text names.csv >out
    assert_equal "$(squeezed | sed -n 4,5p)" 'metric std::map<K,V>::operator[] a_b 50%&
IPC 2.00 3.00 4.00'
}

test_lists() {
    pmu-ratio --list >out
    assert_equal "$(cell out formula metric=ipc)" 'instructions / cycles'
    pmu-ratio --list -M tma --model neoverse-n1 >out
    assert_equal "$(cell out metric | xargs)" 'tma_frontend_bound tma_backend_bound'
    pmu-ratio --list-models >out
    assert_has out sapphirerapids
}

run_tests
