#!/usr/bin/env bash
# What charts draw, as svg and as pgfplots. The tables here are "KEYS,t", with a row for each run.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"
# shellcheck source=tests/support/charts.sh
source "$ROOT/tests/support/charts.sh"

# both TOOL ARGUMENT...: writes c.svg and c.pgf.
both() {
    "$@" -o c.svg 2>err || fail "$(cat err)"
    "$@" -o c.pgf 2>err || fail "$(cat err)"
}

# table HEADING ROW...
table() {
    printf '%s\n' "$@" >t.csv
}

test_a_sweep_is_a_line_for_each_variant() {
    table threads,v,t {3,1,2}",a,5" 1,b,2 2,b,4 3,b,8
    both pmu-ratio -M t -s threads --by v t.csv
    assert_equal "$(drawn curve c.svg)" $'1,5 2,5 3,5\n1,2 2,4 3,8'
    assert_equal "$(texts name c.svg) $(texts x-title c.svg) $(texts y-title c.svg)" 'a|b threads t'
    marks c.pgf >out
    assert_has out 'series 2] coordinates {(1,2) (2,4) (3,8)};'
    assert_has c.pgf '\addlegendimage{series 2}\addlegendentry{b}'
}

test_sizes_with_prefixes_get_logarithmic_axes() {
    table size,t 1M,3000 1k,3 10k,30 100k,300
    both pmu-ratio -M t -s size t.csv
    assert_equal "$(texts x c.svg)" '1k|10k|100k|1M'
    assert_equal "$(drawn curve c.svg)" '1000,3 10000,30 100000,300 1000000,3000'
    assert_has c.pgf 'xmode=log'
    assert_has c.pgf 'ymode=log'
    table size,t 100,100 200,200 1,1 300,300
    both pmu-ratio -M t -s size t.csv
    assert_lacks c.svg 'log scale'
}

test_numbers_that_are_names_get_bars() {
    table cpu,t 0,1 1,2 2,3
    both pmu-ratio -M t -s cpu t.csv
    assert_equal "$(drawn area c.svg | wc -l) $(drawn curve c.svg | wc -l)" '3 0'
}

test_a_baseline_normalizes_the_bars_and_adds_their_geometric_mean() {
    table bench,v,t a,{'x,10','y,5','z,20'} b,{'x,4','y,8','z,32'}
    both pmu-ratio -M t -s bench --by v --baseline x t.csv
    assert_equal "$(texts x c.svg) $(texts name c.svg) $(texts y-title c.svg)" \
        'a|b|geomean y|z t relative to x'
    # The bars of y end at the middle of their group, and those of z start there.
    assert_equal "$(drawn area c.svg | awk '{ print NR <= 3 ? $2 " " $3 : $1 " " $4 }' | paste -sd '|')" \
        '0,0 0,0.5|1,0 1,2|2,0 2,1|0,0 0,2|1,0 1,8|2,0 2,4'
    assert_equal "$(drawn rule c.svg)" $'-0.5,1 2.5,1\n1.5,0 1.5,8'
    assert_equal "$(marks c.pgf | grep -oP 'series 2\] \(\K.*' | sed 's/ r.*,/ /' | paste -sd '|')" \
        '0,0) 2);|1,0) 8);|2,0) 4);'
    both pmu-ratio -M t -s bench --by v --baseline x --speedup t.csv
    assert_equal "$(texts label c.svg) $(texts y-title c.svg)" \
        '2.00|0.50|1.00|0.50|0.12|0.25 t: speedup over x'
}

test_error_bars_span_the_interval() {
    table bench,t a,{9,10,11} b,{19,20,21}
    both pmu-ratio -M t -s bench t.csv
    pmu-ratio -M t -s bench t.csv >out
    assert_equal "$(drawn error c.svg)" "$(paste <(cell out lo) <(cell out hi) |
        awk '{ printf "%d,%.2g %d,%.2g\n", NR - 1, $1, NR - 1, $2 }')"
    marks c.pgf >drawn
    assert_has drawn "$(printf '|-|, line width=0.5pt] (1,%.6g) -- (1,%.6g);' \
        "$(cell out lo bench=b)" "$(cell out hi bench=b)")"
    assert_has c.svg 'Mean of 3 runs. Error bars are 95% confidence'
}

test_a_missing_value_is_never_a_zero() {
    printf '%s,1000,100.00,,\n' {1,2,3,4}.0,100,,cycles 1.0,200,,instructions 2.0,50,,instructions \
        '3.0,<not counted>,,instructions' 4.0,100,,instructions | sort -s -t , -k 1,1 >log.csv
    both pmu-ratio -M ipc -s time log.csv
    assert_equal "$(drawn curve c.svg)" $'1,2 2,0.5\n4,1'
    table bench,v,t a,x,1 a,y,2 b,x,3
    both pmu-ratio -M t -s bench --by v t.csv
    assert_equal "$(texts label c.svg) $(drawn area c.svg | wc -l)" '1.00|3.00|2.00|n/a 3'
    assert_equal "$(marks c.pgf | grep -c rectangle)" 3
}

test_an_unbounded_interval_has_arrows() {
    table bench,v,t a,x,{-4,5,14} a,y,{3,4,5} b,{x,y},{5,5.1,5.2}
    both pmu-ratio -M t -s bench --by v --baseline x t.csv
    marks c.pgf >out
    assert_has out '\draw[<->, line width=0.5pt] (0,0) -- '
    assert_has c.svg 'beyond the axis'
}

test_units_are_scaled() {
    for v in a=0.012 b=0.03; do
        printf " Performance counter stats for 'app':\n\n 5 cycles\n\n %s seconds time elapsed\n" \
            "${v#*=}" >"${v%=*}"
    done
    both pmu-ratio -M elapsed --by file a b
    assert_equal "$(texts y-title c.svg) $(texts label c.svg)" 'Elapsed time (ms) 12.0|30.0'
    assert_equal "$(drawn area c.svg | cut -d ' ' -f 3 | cut -d , -f 2 | paste -sd ' ')" '12 30'
}

test_topdown_shares_are_stacked() {
    table bench,slots,topdown-retiring,topdown-bad-spec,topdown-fe-bound,topdown-be-bound \
        a,100,10,20,30,40 b,100,70,0,5,25
    both pmu-ratio -M TopdownL1 -s bench --model icelake t.csv
    assert_equal "$(texts name c.svg)" 'Frontend bound|Bad speculation|Backend bound|Retiring'
    assert_equal "$(boxes c.svg)" \
        '0,-0.4 30,0.4|0,0.6 5,1.4|30,-0.4 50,0.4|50,-0.4 90,0.4|5,0.6 30,1.4|90,-0.4 100,0.4|30,0.6 100,1.4'
    assert_has c.pgf '\path[series 3] (50,-0.4) rectangle (90,0.4);'
    sed -i 's/^bench/time/; s/^a/1/; s/^b,/2,/' t.csv
    both pmu-ratio -M TopdownL1 -s time --model icelake t.csv
    assert_equal "$(drawn curve c.svg | paste -sd '|')" '1,30 2,5|1,20 2,0|1,40 2,25|1,10 2,70'
}

test_a_histogram_has_the_share_of_each_latency() {
    for cycles in 4 4 4 8; do
        echo "f+0x1c/main+0x25/P/-/-/$cycles main+0x20/f+0x0/P/-/-/1"
    done >dump
    both pmu-lbr dump
    assert_equal "$(drawn area c.svg)" $'3.5,0 3.5,75 4.5,75 4.5,0\n7.5,0 7.5,25 8.5,25 8.5,0'
    assert_has c.pgf '(3.5,0) (3.5,75) (4.5,75) (4.5,0)'
    assert_has c.svg 'n = 4'
    cp dump other
    both pmu-lbr --by file dump other
    assert_equal "$(texts name c.svg)" 'dump, n = 4|other, n = 4'
}

test_a_timeline_stacks_the_costliest_rows() {
    profile 'f ms=0 n=3' 'g ms=0' 'f ms=250 n=2' 'h ms=250 period=5' 'i ms=250 period=5'
    both pmu-agg --interval 100ms --top 1 p.pmu
    assert_equal "$(texts name c.svg) $(texts y-title c.svg)" 'f|3 others cycles per 100 ms'
    assert_equal "$(drawn area c.svg | cut -d ' ' -f 1-6)" \
        $'0,30 100,30 100,0 200,0 200,20 300,20\n0,40 100,40 100,0 200,0 200,30 300,30'
    pmu-agg --interval 100ms -g -f svg p.pmu >out 2>err
    assert_has out 'class="frame"'
    assert_fails 2 'a timeline needs --interval' pmu-agg -f pgfplots p.pmu
    assert_fails 2 'does not go with --children' pmu-agg -f svg --interval 1s --children p.pmu
}

test_a_long_timeline_has_steps_of_several_intervals() {
    profile 'f ms=0 period=30' 'f ms=1 period=60' 'f ms=297 period=90' 'f ms=298 period=10'
    both pmu-agg --interval 1ms p.pmu
    assert_has c.svg 'A step is the mean of 3 intervals'
    assert_has c.pgf '(0,30) (3,30) (3,0)'
    assert_has c.pgf '(297,50) (299,50)'
}

test_a_long_log_keeps_its_peaks_in_few_points() {
    awk 'BEGIN { print "time,t"; for (i = 1; i <= 3000; i++) print i "," (i == 1500 ? 9 : 2 + i % 2) }' >t.csv
    both pmu-ratio -M t -s time t.csv
    drawn curve c.svg | tr ' ' '\n' >out
    assert_has out '1500,9'
    (($(wc -l <out) < 500)) || fail "$(wc -l <out) points"
}

test_tex_gets_numbers_that_it_can_count() {
    table n,t 100000000{1,2,3},1e-200 1000000004,4e-200
    both pmu-ratio -M t -s n t.csv
    marks c.pgf >out
    assert_has out '{(0.12,1) (1.12,1) (2.12,1) (3.12,4)};'
    assert_has c.pgf '{4e-200},'
}

test_names_stay_text_and_stay_apart() {
    local long
    long=$(printf 'x%.0s' {1..60})
    table sym,t '"a<b>&\end{axis}_%",1' "$long"{1,2}"$long,2"
    both pmu-ratio -M t -s sym --caption '50% $' --label 'fig:a}' t.csv
    assert_has c.svg 'a&lt;b&gt;&amp;\end{axis}_%'
    assert_has c.pgf '{a\textless{}b\textgreater{}\&\textbackslash{}end\{axis\}\_\%},'
    assert_equal "$(grep -A 2 caption c.pgf)" $'\\caption{50\\% \\$}\n\\label{fig:a-}\n\\end{figure}'
    assert_equal "$(texts y c.svg | tr -d '|' | grep -o 'x[12]x' | paste -sd ' ')" 'x1x x2x'
    assert_lacks c.pgf '...'
    pmu-ratio -M t -s sym --raw-caption '\emph{A}' -f pgfplots t.csv >out
    assert_has out '\caption{\emph{A}}'
}

test_no_two_series_differ_in_colour_alone() {
    table n,v,t {1,2,3},v{1..16},1
    both pmu-ratio -M t -s n --by v t.csv
    assert_equal "$(tr -d '\n' <c.pgf | grep -oP 'series \d+/.style=\K.*?\}\}\},' |
        sed -E 's/255;green,255;blue,255/white/; s/[0-9]+;green,[0-9]+;blue,[0-9]+//g' |
        sort -u | wc -l)" 16
    table bench,v,t a,v{1..5},1
    both pmu-ratio -M t -s bench --by v t.csv
    assert_has c.pgf 'path picture={\pmuhatch1}'
    assert_equal "$(head -n 1 c.pgf)" '% Needs \usepackage{pgfplots}'
}

test_a_histogram_names_its_module_once() {
    printf '%s\n' 'app 1/1 1.0: PERF_RECORD_MMAP2 1/1: [0x1000(0x1000) @ 0 08:01 7 0]: r-xp /none/app' \
        'app 1/1 2.0: 1 cycles: 1050 0x1020/0x1040/P/-/-/3 0x1008/0x1010/P/-/-/1' >dump
    pmu-lbr --hist -f svg dump >c.svg 2>err
    assert_has c.svg '>app:0x10..0x20<'
}

test_what_would_be_unreadable_is_refused() {
    table bench,t b{1..401},1
    assert_fails 2 'a chart of 401 bars' pmu-ratio -M t -s bench -f svg t.csv
    assert_fails 2 'a page holds' pmu-ratio -M t -s bench --top 100 -f pgfplots t.csv
    table time,v,t 1,v{1..17},1
    assert_fails 2 'over 16 lines' pmu-ratio -M t -s time --by v -f svg t.csv
}

run_tests
