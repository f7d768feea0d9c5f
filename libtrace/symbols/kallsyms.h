// The kernel's list of its symbols, as in /proc/kallsyms.
#pragma once

#include "libtrace/base/input.h"
#include "libtrace/symbols/symbol_table.h"

struct pmu_kallsyms {
    struct pmu_arena names;
    struct pmu_symbol_table symbols;          // of the kernel itself
    struct pmu_strings module_names;          // as the list has them: "ext4", "bpf"
    PMU_VEC(struct pmu_symbol_table) modules; // by name
    uint64_t text_address, stext_address;
};

// Reads lines of "ADDRESS TYPE NAME [MODULE]" to the end of the input. Others are skipped, and so
// are addresses that were hidden.
PMU_MUST_CHECK struct pmu_error *pmu_kallsyms_read(struct pmu_input *input, bool keep_mangled,
                                                   struct pmu_kallsyms **kallsyms);
void pmu_kallsyms_destroy(struct pmu_kallsyms *kallsyms);

// The address of a symbol that recordings place the kernel by, "_text" or "_stext"; else 0.
uint64_t pmu_kallsyms_anchor(const struct pmu_kallsyms *kallsyms, const char *name);

// The symbols of a module, named as the list names it; or NULL.
struct pmu_symbol_table *pmu_kallsyms_module(const struct pmu_kallsyms *kallsyms, const char *name);
