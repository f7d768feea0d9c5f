#!/usr/bin/env bash
# pmu-agg on simulated memory samples: their keys, latencies, sharing and skid.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"

# Parts of perf's data_src.
# shellcheck disable=SC2034 # some are used only in the expressions that assert_source takes
LOAD=2 STORE=4 HIT=$((2 << 5)) MISS=$((4 << 5)) REMOTE=$((1 << 37)) HITM=$((0x10 << 19))
EXACT=flags=0x4000

# assert_source KEY WORD EXPECTED
assert_source() {
    memory_profile "f src=$(($2))"
    assert_equal "$(agg -s "$1" -F "$1" p.pmu)" "$3"
}

test_memory_levels() {
    assert_source mem 'HIT | 8 << 5' L1
    assert_source mem 'HIT | 0x10 << 5 | 15 << 33' LFB
    assert_source mem 'HIT | 0x40 << 5 | 2 << 33' L2
    assert_source mem 'MISS | 0x40 << 5 | 3 << 33' 'L3 miss'
    assert_source mem 'HIT | 0x80 << 5' RAM
    assert_source mem 'HIT | 13 << 33 | REMOTE' 'remote RAM'
    assert_source mem 'HIT | 0x100 << 5 | 3 << 33 | REMOTE' 'remote RAM'
    assert_source mem 'HIT | 0x400 << 5' 'remote cache'
    assert_source mem '1 << 5 | 15 << 33' ''
}

test_operation_snoop_and_tlb() {
    assert_source memop STORE store
    assert_source snoop HITM HitM
    assert_source snoop '2 << 38' Peer
    assert_source tlb '0x1a << 26' 'L1 or L2 hit'
    assert_source tlb '0x14 << 26' 'L2 miss'
    assert_source tlb '1 << 26' ''
}

test_data_addresses() {
    memory_profile 'f daddr=0x5008 dsym=table n=4' 'f daddr=0x5030 dsym=table+40 n=3' \
        'f daddr=0x5fc0 dsym=[heap]`0x0 n=2' f
    assert_equal "$(agg -s daddr -F daddr,samples p.pmu)" '0x5008 4|0x5030 3|0x5fc0 2| 1'
    assert_equal "$(agg -s dline -F dline,samples p.pmu)" '0x5000 7|0x5fc0 2| 1'
    assert_equal "$(agg -s dpage -F dpage,samples p.pmu)" '0x5000 9| 1'
    assert_equal "$(agg -s dsym -F dsym,samples p.pmu)" 'table 7|[heap] 2| 1'
}

test_latencies_are_by_nearest_rank_over_measured_samples() {
    memory_profile 'f latency=10 n=50' 'f latency=20 n=49' 'f latency=520' 'f n=900' g
    assert_equal "$(agg -s sym -F sym,latency_mean,latency_p50,latency_p99 p.pmu)" 'f 20 10 20|g   '
}

test_latencies_of_two_events_never_mix() {
    memory_profile 'f latency=10 event=loads' 'f latency=90 event=stores'
    assert_equal "$(agg -F 'latency_p50(loads),latency_p50(stores)' p.pmu)" '10 90'
}

test_false_and_true_sharing() {
    memory_profile "f tid=1 daddr=0x1000 src=$((LOAD | HITM)) n=5" \
        "f tid=2 daddr=0x1008 src=$STORE n=2" \
        "f tid=1 daddr=0x2010 src=$((LOAD | 2 << 19))" "f tid=2 daddr=0x2010" \
        "f pid=7 tid=7 daddr=0x2010" 'f daddr=0x3000'
    assert_equal \
        "$(agg -s dline -F dline,processes,threads,offsets,shared_offsets,stores,hitm p.pmu)" \
        '0x1000 1 2 0 8 0 2 5|0x2000 2 3 16 1 0 0|0x3000 1 1 0 0  '
}

test_sharing_is_missing_where_threads_were_not_recorded() {
    local columns=processes,threads,offsets,shared_offsets
    printf 'app %s 1.0: 1 page-faults: %s 400 f (/app)\n' 1 7f0000001000 2 7f0000001000 >tids.txt
    assert_equal "$(agg -s dline -F $columns tids.txt)" ' 2 0 1'
    memory_profile "f pid=$((2 ** 32 - 1)) tid=$((2 ** 32 - 1)) daddr=0x1000 n=2"
    assert_equal "$(agg -s dline -F $columns p.pmu)" '  0 '
}

test_histograms_merge_from_records_and_are_missing_from_tsv() {
    memory_profile "f tid=1 daddr=64 latency=10 n=3 src=$HITM" 'f daddr=128 latency=7'
    mv p.pmu a.pmu
    memory_profile 'f tid=2 daddr=72 latency=99 n=2'
    pmu-agg -s dline a.pmu -o a.part.pmu
    pmu-agg -s dline p.pmu -o p.part.pmu
    assert_equal "$(agg p.part.pmu a.part.pmu)" "$(agg -s dline a.pmu p.pmu)"
    pmu-agg -s dline p.pmu -o p.tsv
    assert_equal "$(agg -F dline,samples,latency_p50,threads,hitm a.part.pmu p.tsv)" \
        '0x40 5   3|0x80 1 7 1 '
    assert_has err 'make the parts with -f pmu'
}

# A load, a subtraction, a store and a return.
CODE='code f 8b07 29d0 8907 c3'

test_skid_of_a_load_event() {
    memory_profile "$CODE" "f event=mem-loads n=6 $EXACT" 'f+2 event=mem-loads' \
        'f+4 event=mem-loads' 'nocode event=mem-loads n=2' 'f+2 event=cycles'
    assert_equal "$(agg --skid p.pmu)" 'mem-loads 10 6 60 load 8 2 25|cycles 1 0 0    '
    assert_has err '25.00% of the samples of mem-loads are on instructions that are no load'
    assert_has err ':pp'
    agg p.pmu >/dev/null
    assert_equal "$(note table 'exact_pct(mem-loads)')" 60.00
}

test_skid_of_store_and_branch_events() {
    profile "$CODE" 'f event=L1-dcache-stores' 'f+4 event=L1-dcache-stores n=3' \
        'f+6 event=branch-misses:u' 'f event=iTLB-load-misses'
    assert_equal "$(agg --skid -F event,cause,impossible p.pmu)" \
        'L1-dcache-stores store 1|branch-misses:u branch 0|iTLB-load-misses  '
}

test_annotated_loads_have_latencies_and_samples_stay_where_they_are() {
    memory_profile "$CODE" 'f event=mem-loads latency=30 n=2' 'f+2 event=mem-loads'
    assert_equal "$(agg --annotate -F addr,samples,latency_p50 p.pmu)" \
        '0x1000 2 30|0x1002 1 |0x1004 0 |0x1006 0 '
    assert_equal "$(note table 'impossible_samples(mem-loads)')" 1
}

run_tests
