#!/usr/bin/env bash
# The recipe of pmu-intro(7) for many archives gives what one process does.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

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

test_parts_from_gnu_parallel_add_up_exactly_in_any_order() {
    need parallel
    local count=200
    is_sanitized && count=20
    make_archives $count
    printf '%s\n' archives/*.pmu | parallel --will-cite pmu-agg -s dso,sym '{}' -o 'parts/{/}'
    pmu-agg -s dso,sym archives/*.pmu >whole.tsv
    assert_equal "$(note whole.tsv samples)" $((50 * count))
    pmu-agg -s dso,sym parts/*.pmu | sort >merged
    sort whole.tsv >whole
    assert_same merged whole
    printf '%s\n' parts/*.pmu | sort -r | xargs pmu-agg -s dso,sym | sort >merged
    assert_same merged whole
}

run_tests
