#!/bin/bash
# Makes lbr-simulated.pmu, after `make test-programs` on x86-64. The control flow is that of
# tests/programs/lookup.c, single-stepped. The cycles and mispredictions are made up: the load in
# lookup() hits at about 4 cycles and one time in ten misses at about 300.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
PATH=$root/build/bin:$root/build/tests/helpers:$PATH
folder=/tmp/lbr-simulated
mkdir "$folder"
trap 'rm -r "$folder"' EXIT
cd "$folder"

cp "$root/tests/programs/lookup.c" .
cc -O1 -g -nostdlib -fno-stack-protector -Wl,--build-id -DROUNDS=5000 -o lookup lookup.c
lbr-sim --period 40 --load lookup=4:90,300:10 --spread 25 --mispredict classify=20 \
    --mispredict work=2 --penalty 17 --data lbr-simulated.data ./lookup
pmu-cat --tag data=simulated lbr-simulated.data | pmu-sym --embed all -z 19 >recording.pmu
mv recording.pmu "$root/testdata/demo/lbr-simulated.pmu"
