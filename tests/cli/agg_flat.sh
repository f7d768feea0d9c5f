#!/usr/bin/env bash
# pmu-agg's keys, weights and events, on simulated recordings.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"

test_default_keys_and_columns() {
    profile 'f n=3' 'libc.so.6`g comm=sh'
    pmu-agg p.pmu >out
    assert_equal "$(head -n 1 out)" $'comm\tdso\tsym\tpct(cycles)\tsamples(cycles)\tcycles'
    assert_equal "$(rows out)" 'app app f 75 3 30|sh libc.so.6 g 25 1 10'
    assert_equal "$(note out 'total(cycles)') $(note out 'total_samples(cycles)')" '40 4'
}

test_rows_are_weighed_by_period() {
    profile 'many n=61 period=31' 'few n=31 period=61' 'heavy period=3782'
    assert_equal "$(agg -s sym p.pmu)" 'heavy 50 1 3782|few 25 31 1891|many 25 61 1891'
}

test_events_never_mix() {
    profile 'event cpu-clock ns' 'f event=cpu-clock period=250000' 'g event=faults period=2'
    assert_equal "$(agg -s sym p.pmu)" 'f 100 1 250000 0 0 0|g 0 0 0 100 1 2'
    assert_equal "$(note table 'unit(cpu-clock)') $(note table events)" 'ns cpu-clock,faults'
}

test_an_event_that_a_run_lacked_is_missing_and_one_without_samples_is_zero() {
    profile 'event cycles' 'event faults' f run 'f event=faults' run f
    assert_equal "$(agg -s run -F run,cycles,faults p.pmu)" '1 10 0|3 10 |2  10'
}

test_an_event_that_was_filtered_out_has_no_column() {
    profile f 'f event=faults'
    pmu-cat -e faults p.pmu | pmu-agg -s sym >out
    assert_equal "$(note out events)" faults
}

test_thread_and_cpu_keys() {
    profile 'f pid=1 tid=2 cpu=1 n=3' 'f pid=1 tid=3 cpu=2 n=2' 'f pid=4 tid=4 cpu=3'
    assert_equal "$(agg -s pid,tid -F pid,tid,cycles p.pmu)" '1 2 30|1 3 20|4 4 10'
    assert_equal "$(agg -s cpu,core,socket -F cpu,core,socket p.pmu)" '1 0 0|2 1 0|3 1 '
}

test_tags_are_keys() {
    profile 'run v=old size=007' 'f n=2' 'run v=new' f
    assert_equal "$(agg -s v,size,file -F v,size,file,cycles p.pmu)" 'old 007 p 20|new  p 10'
}

test_lines_and_inlined_functions() {
    profile 'line f 4 /src/a.c 7' 'line f+4 4 /lib/a.c 9 outer inner' 'f+4 n=3' 'f n=2' g
    assert_equal "$(agg -s srcline,srcfile,srcpath -F srcline,srcfile,srcpath p.pmu)" \
        'a.c:9 a.c /lib/a.c|a.c:7 a.c /src/a.c|[unknown] [unknown] [unknown]'
    assert_equal "$(agg -s addr,inline,inline_chain -F addr,inline,inline_chain p.pmu)" \
        '0x1004 inner inner < outer < f|0x1000 f f|0x2000 g g'
}

test_lines_have_their_text() {
    profile 'source /a.c int x;|  x++;' 'line f 1 /a.c 2' 'line g 1 /a.c 3' 'f n=2' g
    assert_equal "$(agg -s srcline --source p.pmu)" "$(agg <(pmu-agg -s srcline --source p.pmu))"
    assert_equal "$(agg -s srcline --source -F srcline,source p.pmu)" 'a.c:2 x++;|a.c:3 '
}

test_intervals_are_in_order_of_time() {
    profile 'f ms=10' 'g ms=240 n=2' 'f ms=250 n=5' 'f ms=1100'
    assert_equal "$(agg --interval 250ms -s sym -F time,sym,cycles p.pmu)" \
        '0 g 20|0 f 10|0.25 f 50|1 f 10'
    assert_equal "$(agg -s time -F time,cycles p.pmu)" '0 10|0.2 70|1.1 10'
}

test_the_hidden_key_of_runs_cannot_be_asked_for() {
    profile f
    assert_fails 2 "unknown key '#set'" pmu-agg -s '#set' -f pmu p.pmu
}

test_namesakes_stay_apart() {
    profile 'helper@a.c n=3' 'helper@b.c n=2' 'lone@a.c'
    assert_equal "$(agg -s sym -F sym p.pmu)" 'helper (a.c)|helper (b.c)|lone'
    assert_equal "$(pmu-agg --top 1 p.pmu | grep namesake)" '# namesake(1): helper (a.c)\ta.c'
    assert_equal "$(agg -s sym -S 'helper (b.c)' -F 'samples(cycles)' p.pmu)" 2
    pmu-agg -f text p.pmu >out
    assert_lacks out namesake
}

test_unnamed_addresses_of_two_modules_stay_apart() {
    profile 'a.so`0x40 n=2' 'b.so`0x40'
    assert_equal "$(agg -s sym -F sym p.pmu)" 'a.so+0x40|b.so+0x40'
    assert_equal "$(agg -s dso,sym -F dso,sym p.pmu)" 'a.so 0x40|b.so 0x40'
}

test_cut_rows_leave_percentages_alone() {
    profile 'f n=3' g
    assert_equal "$(agg -s sym --top 1 p.pmu)" 'f 75 3 30'
}

test_a_recording_without_samples_keeps_its_columns() {
    profile 'event cycles'
    assert_equal "$(pmu-agg -s sym p.pmu | sed -n 1p)" $'sym\tpct(cycles)\tsamples(cycles)\tcycles'
}

test_a_key_that_was_not_recorded_is_missing_with_a_warning() {
    profile f
    run pmu-agg -s mem --strict p.pmu
    assert_status 3
    assert_has err 'samples of cycles have no mem; record with -d'
    assert_equal "$(rows out)" ' 100 1 10'
}

test_counts_are_not_dropped_in_silence() {
    profile f
    echo '1000,,instructions,500,100.00,,' >stat.csv
    assert_fails 1 'read it with pmu-ratio' pmu-agg stat.csv
    assert_fails 3 'counts too, which are left out' pmu-agg --strict p.pmu stat.csv
}

test_periods_that_overflow_are_an_error() {
    profile 'f n=2 period=0x8000000000000000'
    assert_fails 1 'more than 64 bits' pmu-agg p.pmu
}

test_perf_reports_spellings() {
    profile 'main;f n=2'
    assert_equal "$(agg --stdio -n --children --no-children -s dso,symbol p.pmu)" 'app f 100 2 20'
    assert_has table $'dso\tsym\t'
}

test_wrong_usage() {
    profile f 'f event=sym'
    assert_fails 2 "did you mean 'sym'" pmu-agg -s symb p.pmu
    assert_fails 2 "'dso' is given twice" pmu-agg -s dso,dso p.pmu
    assert_fails 2 "two columns would be named 'sym'" pmu-agg p.pmu
    assert_fails 2 '--annotate does not go with -g' pmu-agg --annotate -g p.pmu
    assert_fails 2 '--callers does not go with --callees' pmu-agg --callers f --callees f p.pmu
    assert_fails 2 '--functions needs --annotate' pmu-agg --functions 2 p.pmu
}

test_each_symbol_has_as_many_samples_as_in_perf_report() {
    need perf cc
    cc -O1 "$PROGRAMS/agg/calls.c" -o calls
    perf record -q -e cpu-clock:u -o perf.data sh -c './calls & ./calls; wait' >/dev/null 2>&1 ||
        skip 'perf cannot record here'
    perf report -n --stdio -q -d calls --sort sym 2>/dev/null |
        awk 'NF && $4 !~ /^0x/ { print $4, $2 }' | sort >expected
    agg -d calls -s sym -F sym,samples perf.data | tr '|' '\n' | grep -v 0x | sort >actual
    assert_has actual 'leaf '
    assert_same actual expected
}

test_files_of_one_name_have_their_own_source_text() {
    profile 'source /a/util.c one' 'source /b/util.c two' \
        'line f 4 /a/util.c 1' 'line g 4 /b/util.c 1' 'f n=2' g
    assert_equal "$(agg -s srcpath,srcline -F source p.pmu)" 'one|two'
    assert_equal "$(agg -s comm,sym,srcline -F source p.pmu)" 'one|two'
    assert_equal "$(agg -s srcline -F srcline,source p.pmu)" 'util.c:1 '
    pmu-agg -s srcpath,srcline p.pmu >part.tsv
    assert_equal "$(agg -F source part.tsv part.tsv)" 'one|two'
    assert_equal "$(agg -s srcline -F srcline,source part.tsv)" 'util.c:1 '
}

test_versions_of_a_file_have_their_own_source_text() {
    profile 'run v=old' 'source /a.c one' 'line f 4 /a.c 1' 'f n=2' \
        'run v=new' 'source /a.c two' 'line f 4 /a.c 1' f
    assert_equal "$(agg -s v,srcline -F v,source p.pmu)" 'old one|new two'
}

test_top_counts_the_rows_of_each_interval() {
    profile 'f n=3 ms=0' 'g n=2 ms=1' 'h ms=2' 'f ms=100' 'g n=4 ms=101' 'h n=5 ms=102' 'h ms=200'
    local options=(--interval 100ms -s sym -F 'time,sym' p.pmu)
    assert_equal "$(agg --top 2 "${options[@]}")" '0 f|0 g|0.1 h|0.1 g|0.2 h'
    assert_equal "$(note table rows_cut)" 2
    assert_equal "$(agg --top 1 --sort-by time:desc "${options[@]}")" '0.2 h|0.1 h|0 f'
    assert_equal "$(agg --top 2 --sort-by samples "${options[@]}")" '0.1 h|0.1 g'
    assert_equal "$(agg --top 2 -s time -F time p.pmu)" '0|0.1'
}

test_samples_that_miss_the_counted_total() {
    local view
    for view in --no-children -g --annotate --skid '-f folded'; do
        # shellcheck disable=SC2086 # a view may be two words
        printf '%s\n' 'main;work n=4' 'count cycles 4000' | make-profile | run pmu-agg $view
        assert_has err 'the samples of cycles stand for 1% of its counted total'
    done
    # Within a tenth, within chance, or short by a filter's doing.
    printf '%s\n' 'main n=9500' 'count cycles 100000' | make-profile | pmu-agg --strict >out
    printf '%s\n' 'main n=4' 'count cycles 80' | make-profile | pmu-agg --strict >out
    printf '%s\n' 'main n=400' 'work n=400' 'count cycles 8000' | make-profile |
        pmu-agg --strict -S main >out
}

run_tests
