// The kernel's list of its symbols, as in /proc/kallsyms.
#pragma once

#include "libtrace/symbols/symbol_table.h"

struct pmu_kallsyms {
    struct pmu_buffer text;
    struct pmu_symbol_table symbols;          // of the kernel itself
    struct pmu_strings module_names;          // as the list has them: "ext4", "bpf"
    PMU_VEC(struct pmu_symbol_table) modules; // by name
    uint64_t text_address, stext_address;
};

// Takes over lines of "ADDRESS TYPE NAME [MODULE]". Others are skipped, and so are addresses that
// were hidden.
struct pmu_kallsyms *pmu_kallsyms_create(struct pmu_buffer text, bool keep_mangled);
void pmu_kallsyms_destroy(struct pmu_kallsyms *kallsyms);

// The address of a symbol that recordings place the kernel by, "_text" or "_stext"; else 0.
uint64_t pmu_kallsyms_anchor(const struct pmu_kallsyms *kallsyms, const char *name);

// The symbols of a module, named as the list names it; or NULL.
struct pmu_symbol_table *pmu_kallsyms_module(const struct pmu_kallsyms *kallsyms, const char *name);
