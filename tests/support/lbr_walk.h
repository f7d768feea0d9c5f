// Makes branch stacks quickly, for benchmarks, by random walks through a file's code. Nothing is
// run, but every range is one that could be.
#pragma once

#include "tests/support/lbr_recording.h"
#include "tests/support/program_file.h"

struct lbr_walk {
    uint64_t branches; // how many entries to write
    uint64_t depth;
    uint64_t origins; // the places where walks start, some much more often than others
    uint64_t seed;
};

// Adds the file's mapping and the samples.
void lbr_walk(struct lbr_walk walk, const struct program_file *file,
              struct lbr_recording *recording);
