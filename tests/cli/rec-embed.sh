#!/usr/bin/env bash
# What pmu-rec stores in a file once the runs are over, and what it and pmu-sym take out.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
source "$ROOT/tests/support/recording.sh"

FAULTS=(-e page-faults:u -c 1)

# build_as FILE FUNCTION [FLAG]...: the program that faults, with another name for its hot function.
build_as() {
    cc -O0 -g -pthread -Wl,--build-id "-Dtouch_pages=$2" "${@:3}" "$PROGRAMS/faults.c" -o "$1"
}

# hottest FILE [KEY]: of each run.
hottest() {
    pmu-agg -s "run,${2:-sym}" -f tsv "$1" >table 2>err
    awk -F '\t' 'NR > 1 && !/^#/ && !seen[$1]++ { print $1, $2 }' table | sort | cut -d ' ' -f 2 | xargs
}

test_a_file_needs_no_binary() {
    need_perf_events
    build_as app hot
    pmu-rec "${FAULTS[@]}" -o named.pmu -- ./app 500
    pmu-rec "${FAULTS[@]}" -- ./app 500 >redirected.pmu
    pmu-rec "${FAULTS[@]}" --embed code -- ./app 500 | cat >piped.pmu
    pmu-rec "${FAULTS[@]}" -- ./app 500 | pmu-sym -q -o theirs.pmu
    rm app
    local file
    for file in named.pmu redirected.pmu piped.pmu; do
        assert_equal "$(hottest $file) $(header $file symbolized)" 'hot code'
        assert_equal "$(hottest $file srcline)" "$(hottest theirs.pmu srcline)"
        assert_has <(sym-catalog <$file | grep ^code) hot
    done
    assert_equal "$(echo named.pmu*)" named.pmu
}

test_embed_picks_the_level() {
    need_perf_events
    build_as app hot
    local level
    for level in names lines all; do
        pmu-rec "${FAULTS[@]}" --embed $level -o $level.pmu -- ./app 500
        assert_equal "$(header $level.pmu symbolized)" $level
    done
    pmu-rec "${FAULTS[@]}" --embed none -o none.pmu -- ./app 500
    pmu-rec "${FAULTS[@]}" -- ./app 500 | cat >piped.pmu
    assert_has <(sym-catalog <all.pmu | grep ^source) faults.c
    assert_lacks <(sym-catalog <names.pmu) faults.c
    assert_lacks <(sym-catalog <none.pmu) hot
    assert_lacks <(sym-catalog <piped.pmu) hot
    assert_fails 2 'not one of none, names' pmu-rec --embed some true
    assert_fails 2 'cannot go with --stat' pmu-rec --stat --embed names true
}

test_redirected_recordings_follow_what_the_file_holds() {
    need_perf_events
    local name
    for name in a b c; do build_as $name hot_$name; done
    for name in a b; do pmu-rec "${FAULTS[@]}" -- ./$name 500; done >all.pmu
    pmu-rec "${FAULTS[@]}" -- ./c 500 >>all.pmu
    rm a b c
    assert_equal "$(hottest all.pmu)" 'hot_a hot_b hot_c'
}

# The command goes on once the recorder has seen the program run.
test_each_build_keeps_its_names() {
    need_perf_events
    local replace id
    for id in sha1 none; do
        for replace in 'mv' 'cp'; do
            rm -f run.pmu go
            build_as app old -Wl,--build-id=$id
            build_as next new -Wl,--build-id=$id
            pmu-rec "${FAULTS[@]}" -r 2 -o run.pmu -- \
                sh -c "./app 500; until [ -e go ]; do sleep 0.1; done; [ ! -e next ] || $replace next app; rm -f next" &
            wait_until has_rows 400 run.pmu.part --comm app
            touch go
            wait $!
            rm app
            pmu-agg -s run,sym -d app -f tsv run.pmu >table 2>err
            assert_equal "$(cell table run sym=old) $(cell table run sym=new)" '1 2'
        done
    done
}

# The filter has opened the program by the time that it is overwritten, but has not read its code.
test_a_filter_keeps_a_program_that_is_overwritten() {
    need_perf_events
    build_as app hot
    build_as kept hot
    pmu-rec "${FAULTS[@]}" -- sh -c './app 500; until [ -e go ]; do sleep 0.1; done; : >app' |
        pmu-sym -q -o run.pmu &
    wait_until has_rows 500 run.pmu.part -S hot
    touch go
    wait $!
    pmu-rec "${FAULTS[@]}" -o expected.pmu -- ./kept 500
    assert_equal "$(hottest run.pmu srcline)" "$(hottest expected.pmu srcline)"
    assert_has <(sym-catalog <run.pmu | grep ^code) hot
}

test_nothing_is_named_while_the_command_runs_and_a_killed_recording_salvages() {
    need_perf_events
    build_as app hot
    pmu-rec "${FAULTS[@]}" -o run.pmu -- sh -c './app 500; exec sleep 100' &
    wait_until has_rows 500 run.pmu.part -S hot
    kill -KILL $!
    wait $! 2>/dev/null || true
    pmu-cat --salvage run.pmu.part -o saved.pmu 2>err
    assert_lacks <(sym-catalog <saved.pmu) hot
    assert_equal "$(hottest saved.pmu)" hot
}

test_an_interrupted_recording_is_named() {
    need_perf_events
    build_as app hot
    pmu-rec "${FAULTS[@]}" -o run.pmu -- sh -c './app 500; exec sleep 100' 2>err &
    wait_until has_rows 500 run.pmu.part -S hot
    kill -TERM $!
    wait $! || true
    rm app
    assert_equal "$(hottest run.pmu)" hot
}

test_a_recording_that_cannot_be_named_is_kept() {
    need_perf_events
    build_as app hot
    TMPDIR=$PWD/absent run pmu-rec "${FAULTS[@]}" -- ./app 500
    assert_status 0
    assert_has err 'no names were stored (cannot create'
    assert_equal "$(hottest out)" hot
    echo longer than nothing >over.pmu
    pmu-rec "${FAULTS[@]}" -- ./app 500 1<>over.pmu 2>err
    assert_has err 'no names were stored (the file cannot be opened'
}

# ---- Stack dumps ----

# The program keeps PASSWORD on its stack, and its start in a register, while libpart faults.
build_secretive() {
    need_perf_events
    cc -O1 -g -shared -fPIC -Wl,--build-id -DLIBRARY "$PROGRAMS/sym/secretive.c" -o libpart.so
    cc -O1 -g -Wl,--build-id "$PROGRAMS/sym/secretive.c" -L. -lpart "-Wl,-rpath,$PWD" -o app
    export PASSWORD=hunter2hunter2hunter2
}

DUMPS=("${FAULTS[@]}" --call-graph 'dwarf,2048')

secrets_in() {
    pmu-cat -u "$1" 2>/dev/null | { grep -ac hunter2 || true; }
}

chains() {
    pmu-cat -f tsv -F time,sym,callers "$@" 2>/dev/null | grep -v '^#'
}

test_dumps_go_once_they_are_unwound() {
    build_secretive
    pmu-rec "${DUMPS[@]}" --embed none -o raw.pmu -- ./app 2>err
    assert_has err 'not ready to share'
    (($(secrets_in raw.pmu) > 0))
    chains raw.pmu >expected
    assert_has expected $'touch\thold;main;'
    pmu-sym -q raw.pmu -o run.pmu 2>err
    assert_lacks err 'not ready'
    pmu-sym -q --keep-stacks raw.pmu -o kept.pmu
    pmu-sym -q --embed names kept.pmu -o again.pmu
    assert_equal "$(secrets_in run.pmu) $(secrets_in kept.pmu) $(secrets_in again.pmu)" "0 $(secrets_in raw.pmu) 0"
    assert_equal "$(pmu-cat -f csv -F uregs run.pmu | grep -c 0x)" 0
    rm app libpart.so
    local file
    for file in run.pmu kept.pmu again.pmu; do assert_same expected <(chains $file); done
    assert_same expected <(pmu-sym -q run.pmu 2>/dev/null | chains)
    profile run.pmu sym
    local dropped
    dropped=$(note profile.tsv stack_dumps_dropped)
    ((dropped >= 20 && dropped <= $(note profile.tsv samples)))
}

test_the_recorder_drops_dumps_too() {
    build_secretive
    pmu-rec "${DUMPS[@]}" -o run.pmu -- ./app
    pmu-rec "${DUMPS[@]}" -- ./app >redirected.pmu
    pmu-rec "${DUMPS[@]}" -- ./app | pmu-sym -q -o piped.pmu
    pmu-rec "${DUMPS[@]}" --keep-stacks -o kept.pmu -- ./app
    local file
    for file in run.pmu redirected.pmu piped.pmu; do
        assert_equal "$(secrets_in $file)" 0
        assert_has <(chains $file) $'touch\thold;main;'
    done
    assert_lacks redirected.pmu hunter2
    (($(secrets_in kept.pmu) > 0))
}

test_dumps_wait_for_a_missing_file() {
    build_secretive
    pmu-rec "${DUMPS[@]}" --embed none -o raw.pmu -- ./app
    pmu-sym -q raw.pmu -o direct.pmu
    mv libpart.so hidden
    run pmu-sym -q --strict raw.pmu -o first.pmu
    assert_status 3
    assert_has err 'not ready to share'
    assert_has err 'without the file of libpart.so'
    (($(secrets_in first.pmu) > 0))
    mv hidden libpart.so
    assert_same <(chains direct.pmu) <(chains first.pmu)
    pmu-sym -q first.pmu -o second.pmu 2>err
    assert_lacks err 'not ready'
    assert_equal "$(secrets_in second.pmu)" 0
    rm libpart.so
    assert_same <(chains direct.pmu) <(chains second.pmu)
    assert_same <(pmu-agg direct.pmu 2>/dev/null | grep '^# stack' | sort) <(pmu-agg second.pmu 2>/dev/null | grep '^# stack' | sort)
}

test_dumps_wait_for_rules_in_a_debug_file() {
    build_secretive
    need objcopy
    cc -O1 -g -shared -fPIC -Wl,--build-id -DLIBRARY -fno-asynchronous-unwind-tables -fno-unwind-tables \
        "$PROGRAMS/sym/secretive.c" -o libpart.so
    objcopy --only-keep-debug libpart.so part.debug
    objcopy --strip-debug --add-gnu-debuglink=part.debug libpart.so
    mv part.debug hidden
    pmu-rec "${DUMPS[@]}" -o first.pmu -- ./app 2>err
    assert_has err 'without the debug file of libpart.so'
    mv hidden part.debug
    pmu-sym -q first.pmu -o second.pmu
    assert_equal "$(secrets_in second.pmu)" 0
    assert_has <(chains second.pmu) $'touch\thold;main;'
}

test_registers_that_were_asked_for_stay() {
    [[ $(uname -m) == x86_64 ]] || skip "this test is written for x86-64"
    build_secretive
    pmu-rec "${DUMPS[@]}" --user-regs=ip -Isp --embed none -o raw.pmu -- ./app
    pmu-sym -q raw.pmu -o run.pmu
    assert_equal "$(secrets_in run.pmu)" 0
    assert_same <(pmu-cat -f csv -F iregs raw.pmu) <(pmu-cat -f csv -F iregs run.pmu)
    pmu-cat -f tsv -F uregs -S touch raw.pmu | awk '/^[-0]/ { print $9 }' >expected
    assert_has expected 0x
    assert_same expected <(pmu-cat -f tsv -F uregs -S touch run.pmu | grep -o '0x[1-9a-f][0-9a-f]*')
    pmu-rec "${FAULTS[@]}" --user-regs=ip -o plain.pmu -- ./app
    assert_has <(pmu-cat -f csv -F uregs plain.pmu) 0x
}

test_dumps_go_from_a_recording_of_perf() {
    build_secretive
    need perf
    perf record -q "${DUMPS[@]}" -o perf.data -- ./app || skip "perf record fails"
    perf record -q "${DUMPS[@]}" --user-regs=ax -o asked.data -- ./app 2>/dev/null
    (($(secrets_in perf.data) > 0))
    pmu-sym -q perf.data -o run.pmu
    assert_equal "$(secrets_in run.pmu)" 0
    assert_same <(chains perf.data) <(chains run.pmu)
    assert_has <(pmu-sym -q asked.data | pmu-cat -f csv -F uregs) 0x
}

run_tests
