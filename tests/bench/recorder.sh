#!/usr/bin/env bash
# What recording costs, beside perf record in the same run. The tools must be on PATH.
# TRIES is how often each job is timed, and STEADY_SECONDS the length of the long recording.
set -eu -o pipefail
export LC_ALL=C
tries=${TRIES:-9} steady_seconds=${STEADY_SECONDS:-60}
programs=$(cd "$(dirname "$0")/../programs" && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

if ! pmu-rec -o ours.pmu true 2>log || ! perf record -N -o perf.data true >log 2>&1; then
    echo "recorder: skipped: $(head -n 1 log)"
    exit
fi
"${CC:-cc}" -O0 -g -pthread "$programs/busy.c" -o busy

# timed FILE COMMAND...: adds a line with the command's wall, user and system time to the file.
timed() {
    local TIMEFORMAT='%3R %3U %3S'
    { time "${@:2}" >log 2>&1; } 2>>"$1"
}
export -f timed

# median FILE wall|CPU
median() {
    awk -v kind="$2" '{ print kind == "wall" ? $1 : $2 + $3 }' "$1" | sort -g |
        sed -n "$(((tries + 1) / 2))p"
}

# rows JOB TARGET: compares the times in the files `ours` and `theirs`, and removes them.
rows() {
    local kind
    for kind in wall CPU; do
        awk -v job="$1, $kind" -v ours="$(median ours $kind)" -v theirs="$(median theirs $kind)" \
            -v target="$2" \
            'BEGIN { printf "%-38s %9.3f %9.3f %7.2f  %s\n", job, ours, theirs, ours / theirs, target }'
    done
    rm ours theirs
}

# The workload times itself, so that the recorders' own start and end stay out of it.
slowdown() {
    local try
    for ((try = 0; try < tries; try++)); do
        pmu-rec "$@" -o ours.pmu -- bash -c 'timed ours ./busy 500' 2>log
        perf record -N "$@" -o perf.data -- bash -c 'timed theirs ./busy 500' >log 2>&1
    done
    rows "the workload at $*" 'at most 1'
}

# start_and_end JOB TARGET [PERF'S OPTION]...
start_and_end() {
    local try
    for ((try = 0; try < tries; try++)); do
        timed ours pmu-rec -o ours.pmu true
        timed theirs perf record -N "${@:3}" -o perf.data true
    done
    rows "$1" "$2"
}

resident_mib() {
    awk '$1 == "VmRSS:" { printf "%.1f", $2 / 1024 }' "/proc/$1/status"
}

steady_memory() {
    local quarter sizes=''
    pmu-rec -F 20000 -g -o ours.pmu -- ./busy 100000000 2>log &
    for ((quarter = 0; quarter < 4; quarter++)); do
        sleep $((steady_seconds / 4))
        sizes+=" $(resident_mib $!)"
    done
    kill $!
    wait $! || true
    echo "resident MiB after each quarter of $steady_seconds s at -F 20000 -g:$sizes"
}

printf '%-38s %9s %9s %7s  %s\n' "recorder: median seconds of $tries" pmu-rec perf ratio target
slowdown -F 4000
slowdown -F 20000 -g
start_and_end 'record true' 'wall at most 0.2'
start_and_end 'against --no-bpf-event' '' --no-bpf-event
steady_memory
