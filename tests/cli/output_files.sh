#!/usr/bin/env bash
# No tool destroys the only copy of a recording, or opens its samples to other users.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
source "$ROOT/tests/support/recording.sh"

SAMPLES=$TESTDATA/demo/lbr-simulated.pmu
COUNTS=$TESTDATA/demo/counted.pmu

# Two ways to record `sh -c COMMAND` into run.pmu, each as: WAY TAG COMMAND.
directly() {
    pmu-rec -e page-faults:u -c 1 --tag "v=$1" -o run.pmu -- sh -c "$2" 2>err || true
}

through_a_filter() {
    pmu-rec -e page-faults:u -c 1 --tag "v=$1" -- sh -c "$2" 2>/dev/null |
        pmu-cat -o run.pmu 2>err || true
}

# Each file whose name starts with run.pmu, with its tag.
kept() {
    local file
    for file in run.pmu*; do
        echo "${file#run.}=$(header "$file" v)"
    done | xargs
}

modes() {
    stat -c %a "$@" | sort -u | xargs
}

test_failed_commands_push_no_recording_out() {
    need_perf_events
    local way
    for way in directly through_a_filter; do
        $way good true
        $way typo ./typo
        assert_equal "$(kept)" 'pmu=typo pmu.old=good'
        assert_has err 'kept as run.pmu.old'
        $way again ./typo
        assert_equal "$(kept)" 'pmu=again pmu.old=good pmu.old.2=typo'
        assert_has err 'kept as run.pmu.old.2'
        rm run.pmu*
    done
}

test_a_retry_after_a_typo_pushes_no_recording_out() {
    need_perf_events
    local way
    for way in directly through_a_filter; do
        $way good true
        $way typo ./typo
        $way retry true
        assert_equal "$(kept)" 'pmu=retry pmu.old=good pmu.old.2=typo'
        assert_has err 'kept as run.pmu.old.2'
        rm run.pmu*
    done
}

test_what_came_from_a_recorder_is_kept_whatever_replaces_it() {
    need_perf_events
    local way
    for way in directly through_a_filter; do
        $way original true
        pmu-sym -q --salvage "$SAMPLES" -o run.pmu 2>err
        assert_has err 'kept as run.pmu.old'
        # What can be made again is not kept.
        pmu-cat --redact run.pmu.old -o run.pmu 2>err
        pmu-cat -o run.pmu <run.pmu.old
        pmu-cat --tag v=copy run.pmu.old -o run.pmu
        assert_equal "$(kept)" 'pmu=copy pmu.old=original'
        rm run.pmu*
    done
    make-perf-data order >perf.data
    pmu-agg "$SAMPLES" -o perf.data 2>err
    assert_same perf.data.old <(make-perf-data order)
}

test_good_recordings_keep_the_one_before() {
    need_perf_events
    directly 1 true
    through_a_filter 2 true
    directly 3 true
    assert_equal "$(kept)" 'pmu=3 pmu.old=2'
}

test_a_recorder_that_cannot_start_leaves_the_file_alone() {
    need_perf_events
    directly good true
    run bash -c 'pmu-rec -e page-faults:u -- ./typo | pmu-sym -o run.pmu'
    assert_status 1
    assert_equal "$(kept)" pmu=good
}

test_a_retry_leaves_a_part_alone() {
    need_perf_events
    head -c -1 "$SAMPLES" >cut.pmu
    cp cut.pmu run.pmu.part
    directly 1 true
    through_a_filter 2 true
    assert_fails 1 'not found' env PATH="$BUILD/bin" pmu-rec -e page-faults:u -o run.pmu -- typo
    assert_same run.pmu.part cut.pmu
    assert_equal "$(echo run.pmu*)" 'run.pmu run.pmu.old run.pmu.part'
}

test_a_filter_that_fails_keeps_what_came_through_the_pipe() {
    local part samples
    samples=$(pmu-cat --check "$SAMPLES" | cut -d , -f 2)
    for part in run.pmu.part run.pmu.part.2; do
        assert_fails 1 "pmu-cat --salvage $part'" pmu-sym -o run.pmu < <(head -c -1 "$SAMPLES")
        assert_equal "$(pmu-cat --salvage --check $part 2>/dev/null | cut -d , -f 2)" "$samples"
    done
    assert_equal "$(echo run.pmu*) $(modes run.pmu*)" 'run.pmu.part run.pmu.part.2 600'
}

test_a_second_writer_of_one_name_is_refused() {
    mkfifo gate
    { cat "$SAMPLES" gate; } | pmu-cat -o run.pmu &
    local first=$!
    wait_until test -s run.pmu.part
    assert_fails 1 'another recording is being written' pmu-cat -o run.pmu < <(cat "$COUNTS")
    : >gate
    wait $first
    assert_equal "$(pmu-cat --check run.pmu)" "$(pmu-cat --check "$SAMPLES")"
}

test_a_rewrite_keeps_its_input() {
    pmu-cat --tag v=1 "$SAMPLES" -o run.pmu
    cp run.pmu whole.pmu
    pmu-cat --tag v=2 --time 0,1ms run.pmu -o run.pmu 2>err
    # shellcheck disable=SC2094 # reading and writing one file is the point
    pmu-cat --tag v=3 --salvage -o run.pmu <run.pmu 2>err
    assert_equal "$(kept)" 'pmu=3 pmu.old=1 pmu.old.2=2'
    assert_same run.pmu.old whole.pmu
}

test_samples_are_private_in_every_format() {
    umask 022
    local format
    for format in pmu script brstack pprof csv txt; do
        echo old >replaced.$format
        pmu-cat "$SAMPLES" -o new.$format
        pmu-sym -q -o replaced.$format < <(cat "$SAMPLES")
        pmu-cat -f "${format/txt/text}" "$SAMPLES" >redirected.$format
    done 2>err
    pmu-cat "$COUNTS" "$SAMPLES" -o new.mixed.pmu
    assert_equal "$(modes new.* replaced.* redirected.*)" 600
}

test_the_recorders_samples_are_private_and_its_counts_are_not() {
    need_perf_events
    umask 022
    echo old >named.pmu
    pmu-rec -e page-faults:u -o named.pmu -- stat -c %a named.pmu.part >printed
    pmu-rec -e page-faults:u true >redirected.pmu
    assert_equal "$(<printed) $(modes named.pmu named.pmu.old redirected.pmu)" '600 600'
    pmu-rec --stat -e page-faults:u -o counts.pmu true
    pmu-rec --stat -e page-faults:u true >more.pmu
    assert_equal "$(modes printed counts.pmu more.pmu)" 644
}

test_partial_results_with_machine_code_are_private() {
    umask 022
    pmu-lbr "$TESTDATA/demo/lbr-simulated.pmu" -o a.pmu
    pmu-lbr -f pmu "$TESTDATA/demo/lbr-simulated.pmu" >b.pmu
    pmu-cat a.pmu -o c.pmu
    assert_equal "$(modes ./?.pmu)" 600
}

test_reports_and_counts_can_be_shared() {
    umask 027
    pmu-agg "$SAMPLES" -o a.tsv
    pmu-agg "$SAMPLES" >b.tsv
    pmu-cat --info "$SAMPLES" -o c.tsv
    pmu-cat "$COUNTS" -o d.pmu
    pmu-cat -o e.pmu < <(cat "$COUNTS")
    assert_equal "$(modes ./?.*)" 640
    chmod 664 a.tsv
    pmu-agg "$SAMPLES" -o a.tsv
    assert_equal "$(modes a.tsv*)" 664
}

test_warnings_stay_out_of_the_file_when_standard_error_is_closed() {
    pmu-agg -S absent "$SAMPLES" -o open.tsv 2>err
    assert_has err warning
    pmu-agg -S absent "$SAMPLES" -o closed.tsv 2>&-
    assert_equal "$(<closed.tsv)" "$(<open.tsv)"
}

run_tests
