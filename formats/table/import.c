#include "formats/importer.h"

const struct pmu_importer pmu_table_importer = {.name = "table"};
