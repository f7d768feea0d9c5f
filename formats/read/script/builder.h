// Builds one run from the items of a dump, and sends it on.
#pragma once

#include "formats/read/script/header.h"
#include "formats/read/script/locations.h"
#include "libtrace/kernel/memo.h"
#include "libtrace/model/sink.h"

struct pmu_script_builder {
    const struct pmu_script_layout *layout;
    struct pmu_sink *sink;
    struct pmu_run *run;
    struct pmu_script_locator locator;
    struct pmu_batch batch;
    pmu_listed_events listed;
    struct pmu_map fields_of_name; // what the first sample of each event printed, plus 1 << 32
    struct pmu_map event_of_shape; // by name and printed fields
    struct pmu_memo edges;         // of bare addresses
    // The ips that have no names, and their rows. Looking them up together overlaps cache misses.
    PMU_VEC(struct pmu_location) bare_ips;
    pmu_u32_vec bare_rows;
    // Of a decoded trace, by task: the target of its last branch, and the breaks up to then.
    struct pmu_map last_of_task;
    uint32_t breaks;
    uint32_t first_fields, guessed_fields;
    uint64_t samples, unsplit_branches;
    bool has_begun;
};

// The layout and the sink must outlive the builder.
void pmu_script_builder_init(struct pmu_script_builder *builder,
                             const struct pmu_script_layout *layout, struct pmu_sink *sink);
void pmu_script_builder_deinit(struct pmu_script_builder *builder);

// Whether the sample has the fields that those before it had.
bool pmu_script_builder_fits(struct pmu_script_builder *builder,
                             const struct pmu_printed_sample *sample);

PMU_MUST_CHECK struct pmu_error *
pmu_script_builder_add_sample(struct pmu_script_builder *builder,
                              const struct pmu_printed_sample *sample);

// Says that branches of a decoded trace may be missing here, as at a message of the decoder.
static inline void pmu_script_builder_break_traces(struct pmu_script_builder *builder)
{
    builder->breaks++;
}

// Sends what is left, and ends the run.
PMU_MUST_CHECK struct pmu_error *pmu_script_builder_finish(struct pmu_script_builder *builder);
