#!/usr/bin/env bash
# Which metrics, units and notes pmu-ratio shows to people.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/ratio.sh
source "$ROOT/tests/support/ratio.sh"

# suite EVENT=COUNT...: the logs of two benchmarks.
suite() {
    log 1.0 "$@" >a.txt
    log 2.0 "$@" >b.txt
    SUITE=(pmu-ratio -s file a.txt b.txt)
}

ROUTINE=(task-clock=900 context-switches=3 cpu-migrations=1 page-faults=70)

headings() {
    squeezed | sed -n 3p
}

test_a_suite_leaves_out_what_nobody_chose_to_count() {
    suite "${ROUTINE[@]}" cycles=2000 instructions=3000
    "${SUITE[@]}" -f text >out
    assert_equal "$(headings)" 'file Elapsed time (s) IPC'
    assert_has out 'context-switches, cpu-migrations, page-faults (-M or -v shows them).'
    "${SUITE[@]}" -f text --sort-by page-faults >out
    assert_equal "$(headings)" 'file Elapsed time (s) IPC page-faults'
    "${SUITE[@]}" -f text -F file,page-faults >out
    assert_equal "$(headings)" 'file page-faults'
    "${SUITE[@]}" -f text -v >out
    assert_has out cpu-migrations
    assert_lacks out more_metrics
    "${SUITE[@]}" >out
    assert_equal "$(value page-faults file=a)" 70
    "${SUITE[@]}" -f latex >out
    assert_lacks out page-faults
    "${SUITE[@]}" -f pgfplots >out
    assert_equal "$(grep -c 'begin{axis}' out)" 2
}

test_events_that_were_chosen_stay() {
    suite page-faults=70 context-switches=3
    "${SUITE[@]}" -f text >out
    assert_equal "$(headings)" 'file Elapsed time (s) page-faults context-switches'
}

test_times_share_a_unit_that_suits_them() {
    log 2.5 page-faults=1 >t.txt
    printf '%s\n' '0.05 seconds user' '0.000 seconds sys' >>t.txt
    pmu-ratio -M elapsed,user_time,system_time -f text t.txt >out
    assert_equal "$(squeezed | sed -n 4,6p | cut -d'(' -f2 | paste -sd '|')" \
        's) 2.500|s) 0.05000|s) 0'
}

test_a_caveat_is_said_once_and_names_what_the_table_shows() {
    printf '%s\n' run,elapsed 1,1.0 2,1.2 3,1.1 >t.csv
    pmu-ratio --center median -f md t.csv >out 2>err
    assert_equal "$(grep -c 'too few runs' out)" 1
    pmu-ratio --center median -f text t.csv >out 2>err
    assert_has out 'Elapsed time: too few runs'
}

test_a_paper_has_no_notes_on_how_the_input_was_read() {
    printf '%s\n' size,elapsed 1,1.0 2,1.2 >t.csv
    pmu-ratio -f text t.csv >out
    assert_has out 'told apart by size'
    pmu-ratio -f latex t.csv >out
    assert_lacks out 'told apart'
}

test_a_chart_counts_only_the_runs_behind_its_values() {
    printf '%s\n' v,exit,elapsed a,0,1.{0,1,2} b,1,0.{1,2,3} >t.csv
    pmu-ratio --by v -f svg t.csv >out 2>err
    assert_has out 'Mean of 3 runs.'
}

test_a_chart_names_its_keys_as_tables_do_and_breaks_names_between_words() {
    printf '%s\n' sym,cycles clang::Sema::CheckTemplateArgumentList,5 main,3 >t.csv
    pmu-ratio -f svg t.csv >out
    assert_has out '>function<'
    assert_has out 'ArgumentList<'
}

test_a_value_that_is_picked_keeps_its_unit() {
    printf '%s\n' bench,elapsed,n a,0.25,3 >t.csv
    pmu-ratio -s bench -M elapsed -F bench,value,n -f text t.csv >out
    assert_equal "$(headings)" 'bench value unit n'
    assert_equal "$(pmu-ratio -s bench -M elapsed -F bench,value -f csv t.csv)" $'bench,value\na,0.25'
}

test_an_empty_cell_is_named_as_the_cause() {
    printf '%s\n' bench,elapsed a, b,3 >t.csv
    pmu-ratio -s bench -M elapsed t.csv >out
    assert_equal "$(cell out note bench=a)" 'lacks elapsed (no value in the input)'
}

test_the_notes_name_only_a_few_outliers() {
    printf '%s\n' b{1..9},{1.00{1..7},50} | awk 'BEGIN { print "run,bench,elapsed" } { print NR "," $0 }' >t.csv
    pmu-ratio -s bench -M elapsed -f text t.csv >out 2>err
    assert_equal "$(grep -o 'is an outlier' out | wc -l)" 3
    assert_has out 'further runs are outliers'
}

run_tests
