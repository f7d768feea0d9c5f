#!/usr/bin/env bash
# What the tools share: input, filters, tags, output files, errors and exit codes.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

READERS=(pmu-cat pmu-sym pmu-agg pmu-lbr pmu-ratio)

# Six samples over half a second.
write_samples() {
    cat >"$1" <<'END'
app  10/10 [000] 5.000000: 100 cycles:u:  401000 main+0x0 (/opt/app)
app  10/11 [001] 5.100000: 200 cycles:u:  401100 pair<int, long>::swap+0x0 (/opt/app)
app  10/11 [001] 5.200000:   1 page-faults:  7f0000001000 memset+0x0 (/lib/libc.so.6)
a b  20/20 [002] 5.300000: 400 cycles:u:  7f0000001000 memset+0x0 (/lib/libc.so.6)
a b  20/20 [003] 5.400000: 800 cycles:u:  401000 main+0x0 (/opt/app)
a b  20/20 [003] 5.500000:   2 page-faults:  401000 main+0x0 (/opt/app)
END
}

write_many_samples() {
    awk 'BEGIN { for (i = 0; i < 30000; i++)
        printf "app 1/1 [000] %.6f: 7 cycles: %x f%d+0x0 (/opt/app)\n", 1 + i / 1000, 4096 + i, i }' >"$1"
}

periods() {
    pmu-cat -f tsv "$@" >list.tsv
    cell list.tsv period | xargs
}

test_help_has_examples_and_version_names_the_libraries() {
    for tool in pmu-rec "${READERS[@]}"; do
        run "$tool" --help
        assert_status 0
        assert_has out "Usage: $tool"
        assert_has out Examples:
        run "$tool" --version
        assert_has out Zydis
    done
}

test_bad_input_is_one_line_and_status_1() {
    : >empty
    printf 'Dear diary,\ntoday I wrote no profile.\n' >prose
    mkdir folder
    for tool in "${READERS[@]}"; do
        assert_fails 1 'absent: cannot open: No such file' "$tool" absent
        assert_fails 1 'empty: empty' "$tool" empty
        assert_fails 1 'standard input: empty' "$tool" </dev/null
        assert_fails 1 'prose: not a recording' "$tool" prose
        assert_fails 1 'folder: a directory' "$tool" folder
        assert_fails 1 'a program, not a recording' "$tool" "$BUILD/bin/pmu-cat"
    done
}

test_wrong_usage_is_one_line_and_status_2() {
    write_samples s.txt
    for tool in "${READERS[@]}"; do
        assert_fails 2 "did you mean '--salvage'" "$tool" --savlage s.txt
        assert_fails 2 '--output needs a value' "$tool" s.txt -o
        assert_fails 2 "format 'xml'" "$tool" -f xml s.txt
        assert_fails 2 "kind of input 'x'" "$tool" --from x s.txt
        assert_fails 2 "'soon' is not a duration" "$tool" --time soon, s.txt
        assert_fails 2 "'x' is not a number" "$tool" --pid x s.txt
        assert_fails 2 "no event 'cylces:u'; did you mean 'cycles:u'" "$tool" -e cylces:u s.txt
    done
    assert_fails 2 "no input has a tag or field 'v'" pmu-agg --where v=1 s.txt
    assert_fails 2 'built-in key' pmu-cat --tag cpu=1 s.txt
    assert_fails 2 'not KEY=VALUE' pmu-cat --tag v s.txt
    assert_fails 2 "no column or tag is named 'perod'" pmu-cat -f tsv -F perod s.txt
}

test_each_filter_keeps_its_samples() {
    write_samples s.txt
    assert_equal "$(periods s.txt)" '100 200 1 400 800 2'
    assert_equal "$(periods s.txt -e cycles)" '100 200 400 800'
    assert_equal "$(periods s.txt --comm 'a b')" '400 800 2'
    assert_equal "$(periods s.txt --pid 10)" '100 200 1'
    assert_equal "$(periods s.txt --tid 10,20)" '100 400 800 2'
    assert_equal "$(periods s.txt -C 1-2)" '200 1 400'
    assert_equal "$(periods s.txt -d libc.so.6)" '1 400'
    assert_equal "$(periods s.txt -S 'pair<int, long>::swap,memset')" '200 1 400'
    assert_equal "$(periods s.txt --time 100ms,0.4)" '200 1 400'
    assert_equal "$(periods s.txt --where sym=main -e page-faults)" '2'
    assert_equal "$(note list.tsv samples) $(note list.tsv filtered_out)" '1 5'
}

test_a_filtered_file_keeps_its_start_and_its_account() {
    write_samples s.txt
    pmu-cat --comm 'a b' s.txt -o late.pmu
    assert_equal "$(periods late.pmu --time 0.35,)" '800 2'
    assert_equal "$(note list.tsv filtered_out)" 4
}

test_a_filter_that_matches_nothing_warns_and_trips_strict() {
    write_samples s.txt
    run pmu-agg -S mian s.txt
    assert_status 0
    assert_has err "did you mean 'main'"
    run pmu-agg --strict -S mian s.txt
    assert_status 3
}

test_a_filter_on_what_was_not_recorded_is_an_error() {
    echo 'app 1 5.0: 1 cycles: 401000 main (/opt/app)' >s.txt
    assert_fails 1 'do not record their CPU' pmu-agg -C 0 s.txt
}

test_filters_apply_to_tables_and_correct_their_totals() {
    write_samples s.txt
    pmu-agg -s dso,sym s.txt >table.tsv
    pmu-agg -s sym -d app -e cycles table.tsv >out
    assert_equal "$(cell out cycles:u sym=main)" 900
    assert_equal "$(note out samples) $(note out filtered_out)" '3 3'
    assert_lacks out page-faults
    assert_fails 1 "no column 'comm'" pmu-agg -s sym --comm app table.tsv
}

test_files_concatenate_into_runs_with_their_tags() {
    mkdir old new
    write_samples s.txt
    pmu-cat --tag v=1 s.txt -o old/run.pmu
    pmu-cat --tag v=2 -e page-faults s.txt -o new/run.pmu
    cat old/run.pmu new/run.pmu | pmu-agg -s run,v,file >out
    assert_equal "$(cell out page-faults run=2 v=2 file=s)" 3
    pmu-cat old/run.pmu new/run.pmu | pmu-agg -s file >out
    assert_equal "$(cell out file | sort | xargs)" 'new/run old/run'
    assert_equal "$(periods old/run.pmu new/run.pmu --where v=2)" '1 2'
    assert_equal "$(note list.tsv runs) $(note list.tsv runs_filtered_out)" '1 1'
}

test_where_can_name_the_exit_status() {
    write_samples s.txt
    pmu-cat --tag exit=0 -e cycles s.txt >runs.pmu
    pmu-cat --tag exit=7 -e page-faults s.txt >>runs.pmu
    assert_equal "$(periods runs.pmu --where exit=7)" '1 2'
    pmu-cat --tag exit=3 "$TESTDATA/demo/recorded.pmu" | pmu-agg -s exit >retagged.tsv
    assert_equal "$(cell retagged.tsv exit | sort -u)" 3
}

test_compressed_and_reencoded_input_reads_the_same() {
    need zstd
    write_samples s.txt
    gzip -c s.txt >s.gz
    pmu-cat s.txt | zstd -q | gzip >s.pmu.gz
    iconv -t UTF-16 s.txt >wide.txt
    tr '\n' '\r' <s.txt >mac.txt
    { head -n 2 s.txt | gzip; tail -n 4 s.txt | gzip; } >two.gz
    for file in s.gz s.pmu.gz wide.txt two.gz mac.txt; do
        assert_equal "$(periods "$file")" '100 200 1 400 800 2'
    done
    head -c -6 s.gz >cut.gz
    assert_fails 1 'gzip data is damaged' pmu-agg cut.gz
}

test_a_cut_file_gives_no_report_and_salvage_stays_marked() {
    write_samples s.txt
    pmu-cat s.txt | head -c -3 >cut.pmu
    assert_fails 1 '--salvage' pmu-agg cut.pmu
    assert_equal "$(wc -c <out)" 0
    pmu-cat --salvage cut.pmu -o saved.pmu 2>/dev/null
    run pmu-agg --strict saved.pmu
    assert_status 3
    assert_has err salvaged
    assert_equal "$(note out samples)" 6
}

test_a_failure_reaches_the_end_of_the_pipeline() {
    write_samples s.txt
    for failing in 'pmu-cat absent' 'pmu-cat s.txt absent' 'pmu-sym --bad' 'pmu-rec --bad'; do
        run bash -c "{ pmu-cat s.txt; $failing; } | pmu-sym | pmu-agg"
        assert_status 1
        assert_has err 'pmu-agg: standard input'
        assert_equal "$(wc -c <out)" 0
    done
}

test_an_output_file_survives_a_failure() {
    write_samples s.txt
    mkdir folder
    for tool in "${READERS[@]}"; do
        echo precious >folder/kept
        assert_fails 1 absent "$tool" s.txt absent -o folder/kept
        assert_equal "$(cat folder/kept) $(ls -A folder)" 'precious kept'
    done
}

test_an_output_file_may_be_the_input_and_keeps_its_link() {
    write_samples s.txt
    pmu-cat s.txt -o run.pmu
    ln -s run.pmu link.pmu
    pmu-cat -e page-faults link.pmu -o link.pmu
    assert_equal "$(periods run.pmu) $(readlink link.pmu)" '1 2 run.pmu'
}

# shellcheck disable=SC2094 # reading and writing one file is the point
test_a_report_does_not_replace_its_input() {
    write_samples s.txt
    pmu-cat s.txt -o run.pmu
    cp run.pmu before.pmu
    assert_fails 2 'would replace its input' pmu-agg run.pmu -o ./run.pmu
    assert_fails 2 'would replace its input' pmu-cat -f csv -o run.pmu <run.pmu
    assert_same run.pmu before.pmu
}

test_the_extension_picks_the_format() {
    write_samples s.txt
    pmu-agg s.txt -o t.tex
    assert_has t.tex toprule
    pmu-agg s.txt -o t.json -f csv
    assert_has t.json comm,dso,sym
    assert_fails 2 "cannot write the format 'pdf'" pmu-agg s.txt -o t.pdf
}

test_a_full_disk_is_an_error() {
    write_samples s.txt
    assert_fails 1 'No space left' pmu-agg s.txt -o /dev/full
    assert_fails 1 'No space left' bash -c 'pmu-cat s.txt >/dev/full'
    write_many_samples many.txt
    assert_fails 1 'File too large' bash -c 'ulimit -f 8; pmu-cat many.txt -o big.tsv'
    [[ ! -e big.tsv ]]
}

test_a_closed_pipe_is_a_quiet_end() {
    write_many_samples many.txt
    for command in 'pmu-cat -f tsv' 'pmu-cat -f script' 'pmu-agg'; do
        $command many.txt 2>err | head -n 1 >out
        assert_equal "$(wc -l <out) $(wc -c <err)" '1 0'
    done
}

test_a_long_listing_is_whole_in_every_format() {
    need jq
    write_many_samples many.txt
    assert_equal "$(pmu-cat -f json many.txt | jq '.rows | length, (map(.period) | add)' | xargs)" '30000 210000'
    assert_equal "$(pmu-cat -f csv many.txt | wc -l)" 30001
    assert_equal "$(periods many.txt --top 2) $(note list.tsv rows_cut)" '7 7 29998'
}

test_the_same_input_gives_the_same_bytes() {
    write_many_samples many.txt
    pmu-cat --threads 1 many.txt -o one.pmu
    LC_ALL=de_DE.UTF-8 pmu-cat --threads 4 many.txt >other.pmu 2>/dev/null
    assert_same one.pmu other.pmu
}

test_many_inputs_give_the_same_at_any_number_of_threads() {
    write_many_samples 1.txt
    write_samples 2.txt
    pmu-cat 1.txt 2.txt -o 3.pmu
    for tool in pmu-cat pmu-agg; do
        $tool --threads 1 {1,2,1,2}.txt 3.pmu 3.pmu 2.txt >one
        $tool --threads 5 {1,2,1,2}.txt 3.pmu 3.pmu 2.txt >five
        assert_same one five
    done
    assert_equal "$(note five runs) $(note five samples)" '9 120030'
    head -c 200 3.pmu >cut.pmu
    assert_fails 1 'cut.pmu: offset' pmu-agg --threads 5 1.txt cut.pmu 3.pmu 1.txt 2.txt
}

test_levels_change_the_size_and_not_the_content() {
    write_many_samples many.txt
    pmu-cat many.txt -o usual.pmu
    pmu-cat -u usual.pmu -o plain.pmu
    (($(wc -c <plain.pmu) > 2 * $(wc -c <usual.pmu)))
    assert_equal "$(pmu-cat -f csv plain.pmu | cksum)" "$(pmu-cat -f csv usual.pmu | cksum)"
}

test_check_counts_runs_of_every_kind() {
    write_samples s.txt
    pmu-agg s.txt -o table.pmu
    assert_equal "$(pmu-cat --check s.txt table.pmu "$TESTDATA/demo/naive.txt")" \
        'ok: runs 3, samples 6, counts 9, tables 1'
}

test_info_has_totals_and_history() {
    need jq
    write_samples s.txt
    pmu-cat --tag v='a b' s.txt | pmu-cat --info -f json >out
    assert_equal "$(jq -c '.notes | [.runs, .samples, .period, .branches, .lost]' out)" '[1,6,1503,0,0]'
    assert_equal "$(jq -r '.rows[] | select(.section == "history") | .value' out)" "--tag='v=a b'"
}

test_a_huge_claim_is_refused_at_once() {
    is_sanitized && skip 'the sanitizers need unlimited address space'
    printf '\211PMU\377\377\377\177' >huge.pmu
    assert_fails 1 'past the limit' bash -c 'ulimit -v 200000; pmu-cat --check huge.pmu'
    assert_fails 1 'the limit' bash -c "ulimit -v 200000; tr '\\0' x </dev/zero 2>&- | pmu-cat --from script"
}

# Runs a command with a terminal for all three streams, and keeps what it showed in `out`.
on_terminal() {
    need script
    TERM=xterm script -qec "$1" /dev/null </dev/null >out
}

test_a_table_is_not_dropped_silently() {
    write_samples s.txt
    pmu-agg -s sym s.txt >table.tsv
    assert_fails 0 'tables are left out' pmu-cat -f script table.tsv
    assert_fails 1 'cannot be listed together' pmu-cat -f tsv table.tsv s.txt
    assert_fails 1 'cannot be listed together' pmu-cat -f tsv s.txt table.tsv
    pmu-cat --info table.tsv >out
    assert_has out '3 rows of sym'
}

test_a_tag_may_have_any_name_but_a_built_in_key() {
    local name
    printf '%s\n' 'main;f n=3' | make-profile >plain.pmu
    for name in $(pmu-agg --help | sed -n '/^Keys:/,/any tag/ { s/Keys: //; s/,$//; /any tag/!p }') run; do
        assert_fails 2 'built-in key' pmu-cat --tag "$name=1" plain.pmu
    done
    pmu-cat --tag depth=7 --tag n=8 --tag period=9 --tag cycles=5 plain.pmu -o tagged.pmu
    pmu-agg -s depth,n,cycles,sym tagged.pmu >flat.tsv
    assert_equal "$(cell flat.tsv cycles depth=7 n=8 'tag(cycles)=5')" 30
    pmu-agg -g -s depth,sym tagged.pmu >out
    assert_equal "$(cell out depth 'tag(depth)=7' | xargs)" '0 1'
    pmu-cat -f tsv -F 'period,tag(period)' --top 1 tagged.pmu >out
    assert_equal "$(cell out period 'tag(period)=9')" 10
    for name in tagged.pmu flat.tsv; do
        pmu-ratio --strict -s n,cycles --where cycles=5 -m 'each=cycles/n' "$name" >out
        assert_equal "$(cell out value 'tag(n)=8' cycles=5 n=1)" 3.75
    done
}

test_a_terminal_gets_text_from_rec_pmu_and_obeys_no_color() {
    write_samples s.txt
    pmu-cat s.txt -o rec.pmu
    on_terminal pmu-agg
    assert_has out $'\033['
    NO_COLOR=1 on_terminal pmu-cat
    assert_has out memset
    assert_lacks out $'\033'
    assert_lacks out $'\t'
    on_terminal 'pmu-agg -o rec.pmu || true'
    assert_has out 'would replace its input'
}

test_slow_input_shows_progress_on_a_terminal() {
    write_samples s.txt
    pmu-cat s.txt -o s.pmu
    on_terminal '{ cat s.pmu; sleep 1.5; cat s.pmu; } | pmu-agg -o t.tsv'
    assert_has out 'pmu-agg: reading run'
    assert_equal "$(note t.tsv samples)" 12
}

run_tests
