#!/bin/bash
# Names from a JIT's map: right for the time of the sample, or absent.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
. "$ROOT/tests/support/recording.sh"
# shellcheck source=tests/support/symbols.sh
. "$ROOT/tests/support/symbols.sh"

# finished_map LINE...
finished_map() {
    mkdir -p root/tmp
    printf '%s\n' "$@" >root/tmp/perf-7.map
}

# in_jit SAMPLE...: writes perf.data.
in_jit() {
    { echo "map 1000 4000 0 //anon" && printf 'sample %s\n' "$@"; } | sym-recording perf.data
}

test_lines_of_a_map() {
    finished_map "0x1040 0x20 LazyCompile:*f a.js:1" rubbish "1000 40 Lcom/Main;::run (int)" "2000 2000 large"
    in_jit 1010 1050 1070 3fff
    assert_equal "$(listed sym --symfs root perf.data)" 'Lcom/Main;::run (int) LazyCompile:*f a.js:1 0x1070 large'
    rm root/tmp/perf-7.map
    assert_equal "$(listed sym --symfs root perf.data)" '0x1010 0x1050 0x1070 0x3fff'
    assert_has err "perf-7.map: No such file"
}

test_the_later_line_of_a_finished_map_wins() {
    finished_map "1000 40 first" "1020 40 second" "2000 40 same" "2000 40 same" "3000 1000 large" "3000 10 small"
    in_jit 1010 1050 2010 3010
    assert_equal "$(listed sym --symfs root perf.data)" 'first second same large'
    assert_lacks err "several names"
    in_jit 1030 3008 '1010 1031 3011'
    assert_equal "$(listed sym --symfs root perf.data)" 'second small first'
    assert_equal "$(listed callers --symfs root -S first perf.data)" 'second;large'
    # The names and the doubt are stored, whatever becomes of the map.
    pmu-sym -q --symfs root perf.data -o run.pmu 2>/dev/null
    finished_map "1000 40 first"
    assert_equal "$(listed sym --symfs root run.pmu)" 'second small first'
    assert_has err "'first' and 'second' at 0x1030"
}

# names_after_change COMMAND: it is run once the map has been read, and before the last samples are.
names_after_change() {
    local i samples=()
    finished_map "1000 40 first$(printf %0100d 0)" "3000 40 padding$(printf %05000d 0)"
    for ((i = 0; i < 20000; i++)); do samples+=(1000); done
    in_jit "${samples[@]}" 2000 1001
    pmu-cat --symfs root -f tsv -F sym perf.data 2>err | {
        read -r
        { eval "$1" <root/tmp/perf-7.map && echo '2000 40 second'; } >changed
        mv changed root/tmp/perf-7.map
        grep -v '^#' | uniq | sed 's/0*$//' | xargs
    }
}

test_a_growing_map_is_read_on_unless_it_is_written_anew() {
    assert_equal "$(names_after_change 'sed s/first/wrong/')" 'first second first'
    assert_has <(names_after_change 'sed s/first/rewritten/') 'second rewritten'
}

test_a_half_written_line_names_nothing_while_the_recording_may_go_on() {
    finished_map "1000 40 whole"
    printf '1040 40 hal' >>root/tmp/perf-7.map
    printf '%s\n' "host $(uname -n)" "map 1000 4000 0 //anon" "sample 1010" "sample 1050" |
        sym-recording perf.data
    assert_equal "$(listed sym --symfs root < <(cat perf.data))" 'whole 0x1050'
    assert_equal "$(listed sym --symfs root perf.data)" 'whole hal'
}

test_functions_of_two_processes_and_runs_go_by_name() {
    mkdir -p root/tmp
    local address
    for address in 1000 2800; do
        printf '%s\n' "$address 40 int A.hot()" "3000 40 int A.hot()" \
            "3800 40 void A\$\$Lambda\$1/0x00007f00000$address.run()" >root/tmp/perf-7.map
        in_jit "$address" 3000 3800
        pmu-sym -q --symfs root perf.data -o "$address.pmu" 2>err
    done
    pmu-agg -s dso,sym -f tsv 1000.pmu 2800.pmu 2>err | sed '1d; /^#/d' | cut -f 1,2,4 >table
    # shellcheck disable=SC2016 # Java's dollars
    assert_equal "$(cat table)" $'[JIT]\tint A.hot()\t4\n[JIT]\t''void A$$Lambda$1.run()'$'\t2'
}

test_the_map_names_code_in_a_file_that_is_not_elf() {
    finished_map "1100 40 precompiled"
    mkdir root/lib && echo MZ.... >root/lib/app.dll
    printf '%s\n' "map 1000 1000 3000 /lib/app.dll" "sample 1110" "sample 1200" | sym-recording perf.data
    assert_equal "$(listed sym --symfs root perf.data)" 'precompiled 0x3200'
    assert_equal "$(listed dso --symfs root perf.data)" 'app.dll app.dll'
}

# ---- jitdump ----

# numbers BYTES NUMBER...: little-endian, as escapes for printf.
numbers() {
    local number i
    for number in "${@:2}"; do
        for ((i = 0; i < $1; i++)); do printf '\\x%02x' $((number >> 8 * i & 255)); done
    done
}

# dump_record KIND TIME BODY
dump_record() {
    printf '%b' "$(numbers 4 "$1" $((16 + $(printf '%b' "$3" | wc -c))))$(numbers 8 "$2")$3" >>jit-7.dump
}

# dump_header [MARK]
dump_header() {
    printf '%b' "$(numbers 4 0x4a695444 1 40 62 "${1:-0}" 7)$(numbers 8 0 0)" >jit-7.dump
}

# dump_code TIME ADDRESS NAME CODE: the time is also the function's number.
dump_code() {
    dump_record 0 "$1" "$(numbers 8 7 "$2" "$2" "$(printf '%b' "$4" | wc -c)" "$1")$3\\x00$4"
}

# dump_lines ADDRESS PATH LINE_ADDRESS:LINE...
dump_lines() {
    local pair body
    body=$(numbers 8 "$1" $(($# - 2)))
    for pair in "${@:3}"; do body+="$(numbers 8 "${pair%:*}")$(numbers 4 "${pair#*:}" 0)$2\\x00"; done
    dump_record 2 1 "$body"
}

# in_dump CLOCK TIME:ADDRESS...: writes perf.data.
in_dump() {
    local pair
    {
        printf '%s\n' "host $(uname -n)" "$1" "map 1000 4000 0 //anon" "map 9000 1000 0 $PWD/jit-7.dump"
        for pair in "${@:2}"; do printf 'time %x\nsample %s\n' "${pair%:*}" "${pair#*:}"; done
    } | sym-recording perf.data
}

test_a_dump_gives_the_name_line_and_code_of_the_time() {
    dump_header
    dump_lines 0x1000 /a.js 0x1000:3 0x1001:4
    dump_code 100 0x1000 first '\x90\x90\xc3'
    dump_lines 0x1001 /b.js 0x1001:9
    dump_code 200 0x1001 second '\xcc\xc3'
    dump_code 300 0x1000 first '\xf4\xf4'
    dump_record 1 400 "$(numbers 8 7 0x2000 0x1001 0x2000 2 200)"
    in_dump 'clock 1' 150:1000 160:1001 250:1001 350:1001 450:2000
    pmu-sym -q perf.data -o run.pmu 2>err
    assert_equal "$(pmu-agg -s sym -f tsv perf.data 2>err | cell /dev/stdin 'samples(cycles)' sym=second)" 2
    rm jit-7.dump
    assert_equal "$(listed sym run.pmu)" 'first first second first second'
    assert_equal "$(listed srcline run.pmu)" 'a.js:3 a.js:4 b.js:9  b.js:9'
    pmu-agg --annotate -f tsv run.pmu >table 2>err
    assert_equal "$(cell table insn addr=0x1001 | sort | xargs)" 'hlt int3 nop'
}

test_the_tiers_of_a_function_add_up_and_keep_their_code() {
    local name at=0 samples=()
    dump_header
    dump_code 50 0x2000 'JS:^f a.js:1' '\xf4'
    dump_code 100 0x2000 'JS:*f a.js:1' '\xcc'
    for name in 'JS:~f' 'JS:+f' "JS:*'f" JS:f 'LazyCompile:*f' 'Function:^f' 'JS:*g' Function::f; do
        dump_code $((101 + at)) $((0x1000 + at)) "$name a.js:1" '\x90'
        samples+=("150:100$((at++))")
    done
    in_dump 'clock 1' 60:2000 150:2000 "${samples[@]}"
    pmu-agg -s sym --fields sym,samples -f tsv perf.data 2>err | sed '1d; /^#/d' | LC_ALL=C sort >table
    assert_equal "$(xargs <table)" 'Function::f a.js:1 1 JS:f a.js:1 8 JS:g a.js:1 1'
    pmu-agg --annotate -S 'JS:f a.js:1' -f tsv perf.data >table 2>err
    assert_equal "$(cell table insn 'sym=JS:^f a.js:1') $(cell table insn 'sym=JS:*f a.js:1')" 'hlt int3'
    assert_equal "$(listed sym -S 'JS:^f a.js:1' perf.data)" 'JS:^f a.js:1'
    assert_equal "$(listed sym --focus ^JS:g perf.data)" 'JS:*g a.js:1'
}

# The first name is overwritten once it has been read, so reading it again would show. It is long,
# so that the pipe fills and holds the tool back before the last samples.
test_a_growing_dump_is_read_on_from_its_last_whole_record() {
    dump_header
    dump_code 100 0x1000 "first$(printf %0100d 0)" '\x90\xc3'
    dump_code 200 0x2000 second '\x90\xc3'
    mv jit-7.dump whole
    head -c -10 whole >jit-7.dump
    local i samples=()
    for ((i = 0; i < 20000; i++)); do samples+=(150:1000); done
    in_dump 'clock 1' "${samples[@]}" 250:2000 250:1001
    pmu-cat -f tsv -F sym perf.data 2>err | {
        read -r
        LC_ALL=C sed s/first/wrong/ whole 1<>jit-7.dump
        grep -v '^#' | uniq | sed 's/0*$//' >names
    }
    assert_equal "$(xargs <names)" 'first second first'
}

test_a_dump_on_another_clock_goes_by_order_and_says_so() {
    dump_header
    dump_code 100 0x1000 first '\x90\xc3'
    dump_code 200 0x1000 second '\x90\xc3'
    in_dump 'clock 0' 150:1000
    assert_equal "$(listed sym perf.data)" second
    assert_has err "jit-7.dump gives several names"
}

test_the_dump_of_a_later_process_names_nothing() {
    dump_header
    dump_code 9000000000 0x1000 later '\x90\xc3'
    in_dump 'clock 1' 150:1000
    assert_equal "$(listed sym perf.data)" 0x1000
}

test_the_lines_of_v8_are_put_right() {
    local freed='\x11\x12\x04\x00\x00\x00\x00\x00\x01\x02\x03\x04\x05\x06\x07\x08'
    dump_header 0xdeadbeef
    dump_lines 0x1000 "${freed}es/a.js" 0x1040:3 0x1041:4
    dump_code 100 0x1000 'JS:*own /the/longs/sources/a.js:1:5' '\x90\xc3'
    dump_lines 0x2000 "${freed}es/b.js" 0x2040:3
    dump_code 100 0x2000 'JS:*other /the/longs/sources/a.js:7:5' '\x90\xc3'
    in_dump 'clock 1' 150:1000 150:1001 150:2000
    assert_equal "$(listed srcline perf.data)" 'a.js:3 a.js:4 '
}

test_a_damaged_dump_is_reported() {
    local record
    # Code that is longer than its record, and a record that is shorter than its header.
    for record in "$(numbers 4 0 56)$(numbers 8 200 7 0x2000 0x2000 9999 2)" "$(numbers 8 0 200)"; do
        dump_header
        dump_code 100 0x1000 first '\x90\xc3'
        printf '%b' "$record" >>jit-7.dump
        in_dump 'clock 1' 150:1000
        assert_equal "$(listed sym perf.data)" first
        assert_has err "jit-7.dump is damaged"
    done
}

test_the_files_of_perf_inject_are_trusted() {
    usual_app
    mv app jitted-7-1.so
    {
        echo "host $(uname -n)" && echo "listed $PWD/jitted-7-1.so $(build_id jitted-7-1.so)"
        maps jitted-7-1.so - "$(printf %x "$(stat -c %i jitted-7-1.so)")" 1 && samples jitted-7-1.so outer
    } | sym-recording perf.data
    assert_equal "$(listed sym perf.data)" outer
}

# ---- Real ones ----

start_jit() {
    need_x86
    need_perf_events
    cc -O0 "$PROGRAMS/sym/reusing_jit.c" -o jit
    trap 'touch one two three; rm -f "$(head -n 1 map-path)"' EXIT
}

# step_through FILE OPTION: lets the JIT go on once the recording has samples of each name.
step_through() {
    local name
    for name in one two three; do
        wait_until has_rows 20 "$1" "$2" $name
        touch $name
    done
}

# pairs COLUMN FILE: each thread name with each of the JIT's names that it has in that column.
pairs() {
    pmu-cat -f tsv -F "comm,$1" "$2" 2>err |
        awk -F '[\t;]' '$2 ~ /^(one|two|three)$/ { print $1 "=" $2 }' | sort -u | xargs
}

test_a_reused_address_has_the_name_of_its_time() {
    start_jit
    local mode
    for mode in "fp --embed none" "dwarf,512"; do
        rm -f one two three run.pmu
        # shellcheck disable=SC2086 # a mode may be several words
        pmu-rec -e cpu-clock:u -F 2000 --call-graph $mode -o run.pmu -- ./jit append one two three >map-path &
        step_through run.pmu.part -S
        wait $!
        rm "$(cat map-path)"
        assert_equal "$(pairs sym run.pmu)" 'one=one three=three two=two'
        assert_equal "$(pairs callers run.pmu)" 'one=one three=three two=two'
        profile run.pmu dso,sym
        assert_equal "$(cell profile.tsv dso sym=two | wc -l)" 1
    done
}

test_code_that_is_mapped_twice_has_the_name_of_its_time() {
    start_jit
    pmu-rec -e cpu-clock:u -F 2000 -o run.pmu -- ./jit memfd one two three >map-path &
    step_through run.pmu.part -S
    wait $!
    assert_equal "$(pairs sym run.pmu)" 'one=one three=three two=two'
}

# A dump may be written long after the code ran, and a pipe cannot take samples back.
test_a_late_dump_names_samples_in_a_file_and_in_a_pipe() {
    start_jit
    touch one two three
    pmu-rec -e cpu-clock:u -F 2000 -o run.pmu -- ./jit dump one two three >map-path
    pmu-rec -e cpu-clock:u -F 2000 -- ./jit dump one two three 2>map-path | cat >piped.pmu
    rm jit-*.dump
    local file
    for file in run.pmu piped.pmu; do
        assert_equal "$(pairs sym $file)" 'one=one three=three two=two'
        assert_has <(pmu-agg --annotate -S two -f tsv $file 2>err) $'\tdec'
    done
}

test_the_dumps_of_processes_that_have_ended_still_name_them() {
    start_jit
    touch one two three
    pmu-rec -e cpu-clock:u -F 2000 -o run.pmu -- sh -c './jit dump one; ./jit dump two; ./jit dump three' >map-path
    assert_equal "$(pairs sym run.pmu)" 'one=one three=three two=two'
}

test_node_is_annotated_from_its_dump() {
    need node
    need_perf_events
    printf '%s\n' 'function hot(n) { let s = 0;' 'for (let i = 0; i < n; i++) s = (s * 31 + i) | 0;' \
        'return s; } for (let i = 0; i < 500; i++) hot(100000);' >a.js
    pmu-rec -e cpu-clock:u -F 1000 --embed lines -o run.pmu -- node --perf-prof a.js
    rm jit-*.dump
    profile run.pmu srcline,sym
    assert_has <(cell profile.tsv sym srcline=a.js:2) 'JS:hot '
}

test_a_time_namespace_does_not_shift_the_names() {
    start_jit
    unshare --time --monotonic 86400 true 2>/dev/null || skip "cannot make a time namespace"
    unshare --time --monotonic 86400 pmu-rec -e cpu-clock:u -F 2000 -o run.pmu -- ./jit append one two three >map-path &
    step_through run.pmu.part -S
    wait $!
    assert_equal "$(pairs sym run.pmu)" 'one=one three=three two=two'
}

test_the_map_does_not_overrule_the_recorder() {
    start_jit
    pmu-rec -e cpu-clock:u -F 2000 --call-graph dwarf,512 --embed none -o raw.pmu -- ./jit append one two three >map-path &
    step_through raw.pmu.part -S
    wait $!
    pmu-sym -q raw.pmu -o run.pmu 2>err
    assert_equal "$(pairs sym run.pmu)" 'one=one three=three two=two'
    assert_equal "$(pairs callers run.pmu)" ''
}

test_the_later_line_holds_in_a_process_that_is_attached_to() {
    start_jit
    touch one two
    ./jit append one two three >map-path &
    local pid=$!
    wait_until grep -q three /proc/$pid/comm
    pmu-rec -e cpu-clock:u -F 2000 -p $pid -o run.pmu &
    wait_until has_rows 20 run.pmu.part -S three
    touch three
    wait $!
    assert_equal "$(pairs sym run.pmu)" three=three
}

test_a_map_that_is_written_anew_gives_no_wrong_name() {
    start_jit
    touch one
    pmu-rec -e cpu-clock:u -F 2000 -o run.pmu -- ./jit anew one two >map-path &
    wait_until has_rows 20 run.pmu.part --comm two
    touch two
    wait $!
    [[ $(pairs sym run.pmu) != *two=one* ]] || fail "$(pairs sym run.pmu)"
    profile run.pmu comm,dso
    (($(cell profile.tsv 'samples(cpu-clock:u)' comm=two 'dso=[JIT]') > 0))
}

run_tests
