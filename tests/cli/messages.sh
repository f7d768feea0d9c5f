#!/usr/bin/env bash
# What the tools tell people: warnings, hints and the pager.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"

test_a_small_loss_is_a_sentence_and_a_large_one_a_warning() {
    profile 'f n=1000' 'loss lost 9'
    pmu-agg --strict -f text p.pmu >out
    assert_has out 'Records lost while recording: 9'
    profile 'f n=1000' 'loss lost 10'
    assert_fails 3 '10 records were lost' pmu-agg --strict p.pmu
}

# mapped_text MODULE:SAMPLES...: perf script's text, in files that do not exist.
mapped_text() {
    local module base=1
    for module; do
        printf 'app 1/1 1.0: PERF_RECORD_MMAP2 1/1: [0x%x000(0x1000) @ 0 08:01 7 0]: r-xp /none/%s\n' \
            "$base" "${module%:*}"
        seq "${module#*:}" | sed "s/.*/app 1\/1 2.0: 1 cycles: ${base}010/"
        base=$((base + 1))
    done
}

test_modules_without_names_share_a_warning_if_they_matter() {
    mapped_text a:1 b:5 c:3 d:2 >few
    profile 'f n=2000'
    pmu-agg --strict few p.pmu >out
    assert_equal "$(note out unsymbolized)" 11
    profile 'f n=989'
    run pmu-agg --strict few p.pmu
    assert_status 3
    assert_equal "$(wc -l <err)" 1
    assert_has err 'b (no build id; 0.50% of the samples)'
    assert_has err 'pmu-sym -v lists 3 more (0.60%)'
    mapped_text "$(printf 'deep/%.0s' {1..30})a:1" | pmu-agg >out 2>err
    assert_has err 'no names: .../a: No such file'
}

test_a_name_that_matches_nothing_gets_hints() {
    profile 'main;<A>::from_iter' 'main;<B<u8>>::from_iter' 'main;parse'
    run pmu-agg -S from_iter p.pmu
    assert_has err "did you mean '<A>::from_iter' or '<B<u8>>::from_iter'?"
    assert_fails 1 "did you mean 'parse'? (an inlined function shows only with -s inline)" \
        pmu-agg --callers prase p.pmu
}

# on_terminal COMMAND: with 10 lines.
on_terminal() {
    need script
    script -qec "stty rows 10 cols 100; $1" /dev/null </dev/null >screen
}

test_only_long_output_is_paged() {
    profile f{1..20}
    export PAGER='cat >paged'
    on_terminal 'pmu-agg --top 1 p.pmu; pmu-agg --no-pager p.pmu; pmu-agg p.pmu | cat'
    [[ ! -e paged ]]
    assert_equal "$(grep -cw f20 screen)" 2
    on_terminal 'pmu-agg p.pmu'
    assert_has paged f20
    assert_lacks screen f20
}

test_a_pager_that_cannot_run_is_an_error() {
    profile f{1..20}
    PAGER=/none/pager on_terminal 'pmu-agg p.pmu; echo status $?'
    assert_has screen "cannot run the pager '/none/pager'"
    assert_has screen 'status 1'
}

run_tests
