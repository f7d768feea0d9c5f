# shellcheck shell=bash
# For the tests of tests/pmu/guest. There each instruction takes one cycle, and the CPU has a cycle
# counter and 6 general ones. The emulator misses most overflows of the instruction count, for perf
# too, so only cycles are sampled.
# shellcheck source=tests/support/harness.sh
source /tests/support/harness.sh
# shellcheck source=tests/support/recording.sh
source /tests/support/recording.sh

# assert_within ACTUAL EXPECTED PERCENT
assert_within() {
    assert_near "$1" "$2" "$(awk -v of="$2" -v pct="$3" 'BEGIN { printf "%.3f", of * pct / 100 }')"
}

# assert_spun COUNT N: the count is that of `spin N` in user space. Starting takes it under 100,000
# instructions.
assert_spun() {
    assert_near "$1" $((16 * $2 + 50000)) 50000
}

# folded_total FILE ENDING: the sum of the folded stacks that end so.
folded_total() {
    grep -e ";$2 [0-9]*\$" "$1" | awk '{ print $NF }' | total
}

# assert_both_callers RECORDING: it has the chains of `spin 1000000`.
assert_both_callers() {
    pmu-agg -f folded "$1" >stacks
    assert_within "$(folded_total stacks '_start;.*;main;heavy;leaf')" 12000000 3
    assert_within "$(folded_total stacks '_start;.*;main;light;leaf')" 4000000 9
    assert_equal "$(grep -c ';leaf ' stacks)" 2
}

perf_record() {
    perf record -q --no-bpf-event --no-buildid-cache -o perf.data "$@"
}
