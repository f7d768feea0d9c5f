#!/usr/bin/env bash
# Measures the default table of every view, on real recordings with long C++ names: as LaTeX sets
# it, and on terminals of 100 and 80 columns. TABLES=DIR keeps what was set.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

FIREFOX=$CORPUS/script/firefox-android-simpleperf.txt
DEMO=$TESTDATA/demo

# table TOOL ARGUMENT...: writes the next table as N.tex, and shows it on both terminals.
table() {
    [[ -d $CORPUS ]] || skip "there is no corpus at $CORPUS"
    need pdflatex script
    kpsewhich booktabs.sty >/dev/null || skip 'booktabs is not installed'
    local columns points=470
    [[ " $* " != *' --ratios '* ]] || points=240
    tables=$((${tables:-0} + 1))
    "$@" -o $tables.tex 2>err || fail "$(cat err)"
    printf '\\measure{%d}{%d}\n' $tables $points >>measures.tex
    for columns in 100 80; do
        COLUMNS=$columns NO_COLOR=1 script -qec "$(printf '%q ' "$@") --no-pager 2>err" /dev/null \
            </dev/null | tr -d '\r' >$tables.$columns
        (($(LC_ALL=C.UTF-8 wc -L <$tables.$columns) <= columns)) ||
            fail "$* is wider than $columns columns:"$'\n'"$(head -n 20 $tables.$columns)"
    done
}

# Sets the tables in Computer Modern, and in Times with its wider Courier.
check_widths() {
    local fonts
    for fonts in '' '\usepackage[T1]{fontenc}\usepackage{times}'; do
        cat >paper.tex <<END
\documentclass{article}\usepackage{booktabs}$fonts
\textwidth=470pt \oddsidemargin=0pt \parindent=0pt \newsavebox\setting
\newcommand\measure[2]{\sbox\setting{\input{#1.tex}\unskip}%
  \typeout{table #1 takes \the\wd\setting\space of #2}\usebox\setting\par\bigskip}
\begin{document}\input{measures.tex}\end{document}
END
        pdflatex -interaction=nonstopmode -halt-on-error paper.tex >log || fail "$(grep -A 5 '^!' log)"
        assert_lacks log 'Overfull \hbox'
        assert_lacks paper.log 'Missing character'
        grep '^table .* takes' log >>widths
    done
    assert_equal "$(wc -l <widths) $(awk '$4 + 0 > $6' widths)" "$((2 * tables)) "
    [[ -z ${TABLES:-} ]] || cp -r . "$TABLES/${FUNCNAME[1]}"
}

# The longest C++ names of a browser's profile, one to a line.
long_names() {
    pmu-agg --children -s sym -F sym -f tsv "$FIREFOX" 2>/dev/null |
        awk -v most="$1" '/::.*</ && length > 150 && length < 400 && found++ < most'
}

test_profiles() {
    local perf=$CORPUS/perf-data
    table pmu-agg --top 30 "$FIREFOX"
    table pmu-agg --children --top 200 "$FIREFOX"
    table pmu-agg -g --top 100 "$FIREFOX"
    table pmu-agg --callers "$(long_names 1)" "$FIREFOX"
    table pmu-agg --callees "$(long_names 1)" "$FIREFOX"
    table pmu-agg --interval 1s --top 2 "$FIREFOX"
    table pmu-agg --children --top 60 "$CORPUS/script/flamegraph-rust-yamakaky-dcpu.txt"
    table pmu-agg --children --top 10 "$perf/multi-6events-busy-sandybridge-3.4.data"
    table pmu-agg -s dline --top 10 "$perf/mem-pebs-ldlat-weightstruct-skx-5.17.data"
    table pmu-agg -s sym,mem --top 10 "$perf/mem-pebs-ldlat-weightstruct-skx-5.17.data"
    table pmu-agg --skid "$perf/group-7events-broadwell-4.4.data"
    table pmu-agg -s srcline --top 10 "$DEMO/recorded.pmu"
    table pmu-agg --annotate --functions 1 "$DEMO/recorded.pmu"
    table pmu-agg --annotate --functions 1 "$DEMO/lbr-simulated.pmu"
    check_widths
}

# The corpus has no branch stacks of C++, so real stacks get the browser's names.
test_branches() {
    local view names
    table pmu-lbr --top 10 "$CORPUS/perf-data/lbr-nocycles-sandybridge-systemwide-3.4.data"
    mapfile -t names < <(long_names 2)
    FIRST=${names[0]} SECOND=${names[1]} awk '
        function rename(old, new,  parts, count, i) {
            count = split($0, parts, old)
            for ($0 = parts[i = 1]; i < count; ) $0 = $0 new parts[++i]
        }
        NR <= 300 { rename("main", ENVIRON["FIRST"]); rename("compute_flag", ENVIRON["SECOND"]); print }
    ' "$CORPUS/brstack/perf61-propeller-brstacksym.txt" >old.txt
    cp old.txt new.txt
    for view in blocks hist edges branches indirect loops calls; do
        table pmu-lbr --$view --top 3 old.txt
        table pmu-lbr --$view --top 3 --by file old.txt new.txt
        table pmu-lbr --$view --top 3 "$CORPUS/perf-data/lbr-cycles-skylake-echo-4.14.data"
        table pmu-lbr --$view --top 3 "$DEMO/lbr-simulated.pmu"
    done
    grep -qF '::' 2.100 || fail "the names were not read: $(cat 2.100)"
    table pmu-lbr --by file --baseline old --top 10 old.txt new.txt
    table pmu-lbr --edges -s sym old.txt
    table pmu-lbr --basic-blocks "$DEMO/lbr-simulated.pmu"
    table pmu-lbr --disasm --top 3 "$DEMO/lbr-simulated.pmu"
    check_widths
}

test_metrics() {
    local stat=$CORPUS/stat suite=(-s bench --by v --baseline base -M elapsed --geomean)
    table pmu-ratio "$stat/human-de-hybrid.txt"
    table pmu-ratio -M tma "$stat/tma-tgl-l4-ports-raw.txt"
    table pmu-ratio -M flops "$stat/flops-avx512-fp-arith.txt"
    table pmu-ratio -s cpu "$stat/csv-interval-per-cpu-arm.csv"
    table pmu-ratio --by file "$stat"/tma-{tgl-l1-raw,spr-l1l2-raw-perf5,zen4-pipelinel1-raw}.txt
    table pmu-ratio -s sym --top 10 "$FIREFOX"
    table pmu-ratio -s dso,sym --top 10 "$CORPUS/perf-data/multi-6events-busy-sandybridge-3.4.data"
    table pmu-ratio --by version --baseline naive "$DEMO/counted.pmu"
    table pmu-ratio --by cmd --transpose "$DEMO/counted.pmu"
    table pmu-ratio --by version --baseline naive --ratios "$DEMO/counted.pmu"
    long_names 6 | awk -v OFS='\t' 'BEGIN { print "bench", "v", "elapsed" } {
        for (run = 1; run <= 5; run++)
            for (v = split("base tuned unrolled vectorized", names, " "); v; v--)
                print $0, names[v], NR ^ 3 / v * (1 + (run * v * NR) % 7 / 20)
    }' >suite.tsv
    table pmu-ratio "${suite[@]}" suite.tsv
    table pmu-ratio "${suite[@]}" --transpose --sort-by change suite.tsv
    table pmu-ratio "${suite[@]}" --ratios suite.tsv
    table pmu-ratio --list -M basic
    table pmu-ratio --list-models
    check_widths
}

test_listings() {
    table pmu-cat --top 40 "$FIREFOX"
    table pmu-cat "$CORPUS/perf-data/mem-pebs-ldlat-weightstruct-skx-5.17.data"
    table pmu-cat --top 40 "$CORPUS/stat/csv-interval-per-cpu-arm.csv"
    table pmu-cat --info "$CORPUS/perf-data/group-2events-skylake-4.14.data"
    check_widths
}

run_tests
