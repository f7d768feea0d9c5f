#!/usr/bin/env bash
# Intel PT, on traces that are encoded from a single-stepped run of tests/programs/traced.c.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

WHOLE=(plain cycles migrate-threads threads deferred cycles-deferred untimed snapshots pipe sampled
    cycles-midway cycles-migrate)
OTHERS=(kernel kernel-guest clockless-threads garble stray misdate lose overflow cycles-overflow repeat)

has_libipt() {
    grep -q -e -DPMU_WITH_IPT=1 "$BUILD/settings"
}

# Links to NAME.data and NAME.steps for each variant. The program ran as $SHARED/traced, but is now
# only in `kept`, and where perf caches files; the C library is still where it was.
simulate() {
    need cc
    [[ $(uname -m) == x86_64 ]] || skip 'the simulator needs an x86-64 machine'
    if [[ ! -e $SHARED/kept/traced ]]; then
        cc -O1 -g -Wl,-z,now,--build-id "$PROGRAMS/traced.c" -o "$SHARED/traced"
        run env -C "$SHARED" pt-sim ./traced "${WHOLE[@]}" "${OTHERS[@]}"
        ((status != SKIPPED)) || skip "$(cat err)"
        assert_status 0
        mkdir -p "$SHARED/kept"
        cp "$SHARED/traced" "$SHARED/kept"
    fi
    cp "$SHARED/kept/traced" "$SHARED"
    ln -s "$SHARED"/*.{data,steps} .
}

traces() {
    has_libipt || skip 'this build lacks libipt'
    simulate
}

# weights EVENT FIELDS ARGUMENT...: the sum of periods for each distinct value of the fields.
weights() {
    pmu-cat -f tsv -F "event,period,$2" "${@:3}" 2>err >table
    awk -v event="$1" '$1 == event {
            period = $2; $1 = $2 = ""; gsub(/^ +|0x/, ""); sum[$0] += period
        }
        END { for (key in sum) print key, sum[key] }' table | sort
}

# Counts equal lines, as `weights` prints them.
counted() {
    awk '{ count[$0]++ } END { for (key in count) print key, count[key] }' | sort
}

# "FROM TO" for each taken branch, oldest first within a stack.
branches() {
    pmu-cat -f tsv -F brstack "$@" 2>err | awk '/^0x/ {
        for (i = NF; i; i--) { split($i, ends, "/"); if (ends[1] != "0x0") print ends[1], ends[2] }
    }' | sed 's/0x//g'
}

stepped_branches() {
    awk '$6 != "-" { print $5, $6 }' "$@"
}

rows() {
    grep -v '^#' "$@"
}

test_every_instruction_and_branch_is_counted_exactly() {
    traces
    stepped_branches plain.steps | counted >edges
    (($(wc -l <edges) > 100)) || fail 'too few branches'
    cut -d ' ' -f 5 plain.steps | counted >instructions
    local name
    for name in "${WHOLE[@]}"; do
        pmu-sym --embed names "$name.data" -o "$name.pmu" 2>err
        assert_lacks err 'Intel PT'
        assert_equal "$name $(weights pt-instructions ip "$name.pmu")" "$name $(<instructions)"
        assert_equal "$name $(branches "$name.pmu" | counted)" "$name $(<edges)"
    done
    assert_equal "$(weights pt-branches ip plain.pmu)" \
        "$(stepped_branches plain.steps | cut -d ' ' -f 1 | counted)"
    pmu-lbr --edges plain.data >out
    assert_equal "$(cell out count | sort -n)" "$(cut -d ' ' -f 3 edges | sort -n)"
    assert_equal "$(note out weighted)" 'by execution'
}

test_branches_agree_with_perf_one_by_one() {
    traces
    need perf
    local name
    for name in plain deferred threads; do
        # perf also lists where tracing stops and starts, with an address of 0.
        perf script -f -i "$name.data" --itrace=b -F hw:tid,ip,addr 2>err |
            awk '$2 != "0" && $4 != "0" { print $1, $2, $4 }' >perfs
        [[ -s perfs ]] || skip "perf does not decode Intel PT: $(head -n 1 err)"
        assert_equal "$(branches "$name.data")" "$(cut -d ' ' -f 2,3 perfs)"
        assert_equal "$(weights pt-branches tid,ip "$name.data")" "$(cut -d ' ' -f 1,2 perfs | counted)"
    done
}

test_threads_cpus_and_times() {
    traces
    assert_equal "$(weights pt-instructions tid,cpu,ip migrate-threads.data)" \
        "$(cut -d ' ' -f 2,3,5 migrate-threads.steps | counted)"
    assert_equal "$(weights pt-instructions tid,cpu migrate-threads.data | wc -l)" 4
    # Each sample's time lies within a stay of its thread on its CPU, give or take the switch.
    weights pt-instructions tid,cpu,timestamp migrate-threads.data >ours
    awk 'NR == FNR { ran[$2, $3, int($4 / 100)]; next }
        { for (i = -10; i <= 10; i++) if (($1, $2, int($3 / 100) + i) in ran) next; print }' \
        migrate-threads.steps ours >strays
    assert_equal "$(<strays)" ''
    (($(wc -l <ours) > 8)) || fail 'too few times'
    assert_equal "$(weights pt-instructions tid untimed.data)" "4100 $(wc -l <untimed.steps)"
}

test_time_counts_from_the_start_of_the_trace() {
    traces
    local name
    for name in plain migrate-threads; do
        pmu-cat -f tsv -F time,timestamp "$name.data" >out
        assert_near "$(awk 'NR == 2 { printf "%.0f", $2 - $1 * 1e9 }' out)" \
            "$(awk 'NR == 1 { print $4 }' "$name.steps")" 1
    done
    assert_equal "$(weights pt-instructions tid --time 0,1ms plain.data)" "4100 $(wc -l <plain.steps)"
}

test_the_event_that_carried_the_trace_cannot_be_picked() {
    traces
    assert_fails 2 "no event 'intel_pt//u'; it has pt-instructions" pmu-agg -e intel_pt//u plain.data
}

# Each instruction took one cycle.
test_cycles() {
    traces
    assert_equal "$(weights pt-cycles ip plain.data)" ''
    local name
    for name in cycles cycles-{deferred,midway,migrate}; do
        assert_equal "$name $(weights pt-cycles ip "$name.data")" \
            "$name $(cut -d ' ' -f 5 "$name.steps" | counted)"
    done
    # An overflow costs only the cycles since the packet before it.
    weights pt-cycles ip cycles-overflow.data >cycles
    weights pt-instructions ip cycles-overflow.data >instructions
    assert_equal "$(join cycles instructions | awk '$2 > $3')" ''
    assert_near "$(cut -d ' ' -f 2 cycles | total)" "$(wc -l <cycles-overflow.steps)" 100
    for name in cycles cycles-{deferred,midway,migrate,overflow}; do
        pmu-lbr --blocks -F timed,min,max,insns "$name.data" >out
        assert_equal "$(rows out | awk -F '\t' 'NR > 1 && $1 && ($2 != $4 || $3 != $4)')" ''
    done
    pmu-lbr --blocks -S compare cycles.data >out
    assert_equal "$(cell out timed) $(cell out ipc)" "$(cell out count) 1"
    pmu-lbr --blocks cycles.data >out 2>err
    assert_has err "$(note out 'ranges_untimed(zero)') of $(note out ranges) ranges carry no cycles"
}

test_reports_are_the_same_before_and_after_pmu_sym() {
    traces
    pmu-cat --strict cycles.data -o raw.pmu
    pmu-cat --strict --check raw.pmu >out
    pmu-cat --strict --info raw.pmu >out
    assert_equal "$(note out samples)" 0
    pmu-sym --embed all raw.pmu -o once.pmu 2>err
    pmu-sym --embed all once.pmu -o twice.pmu 2>err
    local file report
    for report in 'pmu-agg -s dso,sym' 'pmu-lbr --blocks' 'pmu-lbr --branches'; do
        $report cycles.data >direct
        for file in raw twice; do
            $report "$file.pmu" >out
            assert_same out direct
        done
    done
    pmu-agg -s dso --exe "$SHARED/traced" twice.pmu >out 2>err
    assert_equal "$(note out events)" pt-instructions,pt-cycles,pt-branches,pt-branch-stacks
    assert_equal "$(note out 'total(pt-instructions)')" "$(wc -l <cycles.steps)"
}

test_a_second_pass_decodes_what_the_first_could_not() {
    traces
    need readelf
    local id program=$SHARED/kept/traced
    id=$(readelf -n "$program" | awk '/Build ID/ { print $3 }')
    weights pt-instructions ip plain.data >whole
    rm "$SHARED/traced"
    pmu-sym --embed names sampled.data -o first.pmu 2>err
    run pmu-agg -s dso first.pmu
    assert_has err "$SHARED/traced (build id $id): the Intel PT trace is not decoded"
    (($(cell out pt-instructions dso="$(cell out dso | grep '^libc[.-]')") > 0)) || fail 'nothing of the C library'
    assert_equal "$(cell out pt-instructions dso=traced | total)" 0
    weights pt-instructions ip first.pmu >part

    pmu-sym --embed names first.pmu -o again.pmu 2>err
    assert_equal "$(weights pt-instructions ip again.pmu)" "$(<part)"
    pmu-sym --embed names --exe "$program" again.pmu -o second.pmu 2>err
    assert_equal "$(weights pt-instructions ip second.pmu)" "$(<whole)"
    assert_lacks table 'Intel PT'
    assert_lacks table trace_branches_skipped
    assert_equal "$(grep -c '^instructions' table)" $(($(wc -l <plain.steps) / 1000))
    assert_equal "$(weights pt-instructions ip --exe "$program" first.pmu)" "$(<whole)"

    # Nothing that the first pass had is given up.
    mkdir empty
    assert_equal "$(weights pt-instructions ip --exe "$program" --symfs empty first.pmu)" "$(<part)"
    assert_has err 'not decoded again, as that also takes'
    pmu-sym --embed names --symfs empty plain.data -o none.pmu 2>err
    assert_equal "$(weights pt-instructions ip none.pmu)" ''
    pmu-sym --embed names --exe "$program" none.pmu -o second.pmu 2>err
    assert_equal "$(weights pt-instructions ip second.pmu)" "$(<whole)"

    pmu-cat -e pt-branch-stacks first.pmu -o filtered.pmu 2>err
    assert_equal "$(weights pt-instructions ip --exe "$program" filtered.pmu)" ''
    assert_has err 'its samples have been filtered'
}

test_a_missing_kernel_costs_no_user_code() {
    traces
    assert_equal "$(weights pt-instructions ip kernel.data)" "$(cut -d ' ' -f 5 kernel.steps | counted)"
    assert_has err '[kernel.kallsyms] (build id 0123456789abcdef0123456789abcdef01234567)'
    assert_has err --vmlinux
    assert_equal "$(weights pt-branches ip kernel.data | cut -d ' ' -f 2 | total)" \
        $(($(stepped_branches kernel.steps | wc -l) + 3)) # the calls of getppid
    assert_equal "$(branches kernel.data | grep -v ffffffff81)" "$(stepped_branches kernel.steps)"
}

test_a_guest_is_not_taken_for_the_host() {
    traces
    assert_equal "$(weights pt-instructions ip kernel-guest.data)" \
        "$(cut -d ' ' -f 5 kernel-guest.steps | counted)"
    assert_has err 'not decoded where a virtual machine ran'
    assert_lacks table trace_garbled
}

test_a_thread_that_nothing_tells_is_not_guessed() {
    traces
    assert_equal "$(weights pt-instructions pid,ip clockless-threads.data)" \
        "$(awk '{ print 4100, $5 }' clockless-threads.steps | counted)"
    assert_has err 'does not always tell which thread ran'
    assert_equal "$(weights pt-instructions tid clockless-threads.data | grep -c '^410[01] ')" 0
}

test_garbled_trace_costs_only_its_own_stretch() {
    traces
    assert_equal "$(branches stray.data)" "$(grep -v '^3 ' stray.steps | stepped_branches)"
    assert_has err 'in 1 stretch'
    assert_equal "$(branches garble.data)" "$(grep -v '^3 ' garble.steps | stepped_branches)"
    assert_equal "$(weights pt-instructions ip garble.data)" \
        "$(grep -v '^3 ' garble.steps | cut -d ' ' -f 5 | counted)"
    pmu-sym --embed names garble.data 2>err | pmu-sym --embed names -o garble.pmu 2>err
    run pmu-lbr --edges --strict garble.pmu
    assert_status 3
    assert_has err 'of the Intel PT trace, in 1 stretch, are left out'
    assert_near "$(note out trace_bytes_skipped)" 550 30
    assert_equal "$(note out branches)" "$(grep -v '^3 ' garble.steps | stepped_branches | wc -l)"

    assert_equal "$(branches misdate.data)" "$(stepped_branches misdate.steps)"
    assert_has err 'timestamps of the Intel PT trace lie after its recording'
    assert_equal "$(weights pt-branch-stacks timestamp misdate.data | grep -vE '^1000[0-9]{6} ' || true)" ''
}

test_decoding_goes_on_after_lost_data() {
    traces
    branches lose.data >ours
    assert_has err 'has 1 gap where data was lost'
    stepped_branches lose.steps >all
    local lost=$(($(wc -l <all) - $(wc -l <ours))) before
    before=$(grep -E '^[123] ' lose.steps | stepped_branches | wc -l)
    ((lost > 0 && lost < $(grep -c '^3 .*[^-]$' lose.steps))) || fail "$lost branches are lost"
    assert_equal "$(<ours)" "$(sed "$((before - lost + 1)),${before}d" all)"

    assert_equal "$(branches overflow.data)" "$(<all)"
    assert_has err 'overflowed 1 time'
}

test_a_long_trace_is_counted_in_full() {
    traces
    pmu-sym --embed names repeat.data -o repeat.pmu 2>err
    pmu-sym --embed names repeat.pmu 2>err | pmu-agg -s comm >out 2>err
    assert_equal "$(cell out pt-instructions)" $((500 * $(wc -l <repeat.steps)))
    assert_equal "$(cell out pt-branches)" $((500 * $(stepped_branches repeat.steps | wc -l)))
}

test_a_build_without_libipt_names_it() {
    ! has_libipt || skip 'this build has libipt'
    simulate
    run pmu-sym plain.data -o plain.pmu
    assert_status 0
    assert_has err 'lacks libipt'
    pmu-cat --info plain.pmu >out
    assert_equal "$(cell out value key=AUXTRACE)" 1
}

test_exact_totals_get_no_sampling_interval() {
    traces
    pmu-ratio -M pt-instructions plain.data >ratio.tsv 2>err
    assert_equal "$(cell ratio.tsv value),$(cell ratio.tsv lo)" \
        "$(pmu-cat -f tsv -e pt-instructions -F period plain.data 2>err | grep '^[0-9]' | total),"
}

run_tests
