#include "libtrace/symbols/load_address.h"

enum {
    PAGE = 4096,
    // Each probe tries one clue at every page of the code. These bound the work.
    MIN_PROBES = 32,
    MAX_DECODINGS = 256 * 1024,
    HOPELESS_LEAD = 64, // of misfits over fits, at which the counting stops
    // Fewer exact clues than this are chance, such as start-up code that all files share,
    // if another bias has more.
    CONVINCING = 3,
};

static enum pmu_clue_fit fit_of_name(struct pmu_binary *binary, uint64_t address, const char *name)
{
    struct pmu_extent extent = pmu_binary_extent(binary, address);
    return extent.entry && strcmp(pmu_symbol_table_name(extent.table, extent.entry), name) == 0
               ? PMU_CLUE_EXACT
               : PMU_CLUE_MISFIT;
}

enum pmu_clue_fit pmu_fit_of_clue(const struct pmu_load_evidence *evidence, uint64_t bias,
                                  struct pmu_clue clue)
{
    const struct pmu_elf *file = evidence->binary->file;
    uint64_t address = clue.from - bias, kind_end = 0;
    struct pmu_machine_code code = {pmu_elf_code_from(file, address), address};
    if (!code.bytes.size)
        return PMU_CLUE_OUTSIDE;
    if (clue.name)
        return fit_of_name(evidence->binary, address, clue.name);
    code.isa = pmu_isa_of(file->machine, file->machine == EM_ARM &&
                                             pmu_binary_code_kind(evidence->binary, address,
                                                                  &kind_end) == PMU_CODE_THUMB);
    if (code.isa == PMU_ISA_UNKNOWN || (int64_t)clue.to < 0) // an interrupt may come anywhere
        return PMU_CLUE_POSSIBLE;
    struct pmu_insn insn = pmu_decode(evidence->decoder, &code, address, NULL);
    if (pmu_insn_has_target(&insn))
        return insn.target == clue.to - bias ? PMU_CLUE_EXACT : PMU_CLUE_MISFIT;
    return pmu_insn_is_branch(&insn) || insn.is_far ? PMU_CLUE_POSSIBLE : PMU_CLUE_MISFIT;
}

struct tally {
    size_t of[PMU_CLUE_FIT_LIMIT];
};

static struct tally count_fits(const struct pmu_load_evidence *evidence, uint64_t bias)
{
    struct tally tally = {0};
    pmu_each (clue, &evidence->clues) {
        tally.of[pmu_fit_of_clue(evidence, bias, *clue)]++;
        if (tally.of[PMU_CLUE_MISFIT] >
            tally.of[PMU_CLUE_EXACT] + tally.of[PMU_CLUE_POSSIBLE] + HOPELESS_LEAD)
            break;
    }
    return tally;
}

bool pmu_bias_is_refuted(const struct pmu_load_evidence *evidence, uint64_t bias)
{
    struct tally tally = count_fits(evidence, bias);
    return tally.of[PMU_CLUE_MISFIT] > tally.of[PMU_CLUE_EXACT] + tally.of[PMU_CLUE_POSSIBLE];
}

// Notes each bias that makes a clue fit exactly.
static void probe(const struct pmu_load_evidence *evidence, struct pmu_clue clue,
                  struct pmu_map *candidates)
{
    const struct pmu_elf *file = evidence->binary->file;
    pmu_each (segment, &file->segments) {
        uint64_t size = pmu_elf_code_from(file, segment->address).size;
        for (uint64_t at = (clue.from - segment->address) % PAGE; at < size; at += PAGE) {
            uint64_t bias = clue.from - (segment->address + at);
            if (pmu_fit_of_clue(evidence, bias, clue) == PMU_CLUE_EXACT)
                pmu_map_slot(candidates, bias);
        }
    }
}

void pmu_infer_biases(const struct pmu_load_evidence *evidence, pmu_u64_vec *biases)
{
    size_t size = evidence->binary->file->bytes.size;
    size_t probes = PMU_MAX(MIN_PROBES, MAX_DECODINGS / (size / PAGE + 1));
    PMU_AUTO_VEC(struct pmu_clue) useful = {0};
    pmu_each (clue, &evidence->clues)
        if ((int64_t)clue->from > 0 && clue->to - clue->from + size < 2 * (uint64_t)size)
            pmu_vec_push(&useful, *clue);
    PMU_AUTO(pmu_map_deinit) struct pmu_map exact_of_bias = {0};
    for (size_t i = 0; i < useful.count; i += useful.count / probes + 1)
        probe(evidence, useful.at[i], &exact_of_bias);

    uint64_t most = 0, *exact = exact_of_bias.values.at;
    for (size_t i = 0; i < exact_of_bias.values.count; i++) {
        struct tally tally = count_fits(evidence, exact_of_bias.keys.at[i]);
        if (tally.of[PMU_CLUE_EXACT] > tally.of[PMU_CLUE_MISFIT])
            exact[i] = tally.of[PMU_CLUE_EXACT];
        most = PMU_MAX(most, exact[i]);
    }
    for (size_t i = 0; i < exact_of_bias.values.count; i++)
        if (exact[i] && exact[i] >= PMU_MIN(most, CONVINCING))
            pmu_vec_push(biases, exact_of_bias.keys.at[i]);
    pmu_vec_sort(biases, pmu_compare_u64);
}
