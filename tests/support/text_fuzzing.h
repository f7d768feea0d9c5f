// What the fuzz targets of sample text share.
#pragma once

#include "formats/read/importer.h"

// Imports the text into an exporter that its size picks. Between them they look at all that a run
// holds.
void fuzz_sample_text(const struct pmu_importer *importer, const char *script_fields,
                      struct pmu_span text);
