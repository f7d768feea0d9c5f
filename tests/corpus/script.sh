#!/bin/bash
# Real dumps of perf script.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

need_corpus() {
    [[ -d $CORPUS/script ]] || skip "there is no corpus in $CORPUS"
}

total_of() {
    pmu-cat --info -f tsv "${@:2}" >info.tsv
    note info.tsv "$1"
}

rows() {
    pmu-cat -f tsv -F "$@" | grep -v '^#'
}

test_samples_directly_stored_and_exported() {
    need_corpus
    local name samples file
    while read -r name samples; do
        file=$CORPUS/script/$name
        assert_equal "$name $(total_of samples --strict "$file")" "$name $samples"
        pmu-cat "$file" -o stored.pmu
        assert_equal "$name $(total_of samples stored.pmu)" "$name $samples"
        pmu-cat -f script stored.pmu >exported
        assert_equal "$(rows comm,tid,event,period,dso,sym,callers exported)" \
            "$(rows comm,tid,event,period,dso,sym,callers "$file")"
        assert_equal "$name $(grep -c $'^\t' exported)" \
            "$name $(grep -cE '^\s*[0-9a-f]+\s.*\)$' "$file" | awk -v f="$name" '{ print f ~ /single-line/ ? 0 : $1 }')"
    done < <(tail -n +2 "$CORPUS/expected/script.tsv")
}

test_every_branch_entry_is_read() {
    need_corpus
    local file
    for file in "$CORPUS"/brstack/*; do
        assert_equal "$file $(pmu-cat "$file" | rows branches | tail -n +2 | total)" \
            "$file $(grep -oE '/[PM-]N?/[X-]/[A-]/' "$file" | wc -l)"
        assert_equal "$(total_of unsplit_branch_names "$file")" ''
    done
}

test_branch_text_equals_its_recording() {
    need_corpus
    need perf
    local file
    for file in "$CORPUS"/perf-data/lbr-{cycles-skx-propeller_sample-3procs,nocycles-sandybridge-systemwide}*; do
        perf script -i "$file" -F pid,tid,ip,brstack --show-mmap-events --show-task-events >text 2>/dev/null
        rows pid,dso,addr,brstack text >actual
        rows pid,dso,addr,brstack "$file" >expected
        assert_same actual expected
        pmu-cat -f brstack "$file" >exported
        assert_equal "$(total_of branches exported)" "$(total_of branches "$file")"
    done
}

run_tests
