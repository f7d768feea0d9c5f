# shellcheck shell=bash
# Makes the benchmarks' inputs in the current folder, each once. No record is ever repeated.

readonly SAMPLE_PERIOD_NS=20000

samples_in() {
    perf report -i "$1" --stats 2>/dev/null | awk '/SAMPLE events/ { print $3; exit }'
}

# record FILE SAMPLES SCRIPT [PERF-OPTION]...: SCRIPT takes the seconds to run for as $1. It runs
# again for longer until the recording has enough samples.
record() {
    local file=$1 wanted=$2 seconds=$((1 + $2 * SAMPLE_PERIOD_NS * 11 / 20000000000)) got
    [[ -s $file ]] && return
    while :; do
        echo "recording $file for $seconds seconds" >&2
        perf record -q -N -m 4096 -e cpu-clock -c "$SAMPLE_PERIOD_NS" "${@:4}" -o "$file.part" -- \
            bash -c "$3" record "$seconds"
        got=$(samples_in "$file.part")
        ((got >= wanted)) && break
        seconds=$((1 + seconds * wanted * 11 / (got * 10 + 1)))
    done
    mv "$file.part" "$file"
    rm -f "$file.part.old"
}

# shellcheck disable=SC2016 # the inner shell expands them
make_input() {
    local varied='"$ROOT/tests/bench/workload.sh" "$1"'
    case $1 in
    flat-1m.data) record "$1" 1000000 "$varied" ;;
    flat-10m.data) record "$1" 10000000 "$varied" ;;
    chains.data)
        [[ -x deep_calls ]] || cc -O1 -g -fno-omit-frame-pointer "$ROOT/tests/programs/deep_calls.c" -o deep_calls
        record "$1" 700000 "./deep_calls \$1 & ./deep_calls \$1 & $varied; wait" -g
        ;;
    lines.data)
        [[ -x pmu-cat ]] || cp "$BUILD/bin/pmu-cat" .
        make_input chains.data
        record "$1" 50000 'end=$((SECONDS + 2 * $1)); while ((SECONDS < end)); do
            ./pmu-cat chains.data -f script -o /dev/null; done' --all-user
        ;;
    *.pmu)
        make_input "${1%.pmu}.data"
        pmu-sym --embed names "${1%.pmu}.data" -o "$1" 2>/dev/null
        ;;
    esac
}
