#!/usr/bin/env bash
# pmu-agg's views of call chains.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"

# a and b call each other.
recursive_profile() {
    profile 'main;a;b;a;b;leaf period=1' 'main;a+4;b+8;a period=2' 'main;leaf period=4' \
        'main;a;leaf period=8' 'main period=16'
}

test_children_count_recursion_once() {
    recursive_profile
    assert_equal "$(agg --children -s sym -F sym,cycles,children p.pmu)" \
        'main 16 31|leaf 13 13|a 2 11|b 0 3'
    assert_equal "$(agg --children -s dso -F dso,children,children_pct p.pmu)" 'app 31 100'
}

test_children_of_each_command_are_its_own() {
    profile 'main;f comm=x n=2' 'main;f comm=y'
    assert_equal "$(agg --children -F comm,sym,children p.pmu)" 'x f 20|x main 20|y f 10|y main 10'
}

test_tree() {
    recursive_profile
    assert_equal "$(agg -g -s sym -F depth,sym,cycles,children p.pmu)" \
        '0 main 16 31|1 a 0 11|2 leaf 8 8|2 b 0 3|3 a 2 3|4 b 0 1|5 leaf 1 1|1 leaf 4 4'
    pmu-agg -g -s sym -f text p.pmu >out
    grep -q '25.81%  *8  *25.81%  *1      leaf$' out || fail "$(cat out)"
}

test_text_gives_the_cost_with_callees() {
    recursive_profile
    local view
    for view in -g --children '--callers b'; do
        # shellcheck disable=SC2086
        pmu-agg $view -s sym -f text p.pmu >out
        grep -q 'with callees  total  *self  samples' out || fail "$(cat out)"
        grep -q ' 9.68%  *3 ' out || fail "$(cat out)"
    done
}

test_a_cut_tree_keeps_its_costliest_nodes() {
    recursive_profile
    assert_equal "$(agg -g -s sym --top 4 -F depth,sym p.pmu)" '0 main|1 a|2 leaf|1 leaf'
    assert_equal "$(note table rows_cut)" 4
    assert_equal "$(agg -g -s sym --percent-limit 20 -F depth,sym p.pmu)" '0 main|1 a|2 leaf'
}

test_a_cut_among_equals_does_not_depend_on_the_order_of_samples() {
    profile 'main;b;y' 'main;a;x'
    assert_equal "$(agg -g -s sym -F sym --top 3 p.pmu)" 'main|a|x'
    profile 'main;a;x' 'main;b;y'
    assert_equal "$(agg -g -s sym -F sym --top 3 p.pmu)" 'main|a|x'
}

test_trees_of_runs_meet_under_their_tags() {
    profile 'run v=a' 'main;f n=2' 'main;f comm=other' 'run v=b' 'main;f' 'run v=a' 'main;g'
    assert_equal "$(agg -g -s v,sym -F v,sym,children p.pmu)" 'a main 40|a f 30|a g 10|b main 10|b f 10'
    assert_equal "$(agg -g -s comm,sym -F comm,sym,children p.pmu)" \
        'app main 40|app f 30|app g 10|other main 10|other f 10'
}

test_callers() {
    recursive_profile
    assert_equal "$(agg --callers leaf -s sym -F sym,cycles p.pmu)" 'a 8|main 4|b 1'
    assert_equal "$(agg --callers a -s sym -F sym,cycles,children p.pmu)" 'main 0 11|b 2 3'
    assert_equal "$(note table 'function_children(cycles)')" 11
    assert_equal "$(agg --callers b -s sym -F sym,children p.pmu)" 'a 3'
    assert_equal "$(agg --callers leaf -g -s sym --top 4 -F depth,sym,children p.pmu)" \
        '0 leaf 13|1 a 8|2 main 8|1 main 4'
}

test_an_outer_call_without_samples_is_no_branch_of_the_callers() {
    profile 'main;f;g;f'
    assert_equal "$(agg --callers f -g -s sym -F depth,sym p.pmu)" '0 f|1 g|2 f|3 main'
}

test_callees() {
    recursive_profile
    assert_equal "$(agg --callees a -s sym -F sym,cycles,children p.pmu)" 'leaf 8 8|b 0 3'
    assert_equal "$(note table 'function_own(cycles)')" 2
    assert_equal "$(agg --callees b -g -s sym -F depth,sym,children p.pmu)" \
        '0 b 3|1 a 3|2 b 1|3 leaf 1'
    assert_fails 1 "did you mean 'leaf'" pmu-agg --callees leef p.pmu
}

test_one_of_two_namesakes_can_be_picked() {
    profile 'x;helper@a.c' 'y;helper@b.c n=2'
    assert_equal "$(agg --callers helper -s sym -F sym p.pmu)" 'y|x'
    assert_equal "$(agg --callers 'helper (a.c)' -s sym -F sym p.pmu)" x
}

test_inlined_calls_are_frames() {
    profile 'line f 4 a.c 1 outer inner' 'main;f'
    assert_equal "$(pmu-agg -s inline -f folded p.pmu)" 'main;f;outer;inner 10'
}

test_inlined_frames_of_a_text_dump_are_kept() {
    printf '%s\n' 'app 1 1.000000: 5 cycles:' $'\t401004 dot+0x4 (inlined)' \
        $'\t401004 multiply+0x4 (/bin/app)' $'\t402000 main+0x9 (/bin/app)' '' >dump.txt
    assert_equal "$(pmu-agg -f folded dump.txt)" 'app;main;multiply;dot 5'
    assert_equal "$(agg -s sym -F sym dump.txt)" multiply
}

test_where_the_interrupt_landed_is_no_caller() {
    local late=flags=0x10000
    profile "main;f+8;f $late" "main;f+8;g;f $late" "main;f;[kernel]\`k $late"
    assert_equal "$(pmu-agg -s sym -f folded p.pmu)" $'main;f 20\nmain;f;k 10'
}

test_samples_without_chains_are_warned_of() {
    profile f
    assert_fails 3 'record with -g' pmu-agg --children --strict p.pmu
    assert_fails 3 'record with -g' pmu-agg -f folded --strict p.pmu
}

test_folded() {
    profile 'main;f n=2' 'main;f+4' 'main;lib`0x40' 'main comm=a;b'
    pmu-agg -f folded p.pmu >out
    assert_equal "$(cat out)" $'a:b;main 10\napp;main;f 30\napp;main;lib+0x40 10'
    pmu-agg -f folded out | assert_same - out
}

test_folded_holds_one_event() {
    profile 'main;f' 'main;g event=faults'
    assert_fails 0 'only cycles of 2' pmu-agg -f folded p.pmu
    assert_equal "$(cat out)" 'app;main;f 10'
    assert_equal "$(pmu-agg -f folded -e faults p.pmu)" 'app;main;g 10'
}

test_flame_graph() {
    profile 'main;vector<a&b>::"at" n=3' 'main;g' 'main;h event=faults'
    pmu-agg p.pmu -o flame.svg
    assert_has flame.svg '<title>vector&lt;a&amp;b&gt;::'
    assert_has flame.svg '75.00%, 3 samples</title><rect x="305.00" y="60" width="885.00"'
    assert_has flame.svg 'faults: 1 samples'
    need rsvg-convert
    rsvg-convert flame.svg >flame.png
}

test_a_needle_does_not_set_the_height_of_a_flame_graph() {
    local deep
    deep=$(printf 'f;%.0s' {1..99})top
    profile "$deep" 'g n=199'
    pmu-agg -s sym p.pmu -o flame.svg
    assert_lacks flame.svg '<title>top'
    assert_has flame.svg 'frames_too_deep: 61'
    profile "$deep n=2" 'g n=198'
    pmu-agg -s sym p.pmu -o flame.svg
    assert_has flame.svg '<title>top'
}

test_a_deep_chain() {
    profile "$(printf 'f;%.0s' {1..60000})g"
    assert_equal "$(agg --children -s sym -F sym,children p.pmu)" 'g 10|f 10'
    assert_equal "$(agg --callers f -s sym -F sym,children p.pmu)" 'f 10'
    assert_equal "$(agg --callers f -g -s sym -F depth --top 2 p.pmu)" '0|1'
    assert_equal "$(pmu-agg -s sym -f folded p.pmu | wc -c)" 120005
}

test_children_agree_with_perf_report() {
    need perf cc
    cc -O0 -fno-omit-frame-pointer "$PROGRAMS/agg/calls.c" -o calls
    perf record -q -g --user-callchains -e cpu-clock:u -o perf.data ./calls >/dev/null 2>&1 ||
        skip 'perf cannot record here'
    perf report --children --stdio -g none --sort sym >expected 2>/dev/null
    pmu-agg --children -s sym perf.data >actual
    local name
    for name in main descend leaf; do
        assert_near "$(cell actual 'children_pct(cpu-clock:u)' "sym=$name")" \
            "$(awk -v name="$name" '$4 == name { print $1 + 0 }' expected)" 0.006
    done
}

test_samples_without_chains_are_counted_in_a_warning() {
    local view
    profile 'main;f n=3' 'main' run 'f n=6'
    for view in --children -g '--callers f' '--callees main' '-f folded' '-f svg'; do
        # shellcheck disable=SC2086
        assert_fails 3 '6 of 10 samples of cycles have no call chains' pmu-agg --strict $view p.pmu
    done
    pmu-agg --strict p.pmu >out
    profile 'main;f n=3' 'f event=faults n=2'
    assert_fails 3 '2 of 2 samples of faults have no call chains' pmu-agg --strict --children p.pmu
    pmu-agg --strict --children -e cycles p.pmu >out
}

run_tests
