#!/usr/bin/env bash
# No format passes on the control characters of a name, whatever the output is connected to.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"
# shellcheck source=tests/support/symbols.sh
source "$ROOT/tests/support/symbols.sh"

# ESC, BEL, backspace, DEL, and CSI both in UTF-8 and as one byte.
EVIL=$'\e[2J\a\b\x7f\xc2\x9b\x9b'

# assert_harmless COMMAND...: it shows the name, and neither of its outputs has a control.
assert_harmless() {
    "$@" >out 2>&1 || fail "$*: $(cat -v out)"
    grep -qE '(\[|\{\[\})2J' out || fail "$* does not show the name"
    ! grep -aq $'[\e\a\b\x7f\x9b]' out || fail "$*: $(grep -a $'[\e\a\b\x7f\x9b]' out | cat -v)"
}

evil_profile() {
    profile "run v=a$EVIL" "event e$EVIL u$EVIL" "fact cpu_desc c$EVIL" "code m$EVIL\`f$EVIL 90c3" \
        "line m$EVIL\`f$EVIL 2 s$EVIL.c 1 i$EVIL" "source s$EVIL.c t$EVIL" "count e$EVIL 9" \
        "main;m$EVIL\`f$EVIL comm=c$EVIL event=e$EVIL n=3"
}

evil_branches() {
    local at=$((0x401000)) name="f$EVIL"
    printf 'PERF_RECORD_MMAP2 1/1: [0x400000(0x2000) @ 0 00:00 0 0]: r-xp /m%s\n' "$EVIL" >b.txt
    printf '%x 0x%x/0x%x/P/-/-/5 0x%x/0x%x/P/-/-/5\n' $at $((at + 9)) $at $((at + 9)) $at >>b.txt
    echo "$name+0x9/$name+0x0/P/-/-/5 $name+0x9/$name+0x0/P/-/-/5" >named.txt
}

test_tables() {
    evil_profile
    evil_branches
    local format
    for format in text tsv csv json md latex; do
        assert_harmless pmu-cat -f "$format" --caption "$EVIL" --label "$EVIL" p.pmu
        assert_harmless pmu-cat -f "$format" --info p.pmu
        assert_harmless pmu-cat -f "$format" --counts p.pmu
        assert_harmless pmu-agg -f "$format" -s v,comm,dso,sym,srcline,inline --comm "c$EVIL,$EVIL" p.pmu
        assert_harmless pmu-agg -f "$format" -g p.pmu
        assert_harmless pmu-agg -f "$format" --annotate p.pmu
        assert_harmless pmu-ratio -f "$format" --by v -s sym p.pmu
        assert_harmless pmu-lbr -f "$format" --blocks named.txt
    done
}

test_exports_and_pictures() {
    evil_profile
    evil_branches
    assert_harmless pmu-cat -f script p.pmu
    assert_harmless pmu-cat -f brstack b.txt
    assert_harmless pmu-agg -f folded p.pmu
    assert_harmless pmu-agg -f svg p.pmu
    assert_harmless pmu-ratio -f svg --by v -s sym p.pmu
    assert_harmless pmu-lbr -f svg --hist named.txt
}

test_flow_graphs() {
    usual_app
    objcopy --redefine-sym "main=f$EVIL" app evil
    local at
    at=$(objdump -d --disassemble=main app | awk '/\tret/ { sub(":", "", $1); print $1; exit }')
    at=$(printf %x $((BASE + 0x$at)))
    { echo 'kind branches' && maps evil && echo "sample $at $at $at $at $at $at $at"; } |
        sym-recording perf.data
    assert_harmless pmu-lbr -f dot perf.data
}

test_tsv_and_csv_read_back_to_the_same_names() {
    profile "event cycles" "f$EVIL n=5" "=a,\"b\\x1b\"#$EVIL n=4" 'f\x1b[2J n=3' $'gr\xf6\xdfe n=2'
    pmu-agg -s sym p.pmu -o direct.pmu
    local format
    for format in tsv csv; do
        pmu-agg -s sym -f "$format" p.pmu >"table.$format"
        assert_equal "$(agg -s sym -F sym,samples "table.$format" direct.pmu | tr '|' '\n' |
            awk '{ print $NF }' | paste -sd ' ')" '10 8 6 4'
    done
}

# 0.1.0 wrote controls as they were, and a backslash in csv meant only itself.
test_tables_of_the_first_release_read_as_before() {
    printf 'sym,samples(c),c\nf\e,1,1\nf\\x1b,2,2\n"g\\x1b,",3,3\n"#\\x1b",4,4\n' >old.csv
    assert_equal "$(agg -s sym -F sym old.csv)" '\#\\x1b|g\\x1b,|f\\x1b|f\x1b'
    printf 'sym\tsamples(c)\tc\nf\e\t1\t1\nf\\\\x1b\t2\t2\n# end\n' >old.tsv
    assert_equal "$(agg -s sym -F sym old.tsv)" 'f\\x1b|f\x1b'
}

run_tests
