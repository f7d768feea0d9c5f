#include "formats/read/count_builder.h"

#include "libtrace/model/core_times.h"
#include "libtrace/model/event_name.h"

enum {
    COUNTS_IN_A_BATCH = 16 * 1024,
    LONGEST_DELAY = 90 * 1000 * 1000, // nanoseconds by which a busy machine stretches an interval
};

static const double nanoseconds_in_a_second = 1e9, nanoseconds_in_a_millisecond = 1e6;
static const double fewest_telling_cpus = 0.1; // utilized: less is printed with too few digits

void pmu_count_builder_deinit(struct pmu_count_builder *builder)
{
    pmu_run_destroy(builder->run);
    pmu_vec_deinit(&builder->held);
    pmu_set_deinit(&builder->events);
    pmu_vec_deinit(&builder->states);
    pmu_set_deinit(&builder->places);
    pmu_map_deinit(&builder->repeats);
    *builder = (struct pmu_count_builder){builder->sink, builder->runs_sent};
}

struct pmu_run *pmu_count_builder_run(struct pmu_count_builder *builder)
{
    if (!builder->run)
        builder->run = pmu_run_create();
    return builder->run;
}

void pmu_count_builder_describe_as(struct pmu_count_builder *builder, const struct pmu_run *from)
{
    struct pmu_run *to = pmu_count_builder_run(builder);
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

static double running_pct_of(const struct pmu_count_builder *builder, size_t listed)
{
    return builder->held.at[builder->states.at[listed].first_count].running_pct;
}

// An event is listed at `earlier` and again at `repeat`, so a new group starts between the two.
// perf prints a group's metric beside its first event, which tells where.
static size_t start_of_group(const struct pmu_count_builder *builder, size_t earlier, size_t repeat)
{
    for (size_t i = repeat; i > earlier; i--)
        if (builder->states.at[i].has_metric)
            return i;
    return repeat;
}

// A log does not show its groups, but the events of one are listed together, ran for the same
// share of the time, and differ. That matters only where an event is listed more than once.
static void infer_groups(struct pmu_count_builder *builder)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map last_listed = {0}; // by name: a position, plus one
    bool has_repeats = false;
    pmu_each (listed, &builder->events)
        has_repeats |= !listed->is_printed && (*pmu_map_slot(&last_listed, listed->name))++;
    pmu_map_deinit(&last_listed);
    struct pmu_event *events = builder->run->catalog.events.at + 1;
    uint32_t group = 0;
    for (size_t i = 0, start = 0; has_repeats && i < builder->events.count; i++) {
        if (events[i].kind == PMU_EVENT_COUNTED) {
            uint64_t *last = pmu_map_slot(&last_listed, events[i].name);
            bool has_other_share =
                !group || running_pct_of(builder, i) != running_pct_of(builder, start);
            if (has_other_share || *last > start) {
                start = has_other_share ? i : start_of_group(builder, *last - 1, i);
                group++;
                for (size_t member = start; member < i; member++)
                    events[member].group = group;
            }
            *last = i + 1;
        }
        if (group)
            events[i].group = group;
    }
}

static struct pmu_error *send_held(struct pmu_count_builder *builder)
{
    if (!builder->has_begun)
        infer_groups(builder);
    pmu_each (count, &builder->held)
        count->event++;
    if (!builder->is_of_table)
        pmu_scale_to_core_types(builder->run, builder->held.at, builder->held.count);
    if (!builder->has_begun)
        PMU_TRY(pmu_send_begin(builder->sink, builder->run));
    builder->has_begun = true;
    for (size_t sent = 0; sent < builder->held.count; sent += COUNTS_IN_A_BATCH)
        PMU_TRY(pmu_send_counts(builder->sink, builder->run, builder->held.at + sent,
                                PMU_MIN(builder->held.count - sent, (size_t)COUNTS_IN_A_BATCH)));
    builder->held.count = 0;
    return NULL;
}

struct pmu_error *pmu_count_builder_make_room(struct pmu_count_builder *builder, uint64_t next_time)
{
    bool is_due = builder->held.count >= COUNTS_IN_A_BATCH && next_time > builder->time;
    return is_due ? send_held(builder) : NULL;
}

static pmu_id intern(struct pmu_count_builder *builder, struct pmu_span text)
{
    return text.size ? pmu_intern(&pmu_count_builder_run(builder)->catalog, text) : 0;
}

static struct pmu_log_event log_event_of(struct pmu_count_builder *builder,
                                         const struct pmu_parsed_count *parsed)
{
    struct pmu_log_event listed = {.is_printed = parsed->is_printed};
    listed.name = intern(builder, parsed->name);
    listed.unit = intern(builder, parsed->unit);
    listed.pmu = intern(builder, parsed->is_printed ? parsed->pmu : pmu_core_type_in(parsed->name));
    if (parsed->is_printed && builder->last_event)
        listed.beside = builder->events.at[builder->last_event - 1].name;
    return listed;
}

static uint64_t key_of(struct pmu_count_builder *builder, uint32_t listed,
                       const struct pmu_parsed_count *parsed)
{
    uint64_t place = pmu_pair(parsed->count.cpu, intern(builder, parsed->place));
    return pmu_pair(listed, pmu_set_intern(&builder->places, &place));
}

bool pmu_count_builder_has(struct pmu_count_builder *builder, const struct pmu_parsed_count *parsed)
{
    struct pmu_log_event listed = log_event_of(builder, parsed);
    uint32_t position = pmu_set_find(&builder->events, &listed);
    return position != PMU_NOT_FOUND &&
           pmu_map_find(&builder->repeats, key_of(builder, position, parsed));
}

static uint32_t find_or_add_event(struct pmu_count_builder *builder,
                                  const struct pmu_parsed_count *parsed)
{
    struct pmu_log_event listed = log_event_of(builder, parsed);
    uint32_t position = pmu_set_intern(&builder->events, &listed);
    listed.repeat =
        (uint32_t)(*pmu_map_slot(&builder->repeats, key_of(builder, position, parsed)))++;
    if (listed.repeat)
        position = pmu_set_intern(&builder->events, &listed);
    if (position < builder->states.count)
        return position;
    pmu_vec_push(&builder->states, (struct pmu_log_event_state){builder->held.count});
    struct pmu_event event = {.name = listed.name, .unit = listed.unit, .pmu = listed.pmu};
    event.kind = listed.is_printed ? PMU_EVENT_PRINTED : PMU_EVENT_COUNTED;
    event.group = listed.repeat ? position + 1 : 0; // unless infer_groups() finds it a group
    pmu_vec_push(&builder->run->catalog.events, event);
    return position;
}

// perf repeats the duration for each thread or group, and shows 0 for all CPUs but the first.
static void note_duration(struct pmu_count_builder *builder, const struct pmu_parsed_count *parsed)
{
    struct pmu_decimal value = parsed->count.value;
    if (pmu_span_starts(parsed->name, "duration_time") && pmu_span_is(parsed->unit, "ns") &&
        value.digits > 0 && builder->last_duration_at != builder->intervals + 1) {
        builder->duration += pmu_decimal_value(value);
        builder->last_duration_at = builder->intervals + 1;
    }
}

// A CPU's counter is enabled for all of an interval, and perf divides a clock by the interval to
// print the CPUs utilized. `parsed` is the last count held.
static double length_of_interval(const struct pmu_count_builder *builder,
                                 const struct pmu_parsed_count *parsed)
{
    const struct pmu_count *count = &parsed->count;
    if (!parsed->is_printed) {
        bool is_of_one_cpu = count->cpu != PMU_ABSENT && !parsed->place.size;
        bool has_run_throughout = count->parts & PMU_COUNT_HAS_RUNNING && count->running_pct >= 100;
        return is_of_one_cpu && has_run_throughout ? (double)count->running : 0;
    }
    double cpus = pmu_decimal_value(count->value);
    if (!pmu_span_is(parsed->name, "CPUs utilized") || cpus < fewest_telling_cpus ||
        builder->held.count < 2)
        return 0;
    struct pmu_parsed_count clock = pmu_count_builder_get(builder, builder->held.count - 2);
    return pmu_span_is(clock.unit, "msec")
               ? pmu_decimal_value(clock.count.value) * nanoseconds_in_a_millisecond / cpus
               : 0;
}

void pmu_count_builder_add(struct pmu_count_builder *builder, const struct pmu_parsed_count *parsed)
{
    struct pmu_count count = parsed->count;
    if (count.parts & PMU_COUNT_HAS_TIME && (!builder->intervals || count.time != builder->time)) {
        if (builder->intervals < PMU_COUNT_OF(builder->first_times))
            builder->first_times[builder->intervals] = count.time;
        builder->intervals++;
        builder->time = count.time;
        pmu_map_deinit(&builder->repeats);
    }
    count.event = find_or_add_event(builder, parsed);
    count.place = intern(builder, parsed->place);
    pmu_vec_push(&builder->held, count);
    if (!parsed->is_printed)
        builder->last_event = count.event + 1;
    else if (builder->last_event)
        builder->states.at[builder->last_event - 1].has_metric = true;
    if (count.status == PMU_COUNT_OK) {
        builder->states.at[count.event].total += pmu_decimal_value(count.value);
        builder->states.at[count.event].count++;
        note_duration(builder, parsed);
        if (builder->intervals == 1 && !(builder->first_length > 0))
            builder->first_length = length_of_interval(builder, parsed);
    }
}

struct pmu_parsed_count pmu_count_builder_get(const struct pmu_count_builder *builder,
                                              size_t position)
{
    const struct pmu_strings *strings = &builder->run->catalog.strings;
    struct pmu_count count = builder->held.at[position];
    const struct pmu_log_event *listed = &builder->events.at[count.event];
    return (struct pmu_parsed_count){
        .count = count,
        .name = pmu_strings_get(strings, listed->name),
        .unit = pmu_strings_get(strings, listed->unit),
        .place = pmu_strings_get(strings, count.place),
        .pmu = pmu_strings_get(strings, listed->pmu),
        .is_printed = listed->is_printed,
    };
}

void pmu_count_builder_set_seconds(struct pmu_count_builder *builder, const char *fact,
                                   double seconds)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_put_real(&text, seconds);
    pmu_run_set_fact(pmu_count_builder_run(builder), fact, "%s", pmu_buffer_text(&text));
}

void pmu_warn_of_foreign_input(struct pmu_run *run, const char *kind)
{
    pmu_run_warn(run,
                 "the log also holds input of the kind '%s', which is left out; give that as a "
                 "file of its own",
                 kind);
}

// When the first interval began. A series that was cut from the middle of a log began one interval
// before its first time. The last interval of a series may be short, so it takes three to tell
// their length from their times.
static double infer_start(struct pmu_count_builder *builder)
{
    double first = (double)builder->first_times[0];
    double step = builder->intervals > 1 ? (double)builder->first_times[1] - first : 0;
    double length =
        builder->intervals <= 2 && builder->first_length > 0 ? builder->first_length : step;
    if (length > 0 && first <= length + fmax(length / 2, builder->is_of_table ? 0 : LONGEST_DELAY))
        return 0;
    if (builder->intervals > 2 || builder->first_length > 0) {
        pmu_run_warn(builder->run,
                     "the log lacks its first intervals: elapsed time is from %.3f s on",
                     (first - length) / nanoseconds_in_a_second);
        return first - length;
    }
    if (!builder->is_from_start)
        pmu_run_warn(builder->run,
                     "the first interval ends at %.3f s and is taken to start at 0; if earlier "
                     "ones were cut off, elapsed time and rates are wrong",
                     first / nanoseconds_in_a_second);
    return 0;
}

static struct pmu_error *send_rest(struct pmu_count_builder *builder)
{
    uint64_t status = 0;
    pmu_run_tag_u64(builder->run, PMU_TAG_EXIT, &status);
    if (!pmu_run_fact(builder->run, PMU_FACT_ELAPSED)) {
        if (pmu_count_builder_is_empty(builder) && !status)
            return NULL;
        double elapsed = builder->duration;
        if (!(elapsed > 0) && builder->time)
            elapsed = (double)builder->time - infer_start(builder);
        if (elapsed > 0)
            pmu_count_builder_set_seconds(builder, PMU_FACT_ELAPSED,
                                          elapsed / nanoseconds_in_a_second);
    }
    builder->runs_sent++;
    PMU_TRY(send_held(builder));
    return pmu_send_end(builder->sink, builder->run);
}

struct pmu_error *pmu_count_builder_end(struct pmu_count_builder *builder)
{
    struct pmu_error *error = builder->run ? send_rest(builder) : NULL;
    pmu_count_builder_deinit(builder);
    return error;
}
