# shellcheck shell=bash
# For the tests of the files that pmu-lbr writes for compilers.

# find_llvm TOOL: prints the name of its newest release, or skips the test.
find_llvm() {
    compgen -c "$1" | grep -xE "${1//+/\\+}(-[0-9]+)?" | sort -V | tail -n 1 | grep . ||
        skip "$1 is not installed"
}

# build_pipeline COMPILER OUTPUT [OPTION]...
build_pipeline() {
    need "$1"
    "$1" -O2 -g -fno-exceptions -fno-rtti -Wl,--build-id,--as-needed,-z,now "${@:3}" \
        "$PROGRAMS/pipeline.cc" -o "$2"
}

# simulate RECORDING PROGRAM [ARGUMENT]...
# shellcheck disable=SC2154 # run sets status
simulate() {
    [[ $(uname -m) == x86_64 ]] || skip 'the simulator needs an x86-64 machine'
    run lbr-sim --mispredict main=20 --data "$1" --text "${1%.*}.txt" \
        "$(realpath "$2")" "${@:3}"
    ((status != SKIPPED)) || skip "$(cat err)"
    assert_status 0
}

# profgen_of_our_counts PROGRAM INPUT [MODULE]: what llvm-profgen makes of the ranges and edges in
# our tables. To it, the address 1 is in another module.
profgen_of_our_counts() {
    local profgen module=${3:-${1##*/}}
    profgen=$(find_llvm llvm-profgen)
    [[ $("$profgen" --version) =~ version\ (19|[2-9][0-9]) ]] || skip 'llvm-profgen is older than 19'
    pmu-lbr -F start,end,count,dso "$2" |
        awk -F '\t' -v module="$module" '$4 == module { print $1 "-" $2 ":" $3 }' >ranges
    pmu-lbr --edges -F from,to,count,dso,to_dso "$2" | awk -F '\t' -v module="$module" '
        $5 == module { count[($4 == module ? $1 : 1) "->" $2] += $3 }
        END { for (edge in count) print edge ":" count[edge] }' >edges
    { wc -l <ranges && cat ranges && wc -l <edges && cat edges; } | sed 's/0x//g' >counts
    "$profgen" --binary="$1" --unsymbolized-profile=counts --use-offset=0 --format=text \
        --output=profgen.txt >&2
    cat profgen.txt
}

# assert_llvm_profile_is_profgens PROGRAM RECORDING [MODULE]: from an archive, without the program.
assert_llvm_profile_is_profgens() {
    pmu-sym --exe "$1" "$2" -o archive.pmu
    profgen_of_our_counts "$1" archive.pmu "${3:-}" >expected
    mv "$1" hidden
    pmu-lbr -f llvm archive.pmu >ours
    mv hidden "$1"
    assert_has ours ': '
    assert_same ours expected
}

# bolt_tool NAME: its path. BOLT's tools go by their own names, so "perf2bolt-16" acts as llvm-bolt.
bolt_tool() {
    local bolt
    bolt=$(find_llvm llvm-bolt)
    echo "$(dirname "$(realpath "$(command -v "$bolt")")")/$1"
}

# assert_bolt_profile_is_perf2bolts PROGRAM RECORDING: once BOLT has mapped both to its blocks.
assert_bolt_profile_is_perf2bolts() {
    need perf
    local perf2bolt
    perf2bolt=$(bolt_tool perf2bolt)
    pmu-lbr -f bolt --exe "$1" "$2" >profile
    "$perf2bolt" "$1" -p "$2" --ignore-build-id -o theirs >&2
    "$perf2bolt" "$1" --pa -p profile -o ours >log
    (($(wc -l <ours) > 20))
    assert_equal "$(sort ours)" "$(sort theirs)"
}
