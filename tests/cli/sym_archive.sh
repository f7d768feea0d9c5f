#!/bin/bash
# What --embed stores, and that an archive needs nothing else.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/symbols.sh
. "$ROOT/tests/support/symbols.sh"

# A recording in which outer is hot and twin, with one sample in 2001, is not.
record_hot_and_cold() {
    cp "$PROGRAMS"/sym/{work,twin}.c .
    touch -d '1 hour ago' work.c twin.c
    cc -O1 -g -Wl,--build-id work.c twin.c -o app
    {
        maps app && samples app twin
        seq 2000 | sed "s/.*/sample $(addresses app outer) $(addresses app main 8)/"
    } | sym-recording perf.data
}

test_each_level_stores_more() {
    record_hot_and_cold
    assert_equal "$(stored at 3,5 --embed names perf.data | sort | paste -sd ' ')" "main outer twin"
    assert_equal "$(stored at 5 --embed lines perf.data | sort | paste -sd ' ')" "main outer twin"
    assert_equal "$(stored code 5 --embed lines perf.data)" ""
    assert_equal "$(stored code 5 perf.data)" outer
    assert_equal "$(stored source 2 perf.data)" ""
    assert_equal "$(stored code 5 --embed all perf.data | paste -sd ' ')" "outer twin"
    assert_equal "$(stored source 2,3 --embed all perf.data)" \
        "$PWD/work.c $(wc -c <work.c)"$'\n'"$PWD/twin.c $(wc -c <twin.c)"
}

# One row of the line table covers the function, and inlined calls start and end within it.
test_stored_code_has_the_inline_chains_of_its_samples() {
    need clang
    echo 'volatile int v; static void a(void) { v = 1; } static void b(void) { v = 2; }' \
        'int main(void) { a(); b(); return v; }' >line.c
    clang -O2 -g -S line.c -o - | awk '$1 != ".loc" || !rows++' >line.s
    clang -Wl,--build-id line.s -o app
    local main
    main=$(addresses app main)
    { maps app && for i in {0..23}; do printf 'sample %x\n' $((0x$main + i)); done; } | sym-recording perf.data
    assert_equal "$(stored at 5 perf.data | sort -u | xargs)" "a b main"
    assert_equal "$(stored clash 2 perf.data)" ""
}

test_callees_of_stored_code_are_named() {
    record_hot_and_cold
    assert_has <(stored symbol 2 perf.data) namesake
}

test_functions_with_branches_are_stored_whole() {
    usual_app
    { echo "kind branches" && maps app && echo "sample $(addresses app main) $(addresses app outer 4) $(addresses app twin)"; } |
        sym-recording perf.data
    assert_equal "$(stored code 3,5 perf.data | sort)" \
        "$(readelf -sW app | awk '$8 ~ /^(main|outer|twin)$/ { print $3, $8 }' | sort -u)"
}

reports() {
    local view
    for view in "-s dso,sym" "-s srcline" "-s inline" -g --annotate; do
        # shellcheck disable=SC2086 # a view is several words
        pmu-agg $view run.pmu 2>&1 || true
    done
}

test_reports_do_not_change_when_the_files_go() {
    record_hot_and_cold
    pmu-sym -q perf.data -o run.pmu
    reports >before
    assert_has before "$(line_of outer)"
    rm -r app work.c twin.c home
    reports >after
    assert_same before after
}

test_a_report_takes_what_an_archive_lacks_from_the_same_build() {
    record_hot_and_cold
    pmu-sym -q perf.data -o code.pmu
    pmu-sym -q --embed names perf.data -o names.pmu
    mv app hidden
    pmu-sym -q perf.data -o blind.pmu 2>/dev/null
    mv hidden app
    local archive
    for archive in code names blind; do
        assert_same <(pmu-agg -f csv --annotate -S twin perf.data 2>/dev/null) \
            <(pmu-agg -f csv --annotate -S twin $archive.pmu 2>/dev/null)
        run pmu-agg -s sym,srcline --strict $archive.pmu
        assert_equal "$status $(cell out srcline sym=twin | cut -d: -f1) $(note out embedded)" '0 twin.c '
    done
    cc -O0 -g -Wl,--build-id work.c twin.c -o app
    run pmu-agg --annotate -S twin code.pmu
    assert_has err 'no code for twin'
    run pmu-agg -s sym,srcline names.pmu
    assert_lacks out work.c
    assert_has out '# embedded: names only'
}

test_an_archive_of_a_stripped_file_gets_names_from_the_whole_one() {
    need strip
    record_hot_and_cold
    cp app whole
    strip app
    pmu-sym -q perf.data -o stripped.pmu 2>err
    run pmu-agg -s sym stripped.pmu
    assert_lacks out outer
    cp whole app
    run pmu-agg -s sym stripped.pmu
    assert_has out outer
}

test_a_report_of_an_archive_uses_no_unchecked_file() {
    usual_app
    { maps app - && samples app outer; } | sym-recording perf.data
    pmu-sym -q --embed names perf.data -o run.pmu 2>/dev/null
    assert_lacks <(pmu-agg -s srcline run.pmu 2>&1) work.c
    assert_has <(pmu-agg -s srcline --exe app run.pmu 2>&1) work.c
}

test_embedded_source_wins_over_an_edit() {
    record_hot_and_cold
    pmu-sym -q --embed all perf.data -o run.pmu
    sed -i '1i // a new first line' work.c
    sed -i 's/namesake(rounds) + twin/edited/' work.c
    run pmu-agg --annotate --source -f text run.pmu
    assert_has out "namesake(rounds) + twin(rounds)"
    assert_lacks err "source file"
}

test_edited_source_is_warned_of() {
    record_hot_and_cold
    run pmu-agg --annotate --source perf.data
    assert_lacks err "source file"
    pmu-sym -q perf.data -o run.pmu
    touch -d '1 minute' work.c
    run pmu-agg --annotate --source perf.data
    assert_has err "source file $PWD/work.c: changed after the binary was built"
    cc -O0 -g work.c twin.c -o app
    run pmu-agg --annotate --source run.pmu
    assert_has err "source file $PWD/work.c: may have changed"
}

test_second_pass_fills_in_and_loses_nothing() {
    record_hot_and_cold
    pmu-sym -q --embed all perf.data | sym-catalog | sort >direct
    mv app hidden
    pmu-sym -q perf.data -o blind.pmu 2>/dev/null
    mv hidden app
    pmu-sym -q --embed names blind.pmu | pmu-sym -q | pmu-sym -q --embed all -o all.pmu 2>err
    assert_equal "$(cat err)" ""
    assert_same direct <(sym-catalog <all.pmu | sort)
    rm app work.c
    assert_same direct <(pmu-sym -q --strict --embed names all.pmu | pmu-sym -q --strict | sym-catalog | sort)
}

test_summary() {
    record_hot_and_cold
    pmu-sym perf.data -o run.pmu 2>err
    assert_has err "app: names, lines, code from $PWD/app (same build id)"
    assert_has err "bytes of machine code"
    pmu-sym --embed names perf.data -o run.pmu 2>err
    assert_equal "$(cat err)" "pmu-sym: app: names from $PWD/app (same build id)"
    pmu-sym --embed all perf.data -o run.pmu 2>err
    assert_has err "app: names, lines, code, source from"
    rm work.c twin.c
    pmu-sym --embed all perf.data -o run.pmu 2>err
    assert_has err "app: names, lines, code from"
}

test_each_run_gets_its_own_build() {
    usual_app
    record app outer
    pmu-cat perf.data -o first.pmu
    install -D app "home/.cache/debuginfod_client/$(build_id app)/executable"
    build app -O0
    record app twin
    assert_equal "$(listed sym first.pmu perf.data first.pmu)" "outer twin outer"
}

run_tests
