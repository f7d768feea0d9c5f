// The tuples of one run's locations.
#pragma once

#include "libtrace/aggregate/source_text.h"
#include "libtrace/aggregate/tuples.h"

// Set the first three members, and zero the rest.
struct pmu_code_tuples {
    struct pmu_tuples *tuples;
    const struct pmu_run *run;
    bool is_inlining_shown;                                          // in the key sym
    pmu_u32_vec tuple_of_location, tuple_of_symbol, tuple_of_module; // plus one; 0 until known
};

void pmu_code_tuples_deinit(struct pmu_code_tuples *code);

// Gives the tuple of each sample's location.
void pmu_tuples_of_locations(struct pmu_code_tuples *code, const struct pmu_batch *batch,
                             pmu_tuple *tuples);

pmu_tuple pmu_make_tuple_of_location(struct pmu_code_tuples *code, pmu_id location);

// For any location in the call chains of a batch that pmu_tuples_of_locations() has seen.
static inline pmu_tuple pmu_tuple_of_location(struct pmu_code_tuples *code, pmu_id location)
{
    uint32_t known = code->tuple_of_location.at[location];
    return known ? known - 1 : pmu_make_tuple_of_location(code, location);
}

// The tuple of a location at one step of its inline chain.
pmu_tuple pmu_tuple_of_scope(struct pmu_code_tuples *code, pmu_id location, pmu_id scope);

// Adds the text of each source line that is in a tuple, once the run has ended. With
// `has_inliners`, that includes the lines of inlined calls.
void pmu_add_line_texts(struct pmu_code_tuples *code, pmu_tuple tags, bool has_inliners,
                        struct pmu_line_texts *texts);
