// Makes one run of the slices of a run: one group of runs, and one run set.
#include "libtrace/aggregate/slices.h"

struct piece {
    struct pmu_slice slice;
    pmu_tuple tags;              // without PMU_RUN_SET_KEY
    struct pmu_run_group *group; // NULL once it has joined another
};

struct joiner {
    struct pmu_aggregate *aggregate;
    PMU_VEC(struct piece) pieces;
    // Where each run set has rows of its own, as for means, those that share a run become one.
    bool has_sets;
    size_t set_key;
    pmu_value_id *parents;            // a union-find over the values of that key; 0 for a root
    bool has_joined, has_shared_time; // in the pass at hand
};

static void joiner_deinit(struct joiner *joiner)
{
    pmu_vec_deinit(&joiner->pieces);
    free(joiner->parents);
}

// ---- Run sets ----

static pmu_value_id root_of(const struct joiner *joiner, pmu_tuple tuple)
{
    pmu_value_id value = pmu_tuple_values(&joiner->aggregate->tuples, tuple)[joiner->set_key];
    while (joiner->parents[value])
        value = joiner->parents[value];
    return value;
}

static pmu_tuple in_united_set(const struct joiner *joiner, pmu_tuple tuple)
{
    return pmu_tuple_with(&joiner->aggregate->tuples, tuple, joiner->set_key,
                          root_of(joiner, tuple));
}

static void move_cost(struct pmu_costs *costs, uint32_t event, pmu_tuple from, pmu_tuple to)
{
    struct pmu_cost cost = pmu_cost_of(costs, event, from);
    if (!cost.is_known)
        return;
    *pmu_cost_at(costs, event, from) = (struct pmu_cost){0};
    pmu_cost_add(pmu_cost_at(costs, event, to), cost);
}

static bool is_of_whole_run(const char *series)
{
    for (const struct pmu_usage_fact *fact = pmu_usage_facts; fact->key; fact++)
        if (strcmp(series, fact->key) == 0)
            return true;
    return strcmp(series, PMU_ELAPSED_EVENT) == 0;
}

// Slices of the same time repeat that time and what the command used. With `are_rows_equal`, they
// repeat any event that both have. A row takes such a series from one slice only.
static void move_amounts(const struct joiner *joiner, bool are_rows_equal)
{
    struct pmu_aggregate *aggregate = joiner->aggregate;
    PMU_AUTO(pmu_map_deinit) struct pmu_map sources = {0}; // by row and series: a row, plus one
    size_t kept = 0;
    pmu_each (amount, &aggregate->amounts) {
        pmu_tuple source = amount->row;
        amount->row = in_united_set(joiner, source);
        if (are_rows_equal || (joiner->has_shared_time &&
                               is_of_whole_run(aggregate->series.at[amount->series].name))) {
            uint64_t *taken = pmu_map_slot(&sources, pmu_pair(amount->row, amount->series));
            *taken = *taken ?: source + 1;
            if (*taken != source + 1)
                continue;
        }
        aggregate->amounts.at[kept++] = *amount;
    }
    aggregate->amounts.count = kept;
}

static void move_chains(const struct joiner *joiner)
{
    struct pmu_call_chains *chains = &joiner->aggregate->chains;
    PMU_AUTO(pmu_call_tree_deinit) struct pmu_call_tree tree = chains->tree;
    PMU_AUTO_COSTS costs = chains->costs;
    chains->tree = (struct pmu_call_tree){0};
    chains->costs = (struct pmu_costs){0};
    PMU_AUTO_FREE pmu_node *moved = pmu_alloc(tree.nodes.count, sizeof(*moved));
    for (pmu_node id = 1; id < tree.nodes.count; id++) {
        struct pmu_tree_node node = tree.nodes.at[id];
        moved[id] =
            pmu_call_tree_child(&chains->tree, moved[node.parent],
                                node.parent ? node.tuple : in_united_set(joiner, node.tuple));
        pmu_costs_add_item(&chains->costs, moved[id], &costs, id);
    }
}

static void move_rows(const struct joiner *joiner, bool are_rows_equal)
{
    struct pmu_aggregate *aggregate = joiner->aggregate;
    PMU_AUTO(pmu_free_at) pmu_u32_vec rows = aggregate->rows;
    aggregate->rows = (pmu_u32_vec){0};
    pmu_each (row, &rows)
        aggregate->is_row.at[*row] = false;
    pmu_each (row, &rows) {
        pmu_tuple target = in_united_set(joiner, *row);
        pmu_aggregate_add_row(aggregate, target);
        for (uint32_t event = 0; target != *row && event < aggregate->events.count; event++) {
            move_cost(&aggregate->own, event, *row, target);
            move_cost(&aggregate->children, event, *row, target);
        }
    }
    move_amounts(joiner, are_rows_equal);
    move_chains(joiner);
    pmu_each (group, &aggregate->runs.groups)
        group->tuple = in_united_set(joiner, group->tuple);
}

// ---- Two slices ----

// A user who has tagged slices differently takes means of them apart.
static bool have_same_tags(const struct pmu_run_group *a, const struct pmu_run_group *b)
{
    static const char of_the_route[] =
        PMU_TAG_RUN " " PMU_TAG_FILE " " PMU_SLICE_TAG " " PMU_RUN_SET_KEY;
    pmu_each (tag, &a->tags) {
        const char *other = pmu_run_property(&b->tags, tag->key);
        if (other && other != tag->value &&
            !pmu_span_is_one_of(pmu_span_of(tag->key), of_the_route))
            return false;
    }
    return true;
}

static bool are_alike(const struct joiner *joiner, const struct pmu_run_group *a,
                      const struct pmu_run_group *b)
{
    return a->runs == b->runs && a->is_timed == b->is_timed &&
           pmu_run_group_has_failed(a) == pmu_run_group_has_failed(b) &&
           (!joiner->has_sets || have_same_tags(a, b));
}

static size_t count_shared_events(const struct pmu_run_group *a, const struct pmu_run_group *b)
{
    size_t count = 0;
    pmu_each (event, &a->events)
        count += pmu_run_group_has_event(b, *event);
    return count;
}

// Only the filter tells which events were counted, as a group lists those that were sampled.
static bool have_same_events(const struct piece *a, const struct piece *b)
{
    size_t count = a->group->events.count;
    return count == b->group->events.count && count == count_shared_events(a->group, b->group) &&
           (count || a->slice.events == b->slice.events);
}

// The notes of runs that were read directly are added later, so these totals may wrap until then.
static void join_pieces(struct joiner *joiner, struct piece *first, struct piece *next)
{
    struct pmu_run_table *runs = &joiner->aggregate->runs;
    struct pmu_notes *notes = &joiner->aggregate->notes;
    struct pmu_run_group *group = first->group, *other = PMU_TAKE(next->group);
    bool shares_time = next->slice.from < first->slice.to;
    uint64_t end = group->start_ns + group->elapsed_ns;
    uint64_t shared_ns =
        shares_time ? PMU_MIN(other->elapsed_ns, end - PMU_MIN(end, other->start_ns)) : 0;
    joiner->has_joined = true;
    joiner->has_shared_time |= shares_time;
    first->slice.to = PMU_MAX(first->slice.to, next->slice.to);
    group->flags |= other->flags;
    group->elapsed_ns += other->elapsed_ns - shared_ns;
    group->counted_ns = fmax(group->counted_ns, shares_time ? other->counted_ns : 0);
    pmu_each (event, &other->events)
        if (!pmu_run_group_has_event(group, *event))
            pmu_vec_push(&group->events, *event);
    pmu_each (loss, &other->losses) {
        uint64_t *amount = pmu_run_table_loss(runs, group, pmu_span_of(loss->reason));
        *amount = PMU_MAX(*amount, loss->amount);
    }
    if (joiner->has_sets && root_of(joiner, group->tuple) != root_of(joiner, other->tuple))
        joiner->parents[root_of(joiner, other->tuple)] = root_of(joiner, group->tuple);
    pmu_notes_add(notes, PMU_RUNS_NOTE, -other->runs);
    if (pmu_run_group_has_failed(other))
        pmu_notes_add(notes, PMU_FAILED_RUNS_NOTE, -other->runs);
    if (!other->is_timed)
        return;
    pmu_notes_add(notes, PMU_TIMED_RUNS_NOTE, -other->runs);
    pmu_notes_add(notes, PMU_ELAPSED_NOTE, -shared_ns);
    PMU_AUTO_FREE char *seconds = pmu_format("%.9f", (double)group->elapsed_ns / 1e9);
    pmu_run_table_set(runs, &group->facts, pmu_span_of(PMU_FACT_ELAPSED), pmu_span_of(seconds));
}

// ---- The slices of one run ----

// Each of these joins to `first` what it can of the pieces after it, up to `end`.
typedef void gatherer(struct joiner *joiner, struct piece *first, struct piece *end);

// Slices that differ in nothing but -e.
static void gather_events(struct joiner *joiner, struct piece *first, struct piece *end)
{
    struct pmu_slice last = first->slice;
    for (struct piece *next = first + 1; next < end && next->slice.from == last.from &&
                                         next->slice.to == last.to && next->slice.rows == last.rows;
         next++) {
        if (!next->group || next->slice.events == last.events ||
            count_shared_events(first->group, next->group) ||
            !are_alike(joiner, first->group, next->group))
            continue;
        last = next->slice;
        first->slice.events += last.events;
        join_pieces(joiner, first, next);
    }
}

// Slices of the same events, with other rows or other times. What one filter has left of one time
// can only come again from a file that is given twice, and is then another run.
static void gather_rows(struct joiner *joiner, struct piece *first, struct piece *end)
{
    // Slices with a gap are no repeats of each other. Elsewhere they stay apart, as what lies
    // between may still be merged.
    bool spans_gaps =
        joiner->has_sets && !pmu_tuples_have(&joiner->aggregate->tuples, PMU_DIMENSION_TIME);
    PMU_AUTO(pmu_map_deinit) struct pmu_map covered = {0}; // by filter: up to which time
    uint32_t all_rows = 0;
    bool rows_differ = false;
    for (struct piece *next = first;
         next < end && (spans_gaps || next == first || next->slice.from <= first->slice.to);
         next++) {
        struct pmu_slice slice = next->slice;
        uint64_t *until = pmu_map_slot(&covered, pmu_pair(slice.rows, slice.events));
        if (next != first &&
            (!next->group || slice.from < *until || !have_same_events(first, next) ||
             !are_alike(joiner, first->group, next->group)))
            continue;
        *until = slice.to;
        all_rows += (uint32_t)pmu_hash_mix(pmu_hash_mix(slice.from, slice.to), slice.rows);
        rows_differ |= slice.rows != first->slice.rows;
        if (next != first)
            join_pieces(joiner, first, next);
    }
    if (rows_differ)
        first->slice.rows = all_rows;
}

static bool are_of_one_run(const struct piece *a, const struct piece *b)
{
    return a->slice.run == b->slice.run && a->tags == b->tags;
}

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    int order = PMU_COMPARE(a->slice.run, b->slice.run);
    order = order ? order : PMU_COMPARE(a->tags, b->tags);
    order = order ? order : PMU_COMPARE(a->slice.from, b->slice.from);
    order = order ? order : PMU_COMPARE(a->slice.to, b->slice.to);
    order = order ? order : PMU_COMPARE(a->slice.rows, b->slice.rows);
    order = order ? order : PMU_COMPARE(a->slice.events, b->slice.events);
    return order ? order : PMU_COMPARE(a->group, b->group);
}

// Leaves only the pieces that have not joined another. Returns whether any has.
static bool make_pass(struct joiner *joiner, gatherer *gather)
{
    joiner->has_joined = joiner->has_shared_time = false;
    pmu_vec_sort(&joiner->pieces, compare_pieces);
    struct piece *kept = joiner->pieces.at, *end = kept, *last = kept + joiner->pieces.count;
    pmu_each (first, &joiner->pieces) {
        while (end < last && are_of_one_run(first, end))
            end++;
        if (!first->group)
            continue;
        gather(joiner, first, end);
        *kept++ = *first;
    }
    joiner->pieces.count = (size_t)(kept - joiner->pieces.at);
    if (joiner->has_sets && joiner->has_joined)
        move_rows(joiner, gather == gather_events);
    return joiner->has_joined;
}

// Equal slices are taken for a file that was given twice.
static void warn_of_overlap(struct joiner *joiner)
{
    pmu_vec_sort(&joiner->pieces, compare_pieces);
    for (size_t i = 1; i < joiner->pieces.count; i++) {
        const struct piece *a = &joiner->pieces.at[i - 1], *b = a + 1;
        if (are_of_one_run(a, b) && a->slice.rows == b->slice.rows &&
            a->slice.events == b->slice.events && b->slice.from < a->slice.to &&
            (a->slice.from != b->slice.from || a->slice.to != b->slice.to))
            pmu_notes_warn(&joiner->aggregate->notes, PMU_OVERLAP_WARNING);
    }
}

// A slice that -e has cut does not know the other events. Now a row that lacks one has a true 0, if
// all of its runs sampled it.
static void fill_in_zeros(struct pmu_aggregate *aggregate)
{
    const struct pmu_run_table *runs = &aggregate->runs;
    for (uint32_t event = 0; event < aggregate->events.count; event++) {
        uint32_t name =
            pmu_strings_find(&runs->texts, pmu_span_of(aggregate->events.at[event].name));
        PMU_AUTO(pmu_map_deinit) struct pmu_map unsure_sets = {0};
        pmu_each (group, &runs->groups)
            if (group->flags & PMU_RUNS_LACK_ROWS || !pmu_run_group_has_event(group, name))
                pmu_map_slot(&unsure_sets, group->tuple);
        pmu_each (row, &aggregate->rows) {
            if (pmu_map_find(&unsure_sets, pmu_run_set_of_row(aggregate, *row)))
                continue;
            if (pmu_costs_have(&aggregate->own, *row))
                pmu_cost_at(&aggregate->own, event, *row)->is_known = true;
            if (pmu_costs_have(&aggregate->children, *row))
                pmu_cost_at(&aggregate->children, event, *row)->is_known = true;
        }
    }
}

void pmu_join_slices(struct pmu_aggregate *aggregate)
{
    struct pmu_run_table *runs = &aggregate->runs;
    struct pmu_tuples *tuples = &aggregate->tuples;
    PMU_AUTO(joiner_deinit) struct joiner joiner = {aggregate};
    joiner.has_sets = pmu_tuples_find_key(tuples, PMU_RUN_SET_KEY, &joiner.set_key);
    joiner.parents = pmu_alloc(tuples->values.count, sizeof(*joiner.parents));
    pmu_vec_reserve(&joiner.pieces, 0);
    PMU_AUTO_FREE bool *is_kept = pmu_alloc(runs->groups.count, sizeof(*is_kept));
    pmu_each (group, &runs->groups) {
        struct piece piece = {.tags = group->tuple, .group = group};
        if (!pmu_parse_slice(pmu_run_property(&group->tags, PMU_SLICE_TAG), &piece.slice)) {
            is_kept[group - runs->groups.at] = true;
            continue;
        }
        if (joiner.has_sets)
            piece.tags = pmu_tuple_with(tuples, piece.tags, joiner.set_key, 0);
        pmu_forget_unknown_events(aggregate, group);
        pmu_vec_push(&joiner.pieces, piece);
    }
    warn_of_overlap(&joiner);
    // Events can be joined only where times and rows are equal, which they may be before or after.
    bool has_new_events = make_pass(&joiner, gather_events);
    make_pass(&joiner, gather_rows);
    has_new_events |= make_pass(&joiner, gather_events);
    pmu_each (piece, &joiner.pieces) {
        struct pmu_slice slice = piece->slice;
        bool is_whole = pmu_slice_has_all_time(slice) && !slice.rows && !slice.events;
        PMU_AUTO_FREE char *text = pmu_format_slice(slice);
        pmu_run_table_set(runs, &piece->group->tags, pmu_span_of(PMU_SLICE_TAG),
                          pmu_span_of(is_whole ? "" : text));
        is_kept[piece->group - runs->groups.at] = true;
    }
    pmu_run_table_keep(runs, is_kept);
    if (has_new_events)
        fill_in_zeros(aggregate);
    pmu_count_whole_runs_once(&aggregate->notes);
}
