// Finds the runs among rows that nothing separates, as when several commands append to one file.
#pragma once

#include "formats/read/count_builder.h"

// Free it with PMU_AUTO_FREE.
struct pmu_stat_split {
    PMU_VEC(size_t) starts; // of each run but the first, as positions among the held counts
    bool is_doubtful;       // some rows may be of another run than the one they were given
};

// `block` still holds all its counts.
void pmu_stat_split_find(struct pmu_stat_split *split, struct pmu_count_builder *block);
