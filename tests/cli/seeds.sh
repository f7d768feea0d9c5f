#!/usr/bin/env bash
# Each fuzz target takes its seeds.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

test_every_fuzz_target_replays_its_seeds() {
    local source name seeds
    for source in "$ROOT"/tests/fuzz/*_fuzz.c; do
        name=$(basename "$source" _fuzz.c)
        seeds=("$TESTDATA/seeds/$name"/*)
        assert_equal "$name $("$BUILD/tests/fuzz/${name}_fuzz" "${seeds[@]}" | tail -n 1)" "$name ${#seeds[@]}"
    done
}

run_tests
