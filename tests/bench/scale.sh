#!/usr/bin/env bash
# Runs each job on simulated data of one size and of ten times that, and checks its answers.
# Time must grow no faster than the input, and memory only with distinct keys.
# Run by run.sh, which sets ROOT and PATH. CASE=WORD runs the shapes whose names hold the word.
set -euo pipefail

# Ten times the input may take this much longer, as larger tables miss the caches more.
readonly MOST_TIME_RATIO=20
readonly LEAST_SECONDS=0.01 # shorter times are mostly noise
readonly MOST_MEGABYTES=100 MOST_MEMORY_RATIO=1.1

folder=$(mktemp -d -p .)
trap 'rm -rf "$folder"' EXIT
folder=$(realpath "$folder")
program=$folder/program
cc -g -shared -nostdlib -Wl,--build-id "$ROOT/tests/programs/many_functions.S" -o "$program"

# The first size leaves its figures in the file `figures`, and the second prints the row.
# job COMMAND [bounded]: its output is left in `answer`. A bounded job has no more keys at the
# second size.
job() {
    local figures
    figures=$(measure 1 "{ $1; } >answer 2>errors") || {
        head errors >&2
        exit 1
    }
    if [[ $PWD == */small ]]; then
        printf '%s\t%s\n' "$1" "$figures" >>figures
        return
    fi
    awk -F '\t' -v job="$1" -v large="$figures" -v is_bounded="${2:-}" -v least=$LEAST_SECONDS \
        -v time_ratio=$MOST_TIME_RATIO -v megabytes=$MOST_MEGABYTES -v memory_ratio=$MOST_MEMORY_RATIO '
        $1 == job {
            split($2, a, " "); split(large, b, " "); sub(/ -F [^ ]*/, "", job)
            is_met = b[1] <= time_ratio * (a[1] > least ? a[1] : least)
            if (is_bounded) is_met = is_met && b[3] < megabytes && b[3] <= memory_ratio * a[3]
            printf "  %-46s %7.3f %7.3f %6.0f %6.0f  %s\n", job, a[1], b[1], a[3], b[3], is_met ? "met" : "SHORT"
        }' ../small/figures
}

# expect FILE: the rows of the last answer are those of the file, in any order.
expect() {
    sed '1d; /^#/d' answer | sort >got
    sort "$1" >wanted
    [[ -s got ]] && cmp -s got wanted && return
    echo "the answer is not the planted one:" >&2
    diff got wanted | head >&2
    exit 1
}

# through_each_tool KEYS FILES: a profile, both directly and from the files of pmu-cat and pmu-sym.
through_each_tool() {
    local report="pmu-agg -s $1 -F '$1,samples(cycles)'"
    job "$report $2"
    expect planted.samples
    job "pmu-cat $2 -o all.pmu"
    job 'pmu-sym all.pmu -o named.pmu'
    job "$report named.pmu"
    expect planted.samples
}

scale_processes() {
    scale-sim processes "$1" "$program" >perf.data
    through_each_tool comm,dso perf.data
}

scale_mappings() {
    scale-sim mappings "$1" "$program" >perf.data
    through_each_tool dso perf.data
}

scale_runs() {
    scale-sim runs "$1" "$program"
    through_each_tool sym '*.data'
    job "pmu-agg -s run -F 'run,samples(cycles)' named.pmu"
    expect <(seq -f $'%.0f\t10' "$1")
    job 'pmu-lbr --edges -s sym -F sym,count named.pmu'
    expect_branches
    job 'pmu-ratio -M cycles -F value,n named.pmu'
    expect <(printf '10000\t%d\n' "$1")
    job 'pmu-ratio -M cycles -s run -F run,value named.pmu'
    expect <(seq -f $'%.0f\t10000' "$1")
}

# expect_sum N: the last answer's first column adds up to that.
expect_sum() {
    awk 'NR == 1 { print } NR > 1 && !/^#/ { sum += $1 } END { print sum }' answer >totals
    mv totals answer
    expect <(echo "$1")
}

# The last answer has a function and a count in each row, and several rows for a function.
expect_branches() {
    awk -F '\t' 'NR == 1 { print } NR > 1 && !/^#/ { sum[$1] += $2 }
        END { for (name in sum) print name "\t" sum[name] }' answer >totals
    mv totals answer
    expect planted.branches
}

scale_chains() {
    scale-sim chains "$1" "$program" >perf.data
    job 'pmu-cat perf.data -o all.pmu'
    job 'pmu-sym all.pmu -o named.pmu'
    job 'pmu-agg -s sym -f folded named.pmu'
    sed -i '1i stack' answer
    expect <(sed 's/\t1$/ 1000/' planted.samples)
    job "pmu-agg -g --top 2000000 -s sym -F 'depth,sym,samples(cycles)' perf.data"
    # The path to each row that has samples.
    awk -F '\t' 'NR == 1 { print } NR > 1 && !/^#/ { path[$1] = ($1 ? path[$1 - 1] ";" : "") $2
        if ($3) print path[$1] "\t" $3 }' answer >paths
    mv paths answer
    expect planted.samples
}

scale_flat() {
    local report="pmu-agg -s sym -F 'sym,samples(cycles)'" command
    for command in "$report" "pmu-cat | $report"; do
        scale-sim flat "$1" "$program" | job "$command" bounded
        expect planted.samples
    done
}

scale_branches() {
    local report='pmu-lbr --edges -s sym -F sym,count'
    scale-sim branches "$1" "$program" | job "$report" bounded
    expect_branches
    # A stack of 16 branches has 15 ranges.
    scale-sim branches "$1" "$program" | job 'pmu-cat | pmu-lbr --blocks -F count' bounded
    expect_sum $((15 * $1))
}

# One function of N blocks of 16 bytes. Of every ten, one may jump to itself, one starts with an
# indirect jump, and the others may jump to a random block.
write_tangle() {
    local branch=jne indirect='jmp *%rax'
    [[ $(uname -m) != aarch64 ]] || branch=b.ne indirect='br x0'
    awk -v count="$1" -v branch="$branch" -v indirect="$indirect" 'BEGIN {
        srand(1)
        print ".text\n.type tangle, %function\n.balign 16\ntangle:"
        for (i = 0; i < count; i++) {
            target = i % 10 ? int(rand() * count) : i
            printf ".L%d: %s\n.balign 16\n", i, i % 10 == 9 ? indirect : "nop; " branch " .L" target
        }
        print ".size tangle, . - tangle"
    }'
}

scale_blocks() {
    write_tangle "$1" | cc -shared -nostdlib -Wl,--build-id -x assembler - -o tangle
    local stacks=$((2 * $1))
    lbr-sim --walk $((32 * stacks)) --origins "$1" --data perf.data --text perf.txt "$PWD/tangle" 2>/dev/null
    # The entries that end a range, which a stack's oldest does not.
    sed 's/ *[^ ]* *$//' perf.txt | tr ' ' '\n' | grep '^0x.*/' >entries

    job 'pmu-lbr --loops -F head perf.data'
    # A block that jumps to itself is a head. The library is loaded at 0x7f0000000000.
    awk -F / 'substr($1, 1, 13) == substr($2, 1, 13) && sub(/^0x7f0*/, "0x", $2) { print $2 }' entries |
        sort -u >heads
    grep -xF -e head -f heads answer >found
    mv found answer
    expect heads

    job 'pmu-lbr -f dot perf.data'
    # The counts of the taken arcs, which are blue, of the conditional jumps.
    awk 'NR == 1 { print } /  (jne|b\.ne) / { is_conditional[$1] = 1 }
        $2 == "->" && /#0072b2/ && $1 in is_conditional { print $5 }' answer >taken
    mv taken answer
    expect_sum "$(grep -vc '^0x[0-9a-f]*0/' entries)"

    job 'pmu-agg --annotate -f text perf.data'
    awk 'NR == 1 { print } $1 ~ /^<?[0-9]+\.[0-9]+%$/ { gsub(/,/, ""); print $2 }' answer >samples
    mv samples answer
    expect_sum $stacks
}

# In variant vN, each of ten functions has N cycles.
scale_variants() {
    seq "$1" | awk 'NR == 1 { print "variant\tsym\tcycles" }
        { for (f = 0; f < 10; f++) printf "v%d\tf%d\t%d\n", $1, f, $1 }' >counts.tsv
    job 'pmu-ratio -M cycles --by variant -f text counts.tsv'
    awk 'NR == 1 { print "variant" } $2 == "v1" { split($0, names) }
        $1 ~ /^f[0-9]$/ { gsub(/,/, ""); for (i = 2; i <= NF; i++) print names[i], $1, $i }' answer >cells
    mv cells answer
    expect <(sed '1d; s/\t/ /g' counts.tsv)
}

# Event eN has 20 samples with a period of N, each in another function.
scale_sampled_events() {
    seq "$1" | awk '{ for (f = 0; f < 20; f++) printf "app 10 1.0: %d e%d: 4011%02x f%d (/app)\n", $1, $1, f, f }' >script.txt
    job 'pmu-agg -s sym script.txt'
    awk -F '\t' 'NR == 1 { print "event"; split($0, names) }
        NR > 1 && !/^#/ { for (i = 1; i <= NF; i++) if (names[i] ~ /^e[0-9]/) sum[names[i]] += $i }
        END { for (name in sum) print name, sum[name] }' answer >totals
    mv totals answer
    expect <(seq "$1" | awk '{ print "e" $1, 20 * $1 }')
}

# Event eN counts N.
scale_counted_events() {
    seq "$1" | awk '{ printf "%d,,e%d,1000,100.00,,\n", $1, $1 }' >counts.csv
    job 'pmu-ratio -F metric,value counts.csv'
    expect <(seq "$1" | awk '{ printf "e%d\t%d\n", $1, $1 }')
}

# at_two_sizes SHAPE N WHAT
at_two_sizes() {
    [[ $1 == *"${CASE:-}"* ]] || return 0
    echo "$2 and $((10 * $2)) $3"
    mkdir "$folder"/{small,large}
    cd "$folder/small"
    "scale_$1" "$2"
    cd "$folder/large"
    "scale_$1" $((10 * $2))
    cd "$folder"
    rm -r small large
}

printf '\n%-48s %15s %13s\n' 'Scale, on simulated data' 'CPU seconds' 'peak MB'
at_two_sizes processes 10000 processes
at_two_sizes mappings 10000 'mappings in one process'
at_two_sizes runs 1000 runs
at_two_sizes chains 100000 'distinct call chains'
at_two_sizes flat 10000000 'samples through a pipe'
at_two_sizes branches 200000 'stacks of 16 branches through a pipe'
at_two_sizes blocks 1000 'blocks with random jumps in one function'
at_two_sizes variants 2000 variants
at_two_sizes sampled_events 200 'sampled events'
at_two_sizes counted_events 500 'counted events'
