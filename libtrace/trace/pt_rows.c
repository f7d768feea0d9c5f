#include "libtrace/trace/pt_rows.h"

enum {
    SLICE_BRANCHES = 4096,
    SLICE_INSN_RUNS = 8 * SLICE_BRANCHES,
    MOST_HELD = 256 * 1024, // rows and branches: more than the usual 16 KiB between PSBs can give
};

static const char *const event_names[PMU_PT_EVENTS] = {"pt-instructions", "pt-cycles",
                                                       "pt-branches", "pt-branch-stacks"};

struct pmu_pt_insn_run {
    uint32_t first, count; // in the code's `insns`
};

struct pmu_pt_cycle_share {
    uint64_t cycles;
    pmu_id location;
};

bool pmu_pt_find_events(const struct pmu_catalog *catalog, pmu_id ids[PMU_PT_EVENTS])
{
    bool has_any = false;
    for (size_t kind = 0; kind < PMU_PT_EVENTS; kind++) {
        pmu_id name = pmu_strings_find(&catalog->strings, pmu_span_of(event_names[kind]));
        ids[kind] = 0;
        for (pmu_id id = 1; name && id < catalog->events.count; id++)
            if (catalog->events.at[id].name == name && !catalog->events.at[id].attr)
                ids[kind] = id;
        has_any |= ids[kind] != 0;
    }
    return has_any;
}

void pmu_pt_events_deinit(struct pmu_pt_events *events)
{
    pmu_vec_deinit(&events->weights);
    pmu_vec_deinit(&events->weighted);
}

void pmu_pt_rows_deinit(struct pmu_pt_rows *rows)
{
    pmu_vec_deinit(&rows->branches);
    pmu_vec_deinit(&rows->insn_runs);
    pmu_vec_deinit(&rows->awaiting_cycles);
    pmu_vec_deinit(&rows->cycle_shares);
    pmu_batch_deinit(&rows->held);
}

static pmu_id id_of(struct pmu_pt_events *events, enum pmu_pt_event kind)
{
    bool has_stacks = kind == PMU_PT_STACKS;
    if (!events->ids[kind])
        events->ids[kind] = pmu_decoding_add_event(
            events->decoding, event_names[kind],
            (has_stacks ? PMU_BRANCH_FIELDS : 0) | (events->is_timed ? PMU_FIELD(TIME) : 0),
            has_stacks ? PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE : 0);
    return events->ids[kind];
}

static void add_row(struct pmu_pt_rows *rows, pmu_id event, pmu_id location, uint64_t period)
{
    const struct pmu_catalog *catalog = &rows->events->decoding->run->catalog;
    struct pmu_batch *held = &rows->held;
    if (!held->fields)
        pmu_batch_reset(held, PMU_PT_COLUMNS);
    size_t row = pmu_add_decoded_row(held, rows->stream, event, rows->thread, rows->time);
    held->location[row] = location;
    held->period[row] = period;
    held->flags[row] =
        catalog->modules.at[catalog->locations.at[location].module].mode | PMU_SAMPLE_EXACT;
}

static inline void weigh(struct pmu_pt_events *events, pmu_id location, uint64_t weight)
{
    if (!events->weights.at[location])
        pmu_vec_push(&events->weighted, location);
    events->weights.at[location] += weight;
}

static void add_weighted_rows(struct pmu_pt_rows *rows, enum pmu_pt_event kind)
{
    struct pmu_pt_events *events = rows->events;
    pmu_each (location, &events->weighted) {
        add_row(rows, id_of(events, kind), *location, events->weights.at[*location]);
        events->weights.at[*location] = 0;
    }
    events->weighted.count = 0;
}

// A range is known by the entries at both its ends. So that the oldest is not lost between two
// stacks, and no branch is in both, a stack ends in an entry that has only a target.
static void add_stack(struct pmu_pt_rows *rows)
{
    struct pmu_pt_events *events = rows->events;
    struct pmu_catalog *catalog = &events->decoding->run->catalog;
    struct pmu_batch *held = &rows->held;
    size_t count = rows->branches.count;
    const struct pmu_edge *newest = &catalog->edges.at[rows->branches.at[count - 1].edge];
    add_row(rows, id_of(events, PMU_PT_STACKS), newest->from, 1);
    size_t entry = pmu_batch_add_branches(held, count + (rows->first_start != 0));
    for (; count--; entry++) {
        held->branch_edge[entry] = rows->branches.at[count].edge;
        held->branch_cycles[entry] = rows->branches.at[count].cycles;
        held->branch_flags[entry] = rows->branches.at[count].flags;
    }
    if (rows->first_start)
        held->branch_edge[entry] = pmu_intern_edge(catalog, 0, rows->first_start);
}

static void pass_on(struct pmu_pt_rows *rows)
{
    if (rows->held.count)
        pmu_batch_append(&rows->events->decoding->batch, &rows->held, NULL);
    pmu_batch_reset(&rows->held, PMU_PT_COLUMNS);
}

void pmu_pt_end_slice(struct pmu_pt_rows *rows)
{
    struct pmu_pt_events *events = rows->events;
    pmu_vec_extend_to(&events->weights, events->decoding->run->catalog.locations.count);
    pmu_each (run, &rows->insn_runs)
        for (uint32_t i = 0; i < run->count; i++)
            weigh(events, events->code->insns.at[run->first + i], 1);
    add_weighted_rows(rows, PMU_PT_INSTRUCTIONS);
    pmu_each (share, &rows->cycle_shares)
        weigh(events, share->location, share->cycles);
    add_weighted_rows(rows, PMU_PT_CYCLES);
    pmu_each (branch, &rows->branches)
        if (branch->flags >> PMU_BRANCH_TYPE_SHIFT != PMU_PT_INTERRUPT)
            weigh(events, events->decoding->run->catalog.edges.at[branch->edge].from, 1);
    add_weighted_rows(rows, PMU_PT_BRANCHES);
    if (rows->branches.count)
        add_stack(rows);
    rows->branches.count = rows->insn_runs.count = rows->cycle_shares.count = 0;
    rows->first_start = rows->range_start;
    if (rows->held.count + rows->held.branch_total >= MOST_HELD)
        pass_on(rows);
}

void pmu_pt_add_insns(struct pmu_pt_rows *rows, const struct pmu_pt_block *block, uint32_t count)
{
    if (rows->insn_runs.count >= SLICE_INSN_RUNS)
        pmu_pt_end_slice(rows);
    struct pmu_pt_insn_run run = {block->first, count};
    pmu_vec_push(&rows->insn_runs, run);
    if (rows->events->has_cycles && count && rows->awaiting_cycles.count < SLICE_INSN_RUNS)
        pmu_vec_push(&rows->awaiting_cycles, run);
}

void pmu_pt_add_branch(struct pmu_pt_rows *rows, pmu_id from, pmu_id to, uint32_t cycles,
                       uint64_t flags)
{
    pmu_id edge = pmu_intern_edge(&rows->events->decoding->run->catalog, from, to);
    pmu_vec_push(&rows->branches, (struct pmu_pt_branch){edge, cycles, flags});
    rows->range_start = to;
    if (rows->branches.count >= SLICE_BRANCHES)
        pmu_pt_end_slice(rows);
}

void pmu_pt_add_cycles(struct pmu_pt_rows *rows, pmu_id location, uint64_t cycles)
{
    if (!cycles)
        return;
    uint64_t insns = 0;
    pmu_each (run, &rows->awaiting_cycles)
        insns += run->count;
    if (!insns) {
        pmu_vec_push(&rows->cycle_shares, (struct pmu_pt_cycle_share){cycles, location});
        return;
    }
    uint64_t each = cycles / insns, rest = cycles % insns, carry = insns / 2;
    pmu_each (run, &rows->awaiting_cycles) {
        for (uint32_t i = 0; i < run->count; i++) {
            carry += rest;
            bool gets_more = carry >= insns;
            carry -= gets_more ? insns : 0;
            if (each + gets_more)
                pmu_vec_push(&rows->cycle_shares,
                             (struct pmu_pt_cycle_share){
                                 each + gets_more, rows->events->code->insns.at[run->first + i]});
        }
    }
    rows->awaiting_cycles.count = 0;
}

void pmu_pt_start_range(struct pmu_pt_rows *rows, pmu_id start)
{
    if (start == rows->range_start)
        return;
    rows->range_start = start;
    if (rows->branches.count)
        pmu_pt_end_slice(rows);
    rows->first_start = start;
}

void pmu_pt_commit(struct pmu_pt_rows *rows)
{
    pmu_pt_end_slice(rows);
    pass_on(rows);
}

void pmu_pt_discard(struct pmu_pt_rows *rows)
{
    rows->branches.count = rows->insn_runs.count = rows->cycle_shares.count = 0;
    rows->range_start = rows->first_start = 0;
    pmu_batch_reset(&rows->held, PMU_PT_COLUMNS);
}
