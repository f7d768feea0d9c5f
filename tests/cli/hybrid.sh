#!/usr/bin/env bash
# Hybrid CPUs. Most tests are of a program that ran 10% on a large core and 90% on a small one.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
. "$(dirname "$0")/../support/profiles.sh"
# shellcheck source=tests/support/ratio.sh
. "$(dirname "$0")/../support/ratio.sh"
# shellcheck source=tests/support/sysfs.sh
. "$(dirname "$0")/../support/sysfs.sh"

# ---- Samples ----

# samples LARGE SMALL [LINE]...: a recording of those two core types.
samples() {
    profile "event $1/cycles/u" "event $2/cycles/u" 'code brief 90c3' 'code long 90c3' \
        "main;brief n=100 period=100000 event=$1/cycles/u" \
        "main;long n=930 period=100000 event=$2/cycles/u" "${@:3}"
}

test_people_see_one_profile() {
    local types
    for types in 'cpu_core cpu_atom' 'armv8_cortex_a76 armv8_cortex_a55'; do
        samples "${types% *}" "${types#* }"
        pmu-agg -s sym --top 1 -f text p.pmu >out 2>err
        assert_equal "$(squeezed | grep -c 'long.*90\.29\|90\.29.*long')$(cat err)" 1
        assert_has out "${types% *} 10%, ${types#* } 90% of cycles:u"
        assert_equal "$(pmu-agg -s sym -f folded p.pmu 2>&1 | sort | xargs)" \
            'main;brief 10000000 main;long 93000000'
    done
    pmu-agg -g -f text p.pmu >out
    assert_equal "$(grep -o 'long\|brief' out | xargs)" 'long brief'
    assert_has out 90.29
    pmu-agg --annotate --functions 1 -f text p.pmu >out 2>err
    assert_equal "$(grep -o 'long\|brief' out | sort -u)" long
    assert_has out 90.29
    pmu-agg -f svg p.pmu >out
    assert_equal "$(grep -c '<title>main' out)" 1
}

test_programs_keep_a_column_for_each_type_in_the_same_order() {
    samples cpu_core cpu_atom
    assert_equal "$(agg -s sym --top 1 -F sym,samples p.pmu)" 'long 0 930'
    assert_has table 'samples(cpu_atom/cycles/u)'
    pmu-agg -g p.pmu >out
    assert_equal "$(cell out sym | xargs)" 'main long brief'
    pmu-agg --annotate --functions 1 p.pmu >out 2>err
    assert_equal "$(cell out sym | sort -u)" long
    cat p.pmu p.pmu | pmu-ratio -s sym --top 1 >out 2>err
    assert_equal "$(cell out sym | sort -u) $(cell out pmu | xargs)" 'long cpu_core cpu_atom'
}

test_rows_are_sorted_by_all_types_together() {
    local column
    samples cpu_core cpu_atom
    for column in samples pct cycles:u 'samples(cycles:u)'; do
        assert_equal "$column $(agg -s sym --sort-by "$column" -F sym p.pmu)" "$column long|brief"
    done
    assert_equal "$(agg -s sym --sort-by samples:asc -F sym p.pmu)" 'brief|long'
    assert_equal "$(agg -s sym --sort-by 'samples(cpu_core/cycles/u)' -F sym p.pmu)" 'brief|long'
}

test_the_types_can_be_split() {
    samples cpu_core cpu_atom
    pmu-agg -s pmu -f text p.pmu >out
    assert_equal "$(squeezed | grep -c '90\.29.*cpu_atom\|cpu_atom.*90\.29')" 1
    assert_equal "$(pmu-agg -s sym -e cpu_core/cycles/ -f folded p.pmu)" 'main;brief 10000000'
    assert_equal "$(pmu-agg -s sym -e cycles:u -f folded p.pmu | wc -l)" 2
    pmu-agg -s sym -F 'sym,samples(cpu_core/cycles/u)' -f text p.pmu >out
    assert_lacks out 930
    profile 'f event=cpu_core/cycles:Pu/' 'g event=cpu_atom/cycles:Pu/'
    assert_equal "$(agg -s sym -e cpu_atom/cycles/ -F sym p.pmu)" g
}

test_parts_merge_and_are_then_one_profile() {
    samples cpu_core cpu_atom
    pmu-agg -s sym --children p.pmu >part.tsv
    pmu-agg -s sym --children p.pmu -o part.pmu
    assert_equal "$(agg -s sym -F sym,samples part.tsv part.pmu p.pmu)" 'long 0 2790|brief 300 0'
    pmu-agg --children -F sym,cycles:u,children -f md part.tsv part.pmu >out
    assert_equal "$(grep -o 'main\|long\|brief' out | xargs)" 'main long brief'
    assert_has out 206.0
    assert_has out 'atom 90% of cycles:u'
    pmu-ratio -M cycles:u -f text part.tsv part.pmu >out
    assert_lacks out 'n/a'
    assert_has out 'Core types are added up'
}

test_an_event_that_is_also_there_without_a_type_does_not_count_twice() {
    profile 'f n=3 event=cycles' 'f n=3 event=armv8_pmuv3_0/cycles/'
    pmu-agg -f text -F sym,samples p.pmu >out
    assert_has <(squeezed) 'f 3 3'
}

test_perfs_name_gains_the_core_type_of_the_attr() {
    make-perf-data hybrid-samples | pmu-cat -f tsv -F event >out 2>err
    assert_equal "$(cell out event)" cpu_core/cycles:P/
}

test_pprof_has_one_event_and_a_label() {
    samples cpu_core cpu_atom
    pmu-cat -f pprof p.pmu | gzip -dcf >out
    assert_equal "$(grep -ac 'cpu_core/' out || true) $(grep -ao 'cpu_atom' out | head -1)" '0 cpu_atom'
}

test_branch_stacks_are_pooled_without_a_warning() {
    local type
    for type in cpu_core cpu_atom cpu_atom; do
        echo "app 7 1.000000: 1000 $type/cycles/u: 401000 0x401020/0x401000/P/-/-/5 0x401020/0x401000/P/-/-/5"
    done >dump
    pmu-lbr --edges dump >out 2>err
    assert_lacks err 'several events'
    assert_equal "$(cell out count)" 6
    pmu-lbr --edges -s pmu dump >out 2>err
    assert_equal "$(cell out count pmu=cpu_atom) $(cell out count pmu=cpu_core)" '4 2'
}

test_formulas_on_samples_never_mix_the_types() {
    local both=('main;long n=930 period=200000 event=cpu_atom/instructions/u'
        'main;brief n=100 period=300000 event=cpu_core/instructions/u')
    samples cpu_core cpu_atom "${both[@]}"
    pmu-ratio -M ipc --digits 3 -f text p.pmu >out
    assert_has out 2.097
    pmu-ratio -M ipc --digits 3 -s pmu -f text p.pmu >out
    assert_has out 3.000
    samples cpu_core cpu_atom "${both[1]}"
    pmu-ratio -M ipc --digits 3 -f text p.pmu >out
    assert_has out 3.000
}

# ---- Counts ----

# text TARGET EVENT=COUNT@PERCENT...: perf stat's text.
text() {
    local row count
    printf " Performance counter stats for '%s':\n\n" "$1"
    for row in "${@:2}"; do
        count=${row##*=}
        printf '%20s      %s    (%s%%)\n' "${count%@*}" "${row%=*}" "${row#*@}"
    done
    printf '\n       1.000000000 seconds time elapsed\n\n'
}

# Each count of the input as VALUE:RUNNING_PCT:ELSEWHERE_PCT.
counts() {
    pmu-cat -f tsv -F value,running_pct,elsewhere_pct "$@" |
        awk -F '\t' 'NR > 1 && !/^#/ { printf "%s:%.0f:%.0f\n", $1, $2, $3 }' | xargs
}

test_time_on_another_type_is_no_multiplexing() {
    local expected='10000000:100:90 93000000:100:10' input
    text app cpu_core/cycles/=100000000@10.00 cpu_atom/cycles/=103333333@90.00 >log
    text app armv8_cortex_a76/cycles/=100000000@10.00 armv8_cortex_a55/cycles/=103333333@90.00 >arm
    printf '%s\n' 100000000,,cpu_core/cycles/,100000000,10.00,, \
        103333333,,cpu_atom/cycles/,900000000,90.00,, >log.csv
    make-perf-data hybrid-counts >stat.data
    pmu-cat log -o log.pmu
    pmu-cat log -o log.tsv
    for input in log arm log.csv stat.data log.pmu log.tsv; do
        assert_equal "$input $(counts "$input")" "$input $expected"
        pmu-ratio --strict -M cycles "$input" >out
        assert_equal "$(cell out value | xargs)$(cell out note | xargs)" '10000000 93000000'
    done
}

# old_recording VALUES RUNNING_PCTS: in version 1.0, of counters that ran for 10% and 90%.
old_recording() {
    printf '%s\n' 'PMU 1 0' "STRS 2 0\$cpu_core/cycles/,cpu_atom/cycles/" 'EVNT 2 0=1,2 1=1,1' \
        "CNTS 2 0=1,2 2=$1 4=14,14 6=1000,1000 7=100,900 8=$2 10=0xffffffff,0xffffffff" \
        'DONE 1 1=2' | spell-records
}

test_recordings_of_the_first_release_are_rescaled_once() {
    local ten=0x4024000000000000 ninety=0x4056800000000000 hundred=0x4059000000000000
    old_recording 100000000,103333333 $ten,$ninety >old.pmu
    assert_equal "$(counts old.pmu)" '10000000:100:90 93000000:100:10'
    old_recording 10000000,93000000 $hundred,$hundred >rewritten.pmu
    assert_equal "$(counts rewritten.pmu)" '10000000:100:0 93000000:100:0'
}

test_percentages_that_perf_has_cut_leave_no_gap() {
    printf '%s\n' 1000,,cpu_core/cycles/,9000000,0.00,, 1000,,cpu_atom/cycles/,991000000,99.00,, >log
    assert_equal "$(counts log)" '9:100:99 991:100:1'
    printf '%s\n' 1000.00,msec,task-clock,1000000000,100.00,, \
        1000,,cpu_core/cycles/,109000000,10.00,, >log
    assert_equal "$(counts -e cycles log)" 109:100:89
}

test_real_multiplexing_is_scaled_by_the_sum_of_the_running_times() {
    text app cpu_core/cycles/=100000000@5.00 cpu_atom/cycles/=103333333@45.00 >log
    assert_equal "$(counts log)" '10000000:50:90 93000000:50:10'
    pmu-ratio -M cycles log >out 2>err
    assert_has err 'counted 50% of the time'
    # The large core's events ran alike, so only the small one's took turns.
    text app cpu_core/{cycles,branches}/=1000@80.00 cpu_atom/cycles/=1000@10.00 \
        cpu_atom/branches/=1000@5.00 >log
    assert_equal "$(counts log)" '800:100:20 800:100:20 200:50:80 200:25:80'
}

test_many_events_that_ran_exactly_alike_took_no_turns() {
    text app cpu_core/r{1,2,3,4,5}0/=1000@80.00 cpu_atom/r{1,2,3,4}0/=1000@10.00 \
        cpu_atom/r50/=1000@9.00 >log
    assert_equal "$(counts -e r10 log)" '800:100:20 200:50:80'
}

test_whole_cpus_whose_running_times_happen_to_add_up_stay_as_printed() {
    printf '%s\n' 1000,,cpu_{core,atom}/r{1,2,3,4}0/,8000000000,50.00,, \
        1000,,cpu_{core,atom}/r50/,7900000000,49.00,, >log
    assert_equal "$(counts -e r10 log)" '1000:50:0 1000:50:0'
}

test_cores_that_are_all_alike_are_never_elsewhere() {
    printf '%s\n' 1000.00,msec,task-clock,1000000000,100.00,, \
        1000,,armv8_pmuv3_0/cycles/,490000000,50.00,, >log
    assert_equal "$(counts -e cycles log)" 1000:50:0
}

test_an_event_of_another_pmu_tells_nothing_of_a_types_time() {
    text app cpu_core/cycles/=1000@10.00 cpu_atom/cycles/=1000@90.00 \
        msr/tsc,cpu=cpu_atom/=1000@100.00 >log
    assert_equal "$(counts -e cycles log)" '100:100:90 900:100:10'
}

test_a_type_that_was_never_used_counted_nothing() {
    text app cpu_core/cycles/=100@100.00 'cpu_atom/cycles/=<not counted>@0.00' \
        cpu_core/instructions/=200@100.00 'cpu_atom/instructions/=<not counted>@0.00' >log
    assert_equal "$(counts -e cycles log)" '100:100:0 0:100:100'
    pmu-ratio --strict -M ipc log >out
    assert_equal "$(value ipc pmu=cpu_core) $(cell out note pmu=cpu_atom)" '2 nothing ran on cpu_atom'
    text app cpu_core/cycles/=100@10.00 'cpu_atom/cycles/=<not counted>@0.00' >log
    assert_equal "$(counts log)" '100:10:0 :0:0'
}

test_a_log_that_shows_too_little_stays_as_printed() {
    text 'system wide' cpu_core/cycles/=100@40.00 cpu_atom/cycles/=100@50.00 >whole
    text app cpu_core/cycles/=100@70.00 cpu_atom/cycles/=100@50.00 >over
    text app armv8_pmuv3_0/cycles/=100@50.00 >alike
    text app cpu_core/r{1,2,3,4,5}0/=100@50.00 >crowded
    assert_equal "$(counts whole over alike)" '100:40:0 100:50:0 100:70:0 100:50:0 100:50:0'
    assert_equal "$(counts -e r10 crowded)" 100:50:0
}

test_cycles_go_with_the_cpu_time_on_their_type() {
    printf '%s\n' 1000.00,msec,task-clock,1000000000,100.00,, \
        4000000000,,cpu_core/cycles/,100000000,10.00,, \
        2000000000,,cpu_atom/cycles/,900000000,90.00,, >task.csv
    printf '%s\n' 3000.00,msec,task-clock,3000000000,100.00,, \
        4000000000,,cpu_core/cycles/,1000000000,100.00,, \
        4000000000,,cpu_atom/cycles/,2000000000,100.00,, >cpus.csv
    for input in task.csv cpus.csv; do
        pmu-ratio -M f,g -m 'f=cycles/seconds({task-clock})/1e9' \
            -m 'g=({cpu_core/cycles/}+{cpu_atom/cycles/})/1e8' "$input" >out
        assert_near "$(value f pmu=cpu_core)" 4 0.0001
        assert_near "$(value f pmu=cpu_atom)" 2 0.0001
        value g >>sums
    done
    assert_equal "$(xargs <sums)" '22 80'
}

test_the_type_may_follow_the_name() {
    local types
    for types in 'cpu_core cpu_atom' 'armv8_cortex_a76 armv8_cortex_a55'; do
        text app {cycles,instructions}" [${types% *}]=100@10.00" \
            "cycles [${types#* }]=100@90.00" "instructions [${types#* }]=200@90.00" >log
        pmu-ratio --strict -M ipc,cycles log >out
        assert_equal "$(value ipc | xargs) $(value cycles | xargs)" '1 2 10 90'
    done
}

test_a_metric_of_one_type_says_what_it_covers() {
    text app cpu_core/fp_arith_inst_retired.{scalar_double,{128,256}b_packed_double}/=1000@10.00 >log
    pmu-ratio -M flops_dp --model alderlake log >out 2>err
    assert_equal "$(value flops_dp)" 700
    assert_has out 'covers 10% of the run'
    assert_has err 'covers only part of the run'
    assert_lacks err multiplexed
}

test_the_recorder_times_each_type_where_events_may_take_turns() {
    make_alderlake sys
    local events
    events=$(printf '%s,' cpu_core/event=0x{10,20,30,40}/)
    pmu-rec --sysfs sys --dry-run --stat -e "${events%,}" -- true >out
    assert_lacks out task-clock
    pmu-rec --sysfs sys --dry-run --stat -e "${events}cpu_core/cycles/" -- true >out
    assert_has out task-clock/cpu=cpu_core/
    assert_lacks out cpu_atom
}

run_tests
