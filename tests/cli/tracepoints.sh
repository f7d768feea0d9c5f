#!/usr/bin/env bash
# The fields of tracepoints, from tests/helpers/sched-sim.c and from the kernel.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
source "$(dirname "$0")/../support/recording.sh"

has_library() {
    pmu-cat --version | grep -q +libtraceevent
}

simulate() {
    has_library || skip 'built without libtraceevent'
    "$BUILD/tests/helpers/sched-sim" tracepoints "$@" >in.data
}

# rows COMMAND...: the rows of its table, on one line.
rows() {
    "$@" -f tsv 2>err | grep -v '^#' | tail -n +2 | tr '\t' ' ' | paste -sd ,
}

test_the_text_is_the_kernels_and_outlasts_the_original() {
    cat >expected <<'END'
             app    10 [000]     1.000000: sim:switch: prev_comm=8letters prev_state=S ==> pid=-01
             app    10 [000]     1.001000: sim:switch: prev_comm=my app prev_state=R ==> pid=000
             app    10 [000]     1.002000: sim:switch: prev_comm=my app prev_state=S ==> pid=001
             app    10 [000]     1.003000: sim:switch: prev_comm=my app prev_state=S|D ==> pid=002
             app    10 [000]     1.004000: sim:switch: prev_comm=my app prev_state=S ==> pid=003
             app    10 [000]     1.009000:   sim:open: reading /secret/plans
END
    local variant
    for variant in plain pipe; do
        simulate "$variant"
        pmu-cat -f script <in.data >out 2>err
        assert_same out expected
        pmu-cat in.data -f pmu | pmu-sym >archive.pmu 2>err
        pmu-cat -f script <archive.pmu >out 2>err
        assert_same out expected
    done
    # The library does not find constant strings in another byte order.
    simulate big
    pmu-cat -e sim:switch -f script <in.data >out 2>err
    assert_equal "$(<out)" "$(head -n 5 expected)"
}

test_kernel_functions_in_the_text_have_names() {
    printf 'ffffffff81000%s\n' '000 T _text' '0f0 T opener' '200 T next' >kallsyms
    local order
    for order in little big; do
        simulate "$order" 'open="%ps %pS", REC->how, REC->how'
        assert_equal "$(rows pmu-cat -e sim:open -F text --kallsyms kallsyms <in.data)" 'opener opener+0x10'
    done
    assert_has <(pmu-cat -f script <in.data 2>err) 'sim:open: 0xffffffff81000100 0xffffffff81000100'
    pmu-cat -f pmu <in.data | pmu-sym --kallsyms kallsyms >archive.pmu 2>err
    assert_has <(pmu-cat -f script archive.pmu 2>err) 'sim:open: opener opener+0x10'
}

test_fields_are_columns() {
    simulate
    assert_equal "$(rows pmu-cat --fields pid,field.pid,prev_comm,path --time 4ms, <in.data)" \
        '10 3 my app ,10   /secret/plans'
    assert_equal "$(rows pmu-cat --fields field.pid --sort-by field.pid:asc -e sim:switch <in.data)" \
        -1,0,1,2,3
    pmu-cat -f tsv <in.data >out 2>err
    assert_equal "$(cell out text event=sim:open)" 'reading /secret/plans'
    assert_fails 2 'field of a tracepoint' pmu-cat --fields next_comm -f tsv in.data
}

test_fields_are_keys() {
    simulate
    local by_state=(pmu-agg -e sim:switch -s prev_state --fields 'prev_state,samples') format
    assert_equal "$(rows "${by_state[@]}" <in.data)" 'S 3,R 1,S|D 1'
    for format in pmu tsv json; do
        pmu-agg -s prev_state,prev_comm -f "$format" <in.data >part
        assert_equal "$(rows "${by_state[@]}" part part)" 'S 6,R 2,S|D 2'
        assert_equal "$(rows "${by_state[@]}" --where prev_comm=8letters part)" 'S 1'
    done
    pmu-ratio -s prev_state -M sim:switch -f tsv <in.data >out 2>err
    assert_equal "$(cell out value prev_state=S)" 3
    pmu-cat --tag prev_state=mine -o tagged.pmu <in.data
    assert_equal "$(rows "${by_state[@]}" tagged.pmu)" 'mine 5'
}

test_where_picks_by_field() {
    simulate
    assert_equal "$(rows pmu-cat --fields field.pid --where prev_state=S --where 'prev_comm=my app' <in.data)" 1,3
    pmu-cat -f pmu <in.data | pmu-cat --where prev_state=R --where 'prev_state=S|D' -o picked.pmu
    assert_equal "$(rows pmu-cat --fields field.pid picked.pmu)" 0,2
    assert_equal "$(note <(pmu-agg -s comm -f tsv picked.pmu) filtered_out)" 4
}

test_redaction_drops_fields_and_formats() {
    simulate
    pmu-cat --redact -z 0 -o redacted.pmu <in.data 2>err
    pmu-agg -s path,how -f pmu <in.data | pmu-cat --redact -z 0 -f pmu >>redacted.pmu 2>err
    assert_lacks redacted.pmu secret
    assert_lacks redacted.pmu prev_comm
    assert_lacks redacted.pmu ffffffff81000100
}

test_a_bad_format_costs_only_its_own_fields() {
    local nested variant
    nested=$(printf '(%.0s' {1..100000})
    for variant in short 'print="%d", 1 / REC->pid' 'print="%s", __print_hex(REC->prev_comm, 100000)' \
        "print=\"%d\", ${nested}1"; do
        simulate "$variant"
        pmu-cat -f script <in.data >out 2>err
        assert_has out 'reading /secret/plans'
        assert_equal "$(grep -c sim:switch out)" 5
        grep -q 'FAILED TO PARSE' out || assert_has err 'the fields of sim:switch are left out'
    done
}

test_a_build_without_the_library_names_it() {
    ! has_library || skip 'built with libtraceevent'
    "$BUILD/tests/helpers/sched-sim" tracepoints >in.data
    assert_fails 1 libtraceevent pmu-agg -s prev_state in.data
    pmu-cat -f script in.data >out 2>err
    assert_has err libtraceevent
}

test_a_filter_follows_its_tracepoints() {
    assert_fails 2 'after the -e' pmu-rec --filter 'fd == 1' -e cpu-clock -- true
    assert_fails 2 'cpu-clock is none' pmu-rec -e cpu-clock --filter 'fd == 1' -- true
}

test_the_recorder_stores_formats_and_applies_filters() {
    has_library || skip 'built without libtraceevent'
    need_perf_events
    local mounted=(unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing && exec "$@"' -)
    [[ ! -r /sys/kernel/tracing/events ]] || mounted=(env)
    "${mounted[@]}" test -r /sys/kernel/tracing/events/syscalls/sys_enter_write/format 2>err ||
        skip 'this user has no tracefs with system calls'
    local record=("${mounted[@]}" pmu-rec -e syscalls:sys_enter_write)
    or_skip "${record[@]}" --filter 'count == 3' -o writes.pmu -- sh -c 'echo a; echo ab; echo cd'
    assert_equal "$(rows pmu-agg -s fd,count --fields fd,count,samples writes.pmu)" '1 3 2'
    assert_fails 2 'refuses the filter' "${record[@]}" --filter 'size == 3' -o no.pmu -- true
}

run_tests
