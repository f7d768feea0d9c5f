#include "formats/importer.h"

const struct pmu_importer pmu_perf_data_importer = {.name = "perf_data"};
