#!/bin/bash
# pmu-lbr -f dot on stacks that hold branches not taken, as those of Arm SPE do.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# Gives program, and in dump a sample for each branch that four calls of it execute.
diamond() {
    need x86_64-linux-gnu-as x86_64-linux-gnu-ld
    x86_64-linux-gnu-as -o program.o <<'END'
.globl f
.type f, %function
f:      jne 1f      # 0x10000
        nop         # 0x10002
1:      ret         # 0x10003
.size f, .-f
END
    x86_64-linux-gnu-ld -e f -Ttext=0x10000 -o program program.o
    printf '           10000 %s/-/-/1/\n' 0x10000/0x10003/P 0x10000/0x10002/PN{,,} \
        0x10003/0x20000/P{,,,} >dump
}

assert_diamond() {
    pmu-lbr --exe program -f dot "$1" >out 2>err
    assert_equal "$(grep -o 'count [0-9]*' out | xargs)" 'count 4 count 3 count 4'
    assert_equal "$(sed -n 's/^ *\(b. -> b.\) \[label=" \([^"]*\) ".*/\1 \2/p' out)" \
        $'b0 -> b2 1 (25.0%)\nb0 -> b1 3 (75.0%)\nb1 -> b2 3'
}

test_single_entries_give_a_graph() {
    diamond
    assert_diamond dump
    pmu-lbr --exe program dump -f pmu -o part.pmu 2>err
    assert_diamond part.pmu
}

# Each entry also has the target of the branch before it, and so a range if it was taken.
test_ranges_do_not_count_beside_the_entries() {
    diamond
    sed 's,$, 0x0/0x10000/-/-/-/0/,' dump >with-starts
    assert_diamond with-starts
}

run_tests
