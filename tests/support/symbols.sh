# shellcheck shell=bash
# For the tests of symbols: programs, and simulated recordings of them. Addresses come from binutils.

BASE=$((0x555500000000))

# build OUTPUT [FLAG]...: the test program, by $COMPILER or cc.
build() {
    "${COMPILER:-cc}" -O1 -Wl,--build-id "${@:2}" "$PROGRAMS"/sym/{work,twin}.c -o "$1"
}

# Copies the test program, as a PIE with DWARF, to ./app.
usual_app() {
    [[ -e $SHARED/app ]] || build "$SHARED/app" -g -fPIE -pie
    cp "$SHARED/app" app
}

# build_many_functions OUTPUT: the program that scale-sim needs.
build_many_functions() {
    cc -shared -nostdlib -Wl,--build-id "$PROGRAMS/many_functions.S" -o "$1"
}

build_id() {
    readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'
}

# Where a file is loaded: at $BASE if it can move.
bias() {
    if readelf -h "$1" | grep -q 'Type: *EXEC'; then echo 0; else echo "$BASE"; fi
}

# maps FILE [ID [INODE GENERATION]]: the mappings of its code that the loader would make.
maps() {
    local offset address size shift
    shift=$(bias "$1")
    readelf -lW "$1" | awk '$1 == "LOAD" && /E +0x[0-9a-f]+$/ { print $2, $3, $5 }' |
        while read -r offset address size; do
            printf 'map %x %x %x %s %s\n' $((shift + (address & ~4095))) \
                $((((address & 4095) + size + 4095) & ~4095)) $((offset & ~4095)) \
                "$PWD/$1" "${2:-$(build_id "$1")} ${*:3}"
        done
}

# addresses FILE SYMBOL [OFFSET]: where each symbol of that name is at run time, in hex.
addresses() {
    local address
    for address in $(readelf -sW "$1" | awk -v name="$2" '$8 == name { print $2 }' | sort -u); do
        printf '%x\n' $((0x$address + $(bias "$1") + ${3:-0}))
    done
}

# samples FILE SYMBOL...: a sample at the start of each.
samples() {
    local symbol
    for symbol in "${@:2}"; do
        addresses "$1" "$symbol" | sed 's/^/sample /'
    done
}

# record FILE SYMBOL...: writes them to perf.data.
record() {
    { maps "$1" && samples "$@"; } | sym-recording perf.data
}

# listed COLUMN [ARGUMENT]...: that column of each sample, as pmu-sym gives it, on one line.
# Warnings are left in `err`.
listed() {
    pmu-sym -q -f tsv -F "$1" "${@:2}" >listing 2>err || fail "$(cat err)"
    cell listing "$1" | paste -sd ' '
}

# line_of MARK: the place in work.c that has this comment.
line_of() {
    echo "work.c:$(grep -n "// $1\$" "$PROGRAMS/sym/work.c" | cut -d: -f1)"
}

# need_linker NAME
need_linker() {
    need "ld.$1"
    build probe "-fuse-ld=$1" 2>/dev/null || skip "cc cannot link with $1"
}

need_x86() {
    [[ $(uname -m) == x86_64 ]] || skip "this test is written for x86-64"
}

# perf_record ARGUMENT...: a real recording in perf.data.
perf_record() {
    need perf
    perf record -q -e cpu-clock:u -o perf.data "$@" >/dev/null 2>&1 || skip "perf cannot record here"
}

# stored ROW FIELDS [ARGUMENT]...: those fields of those rows of sym-catalog, after pmu-sym.
stored() {
    pmu-sym -q "${@:3}" 2>err | sym-catalog | awk -v row="$1" '$1 == row' | cut -f "$2" | tr '\t' ' '
}
