#include "tests/support/lbr_ring.h"

#include <err.h>

#include "libtrace/model/fields.h"
#include "tests/support/random.h"

// One in so many chances.
enum {
    DOUBLED_ODDS = 4,     // for each sample
    ENTRY_ODDS = 100,     // for each taken branch
    INTERRUPT_ODDS = 500, // for each instruction
};

enum {
    KERNEL_CYCLES = 2000,
    ROLLBACK_BYTES = 64,
};

static const uint64_t kernel_return = 0xffffffff81e00a67;

unsigned lbr_quirk_named(const char *name)
{
    static const char *const names[] = {"doubled", "interrupts", "hidden",     "unfilled",
                                        "untimed", "saturated",  "wrong-path", "aborts",
                                        "fused",   "no-cycles"};
    for (unsigned i = 0; i < PMU_COUNT_OF(names); i++)
        if (strcmp(names[i], name) == 0)
            return 1U << i;
    errx(2, "no quirk is named %s", name);
}

static bool strikes(struct lbr_ring *ring, enum lbr_quirk quirk, uint64_t odds)
{
    return ring->quirks & quirk && random_below(&ring->seed, odds) == 0;
}

static void push(struct perf_branch *entries, struct perf_branch entry)
{
    memmove(entries + 1, entries, (LBR_MAX_DEPTH - 1) * sizeof(entry));
    entries[0] = entry;
}

static void take_sample(struct lbr_ring *ring, size_t depth)
{
    struct perf_branch stack[LBR_MAX_DEPTH];
    memcpy(stack, ring->entries, sizeof(stack));
    if (strikes(ring, LBR_DOUBLED, DOUBLED_ODDS))
        push(stack, stack[0]);
    lbr_recording_add(ring->recording, stack, depth);
    uint64_t period = ring->recording->period;
    ring->since_sample = 0;
    ring->next_sample = ring->is_dithered ? period / 2 + random_below(&ring->seed, period) : period;
}

void lbr_ring_log(struct lbr_ring *ring, struct perf_branch branch, uint64_t before)
{
    if (strikes(ring, LBR_WRONG_PATH, ENTRY_ODDS))
        push(ring->entries, (struct perf_branch){branch.from + 1, branch.to + 1,
                                                 PMU_BIT(PMU_BRANCH_SPECULATION_SHIFT)});
    if (strikes(ring, LBR_UNFILLED, ENTRY_ODDS))
        memset(ring->entries, 0, sizeof(ring->entries));
    if (strikes(ring, LBR_SATURATED, ENTRY_ODDS))
        branch.cycles = PMU_BRANCH_CYCLES_SATURATED;
    if (strikes(ring, LBR_UNTIMED, ENTRY_ODDS) || ring->quirks & LBR_NO_CYCLES)
        branch.cycles = 0;
    if (before && strikes(ring, LBR_FUSED, 2))
        branch.from = before;
    push(ring->entries, branch);
    if (++ring->since_sample >= (ring->next_sample ? ring->next_sample : ring->recording->period))
        take_sample(ring, ring->depth);
}

void lbr_ring_pass(struct lbr_ring *ring, uint64_t address)
{
    uint16_t cycles = ring->quirks & LBR_NO_CYCLES ? 0 : KERNEL_CYCLES;
    if (strikes(ring, LBR_INTERRUPTS, INTERRUPT_ODDS))
        push(ring->entries,
             (struct perf_branch){kernel_return, address, PMU_BRANCH_PREDICTED, cycles});
    if (strikes(ring, LBR_HIDDEN, INTERRUPT_ODDS)) {
        push(ring->entries, (struct perf_branch){address, 0});
        push(ring->entries, (struct perf_branch){0, address});
    }
    if (strikes(ring, LBR_ABORTS, INTERRUPT_ODDS))
        push(ring->entries,
             (struct perf_branch){address + ROLLBACK_BYTES, address, PMU_BRANCH_ABORT, cycles});
}

void lbr_ring_flush(struct lbr_ring *ring)
{
    if (ring->since_sample && !ring->is_dithered)
        take_sample(ring, PMU_MIN(ring->depth, ring->since_sample + 1));
}
