#!/usr/bin/env bash
# The same answer by every route. For random recordings, keys and filters, a report is the same
# whether it is made directly, through a format that is read back, or from parts in any order.
# SEEDS='FIRST LAST' runs other seeds.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"

# As make-profile spells them.
PLAIN_FUNCTIONS=(main f g 'app`run' 'libm`f' '[kernel]`schedule' add face 'libm`0x40' 'libz`0x40')
ODD_NAMES=('run%20(app.py:10)' 'F<void%20(int)>::go' caf%c3 caf%c3%a9 'caf\xc3' 'a\x5cxc3' %ef%bb%bfbom
    '#hash' 'back\slash' tab%09bed new%0aline 'a,"b"' '=SUM(1)' "'=x(" %20blank%20 no%c2%a0break %1b[2J
    007 1e3 '1,000' %2012 n/a - Total deadbeef 'a|b' %e4%b8%ad '#%20end' '```')
NAMESAKES=(helper@a.c helper@b.c 'helper%20(c.c)')
FORMATS=(pmu tsv json)
# These tell how a report was made, and not what it found.
OF_THE_ROUTE='^(whole_run.*|rows_filtered_.*|(pooled_runs|variants)_differ_in|table_(keys|repeats))$'

# ---- Chance, the same in every version of bash ----

# roll N: sets $roll to a number below N.
roll() {
    state=$(((state * 1103515245 + 12345) % 2147483648))
    roll=$(((state >> 12) % $1))
}

one_in() {
    roll "$1"
    ((roll == 0))
}

# pick VARIABLE CHOICE...
pick() {
    roll $(($# - 1))
    printf -v "$1" %s "${@:roll+2:1}"
}

# Puts the array `parts` in a random order.
shuffle_parts() {
    local i other
    for ((i = ${#parts[@]} - 1; i > 0; i--)); do
        roll $((i + 1))
        other=${parts[roll]} parts[roll]=${parts[i]} parts[i]=$other
    done
}

# ---- Recordings ----

describe_run() {
    local variant status
    pick variant a "${variants[@]}"
    pick status 0 0 0 1
    ((is_first)) && variant=a status=0
    is_first=0
    echo "run v=$variant exit=$status"
    [[ $status == 0 ]] || one_in 2 || echo 'fact interrupted Interrupt'
    roll 200
    echo "fact elapsed 1.$((roll + 100))"
    one_in 2 || echo "loss skipped_lines $((roll + 1))"
}

describe_samples() {
    local events=(cycles) left stack frame event comm variable source
    one_in 4 || events+=(instructions)
    one_in 2 || events+=("$third_event")
    [[ ! ${has_same_events:-} ]] || events=(cycles instructions)
    printf 'event %s\n' "${events[@]}"
    one_in 3 || echo "loss lost $roll"
    one_in 5 || echo "loss throttled $roll"
    roll 16
    for ((left = roll; left > 0; left--)); do
        pick stack "${functions[@]}"
        while one_in 2; do
            pick frame "${functions[@]}"
            stack="$frame;$stack"
        done
        pick event "${events[@]}"
        pick comm "${comms[@]}"
        pick variable "${functions[@]}"
        pick source 0x142 0x442 0x800844
        roll 100000
        echo "$stack event=$event comm=$comm n=$((roll % 3 + 1)) period=$((roll % 997 + 1))" \
            "ms=$((roll % 11 * 100 + roll % 2 * 37)) pid=$((roll / 7 % 2 + 1)) tid=$((roll / 7 % 4 + 1))" \
            "cpu=$((roll / 31 % 4)) daddr=$((4096 + roll / 13 % 20 * 8)) latency=$((roll / 5 % 40))" \
            "src=$source dsym=$variable"
    done
}

describe_counts() {
    local ms event
    for ms in 300 600 900 1100; do
        for event in cycles instructions; do
            roll 5000
            echo "count $event $((roll + 1)) $ms"
        done
    done
    echo 'fact elapsed 1.1'
}

# As perf script prints them: stacks from a walk through two nested loops. Each entry of `branches`
# is a branch, its target, and how often in ten it is taken.
describe_branches() {
    local branches=('0x90 0x100 10' '0x110 0x130 3' '0x140 0x120 6' '0x160 0x100 7' '0x170 0x80 10')
    local outcomes=(P P P M) ms depth at=0 from to chance stack
    for ((ms = 0; ms < 1100; ms += 73)); do
        roll 12
        stack=
        for ((depth = roll + 2; depth > 0; )); do
            read -r from to chance <<<"${branches[at]}"
            roll 10
            at=$((roll >= chance ? at + 1 : to == 0x80 ? 0 : to == 0x100 ? 1 : 2))
            ((roll < chance)) || continue
            roll 40
            stack="$from/$to/${outcomes[roll % 4]}/-/-/$((roll / 4)) $stack"
            depth=$((depth - 1))
        done
        printf '%s %d %d.%03d000: %d cycles: 100 %s\n' "${comms[roll % 2]}" $((roll % 3 + 1)) \
            $((ms / 1000 + 1)) $((ms % 1000)) $((roll + 1)) "$stack"
    done
}

# record samples|counts [MAKE-PROFILE OPTION]: writes the files that `files` then names.
record() {
    local file runs is_first=1
    files=(a.pmu b.pmu)
    one_in 2 || files+=(c.pmu)
    for file in "${files[@]}"; do
        roll 2
        for ((runs = roll + 1; runs > 0; runs--)); do
            describe_run
            "describe_$1"
        done >"$file.txt"
        make-profile "${@:2}" <"$file.txt" >"$file"
    done
}

choose_plain_names() {
    functions=("${PLAIN_FUNCTIONS[@]}") comms=(app worker) variants=(b c) third_event=faults
}

choose_odd_names() {
    local name i
    choose_plain_names
    functions=(f 'app`run' 'libm`f' 'libm`0x40' 'libz`0x40' "$@")
    for i in 0 1 2 3; do
        pick name "${ODD_NAMES[@]}"
        functions+=("$name")
    done
    pick 'comms[1]' "${ODD_NAMES[@]}"
    pick 'variants[1]' "${ODD_NAMES[@]}"
    pick third_event faults 'cpu/event=0x3c,umask=1/u' sched:sched_switch
}

# choose_keys KEY...: sets `keys` to a comma list of up to three of them.
choose_keys() {
    local key i
    pick keys "$@"
    for i in 1 2; do
        pick key "$@"
        [[ ,$keys, == *,$key,* ]] || keys+=,$key
    done
}

# Sets the array `filter`, and `filter_key` to the key that a table needs for it.
choose_filter() {
    local name
    pick filter_key sym sym comm tid cpu dso v exit event none none
    pick name "${functions[@]}"
    name=${name#*\`} name=${name%@*} name=${name//\\/\\\\}
    printf -v name %b "${name//%/\\x}"
    case $filter_key in
    sym) filter=(-S "$name" -S run) ;;
    comm) filter=(--comm app) ;;
    tid) filter=(--tid 2-3) ;;
    cpu) filter=(--cpu '0,3') ;;
    dso) filter=(-d app) ;;
    v) filter=(--where v=a) ;;
    exit) filter=(--where exit=0) ;;
    event) filter=(-e cycles) filter_key=pid ;;
    none) filter=() filter_key=pid ;;
    esac
}

# with_keys KEY...: sets `wider_keys` to `keys` and these.
with_keys() {
    local key
    wider_keys=$keys
    for key; do
        [[ ,$wider_keys, == *,$key,* ]] || wider_keys+=,$key
    done
}

# ---- Routes ----

# add_part FORMAT COMMAND...: adds the output to `parts`. FORMAT may be `any` of FORMATS.
add_part() {
    local format=$1
    [[ $format != any ]] || pick format "${FORMATS[@]}"
    parts+=("part${#parts[@]}.$format")
    "${@:2}" -f "$format" >"${parts[-1]}" 2>>warnings || fail "seed $seed: ${*:2}: $(cat warnings)"
    history+=$'\n'"  ${*:2} -f $format >${parts[-1]}"
}

start_route() {
    parts=() history=
    : >warnings
}

# split_by_file FORMAT COMMAND...
split_by_file() {
    local file
    start_route
    for file in "${files[@]}"; do
        add_part "$@" "$file"
    done
    shuffle_parts
}

# split_by_time FORMAT COMMAND...
split_by_time() {
    local first second window
    pick first 0.1 0.3 0.437
    pick second 0.5 0.7 0.9 "${last_cut:-5}"
    start_route
    for window in ",$first" "$first,$second" "$second,"; do
        add_part "$@" --time "$window" "${files[@]}"
    done
    shuffle_parts
}

# split_by_filter FORMAT COMMAND...: by one or two filters that take each sample once.
split_by_filter() {
    local ways=('--pid=1 --pid=2' '--cpu=0 --cpu=1,2 --cpu=3-9' '--tid=1 --tid=2-4 --tid=77' "${more_ways[@]}")
    local first second a b
    roll ${#ways[@]}
    read -r -a first <<<"${ways[roll]}"
    second=('')
    [[ ${first[0]} == --pid* ]] || one_in 2 || second=(--pid=1 --pid=2)
    [[ ${is_late:-} ]] || ! one_in 3 || second=('--time=,0.4' '--time=0.4,')
    start_route
    for a in "${first[@]}"; do
        for b in "${second[@]}"; do
            add_part "$@" "$a" ${b:+"$b"} "${files[@]}"
        done
    done
    shuffle_parts
}

# Merges the first two parts beforehand.
merge_in_steps() {
    add_part any "$1" "${parts[@]:0:2}"
    parts=("${parts[@]:2}")
}

report_directly() {
    "$@" "${files[@]}" >direct 2>warnings || fail "seed $seed: $*: $(cat warnings)"
    direct_command=$*
}

# expect_same COMMAND...: on the parts, it gives the direct report. $unequal names the notes and
# columns that the route cannot keep. With $lossy, it may fail instead, or warn and leave values out.
expect_same() {
    local status=0 warned=0
    "$@" "${parts[@]}" >routed 2>>warnings || status=$?
    [[ ${lossy:-} && ($status == 1 || $status == 2) ]] && return
    [[ -s warnings ]] && [[ $(<warnings) =~ missing|n/a|left\ out|add\ run ]] && warned=1
    ((status == 0)) && awk -v lossy="${lossy:-}" -v warned=$warned \
        -v ignored="$OF_THE_ROUTE${unequal:+|^($unequal)\$}" \
        -f "$ROOT/tests/support/same_table.awk" direct routed >differences && return
    fail "seed $seed: $direct_command differs from$history"$'\n'"  $* ${parts[*]}"$'\n'"$(
        head -n 8 differences
        sort -u warnings | sed '/totals are too low/d'
    )"
}

# for_seeds FUNCTION
for_seeds() {
    local first last
    read -r first last <<<"${SEEDS:-1 8}"
    for ((seed = first; seed <= last; seed++)); do
        state=$((seed * 2654435761 % 2147483648))
        "$1"
    done
}

# ---- Properties ----

check_profile() {
    local options=()
    choose_odd_names "${NAMESAKES[@]}"
    record samples
    choose_keys comm pid tid cpu socket dso sym sym sym addr time v exit
    choose_filter
    one_in 3 && options=(--children)
    local report=(pmu-agg -s "$keys" "${options[@]}")
    report_directly "${report[@]}" "${filter[@]}"

    split_by_file any "${report[@]}" "${filter[@]}"
    expect_same pmu-agg
    split_by_time any "${report[@]}" "${filter[@]}"
    one_in 2 && merge_in_steps pmu-agg
    expect_same pmu-agg
    split_by_time pmu pmu-cat
    expect_same "${report[@]}" "${filter[@]}"

    # Filtered and grouped afterwards.
    report_directly pmu-agg -s "$keys" "${filter[@]}"
    with_keys "$filter_key" dso
    split_by_file any pmu-agg -s "$wider_keys"
    # Only the key sym tells which samples have no name.
    local unequal=unsymbolized
    [[ ,$keys, != *,sym,* ]] || unequal=
    expect_same pmu-agg -s "$keys" "${filter[@]}"
    split_by_time any pmu-agg -s "$wider_keys"
    expect_same pmu-agg -s "$keys" "${filter[@]}"
}

check_split_by_filter() {
    local by_event=() options=() has_same_events=
    # A row that lacks an event has 0 of it only if all of its runs sampled that.
    one_in 2 && has_same_events=1 by_event=('--event=cycles --event=instructions')
    local more_ways=('--focus=^f --ignore=^f' "${by_event[@]}" "${by_event[@]}")
    choose_plain_names
    record samples
    choose_keys comm pid cpu dso sym sym time v exit
    one_in 3 && options=(--where v=a)
    # Each part ranks its own events, and a filter on frames looks up names.
    local unequal='events|unsymbolized|truncated_chains'
    local report=(pmu-agg -s "$keys" "${options[@]}")
    report_directly "${report[@]}"
    split_by_filter any "${report[@]}"
    one_in 2 && merge_in_steps pmu-agg
    expect_same pmu-agg
    split_by_filter pmu pmu-cat
    expect_same "${report[@]}"

    with_keys pid tid cpu v exit
    pmu-agg -s "$wider_keys" "${files[@]}" -o whole.pmu 2>warnings
    local recordings=("${files[@]}")
    files=(whole.pmu) more_ways=("${by_event[@]}")
    is_late=1 split_by_filter any pmu-cat "${options[@]}"
    expect_same pmu-agg -s "$keys"

    files=("${recordings[@]}")
    report=(pmu-ratio -s sym -m c=cycles -m rate=cycles/elapsed --by v)
    "${report[@]}" "${files[@]}" &>/dev/null || return 0
    report_directly "${report[@]}"
    split_by_filter any pmu-agg -s sym,run,v
    expect_same "${report[@]}"
    split_by_filter pmu pmu-cat
    expect_same "${report[@]}"
}

check_memory_profile() {
    choose_odd_names "${NAMESAKES[@]}"
    record samples --memory
    choose_keys sym tid daddr dline dline dsym mem memop v
    report_directly pmu-agg -s "$keys"
    split_by_time pmu pmu-agg -s "$keys"
    expect_same pmu-agg
    split_by_file any pmu-agg -s "$keys"
    lossy=1 expect_same pmu-agg
}

# A csv of sums names only the qualifiers that its own rows need.
check_profile_as_text() {
    choose_odd_names
    record samples
    choose_keys comm tid cpu dso sym sym v
    report_directly pmu-agg -s "$keys"
    split_by_file csv pmu-agg -s "$keys"
    lossy=1 expect_same pmu-agg

    # The text has no tags, and names only the events that have samples.
    choose_plain_names
    functions+=(helper@a.c helper@b.c)
    record samples
    # With all names known from the start, the text has the qualifiers of the report.
    printf '%s\n' helper@a.c helper@b.c | make-profile >namesakes.pmu
    files=(namesakes.pmu "${files[@]}")
    choose_keys comm tid cpu dso sym sym
    report_directly pmu-agg -s "$keys" -e cycles
    start_route
    add_part script pmu-cat -e cycles "${files[@]}"
    lossy=1 expect_same pmu-agg -s "$keys"
}

check_ratios_of_samples() {
    local options=()
    choose_odd_names "${NAMESAKES[@]}"
    record samples
    choose_keys comm tid dso sym sym time
    choose_filter
    one_in 2 && options=(--by v --baseline a)
    local report=(pmu-ratio -s "$keys" -m c=cycles -m rate=cycles/elapsed "${options[@]}")
    [[ ${filter[0]:-} == -e ]] || report+=(-m ipc=instructions/cycles)
    # Only the first run is sure to count, and it may have no samples.
    "${report[@]}" "${filter[@]}" "${files[@]}" &>/dev/null || return 0
    report_directly "${report[@]}" "${filter[@]}"

    with_keys run v
    split_by_file any pmu-agg -s "$wider_keys" "${filter[@]}"
    expect_same "${report[@]}"
    split_by_time any pmu-agg -s "$wider_keys" "${filter[@]}"
    expect_same "${report[@]}"
    split_by_time pmu pmu-cat
    expect_same "${report[@]}" "${filter[@]}"
    # Without the key run, the means are the same but have no intervals between runs.
    with_keys v exit
    split_by_time any pmu-agg -s "$wider_keys" "${filter[@]}"
    lossy=1 unequal='lo|hi|change_lo|change_hi|note' expect_same "${report[@]}"
}

list_counts() {
    if [[ $* == *'-f pmu' ]]; then pmu-cat "$@"; else pmu-cat -F run,v,time,event,value "$@"; fi
}

check_ratios_of_counts() {
    local options=()
    choose_odd_names
    record counts
    pick keys '' time v
    one_in 2 && [[ $keys != v ]] && options=(--by v --baseline a)
    local report=(pmu-ratio ${keys:+-s "$keys"} -m c=cycles -m ipc=instructions/cycles "${options[@]}")
    report_directly "${report[@]}" -m rate=cycles/elapsed
    split_by_file any list_counts
    expect_same "${report[@]}" -m rate=cycles/elapsed
    split_by_time any list_counts
    expect_same "${report[@]}" -m rate=cycles/elapsed
    start_route
    add_part any list_counts -e instructions "${files[@]}"
    add_part any list_counts -e cycles "${files[@]}"
    expect_same "${report[@]}" -m rate=cycles/elapsed
    report_directly "${report[@]}" --where v=a
    split_by_file any list_counts
    unequal=counts_filtered_out expect_same "${report[@]}" --where v=a
    # Such a csv could be anyone's, and so its blanks are tidied.
    [[ ${variants[1]} != @(*%c2%a0*|%2012) ]] || return 0
    [[ $keys || ${options[*]} ]] || report+=(-s '') # a file of one variant does not list v
    report_directly "${report[@]}"
    if [[ $keys == v || ${options[*]} ]]; then
        split_by_file csv pmu-cat -F run,v,exit,time,event,value
    else
        split_by_file csv pmu-cat
    fi
    lossy=1 expect_same "${report[@]}"
}

# check_branch_view VIEW [OPTION]...: the options, such as keys, are given to the parts too.
check_branch_view() {
    report_directly pmu-lbr "$@" "${filter[@]}"
    split_by_file pmu pmu-lbr "${@:2}" "${filter[@]}"
    expect_same pmu-lbr "$@"
    [[ ! ${filter[*]} ]] || return 0 # pmu-lbr refuses a slice without samples
    last_cut=1 split_by_time pmu pmu-lbr "${@:2}"
    expect_same pmu-lbr "$@"
    start_route
    add_part pmu pmu-lbr "${@:2}" --comm worker "${files[@]}"
    add_part pmu pmu-lbr "${@:2}" --comm app "${files[@]}"
    expect_same pmu-lbr "$@"
}

check_branches() {
    local file view options
    choose_plain_names
    files=(a.pmu b.pmu)
    for file in "${files[@]}"; do
        describe_branches >stacks.txt
        pmu-cat --tag "v=$file" stacks.txt -o "$file"
    done
    pick view --blocks --hist --edges --loops --loops
    pick options '' '' '--by v' '--by comm' '-s tid'
    [[ $view$options != --hist-s* ]] || options=
    filter=()
    one_in 3 && filter=(--tid 1-2)
    # shellcheck disable=SC2086
    check_branch_view "$view" $options

    # This one has its code.
    files=("$TESTDATA/demo/lbr-simulated.pmu")
    pick view --blocks --branches --indirect --basic-blocks --loops --calls
    report_directly pmu-lbr "$view"
    roll 550
    start_route
    add_part pmu pmu-lbr --time "$((roll + 1))ms," "${files[@]}"
    add_part pmu pmu-lbr --time ",$((roll + 1))ms" "${files[@]}"
    shuffle_parts
    expect_same pmu-lbr "$view"
}

test_branches() { for_seeds check_branches; }
test_profiles() { for_seeds check_profile; }
test_splits_by_filter() { for_seeds check_split_by_filter; }
test_memory_profiles() { for_seeds check_memory_profile; }
test_profiles_as_text() { for_seeds check_profile_as_text; }
test_ratios_of_samples() { for_seeds check_ratios_of_samples; }
test_ratios_of_counts() { for_seeds check_ratios_of_counts; }

# ---- Cases that the properties have found, with the right values ----

totals() {
    pmu-agg "$@" 2>err | sed -En 's/^# (runs|lost|throttled|filtered_out|elapsed_ns): /\1=/p' | sort | xargs
}

test_slices_are_one_run_with_one_loss() {
    profile 'run exit=0' 'fact elapsed 3' 'loss lost 7' 'loss throttled 2' 'f n=2' 'f ms=1500' 'f ms=2500'
    pmu-agg --time ,1 p.pmu >1.tsv
    pmu-agg --time 1,2 p.pmu -o 2.json
    pmu-agg --time 2, p.pmu -o 3.pmu
    assert_equal "$(totals 2.json)" 'elapsed_ns=1000000000 filtered_out=3 lost=7 runs=1 throttled=2'
    assert_equal "$(totals 3.pmu 1.tsv 2.json)" 'elapsed_ns=3000000000 filtered_out=0 lost=7 runs=1 throttled=2'
    assert_equal "$(totals 3.pmu 1.tsv)" 'elapsed_ns=2000000000 filtered_out=1 lost=7 runs=2 throttled=2'
    assert_equal "$(totals --time 1, p.pmu p.pmu)" 'elapsed_ns=4000000000 filtered_out=4 lost=14 runs=2 throttled=4'
    pmu-ratio -s sym -m c=cycles 3.pmu 1.tsv 2.json >out
    assert_equal "$(cell out value) $(cell out n)" '40 1'
    pmu-ratio -s sym -m c=cycles 3.pmu 1.tsv >out
    assert_equal "$(cell out value) $(cell out n)" '30 1'
    pmu-agg --time 0.5,2 p.pmu | pmu-agg - 1.tsv >out 2>err
    assert_has err 'slices of one run overlap'

    pmu-cat --time ,1 p.pmu -o early.pmu
    pmu-cat --time 1, p.pmu -o late.pmu
    pmu-cat --time ,2 late.pmu -o a.pmu
    pmu-cat --time 2, late.pmu -o b.pmu
    assert_equal "$(totals b.pmu early.pmu a.pmu)" "$(totals 3.pmu 1.tsv 2.json)"
    assert_equal "$(pmu-agg a.pmu b.pmu | grep -c '^# warning: 7 records were lost')" 1
}

test_parts_by_any_filter_are_one_run() {
    profile 'run exit=0' 'fact elapsed 3' 'loss lost 7' 'event dummy:HG' 'f n=2 pid=1 cpu=0' 'f n=2 pid=2 cpu=1' 'g pid=3 cpu=1'
    pmu-agg --pid 1 p.pmu -o 1.tsv 2>err
    pmu-agg --pid 2 p.pmu -o 2.json 2>err
    pmu-cat --pid 3 p.pmu -o 3.pmu 2>err
    assert_equal "$(totals 1.tsv 2.json 3.pmu)" 'elapsed_ns=3000000000 filtered_out=0 lost=7 runs=1'
    assert_equal "$(totals 1.tsv 2.json)" 'elapsed_ns=3000000000 filtered_out=1 lost=7 runs=1'
    assert_equal "$(totals 1.tsv 1.tsv 2.json 2.json)" 'elapsed_ns=6000000000 filtered_out=2 lost=14 runs=2'
    pmu-ratio -m c=cycles 1.tsv 2.json -s '' >out 2>err
    assert_equal "$(cell out value) $(cell out n)" '40 1'
    assert_lacks out whole_run

    pmu-agg --cpu 0-1 p.pmu -o all.tsv 2>err
    pmu-agg 1.tsv all.tsv >out 2>err
    assert_has err 'slices of one run overlap'

    pmu-cat --pid 1 --tag v=a p.pmu -o a.pmu 2>err
    pmu-cat --pid 3 --tag v=b p.pmu -o b.pmu 2>err
    pmu-ratio -m c=cycles a.pmu b.pmu >out 2>err
    assert_equal "$(cell out v | xargs) $(cell out value | xargs)" 'a b 20 10'
}

test_parts_of_counts_have_their_time_and_shared_events_once() {
    printf '%s\n' 1.0,CPU0,10,,cycles,1,100,, 1.0,CPU1,30,,cycles,1,100,, 1.0,CPU0,1,,faults,1,100,, \
        1.0,CPU1,3,,faults,1,100,, 2.0,CPU0,20,,cycles,1,100,, 2.0,CPU1,40,,cycles,1,100,, >stat.csv
    pmu-cat -C 0 stat.csv -o 0.pmu
    pmu-cat -C 1 stat.csv -o 1.pmu
    pmu-ratio -m rate=cycles/elapsed -s time 0.pmu 1.pmu >out
    assert_equal "$(cell out value | xargs)" '40 60'

    profile 'fact user_time 2' 'count cycles 10' 'count faults 4' 'count instructions 30'
    pmu-cat -e cycles,faults p.pmu -o a.pmu
    pmu-cat -e cycles,instructions p.pmu -o b.pmu
    pmu-ratio -M cycles,faults,instructions,user_time a.pmu b.pmu >out 2>err
    assert_equal "$(cell out value | xargs) $(note out runs)" '10 4 30 2 1'
}

test_slices_of_runs_whose_counts_have_one_sum_stay_apart() {
    local case cycles instructions runs
    printf '%s,,%s,100,100.00,,\n' 1000 cycles 500 instructions | pmu-cat -e cycles >cycles.pmu
    for case in '1000 500 1' '900 600 2' '500 1000 2'; do
        read -r cycles instructions runs <<<"$case"
        printf '%s,,%s,100,100.00,,\n' "$cycles" cycles "$instructions" instructions |
            pmu-cat -e instructions | pmu-ratio -M ipc cycles.pmu - >out
        assert_equal "$(note out runs)" "$runs"
    done
}

test_a_filter_that_leaves_no_sample_gives_an_empty_profile() {
    printf 'app 1 1.0: 100 cycles: 1000 f (/a)\n' >samples.txt
    pmu-agg -S absent samples.txt >out 2>err
    assert_equal "$(note out samples) $(note out filtered_out)" '0 1'
}

test_a_flame_graph_compares_runs_and_not_their_slices() {
    profile 'run v=a' 'main;f n=30 pid=1' 'main;f n=20 pid=2' 'run v=b' 'main;f n=70 pid=1' 'main;g n=9 pid=2'
    pmu-cat --pid 1 p.pmu -o 1.pmu
    pmu-cat --pid 2 p.pmu -o 2.pmu
    pmu-agg --by v --baseline a -f svg p.pmu | grep '<title>' >direct
    pmu-agg --by v --baseline a -f svg 1.pmu 2.pmu | grep '<title>' | assert_same - direct
}

test_losses_go_with_their_runs() {
    profile 'run v=a' 'loss lost 7' 'f n=3' 'libm`0x40' 'run v=b' 'loss lost 5' 'f n=2' 'libm`0x40 n=2'
    for format in "${FORMATS[@]}"; do
        pmu-agg -s v,sym -f "$format" p.pmu >part 2>err
        pmu-agg --where v=b part >out 2>err
        assert_equal "$(note out lost) $(note out unsymbolized)" '5 2'
        pmu-agg --where v=b -S f part >out 2>err
        assert_equal "$(note out lost) $(note out unsymbolized)" '5 0'
        assert_equal "$(grep -o '[0-9]* records were lost' err)" '5 records were lost'
    done
}

test_a_merge_has_only_the_warnings_of_the_whole() {
    profile 'run v=a' 'loss lost 7' 'loss throttled 1' 'f n=3' 'run v=b' 'loss lost 5' 'loss throttled 2' 'g n=2'
    pmu-agg p.pmu >out 2>direct
    pmu-agg --where v=a p.pmu -o a.tsv 2>err
    pmu-agg --where v=b p.pmu -o b.pmu 2>err
    pmu-agg --where v=c p.pmu -o c.json 2>err
    pmu-agg a.tsv b.pmu c.json >out 2>err
    assert_same err direct
    assert_has err '12 records were lost'

    profile 'fact elapsed 1' f
    pmu-agg --time ,5 p.pmu -o early.tsv
    pmu-agg --time 5, p.pmu -o late.tsv 2>err
    pmu-agg --strict early.tsv late.tsv >out
    assert_fails 3 'nothing in the input lies within --time' pmu-agg --strict late.tsv late.tsv
}

test_redaction_leaves_no_hash_of_a_filter() {
    profile 'loss lost 1' 'main;f n=200' 'main;secret'
    pmu-cat --ignore secret p.pmu -o part.pmu
    pmu-agg --ignore secret p.pmu -o part.tsv
    pmu-agg --ignore secret p.pmu -o sums.pmu
    for part in part.pmu part.tsv sums.pmu; do
        pmu-agg "$part" >out
        assert_has out '#slice'
        pmu-cat --redact "$part" 2>err | second-reader rows >out
        assert_lacks out -/
    done
}

test_functions_of_one_name_stay_apart_in_text() {
    profile 'main;helper@a.c n=3' 'main;helper@b.c;only@c.c n=2' 'helper@b.c'
    pmu-cat -f script p.pmu >text
    assert_equal "$(agg -s sym -F sym,cycles text)" 'helper (a.c) 30|only 20|helper (b.c) 10'
    assert_equal "$(pmu-cat -f csv -F sym,callers p.pmu | sed 1d | uniq | paste -sd '|')" \
        'helper (a.c),main|only,helper (b.c);main|helper (b.c),'
    pmu-agg -s sym -f csv p.pmu | pmu-ratio -s sym -M cycles >out 2>err
    assert_equal "$(cell out sym | paste -sd '|')" 'helper (a.c)|only|helper (b.c)'

    # The first keeps the name that it was written under.
    profile 'run v=1' helper@a.c 'run v=2' helper@b.c 'run v=3' helper@a.c
    pmu-cat -f script p.pmu >text
    assert_equal "$(agg -s sym -F sym,cycles text)" 'helper 20|helper (b.c) 10'
}

test_a_filter_on_a_table_takes_whole_names() {
    profile 'app`run' 'run%20(app.py:10) n=2' 'F<void%20(int)>::go n=3'
    for format in "${FORMATS[@]}" csv; do
        pmu-agg -s sym -f "$format" p.pmu >part
        assert_equal "$(agg -S run part)" 'run 100 1 10'
        assert_equal "$(agg -S 'F<void (int)>::go' part)" 'F<void (int)>::go 100 3 30'
        assert_equal "$(pmu-cat -S run -f csv part | tail -n 1)" run,100,1,10
    done
}

test_stray_bytes_and_byte_order_marks_come_back() {
    profile 'caf%c3 n=3' 'caf\xc3 n=2' %ef%bb%bff
    pmu-agg -s sym p.pmu -o part.pmu
    for format in tsv json csv; do
        pmu-agg -s sym -f "$format" p.pmu >part
        assert_equal "$(agg -F sym,samples part part.pmu)" $'caf\xc3 6|caf\\\\xc3 4|\\xef\\xbb\\xbff 2'
    done
    printf 'sym\tsamples(c)\tc\n\xef\xbb\xbff\t1\t1\nf\t1\t2\n# end\n' >unescaped.tsv
    assert_equal "$(agg -F sym,c unescaped.tsv)" 'f 2|\xef\xbb\xbff 1'
}

test_a_table_of_names_like_hex_is_a_table() {
    awk 'BEGIN { for (i = 0; i < 3000; i++) printf "abc%03x\n", i }' | make-profile >p.pmu
    pmu-ratio -s sym -m c=cycles p.pmu >ours.tsv
    cut -f 1,3 ours.tsv | sed '1s/.*/name\tcost/; /^#/d' >theirs.tsv
    for table in ours.tsv theirs.tsv; do
        pmu-cat --info -f tsv "$table" >out
        assert_has out $'source\ttable'
    done
}

test_csv_tells_which_runs_failed() {
    profile 'run exit=0' 'count cycles 10' 'run exit=1' 'count cycles 1000' 'run exit=0' 'count cycles 20'
    pmu-cat -f csv p.pmu | pmu-ratio -m c=cycles >out
    assert_equal "$(cell out value) $(cell out n)" '15 2'
    pmu-cat -f csv p.pmu | sed '1s/exit/Exit/' | pmu-ratio -m c=cycles | assert_same - out
    pmu-cat -f csv --where exit=0 p.pmu >out
    assert_equal "$(head -n 1 out)" run,time,cpu,event,value,unit,running_pct,status
    assert_fails 3 'some of the runs failed' pmu-cat --strict -f csv -F run,event,value p.pmu
    profile 'run exit=0' f 'run exit=1' f
    assert_fails 3 'some of the runs failed' pmu-agg --strict -f csv p.pmu
}

test_a_part_without_runs_adds_none() {
    profile 'run v=a' f
    pmu-agg --where v=b p.pmu >none.tsv
    pmu-agg none.tsv p.pmu >out
    assert_equal "$(note none.tsv runs) $(note out runs)" '0 1'
}

run_tests
