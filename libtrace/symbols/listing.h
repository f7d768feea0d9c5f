// Symbols that come as text: the kernel's kallsyms, and the perf-PID.map of a JIT.
#pragma once

#include "libtrace/base/map.h"
#include "libtrace/symbols/table.h"

// Make one with PMU_NEW(), fill in its text, and parse it once.
struct pmu_listing {
    struct pmu_buffer text;
    struct pmu_symbol_table symbols;          // of the kernel itself, or of the JIT
    struct pmu_strings module_names;          // as kallsyms has them: "ext4", "bpf"
    PMU_VEC(struct pmu_symbol_table) modules; // by name
    struct pmu_map address_of_anchor;
};

void pmu_listing_destroy(struct pmu_listing *listing);

// Lines of "ADDRESS TYPE NAME [MODULE]". Others are skipped, and so are addresses that were hidden.
void pmu_parse_kallsyms(struct pmu_listing *listing, bool keep_mangled);

// Lines of "ADDRESS SIZE NAME". Of two for one address, the later holds. A last line without its
// newline may be half written, and counts only if `is_complete`.
void pmu_parse_jit_map(struct pmu_listing *listing, bool is_complete);

// The address of a symbol that recordings place the kernel by, such as "_text"; else 0.
uint64_t pmu_kallsyms_anchor(struct pmu_listing *listing, const char *name);

// The symbols of a module, named as kallsyms names it; or NULL.
struct pmu_symbol_table *pmu_kallsyms_module(const struct pmu_listing *listing, const char *name);
