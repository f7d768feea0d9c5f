#include "formats/importer.h"

const struct pmu_importer pmu_script_importer = {.name = "script"};
