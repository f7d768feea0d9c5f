#!/usr/bin/env bash
# pmu-cat --redact. Whatever must not come out is planted with the word SECRET in it.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/symbols.sh
source "$ROOT/tests/support/symbols.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"
# shellcheck source=tests/support/redaction.sh
source "$ROOT/tests/support/redaction.sh"

assert_clean() {
    ! grep -aoE '[[:print:]]{0,30}(SECRET|ffff[0-9a-f]{12})[[:print:]]{0,30}' "$1" ||
        fail "$1 holds that"
}

# redact ARGUMENT...: into r.pmu. No format holds a secret, and a second pass changes no byte.
redact() {
    local format
    for format in text tsv csv json md latex script brstack pprof; do
        run pmu-cat --redact -f "$format" "$@"
        grep -qE 'there are no samples|branch stack|needs addresses' err || assert_status 0
        gzip -dcf out >"out.$format"
        assert_clean "out.$format"
    done
    pmu-cat --redact --info "$@" >info 2>err
    assert_clean info
    pmu-cat --redact -u "$@" -o r.pmu 2>said || fail "$(cat said)"
    assert_clean r.pmu
    ! kernel_addresses r.pmu || fail "r.pmu holds that"
    pmu-cat --redact -u r.pmu -o again.pmu 2>err
    assert_same r.pmu again.pmu
    pmu-cat --redact -u <again.pmu 2>err | assert_same - r.pmu
    assert_lacks err 'left out'
}

# The rows of a report in any order, without stand-ins' numbers.
report() {
    "$@" 2>err | sed -E '/^#/d; s/(dir|cmd|host)-[0-9a-f]{6}/\1/g' | sort
}

# assert_unchanged FILE COMMAND...: r.pmu gives the same rows.
assert_unchanged() {
    report "${@:2}" "$1" >before
    (($(wc -l <before) > 1)) || fail "${*:2} gives no rows"
    report "${@:2}" r.pmu | assert_same - before
}

app_in_secret_folder() {
    mkdir SECRET
    cp "$PROGRAMS"/sym/{work,twin}.c SECRET
    echo '// SECRET source' >>SECRET/work.c
    cc -O1 -g -Wl,--build-id "$PWD"/SECRET/{work,twin}.c -o SECRET/app
    {
        echo 'host SECRET-host' && echo 'release 6.1.0-SECRET' && maps SECRET/app
        echo "sample $(addresses SECRET/app main 4) $(addresses SECRET/app _start 9)"
    } | sym-recording SECRET/perf.data
}

test_a_recording_is_named_before_it_loses_its_paths() {
    app_in_secret_folder
    local view views=('--children' '-s sym,srcline,inline_chain,addr' '--annotate')
    for view in "${!views[@]}"; do
        # shellcheck disable=SC2086 # a view is several words
        report pmu-agg ${views[view]} SECRET/perf.data >"before$view"
    done
    assert_has before1 work.c:
    redact SECRET/perf.data
    rm -r SECRET
    for view in "${!views[@]}"; do
        # shellcheck disable=SC2086
        report pmu-agg ${views[view]} r.pmu | assert_same - "before$view"
    done
    assert_equal "$(cell info value key=os_release)" 6.1.0
}

test_an_archive_loses_source_history_and_replaced_tags() {
    app_in_secret_folder
    pmu-cat --tag v=SECRET --tag cmd='app --password SECRET' SECRET/perf.data |
        pmu-cat --tag v=new --tag input=/home/SECRET/in.txt --tag data=SECRET/big.bin |
        pmu-sym -q -u --embed all --debug-dir "$PWD/SECRET" -o SECRET.pmu
    assert_has SECRET.pmu 'SECRET source'
    redact --where 'v=new' --debug-dir "$PWD/SECRET" SECRET.pmu
    assert_equal "$(cell info value key=v) $(cell info value key=input)" 'new in.txt'
    assert_equal "$(cell info value section=history)" --redact
    assert_equal "$(cell info value 'key=redacted(history)')" 3
    assert_equal "$(cell info value 'key=redacted(source_files)')" 1
    assert_has said 'source_files 1'
}

test_an_archive_gains_no_code() {
    app_in_secret_folder
    pmu-sym -q --embed names SECRET/perf.data -o names.pmu
    redact --debug-dir . names.pmu
    assert_equal "$(second-reader rows <r.pmu | grep -cE '^(CODE|SCOP)')" 0
}

test_stacks_are_unwound_before_they_go() {
    need_x86
    cc -O1 -fomit-frame-pointer -fno-stack-protector -nostdlib -static -Wl,--build-id \
        "$PROGRAMS/sym/snapshot.c" -o app
    { ./app && printf 'SECRET!!'; } >dump
    { echo "kind dump" && maps app && echo "dump $(addresses app snapshot) dump"; } |
        sym-recording perf.data
    pmu-cat -u perf.data -o raw.pmu
    assert_has raw.pmu SECRET
    redact raw.pmu
    rm app
    assert_equal "$(listed callers r.pmu)" "third;second;first;begin;_start"
    # Without the file, the dump cannot be unwound, and goes all the same.
    redact raw.pmu
    assert_equal "$(cell info value 'key=redacted(stack)')" 1
    assert_equal "$(pmu-agg --children r.pmu 2>err | note /dev/stdin truncated_chains)" 1
    pmu-sym -q -u raw.pmu -o waiting.pmu 2>err
    assert_has waiting.pmu SECRET
    redact waiting.pmu
    assert_equal "$(pmu-agg --children r.pmu 2>err | note /dev/stdin truncated_chains)" 1
}

test_only_listed_fields_are_kept() {
    make-perf-data every-field >perf.data
    local gone=uregs,iregs,raw,phys_addr,cgroup kept=time,cpu,tid,period,data_src,latency,transaction
    pmu-cat -f csv -F "$gone" perf.data 2>err | sed -n 2p | grep -qE '^([^,]+,){4}[^,]+$'
    redact perf.data
    assert_equal "$(pmu-cat -f csv -F "$gone" r.pmu 2>err | sed 1d | sort -u)" ,,,,
    assert_unchanged perf.data pmu-cat -f tsv -F "$kept"
    assert_equal "$(second-reader rows <r.pmu | grep -cE '^RECS|\b(stack|raw|read|aux|id)=')" 0
}

test_nothing_is_left_of_processes_without_samples() {
    profile 'fact something_new SECRET' 'code libSECRET.so`SECRET_f 534543524554c3' \
        'line libSECRET.so`SECRET_f 7 SECRET.c 3' 'code lib.so`SECRET_g 534543524554c3' \
        'code lib.so`g 90c3' 'main;lib.so`g comm=app pid=1 n=3' \
        'SECRET_main;libSECRET.so`SECRET_f comm=SECRET pid=2 tid=2' \
        'SECRET_main;lib.so`SECRET_g comm=SECRET pid=2 tid=2'
    redact --comm app p.pmu
    assert_equal "$(agg -F comm,sym,samples r.pmu)" 'app g 3'
    assert_equal "$(note table filtered_out)" 2
    assert_equal "$(second-reader rows <r.pmu | grep -cE '^(THRD|CODE)')" 2
    pmu-cat --comm app p.pmu -o filtered.pmu
    redact filtered.pmu
}

test_namesakes_stay_apart() {
    local part
    for part in a b; do
        mkdir "SECRET_$part"
        echo "extern volatile int cell; static __attribute__((noinline)) void work(void) { cell += '$part'; }
            void call_$part(void) { work(); }" >"SECRET_$part/util.c"
    done
    echo 'volatile int cell; int main(void) { return 0; }' >main.c
    cc -O1 -g -Wl,--build-id SECRET_{a,b}/util.c main.c -o app
    { maps app && samples app work && samples app work | head -n 1; } | sym-recording perf.data
    redact perf.data perf.data
    assert_equal "$(report pmu-agg -s sym -F sym,samples r.pmu | paste -sd '|')" \
        $'sym\tsamples(cycles)|work (dir/util.c)\t2|work (dir/util.c)\t4'
    assert_equal "$(report pmu-agg -s srcpath -F samples r.pmu | paste -sd ' ')" '2 4 samples(cycles)'
    # The same in a partial result, whose notes tell namesakes apart.
    pmu-agg -s sym,srcpath perf.data -o partial.pmu
    redact partial.pmu
    assert_equal "$(agg -s sym -F samples r.pmu r.pmu)" '4|2'
}

test_names_with_paths() {
    cat >stacks.folded <<'END'
main;JS:*run /home/SECRET/one/index.js:3:1 4
main;JS:*run /home/SECRET/two/index.js:3:1 2
main;py::go:/srv/SECRET dir/x.py;net/http.Serve;operator/ 1
END
    redact stacks.folded
    assert_equal "$(report pmu-agg -f folded r.pmu)" 'main;JS:run dir/index.js:3:1 2
main;JS:run index.js:3:1 4
main;py::go:x.py;net/http.Serve;operator/ 1'
}

kernel_recording() {
    printf '%s\n' 'ffffffff9a000000 T _text' 'ffffffff9a000100 T first' 'ffffffff9a000200 T second' \
        'ffffffff9a000300 T _etext' >kallsyms
    sym-recording perf.data <<END
${1:-}
map ffffffff9a000000 1000000 ffffffff9a000000 [kernel.kallsyms]_text
map ffffffffc0123000 4000 0 /lib/SECRET/nat.ko
sample ffffffff9a000110 ffffffff9a000120 ffffffff9a000104 ffffffff9a000210 ffffffff9a000108
sample ffffffff9a000210 ffffffffc0123450 ffffffff9a000204 ffffffff9a000120 ffffffffc0123400
sample ffffffffc0123450 ffff888012345678
sample ffffffffa0777010 ffffffffa0777020 ffffffffa0777000
END
}

test_kernel_addresses_move() {
    local kind
    for kind in '' 'kind data' 'kind branches'; do
        kernel_recording "$kind"
        pmu-sym -q --kallsyms kallsyms perf.data -o named.pmu 2>err
        kernel_addresses named.pmu >/dev/null
        redact --kallsyms kallsyms perf.data
        assert_unchanged named.pmu pmu-agg -s dso -F dso,samples
        assert_equal "$(agg -S first,second -s sym -F sym,samples r.pmu)" 'first 1|second 1'
    done
    assert_unchanged named.pmu pmu-lbr --blocks -S first,second -F sym,count,cycles
    # Another boot gives the same addresses, so they tell nothing of either.
    pmu-cat -f tsv -F ip,brstack r.pmu 2>err | grep -v '^#' >one
    declare -f kernel_recording | sed 's/ffffffff9a/ffffffff84/g; s/c0123/c0456/g' >other.sh
    # shellcheck disable=SC1091
    source other.sh
    kernel_recording 'kind branches'
    pmu-cat --redact -f tsv -F ip,brstack perf.data 2>err | grep -v '^#' | assert_same - one
}

test_addresses_in_dumps_and_in_broken_chains() {
    cat >dump.txt <<'END'
app 7 1.000000: 1 mem:0xffffffff9a000400:w: SECRET payload
	ffffffff9a000110 first+0x10 ([kernel.kallsyms])
	ffffffffc0123450 [unknown] ([unknown])
	            1130 main+0x10 (/home/SECRET/app)
	2121544552434553 [unknown] ([unknown])

END
    redact dump.txt
    assert_lacks out.script 2121544552434553
    assert_has out.script 'first+0x10 ([kernel.kallsyms])'
    assert_has out.script '1130 main+0x10 (app)'
    printf 'app 7 1.000000: 1 cycles: c0123456 [unknown] ([unknown])\n' >small.txt
    redact small.txt
    assert_lacks out.script c0123456
}

test_partial_results_of_pmu_lbr() {
    pmu-cat --tag cmd='app SECRET' "$TESTDATA/demo/lbr-simulated.pmu" | pmu-lbr --by cmd -o partial.pmu 2>err
    local file view
    for file in "$TESTDATA/demo/lbr-simulated.pmu" partial.pmu; do
        redact "$file"
        for view in --edges --blocks --loops --branches --basic-blocks --hist; do
            assert_unchanged "$file" pmu-lbr "$view"
        done
    done
    kernel_recording 'kind branches'
    pmu-lbr --edges perf.data -o partial.pmu 2>err
    redact partial.pmu
    assert_unchanged partial.pmu pmu-lbr --edges -F count,dso,to_dso
}

test_tables_keep_their_runs_and_lose_their_warnings() {
    profile 'run cmd=SECRET1 host=SECRET' 'fact elapsed 1' 'f n=2' 'run cmd=SECRET2 host=SECRET' \
        'fact elapsed 2' 'f n=5'
    pmu-agg -s cmd,host,sym p.pmu | sed '$i# warning: cannot read /SECRET\n# remark: SECRET' >partial.tsv
    redact partial.tsv
    assert_unchanged partial.tsv pmu-ratio -s cmd -m 'rate=cycles/elapsed' -F metric,value
    assert_fails 3 'there were warnings' pmu-agg --strict r.pmu
    pmu-cat --info p.pmu >info.tsv
    assert_fails 1 "of the kind 'info'" pmu-cat --redact -f tsv info.tsv
    printf 'time,raw,period\n1,5345ab,1\n' >samples.csv
    assert_fails 1 "the column 'raw'" pmu-cat --redact -f tsv samples.csv
}

test_counts_keep_their_figures() {
    mkdir SECRET_a SECRET_b
    sed "s/stats for '.*'/stats for '.\/app SECRET'/" "$TESTDATA/demo/naive.txt" >SECRET_a/log.txt
    cp "$TESTDATA/demo/interchanged.txt" SECRET_b/log.txt
    assert_has SECRET_a/log.txt SECRET
    pmu-cat SECRET_{a,b}/log.txt -o both.pmu
    redact SECRET_{a,b}/log.txt
    assert_unchanged both.pmu pmu-ratio -s run
    assert_equal "$(pmu-ratio -s file -F metric,value <r.pmu | grep -v '^#' | sort)" \
        "$(pmu-ratio -s file -F metric,value <both.pmu | grep -v '^#' | sort)"
}

test_cgroups_still_lie_within_their_parents() {
    printf '%s,,cycles,%s,1000,100.00,,\n' 30 SECRET/web 10 SECRET/web/db >log.csv
    redact log.csv
    assert_unchanged log.csv pmu-ratio
    pmu-cat --redact log.csv 2>err | pmu-ratio >out
    assert_equal "$(cell out value)" 30
}

test_failures_and_damage_name_nothing_in_the_output() {
    mkdir SECRET
    profile 'f n=3'
    head -c -20 p.pmu >SECRET/cut.pmu
    run pmu-cat --redact -u p.pmu SECRET/cut.pmu
    assert_status 1
    assert_has err SECRET/cut.pmu
    assert_clean out
    mv out failed.pmu
    assert_fails 1 'could not be redacted' pmu-cat --check failed.pmu
    redact --salvage SECRET/cut.pmu
    assert_has <(pmu-cat --check r.pmu 2>err) salvaged:
}

test_a_hardware_trace_is_decoded_before_it_goes() {
    spe-sim spe.data >planted
    redact spe.data
    assert_unchanged spe.data pmu-agg -s tid,mem
    assert_equal "$(second-reader rows <r.pmu | grep -c '^RECS')" 0
}

run_tests
