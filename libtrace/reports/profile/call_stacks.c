#include "libtrace/reports/profile/call_stacks.h"

#include "libtrace/aggregate/display_names.h"
#include "libtrace/model/names.h"
#include "libtrace/reports/profile/focus.h"

// No user can type it. Its value is the digit of a kind.
#define KIND_KEY "#kind"

static void put_kind(struct pmu_key_output *out, const struct pmu_key_subject *subject)
{
    const struct pmu_catalog *catalog = &subject->run->catalog;
    const struct pmu_module *module =
        &catalog->modules.at[catalog->locations.at[subject->value].module];
    // In text, only the name may tell what a module is.
    struct pmu_span name = pmu_span_of(pmu_text(catalog, module->name));
    enum pmu_frame_kind kind = PMU_FRAME_USER;
    if (pmu_span_is(name, PMU_TRUNCATED_NAME))
        kind = PMU_FRAME_CONTEXT;
    else if (subject->is_inlining_shown && catalog->scopes.at[subject->scope].outer)
        kind = PMU_FRAME_INLINED;
    else if (module->mode == PMU_MODE_KERNEL || module->mode == PMU_MODE_GUEST_KERNEL ||
             pmu_span_starts(name, "[kernel."))
        kind = PMU_FRAME_KERNEL;
    else if (module->kind == PMU_MODULE_JIT || pmu_span_starts(name, "[JIT]"))
        kind = PMU_FRAME_JIT;
    pmu_put_decimal(&out->text, kind);
}

static void put_kind_beside_inline(struct pmu_key_output *out,
                                   const struct pmu_key_subject *subject)
{
    struct pmu_key_subject shown = *subject;
    shown.is_inlining_shown = true;
    put_kind(out, &shown);
}

void pmu_add_frame_kind_key(struct pmu_tuples *tuples)
{
    size_t key;
    bool has_inline = pmu_tuples_find_key(tuples, "inline", &key);
    if (tuples->dimensions & PMU_CODE_DIMENSIONS)
        pmu_tuples_add_key(tuples,
                           (struct pmu_key){KIND_KEY, PMU_DIMENSION_MODULE, PMU_KEY_TEXT, 0,
                                            has_inline ? put_kind_beside_inline : put_kind});
}

static bool is_kind_key(const struct pmu_tuples *tuples, size_t key)
{
    return strcmp(tuples->keys.at[key].name, KIND_KEY) == 0;
}

static enum pmu_frame_kind kind_of(const struct pmu_tuples *tuples, pmu_tuple tuple)
{
    size_t last = tuples->keys.count - 1;
    const char *digit = is_kind_key(tuples, last) ? pmu_tuple_text(tuples, tuple, last) : "";
    return *digit ? (enum pmu_frame_kind)(*digit - '0') : PMU_FRAME_CONTEXT;
}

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
    for (size_t key = 0; key < tuples->keys.count && !is_kind_key(tuples, key); key++) {
        struct pmu_span text =
            pmu_span_of(pmu_display_name(display, pmu_tuple_values(tuples, tuple)[key]));
        if (pmu_key_is_of_code(&tuples->keys.at[key]) && pmu_span_is(text, PMU_TRUNCATED_NAME))
            name.count = 0; // once, and not for each key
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

static int compare_nodes(const void *left, const void *right, void *context)
{
    const struct pmu_named_tree *named = context;
    struct pmu_tree_node a = named->tree->nodes.at[*(const pmu_node *)left];
    struct pmu_tree_node b = named->tree->nodes.at[*(const pmu_node *)right];
    if (a.parent != b.parent)
        return PMU_COMPARE(a.parent, b.parent);
    int order = strcmp(named->name_of_tuple[a.tuple], named->name_of_tuple[b.tuple]);
    return order ? order : PMU_COMPARE(a.tuple, b.tuple);
}

struct pmu_named_tree pmu_name_tree(const struct pmu_tuples *tuples,
                                    const struct pmu_call_tree *tree, struct pmu_strings *names)
{
    struct pmu_named_tree named = {tuples, tree, name_tuples(tuples, tree, names)};
    size_t count = tree->nodes.count ? tree->nodes.count - 1 : 0;
    PMU_AUTO_FREE pmu_node *nodes = pmu_alloc(count, sizeof(*nodes));
    for (pmu_node i = 0; i < count; i++)
        nodes[i] = i + 1;
    qsort_r(nodes, count, sizeof(*nodes), compare_nodes, &named);
    named.links = pmu_link_tree(tree, nodes, count);
    return named;
}

void pmu_named_tree_deinit(struct pmu_named_tree *named)
{
    free(named->name_of_tuple);
    pmu_tree_links_deinit(&named->links);
}

void pmu_fill_stacks(struct pmu_stacks *stacks, const struct pmu_named_tree *named,
                     const struct pmu_costs *ends, size_t event)
{
    PMU_AUTO_COSTS inclusive = {0};
    if (event < ends->events.count)
        pmu_sum_subtrees(named->tree, &(struct pmu_costs){{ends->events.at + event, 1}},
                         &inclusive);
    stacks->root = (struct pmu_stack_frame){"all"};
    size_t top_depth = 1; // 2 under a context without a name, which gets no frame
    for (struct pmu_tree_walk walk = {named->tree, &named->links}; pmu_tree_walk_next(&walk);) {
        pmu_tuple tuple = named->tree->nodes.at[walk.node].tuple;
        const char *name = named->name_of_tuple[tuple];
        struct pmu_cost total = pmu_cost_of(&inclusive, 0, walk.node);
        if (walk.depth == 1) {
            top_depth = *name ? 1 : 2;
            stacks->root.total += total.period;
            stacks->root.samples += total.samples;
        }
        if (total.period && walk.depth >= top_depth)
            pmu_vec_push(
                &stacks->frames,
                (struct pmu_stack_frame){*name ? name : PMU_UNKNOWN_NAME, walk.depth - top_depth,
                                         pmu_cost_of(ends, event, walk.node).period, total.period,
                                         total.samples, kind_of(named->tuples, tuple), walk.node});
    }
}

struct pmu_error *pmu_collect_stacks(struct pmu_aggregate *aggregate,
                                     const struct pmu_graph_query *query,
                                     struct pmu_stack_sets *sets)
{
    PMU_TRY(pmu_check_graph(aggregate));
    PMU_AUTO_FOCUSED_TREE focused = {0};
    PMU_TRY(pmu_focus_tree(aggregate, query, &focused));
    PMU_AUTO(pmu_named_tree_deinit)
    struct pmu_named_tree named = pmu_name_tree(&aggregate->tuples, focused.tree, &sets->names);
    pmu_each (number, &aggregate->events.order) {
        const struct pmu_event_total *event = &aggregate->events.at[*number];
        struct pmu_stacks stacks = {event->name, event->unit, event->cost};
        pmu_fill_stacks(&stacks, &named, focused.ends, *number);
        if (stacks.frames.count)
            pmu_vec_push(sets, stacks);
    }
    return NULL;
}
