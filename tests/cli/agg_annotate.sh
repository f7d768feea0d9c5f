#!/usr/bin/env bash
# pmu-agg --annotate.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"

# xor; head: inc; cmp; jne head; call g; ret
LOOP=('code f 31c0 ffc0 39f8 75fa e8f30f0000 c3' 'code g c3')

test_instructions_with_a_column_for_each_event() {
    profile "${LOOP[@]}" 'f+2 n=3' f+6 'f+4 event=faults' g
    assert_equal "$(agg --annotate -S f -F addr,pct,loop_depth p.pmu)" \
        '0x1000 0 0 0|0x1002 75 0 1|0x1004 0 100 1|0x1006 25 0 1|0x1008 0 0 0|0x100d 0 0 0'
    assert_equal "$(note table samples_elsewhere)" 1
    agg --annotate p.pmu >/dev/null
    assert_equal "$(cell table insn addr=0x1006)" 'jne 0x1002 <f+0x2>'
    [[ $(cell table insn addr=0x1008) == call*'0x2000 <g>' ]] || fail "$(cat table)"
}

test_text_has_source_lines_and_loop_bars() {
    profile "${LOOP[@]}" 'source /src/a.c int i = 0;|  do i++; while (i != n);' \
        'line f 2 /src/a.c 1' 'line f+2 6 /src/a.c 2 count' 'f+2 n=1000'
    pmu-agg --annotate -f text p.pmu >out
    assert_has out 'f in app: 100.00% of cycles'
    assert_has out 'a.c:2  do i++; while (i != n);  (inlined count)'
    assert_has out '100.00%    1,000  0x1002   /     incl %eax'
    assert_has out '0x1006   \     jne'
}

test_loops_follow_the_flow_and_not_the_layout() {
    # jmp test; body: nop; test: je cold; back: jne body; ret; cold: nop; jmp back
    profile 'code f eb01 90 7403 75fb c3 90 ebfa' f
    assert_equal "$(agg --annotate -F loop_depth,loop_mark p.pmu)" \
        '0 |1 back_edge|1 head|1 |0 |1 |1 '
    # je cold; back: ret; cold: jmp back
    profile 'code f 7401 c3 ebfd' f
    assert_equal "$(agg --annotate -F loop_depth p.pmu)" '0|0|0'
}

test_loops_deeper_than_the_bars_show_their_depth() {
    # 18 nops, and then a jne to each, the last first.
    local code i
    code=$(printf '90%.0s' {1..18})
    for i in {1..18}; do code+=$(printf '75%02x' $((256 - 3 * i))); done
    profile "code f $code c3" f
    pmu-agg --annotate -f text p.pmu >out 2>err
    assert_has out '0x100f   |||||||||||||||/     nop'
    assert_has out '0x1011   |||||||||||||||| [18]     nop'
}

test_the_hottest_functions_are_chosen() {
    profile 'code f c3' 'code g c3' 'code h c3' 'g n=600' 'f n=399' h
    assert_equal "$(agg --annotate -F sym p.pmu)" 'g|f'
    assert_equal "$(note table functions_cut)" 1
    assert_equal "$(agg --annotate --functions 1 -F sym p.pmu)" g
    assert_equal "$(agg --annotate -S h,f -F sym p.pmu)" 'f|h'
}

test_a_picked_function_has_its_share_of_all_code() {
    profile 'code f 90c3' f 'g n=3'
    pmu-agg --annotate -S f -f text p.pmu >out 2>err
    assert_has out 'f in app: 25.00% of cycles'
}

test_too_few_samples_in_the_hot_loop_are_warned_of() {
    profile "${LOOP[@]}" 'f+2 n=299' 'f n=50'
    assert_fails 3 'under 100 samples per instruction in the hot region of f (299 on 3)' \
        pmu-agg --annotate --strict p.pmu
    profile "${LOOP[@]}" 'f+2 n=200' 'f+4 n=100 flags=0x4000'
    pmu-agg --annotate --strict p.pmu >out
    assert_equal "$(note out 'exact_samples(cycles)')" 100
}

test_a_trace_is_never_too_short() {
    profile "${LOOP[@]}" 'f+2 event=pt-instructions'
    pmu-agg --annotate --strict p.pmu >out
}

test_a_sample_inside_an_instruction_leaves_the_loop_bar_whole() {
    profile "${LOOP[@]}" f+5
    pmu-agg --annotate -f text p.pmu >out 2>err
    assert_has out '0x1005   |     ?'
}

test_bytes_that_do_not_decode_shift_nothing() {
    profile 'code f 90 06b8 ffc0 c3' f+3
    assert_equal "$(agg --annotate -F addr,samples,insn p.pmu)" \
        '0x1000 0 nop|0x1001 0 (bad) 06 b8|0x1003 1 incl %eax|0x1005 0 retq'
}

test_avx512() {
    profile 'code f 62f17c48 58c1 c3' f
    agg --annotate p.pmu >/dev/null
    assert_has table 'vaddps %zmm1, %zmm0, %zmm0'
    assert_equal "$(cell table addr | paste -sd ' ')" '0x1000 0x1006'
}

test_without_code_the_sampled_addresses_are_listed() {
    profile 'f+4 n=3' f
    assert_equal "$(agg --annotate -F addr,samples,insn p.pmu)" '0x1000 1 |0x1004 3 '
    assert_has err 'no code for f'
}

test_runs_of_one_build_add_up_and_other_builds_stay_apart() {
    profile 'code f 90c3' 'f n=2' run 'code f 90c3' f run 'code f f4c3' f
    assert_equal "$(agg --annotate -F function,samples,insn p.pmu)" \
        '1 3 nop|1 0 retq|2 1 hlt|2 0 retq'
}

# assert_annotates FILE ADDRESS OBJDUMP: leaf() has objdump's boundaries, and a loop.
assert_annotates() {
    printf 'app 1 1.000000: 1 cycles: %x [unknown] (%s)\n' "$2" "$PWD/$1" >script.txt
    pmu-agg --annotate --source --exe "$1" script.txt >out 2>err
    "$3" -d --disassemble=leaf "$1" | awk -F '[:\t ]+' '/^ +[0-9a-f]+:\t[^\t]*\t/ { print "0x" $2 }' \
        >expected
    cell out addr | assert_same - expected
    assert_equal "$(cell out loop_depth | sort -u | paste -sd ' ')" '0 1'
    assert_has out 'sink += i;'
}

address_of_leaf() {
    echo $((0x$(readelf -sW "$1" | awk '$8 == "leaf" { print $2 }') & ~1))
}

test_a_compiled_program() {
    need cc objdump readelf
    cc -O1 -g -no-pie "$PROGRAMS/agg/calls.c" -o calls
    assert_annotates calls "$(address_of_leaf calls)" objdump
}

test_branch_stacks_add_columns() {
    need cc
    [[ $(uname -m) == x86_64 ]] || skip 'the simulator steps x86-64 programs'
    cc -O1 -DSCALE=1 "$PROGRAMS/agg/calls.c" -o calls
    lbr-sim --data lbr.data ./calls >/dev/null 2>&1 || skip 'cannot single-step here'
    pmu-agg --annotate -S leaf -F sym,executed,taken_pct,loop_mark lbr.data >out 2>err
    assert_equal "$(cell out executed sym=leaf loop_mark=head)" 600
    assert_near "$(cell out taken_pct sym=leaf loop_mark=back_edge)" 98.833 0.001 # 593 of 600
    assert_equal "$(note out weighted)" 'by execution'
}

test_branch_columns_are_missing_in_a_module_without_ranges() {
    profile 'code f 90c3' 'f n=2'
    pmu-agg --annotate -S f,mix -F sym,executed p.pmu "$TESTDATA/demo/lbr-simulated.pmu" >out 2>err
    assert_equal "$(cell out executed sym=f | xargs)" ''
    (($(cell out executed sym=mix | total) > 0)) || fail 'mix has no margin'
}

test_arm_and_thumb_on_any_host() {
    need clang ld.lld arm-linux-gnueabihf-objdump readelf
    local mode
    for mode in -marm -mthumb; do
        clang --target=armv7a-linux-gnueabihf "$mode" -O1 -g -nostdlib -static -fuse-ld=lld \
            -Wl,-e,main "$PROGRAMS/agg/calls.c" -o calls
        assert_annotates calls "$(address_of_leaf calls)" arm-linux-gnueabihf-objdump
    done
}

run_tests
