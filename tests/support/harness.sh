# shellcheck shell=bash
# Sourced by each command-line test file, which defines test_* functions and ends with run_tests.
# A test runs under `set -e -o pipefail` in an empty folder of its own, with an empty home folder
# and the tools and tests/helpers programs on its PATH. CASE=WORD runs only matching tests.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=$(realpath "${BUILD:-$ROOT/build}")
TESTDATA=$ROOT/testdata
PROGRAMS=$ROOT/tests/programs
CORPUS=${CORPUS:-$ROOT/../shared/corpus}
# A folder that the tests of one file share, for what is slow to make.
SHARED=$(mktemp -d)
export ROOT BUILD TESTDATA PROGRAMS CORPUS SHARED
export PATH=$BUILD/bin:$BUILD/tests/helpers:$PATH LC_ALL=C PAGER=
unset NO_COLOR COLUMNS DEBUGINFOD_URLS XDG_CACHE_HOME MAKEFLAGS MAKELEVEL
readonly SKIPPED=77

fail() {
    echo "$*" >&2
    exit 1
}

skip() {
    echo "$*" >"$SHARED/.skip"
    exit "$SKIPPED"
}

# Without CAP_IPC_LOCK, all of a user's ring buffers come out of one allowance, so tests that
# record take turns. The claim lasts until the test ends.
claim_locked_memory() {
    [[ ${has_claim:-} ]] && return
    has_claim=1
    ((0x$(awk '$1 == "CapEff:" { print $2 }' /proc/self/status) >> 14 & 1)) && return
    exec 9<"$ROOT/tests/support/harness.sh"
    flock -w 200 9 || skip "another test holds the locked memory"
}

# Skips the test unless each program is installed.
need() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
    [[ " $* " != *' perf '* ]] || claim_locked_memory
}

is_sanitized() {
    grep -q -e -fsanitize "$BUILD/settings"
}

# run COMMAND...: keeps its output in the files `out` and `err`, and its exit status in $status.
run() {
    status=0
    "$@" >out 2>err || status=$?
}

assert_status() {
    [[ $status == "$1" ]] || fail "exit status $status, not $1; standard error: $(cat err)"
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "got:"$'\n'"$1"$'\n'"expected:"$'\n'"$2"
}

# assert_near ACTUAL EXPECTED TOLERANCE
assert_near() {
    awk -v a="$1" -v b="$2" -v most="$3" \
        'BEGIN { exit !(a ~ /^-?[0-9.]+(e[-+]?[0-9]+)?$/ && a - b <= most && b - a <= most) }' ||
        fail "got '$1', expected $2 within $3"
}

# assert_has FILE TEXT
assert_has() {
    grep -qF -e "$2" "$1" || fail "'$2' is not in $1:"$'\n'"$(head -n 40 "$1")"
}

# assert_lacks FILE TEXT
assert_lacks() {
    ! grep -qF -e "$2" "$1" || fail "'$2' is in $1:"$'\n'"$(grep -F -e "$2" "$1" | head)"
}

# assert_same FILE FILE
assert_same() {
    cmp -s "$1" "$2" || fail "$1 and $2 differ:"$'\n'"$(diff "$1" "$2" | head -n 40)"
}

# assert_fails STATUS TEXT COMMAND...: it prints one line, which holds TEXT, on standard error.
assert_fails() {
    run "${@:3}"
    assert_status "$1"
    assert_has err "$2"
    assert_equal "$(sed '$d' err | grep -v ': warning: ' || true)" ''
}

# cell FILE COLUMN [COLUMN=VALUE]...: that column of each matching row of a tsv table.
cell() {
    local IFS=$'\t'
    WANTED=$2 CONDITIONS="${*:3}" awk -F '\t' '
        function column(name) {
            if (!(name in at)) { print "no column " name >"/dev/stderr"; exit 1 }
            return at[name]
        }
        NR == 1 {
            for (i = 1; i <= NF; i++) at[$i] = i
            count = split(ENVIRON["CONDITIONS"], conditions, "\t")
            wanted = column(ENVIRON["WANTED"])
            next
        }
        /^#/ { next }
        {
            for (i = 1; i <= count; i++) {
                cut = index(conditions[i], "=")
                if ($column(substr(conditions[i], 1, cut - 1)) "" != substr(conditions[i], cut + 1))
                    next
            }
            print $wanted
        }' "$1"
}

# note FILE KEY: the value of a note of a tsv table.
note() {
    KEY="# $2: " awk 'index($0, ENVIRON["KEY"]) == 1 { print substr($0, length(ENVIRON["KEY"]) + 1) }' "$1"
}

# Adds up the numbers on standard input, one to a line.
total() {
    awk '{ sum += $1 } END { printf "%.0f\n", sum }'
}

run_tests() {
    local name number=0 result folder
    trap 'rm -rf "$SHARED"' EXIT
    for name in $(compgen -A function test_); do
        [[ $name == *"${CASE:-}"* ]] || continue
        number=$((number + 1))
        folder=$SHARED/.$name
        mkdir -p "$folder/home"
        (
            set -eE -o pipefail
            shopt -s inherit_errexit
            trap 'echo "line $LINENO: $BASH_COMMAND" >&2' ERR
            cd "$folder"
            export HOME=$folder/home
            "$name"
        ) >"$SHARED/.log" 2>&1
        result=$?
        if ((result == 0)); then
            echo "ok $number - $name"
        elif ((result == SKIPPED)); then
            echo "ok $number - $name # SKIP $(cat "$SHARED/.skip")"
        else
            echo "not ok $number - $name"
            sed 's/^/#   /' "$SHARED/.log"
        fi
        rm -rf "$folder"
    done
}
