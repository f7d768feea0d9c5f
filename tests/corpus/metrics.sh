#!/usr/bin/env bash
# pmu-ratio on real logs, and against the vendors' own formulas.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

INTEL=$CORPUS/metrics/intel
ARM=$CORPUS/metrics/arm

test_expected_values() {
    local file options metric value tolerance count=0
    while IFS=$'\t' read -r file options metric value tolerance; do
        echo "$file $options $metric" >&2
        # shellcheck disable=SC2086
        pmu-ratio $options "$CORPUS/stat/$file" >out 2>err || fail "$(cat err)"
        assert_near "$(cell out value "metric=$metric")" "$value" "$tolerance"
        count=$((count + 1))
    done < <(tail -n +2 "$CORPUS/expected/metrics.tsv")
    ((count >= 37))
}

test_every_log_gives_a_report_in_every_format() {
    local file format
    for file in "$CORPUS"/stat/*; do
        for format in text tsv latex svg; do
            pmu-ratio -f "$format" "$file" >out 2>err || fail "$file: $(cat err)"
            [[ -s out ]]
        done
    done
}

test_hybrid_cores_are_never_crossed() {
    pmu-ratio -M ipc "$CORPUS/stat/human-hybrid-nan-metricgroup.txt" >out 2>err
    assert_near "$(cell out value pmu=cpu_core)" 0.709 0.001
    assert_near "$(cell out value pmu=cpu_atom)" 0.146 0.001
    pmu-ratio -M tma --model alderlake "$CORPUS/stat/tma-adl-hybrid-l2-raw.txt" >out 2>err
    assert_near "$(cell out value pmu=cpu_core metric=tma_fetch_latency)" 40.4 0.06
    assert_near "$(cell out value pmu=cpu_core metric=tma_core_bound)" 24.3 0.06
    assert_near "$(cell out value pmu=cpu_atom metric=tma_fetch_latency)" 27.7 0.06
    assert_near "$(cell out value pmu=cpu_atom metric=tma_branch_mispredicts)" 18.7 0.06
}

test_printed_metrics_stand_in() {
    pmu-ratio -M tma "$CORPUS/stat/human-default-topdownl1.txt" >out 2>err
    assert_equal "$(cell out value metric=tma_backend_bound)" 45.8
    assert_equal "$(cell out note metric=tma_backend_bound)" "as printed in the log"
}

test_neoverse_needs_its_model() {
    local log=$CORPUS/stat/tma-neoverse-n2-l1-raw.txt
    pmu-ratio -M tma "$log" >out 2>err
    assert_has out "give --model"
    pmu-ratio -M tma --model neoverse-n2 "$log" >out 2>err
    assert_near "$(cell out value metric=tma_frontend_bound)" 23.3 0.06
    assert_near "$(cell out value metric=tma_backend_bound)" 73.0 0.06
    assert_near "$(cell out value metric=tma_retiring)" 4.4 0.06
}

# random_counts EVENT...: a table of 50 runs. Related events are of plausible sizes.
random_counts() {
    printf '%s\n' "$@" | awk '
        BEGIN { srand(1) }
        !seen[$0]++ { events[++count] = $0 }
        END {
            print "run\tevent\tvalue"
            for (run = 1; run <= 50; run++) {
                for (i = 1; i <= count; i++) {
                    size = events[i] ~ /SLOTS:|^slots/ ? 5e9 : events[i] ~ /^CPU_C|^cycles/ ? 1e9 : 3e8
                    printf "%d\t%s\t%.0f\n", run, events[i], size * (0.5 + rand())
                }
            }
        }'
}

intel_events() {
    jq -r '[.Metrics[].Events[].Name] | unique[]' "$1"
}

# Every formula not only parses, but finds all its events and constants. A few divide by a part of
# the tree that random counts make 0.
test_every_vendor_formula_loads() {
    need jq
    local file events
    for file in "$INTEL"/*_metrics.json; do
        mapfile -t events < <(intel_events "$file")
        random_counts "${events[@]}" elapsed >counts.tsv
        jq -r '.Metrics[].MetricName' "$file" | sort -u >names
        pmu-ratio --metric-file "$file" -M "$(paste -s -d , names)" --set HYPERTHREADING_ON=1 \
            --set SYSTEM_TSC_FREQ=2e9 --set SOCKET_COUNT=2 --set CHAS_PER_SOCKET=40 \
            --set num_cpus=64 --from table counts.tsv >out
        cell out value >values
        cell out note value= | grep -v "a divisor is zero" >lacking || true
        [[ ! -s lacking ]] || fail "$file: $(cat lacking)"
        (($(wc -l <values) >= $(wc -l <names)))
    done
    for file in "$INTEL"/*_perf.json; do
        pmu-ratio --metric-file "$file" --list >out
        assert_equal "$(jq -r '.[].MetricName' "$file" | grep -vxFf <(cell out metric) || true)" ""
    done
    for file in "$ARM"/*.json; do
        mapfile -t events < <(jq -r '.events | keys[]' "$file")
        random_counts "${events[@]}" >counts.tsv
        pmu-ratio --metric-file "$file" -M "$(jq -r '.metrics | keys | join(",")' "$file")" --from table counts.tsv >out
        assert_equal "$(cell out value | grep -c .)" "$(jq '.metrics | length' "$file")"
    done
    for file in "$INTEL"/*_core.json "$INTEL"/*_fp_arith_inst.json; do
        pmu-ratio --metric-file "$file" --list >out
    done
}

# compare_trees COUNT FILE OPTION...: COUNT nodes of ours equal the file's in each of 50 runs.
compare_trees() {
    pmu-ratio -s run -M tma "${@:3}" --from table counts.tsv >ours
    pmu-ratio -s run -M tma --metric-file "$2" "${@:3}" --from table counts.tsv >theirs
    sed -i s/tma_l3_miss_bound/tma_dram_bound/ theirs
    assert_equal "$(awk -F '\t' '
        FNR == 1 || /^#/ || $3 == "" { next }
        NR == FNR { theirs[$1, $2] = $3; next }
        ($1, $2) in theirs && (theirs[$1, $2] - $3) ^ 2 < 1e-18 { agreed++; next }
        { print "run " $1 ", " $2 ": " $3 " against " theirs[$1, $2] }
        END { print agreed / 50 }' theirs ours)" "$1"
}

test_intel_formulas_agree_with_the_vendor() {
    need jq
    local pair events smt
    for pair in skylake:37 icelakex:37 sapphirerapids:40; do
        mapfile -t events < <(intel_events "$INTEL/${pair%:*}_metrics.json")
        random_counts "${events[@]}" >counts.tsv
        for smt in 0 1; do
            compare_trees "${pair#*:}" "$INTEL/${pair%:*}_metrics.json" --model "${pair%:*}" \
                --set smt_on=$smt
        done
    done
}

test_neoverse_formulas_agree_with_the_vendor() {
    local model
    random_counts CPU_CYCLES BR_MIS_PRED OP_RETIRED OP_SPEC STALL_SLOT{,_BACKEND,_FRONTEND} >counts.tsv
    for model in neoverse-n2 neoverse-n2-r0p3 neoverse-v1; do
        compare_trees 4 "$ARM/$model.json" --model $model
    done
}

# Each event of Intel's list that we know by name, counted under Intel's code, is that event.
test_event_codes_agree_with_the_vendor() {
    need jq
    local model name code matched
    for model in skylake sapphirerapids; do
        matched=0
        jq -r '.Events[] | select(.EventCode != "0x00") | [.EventName,
                "cpu/event=\(.EventCode),umask=\(.UMask),cmask=\(.CounterMask),inv=\(.Invert)," +
                "edge=\(.EdgeDetect),any=\(.AnyThread // 0),config1=\(.MSRValue)/"] | @tsv' \
            "$INTEL/${model}_core.json" |
            grep -Fwf <(awk '$1 == "event" { print $2 }' "$ROOT/formats/metrics/events.metrics") >known
        while IFS=$'\t' read -r name code; do
            printf 'event\tvalue\n%s\t7\n' "$code" >counts.tsv
            pmu-ratio --model $model -M "$name" --from table counts.tsv >out || fail "$model: $name is not $code"
            matched=$((matched + 1))
        done <known
        ((matched >= 40)) || fail "$model: $matched"
    done
}

run_tests
