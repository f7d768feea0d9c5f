#include "libtrace/base/vec.h"

enum {
    FIRST_SIZE = 64 // in bytes, so that many short arrays of large items waste little
};

void *pmu_vec_regrow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t doubled = *capacity ? *capacity * 2 : PMU_MAX(FIRST_SIZE / item_size, 1);
    *capacity = PMU_MAX(needed, doubled);
    return pmu_resize(items, *capacity, item_size);
}
