#include "formats/read/ledger.h"

#include "formats/read/vocabulary.h"

enum {
    COUNTS_IN_A_BATCH = 16 * 1024,
    LONGEST_DELAY = 90 * 1000 * 1000, // nanoseconds by which a busy machine stretches an interval
};

static const double nanoseconds_in_a_second = 1e9, nanoseconds_in_a_millisecond = 1e6;
static const double fewest_telling_cpus = 0.1; // utilized: less is printed with too few digits

void pmu_ledger_deinit(struct pmu_ledger *ledger)
{
    pmu_run_destroy(ledger->run);
    pmu_vec_deinit(&ledger->held);
    pmu_set_deinit(&ledger->listings);
    pmu_vec_deinit(&ledger->states);
    pmu_set_deinit(&ledger->places);
    pmu_map_deinit(&ledger->repeats);
    *ledger = (struct pmu_ledger){0};
}

struct pmu_run *pmu_ledger_run(struct pmu_ledger *ledger)
{
    if (!ledger->run)
        ledger->run = pmu_run_create();
    return ledger->run;
}

void pmu_ledger_describe_as(struct pmu_ledger *ledger, const struct pmu_run *from)
{
    struct pmu_run *to = pmu_ledger_run(ledger);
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

static double running_pct_of(const struct pmu_ledger *ledger, size_t listing)
{
    return ledger->held.at[ledger->states.at[listing].first_count].running_pct;
}

// Where the group starts that `repeat` belongs to, given that its namesake at `earlier` is in the
// group before. perf prints a group's metric beside its first event.
static size_t start_of_group(const struct pmu_ledger *ledger, size_t earlier, size_t repeat)
{
    for (size_t i = repeat; i > earlier; i--)
        if (ledger->states.at[i].has_metric)
            return i;
    return repeat;
}

// A log does not show its groups, but the events of one are listed together, ran for the same
// share of the time, and differ. That matters only where an event is listed more than once.
static void infer_groups(struct pmu_ledger *ledger)
{
    struct pmu_listing_state *states = ledger->states.at;
    PMU_AUTO(pmu_map_deinit) struct pmu_map last_listed = {0};
    uint32_t group = 0;
    size_t start = 0;
    bool has_repeats = false;
    for (size_t i = 0; i < ledger->listings.count; i++) {
        const struct pmu_listing *listing = &ledger->listings.at[i];
        if (!listing->is_printed) {
            uint64_t *last = pmu_map_slot(&last_listed, listing->name);
            size_t new_start = start;
            if (!group || running_pct_of(ledger, i) != running_pct_of(ledger, start))
                new_start = i;
            else if (*last > start)
                new_start = start_of_group(ledger, *last - 1, i);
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
    for (size_t i = 0; !has_repeats && i < ledger->listings.count; i++)
        states[i].group = 0;
}

static pmu_id event_of(struct pmu_ledger *ledger, uint32_t position)
{
    struct pmu_listing_state *state = &ledger->states.at[position];
    const struct pmu_listing *listing = &ledger->listings.at[position];
    struct pmu_catalog *catalog = &ledger->run->catalog;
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

static struct pmu_error *send_held(struct pmu_ledger *ledger, struct pmu_sink *sink)
{
    if (!ledger->has_begun)
        infer_groups(ledger);
    pmu_each (count, &ledger->held)
        count->event = event_of(ledger, count->event);
    if (!ledger->has_begun)
        PMU_TRY(pmu_send_begin(sink, ledger->run));
    ledger->has_begun = true;
    for (size_t sent = 0; sent < ledger->held.count; sent += COUNTS_IN_A_BATCH)
        PMU_TRY(pmu_send_counts(sink, ledger->run, ledger->held.at + sent,
                                PMU_MIN(ledger->held.count - sent, (size_t)COUNTS_IN_A_BATCH)));
    ledger->held.count = 0;
    return NULL;
}

static struct pmu_error *begin_interval(struct pmu_ledger *ledger, struct pmu_sink *sink,
                                        uint64_t time)
{
    if (ledger->intervals < PMU_COUNT_OF(ledger->first_times))
        ledger->first_times[ledger->intervals] = time;
    ledger->intervals++;
    ledger->time = time;
    pmu_map_deinit(&ledger->repeats);
    return ledger->held.count >= COUNTS_IN_A_BATCH ? send_held(ledger, sink) : NULL;
}

static pmu_id intern(struct pmu_ledger *ledger, struct pmu_span text)
{
    return text.size ? pmu_intern(&pmu_ledger_run(ledger)->catalog, text) : 0;
}

static struct pmu_listing first_listing_of(struct pmu_ledger *ledger,
                                           const struct pmu_reading *reading)
{
    struct pmu_listing listing = {.is_printed = reading->is_printed};
    listing.name = intern(ledger, reading->name);
    listing.unit = intern(ledger, reading->unit);
    listing.pmu =
        intern(ledger, reading->is_printed ? reading->pmu : pmu_core_type_in(reading->name));
    if (reading->is_printed && ledger->last_event)
        listing.beside = ledger->listings.at[ledger->last_event - 1].name;
    return listing;
}

static uint64_t key_of(struct pmu_ledger *ledger, uint32_t listing,
                       const struct pmu_reading *reading)
{
    uint64_t place = pmu_pair(reading->count.cpu, intern(ledger, reading->place));
    return pmu_pair(listing, pmu_set_intern(&ledger->places, &place));
}

bool pmu_ledger_has(struct pmu_ledger *ledger, const struct pmu_reading *reading)
{
    struct pmu_listing listing = first_listing_of(ledger, reading);
    uint32_t position = pmu_set_find(&ledger->listings, &listing);
    return position != PMU_NOT_FOUND &&
           pmu_map_find(&ledger->repeats, key_of(ledger, position, reading));
}

static uint32_t list(struct pmu_ledger *ledger, const struct pmu_reading *reading)
{
    struct pmu_listing listing = first_listing_of(ledger, reading);
    uint32_t position = pmu_set_intern(&ledger->listings, &listing);
    listing.repeat =
        (uint32_t)(*pmu_map_slot(&ledger->repeats, key_of(ledger, position, reading)))++;
    if (listing.repeat)
        position = pmu_set_intern(&ledger->listings, &listing);
    if (position == ledger->states.count)
        pmu_vec_push(&ledger->states,
                     (struct pmu_listing_state){.first_count = ledger->held.count});
    return position;
}

// perf repeats the duration for each thread or group, and shows 0 for all CPUs but the first.
static void note_duration(struct pmu_ledger *ledger, const struct pmu_reading *reading)
{
    struct pmu_decimal value = reading->count.value;
    if (pmu_span_starts(reading->name, "duration_time") && pmu_span_is(reading->unit, "ns") &&
        value.digits > 0 && ledger->last_duration_at != ledger->intervals + 1) {
        ledger->duration += pmu_decimal_value(value);
        ledger->last_duration_at = ledger->intervals + 1;
    }
}

// A CPU's counter is enabled for all of an interval, and perf divides a clock by the interval to
// print the CPUs utilized. The reading is the last one held.
static double length_of_interval(const struct pmu_ledger *ledger, const struct pmu_reading *reading)
{
    const struct pmu_count *count = &reading->count;
    if (!reading->is_printed) {
        bool is_of_one_cpu = count->cpu != PMU_ABSENT && !reading->place.size;
        bool has_run_throughout = count->parts & PMU_COUNT_HAS_RUNNING && count->running_pct >= 100;
        return is_of_one_cpu && has_run_throughout ? (double)count->running : 0;
    }
    double cpus = pmu_decimal_value(count->value);
    if (!pmu_span_is(reading->name, "CPUs utilized") || cpus < fewest_telling_cpus ||
        ledger->held.count < 2)
        return 0;
    struct pmu_reading clock = pmu_ledger_reading(ledger, ledger->held.count - 2);
    return pmu_span_is(clock.unit, "msec")
               ? pmu_decimal_value(clock.count.value) * nanoseconds_in_a_millisecond / cpus
               : 0;
}

struct pmu_error *pmu_ledger_add(struct pmu_ledger *ledger, struct pmu_sink *sink,
                                 const struct pmu_reading *reading)
{
    struct pmu_count count = reading->count;
    if (count.parts & PMU_COUNT_HAS_TIME && (!ledger->intervals || count.time != ledger->time))
        PMU_TRY(begin_interval(ledger, sink, count.time));
    count.event = list(ledger, reading);
    count.place = intern(ledger, reading->place);
    pmu_vec_push(&ledger->held, count);
    if (!reading->is_printed)
        ledger->last_event = count.event + 1;
    else if (ledger->last_event)
        ledger->states.at[ledger->last_event - 1].has_metric = true;
    if (count.status == PMU_COUNT_OK) {
        ledger->states.at[count.event].total += pmu_decimal_value(count.value);
        ledger->states.at[count.event].count++;
        note_duration(ledger, reading);
        if (ledger->intervals == 1 && !(ledger->first_length > 0))
            ledger->first_length = length_of_interval(ledger, reading);
    }
    return NULL;
}

struct pmu_reading pmu_ledger_reading(const struct pmu_ledger *ledger, size_t position)
{
    const struct pmu_strings *strings = &ledger->run->catalog.strings;
    struct pmu_count count = ledger->held.at[position];
    const struct pmu_listing *listing = &ledger->listings.at[count.event];
    return (struct pmu_reading){
        .count = count,
        .name = pmu_strings_get(strings, listing->name),
        .unit = pmu_strings_get(strings, listing->unit),
        .place = pmu_strings_get(strings, count.place),
        .pmu = pmu_strings_get(strings, listing->pmu),
        .is_printed = listing->is_printed,
    };
}

void pmu_ledger_set_seconds(struct pmu_ledger *ledger, const char *fact, double seconds)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_put_real(&text, seconds);
    pmu_run_set_fact(pmu_ledger_run(ledger), fact, "%s", pmu_buffer_text(&text));
}

void pmu_warn_of_foreign_input(struct pmu_run *run, const struct pmu_importer *kind)
{
    pmu_run_warn(run,
                 "the log also holds input of the kind '%s', which is left out; give that as a "
                 "file of its own",
                 kind->name);
}

// When the first interval began. A series that was cut from the middle of a log began one interval
// before its first time. The last interval of a series may be short, so it takes three to tell
// their length from their times.
static double infer_start(struct pmu_ledger *ledger)
{
    double first = (double)ledger->first_times[0];
    double step = ledger->intervals > 1 ? (double)ledger->first_times[1] - first : 0;
    double length =
        ledger->intervals <= 2 && ledger->first_length > 0 ? ledger->first_length : step;
    if (length > 0 && first <= length + fmax(length / 2, ledger->is_of_table ? 0 : LONGEST_DELAY))
        return 0;
    if (ledger->intervals > 2 || ledger->first_length > 0) {
        pmu_run_warn(ledger->run,
                     "the log lacks its first intervals: elapsed time is from %.3f s on",
                     (first - length) / nanoseconds_in_a_second);
        return first - length;
    }
    if (!ledger->is_from_start)
        pmu_run_warn(ledger->run,
                     "the first interval ends at %.3f s and is taken to start at 0; if earlier "
                     "ones were cut off, elapsed time and rates are wrong",
                     first / nanoseconds_in_a_second);
    return 0;
}

static void infer_elapsed(struct pmu_ledger *ledger)
{
    double elapsed = ledger->duration;
    if (!(elapsed > 0) && ledger->time)
        elapsed = (double)ledger->time - infer_start(ledger);
    if (elapsed > 0)
        pmu_ledger_set_seconds(ledger, PMU_FACT_ELAPSED, elapsed / nanoseconds_in_a_second);
}

struct pmu_error *pmu_ledger_end(struct pmu_ledger *ledger, struct pmu_sink *sink)
{
    if (!ledger->run)
        return NULL;
    struct pmu_error *error = NULL;
    bool has_elapsed = pmu_run_fact(ledger->run, PMU_FACT_ELAPSED);
    if (has_elapsed || !pmu_ledger_is_empty(ledger)) {
        if (!has_elapsed)
            infer_elapsed(ledger);
        error = send_held(ledger, sink);
        if (!error)
            error = pmu_send_end(sink, ledger->run);
    }
    pmu_ledger_deinit(ledger);
    return error;
}
