#!/bin/bash
# The frozen record format: the tools, pmu-format(5) and a second reader must agree on it.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
source "$ROOT/tests/support/recording.sh"

FROZEN=$TESTDATA/format/v1

# rows_of COMMAND...: its table, without the header and notes.
rows_of() {
    "$@" -f tsv 2>>"$SHARED/warnings" | sed '1d; /^#/d'
}

# What a stream holds, however it is cut into chunks. Left out is what rewriting may change: the
# order of strings and of tallies, remarks, the columns that an event claims but holds nothing in,
# stored totals, and what a reader passes over in a partial result.
content() {
    second-reader rows | sed -E '/^(STRS|RMRK|tot[lf]|AVIS|ATLY\tkind=2)/d; /^EVNT/s/\tfields=[0-9]+//
        /^SMPL/{s/\t/\t\t/g; s/\t[a-z_]+=[0,]*(\t|$)//g; s/\t+/\t/g; s/\t$//}
        /^ATLY/s/\t/,/g' | sort -s -k1,1
}

assert_survives_rewriting() {
    content <"$1" >before
    pmu-cat -z 1 "$1" 2>err | content >after
    assert_same after before
}

assert_same_samples() {
    rows_of pmu-cat -F comm,pid,tid,event,period,dso,sym,addr,ip,callers,brstack "$1" >first
    second-reader samples <"$1" >second
    [[ -s first ]] || fail "$1 has no samples"
    assert_same first second
}

test_second_reader_prints_the_frozen_rows() {
    for expected in "$FROZEN"/read/*.rows; do
        second-reader rows <"${expected%.rows}.pmu" >actual
        assert_same actual "$expected"
    done
}

test_tools_read_the_frozen_rows() {
    for expected in "$FROZEN"/read/*.rows; do
        assert_survives_rewriting "${expected%.rows}.pmu"
    done
}

test_readers_resolve_samples_alike() {
    for name in chains simulated-branches plain; do
        assert_same_samples "$FROZEN/read/$name.pmu"
    done
}

test_readers_agree_on_counts() {
    second-reader counts <"$FROZEN/read/two-runs.pmu" |
        awk -F '\t' -v OFS='\t' '$2 != "" { $2 = sprintf("%.15g", $2) } 1' >second
    rows_of pmu-cat -F event,value,unit,status "$FROZEN/read/two-runs.pmu" >first
    assert_equal "$(wc -l <first)" 16
    assert_same first second
}

# 0.1.0 estimated trip counts in another way, which was biased. lbr-trips.sh tests them.
without_trips() {
    awk -F '\t' -v OFS='\t' '/^\$/ { is_loops = /--loops/; print; next } is_loops { $4 = $5 = "" } 1'
}

# rerun FILE: its commands, each with the rows that it gives today.
rerun() {
    local words
    sed -n 's/^\$ //p' "$1" | while read -r -a words; do
        echo "\$ ${words[*]}"
        (cd "$FROZEN/read" && rows_of "${words[@]}" | sort)
    done
}

test_reports_are_as_frozen() {
    rerun "$FROZEN/reports.txt" >actual
    # 0.1.0 took argc, which lies above _start, for a caller.
    sed '/^0x1\t290000000$/d' "$FROZEN/reports.txt" | without_trips >expected
    assert_equal "$(without_trips <actual)" "$(cat expected)"
}

test_reports_of_version_1_1_are_as_frozen() {
    rerun "$FROZEN/reports-1.1.txt" >actual
    assert_same actual "$FROZEN/reports-1.1.txt"
}

test_frozen_parts_by_process_are_one_run() {
    local file=$FROZEN/read/filtered-partial.pmu
    pmu-agg "$file" >out 2>err
    assert_equal "$(note out runs) $(note out lost) $(note out filtered_out)" '2 7 0'
    pmu-agg --where build=new "$file" >out 2>err
    assert_equal "$(note out runs) $(note out lost) $(note out filtered_out)" '1 2 4'
    pmu-ratio -m c=cycles -m rate=cycles/elapsed -s build "$file" >out 2>err
    assert_equal "$(cell out value build=new | xargs), $(cell out value build=old | xargs)" '50 25, 40 40'
}

# llvm-profgen wrote the same from these counts and the program.
test_a_frozen_partial_result_gives_a_compilers_profile() {
    pmu-lbr -f llvm "$FROZEN/read/inlined-partial.pmu" >actual
    assert_same actual "$FROZEN/read/inlined-partial.llvm"
}

test_frozen_slices_are_one_run() {
    pmu-agg "$FROZEN/read/sliced-partial.pmu" >out 2>err
    assert_equal "$(note out runs) $(note out lost)" '1 3'
}

# The same entries tell less if they came four to a stack.
test_frozen_visits_set_the_interval_of_a_trip_count() {
    local recipe=$FROZEN/read/branch-outcomes.txt
    pmu-lbr --loops "${recipe%.txt}.pmu" >apart 2>err
    assert_equal "$(note apart range_starts) $(note apart branches_not_taken)" '10 7'
    sed 's/0xa0401/0xa1004/' "$recipe" | spell-records | pmu-lbr --loops >crowded 2>err
    awk "BEGIN { exit !($(cell apart trip_hi) < $(cell crowded trip_hi)) }" ||
        fail "$(cat apart crowded)"
}

test_fixtures_cover_every_column_and_method() {
    cat "$FROZEN"/read/*.pmu | second-reader coding >stored
    assert_equal "$(cut -f 1 stored | sort -u)" "$(second-reader schema | sort)"
    assert_equal "$(cut -f 2- stored | tr '\t' '\n' | sort -u)" "$(printf '%s\n' plain zstd \
        strings verbatim differences width={0..8} predictor={0..4},context={0..2} | sort)"
}

test_page_names_the_columns_of_the_second_reader() {
    awk '/^\.SH/ { is_listing = $2 ~ /DICTIONARIES|SAMPLES|OTHER|PARTIAL/; type = "" }
        !is_listing { next }
        /^[0-9]+\t[a-z_]+[*$:]?[A-Z]*(\t|$)/ && section == "SAMPLES" { print "SMPL." $2 }
        /^\.SH/ { section = $2 }
        /^\./ { type = previous == ".TP" ? $2 : ""; previous = $0; next }
        type { for (i = 1; i <= NF; i++) print type "." $i }' "$ROOT/man/pmu-format.5" |
        sed 's/[*$:,].*//' >page
    assert_equal "$(cat page)" "$(second-reader schema)"
}

test_what_a_later_minor_version_adds_is_passed_over() {
    for name in newer-minor skippable-chunk skippable-column; do
        assert_same_samples "$FROZEN/read/$name.pmu"
        assert_equal "$(cat first)" "$(second-reader samples <"$FROZEN/read/plain.pmu")"
    done
    pmu-cat "$FROZEN/read/skippable-chunk.pmu" | pmu-agg -f tsv >out 2>err
    assert_equal "$(note out unknown_chunks)" 2
}

test_what_version_1_1_adds_is_skippable() {
    # Columns 11 and 12 of MODS each start with their id and their form.
    pmu-cat -z 0 "$FROZEN/read/module-identity.pmu" | od -An -v -tx1 | tr -d '\n' >bytes
    assert_has bytes ' 89 50 4d 55 02 00 00 00 01 01'
    grep -qE ' 4d 4f 44 53 .* 0b 8. .* 0c 8. ' bytes || fail "$(cat bytes)"
}

test_a_copy_keeps_no_trace_of_an_unknown_column() {
    pmu-cat "$FROZEN/read/skippable-column.pmu" >copy.pmu
    second-reader rows <copy.pmu >dump
    assert_equal "$(grep ^EVNT dump)" $'EVNT\tname=cycles\tfields=15'
    assert_has dump $'reason=unknown_columns\tamount=4'
    assert_equal "$(pmu-cat copy.pmu | second-reader rows | grep -c ^LOSS)" 1
}

# The body of a record may hold ids of strings.
test_an_unknown_chunk_does_not_renumber_strings() {
    pmu-cat "$FROZEN/read/skippable-chunk.pmu" | second-reader rows >dump
    assert_equal "$(head -n 3 dump)" "$(printf 'STRS\ttext=%s\n' cycles demo prog)"
}

test_an_open_table_or_a_reserved_bit_is_refused() {
    printf '%s\n' 'PMU 1 0' 'TCOL 1 2=1' 'DONE 1' | spell-records >open.pmu
    assert_fails 1 'ends within a table' pmu-cat --check open.pmu
    printf '%s\n' 'PMU 1 0' 'DONE 1 0/0x48=0' | spell-records >reserved.pmu
    assert_fails 1 'does not know' pmu-cat --check reserved.pmu
}

test_both_readers_refuse() {
    local ours second
    for file in "$FROZEN"/refused/*.pmu; do
        IFS=$'\t' read -r _ ours second < <(
            grep "^$(basename "$file" .pmu)"$'\t' "$FROZEN/refused/messages.tsv")
        assert_fails 1 "$ours" pmu-cat --check "$file"
        assert_fails 1 "$ours" pmu-agg -g -f tsv "$file"
        assert_fails 1 "$second" second-reader rows <"$file"
    done
}

test_spelled_files_match_their_recipes() {
    for recipe in "$FROZEN"/*/*.txt; do
        spell-records <"$recipe" >actual
        assert_same actual "${recipe%.txt}.pmu"
    done
}

test_random_runs_of_today_read_alike() {
    for shape in '1 20 8 0' '2 20 8 19' '3 3 3000 3'; do
        # shellcheck disable=SC2086
        random-records $shape >random.pmu
        assert_survives_rewriting random.pmu
    done
}

test_branch_stacks_of_today_read_alike() {
    pmu-cat -z 1 "$TESTDATA/demo/lbr-simulated.pmu" >today.pmu
    assert_same_samples today.pmu
}

test_partial_results_of_today_read_alike() {
    local keys=comm,dso,sym event=cpu-clock:u
    pmu-agg --children -s $keys -f pmu "$FROZEN/read/chains.pmu" >part.pmu 2>err
    rows_of pmu-agg --children -s $keys -F "$keys,samples($event),$event,children($event)" \
        "$FROZEN/read/chains.pmu" | sed 'p' | sort >first
    cat part.pmu part.pmu | second-reader partial | cut -f 1-3,5- | sort >second
    [[ -s first ]] || fail 'no rows'
    assert_same second first
}

test_a_recording_of_today_reads_alike() {
    need_perf_events
    pmu-rec -e cpu-clock:u -g "$(program busy)" 30 2>err | pmu-sym >today.pmu 2>sym.err
    assert_same_samples today.pmu
}

run_tests
