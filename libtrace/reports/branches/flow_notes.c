// What a flow used and what it dropped, as notes.
#include <inttypes.h>

#include "libtrace/reports/branches/flow.h"

enum {
    // Interrupts and context switches spoil some ranges of any recording, but not this many.
    WORRYING_PERCENT = 5,
    UNUSABLE_PERCENT = 25,
};

static const struct {
    const char *name;
    bool is_suspect; // a branch filter or a wrong binary would cause it
} drops[PMU_DROP_LIMIT] = {
    [PMU_DROP_DOUBLED] = {"doubled"},
    [PMU_DROP_HIDDEN] = {"hidden_address"},
    [PMU_DROP_ABORTED] = {"aborted"},
    [PMU_DROP_INTERRUPTED] = {"interrupt"},
    [PMU_DROP_PRIVILEGE] = {"cross_privilege"},
    [PMU_DROP_CROSS_MODULE] = {"cross_module", true},
    [PMU_DROP_BACKWARD] = {"backward", true},
    [PMU_DROP_TOO_LONG] = {"too_long", true},
    [PMU_DROP_THROUGH_BRANCH] = {"through_branch", true},
    [PMU_DROP_NO_BRANCH] = {"no_branch_at_end", true},
};

static const char *const counter_keys[PMU_STACK_COUNTERS] = {
    [PMU_STACKS] = "stacks",
    [PMU_STACKS_EMPTY] = "stacks_dropped(empty)",
    [PMU_STACKS_OF_CALLS] = "stacks_dropped(call_stack)",
    [PMU_STACKS_SHARED] = "stacks_dropped(group_copy)",
    [PMU_ENTRIES_UNFILLED] = "entries_dropped(unfilled)",
    [PMU_ENTRIES_WRONG_PATH] = "entries_dropped(wrong_path)",
    [PMU_ENTRIES_NOT_TAKEN] = "entries_dropped(not_taken)",
    [PMU_ENTRIES_OF_STARTS] = "range_starts",
};

static void add_any(struct pmu_notes *notes, const char *key, uint64_t amount)
{
    if (amount)
        pmu_notes_add(notes, key, amount);
}

static void add_drops(struct pmu_notes *notes, const char *what, const uint64_t *amounts)
{
    for (size_t drop = PMU_KEPT + 1; drop < PMU_DROP_LIMIT; drop++) {
        PMU_AUTO_FREE char *key = pmu_format("%s_dropped(%s)", what, drops[drop].name);
        add_any(notes, key, amounts[drop]);
    }
}

static void account_for_ranges(const struct pmu_flow *flow, struct pmu_notes *notes)
{
    uint64_t count = 0, timed = 0, saturated = 0, with_syscall = 0, without_code = 0, cycles = 0;
    pmu_each (range, &flow->ranges) {
        count += range->taken.count;
        timed += range->timed;
        saturated += range->saturated;
        cycles += range->cycles;
        with_syscall += range->has_syscall ? range->taken.count : 0;
        without_code += range->insns ? 0 : range->taken.count;
    }
    pmu_notes_add(notes, "ranges", count);
    pmu_notes_add(notes, "ranges_timed", timed);
    add_any(notes, "timed_cycles", cycles);
    add_any(notes, "ranges_untimed(zero)", count - timed - saturated - with_syscall);
    add_any(notes, "ranges_untimed(saturated)", saturated);
    add_any(notes, "ranges_untimed(syscall)", with_syscall);
    add_any(notes, "ranges_without_code", without_code);
    add_drops(notes, "ranges", flow->ranges_dropped);
    add_any(notes, "stacks_without_ranges(filtered)", flow->filtered_stacks);
}

void pmu_flow_account(const struct pmu_flow *flow, struct pmu_notes *notes)
{
    for (size_t counter = 0; counter < PMU_STACK_COUNTERS; counter++)
        add_any(notes, counter_keys[counter], flow->counters[counter]);
    uint64_t branches = 0, not_taken = 0;
    pmu_each (transfer, &flow->transfers) {
        branches += transfer->taken.count;
        not_taken += transfer->not_taken.count;
    }
    pmu_notes_add(notes, "branches", branches);
    add_any(notes, "branches_not_taken", not_taken);
    add_drops(notes, "entries", flow->entries_dropped);
    if (flow->has_ranges)
        account_for_ranges(flow, notes);
}

// Whether over a percentage of the ranges were impossible. Gives their number, and that of all.
static bool are_many_impossible(struct pmu_notes *notes, int percent, uint64_t *suspect,
                                uint64_t *all)
{
    const struct pmu_note *kept = pmu_notes_find(notes, "ranges");
    *suspect = 0;
    for (size_t drop = PMU_KEPT + 1; drop < PMU_DROP_LIMIT; drop++) {
        PMU_AUTO_FREE char *key = pmu_format("ranges_dropped(%s)", drops[drop].name);
        const struct pmu_note *note = pmu_notes_find(notes, key);
        *suspect += note && drops[drop].is_suspect ? note->total : 0;
    }
    *all = *suspect + (kept ? kept->total : 0);
    return kept && 100 * (double)*suspect > percent * (double)*all;
}

void pmu_warn_of_dropped_ranges(struct pmu_notes *notes)
{
    uint64_t suspect = 0, all = 0;
    if (are_many_impossible(notes, WORRYING_PERCENT, &suspect, &all))
        pmu_notes_warn(notes,
                       "%" PRIu64 " of %" PRIu64 " ranges are impossible and were dropped; if the "
                       "recording had a branch filter (-j) or another binary, the rest are "
                       "unsound too",
                       suspect, all);
}

struct pmu_error *pmu_check_dropped_ranges(struct pmu_notes *notes)
{
    uint64_t suspect = 0, all = 0;
    if (are_many_impossible(notes, UNUSABLE_PERCENT, &suspect, &all))
        return pmu_fail("%" PRIu64 " of %" PRIu64 " ranges are impossible, so the recording is of "
                        "another binary or had a branch filter (-j); a profile from it would be "
                        "wrong",
                        suspect, all);
    pmu_warn_of_dropped_ranges(notes);
    return NULL;
}
