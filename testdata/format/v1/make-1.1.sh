#!/bin/bash
# How the files of version 1.1 that have no .txt were made, with release 0.2.0, in /tmp/pmu on
# x86-64. This is a record, like make.sh. reports-1.1.txt has the reports of all files of 1.1.
set -euo pipefail

# A partial result of pmu-lbr with inline chains, linkage names and discriminators.
cat >inlined.cc <<'END'
static inline unsigned scale(unsigned key) { return key * 33; }

static inline unsigned mix(unsigned key, unsigned times)
{
    for (unsigned i = 0; i < times; i++)
        key = scale(key) ^ i;
    return key;
}

__attribute__((weak)) unsigned step(unsigned key, unsigned times)
{
    if (!times)
        __builtin_trap();
    return mix(key, times) + 1;
}

extern "C" void _start()
{
    for (unsigned round = 0; round < 20; round++)
        step(round, 7);
    __asm__ volatile("syscall" : : "a"(60), "D"(0));
}
END
g++ -O2 -g -nostdlib -static -Wl,--build-id -o inlined inlined.cc
lbr-sim --data inlined.data "$PWD/inlined"
pmu-lbr -f pmu inlined.data >inlined-partial.pmu

# Partial results of two slices of one run, by cache line and time. These samples are made up.
cat >memory.txt <<'END'
app 7/7 1.000000: PERF_RECORD_LOST lost 3
app 7/7 1.000000: 10 mem: 5008 800002 |OP LOAD|LVL L3 hit|SNP HitM 90 400 f (/app)
app 7/8 1.500000: 10 mem: 5008 4 |OP STORE|LVL L1 hit|SNP None 5 400 f (/app)
app 7/8 2.500000: 10 mem: 5010 800002 |OP LOAD|LVL L3 hit|SNP HitM 70 400 f (/app)
app 7/7 2.600000: 10 mem: 6000 2 |OP LOAD|LVL L1 hit|SNP None 4 400 f (/app)
END
for window in 0,1 1,2; do
    pmu-agg -s dline --interval 1s --time $window -f pmu memory.txt
done >sliced-partial.pmu

# Partial results of two processes of one run. The first has another run too. Made up.
printf '%s\n' 'run build=new' 'fact elapsed 2' 'loss lost 2' 'f n=3 pid=1' 'f n=2 pid=2' | make-profile >new.pmu
printf '%s\n' 'run build=old' 'fact elapsed 1' 'loss lost 5' 'g n=4 pid=1' | make-profile >old.pmu
{
    pmu-agg -s sym,build --pid 1 -f pmu new.pmu old.pmu
    pmu-agg -s sym,build --pid 2 -f pmu new.pmu
} >filtered-partial.pmu
