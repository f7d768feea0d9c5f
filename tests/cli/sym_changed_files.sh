#!/bin/bash
# Files that change during or after a recording: a name is right or absent.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/symbols.sh
. "$ROOT/tests/support/symbols.sh"
# shellcheck source=tests/support/recording.sh
. "$ROOT/tests/support/recording.sh"

# two_programs [FLAG]: ./app, and ./other with the same code under other names.
two_programs() {
    build app "$@"
    build other -Dnamesake=never_ran -Douter=wrong "$@"
}

# The clock that stamps files lags by up to a tick. This waits until it has passed the present.
next_tick() {
    local now
    now=$(date +%s%N)
    until touch tick && (($(stat -c %.9Z tick | tr -d .) > now)); do :; done
}

# The mapping of ./app as the kernel reports it without a build id, and a sample in it.
run_of_app() {
    local generation
    generation=$(lsattr -v app 2>/dev/null | awk '{ print $1 }') || true
    printf 'time %x\n' "${1:-$(date +%s%N)}"
    maps app - "$(printf %x "$(stat -c %i app)")" "$(printf %x "${generation:-0}")"
    samples app outer
    next_tick
}

# Starts a simulated recording on this host, by the wall clock.
start_recording() {
    : >perf.data
    [[ $(stat -c %W perf.data) != 0 ]] || skip "this file system has no times of creation"
    next_tick
    printf '%s\n' "host $(uname -n)" "clock 0" >script
}

# Ends it. With a file, its build id goes in the header, as perf would put it there now.
end_recording() {
    [[ ! ${1:-} ]] || echo "listed $PWD/app $(build_id "$1")" >>script
    until (($(date +%s%N) > $(stat -c %.9W perf.data | tr -d .) + 50000000)); do :; done
    sym-recording perf.data <script
    next_tick
}

record_app() {
    start_recording
    run_of_app >>script
    end_recording "$@"
}

# assert_verified ARGUMENT...
assert_verified() {
    assert_equal "$(listed sym "$@")" outer
    assert_equal "$(cat err)" ""
}

# assert_unchecked ARGUMENT...
assert_unchecked() {
    assert_equal "$(listed sym "$@")" outer
    assert_has err "is used unchecked"
}

# assert_refused REASON ARGUMENT...
assert_refused() {
    [[ $(listed sym -d app "${@:2}") == 0x* ]] || fail "it was named: $(cat listing)"
    assert_has err "no names: refused"
    assert_has err "$1"
}

assert_refused_by_every_route() {
    assert_refused "$1" perf.data
    assert_refused "$1" <perf.data
    assert_refused "$1" < <(cat perf.data)
    assert_refused "$1" < <(pmu-cat perf.data)
    cp perf.data copy.data
    assert_refused "$1" copy.data
    pmu-cat perf.data -o later.pmu
    assert_refused "$1" later.pmu
}

# ---- By inode and time ----

test_script_text_is_checked_by_its_inodes() {
    two_programs
    need perf
    perf record -q -e cpu-clock:u -o perf.data -- ./app 2>/dev/null >/dev/null ||
        skip 'perf cannot record here'
    perf script -F ip,dso,period,event --show-mmap-events >text
    pmu-agg -s sym -d app text >out 2>err
    assert_has out namesake
    next_tick
    cp other app
    pmu-agg -s sym -d app text >out 2>err
    assert_lacks out never_ran
    assert_has err 'no names: refused'
}

test_unchanged_file_is_verified() {
    two_programs
    record_app
    assert_verified perf.data
    assert_verified <perf.data
    assert_verified < <(pmu-cat perf.data | pmu-cat)
    assert_verified --exe ./app perf.data
    assert_same <(pmu-cat perf.data) <(pmu-cat perf.data)
}

test_overwritten_file_is_refused() {
    two_programs
    record_app
    cp other app
    assert_refused_by_every_route "it was modified after the recording began"
}

test_overwritten_file_with_an_old_time_is_refused() {
    two_programs
    touch -r app stamp
    record_app
    cp -p other app
    assert_refused_by_every_route "its content or its attributes changed"
    touch -r stamp app
    assert_refused_by_every_route "its content or its attributes changed"
}

test_file_overwritten_while_the_recording_ran_is_refused() {
    two_programs
    start_recording
    run_of_app >>script
    cp other app
    end_recording
    assert_refused_by_every_route "it was modified after the recording began"
}

test_file_built_while_the_recording_ran_is_used() {
    start_recording
    two_programs
    run_of_app >>script
    end_recording
    assert_equal "$(listed sym perf.data)" outer
}

test_other_inode_is_refused_without_a_guess_at_why() {
    two_programs
    record_app
    mv other app
    assert_refused_by_every_route "its inode is not the one that was mapped"
}

test_reused_inode_is_told_by_its_generation() {
    two_programs
    start_recording
    run_of_app >>script
    [[ $(awk '$1 == "map" { print $NF }' script) != 0 ]] || skip "this file system has no generations"
    sed -i '/^map/s/ [0-9a-f]*$/ 1/' script
    end_recording
    assert_refused "its inode is not the one that was mapped" perf.data
}

test_file_with_a_new_mode_can_be_named() {
    two_programs
    record_app
    chmod 700 app
    assert_refused "its content or its attributes changed" perf.data
    assert_unchecked --exe app perf.data
}

test_link_in_the_cache_of_perf_is_no_reason_to_refuse() {
    two_programs
    record_app
    local id
    id=$(build_id app)
    mkdir -p "home/.debug/.build-id/${id:0:2}/${id:2}"
    ln app "home/.debug/.build-id/${id:0:2}/${id:2}/elf"
    assert_unchecked perf.data
    cp -p other app
    assert_refused "its content or its attributes changed" perf.data
}

# The samples are later than this boot has lasted.
test_run_of_another_boot_is_never_verified() {
    two_programs
    { echo "host $(uname -n)" && echo "clock 1" && run_of_app $((1 << 60)); } | sym-recording perf.data
    assert_unchecked perf.data
    assert_unchecked < <(cat perf.data)
    next_tick
    cp other app
    assert_refused "it was modified" perf.data
    assert_refused "it was modified" < <(pmu-cat perf.data)
}

test_real_recording_without_build_ids() {
    two_programs
    perf_record -z -- ./app
    pmu-cat perf.data | pmu-agg --strict -s sym -d app >out
    assert_has out namesake
    perf record -q -e cpu-clock:u -o - -- ./app | pmu-agg --strict -s sym -d app >out
    assert_has out namesake
    next_tick
    cp other app
    assert_refused_by_every_route "it was modified after the recording began"
    run pmu-agg --strict < <(pmu-cat perf.data)
    assert_status 3
    assert_lacks out never_ran
}

test_real_change_while_perf_records() {
    two_programs
    perf_record -z -- sh -c './app; cp -p other app'
    assert_refused_by_every_route "after the recording began"
    assert_lacks listing never_ran
}

# ---- By hash ----

# rec COMMAND...: a recording without names, in run.pmu.
rec() {
    need_perf_events
    pmu-rec --embed none -e cpu-clock:u -F 1000 -- "$@" 2>rec.err >run.pmu
}

test_hash_verifies_and_refuses_on_any_host() {
    two_programs -Wl,--build-id=none
    rec ./app
    pmu-cat --tag host=elsewhere run.pmu -o elsewhere.pmu
    mv app kept
    install -D kept "root/$PWD/app"
    install -D kept debug/app
    cp other app
    local input option
    for input in run.pmu elsewhere.pmu; do
        assert_refused "its hash is not that of the file that ran" "$input"
        assert_refused "its hash is not that of the file that ran" --exe app "$input"
        assert_refused "its hash is not that of the file that ran" --symfs / "$input"
        for option in --exe=kept --symfs=root --debug-dir=debug; do
            assert_has <(listed sym -d app "$option" "$input") namesake
            assert_lacks err "app ("
        done
    done
}

# The first program may be overwritten before the recorder has read it. Its samples are then unnamed.
test_two_contents_of_one_inode_are_two_modules() {
    two_programs -Wl,--build-id=none
    cp app kept
    rec sh -c './app; cp other app; ./app'
    pmu-cat -f tsv -F pid,sym -d app run.pmu >out 2>err
    assert_has out never_ran
    assert_equal "$(cell out pid 'sym=never_ran (work.c)' | sort -u)" "$(cell out pid | tail -n 1)"
    assert_equal "$(cell out pid | sort -u | wc -l)" 2
    assert_has err "refused $PWD/app"
}

# ---- The build ids of perf's header ----

test_header_is_not_trusted_for_a_file_replaced_during_the_recording() {
    local change
    for change in mv cp 'cp -p'; do
        two_programs
        cp app kept
        start_recording
        run_of_app >>script
        $change other app
        end_recording app
        install -D app "home/.debug/$PWD/app"
        assert_refused_by_every_route "perf read the build id when the recording ended"
        install -D kept right/app
        assert_unchecked --exe right/app perf.data
        rm app perf.data
    done
}

test_header_holds_for_a_file_installed_again_after_the_recording() {
    two_programs
    record_app app
    cp app kept
    cp kept app
    assert_verified perf.data
    mv kept app
    assert_verified perf.data
    assert_verified < <(pmu-cat perf.data)
}

test_header_holds_for_a_file_that_perf_linked_into_another_cache() {
    two_programs
    start_recording
    run_of_app >>script
    ln app cached
    end_recording app
    assert_verified perf.data
}

test_header_is_not_trusted_for_the_earlier_of_two_files_on_any_host() {
    two_programs
    {
        echo "host elsewhere" && echo "listed $PWD/app $(build_id app)"
        maps app - 5 1 && samples app outer && maps app - 6 1 && samples app outer
    } | sym-recording perf.data
    [[ $(listed sym perf.data) == "0x"*" outer" ]] || fail "$(cat listing)"
    assert_has err "the run mapped another file at this path later"
}

test_path_with_two_build_ids_in_the_header_has_none() {
    two_programs
    {
        echo "listed $PWD/app $(build_id other)" && echo "listed $PWD/app $(build_id app)"
        maps app - 5 1 && samples app outer
    } | sym-recording perf.data
    assert_unchecked perf.data
}

test_mapping_without_a_generation_matches_only_one() {
    two_programs
    local generation
    for generation in 0 1 2; do
        maps app - 5 "$generation" && samples app outer
    done | sym-recording perf.data
    assert_equal "$(pmu-cat perf.data | second-reader rows | grep -c '^MODS.*inode=5')" 2
}

test_real_replacement_while_perf_records() {
    local change
    for change in mv cp; do
        two_programs
        perf_record -- sh -c "./app; $change other app"
        assert_refused "perf read the build id when the recording ended" perf.data
    done
}

test_real_replacement_is_told_by_the_cache_once_the_file_is_gone() {
    two_programs
    perf_record -- sh -c './app; mv other app'
    [[ $(stat -c %h app) == 2 && $(stat -c %W app) != 0 ]] || skip "perf's cache has no dated link"
    [[ $(findmnt -no FSTYPE -T .) != @(overlay|btrfs) ]] || skip "inodes here have two numbers"
    rm app
    assert_refused "the file that it cached then has another inode" perf.data
}

test_real_reinstallation_after_perf_recorded() {
    two_programs
    perf_record -- ./app
    next_tick
    install app new
    mv new app
    pmu-agg --strict -s sym -d app perf.data >out
    assert_has out namesake
}

# ---- Across runs ----

test_run_with_a_refused_file_takes_no_names_from_another_run() {
    two_programs
    local run
    for run in first second; do
        start_recording
        {
            echo "kind branches" && run_of_app | grep -v ^sample
            echo "sample $(addresses app main) $(addresses app main) $(addresses app twin)"
        } >>script
        end_recording
        mv perf.data "$run.data"
        [[ $run == second ]] || cp other app
    done
    pmu-lbr --edges -f tsv first.data second.data >out 2>err
    assert_equal "$(cell out count | paste -sd ' ')" "1 1"
}

run_tests
