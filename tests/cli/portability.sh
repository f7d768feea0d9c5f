#!/usr/bin/env bash
# The build against other systems' headers and libraries, which are made up here from this one's.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"

# Prints 1 if the Makefile would use the Zydis in this folder, and else 0.
uses_zydis() {
    env -u WITH_ZYDIS make -s -C "$ROOT" BUILD="$PWD/build" CC=cc CFLAGS= CPPFLAGS="-I$PWD" \
        LDFLAGS="-L$PWD" "$PWD/build/settings"
    grep -o 'WITH_ZYDIS=.' build/settings | cut -d = -f 2
}

# zydis DECLARED DEFINED: a header and a library with one function each.
zydis() {
    mkdir -p Zydis
    echo "void $1(void);" >Zydis/Zydis.h
    echo "void $2(void) {}" | cc -shared -fPIC -x c - -o libZydis.so
}

# compiles COMPILER ARGUMENT...: with no optional library, in the folder of the sources.
compiles() {
    ! is_sanitized || skip 'it runs nothing that the sanitizers could check'
    env -C "$ROOT" "$1" -std=gnu11 -iquote . -D_GNU_SOURCE -DPMU_VERSION='""' \
        -DPMU_WITH_{ZYDIS,PFM,IPT,NCURSES,TRACEEVENT}=0 -Werror=implicit-function-declaration -fsyntax-only "${@:2}"
}

need_system_header() {
    [[ -e /usr/include/$1 ]] || skip "there is no /usr/include/$1"
}

test_an_optional_library_is_used_only_if_it_has_our_api() {
    need cc make
    zydis ZydisDecoderDecodeFull ZydisDecoderDecodeFull
    assert_equal "$(uses_zydis)" 1
    zydis ZydisDecoderDecodeBuffer ZydisDecoderDecodeBuffer # as in Zydis 3
    assert_equal "$(uses_zydis)" 0
    zydis ZydisDecoderDecodeFull ZydisDecoderDecodeBuffer
    assert_equal "$(uses_zydis)" 0
}

test_an_instruction_that_takes_zydis_is_decoded_or_names_it() {
    profile 'code f 62f5744858c2 c3' f
    agg --annotate -F insn p.pmu >out
    if pmu-agg --version | grep -q +Zydis; then
        assert_has out 'vaddph'
    else
        assert_equal "$(<out)" '(this build lacks Zydis) 62 f5 74 48 58 c2|retq'
    fi
}

test_demangle_h_may_lie_among_the_other_headers() {
    need cc
    need_system_header libiberty/demangle.h
    mkdir include
    ln -s /usr/include/* include
    rm include/libiberty
    ln -sf /usr/include/libiberty/* include
    compiles cc -nostdinc -isystem "$(cc -print-file-name=include)" -isystem "$PWD/include" \
        -isystem "/usr/include/$(cc -print-multiarch)" libtrace/symbols/demangle.c
}

test_nothing_needs_what_linux_5_added_to_its_header() {
    need cc
    need_system_header linux/perf_event.h
    local files newer='PERF_SAMPLE_(AUX|CGROUP|(DATA|CODE)_PAGE_SIZE|WEIGHT_(STRUCT|TYPE)|BRANCH_HW_INDEX)'
    newer+='|PERF_RECORD_(KSYMBOL|BPF_EVENT|CGROUP|TEXT_POKE|MISC_(FORK_EXEC|MMAP_BUILD_ID))'
    newer+='|PERF_FORMAT_LOST|ksymbol|bpf_event|text_poke|aux_sample_size|sig_data|config3'
    mkdir linux
    sed -E "s/\\b($newer|build_id)/absent_&/g" /usr/include/linux/perf_event.h >linux/perf_event.h
    mapfile -t files < <(cd "$ROOT" &&
        grep -rlE --include '*.c' "$newer|attr(\\.|->)build_id|\\.build_id = true" libtrace formats tools)
    ((${#files[@]} > 5)) || fail 'too few files'
    compiles cc -isystem "$PWD" "${files[@]}"
}

test_every_file_compiles_with_musl() {
    need cc musl-gcc
    local files
    mapfile -t files < <(cd "$ROOT" && find libtrace formats tools -name '*.c')
    compiles musl-gcc -idirafter /usr/include -idirafter "/usr/include/$(cc -print-multiarch)" "${files[@]}"
}

test_threads_get_room_for_libdw_with_musl() {
    need readelf
    assert_equal "$(readelf -lW "$BUILD/bin/pmu-sym" | awk '$1 == "GNU_STACK" { print $6 }')" 0x800000
}

run_tests
