// A last sink that has every column of the input decoded, and only counts what arrives.
#pragma once

#include "libtrace/model/sink.h"

struct pmu_census {
    struct pmu_sink sink;
    uint64_t runs, samples, counts, tables;
};

void pmu_census_init(struct pmu_census *census);
