#include "libtrace/base/vec.h"

enum {
    FIRST_CAPACITY = 8
};

void *pmu_vec_regrow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t doubled = *capacity ? *capacity * 2 : FIRST_CAPACITY;
    *capacity = PMU_MAX(needed, doubled);
    return pmu_resize(items, *capacity, item_size);
}
