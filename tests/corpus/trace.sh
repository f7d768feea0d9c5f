#!/usr/bin/env bash
# Real recordings of Intel PT and CoreSight, whose binaries are not at hand.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

RECORDINGS=$CORPUS/perf-data
TRACES=("$RECORDINGS"/pt-skylake-echo{,-pipe}-4.14.data)

need_corpus() {
    [[ -d $RECORDINGS ]] || skip "there is no corpus in $CORPUS"
}

need_decoder() {
    need_corpus
    grep -q -e -DPMU_WITH_IPT=1 "$BUILD/settings" || skip 'this build lacks libipt'
}

test_missing_code_is_named_and_nothing_is_garbled() {
    need_decoder
    local file
    for file in "${TRACES[@]}"; do
        pmu-agg -s comm "$file" >direct 2>err
        assert_lacks direct trace_garbled
        assert_lacks direct trace_gaps
        assert_lacks direct timestamps
        assert_equal "$(grep -c 'for lack of code' err)" 3
        assert_has err 'and 8 like it'
        pmu-cat "$file" | pmu-sym 2>err | pmu-agg -s comm >stored 2>err
        assert_same stored direct
    done
    pmu-agg "${TRACES[0]}" >out 2>err
    assert_has err '/lib64/ld-2.23.so (build id a3f83cd3799ef4149d3763cee54dd18b967b7ddb)'
    assert_has err '[kernel.kallsyms] (build id 672679ceaecf17b7a879e56c56802afc568aa242)'
}

# A target that follows an address is an interrupt's, and no branch.
test_every_branch_in_perfs_dump_is_accounted_for() {
    need_decoder
    need perf
    local expected
    expected=$(perf report -f -D -i "${TRACES[0]}" 2>err | awk '
        / (PAD|MTC|CYC|MODE|PIP|TSC|TMA|CBR)/ { next }
        / TNT / { gsub(/[()]/, "", $NF); branches += $NF }
        / TIP 0x/ && !is_interrupt { branches++ }
        { is_interrupt = / FUP 0x/ }
        END { print branches }')
    pmu-agg -s comm "${TRACES[0]}" >out 2>err
    assert_equal "$(note out trace_branches_skipped)" "$expected"
}

test_coresight_is_kept_and_named() {
    need_corpus
    run pmu-cat "$RECORDINGS/etm-simpleperf-aarch64.data" -o etm.pmu
    assert_status 0
    assert_has err 'CoreSight ETM is kept but not decoded'
    pmu-cat --info etm.pmu >out 2>err
    (($(cell out value key=AUXTRACE) > 0)) || fail 'no trace is kept'
}

run_tests
