#include "formats/counts/tally.h"

#include "formats/counts/vocabulary.h"

enum {
    COUNTS_IN_A_BATCH = 16 * 1024
};

static const double nanoseconds_in_a_second = 1e9;

void pmu_tally_deinit(struct pmu_tally *tally)
{
    pmu_run_destroy(tally->run);
    pmu_vec_deinit(&tally->held);
    pmu_set_deinit(&tally->listings);
    pmu_vec_deinit(&tally->states);
    pmu_set_deinit(&tally->places);
    pmu_map_deinit(&tally->repeats);
    *tally = (struct pmu_tally){0};
}

struct pmu_run *pmu_tally_run(struct pmu_tally *tally)
{
    if (!tally->run)
        tally->run = pmu_run_create();
    return tally->run;
}

void pmu_tally_describe_as(struct pmu_tally *tally, const struct pmu_run *from)
{
    struct pmu_run *to = pmu_tally_run(tally);
    pmu_each (remark, &from->catalog.remarks) {
        const char *key = pmu_text(&from->catalog, remark->key);
        const char *value = pmu_text(&from->catalog, remark->value);
        if (remark->kind == PMU_REMARK_WARNING)
            pmu_run_warn(to, "%s", value);
        else if (remark->kind == PMU_REMARK_TAG)
            pmu_run_set_tag(to, key, value);
        else if (*key)
            pmu_run_set_fact(to, key, "%s", value);
    }
}

static double running_pct_of(const struct pmu_tally *tally, size_t listing)
{
    return tally->held.at[tally->states.at[listing].first_count].running_pct;
}

// Where the group starts that `repeat` belongs to, given that its namesake at `earlier` is in the
// group before. perf prints a group's metric beside its first event.
static size_t start_of_group(const struct pmu_tally *tally, size_t earlier, size_t repeat)
{
    for (size_t i = repeat; i > earlier; i--)
        if (tally->states.at[i].has_metric)
            return i;
    return repeat;
}

// A log does not show its groups, but the events of one are listed together, ran for the same
// share of the time, and differ. That matters only where an event is listed more than once.
static void infer_groups(struct pmu_tally *tally)
{
    struct pmu_listing_state *states = tally->states.at;
    PMU_AUTO(pmu_map_deinit) struct pmu_map last_listed = {0};
    uint32_t group = 0;
    size_t start = 0;
    bool has_repeats = false;
    for (size_t i = 0; i < tally->listings.count; i++) {
        const struct pmu_listing *listing = &tally->listings.at[i];
        if (!listing->is_printed) {
            uint64_t *last = pmu_map_slot(&last_listed, listing->name);
            size_t new_start = start;
            if (!group || running_pct_of(tally, i) != running_pct_of(tally, start))
                new_start = i;
            else if (*last > start)
                new_start = start_of_group(tally, *last - 1, i);
            if (!group || new_start != start) {
                group++;
                start = new_start;
                for (size_t member = start; member < i; member++)
                    states[member].group = group;
            }
            has_repeats |= *last != 0;
            *last = i + 1;
        }
        states[i].group = group;
    }
    for (size_t i = 0; !has_repeats && i < tally->listings.count; i++)
        states[i].group = 0;
}

static pmu_id event_of(struct pmu_tally *tally, uint32_t position)
{
    struct pmu_listing_state *state = &tally->states.at[position];
    const struct pmu_listing *listing = &tally->listings.at[position];
    struct pmu_catalog *catalog = &tally->run->catalog;
    if (!state->event) {
        state->event = (pmu_id)catalog->events.count;
        bool is_late_repeat = listing->repeat && !state->group;
        pmu_vec_push(&catalog->events,
                     (struct pmu_event){
                         .name = listing->name,
                         .unit = listing->unit,
                         .pmu = listing->pmu,
                         .group = is_late_repeat ? state->event : state->group,
                         .kind = listing->is_printed ? PMU_EVENT_PRINTED : PMU_EVENT_COUNTED,
                     });
    }
    return state->event;
}

static struct pmu_error *send_held(struct pmu_tally *tally, struct pmu_sink *sink)
{
    if (!tally->has_begun)
        infer_groups(tally);
    pmu_each (count, &tally->held)
        count->event = event_of(tally, count->event);
    if (!tally->has_begun)
        PMU_TRY(pmu_send_begin(sink, tally->run));
    tally->has_begun = true;
    for (size_t sent = 0; sent < tally->held.count; sent += COUNTS_IN_A_BATCH)
        PMU_TRY(pmu_send_counts(sink, tally->run, tally->held.at + sent,
                                PMU_MIN(tally->held.count - sent, (size_t)COUNTS_IN_A_BATCH)));
    tally->held.count = 0;
    return NULL;
}

static struct pmu_error *begin_interval(struct pmu_tally *tally, struct pmu_sink *sink,
                                        uint64_t time)
{
    if (tally->intervals < PMU_COUNT_OF(tally->first_times))
        tally->first_times[tally->intervals] = time;
    tally->intervals++;
    tally->time = time;
    pmu_map_deinit(&tally->repeats);
    return tally->held.count >= COUNTS_IN_A_BATCH ? send_held(tally, sink) : NULL;
}

static pmu_id intern(struct pmu_tally *tally, struct pmu_span text)
{
    return text.size ? pmu_intern(&pmu_tally_run(tally)->catalog, text) : 0;
}

static struct pmu_listing first_listing_of(struct pmu_tally *tally,
                                           const struct pmu_reading *reading)
{
    struct pmu_listing listing = {.is_printed = reading->is_printed};
    listing.name = intern(tally, reading->name);
    listing.unit = intern(tally, reading->unit);
    listing.pmu =
        intern(tally, reading->is_printed ? reading->pmu : pmu_core_type_in(reading->name));
    if (reading->is_printed && tally->last_event)
        listing.beside = tally->listings.at[tally->last_event - 1].name;
    return listing;
}

static uint64_t key_of(struct pmu_tally *tally, uint32_t listing, const struct pmu_reading *reading)
{
    uint64_t place = pmu_pair(reading->count.cpu, intern(tally, reading->place));
    return pmu_pair(listing, pmu_set_intern(&tally->places, &place));
}

bool pmu_tally_has(struct pmu_tally *tally, const struct pmu_reading *reading)
{
    struct pmu_listing listing = first_listing_of(tally, reading);
    uint32_t position = pmu_set_find(&tally->listings, &listing);
    return position != PMU_NOT_FOUND &&
           pmu_map_find(&tally->repeats, key_of(tally, position, reading));
}

static uint32_t list(struct pmu_tally *tally, const struct pmu_reading *reading)
{
    struct pmu_listing listing = first_listing_of(tally, reading);
    uint32_t position = pmu_set_intern(&tally->listings, &listing);
    listing.repeat = (uint32_t)(*pmu_map_slot(&tally->repeats, key_of(tally, position, reading)))++;
    if (listing.repeat)
        position = pmu_set_intern(&tally->listings, &listing);
    if (position == tally->states.count)
        pmu_vec_push(&tally->states, (struct pmu_listing_state){.first_count = tally->held.count});
    return position;
}

// perf repeats the duration for each thread or group, and shows 0 for all CPUs but the first.
static void note_duration(struct pmu_tally *tally, const struct pmu_reading *reading)
{
    struct pmu_decimal value = reading->count.value;
    if (pmu_span_starts(reading->name, "duration_time") && pmu_span_is(reading->unit, "ns") &&
        value.digits > 0 && tally->last_duration_at != tally->intervals + 1) {
        tally->duration += pmu_decimal_value(value);
        tally->last_duration_at = tally->intervals + 1;
    }
}

struct pmu_error *pmu_tally_add(struct pmu_tally *tally, struct pmu_sink *sink,
                                const struct pmu_reading *reading)
{
    struct pmu_count count = reading->count;
    if (count.parts & PMU_COUNT_HAS_TIME && (!tally->intervals || count.time != tally->time))
        PMU_TRY(begin_interval(tally, sink, count.time));
    count.event = list(tally, reading);
    count.place = intern(tally, reading->place);
    pmu_vec_push(&tally->held, count);
    if (!reading->is_printed)
        tally->last_event = count.event + 1;
    else if (tally->last_event)
        tally->states.at[tally->last_event - 1].has_metric = true;
    if (count.status == PMU_COUNT_OK) {
        tally->states.at[count.event].total += pmu_decimal_value(count.value);
        tally->states.at[count.event].count++;
        note_duration(tally, reading);
    }
    return NULL;
}

struct pmu_reading pmu_tally_reading(const struct pmu_tally *tally, size_t position)
{
    const struct pmu_strings *strings = &tally->run->catalog.strings;
    struct pmu_count count = tally->held.at[position];
    const struct pmu_listing *listing = &tally->listings.at[count.event];
    return (struct pmu_reading){
        .count = count,
        .name = pmu_strings_get(strings, listing->name),
        .unit = pmu_strings_get(strings, listing->unit),
        .place = pmu_strings_get(strings, count.place),
        .pmu = pmu_strings_get(strings, listing->pmu),
        .is_printed = listing->is_printed,
    };
}

void pmu_tally_set_seconds(struct pmu_tally *tally, const char *fact, double seconds)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_put_real(&text, seconds);
    pmu_run_set_fact(pmu_tally_run(tally), fact, "%s", pmu_buffer_text(&text));
}

// A series that was cut from the middle of a log began one interval before its first time. The
// last interval of a series may be short, so it takes three to tell.
static void infer_elapsed(struct pmu_tally *tally)
{
    uint64_t first = tally->first_times[0], step = tally->first_times[1] - first;
    bool lacks_start = tally->intervals > 2 && first > step + step / 2;
    double elapsed = (double)(tally->time - (lacks_start ? first - step : 0));
    if (tally->duration > 0)
        elapsed = tally->duration;
    else if (lacks_start)
        pmu_run_warn(tally->run,
                     "the log lacks its first intervals: elapsed time is from %.3f s on",
                     (double)(first - step) / nanoseconds_in_a_second);
    if (elapsed > 0)
        pmu_tally_set_seconds(tally, PMU_FACT_ELAPSED, elapsed / nanoseconds_in_a_second);
}

struct pmu_error *pmu_tally_end(struct pmu_tally *tally, struct pmu_sink *sink)
{
    struct pmu_error *error = NULL;
    bool has_elapsed = tally->run && pmu_run_fact(tally->run, PMU_FACT_ELAPSED);
    if (has_elapsed || !pmu_tally_is_empty(tally)) {
        if (!has_elapsed)
            infer_elapsed(tally);
        error = send_held(tally, sink);
        if (!error)
            error = pmu_send_end(sink, tally->run);
    }
    pmu_tally_deinit(tally);
    return error;
}
