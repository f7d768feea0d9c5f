#include "libtrace/reports/branches/graph.h"

#include <inttypes.h>

#include "libtrace/model/names.h"
#include "libtrace/reports/branches/blocks.h"
#include "libtrace/reports/branches/sites.h"

enum {
    LEAST_TIMING_PERCENT = 5 // of a block's executions, for a range to be shown in it
};

// A run of adjacent blocks that have one symbol.
struct function {
    const struct pmu_block *blocks;
    size_t block_count;
    const char *name;
    uint64_t insns, hottest;
    bool is_picked;
};

typedef PMU_VEC(struct function) function_vec;

struct builder {
    struct pmu_graph *graph;
    struct pmu_run *run;
    struct pmu_flow flow;
    struct pmu_sites sites;
    struct pmu_buffer text;
    const struct function *function;
    struct pmu_map node_of_start; // by offset in the function at hand
};

void pmu_graph_deinit(struct pmu_graph *graph)
{
    pmu_vec_deinit(&graph->functions);
    pmu_vec_deinit(&graph->blocks);
    pmu_vec_deinit(&graph->arcs);
    pmu_arena_deinit(&graph->arena);
}

static const char *take_text(struct builder *builder)
{
    const char *text = pmu_arena_copy(&builder->graph->arena, pmu_buffer_span(&builder->text)).at;
    builder->text.count = 0;
    return text;
}

static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left, *b = right;
    if (a->is_picked != b->is_picked)
        return PMU_COMPARE(b->is_picked, a->is_picked);
    return a->insns != b->insns ? PMU_COMPARE(b->insns, a->insns) : strcmp(a->name, b->name);
}

static void find_functions(struct builder *builder, const pmu_block_vec *blocks,
                           struct pmu_selection *selection, function_vec *functions)
{
    struct pmu_code_location last = {0};
    pmu_each (block, blocks) {
        struct pmu_code_location spot =
            pmu_code_location_at(builder->run, block->module, block->start);
        if (!functions->count || spot.module != last.module || spot.symbol != last.symbol) {
            pmu_put_function_at(&builder->text, builder->flow.merged, spot);
            pmu_vec_push(functions, (struct function){block, 0, take_text(builder)});
        }
        last = spot;
        struct function *function = &functions->at[functions->count - 1];
        function->block_count++;
        function->insns += block->count * block->insns;
        function->hottest = PMU_MAX(function->hottest, block->count);
        function->is_picked |= block->count &&
                               pmu_selection_has(selection, builder->flow.merged, spot) &&
                               pmu_selection_starts_at(selection, builder->flow.merged, spot);
    }
    pmu_vec_sort(functions, compare_functions);
}

static const struct pmu_site *site_of(const struct builder *builder, const struct pmu_block *block)
{
    return pmu_site_at(&builder->sites, &builder->flow, block->module, block->end);
}

static bool falls_through(const struct pmu_insn *last)
{
    return last->is_conditional || (!pmu_insn_is_branch(last) && last->kind != PMU_INSN_TRAP);
}

// Adds what the stacks that hold every branch say. A block ran as often as the branch that ends it,
// or, if it has none, as often as it was entered.
static void count_entries(const struct builder *builder, pmu_block_vec *blocks)
{
    uint64_t fallen = 0; // from the block before
    pmu_each (block, blocks) {
        if (block != blocks->at && (block[-1].module != block->module ||
                                    block[-1].end + block[-1].last.size != block->start))
            fallen = 0;
        const struct pmu_site *start =
            pmu_site_at(&builder->sites, &builder->flow, block->module, block->start);
        const struct pmu_site *end = site_of(builder, block);
        uint64_t count = pmu_insn_is_branch(&block->last) ? pmu_executions_in_entries(end)
                                                          : fallen + start->arrivals_of_all;
        block->count += count;
        fallen = falls_through(&block->last) ? count - PMU_MIN(count, end->taken_of_all.count) : 0;
    }
}

static void put_timing(struct builder *builder, const struct pmu_block *block)
{
    const struct pmu_flow *flow = &builder->flow;
    for (const struct pmu_flow_range *range = site_of(builder, block)->first_range; range;
         range = builder->sites.next_range[range - flow->ranges.at]) {
        if (!range->timed || 100 * range->timed < LEAST_TIMING_PERCENT * block->count ||
            range->start_offset < builder->function->blocks->start)
            continue;
        pmu_putf(&builder->text, "%sfrom 0x%" PRIx64 ": p50 %" PRIu64 ", p99 %" PRIu64 " cycles",
                 builder->text.count ? "\n" : "",
                 pmu_shown_address(flow->run, range->module, range->start_offset),
                 pmu_range_quantile(flow, range, 50), pmu_range_quantile(flow, range, 99));
    }
}

static double heat_of(const struct builder *builder, uint64_t count)
{
    return fmin(1, (double)count / (double)builder->function->hottest);
}

// The position of a block in the graph, to which it is added if need be.
static uint32_t node_of(struct builder *builder, const struct pmu_block *block)
{
    uint64_t *known = pmu_map_slot(&builder->node_of_start, block->start);
    if (*known)
        return (uint32_t)*known - 1;
    struct pmu_graph_block node = {(uint32_t)builder->graph->functions.count - 1, block->count,
                                   heat_of(builder, block->count)};
    pmu_put_symoff(&builder->text, builder->flow.merged,
                   pmu_code_location_at(builder->run, block->module, block->start));
    node.place = take_text(builder);
    if (block->count)
        pmu_put_disassembly(&builder->text, builder->flow.code, block->module, block->start,
                            block->end);
    node.code = take_text(builder);
    put_timing(builder, block);
    node.timing = take_text(builder);
    pmu_vec_push(&builder->graph->blocks, node);
    *known = builder->graph->blocks.count;
    return (uint32_t)*known - 1;
}

static int compare_start(const void *offset, const void *block)
{
    return PMU_COMPARE(*(const uint64_t *)offset, ((const struct pmu_block *)block)->start);
}

// An arc that would leave the function is left out.
static void add_arc(struct builder *builder, const struct pmu_block *from, uint64_t to,
                    struct pmu_graph_arc arc)
{
    const struct pmu_block *target =
        bsearch(&to, builder->function->blocks, builder->function->block_count, sizeof(*target),
                compare_start);
    if (!target)
        return;
    arc.from = node_of(builder, from);
    arc.to = node_of(builder, target);
    arc.heat = heat_of(builder, arc.count);
    pmu_vec_push(&builder->graph->arcs, arc);
}

static void add_indirect_arcs(struct builder *builder, const struct pmu_block *block)
{
    const struct pmu_site *site = site_of(builder, block);
    struct target {
        uint64_t offset, count;
    };
    PMU_AUTO_VEC(struct target) targets = {0};
    for (pmu_id edge = site->first_edge; edge; edge = builder->sites.next_edge[edge]) {
        const struct pmu_transfer *transfer = &builder->flow.transfers.at[edge];
        const struct pmu_location *to = &builder->run->catalog.locations.at[transfer->to];
        if (to->module == block->module)
            pmu_vec_push(&targets, (struct target){to->offset, transfer->taken.count});
    }
    pmu_vec_sort(&targets, pmu_compare_u64); // by offset
    pmu_each (target, &targets) {
        // A stack has one more entry than ranges, and blocks count ranges.
        double share = (double)target->count / (double)site->transfers;
        add_arc(builder, block, target->offset,
                (struct pmu_graph_arc){.count = (uint64_t)llround(share * (double)block->count),
                                       .percent = 100 * share});
    }
}

static const char *callee_of(struct builder *builder, const struct pmu_block *block,
                             uint64_t target)
{
    if (block->last.is_indirect)
        return "indirect";
    pmu_put_function_at(&builder->text, builder->flow.merged,
                        pmu_code_location_at(builder->run, block->module, target));
    return take_text(builder);
}

static void add_arcs(struct builder *builder, const struct pmu_block *block)
{
    const struct pmu_insn *last = &block->last;
    const struct pmu_site *site = site_of(builder, block);
    uint64_t taken = site->endings.count + site->taken_of_all.count;
    uint64_t next = block->end + last->size, target = block->end + (last->target - last->address);
    double percent = last->is_conditional ? 100 * (double)taken / (double)block->count : NAN;

    if (last->kind == PMU_INSN_CALL) {
        add_arc(builder, block, next,
                (struct pmu_graph_arc){.kind = PMU_ARC_AFTER_CALL,
                                       .count = block->count,
                                       .percent = NAN,
                                       .callee = callee_of(builder, block, target)});
        return;
    }
    if (pmu_insn_has_target(last))
        add_arc(builder, block, target, (struct pmu_graph_arc){.count = taken, .percent = percent});
    else if (last->is_indirect)
        add_indirect_arcs(builder, block);
    if (falls_through(last))
        add_arc(builder, block, next,
                (struct pmu_graph_arc){.kind = PMU_ARC_FALL_THROUGH,
                                       .count = block->count - taken,
                                       .percent = 100 - percent});
}

static void add_function(struct builder *builder, const struct function *function)
{
    builder->function = function;
    pmu_vec_push(&builder->graph->functions, function->name);
    for (size_t i = 0; i < function->block_count; i++)
        if (function->blocks[i].count)
            node_of(builder, &function->blocks[i]);
    for (size_t i = 0; i < function->block_count; i++)
        if (function->blocks[i].count)
            add_arcs(builder, &function->blocks[i]);
    pmu_map_deinit(&builder->node_of_start);
}

struct pmu_error *pmu_branch_graph(struct pmu_branch_profile *profile,
                                   struct pmu_selection *selection, uint64_t limit,
                                   struct pmu_graph *graph, struct pmu_notes *notes)
{
    PMU_TRY(pmu_check_branch_input(profile, PMU_DETAIL_RANGES, notes));
    struct builder builder = {graph, profile->merged.run};
    PMU_AUTO(pmu_code_reader_deinit) struct pmu_code_reader code = {0};
    pmu_code_reader_init(&code, builder.run);
    pmu_flow_init(&builder.flow, profile, &code, NULL, PMU_DETAIL_OUTCOMES);
    pmu_sites_init(&builder.sites, &builder.flow);
    pmu_flow_account(&builder.flow, notes);
    pmu_warn_of_dropped_ranges(notes);

    PMU_AUTO(pmu_free_at) pmu_block_vec blocks = {0};
    PMU_AUTO(pmu_free_at) function_vec functions = {0};
    pmu_find_blocks(&builder.flow, &blocks);
    count_entries(&builder, &blocks);
    find_functions(&builder, &blocks, selection, &functions);
    for (size_t i = 0; i < PMU_MIN(functions.count, limit) && functions.at[i].is_picked; i++)
        add_function(&builder, &functions.at[i]);
    pmu_selection_account(selection, notes);

    pmu_buffer_deinit(&builder.text);
    pmu_sites_deinit(&builder.sites);
    pmu_flow_deinit(&builder.flow);
    if (graph->functions.count)
        return NULL;
    return pmu_fail("%s", blocks.count ? "no executed function with stored code is selected; "
                                         "--basic-blocks lists them"
                                       : "a graph needs the program's code, and none is at hand; "
                                         "give the program with --exe or --symfs");
}
