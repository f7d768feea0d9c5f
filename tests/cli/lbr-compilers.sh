#!/bin/bash
# The files for compilers and linkers, from a simulated run of tests/programs/pipeline.cc.
# tests/corpus/compilers.sh has the real recordings, and rebuilds programs.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/compilers.sh
. "$ROOT/tests/support/compilers.sh"

FORMATS=(llvm bolt symbol-order call-graph-order mca)
RUN=_ZN4flow3runEPKPKNS_5StageEij
CHECK=_ZN4flow5checkEji

# Gives app, run.data, run.txt, and run.pmu, which has 10 calls of run and 400 of check.
recording() {
    if [[ ! -f $SHARED/run.pmu ]]; then
        build_pipeline g++ "$SHARED/app" -fno-partial-inlining -fno-inline-functions
        simulate "$SHARED/run.data" "$SHARED/app" 1 10
        pmu-sym -q "$SHARED/run.data" -o "$SHARED/run.pmu"
    fi
    cp "$SHARED"/{app,run.data,run.txt,run.pmu} .
}

# Simulates a walk through another program's code, without running it.
walk() {
    lbr-sim --walk 3000 --data "$1.data" "$PWD/$1" >&2
}

test_llvm_profile_is_llvm_profgens() {
    recording
    profgen_of_our_counts app run.pmu >expected
    mv "$SHARED/app" hidden
    pmu-lbr -f llvm run.pmu >ours || true
    mv hidden "$SHARED/app"
    assert_same ours expected
}

test_llvm_profile_has_the_calls_and_the_cold_lines() {
    recording
    pmu-lbr -f llvm run.pmu >out
    local calls
    calls=$(pmu-lbr --calls run.pmu | cell - count callee=flow::check)
    assert_near "$calls" 400 60
    grep -qx "$CHECK:[0-9]*:$calls" out
    grep -qx " 3[.0-9]*: [0-9]* .*$CHECK:$calls.*" out
    # gcc moves these lines of check to a part of their own, which no branch has reached.
    sed -n "/^$CHECK:/,/^[^ ]/p" out | grep -qx ' 4: 0'
}

test_discriminators_are_unpacked() {
    need gcc
    # Block 3; block 70, in the long form; block 2, unrolled 4 times; a probe.
    local number
    {
        echo 'void _start(void) { for (;;) {'
        for number in 6 332 1028 79; do
            echo "__asm__ volatile(\".loc 1 2 0 discriminator $number; nop\");"
        done
        echo '} }'
    } >spin.c
    gcc -O1 -g -nostdlib -Wl,--build-id spin.c -o spin
    walk spin
    pmu-lbr -f llvm spin.data >ours
    assert_equal "$(awk '/^ 1\./ { count[$1] = $2; order = order $1 }
        END { print order, count["1.2:"] / count["1.3:"] }' ours)" '1.2:1.3:1.9:1.70: 4'
    profgen_of_our_counts spin spin.data >expected
    assert_same ours expected
}

test_every_kind_of_input_gives_the_same_files() {
    recording
    pmu-cat --redact run.pmu -o redacted.pmu
    pmu-lbr run.pmu -o one.part -f pmu
    pmu-lbr one.part run.data -o two.part -f pmu
    local format input
    for format in "${FORMATS[@]}"; do
        pmu-lbr -f "$format" -d app run.pmu >expected
        [[ -s expected ]]
        for input in run.data run.txt redacted.pmu one.part; do
            pmu-lbr -f "$format" -d app "$input" >actual
            assert_same actual expected
        done
        assert_equal "$(pmu-lbr -f "$format" -d app two.part)" \
            "$(pmu-lbr -f "$format" -d app run.pmu run.pmu)"
    done
}

test_bolt_profile_has_every_branch_and_range() {
    recording
    pmu-lbr -f bolt run.pmu >out
    pmu-lbr --edges run.pmu >edges
    pmu-lbr run.pmu >ranges
    assert_equal "$(awk '$1 == "B" && $2 != "X:0" { print $4 }' out | total)" \
        "$(cell edges count dso=app | total)"
    assert_equal "$(awk '$1 == "B" && $2 != "X:0" { print $5 }' out | total)" \
        "$(cell edges mispredicts dso=app | total)"
    assert_equal "$(awk '$1 != "B" { print $4 }' out | total)" \
        "$(grep -v @plt ranges | cell - count dso=app | total)"
    # The range after the call of check begins with a return.
    grep -q "^f $(cell edges to sym=flow::check kind=ret | sed 's/0x//') " out
}

test_lld_follows_both_orders() {
    need ld.lld nm
    recording
    pmu-lbr -f symbol-order run.pmu | sed 3q >symbol
    pmu-lbr -f call-graph-order run.pmu | sed 2q >call-graph
    assert_equal "$(sed -n 1p symbol)" "$RUN"
    assert_has call-graph "$RUN $CHECK "
    build_pipeline g++ app.o -c -g0 -fno-partial-inlining -fno-inline-functions -ffunction-sections
    local order
    for order in symbol call-graph; do
        cc -fuse-ld=lld "-Wl,--fatal-warnings,--$order-ordering-file=$order" app.o -o "by-$order"
        nm -n "by-$order" | awk '$2 ~ /^[TtW]$/ { print $3 }' >"$order.names"
    done
    assert_equal "$(grep -x -A 2 "$RUN" symbol.names)" "$(cat symbol)"
    assert_equal "$(grep -x -A 2 "$RUN" call-graph.names | sort)" \
        "$(cut -d ' ' -f 1,2 call-graph | tr ' ' '\n' | sort -u)"
}

test_llvm_mca_accepts_the_loops() {
    local mca
    recording
    pmu-lbr -f mca -S 'flow::Sum::apply' run.pmu >sum.s
    pmu-lbr --loops -S 'flow::Sum::apply' --top 1 run.pmu >loops
    assert_has sum.s "measured: $(cell loops iterations) iterations, median $(cell loops cycles_p50) cy"
    assert_equal "$(pmu-lbr -f mca -S 'flow::Sum::apply' --top 1 run.pmu | grep -vc '^#')" \
        "$(cell loops insns)"
    mca=$(find_llvm llvm-mca)
    pmu-lbr -f mca -d app run.pmu >all.s
    "$mca" -mtriple=x86_64 -mcpu=skylake all.s >out 2>err
    assert_lacks err error
    assert_equal "$(grep -c '^Total Cycles' out)" "$(grep -c LLVM-MCA-BEGIN all.s)"
    assert_has out 'Code Region - flow::run+0x'
    cp app gone
    walk gone
    rm gone
    pmu-lbr -f mca run.pmu gone.data >out 2>err
    assert_has err 'of the iterations of innermost loops are left out'
}

test_an_outer_loop_is_no_region_and_a_rare_path_is_left_out() {
    pmu-lbr -f mca "$TESTDATA/demo/lbr-simulated.pmu" >out
    assert_has out 'the loop has several paths; at most '
    need cc
    cc -O1 -g -Wl,-z,now "$PROGRAMS/matrix.c" -o matrix
    simulate matrix.data matrix 4
    pmu-lbr --loops -S multiply matrix.data >loops
    pmu-lbr -f mca -S multiply matrix.data >out
    assert_equal "$(cell loops head | wc -l) $(grep -c LLVM-MCA-BEGIN out)" '3 1'
    assert_has out "measured: $(cell loops iterations | sed -n 1p) iterations"
}

test_one_build_of_one_module_is_picked() {
    recording
    mkdir other
    build_pipeline g++ other/app -O1 -Wl,--build-id=0x0123456789abcdef
    cp other/app helper
    walk other/app
    walk helper
    assert_fails 1 'has several of app, such as' pmu-lbr -f llvm run.pmu other/app.data
    assert_equal "$(pmu-lbr -f llvm -d 0123456789abcdef run.pmu other/app.data)" \
        "$(pmu-lbr -f llvm other/app.data)"
    # One build under two names is one program.
    assert_equal "$(pmu-lbr -f llvm helper.data other/app.data)" \
        "$(pmu-lbr -f llvm helper.data helper.data)"
    assert_fails 3 'which has more branches; -d picks' pmu-lbr --strict -f bolt helper.data run.pmu
    assert_fails 1 'is of one module, and -d matches' pmu-lbr -f bolt -d app,helper run.pmu helper.data
    assert_fails 1 '-d none matches no module' pmu-lbr -f bolt -d none run.pmu
}

test_only_the_profiled_module_is_warned_of() {
    recording
    cp app libgone.so
    walk libgone.so
    rm libgone.so
    assert_fails 3 libgone.so pmu-lbr --strict run.pmu libgone.so.data
    local format
    for format in llvm bolt symbol-order call-graph-order; do
        pmu-lbr --strict -f "$format" run.pmu libgone.so.data >out
    done
    objcopy -R .note.gnu.build-id app nameless
    walk nameless
    pmu-lbr -f llvm --exe nameless nameless.data >out 2>err
    assert_has err 'is used unchecked'
}

test_what_is_lacking_is_named() {
    need strip
    recording
    local format
    for format in llvm symbol-order call-graph-order; do
        assert_fails 1 'needs another pass of pmu-sym' \
            pmu-lbr -f "$format" "$TESTDATA/format/v1/read/simulated-branches.pmu"
    done
    pmu-lbr -f bolt "$TESTDATA/format/v1/read/simulated-branches.pmu" | grep -c '^F '
    strip -g app -o bare
    walk bare
    assert_fails 1 'build it with -g' pmu-lbr -f llvm bare.data
    pmu-sym -q --embed lines bare.data -o bare.pmu
    rm bare
    assert_fails 1 'needs the code of bare' pmu-lbr -f bolt bare.data
    assert_fails 1 'needs the code of bare' pmu-lbr -f bolt bare.pmu
    echo '0x130/0x200/P/-/-/7 0x58/0x100/P/-/-/40' >text
    assert_fails 1 'give the program with --exe' pmu-lbr -f llvm text
    assert_fails 1 'no innermost loop' pmu-lbr -f mca text
    assert_fails 2 'is of a whole module' pmu-lbr -f llvm -S main run.pmu
    assert_fails 2 'does not go with --hist' pmu-lbr -f bolt --hist run.pmu
    assert_fails 2 'writes no table' pmu-lbr -f mca --by file run.pmu
}

test_a_build_whose_lines_clang_cannot_match_is_refused() {
    local options
    for options in -gline-tables-only -fpseudo-probe-for-profiling \
        '-fdebug-info-for-profiling -mllvm -enable-fs-discriminator'; do
        # shellcheck disable=SC2086 # several words
        build_pipeline clang++ app $options
        walk app
        pmu-sym -q app.data -o app.pmu
        assert_fails 1 'no lines that clang can match for app; build it' pmu-lbr -f llvm app.pmu
        pmu-lbr -f symbol-order app.pmu | grep -cx "$RUN"
    done
    build_pipeline clang++ app -gline-tables-only -fdebug-info-for-profiling
    walk app
    pmu-lbr -f llvm app.data | grep -c "^$RUN:"
}

test_filtered_stacks_add_no_calls_to_a_profile_of_ranges() {
    recording
    lbr-sim --walk 3000 --filter any_call --data calls.data "$SHARED/app"
    local format
    for format in llvm bolt; do
        pmu-lbr -f "$format" run.pmu >expected
        pmu-lbr -f "$format" run.pmu calls.data >actual 2>err
        assert_has err 'part of the input is left out'
        assert_same actual expected
    done
}

test_text_of_another_binary_or_with_a_filter_is_refused() {
    need nm
    build_pipeline g++ app -no-pie
    build_pipeline g++ other -no-pie -O1
    lbr-sim --walk 3000 --bare --text all.txt "$PWD/app"
    # As -j any_call would have it: each stack keeps only the entries that lead to a function.
    nm app | awk 'NR == FNR { sub(/^0*/, "0x", $1); is_start[$1]; next }
        { for (i = 1; i <= NF; i++) if (split($i, ends, "/") && ends[2] in is_start) printf " %s ", $i
          print "" }' - all.txt >calls.txt
    local format
    for format in llvm bolt; do
        pmu-lbr -f "$format" --exe app all.txt | grep -c .
        assert_fails 1 'a profile from it would be wrong' pmu-lbr -f "$format" --exe other all.txt
        assert_fails 1 'a profile from it would be wrong' pmu-lbr -f "$format" --exe app calls.txt
    done
    pmu-lbr -f call-graph-order --exe app calls.txt | grep -c "^main $RUN "
}

# Calls alone would tell the compiler that every line is cold.
test_single_entries_give_no_llvm_profile() {
    recording
    pmu-cat -f brstack run.pmu | awk '/MMAP/ { print; next } { printf " %16s %s\n\n", $1, $2 }' >single
    assert_fails 1 'no range is in a function of app' pmu-lbr -f llvm single
}

test_another_pass_renews_an_archive_of_format_1_0() {
    need nm readelf
    recording
    local start size id end
    read -r start size < <(nm -S app | awk -v name="$CHECK" '$4 == name { print "0x" $1, "0x" $2 }')
    id=$(readelf -n app | awk '/Build ID/ { print $3 }')
    end=$(pmu-lbr --start "$start" -d app --top 1 run.pmu | cell - end)
    spell-records >old.pmu <<END
PMU 1 0
STRS 7 0\$cycles,app,$PWD/app,$id,flow::check,symbolized,code
RMRK 1 1=6 2=7
EVNT 1 0=1 2=0xf0f
THRD 1 0=7 1=7
MODS 1 0=2 1=3 2=4 3=1 4=2
LOCS 2 0=1,1 1=$start,$end
EDGS 2 0=1,2 1=1,2
SYMS 1 0=1 1=$start 2=$size 3=5
SCOP 1 0=5 2=1
NAMS 1 0=1 1=1 2=1
LINS 1 0=1 1=$start 2=$size 3=1
CODE 1 0=1 1=$start 3\$old
SMPL 1 0=1 1=1 2=1 3=1 8=2 9=2,1 10=0,0 11=0,0
DONE 1 0=1
END
    assert_fails 1 'needs another pass' pmu-lbr -f llvm old.pmu
    pmu-sym -q old.pmu -o new.pmu
    rm app
    assert_equal "$(pmu-lbr -f symbol-order old.pmu new.pmu)" "$CHECK"
    pmu-lbr -f llvm new.pmu old.pmu >out
    grep -qx "$CHECK:[1-9][0-9]*:2" out
    need go
    pmu-cat -f pprof new.pmu -o new.pprof
    go tool pprof -raw new.pprof >raw
    assert_has raw ' samples/count'
    assert_has raw " s=$(grep -n '^unsigned check' "$PROGRAMS/pipeline.cc" | cut -d : -f 1)"
}

test_names_stay_text() {
    recording
    # As long as the name that it replaces, in the symbol table and in the debug information.
    sed "s/$CHECK/#a b:1\\nEVIL:9:9 c/g" app >odd
    walk odd
    pmu-lbr -f llvm odd.data >out
    assert_has out '\x23a b\x3a1\nEVIL\x3a9\x3a9 c:'
    pmu-lbr -f call-graph-order odd.data >calls
    assert_has calls '\x23a\x20b\x3a1\nEVIL\x3a9\x3a9\x20c '
    assert_equal "$(awk '{ print NF }' calls | sort -u)" 3
    sed 's/_ZNK4flow3Sum5applyEj/ab\nLLVM-MCA-END\n.err /g' app >odd
    walk odd
    pmu-lbr -f mca odd.data >out
    assert_has out '# LLVM-MCA-BEGIN ab\nLLVM-MCA-END\n.err +0x'
}

test_brstack_keeps_call_chains() {
    printf '%s\n' '    1 PERF_RECORD_MMAP2 1/1: [0x7f0000002000(0x1000) @ 0x1000 fe:00 1 1]: r-xp /opt/app' \
        '    1 ' $'\t    7f0000002210' $'\t    7f0000002405' ' 0x7f0000002130/0x7f0000002200/P/-/-/7/ ' >in
    pmu-cat -f brstack in >out
    assert_equal "$(sed 1d out)" "$(echo && sed 1,2d in)"
    assert_equal "$(pmu-cat -f tsv -F dso,addr,callers,brstack out | grep -v '^#')" \
        "$(pmu-cat -f tsv -F dso,addr,callers,brstack in | grep -v '^#')"
}

run_tests
