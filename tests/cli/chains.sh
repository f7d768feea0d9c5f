#!/usr/bin/env bash
# Which call chains count as truncated, the filters on chains, and pmu-ratio --children.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"
# shellcheck source=tests/support/symbols.sh
source "$ROOT/tests/support/symbols.sh"

KERNEL=ffffffff81000000

# folded ARGUMENT...: the stacks of functions, on one line. Warnings are left in `err`.
folded() {
    pmu-agg -s sym -f folded "$@" 2>err | paste -sd '|'
}

# ---- Truncated chains ----

# at FUNCTION: a return address in it.
at() {
    addresses app "$1" 2
}

# chains LINE...: a recording of ./app in perf.data.
chains() {
    { maps app && printf '%s\n' "$@"; } | sym-recording perf.data
}

test_made_up_frames_give_way_to_one_root() {
    usual_app
    chains "data 7ff000000000 1000 0 [stack]" "sample $(at twin) 0" "sample $(at twin)" \
        "sample $(at twin) $(at outer) 7ff000000010 $(at main)" "sample $(at twin) $(at outer)" \
        "sample $(at twin) $(at outer) $(at main)" "sample $(at outer) $(at main) 41d589495541"
    local expected='[truncated];outer;twin 2|[truncated];twin 2|main;outer 1|main;outer;twin 1'
    assert_equal "$(folded perf.data)" "$expected"
    assert_equal "$(agg --callers twin -s sym -F sym,cycles perf.data)" 'outer 3|[truncated] 2'
    assert_equal "$(note table truncated_chains)" 4
    run pmu-agg --children --strict perf.data
    assert_status 3
    assert_has err 'cycles: 67% has truncated call chains'
    assert_has err 'record with pmu-rec --call-graph dwarf'
    assert_has <(pmu-agg -s dso,srcline -f folded perf.data 2>err) '[truncated];app`'
    assert_has <(pmu-cat -f pprof perf.data 2>err | gzip -d) '[truncated]'
    # A flat profile is none the worse, and the recording stays as it is.
    pmu-agg --strict perf.data >table
    pmu-sym -q perf.data -o run.pmu
    rm app
    assert_has <(listed callers run.pmu) 'outer;0x7ff000000010;main'
    assert_equal "$(folded run.pmu)" "$expected"
}

test_a_small_share_is_no_warning() {
    usual_app
    local whole=() sample i
    sample="sample $(at twin) $(at main)"
    for ((i = 0; i < 49; i++)); do whole+=("$sample"); done
    chains "${whole[@]}" "sample $(at twin)"
    pmu-agg --children --strict -f text perf.data >out
    assert_has out 'of the samples have a truncated call chain'
    assert_has out 'pmu-rec --call-graph dwarf'
}

test_threads_start_in_many_places() {
    local name
    usual_app
    for name in start_thread __clone3 __libc_start_main@@GLIBC_2.34 runtime.goexit.abi0 runtime.mstart; do
        objcopy --redefine-sym "outer=$name" "$SHARED/app" app
        chains "sample $(at twin) $(at "$name") 0"
        assert_equal "$(folded --strict perf.data)" "$name;twin 1"
    done
}

test_a_root_without_a_name_may_be_a_start_only_in_a_program_or_libc() {
    usual_app
    local in_outer name results=()
    in_outer=$(at outer)
    for name in server libc.so.6 libpthread-2.31.so libz.so.1; do
        strip app -o "$name"
        { maps "$name" && echo "sample $in_outer $in_outer 0" && echo "sample $in_outer"; } |
            sym-recording perf.data
        results+=("$(pmu-agg --children perf.data 2>err | note /dev/stdin truncated_chains)")
    done
    assert_equal "${results[*]}" '1 1 1 2'
}

test_kernel_threads_are_whole_and_system_calls_need_their_callers() {
    usual_app
    chains "sample $KERNEL $KERNEL" "sample $KERNEL 0" "sample $KERNEL 7f0000001234 0" "sample $KERNEL $(at twin) $(at main)"
    assert_lacks <(folded perf.data) truncated
    chains "sample $KERNEL $(at twin)"
    assert_has <(folded perf.data) '[truncated];twin;'
}

test_a_chain_as_deep_as_the_limit_is_truncated() {
    usual_app
    { echo "depth 3" && maps app && echo "sample $KERNEL $KERNEL $KERNEL" && echo "sample $KERNEL $KERNEL" &&
        echo "sample $(at twin) $(at outer) $(at main)"; } | sym-recording perf.data
    run pmu-agg --children perf.data
    assert_equal "$(note out truncated_chains)" 1
    assert_has err 'record with a larger max-stack'
    pmu-cat --redact perf.data -o redacted.pmu 2>err
    run pmu-agg --children redacted.pmu
    assert_equal "$(note out truncated_chains)" 1
    assert_has err 'record with a larger max-stack'
}

test_a_jit_has_its_own_remedy() {
    usual_app
    chains "map 7f0000000000 1000 0 //anon" "sample $(at twin) 7f0000000010 1234"
    run pmu-agg --children perf.data
    assert_has err 'PreserveFramePointer'
}

test_text_is_taken_as_it_is() {
    printf 'f;g 3\n' >whole.txt
    assert_equal "$(folded --strict whole.txt)" 'f;g 3'
    printf 'app 1 1.1: 7 cycles:\n\t1000 g (/a)\n\t2000 f (/a)\n\n' >script.txt
    assert_equal "$(folded script.txt)" 'f;g 7'
    assert_lacks err truncated
    printf '[truncated];g 1\nmain;g 3\n' >marked.txt
    assert_equal "$(folded marked.txt)" '[truncated];g 1|main;g 3'
    assert_has err '25% has truncated call chains'
}

# ---- Filters ----

usual_profile() {
    profile 'main;parse;libc`malloc n=1 period=1' 'main;parse;lex n=2 period=1' \
        'main;emit;wrap;libc`malloc n=4 period=1' 'main;emit;wrap;put n=8 period=1' 'count cycles 15'
}

test_focus_and_ignore_pick_samples_by_their_chains() {
    usual_profile
    assert_equal "$(folded --focus '^pa' p.pmu)" 'main;parse;lex 2|main;parse;malloc 1'
    assert_equal "$(folded --focus lex --focus put p.pmu)" 'main;emit;wrap;put 8|main;parse;lex 2'
    assert_equal "$(folded --focus 'emit|lex' --ignore libc p.pmu)" 'main;emit;wrap;put 8|main;parse;lex 2'
    assert_equal "$(agg --strict -s sym -F sym,cycles --focus emit p.pmu)" 'put 8|malloc 4'
    assert_equal "$(note table samples),$(note table filtered_out),$(note table counts_filtered_out)" 12,3,1
    pmu-ratio -M cycles --ignore emit p.pmu >table
    assert_equal "$(cell table value)" 3
    pmu-cat --focus parse p.pmu >part.pmu
    assert_equal "$(agg -s sym -F sym,cycles part.pmu),$(note table filtered_out)" 'lex 2|malloc 1,12'
    assert_lacks <(pmu-cat --focus parse -f script p.pmu) emit
    assert_lacks <(pmu-cat --focus parse -f pprof p.pmu | gzip -d) emit
}

test_hidden_frames_leave_their_cost_to_callers() {
    usual_profile
    assert_equal "$(folded --hide 'wrap|libc' p.pmu)" 'main;emit 4|main;emit;put 8|main;parse 1|main;parse;lex 2'
    assert_equal "$(agg -s sym -F sym,cycles --hide 'wrap|libc' p.pmu)" 'put 8|emit 4|lex 2|parse 1'
    assert_equal "$(note table samples),$(note table samples_with_hidden_frames)" 15,13
    assert_equal "$(folded --focus wrap --hide 'wrap|main' p.pmu)" 'emit;malloc 4|emit;put 8'
    assert_equal "$(agg -s sym -F sym,cycles --hide 'main|parse|lex' p.pmu),$(note table filtered_out)" 'put 8|malloc 5,2'
}

test_a_hidden_start_does_not_truncate_a_stored_chain() {
    usual_app
    chains "sample $(at twin) $(at outer) $(at main)" "sample $(at twin) 0"
    pmu-sym -q --hide main perf.data -o run.pmu 2>err
    assert_equal "$(folded run.pmu)" '[truncated];twin 1|outer;twin 1'
    assert_equal "$(folded --ignore truncated perf.data)" 'main;outer;twin 1'
    # The dropped sample may have been under it.
    assert_equal "$(folded --focus outer perf.data)" 'main;outer;twin 1'
    assert_has err '50% has truncated call chains'
}

test_inlined_calls_match_where_they_are_shown() {
    profile 'line hot 4 a.c 1 middle inner' 'main;hot period=1' 'main;cold period=1'
    assert_equal "$(pmu-agg -s inline -f folded --focus middle p.pmu)" 'main;hot;middle;inner 1'
    assert_equal "$(pmu-agg -s inline -f folded --hide 'middle|cold' p.pmu | paste -sd '|')" 'main 1|main;hot;inner 1'
    run pmu-agg --focus middle p.pmu
    assert_has err "--focus 'middle' matches no function or module"
    assert_has err '-s inline'
}

test_filters_say_where_they_cannot_apply() {
    usual_profile
    assert_fails 2 "--hide: '(' is not a regular expression" pmu-agg --hide '(' p.pmu
    assert_fails 2 '--annotate does not go with --hide' pmu-agg --annotate --hide lex p.pmu
    pmu-agg --children p.pmu >table.tsv
    assert_fails 1 '--focus cannot apply to a table' pmu-agg --focus parse table.tsv
    pmu-agg p.pmu -o part.pmu
    assert_fails 1 '--ignore cannot apply to a table' pmu-ratio --ignore parse part.pmu
    printf 'app 1 1.1: 100 cycles: 1000 f (/a)\n' >flat.txt
    run pmu-agg --focus f flat.txt
    assert_has err 'have no call chains, so --focus sees only their own functions'
}

# ---- pmu-ratio --children ----

two_versions() {
    profile 'run v=old' 'main;parse n=10 period=5' 'main;parse;lex;parse n=10 period=5' \
        'run v=new' 'main;parse n=10 period=5' 'main;parse;lex n=50 period=5'
}

# costs ARGUMENT...: the cycles of each function and variant.
costs() {
    pmu-ratio -M cycles --by v -F sym,v,value "$@" >table 2>err || fail "$(cat err)"
    rows table
}

test_ratio_compares_the_cost_with_callees() {
    two_versions
    local expected='main old 100|main new 300|parse old 100|parse new 300|lex old 50|lex new 250'
    assert_equal "$(costs --children p.pmu)" "$expected"
    assert_equal "$(note table costs)" 'with callees'
    local format
    for format in tsv pmu; do
        pmu-agg --children -s v,sym -f "$format" p.pmu >profile
        assert_equal "$(costs profile | tr '|' '\n' | sort)" "$(tr '|' '\n' <<<"$expected" | sort)"
        assert_equal "$(costs -S main profile | tr '|' '\n' | sort | paste -sd '|')" 'main new 300|main old 100'
        assert_has <(costs --no-children profile) 'parse new 50'
    done
}

test_ratio_does_not_fall_back_on_own_cost() {
    two_versions
    pmu-agg -s v,sym p.pmu >own.tsv
    assert_fails 1 'for the cost of callees' pmu-ratio --children own.tsv
    pmu-agg --children -s v,dso,sym p.pmu >both.tsv
    assert_fails 1 '--no-children' pmu-ratio -s dso both.tsv
    assert_fails 2 'use --focus' pmu-ratio --children -S main p.pmu
}

run_tests
