#!/bin/bash
# The instruction decoder against objdump, on this machine's own libraries.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

assert_boundaries_equal_objdumps() {
    need cc objdump
    local library
    library=$(cc -print-file-name="$1")
    [[ -f $library ]] || skip "$1 is not installed"
    list-insns "$library" | cut -f 1 >ours
    objdump -dz -j .text --no-show-raw-insn "$library" |
        awk -F : '/^ *[0-9a-f]+:\t/ { gsub(/ /, "", $1); print $1 }' >theirs
    assert_same ours theirs
}

test_boundaries_in_libc() {
    assert_boundaries_equal_objdumps libc.so.6
}

test_boundaries_in_libmvec() {
    assert_boundaries_equal_objdumps libmvec.so.1
}

run_tests
