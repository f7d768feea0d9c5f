#include "libtrace/reports/compilers/loop_bodies.h"

#include "libtrace/model/names.h"
#include "libtrace/reports/branches/flow_cfg.h"
#include "libtrace/reports/branches/loops.h"
#include "libtrace/reports/branches/report.h"

// The arc from a node that ran most often and stays in a loop, or NULL. *share is lowered to its
// part of all that stay.
static const struct pmu_cfg_arc *likeliest_arc(const struct pmu_flow_cfg *function, uint32_t loop,
                                               uint32_t node, double *share)
{
    const struct pmu_cfg *cfg = &function->cfg;
    const struct pmu_cfg_arc *best = NULL;
    double total = 0, to_best = 0;
    const struct pmu_cfg_arc *first = cfg->arcs.at + cfg->first_arc.at[node];
    const struct pmu_cfg_arc *end = cfg->arcs.at + cfg->first_arc.at[node + 1];
    for (const struct pmu_cfg_arc *arc = first; arc < end; arc++) {
        if (arc->count > 0 && pmu_loop_holds(&function->loops, loop, arc->to)) {
            total += arc->count;
            best = !best || arc->count > best->count ? arc : best;
        }
    }
    // An indirect call has an arc for each callee.
    for (const struct pmu_cfg_arc *arc = first; best && arc < end; arc++)
        to_best += arc->to == best->to ? arc->count : 0;
    *share = best ? PMU_MIN(*share, to_best / total) : *share;
    return best;
}

// An assembler refuses a target that is out of a branch's reach, and the model follows none.
static bool put_block(struct pmu_buffer *code, const struct pmu_flow_cfg *function, uint32_t node,
                      bool *has_call)
{
    PMU_AUTO_BUFFER text = {0};
    struct pmu_insn insn;
    for (uint64_t offset = pmu_node_offset(function, node);
         offset < pmu_node_offset(function, node + 1); offset += insn.size, text.count = 0) {
        if (!pmu_read_insn(function->flow->code, function->module, offset, &insn, &text) ||
            insn.kind == PMU_INSN_UNDECODED)
            return false;
        struct pmu_span words = pmu_buffer_span(&text), start, target;
        bool has_target =
            pmu_insn_has_target(&insn) && pmu_span_cut_last(words, ' ', &start, &target);
        pmu_put_span(code, has_target ? start : words);
        pmu_put(code, has_target ? " .\n" : "\n");
        *has_call |= insn.kind == PMU_INSN_CALL;
    }
    return true;
}

// False if the code is not known, or the way does not lead back to the head.
static bool put_iteration(struct pmu_buffer *code, const struct pmu_flow_cfg *function,
                          uint32_t head, struct pmu_loop_body *body)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map visits = {0};
    uint32_t loop = pmu_loop_of(&function->loops, head), node = head;
    while (!(*pmu_map_slot(&visits, node))++) {
        const struct pmu_cfg_arc *arc = likeliest_arc(function, loop, node, &body->path_share);
        if (!arc || !put_block(code, function, node, &body->has_call))
            return false;
        node = arc->to;
    }
    return node == head;
}

static const char *keep_text(struct pmu_loop_bodies *bodies, struct pmu_buffer *text)
{
    const char *kept = pmu_arena_copy(&bodies->arena, pmu_buffer_span(text)).at;
    text->count = 0;
    return kept;
}

static void add_body(struct pmu_loop_bodies *bodies, const struct pmu_flow_cfg *function,
                     const struct pmu_loop *loop, struct pmu_code_location at)
{
    const struct pmu_flow *flow = function->flow;
    struct pmu_loop_body body = {.iterations = loop->iterations,
                                 .cycles_p50 = loop->cycles_p50,
                                 .cycles_mean = loop->cycles_mean,
                                 .path_share = 1};
    PMU_AUTO_BUFFER text = {0};
    uint32_t head = pmu_cfg_node_starting_at(&function->cfg, loop->head);
    bodies->iterations += loop->iterations;
    if (!put_iteration(&text, function, head, &body)) {
        bodies->left_out += loop->iterations;
        return;
    }
    body.code = keep_text(bodies, &text);
    pmu_put_symoff(&text, flow->merged, at);
    body.place = keep_text(bodies, &text);
    pmu_putf(&text, "%s ", pmu_module_name(flow->run, at.module));
    text.count -= !pmu_put_source_line(&text, flow->run, at.scope);
    body.source = keep_text(bodies, &text);
    pmu_vec_push(bodies, body);
}

// Whether another loop that went round lies within this one.
static bool has_inner_loop(const struct pmu_flow_cfg *function, const struct pmu_loop *loop,
                           const struct pmu_loop *first, const struct pmu_loop *end)
{
    uint32_t own = pmu_loop_of(&function->loops, pmu_cfg_node_at(&function->cfg, loop->head));
    for (const struct pmu_loop *other = first; function->loops.at[own].span > 1 && other < end;
         other++)
        if (other != loop &&
            pmu_loop_holds(&function->loops, own, pmu_cfg_node_at(&function->cfg, other->head)))
            return true;
    return false;
}

// The loops come function by function, in the order of the flow's ranges.
static void add_bodies(struct pmu_loop_bodies *bodies, const struct pmu_flow *flow,
                       const pmu_loop_vec *loops, struct pmu_selection *selection)
{
    PMU_AUTO(pmu_sites_deinit) struct pmu_sites sites = {0};
    pmu_sites_init(&sites, flow);
    const struct pmu_flow_range *range = flow->ranges.at;
    for (size_t next = 0; next < loops->count && range < flow->ranges.at + flow->ranges.count;) {
        struct pmu_flow_cfg function = pmu_flow_cfg_of(flow, &sites, range);
        const struct pmu_loop *first = &loops->at[next];
        while (next < loops->count && loops->at[next].module == function.module &&
               pmu_cfg_node_at(&function.cfg, loops->at[next].head) != PMU_NOT_FOUND)
            next++;
        for (const struct pmu_loop *loop = first; loop < loops->at + next; loop++) {
            struct pmu_code_location at =
                pmu_code_location_at(flow->merged->run, loop->module, loop->head);
            if (pmu_selection_has(selection, flow->merged, at) &&
                pmu_selection_starts_at(selection, flow->merged, at) &&
                !has_inner_loop(&function, loop, first, loops->at + next))
                add_body(bodies, &function, loop, at);
        }
        range = function.ranges_end;
        pmu_flow_cfg_deinit(&function);
    }
}

static int compare_bodies(const void *left, const void *right)
{
    const struct pmu_loop_body *a = left, *b = right;
    return a->iterations != b->iterations ? PMU_COMPARE(b->iterations, a->iterations)
                                          : strcmp(a->place, b->place);
}

struct pmu_error *pmu_find_loop_bodies(struct pmu_branch_profile *profile,
                                       struct pmu_selection *selection,
                                       struct pmu_loop_bodies *bodies, struct pmu_notes *notes)
{
    PMU_TRY(pmu_check_branch_input(profile, PMU_DETAIL_LOOPS, notes));
    PMU_AUTO(pmu_code_reader_deinit) struct pmu_code_reader code = {0};
    pmu_code_reader_init(&code, profile->merged.run);
    PMU_AUTO(pmu_flow_deinit) struct pmu_flow flow = {0};
    pmu_flow_init(&flow, profile, &code, NULL, PMU_DETAIL_LOOPS);
    pmu_flow_account(&flow, notes);
    pmu_warn_of_dropped_ranges(notes);

    PMU_AUTO(pmu_free_at) pmu_loop_vec loops = {0};
    pmu_find_loops(&flow, &loops);
    add_bodies(bodies, &flow, &loops, selection);
    pmu_selection_account(selection, notes);
    pmu_vec_sort(bodies, compare_bodies);
    if (!bodies->count)
        return pmu_fail("no innermost loop with known code is selected; --loops lists the loops, "
                        "and --exe or --symfs gives the code");
    double percent = 100 * (double)bodies->left_out / (double)bodies->iterations;
    if (percent >= 1)
        pmu_notes_warn(notes,
                       "%.0f%% of the iterations of innermost loops are left out: their code is "
                       "not at hand, or cannot be followed",
                       percent);
    return NULL;
}

void pmu_loop_bodies_deinit(struct pmu_loop_bodies *bodies)
{
    pmu_vec_deinit(bodies);
    pmu_arena_deinit(&bodies->arena);
}
