#!/usr/bin/env bash
# The tables for people. Their figures are tested on tsv elsewhere, and their widths in tests/typeset.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"

BRANCHES=$TESTDATA/demo/lbr-simulated.pmu

# shows TOOL ARGUMENT...: its text starts with the lines on standard input.
shows() {
    cat >expected
    "$@" -f text >out 2>err || fail "$(cat err)"
    assert_equal "$(head -n "$(wc -l <expected)" out)" "$(cat expected)"
}

# on_terminal COLUMNS TOOL ARGUMENT...
on_terminal() {
    need script
    COLUMNS=$1 NO_COLOR=1 script -qec "$(printf '%q ' "${@:2}") --no-pager 2>err" /dev/null \
        </dev/null | tr -d '\r' >out
}

suite() {
    printf '%s\n' bench,v,elapsed gzip,base,0.2{50,55,60} gzip,tuned,0.1{40,45,50} \
        awk,base,0.2{40,55,70} awk,tuned,0.2{45,58,71} >suite.csv
    SUITE=(pmu-ratio -s bench --by v --baseline base -M elapsed --geomean suite.csv)
}

# shellcheck disable=SC2016 # the backquote ends a module's name
test_a_profile() {
    profile 'event cpu-clock ns' 'f n=3 period=42566667 event=cpu-clock' \
        'libc.so.6`g period=2500000 event=cpu-clock'
    shows pmu-agg p.pmu <<'END'
Profile (cpu-clock), command app

function  module      share  samples  cost (ms)
f         app        98.08%        3     127.70
g         libc.so.6   1.92%        1       2.50
END
    shows pmu-agg -F sym,cost --sort-by share:asc p.pmu <<'END'
Profile (cpu-clock)

function  cost (ms)
g              2.50
f            127.70
END
}

test_events_stand_under_their_measure() {
    profile 'f n=3' g 'g event=misses'
    shows pmu-agg -s sym p.pmu <<'END'
Profile

          ---- share ----  -- samples ---  ---- cost ----
function  cycles   misses  cycles  misses  cycles  misses
f         75.00%    0.00%       3       0      30       0
g         25.00%  100.00%       1       1      10      10
END
}

test_shares_are_of_the_interval() {
    profile 'main;f n=3 ms=0' 'main;g ms=0' 'main;f n=6 ms=150' 'main;g n=10 ms=150'
    assert_equal "$(agg --interval 100ms -s sym -F sym,pct p.pmu)" 'f 75|g 25|g 62.5|f 37.5'
    assert_equal "$(agg -s time -F pct p.pmu)" '20|80'
    assert_equal "$(agg --interval 100ms -s sym --callees main -F sym,children_pct p.pmu)" \
        'f 75|g 25|g 62.5|f 37.5'
    assert_equal "$(agg --interval 100ms -s sym -g --percent-limit 50 -F sym,children_pct p.pmu)" \
        'main 100|g 62.5|main 100|f 75'
    pmu-agg --interval 100ms -s sym p.pmu -o whole.pmu
    assert_equal "$(agg -F pct whole.pmu)" '75|25|62.5|37.5'
    pmu-agg --interval 100ms -s sym --top 1 p.pmu -o cut.pmu
    assert_equal "$(agg -F pct cut.pmu)" '15|50'
    pmu-agg -f text cut.pmu >out
    assert_has out 'shares of the whole'

    pmu-lbr --interval 200ms -s sym "$BRANCHES" >out
    assert_equal "$(cell out pct time=0 | total) $(cell out pct time=0.2 | total)" '100 100'
}

test_latency() {
    shows pmu-lbr --top 2 "$BRANCHES" <<'END'
Latency in cycles; all rows have module lookup

function  range       line         share   count  min  p50   mean  p90  p99   IPC  peaks
lookup    +0x0..0x14  lookup.c:31  25.6%   3,901    3    4  31.49    5  338  0.19  4 (91%), 301 (9%)
mix       +0x2..0xe   lookup.c:45  24.4%  19,513    6    6   6.00    6    6  1.00  6 (100%)
END
}

test_a_long_histogram_is_joined_into_bins() {
    pmu-lbr --hist --top 1 "$BRANCHES" >exact
    pmu-lbr --hist --top 1 -f md "$BRANCHES" | tr -d ' ,' | grep '^|[0-9]' >bins
    (($(wc -l <bins) <= 24)) || fail "$(cat bins)"
    assert_equal "$(cut -d '|' -f 3 bins | total)" "$(cell exact count | total)"
    assert_equal "$(awk -F '|' '{ sub(/.*[.]/, "", $2); print $2 }' bins | while read -r last; do
        awk -v last="$last" '$3 <= last + 0 && /^0x/ { sum += $4 } END { print sum }' exact
    done)" "$(awk -F '|' '{ print sum += $3 }' bins)"
    pmu-lbr --hist --top 1 --percent-limit 0.05 -f md "$BRANCHES" >gaps
    assert_has gaps ' 340 |'
}

test_loops_have_the_intervals_of_their_trips() {
    shows pmu-lbr --loops --top 2 "$BRANCHES" <<'END'
Loops; all rows have module lookup

                                                            - cycles -
function  offset  line         iterations       trips        p50  mean  insns   IPC
mix       +0x2    lookup.c:45      27,300   7.0 [6.6, 7.4]     6  6.00    6.0  1.00
settle    +0x2    lookup.c:53       7,674  97   [75, 128]      4  4.00    4.0  1.00

trips: mean [95% interval]
END
}

test_a_narrow_terminal_keeps_the_sort_column() {
    on_terminal 60 pmu-lbr --top 3 "$BRANCHES"
    assert_lacks out mean
    on_terminal 60 pmu-lbr --top 3 --sort-by mean "$BRANCHES"
    assert_has out mean
    on_terminal 60 pmu-lbr --top 3 --sort-by max "$BRANCHES"
    assert_has out max
    assert_equal "$(awk 'length > 60' out)" ''
}

test_a_suite() {
    suite
    shows "${SUITE[@]}" <<'END'
Elapsed time, mean of 3 runs ± 95% interval

bench    base (ms)  tuned (ms)      tuned / base
gzip      255 ± 13    145 ± 13  0.57 [0.53, 0.61]
awk       255 ± 40    258 ± 34  1.01 [0.89, 1.15] ~
geomean   255 ± 17    193 ± 10  0.76 [0.71, 0.81]

~ within noise
END
    shows "${SUITE[@]}" --ratios --sort-by change <<'END'
Elapsed time, mean of 3 runs [95% interval]

bench        tuned / base
awk      1.01 [0.89, 1.15] ~
gzip     0.57 [0.53, 0.61]
geomean  0.76 [0.71, 0.81]
END
    shows "${SUITE[@]}" --transpose --sort-by bench <<'END'
Elapsed time, mean of 3 runs ± 95% interval

                                    relative to base
bench    v      Elapsed time (ms)      Elapsed time
awk      base            255 ± 40  1.00
awk      tuned           258 ± 34  1.01 [0.89, 1.15] ~
gzip     base            255 ± 13  1.00
gzip     tuned           145 ± 13  0.57 [0.53, 0.61]
geomean  base            255 ± 17  1.00
geomean  tuned           193 ± 10  0.76 [0.71, 0.81]
END
    assert_fails 2 'give --by and --baseline' pmu-ratio --ratios suite.csv
}

# shellcheck disable=SC2016 # the dollars are LaTeX's
test_a_suite_in_latex() {
    suite
    "${SUITE[@]}" --ratios --raw-caption 'Time $t_1$' --label tab:t -f latex >out
    assert_equal "$(head -n 20 out)" "$(
        cat <<'END'
\begin{table}
\centering
\caption{Time $t_1$}
\label{tab:t}
\smallskip
{\small\setlength\tabcolsep{5pt}\def\_{\texttt{\char95}}%
\begin{tabular}{@{}c@{}}
\begin{tabular}{@{}lr@{}l@{}}
\toprule
bench & \multicolumn{2}{c@{}}{tuned / base} \\
\midrule
gzip & 0.57 &~{[}0.53, 0.61{]} \\
awk & 1.01 &~{[}0.89, 1.15{]} $\sim$ \\
\midrule
geomean & 0.76 &~{[}0.71, 0.81{]} \\
\bottomrule
\end{tabular} \\ \addlinespace
\parbox{160pt}{\raggedright\footnotesize
Elapsed time, mean of 3 runs {[}95\% interval{]}.
$\sim$ within noise.}
END
    )"
    "${SUITE[@]}" --caption 'Time $t_1$' -f latex >out
    assert_has out '\caption{Time \$t\_1\$}'
    pmu-lbr --top 2 --caption Latency -f latex "$BRANCHES" >out
    assert_has out '\begin{table*}'
    assert_has out '\texttt{mix} & \texttt{+0x2..0xe}'
}

test_a_long_list_keeps_its_columns() {
    profile 'f n=5000' 'g comm=sh'
    pmu-cat -f text p.pmu >out
    assert_equal "$(grep -c ' app .* f$\| app .* f ' out) $(grep -c ' sh .* g' out)" '5000 1'
}

test_the_heading_of_a_listing_keeps_its_share_whole() {
    on_terminal 52 pmu-agg --annotate --functions 1 "$TESTDATA/demo/recorded.pmu"
    grep -qE ' [0-9]+[.][0-9]{2}% of cpu-clock:u$' out || fail "$(head out)"
}

test_times_have_a_unit_and_an_only_module_is_named_once() {
    pmu-agg --interval 1s -s sym -f text "$TESTDATA/demo/recorded.pmu" >out 2>err
    assert_has out 'time (s)  function'
    echo ' 0x1020(/x/app)/0x1000(/x/app)/P/-/-/3 0x1020(/x/app)/0x1000(/x/app)/P/-/-/3' >b.txt
    pmu-lbr --edges -f text b.txt >out 2>err
    assert_has out 'module app'
    assert_lacks out 'app:0x'
}

run_tests
