#!/bin/bash
# pmu-lbr's keys, and the same answer by every route, on seeded random dumps.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

VIEWS=(--blocks --hist --edges --calls --indirect --branches --loops)
DEMO=$TESTDATA/demo/lbr-simulated.pmu

rows() {
    grep -v '^#' "$@"
}

# random_dump SEED: 3 seconds of stacks of three threads, from a walk through a function of random
# jumps. An odd seed gives names in place of addresses.
random_dump() {
    awk -v state="$1" -v named=$(($1 % 2)) '
        function random(below) {
            state = state * 48271 % 2147483647
            return int(state / 7) % below
        }
        function at(offset) { return sprintf(named ? "f+0x%x" : "0x%x", offset + (named ? 0 : 4096)) }
        BEGIN {
            for (b = 0; b < 24; b++) {
                target[b] = random(2) ? b - random(3) : b + 2 + random(3)
                target[b] = target[b] < 0 || target[b] > 23 || b == 23 ? 0 : target[b]
                odds[b] = b == 23 ? 100 : 5 + random(75)
            }
            for (sample = b = 0; sample < 150; sample++) {
                stack = ""
                for (taken = 0; taken < 16; b++) {
                    if (random(100) >= odds[b]) continue
                    stack = sprintf(" %s/%s/%s/-/-/%d", at(16 * b + 12), at(16 * target[b]),
                        random(10) ? "P" : "M", 1 + random(6)) stack
                    b = target[b] - 1
                    taken++
                }
                tid = 11 + random(3)
                printf "%s %d %.6f: 1000 branches: %s\n", tid == 11 ? "one" : "two", tid,
                    100 + sample / 50, stack
            }
        }'
}

# assert_merges_to DUMP PART...: in that order and the opposite, the second time in two stages.
assert_merges_to() {
    local view backwards
    mapfile -t backwards < <(printf '%s\n' "${@:2}" | tac)
    pmu-lbr -f pmu "${backwards[@]:1}" >nested 2>err
    for view in "${VIEWS[@]}"; do
        [[ -f $1$view ]] || pmu-lbr "$view" "$1" 2>err | rows >"$1$view"
        pmu-lbr "$view" "${@:2}" 2>err | rows >merged
        assert_same merged "$1$view"
        pmu-lbr "$view" "${backwards[0]}" nested 2>err | rows >merged
        assert_same merged "$1$view"
    done
}

test_any_split_merges_to_the_direct_rows() {
    local seed cut tid
    for seed in 7001 7002 7003 7004; do
        random_dump "$seed" >dump
        mv dump "$seed"
        cut=0.$((seed * 37 % 90 + 10))s
        pmu-lbr --time ",$cut" -f pmu "$seed" >early 2>err
        pmu-lbr --time "$cut,2s" -f pmu "$seed" >middle 2>err
        pmu-lbr --time 2s, -f pmu "$seed" >late 2>err
        assert_merges_to "$seed" middle early late
        assert_equal "$(pmu-lbr late early middle 2>err | note /dev/stdin runs)" 1
        for tid in 11 12 13; do
            pmu-lbr --tid "$tid" -f pmu "$seed" >"thread$tid" 2>err
        done
        assert_merges_to "$seed" thread12 thread13 thread11
        split -l 7 "$seed" piece
        assert_merges_to "$seed" piece??
        (($(cell "$seed--loops" trips_seen | total) > 20)) || fail 'too few trips'
    done
}

test_a_slice_without_stacks_is_an_empty_part() {
    random_dump 7001 >dump
    pmu-lbr --by comm --time 9s, -f pmu dump >none 2>err
    pmu-lbr --by comm --time ,9s -f pmu dump >all
    assert_equal "$(pmu-lbr --by comm none all 2>err | rows)" "$(pmu-lbr --by comm dump | rows)"
    assert_fails 1 'the filters leave no sample' pmu-lbr --time 9s, dump
}

test_a_variant_has_the_rows_of_its_filter() {
    local view
    random_dump 7001 >dump
    pmu-lbr --by comm -s tid -f pmu dump >part
    for view in "${VIEWS[@]}"; do
        pmu-lbr "$view" --comm two dump 2>err | rows | cut -f 3- | sed 1d | sort >expected
        pmu-lbr "$view" --by comm dump 2>err | sed -n '/^two/p' | cut -f 4- | sort >by
        assert_same by expected
        pmu-lbr "$view" --comm two part 2>err | rows | cut -f 3- | sed 1d | sort >filtered
        assert_same filtered expected
    done
    pmu-lbr --tid 12 dump >direct
    pmu-lbr --tid 12 part >filtered
    assert_equal "$(note filtered samples)" "$(note direct samples)"
    assert_fails 1 "no column 'cpu'" pmu-lbr --by cpu part
    assert_fails 2 "cannot take 'sym'" pmu-lbr --by sym dump
}

test_sums_by_thread() {
    random_dump 7002 >dump
    pmu-lbr -s tid dump >out
    assert_equal "$(cell out count tid=12)" "$((16 * $(grep -c '^two 12' dump)))"
    assert_near "$(cell out pct | awk '{ sum += $1 } END { print sum }')" 100 0.001
    pmu-lbr --by comm --baseline one -s dso dump >out
    assert_equal "$(cell out change | xargs)" '1 1'
    pmu-lbr --by tid --top 1 -f md dump | tr -s ' ' >out
    assert_has out '| count: 11 | 12 | 13 |'
}

test_rows_of_intervals_are_in_order_of_time() {
    random_dump 7001 >dump
    pmu-lbr --interval 750ms dump >out
    assert_equal "$(cell out time | xargs)" '0 0.75 1.5 2.25'
    assert_equal "$(cell out count | xargs)" '608 592 608 592'
    pmu-lbr --interval 1s -s tid --top 2 dump >out
    assert_equal "$(cell out time | xargs)" '0 0 1 1 2 2'
    pmu-lbr --interval 1s -s addr_from --by comm --top 1 dump >out
    assert_equal "$(cell out time | xargs)" '0 0 1 1 2 2'
    pmu-lbr --interval 250ms --by time -s dso dump >out
    assert_equal "$(cell out time | head -n 5 | xargs)" '0 0.25 0.5 0.75 1'
    pmu-lbr --interval 1s -f pmu dump >part
    assert_equal "$(pmu-lbr -s time part | rows)" "$(pmu-lbr --interval 1s dump | rows)"
    assert_fails 1 'one --interval' pmu-lbr --interval 2s part
}

test_every_view_adds_up_by_symbol() {
    local view column
    while read -r view column; do
        pmu-lbr "$view" "$DEMO" >single
        pmu-lbr "$view" -s sym "$DEMO" >sums
        assert_equal "$(cell sums "$column" sym=mix | total)" "$(cell single "$column" sym=mix | total)"
    done <<'END'
--blocks cycles
--hist count
--branches executed
--basic-blocks count
--loops iterations
END
    pmu-lbr --basic-blocks -S mix -F count,insns "$DEMO" >single
    pmu-lbr --basic-blocks -s sym "$DEMO" >sums
    assert_equal "$(cell sums executed_insns sym=mix)" \
        "$(rows single | awk '{ sum += $1 * $2 } END { print sum }')"
}

test_quantiles_of_a_sum_come_from_the_merged_histogram() {
    printf 'f+0x%x/g+0x0/P/-/-/%d g+0x9/f+0x0/P/-/-/1\n' 8 1 8 1 8 1 16 50 32 90 >dump
    pmu-lbr --blocks -s sym dump >out
    assert_equal "$(cell out p50) $(cell out p90) $(cell out mean)" '1 90 28.6'
}

test_a_tag_may_be_named_like_a_column() {
    local tag
    random_dump 7001 >dump
    for tag in rank kind count disasm symoff; do
        pmu-cat --tag "$tag=a" dump -o a.pmu
        pmu-cat --tag "$tag=b" dump -o b.pmu
        pmu-lbr --edges --by "$tag" --top 1 a.pmu b.pmu >out
        [[ $tag == disasm ]] || assert_equal "$(cell out "tag($tag)" | xargs)" 'a b'
        pmu-lbr --edges --by "$tag" --top 1 -f text a.pmu b.pmu >wide
        assert_has wide '- count -'
        assert_equal "$(pmu-cat --where "$tag=b" -f tsv out | rows | sed 1d | cut -f 1)" b
    done
    pmu-cat --tag kind=a dump | pmu-lbr -s 'tag(kind),kind' >out
    assert_equal "$(cell out 'tag(kind)')[$(cell out kind)]" 'a[]'
    pmu-cat --tag kind=a dump | pmu-lbr -s 'tag(kind)' >out
    assert_equal "$(cell out 'tag(kind)')" a
}

test_other_tools_read_the_table_of_a_partial_result() {
    pmu-lbr --edges "$DEMO" >table
    pmu-lbr --edges -f pmu "$DEMO" >part
    assert_equal "$(pmu-cat -f tsv part | rows)" "$(rows table)"
    assert_equal "$(pmu-ratio -s '' -M count part | rows)" "$(pmu-ratio -s '' -M count table | rows)"
    assert_equal "$(pmu-cat -S mix part | pmu-lbr --loops | rows)" "$(pmu-lbr --loops "$DEMO" | rows)"
    assert_fails 1 'not a flat profile' pmu-agg part
    pmu-cat --check part >out
}

test_a_partial_result_of_format_1_0_merges_and_redacts() {
    local old=$TESTDATA/format/v1/read/lbr-partial.pmu
    pmu-lbr --loops "$old" | rows >expected
    assert_near "$(cell expected trip_mean sym=mix)" 7 1
    assert_equal "$(cell expected trip_note sym=settle)" 'no entry seen'
    pmu-lbr -f pmu "$old" | pmu-lbr --loops | rows >again
    assert_same again expected
    pmu-cat --redact "$old" 2>err | pmu-lbr --loops 2>err | rows >redacted
    assert_same redacted expected
}

run_tests
