// What the targets for text importers share.
#pragma once

#include "formats/read/importer.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/transcript.h"

// Has the importer recognize and read the bytes, into a sink that looks at all that it is sent.
static inline void fuzz_importer(const struct pmu_importer *importer, struct pmu_span bytes)
{
    importer->recognize(bytes);
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_memory(bytes);
    AUTO_TRANSCRIPT transcript = transcript_create();
    struct pmu_import_options options = {.salvage = bytes.size % 2};
    pmu_error_destroy(
        importer->import(&(struct pmu_import){input, NULL, &options, &transcript.sink}));
}
