#include "formats/importer.h"

const struct pmu_importer pmu_likwid_importer = {.name = "likwid"};
