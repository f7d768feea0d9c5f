#!/bin/bash
# Call chains from stack dumps and branch stacks, and programs placed in dumps without mappings.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/symbols.sh
. "$ROOT/tests/support/symbols.sh"

# record_snapshot ARCH [RUNNER]: of ./app.
record_snapshot() {
    "${@:2}" ./app >dump
    { echo "arch $1" && echo "kind dump" && maps app && echo "dump $(addresses app snapshot) dump"; } |
        sym-recording perf.data
}

build_snapshot() {
    "$@" -O1 -fomit-frame-pointer -fno-stack-protector -nostdlib -static -Wl,--build-id \
        "$PROGRAMS/sym/snapshot.c" -o app
}

test_stack_dump_on_x86_64() {
    need_x86
    build_snapshot cc
    record_snapshot x86_64
    assert_equal "$(listed callers perf.data)" "third;second;first;begin;_start"
    assert_equal "$(pmu-agg --strict -s sym -f folded perf.data)" '_start;begin;first;second;third;snapshot 1'
    # Through a stored copy, and again once the binary is gone.
    pmu-cat perf.data | pmu-sym -q -o run.pmu
    rm app
    assert_equal "$(listed callers run.pmu)" "third;second;first;begin;_start"
}

test_rules_from_debug_frame() {
    need_x86
    build_snapshot cc -g -fno-asynchronous-unwind-tables
    record_snapshot x86_64
    assert_has <(listed callers perf.data) "third;second;first;begin"
}

test_frame_pointers_lead_through_code_without_rules() {
    need_x86
    cc -O1 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fno-stack-protector -nostdlib -static \
        -Wl,--build-id "$PROGRAMS/sym/snapshot.c" -o app
    record_snapshot x86_64
    assert_equal "$(listed callers perf.data)" "third;second;first;begin;_start"
}

test_short_dump_is_truncated() {
    need_x86
    build_snapshot cc
    record_snapshot x86_64
    truncate -s $((160 + 8)) dump
    { echo "kind dump" && maps app && echo "dump $(addresses app snapshot) dump"; } | sym-recording perf.data
    assert_equal "$(listed callers perf.data)" third
    run pmu-agg --strict -s sym -f folded perf.data
    assert_status 3
    assert_has out '[truncated];third;snapshot 1'
    assert_has err 'cycles: 100% has truncated call chains'
    assert_has err 'record with pmu-rec --call-graph dwarf,65528'
    # Without names, only the unwinder knows that it stopped early, and an archive keeps that.
    strip app
    pmu-sym -q perf.data -o run.pmu 2>err
    rm app
    run pmu-agg -s sym -f folded run.pmu
    assert_has out '[truncated];app+0x'
    run pmu-agg --children perf.data
    assert_has err 'give the files that ran'
}

test_whole_dump_of_a_stripped_program() {
    need_x86
    build_snapshot cc
    record_snapshot x86_64
    strip app
    pmu-agg --children perf.data >table 2>err
    assert_equal "$(note table samples),$(note table truncated_chains)" 1,
}

test_callers_are_in_the_file_that_was_mapped_at_the_time() {
    need_x86
    build_snapshot cc
    ./app >dump
    objcopy --redefine-sym third=other app later
    local file
    {
        echo "kind dump"
        for file in app later app; do
            maps "$file" - && echo "dump $(addresses app snapshot) dump"
        done
    } | sym-recording perf.data
    assert_equal "$(listed callers perf.data | sed 's/;[^ ]*//g')" "third other third"
}

test_stack_dump_on_aarch64() {
    need clang ld.lld qemu-aarch64
    local signing
    for signing in none pac-ret; do
        build_snapshot clang --target=aarch64-linux-gnu -fuse-ld=lld -funwind-tables "-mbranch-protection=$signing"
        record_snapshot aarch64 qemu-aarch64
        assert_equal "$(listed callers perf.data)" "third;second;first;begin;_start"
    done
}

# after_call FUNCTION: the return address of its only call.
after_call() {
    readelf -sW app | awk -v name="$1" '$8 == name { print $2 }' >start
    local at
    for ((at = 0x$(cat start); ; at += 4)); do
        [[ $(od -An -tx1 -j $((at - 0x400000 + 3)) -N 1 app) != \ 9[4-7] ]] || break
    done
    printf '%x' $((at + 4))
}

test_link_register_gives_the_caller_of_a_leaf() {
    need clang ld.lld
    cat >app.c <<'END'
volatile int sink;
__attribute__((noinline)) void leaf(void) { sink++; }
__attribute__((noinline)) void caller(void) { leaf(); sink++; }
void _start(void) { caller(); sink++; }
END
    clang --target=aarch64-linux-gnu -fuse-ld=lld -O1 -fno-omit-frame-pointer -momit-leaf-frame-pointer \
        -fasynchronous-unwind-tables -nostdlib -static -Wl,--build-id,--image-base=0x400000,-z,separate-code \
        -Wl,-z,max-page-size=4096 app.c -o app
    local in_caller in_start leaf kernel=ffff800010000000
    in_caller=$(after_call caller) in_start=$(after_call _start) leaf=$(addresses app leaf)
    {
        echo "arch aarch64" && echo "kind link" && maps app
        echo "lr $in_caller" && echo "sample $leaf $in_start"
        echo "sample $kernel $leaf $in_start"
        echo "sample $in_caller $in_start" # the register is stale
        echo "lr 2a0000$(printf %010x "0x$in_caller")" && echo "sample $leaf $in_start" # signed
        echo "lr $in_start" && echo "sample $(addresses app caller)" # before the prologue
        echo "lr 0" && echo "sample $leaf $in_start"
    } | sym-recording perf.data
    local expected='caller;_start leaf;caller;_start _start caller;_start _start _start'
    assert_equal "$(listed callers perf.data)" "$expected"
    pmu-cat perf.data | pmu-sym -q -o run.pmu 2>err
    assert_equal "$(listed callers run.pmu)" "$expected"
    rm app
    assert_equal "$(listed callers run.pmu)" "$expected"
}

test_stacks_equal_those_of_perf_script() {
    usual_app
    perf_record -F 500 --call-graph dwarf -- ./app
    perf script -F ip,sym --no-inline 2>/dev/null |
        awk 'NF { chain = chain (chain ? ";" : "") $2; next } chain { print chain; chain = "" }' |
        grep '^namesake' >expected
    assert_has expected "outer;main;"
    pmu-sym -q -f tsv -F sym,callers -S namesake perf.data | grep '^namesake' | tr '\t' ';' |
        sed -E 's/0x[0-9a-f]+/[unknown]/g; s/ \([a-z]+\.c\)//' >actual
    assert_same actual expected
}

test_lbr_call_stack() {
    usual_app
    {
        echo "kind calls" && maps app
        echo "sample $(addresses app twin 2) $(addresses app outer) $(addresses app twin)" \
            "$(addresses app main 4) $(addresses app outer)"
    } | sym-recording perf.data
    assert_equal "$(listed callers perf.data)" "outer;main"
    pmu-sym -q perf.data -o run.pmu
    assert_equal "$(listed callers run.pmu)" "outer;main"
}

test_lbr_call_stack_has_the_function_that_entered_the_kernel() {
    usual_app
    {
        echo "kind calls" && maps app
        echo "sample ffffffff81000000 $(addresses app outer) $(addresses app twin)" \
            "$(addresses app main 4) $(addresses app outer)"
        echo "sample $(addresses app twin 2) $(addresses app outer) $(addresses app twin)"
    } | sym-recording perf.data
    assert_equal "$(listed callers perf.data)" "twin;outer;main outer"
    run pmu-agg -s sym -f folded perf.data
    assert_has out '[truncated];outer;twin 1'
    assert_has err '50% has truncated call chains'
}

# brstack BIAS: a line of perf script -F ip,brstack with each direct call in outer and main.
brstack() {
    printf ' %16x' $((0x$(nm app | awk '$3 == "twin" { print $1 }') + $1))
    objdump -d app | awk '/<(outer|main)>:/, /^$/' | sed -nE 's/^ *([0-9a-f]+):.*\s(callq?|bl) *\s([0-9a-f]+) <.*/\1 \3/p' |
        while read -r from to; do printf ' 0x%x/0x%x/P/-/-/1' $((0x$from + $1)) $((0x$to + $1)); done
    echo
}

assert_placed() {
    assert_equal "$(listed sym "$@" | tr ' ' '\n' | sort -u)" twin
    assert_equal "$(listed dso "$@" | tr ' ' '\n' | sort -u)" app
    assert_equal "$(stored code 5 "$@" | sort -u | paste -sd ' ')" "main namesake outer twin"
}

test_base_of_a_pie_is_inferred() {
    usual_app
    brstack "$BASE" >dump.txt
    assert_placed --exe app dump.txt
    assert_placed --exe "app@$(printf 0x%x "$BASE")" dump.txt
    pmu-cat dump.txt -o dump.pmu
    assert_placed --exe app dump.pmu
    assert_equal "$(listed ip --exe app dump.txt)" "0x$(addresses app twin)"
}

test_fixed_addresses_and_offsets() {
    need_x86
    build app -no-pie
    brstack 0 >dump.txt
    assert_placed --exe app dump.txt
    brstack -0x400000 >dump.txt
    assert_placed --exe app dump.txt
}

test_base_is_asked_for_where_several_fit() {
    usual_app
    { brstack 0x10000000 && brstack 0x20000000; } >dump.txt
    assert_fails 1 "2 bases (0x10000000, 0x20000000); give --exe app@BASE" pmu-sym --exe app dump.txt
    assert_placed --exe app@0x10000000 --exe app@0x20000000 dump.txt
}

test_base_is_asked_for_where_none_fits() {
    usual_app
    echo "0x555500001003/0x555500001777/P/-/-/1 0x555500001001/0x555500001555/P/-/-/1" >dump.txt
    assert_fails 1 "--exe app@BASE" pmu-sym --exe app dump.txt
}

test_base_is_inferred_from_printed_names() {
    usual_app
    local name
    for name in outer twin main; do
        printf '%16s %5d %12s: %10d cycles:  %16s %s+0x0 (/elsewhere/app)\n' app 7 1.000001 1 \
            "$(addresses app "$name")" "$name"
    done >dump.txt
    [[ $(listed srcline --exe app dump.txt) == work.c:*\ twin.c:*\ work.c:* ]] || fail "$(cat listing)"
}

test_wrong_base_is_corrected() {
    usual_app
    brstack 0x10000000 >dump.txt
    assert_fails 1 "but does at 0x10000000" pmu-sym --exe app@0x10000010 dump.txt
    assert_fails 1 "but does at 0x10000000" pmu-sym --exe app@0x10001000 dump.txt
}

run_tests
