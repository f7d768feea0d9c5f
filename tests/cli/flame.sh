#!/usr/bin/env bash
# The colours of flame graphs: kinds of frames, and changes from a baseline.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"
# shellcheck source=tests/support/charts.sh
source "$ROOT/tests/support/charts.sh"

# frames NAME: the second line of each such frame in f.svg, which has its figures and its box.
frames() {
    grep -A 1 "<title>$1\$" f.svg | grep '</title>'
}

# hues NAME: grey, red, green or blue for each, by its strongest part.
hues() {
    local colour r g b
    for colour in $(frames "$1" | grep -oP 'fill="#\K\w+'); do
        r=$((0x${colour:0:2})) g=$((0x${colour:2:2})) b=$((0x${colour:4:2}))
        if ((r == g && g == b)); then
            echo grey
        elif ((r > g && r > b)); then
            echo red
        elif ((g > b)); then
            echo green
        else
            echo blue
        fi
    done | paste -sd ' '
}

widths() {
    frames "$1" | grep -oP ' width="\K\d+' | paste -sd ' '
}

# runs_of TAGS 'F G NOISY'...: the lines of a run for each triple of sample counts.
runs_of() {
    local counts f g noisy
    for counts in "${@:2}"; do
        read -r f g noisy <<<"$counts"
        printf '%s\n' "run $1" "main;f n=$f" "main;g n=$g" "main;noisy n=$noisy"
    done
}

test_frames_are_coloured_by_their_kind() {
    cat >script <<'END'
node 7 1.000000: 10 cycles:
	ffffffff81000010 copy+0x10 ([kernel.kallsyms])
	    7f0000001010 hot+0x10 (/tmp/perf-7.map)
	          401020 helper+0x20 (inlined)
	          401020 copy+0x20 (/bin/node)

END
    pmu-agg script -o f.svg 2>err
    assert_equal "$(texts name f.svg)" 'user|kernel|JIT|inlined'
    assert_equal "$(hues node), $(hues copy), $(hues hot)" 'grey, red blue, green'
    frames helper >out
    assert_has out ', inlined</title>'
    assert_equal "$(pmu-agg -f folded script 2>err)" 'node;copy;helper;hot;copy 10'
}

test_only_changes_beyond_noise_are_coloured() {
    {
        runs_of v=old '10 40 5' '11 41 30' '9 39 10'
        echo 'main;gone n=60'
        runs_of v=new '30 20 40' '31 21 5' '29 19 15' '30 20 20'
    } | make-profile >p.pmu
    pmu-agg --by v --baseline old p.pmu -o f.svg
    assert_equal "$(hues f), $(hues g), $(hues noisy)" 'red red, blue blue, grey grey'
    # The baseline has 85 samples a run, which fill 1180 pixels, and the other has 70.
    assert_equal "$(widths all), $(widths f), $(widths gone)" '1180 971, 138 416, 277'
    assert_has f.svg 'v=new: 4 runs, 700 events a run'
}

# assert_changes_as_in_pmu_ratio NAME...
assert_changes_as_in_pmu_ratio() {
    local name column
    pmu-agg --by v --baseline old p.pmu -o f.svg 2>err
    pmu-ratio -s sym --by v --baseline old -M cycles p.pmu >out 2>err
    for name; do
        assert_equal "$(frames "$name" | grep -oP 'change \K[^]]*' | tr -d '[,' | sort -u)" \
            "$(for column in change{,_lo,_hi}; do
                printf '%.2f\n' "$(cell out "$column" sym="$name" v=new)"
            done | paste -sd ' ')"
    done
}

test_changes_have_the_intervals_of_pmu_ratio() {
    {
        runs_of v=old '10 40 5' '11 40 30' '9 40 10'
        runs_of v=new '30 20 40' '34 21 5'
        runs_of 'v=new exit=1' '900 900 900'
    } | make-profile >p.pmu
    assert_changes_as_in_pmu_ratio f g noisy
    assert_has f.svg '1 of the runs failed'
    { runs_of v=old '10 40 5' && runs_of v=new '30 20 6'; } | make-profile >p.pmu
    assert_changes_as_in_pmu_ratio f g noisy
}

test_a_new_function_needs_enough_samples() {
    profile 'run v=old' 'main n=50' 'run v=new' 'main n=50' 'main;rare n=2' 'main;hot n=30'
    pmu-agg --by v --baseline old p.pmu -o f.svg 2>err
    assert_equal "$(hues rare) $(hues hot)" 'grey red'
    pmu-agg --by v --baseline old --callers hot p.pmu -o f.svg 2>err
    assert_equal "$(hues main) $(widths all)" 'red 0 1180'
}

test_what_cannot_be_compared_is_refused() {
    profile 'run v=old k=1' 'main;f' 'run v=new k=1' 'main;f'
    assert_fails 2 'go together' pmu-agg --by v -f svg p.pmu
    assert_fails 2 'use pmu-ratio' pmu-agg --by v --baseline old p.pmu
    assert_fails 2 'the values are old, new' pmu-agg --by v --baseline odd -f svg p.pmu
    assert_fails 2 "'comm' is none" pmu-agg --by comm --baseline app -f svg p.pmu
    assert_fails 2 'takes no tag' pmu-agg -s k,sym --by v --baseline old -f svg p.pmu
    assert_fails 1 'nothing to compare' pmu-agg --by k --baseline 1 -f svg p.pmu
    pmu-agg p.pmu >table
    assert_fails 1 'a table has no call chains' pmu-agg -f svg table
}

run_tests
