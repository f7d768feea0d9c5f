#!/usr/bin/env bash
# Typesets and renders each kind of chart, and checks that it stays within its column and that no
# words overlap.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

readonly LONG_NAME='std::vector<std::pair<int, std::basic_string<char>>, std::allocator<WIDE_%d>>::_M_realloc_insert(iterator, int&&)'

# chart TOOL ARGUMENT...: writes the next chart, as N.svg and N.pgf.
chart() {
    charts=$((${charts:-0} + 1))
    "$@" -o $charts.svg 2>err || fail "$(cat err)"
    "$@" --caption 'A & B_c: 100%' -o $charts.pgf 2>err || fail "$(cat err)"
}

# With a margin around the page, and the page itself painted over, nothing may be left to see.
assert_svg_stays_on_its_page() {
    local height
    height=$(grep -oP -m 1 'viewBox="0 0 240 \K\d+' "$1")
    sed "1 s/viewBox=\"[^\"]*\"/viewBox=\"-50 -50 340 $((height + 100))\"/" "$1" >wide.svg
    sed "s|</svg>|<rect x='-1' y='-1' width='242' height='$((height + 2))' fill='#fff'/>&|" wide.svg |
        rsvg-convert -b white >covered.png
    sed '1 s|$|</svg>|; q' wide.svg | rsvg-convert -b white >blank.png
    cmp -s covered.png blank.png || fail "chart $1 is drawn beyond its page"
}

# A word's box is that of its font, which is a little larger than its letters.
assert_no_words_overlap() {
    pdftotext -bbox "$1" - | awk -F '"' '
        /<page/ { page++; count = 0 }
        /<word/ {
            x0[count] = $2 + 0.5; x1[count] = $6 - 0.5
            y0[count] = $4 + 0.5; y1[count] = $8 - 0.5
            word[count] = $9
            for (i = 0; i < count; i++)
                if (x0[i] < x1[count] && x0[count] < x1[i] && y0[i] < y1[count] && y0[count] < y1[i])
                    print "chart " page ": " word[i] " overlaps " $9
            count++
        }' >overlaps
    assert_equal "$(cat overlaps)" ''
}

# Sets the charts in a column of 240 pt, a page each.
check_charts() {
    need pdflatex pdftotext rsvg-convert
    kpsewhich pgfplots.sty >/dev/null || skip 'pgfplots is not installed'
    local number
    {
        printf '%s\n' '\documentclass{article}' '\textwidth=240pt \textheight=680pt \topmargin=-60pt' \
            '\usepackage{pgfplots}\begin{document}'
        for ((number = 1; number <= charts; number++)); do
            assert_svg_stays_on_its_page $number.svg
            printf '\\input{%s.pgf}\\clearpage\n' $number
        done
        printf '%s\n' '\end{document}'
    } >paper.tex
    pdflatex -interaction=nonstopmode -halt-on-error paper.tex >log || fail "$(grep -A 5 '^!' log)"
    assert_lacks log Overfull
    assert_lacks log 'too large'
    assert_no_words_overlap paper.pdf
}

test_real_recordings() {
    [[ -d $CORPUS ]] || skip "there is no corpus at $CORPUS"
    local branches=$CORPUS/perf-data/lbr-cycles-skx-propeller_sample_1-v2024-4.13.data
    cp "$branches" again.data
    chart pmu-lbr "$branches"
    chart pmu-lbr --top 2 --by file "$branches" again.data
    chart pmu-agg --interval 100ms -s comm,dso --top 10 \
        "$CORPUS/perf-data/callchain-systemwide-sandybridge-3.8.data"
    chart pmu-ratio -M TopdownL1 -s file "$CORPUS"/stat/tma-{tgl-l1-raw,spr-l1l2-raw-perf5}.txt
    chart pmu-ratio -M TopdownL1 -s time "$CORPUS/stat/tma-zen4-l1l2-raw-interval-space-locale.txt"
    check_charts
}

test_long_names_and_many_series() {
    awk -v name="$LONG_NAME" 'BEGIN {
        print "sym,size,v,t"
        for (sym = 1; sym <= 3; sym++)
            for (size = 1; size <= 4096; size *= 4)
                for (v = 1; v <= 16; v++)
                    for (run = 1; run <= 2; run++)
                        printf "\"" name "\",%dk,\"" name "\",%g\n", sym, size, v, size * v * (sym + run / 50)
    }' >t.csv
    chart pmu-ratio -M t -s size --by v t.csv
    chart pmu-ratio -M t -s sym --by size t.csv
    chart pmu-ratio -M t -s sym --by v t.csv
    chart pmu-ratio -M t -s v --by sym --baseline "${LONG_NAME/\%d/1}" t.csv
    printf '%s\n' bench,v,t {WWWWWW,'#$%&_{}\~^',日本語...,'[a]'},{old,new},{1,2} >t.csv
    chart pmu-ratio -M t -s bench --by v t.csv
    check_charts
}

test_extreme_and_missing_values() {
    printf '%s\n' n,t 100000000{1,2}',1e-200' 1000000003,5e-200 >t.csv
    chart pmu-ratio -s n -m 'huge=t*1e250*1e250' -m 'below=0-t' -M t t.csv
    chart pmu-ratio -s '' -m 'huge=t*1e250*1e250' t.csv
    printf '%s\n' n,t 1e-90,1e-100 1,1 1e90,1e12 >t.csv
    chart pmu-ratio -M t -s n t.csv
    printf '%s\n' time,t 3600.5,0 >t.csv
    chart pmu-ratio -M t -s time t.csv
    printf '%s\n' bench,v,t a,x,{-4,14} a,y,{3,5} b,{x,y},{5,5.1} c,x,1 >t.csv
    chart pmu-ratio -M t -s bench --by v --baseline x t.csv
    check_charts
}

run_tests
