#!/usr/bin/env bash
# Each use of threads gives the same bytes at any number of them. The recordings are simulated.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/symbols.sh
source "$ROOT/tests/support/symbols.sh"

# assert_any_threads COMMAND...: also its messages and status. They are left as `run` leaves them.
assert_any_threads() {
    run "$@" --threads 1
    mv out one.out
    mv err one.err
    local threads first_status=$status
    for threads in 2 3 8; do
        run "$@" --threads $threads
        assert_status "$first_status"
        assert_same out one.out
        assert_same err one.err
    done
}

usual_program() {
    [[ -e $SHARED/program ]] || build_many_functions "$SHARED/program"
}

test_compression() {
    usual_program
    scale-sim branches 3000 "$SHARED/program" >perf.data
    assert_any_threads pmu-cat perf.data
    assert_equal "$(pmu-agg -s dso out | cell - 'samples(cycles)')" 3000
}

# There are more batches than the importer's thread can be ahead by.
test_one_recording() {
    usual_program
    scale-sim flat 100000 "$SHARED/program" >flat.data
    assert_any_threads pmu-agg -s comm,sym flat.data
    assert_equal "$(note out samples)" 100000
    scale-sim processes 40000 "$SHARED/program" >processes.data
    assert_any_threads pmu-agg -s tid,dso processes.data
    cat flat.data processes.data >both.data
    assert_any_threads pmu-agg -s tid,dso both.data
    assert_equal "$(note out runs)" 2
    scale-sim branches 20000 "$SHARED/program" >branches.data
    assert_any_threads pmu-lbr branches.data
    assert_status 0
}

test_one_file_of_ours() {
    usual_program
    scale-sim flat 200000 "$SHARED/program" | pmu-cat -o flat.pmu
    assert_any_threads pmu-agg -s tid,sym flat.pmu
    assert_equal "$(note out samples)" 200000
    head -c $(($(wc -c <flat.pmu) * 3 / 4)) flat.pmu | cat - flat.pmu >damaged.pmu
    assert_any_threads pmu-agg -s tid,sym damaged.pmu
    assert_status 1
    assert_any_threads pmu-agg -s tid,sym --salvage damaged.pmu
    assert_status 0
}

# Chains are looked up in groups, and these fill many.
test_many_chains() {
    usual_program
    scale-sim chains 9000 "$SHARED/program" >perf.data
    assert_any_threads pmu-agg -s sym -f folded perf.data
    sort out >ours
    sed 's/\t1$/ 1000/' planted.samples | sort >planted
    assert_same ours planted
}

test_one_recording_that_fails() {
    usual_program
    scale-sim flat 100000 "$SHARED/program" >cut.data
    truncate -s 2000003 cut.data
    assert_any_threads pmu-cat -f tsv -F time,sym cut.data
    assert_status 1
    assert_any_threads pmu-agg --salvage cut.data
    assert_status 0
    assert_any_threads pmu-cat -f tsv -F time,sym -o /dev/full cut.data
    assert_has err 'No space left'
}

test_many_recordings() {
    usual_program
    scale-sim runs 12 "$SHARED/program"
    pmu-cat {1,2}.data -o two.pmu
    pmu-sym -q 3.data -o named.pmu
    local tool
    for tool in pmu-cat pmu-sym pmu-agg pmu-lbr pmu-ratio; do
        assert_any_threads $tool {4..8}.data two.pmu named.pmu {9..12}.data
        assert_status 0
    done
    assert_equal "$(note out runs) $(note out samples)" '12 120'
}

test_many_logs() {
    assert_any_threads pmu-ratio "$TESTDATA"/demo/naive.txt{,,,,,}
    assert_equal "$(note out runs)" 6
}

test_the_first_bad_input_is_the_one_reported() {
    make-perf-data every-field >good.data
    pmu-cat good.data | head -c 200 >cut.pmu
    assert_any_threads pmu-agg good.data good.data cut.pmu missing.data good.data
    assert_status 1
    assert_has err 'cut.pmu: offset'
}

# Two modules have DWARF of their own, and two more share a debug file.
test_debug_information() {
    build other -g -O2 -fPIE -pie
    build plain -g -O0 -fPIE -pie
    usual_app
    objcopy --only-keep-debug --compress-debug-sections app app.dbg
    objcopy --strip-all --add-gnu-debuglink=app.dbg app first
    cp first second
    printf '%s\n' 'ffffffff81000000 T _text' 'ffffffff81000100 T in_kernel' \
        'ffffffff81000200 T _etext' >kallsyms
    {
        BASE=$((1 << 32)) maps first && BASE=$((1 << 32)) samples app outer twin
        BASE=$((2 << 32)) maps second && BASE=$((2 << 32)) samples app main
        BASE=$((3 << 32)) maps plain && BASE=$((3 << 32)) samples plain main
        maps other && samples other main twin
        echo 'map ffffffff81000000 1000000 ffffffff81000000 [kernel.kallsyms]_text'
        echo 'sample ffffffff81000110'
    } | sym-recording perf.data
    assert_any_threads pmu-agg --kallsyms kallsyms -s dso,sym,srcline perf.data perf.data
    assert_has out in_kernel
    assert_any_threads pmu-sym --kallsyms kallsyms perf.data
    assert_equal "$(listed srcline out | sed 's/:[0-9]*//g' | xargs)" 'work.c twin.c work.c work.c work.c twin.c'
}

run_tests
