// The bounds of functions from .eh_frame, which stripping leaves in place. The linker's index in
// .eh_frame_hdr leads to the few entries that are asked for.
#pragma once

#include "libtrace/base/map.h"
#include "libtrace/symbols/elf_file.h"

struct pmu_frame_entry {
    uint64_t start, offset; // of a function, and of its entry in .eh_frame
};

// A zeroed one has no functions.
struct pmu_frame_bounds {
    const struct pmu_elf *elf;
    Elf_Data *frames;
    uint64_t frames_address;
    size_t count;
    struct pmu_span index; // the linker's
    uint64_t index_address;
    PMU_VEC(struct pmu_frame_entry) own_index; // where there is none
    struct pmu_map encoding_of_cie;            // plus one
};

void pmu_frame_bounds_init(struct pmu_frame_bounds *bounds, const struct pmu_elf *elf);
void pmu_frame_bounds_deinit(struct pmu_frame_bounds *bounds);

struct pmu_bounded_function {
    uint64_t start, end; // of the last that starts at or before an address; both 0 if none does
    uint64_t next;       // where the one after it starts, or UINT64_MAX
};

struct pmu_bounded_function pmu_function_before(struct pmu_frame_bounds *bounds, uint64_t address);
