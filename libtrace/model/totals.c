#include "libtrace/model/totals.h"

enum {
    THREAD_SHIFT = 1, // above the bit for exactness
    EVENT_SHIFT = 21,
    MOST_THREADS = 1 << (EVENT_SHIFT - THREAD_SHIFT),
    MOST_EVENTS = 1 << (32 - EVENT_SHIFT),
    SPARE_OTHERS = 64 * 1024, // beyond one for each location
    STRIDE = 512,             // the rows whose memory is fetched together
};

void pmu_totals_deinit(struct pmu_totals *totals)
{
    pmu_vec_deinit(&totals->by_location);
    pmu_set_deinit(&totals->other_keys);
    pmu_vec_deinit(&totals->others);
    pmu_vec_deinit(&totals->stand_ins);
    pmu_map_deinit(&totals->thread_of_name);
    totals->samples = totals->count = 0;
}

// A thread without a name is shown by its id, so it stands for itself alone.
static void find_stand_ins(struct pmu_totals *totals, const struct pmu_catalog *catalog)
{
    for (size_t thread = totals->stand_ins.count; thread < catalog->threads.count; thread++) {
        pmu_id name = catalog->threads.at[thread].comm;
        uint64_t *first = pmu_map_slot(&totals->thread_of_name, name);
        if (!*first || !name)
            *first = thread;
        pmu_vec_push(&totals->stand_ins, (pmu_id)*first);
    }
}

// With periods and a count of 32 bits, no sum can overflow.
static bool can_add(const struct pmu_totals *totals, const struct pmu_catalog *catalog,
                    const struct pmu_batch *batch)
{
    uint64_t period_bits = 0;
    for (size_t row = 0; row < batch->count; row++)
        period_bits |= batch->period[row];
    return !(batch->fields & (PMU_FIELD(LATENCY) | PMU_FIELD(RAW))) && period_bits <= UINT32_MAX &&
           totals->samples + batch->count <= UINT32_MAX && catalog->events.count <= MOST_EVENTS &&
           catalog->threads.count <= MOST_THREADS &&
           totals->others.count < catalog->locations.count + SPARE_OTHERS;
}

// Each step is a loop of its own that fetches what the next needs, so that cache misses overlap.
static void add_rows(struct pmu_totals *totals, const struct pmu_batch *batch, size_t first)
{
    size_t count = PMU_MIN(STRIDE, batch->count - first), other_count = 0, new_count = 0;
    const pmu_id *locations = batch->location + first;
    const uint64_t *periods = batch->period + first;
    struct pmu_total *by_location = totals->by_location.at;
    uint32_t contexts[STRIDE], other_rows[STRIDE], ids[STRIDE];
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&by_location[locations[i]], 1);
        contexts[i] = batch->event[first + i] << EVENT_SHIFT |
                      totals->stand_ins.at[batch->thread[first + i]] << THREAD_SHIFT;
    }
    for (size_t i = 0; pmu_batch_has(batch, PMU_FIELD_FLAGS) && i < count; i++)
        contexts[i] |= (batch->flags[first + i] & PMU_SAMPLE_EXACT) != 0;
    for (uint32_t i = 0; i < count; i++) {
        struct pmu_total *total = &by_location[locations[i]];
        if (!total->samples) {
            total->context = contexts[i];
            new_count++;
        }
        bool matches = total->context == contexts[i];
        total->samples += matches;
        total->period += periods[i] * matches;
        other_rows[other_count] = i;
        other_count += !matches;
    }

    uint64_t keys[STRIDE];
    for (size_t i = 0; i < other_count; i++)
        keys[i] = pmu_pair(contexts[other_rows[i]], locations[other_rows[i]]);
    pmu_set_intern_all(&totals->other_keys, keys, other_count, ids);
    totals->count += new_count + totals->other_keys.count - totals->others.count;
    pmu_vec_extend_to(&totals->others, totals->other_keys.count);
    for (size_t i = 0; i < other_count; i++)
        __builtin_prefetch(&totals->others.at[ids[i]], 1);
    for (size_t i = 0; i < other_count; i++) {
        struct pmu_total *total = &totals->others.at[ids[i]];
        *total = (struct pmu_total){contexts[other_rows[i]], total->samples + 1,
                                    total->period + periods[other_rows[i]]};
    }
}

bool pmu_totals_add(struct pmu_totals *totals, const struct pmu_catalog *catalog,
                    const struct pmu_batch *batch)
{
    if (!can_add(totals, catalog, batch))
        return false;
    find_stand_ins(totals, catalog);
    pmu_vec_extend_to(&totals->by_location, catalog->locations.count);
    for (size_t first = 0; first < batch->count; first += STRIDE)
        add_rows(totals, batch, first);
    totals->samples += batch->count;
    return true;
}

size_t pmu_totals_next(const struct pmu_totals *totals, const struct pmu_catalog *catalog,
                       size_t *position, struct pmu_total_row *rows)
{
    size_t firsts = totals->by_location.count, count = 0, at = *position;
    for (; at < firsts + totals->others.count && count < PMU_TOTAL_ROWS; at++) {
        struct pmu_total total =
            at < firsts ? totals->by_location.at[at] : totals->others.at[at - firsts];
        pmu_id event = total.context >> EVENT_SHIFT;
        rows[count] = (struct pmu_total_row){
            .event = event,
            .thread = (total.context >> THREAD_SHIFT) % MOST_THREADS,
            .location = (pmu_id)(at < firsts ? at : totals->other_keys.at[at - firsts]),
            .is_exact = total.context & 1,
            .samples = total.samples,
            .extra_period = total.period - total.samples * catalog->events.at[event].period,
        };
        count += total.samples != 0;
    }
    *position = at;
    return count;
}

void pmu_totals_to_batch(const struct pmu_catalog *catalog, const struct pmu_total_row *rows,
                         size_t count, struct pmu_batch *batch)
{
    pmu_batch_reset(batch, PMU_FIELD(FLAGS));
    pmu_batch_reserve(batch, count, 0);
    pmu_vec_extend_to(&batch->samples, count);
    batch->count = count;
    for (size_t i = 0; i < count; i++) {
        struct pmu_total_row row = rows[i];
        batch->event[i] = row.event;
        batch->thread[i] = row.thread;
        batch->location[i] = row.location;
        batch->flags[i] = row.is_exact ? PMU_SAMPLE_EXACT : 0;
        batch->samples.at[i] = row.samples;
        batch->period[i] = row.samples * catalog->events.at[row.event].period + row.extra_period;
    }
}

uint64_t pmu_totals_fingerprint(const struct pmu_catalog *catalog, const struct pmu_batch *batch)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < batch->count; i++) {
        pmu_id name = catalog->threads.at[batch->thread[i]].comm;
        bool is_exact = pmu_batch_has(batch, PMU_FIELD_FLAGS) && batch->flags[i] & PMU_SAMPLE_EXACT;
        uint64_t hash = pmu_hash_mix(1 + is_exact, pmu_pair(batch->event[i], 0));
        hash = pmu_hash_mix(hash, pmu_pair(name, name ? 0 : batch->thread[i]));
        hash = pmu_hash_mix(hash, batch->location[i]);
        sum +=
            (hash | 1) * pmu_row_samples(batch, i) + (pmu_hash_mix(hash, 1) | 1) * batch->period[i];
        if (pmu_batch_has(batch, PMU_FIELD_LATENCY)) // a run that has any must have no totals
            sum += batch->latency[i] != 0;
    }
    return sum;
}
