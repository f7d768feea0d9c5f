# shellcheck shell=bash
# Makes the benchmarks' inputs in the current folder, each once. No record is ever repeated.

readonly SAMPLE_PERIOD_NS=40000

samples_in() {
    perf report -i "$1" --stats 2>/dev/null | awk '/SAMPLE events/ { print $3; exit }'
}

# record FILE MEGABYTES SCRIPT [PERF-OPTION]...: records the script until the file has that size.
# As usual, perf fills its build-id cache, which is under the benchmarks' own HOME.
record() {
    [[ -s $1 ]] && return
    echo "recording $2 MB into $1" >&2
    # shellcheck disable=SC2016 # the inner shell expands it
    perf record -q -e cpu-clock -c "$SAMPLE_PERIOD_NS" -m 128 --max-size "$2M" "${@:4}" \
        -o "$1.part" -- setsid bash -c 'trap "trap - TERM; kill 0" TERM; eval "$1" & wait' record "$3" 2>/dev/null || true
    (($(wc -c <"$1.part") >= $2 << 20)) || {
        echo "perf could not record $1" >&2
        return 1
    }
    mv "$1.part" "$1"
}

make_input() {
    local varied="'$ROOT/tests/bench/workload.sh' 3600"
    case $1 in
    flat-1m.data) record "$1" 32 "$varied" ;;
    flat-10m.data) record "$1" 320 "$varied" ;;
    shallow.data) record "$1" 60 "$varied" -g ;; # its programs have no frame pointers
    tiny.data)
        [[ -s $1 ]] && return
        cc -O1 -g "$ROOT/tests/programs/matrix.c" -o matrix
        perf record -q -e cpu-clock:u -F 100 -o "$1" ./matrix >/dev/null
        ;;
    chains.data)
        [[ -x deep_calls ]] ||
            cc -O1 -g -fno-omit-frame-pointer "$ROOT/tests/programs/deep_calls.c" -o deep_calls
        record "$1" 120 "./deep_calls 3600 & ./deep_calls 3600 & $varied" -g
        ;;
    lines.data)
        make_input chains.data
        [[ -x profiled ]] || cp "$BUILD/bin/pmu-cat" profiled
        record "$1" 3 'while :; do ./profiled chains.data -f script -o /dev/null; done' --all-user
        ;;
    branches.data | branches.txt)
        [[ -s $1 ]] && return
        # Whole static libraries give a program with enough code, and a symbol table.
        echo 'int main(void) {}' | cc -static -xc - -xnone -o walked -Wl,--build-id,--whole-archive \
            -lzstd -lz -ljansson -liberty -Wl,--no-whole-archive -lm 2>/dev/null
        lbr-sim --walk 10000000 --origins 12000 --data branches.data --text branches.txt "$PWD/walked" >&2
        ;;
    lined.data)
        [[ -s $1 ]] && return
        cp "$BUILD/bin/pmu-agg" lined # which has debug information
        lbr-sim --walk 10000000 --origins 12000 --data "$1" "$PWD/lined" >&2
        ;;
    *.pmu)
        make_input "${1%.pmu}.data"
        pmu-sym "${1%.pmu}.data" -o "$1" 2>/dev/null
        ;;
    esac
}
