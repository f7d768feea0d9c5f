#include "formats/importer.h"

const struct pmu_importer pmu_stat_json_importer = {.name = "stat_json"};
