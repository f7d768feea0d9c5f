#!/bin/bash
# Whether a file is the one that ran: programs, the kernel and its modules, the vDSO and JITs.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/symbols.sh
. "$ROOT/tests/support/symbols.sh"

assert_unnamed() {
    [[ $(listed sym "$@") == 0x* ]] || fail "it was named: $(cat listing)"
}

test_rebuilt_binary_is_refused_by_build_id() {
    usual_app
    record app outer
    local id
    id=$(build_id app)
    build app -O0
    assert_unnamed perf.data
    assert_has err "app (build id $id; 100.00% of the samples): no names: refused $PWD/app"
    assert_unnamed --exe app perf.data
    run pmu-sym --strict perf.data
    assert_status 3
}

test_deleted_binary_is_reported_with_its_share() {
    usual_app
    { maps app && samples app outer twin main && echo "sample 10"; } | sym-recording perf.data
    local id
    id=$(build_id app)
    mv app moved
    assert_unnamed perf.data
    assert_has err "app (build id $id; 75.00% of the samples): no names: "
    assert_has err '/app: No such file'
    assert_equal "$(note listing unsymbolized)" 4
    # The archive remembers.
    pmu-sym -q perf.data 2>/dev/null | pmu-cat -f tsv 2>err >/dev/null
    assert_has err "$id"

    assert_equal "$(listed sym --exe moved perf.data)" "outer twin main 0x10"
    install -D moved "root/$PWD/app"
    assert_equal "$(listed sym --symfs root perf.data)" "outer twin main 0x10"
    install -D moved "home/.debug/.build-id/${id:0:2}/${id:2}/elf"
    assert_equal "$(listed sym perf.data)" "outer twin main 0x10"
    assert_equal "$(cat err)" ""
}

# record_by_inode HOST INODE GENERATION
record_by_inode() {
    { echo "host $1" && maps app - "$(printf %x "$2")" "$(printf %x "$3")" && samples app outer; } |
        sym-recording perf.data
}

test_file_without_proof_is_used_with_a_warning() {
    usual_app
    record_by_inode elsewhere 1 1
    assert_equal "$(listed sym perf.data)" outer
    assert_has err "is used unchecked"
    record_by_inode "$(uname -n)" 1 1
    assert_equal "$(listed sym --exe ./app perf.data)" outer
    assert_has err "./app is used unchecked"
}

test_file_that_does_not_fit_the_mapping_is_refused() {
    usual_app
    record_by_inode elsewhere 1 1
    build app -no-pie
    assert_unnamed perf.data
    assert_has err "does not fit the recorded mapping"
}

test_file_for_another_machine_is_refused() {
    need_x86
    usual_app
    { echo "arch aarch64" && maps app - && samples app outer; } | sym-recording perf.data
    assert_unnamed --exe app perf.data
    assert_has err "for another kind of machine"
}

test_library_of_this_system_is_not_taken_for_that_of_another() {
    local libc release
    libc=$(realpath "$(cc -print-file-name=libc.so.6)")
    [[ $libc == /usr/lib* || $libc == /lib* ]] || skip "libc is not in the system's folders"
    cp "$libc" libc
    for release in "$(uname -r)" other; do
        {
            echo "arch $(uname -m)" && echo "host elsewhere" && echo "release $release"
            maps libc - | sed "s|$PWD/libc|$libc|"
            printf 'sample %x\n' $((BASE + 0x$(nm -D libc | awk '$3 ~ /^abort@/ { print $1 }')))
        } | sym-recording "$release.data"
    done
    assert_unnamed other.data
    assert_has err "refused $libc: it is part of this system"
    assert_equal "$(listed sym --symfs / other.data)" abort
    assert_equal "$(listed sym "$(uname -r).data")" abort
    assert_has err "is used unchecked"
}

test_split_and_whole_mappings_fit() {
    echo '__asm__(".text; .fill 8192, 1, 0");' >padding.c
    build app -fPIE -pie padding.c
    local start size offset rest
    read -r _ start size offset rest < <(maps app -)
    {
        echo "map $start 1000 $offset $rest"
        printf 'map %x %x %x %s\n' $((0x$start + 4096)) $((0x$size - 4096)) $((0x$offset + 4096)) "$rest"
        samples app outer _start
    } | sym-recording split.data
    { printf 'map %x %x 0 %s\n' "$BASE" $((0x$offset + 0x$size)) "$rest" && samples app outer _start; } |
        sym-recording whole.data
    assert_equal "$(listed sym split.data whole.data)" "outer _start outer _start"
}

test_real_rebuild_after_a_recording_without_build_ids() {
    build app -Wl,--build-id=none
    perf_record -- ./app
    assert_has <(listed sym -d app perf.data) namesake
    assert_lacks err "app ("
    build app -O0 -Wl,--build-id=none
    assert_unnamed -d app perf.data
    assert_has err refused
}

test_odd_files_at_the_recorded_path() {
    usual_app
    record app outer
    head -c 2000 "$SHARED/app" >app
    assert_unnamed perf.data
    assert_has err "cut short"
    echo text >app
    assert_unnamed perf.data
    assert_has err "not an ELF file"
    rm app && mkfifo app
    assert_unnamed perf.data
    assert_has err "not a regular file"
}

test_wrong_options() {
    usual_app
    record app outer
    assert_fails 2 "names, lines, code and all" pmu-sym --embed most perf.data
    assert_fails 1 "--exe absent: No such file" pmu-sym --exe absent perf.data
    assert_fails 1 "not an ELF file" pmu-sym --vmlinux perf.data perf.data
    assert_fails 2 "hexadecimal" pmu-sym --exe app@here perf.data
    assert_fails 1 "--symfs app: not a folder" pmu-sym --symfs app perf.data
    echo "0000000000000000 T _text" >hidden
    assert_fails 1 "kptr_restrict" pmu-sym --kallsyms hidden perf.data
    cp /bin/sh other
    listed sym --exe other perf.data >/dev/null
    assert_has err "--exe other was not used"
}

# kernel_map TEXT [ID]
kernel_map() {
    echo "map $1 4000000 $1 [kernel.kallsyms]_text ${2:-}"
}

write_kallsyms() {
    printf '%s\n' "ffffffff81000000 T _text" "ffffffff81000100 t __do_sys_read" \
        "ffffffff81000100 T __x64_sys_read" "ffffffff81000200 t helper" "ffffffff81000300 t helper" \
        "ffffffff81000400 T _etext" $'ffffffffc0000000 t nat_in\t[nf_nat]' \
        $'ffffffffc0000080 t nat_out\t[nf_nat]' >kallsyms
}

test_kallsyms_with_a_slide() {
    write_kallsyms
    { kernel_map ffffffff9a000000 && printf 'sample ffffffff9a000%s\n' 110 210 310; } | sym-recording perf.data
    assert_equal "$(stored at 3,4 --kallsyms <(cat kallsyms) perf.data)" $'__x64_sys_read \nhelper 0x200@59c2be09\nhelper 0x300@59c2be09'
    assert_has err "is used unchecked: a kallsyms file has no build id"
    local names='__x64_sys_read helper (0x200@59c2be09) helper (0x300@59c2be09)'
    assert_equal "$(listed sym --kallsyms <(sed 's/$/\r/' kallsyms) perf.data)" "$names"
    assert_equal "$(listed sym --kallsyms <(tr '\n' '\r' <kallsyms) perf.data)" "$names"
}

test_kallsyms_of_any_width_and_with_rubbish() {
    printf '%s\n' "c1000000 T _text" "c1000100 t abcd" "c1000200 T long_enough_name " "c1000280 Tx y" \
        "00000000c10002zz T rubbish" "c1000300 T _etext" >kallsyms
    { kernel_map ffffffff81000000 && printf 'sample ffffffff81000%s\n' 110 2ff; } | sym-recording perf.data
    assert_equal "$(listed sym --kallsyms kallsyms perf.data)" "abcd long_enough_name"
}

test_a_long_kallsyms_with_strays_at_both_ends() {
    awk 'BEGIN {
        print "0000000000001000 D per_cpu"; print "ffffffff81000000 T _text"
        for (i = 1; i < 9000; i++) printf "ffffffff81%06x t function_%d\n", i * 16, i
        printf "ffffffff90000000 t function_7"
    }' >kallsyms
    {
        kernel_map ffffffff81000000
        for i in {1..8999}; do printf 'sample ffffffff81%06x\n' $((i * 16 + 15)); done
    } | sym-recording perf.data
    assert_equal "$(listed sym --kallsyms kallsyms perf.data)" "$(echo function_{1..8999})"
    assert_equal "$(stored at 3,4 --kallsyms kallsyms perf.data | grep @ | cut -d ' ' -f 1)" function_7
}

test_kallsyms_from_the_cache_of_perf() {
    write_kallsyms
    install -D kallsyms "home/.debug/[kernel.kallsyms]/0123456789abcdef/kallsyms"
    { kernel_map ffffffff9a000000 0123456789abcdef && echo "sample ffffffff9a000110"; } | sym-recording perf.data
    assert_equal "$(listed sym perf.data)" __x64_sys_read
    assert_equal "$(cat err)" ""
}

test_kernel_module_only_where_it_has_not_moved() {
    write_kallsyms
    local page
    for page in c0000 c0004; do
        {
            kernel_map ffffffff81000000
            echo "map ffffffff${page}000 2000 0 /lib/modules/nf-nat.ko" && echo "sample ffffffff${page}090"
        } | sym-recording "$page.data"
    done
    assert_equal "$(listed sym --kallsyms kallsyms c0000.data)" nat_out
    assert_unnamed --kallsyms kallsyms c0004.data
    assert_has err "at another address"
}

test_kernel_module_from_its_file() {
    cc -O1 -c "$PROGRAMS/sym/work.c" -o work.o
    ld -r --build-id work.o -o work.ko
    {
        echo "map ffffffffc0004000 2000 0 $PWD/work.ko $(build_id work.ko)"
        printf 'sample ffffffffc0004%03x\n' $((0x$(nm work.ko | awk '$3 == "outer" { print $1 }')))
    } | sym-recording perf.data
    assert_equal "$(listed sym perf.data)" outer
}

test_vmlinux_with_a_slide() {
    need_x86
    build vmlinux -g -fno-pie -mcmodel=kernel -no-pie -nostdlib -static \
        -Wl,-e,main,-Ttext=0xffffffff81000000 \
        -Wl,--defsym=_text=0xffffffff81000000
    local id
    for id in "$(build_id vmlinux)" 0123456789abcdef; do
        { kernel_map ffffffff83000000 "$id" && echo "sample $(addresses vmlinux outer 0x2000000)"; } |
            sym-recording "$id.data"
    done
    id=$(build_id vmlinux)
    assert_equal "$(stored at 2,3 --vmlinux vmlinux "$id.data")" "0x$(addresses vmlinux outer) outer"
    assert_equal "$(stored code 5 --debug-dir . "$id.data")" outer
    assert_unnamed --vmlinux vmlinux 0123456789abcdef.data
    assert_has err refused
}

test_live_kallsyms_only_for_this_kernel() {
    local text schedule
    text=$(awk '$3 == "_text" { print $1; exit }' /proc/kallsyms)
    schedule=$(awk '$3 == "schedule" { print $1; exit }' /proc/kallsyms)
    [[ $text == f* ]] || skip "the kernel hides its addresses"
    local start
    start=$(printf %x $((0x$text + 0x200000)))
    { kernel_map "$start" 0123456789abcdef && echo "sample $schedule"; } | sym-recording foreign.data
    assert_unnamed foreign.data
    assert_has err "not the kernel that runs here"
    { kernel_map "$text" && echo "sample $schedule"; } | sym-recording foreign.data
    assert_unnamed foreign.data
    assert_has err "nothing shows that it is the kernel that runs here"
    {
        echo "host $(uname -n)" && echo "release $(uname -r)" && kernel_map "$start"
        printf 'sample %x\n' $((0x$schedule + 0x200000))
    } | sym-recording rebooted.data
    assert_equal "$(listed sym rebooted.data)" schedule
    assert_has err "another boot"
    printf '%s\n' "host $(uname -n)" "release $(uname -r)" guest \
        "map $text 4000000 $text [guest.kernel.kallsyms]_text" "sample $schedule" | sym-recording guest.data
    assert_unnamed guest.data
    assert_has err "nothing shows that it is the kernel that runs here"
}

test_bpf_program() {
    printf '%s\n' "map ffffffffc0100000 100 0 bpf_prog_0123_filter" "sample ffffffffc0100010" | sym-recording perf.data
    assert_equal "$(listed sym perf.data)" bpf_prog_0123_filter
}

test_vdso() {
    need_x86
    local host
    for host in "$(uname -n)" elsewhere; do
        {
            echo "host $host" && echo "release $(uname -r)" && echo "map 7fff00000000 2000 0 [vdso]"
            for ((i = 0; i < 0x2000; i += 4)); do printf 'sample %x\n' $((0x7fff00000000 + i)); done
        } | sym-recording "$host.data"
    done
    assert_has <(stored code 5 --embed all "$(uname -n).data") clock_gettime
    assert_has err "only the host name and the kernel release tie it to the run"
    assert_equal "$(stored symbol 2 elsewhere.data)" ""
    assert_has err "nothing shows that it is this host's vDSO"
}

test_jit_map_that_is_written_last_and_then_removed() {
    need_x86
    cc -O1 "$PROGRAMS/sym/jit.c" -o jit
    pmu-rec -e cpu-clock:u -- true >/dev/null 2>&1 || skip "cannot record here"
    pmu-rec -e cpu-clock:u -F 1000 --call-graph dwarf -o run.pmu -- ./jit >map-path
    rm "$(cat map-path)"
    run pmu-agg -f folded run.pmu
    assert_has out "main;spin"
    assert_has <(listed callers -S spin run.pmu) "main;"
}

test_callers_in_memory_that_is_not_executable_are_not_code() {
    usual_app
    {
        maps app
        echo "data 7f0000000000 4000 0 //anon"
        echo "data 7f0000004000 4000 0 [heap]"
        echo "data 7f0000008000 4000 0 /gone/table.bin"
        echo "sample $(addresses app outer) 7f0000000010 7f0000004010 7f0000008010"
    } | sym-recording perf.data
    pmu-sym -q --strict perf.data -o run.pmu
    assert_equal "$(pmu-agg -f folded -s dso run.pmu 2>err)" '[truncated];app 1'
}

run_tests
