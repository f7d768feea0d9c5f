#!/usr/bin/env bash
# The roles of a table's columns, and which runs pmu-ratio takes for repeats.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/ratio.sh
source "$ROOT/tests/support/ratio.sh"

# table ROW...
table() {
    printf '%s\n' "$@" >table
}

# figures [OPTION]...: VALUE/N of each row that pmu-ratio gives for `table`, without a warning.
figures() {
    pmu-ratio --strict "$@" table >out
    paste -d / <(cell out value) <(cell out n) | xargs
}

# runs 'TAGS: CYCLES'...: a run for each, in `table`.
runs() {
    local run
    for run; do
        printf 'run %s\ncount cycles %s\n' "${run%:*}" "${run##*: }"
    done | make-profile >table
}

# ---- Columns ----

test_numbers_before_the_first_measurement_are_keys() {
    table Kernel,BlockDim,Unroll,CPUCycles,Flushes k,8,1,100,1 k,8,2,200,3 k,16,1,400,50 k,16,1,600,52
    assert_equal "$(figures -M cycles,BlockDim)" '100/1 200/1 500/2'
    assert_equal "$(note out table_keys)" 'Kernel; BlockDim; Unroll'
    assert_equal "$(figures -M flushes -s Unroll)" "$(figures -M flushes --repeats BlockDim)"
    assert_fails 2 '--keys' pmu-ratio -M Unroll table
    assert_equal "$(figures --keys BlockDim -M Unroll)" '1.5/2 1/2'
}

test_keys_may_be_named_wherever_they_stand() {
    table cycles,width 100,64 300,65
    assert_equal "$(figures -M cycles --keys width)" '100/1 300/1'
    assert_fails 2 "no column 'widht'" pmu-ratio --keys widht table
    table 'Benchmark,Score,Error,Param: depth' p,1.5,0.1,1 p,2.5,0.1,2
    assert_equal "$(figures -M Score)" '1.5/1 2.5/1'
    table cycles,num_threads 100,1 300,2
    assert_equal "$(figures -M cycles)" '100/1 300/1'
}

test_without_a_known_measurement_the_last_column_is_one() {
    table alpha,clients,throughput 0.5,1,10 0.5,2,20 0.5,2,40
    assert_equal "$(figures)" '10/1 30/2'
    table delay_ms,parse_ms,emit_ms 1,0.5,40 1,1.5,41 2,9.5,60
    assert_equal "$(figures -M parse_ms)" '1/2 9.5/1'
}

test_numbered_repeats_are_averaged() {
    local name
    for name in iteration Iter seed 'Trial ID' runNumber; do
        table "v,$name,elapsed" old,{1,2,3,4},10 new,{1,2},12
        assert_equal "$(figures)" '10/4 12/2'
        assert_equal "$(note out table_repeats)" "$name"
    done
    assert_fails 3 'changed by +20' pmu-ratio --by v --baseline old --fail-above elapsed=5 table
    table iteration,elapsed 1,1 2,100
    assert_equal "$(figures --keys iteration)" '1/1 100/1'
    table iterations,elapsed 10,1 1000,100
    assert_equal "$(figures)" '1/1 100/1'
    table ,v,elapsed 0,a,1 1,a,3
    assert_equal "$(figures)" 2/2
}

test_only_counts_of_the_parts_of_a_run_add_up() {
    table run,cpu,cycles,load 1,0,10,0.5 1,1,20,0.5 2,0,30,0.5 2,1,40,0.5
    assert_equal "$(figures -s '' -M cycles)" 50/2
    assert_equal "$(note out table_parts)" cpu
    pmu-ratio -s '' -M load table >out 2>err
    assert_equal "$(value load)" ''
    table bench,cycles a,10 b,30
    assert_equal "$(figures -s '' -M cycles)" 20/2
    table cpu,cycles zen4,10 skylake,30
    assert_equal "$(figures -s '' -M cycles)" 20/2
    table cpu,event,value zen4,cycles,10 skylake,cycles,30
    assert_equal "$(figures -M cycles)" '10/1 30/1'
}

test_elapsed_time_goes_by_many_names() {
    local name
    for name in time elapsed_time WallTime 'Execution time (s)' TimeElapsed_sec; do
        table "v,$name,cycles" a,1.5,10 a,2.5,30
        assert_equal "$(figures -M elapsed -m hz=cycles/elapsed)" '2/2 10/2'
    done
    table 'v,Time (ms)' a,1500
    assert_equal "$(figures -M 'elapsed,Time (ms)')" '1.5/1 1500/1'
    assert_equal "$(note out table_elapsed)" 'Time (ms), in ms'
    table event,value cycles,30 runtime_ms,1500
    assert_equal "$(figures -m hz=cycles/elapsed)" 20/1
}

test_times_that_step_on_evenly_have_rows_and_are_not_added_up() {
    table v,time,cycles a,0.1,1 a,0.2,2 a,0.3,4 a,0.32,8
    assert_equal "$(figures -M cycles) $(figures -M cycles -s v)" '1/1 2/1 4/1 8/1 3.75/4'
    assert_equal "$(figures -M cycles -s time) $(cell out note | xargs)" '1/1 2/1 4/1 8/1 '
    table v,interval,cycles a,0.1,1 a,0.2,2 a,0.3,4 a,0.32,8
    assert_equal "$(figures -M cycles -s v)" 15/1
    table time,n 1.5,100 3,200 4.5,300
    assert_equal "$(figures) $(figures -s '')" '1.5/1 3/1 4.5/1 3/3'
}

test_events_as_rows_add_up_only_over_plain_intervals() {
    table time,event,value 0.1,cycles,1 0.2,cycles,2 0.3,cycles,4
    assert_equal "$(figures -M cycles,elapsed)" '7/1 0.3/1'
    table time,event,value 1.25,cycles,10 1.5,cycles,20 0.25,cycles,30
    assert_equal "$(figures -M cycles,elapsed)" '20/3 1/3'
    table event,value,time cycles,10,1 cycles,20,2 cycles,30,3
    assert_equal "$(figures -M cycles,elapsed)" '20/3 2/3'
    table timestamp,event,value 170000000{1,2,3},cycles,10
    assert_equal "$(figures -M cycles -s '')" 10/3
}

test_a_key_numbers_repeats_only_if_its_values_do() {
    table iter,elapsed 10,1 100,10 1000,100
    assert_equal "$(figures) $(note out table_keys)" '1/1 10/1 100/1 iter'
    assert_equal "$(figures --repeats iter)" 37/3
    table rounds,round,elapsed 1,{1,2,4,8},1
    assert_equal "$(figures)" '1/1 1/1 1/1 1/1'
    table iter,seed,run,elapsed 2,42,907,1 3,7,15,2 4,1234,88,3 6,99,4,6
    assert_equal "$(figures)" 3/4
    table run,elapsed base,1 base,3 tuned,9
    assert_equal "$(figures)" '2/2 9/1'
    table run,event,value base,cycles,1 tuned,cycles,9
    assert_equal "$(figures -M cycles) $(cell out run_name | xargs)" '1/1 9/1 base tuned'
    runs 'iter=10: 1' 'iter=1000: 100' 'iter=10: 3'
    assert_equal "$(figures -M cycles)" '2/2 100/1'
}

test_a_setting_after_the_measurements_is_a_key() {
    table time,lr 1.25,0.1 1.75,0.1 9.5,0.01 8.5,0.01
    assert_equal "$(figures) $(note out table_keys)" '1.5/2 9/2 lr'
    table v,time,depth a,1,2 a,5,4 b,2,2 b,7,4
    assert_equal "$(figures)" '1/1 5/1 2/1 7/1'
    table time,lr 1,0.1 2,0.1 9,0.01 9,0.01 20,0.001
    assert_equal "$(figures)" '1.5/2 9/2 20/1'
    # These follow from the keys, have a rare value or close ones, or are times.
    table v,time,allocs a,1,3 a,3,3 b,5,8 b,3,8
    assert_equal "$(figures -M allocs)" '3/2 8/2'
    table time,retries 5,0{,,,,,} 5,1{,}
    assert_equal "$(figures -M retries)" 0.25/8
    table time,rss 5,1200 4,1204 6,1204 4,1200
    assert_equal "$(figures -M rss)" 1202/4
    table v,mean,n old,2,10 new,1,12
    assert_equal "$(figures -M mean --by v --baseline old) $(cell out change | xargs)" '2/1 1/1 1 0.5'
    table real,sys 3,0.25 1,0.75 3,0.75 1,0.25
    assert_equal "$(figures -M sys)" 0.5/4
}

test_a_row_that_adds_up_the_others_needs_no_known_name() {
    table 'Funktion;Zeit' 'a;1,25' 'b;2,75' 'c;0,62' 'Summe;4,62'
    assert_fails 3 'line 5 seems to sum up' pmu-ratio --strict -s '' table
    assert_near "$(cell out value)" 1.54 0.000001
    table v,bench,cycles a,p,110 a,q,23 a,合計,133 b,p,10 b,q,32 b,合計,42
    pmu-ratio -M cycles table >out 2>err
    assert_equal "$(cell out bench | xargs)" 'p q p q'
    # Chance, a sweep, and an event that is the sum of two others.
    table bench,cycles p,100 q,200 r,300
    assert_equal "$(figures -M cycles)" '100/1 200/1 300/1'
    table input,cycles small,1234 medium,2468 large,3702
    assert_equal "$(figures -M cycles)" '1234/1 2468/1 3702/1'
    table event,value hits,1234 misses,111 loads,1345
    assert_equal "$(figures -M loads)" 1345/1
}

test_a_swept_setting_after_the_measurements_is_a_key() {
    table time,workers 8,1 4.5,2 2.5,4 2,8
    assert_equal "$(figures) $(note out table_keys)" '8/1 4.5/1 2.5/1 2/1 workers'
    table run,cycles,block 1,50,256 2,90,16 3,70,64
    assert_equal "$(figures -M cycles) $(cell out block | xargs)" '50/1 90/1 70/1 256 16 64'
    table v,time,ranks a,9,{20..24} b,7,{20,32}
    assert_equal "$(figures)" '9/1 9/1 9/1 9/1 9/1 7/1 7/1'
    table time,items '1,"1,000"' '9,"1,000,000"'
    assert_equal "$(figures)" '1/1 9/1'
    # Noise: close values, uneven steps, and a table that numbers the repeats of each variant.
    table time,faults_seen 5,100 4,101 6,102
    assert_equal "$(figures -M elapsed)" 5/3
    table time,waits 5,100 4,160 6,104 5,131
    assert_equal "$(figures -M elapsed)" 5/4
    table v,run,time,gcs a,1,1,3 a,2,2,5 a,3,3,4 b,1,4,7 b,2,5,9 b,3,6,6
    assert_equal "$(figures -M elapsed)" '2/3 5/3'
}

test_a_row_of_means_needs_no_known_name() {
    local rows
    for rows in 'Mittelwert;11,5' 'Summe;34,5 Mittelwert;11,5 Stabw;1'; do
        # shellcheck disable=SC2086
        table 'Lauf;Zeit' '1;10,5' '2;11,5' '3;12,5' $rows
        assert_fails 3 'line 5 seems to sum up' pmu-ratio --strict --repeats Lauf table
        assert_equal "$(cell out value) $(cell out n)" '11.5 3'
    done
    table v,essai,cycles a,1,10 a,2,13 a,Moyenne,11.5 b,1,20 b,2,21 b,3,21 b,Moyenne,20.67
    pmu-ratio -M cycles -s v table >out 2>err
    assert_equal "$(cell out n | xargs)" '2 3'
    table 'Funktion;Zeit' 'a;1,25' 'b;2,75' 'c;0,62' '平均;1,54'
    assert_fails 3 'line 5 seems to sum up' pmu-ratio --strict table
    # Chance, a sweep out of order, equal figures, and a run with a missing cell.
    for rows in 'p,10 q,31 r,19 s,20' 'small,1234 large,3702 medium,2468' '1,7 2,7 max,7'; do
        # shellcheck disable=SC2086
        table input,cycles $rows
        assert_equal "$(figures -M cycles | wc -w)" "$(wc -w <<<"$rows")"
    done
    # One column has the mean by chance, and another shows that the row is a measurement.
    for rows in '1,10.5,0 2,5.6,1 4,3.1,0 auto,4.9,0' 'a,1.5,10 b,1.2,1000 c,3.1,2000 d,9.9,1003'; do
        # shellcheck disable=SC2086
        table threads,time,errors $rows
        assert_equal "$(figures -M elapsed | wc -w)" 4
    done
    table 'Lauf;Zeit;Fehler' '1;10,5;0' '2;11,5;1' '3;12,5;0' 'Mittelwert;11,5;0'
    assert_fails 3 'line 5 seems to sum up' pmu-ratio --strict --repeats Lauf table
    table cycles,instructions 10,5 12,6 11,n/a
    assert_equal "$(figures -M cycles)" 11/3
}

test_a_unit_of_time_needs_no_blank() {
    table v,time,latency a,900ms,500us a,1.1s,1.5ms b,250µs,2ms
    assert_equal "$(figures -M elapsed,latency)" '1/2 1000/2 0.00025/1 2000/1'
    table timeout,size,cycles 500ms,1M,1 1s,4KB,2
    assert_equal "$(figures -M cycles) $(cell out timeout | xargs)" '1/1 2/1 500ms 1s'
}

test_runs_are_not_added_up_over_their_timestamps() {
    table timestamp,v,time 170000000{1,2,3},old,1 170000000{4,5},new,1.25
    assert_equal "$(figures --by v --repeats timestamp)" '1/3 1.25/2'
    run pmu-ratio -s '' --by v --baseline old --fail-above elapsed=5 table
    assert_status 3
    assert_has err 'changed by +25'
}

test_a_column_may_give_the_unit_of_each_time() {
    table v,time,unit a,500,ms a,1.5,s b,250000,µs
    assert_equal "$(figures)" '1/2 0.25/1'
    table v,time,rate,unit a,2,7,MB/s
    assert_equal "$(figures -M elapsed)" 2/1
    table v,time,unit a,2,min
    assert_fails 1 'in s, ms, us or ns' pmu-ratio table
}

test_failed_runs_are_told_by_other_names_too() {
    local name
    for name in exit_code returncode 'Exit Status'; do
        table "v,time,$name" old,1,0 new,1,0 new,0.01,1
        run pmu-ratio --by v --baseline old --fail-above elapsed=5 table
        assert_status 3
        assert_has err 'some runs of v=new failed'
        assert_equal "$(cell out n | xargs)" '1 1'
    done
    table time,exit_code 1,0.0 3,0.0
    assert_equal "$(figures)" 2/2
    table time,exit_status 1,ok 3,ok
    assert_equal "$(figures)" 2/2
}

test_figures_side_by_side_are_no_keys() {
    table bench,old,new p,1.5,3 q,2.5,10
    assert_equal "$(figures)" '1.5/1 3/1 2.5/1 10/1'
    table bench,old,new p,1.0,3 q,2.0,10
    assert_equal "$(figures)" '1/1 3/1 2/1 10/1'
    table bench,run1,run2 p,1.5,3 q,2.5,10
    assert_equal "$(figures) $(note out table_repeats)" '1.5/1 3/1 2.5/1 10/1 '
    table bench,alpha,score p,0.1,3 p,0.2,10
    assert_equal "$(figures)" '3/1 10/1'
}

test_what_pandas_r_and_spreadsheets_add_is_understood() {
    table 'Unnamed: 0,size,time' 0,1e+05,1 1,100000,3
    assert_equal "$(figures) $(cell out size)" '2/2 100000'
    table bench,time p,1 q,4 Average,2.5 'Geo. Mean,2'
    pmu-ratio table >out 2>err
    assert_equal "$(cell out bench | xargs)" 'p q'
}

test_an_event_has_one_row_however_it_is_spelled() {
    table v,event,value a,PageFaults,1 b,page-faults,2 c,PAGE_FAULTS,3
    assert_equal "$(figures --by v)" '1/1 2/1 3/1'
    table v,event,value a,CYCLES,1 a,instructions,1 b,cycles,2 b,instructions,1
    pmu-ratio --by v table >out
    assert_equal "$(cell out metric v=a | xargs)" 'ipc clks cpi'
}

test_a_heading_is_no_syntax() {
    table 'v,read,cycles/byte,L2 [MB/s],L3 [MB/s]' a,1,2,3,4
    assert_equal "$(figures --keys v)" '1/1 2/1 3/1 4/1'
    table op,cycles read,1 write,2
    assert_equal "$(figures -M cycles)" '1/1 2/1'
}

test_keys_have_the_numbers_of_their_file() {
    table size,cycles '"1,000","2,000,000"'
    assert_equal "$(figures -m each=cycles/size)" 2000/1
    table 'size;load;cycles' '1.000;0,5;2.000'
    assert_equal "$(figures -m each=cycles/size/load)" 4/1
    table size,cycles 1e3,1.235E+11
    assert_equal "$(figures -m each=cycles/size)" 123500000/1
    table 'version;elapsed' '1.10;0,5' '1.1;1,5'
    assert_equal "$(figures) $(cell out version | xargs)" '0.5/1 1.5/1 1.10 1.1'
    table 'size;cycles' '1.000;5'
    assert_fails 1 'give --decimal-mark' pmu-ratio table
}

test_statistics_are_no_counts() {
    table program,counter,t,p a,cycles,0.4,0.01 a,instructions,0.8,0.2
    assert_fails 1 'no column seems to hold counts' pmu-ratio table
}

test_a_total_of_commands_is_left_out() {
    table comm,cycles ld,1 cc,2 Total,3
    pmu-ratio -s '' -M cycles table >out 2>err
    assert_equal "$(value cycles)" 3
    assert_has err 'line 4 seems to sum up'
    table thread,cycles 1,1 2,2 main,4
    assert_equal "$(figures -s '' -M cycles)" 7/1
}

test_a_time_with_a_hole_is_not_the_elapsed_time() {
    table cpu,cycles,elapsed 0,10,1 1,10,
    pmu-ratio -s '' -M cycles,elapsed table >out 2>err
    assert_equal "$(value cycles),$(value elapsed)" 20,
    assert_has err 'so it has no total'
    table cpu,event,value 0,cycles,10 0,elapsed,1 1,cycles,10 1,elapsed,n/a
    assert_fails 1 'elapsed' pmu-ratio -M elapsed table
}

# ---- Runs ----

test_runs_that_differ_in_a_tag_have_their_own_rows() {
    runs 'size=1 host=a: 10' 'size=2 host=a: 40' 'size=1 host=a: 20' 'size=1 host=b: 90'
    assert_equal "$(figures -M cycles)" '15/2 40/1 90/1'
    assert_equal "$(figures -M cycles --repeats host)" '40/3 40/1'
    assert_equal "$(figures -M cycles -s '') $(note out pooled_runs_differ_in)" '40/4 size; host'
    runs 'seed=1 cmd=app-1: 10' 'seed=2 cmd=app-2: 20'
    assert_equal "$(figures -M cycles)" 15/2
}

test_commands_have_their_own_rows_unless_a_tag_explains_them() {
    runs 'cmd=ls: 10' 'cmd=du: 20' 'cmd=ls: 30'
    assert_equal "$(figures -M cycles) $(cell out cmd | xargs)" '20/2 20/1 ls du'
    runs 'v=a n=1 cmd=a1 rev=x: 10' 'v=b n=1 cmd=b1 rev=y: 20' 'v=a n=2 cmd=a2 rev=x: 30' \
        'v=b n=2 cmd=b2 rev=y: 90'
    pmu-ratio --strict -M cycles --by v --baseline a table >out
    assert_equal "$(cell out change v=b | xargs) $(note out variants_differ_in)" '2 3 rev'
    runs 'v=a cmd=a1: 10' 'v=b cmd=b1: 20' 'v=a cmd=a2: 30'
    assert_fails 3 "differ in 'cmd' have rows of their own" pmu-ratio --strict --by v table
}

test_pooled_variants_are_compared_on_what_all_have() {
    local compare=(pmu-ratio -s '' -M cycles --by v --baseline old table)
    table v,bench,cycles old,small,10 old,large,1000 new,small,11
    "${compare[@]}" >out 2>err
    assert_equal "$(cell out change v=new) $(note out unmatched_runs)" '1.1 1'
    assert_has err 'leaves out 1, as of bench=large'
    runs 'v=old b=s: 10' 'v=old b=l: 1000' 'v=old b=l: 1000' 'v=new b=s: 10' 'v=new b=s: 10' \
        'v=new b=l: 1000'
    "${compare[@]}" >out 2>err
    assert_equal "$(cell out change v=new) $(cell out n | xargs)" '1 2 2'
    table v,bench,cycles old,s,10{,} old,l,30{,} new,s,10 new,l,30
    assert_equal "$(figures -s '' -M cycles --by v)" '20/4 20/2'
    table v,date,cycles old,mon,10 old,tue,30 new,wed,20
    assert_fails 3 '--repeats date' "${compare[@]}" --strict
    assert_equal "$(figures -M cycles --by v --repeats date)" '20/2 20/1'
}

test_events_of_unlike_runs_do_not_meet() {
    { log 0.01 cycles=100 && log 9 instructions=500; } >table
    assert_fails 3 'count them in one run' pmu-ratio --strict -M ipc table
    assert_equal "$(value ipc)" ''
    table bench,cycles,instructions a,100, b,,500
    assert_fails 3 'count them in one run' pmu-ratio --strict -s '' -M ipc table
}

test_titles_split_runs_only_when_asked() {
    { echo 'size: 1' && log 1 cycles=10 && echo 'size: 2' && log 1 cycles=30; } >table
    assert_fails 3 '-s title' pmu-ratio --strict -M cycles table
    assert_equal "$(value cycles)" 20
    assert_equal "$(figures -M cycles -s size) $(figures -M cycles --repeats title)" '10/1 30/1 20/2'
}

test_regions_have_rows_with_the_metrics_that_likwid_printed() {
    local region
    for region in init=1 work=5; do
        printf '%s\n' "TABLE,Region ${region%=*},Group 1 Raw,MEM,1" 'Event,Counter,HWThread 0,HWThread 1' \
            "INSTR_RETIRED_ANY,FIXC0,${region#*=},${region#*=}" "TABLE,Region ${region%=*},Group 1 Metric,MEM,1" \
            'Metric,HWThread 0,HWThread 1' "Memory bandwidth [MBytes/s],${region#*=}00,50" 'Clock [MHz],2000,3000'
    done >table
    pmu-ratio --strict table >out
    assert_equal "$(value 'Memory bandwidth [MBytes/s]' | xargs)" '150 550'
    assert_equal "$(value 'Clock [MHz]' region=work)" 2500
}

test_a_gate_says_when_only_noise_lets_a_change_pass() {
    table v,cycles a,{10,100,1000} b,{13,130,1300}
    assert_fails 0 'vary so much: cycles of v=b changed by +30.0%' \
        pmu-ratio -M cycles --by v --baseline a --fail-above cycles=5 table
    pmu-ratio -M cycles --by v --baseline a --fail-above cycles=50 table >out 2>err
    assert_lacks err gate
}

test_one_run_above_zero_is_no_change_from_zero() {
    table v,migrations a,0{,,,} b,{0,1,0,0} c,{9,10,9,10}
    pmu-ratio -M migrations --by v --baseline a table >out 2>err
    assert_equal "$(cell out note v=b | grep -c beyond), $(cell out note v=c)" '0, beyond noise'
    pmu-ratio -M migrations --by v --baseline b --fail-below migrations=5 table >out 2>err
}

test_a_difference_and_its_reciprocal_agree_on_noise() {
    table v,cycles,instructions old,{11,13,18},10 new,{30,31,32},10 near,{13,14,15},10
    pmu-ratio -m 'gap=cycles-instructions' -m 'inverse=1/(cycles-instructions)' --by v \
        --baseline old table >out
    assert_equal "$(cell out note v=new | grep -c beyond)" 2
    assert_equal "$(cell out note v=near | grep -c within)" 2
    assert_near "$(cell out hi v=new metric=inverse)" \
        "$(cell out lo v=new metric=gap | awk '{ print 1 / $1 }')" 0.0001
    assert_equal "$(cell out hi v=old metric=inverse)" ''
}

test_a_variant_that_always_fails_leaves_the_others_their_geomean() {
    table v,bench,exit,cycles a,p,0,1 a,q,0,4 b,p,0,2 b,q,0,8 c,{p,q},1,1
    pmu-ratio -M cycles --by v --baseline a --geomean table >out 2>err
    assert_near "$(cell out change bench=geomean v=b)" 2 0.000001
    assert_equal "$(cell out value bench=geomean v=c)" ''
}

# ---- Our own tables ----

test_counts_that_a_spreadsheet_saved_keep_their_failed_runs() {
    runs 'exit=0: 10' 'exit=1: 1000' 'exit=0: 20'
    local edit
    for edit in 's/\t/,/g' 's/\t/,/g; s/^#.*/"&",,,/'; do
        pmu-cat -f tsv table | sed "$edit" | pmu-ratio -M cycles >out 2>err
        assert_equal "$(value cycles) $(wc -l <err)" '15 1'
    done
}

test_listed_counts_keep_the_tags_that_runs_differ_in() {
    runs 'level=1 group=a host=h: 10' 'level=9 group=a host=h: 50' 'level=1 group=b host=h: 7' \
        'level=1 group=a host=h: 20'
    mv table runs.pmu
    local format
    for format in tsv json csv; do
        pmu-cat -f "$format" runs.pmu >table
        assert_equal "$(figures -M cycles) $(cell out group | xargs)" '15/2 50/1 7/1 a a b'
    done
    assert_equal "$(head -n 1 table)" 'run,time,cpu,event,value,unit,running_pct,status,level,tag(group)'
    { echo 'run level=1' && seq -f 'count cycles 1 %g' 5000 && echo 'run level=2' && echo 'count cycles 1'; } |
        make-profile >long.pmu
    assert_fails 3 "runs differ in 'level'" pmu-cat --strict -f tsv long.pmu
}

test_a_tag_can_be_listed_that_the_first_run_lacks() {
    runs 'v=a: 10' 'v=b level=9: 50'
    assert_equal "$(pmu-cat -f csv -F v,level table | xargs)" 'v,level a, b,9'
    assert_fails 2 "no column or tag is named 'levle'" pmu-cat -f csv -F v,levle table
}

test_a_partial_result_keeps_the_order_of_parameters() {
    printf '%s\n' 'run v=a' 'fact combination 2' 'main n=9' 'run v=m' 'fact combination 3' 'main n=5' \
        'run v=z' 'fact combination 1' 'main n=1' | make-profile >suite.pmu
    pmu-agg -s v -f pmu suite.pmu | pmu-agg -f pmu | pmu-ratio -M cycles >out
    assert_equal "$(cell out v | xargs)" 'z a m'
}

test_a_table_keeps_that_its_run_was_interrupted() {
    printf '%s\n' 'run exit=130' 'fact interrupted Interrupt' 'main n=3' | make-profile >samples.pmu
    printf '%s\n' 'run exit=130' 'fact interrupted Interrupt' 'count cycles 30' | make-profile >counts.pmu
    local route
    for route in 'pmu-agg -f tsv samples.pmu' 'pmu-agg -f pmu samples.pmu' 'pmu-cat -f json counts.pmu'; do
        $route | pmu-ratio -M cycles >out 2>err
        assert_equal "$(value cycles)" 30
        assert_has err 'was interrupted'
    done
}

test_a_key_may_be_named_as_its_column_is() {
    printf '%s\n' 'run cycles=many' 'main n=3' | make-profile >samples.pmu
    pmu-agg -s 'tag(cycles)' samples.pmu >out
    assert_equal "$(cell out 'tag(cycles)')" many
}

run_tests
