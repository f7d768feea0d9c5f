// The call tree as named frames, for folded stacks and flame graphs.
#include "libtrace/aggregate/display_names.h"
#include "libtrace/aggregate/inclusive.h"
#include "libtrace/model/names.h"
#include "libtrace/reports/profile/focus.h"

void pmu_stack_sets_deinit(struct pmu_stack_sets *sets)
{
    pmu_each (stacks, sets)
        pmu_vec_deinit(&stacks->frames);
    pmu_vec_deinit(sets);
    pmu_strings_deinit(&sets->names);
}

// The values of a tuple as one name: "app/1234" for a context, "libc.so.6`malloc" for a frame.
static const char *name_tuple(struct pmu_display_names *display, pmu_tuple tuple,
                              struct pmu_strings *names)
{
    const struct pmu_tuples *tuples = display->tuples;
    PMU_AUTO_BUFFER name = {0};
    for (size_t key = 0; key < tuples->keys.count; key++) {
        struct pmu_span text =
            pmu_span_of(pmu_display_name(display, pmu_tuple_values(tuples, tuple)[key]));
        if (text.size && name.count)
            pmu_put_char(&name, pmu_key_is_of_code(&tuples->keys.at[key]) ? '`' : '/');
        pmu_put_span(&name, text);
    }
    return pmu_strings_get(names, pmu_strings_intern(names, pmu_buffer_span(&name))).at;
}

// By tuple, for those of the tree. To be freed.
static const char **name_tuples(const struct pmu_tuples *tuples, const struct pmu_call_tree *tree,
                                struct pmu_strings *names)
{
    PMU_AUTO_DISPLAY_NAMES display = {tuples};
    for (size_t node = 1; node < tree->nodes.count; node++)
        pmu_display_names_add(&display, tree->nodes.at[node].tuple);
    const char **name_of_tuple = pmu_alloc(tuples->all.count, sizeof(*name_of_tuple));
    for (size_t node = 1; node < tree->nodes.count; node++) {
        pmu_tuple tuple = tree->nodes.at[node].tuple;
        if (!name_of_tuple[tuple])
            name_of_tuple[tuple] = name_tuple(&display, tuple, names);
    }
    return name_of_tuple;
}

struct named_tree {
    const struct pmu_call_tree *tree;
    const char **name_of_tuple;
};

static int compare_nodes(const void *left, const void *right, void *context)
{
    const struct named_tree *named = context;
    struct pmu_tree_node a = named->tree->nodes.at[*(const pmu_node *)left];
    struct pmu_tree_node b = named->tree->nodes.at[*(const pmu_node *)right];
    if (a.parent != b.parent)
        return PMU_COMPARE(a.parent, b.parent);
    int order = strcmp(named->name_of_tuple[a.tuple], named->name_of_tuple[b.tuple]);
    return order ? order : PMU_COMPARE(a.tuple, b.tuple);
}

static struct pmu_tree_links link_by_name(struct named_tree named)
{
    size_t count = named.tree->nodes.count ? named.tree->nodes.count - 1 : 0;
    PMU_AUTO_FREE pmu_node *nodes = pmu_alloc(count, sizeof(*nodes));
    for (pmu_node i = 0; i < count; i++)
        nodes[i] = i + 1;
    qsort_r(nodes, count, sizeof(*nodes), compare_nodes, &named);
    return pmu_link_tree(named.tree, nodes, count);
}

struct pmu_error *pmu_collect_stacks(struct pmu_aggregate *aggregate,
                                     const struct pmu_graph_query *query,
                                     struct pmu_stack_sets *sets)
{
    PMU_TRY(pmu_check_graph(aggregate));
    PMU_AUTO_FOCUSED_TREE focused = {0};
    PMU_TRY(pmu_focus_tree(aggregate, query, &focused));
    PMU_AUTO_COSTS inclusive = {0};
    pmu_sum_subtrees(focused.tree, focused.ends, &inclusive);
    PMU_AUTO_FREE const char **names = name_tuples(&aggregate->tuples, focused.tree, &sets->names);
    PMU_AUTO_LINKS links = link_by_name((struct named_tree){focused.tree, names});

    pmu_each (number, &aggregate->events.order) {
        const struct pmu_event_total *event = &aggregate->events.at[*number];
        struct pmu_stacks stacks = {event->name, event->unit, event->cost};
        size_t top_depth = 1; // 2 under a context without a name, which gets no frame
        for (struct pmu_tree_walk walk = {focused.tree, &links}; pmu_tree_walk_next(&walk);) {
            const char *name = names[focused.tree->nodes.at[walk.node].tuple];
            if (walk.depth == 1)
                top_depth = *name ? 1 : 2;
            struct pmu_cost total = pmu_cost_of(&inclusive, *number, walk.node);
            if (total.period && walk.depth >= top_depth)
                pmu_vec_push(&stacks.frames,
                             (struct pmu_stack_frame){
                                 *name ? name : PMU_UNKNOWN_NAME, walk.depth - top_depth,
                                 pmu_cost_of(focused.ends, *number, walk.node).period, total.period,
                                 total.samples});
        }
        if (stacks.frames.count)
            pmu_vec_push(sets, stacks);
    }
    return NULL;
}
