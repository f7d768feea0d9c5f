#!/usr/bin/env bash
# Logs that hold only metrics: perf stat --metric-only and --topdown, and toplev.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

# reads_as FIELDS EXPECTED: the log on standard input gives these rows, without a warning.
reads_as() {
    pmu-cat --strict -f tsv -F "$1" >table
    assert_equal "$(sed '1d; /^#/d' table | tr '\t' : | paste -s -d ' ')" "$2"
}

# cells TEXT...: a line of text as perf 6 pads it.
cells() {
    printf '%20s ' "$@"
    echo
}

header() {
    printf '\n Performance counter stats for %s:\n\n' "'./app'"
}

NAMES=('%  tma_retiring' '%  tma_backend_bound' 'MB/s  memory_bandwidth_read')

test_text_in_each_mode() {
    { header && cells "${NAMES[@]}" && cells 30.1 40.0 12.5 && echo '0.5 seconds time elapsed'; } >log
    local all='tma_retiring:30.1:% tma_backend_bound:40:% memory_bandwidth_read:12.5:MB/s'
    reads_as event,value,unit "$all" <log
    sed '/stats for/d; /seconds/d' log | reads_as event,value,unit "$all"
    sed '/\.1/s/\./,/g; s/$/\r/; s/^/> /' log | reads_as event,value,unit "$all"
    { header && cells "${NAMES[0]}" && printf '%-8s%20s \n' CPU0 1.5 CPU1 2.5; } |
        reads_as cpu,value '0:1.5 1:2.5'
    { header && cells "${NAMES[0]}" && printf 'S0   2  %-16s%20s \n' web 1.5 /db 2.5; } |
        reads_as cpu,value 'S0 web:1.5 S0 /db:2.5'
    printf '%s\n' "#  time core  ctrs $(cells "${NAMES[0]}")" "1.000000000 S0-D0-C1  2 $(cells 1.5)" \
        'step 3' 42x "2.000000000 S0-D0-C1  2 $(cells 2.5)" >log
    reads_as time,cpu,value '1:S0-D0-C1:1.5 2:S0-D0-C1:2.5' <log
}

test_names_of_several_words() {
    {
        header
        cells GHz 'insn per cycle' 'stalled cycles per insn' 'branch-misses of all branches' \
            'L1-dcache-load-misses of all L1-dcache accesses' 'bad speculation' \
            'instructions  insn_per_cycle' IPC
        cells 1.5 2.5 3.5 4.5% 5.5% 6.5% 7.5 8.5
    } | reads_as event,value "GHz:1.5 insn per cycle:2.5 stalled cycles per insn:3.5 $(
    )branch-misses of all branches:4.5 L1-dcache-load-misses of all L1-dcache accesses:5.5 $(
    )bad speculation:6.5 insn_per_cycle:7.5 IPC:8.5"
}

# blanks EXPECTED CELL...: in text of perf 6 and 7, and in CSV.
blanks() {
    local names=('%  tma_a' '%  tma_b' '%  tma_c' '%  tma_d')
    { header && cells "${names[@]}" && cells "${@:2}"; } | reads_as value "$1"
    { header && cells "${names[@]}" && printf '%20s' "${@:2}" && echo; } | reads_as value "$1"
    printf '%s\n' "$(printf '%s,' "${names[@]}")" "$(printf '%s,' "${@:2}")" | reads_as value "$1"
}

test_blank_cells_are_missing_and_shift_nothing() {
    blanks '1.5 2.5  ' 1.5 2.5 '' ''
    blanks '1.5 2.5  ' 1.5 2.5 '' '' '' '' ''
    blanks '  3.5 4.5' '' '' '' '' '' 3.5 4.5
    blanks '1.5  3.5 ' 1.5 '' 3.5 ''
    blanks '1.5 2.5 3.5 4.5' 1.5 '' 2.5 3.5 '' 4.5
    local row
    for row in '1.5,,2.5,,,3.5,' '1.5,2.5,' '1.5,2.5,3.5,4.5,5.5,'; do
        printf '%s\n' '%  tma_a,%  tma_b,%  tma_c,%  tma_d,' "$row" >log
        assert_fails 1 'cannot be matched with the names' pmu-cat -f tsv log
    done
    { header && cells "${NAMES[@]}" && echo '1.5 2.5'; } >log
    assert_fails 1 'line 5: ' pmu-cat -f tsv log
}

test_csv_in_each_mode() {
    local heading
    for heading in ' time,socket,cpusGHz;insn per cycle;' 'time,socket,cpus,GHz;insn per cycle;' \
        'time;node;GHz;insn per cycle;' '"time";"socket";"ctrs";"GHz";"insn per cycle"'; do
        printf '%s\n' "$heading" '1.000000000;S0;2;3.5;1.25;' 'summary;S0;2;3.5;1.25;' |
            reads_as time,cpu,event,value '1:S0:GHz:3.5 1:S0:insn per cycle:1.25'
    done
    printf 'cpu,retiring,frontend bound,\nCPU0,%s,2.5,\n' 1.5 3.5 |
        reads_as run,cpu,value,unit '1:0:1.5:% 1:0:2.5:% 2:0:3.5:% 2:0:2.5:%'
    printf '%s\n' '"%  tma_a","%  tma_b","%  tma_c",""' '"","1.5","",""' | reads_as value ' 1.5 '
    printf '%s\n' 'GHz,insn per cycle,' '3,1,' >log
    assert_fails 1 'decimal comma' pmu-cat -f tsv log
    printf '%s\n' 'size,tma_retiring' '100,1.5' | pmu-cat --info -f tsv >out
    assert_equal "$(awk -F '\t' '$3 == "source" { print $4 }' out)" table
}

test_json_in_each_mode() {
    echo '{"%  tma_retiring" : "12.5", "%  tma_core_bound" : "none"}' |
        reads_as event,value,unit 'tma_retiring:12.5:% tma_core_bound::%'
    printf '{"interval" : %s.000000000, "socket" : "S1", "counters" : 4, %s}\n' \
        1 '"GB/s  dram" : "2.5"' 2 '"metric-value" : "none"' 3 '"GB/s  dram" : "3.5"' |
        reads_as time,cpu,event,value,unit '1:S1:dram:2.5:GB/s 3:S1:dram:3.5:GB/s'
    printf '%s\n' '{  "unit" : "CPUs utilized", "unit" : "GHz", "unit" : "/sec", "unit" : "insn per cycle"}' \
        '{"interval" : 1.000000000}{"cpu" : "3", {"metric-value" : "2.5"}{"metric-value" : "0.75"}' >log
    reads_as time,cpu,event,value '1:3:GHz:2.5 1:3:insn per cycle:0.75' <log
    sed 1d log >unnamed
    assert_fails 1 'have no names' pmu-cat -f tsv unnamed
}

test_each_core_type_keeps_its_own_metrics() {
    local names=('%  tma_retiring' '%  tma_backend_bound' '%  tma_backend_bound' '%  tma_retiring') file
    { header && cells "${names[@]}" && cells 10.0 70.0 55.0 25.0; } >text
    printf '%s\n' "$(printf '%s,' "${names[@]}")" 10.0,70.0,55.0,25.0, >csv
    printf '{"%s" : "10.0", "%s" : "70.0", "%s" : "55.0", "%s" : "25.0"}\n' "${names[@]}" >json
    for file in text csv json; do
        pmu-ratio -M tma_backend_bound "$file" >out
        assert_equal "$(cell out value | xargs)" '70 55'
    done
    { header && cells "${names[@]}" && printf 'CPU9   ' && cells 55.0 25.0; } >log
    assert_fails 1 'cannot be matched' pmu-ratio log
}

test_toplev_text() {
    cp "$TESTDATA/seeds/toplev/text.txt" log
    local all='S0-C0:Frontend_Bound:10.5:%:25 S0-C0:Backend_Bound:60:%:25 S0-C0:Memory_Bound:45.5:%:25'
    all+=' S0-C0-T0:L1_Bound:30.1:%:50 S0-C0-T0:IPC:0.75::50 S0-C0-T0:Instructions:12345678::'
    all+=' S0-C0-T0:MUX:25:%: S0:Package Energy:1200.5:Joules:'
    reads_as cpu,event,value,unit,running_pct "$all" <log
    sed 's/^/> /; s/$/\r/; s/Backend_Bound.Memory_Bound.L1/...L1/' log |
        reads_as cpu,event,value,unit,running_pct "$all"
    pmu-ratio -M tma log >out 2>err
    assert_equal "$(cell out value metric=tma_memory_bound)" 45.5
    pmu-ratio log >out 2>err
    assert_equal "$(cell out value metric=tma_backend_bound)" 60
    printf '%s\n' 'S1-C2-T1BE/Mem  Backend_Bound.Memory_Bound:  53.06 % [  5.50%]' \
        'atom FE      Frontend_Bound:   35.21% <==' 'BAD  Bad_Speculation:  1.5 +-  0.2 % Slots below' |
        reads_as cpu,event,value,unit \
            'S1-C2-T1:Memory_Bound:53.06:% :cpu_atom/Frontend_Bound/:35.21:% :Bad_Speculation:1.5:%'
    printf 'RET  Retiring  %% Slots  %s\n' 1.5 2.5 | reads_as run,value '1:1.5 2:2.5'
}

test_toplev_csv() {
    cp "$TESTDATA/seeds/toplev/intervals.csv" log
    local all='1.0001:S0-C1:20 1.0001:8:40 2.0002:S0-C1:30 2.0002:8:60 2.0002:8:1.5'
    reads_as time,cpu,value "$all" <log
    assert_equal "$(note table summary_rows)" 1
    sed '1d; s/,/;/g; /^#/!s/\./,/g' log | reads_as time,cpu,value "$all"
    pmu-ratio -s Area -M tma_retiring log >out 2>err
    assert_near "$(cell out value pmu=cpu_atom)" 50 0.001
    sed '2s/20.0//' log | reads_as time,cpu,value "${all/:20/:}"
    printf '%s\n' 'Retiring,20.0,% Slots,,,0.0,100.0,,' 'IPC,1.5,Metric,,,0.0,100.0,,' |
        reads_as event,value 'Retiring:20 IPC:1.5'
}

test_toplev_is_not_misread_in_silence() {
    printf '%s.000000000 %s  %% Slots  50.0\n' 1 'RET  Retiring' 1 'FE  Frontend_Bound' 2 'RET  Retiring' >log
    assert_fails 3 'run it with -v' pmu-cat --strict -f tsv log
    sed '/Memory_Bound  /s/45.5/4x.5/' "$TESTDATA/seeds/toplev/text.txt" >log
    assert_fails 1 'line 4: ' pmu-cat -f tsv log
    printf '%s\n' '# 5.1 on Some CPU [skl]' 'FE   Frontend_Bound   10.5*   20.5?  % Slots' >log
    assert_fails 1 --columns pmu-cat -f tsv log
    printf '%s\n' '# 5.1 on Some CPU [skl]' 'Area,Node,C0,C1,Description' 'FE,Frontend_Bound,0.1,0.2,' >log
    assert_fails 1 --columns pmu-cat -f tsv log
    { header && echo '  5   cycles' && cat "$TESTDATA/seeds/toplev/intervals.csv"; } >log
    assert_fails 3 "of the kind 'toplev'" pmu-cat --strict -f tsv log
}

run_tests
