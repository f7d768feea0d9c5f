#!/usr/bin/env bash
# The recipe of pmu-intro(7) for many archives gives what one process does.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/symbols.sh
source "$ROOT/tests/support/symbols.sh"

# Archives with different functions, periods and load addresses.
make_archives() {
    mkdir archives parts
    local i
    for ((i = 1; i <= $1; i++)); do
        awk -v seed="$i" 'BEGIN { srand(seed); for (i = 0; i < 50; i++) { f = int(rand() * 40)
            printf "app %d %d.0: %d cycles: %x f%d+0x0 (/opt/lib%d.so)\n", seed, i, 1 + rand() * 1e6,
                seed * 65536 + f * 16, f, f % 3 } }' | pmu-cat -o "archives/$i.pmu"
    done
}

shuffled() {
    printf '%s\n' "$@" | shuf --random-source=<(seq 100000)
}

COUNT=200
is_sanitized && COUNT=20

test_parts_from_gnu_parallel_add_up_exactly_in_any_order() {
    need parallel
    make_archives $COUNT
    printf '%s\n' archives/*.pmu | parallel --will-cite pmu-agg -s dso,sym '{}' -o 'parts/{/}'
    pmu-agg -s dso,sym archives/*.pmu >whole
    assert_equal "$(note whole samples)" $((50 * COUNT))
    pmu-agg -s dso,sym parts/*.pmu >in_order
    shuffled parts/*.pmu | xargs pmu-agg -s dso,sym >merged
    assert_same merged in_order
    # Only the order of the notes may differ.
    assert_equal "$(grep -v '^#' merged)" "$(grep -v '^#' whole)"
    assert_equal "$(sort merged)" "$(sort whole)"
}

# Simulated. The program is loaded at another address in each archive, and is gone at the reduction.
test_histograms_from_gnu_parallel_add_up_exactly_in_any_order() {
    need parallel
    build_many_functions program
    scale-sim runs $COUNT program
    mkdir parts
    printf '%s\n' ./*.data | parallel --will-cite pmu-lbr '{}' -o 'parts/{/.}.pmu'
    pmu-lbr --hist ./*.data >whole
    assert_equal "$(cell whole count | total)" $((10 * 15 * COUNT))
    rm program
    shuffled parts/*.pmu | xargs pmu-lbr --hist >merged
    assert_same merged whole
}

run_tests
