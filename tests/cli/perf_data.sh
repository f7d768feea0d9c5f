#!/bin/bash
# Importing perf.data: simulated files with known contents, and perf as a second opinion.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

# rows COLUMNS FILE...: the listing without its header and notes, with | between cells.
rows() {
    pmu-cat -f tsv -F "$@" 2>warnings | awk 'NR > 1 && !/^#/' | tr '\t' '|'
}

# expect SCENARIO COLUMNS ROW...: the scenario lists so in every container.
expect() {
    local shape
    for shape in '' big pipe 'zstd long' 'big pipe zstd2'; do
        # shellcheck disable=SC2086
        make-perf-data "$1" $shape >perf.data
        assert_equal "$(rows "$2" perf.data)" "$(printf '%s\n' "${@:3}")"
    done
    pmu-cat perf.data -o run.pmu 2>/dev/null
    assert_equal "$(rows "$2" run.pmu)" "$(printf '%s\n' "${@:3}")"
    pmu-cat --info run.pmu >info 2>/dev/null
}

need_recorder() {
    need perf
    perf record -q -e cpu-clock:u -o probe.data true 2>/dev/null || skip "perf cannot record here"
}

# shellcheck disable=SC2016
readonly BUSY='for ((i = 0; i < 20000; i++)); do :; done'

test_every_field() {
    expect every-field event,timestamp,cpu,pid,period,ip,exact,callers,brstack \
        'cycles:p|1000|3|10|77|0x400044|1|0x1105;0x1205|0x400030/0x400040/M/7 0x400010/0x400020/P/40' \
        'instructions|2000||10|1000|0x400050|0||'
    expect every-field daddr,data_src,latency,insn_latency,retire_latency,phys_addr,transaction \
        '0x1234|0x10268100142|120|130|9|0x5678|0x6' '||||||'
    expect every-field cgroup,data_page_size,code_page_size,uregs,iregs,raw \
        '21|4096|2097152|0x7ffc 0x400044|0xaa|61626364' '|||||'
    assert_has info 'build id 0123456789abcdef'
    assert_has info 'precise_ip=1 '
    assert_has info sample_freq=4000
    assert_equal "$(cell info value key=host)" simulated
}

test_foreign_byte_order_reads_as_in_perf() {
    need perf
    make-perf-data branches big >perf.data
    perf script -i perf.data -F comm,tid,cpu,period,ip,brstack |
        sed -E 's|/([-PM])/[-X]/[-A]/([0-9]+)/[^ ]*|/\1/\2|g' |
        awk -v OFS='|' '{ print $1, $2, substr($3, 2, 3) + 0, $4, "0x" $5, $6 " " $7 }' >expected
    rows comm,tid,cpu,period,ip,brstack perf.data >ours
    assert_equal "$(wc -l <ours)" 100
    assert_same ours expected
}

test_oldest_attr() {
    make-perf-data order short >perf.data
    assert_equal "$(rows timestamp perf.data | xargs)" '10 25 30 30 5 50'
}

test_a_round_is_no_barrier_and_late_records_still_count() {
    expect order timestamp,dso,addr '10|[unknown]|0x7f0001' '25|lib.so|0x2' '30|lib.so|0x3' \
        '30|lib.so|0x4' '5|lib.so|0x5' '50|lib.so|0x6'
    assert_equal "$(cell info value key=late_records)" 1
}

# A report that needs no times takes samples out of order, but never past a mapping.
test_a_report_without_times_still_follows_the_mappings() {
    make-perf-data remapped >perf.data
    pmu-agg -s dso --sort-by dso perf.data >report 2>err
    assert_equal "$(cell report cycles | xargs)" '15050 25050 35050'
    assert_equal "$(cell report instructions | xargs)" '15050 25050 35050'
    assert_equal "$(rows period perf.data | head -n 4 | xargs)" '101 101 102 102'
}

test_fork_exec_and_overlapping_mappings() {
    expect processes comm,pid,tid,dso,addr,ip \
        'app|11|11|app|0x5010|0x404010' \
        'app|10|12|patch.so|0x10|0x404010' \
        'app|10|10|app|0x6010|0x405010' \
        'a b 12|11|11|[unknown]|0x404010|0x404010' \
        'a b 12|11|11|lib.so|0x10|0x7f0010' \
        'a b 12|11|11|lib.so|0x10|0x7f1010' \
        'app|11|11|patch.so|0x10|0x404010' \
        ':99|99|99|[unknown]|0x400000|0x400000'
}

test_kinds_of_module() {
    expect modules dso,addr '[kernel.kallsyms]|0xffffffff81000001' '[snd_hda]|0xffffffffc0000002' \
        'bpf_prog_1_filter|0xffffffffc0010003' '[JIT]|0x7f0004' '[vdso32]|0x5' \
        '[unknown]|0xffffffffc0010003' '[unknown]|0xffffffff81000001' '[unknown]|0x400000'
}

test_data_addresses() {
    make-perf-data data | pmu-agg -s daddr,dsym --sort-by daddr >table 2>/dev/null
    local address found=
    for address in 0x400010 0x403010 0x408010 0x409010 0x7f0008; do
        found+=" $(cell table dsym daddr=$address)"
    done
    assert_equal "$found" ' app app app [anon] [heap]'
}

test_leader_sampling_gives_differences_by_id() {
    expect leader event,period 'cycles|100' 'cycles#2|7' 'cycles|40' 'cycles#2|1' 'cycles|150' \
        'cycles|50' 'cycles#2|3'
}

test_a_member_with_branch_counters_changes_the_leaders_layout() {
    expect branch-counters latency,brstack '55|0x400000/0x400008/-/0'
}

test_call_chains_also_deferred() {
    expect chains timestamp,callers '1|0x1002;0x1003' '2|0x1004;0x1003' '3|0x1005;0x1003' '4|' \
        '5|0x1006;0x1003' '6|0xffffffff81000009;0x1006;0x1003' '8|0xffffffff81000008'
    assert_equal "$(note info missing_user_chains)" 1
}

test_each_loss_is_counted_once() {
    expect losses event cycles
    assert_equal "$(note info lost) $(note info throttled)" '37 1'
    assert_equal "$(note info samples_without_event)" 1
    assert_has warnings 'belong to no event'
}

test_what_is_unknown_is_kept_and_counted() {
    expect unknown event cycles:upp
    assert_equal "$(note info unknown_records) $(note info unknown_features)" '2 1'
    assert_equal "$(cell info value 'key=type 200') $(cell info value key=AUXTRACE)" '1 1'
}

test_ibs_op() {
    local common=('0x1000|L1|L1 hit' '0x1001|L2|L2 hit' '0x1002|RAM|L2 miss' '0x1003|remote RAM|L1 hit')
    expect ibs-op-zen4 daddr,phys_addr,latency,insn_latency '0x1000|0x2000||11' \
        '0x1001|0x2001|14|12' '0x1002|0x2002|300|13' '0x1003|0x2003|500|14' '0x1004|0x2004|90|15' \
        '0x1005|0x2005|60|16' '0x1006|||17' '|||18'
    sources() {
        make-perf-data "$1" | pmu-agg -s daddr,mem,tlb 2>/dev/null | grep ^0x | cut -f 1-3 |
            tr '\t' '|' | sort
    }
    assert_equal "$(sources ibs-op-zen4)" "$(printf '%s\n' "${common[@]}" \
        '0x1004|remote cache|L1 hit' '0x1005|RAM|L1 hit' '0x1006|L1|L1 hit')"
    # Zen 3 has other codes, and none for a load that joined a pending miss.
    assert_equal "$(sources ibs-op-zen3)" "$(printf '%s\n' "${common[@]}" \
        '0x1004|L3|L1 hit' '0x1005|LFB|L1 hit' '0x1006|L1|L1 hit')"
}

test_ibs_fetch() {
    expect ibs-fetch daddr,phys_addr,latency,data_src '0x400000|0x3000|5|0x229080150' \
        '0x400001|0x3001|70|0x649080850'
}

# dumped NAME: the values that follow a name in perf's dump of the registers.
dumped() {
    awk -v name="$1" '{ for (i = 1; i < NF; i++) if ($i == name) print $(i + 1) }' dump |
        sed -E 's/^0+([0-9a-f])/\1/' | xargs
}

# ours COLUMN: its values that are neither missing nor 0, without 0x.
ours() {
    rows "$1" perf.data | sed 's/^0x//' | grep -v '^0\?$' | xargs
}

test_ibs_agrees_with_perf() {
    need perf
    make-perf-data ibs-op-zen4 >perf.data
    perf report -D -i perf.data >dump 2>/dev/null
    grep -q ibs_op_data dump || skip "this perf does not decode IBS"
    assert_equal "$(ours daddr)" "$(dumped IbsDCLinAd:)"
    assert_equal "$(ours phys_addr)" "$(dumped IbsDCPhysAd:)"
    assert_equal "$(ours insn_latency)" "$(dumped TagToRetCtr)"
    assert_equal "0 $(ours latency) 0 0" "$(dumped DcMissLat)"
    assert_equal "$(dumped DcMiss) / $(dumped L2Miss)" '0 1 1 1 1 1 0 0 / 0 0 1 1 1 1 0 0'
    assert_equal "$(dumped DcL1TlbMiss) / $(dumped DcL2TlbMiss)" '0 1 1 0 0 0 0 0 / 0 0 1 0 0 0 0 0'
    assert_equal "$(dumped RmtNode)" '0 0 0 1 0 0 0 0'
    assert_equal "$(grep -c 'DataSrc 3=.*DRAM' dump)" 3
    assert_has dump 'OpBrnTaken 1 OpBrnMisp 1'
    make-perf-data ibs-fetch >perf.data
    perf report -D -i perf.data >dump 2>/dev/null
    assert_equal "$(ours daddr)" "$(dumped IbsFetchLinAd:)"
    assert_equal "$(ours phys_addr)" "$(dumped IbsFetchPhysAd:)"
    assert_equal "$(ours latency)" "$(dumped Lat)"
    assert_equal "$(dumped L1TlbMiss) / $(dumped L2Miss)" '0 1 / 0 1'
}

test_recordings_one_after_another() {
    { make-perf-data order pipe && make-perf-data leader big && make-perf-data chains pipe zstd &&
        make-perf-data order; } >all.data
    assert_equal "$(rows run all.data | uniq -c | xargs)" '6 1 7 2 7 3 6 4'
    assert_equal "$(gzip <all.data | rows run | uniq -c | xargs)" '6 1 7 2 7 3 6 4'
}

test_a_cut_file_fails_unless_salvaged() {
    local shape
    for shape in '' pipe; do
        make-perf-data branches $shape | head -c 5001 >cut.data || true
        assert_fails 1 'cut.data: offset ' pmu-cat --info cut.data
        assert_has err --salvage
        assert_equal "$(wc -c <out)" 0
        rows period --salvage cut.data >periods
        assert_has warnings salvaged
        (($(wc -l <periods) > 30))
        assert_same periods <(seq "$(wc -l <periods)")
    done
}

test_an_unfinished_file_fails_unless_salvaged() {
    make-perf-data branches >whole.data
    local start size
    read -r start size < <(od -A n -t u8 -j 40 -N 16 --endian=little whole.data)
    head -c $((start + size)) whole.data >killed.data
    dd if=/dev/zero of=killed.data bs=1 seek=48 count=8 conv=notrunc status=none
    assert_fails 1 'never finished' pmu-cat --info killed.data
    assert_same <(rows ip,brstack --salvage killed.data) <(rows ip,brstack whole.data)
}

test_a_malformed_sample_is_named_by_offset() {
    make-perf-data malformed >perf.data
    assert_fails 1 'offset 304: a record of type 9 is too short' pmu-cat --info perf.data
    assert_equal "$(rows ip --salvage perf.data)" 0x400000
}

test_many_processes_and_mappings() {
    make-perf-data many pipe | pmu-agg -s dso >table 2>/dev/null
    assert_equal "$(cell table 'samples(cycles)' dso=lib.so)" 100000
}

# A file is read through a few buffers, for as long as no record has to wait in them.
test_records_of_a_large_file_outlast_their_buffers() {
    make-perf-data many >rounds.data
    assert_equal "$(pmu-agg -s dso rounds.data 2>/dev/null | cell - 'samples(cycles)' dso=lib.so)" 100000
    make-perf-data last-mapping >unsorted.data
    pmu-agg -s dso,addr unsorted.data >table 2>/dev/null
    assert_equal "$(cell table 'samples(cycles)' dso=app | xargs)" '50000 50000 50000 50000'
}

# agrees_with_perf OPTION...: every sample of a real recording is as perf script has it.
agrees_with_perf() {
    rm -rf real.data
    perf record -q -o real.data "$@" -- bash -c "($BUSY) & ls -R /usr/include >/dev/null; $BUSY; wait" ||
        skip "perf record cannot do $*"
    perf script -i real.data -G -F comm,tid,period,event,ip,dso |
        awk -v OFS='|' '{
            sub(/:$/, "", $4); sub(/.*\//, "", $6); gsub(/[()]/, "", $6)
            print $1, $2, $3, $4, "0x" $5, $6
        }' | sort >expected
    (($(wc -l <expected) > 20))
    rows comm,tid,period,event,ip,dso real.data | sort >ours
    assert_same ours expected
}

test_real_recordings_agree_with_perf() {
    need_recorder
    agrees_with_perf -e cpu-clock:u,page-faults:u -g
    agrees_with_perf -e cpu-clock:u -c 100000
    agrees_with_perf -e '{cpu-clock:u,page-faults:u}:S'
    agrees_with_perf -e cpu-clock:u -z
}

test_real_directories_agree_with_perf() {
    need_recorder
    agrees_with_perf -e cpu-clock:u --threads
    agrees_with_perf -e cpu-clock:u --threads -z
    assert_fails 1 'name their directory' pmu-cat --info - <real.data/data
    mv real.data/data.0 real.data/data.4000
    assert_fails 1 'data.0: it is missing' pmu-cat --info real.data
}

test_perf_stat_record() {
    need_recorder
    perf stat record -x, -e page-faults:u,task-clock:u -o stat.data -- bash -c "$BUSY" 2>printed
    perf stat report -i stat.data 2>&1 | awk '/^ +[0-9.]+ .*(page-faults|task-clock)/ { print $1 }' >expected
    pmu-cat -f tsv stat.data >counts
    assert_equal "$(cell counts value event=page-faults:u)" "$(head -n 1 expected)"
    assert_near "$(cell counts value event=task-clock:u)" "$(tail -n 1 expected)" 0.006
    assert_equal "$(cell counts unit event=task-clock:u)" msec
}

test_perf_stat_record_ends_with_its_last_interval() {
    need_recorder
    # shellcheck disable=SC2016
    perf stat record -I 100 -e task-clock:u -o stat.data -- \
        bash -c 'for ((i = 0; i < 200000; i++)); do :; done' 2>printed
    pmu-cat -f tsv stat.data >counts
    assert_equal "$(cell counts time | uniq -d)" ''
}

test_recordings_without_true_totals_are_warned_of() {
    need_recorder
    perf record -q -e cpu-clock:u --overwrite -o ring.data -- bash -c "$BUSY"
    assert_fails 3 'only the end of the run' pmu-agg --strict -s comm ring.data
    perf script --header -i ring.data >ring.txt
    assert_fails 3 'only the end of the run' pmu-agg --strict -s comm ring.txt
    perf record -q -e cpu-clock:u --no-period -F 1000 -o rate.data -- bash -c "$BUSY"
    assert_fails 3 'its total is the number of samples' pmu-ratio --strict rate.data
    perf record -q -e cpu-clock:u --no-period -c 1000000 -o fixed.data -- bash -c "$BUSY"
    pmu-ratio --strict fixed.data >out
}

run_tests
