#!/usr/bin/env bash
# What pmu-ratio makes of a table is what it makes of the runs behind it, or else nothing.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/ratio.sh
source "$ROOT/tests/support/ratio.sh"

METRICS=(-M 'cycles,instructions,ipc,elapsed' -m hz=cycles/elapsed)

# recording NAME LINE...: tests/helpers/make-profile.c explains the lines.
recording() {
    printf '%s\n' "${@:2}" | make-profile >"$1.pmu"
}

make_runs() {
    local both=('event cycles' 'event instructions')
    recording a 'run v=a exit=0' 'fact elapsed 0.025' "${both[@]}" 'main;f n=10' 'main;g ms=21' \
        'main;f event=instructions n=7 ms=12'
    recording b 'run v=b exit=0' 'fact elapsed 0.056' "${both[@]}" 'main;f n=30' 'main;f ms=52' \
        'main;h event=instructions n=4 ms=33'
    recording idle 'run v=a exit=0' 'fact elapsed 0.011' "${both[@]}"
    recording half 'run v=b exit=0' 'fact elapsed 0.032' 'main;f n=5' 'main;g n=3 ms=31'
    recording other 'run v=a exit=0' 'fact elapsed 0.04' 'main;g event=instructions n=9'
    recording untimed 'run v=b' "${both[@]}" 'main;f n=2' 'main;g n=6 ms=15'
    recording failed 'run v=b exit=1' 'fact elapsed 0.002' "${both[@]}" 'main;f n=1000'
}

# The rows of pmu-ratio's table up to the column n, with the value last, in a fixed order.
answers() {
    awk -F '\t' 'NR == 1 { while ($(++value) != "value"); next }
        /^#/ { next }
        {
            for (i = 1; i < value; i++) printf "%s,", $i
            print "\t" ($value == "" ? "" : sprintf("%.9g of %s", $value, $(value + 2)))
        }' "$1" | sort
}

# compare LABEL IS_EXACT COMMAND...: it gives the answers in `direct`. Unless it must be exact, it
# may fail with a remedy, or leave values missing with a warning.
compare() {
    run "${@:3}"
    if ((status)); then
        [[ ! -s direct ]] || { (($2 == 0)) && grep -q 'add.* exit\|add the key' err; } ||
            fail "$1: $(cat err)"
        return
    fi
    answers out >indirect
    if (($2 == 0)) && grep -q 'warning: .*a table' err; then
        # The number of runs may be missing too.
        awk -F '\t' 'NR == FNR { right[$1] = $2; next }
            $2 != "" && $2 != right[$1] && !($2 ~ / of $/ && index(right[$1], $2) == 1) { exit 1 }
            ' direct indirect || fail "$1: $(diff direct indirect)"
    else
        [[ $(grep -v $'\t$' direct) == "$(grep -v $'\t$' indirect)" ]] ||
            fail "$1: $(diff direct indirect)"
    fi
}

answer_directly() {
    run pmu-ratio "${METRICS[@]}" "$@"
    answers out >direct
}

INPUTS=('a b b idle' 'half other' 'a b half other' 'a b untimed' 'a b failed')

# shellcheck disable=SC2086
test_a_table_answers_as_its_runs_do() {
    make_runs
    local inputs files filter view keys
    for inputs in "${INPUTS[@]}"; do
        files=${inputs// /.pmu }.pmu
        pmu-agg -s run,v,sym $files -o 1.tsv
        pmu-agg -s v,sym $files -o 0.tsv
        for filter in '' '--where v=a' '-S g' '-e cycles' '--where exit=0'; do
            for view in '-s ,' '-s sym' '-s v' '-s sym --by v' '-s , --by sym'; do
                answer_directly $filter $view $files
                for keys in 0 1; do
                    compare "$inputs, $filter, $view" $keys \
                        pmu-ratio "${METRICS[@]}" $filter $view $keys.tsv
                done
            done
        done
    done
}

# shellcheck disable=SC2016,SC2086
test_it_does_not_matter_who_filters_or_merges() {
    make_runs
    local inputs files filter name route routes=(
        'pmu-agg -s file,v,sym $filter $files'
        'pmu-agg -s file,v,sym -f json $files | pmu-cat $filter -f tsv'
        'pmu-agg -s file,v,sym -f pmu $files | pmu-agg $filter'
        'pmu-cat $filter $files | pmu-agg -s file,v,sym'
        'pmu-agg $filter ${files//.pmu/.part}')
    for name in a b idle half other untimed failed; do
        pmu-agg -s file,v,sym -f pmu $name.pmu >$name.part
    done
    for inputs in "${INPUTS[@]}"; do
        files=${inputs// /.pmu }.pmu
        for filter in '' '--where v=b' '-S g' '-e cycles'; do
            answer_directly $filter -s sym $files
            for route in "${routes[@]}"; do
                eval "$route" >table 2>err
                compare "$inputs, $filter, $route" 1 pmu-ratio "${METRICS[@]}" -s sym table
            done
        done
    done
}

# shellcheck disable=SC2086
test_slices_of_a_table_are_those_of_its_runs() {
    make_runs
    local inputs files window view
    for inputs in "${INPUTS[@]}"; do
        files=${inputs// /.pmu }.pmu
        for window in '' '--time 15ms,45ms'; do
            pmu-agg -s run --interval 10ms $window $files -o 1.tsv 2>err
            pmu-agg -s time --interval 10ms $window $files -o 0.tsv 2>err
            answer_directly --repeats v --interval 10ms $window $files
            compare "$inputs, $window" 0 pmu-ratio "${METRICS[@]}" -s time 0.tsv
            compare "$inputs, $window, by run" 1 pmu-ratio "${METRICS[@]}" -s time 1.tsv
            answer_directly --repeats v $window $files
            compare "$inputs, $window, whole" 1 pmu-ratio "${METRICS[@]}" -s '' 1.tsv
        done
    done
}

test_means_are_over_the_runs_that_are_kept() {
    make_runs
    pmu-agg -s v,sym a.pmu b.pmu b.pmu >all.tsv
    pmu-ratio --strict -M cycles,elapsed --where v=a all.tsv >out
    assert_equal "$(value cycles sym=f) $(value elapsed sym=f) $(cell out n | uniq)" '100 0.025 1'
    assert_equal "$(note out runs) $(note out runs_filtered_out) $(note out elapsed_ns)" '1 2 25000000'
    pmu-agg a.pmu half.pmu other.pmu | pmu-ratio --strict -s '' -M cycles >out
    assert_equal "$(value cycles) $(cell out n)" '95 2'
}

test_a_variant_without_samples_in_a_run_has_0_there() {
    make_runs
    pmu-ratio -M cycles -s '' --by sym a.pmu b.pmu >out
    assert_equal "$(value cycles sym=g) $(cell out n sym=g)" '5 2'
}

test_a_share_is_not_divided_among_runs() {
    make_runs
    pmu-agg -s v b.pmu b.pmu | pmu-ratio -m 'share={pct(cycles)}' >out
    assert_equal "$(value share)" 100
    pmu-ratio -M cycles b.pmu b.pmu | pmu-ratio --strict -M value -s '' >out
    assert_equal "$(value value)" 310
}

test_odd_tags_find_their_rows() {
    make_runs
    local tag
    for tag in 007 $'a b\t=%20\\' 'é; #'; do
        pmu-cat --tag "w=$tag" a.pmu | pmu-agg -s w - b.pmu >table
        pmu-ratio --strict -M cycles --where "w=$tag" table >out
        assert_equal "$(value cycles) $(cell out n)" '110 1'
    done
}

test_a_table_without_its_runs_gives_ratios_but_no_means() {
    make_runs
    local edit
    for edit in '/^# run_group/d' '/^# run_group(2)/d' 's/tag=v=a/tag=v=c/' 's/runs=1/runs=x/'; do
        pmu-agg -s v a.pmu b.pmu | sed "$edit" >table
        pmu-ratio "${METRICS[@]}" --where v=a table >out 2>err
        assert_equal "$(value cycles),$(value elapsed),$(value hz)" ,,
        assert_near "$(value ipc)" 0.63636 0.00001
        assert_has err 'does not tell how many of its runs'
    done
    pmu-agg -s v a.pmu b.pmu -o table.csv
    pmu-ratio --strict -M ipc table.csv >out
    assert_fails 3 'taken for one' pmu-ratio --strict -M cycles table.csv
    pmu-agg -s v table.csv a.pmu | pmu-ratio -M cycles >out 2>err
    assert_equal "$(value cycles v=a)" ''
}

test_a_table_of_branches_is_over_all_its_runs() {
    local demo=$TESTDATA/demo/lbr-simulated.pmu once
    pmu-lbr "$demo" | pmu-ratio -s '' -M count >out
    once=$(value count)
    pmu-lbr "$demo" "$demo" | pmu-ratio --strict -s '' -M count >out
    assert_equal "$(value count) $(cell out n)" "$once 2"
    cp "$demo" copy.pmu
    pmu-lbr --by file "$demo" copy.pmu | pmu-ratio -s '' --where file=copy -M count >out 2>err
    assert_equal "$(value count)" "$once"
}

test_failed_runs_stay_out_of_a_table_s_means() {
    make_runs
    pmu-agg --strict a.pmu failed.pmu >mixed.tsv
    assert_equal "$(note mixed.tsv failed_runs)" 1
    assert_fails 1 'add exit to its -s' pmu-ratio mixed.tsv
    assert_fails 1 "add the key 'exit'" pmu-agg --where exit=0 mixed.tsv
    pmu-ratio -M cycles -s '' --where exit=0 --where exit=1 mixed.tsv >out
    assert_equal "$(value cycles)" 5055
    grep -v run_group mixed.tsv | pmu-ratio -M ipc >out 2>err
    assert_has err 'includes runs whose workload failed'

    pmu-agg -s v a.pmu failed.pmu >apart.tsv
    assert_fails 3 '1 run is left out' pmu-ratio --strict -M cycles apart.tsv
    run pmu-ratio --by v --baseline a --fail-below cycles=5 apart.tsv
    assert_status 3
    assert_has err 'gate: every run of v=b failed'
    pmu-agg failed.pmu -o part.pmu
    assert_fails 1 'failed in every run' pmu-ratio part.pmu
}

test_listed_counts_keep_their_time_and_status() {
    log 1.0 cycles=100 | pmu-cat --tag exit=0 >1.pmu
    log 3.0 cycles=300 | pmu-cat --tag exit=0 >2.pmu
    log 0.1 cycles=1 | pmu-cat --tag exit=1 >3.pmu
    local format
    for format in tsv json; do
        pmu-cat -f "$format" {1,2,3}.pmu | pmu-ratio -M cycles,elapsed >out 2>err
        assert_equal "$(value cycles) $(value elapsed) $(cell out n | uniq)" '200 2 2'
        assert_has err '1 run is left out'
    done
    pmu-cat -f tsv -F event,value {1,3}.pmu | pmu-ratio -M cycles >out 2>err
    assert_has err 'includes runs whose workload failed'
}

test_a_run_that_has_ended_is_in_no_later_slice() {
    make_runs
    pmu-ratio -s '' --interval 10ms -M cycles,elapsed a.pmu b.pmu >out
    assert_equal "$(value elapsed time=0.02) $(cell out n time=0.02 | uniq)" '0.0075 2'
    assert_equal "$(value elapsed time=0.05) $(value cycles time=0.05)" '0.006 10'
    assert_equal "$(cell out n time=0.05 | uniq)" 1
    pmu-ratio --interval 10ms --time 31ms, -M elapsed b.pmu >out
    assert_equal "$(value elapsed time=0.03) $(value elapsed time=0.05)" '0.009 0.006'
    pmu-ratio --interval 10ms -M elapsed untimed.pmu >out 2>err
    assert_equal "$(value elapsed time=0),$(value elapsed time=0.01)" 0.01,
    pmu-agg -s time --interval 10ms a.pmu | pmu-ratio --by time -M elapsed >out
    assert_equal "$(value elapsed | xargs)" '0.01 0.01 0.005'
}

test_slices_of_unlike_length_are_refused() {
    make_runs
    pmu-agg -s time --interval 10ms a.pmu >10.tsv
    pmu-agg -s time --interval 5ms a.pmu >5.tsv
    pmu-ratio --strict --interval 10ms -s '' -M cycles 10.tsv a.pmu >out
    assert_fails 1 'one --interval' pmu-ratio --interval 20ms 10.tsv
    assert_fails 1 'one --interval' pmu-ratio 10.tsv 5.tsv
    assert_fails 1 'one --interval' pmu-ratio -s time a.pmu 10.tsv
    pmu-ratio --strict -s '' -M cycles 10.tsv 5.tsv >out
    pmu-cat 10.tsv -o 10.csv
    assert_fails 1 'how long its slices are' pmu-ratio --interval 10ms 10.csv
}

test_a_cut_series_is_not_timed_from_0() {
    printf '%s,10,,cycles,1,100.00,,\n' 0.02 0.04 0.06 0.08 >log.csv
    pmu-cat --time 30ms, -f tsv log.csv | pmu-ratio --strict -M elapsed >out
    assert_near "$(value elapsed)" 0.06 1e-9
    pmu-cat --time 50ms, -f tsv log.csv | pmu-ratio --strict -s time -M elapsed >out
    assert_equal "$(value elapsed | uniq)" 0.02
    pmu-cat --time 30ms, -f csv log.csv | pmu-ratio -M elapsed >out 2>err
    assert_near "$(value elapsed)" 0.06 1e-9
    assert_has err 'lacks its first intervals'
}

test_time_keeps_the_totals_of_a_run_that_it_holds() {
    log 0.025 cycles=100 >log.txt
    pmu-ratio --strict --time 0,10 -M cycles,elapsed log.txt >out
    assert_equal "$(value cycles) $(value elapsed)" '100 0.025'
    assert_fails 1 'count with -I' pmu-ratio --time 0,10ms log.txt
    assert_fails 1 'count with -I' pmu-ratio --time 1ms, log.txt
}

test_children_do_not_survive_a_filter_on_code() {
    make_runs
    pmu-agg --children -s v,sym a.pmu b.pmu >all.tsv
    assert_fails 1 'filter where it is made' pmu-agg --children -S main,g all.tsv
    pmu-cat -S main,g -f tsv all.tsv | pmu-agg >out
    assert_lacks out children
    pmu-agg --children --where v=a all.tsv | grep -v '^#' >out
    pmu-agg --children --where v=a -s v,sym a.pmu b.pmu | grep -v '^#' | assert_same - out
}

test_a_filter_does_not_overstate_exact_samples() {
    printf 'sym\tsamples(c)\tc\nf\t3\t30\ng\t1\t10\n# table: agg\n# total_samples(c): 4\n' >start
    printf '# exact_samples(c): %s\n# end\n' 4 | cat start - | pmu-agg -S g >out
    assert_equal "$(note out 'exact_pct(c)')" 100.00
    printf '# exact_samples(c): %s\n# end\n' 3 | cat start - | pmu-agg -S g >out
    assert_lacks out exact_
}

test_an_event_is_picked_from_parts_that_lack_it() {
    make_runs
    pmu-agg half.pmu -o 1.pmu
    pmu-agg other.pmu -o 2.pmu
    without_route() { sed -E '/^# rows_filtered/d; s/[0-9a-f]+:0-/RUN/' | sort; }
    pmu-agg -e cycles 1.pmu 2.pmu | without_route >out
    pmu-agg -e cycles half.pmu other.pmu | without_route | assert_same - out
}

test_a_tag_stays_a_key_when_no_run_is_left() {
    make_runs
    pmu-agg -s v --where v=zz a.pmu >out 2>err
    assert_has err "nothing in the input has the v 'zz'"
    pmu-cat --where v=zz a.pmu 2>cat.err | pmu-agg -s v >out 2>err
    assert_equal "$(cat err)" 'pmu-agg: warning: --where left no run'
    assert_fails 1 "nothing in the input has the v 'zz'" pmu-ratio --by v --where v=zz a.pmu
    assert_fails 2 "unknown key 'x'" pmu-ratio --by x other.pmu
    assert_lacks err "''"
}

test_an_extension_is_heeded_or_refused() {
    make_runs
    pmu-agg -s sym a.pmu -o OUT.CSV
    assert_has OUT.CSV 'sym,pct(cycles)'
    assert_fails 2 'cannot write .gz' pmu-agg a.pmu -o out.csv.gz
    assert_fails 2 'cannot write .zst' pmu-cat a.pmu -o out.json.zst
    [[ ! -e out.csv.gz ]]
}

test_a_gate_says_each_thing_once() {
    printf '%s\n' v,cycles a,0 b,5 >table.csv
    assert_fails 3 'from 0' pmu-ratio --by v --baseline a --fail-above cycles=10,CYCLES=10 table.csv
}

test_a_cut_table_is_warned_of_where_rows_meet() {
    make_runs
    pmu-agg -s v,sym --top 2 a.pmu b.pmu >cut.tsv
    assert_fails 3 'rows were cut' pmu-ratio --strict --by v -M cycles cut.tsv
}

test_a_profile_without_samples_columns_shows_its_events() {
    make_runs
    pmu-agg -s sym -F sym,instructions a.pmu | pmu-ratio >out
    assert_equal "$(cell out value sym=f metric=instructions)" 70
}

test_a_list_of_samples_is_not_taken_for_runs() {
    make_runs
    for format in csv tsv json; do
        pmu-cat a.pmu -o "list.$format"
        assert_fails 1 'a list of samples cannot be added up' pmu-ratio -s sym "list.$format"
    done
    printf '%s\n' event,period,time cycles,1000,2.5 cycles,9000,1.5 | pmu-ratio >out
    assert_equal "$(cell out value period=9000 metric=elapsed)" 1.5
}

test_the_top_of_a_profile_is_found_after_its_rows_are_added_up() {
    recording one 'run v=a' 'main;f n=5 tid=1' 'main;g n=4 tid=1' 'main;g n=4 tid=2'
    pmu-agg -s tid,sym one.pmu | pmu-ratio -s sym --top 1 -M cycles >out
    assert_equal "$(cell out value sym=g)" 80
}

run_tests
