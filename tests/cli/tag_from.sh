#!/usr/bin/env bash
# --tag-from.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
source "$ROOT/tests/support/recording.sh"

# log FILE CYCLES [COMMAND]
log() {
    mkdir -p "$(dirname "$1")"
    printf " Performance counter stats for '%s':\n\n %s cycles\n\n 1.0 seconds time elapsed\n" \
        "${3:-./app}" "$2" >"$1"
}

test_file_names_give_tags() {
    log t1-m1k.txt 10
    log runs/t12-m1k.txt 20
    log t12-m0.5 30
    pmu-ratio --tag-from 'file=t{threads}-m{size}' -s size --by threads -M cycles \
        t1-m1k.txt runs/t12-m1k.txt t12-m0.5 >out
    assert_equal "$(cell out value size=1k threads=1)" 10
    assert_equal "$(cell out value size=1k threads=12)" 20
    assert_equal "$(cell out value size=0.5 threads=12)" 30
}

test_a_pattern_may_name_folders_and_the_extension() {
    log old/a.txt 10
    log new/a.txt 20
    log new/b.txt 30
    pmu-ratio --tag-from 'file={v}/{bench}.txt' -s v,bench -M cycles old/a.txt new/a.txt ./new/b.txt >out
    assert_equal "$(cell out value v=new | xargs)" '20 30'
    pmu-ratio --tag-from 'file={bench}' -s bench -M cycles old/a.txt new/a.txt new/b.txt >out
    assert_equal "$(cell out value bench=a)" 15
}

test_commands_give_tags_that_are_stored_and_filter() {
    log a.txt 10 './app -j 4 *.c'
    log b.txt 20 'nice ./app -j 16 *.c'
    pmu-cat --tag-from 'cmd=*app -j {jobs} \*.c' a.txt b.txt >both.pmu
    pmu-ratio -s jobs -M cycles both.pmu >out
    assert_equal "$(cell out jobs | xargs)" '4 16'
    pmu-ratio --tag-from 'cmd=*-j {j} *' --where j=16 -M cycles a.txt b.txt >out
    assert_equal "$(cell out value)" 20
}

test_runs_that_do_not_match_are_accounted_for() {
    log t1.txt 10
    log serial.txt 20
    run pmu-ratio --strict --tag-from 'file=t{threads}' -s threads -M cycles t1.txt serial.txt
    assert_status 3
    assert_has err "no tags to 1 of 2 runs: no pattern fits the file 'serial'"
    assert_equal "$(cell out value | xargs)" '10 20'
    pmu-ratio --strict --tag-from 'file=t{threads}' --tag-from 'file={threads}' -s threads \
        -M cycles t1.txt serial.txt >out
    assert_equal "$(cell out threads | xargs)" '1 serial'
    assert_fails 2 "matches no run: no pattern fits the file 't1'" \
        pmu-ratio --tag-from 'file=n{n}' -s n t1.txt
    assert_fails 2 "there is no tag 'region'" pmu-ratio --tag-from 'region={n}' t1.txt
}

test_the_recorder_tags_by_its_command() {
    need_perf_events
    pmu-rec --stat -e page-faults:u --tag-from 'cmd=true -j{jobs}' -o run.pmu -- true -j8
    assert_equal "$(header run.pmu jobs)" 8
}

test_misuse() {
    assert_fails 2 'is not TAG=PATTERN' pmu-ratio --tag-from file=t4 x
    assert_fails 2 'some text must stand between' pmu-ratio --tag-from 'file={a}{b}' x
    assert_fails 2 'has {a} twice' pmu-ratio --tag-from 'file={a}-{a}' x
    assert_fails 2 "'cpu' is a built-in key" pmu-ratio --tag-from 'file={cpu}' x
}

run_tests
