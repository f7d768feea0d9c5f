# shellcheck shell=bash
# For tests that record for real.

# or_skip COMMAND...: runs it, and skips the test if the machine or this user's rights refuse it.
or_skip() {
    local refusal=$SHARED/.refusal status=0
    "$@" 2>"$refusal" || status=$?
    ((status)) || return 0
    grep -qE 'cannot (sample|count) |tracefs|needs PEBS or IBS' "$refusal" || fail "$(cat "$refusal")"
    skip "$(cat "$refusal")"
}

need_perf_events() {
    claim_locked_memory
    or_skip pmu-rec -e page-faults:u -c 1 -m 1 -o /dev/null true
}

# The kernel lowers its limit on a machine where samples take long.
need_usual_rate() {
    (($(cat /proc/sys/kernel/perf_event_max_sample_rate) >= 4000)) ||
        skip "perf_event_max_sample_rate is below 4000"
}

first_allowed_cpu() {
    awk '$1 == "Cpus_allowed_list:" { print $2 + 0 }' /proc/self/status
}

# on_one_cpu COMMAND...: each CPU has its own counter, and so its own remainder of a period.
on_one_cpu() {
    taskset -c "$(first_allowed_cpu)" "$@"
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

# wait_until COMMAND...: for a minute or so at most. What does not come at once is mostly the next
# write of a recorder, so later tries are further apart.
wait_until() {
    local tries
    for ((tries = 0; tries < 400; tries++)); do
        "$@" && return
        if ((tries < 2)); then sleep 0.02; else sleep 0.15; fi
    done
    fail "gave up waiting until: $*"
}

has_ended() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# The hierarchy of cgroups that perf events go by, or nothing.
cgroup_mount() {
    awk '$3 == "cgroup2" && !two { two = $2 } $4 ~ /perf_event/ { one = $2 }
         END { print one ? one : two }' /proc/self/mounts
}
