#include "formats/importer.h"

const struct pmu_importer pmu_stat_csv_importer = {.name = "stat_csv"};
