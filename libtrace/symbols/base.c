#include "libtrace/symbols/base.h"

enum {
    PAGE = 4096,
    // Each probe tries one branch at every page of the code. These bound the work.
    MIN_PROBES = 32,
    MAX_DECODINGS = 256 * 1024,
    HOPELESS_LEAD = 64, // of misfits over fits, at which the counting stops
    // Fewer exact branches than this are chance, such as start-up code that all files share,
    // if another bias has more.
    CONVINCING = 3,
};

enum pmu_jump_fit pmu_fit_of_jump(const struct pmu_evidence *evidence, uint64_t bias,
                                  struct pmu_jump jump)
{
    const struct pmu_elf *file = evidence->binary->file;
    uint64_t address = jump.from - bias, kind_end = 0;
    struct pmu_machine_code code = {pmu_elf_code_from(file, address), address};
    if (!code.bytes.size)
        return PMU_JUMP_OUTSIDE;
    code.isa = pmu_isa_of(file->machine, file->machine == EM_ARM &&
                                             pmu_binary_code_kind(evidence->binary, address,
                                                                  &kind_end) == PMU_CODE_THUMB);
    if (code.isa == PMU_ISA_UNKNOWN || (int64_t)jump.to < 0) // an interrupt may come anywhere
        return PMU_JUMP_POSSIBLE;
    struct pmu_insn insn = pmu_decode(evidence->decoder, &code, address, NULL);
    if (pmu_insn_has_target(&insn))
        return insn.target == jump.to - bias ? PMU_JUMP_EXACT : PMU_JUMP_MISFIT;
    return pmu_insn_is_branch(&insn) || insn.is_far ? PMU_JUMP_POSSIBLE : PMU_JUMP_MISFIT;
}

struct tally {
    size_t of[PMU_JUMP_FIT_LIMIT];
};

static struct tally count_fits(const struct pmu_evidence *evidence, uint64_t bias)
{
    struct tally tally = {0};
    pmu_each (jump, &evidence->jumps) {
        tally.of[pmu_fit_of_jump(evidence, bias, *jump)]++;
        if (tally.of[PMU_JUMP_MISFIT] >
            tally.of[PMU_JUMP_EXACT] + tally.of[PMU_JUMP_POSSIBLE] + HOPELESS_LEAD)
            break;
    }
    return tally;
}

bool pmu_bias_is_refuted(const struct pmu_evidence *evidence, uint64_t bias)
{
    struct tally tally = count_fits(evidence, bias);
    return tally.of[PMU_JUMP_MISFIT] > tally.of[PMU_JUMP_EXACT] + tally.of[PMU_JUMP_POSSIBLE];
}

// Notes each bias that puts a branch on a direct branch to its target.
static void probe(const struct pmu_evidence *evidence, struct pmu_jump jump,
                  struct pmu_map *candidates)
{
    const struct pmu_elf *file = evidence->binary->file;
    pmu_each (segment, &file->segments) {
        uint64_t size = pmu_elf_code_from(file, segment->address).size;
        for (uint64_t at = (jump.from - segment->address) % PAGE; at < size; at += PAGE) {
            uint64_t bias = jump.from - (segment->address + at);
            if (pmu_fit_of_jump(evidence, bias, jump) == PMU_JUMP_EXACT)
                pmu_map_slot(candidates, bias);
        }
    }
}

static int compare_numbers(const void *left, const void *right)
{
    return PMU_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void pmu_infer_biases(const struct pmu_evidence *evidence, pmu_u64_vec *biases)
{
    size_t size = evidence->binary->file->bytes.size;
    size_t probes = PMU_MAX(MIN_PROBES, MAX_DECODINGS / (size / PAGE + 1));
    PMU_AUTO_VEC(struct pmu_jump) short_jumps = {0};
    pmu_each (jump, &evidence->jumps)
        if ((int64_t)jump->from > 0 && jump->to - jump->from + size < 2 * (uint64_t)size)
            pmu_vec_push(&short_jumps, *jump);
    PMU_AUTO(pmu_map_deinit) struct pmu_map exact_of_bias = {0};
    for (size_t i = 0; i < short_jumps.count; i += short_jumps.count / probes + 1)
        probe(evidence, short_jumps.at[i], &exact_of_bias);

    uint64_t most = 0, *exact = exact_of_bias.values.at;
    for (size_t i = 0; i < exact_of_bias.values.count; i++) {
        struct tally tally = count_fits(evidence, exact_of_bias.keys.at[i]);
        if (tally.of[PMU_JUMP_EXACT] > tally.of[PMU_JUMP_MISFIT])
            exact[i] = tally.of[PMU_JUMP_EXACT];
        most = PMU_MAX(most, exact[i]);
    }
    for (size_t i = 0; i < exact_of_bias.values.count; i++)
        if (exact[i] && exact[i] >= PMU_MIN(most, CONVINCING))
            pmu_vec_push(biases, exact_of_bias.keys.at[i]);
    pmu_vec_sort(biases, compare_numbers);
}
