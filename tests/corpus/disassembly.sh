#!/bin/bash
# Each line of our disassembly of this machine's libraries assembles, and to the same instruction.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# LLVM's reading of a file's code, less the targets of branches and the order in an exchange.
canonical() {
    llvm-objdump-19 --no-debuginfod --debug-file-directory=. -dz -j .text --no-show-raw-insn \
        --no-leading-addr "$1" | sed -nE 's/ *(#|<).*//; s/^[ \t]+([a-z{])/\1/p' |
        sed -E 's/^(j[a-z]+|callq?|xbegin|loop[a-z]*)\t0x.*/\1 ./; s/^rep\t+ret/ret/' |
        awk -F '\t|, ' '/^xchg.\t%[a-z0-9]+, %[a-z0-9]+$/ && $2 > $3 { $0 = $1 "\t" $3 ", " $2 } 1'
}

# The assembler may swap the operands of an instruction to shorten it, so both texts go through it.
assert_assembles_to_itself() {
    need cc llvm-mc-19 llvm-objdump-19
    [[ $(uname -m) == x86_64 ]] || skip 'this is no x86-64 machine'
    local library
    library=$(cc -print-file-name="$1")
    [[ -f $library ]] || skip "$1 is not installed"
    list-insns "$library" | cut -f 2 >ours.s
    ! grep -q '^\.byte' ours.s || skip 'this build lacks Zydis'
    llvm-mc-19 -filetype=obj -o ours.o ours.s
    canonical "$library" | llvm-mc-19 -filetype=obj -o theirs.o
    canonical ours.o >ours
    canonical theirs.o >theirs
    (($(wc -l <theirs) > 10000)) || fail 'too few instructions'
    assert_same ours theirs
}

test_libc() { assert_assembles_to_itself libc.so.6; }
test_libm() { assert_assembles_to_itself libm.so.6; }
test_libmvec() { assert_assembles_to_itself libmvec.so.1; }

run_tests
