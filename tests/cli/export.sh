#!/bin/bash
# The exports, and text against the recording that it came from, with other tools as oracles.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

build_program() {
    need cc
    [[ -x $SHARED/sweep ]] || cc -O1 -g -fno-omit-frame-pointer "$PROGRAMS/sweep.c" -o "$SHARED/sweep"
}

# record NAME OPTION...: makes $SHARED/NAME.data once.
record() {
    need perf
    build_program
    [[ -f $SHARED/$1.data ]] && return
    perf record -q -N -e cpu-clock:u "${@:2}" -o new.data "$SHARED/sweep" || skip 'perf cannot record here'
    mv new.data "$SHARED/$1.data"
}

rows() {
    pmu-cat -f tsv -F "$@" | grep -v '^#'
}

# Names in the system's libraries depend on which of their aliases a tool prefers.
without_library_names() {
    sed -E "\\,\\($SHARED/sweep\\)\$,! s/ [^ ]+ (\\([^ ]*\\))\$/ \\1/"
}

test_script_equals_perfs() {
    record flat --sample-cpu
    record chains -g --user-callchains
    [[ $(perf version) == *' 6.1'[.]* ]] || skip 'the layout is that of perf 6.1'
    local name
    for name in flat chains; do
        perf script -i "$SHARED/$name.data" | without_library_names >expected
        pmu-cat -f script "$SHARED/$name.data" | without_library_names >actual
        assert_has actual ' solve+0x'
        assert_same actual expected
    done
}

test_any_fields_give_the_recordings_samples() {
    record flat --sample-cpu
    record chains -g --user-callchains
    local name choice
    for name in flat chains; do
        for choice in +pid,+misc:comm,pid,tid,period +srcline:tid,period comm,tid,event,ip:comm,tid,event \
            tid,period,ip,sym:tid,period pid,tid,ip,dso:pid,tid,dso comm,time,ip:comm +insn,+insnlen:period,dso; do
            perf script -i "$SHARED/$name.data" -F "${choice%:*}" >text 2>/dev/null
            assert_equal "$(rows "${choice#*:}" text)" "$(rows "${choice#*:}" "$SHARED/$name.data")"
        done
    done
}

test_text_with_mappings_has_the_recordings_places() {
    record flat --sample-cpu
    record chains -g --user-callchains
    local name
    for name in flat chains; do
        perf script -i "$SHARED/$name.data" --show-mmap-events --show-task-events >text
        assert_equal "$(rows pid,tid,dso,addr,ip text)" "$(rows pid,tid,dso,addr,ip "$SHARED/$name.data")"
    done
}

two_processes() {
    cat <<'END'
    1 PERF_RECORD_MMAP2 1/1: [0x7f0000002000(0x1000) @ 0x1000 fe:00 1 1]: r-xp /opt/app
    2 PERF_RECORD_MMAP2 2/2: [0x7e0000005000(0x1000) @ 0x1000 fe:00 1 1]: r-xp /opt/app
    1      7f0000002210 0x7f0000002130/0x7f0000002200/PN/-/-/7/COND/SPEC_WRONG_PATH  0x0/0x0/-/-/-/0/
    2      7e0000005210 0x7e0000005130/0xffffffff81000000/M/X/A/65535/FAULT_DATA
    2      7e0000005210
    1      7f0000002210 0x7f0000002130/0x7f0000002200/P/-/-/7/IND_CALL
END
}

test_brstack_reads_back() {
    two_processes >in
    pmu-cat -f brstack in >once
    assert_has once ' 0x7f0000002130/0x7f0000002200/PN/-/-/7/COND/SPEC_WRONG_PATH  0x0/0x0/-/-/-/0/ '
    assert_has once ' 0x7e0000005130/0xffffffff81000000/M/X/A/65535/FAULT_DATA '
    assert_equal "$(rows dso,addr,ip,brstack once)" "$(rows dso,addr,ip,brstack in)"
}

test_brstack_keeps_the_kernel_and_its_modules() {
    cat >in <<'END'
PERF_RECORD_MMAP -1/0: [0xffffffff81000000(0x1000000) @ 0xffffffff81000000]: x [kernel.kallsyms]_text
PERF_RECORD_MMAP -1/0: [0xffffffffc0000000(0x8000) @ 0]: x /lib/modules/snd-hda.ko
PERF_RECORD_MMAP -1/0: [0xffffffffc0008000(0x80) @ 0]: x bpf_prog_1
 ffffffff81000100 0xffffffff81000040/0xffffffff81000100/P/-/-/1/ 0xffffffffc0000010/0xffffffff81000000/P/-/-/2/
 ffffffffc0007000 0xffffffff81800000/0xffffffffc0007000/P/-/-/3/ 0xffffffffc0008010/0xffffffff81000020/P/-/-/4/
END
    pmu-cat -f brstack in >out 2>err
    assert_has out '-1/0: [0xffffffff81000000(0x801000) @ 0xffffffff81000000 00:00 0 0]: r-xp [kernel.kallsyms]_text'
    pmu-lbr --edges -F dso,to_dso out >edges 2>err
    assert_equal "$(cell edges dso | sort | xargs)" '[kernel.kallsyms] [kernel.kallsyms] [snd_hda] bpf_prog_1'
    assert_equal "$(pmu-cat out | second-reader rows | grep ^MODS | cut -f 2-)" \
        "$(pmu-cat in | second-reader rows | grep ^MODS | cut -f 2-)"
}

test_only_counts_without_samples_are_warned_of() {
    assert_fails 3 'counts are left out' pmu-cat --strict -f script "$TESTDATA/demo/counted.pmu"
    pmu-rec -q -e cpu-clock:u -o run.pmu true 2>/dev/null || skip 'pmu-rec cannot record here'
    pmu-cat -f script run.pmu >out 2>err
    assert_lacks err 'counts are left out'
}

test_brstack_refuses_what_it_cannot_write() {
    echo 'app 7 1.0: cycles: 4000 f (/a)' >in
    assert_fails 1 'no sample has a branch stack' pmu-cat -f brstack in
    echo 'f+0x4/g+0x0/P/-/-/1 ' >in
    assert_fails 1 'needs addresses' pmu-cat -f brstack in
}

# The stacks are simulated: the program's call of solve, in two processes at different bases.
test_llvm_profgen_counts_the_same_branches() {
    local profgen call target text base
    profgen=$(compgen -c llvm-profgen | sed -n 1p) || skip 'llvm-profgen is not installed'
    need objdump readelf
    [[ $(uname -m) == x86_64 ]] || skip 'the call is looked for in x86 code'
    build_program
    read -r call target < <(objdump -d --no-show-raw-insn "$SHARED/sweep" |
        awk '/call.*<solve/ { print $1, $3 }' | tr -d :)
    text=$(readelf -lW "$SHARED/sweep" | awk '$1 == "LOAD" && / E / { print $2 }')
    for base in $((0x555500000000)) $((0x566600000000)); do
        printf '%5d PERF_RECORD_MMAP2 %d/%d: [%#x(0x1000) @ %#x fe:00 1 1]: r-xp %s\n' \
            $((base >> 32)) $((base >> 32)) $((base >> 32)) $((base + text)) $((text)) "$SHARED/sweep"
        printf '%5d  %16x\n' $((base >> 32)) $((base + 0x$target))
    done >in
    for base in $((0x555500000000)) $((0x566600000000)) $((0x555500000000)); do
        printf '%5d  %16x %#x/%#x/P/-/-/1/ \n' $((base >> 32)) $((base + 0x$target)) \
            $((base + 0x$call)) $((base + 0x$target))
    done >>in
    pmu-cat -f brstack in >exported 2>err
    "$profgen" --binary "$SHARED/sweep" --perfscript exported --skip-symbolization --use-offset=0 \
        --output profile 2>err
    assert_has profile "$call->$target:3"
}

test_go_pprof_has_the_same_totals() {
    need go
    printf '%s\n' 'app 7 1.0: 30 cycles:' $'\t1150 step (inlined)' $'\t1150 solve (/a)' $'\t1200 main (/a)' '' \
        'app 7 1.1: 12 cycles:' $'\t1210 main (/a)' '' 'app 8 1.2: 5 faults:' $'\t1210 main (/a)' >in
    pmu-cat -f pprof in in -o out.pb.gz
    go tool pprof -top out.pb.gz >top 2>err
    assert_has top 'of 84 total'
    assert_equal "$(awk '$6 == "step" || $6 == "main" { print $6, $1, $4 }' top)" $'step 60 60\nmain 24 84'
    go tool pprof -top -sample_index 'samples(faults)' out.pb.gz >top 2>err
    assert_has top 'of 2 total'
    { echo 'app 7 0.9: 1 cycles: 7f10 memcpy (/lib/libc.so.6)' && cat in; } | pmu-cat -o out.pb.gz
    go tool pprof -top out.pb.gz >top 2>err
    assert_has top 'File: a'
}

test_pprof_names_functions_as_reports_do() {
    printf 'node 7 1.0: 1 cycles: 1150 %s a.js:1 (/tmp/perf-7.map)\n' 'JS:~f' 'JS:*f' >in
    pmu-cat -f pprof in | gunzip >profile
    assert_equal "$(grep -ao 'JS:.*a.js:1' profile)" 'JS:f a.js:1'
}

run_tests
