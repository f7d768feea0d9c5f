// What makes a function the same one in two runs, and how that is written for people.
#pragma once

#include "libtrace/model/names.h"

// Functions are matched by name, never by address, so that different builds can be compared. The
// texts end in a NUL, and none is NULL.
struct pmu_function_name {
    const char *name;      // for a function without a symbol, its address, as in "0x1a2b"
    const char *qualifier; // what tells it from others of its name in the module, or ""
    const char *module;    // only where the name is an address, which means nothing without it
};

// The function of a symbol that has a name. All the bodies that a JIT compiled for it are the same
// function. The name may be kept in `scratch`.
struct pmu_function_name pmu_function_of_symbol(const struct pmu_catalog *catalog,
                                                const struct pmu_symbol *symbol,
                                                struct pmu_buffer *scratch);

// The function at a location. The name may be kept in `scratch`.
struct pmu_function_name pmu_function_of_location(const struct pmu_run *run, pmu_id location,
                                                  struct pmu_buffer *scratch);

// The innermost function of an inline chain, which may be the symbol itself.
struct pmu_function_name pmu_function_of_scope(const struct pmu_run *run, pmu_id location,
                                               pmu_id scope, struct pmu_buffer *scratch);

// "MODULE+NAME (QUALIFIER)", without the parts that are empty.
void pmu_put_function_name(struct pmu_buffer *text, struct pmu_function_name function);

// Whether a user's word means the function: its name, with or without the other parts.
bool pmu_function_answers_to(struct pmu_function_name function, const char *word);
