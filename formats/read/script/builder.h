// Builds one run from the items of a dump, and sends it on.
#pragma once

#include "formats/read/script/printed.h"
#include "libtrace/model/sink.h"

struct pmu_script_builder;

// The layout and the sink must outlive the builder.
struct pmu_script_builder *pmu_script_builder_create(const struct pmu_script_layout *layout,
                                                     struct pmu_sink *sink);
void pmu_script_builder_destroy(struct pmu_script_builder *builder);

struct pmu_run *pmu_script_builder_run(const struct pmu_script_builder *builder);
uint64_t pmu_script_builder_sample_count(const struct pmu_script_builder *builder);

void pmu_script_builder_add_comment(struct pmu_script_builder *builder, struct pmu_span comment);

// `record` is what follows "PERF_RECORD_". Returns false if it is malformed.
bool pmu_script_builder_add_record(struct pmu_script_builder *builder, struct pmu_span record);

// Whether the sample has the fields that those before it had.
bool pmu_script_builder_fits(struct pmu_script_builder *builder,
                             const struct pmu_printed_sample *sample);

PMU_MUST_CHECK struct pmu_error *
pmu_script_builder_add_sample(struct pmu_script_builder *builder,
                              const struct pmu_printed_sample *sample);

// Sends what is left, and ends the run.
PMU_MUST_CHECK struct pmu_error *pmu_script_builder_finish(struct pmu_script_builder *builder);
