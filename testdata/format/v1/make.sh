#!/bin/bash
# How the files in read/ that have no .txt were made, in an empty folder on x86-64, with the tools
# and tests/helpers on the PATH. This is a record: see the README before running it.
set -euo pipefail
cp "$(dirname "$0")/../../../tests/programs/lookup.c" .
cc -O1 -g -nostdlib -static -fno-omit-frame-pointer -fno-stack-protector -Wl,--build-id \
    -DROUNDS=20000000 -o long lookup.c
cc -O1 -g -nostdlib -fno-stack-protector -Wl,--build-id -DROUNDS=100 -o short lookup.c

random-records 1 3 4 3 >every-column.pmu

pmu-rec -e cpu-clock:u -F 200 -g -o chains.raw ./long
pmu-cat --tag host=example --tag file=chains chains.raw | pmu-sym --embed all -z 19 >chains.pmu

lbr-sim --period 100 --depth 8 --load lookup=4:90,300:10 --mispredict classify=20 \
    --data simulated-branches.data ./short
pmu-cat --tag data=simulated simulated-branches.data | pmu-sym --embed code >simulated-branches.pmu

# These counts are made up.
cat >counts.csv <<'END'
1.000,1000.25,msec,task-clock,1000250000,100.00,,
1.000,3000000000,,cycles,500125000,50.00,,
1.000,4500000000,,instructions,500125000,50.00,,
1.000,<not supported>,,branches,0,100.00,,
2.000,999.50,msec,task-clock,999500000,100.00,,
2.000,1000000000,,cycles,499750000,50.00,,
2.000,3500000000,,instructions,499750000,50.00,,
2.000,<not counted>,,branches,0,0.00,,
END
pmu-cat --tag data=made-up counts.csv >counts.pmu

pmu-agg -s sym -f pmu chains.pmu >agg-partial.pmu
pmu-lbr -f pmu simulated-branches.pmu >lbr-partial.pmu

pmu-cat --tag v=old counts.pmu >old.pmu
pmu-cat --tag v=new -u counts.pmu >new.pmu
cat old.pmu new.pmu >two-runs.pmu
