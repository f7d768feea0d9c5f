#!/usr/bin/env bash
# Arm SPE, on synthetic recordings: against what was planted in them, and against perf.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

# rows FIELDS ARGUMENT...: those fields of each sample.
rows() {
    pmu-cat -f tsv -F "$@" 2>err >table
    grep -v '^#' table | tail -n +2
}

# The simulator and perf print 0 for an address or source that a record lacks.
zero_for_missing() {
    awk -F '\t' -v OFS='\t' '{ for (i = 1; i <= NF; i++) if ($i == "") $i = "0x0"; print }'
}

# The samples, as spe-sim prints what it plants.
as_planted() {
    rows timestamp,cpu,tid,ip,daddr,phys_addr,latency,insn_latency,data_src,branch "$@" |
        awk -F '\t' -v OFS='\t' '{
            kind = $10 ? $10 : $9 ~ /2$/ ? "load" : $9 ~ /4$/ ? "store" : "other"
            print $1, $2, $3, $4, $5, $6, $7, $8, kind
        }' | zero_for_missing
}

test_each_record_is_one_sample_as_planted() {
    local words
    for words in '' contexts generic big pipe 'big pipe'; do
        # shellcheck disable=SC2086 # several words
        spe-sim spe.data $words >planted
        as_planted spe.data >ours
        assert_same ours planted
    done
    assert_equal "$(wc -l <ours)" 400
    assert_equal "$(rows event,period,exact spe.data | sort -u | xargs)" 'spe 1024 1'
}

test_a_newer_core_has_the_sources_of_the_first() {
    spe-sim spe.data >planted
    rows data_src spe.data >expected
    spe-sim spe.data v3 >planted
    rows data_src spe.data >ours
    assert_same ours expected
    spe-sim spe.data generic >planted
    [[ $(rows data_src spe.data) != "$(cat expected)" ]]
}

test_samples_agree_with_perf_script() {
    need perf
    local words
    for words in '' contexts generic; do
        spe-sim spe.data "$words" >planted
        perf script -f -i spe.data --itrace=i1i --ns \
            -F tid,cpu,time,addr,data_src,weight,ip,phys_addr 2>err |
            awk -v OFS='\t' '{
                gsub(/\[|\]|:|\./, "")
                print $3 + 0, $2 + 0, $1, "0x" $(NF - 1), "0x" $4, "0x" $NF, $(NF - 2), "0x" $5
            }' >expected
        [[ -s expected ]] || skip "perf does not decode Arm SPE: $(head -n 1 err)"
        rows timestamp,cpu,tid,ip,daddr,phys_addr,latency,data_src spe.data | zero_for_missing >ours
        assert_same ours expected
    done
}

test_events_and_latencies_agree_with_perfs_dump() {
    need perf
    spe-sim spe.data >planted
    perf report -f -D -i spe.data 2>err | awk -v OFS='\t' '
        { $0 = tolower(substr($0, 63)) }
        $1 == "ev" { events = $0; sub(/^ *ev /, "", events); translation = "" }
        $3 == "issue" { issue = $2 }
        $3 == "tot" { latency = $2 }
        $3 == "xlat" { translation = " translation=" $2 }
        $1 == "ts" { print $2 * 40, latency, issue, events translation }' |
        sed 's/tlb-refill/tlb-walk/; s/llc-refill/llc-miss/; s/remote-access/remote/; s/mispred/&icted/' |
        sort -n >expected
    [[ -s expected ]] || skip "perf does not dump Arm SPE: $(head -n 1 err)"
    rows timestamp,latency,insn_latency,text spe.data >ours
    assert_same ours expected
}

test_memory_keys_and_branches() {
    spe-sim spe.data >planted
    pmu-agg -s memop spe.data >out
    assert_equal "$(note out events) $(cell out 'samples(spe)' memop=load)" "spe $(grep -c load planted)"
    assert_near "$(cell out latency_mean memop=store)" \
        "$(awk '/store/ { sum += $7; count++ } END { print sum / count }' planted)" 0.001
    assert_equal "$(rows daddr,phys_addr,data_src spe.data | grep -cx $'\t\t')" "$(grep -cv 'load\|store' planted)"
    pmu-agg -s daddr spe.data >out
    assert_equal "$(cell out 'samples(spe)' daddr=0x1848)" "$(grep -cP '\t0x1848\t' planted)"
    pmu-agg -s mem spe.data >out
    assert_equal "$(cell out mem | sort | paste -sd ,)" ',L1,L2,L3,RAM,remote'
    pmu-agg -s snoop,tlb,dline spe.data >out
    assert_equal "$(cell out 'samples(spe)' | total)" 400
    pmu-lbr --edges spe.data >out 2>err
    assert_equal "$(cell out count | total) $(cell out mispredicts | total)" \
        "$(grep -cP '\ttaken' planted) $(grep -cP '\ttaken, mispredicted' planted)"
    pmu-lbr --branches spe.data >out 2>err
    assert_equal $(($(cell out executed | total) - $(cell out taken | total))) "$(grep -c 'not.taken' planted)"
}

test_pmu_cat_keeps_the_trace_and_pmu_sym_decodes_it_once() {
    spe-sim spe.data >planted
    pmu-cat --strict --tag k=v spe.data | pmu-cat --strict --where k=v -o raw.pmu
    pmu-cat --strict --check raw.pmu >out
    pmu-cat --strict --info raw.pmu >out
    assert_equal "$(note out samples) $(cell out value key=AUXTRACE)" '0 2'
    pmu-sym raw.pmu -o once.pmu 2>err
    pmu-sym once.pmu -o twice.pmu 2>err
    pmu-cat --info twice.pmu >out
    assert_equal "$(note out samples)" 400
    pmu-agg -s tid,sym,mem spe.data >direct 2>err
    local file
    for file in raw once twice; do
        as_planted "$file.pmu" >ours
        assert_same ours planted
        pmu-agg -s tid,sym,mem "$file.pmu" >out 2>err
        assert_same out direct
    done
}

test_a_filter_is_not_escaped_later() {
    spe-sim spe.data >planted
    pmu-cat --where tid=701 spe.data | pmu-sym -o some.pmu 2>err
    assert_equal "$(as_planted some.pmu)" "$(grep -P '\t701\t' planted)"
    pmu-cat --tid 9 spe.data 2>err | pmu-sym -o none.pmu 2>err
    assert_equal "$(as_planted none.pmu)" ''
    assert_equal "$(as_planted -e spe --time 0,4us spe.data)" "$(head -n 10 planted)"
}

test_a_garbled_record_costs_only_itself() {
    local word
    for word in garble misdate; do
        spe-sim spe.data "$word" | sed 101d >planted
        as_planted spe.data >ours
        assert_same ours planted
        pmu-sym spe.data -o spe.pmu 2>err
        run pmu-agg -s cpu --strict spe.pmu
        assert_status 3
        assert_has err 'of the Arm SPE trace, in 1 stretch, are left out'
        assert_equal "$(note out trace_garbled)" 1
    done
}

test_lost_data_and_collisions_are_counted() {
    spe-sim spe.data lose >planted
    run pmu-agg -s cpu spe.data
    assert_equal "$(note out samples) $(note out trace_gaps) $(note out trace_collisions)" '400 1 1'
    assert_has err 'has 1 gap where data was lost'
    assert_has err 'record with a larger -c'
}

test_a_thread_that_nothing_tells_is_not_guessed() {
    spe-sim spe.data nameless >planted
    assert_equal "$(rows pid,tid spe.data | sort -u)" $'700\t'
    assert_has err 'does not always tell which thread ran'
    assert_equal "$(rows dso spe.data | grep -c app)" "$(grep -cP '\t0x400...\t' planted)"
}

test_a_full_latency_counter_is_counted() {
    spe-sim spe.data slow >planted
    run pmu-agg -s cpu spe.data
    assert_equal "$(note out trace_latencies_saturated)" 1
    assert_has err 'filled the counter at 4095 cycles'
}

test_a_trace_that_is_too_large_for_memory_goes_through_a_file() {
    spe-sim spe.data many
    pmu-agg -s tid spe.data >out
    assert_equal "$(cell out 'samples(spe)' | xargs)" '150000 150000'
    TMPDIR=$PWD/absent run pmu-agg -s tid spe.data
    assert_status 1
}

test_another_kind_is_kept_and_named() {
    spe-sim etm.data coresight >planted
    run pmu-cat etm.data -o etm.pmu
    assert_has err 'CoreSight ETM is kept but not decoded'
    pmu-sym etm.pmu 2>err | pmu-cat --info >out 2>err
    assert_equal "$(note out samples) $(cell out value key=AUXTRACE)" '0 2'
    run pmu-agg --strict etm.pmu
    assert_status 3
    assert_has err 'CoreSight ETM is kept but not decoded'
}

run_tests
