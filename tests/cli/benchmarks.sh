#!/usr/bin/env bash
# The results of hyperfine, Google Benchmark and go test -bench. The seeds are those programs' own.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

SEEDS=$TESTDATA/seeds

# assert_close ACTUAL EXPECTED [SCALE]: to nine digits, after EXPECTED is scaled.
assert_close() {
    assert_near "$(awk -v a="$1" -v b="$2" -v s="${3:-1}" 'BEGIN { printf "%.12f", a / b / s }')" 1 1e-9
}

# member FILE KEY: each value of that key in JSON with one member to a line.
member() {
    sed -nE "s/^ *\"$2\": \"?([^\",]*)\"?,?$/\\1/p" "$1"
}

# ---- hyperfine ----

test_figures_equal_hyperfines_own() {
    local export=$SEEDS/hyperfine/levels.json center ours theirs
    for center in mean median min; do
        pmu-ratio -M elapsed --center $center "$export" >out 2>err
        assert_equal "$(cell out level | xargs)" '1 6 9'
        while read -r ours theirs; do
            assert_close "$ours" "$theirs"
        done < <(paste <(cell out value) <(member "$export" $center))
    done
    pmu-ratio --strict "$export" >out
    assert_equal "$(cell out n metric=elapsed | xargs)" '8 8 8'
    assert_close "$(cell out value level=9 metric=mean_user_time)" "$(member "$export" user | tail -n 1)"
    assert_equal "$(cell out n level=9 metric=mean_user_time)" 1
}

test_hyperfines_failed_runs_are_left_out() {
    cat >h.json <<'END'
{"results": [
 {"command": "a", "user": 1, "times": [1, 9, 3, 9], "exit_codes": [0, 2, 0, null], "parameters": {"file": "x"}},
 {"command": "b", "times": [5]}, {"command": "b", "times": [7]}]}
END
    pmu-ratio -s cmd,param_file h.json >out 2>err
    assert_equal "$(cell out value cmd=a param_file=x)" 2
    assert_equal "$(cell out value 'cmd=b (2)')" 7
    assert_has err '2 runs are left out'
    head -c 60 h.json >cut.json
    assert_fails 1 'the JSON is cut' pmu-ratio cut.json
    echo '{"results": [{"command": "a", "mean": 1}]}' >means.json
    assert_fails 1 'result 1: it has no list of times' pmu-ratio means.json
}

# ---- Google Benchmark ----

test_gbench_repeats_are_runs_and_aggregates_are_not() {
    local json=$SEEDS/gbench/repeats.json csv=$SEEDS/gbench_csv/repeats.csv file
    for file in "$json" "$csv"; do
        pmu-ratio "$file" >out 2>err
        assert_equal "$(cell out n metric=elapsed | xargs)" '3 3 3 0'
        assert_equal "$(cell out value arg=1024 metric=swaps)" 2048
        assert_equal "$(cell out bench rows=8 cols=2 threads=2 metric=elapsed)" \
            'BM_t<int,std::vector<int>>/real_time'
        assert_has err 'BM_err/iterations:5 failed: no GPU'
    done
    assert_near "$(cell out value arg=64 metric=elapsed)" 5.88929e-6 1e-11
    pmu-ratio "$json" >out 2>err
    assert_close "$(cell out value arg=64 metric=elapsed)" "$(member "$json" real_time | sed -n 4p)" 1e-6
}

test_gbench_aggregates_alone_give_the_interval_of_the_repeats() {
    local csv=$SEEDS/gbench_csv/repeats.csv column
    grep -vE '^"BM_sort/64",' "$csv" >aggregates.csv
    pmu-ratio -M cpu_time "$csv" >whole 2>err
    pmu-ratio -M cpu_time aggregates.csv >out 2>err
    for column in value lo hi; do
        assert_near "$(cell out $column arg=64)" "$(cell whole $column arg=64)" 1e-10
    done
    assert_equal "$(cell out n arg=64)" 3
    pmu-ratio -M elapsed "$SEEDS/gbench/aggregates.json" >out 2>err
    assert_equal "$(cell out n | xargs)" '3 3 3 0'
}

test_gbench_names_that_only_look_like_aggregates() {
    printf '%s\n' name,iterations,real_time,cpu_time,time_unit BM_mean,900,1,1,ms BM_stddev,400,2,2,ms \
        BM_RMS,300,0.25,0.25,ns >g.csv
    pmu-ratio -M elapsed g.csv >out
    assert_equal "$(cell out bench | xargs)" 'BM_mean BM_stddev BM_RMS'
    assert_close "$(cell out value bench=BM_RMS)" 0.25e-9
    echo BM_cut,100,4 >>g.csv
    assert_fails 1 'line 5: the row is cut' pmu-ratio g.csv
}

test_gbench_json_may_hold_nan_and_skipped_rows() {
    cat >g.json <<'END'
Running ./app
{"context": {"compiler": "gcc"}, "benchmarks": [
 {"name": "BM_NaN", "real_time": 2, "cpu_time": 2, "time_unit": "s", "rate": NaN, "elapsed": 70},
 {"name": "BM_gpu", "skipped": true, "real_time": 0, "cpu_time": 0}]}
END
    sed s/gcc/clang/ g.json | cat g.json - >both.json
    pmu-ratio -s bench,compiler -M elapsed,rate,counter_elapsed both.json >out 2>err
    assert_equal "$(cell out value bench=BM_NaN compiler=clang | xargs)" '2 70'
    assert_equal "$(note out skipped_benchmarks)" 2
}

# ---- Go ----

test_go_results_are_runs_with_tags() {
    pmu-ratio "$SEEDS/go_bench/sorts.txt" >out 2>err
    local row=(bench=Sort size=64 gomaxprocs=2)
    assert_close "$(cell out value "${row[@]}" metric=elapsed)" 1279 1e-9
    assert_close "$(cell out value "${row[@]}" metric=bytes_per_second)" 401.69 1e6
    assert_equal "$(cell out value "${row[@]}" metric=bytes_per_op)" 536
    assert_equal "$(cell out value "${row[@]}" metric=compares_per_op)" 64
    assert_close "$(cell out value bench=Print gomaxprocs=1 metric=elapsed)" 92.44 1e-9
    assert_equal "$(cell out gomaxprocs bench=SHA/sha-256 metric=elapsed | xargs)" '1 2'
    assert_has err '5 runs are left out'
}

test_go_configuration_holds_for_what_follows() {
    printf '%b\n' 'pkg: a' BenchmarkX 'BenchmarkX/n-1-8 \t 10\t 0.25 ns/op' 'pkg: b' \
        'BenchmarkX/n-1-8 \tnoise 10\t 4 ns/op' 'BenchmarkY-8 \tpanic: boom' 'FAIL\tb\t0.1s' >go.txt
    pmu-ratio -M elapsed go.txt >out 2>err
    assert_close "$(cell out value pkg=a bench=X/n-1)" 0.25e-9
    assert_close "$(cell out value pkg=b bench=X/n-1)" 4e-9
    assert_has err 'BenchmarkY-8 failed'
    printf 'BenchmarkX 10 4 ns/op 12\n' >cut.txt
    assert_fails 1 "line 1: '12' is not a number with its unit" pmu-ratio cut.txt
}

test_two_files_line_up() {
    printf 'BenchmarkA-8 1 %s ns/op\n' 10 10 >old.txt
    printf 'BenchmarkA-8 1 %s ns/op\n' 20 20 >new.txt
    printf 'BenchmarkB-8 1 %s ns/op\n' 10 10 >>old.txt
    printf 'BenchmarkB-8 1 %s ns/op\n' 80 80 >>new.txt
    sed -i '1i commit: abc' old.txt
    sed -i '1i commit: def' new.txt
    pmu-ratio --by file --baseline old --geomean old.txt new.txt >out
    assert_close "$(cell out change bench=geomean file=new)" 4
}

run_tests
