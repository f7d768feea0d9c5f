#include "formats/write/chart/flame_colours.h"

static const struct {
    const char *name;
    uint32_t deep, pale;
} kinds[PMU_FRAME_KIND_LIMIT] = {
    [PMU_FRAME_CONTEXT] = {NULL, 0xd2d2d2, 0xececec},
    [PMU_FRAME_USER] = {"user", 0xf08a45, 0xf9cf68},
    [PMU_FRAME_KERNEL] = {"kernel", 0x74a9e0, 0xa6cdf2},
    [PMU_FRAME_JIT] = {"JIT", 0x63bd86, 0xa3dca0},
    [PMU_FRAME_INLINED] = {"inlined", 0xd7aee6, 0xefd6f0},
};

static uint32_t blend(uint32_t from, uint32_t to, double share)
{
    uint32_t colour = 0;
    for (int shift = 0; shift < 24; shift += 8)
        colour |=
            (uint32_t)round((from >> shift & 0xff) * (1 - share) + (to >> shift & 0xff) * share)
            << shift;
    return colour;
}

const char *pmu_frame_kind_name(enum pmu_frame_kind kind)
{
    return kinds[kind].name;
}

uint32_t pmu_colour_of_kind(enum pmu_frame_kind kind, const char *name)
{
    uint64_t hash = 0;
    for (; *name; name++)
        hash = pmu_hash_mix(hash, (unsigned char)*name);
    return blend(kinds[kind].deep, kinds[kind].pale, (double)(hash % 101) / 100);
}

uint32_t pmu_colour_of_change(double change)
{
    double depth = fmin(fabs(log2(change)), 1);
    return change > 1 ? blend(0xfbc9bd, 0xf0604d, depth) : blend(0xc3dcf5, 0x5598e0, depth);
}
