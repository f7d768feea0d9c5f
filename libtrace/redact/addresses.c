#include "libtrace/redact/addresses.h"

#include "libtrace/base/search.h"

// No processor takes an address that starts with these 12 bits, so none is ever real.
#define MADE_UP_HIGH UINT64_C(0x8000000000000000)
#define MADE_UP_LOW UINT64_C(0x4000000000000000)
#define MADE_UP_MASK UINT64_C(0xfff0000000000000)

#define END_OF_USER_SPACE_64 (UINT64_C(1) << 48)
#define START_OF_KERNEL_32 UINT64_C(0xbf000000) // of ARM's modules, below the usual 0xc0000000

enum {
    OFFSET_IN_PAGE = 0xfff,
    // Each cluster or module gets a slot of 2^32 addresses, and reaches so far from its origin.
    SLOT_SHIFT = 32,
    REACH = 1 << 30,
    // These two are small, since a distance to something at a fixed address gives away the other.
    MAX_GAP = 16 << 20,
    MAX_MODULE_SIZE = 128 << 20,
};

void pmu_fake_addresses_deinit(struct pmu_fake_addresses *fakes)
{
    pmu_vec_deinit(&fakes->clusters);
    pmu_map_deinit(&fakes->new_base_of_base);
}

bool pmu_is_beyond_user_space(uint64_t address, bool is_64_bit)
{
    return address >= END_OF_USER_SPACE_64 ||
           (!is_64_bit && address >= START_OF_KERNEL_32 && address <= UINT32_MAX);
}

static bool stays(uint64_t address)
{
    uint64_t top = address & MADE_UP_MASK;
    return !address || top == MADE_UP_HIGH || top == MADE_UP_LOW;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static uint64_t take_slot(struct pmu_fake_addresses *fakes, uint64_t origin)
{
    uint64_t slot = ++fakes->slots_used << SLOT_SHIFT & ~MADE_UP_MASK;
    return (origin >> 63 ? MADE_UP_HIGH : MADE_UP_LOW) + slot + REACH + (origin & OFFSET_IN_PAGE);
}

static bool can_take(const struct pmu_address_cluster *cluster, uint64_t address)
{
    uint64_t nearest = PMU_MIN(PMU_MAX(address, cluster->first), cluster->last);
    return distance(address, nearest) <= MAX_GAP && distance(address, cluster->origin) < REACH;
}

static struct pmu_address_cluster *cluster_for(struct pmu_fake_addresses *fakes, uint64_t address)
{
    size_t count = fakes->clusters.count;
    size_t rank = PMU_FIRST_WHERE(i, count, fakes->clusters.at[i].first > address);
    if (rank && can_take(&fakes->clusters.at[rank - 1], address))
        return &fakes->clusters.at[rank - 1];
    if (rank < count && can_take(&fakes->clusters.at[rank], address))
        return &fakes->clusters.at[rank];
    pmu_vec_extend_to(&fakes->clusters, count + 1);
    struct pmu_address_cluster *added = &fakes->clusters.at[rank];
    memmove(added + 1, added, (count - rank) * sizeof(*added));
    *added = (struct pmu_address_cluster){address, address, address, take_slot(fakes, address)};
    return added;
}

uint64_t pmu_fake_address(struct pmu_fake_addresses *fakes, uint64_t address)
{
    if (stays(address))
        return address;
    struct pmu_address_cluster *cluster = cluster_for(fakes, address);
    cluster->first = PMU_MIN(cluster->first, address);
    cluster->last = PMU_MAX(cluster->last, address);
    return address - cluster->origin + cluster->new_origin;
}

uint64_t pmu_fake_address_in_module(struct pmu_fake_addresses *fakes, uint64_t base,
                                    uint64_t address)
{
    if (stays(base) || stays(address) || distance(address, base) > MAX_MODULE_SIZE)
        return pmu_fake_address(fakes, address);
    uint64_t *new_base = pmu_map_slot(&fakes->new_base_of_base, base);
    if (!*new_base)
        *new_base = take_slot(fakes, base);
    return address - base + *new_base;
}
