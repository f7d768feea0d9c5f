// What tells a symbol from the others of its name in a module.
#pragma once

#include "libtrace/symbols/binary.h"

struct pmu_symbol_ref {
    struct pmu_symbol_table *table;
    struct pmu_table_entry *entry;
    struct pmu_binary *binary; // whose table it is, or NULL
    const char *build;         // starts with hex digits that tell the module's build, or else is ""
};

// Puts nothing if its name is unique. Otherwise it puts the first of these that tells it apart:
// its parameters, its variant, its source file, its mangled name's hash, its unit's path. Those
// hold from build to build. The last resort is "ADDRESS@BUILD", which no other build has. It
// depends on the module alone, not on what was sampled.
void pmu_put_qualifier(struct pmu_buffer *text, const struct pmu_symbol_ref *symbol);
