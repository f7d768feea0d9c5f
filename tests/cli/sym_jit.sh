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

test_a_half_written_line_names_nothing_while_the_recording_may_go_on() {
    finished_map "1000 40 whole"
    printf '1040 40 hal' >>root/tmp/perf-7.map
    printf '%s\n' "host $(uname -n)" "map 1000 4000 0 //anon" "sample 1010" "sample 1050" |
        sym-recording perf.data
    assert_equal "$(listed sym --symfs root < <(cat perf.data))" 'whole 0x1050'
    assert_equal "$(listed sym --symfs root perf.data)" 'whole hal'
}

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
        pmu-rec -e cpu-clock:u -F 500 --call-graph $mode -o run.pmu -- ./jit append one two three >map-path &
        step_through run.pmu.part -S
        wait $!
        rm "$(cat map-path)"
        assert_equal "$(pairs sym run.pmu)" 'one=one three=three two=two'
        assert_equal "$(pairs callers run.pmu)" 'one=one three=three two=two'
        profile run.pmu dso,sym
        assert_equal "$(cell profile.tsv dso sym=two | wc -l)" 1
    done
}

test_a_time_namespace_does_not_shift_the_names() {
    start_jit
    unshare --time --monotonic 86400 true 2>/dev/null || skip "cannot make a time namespace"
    unshare --time --monotonic 86400 pmu-rec -e cpu-clock:u -F 500 -o run.pmu -- ./jit append one two three >map-path &
    step_through run.pmu.part -S
    wait $!
    assert_equal "$(pairs sym run.pmu)" 'one=one three=three two=two'
}

test_the_map_does_not_overrule_the_recorder() {
    start_jit
    pmu-rec -e cpu-clock:u -F 500 --call-graph dwarf,512 --embed none -o raw.pmu -- ./jit append one two three >map-path &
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
    pmu-rec -e cpu-clock:u -F 500 -p $pid -o run.pmu &
    wait_until has_rows 20 run.pmu.part -S three
    touch three
    wait $!
    assert_equal "$(pairs sym run.pmu)" three=three
}

test_a_map_that_is_written_anew_gives_no_wrong_name() {
    start_jit
    touch one
    pmu-rec -e cpu-clock:u -F 500 -o run.pmu -- ./jit anew one two >map-path &
    wait_until has_rows 20 run.pmu.part --comm two
    touch two
    wait $!
    [[ $(pairs sym run.pmu) != *two=one* ]] || fail "$(pairs sym run.pmu)"
    profile run.pmu comm,dso
    (($(cell profile.tsv 'samples(cpu-clock:u)' comm=two "dso=[JIT] tid $(tr -dc 0-9 <map-path)") > 0))
}

run_tests
