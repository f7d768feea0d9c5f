#include "formats/importer.h"

const struct pmu_importer pmu_folded_importer = {.name = "folded"};
