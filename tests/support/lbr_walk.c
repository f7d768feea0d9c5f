#include "tests/support/lbr_walk.h"

#include <err.h>

#include "libtrace/model/fields.h"
#include "tests/support/lbr_ring.h"
#include "tests/support/random.h"

enum {
    PAGE = 4096,
    TARGETS_OF_AN_INDIRECT_BRANCH = 2,
    MISPREDICT_ODDS = 30,
    MISPREDICT_PENALTY = 15,
    MISS_ODDS = 50,
    MISS_CYCLES = 200,
    MISS_SPREAD = 32,
    MOST_DEAD_ENDS = 10000,
};

#define NOWHERE UINT32_MAX

static const uint64_t usual_base = 0x7f0000000000;

// Instructions are known by their positions.
struct walker {
    pmu_insn_vec insns;
    pmu_u32_vec stops;   // by instruction: the next branch or dead end, from there on
    pmu_u32_vec targets; // by instruction, or NOWHERE
    pmu_u32_vec origins;
    uint64_t bias; // from ELF addresses to those at run time
    uint64_t seed;
};

static int compare_address(const void *address, const void *insn)
{
    return PMU_COMPARE(*(const uint64_t *)address, ((const struct pmu_insn *)insn)->address);
}

static void read_code(struct walker *walker, const struct program_file *file, size_t origins)
{
    struct pmu_machine_code code = program_section(file, ".text");
    struct pmu_decoder *decoder = pmu_flow_decoder_create();
    pmu_decode_all(decoder, &code, NULL, 0, &walker->insns);
    pmu_decoder_destroy(decoder);
    pmu_vec_push(&walker->insns, (struct pmu_insn){.address = code.address + code.bytes.size});

    size_t count = walker->insns.count;
    pmu_vec_extend_to(&walker->stops, count);
    pmu_vec_extend_to(&walker->targets, count);
    PMU_AUTO(pmu_free_at) pmu_u32_vec entries = {0};
    for (size_t i = count; i-- > 0;) {
        const struct pmu_insn *insn = &walker->insns.at[i], *target = NULL;
        bool goes_on = insn->kind == PMU_INSN_OTHER || insn->kind == PMU_INSN_SYSCALL;
        walker->stops.at[i] = goes_on ? walker->stops.at[i + 1] : (uint32_t)i;
        if (pmu_insn_has_target(insn))
            target =
                bsearch(&insn->target, walker->insns.at, count, sizeof(*insn), compare_address);
        walker->targets.at[i] = target ? (uint32_t)(target - walker->insns.at) : NOWHERE;
        if (target)
            pmu_vec_push(&entries, walker->targets.at[i]);
    }
    if (!entries.count)
        errx(1, "%s has no branches", file->path);
    for (size_t i = 0; i < origins; i++)
        pmu_vec_push(&walker->origins, entries.at[random_below(&walker->seed, entries.count)]);
}

// A number that is always the same for one branch.
static uint64_t nature_of(uint32_t branch, uint64_t aspect)
{
    return random_next(&(uint64_t){branch + (aspect << 32)});
}

// Most branches nearly always go one way.
static bool is_taken(struct walker *walker, uint32_t branch)
{
    static const uint8_t percents[] = {0, 0, 0, 3, 50, 97, 100, 100};
    return random_below(&walker->seed, 100) < percents[nature_of(branch, 0) % sizeof(percents)];
}

static struct perf_branch entry_for(struct walker *walker, uint32_t from, uint32_t to,
                                    uint32_t insns, bool follows_mispredict)
{
    uint64_t cycles = 1 + insns / 3 + random_below(&walker->seed, 3);
    if (follows_mispredict)
        cycles += MISPREDICT_PENALTY;
    if (nature_of(from, 1) % 4 == 0 && random_below(&walker->seed, MISS_ODDS) == 0)
        cycles += MISS_CYCLES + random_below(&walker->seed, MISS_SPREAD);
    bool is_mispredicted =
        walker->insns.at[from].is_conditional && random_below(&walker->seed, MISPREDICT_ODDS) == 0;
    return (struct perf_branch){
        walker->insns.at[from].address + walker->bias, walker->insns.at[to].address + walker->bias,
        is_mispredicted ? PMU_BRANCH_MISPREDICTED : PMU_BRANCH_PREDICTED, (uint16_t)cycles};
}

// False if the walk comes to a dead end.
static bool fill_stack(struct walker *walker, struct perf_branch *stack, size_t depth)
{
    double skew = random_fraction(&walker->seed);
    uint32_t at = walker->origins.at[(size_t)(skew * skew * skew * (double)walker->origins.count)];
    uint32_t returns[LBR_MAX_DEPTH], start = at;
    size_t calls = 0;
    for (bool follows_mispredict = false; depth > 0;) {
        uint32_t from = walker->stops.at[at], to = walker->targets.at[from];
        const struct pmu_insn *insn = &walker->insns.at[from];
        if (!pmu_insn_is_branch(insn))
            return false;
        at = from + 1;
        if (insn->is_conditional && !is_taken(walker, from))
            continue;
        if (insn->kind == PMU_INSN_RETURN && calls) {
            to = returns[--calls];
        } else if (to == NOWHERE) {
            uint64_t choice = random_below(&walker->seed, TARGETS_OF_AN_INDIRECT_BRANCH);
            to = walker->origins.at[nature_of(from, 2 + choice) % walker->origins.count];
        }
        if (insn->kind == PMU_INSN_CALL)
            returns[calls++] = from + 1;
        stack[--depth] = entry_for(walker, from, to, from - start + 1, follows_mispredict);
        follows_mispredict = stack[depth].flags & PMU_BRANCH_MISPREDICTED;
        start = at = to;
    }
    return true;
}

void lbr_walk(struct lbr_walk walk, const struct program_file *file,
              struct lbr_recording *recording)
{
    struct walker walker = {.bias = file->is_relocatable ? usual_base : 0, .seed = walk.seed};
    read_code(&walker, file, walk.origins);
    uint64_t lead = file->code_address % PAGE;
    lbr_recording_map(recording, file->code_address - lead + walker.bias,
                      (lead + file->code_size + PAGE - 1) / PAGE * PAGE, file->code_offset - lead,
                      file->path, file->build_id);

    struct perf_branch stack[LBR_MAX_DEPTH];
    for (uint64_t written = 0; written < walk.branches; written += walk.depth) {
        for (unsigned tries = 0; !fill_stack(&walker, stack, walk.depth); tries++)
            if (tries == MOST_DEAD_ENDS)
                errx(1, "every walk through %s comes to a dead end", file->path);
        lbr_recording_add(recording, stack, walk.depth);
    }
    pmu_vec_deinit(&walker.insns);
    pmu_vec_deinit(&walker.stops);
    pmu_vec_deinit(&walker.targets);
    pmu_vec_deinit(&walker.origins);
}
