#!/usr/bin/env bash
# Tables as input and output.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

# gives TEXT EXPECTED [OPTION]...: the rows as csv, joined by blanks. TEXT has printf's escapes.
gives() {
    printf '%b' "$1" >table
    assert_equal "$(pmu-cat --strict -f csv "${@:3}" table | tail -n +2 | paste -s -d ' ')" "$2"
}

# refuses TEXT MESSAGE
refuses() {
    printf '%b' "$1" >table
    assert_fails 1 "$2" pmu-cat -f csv table
}

test_roles_of_a_users_columns() {
    printf '%s\n' variant,size,cycles,elapsed,ipc,my_count a,100,5,1.5,0.5,3 | pmu-cat -f tsv >out
    assert_equal "$(note out key_columns)" variant,size
    assert_equal "$(note out additive_columns)" cycles,elapsed,my_count
}

test_tables_as_people_save_them() {
    local text
    for text in 'v,cycles\na,1285\nb,2.5' '\xef\xbb\xbfv,cycles\r\na,1285\r\nb,2.5\r\n' \
        'v;cycles\na;1.285\nb;2,5\n' 'v\tcycles\na\t1 285\nb\t2,5\n' \
        '"v","cycles"\n"a","1,285"\n"b","2.5"\n' '  v , cycles\n  a , 1285\n\n  b , 2.5\n' \
        'My results, day 1\n,,\nv,cycles,\na,1285,\n,,\nb,2.5,\n' 'sep=;\nv;cycles\na;1285\nb;2.5\n' \
        '# v,cycles\na,1.285e3\n# a comment\nb,2.5\n' 'v,cycles\na,1285\nv,cycles\nb,2.5\n' \
        '| v | cycles |\n|---|--:|\n| a | 1,285 |\n| b | 2.5 |\n' '$ cat x\nv,cycles\na,1285\nb,2.5\n' \
        $'```csv\nv,cycles\na,1285\nb,2.5\n```\n' \
        'v,\xc2\xa0cycles\na\xc2\xa0,1285\nb,2.5\n' \
        $'me@box:~$ cat x\n```json\n[{"v": "a", "cycles": 1285}, {"v": "b", "cycles": 2.5}]\n```\n' \
        '[{"v": "a", "cycles": 1285}, {"v": "b", "cycles": 2.5}]'; do
        echo "table: $text"
        gives "$text" 'a,1285 b,2.5'
    done
    gives 'v   cycles\na    1285\n' a,1285 --from table --separator ' '
}

test_missing_is_not_zero() {
    gives 'v,cycles\na,\nb,n/a\nc,<not counted>\nd,0\n' 'a, b, c, d,0'
}

test_labels_lose_nothing() {
    gives 'version,id,cycles\n1.10,007,18446744073709551615\n' 1.10,007,18446744073709551615
}

test_what_is_doubtful_is_refused() {
    refuses 'v;cycles\na;1.285\n' "line 2: '1.285' under 'cycles': ambiguous; give --decimal-mark"
    gives 'v;cycles\na;1.285\n' a,1285 --decimal-mark ,
    refuses 'v,cycles\na,12\nb,1x4\n' "line 3: '1x4' under 'cycles': not a number"
    refuses 'v,cycles\na,12\nb,1,285\n' 'line 3: the row has 3 cells'
    refuses 'v;cycles\na;1.5\nb;2,5\n' 'both decimal marks'
    refuses 'event,value\ncycles,about 5\nbranches,2\n' "line 2: 'about 5'"
    refuses 'v,cycles,cycles\na,1,2\n' "both named 'cycles'"
    refuses 'v,cycles\na,1\n"b,2\n' 'line 3: a quote is never closed'
    refuses 'v,rss\na,1 MB\nb,2 KB\n' 'mixes units'
}

test_a_row_of_totals_is_left_out() {
    printf '%s\n' v,cycles a,1 b,2 Total,3 | pmu-cat -f tsv >out 2>err
    assert_equal "$(cell out cycles | total)" 3
    assert_has err 'line 4 seems to sum up other rows'
}

test_a_row_of_statistics_is_no_run() {
    local label
    for label in stddev SD 'Std. dev.' median min max geomean Mean:; do
        printf '%s\n' run,elapsed 1,10 2,12 "$label,1" | pmu-ratio -s '' >out 2>err
        assert_equal "$(cell out value) $(cell out n)" '11 2'
        assert_has err 'line 4 seems to sum up other rows'
        printf '%s\n' v,rep,elapsed a,1,10 a,2,12 "a,$label,1" | pmu-ratio -s v >out 2>err
        assert_equal "$(cell out value) $(cell out n)" '11 2'
    done
    gives 'name,cycles\nsort,1\nmin,2\nmedian,3\n' 'sort,1 min,2 median,3'
    gives 'threads,cycles\n1,1\n2,2\nmax,3\n' '1,1 2,2 max,3'
}

test_a_total_of_cpus_is_not_added_to_them() {
    local label
    for label in total all; do
        printf '%s\n' event,value,cpu "cycles,200,$label" cycles,100,0 cycles,100,1 "cs,7,$label" |
            pmu-ratio -M cycles,cs >out 2>err
        assert_equal "$(cell out value | xargs)" '200 7'
        assert_has err 'line 2 seems to sum up other rows'
    done
}

test_repeats_go_by_several_names() {
    local name
    for name in run Run rep repeat repetition trial run_id; do
        printf '%s\n' "v,$name,elapsed" old,1,9 old,2,10 old,3,11 new,1,20 new,2,20 >table
        run pmu-ratio --by v --baseline old -s '' --fail-above elapsed=5 table
        assert_status 3
        assert_equal "$(cell out change v=new) $(cell out n v=old)" '2 3'
        assert_equal "$(cell <(pmu-ratio --by v --baseline old table) change v=new)" 2
    done
    printf '%s\n' run,rep,elapsed 1,1,9 1,2,11 2,1,9 2,2,11 | pmu-ratio -s '' >out
    assert_equal "$(cell out value) $(cell out n)" '10 4'
    printf '%s\n' repeat,elapsed 1000,9 1000,11 | pmu-ratio -s '' >out
    assert_equal "$(cell out value) $(cell out n)" '10 2'
}

# value_and_n [OPTION]...: of the one row that pmu-ratio gives without a warning.
value_and_n() {
    pmu-ratio --strict "$@" >out
    echo "$(cell out value) $(cell out n)"
}

test_a_run_number_that_comes_again_is_another_run() {
    printf '%s\n' run,cycles 1,100 2,110 1,100 2,110 >table
    assert_equal "$(value_and_n -s '' table)" '105 4'
    printf '%s\n' run,event,value 1,cycles,100 2,cycles,110 1,cycles,120 2,cycles,130 >table
    assert_equal "$(value_and_n table)" '115 4'
    printf '%s\n' run,cpu,cycles 1,0,1 1,1,2 1,0,3 1,1,4 >table
    assert_equal "$(value_and_n -s '' table)" '5 2'
    gives 'run,event,value\n1,cycles,5\n1,cs,1\n1,cycles,6\n' '1 1 1' --fields run
}

test_a_total_is_left_out_in_any_column() {
    local rows
    for rows in 'a,mcf,100 a,gcc,200 a,Total,300' 'a,mcf,300 a,Total,300' 'a,mcf,300 Total,,300' \
        'a,Total,300 a,mcf,100 a,gcc,200'; do
        tr ' ' '\n' <<<"variant,bench,cycles $rows" | pmu-ratio -s variant >out 2>err
        assert_equal "$(cell out value) $(cell out n)" "$([[ $rows == *gcc* ]] && echo 150 2 || echo 300 1)"
        assert_has err 'seems to sum up other rows'
    done
    gives 'v,region,cycles\na,total,1\nb,total,2\n' 'a,total,1 b,total,2'
    gives 'region,cycles\ntotal,1\ntotal,2\ntotal,3\n' 'total,1 total,2 total,3'
    gives 'v,sym,cycles\na,main,1\na,total,2\n' 'a,main,1 a,total,2'
}

test_a_row_without_its_number_is_left_out() {
    local label
    for label in 'Std dev. (s)' 'Mean (3 runs)'; do
        printf '%s\n' run,cycles 1,100 2,110 3,90 "$label,10" | pmu-ratio -s '' >out 2>err
        assert_equal "$(cell out value) $(cell out n)" '100 3'
    done
    for label in '95% CI' 'CI 95' ''; do
        printf '%s\n' run,cycles 1,100 2,110 "$label,10" >table
        assert_fails 3 "line 4 seems to sum up" pmu-ratio --strict table
        printf '%s\n' cpu,cycles CPU0,100 CPU1,110 "$label,210" >table
        assert_fails 3 "line 4 seems to sum up" pmu-ratio --strict table
    done
    gives 'thread,cycles\nmain,1\nworker1,2\nworker2,3\n' 'main,1 worker1,2 worker2,3'
    gives 'cpu,event,value\n0,cs,1\n1,cs,2\n,cycles,3\n' '1 2 3' --fields value
}

test_a_column_of_statistics_is_no_variant() {
    local name
    for name in SEM CV geomean 'Std. dev.'; do
        printf '%s\n' "event,run1,run2,run3,$name" cycles,100,110,90,6 | pmu-ratio >out 2>err
        assert_equal "$(cell out value) $(cell out n)" '100 3'
        assert_has err 'neither a key nor counts'
    done
    gives 'event,count (old),count (new)\ncycles,1,2\n' '1 2' --fields value
}

test_places_share_their_elapsed_time() {
    local place
    for place in cpu core socket thread tid; do
        printf '%s\n' "$place,cycles,elapsed" 0,100,2 1,100,1.5 >table
        pmu-ratio --strict -s '' -M elapsed -m r=cycles/elapsed table >out
        assert_equal "$(cell out value | xargs)" '2 100'
        pmu-ratio --strict -s "$place" -M elapsed table >out
        assert_equal "$(cell out value | xargs)" '2 1.5'
    done
    printf '%s\n' run,function,cpu,elapsed 1,a,0,2 1,a,1,2 1,b,0,3 1,b,1,3 2,a,0,7 2,a,1,7 >table
    assert_equal "$(value_and_n -s '' table)" '6 2'
    printf '%s\n' cpu,event,value 0,cs,1 0,elapsed,2 1,cs,1 1,elapsed,1.5 | pmu-ratio -M elapsed >out
    assert_equal "$(cell out value)" 2
}

test_a_lacking_column_is_not_suggested_for_itself() {
    printf '%s\n' v,cycles,flushes a,1500,100 >table
    assert_fails 1 "did you mean 'flushes'" pmu-ratio -m x=cycles/flushed table
}

test_events_as_rows_are_counts() {
    local fields=run,event,value,unit,status
    gives 'event,value,unit\ncycles,12,\ntask-clock,1.5,msec\nbranches,<not supported>,\n' \
        '1,cycles,12,,ok 1,task-clock,1.5,msec,ok 1,branches,,,not supported' -F "$fields"
    gives 'cycles,12\ninstructions,24\ncycles,13\n' '1,12 1,24 2,13' -F run,value
    gives 'v,event,count\na,cycles,1\nb,cycles,2\na,branches,3\n' 'a,1 a,3 b,2' -F v,value
    gives 'Event,naive,tiled\nElapsed time,2.5 seconds,1 seconds\ncycles,"9,202",12\n' \
        'naive,9202 tiled,12' -F variant,value
    assert_equal "$(note <(pmu-cat -f tsv table) elapsed_ns)" 3500000000
}

test_a_no_break_space_is_a_blank() {
    local quote
    for quote in '' '"'; do
        gives "event,value\ncycles,3\n${quote}Elapsed\xc2\xa0time$quote,2.5\xc2\xa0ms\n" cycles -F event
        assert_equal "$(note <(pmu-cat -f tsv table) elapsed_ns)" 2500000
    done
}

test_a_cell_may_have_its_unit() {
    gives 'Metric,old\nElapsed time,1.5 seconds\ncycles,"94,553 samples"\n' cycles,94553,samples -F event,value,unit
}

test_units_are_heeded_or_refused() {
    gives 'v,cycles,elapsed\na,1,150 ms\nb,2,2 s\n' 'a,1,0.15 b,2,2'
    gives 'time,event,value\n100 ms,cycles,1\n200 ms,cycles,2\n' '0.1 0.2' -F time
    gives 'event,value,unit\nelapsed,1500,ms\ncycles,3,\n' cycles -F event
    assert_equal "$(note <(pmu-cat -f tsv table) elapsed_ns)" 1500000000
    printf '%s\n' v,task-clock,elapsed 'a,500 ms,2' | pmu-ratio -f tsv -M cpus_utilized >out
    assert_has out $'\t0.25'
    refuses 'v,cycles\na,1.2 M\n' "line 2: '1.2 M' under 'cycles': it is in percent or a multiple"
    refuses 'event,value,unit\ncycles,1.2,millions\n' 'write out its full count'
    refuses 'event,value\ncycles,50%\n' 'write out its full count'
    refuses 'event,value,unit\ncycles,1,\nelapsed,2,min\n' 'a time is'
    refuses 'event,value,time\ncycles,1,-1\n' 'a time is'
}

test_a_status_is_heeded() {
    gives 'event,value,status\ncycles,0,missing\ncs,0,not counted\nfaults,0,OK\n' 'cycles, cs, faults,0' -F event,value
    printf '%s\n' event,value,status cycles,0,failed >table
    assert_fails 3 "the status 'failed' is unknown" pmu-cat --strict -f tsv table
}

test_rows_are_not_taken_for_titles() {
    gives 'l1d.replacement,100\nex_ret_ops,7\ncycles,200\n' '100 7 200' -F value
    printf '%s\n' name,ops x,1 '' v,cycles a,3 >table
    assert_fails 3 'line 2 looks like a row' pmu-cat --strict -f tsv table
}

test_variants_beside_keys() {
    local text
    for text in 'event,naive,block\ncycles,1,2\ncs,3,4' 'naive,block,event\n1,2,cycles\n3,4,cs' \
        ',event,naive,block\n0,cycles,1,2\n1,cs,3,4' 'event,naive,block,Remarks\ncycles,1,2,odd\ncs,3,4,' \
        'event,size,naive,block\ncycles,9,1,2\ncs,9,3,4'; do
        gives "$text" 'naive,1 naive,3 block,2 block,4' -F variant,value
    done
    gives 'event,size,old,new\ncycles,8,1,2\ncycles,9,3,4' 'old,8,1 old,9,3 new,8,2 new,9,4' -F variant,size,value
    printf '%s\n' event,run1,run2,mean,sum cycles,5,7,6,12 | pmu-cat -f csv -F value >out 2>err
    assert_equal "$(xargs <out) $(grep -c 'left out' err)" 'value 5 7 2'
}

test_a_statistic_is_no_variant() {
    local text
    for text in 'event,old,p\ncycles,100,0.02' 'event,mean,stddev\ncycles,100,5' 'event,old,gain\ncycles,100,5%'; do
        printf '%b\n' "$text" | pmu-cat -f csv -F run,value >out 2>err
        assert_equal "$(xargs <out)" 'run,value 1,100'
        assert_has err 'neither a key nor counts'
    done
    refuses 'event,min,max\ncycles,1,2\n' 'no column seems to hold counts'
}

test_blanks_and_colons_separate_where_events_are_named() {
    gives 'v    cycles  instructions\na       100           200\n' a,100,200
    local separator
    for separator in ' ' ': ' ' = '; do
        gives "cycles${separator}100\ninstructions${separator}200\n" 'cycles,100 instructions,200' -F event,value
    done
}

test_markdown_comes_back_with_its_names() {
    printf '%s\n' sym,cycles '__f<a&>::operator|[],5' >in
    pmu-cat -f md in | head -n 3 | pmu-cat -f csv >out
    assert_same in out
}

test_ordinary_names_get_no_apostrophe() {
    local rows='-O2,-5 -,-1.5 +x,2 @plt,3 operator=(a),4 =,5'
    gives "v,delta\n${rows// /\\n}\n" "$rows"
}

test_our_counts_are_read_back() {
    local format
    pmu-cat -f tsv "$TESTDATA/seeds/stat/json.txt" >expected
    for format in tsv csv json; do
        pmu-cat -f "$format" "$TESTDATA/seeds/stat/json.txt" | pmu-cat -f tsv >actual
        assert_same <(grep -v '^#' actual) <(grep -v '^#' expected)
    done
}

test_a_profile_that_was_cut_is_read_with_a_warning() {
    head -n 3 "$TESTDATA/seeds/table/profile.tsv" >short.tsv
    assert_fails 3 "no '# end'" pmu-cat --strict -f tsv short.tsv
    assert_equal "$(note out table) $(note out additive_columns)" 'agg samples(cycles),cycles'
    assert_equal "$(pmu-cat -f json short.tsv 2>err | grep -c '"sym": "0x1f"')" 1
}

test_tables_one_after_another_add_up() {
    grep -v warning "$TESTDATA/seeds/table/profile.tsv" >one.tsv
    cat one.tsv one.tsv | pmu-agg --strict -s sym >out
    assert_equal "$(cell out cycles sym=0x1f) $(note out samples)" '200 8'
    { head -n 2 one.tsv && cat one.tsv; } | pmu-agg -s sym >out 2>err
    assert_equal "$(cell out cycles | total)" 700
    assert_has err "no '# end'"
}

test_formulas_stay_text_and_come_back() {
    gives 'sym,cycles\n=cmd|x,1\n' "'=cmd|x,1"
    assert_equal "$(cell <(pmu-cat -f csv table | pmu-cat -f tsv) sym)" '=cmd|x'
}

test_latex_compiles_with_any_name() {
    need pdflatex
    {
        printf 'sym\tcycles\n'
        printf '%s\t1\n' 'std::map<K,V>::operator[]' '[unknown]' '*a_b' '50%&' '(x)' \
            $'\\input{x}^~$#|"`\'' $'\xc3\xa9\xc3\x9f\xc3\xb0\xc2\xb1\xe4\xb8\xad\xff\x01'
    } >table
    {
        printf '%s\n' '\documentclass{article}\usepackage{booktabs}\begin{document}'
        pmu-cat -f latex --caption '100% of a_b' --label 'tab:a_b' table
        printf '%s\n' '\end{document}'
    } >page.tex
    kpsewhich booktabs.sty >/dev/null || skip 'booktabs is not installed'
    pdflatex -halt-on-error -interaction=nonstopmode page.tex
    assert_lacks page.log 'Missing character'
}

run_tests
