#include "libtrace/metrics/request.h"

#include "libtrace/metrics/event.h"

static void add_request(pmu_requests *requests, struct pmu_request request)
{
    pmu_each (known, requests) {
        if (strcmp(known->name, request.name) == 0 && known->modes == request.modes) {
            known->group = request.group ? known->group : NULL;
            known->is_optional &= request.is_optional;
            return;
        }
    }
    pmu_vec_push(requests, request);
}

static bool is_member(const struct pmu_metric *metric, const char *group)
{
    if (pmu_list_has_name(&metric->groups, group))
        return true;
    PMU_AUTO_FREE char *siblings = metric->parent ? pmu_format("%s_group", metric->parent) : NULL;
    return siblings && pmu_names_equal(siblings, group);
}

// False if no metric is in the group.
static bool add_group(const struct pmu_definitions *definitions, const char *group,
                      struct pmu_request request, pmu_requests *requests)
{
    bool has_members = false, is_tree = pmu_names_equal(group, PMU_TOPDOWN_GROUP);
    pmu_each (metric, &definitions->metrics) {
        request.is_unlisted = !is_member(*metric, group);
        if (request.is_unlisted && !(is_tree && (*metric)->parent))
            continue;
        request.is_optional = is_tree && (*metric)->parent;
        request.metric = *metric;
        request.name = request.shown = (*metric)->name;
        add_request(requests, request);
        has_members = true;
    }
    return has_members;
}

void pmu_request_by_name(const struct pmu_definitions *definitions, const char *name,
                         pmu_requests *requests)
{
    struct pmu_span before, letters;
    unsigned modes = 0;
    if (!pmu_span_cut(pmu_span_of(name), ':', &before, &letters) ||
        !pmu_parse_modes(letters, &modes))
        before = pmu_span_of(name);
    PMU_AUTO_FREE char *bare = pmu_span_copy(before);
    const struct pmu_metric *metric = pmu_look_up_name(definitions, before).metric;

    // A group may be named after one of its members.
    if ((!metric || is_member(metric, bare)) &&
        add_group(definitions, bare, (struct pmu_request){.group = name, .modes = modes}, requests))
        return;
    if (metric) {
        add_request(requests,
                    (struct pmu_request){metric->name, metric->name, metric, NULL, modes});
        return;
    }
    // Vendors name the nodes of the top-down tree without perf's prefix.
    PMU_AUTO_FREE char *node = pmu_format("tma_%s", bare);
    metric = pmu_look_up_name(definitions, pmu_span_of(node)).metric;
    add_request(requests, metric ? (struct pmu_request){metric->name, modes ? metric->name : name,
                                                        metric, NULL, modes}
                                 : (struct pmu_request){name, name});
}

void pmu_suggest_metrics(const struct pmu_definitions *definitions,
                         struct pmu_suggestion *suggestion)
{
    pmu_each (metric, &definitions->metrics) {
        pmu_suggestion_offer(suggestion, (*metric)->name);
        pmu_each (group, &(*metric)->groups)
            pmu_suggestion_offer(suggestion, *group);
    }
}
