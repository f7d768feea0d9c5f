#!/bin/bash
# The text of real tracepoints, against perf script.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

need_corpus() {
    [[ -d $CORPUS/perf-data ]] || skip "there is no corpus in $CORPUS"
    pmu-cat --version | grep -q +libtraceevent || skip 'built without libtraceevent'
}

test_the_text_equals_that_of_perf_directly_and_stored() {
    need_corpus
    need perf
    local file compared=0
    for file in "$CORPUS"/perf-data/*tracepoints*; do
        # An old perf cannot read them all.
        perf script -f -i "$file" >expected 2>err || continue
        pmu-cat -f script "$file" >direct 2>err
        assert_same direct expected
        pmu-cat "$file" -f pmu | pmu-cat -f script >stored 2>err
        assert_same stored expected
        compared=$((compared + 1))
    done
    ((compared)) || skip 'this perf reads none of them'
}

test_every_sample_has_its_text() {
    need_corpus
    local file
    for file in "$CORPUS"/perf-data/*tracepoints*; do
        pmu-cat --fields event,text -f tsv "$file" >out 2>err
        assert_equal "$file $(cell out text | grep -c .)" "$file $(note out samples)"
    done
}

run_tests
