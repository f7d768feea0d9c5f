#include "libtrace/reports/branches/report_keys.h"

#include "libtrace/aggregate/cost_columns.h"

static const struct {
    enum pmu_key_origin origin;
    const char *columns[2];  // of each end of an edge
    const char *of_both[2];  // the spellings for both ends, or for an item that is no edge
    const char *of_perfs[2]; // perf's for each end
} code_keys[] = {
    {PMU_FROM_MODULE, {"dso", "to_dso"}, {"dso"}, {"dso_from", "dso_to"}},
    {PMU_FROM_FUNCTION, {"sym", "to_sym"}, {"sym", "symbol"}, {"symbol_from", "symbol_to"}},
    {PMU_FROM_LINE, {"srcline", "to_srcline"}, {"srcline"}, {"srcline_from", "srcline_to"}},
    {PMU_FROM_ADDRESS, {"from", "to"}, {NULL}, {"addr_from", "addr_to"}},
    {PMU_FROM_INLINE, {"inline", "to_inline"}, {"inline"}},
    {PMU_FROM_INLINE_CHAIN, {"inline_chain", "to_inline_chain"}, {"inline_chain"}},
};

static bool is(const char *word, const char *spelling)
{
    return spelling && strcmp(word, spelling) == 0;
}

static void add_key(pmu_report_keys *keys, struct pmu_report_key key)
{
    pmu_each (known, keys)
        if (known->origin == key.origin && is(known->name, key.name))
            return;
    pmu_vec_push(keys, key);
}

static bool add_code_keys(pmu_report_keys *keys, const char *word, bool is_of_edges)
{
    bool is_known = is_of_edges && is(word, "kind");
    if (is_known)
        add_key(keys, (struct pmu_report_key){"kind", PMU_FROM_KIND});
    for (size_t i = 0; i < PMU_COUNT_OF(code_keys); i++) {
        bool is_both = is(word, code_keys[i].of_both[0]) || is(word, code_keys[i].of_both[1]);
        for (unsigned end = 0; end <= is_of_edges; end++) {
            const char *column = code_keys[i].columns[end];
            bool is_end = is(word, code_keys[i].of_perfs[end]) ||
                          (code_keys[i].of_both[0] && is(word, column));
            if (!is_both && !(is_of_edges && is_end))
                continue;
            add_key(keys, (struct pmu_report_key){column, code_keys[i].origin, end});
            is_known = true;
        }
    }
    return is_known;
}

// "tag(NAME)" is a tag even if the name has another meaning here.
static struct pmu_error *add_context_key(pmu_report_keys *keys, const char *option,
                                         const char *word, struct pmu_arena *texts)
{
    const char *name = pmu_arena_copy(texts, pmu_key_of_column(word)).at;
    struct pmu_key key = pmu_key_named(name);
    if (pmu_key_is_of_code(&key) || !*name || is(name, PMU_RUN_SET_KEY))
        return pmu_misuse("%s cannot take '%s'; it takes a tag, event, or a key such as comm, tid "
                          "or cpu, and -s also dso, sym, srcline and inline",
                          option, word);
    add_key(keys, (struct pmu_report_key){name, is(word, "event") ? PMU_FROM_EVENT : PMU_FROM_ROW,
                                          .heading = pmu_is_builtin_key(name) ? NULL : word});
    return NULL;
}

struct pmu_error *pmu_read_report_keys(const struct pmu_branch_request *request,
                                       pmu_report_keys *keys, struct pmu_arena *texts)
{
    if (request->by)
        PMU_TRY(add_context_key(keys, "--by", request->by, texts));
    pmu_each (word, &request->sort)
        if (is(*word, "cycles") && request->view->detail == PMU_DETAIL_EDGES)
            add_key(keys, (struct pmu_report_key){"cycles", PMU_FROM_CYCLES});
        else if (!add_code_keys(keys, *word, request->view->is_of_edges))
            PMU_TRY(add_context_key(keys, "-s", *word, texts));
    return NULL;
}

enum pmu_branch_detail pmu_detail_of_request(const struct pmu_branch_request *request)
{
    bool splits_cycles =
        request->view->detail == PMU_DETAIL_EDGES && pmu_list_has(&request->sort, "cycles");
    return splits_cycles ? PMU_DETAIL_EDGE_CYCLES : request->view->detail;
}

struct pmu_error *pmu_set_branch_keys(struct pmu_branch_profile *profile,
                                      const struct pmu_branch_request *request)
{
    PMU_AUTO(pmu_free_at) pmu_report_keys keys = {0};
    PMU_AUTO(pmu_arena_deinit) struct pmu_arena texts = {0};
    PMU_TRY(pmu_read_report_keys(request, &keys, &texts));
    profile->aggregate.interval = request->interval;
    profile->aggregate.branches.keeps_folds = request->baseline && !request->is_partial;
    pmu_each (key, &keys) {
        profile->keeps_events_apart |= key->origin == PMU_FROM_EVENT;
        if (key->origin == PMU_FROM_ROW)
            pmu_tuples_add_key(&profile->aggregate.tuples, pmu_key_named(key->name));
    }
    return NULL;
}

struct pmu_error *pmu_check_sort_key(const struct pmu_aggregate *aggregate, const char *name)
{
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings tags = {0};
    pmu_each (group, &aggregate->runs.groups)
        pmu_each (tag, &group->tags)
            pmu_strings_intern(&tags, pmu_span_of(tag->key));
    return pmu_check_key(
        name, &tags, "edges also have kind, and for one end symbol_from, symbol_to and the like");
}
