#!/bin/bash
# Planted trip counts lie within their intervals. TRIP_STACKS and TRIP_SEEDS make the test larger.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# assert_covers branches|cycles
assert_covers() {
    local seed loops covered figures close
    for seed in ${TRIP_SEEDS:-1}; do
        lbr-trips loops.data "$1" "${TRIP_STACKS:-120}" "$seed" 2 7 32 256 10000 >truth
        pmu-lbr --loops -F back_edge,trip_mean,trip_lo,trip_hi loops.data 2>err |
            awk -F '\t' -v OFS='\t' 'NR == FNR { truth[$1] = $3; next }
                $1 in truth { print truth[$1], $2, $3, $4 }' truth -
    done >found
    read -r loops covered figures close < <(awk -F '\t' '
        { covered += $3 != "" && $3 <= $1 && ($4 == "" || $1 <= $4) }
        $1 < 50 { figures++; narrow += $2 != "" && $4 < 4 * $3 }
        END { print NR, covered, figures, narrow }' found)
    ((loops >= 5 * 27)) || fail "only $loops loops"
    ((100 * covered >= 95 * loops)) || fail "$covered of $loops intervals hold the truth"
    ((100 * close >= 70 * figures)) || fail "only $close of $figures short loops have a narrow interval"
}

test_sampled_by_branches() { assert_covers branches; }
test_sampled_by_cycles() { assert_covers cycles; }

run_tests
