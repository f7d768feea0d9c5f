#include "libtrace/kernel/chains.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    WORD_SIZE = sizeof(uint64_t),
    // A larger memo falls out of the cache, and then costs as much as walking the chain.
    MEMO_SLOTS = 16 * 1024,
};

// A place in a recorded chain.
struct walk {
    struct pmu_cursor words;
    enum pmu_mode mode;
    enum pmu_location_role role; // of the next address
};

void pmu_chains_deinit(struct pmu_chains *chains)
{
    pmu_memo_deinit(&chains->whole);
    free(chains->forks.slots);
    for (size_t i = 0; i < PMU_CHAIN_TRAILS; i++)
        pmu_vec_deinit(&chains->trails[i].steps);
    pmu_vec_deinit(&chains->steps);
}

static enum pmu_mode mode_of_context(uint64_t marker)
{
    switch (marker) {
    case PERF_CONTEXT_HV:
        return PMU_MODE_HYPERVISOR;
    case PERF_CONTEXT_KERNEL:
        return PMU_MODE_KERNEL;
    case PERF_CONTEXT_USER:
    case PMU_CONTEXT_USER_DEFERRED:
        return PMU_MODE_USER;
    case PERF_CONTEXT_GUEST_KERNEL:
        return PMU_MODE_GUEST_KERNEL;
    case PERF_CONTEXT_GUEST:
    case PERF_CONTEXT_GUEST_USER:
        return PMU_MODE_GUEST_USER;
    default:
        return PMU_MODE_UNKNOWN;
    }
}

// The first address of each context is where it was interrupted; the others are return addresses.
static inline bool next_step(struct walk *walk, struct pmu_chain_step *step)
{
    while (walk->words.left) {
        uint64_t word = pmu_read_u64(&walk->words);
        if (word < PERF_CONTEXT_MAX) {
            *step = (struct pmu_chain_step){word, (uint16_t)walk->mode, (uint16_t)walk->role};
            walk->role = PMU_AT_RETURN;
            return true;
        }
        walk->mode = mode_of_context(word);
        walk->role = PMU_AT_INSTRUCTION;
        if (word == PMU_CONTEXT_USER_DEFERRED)
            pmu_read_u64(&walk->words); // the cookie
    }
    return false;
}

static bool is_same_step(const struct pmu_chain_step *a, const struct pmu_chain_step *b)
{
    return a->address == b->address && a->mode == b->mode && a->role == b->role;
}

static bool is_same_frame(struct pmu_frame a, struct pmu_frame b)
{
    return a.location == b.location && a.caller == b.caller;
}

// The new frames of a chain are added one after another, so most frames directly follow their
// callers. Those are found there and need no index, which would miss the cache at every step.
static pmu_id intern_frame(struct pmu_chains *chains, struct pmu_catalog *catalog,
                           struct pmu_frame frame)
{
    pmu_id next = frame.caller + 1;
    if (next == catalog->frames.count) {
        pmu_vec_push(&catalog->frames, frame);
        return next;
    }
    struct pmu_index *index = &chains->forks;
    if (pmu_index_is_full(index))
        pmu_index_grow(index);
    uint32_t hash = pmu_hash_row(&frame, sizeof(frame));
    size_t at = hash & index->mask;
    __builtin_prefetch(&index->slots[at]);
    if (is_same_frame(catalog->frames.at[next], frame))
        return next;
    for (; index->slots[at].position; at = (at + 1) & index->mask) {
        pmu_id id = index->slots[at].position - 1;
        if (index->slots[at].hash == hash && is_same_frame(catalog->frames.at[id], frame))
            return id;
    }
    pmu_vec_push(&catalog->frames, frame);
    index->slots[at] = (struct pmu_index_slot){hash, (uint32_t)catalog->frames.count};
    index->used++;
    return (pmu_id)catalog->frames.count - 1;
}

static pmu_id walk_chain(struct pmu_chains *chains, struct pmu_spaces *spaces,
                         const struct pmu_task *task, struct walk walk)
{
    pmu_vec_reserve(&chains->steps, walk.words.left / WORD_SIZE + 1);
    struct pmu_chain_step *steps = chains->steps.at;
    size_t left = 0;
    while (next_step(&walk, &steps[left]))
        left++;

    struct pmu_chain_trail *trail = &chains->trails[task->tid % PMU_CHAIN_TRAILS];
    size_t known = trail->view == task->process->view ? trail->steps.count : 0, shared = 0;
    for (; left && shared < known && is_same_step(&trail->steps.at[shared], &steps[left - 1]);
         left--)
        shared++;
    trail->view = task->process->view;
    trail->steps.count = shared;
    pmu_vec_reserve(&trail->steps, left);

    // The locations come first, since unlike the frames they need not wait for one another.
    for (size_t i = 0; i < left; i++)
        steps[i].frame =
            pmu_spaces_locate(spaces, task, steps[i].mode, steps[i].address, steps[i].role);
    pmu_id frame = shared ? trail->steps.at[shared - 1].frame : 0;
    while (left--) {
        frame = intern_frame(chains, spaces->modules.catalog,
                             (struct pmu_frame){steps[left].frame, frame});
        steps[left].frame = frame;
        trail->steps.at[trail->steps.count++] = steps[left];
    }
    return frame;
}

pmu_id pmu_chains_intern(struct pmu_chains *chains, struct pmu_spaces *spaces,
                         const struct pmu_task *task, struct pmu_sample *sample)
{
    struct walk whole = {pmu_cursor(sample->tail->chain, spaces->modules.options.is_swapped),
                         PMU_MODE_UNKNOWN, PMU_AT_INSTRUCTION};
    struct walk callers = whole;
    struct pmu_chain_step leaf;
    if (!next_step(&callers, &leaf)) {
        sample->flags |= PMU_SAMPLE_CHAIN_EMPTY;
        return 0;
    }
    if (leaf.address != sample->ip) {
        sample->flags |= PMU_SAMPLE_CHAIN_HAS_LEAF;
        callers = whole;
    }
    XXH128_hash_t hash = XXH3_128bits(callers.words.at, callers.words.left);
    hash.high64 += (uint64_t)callers.mode << 8 | callers.role;
    uint32_t view = task->process->view;
    pmu_memo_reserve(&chains->whole, 1, MEMO_SLOTS);
    struct pmu_memo_slot *slot = pmu_memo_find(&chains->whole, hash.low64, hash.high64, view);
    if (!slot->view) {
        pmu_id frame = walk_chain(chains, spaces, task, callers);
        pmu_memo_fill(&chains->whole, slot,
                      (struct pmu_memo_slot){hash.low64, hash.high64, view, frame});
    }
    return slot->value;
}
