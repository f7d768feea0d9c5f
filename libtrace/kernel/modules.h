// What mapping records say, and the modules and mappings that they become in the catalog. Nothing
// enters the catalog before an address uses it.
#pragma once

#include "libtrace/kernel/decoder.h"

// One mapping record. Its strings are ids in the `texts` of struct pmu_modules.
struct pmu_region {
    uint64_t start, last, offset;
    uint64_t device, inode, generation;
    uint64_t time;     // of the record, or 0
    uint64_t bss_last; // if its start is the bss of the file below it, where that ends; else 0
    uint32_t path, build_id;
    uint32_t pid;
    uint8_t kind; // enum pmu_module_kind, for the code in it
    uint8_t mode; // enum pmu_mode
    bool is_code, is_shared;
    bool is_bytecode; // Android's, which is not executable and yet has frames in call chains
    // The answer that pmu_module_of_code() gave last.
    uint32_t bound_space;
    pmu_id bound_module;
};

// Set `catalog` and `options` in a zeroed one.
struct pmu_modules {
    struct pmu_catalog *catalog;
    struct pmu_kernel_decoder_options options;
    struct pmu_strings texts;
    struct pmu_map build_id_of_path;
    struct pmu_map jitdump_of_pid;         // its path
    PMU_SET(struct pmu_module) identities; // what mappings say of modules, but for the generation
    PMU_VEC(struct pmu_known_file) last_of_identity;
    PMU_SET(struct pmu_module_placement) placements;
    pmu_u32_vec module_of_placement;
    struct pmu_map copies; // by space and module
};

void pmu_modules_deinit(struct pmu_modules *modules);

// The text of a build id, in `texts`.
uint32_t pmu_modules_intern_build_id(struct pmu_modules *modules, const struct pmu_build_id *id);
// A record's id holds for the mappings that follow it. A table does not say which mapping an id is
// for, so a path that it lists with several has none.
void pmu_modules_set_build_id(struct pmu_modules *modules, struct pmu_span path,
                              const struct pmu_build_id *id, bool is_in_table);

// Sets the region's path and what follows from that. All its other fields must be set.
void pmu_region_set_path(struct pmu_region *region, struct pmu_modules *modules,
                         struct pmu_span path);

// What to take from an address in the region to get an offset in its module.
static inline uint64_t pmu_region_shift(const struct pmu_region *region)
{
    if (region->kind == PMU_MODULE_FILE)
        return region->start - region->offset;
    return region->kind == PMU_MODULE_VDSO ? region->start : 0;
}

// For a region of a process, also defines the mapping.
pmu_id pmu_module_of_code(struct pmu_modules *modules, struct pmu_region *region, uint32_t space);

// The heap, a stack or other memory that no file backs.
pmu_id pmu_module_of_memory(struct pmu_modules *modules, const struct pmu_region *region);

pmu_id pmu_module_of_unmapped(struct pmu_modules *modules, enum pmu_mode mode);
