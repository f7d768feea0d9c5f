// The text of source lines, from the files that a run holds.
#pragma once

#include "libtrace/aggregate/tuples.h"
#include "libtrace/model/run.h"

#define PMU_SOURCE_COLUMN "source"

// Set `run`, and zero the rest.
struct pmu_source_index {
    const struct pmu_run *run;
    struct pmu_map lines_of_file; // a pair: where they start and end in `lines`
    PMU_VEC(struct pmu_span) lines;
};

#define PMU_AUTO_SOURCE_INDEX PMU_AUTO(pmu_source_index_deinit) struct pmu_source_index

void pmu_source_index_deinit(struct pmu_source_index *index);

// A scope's line, trimmed; empty if it is not known.
struct pmu_span pmu_source_line_text(struct pmu_source_index *index, pmu_id scope);

// The text of the line for each row, by its tags and its keys that describe code. A zeroed one is
// empty.
struct pmu_line_texts {
    struct pmu_map text_of_tuple;
    struct pmu_strings texts;
};

void pmu_line_texts_deinit(struct pmu_line_texts *texts);

// Empty text is ignored. A row that gets different texts, as from files of one name, has none.
void pmu_line_texts_add(struct pmu_line_texts *texts, struct pmu_tuples *tuples, pmu_tuple row,
                        struct pmu_span text);

// NULL if there is none.
const char *pmu_line_text(struct pmu_line_texts *texts, struct pmu_tuples *tuples, pmu_tuple row);
