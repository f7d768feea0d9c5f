#!/bin/bash
# Recordings from other machines, whose files are not here.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

test_no_sample_is_lost_and_no_local_file_is_used_unchecked() {
    [[ -d $CORPUS/perf-data ]] || skip "there is no corpus in $CORPUS"
    local file
    for file in "$CORPUS"/perf-data/*.data; do
        pmu-cat --salvage --info -f tsv "$file" >before 2>/dev/null
        pmu-sym --salvage "$file" -o run.pmu 2>summary
        assert_lacks summary "from /proc/kallsyms"
        assert_lacks summary "is used unchecked"
        pmu-cat --info -f tsv run.pmu >after 2>/dev/null
        assert_equal "$file $(note after samples) $(note after period) $(note after branches)" \
            "$file $(note before samples) $(note before period) $(note before branches)"
    done
}

run_tests
