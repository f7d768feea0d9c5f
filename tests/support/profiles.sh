# shellcheck shell=bash
# For the tests of pmu-agg. tests/helpers/make-profile.c explains the lines of a profile.

# profile LINE...: writes a simulated recording to p.pmu.
profile() {
    printf '%s\n' "$@" | make-profile >p.pmu
}

# The same, with the fields of memory samples.
memory_profile() {
    printf '%s\n' "$@" | make-profile --memory >p.pmu
}

# rows FILE: the rows of a tsv table on one line, with blanks between cells and | between rows.
rows() {
    sed '1d; /^#/d' "$1" | tr '\t' ' ' | paste -sd '|'
}

# agg ARGUMENT...: the rows that pmu-agg gives. All of its output is left in `table` and `err`.
agg() {
    pmu-agg "$@" >table 2>err || fail "$(cat err)"
    rows table
}
