#include "libtrace/reports/metrics/topdown.h"

enum {
    DEEPEST = 16 // stops the walk up if a file makes parents into a cycle
};

typedef __typeof__(((struct pmu_topdown *)NULL)->nodes) node_vec;

void pmu_topdown_deinit(struct pmu_topdown *tree)
{
    pmu_vec_deinit(&tree->nodes);
}

static const struct pmu_metric *parent_of(const struct pmu_definitions *definitions,
                                          const struct pmu_metric *metric)
{
    return metric->parent ? pmu_look_up_name(definitions, pmu_span_of(metric->parent)).metric
                          : NULL;
}

unsigned pmu_topdown_depth(const struct pmu_definitions *definitions,
                           const struct pmu_metric *metric)
{
    unsigned depth = 0;
    while (metric && depth < DEEPEST && (metric = parent_of(definitions, metric)))
        depth++;
    return depth;
}

static const struct pmu_metric *metric_of(const struct pmu_topdown_node *node)
{
    return node->measure->request.metric;
}

// The nearest ancestor that is among the nodes, or NULL.
static const struct pmu_metric *shown_parent(const struct pmu_definitions *definitions,
                                             const node_vec *nodes, const struct pmu_metric *metric)
{
    if (pmu_topdown_depth(definitions, metric) == DEEPEST)
        return NULL;
    while ((metric = parent_of(definitions, metric)))
        pmu_each (node, nodes)
            if (metric_of(node) == metric)
                return metric;
    return NULL;
}

static bool is_over(const struct pmu_topdown_node *node)
{
    return node->value->value > metric_of(node)->threshold;
}

static void add_children(struct pmu_topdown *tree, const struct pmu_definitions *definitions,
                         const node_vec *all, const struct pmu_topdown_node *parent)
{
    pmu_each (found, all) {
        const struct pmu_metric *metric = metric_of(found);
        if (shown_parent(definitions, all, metric) != (parent ? metric_of(parent) : NULL))
            continue;
        struct pmu_topdown_node node = *found;
        node.depth = parent ? parent->depth + 1 : 0;
        node.is_flagged = is_over(&node) && (!parent || parent->is_flagged || metric->stands_alone);
        pmu_each (child, all)
            node.is_flagged |= metric_of(child)->flags_parent && is_over(child) &&
                               parent_of(definitions, metric_of(child)) == metric;
        pmu_vec_push(&tree->nodes, node);
        add_children(tree, definitions, all, &node);
    }
}

static bool is_retiring(const struct pmu_topdown_node *node)
{
    return strcmp(metric_of(node)->name, "tma_retiring") == 0;
}

// Retiring is useful work, so any other flagged node comes before it.
static double urgency_of(const struct pmu_topdown_node *node)
{
    return is_retiring(node) ? 0 : node->value->value;
}

// Follows the greatest flagged node down from the roots.
static const struct pmu_topdown_node *find_bottleneck(const node_vec *nodes)
{
    const struct pmu_topdown_node *found = NULL, *from = nodes->at;
    for (unsigned depth = 0; nodes->count; depth++) {
        const struct pmu_topdown_node *best = NULL, *end = nodes->at + nodes->count;
        for (const struct pmu_topdown_node *node = from; node < end && node->depth >= depth; node++)
            if (node->depth == depth && node->is_flagged &&
                (!best || urgency_of(node) > urgency_of(best)))
                best = node;
        if (!best)
            break;
        found = best;
        from = best + 1;
    }
    return found;
}

static bool has_unmeasured_children(const struct pmu_topdown *tree,
                                    const struct pmu_definitions *definitions)
{
    const struct pmu_cpu_model *cpu = tree->bottleneck->value->choice->cpu;
    pmu_each (metric, &definitions->metrics) {
        if (parent_of(definitions, *metric) != metric_of(tree->bottleneck))
            continue;
        bool is_wanted = !cpu || pmu_formula_named(definitions, (*metric)->name, cpu);
        pmu_each (node, &tree->nodes)
            is_wanted &= metric_of(node) != *metric;
        if (is_wanted)
            return true;
    }
    return false;
}

// The first event that the CPU has, of the bottleneck or else of its ancestors.
static const char *event_to_sample(const struct pmu_topdown_node *node,
                                   const struct pmu_definitions *definitions)
{
    PMU_AUTO_IDENTITY identity = {0};
    const struct pmu_metric *metric = metric_of(node);
    for (unsigned i = 0; metric && i < DEEPEST; i++, metric = parent_of(definitions, metric)) {
        pmu_each (event, &metric->locate) {
            pmu_identify_event(definitions, node->value->choice->cpu, true, pmu_span_of(*event),
                               &identity);
            if (!identity.is_foreign)
                return *event;
        }
    }
    return "cycles:P";
}

void pmu_topdown_build(struct pmu_topdown *tree, const struct pmu_metric_report *report,
                       struct pmu_report_block block)
{
    const struct pmu_definitions *definitions = report->options->definitions;
    PMU_AUTO_FREE node_vec all = {0};
    pmu_each (line, &block) {
        struct pmu_topdown_node node = {pmu_report_measure(report, line),
                                        pmu_report_value(report, line, 0)};
        if (pmu_is_topdown_node(metric_of(&node)) && !isnan(node.value->value))
            pmu_vec_push(&all, node);
    }
    add_children(tree, definitions, &all, NULL);
    tree->bottleneck = find_bottleneck(&tree->nodes);
    if (!tree->bottleneck)
        return;
    tree->is_useful_work = is_retiring(tree->bottleneck);
    tree->needs_children = has_unmeasured_children(tree, definitions);
    tree->event = event_to_sample(tree->bottleneck, definitions);
}
