// Made-up addresses in place of the kernel's. Addresses that lie together move together, so that
// functions and ranges keep their shape. All that remains of a real address is its place in its
// page, and its top bit.
#pragma once

#include "libtrace/base/map.h"

// Neighbouring addresses, from `first` to `last`, that move by one distance.
struct pmu_address_cluster {
    uint64_t first, last;
    uint64_t origin, new_origin; // the address that started it, and where that went
};

// A zeroed one is ready.
struct pmu_fake_addresses {
    PMU_VEC(struct pmu_address_cluster) clusters; // in order
    struct pmu_map new_base_of_base;
    uint64_t slots_used;
};

void pmu_fake_addresses_deinit(struct pmu_fake_addresses *fakes);

// Whether an address that is not known to be a program's could be the kernel's. It is also true of
// most stack contents that a broken call chain takes for a return address.
bool pmu_is_beyond_user_space(uint64_t address, bool is_64_bit);

// 0 and made-up addresses stay as they are. Give a run's code addresses in ascending order first,
// or a function may fall between two clusters.
uint64_t pmu_fake_address(struct pmu_fake_addresses *fakes, uint64_t address);

// The same in a module whose base is known, or else 0. The distance from the base is kept.
uint64_t pmu_fake_address_in_module(struct pmu_fake_addresses *fakes, uint64_t base,
                                    uint64_t address);
