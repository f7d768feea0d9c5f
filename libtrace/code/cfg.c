#include "libtrace/code/cfg.h"

#include "libtrace/base/search.h"

void pmu_cfg_deinit(struct pmu_cfg *cfg)
{
    pmu_vec_deinit(&cfg->starts);
    pmu_vec_deinit(&cfg->arcs);
    pmu_vec_deinit(&cfg->first_arc);
}

uint32_t pmu_cfg_node_at(const struct pmu_cfg *cfg, uint64_t offset)
{
    size_t next = PMU_FIRST_WHERE(i, cfg->starts.count, cfg->starts.at[i] > offset);
    return next && next < cfg->starts.count ? (uint32_t)next - 1 : PMU_NOT_FOUND;
}

uint32_t pmu_cfg_node_starting_at(const struct pmu_cfg *cfg, uint64_t offset)
{
    uint32_t node = pmu_cfg_node_at(cfg, offset);
    return node != PMU_NOT_FOUND && cfg->starts.at[node] == offset ? node : PMU_NOT_FOUND;
}

void pmu_cfg_add_arc(struct pmu_cfg *cfg, struct pmu_cfg_arc arc)
{
    if (arc.from != PMU_NOT_FOUND && arc.to != PMU_NOT_FOUND)
        pmu_vec_push(&cfg->arcs, arc);
}

void pmu_cfg_add_insn_arcs(struct pmu_cfg *cfg, const struct pmu_insn *insn, uint64_t offset)
{
    uint32_t node = pmu_cfg_node_at(cfg, offset);
    uint64_t next = offset + insn->size, target = offset + (insn->target - insn->address);
    bool is_jump = insn->kind == PMU_INSN_JUMP;
    bool leaves = is_jump || insn->kind == PMU_INSN_RETURN || insn->kind == PMU_INSN_TRAP;
    if (!leaves || insn->is_conditional)
        pmu_cfg_add_arc(cfg, (struct pmu_cfg_arc){node, pmu_cfg_node_starting_at(cfg, next)});
    if (is_jump && !insn->is_indirect)
        pmu_cfg_add_arc(cfg, (struct pmu_cfg_arc){node, pmu_cfg_node_starting_at(cfg, target)});
}

void pmu_cfg_index_arcs(struct pmu_cfg *cfg)
{
    for (uint32_t node = 0, arc = 0; node <= cfg->starts.count; node++) {
        pmu_vec_push(&cfg->first_arc, arc);
        while (arc < cfg->arcs.count && cfg->arcs.at[arc].from == node)
            arc++;
    }
}

static int compare_arcs(const void *left, const void *right)
{
    const struct pmu_cfg_arc *a = left, *b = right;
    if (a->from != b->from)
        return PMU_COMPARE(a->from, b->from);
    if ((a->count > 0) != (b->count > 0))
        return PMU_COMPARE(b->count, a->count);
    return a->to != b->to ? PMU_COMPARE(a->to, b->to) : PMU_COMPARE(a->count, b->count);
}

void pmu_cfg_sort_arcs(struct pmu_cfg *cfg)
{
    pmu_vec_sort(&cfg->arcs, compare_arcs);
    pmu_cfg_index_arcs(cfg);
}
