#!/bin/bash
# pmu-lbr on recordings from real hardware. LBR_PROGRAMS may name a folder that holds the programs
# that ran, under the base names that the corpus's sources.tsv gives.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

[[ -z ${LBR_PROGRAMS:-} ]] || LBR_PROGRAMS=$(realpath "$LBR_PROGRAMS")
WESTMERE='lbr-nocycles-westmere-autofdo-test-3.3'

need_corpus() {
    [[ -d $CORPUS/expected/lbr ]] || skip "there is no corpus in $CORPUS"
}

# Sets $program to the file that a recording ran.
find_program() {
    need_corpus
    [[ -n ${LBR_PROGRAMS:-} ]] || skip 'LBR_PROGRAMS does not name the folder of the programs'
    program=$(awk -F '\t' -v name="perf-data/$1.data" '$1 == name { print $NF }' \
        "$CORPUS/sources.tsv")
    program=$LBR_PROGRAMS/$(basename "${program%@*}")
}

# frequent_ranges SHIFT ARGUMENT...: as the expected tables have them, by file offset.
# Only the program has ELF addresses, which lie SHIFT above its offsets.
frequent_ranges() {
    local dso start end rest
    pmu-lbr -F dso,start,end,count,timed,min,p50,p90,p99,max,mean,insns "${@:2}" |
        awk -F '\t' -v OFS='\t' 'NR > 1 && !/^#/ && $4 >= 50 {
            if ($11 != "") $11 = sprintf("%.4f", $11)
            print
        }' |
        while read -r dso start end rest; do
            ((start < $1)) || start=$((start - $1)) end=$((end - $1))
            printf '%s\t%#x\t%#x\t%s\n' "$dso" "$start" "$end" "$rest"
        done | trimmed
}

trimmed() {
    sed 's/\t*$//' | sort
}

test_ranges_without_the_programs() {
    need_corpus
    local table
    for table in "$CORPUS"/expected/lbr/*.tsv; do
        frequent_ranges 0 "$CORPUS/perf-data/$(basename "$table" .tsv).data" >ours
        tail -n +2 "$table" | cut -f 1-11 | trimmed >expected
        assert_same ours expected
    done
}

test_ranges_with_the_programs() {
    need_corpus
    need readelf
    local table name offset address
    for table in "$CORPUS"/expected/lbr/*.tsv; do
        name=$(basename "$table" .tsv)
        find_program "$name"
        read -r offset address < <(readelf -lW "$program" | awk '/LOAD.* E / { print $2, $3 }')
        frequent_ranges $((address - offset)) --exe "$program" "$CORPUS/perf-data/$name.data" >ours
        tail -n +2 "$table" | grep -v impossible | trimmed >expected
        assert_same ours expected
    done
}

test_text_gives_the_table_of_its_recording() {
    need perf
    local name=lbr-cycles-skx-propeller_sample_1-v2024-4.13 fields
    find_program "$name"
    pmu-lbr --exe "$program" -S main,compute_flag -F start,end,count,mean,insns,sym \
        "$CORPUS/perf-data/$name.data" | grep -v '^#' >expected
    for fields in '-F brstack' '-F pid,ip,brstack --show-mmap-events'; do
        # shellcheck disable=SC2086 # the fields are several words
        perf script -f -i "$CORPUS/perf-data/$name.data" $fields >dump 2>/dev/null
        cp "$program" propeller_sample_1.bin.gen
        pmu-lbr --exe propeller_sample_1.bin.gen -S main,compute_flag \
            -F start,end,count,mean,insns,sym dump | grep -v '^#' >ours
        assert_same ours expected
    done
}

# llvm-profgen lists ranges as "START-END:COUNT" and edges as "FROM->TO:COUNT". It takes the PLT
# to lie outside the program.
test_counts_equal_llvm_profgens() {
    need perf llvm-profgen-19
    local recording=$CORPUS/perf-data/$WESTMERE.data
    find_program "$WESTMERE"
    perf script -f -i "$recording" -F ip,brstack --show-mmap-events >dump 2>/dev/null
    llvm-profgen-19 --binary="$program" --perfscript=dump --skip-symbolization --use-offset=0 \
        --output=profile 2>/dev/null
    {
        pmu-lbr --exe "$program" "$recording" -F start,end,count,dso,sym |
            awk '$4 == "test.binary" && $5 !~ /@plt/ { print $1 "-" $2 ":" $3 }'
        pmu-lbr --exe "$program" "$recording" --edges -F from,to,count,dso,to_dso,to_sym |
            awk '$4 == "test.binary" && $5 == $4 && $6 !~ /@plt/ { print $1 "->" $2 ":" $3 }'
    } | sed 's/0x//g' | sort >ours
    # It gives an edge from another module the source 1; those are summed, and left out here.
    grep : profile | grep -v '^1->' | sort >theirs
    assert_same ours theirs
}

# It was sampled by cycles, and shows one entry to the loop of 256 and no exit from that of 32.
test_known_trip_counts() {
    local name=lbr-nocycles-haswell-discriminator-6.8
    find_program $name
    pmu-lbr --exe "$program" --loops "$CORPUS/perf-data/$name.data" >out 2>err
    assert_near "$(cell out trip_mean sym=test_vector_loop)" 256 100
    assert_near "$(cell out trip_lo sym=test_vector_loop)" 200 56
    assert_near "$(cell out trip_mean sym=test_unroll)" 32 5
    assert_equal "[$(cell out trip_mean sym=main)] $(cell out insns sym=main)" '[] 7'
}

test_every_recording_is_accounted_for() {
    need_corpus
    local file entries
    for file in "$CORPUS"/perf-data/{lbr,brstack}-*.data; do
        if [[ $file == *callstack* ]]; then
            assert_fails 1 'call-stack mode' pmu-lbr "$file"
            continue
        fi
        pmu-lbr --edges "$file" >out
        assert_equal "$(cell out count | total)" "$(note out branches)"
        entries=$(for key in branches range_starts entries_dropped\({doubled,aborted,interrupt,wrong_path}\); do
            note out "$key"
        done | total)
        pmu-cat --info -f tsv "$file" >info
        [[ $(note out 'stacks_dropped(group_copy)') ]] ||
            assert_equal "$file $entries" "$file $(note info branches)"
    done
}

run_tests
