#include "libtrace/reports/branches/blocks.h"

#include "libtrace/base/sort.h"

static void add_blocks(const struct pmu_flow *flow, const struct pmu_decoded_code *piece,
                       pmu_block_vec *blocks)
{
    for (size_t first = 0, next = 0; first < piece->insns.count; first = next) {
        bool is_known = true;
        do
            is_known &= !piece->insns.at[next++].is_size_unknown;
        while (next < piece->insns.count && !pmu_starts_block(piece, &piece->insns.at[next]));
        struct pmu_block block = {
            .module = piece->module,
            .insns = is_known ? (uint32_t)(next - first) : 0,
            .start = pmu_insn_offset(piece, &piece->insns.at[first]),
            .end = pmu_insn_offset(piece, &piece->insns.at[next - 1]),
            .last = piece->insns.at[next - 1],
        };
        // An interrupt may cut a range in two. Either part is then seen, and only one has the end.
        block.count = pmu_flow_executed(flow, block.module, block.end);
        pmu_vec_push(blocks, block);
    }
}

// Offsets from the first to the last, which ran.
struct stretch {
    uint64_t first, last;
    pmu_id module;
};

typedef PMU_VEC(struct stretch) stretch_vec;

static void list_stretches(const struct pmu_flow *flow, stretch_vec *stretches)
{
    pmu_each (range, &flow->ranges)
        pmu_vec_push(stretches,
                     (struct stretch){range->start_offset, range->end_offset, range->module});
    if (flow->detail != PMU_DETAIL_OUTCOMES)
        return;
    pmu_each (transfer, &flow->transfers) {
        const struct pmu_location *at = &flow->run->catalog.locations.at[transfer->from];
        if (transfer->taken_of_all.count || transfer->not_taken.count)
            pmu_vec_push(stretches, (struct stretch){at->offset, at->offset, at->module});
    }
    pmu_vec_sort_by(stretches, first);
    pmu_vec_sort_by(stretches, module);
}

void pmu_find_blocks(const struct pmu_flow *flow, pmu_block_vec *blocks)
{
    const struct pmu_decoded_code *last = NULL;
    PMU_AUTO(pmu_free_at) stretch_vec stretches = {0};
    list_stretches(flow, &stretches);
    pmu_each (stretch, &stretches) {
        uint64_t offset = stretch->first;
        if (last && last->module == stretch->module)
            offset = PMU_MAX(offset, last->offset + last->code.bytes.size);
        while (offset <= stretch->last) {
            const struct pmu_decoded_code *piece =
                pmu_decoded_code_at(flow->code, stretch->module, offset);
            if (!piece || piece == last)
                break;
            add_blocks(flow, piece, blocks);
            last = piece;
            offset = piece->offset + piece->code.bytes.size;
        }
    }
}
