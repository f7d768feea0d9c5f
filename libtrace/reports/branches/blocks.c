#include "libtrace/reports/branches/blocks.h"

static void add_blocks(const struct pmu_flow *flow, const struct pmu_decoded_code *piece,
                       pmu_block_vec *blocks)
{
    for (size_t first = 0, next = 0; first < piece->insns.count; first = next) {
        bool is_known = true;
        do
            is_known &= !piece->insns.at[next++].is_size_unknown;
        while (next < piece->insns.count && !piece->starts_block[next]);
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

void pmu_find_blocks(const struct pmu_flow *flow, pmu_block_vec *blocks)
{
    const struct pmu_decoded_code *last = NULL;
    pmu_each (range, &flow->ranges) {
        uint64_t offset = range->start_offset;
        if (last && last->module == range->module)
            offset = PMU_MAX(offset, last->offset + last->code.bytes.size);
        while (offset <= range->end_offset) {
            const struct pmu_decoded_code *piece =
                pmu_decoded_code_at(flow->code, range->module, offset);
            if (!piece || piece == last)
                break;
            add_blocks(flow, piece, blocks);
            last = piece;
            offset = piece->offset + piece->code.bytes.size;
        }
    }
}
