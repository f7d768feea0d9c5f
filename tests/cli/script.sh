#!/bin/bash
# Reading perf script's text and folded stacks.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"

# rows COLUMNS ARGUMENT...: a line for each sample, with | between the columns.
rows() {
    pmu-cat -f tsv -F "$@" | awk 'NR > 1 && !/^#/' | tr '\t' '|'
}

total_of() {
    pmu-cat --info -f tsv "${@:2}" >info.tsv
    note info.tsv "$1"
}

frame() {
    printf '\t%16s %s\n' "$1" "$2"
}

chains() {
    echo 'my app  1234 [002]   100.000100:       5000 cycles:u: '
    frame 1150 'step+0x10 (inlined)'
    frame 1150 'solve+0x10 (/opt/my app)'
    frame 11f8 'main+0x28 (/opt/my app)'
    echo
    echo 'cc1    77 [000]   100.000300:       7000 cycles:u: '
    frame 2000 'f(int, void (*)(int))+0x0 (/lib/a.so (deleted))'
    frame 7f00 '[unknown] ([unknown])'
    echo
}

stacks() {
    echo ' 5595 PERF_RECORD_MMAP2 5595/5595: [0x7f0000002000(0x1000) @ 0x1000 fe:00 12 34]: r-xp /opt/app'
    echo ' 5595      7f0000002210 0x7f0000002130/0x7f0000002200/P/-/-/7/  0x7f0000002058/0x7f0000002100/M/-/-/40/ '
    echo ' 5595      7f0000002110'
    echo ' 5595      7f0000002110 0x7f0000002058/0x7f0000002100/P/-/-/9/  0x0/0x0/-/-/-/0/ '
}

test_default_fields_with_awkward_names() {
    {
        printf '%16s %5d %12s: %10d cpu-clock:u:  %16s %s\n' \
            'a b 12' 10726 1330.859674 250000 560b14a 'f+0x11 (/tmp/a b 12)' \
            'tmux: server' 8 1330.859675 250001 401000 'operator()(int) const+0x0 (/bin/tmux)' \
            '#worker' 9 1330.859676 250002 401000 'add+0x1 (/bin/w)'
    } >in
    assert_equal "$(rows comm,tid,event,period,dso,sym in)" \
        'a b 12|10726|cpu-clock:u|250000|a b 12|f
tmux: server|8|cpu-clock:u|250001|tmux|operator()(int) const
\#worker|9|cpu-clock:u|250002|w|add'
}

test_chains_are_written_back_unchanged() {
    chains >in
    assert_equal "$(rows comm,tid,cpu,period,sym in)" 'my app|1234|2|5000|solve
cc1|77|0|7000|f(int, void (*)(int))'
    pmu-cat -f script in >direct
    assert_same direct in
    pmu-cat in | pmu-cat -f script >stored
    assert_same stored in
}

test_files_as_people_keep_them() {
    local kind change
    for kind in chains stacks; do
        "$kind" >clean
        pmu-cat -f tsv -F comm,tid,period,dso,addr,callers,brstack <clean | grep -v '^#' >expected
        # shellcheck disable=SC2016
        for change in 's/$/\r/' 's/^/    /' 's/^/\t/' 's/\t/    /' 's/^[ \t]*//' 's/ *$//' \
            's/  /\xc2\xa0 /g' 's/ /\xc2\xa0/g' \
            '1s/^/\xef\xbb\xbf/' '1i $ perf script' '1i me@box:~$ sudo perf script -i run2.data' \
            '1i [ perf record: Captured and wrote 0.1 MB perf.data (2 samples) ]'; do
            sed -e "$change" clean | pmu-cat -f tsv -F comm,tid,period,dso,addr,callers,brstack |
                grep -v '^#' >actual
            cmp -s actual expected || fail "$kind, $change: $(diff actual expected)"
        done
        printf %s "$(cat clean)" | pmu-cat -f tsv -F comm,tid,period,dso,addr,callers,brstack |
            grep -v '^#' >actual
        assert_same actual expected
    done
}

test_mappings_give_file_offsets() {
    stacks >in
    assert_equal "$(rows pid,dso,addr,branches in)" '5595|app|0x1210|2
5595|app|0x1110|0
5595|app|0x1110|2'
    assert_equal "$(total_of branches in)" 3
}

test_forks_and_execs_change_the_mappings() {
    cat >in <<'END'
a 1 1.000000: PERF_RECORD_MMAP2 1/1: [0x400000(0x1000) @ 0 fe:00 1 1]: r-xp /bin/a
a 1 1.100000: PERF_RECORD_FORK(2:2):(1:1)
a 1 1.150000: PERF_RECORD_FORK(1:3):(1:1)
a 2 1.200000: cycles: 400010
b 2 1.300000: PERF_RECORD_COMM exec: b:2/2
b 2 1.400000: PERF_RECORD_MMAP2 2/2: [0x400000(0x1000) @ 0x2000 <00ff>]: r-xp /bin/b
b 2 1.500000: cycles: 400010
a 3 1.600000: cycles: 400020
a 1 1.700000: PERF_RECORD_LOST lost 12
END
    assert_equal "$(rows pid,tid,dso,addr in)" '2|2|a|0x10
2|2|b|0x2010
1|3|a|0x20'
    assert_equal "$(total_of lost in)" 12
}

test_samples_of_unknown_processes_in_overlapping_mappings_are_unnamed() {
    cat >in <<'END'
PERF_RECORD_MMAP2 1/1: [0x400000(0x1000) @ 0 fe:00 1 1]: r-xp /bin/a
PERF_RECORD_MMAP2 2/2: [0x400000(0x1000) @ 0 fe:00 2 1]: r-xp /bin/b
PERF_RECORD_MMAP2 2/2: [0x500000(0x1000) @ 0 fe:00 3 1]: r-xp /lib/c
PERF_RECORD_MMAP2 2/2: [0x500000(0x1000) @ 0 fe:00 4 1]: r-xp /lib/d
           400010 0x400008/0x400010/P/-/-/1
           500010 0x500008/0x500010/P/-/-/1
END
    run pmu-cat --strict -f tsv in
    assert_status 3
    assert_has err 'different code at the same addresses'
    assert_equal "$(rows dso,addr in)" $'[unknown]|0x400010\nd|0x10'
}

test_frames_may_be_offsets_or_addresses() {
    local leaf
    for leaf in 1150 7f0000002150; do
        {
            echo 'app 7 1.000000: PERF_RECORD_MMAP2 7/7: [0x7f0000002000(0x1000) @ 0x1000 fe:00 1 1]: r-xp /opt/app'
            echo 'app 7 1.100000: cycles: '
            frame "$leaf" 'solve+0x10 (/opt/app)'
        } >in
        assert_equal "$(rows ip,addr,sym in)" '0x7f0000002150|0x1150|solve'
    done
}

test_one_address_keeps_each_of_its_names() {
    printf 'app %d 1.0: cycles: 4000 %s (/lib/a.so)\n' 1 first 2 second 1 first >in
    assert_equal "$(rows sym in | paste -s)" $'first\tsecond\tfirst'
}

test_source_lines() {
    {
        echo 'app 7 1.000000: cycles: '
        frame 1150 'step+0x10'
        echo '  util.h:3 (inlined)'
        frame 1150 'solve+0x10 (/opt/app)'
        echo '  app.c:12'
        frame 2000 'start+0x1 (/lib/c.so)'
        echo '  c.so[2000]'
        echo
    } >in
    assert_equal "$(rows sym,srcline in)" 'solve|util.h:3'
    assert_equal "$(total_of skipped_lines in)" ''
}

test_headers_give_facts_tags_events_and_runs() {
    local host
    for host in one two; do
        cat <<END
# ========
# captured on    : Fri Dec 25 04:11:53 2026
# hostname : $host
# cpudesc : Some CPU @ 3.10GHz
# event : name = branches:u, , id = { 29 }, type = 0, { sample_period, sample_freq } = 2003, sample_type = IP
# ========
#
           400010
END
    done >in
    assert_equal "$(rows run,host,event,period in)" '1|one|branches:u|2003
2|two|branches:u|2003'
    pmu-cat --info in >out
    assert_has out 'Some CPU @ 3.10GHz'
}

test_tracepoint_payloads_are_kept() {
    printf 'perf 7 [000] 1.0: sched:sched_wakeup: comm=dd pid=12 400 %16s try+0x1 ([kernel.kallsyms])\n' \
        ffffffff81000010 >in
    echo 'dd 12 [001] 1.1: block:block_rq_issue: 8 W 4096 () 12 + 8 [dd]' >>in
    assert_equal "$(rows event,sym,text in)" 'sched:sched_wakeup|try|comm=dd pid=12 400
block:block_rq_issue|[unknown]|8 W 4096 () 12 + 8 [dd]'
}

test_memory_fields() {
    printf 'app 7 1.0: %10d mem-loads:pp: %16s%16s %s%16d%16d %16s %s%16s 4K 2M\n' 31 55ffba5cda08 \
        68100142 '|OP LOAD|LVL L1 hit|SNP None|TLB L1 or L2 hit|LCK No|BLK  N/A' 225 230 4005d0 \
        'main+0x1 (/bin/app)' 1a2b3a08 >in
    assert_equal "$(rows daddr,data_src,latency,insn_latency,sym,phys_addr,data_page_size,code_page_size in)" \
        '0x55ffba5cda08|0x68100142|225|230|main|0x1a2b3a08|4096|2097152'
}

test_dumps_with_few_fields() {
    assert_equal "$(echo 'app U      1352.093575: cycles:  401000' | rows comm)" app
    printf '%16s %s:  %16x f (/a)\n' dd cycles 64 dd cycles 64 cc1 faults 64 >in
    assert_equal "$(rows comm,event in | xargs)" 'dd|cycles dd|cycles cc1|faults'
    printf '%s\n' '28341 [001] ' '28341 [002] ' >in
    assert_fails 1 'not a recording' pmu-cat --check in
    assert_equal "$(rows tid,cpu --script-fields tid,cpu in | xargs)" '28341|1 28341|2'
    printf '%16s %5d \n' app 7 app 8 >in
    assert_fails 1 'not a recording' pmu-cat --check in
    assert_equal "$(rows comm,tid --script-fields comm,tid in | xargs)" 'app|7 app|8'
}

test_what_is_ambiguous_names_the_flag() {
    echo 'app 12 1000 cycles: 4005d0 main (/bin/app)' >in
    assert_fails 1 '--script-fields' pmu-cat -f tsv in
    assert_equal "$(rows comm,tid,period --script-fields comm,tid,period,event,ip,sym,dso in)" 'app|12|1000'
    assert_equal "$(rows comm,tid,period --script-fields comm,tid,event,ip,sym,dso in)" 'app 12|1000|'
    assert_fails 2 "did you mean 'period'" pmu-cat -f tsv --script-fields comm,perod in
}

test_lone_entries_are_one_stack_unless_told_otherwise() {
    printf '%s\n' 0x130/0x200/P/-/-/7 0x58/0x100/P/-/-/40 '' 0x10/0x50/P/-/-/9 >in
    assert_equal "$(rows branches in 2>err | paste -s)" $'2\t1'
    assert_has err 'one to a line'
    assert_equal "$(total_of samples --script-fields brstack in)" 3
}

test_lone_entries_with_trailing_blanks() {
    printf '%s  \n' 0x130/0x200/P/-/-/7 0x58/0x100/P/-/-/40 >in
    assert_equal "$(rows branches in 2>err)" 2
    assert_has err 'read as one stack'
    printf ' %s \n' 0x130/0x200/P/-/-/7 0x58/0x100/P/-/-/40 >in
    assert_equal "$(rows branches in 2>err | xargs)" '1 1'
    assert_has err 'read as a sample each'
    echo ' 0x130/0x200/P/-/-/7  0x58/0x100/P/-/-/40 ' >>in
    assert_equal "$(rows branches --strict in | xargs)" '1 1 2'
    assert_equal "$(sed 's/^ //; s/ $//' in | rows branches --strict | xargs)" '1 1 2'
}

# assert_guessed FIELDS: `in` is read with a warning that names them and the flag.
assert_guessed() {
    run pmu-cat --strict -f tsv in
    assert_status 3
    assert_has err "read as $1 could be"
    assert_has err --script-fields
}

test_one_blank_tells_an_ip_from_an_addr() {
    local head
    for head in '' '    7 ' '    7/7     ' '      7/7       ' '    7 U     ' '    1.000000: ' \
        "    1.000000: $(printf %24s '')"; do
        printf '%s %16s f\n' "$head" 7f00a0 >in
        assert_equal "$head$(rows ip,daddr --strict in)" "${head}0x7f00a0|"
        printf '%s%16s f\n' "$head" 7f00a0 >in
        assert_equal "$head$(rows ip,daddr in)" "$head|0x7f00a0"
        assert_guessed addr
    done
    echo '    1.000000: ffffffff81000010 f' >in
    assert_equal "$(rows ip in)" 0xffffffff81000010
    assert_guessed ip
    printf '%16s 0x400644/0x40064e/P/-/-/1\n' 400650 >in
    assert_equal "$(rows ip --strict in)" 0x400650
}

test_numbers_without_an_ip() {
    printf '    1.000000: %16d\n' 225 >in
    assert_equal "$(rows ip,latency in)" '|225'
    assert_guessed weight
    assert_equal "$(rows latency,insn_latency --strict --script-fields time,ins_lat in)" '|225'
    assert_equal "$(rows phys_addr --script-fields time,phys_addr in)" 0x225
    printf '    1.000000: %16s%16d%16s\n' 7f00a0 9 1000 7f00b0 8 160ddfba8 >in
    assert_equal "$(rows ip,daddr,latency,phys_addr in | xargs)" '|0x7f00a0|9|0x1000 |0x7f00b0|8|0x160ddfba8'
}

test_a_lone_page_size() {
    printf '    1.000000:  %16s 2M\n' 4005d0 >in
    assert_guessed data_page_size
    assert_equal "$(rows code_page_size --strict --script-fields time,ip,code_page_size in)" 2097152
    printf '%10d  ABI:2    AX:0x1 %16s 4K\n' 3 1a2b >in
    assert_equal "$(rows period,phys_addr --script-fields period,uregs,phys_addr,code_page_size in)" '3|0x1a2b'
    printf '%16s  4K\n' dd >in
    assert_equal "$(rows comm,code_page_size --script-fields comm,code_page_size in)" 'dd|4096'
}

test_the_default_of_memory_samples_is_no_guess() {
    printf '%16s %5d     1.000000: %10d loads: %16s%16s %s%16d %16s f (/a)\n' app 7 31 7f00a0 68100142 \
        '|OP LOAD|LVL L1 hit|SNP None|TLB L1 or L2 hit|LCK No' 225 4005d0 >in
    assert_equal "$(rows latency --strict in)" 225
}

test_what_follows_a_chain_ends_it() {
    printf '12517 %16s\n\t%16s\n N/A 4K\n' 7f00a0 1b7dd 7f00b0 1b7de >in
    assert_equal "$(rows daddr,code_page_size --strict in | xargs)" '0x7f00a0|4096 0x7f00b0|4096'
    printf '    1.000000: \n\t%16s\n%16s\n' 1b7dd 160ddfba8 >in
    assert_equal "$(rows addr,phys_addr --strict in)" '0x1b7dd|0x160ddfba8'
}

test_misc_is_told_from_a_name_by_its_padding() {
    assert_equal "$(echo 'U         1.000000: cycles: ' | rows comm)" ''
    assert_equal "$(echo 'g     1.000000: cycles: ' | rows comm)" g
    assert_equal "$(printf '%16s U      %16s\n' app 4005d0 | rows comm)" app
    assert_equal "$(printf 'app U     \n\t%16s\n' 4005d0 | rows comm)" app
}

test_a_name_that_ends_in_a_number_above_a_chain() {
    { echo 'worker 12 ' && frame 1150 solve; } >in
    assert_guessed tid
    assert_equal "$(rows comm --strict --script-fields comm,ip,sym in)" 'worker 12'
}

test_payloads_without_an_event() {
    printf '26390 %s  %16s f (/a)\n' 'NR 4 = 8' 4005d0 >in
    assert_guessed comm
    assert_equal "$(rows tid,text,sym --strict --script-fields tid,trace,ip,sym,dso in)" '26390|NR 4 = 8|f'
}

test_a_pid_and_a_kernel_address_are_no_count() {
    printf '%5d  %16s\n' 4337 ffffffff81012af1 4337 ffffffff81012af2 >in
    assert_equal "$(rows tid,addr --strict in | xargs)" '4337|0xffffffff81012af1 4337|0xffffffff81012af2'
    assert_fails 1 --script-fields pmu-cat --check <(printf '4337  N/A\n4337  N/A\n')
}

test_records_after_a_pid_are_no_frames_or_counts() {
    printf '%s\n' '    0 PERF_RECORD_COMM: ksoftirqd/0:3/3' '    3 cycles: ' '    3 PERF_RECORD_EXIT(3:3):(2:2)' >in
    assert_equal "$(rows tid,event,ip --strict in)" '3|cycles|'
}

test_fields_are_judged_after_the_leading_records() {
    awk 'BEGIN { for (i = 0; i < 9000; i++) print "    0.000000: PERF_RECORD_FORK(1:1):(0:0)" }' >in
    printf '    1.000000: %16d\n' 225 >>in
    assert_equal "$(rows ip,latency in)" '|225'
}

test_the_idle_task_keeps_its_ids() {
    assert_equal "$(echo '    0/0         1.000000: cycles: ' | rows pid,tid)" '0|0'
}

test_the_ips_dso_before_an_unknown_branch() {
    printf ' %16s [unknown] (/a)[unknown](/b)/[unknown](/b)/P/-/-/1/ \n' 4005d0 >in
    assert_equal "$(rows dso in)" a
}

test_damage_is_an_error_with_its_line() {
    local damage
    for damage in ' 5595      7f0000002110 0x7f0000002058/0x7f00' ' 5595      7f0000002110 0x58/0x100/P/-/-/9 0x7' \
        ' 5595      7f0000002110 0x5g/0x100/P/-/-/9' ' 5595      7f0000002110 0x58/0x100/P/-/-/70000' \
        ' 5595 PERF_RECORD_MMAP2 5595/5595: [0x7f00' 'x58/0x100/P/-/-/9'; do
        { stacks && echo "$damage"; } >in
        assert_fails 1 'line 5' pmu-cat --check in
        assert_equal "$(total_of samples --salvage in)" 3
    done
    chains | sed -n 1,8p | head -c -8 >in
    assert_fails 1 'line 8' pmu-cat --check in
    { chains && echo 'cc1    77 [000]   100.000400:       70'; } >in
    assert_fails 1 'line 10' pmu-cat --check in
    chains | sed '4s/11f8/11z8/' >in
    assert_fails 1 'line 4' pmu-cat --check in
}

test_garbled_numbers_are_not_taken_for_text() {
    local line
    for line in '1.0: 5 cycles: 40zz00' '1.0: 99999999999999999999999 cycles: 401000'; do
        echo "app 12 $line main (/a)" >in
        assert_fails 1 'line 1' pmu-cat --check in
    done
}

test_an_unpadded_ip_without_letters_is_no_tid() {
    printf '%s 0x400644/0x40064e/P/-/-/1\n' 400618 900000 40062a >in
    assert_equal "$(rows tid,addr in | paste -s)" $'|0x400618\t|0x900000\t|0x40062a'
}

test_inlined_frames_are_steps_of_the_chain() {
    chains | sed -n 1,5p >in
    assert_equal "$(pmu-agg -s inline -f folded in)" 'main;solve;step 5000'
}

test_inlined_frames_without_dsos() {
    local head
    for head in 'app  7277/7277 ' ' 4644.744771: cycles:u: '; do
        { echo "$head" && frame 1244 'step (inlined)' && frame 1244 solve && frame 10ef main; } >in
        assert_equal "$(pmu-agg -f folded in | grep -o 'main;.*')" 'main;solve;step 1'
    done
    { chains && chains | sed -n 1,3p; } | head -c -20 >in
    assert_fails 1 'line 10: ' pmu-cat --check in
}

test_what_follows_an_empty_chain_is_its_samples() {
    { chains && printf '%s\n' 'cc1    77 [000]   100.000400:       7000 cycles:u: ' ' ilen: 1 insn: 90'; } >in
    assert_equal "$(rows period,text --strict in | tail -n 1)" '7000|ilen: 1 insn: 90'
}

test_namespaces_take_several_lines() {
    printf '%s\n' 'app 7 0.000000: PERF_RECORD_NAMESPACES 7/7 - nr_namespaces: 3' \
        $'\t\t[0/net: 7/0xeffffff9, 1/uts: 7/0xeffffffe, ' $'\t\t 2/ipc: 7/0xefffffff]' >in
    chains >>in
    assert_equal "$(rows period --strict in | xargs)" '5000 7000'
}

test_an_aligned_table_is_not_taken_for_samples() {
    printf '%-8s %8s %16s %12s\n' what share hits sum solve 72.13 88 22,000,000 main 3.28 4 250,000 >in
    assert_fails 1 'not a recording' pmu-cat --check in
    assert_fails 1 'not a recording' pmu-cat --check <(tail -n +2 in)
    assert_fails 1 'not a recording' pmu-cat --check <(cut -c -34 in)
}

test_prose_among_the_samples_is_counted_and_warned_of() {
    { chains && echo 'Check IO/CPU overload!' && chains; } >in
    assert_equal "$(total_of skipped_lines in 2>err)" 1
    assert_has err 'line 10'
    assert_equal "$(total_of samples in)" 4
}

test_samples_that_span_windows_and_batches() {
    awk 'BEGIN {
        for (i = 0; i < 70000; i++) {
            printf "app 7 %d.0: 3 cycles:\n", i
            for (depth = i == 5 ? 9000 : 1; depth; depth--) printf "\t%16x f (/a)\n", depth
            print ""
        } }' >in
    assert_equal "$(total_of period <in)" 210000
    assert_equal "$(head -n 30000 in | sed 's/ /\xc2\xa0/g' | pmu-cat -f script)" "$(head -n 30000 in | pmu-cat -f script)"
    assert_equal "$(pmu-cat -f script in | grep -c $'^\t')" 78999
}

test_limits() {
    { echo 'app 7 1.0: cycles:' && awk 'BEGIN { for (i = 0; i <= 65536; i++) printf "\t%16x\n", 1 }'; } >in
    assert_fails 1 'line 65538' pmu-cat --check in
    { chains && head -c 17000000 /dev/zero | tr '\0' x; } >in
    assert_fails 1 'limit' pmu-cat --check in
}

test_folded_stacks() {
    printf '%s\r\n' '$ stackcollapse-perf.pl out' 'app;main;f(int, char) 12' '  app;main 3' 'app 1' >in
    assert_equal "$(rows event,period,sym in)" 'count|12|f(int, char)
count|3|main
count|1|app'
    assert_equal "$(pmu-cat -f script in | rows period,sym,callers)" "$(rows period,sym,callers in)"
    echo 'app;main;g 1.5' >>in
    assert_fails 1 'line 5' pmu-cat --check in
    printf '%s\n' 'main 1.5' 'a;b 2' 'a;c 3' >in
    assert_fails 1 'line 1: a folded stack must end' pmu-cat --check in
    echo 'a;b 1.000' >in
    assert_fails 1 'line 1: a folded stack must end' pmu-cat --check in
    assert_equal "$(echo 'a;b 12.00' | rows period)" 12
    printf 'a;b 1 2\na;c 3 4\n' >in
    run pmu-cat --strict -f tsv in
    assert_status 3
}

test_a_named_place_of_a_clock_is_the_ip_however_it_is_padded() {
    printf '%16s %5d %12s: %10d cycles: %16s outer+0x0 (/bin/app)\n' app 7 1.000001 1 5555001149 >in
    pmu-agg --strict -s dso,sym in >out
    assert_equal "$(cell out dso) $(cell out sym)" 'app outer'
}

test_a_tracepoint_without_a_time_beside_an_event_with_periods() {
    local switch='            perf  7368 [000] sched:sched_switch: prev_comm=perf prev_pid=7368 ==> next_pid=18'
    printf '%s\n' "$switch" \
        '             app    18 [000]     250000          cpu-clock:            4005d0 main+0x1 (/bin/app)' \
        "$switch" >dump
    pmu-agg --strict -s cpu dump >out
    assert_equal "$(cell out sched:sched_switch) $(cell out cpu-clock)" '2 250000'
    pmu-agg --strict -s cpu --script-fields=-time dump >again
    assert_same again out
}

test_rates_from_samples_without_periods_are_warned_of() {
    printf '             app    18     1.000000: %s\n' 'cycles:u:            4005d0 main+0x1 (/bin/app)' >dump
    assert_fails 3 'cycles:u have no periods' pmu-ratio --strict dump
    pmu-agg --strict -s sym dump >out
    echo '             app    18 [000]     1.000000: sched:sched_switch: prev_pid=18' | pmu-ratio --strict >out
    echo 'main;solve 9' | pmu-ratio --strict >out
}

run_tests
