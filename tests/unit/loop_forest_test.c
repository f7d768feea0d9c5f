// Compares the loop forest of random graphs with a slow reading of its definition.
#include "libtrace/code/loop_forest.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

enum {
    NODES = 60, // a set of nodes is one word
    GRAPHS = 500,
};

static struct pmu_cfg random_graph(uint64_t *seed)
{
    struct pmu_cfg cfg = {0};
    uint64_t most_jumps = 1 + random_below(seed, 2);
    for (uint32_t node = 0; node < NODES; node++) {
        pmu_vec_push(&cfg.starts, node);
        if (node + 1 < NODES && random_below(seed, 8))
            pmu_cfg_add_arc(&cfg, (struct pmu_cfg_arc){node, node + 1});
        for (uint64_t jumps = random_below(seed, most_jumps + 1); jumps; jumps--)
            pmu_cfg_add_arc(&cfg, (struct pmu_cfg_arc){node, (uint32_t)random_below(seed, NODES)});
    }
    pmu_cfg_index_arcs(&cfg);
    return cfg;
}

// Sets each node's descendants in the search, which include itself.
// NOLINTNEXTLINE(misc-no-recursion)
static void search(const struct pmu_cfg *cfg, uint32_t node, uint64_t descendants[NODES])
{
    descendants[node] = PMU_BIT(node);
    pmu_each (arc, &cfg->arcs) {
        if (arc->from == node && !descendants[arc->to]) {
            search(cfg, arc->to, descendants);
            descendants[node] |= descendants[arc->to];
        }
    }
}

// The descendants from which a path of descendants leads to the head.
static uint64_t loop_by_definition(const struct pmu_cfg *cfg, uint32_t head, uint64_t descendants)
{
    uint64_t loop = 0;
    for (uint64_t before = 1; loop != before;) {
        before = loop;
        pmu_each (arc, &cfg->arcs)
            if (arc->to == head || loop & PMU_BIT(arc->to))
                loop |= PMU_BIT(arc->from) & descendants;
    }
    return loop;
}

static void check_graph(const struct pmu_cfg *cfg)
{
    PMU_AUTO(pmu_loop_forest_deinit) struct pmu_loop_forest forest = pmu_loop_forest_of(cfg);
    uint64_t descendants[NODES] = {0}, heads_around[NODES] = {0};
    for (uint32_t head = 0; head < NODES; head++) {
        if (!descendants[head])
            search(cfg, head, descendants);
        uint64_t loop = loop_by_definition(cfg, head, descendants[head]);
        assert_int_equal(pmu_is_loop_head(&forest, head), loop != 0);
        for (uint32_t node = 0; loop && node < NODES; node++) {
            assert_int_equal(pmu_loop_holds(&forest, pmu_loop_of(&forest, head), node),
                             loop >> node & 1);
            heads_around[node] |= (loop >> node & 1) << head;
        }
    }
    for (uint32_t node = 0; node < NODES; node++) {
        for (uint32_t other = 0; other < NODES; other++) {
            uint32_t common = pmu_common_loop(&forest, node, other);
            assert_true(pmu_loop_holds(&forest, common, node));
            assert_true(pmu_loop_holds(&forest, common, other));
            assert_int_equal(forest.at[common].depth,
                             __builtin_popcountll(heads_around[node] & heads_around[other]));
        }
    }
}

TEST(random_graphs_have_the_loops_of_the_definition)
{
    uint64_t seed = 1;
    for (int i = 0; i < GRAPHS; i++) {
        PMU_AUTO(pmu_cfg_deinit) struct pmu_cfg cfg = random_graph(&seed);
        check_graph(&cfg);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_graphs_have_the_loops_of_the_definition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
