#!/usr/bin/env bash
# Inputs that were joined by cat: all of them are read, or the tool fails.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

# What standard input holds, as "SAMPLES COUNTS TABLES"; or nothing if it is refused.
contents() {
    { pmu-cat --check "$@" 2>err || true; } | awk '{ print $5 + 0, $7 + 0, $9 + 0 }'
}

test_padding_does_not_hide_the_next_recording() {
    local padding
    for padding in '\0\0\0\0' '\2\40\210\0' "$(printf '\\0%.0s' {1..500})"; do
        { make-perf-data order && printf %b "$padding"; } >a.data
        assert_equal "$(pmu-cat --strict --check a.data)" 'ok: runs 1, samples 6, counts 0, tables 0'
        assert_equal "$(cat a.data a.data | contents)" '12 0 0'
        assert_equal "$({ cat a.data && make-perf-data order pipe; } | gzip | contents)" '12 0 0'
    done
}

test_other_bytes_after_a_recording_are_damage() {
    { make-perf-data order && seq 100; } >a.data
    assert_fails 1 'the 292 bytes after the end' pmu-cat --check a.data
    run pmu-cat --salvage --check a.data
    assert_has out 'salvaged: runs 1, samples 6'
}

test_no_input_is_lost_behind_another() {
    need zstd
    mkdir binary text
    make-perf-data order >binary/file.data
    make-perf-data order pipe >binary/pipe.data
    pmu-cat binary/file.data -o binary/records.pmu
    cp "$TESTDATA"/seeds/{stat/{csv,json,text}.txt,likwid/regions.txt,folded/stacks,script/chains} text
    cp "$TESTDATA"/seeds/table/{profile.tsv,rows.json,wide.csv} text
    gzip <text/text.txt >binary/log.gz
    zstd -q <binary/records.pmu >binary/records.zst
    iconv -t UTF-16 text/text.txt >binary/utf16.txt
    local first second joined
    for first in binary/* text/*; do
        for second in binary/* text/*; do
            [[ $first$second == *binary* ]] || continue
            joined=$(cat "$first" "$second" | contents || true)
            [[ ! $joined || $joined == "$(contents "$first" "$second")" ]] ||
                fail "$first and $second read as $joined"
        done
    done
    cat text/text.txt binary/file.data >log
    assert_fails 1 'another input starts here' pmu-cat --check log
}

run_tests
