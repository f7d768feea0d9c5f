#!/usr/bin/env bash
# Reading the logs of perf stat and likwid-perfctr. The logs here are made up in their likeness.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

# reads_as FIELDS EXPECTED [OPTION]...: the log on standard input gives these rows, without a
# warning. Cells are joined by colons and rows by blanks; printed metrics come only if asked for.
reads_as() {
    pmu-cat --strict -f tsv -F "$1,status" "${@:3}" >table
    assert_equal "$(awk -F '\t' -v OFS=: -v all="${WITH_PRINTED:-}" '
        NR > 1 && !/^#/ && (all || $NF != "printed") {
            if ($NF == "ok" || $NF == "printed") NF--
            $1 = $1
            printf "%s%s", separator, $0
            separator = " "
        }' table)" "$2"
}

# fact LOG NAME: the value in each run.
fact() {
    pmu-cat --info -f tsv "$1" | awk -F '\t' -v name="$2" '$3 == name { print $4 }' | xargs
}

groups() {
    pmu-cat --info -f tsv "$1" | awk -F '\t' '$4 ~ /^counts/ && sub(/.*group=/, "", $4) {
        print $3 ":" $4 + 0 }' | xargs
}

block() {
    cat <<END

 Performance counter stats for './app --size 3' (5 runs):

          2,132.56 msec task-clock                #    0.998 CPUs utilized            ( +-  0.12% )
             1,285      page-faults               #  602.563 /sec
     4,595,014,128      cycles:u                  #    2.155 GHz                      (33.25%)
   <not supported>      branches
     <not counted>      branch-misses                                                 (0.00%)

           2.13700 +- 0.00250 seconds time elapsed  ( +-  0.12% )

       2.097633000 seconds user
       0.034614000 seconds sys

END
}
BLOCK='task-clock:2132.56 page-faults:1285 cycles:u:4595014128 branches::not supported'
BLOCK+=' branch-misses::not counted'

test_a_block_keeps_all_that_it_says() {
    block >log
    reads_as event,value "$BLOCK" <log
    reads_as unit,running_pct,spread_pct 'msec:100:0.12' -e task-clock <log
    reads_as value,running_pct 4595014128:33.25 -e cycles:u <log
    assert_equal "$(fact log elapsed) $(fact log user_time) $(fact log system_time)" \
        '2.137 2.097633 0.034614'
    assert_equal "$(fact log elapsed_spread_pct)" 0.12
    assert_equal "$(fact log cmd), $(fact log repeats), $(fact log system_wide)" './app --size 3, 5, 0'
}

test_the_forms_of_old_versions() {
    printf '%s\n' '  3.002,352012      task-clock (msec)  #  0,999 CPUs utilized' \
        '  1.024 cycles   #  0,1 GHz  [83,25%]' | reads_as event,value,unit,running_pct \
        'task-clock:3002.352012:msec:100 cycles:1024::83.25'
    printf '%s\n' '884,cache-misses' '2.350642,task-clock-msecs' | reads_as value '884 2.350642'
}

test_every_way_to_group_digits() {
    local group
    for group in . ' ' $'\xc2\xa0' $'\xe2\x80\xaf' $'\xa0' ''; do
        block | sed "/stats for/!{s/,/@/g; s/\([0-9]\)\./\1,/g; s/@/$group/g}" |
            reads_as event,value "$BLOCK"
    done
    block | sed $'s/,/\xe2\x80\x99/g' | reads_as event,value "$BLOCK"
    block | sed $'s/,/\xd9\xac/g; s/\\([0-9]\\)\\./\\1\xd9\xab/g' | reads_as event,value "$BLOCK"
    block | sed 's/4,595,014,128/4,59,50,14,128/' | reads_as event,value "$BLOCK"
    block | sed 's/4,595,014,128/45,9501,4128/' | reads_as event,value "$BLOCK"
    echo '  1.285      page-faults' | reads_as value 1285
}

test_an_ambiguous_number_names_the_flag() {
    echo '  1.285 msec task-clock' >log
    assert_fails 1 --decimal-mark pmu-cat log
    reads_as value 1.285 --decimal-mark . <log
    reads_as value 1285 --decimal-mark , <log
    block | sed 's/1,285/1.285/' >log
    assert_fails 1 'line 5: ' pmu-cat -f tsv log
    assert_has err --decimal-mark
}

test_logs_as_people_keep_them() {
    local edit
    for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/^/\t  /' 's/^/> > /' 's/^/# /' 's/  */ /g' G \
        '1i $ perf stat -r 5 ./app' 's/^ *//' 's/^/[12:00:01] /; 5,9s/01]/02]/' 's/   */\t/g' \
        's/# *\([0-9.]*\)/# \x1b[31m\1\x1b[m/' 's/ /\xc2\xa0/g' '/stats for/d; /seconds/d' \
        's/page-faults .*/page-faults   <== look/' 's/ *#/\n#/' 's/CPUs /CPUs\n/' 's/128 */128\n/'; do
        echo "edit: $edit"
        block | sed "$edit" | reads_as event,value "$BLOCK"
    done
    printf %s "$(block)" | reads_as event,value "$BLOCK"
}

test_blocks_among_other_output() {
    {
        printf '%s\n' '1000+0 records in' '42 iterations' '  17  result.txt' 'n,time' '1,2.5'
        block
        printf '%s\n' '3 warnings' '12   apples' 'took 1.5 seconds' 'after 0.123456789 100 steps'
        block
        echo '7   pears'
    } >log
    reads_as run,value '1:1285 2:1285' -e page-faults <log
    reads_as event,value "$BLOCK $BLOCK" <log
    printf '%s\n' '12   apples' '5,,cs,9,100.00,,' 'done' '7   pears' | reads_as event,value cs:5
}

test_no_row_is_taken_for_the_end_of_another_line() {
    local line
    for line in 42 'cycles: 12'  '#' 'root@host:~ #' '# 2024' 'CPU0,4,,branches,9,100.00,,'; do
        printf '%s\n' "$line" 'CPU1,5,,cycles,9,100.00,,' | reads_as cpu,value 1:5 -e cycles
    done
}

test_a_workload_that_prints_a_count_is_not_believed_in_silence() {
    { echo '123456 cycles' && block; } >log
    run pmu-cat -f tsv log
    assert_has err 'line 1 looks like a count'
    assert_lacks out 123456
}

test_a_broken_row_is_never_skipped_in_silence() {
    local edit
    for edit in 's/1,285/1,2x5/' 's/1,285/12,85,7/' 's/1,285/l,285/' 's/page-faults/page faults now/'; do
        block | sed "$edit" >log
        assert_fails 1 'line 5: ' pmu-cat -f tsv log
    done
    pmu-cat --salvage -f tsv log >out 2>err
    assert_equal "$(cell out value event=task-clock)" 2132.56
    assert_has err 'line 5'
    printf '%s\n' '1x3      cycles' '456      instructions' >log
    assert_fails 1 'line 1: ' pmu-cat -f tsv log
    printf '%s\n' '1,,cycles,5,100.00,,' '4x6,,instructions,5,100.00,,' >log
    assert_fails 1 'line 2: ' pmu-cat -f tsv log
    printf '%s\n' ',,cycles,5,100.00,,' '456,,instructions,5,100.00,,' >log
    assert_fails 1 'line 1: ' pmu-cat -f tsv log
    sed -i '1a hello' log
    assert_fails 3 'line 1 looks like a count' pmu-cat --strict -f tsv log
    block | sed '5a 12 of 15 done, so far' >log
    assert_fails 3 'line 6 is among counts' pmu-cat --strict -f tsv log
}

test_a_broken_row_is_noticed_whatever_its_event() {
    local first
    for first in 'done1234,,ex_ret_ops,5,100.00,,' 'took 1.51234;;ex_ret_ops;5;100,00;;' \
        '1x,,ex_ret_ops,5,100,00,,' '1,2e1,msec,task-clock,5,100.00,,'; do
        printf '%s\n' "$first" '3,,cs,5,100.00,,' >log
        assert_fails 1 'line 1: ' pmu-cat -f tsv log
    done
    printf '%s\n' '12,mJ,board_energy,5,100.00,,' '3,,cs,5,100.00,,' >log
    assert_fails 3 'line 1 looks like a count' pmu-cat --strict -f tsv log
    for first in 'l,285' 'two  blanks-14    1285'; do
        block | sed "s/1,285 .*/$first      ex_ret_ops/" >log
        assert_fails 3 'line 5 is among counts' pmu-cat --strict -f tsv log
    done
    echo '{"counter-value" : "1,234", "event" : "cs"}' >log
    assert_fails 1 'line 1: ' pmu-cat -f tsv log
}

test_rows_after_a_workloads_unfinished_line() {
    local row
    for row in '%s     %s.000000000      %s      ex_ret_ops\n' '%s     %s.000000000,%s,,cs,9,100.00,,\n' \
        '%s{"interval" : %s.000000000, "counter-value" : "%s.000000", "event" : "cs"}\n'; do
        # shellcheck disable=SC2059
        printf "$row" '' 1 5 .... 2 6 $'50%\r' 3 7 'step 4' 4 8 | reads_as time,value '1:5 2:6 3:7 4:8'
    done
}

test_events_with_unusual_names() {
    printf '%s,,%s,5,100.00,,\n' 1 skl::INST_RETIRED:ANY 2 'L1 misses' 3 _mine |
        reads_as event 'skl::INST_RETIRED:ANY L1 misses _mine'
    printf '5,,%s,5,100.00,,\n' summary time msec nan CPU0 | reads_as event 'summary time msec nan CPU0'
    block | sed 's/page-faults/skl::L1D:REPLACEMENT/' | reads_as value 1285 -e skl::L1D:REPLACEMENT
}

test_a_log_that_ends_inside_a_row() {
    local rest
    for rest in '456' '456,,instr' '456,,instructions,77'; do
        printf '123,,cycles,5,100.00,,\n%s' "$rest" >log
        assert_fails 1 'line 2: ' pmu-cat -f tsv log
    done
    printf '{"counter-value" : "1", "event" : "cs"}\n{"counter-value" : "2", "ev' >log
    assert_fails 1 'line 2: ' pmu-cat -f tsv log
}

test_csv_with_any_separator() {
    local separator
    for separator in ',' ';' $'\t' ' ' '|' : :: ' ; ' @; do
        echo "separator: '$separator'"
        printf '%s\n' '1.24~msec~task-clock~1240000~100.00~0.5~CPUs utilized' \
            '49~~software/config=2,period=1/~620000~50.00~39.5~K/sec' \
            '7~~sched:sched_switch~1240000~100.00~~' '<not counted>~~cycles:u~0~0.00~~' |
            sed "s/~/$separator/g" | reads_as event,value,running_pct \
            'task-clock:1.24:100 software/config=2,period=1/:49:50 sched:sched_switch:7:100 cycles:u::0:not counted'
    done
    echo '49XXpage-faultsX5X100.00XX' | reads_as value 49 --from stat-csv --separator X
}

test_csv_with_decimal_commas() {
    printf '%s\n' '1,24,msec,task-clock,9,14%,1240000,100,00,0,CPUs utilized' \
        '1285,,page-faults,0,01%,620000,49,50,406,K/sec' >log
    WITH_PRINTED=1 reads_as event,value,running_pct,spread_pct \
        'task-clock:1.24:100:9.14 page-faults:1285:49.5:0.01' <log
    assert_equal "$(note table printed_metrics_without_decimals)" 2
    echo '  0.100000000,S0,2,16,47,msec,task-clock,16467793,100,00,0,98,CPUs utilized' |
        WITH_PRINTED=1 reads_as time,cpu,value '0.1:S0:16.47 0.1:S0:0.98'
    echo '1,24;msec;task-clock;1240000;100,00;;' | reads_as value 1.24
}

test_json_even_where_it_is_invalid() {
    cat >log <<'END'
{"counter-value" : "1,240000", "unit" : "msec", "event" : "task-clock", "variance" : 0,14, "event-runtime" : 1240000, "pcnt-running" : 50,25, "metric-value" : -nan, "metric-unit" : "(null)"}
{"cpu" : "3", "counter-value" : "1285,000000", "unit" : "", "event" : "page-faults", "metric-value" : 0,500, "metric-unit" : "K/sec", "metric-threshold" : "good"}
"metric-value" : 12,5, "metric-unit" : "%  tma_retiring"}
{"counter-value" : "<not supported>", "unit" : "", "event" : "cycles"}
END
    WITH_PRINTED=1 reads_as cpu,event,value \
        ':task-clock:1.24 3:page-faults:1285 3:K/sec:0.5 :tma_retiring:12.5 :cycles::not supported' <log
    printf '%s \n' '{' '  "counter-value": "7.000000",' '  "event": "cs"' '}' | reads_as event,value cs:7
}

test_places() {
    reads_as cpu,value '1:5 S0-D0-C1:1234 S0-D0-C2:1234 N0:6 S0-D0-L3-ID1:7 Web Content-12:8 7z-9:9 /a/b:10' <<'END'
 Performance counter stats for 'system wide':
CPU1                    5      cycles
S0-D0-C1    2       1 234      cycles
S0-D0-C2            1 234      cycles
N0        128           6      cycles
S0-D0-L3-ID1  16        7      cycles
   Web Content-12       8      cycles
            7z-9        9      cycles
                       10      cycles        /a/b
END
    printf '%s,,cycles,%s9,100.00,,\n' CPU1,5 '' S0,2,6 '' S0-D0-C0,7 '' 'a b-12,8' '' 9 /a/b, |
        reads_as cpu,value '1:5 S0:6 S0-D0-C0:7 a b-12:8 /a/b:9'
}

test_groups_are_told_apart() {
    cat >log <<'END'
   100      ops       #  2.0 %  retiring     (50.00%)
    40      cycles                           (50.00%)
    30      stalls    #  1.0 %  backend
                      #  3.0 %  frontend     (50.00%)
    41      cycles                           (50.00%)
    42      cycles                           (49.00%)
END
    assert_equal "$(groups log)" 'ops:1 cycles:1 stalls:2 cycles:2 cycles:3'
    reads_as run,value '1:40 1:41 1:42' -e cycles <log
}

test_logs_without_headers_fall_into_runs() {
    printf '%s,,%s,9,100.00,,\n' 1057 page-faults 1 cs 2057 page-faults 2 cs 3058 page-faults 3 cs >log
    reads_as run,value '1:1057 2:2057 3:3058' -e page-faults <log
    sed '3i # started on Fri' log | head -n 4 | reads_as run,value '1:1057 1:1 2:2057'
    sed '3i hello' log | head -n 4 | reads_as run,value '1:1057 1:1 2:2057'
    printf '%s.000000000,%s,,cs,9,100.00,,\n' 1 5 2 6 1 7 | reads_as run,time,value '1:1:5 1:2:6 2:1:7'
    { cat log && block; } | reads_as run,value '1:1057 2:2057 3:3058 4:1285' -e page-faults
}

# timed EVENT=MILLISECONDS...: rows of -x that ran for so long.
timed() {
    printf '%s\n' "$@" | awk -F = '{
        ns = sprintf("%.0f", $2 * 1e6)
        print ($1 == "duration_time" ? ns ",ns," : "7,,") $1 "," ns ",100.00,,"
    }'
}

test_a_list_that_comes_again_is_another_run_whatever_its_times() {
    timed cycles=50 cs=50 cycles=50 cs=50 cycles=900 cs=900 cycles=3 | reads_as run '1 1 2 2 3 3 4'
    timed duration_time=206 cs=71 duration_time=690 cs=251 >log
    assert_equal "$(fact log elapsed)" '0.206 0.69'
}

test_runs_that_the_log_does_not_show_are_not_guessed() {
    timed cycles=50 faults=50 cs=50.5 cycles=50.5 >log
    assert_fails 1 'an event comes again' pmu-ratio log
    assert_has err --run-starts
    assert_fails 1 --run-starts pmu-ratio --run-starts cycels log
    sed 4d log | reads_as run '1 1 2' --run-starts cycles,cs
    timed cycles=50 faults=50 cycles=51 cs=51 >log
    reads_as run '1 1 2 2' --run-starts cycles <log
    reads_as run '1 1 1 1' --run-starts none <log
    sed '1i # started on Fri' log | reads_as run '1 1 1 1'
    sed '3i next' log | reads_as run '1 1 2 2'
    printf 'CPU%s,7,,%s,9,100.00,,\n' 0 cs 1 cs 0 cycles 1 cycles |
        reads_as run '1 1 2 2' --run-starts cs,cycles
}

test_events_of_different_runs_do_not_meet_as_one() {
    timed cycles=3 instructions=700 >log
    assert_fails 1 'counted for different times' pmu-ratio -M ipc log
    pmu-ratio -M ipc --run-starts cycles,instructions log >out 2>&1 || true
    assert_has out 'different runs'
    sed '2i the second run' log | reads_as run '1 2'
    timed cycles=3 uncore_imc/cas_count_read/=700 duration_time=9 | reads_as run '1 1 1'
}

test_groups_of_one_run_stay_together() {
    timed cycles=50 cs=50 cycles=50 faults=50 | reads_as run '1 1 1 1'
    printf '7,,%s,%s,%s,,\n' cycles 333333333 33.33 cs 333333333 33.33 cs 666666667 66.67 |
        reads_as run '1 1 1'
}

test_runs_shorter_than_the_interval_are_not_taken_for_a_series() {
    printf '%s,%s,,cs,9,100.00,,\n' 0.131000000 10 0.377000000 20 0.912000000 60 >log
    assert_fails 1 '--run-starts cs' pmu-ratio log
    assert_equal "$(ratio cs --run-starts cs log)" 30
    assert_equal "$(ratio cs --run-starts none log)" 90
    assert_equal "$(sed '1i # started on Fri' log | ratio cs)" 90
    printf '#  time  counts unit events\n%s  %s  cs\n' 0.131000000 10 0.377000000 20 >log
    assert_fails 1 --run-starts pmu-ratio log
    assert_equal "$(ratio cs --run-starts cs log)" 15
    assert_equal "$(sed 3d log | ratio cs)" 30
    printf '%s,5,,cs,9,100.00,,\n' 1.001000000 1.320000000 >log
    assert_equal "$(fact log elapsed 2>err)" 1.32
}

test_an_echoed_line_is_the_title() {
    {
        printf '%s\n' 'make: Nothing to be done' '=== sort: quick sort, size=100 cpu: 3 ===' 'ok'
        block
        printf '%s\n' $'real\t0m1.0s' -------- 'sort: heap size = 2k; exit=1 cycles:5' 'ok'
        block
        block
    } >log
    reads_as sort,size,title_cpu 'quick sort:100:3 heap:2k: heap:2k:' -e page-faults <log
    assert_equal "$(fact log title_exit), $(fact log title_cycles), $(fact log exit)" '1 1, 5 5, '
    assert_equal "$(fact log title)" "=== sort: quick sort, size=100 cpu: 3 ===$(printf ' sort: heap size = 2k; exit=1 cycles:5%.0s' 1 2)"
    printf '%s\n' 'cs: 5 9 9' '4 threads' '5,,cs,9,100.00,,' '8 threads' '# started on Fri' '6,,cs,9,100.00,,' \
        'n=1' '1.000000000,7,,cs,9,100.00,,' 'working' '2.000000000,8,,cs,9,100.00,,' |
        reads_as title,value '4 threads:5 8 threads:6 n=1:7 n=1:8'
}

test_what_an_outer_loop_echoes_holds_for_all_its_runs() {
    local level input
    for level in 1 9; do
        echo "level=$level"
        for input in p q; do
            echo "input=$input"
            block && block
        done
    done | reads_as level,input '1:p 1:p 1:q 1:q 9:p 9:p 9:q 9:q' -e page-faults
    { echo size=1 && block && echo baseline && block; } |
        reads_as title,size 'size=1:1 baseline:' -e page-faults
}

test_a_title_is_not_the_users_tag() {
    printf 'size=%s\n%s,,cs,9,100.00,,\n' 1 10 2 30 >log
    assert_equal "$(fact log title_tags)" 'title,size title,size'
    assert_equal "$(ratio cs -s size log | xargs)" '10 30'
    pmu-cat --tag size=9 log >tagged
    assert_equal "$(fact tagged size), $(fact tagged title_tags)" '9 9, title title'
    pmu-cat --redact log -o redacted 2>err
    pmu-cat --info -f tsv redacted >out
    assert_lacks out size
    assert_equal "$(fact redacted title | tr ' ' '\n' | sort -u | wc -l)" 2
}

test_a_title_stays_short_plain_text() {
    printf 'a\001b\377c\033]0;x\a \xe2\x80\xaed %0999d\n5,,cs,9,100.00,,\n' 0 >log
    pmu-cat -f tsv -F title log | sed -n 2p >line
    assert_equal "$(cut -c -15 line) $(wc -c <line)" 'a b c ]0;x   d  201'
}

test_a_count_of_repeats_may_be_the_last_one() {
    block | sed '/page-faults/s/$/  ( +- 12.00% )/; s/elapsed .*/elapsed  ( +- 30.00% )/' >log
    assert_fails 3 'perf 6.1' pmu-ratio --strict -M page-faults log
    assert_equal "$(ratio task-clock -M task-clock,elapsed log)" 2132.56
    echo '900,,cs,12.00%,9,100.00,,' >log
    assert_fails 3 'perf 6.1' pmu-ratio --strict log
}

test_the_log_decides_its_decimal_mark() {
    printf '%s.000000000  %s GB/s unc_m_cas_count.rd\n' 1 20.125 2 0.750 >log
    reads_as value '20.125 0.75' <log
    sed 's/\.\(...\) /,\1 /' log | reads_as value '20.125 0.75'
    head -n 1 log >short
    assert_fails 1 --decimal-mark pmu-cat short
    echo '4.125E+10,,cycles,9,100,,' | reads_as value 41250000000
    printf '%s\n' '  7,50 msec task-clock' '  2.000      cs' next '  7.25 msec task-clock' '  3,000      cs' |
        reads_as value '7.5 2000 7.25 3000'
}

test_a_unit_may_end_its_line() {
    local row
    for row in '   12.50 Joules\n power/energy-pkg/' '12.50,Joules\n,power/energy-pkg/,9,100.00,,' \
        '{"counter-value" : "12.50", "unit" : "Joules\n", "event" : "power/energy-pkg/"}'; do
        printf '%b\n' "$row" "${row/pkg/ram}" |
            reads_as event,value,unit 'power/energy-pkg/:12.5:Joules power/energy-ram/:12.5:Joules'
    done
}

test_a_compilers_warnings_are_no_samples() {
    { printf '%s\n' 'main.c:7:9: warning: unused variable' '    7 |   int face;' && block; } |
        reads_as event,value "$BLOCK"
}

# ratio METRIC [OPTION]...: its value, which comes without a warning.
ratio() {
    pmu-ratio --strict "${@:2}" >out
    cell out value "metric=$1"
}

test_printed_metrics_over_places() {
    printf '%s,200.00,msec,%s,200000000,100.00,%s,CPUs utilized\n' \
        CPU0 task-clock 1.000 CPU1 task-clock 0.500 CPU0 cpu-clock 1.000 CPU1 cpu-clock 0.500 >log
    assert_equal "$(ratio cpus_utilized log)" 1.5
    assert_equal "$(ratio cpus_utilized log log)" 1.5
    assert_equal "$(ratio cpus_utilized -s cpu log | xargs)" '1 0.5'
    printf '%s,5,,slots,9,100.00,%s,%%  tma_retiring\n' CPU0 10.0 CPU1 30.0 >log
    run pmu-ratio --strict log
    assert_status 3
    assert_has err 'tma_retiring: the plain mean'
    assert_equal "$(ratio tma_retiring -s cpu log | xargs)" '10 30'
}

test_a_cgroup_is_not_added_to_one_that_includes_it() {
    local pair place
    for place in '' 'CPU1,' 'S0,2,'; do
        for pair in /: a: /:a a:a/b/c /a/b:a; do
            printf '%s5,,cs,%s,9,100.00,,\n' "$place" "${pair%:*}" "$place" "${pair#*:}" >log
            pmu-ratio --strict log >out
            assert_equal "$(cell out value) $(note out counts_included_in_others)" '5 1'
        done
        printf '%s5,,cs,%s,9,100.00,,\n' "$place" a "$place" ab "$place" b/a >log
        assert_equal "$(ratio cs log)" 15
    done
    printf '5,,cs,%s,9,100.00,,\n' a a/b >log
    assert_equal "$(ratio cs -s place log | xargs)" '5 5'
    printf '5,,%s,%s,9,100.00,,\n' cs a faults a/b >log
    assert_equal "$(ratio cs log)" 5
}

test_a_sleeping_task_leaves_no_gap() {
    local first='1.000000000,75,,cs,900,100.00,,' asleep='2.000000000,<not counted>,,cs,0,100.00,,'
    printf '%s\n' "$first" "$asleep" '3.000000000,5,,cs,900,100.00,,' >log
    assert_equal "$(ratio cs log)" 80
    printf '%s\n' "$first" "$asleep" '3.000000000,<not counted>,,cs,0,0.00,,' >log
    assert_fails 3 'so it has no total' pmu-ratio --strict log
    printf '%16s %18s      %s\n' 1.000000000 75 cs 2.000000000 '<not counted>' cs 3.000000000 5 cs >log
    assert_equal "$(ratio cs log)" 80
    sed -i '2s/$/    (0.00%)/' log
    assert_fails 3 'so it has no total' pmu-ratio --strict log
}

test_events_without_a_count_are_noted() {
    printf '%s,,%s,0,100.00,,\n' '<not supported>' cycles '<not counted>' branches 5 cs >log
    assert_equal "$(ratio cs log)" 5
    assert_equal "$(note out not_supported) $(note out not_counted)" 'cycles branches'
}

test_a_summary_is_not_counted_twice() {
    local series=$'1.000000000,5,,cs,9,100.00,,\n2.000000000,6,,cs,9,100.00,,'
    printf '%s\n' "$series" '  summary,11,,cs,9,100.00,,' | reads_as run,value '1:5 1:6'
    printf '%s\n' "$series" '11,,cs,9,100.00,,' | reads_as run,value '1:5 1:6'
    assert_equal "$(note table summary_rows)" 1
    printf '%s\n' "$series" '12,,cs,9,100.00,,' | reads_as run,value '1:5 1:6 2:12'
    printf '%s\n' '#  time  counts unit events' '1.000000000   5   cs' 'working' '^C 1.500000000   6   cs' \
        " Performance counter stats for 'app':" '11   cs' '1.6 seconds time elapsed' >log
    reads_as run,value '1:5 1:6' <log
    assert_equal "$(fact log elapsed) $(fact log cmd)" '1.6 app'
}

test_elapsed_time_without_a_footer() {
    printf '%s\n' 'a-1,1500000000,ns,duration_time,9,100.00,,' 'b-2,1500000000,ns,duration_time,9,100.00,,' >log
    assert_equal "$(fact log elapsed)" 1.5
    printf '%s.000000000,1,,cs,9,100.00,,\n' 1 2 3 >log
    assert_equal "$(fact log elapsed)" 3
    printf '%s.000000000,1,,cs,9,100.00,,\n' 7 8 9 >log
    assert_equal "$(fact log elapsed 2>err)" 3
    assert_has err 'lacks its first intervals'
}

test_one_or_two_intervals_are_not_taken_for_a_whole_log_in_silence() {
    local rows
    for rows in 8 '8 9'; do
        # shellcheck disable=SC2086
        printf '%s.000000000,1,,cs,9,100.00,,\n' $rows >log
        assert_fails 3 'is taken to start at 0' pmu-cat --strict -f tsv log
        sed '1i # started on Fri' log | pmu-cat --strict --check
    done
    printf '%s.000000000,1,,cs,9,100.00,,\n' 1 2 | reads_as value '1 1'
    printf '%s.000000000,CPU0,1,,cs,1000000000,100.00,,\n' 8 9 >log
    assert_equal "$(fact log elapsed 2>err)" 2
    assert_has err 'from 7.000 s on'
    echo '  8.000000000   500.00 msec task-clock  # 0.250 CPUs utilized' >log
    assert_equal "$(fact log elapsed 2>err)" 2
    sed s/8.0/2.0/ log | reads_as time 2
}

test_json_strings_are_decoded() {
    printf '{"thread" : "%s", "counter-value" : "5", "event" : "cpu\\/event=1\\/"}\n' \
        'a\" \u00e9-1' 'raw\q-2' | pmu-cat -f csv -F cpu,event >out
    assert_equal "$(tail -n +2 out)" $'"a"" \xc3\xa9-1",cpu/event=1/\nraw\\q-2,cpu/event=1/'
    printf '{%s"event" : "cs", "event-runtime" : 9}\n' '"counter-value" : "5", ' '' >log
    assert_fails 1 'line 2: ' pmu-cat -f tsv log
}

test_another_kind_of_input_in_a_log_is_not_skipped_in_silence() {
    { block && echo 'app 7 1.000001: 30 cycles: 1150 solve (/a)'; } >log
    assert_fails 3 "of the kind 'script'" pmu-cat --strict -f tsv log
    { block && block | pmu-cat; } >log
    assert_fails 1 'another input starts here' pmu-cat -f tsv log
    block | cat "$TESTDATA/seeds/likwid/regions.txt" - >log
    assert_fails 3 "of the kind 'stat'" pmu-cat --strict -f tsv log
}

test_likwid_mpirun() {
    printf '%s\n' 'Group: 1' '| Event | Counter | node1:0:0 | node2:1:0 |' \
        '| INSTR_RETIRED_ANY | FIXC0 | 40 | 60 |' '| CAS_COUNT_RD | MBOX0C0 | 3 | 4 |' '' \
        '| Metric | Sum | Min | Max | Avg | %ile 25 |' '| Runtime (RDTSC) [s] STAT | 3 | 1 | 2 | 1.5 | 1 |' >log
    reads_as cpu,value 'node1:0:0:40 node2:1:0:60 node1:0:0 MBOX0C0:3 node2:1:0 MBOX0C0:4' <log
    assert_equal "$(fact log elapsed)" 2
}

test_likwid_names_and_modes() {
    sed 's/solve/Group 7, solve/' "$TESTDATA/seeds/likwid/regions.txt" >log
    assert_equal "$(fact log region)" 'Group 7, solve init'
    printf '%s\n' '# HWThreads: 0' '# GID|EventCount|CpuCount|Total runtime [s]|A|B' '1 2 1 1.0 5 6' >log
    assert_fails 1 'timeline mode' pmu-ratio log
}

test_a_long_series_is_whole() {
    awk 'BEGIN { for (t = 1; t <= 9000; t++) for (e = 1; e <= 4; e++)
        printf "%d.000000000,%d,,r0%d,9,100.00,,\n", t, t, e }' >log
    pmu-cat -f tsv log >out
    assert_equal "$(cell out value event=r03 | total) $(note out runs)" '40504500 1'
}

test_printed_metrics() {
    cat >log <<'END'
   9,568      cpu_core/instructions/  #      1.2 instructions  insn_per_cycle  (86.46%)
              TopdownL1 (cpu_atom)    #     23.6 %  tma_backend_bound
                                      #      nan %  tma_retiring        (7.86%)
END
    WITH_PRINTED=1 reads_as value,unit \
        '8272: 1.2:instructions 23.6:% :%:missing' <log
    assert_equal "$(cell <(pmu-cat -f tsv log | pmu-cat -f tsv) event value=23.6)" cpu_atom/tma_backend_bound/
    printf '%s\n' '5,,cycles,9,100.00,,' ',9,63.00,,,,TopdownL1 (cpu_core)' ',,,,,13.8,%  tma_retiring' >log
    WITH_PRINTED=1 reads_as value '5 13.8' <log
    echo ',,,,,,%  tma_backend_bound' | cat log - | tr , '\t' |
        WITH_PRINTED=1 reads_as value '5 13.8 :missing'
    WITH_PRINTED=1 reads_as time,event,value '1:tma_retiring:7.5 1:insn per cycle:1.25' <<'END'
#           time      %  tma_retiring       insn per cycle
     1.000000000                  7.5                 1.25
END
}

test_likwid() {
    cp "$TESTDATA/seeds/likwid/regions.txt" log
    reads_as run,cpu,value '1:0:4000 1:2:6000 2:0:30 2:2:40' -e INSTR_RETIRED_ANY <log
    reads_as value '5 :not counted 7 :not counted' -e CAS_COUNT_RD <log
    assert_equal "$(groups log)" ''
    assert_equal "$(fact log region), $(fact log elapsed)" 'solve init, 0.250125 0.001'
    sed '/HWThread/,/^$/d' log | reads_as value 10000 -e INSTR_RETIRED_ANY --from likwid
    head -c -60 log >short
    assert_fails 1 'does not have the 4 cells' pmu-cat -f tsv short

    cp "$TESTDATA/seeds/likwid/group.csv" log
    WITH_PRINTED=1 reads_as cpu,event,value \
        '0:INSTR_RETIRED_ANY:4000 1:INSTR_RETIRED_ANY:6000000 0:CPI:0.5 1:CPI:0.25' <log
    sed 's/,/";"/g; s/.*/"&"/; s/\./,/g' log | WITH_PRINTED=1 reads_as value '4000 6000000 0.5 0.25'
    assert_equal "$(fact log group), $(fact log elapsed), $(fact log cpu_desc)" 'CLOCK, 1.5, Made-up CPU'
}

# perf's own output, in each dialect and mode, gives what awk finds in it.
test_perf_as_the_oracle() {
    need perf
    perf stat -x, -e page-faults -o log true 2>/dev/null || skip 'perf may not count here'
    local mode expected
    for mode in '' '-r 2 --table' '-I 20 --summary' -v; do
        # shellcheck disable=SC2086
        perf stat $mode -o log -e task-clock,page-faults sleep 0.05 2>/dev/null
        expected=$(awk '$2 ~ /^page-faults/ { print $1 }' log)
        pmu-cat --strict -f tsv log >out
        assert_equal "$(awk -F '\t' '$4 ~ /^page-faults/ { print $5 }' out | total)" "$expected"
    done
    perf stat -j -o log -e page-faults true
    expected=$(sed -n 's/.*"counter-value" : "\([0-9]*\).*/\1/p' log)
    reads_as value "$expected" <log
}

run_tests
