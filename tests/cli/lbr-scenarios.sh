#!/bin/bash
# pmu-lbr on small dumps. Each file in testdata/lbr holds its own answers: after "#$" come options,
# then after "#>" the rows that they give, and after "#=" notes that the report must have.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

SCENARIOS=$TESTDATA/lbr

rows() {
    sed '1d; /^#/d; s/\t/ /g; s/ *$//' "$1"
}

check_scenario() {
    local mark rest options checks=0
    while read -r mark rest; do
        case $mark in
        '#$')
            ((checks++ == 0)) || assert_equal "$(rows out)" "$(cat expected)"
            read -ra options <<<"$rest"
            pmu-lbr "${options[@]}" "$1" >out
            : >expected
            ;;
        '#>') echo "$rest" >>expected ;;
        '#=') grep -qxF "# $rest" out || fail "no note '$rest' in:"$'\n'"$(cat out)" ;;
        esac
    done < <(grep '^#' "$1")
    assert_equal "$(rows out)" "$(cat expected)"
}

for scenario in "$SCENARIOS"/*.txt; do
    eval "test_$(basename "$scenario" .txt)() { check_scenario $(printf %q "$scenario"); }"
done

test_every_view_has_its_columns() {
    local view columns
    while read -r view columns; do
        pmu-lbr "$view" -F "$columns,dso,sym,srcline" "$SCENARIOS/loops.txt" >out
        assert_equal "$(head -n 1 out | tr '\t' ,)" "$columns,dso,sym,srcline"
    done <<'END'
--blocks start,end,count,timed,saturated,min,p50,mean,p90,p99,max,pct,insns,ipc
--hist start,end,cycles,count,pct
--edges from,to,count,pct,mispredicts,to_dso,to_sym,to_srcline
--branches addr,executed,taken,taken_pct,mispredicts,mispredict_pct
--loops head,back_edge,iterations,trip_mean,cycles_p50,insns,ipc
--calls from,to,callee,count,pct,to_dso,to_sym,to_srcline
END
}

# More than one word can hold, with the greatest cycles that count.
test_sums_of_a_hot_edge_are_exact() {
    awk 'BEGIN { for (i = 0; i < 100; i++) line = line " 0x120/0x110/P/-/-/65534"
        for (i = 0; i < 11000; i++) print " 0x130/0x110/M/-/-/0" line }' >hot
    pmu-lbr --edges -F count,mispredicts,timed,cycles_mean hot >out
    assert_equal "$(rows out | paste -sd ,)" '1100000 0 1100000 65534,11000 11000 0'
}

# trips CALLS ITERATIONS: stacks of one whole trip each through the loop at 0x110.
trips() {
    local call rounds=''
    for ((call = 1; call < $2; call++)); do rounds+='0x120/0x110/P/-/-/5 '; done
    for ((call = 0; call < $1; call++)); do
        echo "0x130/0x9000/P/-/-/7 ${rounds}0x9010/0x100/P/-/-/1"
    done
}

test_trips_before_a_loop_first_goes_round_count_too() {
    { trips 90 1 && trips 10 5; } >late
    pmu-lbr --loops late >out
    assert_near "$(cell out trip_mean)" 1.4 0.001
}

test_long_trips_count_though_no_stack_holds_one() {
    {
        trips 100 2
        # Rounds of long trips, whose calls leave room for only one in a stack.
        for _ in {1..400}; do echo '0x118/0x9100/P/-/-/3 0x120/0x110/P/-/-/5 0x9110/0x11d/P/-/-/3'; done
    } >dump
    pmu-lbr --loops dump >out
    assert_equal "$(cell out trip_mean) $(cell out trips_seen) $(cell out exits_seen)" '6 100 100'
}

# stack FROM/TO...: a stack of these branches, given from the oldest on.
stack() {
    printf '%s/P/-/-/1\n' "$@" | tac | xargs
}

# The callee at 0x190 passes for a part of a loop. Two lost entries make 0x210 the head of another,
# which each return then enters from the side.
test_a_loop_entered_past_its_head_has_no_trips() {
    local round=(0x220/0x190 0x1c4/0x225 0x2d2/0x210)
    stack "${round[@]}" "${round[@]}" 0x2d2/0x210 "${round[@]}" 0x220/0x190 0x220/0x190 >dump
    pmu-lbr --loops --start 0x210 -F iterations,trip_mean,trip_lo,trip_note dump >out
    assert_equal "$(rows out)" '5   unclear entries'
}

test_a_return_does_not_lead_to_the_code_behind_it() {
    {
        stack 0x9000/0x100 0x11f/0x9005
        stack 0x9000/0x100 0x108/0x128 0x138/0x120 0x138/0x120 0x140/0x9005
    } >dump
    pmu-lbr --loops -F iterations,trip_mean,trips_seen,trip_estimate dump >out
    assert_equal "$(rows out)" '3 3 1 3'
}

test_a_loop_that_is_never_entered_has_only_a_lower_bound() {
    for _ in {1..100}; do stack 0x138/0x120 0x138/0x120 0x138/0x120 0x138/0x120; done >dump
    pmu-lbr --loops dump >out
    assert_equal "[$(cell out trip_mean)$(cell out trip_hi)] $(cell out trips_seen)" '[] 0'
    assert_near "$(cell out trip_lo)" 70 10
}

test_the_cycles_of_a_hot_edge_add_up_exactly() {
    printf '0x120/0x100/P/-/-/65534 0x120/0x100/P/-/-/3 0x120/0x100/P/-/-/0\n%.0s' {1..3000} >dump
    pmu-lbr --edges -F count,timed,cycles_mean dump >out
    assert_equal "$(rows out)" '9000 6000 32768.5'
}

test_a_loop_at_the_top_of_the_address_space() {
    local entry=0xffffffffffffffff/0xfffffffffffffff0/P/-/-/3
    echo "$entry $entry $entry" >dump
    run pmu-lbr --loops dump
    assert_status 0
}

test_without_cycles_there_are_counts_and_no_zeros() {
    echo '0x120/0x100/-/-/-/0 0x120/0x100/-/-/-/0 0x10/0x100/-/-/-/0' >dump
    pmu-lbr dump >out
    assert_equal "$(cell out count) $(cell out timed) [$(cell out mean)$(cell out pct)]" '2 0 []'
    assert_has out '# latency: none'
    pmu-lbr --edges dump >out
    assert_equal "$(cell out mispredicts from=0x120)" ''
    run pmu-lbr --hist --strict dump
    assert_status 3
    assert_fails 1 'nothing to plot' pmu-lbr -f svg dump
}

test_top_counts_ranges_in_a_histogram() {
    cat "$SCENARIOS/cycles.txt" "$SCENARIOS/pairing.txt" >dump
    pmu-lbr --hist --top 1 dump >out
    assert_equal "$(cell out cycles | xargs)" '2 4 90'
    pmu-lbr --hist --top 1 -f text dump >out
    assert_has out "2      3  60.0%    60.0%  $(printf '#%.0s' {1..20})"
}

test_variants_side_by_side() {
    echo 'work+0x1c/main+0x25/P/-/-/12 main+0x20/work+0x0/P/-/-/1' >old.txt
    echo 'other+0x8/main+0x9/P/-/-/1 main+0x4/other+0x0/P/-/-/1' >new.txt
    echo 'work+0x1c/main+0x25/P/-/-/3 main+0x20/work+0x0/P/-/-/1' >>new.txt
    pmu-lbr --by file --baseline old old.txt new.txt >out
    assert_equal "$(cell out change sym=work | xargs)" '1 0.25'
    assert_equal "$(cell out change sym=other)" ''
    pmu-lbr --by file --top 1 -f md old.txt new.txt | tr -s ' ' >out
    assert_has out '| p50: new | old |'
    assert_has out '| 3 | 12 |'
    assert_lacks out other
    pmu-lbr old.txt new.txt >out
    assert_equal "$(cell out count sym=work)" 2
}

test_many_impossible_ranges_are_a_warning() {
    run pmu-lbr --strict "$SCENARIOS/impossible.txt"
    assert_status 3
    assert_has err '2 of 3 ranges are impossible'
}

test_names_stay_text_in_a_plot() {
    need rsvg-convert
    echo 'a<b>&c+0x1c/main+0x25/P/-/-/12 main+0x20/a<b>&c+0x0/P/-/-/1' >dump
    pmu-lbr dump -o plot.svg
    assert_has plot.svg 'a&lt;b&gt;&amp;c+0x0..+0x1c'
    rsvg-convert plot.svg >plot.png
}

# assemble PREFIX [OPTION]: makes `program`, whose function f starts at 0x10000, from standard input.
assemble() {
    need "$1as" "$1ld"
    { printf '.globl f\n.type f, %%function\nf:\n' && cat && echo '.size f, .-f'; } |
        "$1as" "${@:2}" -o program.o
    "$1ld" -e f -Ttext=0x10000 -o program program.o
}

test_the_code_judges_ranges() {
    assemble x86_64-linux-gnu- <<'END'
        nop         # 0x10000
        syscall     # 0x10001
        jne f       # 0x10003
        nop         # 0x10005
        call f      # 0x10006
        nop         # 0x1000b
        .byte 6     # 0x1000c, which is no instruction
        jmp f       # 0x1000d
END
    cat >dump <<'END'
0x10003/0x10000/P/-/-/900 0x10003/0x10000/P/-/-/1 0x10006/0x10000/P/-/-/1
0x1000d/0x10000/P/-/-/5 0x10003/0x10005/P/-/-/1
0x10005/0x10000/P/-/-/5 0x10003/0x10005/P/-/-/1
0x1000d/0x10000/P/-/-/7 0x10003/0x1000b/P/-/-/1
END
    pmu-lbr --exe program -F start,count,timed,p50,insns dump >out
    assert_equal "$(rows out)" $'0x1000b 1 1 7\n0x10000 2 0  3'
    assert_equal "$(note out 'ranges_untimed(syscall)')" 2
    assert_equal "$(note out 'ranges_dropped(through_branch)')" 1
    assert_equal "$(note out 'ranges_dropped(no_branch_at_end)')" 1
}

# The stacks show the block after the call less often than the others, as sampling by time may.
test_the_instructions_of_an_iteration_follow_from_the_flow() {
    assemble x86_64-linux-gnu- <<'END'
        call 1f     # 0x10000
        nop         # 0x10005
        jne f       # 0x10006
1:      ret         # 0x10008
END
    {
        for _ in {1..9}; do stack 0x10006/0x10000 0x10000/0x10008; done
        stack 0x10008/0x10005 0x10006/0x10000
    } >dump
    pmu-lbr --exe program --loops -F iterations,insns dump >out
    assert_equal "$(rows out)" '9 3'
}

# traced TID KIND FROM TO: a line of a decoded trace, with the wide period of some versions of perf.
traced() {
    printf '%6d/%-6d 47170.086912824: %28d   branches:uH:   %-20s %16x f+0x1 (/a) => %16x f+0x2 (/a)\n' \
        "$1" "$1" 1 "$2" "$3" "$4"
}

test_a_trace_with_a_branch_on_each_line() {
    {
        traced 7 'tr strt' 0 0x400100
        for _ in 1 2; do
            traced 7 jmp 0x400108 0x400110
            traced 8 jmp 0x400500 0x400600
            for _ in 1 2 3; do traced 7 jcc 0x400120 0x400110; done
            traced 7 return 0x400130 0x409000
            traced 7 call 0x409008 0x400100
        done
        echo ' instruction trace error type 1 time 47170.1 cpu -1 pid 7 tid 7 ip 0 code 7: Overflow packet'
        traced 7 return 0x400130 0x409000
    } | sed 's/f+0x[12] //g' >dump
    pmu-cat -F event,period -f tsv dump 2>err | sed '1d; /^#/d' | sort -u >out
    assert_equal "$(cat out)" $'branches:uH\t1'
    pmu-lbr -F start,end,count dump >out 2>err
    assert_equal "$(rows out | xargs)" \
        '0x400110 0x400120 6 0x400100 0x400108 2 0x400110 0x400130 2 0x409000 0x409008 2'
    pmu-lbr --loops -F head,iterations,trip_mean dump >out 2>err
    assert_equal "$(rows out)" '0x400110 8 4'
}

test_annotated_code_has_the_outcomes_of_branches_not_taken() {
    assemble x86_64-linux-gnu- <<<'nop; jne f; ret'
    printf '           10001 0x10001/%s/-/-/1/COND/- 0x0/0x10000/-/-/-/0//-\n' 0x10000/P 0x10003/PN{,,} >dump
    pmu-agg --exe program --annotate -S f dump >out
    assert_equal "$(cell out taken_pct | xargs)" 25
}

test_a_build_id_picks_the_program() {
    need x86_64-linux-gnu-ld
    assemble x86_64-linux-gnu- <<<'nop; nop; jmp f'
    x86_64-linux-gnu-ld -pie --build-id=0xaabb1122 -e f -Ttext=0x10000 -o program program.o
    local id
    for id in aabb1122 ccdd3344; do
        echo " $id:0x10002/$id:0x10000 $id:0x10002/$id:0x10000"
    done >dump
    pmu-lbr --exe program -F dso,sym,insns dump >out 2>err
    assert_equal "$(rows out | sort)" $'ccdd3344 0x10000\nprogram f 3'
    sed -i '2s/0x10000$/0x1000z/' dump
    assert_fails 1 'line 2' pmu-lbr dump
}

test_namesakes_stay_apart() {
    need x86_64-linux-gnu-as x86_64-linux-gnu-ld
    local file
    for file in a b; do
        printf '.file "%s.c"\n.type f, @function\nf: nop\njmp f\n.size f, .-f\n' $file |
            x86_64-linux-gnu-as -o $file.o
    done
    x86_64-linux-gnu-ld -e 0x10000 -Ttext=0x10000 -o program a.o b.o
    printf '0x10001/0x10000/P/-/-/1\n0x10004/0x10003/P/-/-/1\n0x10004/0x10003/P/-/-/1\n' >dump
    pmu-lbr --exe program -s symbol_from -F sym,count dump >out
    assert_equal "$(rows out)" $'f (b.c) 2\nf (a.c) 1'
    pmu-lbr --exe program --edges -S 'f (a.c)' -F symoff dump >out
    assert_equal "$(rows out)" 'f (a.c)+0x1..+0x0'
    pmu-lbr --exe program --edges -S f --start 'f (b.c)+1' -F pct dump >out
    assert_near "$(rows out)" 66.67 0.01
}

test_unnamed_functions_of_two_modules_stay_apart() {
    printf '0x20(/%s)/0x10(/%s)/P/-/-/1\n' a a b b b b >dump
    pmu-lbr -s sym -F sym,to_sym,count dump >out
    assert_equal "$(rows out)" $'b+0x20 b+0x10 2\na+0x20 a+0x10 1'
}

test_a_program_rebuilt_in_place_is_another_module() {
    echo '0x10002/0x10000/P/-/-/5 0x10002/0x10000/P/-/-/5' >dump
    assemble x86_64-linux-gnu- <<<'nop; nop; jmp f'
    pmu-sym --exe program dump -o old.pmu
    assemble x86_64-linux-gnu- <<<'xor %eax, %eax; jmp f'
    pmu-sym --exe program dump -o new.pmu
    pmu-lbr old.pmu new.pmu old.pmu -o part.pmu
    pmu-lbr -F count,insns part.pmu >out
    assert_equal "$(rows out)" $'2 3\n1 2'
}

test_aarch64_code() {
    assemble aarch64-linux-gnu- <<'END'
.arch armv8.3-a
        ldadd w0, w1, [x2]
        cbz w1, f
        retaa
END
    echo '0x10008/0x10000/P/-/-/9 0x10004/0x10000/P/-/-/30 0x10008/0x10000/P/-/-/1' >dump
    pmu-lbr --exe program -F end,insns,blocks dump >out
    assert_equal "$(rows out)" $'0x10004 2 1\n0x10008 3 2'
    pmu-lbr --exe program --branches -F addr,taken_pct dump >out
    assert_equal "$(rows out)" '0x10004 50'
}

test_a_conditional_return_in_thumb_code() {
    assemble arm-linux-gnueabihf- -mthumb <<'END'
.syntax unified
        it eq
        bxeq lr
        b.n f
END
    echo '0x10004/0x10000/P/-/-/9 0x10002/0x10000/P/-/-/30 0x10004/0x10000/P/-/-/1' >dump
    pmu-lbr --exe program --branches -F addr,taken_pct dump >out
    assert_equal "$(rows out)" '0x10002 50'
}

test_wrong_requests() {
    assert_fails 2 'does not go with' pmu-lbr -f svg --sort-by count "$SCENARIOS/cycles.txt"
    local dump=$SCENARIOS/pairing.txt
    assert_fails 2 'one view' pmu-lbr --edges --loops "$dump"
    assert_fails 2 "did you mean 'sym'" pmu-lbr --edges -s sim "$dump"
    assert_fails 2 "unknown key 'symbol_to'" pmu-lbr --blocks -s symbol_to "$dump"
    assert_fails 2 'not an address' pmu-lbr --start 0xzz "$dump"
    assert_fails 2 "no tag 'v'" pmu-lbr --by v "$dump"
    assert_fails 2 'no run has file=x' pmu-lbr --by file --baseline x "$dump"
    assert_fails 2 'draws --hist' pmu-lbr --loops -f svg "$dump"
    assert_fails 1 'needs the program' pmu-lbr --basic-blocks "$dump"
    assert_fails 1 'needs the program' pmu-lbr -f dot "$dump"
    echo 'main;work 3' >stacks.folded
    assert_fails 1 'no sample has a branch stack' pmu-lbr stacks.folded
    pmu-lbr "$dump" >table.tsv
    assert_fails 1 'pmu-lbr -f pmu' pmu-lbr table.tsv
    run pmu-lbr --start 0x51 "$dump"
    assert_has err '0x51 matches no row'
}

run_tests
