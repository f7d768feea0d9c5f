#include "libtrace/model/core_times.h"

#include <math.h>

#include "libtrace/base/set.h"
#include "libtrace/model/event_name.h"

// Counters are switched on one by one, and a log rounds percentages to two decimals.
static const double skew = 0.001, rounding_pct = 0.005;
static const double cutting_error = 0.05; // in a time that comes from a whole percentage

// Times are in nanoseconds, or in percent for a log that prints none.
struct core_type {
    struct pmu_span name;
    size_t counts;
    uint32_t group;                // of all its counts, or 0
    double least_running, running; // the shortest and the longest of its counts
    double enabled;                // at most; infinite if that is unknown
    double clocked;                // the time on it that a clock of pmu-rec measured, or NaN
    double time;                   // the result: how long it was in use, or NaN if unknown
};

// The counts of one time and place.
struct reading {
    PMU_VEC(struct core_type) types;
    double whole; // the time to divide. At first, the least that the counts and CPU clocks allow.
    bool has_times, has_clock;
    bool is_enabled_by_type; // so that its counts are scaled rightly already
};

struct reading_key {
    uint64_t time, place;
};

// pmu-rec notes the CPUs of each type in a fact.
bool pmu_is_one_of_core_types(const struct pmu_run *run, struct pmu_span device)
{
    const struct pmu_catalog *catalog = &run->catalog;
    if (!pmu_span_is_one_of(device, PMU_CORE_TYPES))
        return false;
    size_t types = 0;
    pmu_each (fact, &catalog->remarks)
        types += pmu_span_starts(pmu_strings_get(&catalog->strings, fact->key), "cpus(");
    if (types)
        return types > 1;
    if (pmu_span_starts(device, "cpu_") || pmu_run_fact(run, PMU_FACT_HYBRID_CPUS))
        return true;
    pmu_each (event, &catalog->events) {
        struct pmu_span other = pmu_device_of_event(catalog, event);
        if (pmu_span_is_one_of(other, PMU_CORE_TYPES) && !pmu_span_equal(other, device))
            return true;
    }
    return false;
}

// ---- What the counts show ----

static double running_pct_of(const struct pmu_count *count)
{
    return count->parts & PMU_COUNT_HAS_RUNNING_PCT ? count->running_pct : 100;
}

static double running_of(const struct pmu_count *count)
{
    if (count->status != PMU_COUNT_OK)
        return 0;
    return count->parts & PMU_COUNT_HAS_RUNNING ? (double)count->running : running_pct_of(count);
}

// How long a count may have been enabled.
struct bounds {
    double least, most;
};

// A log gives that only through a percentage, which perf's -x and -j cut to a whole number.
static struct bounds enabled_of(const struct pmu_count *count)
{
    double pct = running_pct_of(count), running = (double)count->running;
    if (count->parts & PMU_COUNT_HAS_ENABLED)
        return (struct bounds){(double)count->enabled, (double)count->enabled};
    if (!(count->parts & PMU_COUNT_HAS_RUNNING))
        return count->status == PMU_COUNT_OK ? (struct bounds){100, 100}
                                             : (struct bounds){0, INFINITY};
    if (pct >= 100)
        return (struct bounds){running, running};
    bool is_cut = pct == floor(pct);
    return (struct bounds){100 * running / (pct + (is_cut ? 1 : rounding_pct)),
                           pct > 0 ? 100 * running / (pct - (is_cut ? 0 : rounding_pct))
                                   : INFINITY};
}

// Whether the count is corrected already. Release 0.1.0 drops elsewhere_pct when it copies a
// recording, and leaves a percentage that is higher than the times give.
static bool is_rescaled(const struct pmu_count *count)
{
    return count->parts & PMU_COUNT_HAS_RUNNING_PCT && count->enabled &&
           count->running_pct >
               100 * (double)count->running / (double)count->enabled + rounding_pct;
}

static struct core_type *find_type(const struct reading *reading, struct pmu_span name)
{
    pmu_each (type, &reading->types)
        if (pmu_span_equal(type->name, name))
            return type;
    return NULL;
}

// pmu-rec lists its clocks after the events that they time.
static void note_clock_of_type(struct reading *reading, struct pmu_span name,
                               const struct pmu_count *count)
{
    struct core_type *type = find_type(reading, name);
    if (type && count->status == PMU_COUNT_OK)
        type->clocked = (double)count->running;
}

static void survey(struct reading *reading, const struct pmu_run *run,
                   const struct pmu_count *count)
{
    const struct pmu_catalog *catalog = &run->catalog;
    const struct pmu_event *event = &catalog->events.at[count->event];
    struct pmu_span whole_name = pmu_strings_get(&catalog->strings, event->name);
    struct pmu_span name = pmu_device_of_event(catalog, event);
    bool has_times = count->parts & PMU_COUNT_HAS_RUNNING;
    if (event->kind == PMU_EVENT_PRINTED || count->status > PMU_COUNT_NOT_COUNTED)
        return;
    // An event such as msr/tsc,cpu=cpu_atom/ takes none of the type's counters.
    if (pmu_span_contains(whole_name, "cpu=cpu_") || pmu_span_starts(whole_name, PMU_CLOCK_ON)) {
        const char *source = pmu_run_fact(run, PMU_FACT_SOURCE) ?: "";
        if (pmu_span_starts(whole_name, PMU_CLOCK_ON) && strcmp(source, PMU_SOURCE_RECORDER) == 0)
            note_clock_of_type(reading, name, count);
        return;
    }
    if (has_times && pmu_span_is_one_of(whole_name, "task-clock* cpu-clock*")) {
        reading->has_clock = true;
        reading->whole = fmax(reading->whole, enabled_of(count).least);
    }
    if (!pmu_span_is_one_of(name, PMU_CORE_TYPES) || is_rescaled(count))
        return;
    if (!find_type(reading, name))
        pmu_vec_push(&reading->types,
                     (struct core_type){name, 0, event->group, INFINITY, 0, INFINITY, NAN, NAN});
    struct core_type *type = find_type(reading, name);
    type->counts++;
    type->group = type->group == event->group ? type->group : 0;
    type->least_running = fmin(type->least_running, running_of(count));
    type->running = fmax(type->running, running_of(count));
    struct bounds enabled = enabled_of(count);
    type->enabled = enabled.most > 0 ? fmin(type->enabled, enabled.most) : type->enabled;
    reading->whole = fmax(reading->whole, enabled.least);
    reading->has_times |= has_times;
}

// ---- How long each type was in use ----

static bool covers(const struct reading *reading, double part, double whole)
{
    return part + reading->whole * 4 * rounding_pct / 100 >= whole * (1 - skew);
}

static bool ran_alike(const struct reading *reading, const struct core_type *type)
{
    return covers(reading, type->least_running, type->running);
}

static bool all_ran_alike(const struct reading *reading)
{
    pmu_each (type, &reading->types)
        if (!ran_alike(reading, type))
            return false;
    return true;
}

// Whether the type's events took no turns, so that their time is the type's. Turns even out in a
// long run, but hardly to the last digit on one type while they stay uneven on another.
static bool fits(const struct reading *reading, const struct core_type *type)
{
    if (type->counts <= PMU_EVENTS_THAT_FIT || type->group)
        return ran_alike(reading, type);
    return type->least_running == type->running && !all_ran_alike(reading);
}

// False unless each type had a clock.
static bool divide_by_clocks(struct reading *reading)
{
    pmu_each (type, &reading->types)
        if (isnan(type->clocked))
            return false;
    pmu_each (type, &reading->types)
        type->time = type->clocked;
    return true;
}

// Each type's counters were enabled only for that type's time, as those of whole CPUs are. Some
// kernels also leave out part of the time for which a thread that has exited was enabled.
static void divide_by_enabled(struct reading *reading, bool is_of_tasks)
{
    double sum = 0;
    reading->is_enabled_by_type = true;
    pmu_each (type, &reading->types)
        reading->is_enabled_by_type &= !is_of_tasks || !fits(reading, type);
    pmu_each (type, &reading->types) {
        bool is_running_time = isinf(type->enabled) || (is_of_tasks && fits(reading, type));
        type->time = is_running_time ? type->running : type->enabled;
        sum += type->time;
    }
    reading->whole =
        reading->types.count > 1 && !reading->has_clock ? sum : fmax(reading->whole, sum);
}

// Time in which no type counted was lost to multiplexing. It goes to the types whose events did not
// fit, or else to all, in proportion to their running times.
static void divide_by_running(struct reading *reading, double fitting, double crowded)
{
    pmu_each (type, &reading->types) {
        if (covers(reading, fitting + crowded, reading->whole) ||
            (crowded > 0 && fits(reading, type)))
            type->time = type->running;
        else if (crowded > 0)
            type->time = type->running * (reading->whole - fitting) / crowded;
        else if (type->running > 0)
            type->time = type->running * reading->whole / fitting;
    }
}

static void divide_time(struct reading *reading, const struct pmu_run *run)
{
    struct core_type *first = reading->types.at;
    if ((reading->types.count == 1 && !pmu_is_one_of_core_types(run, first->name)) ||
        divide_by_clocks(reading))
        return;
    // The running times of the types that fit, and of the others.
    double fitting = 0, crowded = 0, enabled = 0, shortest_enabled = INFINITY;
    pmu_each (type, &reading->types) {
        *(fits(reading, type) ? &fitting : &crowded) += type->running;
        enabled += isinf(type->enabled) ? type->running : type->enabled;
        shortest_enabled = fmin(shortest_enabled, type->enabled);
    }
    if (fitting + crowded == 0 || isinf(shortest_enabled))
        return;
    // A gap is time in which no type counted. Of the lengths of the run that the percentages allow,
    // take one that leaves none.
    bool has_gap = !covers(reading, fitting + crowded, reading->whole);
    if (!reading->has_clock)
        reading->whole =
            fmax(reading->whole, fmin(shortest_enabled, has_gap ? INFINITY : fitting + crowded));
    // The counters of whole CPUs are enabled for a part of the clock's time each.
    bool adds_up_to_clock = !covers(reading, shortest_enabled, reading->whole) &&
                            enabled <= reading->whole * (1 + cutting_error);
    const char *system_wide = pmu_run_fact(run, PMU_FACT_SYSTEM_WIDE);
    bool is_of_cpus = (system_wide && strcmp(system_wide, "0") != 0) ||
                      pmu_run_fact(run, PMU_FACT_MEASURED_CGROUP);
    bool is_of_tasks = system_wide && !is_of_cpus;
    if (is_of_cpus || !covers(reading, reading->whole, fitting + crowded) || adds_up_to_clock) {
        if (reading->has_times)
            divide_by_enabled(reading, is_of_tasks);
    } else if (reading->types.count == 1) {
        if (crowded == 0)
            first->time = first->running;
    } else if (is_of_tasks || reading->has_clock || crowded == 0 ||
               (!has_gap && all_ran_alike(reading))) {
        divide_by_running(reading, fitting, crowded);
    }
}

// ---- Scaling ----

static void rescale(const struct reading *reading, const struct core_type *type,
                    struct pmu_count *count)
{
    struct bounds bounds = enabled_of(count);
    double running = running_of(count),
           enabled = fmax(bounds.least, fmin(bounds.most, reading->whole));
    bool is_whole = covers(reading, running, type->time);
    if (running == 0 && type->time > 0)
        return;
    if (enabled > 0)
        count->value.digits = llroundl((long double)count->value.digits *
                                       fmin(is_whole ? running : type->time, enabled) / enabled);
    count->status = PMU_COUNT_OK; // a type that was never in use has truly counted 0
    count->running_pct = is_whole ? 100 : 100 * running / fmin(type->time, enabled);
    count->parts |= PMU_COUNT_HAS_RUNNING_PCT;
    if (reading->has_times) {
        count->enabled = (uint64_t)fmin(reading->whole, 0x1p63);
        count->parts |= PMU_COUNT_HAS_ENABLED;
    }
}

static void apply(const struct reading *reading, const struct pmu_catalog *catalog,
                  struct pmu_count *count)
{
    const struct pmu_event *event = &catalog->events.at[count->event];
    const struct core_type *type = find_type(reading, pmu_device_of_event(catalog, event));
    if (!type || isnan(type->time) || count->status > PMU_COUNT_NOT_COUNTED)
        return;
    double share = covers(reading, type->time, reading->whole) ? 1 : type->time / reading->whole;
    count->elsewhere_pct = 100 - 100 * share;
    if (reading->is_enabled_by_type)
        return;
    if (event->kind != PMU_EVENT_PRINTED)
        rescale(reading, type, count);
    else if (share > 0)
        count->running_pct = fmin(100, count->running_pct / share);
}

void pmu_scale_to_core_types(const struct pmu_run *run, struct pmu_count *counts, size_t count)
{
    if (!pmu_has_core_types(&run->catalog))
        return;
    PMU_SET(struct reading_key) keys = {0};
    PMU_AUTO_FREE struct reading *readings = pmu_alloc(count, sizeof(*readings));
    PMU_AUTO_FREE uint32_t *reading_of = pmu_alloc(count, sizeof(*reading_of));
    for (size_t i = 0; i < count; i++) {
        struct reading_key key = {counts[i].time, counts[i].place};
        reading_of[i] = pmu_set_intern(&keys, &key);
        if (counts[i].cpu == PMU_ABSENT) // one CPU is of one type
            survey(&readings[reading_of[i]], run, &counts[i]);
    }
    for (size_t i = 0; i < keys.count; i++)
        divide_time(&readings[i], run);
    for (size_t i = 0; i < count; i++)
        if (counts[i].cpu == PMU_ABSENT)
            apply(&readings[reading_of[i]], &run->catalog, &counts[i]);
    for (size_t i = 0; i < keys.count; i++)
        pmu_vec_deinit(&readings[i].types);
    pmu_set_deinit(&keys);
}
