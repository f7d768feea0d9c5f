#!/usr/bin/env bash
# pmu-agg on real recordings.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"

RECORDINGS=$CORPUS/perf-data

need_corpus() {
    [[ -d $RECORDINGS ]] || skip "there is no corpus in $CORPUS"
}

# Adds up every samples(EVENT) column of the tsv table on standard input.
all_samples() {
    awk -F '\t' 'NR == 1 { for (i = 1; i <= NF; i++) if ($i ~ /^samples\(/) wanted[i]; next }
        !/^#/ { for (i in wanted) sum += $i } END { print sum + 0 }'
}

test_every_view_accounts_for_every_sample() {
    need_corpus
    local file view
    for file in "$RECORDINGS"/*.data; do
        for view in '' '--children' '-g --top 1000000' '-s cpu,time,pmu,addr,dline,mem'; do
            # shellcheck disable=SC2086 # a view is several words
            pmu-agg --salvage $view "$file" >out 2>err
            assert_equal "$file $view: $(all_samples <out)" "$file $view: $(note out samples)"
        done
    done
}

test_partial_tables_of_all_recordings_add_up() {
    need_corpus
    local file
    for file in "$RECORDINGS"/*.data; do
        pmu-agg --salvage --children "$file" -o "$(basename "$file").pmu" 2>err
    done
    pmu-agg --salvage --children "$RECORDINGS"/*.data 2>err | grep -v '^#' >whole
    pmu-agg ./*.pmu 2>err | grep -v '^#' | assert_same - whole
}

# As perf report --mem-mode and perf script -F weight give them.
test_pebs_levels_and_latencies() {
    need_corpus
    assert_equal "$(agg -s mem,tlb -F mem,tlb,samples,latency_p99 "$RECORDINGS"/mem-pebs-*.data)" \
        'LFB L1 or L2 hit 5 249|L1 L1 or L2 hit 4 168|L3 L1 or L2 hit 3 117|L2 L1 or L2 hit 1 77|L3 L2 miss 1 240'
}

run_tests
