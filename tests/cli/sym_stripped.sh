#!/bin/bash
# Programs that were stripped, split or rewritten after they were compiled.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
. "$ROOT/tests/support/recording.sh"
# shellcheck source=tests/support/symbols.sh
. "$ROOT/tests/support/symbols.sh"

# every_byte FILE SYMBOL: a sample at each byte of each function of that name.
every_byte() {
    local address size at shift
    shift=$(bias "$1")
    readelf -sW "$1" | awk -v name="$2" '$8 == name { print $2, $3 }' | while read -r address size; do
        for ((at = 0; at < size; at++)); do printf 'sample %x\n' $((shift + 0x$address + at)); done
    done
}

# chains [ARGUMENT]...: each address with its line and inline chain. Warnings are left in `err`.
chains() {
    pmu-agg -s addr,srcline,inline_chain -f tsv "$@" perf.data 2>err | sed '1d; /^#/d' | cut -f 1-3 | sort
}

test_symbols_in_gnu_debugdata() {
    need xz
    usual_app
    record app outer twin
    objcopy --only-keep-debug app symbols
    strip app
    xz -0 symbols
    objcopy --add-section .gnu_debugdata=symbols.xz app
    assert_equal "$(listed sym perf.data)" 'outer twin'
    truncate -s -20 symbols.xz
    objcopy --update-section .gnu_debugdata=symbols.xz app
    assert_lacks <(listed sym perf.data) outer
    assert_has err 'app: some debug information could not be read: its .gnu_debugdata is damaged'
}

test_gnu_debugdata_may_not_inflate_far_beyond_its_size() {
    need xz
    usual_app
    record app outer
    objcopy --only-keep-debug app symbols
    strip app
    truncate -s 8M symbols
    xz -0 symbols
    objcopy --add-section .gnu_debugdata=symbols.xz app
    assert_lacks <(listed sym perf.data) outer
    assert_has err 'too large'
}

test_the_table_of_go_in_its_newest_layout() {
    need_x86
    cc -nostdlib -static -Wl,--build-id,-e,0 "$PROGRAMS/sym/go_table.S" -o app
    { maps app && for at in 0 4 8 16; do echo "sample $(addresses app text $at)"; done; } |
        sym-recording perf.data
    strip app
    assert_equal "$(chains | cut -f 2,3 | tr '\t' ' ')" \
        $'main.go:10 main.outer\nmain.go:11 main.outer\nmain.go:3 main.inlined < main.outer\nmain.go:20 main.last'
}

test_stripped_go_has_the_lines_of_its_dwarf() {
    need go
    GOCACHE=$SHARED/go go build -o whole "$PROGRAMS/sym/inlining.go"
    cp whole app
    { maps app - && every_byte whole main.outer; } | sym-recording perf.data
    chains >expected
    assert_has expected $'inlining.go:7\tmain.innermost < main.middle < main.outer'
    strip app
    chains --exe app >actual
    assert_same actual expected
}

# split_app COMPILER FLAG...: builds it plain for `expected`, and then split, in the same layout.
split_app() {
    local flags=(-O2 -g "${@:2}") kind
    for kind in -g "${SPLIT:--gsplit-dwarf}"; do
        "$1" "${flags[@]}" "$kind" -c "$PROGRAMS"/sym/{twin,work}.c
        "$1" -Wl,--build-id twin.o work.o -o app
        { maps app && every_byte app namesake; } | sym-recording perf.data
        [[ $kind != -g ]] || chains >expected
    done
    assert_has expected 'innermost < middle < namesake'
}

assert_chains_are_whole() {
    chains --strict >actual
    assert_same actual expected
}

test_split_dwarf_in_a_package() {
    need clang llvm-dwp-19
    local build
    for build in 'clang -gdwarf-5' 'clang -gdwarf-4' 'clang -ffunction-sections' 'gcc -gdwarf-4'; do
        # shellcheck disable=SC2086 # a compiler and its flag
        split_app $build
        assert_chains_are_whole
        llvm-dwp-19 twin.dwo work.dwo -o app.dwp
        rm ./*.dwo
        assert_chains_are_whole
        rm app.dwp
    done
}

test_split_dwarf_in_the_object_file() {
    need clang
    SPLIT=-gsplit-dwarf=single split_app clang
    assert_chains_are_whole
}

test_split_dwarf_that_is_lost_or_of_another_build_is_reported() {
    need gcc
    split_app gcc -gz
    assert_chains_are_whole
    cp twin.dwo work.dwo
    run pmu-agg --strict -s inline perf.data
    assert_status 3
    assert_has err 'could not be read: inlined calls are in work.dwo or'
    assert_lacks out innermost
    rm work.dwo && mkfifo work.dwo
    assert_fails 3 'could not be read' pmu-agg --strict -s inline perf.data
    pmu-agg --strict -s sym perf.data >out
}

test_damaged_dwarf_is_reported() {
    usual_app
    record app outer
    printf '\x10\0\0\0\x63\0%014d' 0 >nonsense
    objcopy --update-section .debug_line=nonsense app
    assert_fails 3 'app: some debug information could not be read: a table of lines' \
        pmu-agg --strict -s srcline perf.data
}

test_a_unit_without_address_ranges() {
    cat >bare.s <<'END'
.file 1 "script.js"
.text
.globl main; .type main, STT_FUNC
main:
.loc 1 7; nop
.loc 1 9; nop
.size main, . - main
.section .debug_abbrev
.byte 1, 0x11, 0, 0x10, 0x17, 0, 0, 0 /* a compile unit that has only a table of lines */
.section .debug_info
.long 12; .short 4; .long .debug_abbrev; .byte 8, 1; .long .debug_line
.section .debug_line
.section .note.GNU-stack, ""
END
    need_x86
    cc -Wl,--build-id bare.s -o app
    { maps app && every_byte app main; } | sym-recording perf.data
    assert_equal "$(listed srcline perf.data)" 'script.js:7 script.js:9'
}

test_inlined_overloads_stay_apart() {
    need c++
    cat >app.cc <<'END'
volatile int sink;
#define INLINED inline __attribute__((always_inline)) void
namespace n {
INLINED put(int value) { sink = value; }
INLINED put(void (*call)(int)) { sink = !call; }
INLINED lone(int value) { sink = value + 1; }
}
int main(int count, char **words) { n::put(count); n::put((void (*)(int))words); n::lone(count); }
END
    c++ -O1 -g -Wl,--build-id app.cc -o app
    { maps app && every_byte app main; } | sym-recording perf.data
    assert_equal "$(chains | cut -f 3 | sort -u | paste -sd '|')" \
        'main|n::lone < main|n::put (int) < main|n::put (void (*)(int)) < main'
}

test_compressed_kernel_modules() {
    need xz zstd gzip
    cc -O1 -r -nostdlib -Wl,--build-id "$PROGRAMS/sym/twin.c" -o twin.ko
    local packer offset
    offset=$(readelf -sW twin.ko | awk '$8 == "twin" { print $2 }')
    for packer in xz:xz gzip:gz zstd:zst; do
        "${packer%:*}" -c <twin.ko >"twin.ko.${packer#*:}"
        printf 'map ffffffffc0000000 1000 0 %s %s\nsample %x\n' "$PWD/twin.ko.${packer#*:}" \
            "$(build_id twin.ko)" $((0xffffffffc0000000 + 0x$offset)) | sym-recording perf.data
        assert_equal "$(listed sym perf.data)" twin
        truncate -s -9 "twin.ko.${packer#*:}"
        assert_lacks <(listed sym perf.data) twin
    done
}

# BOLT leaves a terminator between the entries of the code that it moved and those of the rest.
test_unwinding_and_bounds_after_bolt() {
    need_x86
    need llvm-bolt-16
    need_perf_events
    build plain -fno-reorder-blocks-and-partition -Wl,-q
    printf 'no_lbr cpu-clock:u:\n1 twin 0 100\n' >profile
    llvm-bolt-16 plain -o app --data profile >log 2>&1 || fail "$(cat log)"
    pmu-rec -e cpu-clock:u -F 500 --call-graph dwarf,1024 -o run.pmu -- ./app
    assert_has <(pmu-agg -f folded run.pmu) ';main;outer;namesake'
    { maps app && echo "sample $(addresses app outer 2)"; } | sym-recording perf.data
    local start=$((0x$(addresses app outer) - $(bias app)))
    objcopy -N outer app 2>/dev/null
    assert_equal "$(listed sym perf.data)" "$(printf '0x%x' $start)"
}

run_tests
