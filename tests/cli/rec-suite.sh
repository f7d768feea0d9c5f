#!/usr/bin/env bash
# pmu-rec's --param, --prepare and --stdout, and what a run's command used.
# shellcheck disable=SC2016 # the quoted scripts are for other shells
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
. "$ROOT/tests/support/recording.sh"

count() {
    pmu-rec --stat -e page-faults:u "$@"
}

# table FILE OPTION...: writes table.tsv.
table() {
    pmu-ratio -f tsv "$@" >table.tsv 2>table.err
}

test_each_round_has_every_combination_once_in_a_shuffled_order() {
    need_perf_events
    count -r 6 --param v=old,new --param size=1k,1M,8 -o s.pmu -- echo '{v}-{size}' >ran
    assert_equal "$(wc -l <ran)" 36
    split -l 6 ran round.
    for round in round.*; do
        assert_equal "$(sort "$round" | xargs)" 'new-1M new-1k new-8 old-1M old-1k old-8'
    done
    (($(cksum round.* | cut -d ' ' -f 1 | sort -u | wc -l) > 1)) || fail 'all rounds were alike'
    # They are stored as they ran.
    header s.pmu v >versions
    header s.pmu size | paste -d - versions - >stored
    assert_same stored ran
    assert_equal "$(header s.pmu cmd | cut -d ' ' -f 2)" "$(cat ran)"
}

test_tables_keep_the_order_of_the_values() {
    need_perf_events
    for mode in --stat -c1; do
        pmu-rec "$mode" -e page-faults:u --param v=c,a,d,b --param size=1k,1M,8 -- \
            true '{v}' '{size}' >s.pmu
        table s.pmu -M elapsed -s size --by v
        assert_equal "$(cell table.tsv size | uniq | xargs)" '1k 1M 8'
        assert_equal "$(cell table.tsv v size=8 | xargs)" 'c a d b'
    done
    pmu-agg -s v,size s.pmu >profile.tsv 2>err
    table profile.tsv -M page-faults --by v
    assert_equal "$(cell table.tsv size | uniq | xargs)" '1k 1M 8'
    assert_equal "$(cell table.tsv v size=8 | xargs)" 'c a d b'
}

test_a_value_is_text() {
    need_perf_events
    local value='a  "b" $(touch hit) '\''*{n}'
    count --param "v=$value\\,x" --param n=1 -o s.pmu \
        --prepare 'printf "<%s>\n" {v} "({v})" '\''[{v}]'\'' "${n}" >prepared' \
        -- printf '<%s>\n' '{v}' '{n}{n}' '{other}' >out
    assert_equal "$(cat out)" "<$value,x>"$'\n<11>\n<{other}>'
    assert_equal "$(cat prepared)" "<$value,x>"$'\n'"<($value,x)>"$'\n'"<[$value,x]>"$'\n<>'
    [[ ! -e hit ]] || fail 'a value was run'
}

test_prepare_comes_before_every_execution() {
    need_perf_events
    pmu-rec --stat -e '{task-clock},{page-faults}' --no-multiplex --warmup 1 -r 2 --param v=a,b \
        --prepare 'echo {v} >>prepared; touch ready; cat' -o s.pmu \
        -- sh -c 'rm ready && echo {v} >>ran' <"$PROGRAMS/busy.c" >out 2>err
    assert_same prepared ran
    assert_equal "$(sort ran | uniq -c | xargs)" '5 a 5 b'
    assert_equal "$(header s.pmu warmup_elapsed | wc -l)" 2
    [[ ! -s out ]] || fail '--prepare read the input'
}

test_stdout_holds_the_output_of_the_last_run() {
    need_perf_events
    count -r 2 --param v=a,b --prepare 'rm -f {v}.txt; echo aside' --stdout '{v}.txt' \
        -- echo 'of {v}' >s.pmu 2>err
    assert_equal "$(cat a.txt b.txt)" $'of a\nof b'
    assert_has err aside
    cp s.pmu copy.pmu
    assert_fails 2 'is the recording' count --stdout ./s.pmu -o s.pmu -- echo
    assert_same s.pmu copy.pmu
}

test_failing_combinations_are_accounted_for() {
    need_perf_events
    for mode in --stat -c1; do
        run pmu-rec "$mode" -e page-faults:u -r 2 --param p=true,false,./absent,unready -o s.pmu \
            --prepare 'test {p} != unready || exit 7' -- '{p}'
        ((status)) || fail 'the exit status is 0'
        assert_has err 'p=false in 2 of 2 (exit status 1)'
        assert_has err 'p=./absent in 2 of 2 (exit status 127)'
        assert_has err 'cannot run ./absent'
        assert_has err 'p=unready in 2 of 2 (exit status 7)'
        assert_equal "$(header s.pmu elapsed | wc -l)" 6
        table s.pmu -M elapsed -s p
        assert_equal "$(cell table.tsv n | xargs)" '2 0 0 0'
        assert_has table.err '6 runs are left out'
    done
    run pmu-rec --stat -e page-faults:u --param 'line=exit 1,exit 2' -o s.pmu -- sh -c '{line}'
    assert_has err 'line=exit 1 in 1 of 1 (exit status 1), line=exit 2 in 1 of 1 (exit status 2)'
}

test_an_interrupted_suite_keeps_its_finished_runs() {
    need_perf_events
    # The fourth run signals the recorder, and ends well when the signal is passed on.
    run count -r 5 --param v=a,b -o s.pmu -- sh -c 'echo {v} >>ran; trap "exit 0" TERM
        [ "$(wc -l <ran)" = 4 ] || exit 0; kill $PPID; while :; do sleep 0.01; done'
    assert_status 143
    assert_has err 'interrupted after 4 of 10 runs'
    table s.pmu -M elapsed -s v
    assert_equal "$(cell table.tsv n | total)" 3
}

test_progress_is_shown_on_a_terminal_only() {
    need_perf_events
    need script
    local command='pmu-rec --stat -e page-faults:u --param v=a,b -o s.pmu -- true {v}'
    script -qec "$command" /dev/null >screen </dev/null
    assert_has screen 'pmu-rec: run 1 of 2'
    grep -qE 'run 2 of 2, about [0-9]+ s left' screen || fail "$(cat screen)"
    assert_equal "$(awk '$2 == "elapsed" { print $1 }' screen | xargs)" 'a b'
    $command 2>err
    assert_lacks err 'run 1'
}

test_user_time_system_time_and_max_rss_are_metrics() {
    need_perf_events
    for mode in --stat -c1000; do
        pmu-rec "$mode" -e page-faults:u --param mib=64,80 -o s.pmu -- \
            dd if=/dev/zero of=/dev/null bs='{mib}M' count=1 status=none
        table s.pmu -s mib
        assert_near "$(cell table.tsv value metric=max_rss mib=64)" $((66 * 1024)) 2048
        assert_near "$(cell table.tsv value metric=max_rss mib=80)" $((82 * 1024)) 2048
        for time in user_time system_time; do
            assert_near "$(cell table.tsv value metric=$time | awk '{ s += $1 } END { print s }')" \
                "$(header s.pmu $time | awk '{ s += $1 } END { print s }')" 0.0001
        done
    done
    # They are of a whole run, and of no part of it.
    table s.pmu -s mib,sym
    assert_lacks table.tsv max_rss
}

test_max_rss_is_not_the_recorders() {
    need_perf_events
    pmu-rec -e page-faults:u -c 1 -r 3 -z 19 -o s.pmu -- grep VmHWM /proc/self/status >own
    header s.pmu max_rss >recorded
    # A sanitizer's memory cannot be kept from the child, and then the value is left out.
    is_sanitized || assert_equal "$(wc -l <recorded)" 3
    while read -r recorded _ own _; do
        assert_near "$recorded" "$own" 700
    done < <(paste recorded own | head -n "$(wc -l <recorded)")
}

test_misuse() {
    assert_fails 2 'is not NAME=VALUES' pmu-rec --param v -- true
    assert_fails 2 "the value 'a' is given twice" pmu-rec --param v=a,b,a -- true
    assert_fails 2 "'v' is given twice" pmu-rec --param v=a --param v=b -- true
    assert_fails 2 'both --param and --tag' pmu-rec --param v=a --tag v=b -- true
    assert_fails 2 "has a tag 'file' already" pmu-rec --param file=a -- true
    assert_fails 2 'built-in key' pmu-rec --param sym=a -- true
    assert_fails 2 'need a command' pmu-rec -a --param v=a
    assert_fails 2 'limit of 100000' pmu-rec --param "a=$(seq -s, 400)" --param "b=$(seq -s, 400)" true
    need_perf_events
    run count --param v=a,b -o s.pmu -- true '{w}'
    assert_has err 'the command has no {v}'
}

run_tests
