#!/bin/bash
# pmu-lbr on simulated recordings of tests/programs/lookup.c, whose answers are known.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

ROUNDS=200
PROGRAM=$SHARED/lookup
PLANTS=(--load 'lookup=4:90,300:10' --mispredict classify=30 --mispredict work=20 --penalty 20)

compile() {
    need cc
    [[ $(uname -m) == x86_64 ]] || skip 'the simulator needs an x86-64 machine'
    cc -O1 -g -nostdlib -fno-stack-protector -Wl,--build-id "-DROUNDS=$ROUNDS" "${@:2}" -o "$1" \
        "$PROGRAMS/lookup.c"
}

simulate() {
    [[ -x $PROGRAM ]] || compile "$PROGRAM"
    run lbr-sim "$@"
    ((status != SKIPPED)) || skip "$(cat err)"
    assert_status 0
}

# Each range of the program exactly once, as plain.data and plain.txt.
plain_recording() {
    [[ -f $SHARED/plain.data ]] ||
        simulate "${PLANTS[@]}" --data "$SHARED/plain.data" --text "$SHARED/plain.txt" "$PROGRAM"
    cp "$SHARED"/plain.{data,txt} .
}

rows() {
    grep -v '^#' "$@"
}

assert_plants_come_back() {
    pmu-lbr --hist --start lookup "$1" >out
    assert_equal "$(cell out cycles | xargs)" '4 300'
    assert_near "$(cell out pct cycles=300)" 10 5
    pmu-lbr --branches -S classify "$1" >out
    assert_equal "$(cell out penalty)" 20
    assert_near "$(cell out taken_pct)" 75 10
    assert_near "$(cell out mispredict_pct)" 30 10
    pmu-lbr --loops "$1" >out
    assert_near "$(cell out trip_mean sym=mix)" 7 0.5
    assert_near "$(cell out trip_mean sym=settle)" 100 35
    assert_equal "$(cell out cycles_p50 sym=mix)" "$(cell out insns sym=mix | xargs printf %.0f)"
}

test_plants_without_quirks() {
    plain_recording
    assert_plants_come_back plain.data
    pmu-lbr -S lookup plain.data >out
    assert_equal "$(cell out count)" "$ROUNDS"
    [[ $(cell out peaks) == '4 ('*'%), 300 ('*'%)' ]] || fail "peaks: $(cell out peaks)"
    pmu-lbr --loops plain.data >out
    assert_equal "$(cell out trip_mean sym=settle)" 100
    pmu-lbr --indirect plain.data >out
    assert_near "$(cell out target_pct to_sym=twice)" 25 2
    assert_equal "$(cell out penalty | xargs)" '20 20'
    pmu-lbr --calls plain.data >out
    assert_equal "$(cell out callee | sort | xargs)" 'classify lookup mix once settle twice work'
}

# check_quirk QUIRK NOTE: the note accounts for it, and the text gives the same table.
check_quirk() {
    simulate "${PLANTS[@]}" --quirks "$1" --period 20 --data odd.data --text odd.txt "$PROGRAM"
    assert_plants_come_back odd.data
    pmu-lbr odd.data >from-data
    (($(note from-data "$2") > 0)) || fail "no note $2"
    assert_lacks from-data 'ranges_dropped(no_branch_at_end)'
    pmu-lbr --exe "$PROGRAM" odd.txt >from-text
    assert_equal "$(rows from-text)" "$(rows from-data)"
}

test_quirk_doubled() { check_quirk doubled 'entries_dropped(doubled)'; }
test_quirk_interrupts() { check_quirk interrupts 'ranges_dropped(cross_privilege)'; }
test_quirk_hidden() { check_quirk hidden 'entries_dropped(hidden_address)'; }
test_quirk_unfilled() { check_quirk unfilled 'entries_dropped(unfilled)'; }
test_quirk_untimed() { check_quirk untimed 'ranges_untimed(zero)'; }
test_quirk_saturated() { check_quirk saturated 'ranges_untimed(saturated)'; }
test_quirk_wrong_path() { check_quirk wrong-path 'entries_dropped(wrong_path)'; }
test_quirk_aborts() { check_quirk aborts 'ranges_dropped(aborted)'; }
test_quirk_fused() { check_quirk fused ranges; }

test_all_quirks_in_a_ring_of_16() {
    simulate "${PLANTS[@]}" --depth 16 --period 8 --data odd.data --quirks \
        doubled,interrupts,hidden,unfilled,untimed,saturated,wrong-path,aborts,fused "$PROGRAM"
    assert_plants_come_back odd.data
}

# loop_rows COLUMNS ARGUMENT...: the loops of loop_shapes.c.
loop_rows() {
    pmu-lbr --loops -F "sym,$1" "${@:2}" | rows | sed '1d; /^_start/d; s/\.localalias//' | tr '\t' ' ' | sort
}

test_loops_are_found_in_any_layout() {
    plain_recording
    local compiler level expected
    expected=$(printf '%s 200 5 1\n' calling cases detour plain rare_arm skipping two_arms |
        sort - <(printf '%s\n' 'nested 400 5 2' 'nested 80 2 1' {mutual,recursive}' 280 3.5 1'))
    for compiler in cc $(type -P clang); do
        for level in -O0 -O1 -O2 -Os; do
            "$compiler" "$level" -nostdlib -fno-stack-protector -fno-unroll-loops -Wl,--build-id \
                -o shapes "$PROGRAMS/loop_shapes.c"
            simulate --depth 64 --data shapes.data ./shapes
            assert_equal "$level $(loop_rows iterations,trip_mean,depth shapes.data)" \
                "$level $expected"
            # All its iterations cost the same, however the first is reached.
            pmu-lbr --loops -S plain shapes.data >out
            assert_equal "$(cell out cycles_mean)" "$(cell out cycles_p50)"
            pmu-lbr --loops -S nested,mutual shapes.data >out
            assert_equal "$(cell out outer depth=2)" "$(cell out head sym=nested depth=1)"
            assert_equal "$(cell out cycles_mean sym=mutual)" ''
        done
    done
}

# Prints "ADDRESS COUNT" for each instruction, and "taken ADDRESS COUNT" for each conditional jump.
callgrind_counts() {
    valgrind -q --tool=callgrind --dump-instr=yes --collect-jumps=yes --compress-pos=no \
        --compress-strings=no --callgrind-out-file=callgrind.out "$1"
    awk -v program="ob=$(realpath "$1")" '/^ob=/ { is_ours = $0 == program }
        !is_ours { next }
        /^(calls|jump|jcnd)=/ { kind = $1; next }
        /^0x/ && kind ~ /^jcnd/ { split(kind, parts, /[=\/]/); taken[$1] += parts[2] }
        /^0x/ && !kind { count[$1] += $3 }
        /^0x/ { kind = "" }
        END {
            for (at in count) print at, count[at]
            for (at in taken) print "taken", at, taken[at]
        }' callgrind.out
}

# The simulator sees no range before the first taken branch or after the last, in _start.
test_counts_equal_callgrinds() {
    need valgrind
    plain_recording
    callgrind_counts "$PROGRAM" >exact
    pmu-lbr --basic-blocks -F start,end,count plain.data | rows | tail -n +2 >blocks
    pmu-lbr --branches -F addr,executed,taken plain.data | rows | tail -n +2 >branches
    (($(wc -l <blocks) > 15 && $(wc -l <branches) > 3)) || fail 'too few rows'
    {
        awk '{ print $1, $3; print $2, $3 }' blocks
        awk '{ print $1, $2 } $3 { print "taken", $1, $3 }' branches
    } >ours
    assert_equal "$(grep -vxFf exact ours || true)" ''
}

test_a_bare_dump_of_a_relocated_program() {
    plain_recording
    grep -v PERF_RECORD plain.txt | cut -c 17- >bare.txt
    pmu-lbr plain.data >from-data
    pmu-lbr --exe "$PROGRAM" bare.txt >from-text
    assert_equal "$(rows from-text)" "$(rows from-data)"
}

test_filtered_recordings_refuse_latency() {
    compile few -UROUNDS -DROUNDS=20
    simulate --filter any_call --data calls.data ./few
    assert_fails 1 'branch filter u,any_call' pmu-lbr calls.data
    pmu-lbr --calls calls.data >out
    assert_near "$(cell out count callee=lookup)" 20 1
    simulate --filter stack --data stack.data ./few
    assert_fails 1 'call-stack mode' pmu-lbr --edges stack.data

    plain_recording
    run pmu-lbr -S lookup plain.data calls.data
    assert_has err 'part of the input is left out'
    assert_equal "$(cell out count)" "$ROUNDS"
}

test_a_partial_result_warns_of_missing_names_once() {
    compile gone
    simulate --data gone.data ./gone
    rm gone
    pmu-lbr -v gone.data >out 2>direct
    assert_has direct 'no names'
    pmu-lbr -f pmu gone.data 2>err | pmu-lbr -v >out 2>merged
    assert_equal "$(sort merged)" "$(sort direct)"
}

test_partial_results_merge_exactly_in_any_order() {
    plain_recording
    compile other -O2 -UROUNDS -DROUNDS=40
    simulate --quirks doubled --period 20 --data other.data ./other
    simulate --walk 3200 --data walk.data "$PROGRAM"
    local name view
    for name in plain other walk; do
        pmu-cat --tag "v=$name" "$name.data" -o "$name.pmu"
        pmu-lbr --top 1 -f pmu "$name.pmu" >"$name.part"
    done
    pmu-lbr --by v -f pmu walk.part plain.part >two.part
    for view in --blocks --hist --edges --branches --indirect --basic-blocks --loops --calls \
        --disasm --by=v; do
        pmu-lbr "$view" plain.pmu other.pmu walk.pmu >"direct$view"
    done
    rm other
    for name in direct--*; do
        cat other.part two.part | pmu-lbr "${name#direct}" >merged
        assert_same merged "$name"
    done
    assert_equal "$(pmu-cat -f tsv plain.part | rows)" "$(pmu-lbr --top 1 plain.pmu | rows)"
    assert_fails 1 "no column 'pid'" pmu-lbr --pid 4242 plain.part
    assert_equal "$(pmu-lbr --where v=walk plain.part walk.part | rows)" "$(pmu-lbr walk.pmu | rows)"
    assert_equal "$(pmu-lbr --where v=walk two.part | rows)" "$(pmu-lbr walk.pmu | rows)"
    pmu-lbr -f pmu walk.part plain.part >mixed.part
    assert_fails 3 "does not keep the tag 'v'" pmu-lbr --strict --where v=walk walk.part mixed.part
}

# Stretches of one walk differ by chance alone. Most of a stack is one loop, whose entries would give
# far too narrow an interval if they were taken one by one.
test_intervals_of_changes_cover_the_truth() {
    simulate --walk 250000 --period 50 --text walk.txt "$PROGRAM"
    grep -v MMAP walk.txt | split -d -l 200 - stretch
    local view pair
    for view in --blocks --edges; do
        for pair in {00..32..2}; do
            cp "stretch$pair" old
            cp "$(printf stretch%02d $((10#$pair + 1)))" new
            pmu-lbr "$view" --by file --baseline old -F change_lo,change_hi old new 2>err
        done >out
        assert_near "$(awk '/^[0-9]/ && $1 < $2 { all++; covered += $1 <= 1 && $2 >= 1 }
            END { print 100 * covered / all }' out)" 95 4
    done
    assert_has out 'of sampling error alone'
}

test_several_runs_give_the_interval_of_a_change() {
    local cycles
    for cycles in old=9 old=10 old=11 new=18 new=20 new=22; do
        printf "0x1010/0x1000/P/-/-/${cycles#*=} %.0s" {1..8} | sed 's/$/\n/' |
            pmu-cat --tag "v=${cycles%=*}"
    done >runs.pmu
    pmu-lbr --by v --baseline old runs.pmu >out 2>err
    assert_near "$(cell out change_lo v=new)" 1.594 0.002 # 2 / exp(2.776 * 0.0817)
    assert_lacks out 'sampling error'
    pmu-lbr --by v -f pmu runs.pmu 2>err | pmu-lbr --by v --baseline old >out 2>err
    assert_equal "$(cell out change v=new)/$(cell out change_lo v=new)" 2/
    assert_has out 'missing where a variant is one partial result'
}

test_two_builds_line_up_by_symbol() {
    plain_recording
    compile moved -falign-functions=256 -UROUNDS -DROUNDS=20
    simulate --load lookup=8:100 --data moved.data ./moved
    pmu-lbr --by file --baseline plain -S lookup plain.data moved.data >out
    assert_equal "$(cell out p50 | xargs)" '4 8'
    assert_equal "$(cell out symoff | uniq | wc -l) $(cell out start | uniq | wc -l)" '1 2'
}

test_two_builds_line_up_by_source_line() {
    compile padded -UROUNDS -DROUNDS=20 -fpatchable-function-entry=5
    compile bare -UROUNDS -DROUNDS=20
    simulate --data padded.data ./padded
    simulate --data bare.data ./bare
    pmu-lbr --by file --baseline bare -F file,symoff,count,change -S mix bare.data padded.data >out
    assert_equal "$(cell out change file=padded | grep -c .)" "$(cell out count file=bare | wc -l)"
    assert_equal "$(cell out count file=padded)" "$(cell out count file=bare)"
    [[ $(cell out symoff file=padded) != "$(cell out symoff file=bare)" ]] || fail 'nothing moved'
    assert_has out '# lined_up: by source line'
}

# One block holds the loop's own code and the three instructions of the inlined function.
test_executed_instructions_by_source() {
    cat >inlined.c <<'END'
volatile int total;
static inline __attribute__((always_inline)) void add(int n) { total += n; }
void _start(void)
{
    for (int i = 0; i < 50; i++)
        add(i);
    __asm__ volatile("syscall" : : "a"(60), "D"(0));
}
END
    plain_recording
    cc -O1 -g -nostdlib -o inlined inlined.c
    simulate --data inlined.data ./inlined
    pmu-lbr --basic-blocks -s inline inlined.data >by-frame
    pmu-lbr --basic-blocks -s srcline inlined.data >by-line
    pmu-lbr --basic-blocks -s sym inlined.data >by-function
    assert_equal "$(cell by-frame executed_insns inline=add)" $((3 * 48))
    assert_equal "$(cell by-line executed_insns srcline=inlined.c:2)" $((3 * 48))
    assert_equal "$(cell by-line executed_insns | total)" "$(cell by-function executed_insns)"
    pmu-lbr -f pmu inlined.data | pmu-lbr --basic-blocks -s inline_chain >out
    assert_equal "$(cell out executed_insns 'inline_chain=add < _start')" $((3 * 48))
}

test_sums_by_symbol() {
    plain_recording
    pmu-lbr --edges plain.data >edges
    pmu-lbr -s symbol_from,symbol_to plain.data >sums
    assert_equal "$(cell sums count sym=work to_sym=work)" \
        "$(cell edges count sym=work to_sym=work | total)"
    assert_equal "$(cell sums count | total)" "$(note edges branches)"
}

test_disassembly_and_graph() {
    plain_recording
    pmu-lbr --disasm --start lookup plain.data >out
    assert_equal "$(cell out disasm | sed 's/\\n/\n/g' | wc -l)" "$(cell out insns)"
    assert_has out 'retq'
    pmu-lbr -S mix plain.data -o mix.dot
    assert_has mix.dot "$((6 * ROUNDS)) (85.7%)"
    need dot
    dot -Tsvg mix.dot >mix.svg
}

test_a_walk_has_only_possible_ranges() {
    simulate --walk 32000 --data walk.data "$BUILD/bin/pmu-cat"
    pmu-lbr -F count walk.data >out
    assert_equal "$(note out ranges)" 31000
    assert_lacks out ranges_without_code
}

test_the_demo_recording_is_labelled_and_has_two_peaks() {
    pmu-lbr --by data --top 1 "$TESTDATA/demo/lbr-simulated.pmu" >out
    assert_equal "$(cell out data) $(cell out sym) $(cell out p50)" 'simulated lookup 4'
    assert_near "$(cell out p99)" 300 75
}

run_tests
