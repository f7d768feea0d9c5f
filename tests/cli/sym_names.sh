#!/bin/bash
# Names and lines from ELF files, however they were compiled, linked and stripped.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/symbols.sh
. "$ROOT/tests/support/symbols.sh"

check_layout() {
    build app "$@"
    record app main outer twin
    assert_equal "$(listed sym perf.data)" "main outer twin"
    assert_equal "$(listed addr -S main perf.data)" "$(printf '0x%x' "0x$(nm app | awk '$3 == "main" { print $1 }')")"
    assert_equal "$(cat err)" ""
}

test_layouts_of_the_default_linker() {
    check_layout -fPIE -pie
    check_layout -no-pie
    check_layout -fPIE -pie -Wl,-z,max-page-size=0x10000
    check_layout -fPIE -pie -Wl,-z,noseparate-code
}

test_static_program() {
    build app -static 2>/dev/null || skip "there is no static libc"
    check_layout -static
}

test_layout_of_gold() {
    need_linker gold
    check_layout -fPIE -pie -fuse-ld=gold
}

test_layout_of_lld() {
    need_linker lld
    check_layout -fPIE -pie -fuse-ld=lld
    check_layout -fPIE -pie -fuse-ld=lld -Wl,-z,max-page-size=0x10000
}

test_layout_of_mold() {
    need_linker mold
    check_layout -fPIE -pie -fuse-ld=mold
}

test_several_code_segments() {
    echo '__attribute__((section("far"))) int far_away(void) { return 1; }' >far.c
    build app -no-pie far.c -Wl,--section-start=far=0x900000
    (($(maps app | wc -l) == 2)) || fail "expected two code segments"
    record app far_away main
    assert_equal "$(listed sym perf.data)" "far_away main"
}

test_two_copies_at_once() {
    usual_app
    {
        maps app && BASE=$((BASE + 0x100000)) maps app
        samples app outer && BASE=$((BASE + 0x100000)) samples app twin
    } | sym-recording perf.data
    assert_equal "$(listed sym perf.data)" "outer twin"
}

test_other_machines_and_byte_orders() {
    need clang ld.lld
    local target
    for target in i386-linux-gnu armv7-linux-gnueabihf thumbv7-linux-gnueabihf aarch64-linux-gnu \
        aarch64_be-linux-gnu powerpc-linux-gnu; do
        COMPILER=clang build app -g "--target=$target" -fuse-ld=lld -nostdlib -static -Wl,-e,main
        {
            maps app
            printf 'sample %x\n' $((0x$(addresses app outer) & ~1)) $((0x$(addresses app twin) & ~1))
        } | sym-recording perf.data
        assert_equal "$target $(listed sym perf.data)" "$target outer twin"
        [[ $(listed srcline perf.data) == work.c:*\ twin.c:* ]] || fail "$target: $(cat listing)"
    done
}

test_arm_code_is_stored_by_kind() {
    need clang ld.lld
    cat >mixed.s <<'END'
.syntax unified; .globl _start
.arm; .type _start, %function; _start: ldr r0, 1f; bx lr; 1: .word 7; .size _start, . - _start
.thumb; .type small, %function; small: nop; bx lr; .size small, . - small
END
    clang --target=armv7-linux-gnueabihf -fuse-ld=lld -nostdlib -static -Wl,--build-id mixed.s -o app
    { maps app && samples app _start && echo "sample $(addresses app small -1)"; } | sym-recording perf.data
    assert_equal "$(stored code 3- perf.data)" $'8 native _start\n4 data _start\n4 thumb small'
}

test_label_without_a_size_does_not_claim_stripped_functions() {
    cat >lib.c <<'END'
__asm__(".text; .globl marker; .type marker, %function; marker: nop");
static __attribute__((noinline)) int hidden(volatile int *at) { while (*at) --*at; return *at; }
int shown(volatile int *at) { return hidden(at) + 1; }
END
    cc -O1 -fno-toplevel-reorder -shared -fPIC -Wl,--build-id lib.c -o whole 2>/dev/null
    local how
    for how in --strip-all --discard-all; do
        strip "$how" whole -o app
        { maps app && echo "sample $(addresses whole hidden 4)" && samples whole shown; } |
            sym-recording perf.data
        assert_equal "$(listed sym perf.data)" "$(printf '0x%x' $((0x$(addresses whole hidden) - BASE))) shown"
        assert_equal "$(note listing unsymbolized)" 1
    done
}

test_bounds_are_the_same_without_the_index_of_eh_frame() {
    local flag
    for flag in --eh-frame-hdr --no-eh-frame-hdr; do
        build app -Wl,$flag 2>/dev/null || skip "the linker lacks $flag"
        { maps app && printf 'sample %s\n' "$(addresses app outer 3)"; } | sym-recording perf.data
        local start=$((0x$(addresses app outer) - $(bias app)))
        strip app
        assert_equal "$(listed sym perf.data)" "$(printf '0x%x' $start)"
    done
}

test_label_names_its_code_in_a_whole_symbol_table() {
    echo '__asm__(".text; by_hand: nop; nop; nop; nop");' >asm.c
    build app asm.c
    { maps app && echo "sample $(addresses app by_hand 2)"; } | sym-recording perf.data
    assert_equal "$(listed sym perf.data)" by_hand
}

# check_plt DISASSEMBLER COMPILER FLAG...: the stubs are where the calls go.
check_plt() {
    echo 'int one(void), two(void); int both(void) { int a = one(); return a * two(); }' >calls.c
    "${@:2}" -O1 -shared -fPIC -nostdlib -Wl,--build-id calls.c -o app
    {
        maps app
        "$1" -d app | awk '/<both>:/, /^$/' | grep -E '\s(call[lq]?|bl)\s' | grep -v pc_thunk |
            sed -E 's/.*\s(0x)?([0-9a-f]+) <.*/\2/' | while read -r target; do
            printf 'sample %x\nsample %x\n' $((0x$target + BASE)) $((0x$target + BASE + 4))
        done
    } | sym-recording perf.data
    assert_equal "$* $(listed sym perf.data)" "$* one@plt one@plt two@plt two@plt"
}

test_plt_of_bfd() {
    need_x86
    check_plt objdump cc
    check_plt objdump cc -Wl,-z,ibtplt,-z,now
    check_plt objdump cc -m32
}

test_plt_of_other_linkers() {
    local linker
    for linker in gold lld mold; do
        need_linker "$linker"
        check_plt objdump cc "-fuse-ld=$linker"
    done
}

test_plt_on_arm() {
    need clang ld.lld aarch64-linux-gnu-objdump arm-linux-gnueabihf-objdump
    local linker
    for linker in lld bfd; do
        check_plt aarch64-linux-gnu-objdump clang --target=aarch64-linux-gnu "-fuse-ld=$linker"
        check_plt arm-linux-gnueabihf-objdump clang --target=arm-linux-gnueabihf -marm "-fuse-ld=$linker"
    done
}

test_aliases_are_chosen_as_by_perf() {
    cat >alias.c <<'END'
#define ALIAS(name, target, ...) int name(void) __attribute__((alias(#target), __VA_ARGS__));
int __strong(void) { return 1; }
ALIAS(weaker_but_longer, __strong, weak)
static int local_and_long(void) { return 2; }
ALIAS(global, local_and_long, used)
int __under_and_long(void) { return 3; }
ALIAS(plain, __under_and_long, used)
int brief(void) { return 4; }
ALIAS(the_longest, brief, used)
END
    build app alias.c
    record app __strong global plain brief
    assert_equal "$(listed sym perf.data)" "__strong global plain the_longest"
}

test_namesakes_stay_apart() {
    usual_app
    record app namesake outer
    assert_equal "$(stored at 3,4 perf.data)" $'namesake work.c\nnamesake twin.c\nouter '
    # Also when only one of them was sampled, so that tables of several runs add up.
    { maps app && samples app namesake | tail -n 1; } | sym-recording perf.data
    assert_equal "$(stored at 3,4 perf.data)" "namesake twin.c"
}

test_mangled_names() {
    local names=(_ZN2ns4Grid4stepEi _ZNK2ns4Grid4stepEd _Z3maxIiET_S0_S0_
        _ZN4core3fmt5write17h0123456789abcdefE _RNvCs1234_5crate4work camlList__map_12) i
    for i in "${!names[@]}"; do
        echo "int f$i(void) __asm__(\"${names[i]}\"); int f$i(void) { return $i; }"
    done >mangled.c
    build app mangled.c
    record app "${names[@]}"
    assert_equal "$(stored at 3,4 perf.data | paste -sd '|')" \
        "ns::Grid::step int|ns::Grid::step double; const|max<int> |core::fmt::write |crate::work |List.map_12 "
    assert_equal "$(listed sym --no-demangle perf.data)" "${names[*]}"
    assert_equal "$(cat err)" ""
    pmu-sym -q perf.data -o run.pmu
    assert_fails 3 "cannot undo" pmu-agg --strict --no-demangle run.pmu
}

test_return_address_is_named_after_the_call() {
    usual_app
    local size
    size=$(readelf -sW app | awk '$8 == "outer" { print $3; exit }')
    { maps app && echo "sample $(addresses app twin) $(addresses app outer "$size")"; } | sym-recording perf.data
    assert_equal "$(listed callers perf.data)" outer
}

# The page of the file that holds .data, and the anonymous pages of .bss after it.
maps_of_data() {
    local offset address size
    read -r offset address size < <(readelf -lW "$1" | awk '$1 == "LOAD" && $7 == "RW" { print $2, $3, $5 }')
    size=$((((address & 4095) + size + 4095) & ~4095))
    address=$((BASE + (address & ~4095)))
    printf 'data %x %x %x %s %s\n' "$address" "$size" $((offset & ~4095)) "$PWD/$1" "$(build_id "$1")"
    printf 'data %x 2000 0 //anon\n' $((address + size))
}

test_variables() {
    usual_app
    {
        echo "kind data" && maps app && maps_of_data app
        echo "sample $(addresses app main) $(addresses app table 40)"
        echo "sample $(addresses app main) $(addresses app table 4095)"
    } | sym-recording perf.data
    assert_equal "$(stored data 3 perf.data)" $'table\ntable'
}

# Some byte of the first namesake has the whole inline chain.
check_lines() {
    local start
    start=$(addresses "$1" namesake | sed -n 1p)
    { maps app && for i in {0..63}; do printf 'sample %x\n' $((0x$start + i)); done; } | sym-recording perf.data
    stored at 5- "${@:2}" perf.data | sed 's|/[^ ]*/||g' >chains
    assert_has chains "innermost $(line_of innermost) middle $(line_of middle) namesake $(line_of namesake)"
}

test_lines_of_gcc() {
    need gcc
    local flags
    for flags in -gdwarf-{3,4,5} -gz -gz=zlib-gnu -gsplit-dwarf; do
        COMPILER=gcc build app -g "$flags"
        check_lines app
    done
}

test_lines_of_clang() {
    need clang
    local flags
    for flags in -gdwarf-4 -gdwarf-5 -ffunction-sections; do
        COMPILER=clang build app -g "$flags"
        check_lines app
    done
}

test_lines_with_wide_offsets() {
    need clang
    COMPILER=clang build app -g -gdwarf64 2>/dev/null || skip "clang cannot write 64-bit DWARF"
    check_lines app
}

test_lines_compressed_with_zstd() {
    usual_app
    objcopy --compress-debug-sections=zstd app 2>/dev/null || skip "objcopy lacks zstd"
    check_lines app
}

test_lines_of_discarded_code_are_not_taken_for_real() {
    {
        echo 'volatile int cell; void dead(void) {'
        for i in {1..1500}; do echo "cell = $i;"; done
        echo '}'
        echo 'int main(void) { cell = 1; cell = 2; cell = 3; return cell; }'
    } >dead.c
    cc -g -O1 -fPIE -pie -ffunction-sections -Wl,--gc-sections,--build-id dead.c -o app
    { maps app && for i in {0..24}; do echo "sample $(addresses app main "$i")"; done; } | sym-recording perf.data
    assert_equal "$(listed srcline perf.data | tr ' ' '\n' | uniq -c | xargs)" '25 dead.c:1503'
    assert_equal "$(listed sym perf.data | tr ' ' '\n' | sort -u)" main
}

test_inlined_calls_of_discarded_code_are_not_taken_for_real() {
    {
        echo 'volatile int cell;'
        echo 'static inline __attribute__((always_inline)) void spin(int by) {'
        echo '    for (int i = 0; i < cell; i++) cell += by;'
        echo '    if (__builtin_expect(cell == by, 0)) cell = cell * by + 3;'
        echo '}'
        echo 'static inline __attribute__((always_inline)) void step(int by) { cell = by; spin(by); }'
        echo 'void dead(void) {' && printf 'step(%d);\n' {1..200} && echo '}'
        echo 'int main(void) {' && printf 'cell += %d;\n' {1..200} && echo '}'
    } >dead.c
    cc -g -O2 -fPIE -pie -ffunction-sections -Wl,--gc-sections,--build-id dead.c -o app
    local main size
    main=0x$(addresses app main) size=$(readelf -sW app | awk '$8 == "main" { print $3 }')
    { maps app && for i in {0..99}; do printf 'sample %x\n' $((main + size * i / 100)); done; } | sym-recording perf.data
    pmu-agg -s inline_chain -f tsv perf.data >table 2>err
    assert_equal "$(cell table inline_chain)" main
}

split_debug() {
    cp app whole
    objcopy --only-keep-debug whole app.dbg
    strip app
}

test_debug_link() {
    usual_app
    split_debug
    objcopy --add-gnu-debuglink=app.dbg app
    check_lines whole
    mkdir .debug && mv app.dbg .debug
    check_lines whole
}

test_debug_link_without_build_id_is_checked_by_checksum() {
    build app -g -Wl,--build-id=none
    split_debug
    objcopy --add-gnu-debuglink=app.dbg app
    check_lines whole
    echo >>app.dbg
    assert_equal "$(stored at 3 perf.data | sort -u)" ""
}

test_copies_without_a_build_id_share_a_compressed_debug_file() {
    build app -g -gz -Wl,--build-id=none
    split_debug
    objcopy --add-gnu-debuglink=app.dbg app
    cp app copy
    { maps app - && samples whole outer; } | sym-recording app.data
    { maps copy - && samples whole outer; } | sym-recording copy.data
    assert_equal "$(stored at 3 app.data copy.data)" $'outer\nouter'
}

test_hot_stripped_code_is_warned_of() {
    usual_app
    split_debug
    { maps app && seq 300 | sed "s/.*/sample $(addresses whole outer)/"; } | sym-recording hot.data
    { maps app && samples whole outer; } | sym-recording cold.data
    pmu-agg --strict cold.data >out
    assert_fails 3 "100.00% of the samples): no names: $PWD/app has no symbols" \
        pmu-agg --strict hot.data cold.data
}

test_function_within_another_is_named_in_any_order() {
    cat >nest.s <<'END'
.text
.type whole, STT_FUNC; .type part, STT_FUNC
whole: .fill 16, 1, 0
part: .fill 16, 1, 0
.size part, 16
.fill 16, 1, 0
.size whole, 48
.section .note.GNU-stack, ""
END
    build app nest.s
    { maps app && for i in 0 16 32 20 4; do echo "sample $(addresses app whole "$i")"; done; } |
        sym-recording perf.data
    assert_equal "$(listed sym perf.data)" "whole part whole part whole"
}

test_debug_file_by_build_id() {
    usual_app
    split_debug
    local id
    id=$(build_id app)
    install -D app.dbg "symbols/.build-id/${id:0:2}/${id:2}.debug"
    check_lines whole --debug-dir symbols
    install -D app.dbg "home/.cache/debuginfod_client/$id/debuginfo"
    check_lines whole
    rm app
    assert_equal "$(listed sym perf.data | cut -d ' ' -f 1)" namesake
}

test_a_debug_file_names_an_archive_that_was_made_without_it() {
    usual_app
    record app main outer twin
    local expected
    expected=$(pmu-agg -s sym -F sym perf.data | grep -v '^#')
    split_debug
    pmu-sym perf.data -o app.pmu 2>err
    [[ $(pmu-agg -s sym -F sym app.pmu) != *outer* ]] || fail 'the archive has names'
    install -D app.dbg "home/.cache/debuginfod_client/$(build_id app)/debuginfo"
    assert_equal "$(pmu-agg -s sym -F sym app.pmu | grep -v '^#')" "$expected"
}

test_dwarf_shared_by_dwz() {
    need dwz
    usual_app
    cp app other
    dwz -m "$PWD/common.debug" app other
    check_lines app
}

test_names_equal_those_of_perf_report() {
    usual_app
    perf_record -- sh -c './app & ./app; wait'
    perf report --stdio -n --sort sym --dsos app -t $'\t' 2>/dev/null |
        awk -F '\t' '/^ *[0-9]/ { sub(/^\[.\] /, "", $3); sub(/ +$/, "", $3); sum[$3] += $2 }
                     END { for (name in sum) print sum[name], name }' | sort >expected
    assert_has expected namesake
    listed sym -d app perf.data | sed 's/ ([a-z]*\.c)//g' | tr ' ' '\n' | sort | uniq -c | sed 's/^ *//' | sort >actual
    assert_same actual expected
}

run_tests
