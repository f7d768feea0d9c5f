#!/usr/bin/env bash
# Times each job and its peer in one run, after checking that they give the same answer.
# ONLY=WORD runs the benchmarks whose names hold the word. Inputs are kept in $BUILD/bench.
set -euo pipefail
ROOT=$(cd "$(dirname "$0")/../.." && pwd)
BUILD=$(realpath "${BUILD:-$ROOT/build}")
# shellcheck source=tests/bench/inputs.sh
source "$ROOT/tests/bench/inputs.sh"
mkdir -p "$BUILD/bench/home"
cd "$BUILD/bench"
export ROOT PATH=$BUILD/bin:$BUILD/tests/helpers:$PATH HOME=$PWD/home LC_ALL=C DEBUGINFOD_URLS=
command -v perf >/dev/null || {
    echo 'The benchmarks compare with perf, which is not installed.' >&2
    exit 1
}
REPORT='perf report --stdio'

# compare RUNS PEER [JOB TARGET OURS]...: a row of the table for each job.
compare() {
    local runs=$1 commands=("$2 2>/dev/null") jobs=()
    while (($# > 2)); do
        jobs+=("$3"$'\t'"$4")
        commands+=("$5 2>/dev/null")
        shift 3
    done
    measure "$runs" "${commands[@]}" | tr ' ' '\t' >figures.txt
    printf '%s\n' '' "${jobs[@]}" | paste figures.txt - | awk -F '\t' '
        NR == 1 { cpu = $1; wall = $2; memory = $3; next }
        {
            printf "%-34s %7.3f %7.3f %6.0f %8.3f %8.3f %6.0f %7.1f %6s  %s\n", $4, $1, $2, $3,
                cpu, wall, memory, cpu / $1, $5, (cpu / $1 >= $5 ? "met" : "SHORT")
        }'
}

# same WHAT FILE FILE
same() {
    [[ -s $2 ]] && cmp -s "$2" "$3" && return
    echo "$1: the answers differ" >&2
    diff "$2" "$3" | head >&2
    exit 1
}

rows() {
    "$@" -f tsv 2>/dev/null | sed '1d; /^#/d'
}

# Adds up the first field by the second, for names that are not bare addresses.
totals_by_name() {
    awk -F '\t' '{ sub(/^ *(\[.\] )?/, "", $2); sub(/ *$/, "", $2) }
        $2 != "" && $2 !~ /^0x|^0+$|\+0x/ { sum[$2] += $1 }
        END { for (name in sum) print name, sum[name] }' | sort
}

perf_totals() {
    $REPORT -t $'\t' "$@" 2>/dev/null | sed '/^#/d' | totals_by_name
}

# perf 6.1 takes PLT stubs for their neighbours, so those are left out.
check_flat() {
    perf_totals -i "$1" --no-demangle -F sample,sym | grep -v @plt >peer.txt
    rows pmu-agg --no-demangle -s sym "$1" | awk -F '\t' '{ sub(/ \(.*\)$/, "", $1); print $3 "\t" $1 }' |
        totals_by_name | grep -v @plt >ours.txt
    same "samples by symbol in $1" ours.txt peer.txt
}

bench_flat_1m() {
    make_input flat-1m.data
    check_flat flat-1m.data
    compare 9 "$REPORT -i flat-1m.data" "pmu-agg, $(samples_in flat-1m.data) samples" 20 'pmu-agg flat-1m.data'
}

bench_flat_10m() {
    make_input flat-10m.pmu
    check_flat flat-10m.data
    rows pmu-agg flat-10m.data >peer.txt
    rows pmu-agg flat-10m.pmu >ours.txt
    same 'the report from the symbolized file' ours.txt peer.txt
    compare 3 "$REPORT -i flat-10m.data" \
        "pmu-agg, $(samples_in flat-10m.data) samples" 50 'pmu-agg flat-10m.data' \
        '  from a symbolized file' 300 'pmu-agg flat-10m.pmu'
    measure 5 'pmu-agg flat-10m.data 2>/dev/null' \
        '{ pmu-cat flat-10m.data | pmu-sym --embed names | pmu-agg; } 2>/dev/null' | awk '
        NR == 1 { alone = $2; next }
        { printf "  through cat, sym and agg: %.3f s of wall time, %.1f times pmu-agg alone (target 3)\n", $2, $2 / alone }'
}

# check_children FILE PATTERN: the shares of the functions whose names match, with their children.
check_children() {
    $REPORT -i "$1" --children -g none -s dso,sym -t $'\t' 2>/dev/null |
        awk -F '\t' -v names="^($2) *$" '{ sub(/.*\] /, "", $4) } $4 ~ names { printf "%s %.2f\n", $4, $1 }' |
        tr -s ' ' | sort >peer.txt
    rows pmu-agg --children -s sym -F 'sym,children_pct(cpu-clock)' "$1" |
        awk -F '\t' -v names="^($2)$" '$1 ~ names { printf "%s %.2f\n", $1, $2 }' | sort >ours.txt
    same "shares with children in $1" ours.txt peer.txt
}

bench_children() {
    make_input chains.data
    check_children chains.data 'step[0-7]'
    compare 3 "$REPORT --children -i chains.data" \
        "pmu-agg --children -g, $(samples_in chains.data)" 40 'pmu-agg --children -g chains.data'
}

bench_shallow() {
    make_input shallow.data
    check_children shallow.data 'do_syscall_64|handle_mm_fault'
    compare 3 "$REPORT --children -i shallow.data" \
        "  without frame pointers, $(samples_in shallow.data)" 30 'pmu-agg --children -g shallow.data'
}

bench_cores() {
    if (($(nproc) < 2)); then
        echo 'two cores against one: skipped, as there is only one'
        return
    fi
    make_input flat-10m.data
    pmu-agg --threads 1 flat-10m.data >peer.txt 2>/dev/null
    pmu-agg --threads 2 flat-10m.data >ours.txt 2>/dev/null
    same 'the report on two threads' ours.txt peer.txt
    measure 9 'pmu-agg --threads '{1,2}' flat-10m.data 2>/dev/null' | awk '
        NR == 1 { cpu = $1; wall = $2; memory = $3; next }
        {
            printf "%-34s %7.3f %7.3f %6.0f %8.3f %8.3f %6.0f %7.2f %6s  %s\n", "wall time, two threads to one",
                $1, $2, $3, cpu, wall, memory, wall / $2, 1.6, (wall / $2 >= 1.6 ? "met" : "SHORT")
        }'
}

bench_branches() {
    make_input branches.data
    perf_totals -b -i branches.data -F sample,dso_from >peer.txt
    rows pmu-lbr --edges -F count,dso branches.data | totals_by_name >ours.txt
    same 'branches by module' ours.txt peer.txt
    compare 3 "$REPORT -b -i branches.data" \
        'pmu-lbr --edges, 10M simulated' 40 'pmu-lbr --edges branches.data' \
        'pmu-lbr --blocks, 10M simulated' 40 'pmu-lbr --blocks branches.data'
}

bench_branch_text() {
    local profgen
    profgen=$(compgen -c llvm-profgen | sort -V | tail -n 1 || true)
    [[ $profgen ]] || {
        echo 'pmu-lbr on brstack text: skipped, as llvm-profgen is not installed'
        return
    }
    make_input branches.txt
    profgen+=' --binary=walked --perfscript=branches.txt --skip-symbolization --output=profgen.txt'
    $profgen >/dev/null 2>&1
    awk -F : '/->/ { sum += $2 } END { print sum }' profgen.txt >peer.txt
    rows pmu-lbr --edges -F count branches.txt | awk '{ sum += $1 } END { print sum }' >ours.txt
    same 'branches in all' ours.txt peer.txt
    compare 3 "$profgen" 'pmu-lbr on brstack text' 10 'pmu-lbr branches.txt'
}

bench_llvm() {
    local peer
    peer=$(compgen -c llvm-profgen | sort -V | tail -n 1 || true)
    [[ $peer ]] || {
        echo 'pmu-lbr -f llvm: skipped, as llvm-profgen is not installed'
        return
    }
    make_input lined.data
    peer="{ perf script -i lined.data -F ip,brstack --show-mmap-events >lined.txt &&
        $peer --binary=lined --perfscript=lined.txt --format=text --output=peer.txt; }"
    bash -c "$peer" 2>/dev/null
    pmu-lbr -f llvm lined.data >ours.txt 2>/dev/null
    same "LLVM's profile" ours.txt peer.txt
    compare 3 "$peer" 'pmu-lbr -f llvm, 10M simulated' 25 'pmu-lbr -f llvm lined.data'
}

bench_script() {
    make_input flat-1m.data
    perf script -i flat-1m.data -F tid,ip 2>/dev/null | awk '{ print $1, $2 }' | sort | cksum >peer.txt
    pmu-cat -f script flat-1m.data 2>/dev/null | awk '{ for (i = 1; $i != "cpu-clock:"; i++); print $(i - 3), $(i + 1) }' |
        sort | cksum >ours.txt
    same 'threads and addresses' ours.txt peer.txt
    compare 5 'perf script -i flat-1m.data' 'pmu-cat -f script' 12 'pmu-cat -f script flat-1m.data'
}

bench_srcline() {
    make_input lines.data
    # The two differ in which line of an inline chain they name, so only the totals are compared.
    $REPORT -t $'\t' -i lines.data -F sample,srcline 2>/dev/null | awk '!/^#/ { sum += $1 } END { print sum }' >peer.txt
    rows pmu-agg -s srcline lines.data | awk -F '\t' '{ sum += $3 } END { print sum }' >ours.txt
    same 'samples in all' ours.txt peer.txt
    compare 1 "$REPORT --sort srcline -i lines.data" \
        "pmu-agg -s srcline, $(samples_in lines.data)" 50 'pmu-agg -s srcline lines.data'
}

bench_import() {
    local file
    for file in flat-1m.data chains.data branches.data; do
        make_input "$file"
        compare 7 "zstd -3 -c $file" "pmu-cat $file, to zstd -3" 1 "pmu-cat $file"
    done
}

bench_size() {
    local file ours
    for file in flat-1m.data chains.data lines.data branches.data; do
        make_input "$file"
        [[ $file.xz -nt $file ]] || xz -6 -kf "$file"
        ours=$(pmu-cat "$file" 2>/dev/null | wc -c)
        printf 'size of %-14s %10d bytes; xz -6 %9d; ours %9d  %s\n' "$file" "$(wc -c <"$file")" \
            "$(wc -c <"$file.xz")" "$ours" "$( ((ours < $(wc -c <"$file.xz"))) && echo met || echo SHORT)"
    done
}

# tiny TOOL FILE
tiny() {
    measure 51 "exec $1 '$2' 2>/dev/null" | awk -v job="$1 ${2##*/}" '
        { printf "tiny input: %-28s %5.1f ms  %s\n", job, $1 * 1000, ($1 < 0.01 ? "met" : "SHORT") }'
}

bench_tiny() {
    local tool
    make_input tiny.data
    for tool in pmu-cat pmu-sym pmu-agg; do
        tiny "$tool" "$ROOT/testdata/demo/recorded.pmu"
        tiny "$tool" tiny.data
    done
    tiny pmu-lbr "$ROOT/testdata/demo/lbr-simulated.pmu"
    tiny pmu-ratio "$ROOT/testdata/demo/naive.txt"
}

bench_scale() {
    bash "$ROOT/tests/bench/scale.sh"
}

bench_recorder() {
    bash "$ROOT/tests/bench/recorder.sh"
}

printf '%34s %22s %24s\n' '' '------- ours -------' '-------- peer --------'
printf '%-34s %7s %7s %6s %8s %8s %6s %7s %6s\n' job 'CPU s' 'wall s' MB 'CPU s' 'wall s' MB times target
for name in flat_1m flat_10m cores children shallow branches branch_text llvm script srcline import size tiny scale recorder; do
    if [[ $name == *"${ONLY:-}"* ]]; then "bench_$name"; fi
done
