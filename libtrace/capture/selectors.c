#include "libtrace/capture/selectors.h"

#include "libtrace/model/event_name.h"

void pmu_selectors_deinit(struct pmu_selectors *selection)
{
    pmu_vec_deinit(selection);
    pmu_arena_deinit(&selection->arena);
}

size_t pmu_group_size(const struct pmu_selectors *selection, size_t first)
{
    size_t end = first + 1;
    while (end < selection->count && !pmu_leads(selection, end))
        end++;
    return end - first;
}

bool pmu_needs_counter(const struct pmu_selector *selector)
{
    uint32_t type = selector->attr.type;
    return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT &&
           type != PERF_TYPE_BREAKPOINT;
}

bool pmu_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

void pmu_name_modifiers(struct pmu_selectors *selection, struct pmu_selector *selector,
                        struct pmu_span modifiers)
{
    // A metric finds its event by the name, which must therefore tell the privilege levels.
    if ((selector->has_own_name && !selector->is_optional) || modifiers.size == 0)
        return;
    struct pmu_span name = pmu_span_of(selector->name), before, after_slash;
    bool follows_slash =
        pmu_span_cut_last(name, '/', &before, &after_slash) && pmu_are_modifiers(after_slash);
    bool needs_colon =
        !follows_slash && !pmu_take_event_modifiers(&name, PMU_MODIFIER_LETTERS).size;
    selector->name = pmu_arena_format(&selection->arena, "%s%s%.*s", selector->name,
                                      needs_colon ? ":" : "", PMU_SPAN_ARGS(modifiers));
}
