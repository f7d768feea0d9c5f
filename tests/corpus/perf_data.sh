#!/bin/bash
# Real recordings from many machines and versions of perf, against figures that perf and a separate
# reader gave for them.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

RECORDINGS=$CORPUS/perf-data

need_corpus() {
    [[ -d $RECORDINGS ]] || skip "there is no corpus in $CORPUS"
}

names() {
    tail -n +2 "$CORPUS/expected/perf-data.tsv" | cut -f 1
}

# read_as HOW NAME OPTION...: pmu-cat on a recording: `direct`, `piped` or `stored` in our format.
read_as() {
    local how=$1 file=$RECORDINGS/$2 stored=$SHARED/$2.pmu salvage=()
    [[ $2 != *trailing-text* ]] || salvage=(--salvage) # it ends in perf's own messages
    shift 2
    case $how in
    direct) pmu-cat "${salvage[@]}" "$@" "$file" ;;
    piped) pmu-cat "${salvage[@]}" "$@" < <(cat "$file") ;;
    stored)
        [[ -e $stored ]] || pmu-cat "${salvage[@]}" "$file" -o "$stored"
        pmu-cat "$@" "$stored"
        ;;
    esac 2>>warnings
}

test_totals() {
    need_corpus
    need jq
    local how name
    tail -n +2 "$CORPUS/expected/perf-data.tsv" | cut -f 1-4 >expected
    for how in direct piped stored; do
        for name in $(names); do
            read_as "$how" "$name" --info -f json
        done | jq -r '.notes | [.samples, .period, .branches] | @tsv' | paste <(names) - >ours
        assert_same ours expected
    done
}

test_samples_by_module() {
    need_corpus
    local how name
    tail -n +2 "$CORPUS/expected/perf-data-by-dso.tsv" | sort >expected
    for how in direct stored; do
        for name in $(names); do
            read_as "$how" "$name" -f tsv -F dso,period | awk -F '\t' -v name="$name" '
                NR > 1 && !/^[#[]/ { samples[$1]++; period[$1] += $2 }
                END {
                    for (dso in samples)
                        printf "%s\t%s\t%d\t%.0f\n", name, dso, samples[dso], period[dso]
                }'
        done | sort >ours
        assert_same ours expected
    done
}

test_pebs_samples_agree_with_perf_one_by_one() {
    need_corpus
    need perf
    local name=mem-pebs-ldlat-weightstruct-skx-5.17.data how
    perf script -i "$RECORDINGS/$name" -f -F addr,data_src,weight 2>/dev/null |
        awk -v OFS='\t' '{ print "0x" $1, "0x" $2, $NF }' >expected
    assert_equal "$(wc -l <expected)" 14
    for how in direct stored; do
        read_as "$how" $name -f tsv -F daddr,data_src,latency | grep '^0x' >ours
        assert_same ours expected
    done
}

test_simpleperf_samples_have_the_stored_names() {
    need_corpus
    read_as direct jit-simpleperf-art-aarch64.data -f tsv -F dso,sym >rows
    cell rows sym dso=libart.so >art
    assert_has art 'art::'
    assert_lacks art 0x
}

run_tests
