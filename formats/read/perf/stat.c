#include "formats/read/perf/stat.h"

#include "libtrace/model/core_times.h"

#include <inttypes.h>
#include <math.h>

enum {
    ROUND_INTERVAL = 0,
    TOOL_DURATION = 1,
    NANOSECONDS = 1000 * 1000 * 1000,
    SCALED_DIGITS = 15,
};

#define FIRST_TOOL_TYPE 0xfffe0000U
#define TOOL_TYPE 0xfffffffeU

struct pmu_stat_counter {
    uint32_t event; // its index among the events
    uint32_t cpu, thread;
};

struct pmu_stat_reading {
    uint64_t value, enabled, running;
};

// What all threads added to one event on one CPU.
struct pmu_stat_sum {
    struct pmu_stat_reading reading;
    uint32_t event, cpu;
};

void pmu_perf_stat_deinit(struct pmu_perf_stat *stat)
{
    pmu_set_deinit(&stat->counters);
    pmu_vec_deinit(&stat->last);
    pmu_map_deinit(&stat->position_of_place);
    pmu_vec_deinit(&stat->sums);
}

// perf itself measures the events of these PMUs, such as duration_time and those of sensors. They
// all have the id 0, so their readings cannot be told apart, and perf 7.2 often stores 0 for them.
static bool is_measured_by_perf(const struct pmu_perf_event *event)
{
    return event->attr.type >= FIRST_TOOL_TYPE;
}

static bool is_reading_by_perf(const struct pmu_perf_events *events, uint64_t id)
{
    for (size_t i = 0; id == 0 && i < events->all.count; i++)
        if (is_measured_by_perf(&events->all.at[i]))
            return true;
    return false;
}

// Readings are totals since the start.
void pmu_perf_stat_add(struct pmu_perf_stat *stat, struct pmu_perf_events *events,
                       struct pmu_cursor *body)
{
    uint64_t id = pmu_read_u64(body);
    if (is_reading_by_perf(events, id))
        return;
    const struct pmu_perf_event *event = pmu_perf_event_of(events, id);
    struct pmu_stat_counter counter = {.cpu = pmu_read_u32(body)};
    counter.thread = pmu_read_u32(body);
    struct pmu_stat_reading now = {.value = pmu_read_u64(body)};
    now.enabled = pmu_read_u64(body);
    now.running = pmu_read_u64(body);
    if (!event || !event->id)
        pmu_cursor_fail(body);
    if (!event || body->overrun)
        return;
    counter.event = (uint32_t)(event - events->all.at);
    uint32_t index = pmu_set_intern(&stat->counters, &counter);
    pmu_vec_extend_to(&stat->last, (size_t)index + 1);
    uint64_t *position =
        pmu_map_slot(&stat->position_of_place, pmu_pair(counter.event, counter.cpu));
    if (!*position) {
        pmu_vec_push(&stat->sums,
                     (struct pmu_stat_sum){.event = counter.event, .cpu = counter.cpu});
        *position = stat->sums.count;
    }
    struct pmu_stat_reading *sum = &stat->sums.at[*position - 1].reading;
    struct pmu_stat_reading *last = &stat->last.at[index];
    sum->value += now.value - last->value;
    sum->enabled += now.enabled - last->enabled;
    sum->running += now.running - last->running;
    *last = now;
}

static struct pmu_decimal scale_value(struct pmu_stat_reading reading, double scale)
{
    if (reading.running >= reading.enabled && scale == 0 && reading.value <= INT64_MAX)
        return (struct pmu_decimal){(int64_t)reading.value, 0};
    double value = (double)reading.value;
    if (reading.running < reading.enabled)
        value = round(value * (double)reading.enabled / (double)reading.running);
    value *= scale == 0 ? 1 : scale;
    if (!isnormal(value))
        return (struct pmu_decimal){0};
    int32_t exponent = (int32_t)floor(log10(value)) + 1 - SCALED_DIGITS;
    struct pmu_decimal number = {llroundl(value / powl(10, exponent)), exponent};
    for (; number.digits % 10 == 0 && number.exponent < 0; number.exponent++)
        number.digits /= 10;
    return number;
}

static struct pmu_count count_of(const struct pmu_stat_sum *sum, const struct pmu_perf_event *event)
{
    struct pmu_count count = {.enabled = sum->reading.enabled,
                              .running = sum->reading.running,
                              .event = event->id,
                              .status = PMU_COUNT_NOT_COUNTED,
                              .parts = PMU_COUNT_HAS_ENABLED | PMU_COUNT_HAS_RUNNING,
                              .cpu = sum->cpu};
    if (count.enabled && count.running) {
        count.status = PMU_COUNT_OK;
        count.value = scale_value(sum->reading, event->scale);
        count.running_pct = 100.0 * (double)count.running / (double)count.enabled;
        count.parts |= PMU_COUNT_HAS_RUNNING_PCT;
    }
    return count;
}

// After its last interval, perf stores the totals once more. What they add, if anything, is of that
// interval.
static struct pmu_error *send_sums(struct pmu_perf_stat *stat, const struct pmu_perf_events *events,
                                   bool is_interval, struct pmu_sink *sink, struct pmu_run *run)
{
    PMU_AUTO_VEC(struct pmu_count) counts = {0};
    pmu_each (sum, &stat->sums) {
        struct pmu_count count = count_of(sum, &events->all.at[sum->event]);
        count.time = stat->has_intervals ? stat->elapsed : 0;
        count.parts |= stat->has_intervals ? PMU_COUNT_HAS_TIME : 0;
        if (is_interval || !stat->has_intervals || count.status == PMU_COUNT_OK)
            pmu_vec_push(&counts, count);
        *pmu_map_slot(&stat->position_of_place, pmu_pair(sum->event, sum->cpu)) = 0;
    }
    stat->sums.count = 0;
    pmu_scale_to_core_types(run, counts.at, counts.count);
    return pmu_send_counts(sink, run, counts.at, counts.count);
}

struct pmu_error *pmu_perf_stat_end_round(struct pmu_perf_stat *stat,
                                          const struct pmu_perf_events *events,
                                          struct pmu_cursor *body, struct pmu_sink *sink,
                                          struct pmu_run *run)
{
    bool is_interval = pmu_read_u64(body) == ROUND_INTERVAL;
    uint64_t time = pmu_read_u64(body);
    if (body->overrun)
        return NULL;
    stat->has_intervals |= is_interval;
    stat->elapsed = PMU_MAX(stat->elapsed, time);
    return send_sums(stat, events, is_interval, sink, run);
}

struct pmu_error *pmu_perf_stat_finish(struct pmu_perf_stat *stat,
                                       const struct pmu_perf_events *events, struct pmu_sink *sink,
                                       struct pmu_run *run)
{
    if (!events->are_counted)
        return NULL;
    PMU_TRY(send_sums(stat, events, false, sink, run));
    if (stat->elapsed)
        pmu_run_set_fact(run, PMU_FACT_ELAPSED, "%" PRIu64 ".%09" PRIu64,
                         stat->elapsed / NANOSECONDS, stat->elapsed % NANOSECONDS);

    // perf stores no reading of an event that it could not open.
    PMU_AUTO_FREE bool *was_read = pmu_alloc(events->all.count, sizeof(bool));
    pmu_each (counter, &stat->counters)
        was_read[counter->event] = true;
    PMU_AUTO_VEC(struct pmu_count) counts = {0};
    for (size_t i = 0; i < events->defined; i++) {
        const struct pmu_perf_event *event = &events->all.at[i];
        enum pmu_count_status status = is_measured_by_perf(event) ? PMU_COUNT_MISSING
                                       : event->ids.count         ? PMU_COUNT_NOT_COUNTED
                                                                  : PMU_COUNT_NOT_SUPPORTED;
        // The elapsed time stands for duration_time.
        if (!was_read[i] && !(event->attr.type == TOOL_TYPE && event->attr.config == TOOL_DURATION))
            pmu_vec_push(&counts, (struct pmu_count){
                                      .event = event->id, .status = status, .cpu = PMU_ABSENT});
    }
    return pmu_send_counts(sink, run, counts.at, counts.count);
}
