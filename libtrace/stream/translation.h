// Takes a file's dictionary rows into a run's catalog.
//
// A stage downstream may add rows of its own to the catalog while the file is being read. From
// then on the file's ids and the catalog's differ, so every id that is read is translated.
#pragma once

#include "libtrace/model/batch.h"
#include "libtrace/stream/layouts.h"

struct pmu_translation {
    // The catalog's ids by the file's. Until one differs, they are only counted.
    pmu_u32_vec ids[PMU_DICTIONARY_LIMIT];
    size_t unshifted[PMU_DICTIONARY_LIMIT];
    pmu_u32_vec depths[PMU_DICTIONARY_LIMIT]; // by the file's id, where rows form chains
    bool is_shifted[PMU_DICTIONARY_LIMIT];    // some id differs
    pmu_fields event_fields;                  // of all events
};

void pmu_translation_init(struct pmu_translation *translation);
void pmu_translation_deinit(struct pmu_translation *translation);

// Adds rows as they were decoded. Their spans must already be in the catalog's arena, except for
// the strings, which are copied.
PMU_MUST_CHECK struct pmu_error *pmu_define(struct pmu_translation *translation,
                                            struct pmu_catalog *catalog,
                                            enum pmu_dictionary dictionary, void *rows,
                                            size_t count);

// These check that each id is defined, and translate it in place.
PMU_MUST_CHECK struct pmu_error *pmu_translate_rows(const struct pmu_translation *translation,
                                                    const struct pmu_layout *layout, void *rows,
                                                    size_t count);
PMU_MUST_CHECK struct pmu_error *pmu_translate_batch(const struct pmu_translation *translation,
                                                     struct pmu_batch *batch,
                                                     const uint32_t greatest[PMU_FIELD_LIMIT]);

// Whether the ids in a chunk of samples are those of the catalog as they stand.
bool pmu_sample_ids_agree(const struct pmu_translation *translation);
