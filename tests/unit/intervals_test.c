#include "libtrace/kernel/intervals.h"

#include "tests/support/random.h"
#include "tests/support/unit.h"

enum {
    ADDRESSES = 200,
    MAPS = 6,
    STEPS = 3000,
};

struct model {
    struct pmu_intervals map;
    void *value_at[ADDRESSES];
};

static void check(const struct model *model)
{
    for (uint64_t address = 0; address < ADDRESSES; address++) {
        const struct pmu_interval *found = pmu_interval_at(&model->map, address);
        assert_ptr_equal(found ? found->value : NULL, model->value_at[address]);
        const struct pmu_interval *next = pmu_interval_after(&model->map, address);
        if (next && found)
            assert_ptr_equal(pmu_interval_before(&model->map, next->first), found);
    }
}

TEST(copies_change_apart_and_agree_with_plain_arrays)
{
    static struct model models[MAPS];
    static char values[STEPS];
    struct pmu_interval_pool pool = {0};
    uint64_t seed = 1;
    for (size_t step = 0; step < STEPS; step++) {
        struct model *model = &models[random_below(&seed, MAPS)];
        struct model *other = &models[random_below(&seed, MAPS)];
        if (random_below(&seed, 10) == 0 && model != other) {
            *model = *other;
            model->map = pmu_intervals_copy(&other->map);
        }
        uint64_t first = random_below(&seed, ADDRESSES - 20),
                 last = first + random_below(&seed, 20);
        void *value = random_below(&seed, 5) ? &values[step] : NULL;
        pmu_intervals_set(&model->map, &pool, first, last, value);
        for (uint64_t address = first; address <= last; address++)
            model->value_at[address] = value;
        check(model);
        check(other);
    }
    pmu_interval_pool_deinit(&pool);
}

TEST(an_interval_may_reach_the_last_address)
{
    struct pmu_interval_pool pool = {0};
    struct pmu_intervals map = {0};
    char all, top;
    pmu_intervals_set(&map, &pool, 0, UINT64_MAX, &all);
    pmu_intervals_set(&map, &pool, UINT64_MAX, UINT64_MAX, &top);
    assert_ptr_equal(pmu_interval_at(&map, UINT64_MAX - 1)->value, &all);
    assert_ptr_equal(pmu_interval_at(&map, UINT64_MAX)->value, &top);
    pmu_interval_pool_deinit(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_change_apart_and_agree_with_plain_arrays),
        cmocka_unit_test(an_interval_may_reach_the_last_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
