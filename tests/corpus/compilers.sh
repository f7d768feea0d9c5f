#!/bin/bash
# Profiles for compilers: real recordings against LLVM's own converters, and programs that are
# rebuilt from our files. For LBR_PROGRAMS, see lbr.sh.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/compilers.sh
. "$ROOT/tests/support/compilers.sh"

[[ -z ${LBR_PROGRAMS:-} ]] || LBR_PROGRAMS=$(realpath "$LBR_PROGRAMS")
GZIP_RUN=$CORPUS/perf-data/lbr-nocycles-westmere-autofdo-test-3.3.data

copy_program() {
    [[ -f $GZIP_RUN ]] || skip "there is no corpus in $CORPUS"
    [[ -n ${LBR_PROGRAMS:-} ]] || skip 'LBR_PROGRAMS does not name the folder of the programs'
    cp "$LBR_PROGRAMS/$1" "$2"
}

test_llvm_profile_of_gzip() {
    copy_program test.binary test.binary
    assert_llvm_profile_is_profgens test.binary "$GZIP_RUN"
    assert_equal "$(wc -l <ours)" 707
}

test_llvm_profile_with_discriminators() {
    copy_program hierarchical_discriminator_test.x86_64 hierarchical_discriminator_test
    assert_llvm_profile_is_profgens hierarchical_discriminator_test \
        "$CORPUS/perf-data/lbr-nocycles-haswell-discriminator-6.8.data"
    grep -qE '^ [0-9]+\.[0-9]+: [1-9]' ours
}

test_llvm_profile_of_cxx_built_by_clang() {
    local split
    for split in -gno-split-dwarf -gsplit-dwarf; do
        build_pipeline clang++ app -fdebug-info-for-profiling "$split"
        simulate run.data app 1 10
        assert_llvm_profile_is_profgens app run.data
    done
}

# perf2bolt reads only the newer form of a mapping, so perf's text is put into that.
test_bolt_profile_of_gzip() {
    need perf
    copy_program test.binary test.binary
    mkdir bin
    printf '#!/bin/sh\n%s "$@" | sed "%s"\n' "$(command -v perf)" \
        's/RECORD_MMAP \(.*\)]: x /RECORD_MMAP2 \1 00:00 0 0]: r-xp /' >bin/perf
    chmod +x bin/perf
    PATH=$PWD/bin:$PATH assert_bolt_profile_is_perf2bolts test.binary "$GZIP_RUN"
    assert_has log 'traces mismatching disassembled function contents: 0 '
}

test_bolt_profile_of_cxx() {
    build_pipeline g++ app
    simulate run.data app 1 10
    assert_bolt_profile_is_perf2bolts app run.data
}

# assert_fewer_instructions OLD NEW PERCENT ARGUMENT...: NEW gives the same output, for at most
# that share of the instructions.
assert_fewer_instructions() {
    need valgrind
    local program old new
    for program in "$1" "$2"; do
        valgrind -q --tool=callgrind --callgrind-out-file="$program.cost" "./$program" "${@:4}" \
            >"$program.out"
    done
    assert_same "$1.out" "$2.out"
    old=$(sed -n 's/^summary: //p' "$1.cost") new=$(sed -n 's/^summary: //p' "$2.cost")
    ((new > 0 && new * 100 < old * $3)) || fail "$new instructions, against $old"
}

test_clang_makes_a_program_that_executes_less() {
    build_pipeline clang++ old -fdebug-info-for-profiling
    simulate run.data old 1 40
    pmu-lbr -f llvm run.data -o app.prof
    build_pipeline clang++ new -fprofile-sample-use=app.prof -Werror
    assert_fewer_instructions old new 80 7 5000
}

test_bolt_makes_a_program_that_executes_less() {
    local bolt
    bolt=$(bolt_tool llvm-bolt)
    build_pipeline clang++ old -Wl,--emit-relocs
    simulate run.data old 1 40
    pmu-lbr -f bolt run.data -o app.bolt
    "$(bolt_tool perf2bolt)" old --pa -p app.bolt -o app.fdata >&2
    "$bolt" old --data app.fdata --reorder-blocks=ext-tsp --frame-opt=hot -o new >log
    grep -qE ': [1-9][0-9]* out of .* have non-empty execution profile' log
    assert_fewer_instructions old new 100 7 5000
}

test_go_makes_a_program_that_executes_less() {
    need go
    [[ $(go help build) == *-pgo* ]] || skip 'this Go is older than 1.20, and has no -pgo'
    export CGO_ENABLED=0 GOTOOLCHAIN=local GODEBUG=asyncpreemptoff=1 # valgrind dislikes its signals
    go build -o old "$PROGRAMS/stages.go"
    claim_locked_memory
    pmu-rec -q --call-graph dwarf -e cpu-clock:u -o run.pmu ./old 1 100000000 ||
        skip 'pmu-rec cannot record here'
    pmu-cat -f pprof run.pmu -o default.pgo
    go build -pgo=default.pgo -o new "$PROGRAMS/stages.go"
    assert_fewer_instructions old new 80 7 1000000
}

run_tests
