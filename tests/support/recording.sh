# shellcheck shell=bash
# For tests that record for real.

need_perf_events() {
    pmu-rec --stat -e page-faults:u -o /dev/null true 2>"$SHARED/.refusal" ||
        skip "$(cat "$SHARED/.refusal")"
}

# program NAME: prints the path of tests/programs/NAME.c, built with frame pointers.
program() {
    [[ -x $SHARED/$1 ]] || "${CC:-cc}" -O0 -g -pthread "$PROGRAMS/$1.c" -o "$SHARED/$1"
    echo "$SHARED/$1"
}

# counted FILE EVENT [COLUMN]: each count of the event in a recording.
counted() {
    pmu-cat --counts -f tsv "$1" >counts.tsv 2>counts.err
    cell counts.tsv "${3:-value}" "event=$2"
}

# header FILE KEY: a fact or tag of each run.
header() {
    pmu-cat --info -f tsv "$1" >info.tsv 2>info.err
    cell info.tsv value "key=$2"
}

# profile FILE KEYS: writes profile.tsv.
profile() {
    pmu-agg -s "$2" -f tsv "$1" >profile.tsv 2>profile.err
}

# share_of EVENT SYMBOL: its percentage of the samples in profile.tsv. Periods would not do: one
# sample's covers all the time for which a hypervisor took the CPU away.
share_of() {
    echo $((100 * $(cell profile.tsv "samples($1)" "sym=$2") / $(note profile.tsv samples)))
}

# has_rows COUNT FILE [OPTION]...: whether a recording in progress holds so many samples or counts.
has_rows() {
    (($(pmu-cat --salvage -f csv "${@:2}" 2>/dev/null | wc -l) > $1))
}

# wait_until COMMAND...: for a minute or so at most.
wait_until() {
    local tries
    for ((tries = 0; tries < 3000; tries++)); do
        "$@" && return
        sleep 0.02
    done
    fail "gave up waiting until: $*"
}

has_ended() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}
