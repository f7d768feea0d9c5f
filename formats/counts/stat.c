#include "formats/importer.h"

const struct pmu_importer pmu_stat_importer = {.name = "stat"};
