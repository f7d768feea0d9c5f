#!/usr/bin/env bash
# A tour of the tools: two matrix multiplications recorded and compared, then stored recordings.
# testdata/demo/recorded.pmu and counted.pmu are copies of the two files that it records.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$(realpath "${BUILD:-$root/build}")
stored=$root/testdata/demo
export PATH=$build/bin:$PATH
mkdir -p "$build/demo"
cd "$build/demo"

say() {
    printf '\n=== %s\n' "$1"
}

show() {
    printf '\n$ %s\n' "${*//$root\//}"
    "$@" -f text
}

record() {
    pmu-rec "$@" --param version=naive,interchanged -- './{version}' 2>>rec.log
}

cp "$root/tests/programs/matrix.c" .
flags=(-O2 -g -fno-omit-frame-pointer matrix.c)
${CC:-cc} "${flags[@]}" -o naive
${CC:-cc} "${flags[@]}" -o interchanged -DINTERCHANGE

say 'Recording a naive and a loop-interchanged matrix multiplication'
: >rec.log
if record -e cpu-clock:u -g >raw.pmu && record --stat -r 5 -e task-clock,page-faults >counted.pmu; then
    pmu-sym --embed all raw.pmu -o recorded.pmu 2>>rec.log
else
    tail -n 1 rec.log
    echo 'This machine does not let us record, so these are stored recordings of the same programs.'
    cp "$stored/recorded.pmu" "$stored/counted.pmu" .
fi

say 'Hot spots'
show pmu-agg -s version,dso,sym --top 5 recorded.pmu
show pmu-agg -s srcline --where version=naive --top 3 recorded.pmu

say 'The two versions, five runs each, with 95% intervals'
show pmu-ratio --by version --baseline naive -M elapsed,task-clock,page-faults counted.pmu

say 'Latency of basic blocks, from simulated branch records'
show pmu-lbr --top 5 -F sym,start,end,count,min,p50,p90,p99,pct,insns,ipc "$stored/lbr-simulated.pmu"

say 'Rates, from perf stat logs of a machine with hardware counters'
show pmu-ratio --by file -M basic "$stored/naive.txt" "$stored/interchanged.txt"

printf '\nThe recordings are in %s. For more, see: man -l man/pmu-intro.7\n' "${PWD#"$root"/}"
