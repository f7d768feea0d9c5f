#include "libtrace/kernel/chains.h"

enum {
    PREFETCH_DISTANCE = 16
};

// A position in a recorded chain.
struct walk {
    struct pmu_cursor words;
    enum pmu_mode mode;
    enum pmu_location_role role; // of the next address
};

void pmu_chains_deinit(struct pmu_chains *chains)
{
    pmu_vec_deinit(&chains->nodes);
    pmu_vec_deinit(&chains->raw_locations);
    free(chains->forks.slots);
    for (size_t i = 0; i < PMU_CHAIN_THREADS; i++)
        pmu_vec_deinit(&chains->last[i].steps);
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

// `steps` are innermost first.
static uint32_t add_nodes(struct pmu_chains *chains, struct pmu_spaces *spaces,
                          const struct pmu_task *task, struct pmu_chain_step *steps, size_t left)
{
    struct pmu_last_chain *last = &chains->last[task->tid % PMU_CHAIN_THREADS];
    size_t known = last->view == task->process->view ? last->steps.count : 0, shared = 0;
    for (; left && shared < known && is_same_step(&last->steps.at[shared], &steps[left - 1]);
         left--)
        shared++;
    last->view = task->process->view;
    last->steps.count = shared;
    uint32_t node = shared ? last->steps.at[shared - 1].node : 0;
    pmu_vec_extend_to(&chains->nodes, 1);
    pmu_vec_extend_to(&chains->raw_locations, 1);
    while (left--) {
        struct pmu_chain_step step = steps[left];
        pmu_vec_push(&chains->raw_locations,
                     pmu_spaces_resolve(spaces, task, step.mode, step.address, step.role));
        pmu_vec_push(&chains->nodes, (struct pmu_chain_node){node});
        node = step.node = (uint32_t)chains->nodes.count - 1;
        pmu_vec_push(&last->steps, step);
    }
    return node;
}

uint32_t pmu_chains_add(struct pmu_chains *chains, struct pmu_spaces *spaces,
                        const struct pmu_task *task, struct pmu_sample *sample)
{
    struct walk walk = {pmu_cursor(sample->tail->chain, spaces->modules.options.is_swapped),
                        PMU_MODE_UNKNOWN, PMU_AT_INSTRUCTION};
    pmu_vec_reserve(&chains->steps, walk.words.left / sizeof(uint64_t) + 1);
    struct pmu_chain_step *steps = chains->steps.at;
    size_t count = 0;
    while (next_step(&walk, &steps[count]))
        count++;
    bool starts_at_ip = count && steps[0].address == sample->ip;
    if (!starts_at_ip)
        sample->flags |= count ? PMU_SAMPLE_CHAIN_HAS_LEAF : PMU_SAMPLE_CHAIN_EMPTY;
    count -= starts_at_ip;
    return count ? add_nodes(chains, spaces, task, steps + starts_at_ip, count) : 0;
}

static bool is_same_frame(struct pmu_frame a, struct pmu_frame b)
{
    return a.location == b.location && a.caller == b.caller;
}

// The new frames of a chain are added one after another, so most frames directly follow their
// callers. Those are found there, which keeps the index small.
static pmu_id intern_frame(struct pmu_index *index, struct pmu_catalog *catalog,
                           struct pmu_frame frame, uint32_t hash)
{
    pmu_id next = frame.caller + 1;
    if (next == catalog->frames.count)
        pmu_vec_push(&catalog->frames, frame);
    if (is_same_frame(catalog->frames.at[next], frame))
        return next;
    size_t at = hash & index->mask;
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

// A node's hash does not depend on the ids of its callers, so its slot can be fetched ahead.
static void intern_frames(struct pmu_chains *chains, struct pmu_catalog *catalog)
{
    struct pmu_chain_node *nodes = chains->nodes.at;
    struct pmu_index *index = &chains->forks;
    size_t count = chains->nodes.count;
    PMU_AUTO_FREE pmu_id *locations = pmu_resize(NULL, count, sizeof(*locations));
    pmu_set_intern_all(&catalog->locations, chains->raw_locations.at, count, locations);
    for (size_t i = 1; i < count; i++) {
        uint64_t key = pmu_pair(nodes[nodes[i].caller].hash, locations[i]);
        nodes[i].hash = pmu_hash_row(&key, sizeof(key));
    }
    for (size_t i = 1; i < count; i++) {
        if (pmu_index_is_full(index))
            pmu_index_grow(index);
        if (i + 2 * (size_t)PREFETCH_DISTANCE < count) {
            const struct pmu_chain_node *near = &nodes[i + PREFETCH_DISTANCE];
            __builtin_prefetch(&index->slots[near[PREFETCH_DISTANCE].hash & index->mask]);
            size_t at = near->hash & index->mask;
            at = (at + (index->slots[at].hash != near->hash)) & index->mask;
            __builtin_prefetch(catalog->frames.at + index->slots[at].position);
        }
        struct pmu_frame frame = {locations[i], nodes[nodes[i].caller].frame};
        nodes[i].frame = intern_frame(index, catalog, frame, nodes[i].hash);
    }
}

void pmu_chains_look_up(struct pmu_chains *chains, struct pmu_catalog *catalog, uint32_t *nodes,
                        size_t count)
{
    if (chains->nodes.count == 0)
        return;
    intern_frames(chains, catalog);
    for (size_t i = 0; i < count; i++)
        nodes[i] = chains->nodes.at[nodes[i]].frame;
    chains->nodes.count = chains->raw_locations.count = 0;
    for (size_t i = 0; i < PMU_CHAIN_THREADS; i++)
        chains->last[i].view = 0;
}
