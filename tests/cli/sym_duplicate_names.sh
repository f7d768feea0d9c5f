#!/bin/bash
# Functions of one name stay apart, inlined or not, and are matched across builds only where that is
# sure to be right.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/symbols.sh
. "$ROOT/tests/support/symbols.sh"
# shellcheck source=tests/support/profiles.sh
. "$ROOT/tests/support/profiles.sh"

# write_utils ATTRIBUTE: a/util.c and b/util.c, each with a static `work` on the same line.
write_utils() {
    local part
    for part in a b; do
        mkdir -p "$part"
        cat >"$part/util.c" <<END
extern volatile int cell;
static inline __attribute__((always_inline)) void lone_$part(void) { cell = 7; }
static __attribute__(($1)) void work(void) { cell += '$part'; }
void call_$part(void) { work(); lone_$part(); }
END
    done
    echo 'volatile int cell; int main(void) { return 0; }' >main.c
}

# link_both_ways FLAG...: in ab.pmu and ba.pmu, a's `work` has 1 sample and b's has 3.
link_both_ways() {
    write_utils noinline
    local order at
    for order in ab ba; do
        cc -O1 "$@" "${order:0:1}/util.c" "${order:1}/util.c" main.c -o "$order"
        mapfile -t at < <(addresses "$order" work)
        [[ $order == ab ]] || at=("${at[1]}" "${at[0]}")
        { maps "$order" && printf 'sample %s\n' "${at[0]}" "${at[1]}" "${at[1]}" "${at[1]}"; } |
            sym-recording perf.data
        pmu-cat --tag "v=$order" perf.data | pmu-sym -q -o "$order.pmu"
    done
}

test_files_of_one_name_are_told_by_their_folders() {
    link_both_ways -Wl,--build-id -g
    assert_equal "$(agg --strict -s sym -F sym,samples ab.pmu ba.pmu)" 'work (b/util.c) 6|work (a/util.c) 2'
    cc -O1 -g -gsplit-dwarf -c a/util.c -o a/util.o
    cc -O1 -g -gsplit-dwarf -c b/util.c -o b/util.o
    cc -Wl,--build-id {a,b}/util.o main.c -o app
    record app work
    assert_equal "$(stored at 4 perf.data)" $'a/util.c\nb/util.c'
}

test_addresses_are_not_matched_across_builds() {
    local id warning="only their addresses tell apart the symbols named 'work'"
    for id in none sha1; do
        link_both_ways "-Wl,--build-id=$id"
        assert_equal "$(agg -s sym -F samples ab.pmu ba.pmu)" '3|3|1|1'
        assert_has err "$warning"
        assert_equal "$(agg -s sym -F samples ab.pmu ab.pmu)" '6|2'
        assert_lacks err "$warning"
    done
    pmu-agg --strict -s dso ab.pmu ba.pmu >out
    run pmu-ratio --strict -s sym --by v --baseline ab ab.pmu ba.pmu
    assert_status 3
    assert_has err "$warning"
    pmu-agg -s v,sym ab.pmu >ab.tsv
    pmu-agg -s v,sym ba.pmu >ba.tsv
    assert_fails 3 "$warning" pmu-agg --strict -s sym ab.tsv ba.tsv
    assert_fails 3 "$warning" pmu-agg --strict -s sym ab.tsv ba.pmu
    run pmu-ratio -s sym --by v ab.tsv ba.tsv
    assert_has err "$warning"
}

test_a_function_that_has_a_namesake_in_one_build_only_is_matched() {
    profile 'run v=old' 'work n=4' 'run v=new' 'work@long n=2'
    pmu-agg -s v,sym p.pmu >table.tsv
    local input
    for input in p.pmu table.tsv; do
        pmu-ratio --strict -s sym --by v --baseline old "$input" >out
        assert_equal "$(cell out sym | xargs) $(cell out change v=new)" 'work work 0.5'
    done
    profile 'run v=old' 'work@a.c n=40' 'lib`work n=10' 'run v=new' 'work n=20' 'lib`work n=10'
    pmu-ratio --strict -s dso,sym --by v --baseline old p.pmu >out
    assert_equal "$(cell out change v=new sym=work | xargs)" '0.5 1'
    assert_fails 3 'only in some variants' pmu-ratio --strict -s sym --by v p.pmu
}

test_namesakes_that_may_be_one_function_are_warned_of() {
    profile 'run v=old' 'work n=20' 'run v=new' work@long work@int
    assert_fails 3 'only in some variants' pmu-ratio --strict -s sym --by v p.pmu
    profile 'run v=old' 'work@a.c n=20' work@b.c 'run v=new' 'work@c.c n=20' work@b.c
    assert_fails 3 'only in some variants' pmu-ratio --strict -s sym --by v p.pmu
    # Not where chance explains it, or where there is no other row to go to.
    profile 'run v=old' work@a.c 'run v=new' work@b.c
    pmu-ratio --strict -s sym --by v p.pmu >out
    profile 'run v=old' 'work@a.c n=20' 'run v=new' 'work@a.c n=20' 'work@b.c n=20'
    pmu-ratio --strict -s sym --by v p.pmu >out
}

test_a_lambda_that_has_moved_is_warned_of() {
    printf '%s\n' v,inline,cycles 'old,f::{unnamed@a.cc:12:9}::operator(),5' \
        'new,f::{unnamed@a.cc:13:9}::operator(),5' >table.csv
    assert_fails 3 'only in some variants' pmu-ratio --strict --by v table.csv
}

test_a_name_picks_its_namesakes_in_a_table() {
    profile work@a.c work@b.c other
    pmu-agg -s sym p.pmu >table.tsv
    assert_equal "$(agg -S work -F sym table.tsv)" 'work (a.c)|work (b.c)'
}

test_runs_that_sample_one_namesake_each_are_not_compared() {
    profile 'run v=old' 'work@a.c' 'run v=new' 'work@b.c'
    pmu-ratio -s sym --by v p.pmu >out 2>err
    assert_equal "$(cell out sym | sort -u)" $'work (a.c)\nwork (b.c)'
    pmu-agg -s v,sym --where v=old p.pmu >old.tsv
    pmu-agg -s v,sym --where v=new p.pmu >new.tsv
    pmu-ratio -s sym --by v old.tsv new.tsv >out 2>err
    assert_equal "$(cell out sym | sort -u)" $'work (a.c)\nwork (b.c)'
}

test_mangled_names_give_lasting_qualifiers() {
    local names=(_ZN1r3gen17h0123456789abcdefE _ZN1r3gen17hfedcba9876543210E.llvm.123
        _ZN4GridD0Ev _ZN4GridD2Ev _RNvCs1234_5crate4work _RNvCs5678_5crate4work) i
    for i in "${!names[@]}"; do
        echo "int f$i(void) __asm__(\"${names[i]}\"); int f$i(void) { return $i; }"
    done >forward.c
    tac forward.c >backward.c
    for i in forward backward; do
        build app "$i.c"
        record app "${names[@]}"
        stored at 4 perf.data >"$i"
    done
    assert_same forward backward
    assert_equal "$(head -n 4 forward | paste -sd '|')" \
        'h0123456789abcdef|hfedcba9876543210|void; deleting|void; base'
    assert_equal "$(sort -u forward | grep -c '^#[0-9a-f]\{8\}$')" 2
}

# inlined_in FUNCTION...: the functions that are inlined into them in ./app.
inlined_in() {
    local function size start i
    {
        maps app
        for function; do
            size=$(readelf -sW app | awk -v name="$function" '$8 == name { print $3; exit }')
            start=$(addresses app "$function")
            for ((i = 0; i < size; i++)); do printf 'sample %x\n' $((0x$start + i)); done
        done
    } | sym-recording perf.data
    pmu-agg -s inline_chain perf.data >direct
    pmu-sym -q perf.data | pmu-agg -s inline_chain >archived
    assert_equal "$(rows direct)" "$(rows archived)"
    cell direct inline_chain | sed -n 's/ < .*//p' | sort -u | paste -sd '|'
}

test_inlined_static_functions_stay_apart() {
    need gcc clang
    write_utils always_inline
    local compiler
    for compiler in gcc 'gcc -gdwarf-4' clang 'clang -x c++'; do
        [[ $compiler != *c++ ]] || sed -i 's/^void call/extern "C" &/' {a,b}/util.c
        $compiler -O1 -g -w -Wl,--build-id {a,b}/util.c main.c -o app
        assert_equal "$(inlined_in call_a call_b)" 'lone_a|lone_b|work (a/util.c)|work (b/util.c)'
        assert_equal "$(agg -s inline -F inline perf.data | tr '|' '\n' | grep -c '^work (')" 2
        assert_equal "$(inlined_in call_b)" 'lone_b|work (b/util.c)'
    done
}

test_inlined_function_of_a_header_is_one_function() {
    mkdir a
    echo 'extern volatile int cell; static inline void work(int n) { cell += n; }' >work.h
    printf '#include "../work.h"\nvoid call_a(void) { work(1); }\n' >a/a.c
    printf '#include "work.h"\nvolatile int cell; int main(void) { work(2); return 0; }\n' >main.c
    cc -O1 -g -Wl,--build-id a/a.c main.c -o app
    assert_equal "$(inlined_in call_a main)" work
}

test_inlined_functions_without_linkage_names_have_their_scopes() {
    need g++
    cat >app.cc <<'END'
volatile int cell;
namespace { struct C { void run() { cell += 1; } }; struct D { void run() { cell ^= 2; } }; }
static void put(int n) { cell = n; }
static void put(long n) { cell -= n; }
int main() {
    auto a = [] { cell |= 4; }; auto b = [] { cell &= 8; };
    C().run(); D().run(); a(); b(); put(1); put(2L);
}
END
    local flag
    for flag in -gdwarf-4 -gdwarf-5 -gsplit-dwarf -flto; do
        g++ -O2 -g "$flag" -Wl,--build-id app.cc -o app
        assert_equal "$flag $(inlined_in main | sed 's/:6:[0-9]*}/:6}/g')" "$flag $(printf '%s|' \
            '(anonymous namespace)::'{C,D}::run 'main::{unnamed@app.cc:6}::operator()'{,} \
            'put (app.cc:3)')put (app.cc:4)"
    done
}

run_tests
