#!/bin/bash
# pmu-lbr --by on two builds whose code differs: rows are paired rightly, or not at all.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# build NAME BODY [FLAG]...: a program with two loops, as NAME.data. Each has its own trip count.
build() {
    need cc
    [[ $(uname -m) == x86_64 ]] || skip 'the simulator needs an x86-64 machine'
    mkdir "$1"
    cat >"$1/loops.c" <<END
volatile int total, first = FIRST, second = SECOND;${ABOVE:-}
static inline __attribute__((always_inline)) void spin(int n) { do total++; while (--n); }
void _start(void)
{
    $2
    __asm__ volatile("syscall" : : "a"(60), "D"(0));
}
END
    cc -O1 -g -nostdlib -Wl,--build-id "${@:3}" -o "$1/loops" "$1/loops.c"
    run lbr-sim --depth 4 --data "$1.data" "$1/loops"
    ((status != SKIPPED)) || skip "$(cat err)"
    assert_status 0
}

# The second loop is the hotter one in the new build, which is longer by more than any padding.
two_builds() {
    build old "$1" -DFIRST=100 -DSECOND=20 "${@:2}"
    ABOVE=$'\n\n' build new "$1" -DFIRST=40 -DSECOND=200 -fpatchable-function-entry=70 "${@:2}"
}

# The counts of the loops' ranges in tens, with a line for each set of paired rows.
pairs() {
    pmu-lbr --by file --baseline old -F rank,file,count "$@" old.data new.data >out
    awk -F '\t' 'NR > 1 && !/^#/ && $3 > 10 { of[$1] = of[$1] " " $2 "=" int(($3 + 8) / 10) }
        END { for (rank in of) print substr(of[rank], 2) }' out | sort | paste -sd ,
}

test_inlined_copies_pair_by_their_calls_although_lines_have_moved() {
    two_builds $'spin(first);\nspin(second);'
    assert_equal "$(pairs)" 'old=10 new=4,old=2 new=20'
    assert_has out '# lined_up: by source line'
}

test_ranges_that_share_their_lines_are_not_paired() {
    two_builds 'spin(first); spin(second);'
    assert_equal "$(pairs)" 'new=20,new=4,old=10,old=2'
    # Picking one of each does not make it the only one.
    local starts
    starts=$(for file in old new; do pmu-lbr --top 1 "$file.data" | cell - start; done | paste -sd ,)
    assert_equal "$(pairs --start "$starts")" 'new=20,old=10'
}

test_equal_offsets_in_other_code_are_not_paired() {
    build old 'spin(first); spin(second);' -DFIRST=100 -DSECOND=20 -g0
    build new 'spin(second); spin(first); total++;' -DFIRST=100 -DSECOND=20 -g0
    assert_equal "$(pairs)" 'new=10,new=2,old=10,old=2'
    cp old.data new.data
    assert_equal "$(pairs)" 'old=10 new=10,old=2 new=2'
}

run_tests
