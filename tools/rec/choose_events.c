#include "tools/rec/choose_events.h"

#include <inttypes.h>

#include "libtrace/capture/attrs.h"
#include "libtrace/capture/off_cpu.h"
#include "libtrace/capture/refusal.h"
#include "libtrace/capture/trial.h"
#include "libtrace/model/core_times.h"

// What perf stat counts by default, and then what each -d adds.
static const char *const counted_events[] = {
    ("task-clock,context-switches,cpu-migrations,page-faults,"
     "cycles,instructions,branches,branch-misses"),
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
    "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
    "L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

enum {
    DEFAULT_LOAD_LATENCY = 30, // cycles
    MIN_IBS_LOAD_LATENCY = 128,
    MAX_IBS_LOAD_LATENCY = 2048,
    DEFAULT_BRS_PERIOD = 200003, // a few thousand samples a second in most programs
};

static struct pmu_error *select_events(struct pmu_capture *capture, const char *events)
{
    return pmu_select(&capture->selection, capture->machine, events);
}

static bool can_sample_cycles(const struct pmu_rec_settings *settings)
{
    const struct pmu_machine *machine = settings->capture.machine;
    if (settings->is_dry_run)
        return machine->core_count || machine->model;
    PMU_AUTO_SELECTORS cycles = {0};
    pmu_error_destroy(pmu_select(&cycles, machine, "cycles/period=2000000000/"));
    pmu_each (selector, &cycles)
        if (pmu_is_unsupported(machine, selector))
            return false;
    return cycles.count;
}

static bool has_brs(const struct pmu_machine *machine)
{
    pmu_each (device, &machine->devices)
        if (device->is_core && pmu_device_has_alias(device, PMU_BRS_EVENT))
            return true;
    return false;
}

// The hardware cannot change the period of this event, so no frequency is possible.
static struct pmu_error *select_taken_branches(struct pmu_capture *capture)
{
    struct pmu_sampling_options *options = &capture->sampling;
    if (!options->period && !options->frequency)
        options->period = DEFAULT_BRS_PERIOD;
    pmu_capture_notice(capture,
                       "sampling taken branches (" PMU_BRS_EVENT "), since this CPU records "
                       "branch stacks with no other event");
    return select_events(capture, PMU_BRS_EVENT);
}

static struct pmu_error *select_default_sampled(struct pmu_rec_settings *settings)
{
    struct pmu_capture *capture = &settings->capture;
    bool needs_hardware =
        capture->sampling.branch_filter || capture->sampling.call_graph == PMU_CALL_GRAPH_LBR;
    if (capture->sampling.branch_filter && has_brs(capture->machine))
        return select_taken_branches(capture);
    // Only nanoseconds can be added to those of waiting.
    if (capture->sampling.has_off_cpu && !needs_hardware)
        return select_events(capture, "cpu-clock");
    if (needs_hardware || can_sample_cycles(settings))
        return select_events(capture, "cycles");
    pmu_capture_notice(capture, "sampling cpu-clock, since this machine has no PMU that can "
                                "sample cycles");
    return select_events(capture, "cpu-clock");
}

// `latency` is 0 for all operations.
static struct pmu_error *put_ibs_event(struct pmu_buffer *events, const struct pmu_device *ibs,
                                       uint64_t latency)
{
    if (!latency) {
        pmu_put(events, ",ibs_op//");
        return NULL;
    }
    PMU_AUTO_FREE char *format = pmu_device_format(ibs, "ldlat");
    if (!format)
        return pmu_fail(
            "IBS cannot pick loads by their latency on this CPU and kernel; drop --ldlat");
    if (latency < MIN_IBS_LOAD_LATENCY || latency > MAX_IBS_LOAD_LATENCY)
        return pmu_misuse("with IBS, --ldlat takes %d to %d cycles", MIN_IBS_LOAD_LATENCY,
                          MAX_IBS_LOAD_LATENCY);
    pmu_putf(events, ",ibs_op/ldlat=%" PRIu64 "/", latency);
    return NULL;
}

// Loads and stores through PEBS, or else all operations through IBS.
static struct pmu_error *select_memory_events(struct pmu_rec_settings *settings)
{
    struct pmu_capture *capture = &settings->capture;
    uint64_t latency = settings->load_latency ? settings->load_latency : DEFAULT_LOAD_LATENCY;
    PMU_AUTO_BUFFER events = {0};
    pmu_each (device, &capture->machine->devices) {
        if (device->is_core && pmu_device_has_alias(device, "mem-loads"))
            pmu_putf(&events, ",%s/mem-loads,ldlat=%" PRIu64 "/P", device->name, latency);
        if (device->is_core && pmu_device_has_alias(device, "mem-stores"))
            pmu_putf(&events, ",%s/mem-stores/P", device->name);
        if (strcmp(device->name, "ibs_op") == 0)
            PMU_TRY(put_ibs_event(&events, device, settings->load_latency));
        if (pmu_device_matches(device, "arm_spe"))
            return pmu_fail("--mem cannot use SPE, which perf must record: "
                            "perf record -e arm_spe// -o - -- COMMAND | pmu-cat");
    }
    if (events.count == 0)
        return pmu_fail("--mem needs PEBS or IBS, and this machine shows neither; "
                        "'-e page-faults -c 1 -d' shows where memory is first touched");
    return select_events(capture, pmu_buffer_text(&events) + 1);
}

// A group that a metric asked for is split if it does not fit. An event that the machine does
// not know is an error only if the user typed it.
static struct pmu_error *select_metric_events(struct pmu_capture *capture,
                                              struct pmu_rec_metric_tables *tables)
{
    PMU_AUTO_BUFFER events = {0};
    PMU_AUTO_BUFFER typed = {0};
    PMU_TRY(pmu_rec_plan_metrics(tables, &events, &typed));
    PMU_AUTO_SELECTORS trial = {0};
    if (typed.count)
        PMU_TRY(pmu_select(&trial, capture->machine, pmu_buffer_text(&typed)));
    size_t first = capture->selection.count;
    PMU_TRY(pmu_select_optional(&capture->selection, capture->machine,
                                events.count ? pmu_buffer_text(&events) : "duration_time"));
    for (size_t i = first; i < capture->selection.count; i++)
        capture->selection.at[i].is_weak = true;
    return NULL;
}

static size_t count_events_of(const struct pmu_selectors *selection,
                              const struct pmu_device *device)
{
    size_t count = 0;
    pmu_each (selector, selection)
        count += selector->device == device;
    return count;
}

// Where events may take turns, only a clock can tell that from a task's time on other core types.
static struct pmu_error *time_core_types(struct pmu_capture *capture)
{
    size_t most = 0;
    pmu_each (device, &capture->machine->devices)
        if (device->is_core)
            most = PMU_MAX(most, count_events_of(&capture->selection, device));
    if (most <= PMU_EVENTS_THAT_FIT || capture->target.cpus.count || capture->counting.reruns)
        return NULL;
    pmu_each (device, &capture->machine->devices) {
        PMU_AUTO_FREE char *clock = pmu_format(PMU_CLOCK_ON "%s/", device->name);
        if (device->is_core && count_events_of(&capture->selection, device))
            PMU_TRY(pmu_select_optional(&capture->selection, capture->machine, clock));
    }
    return NULL;
}

// The events of one -e, with the --filter that follows it.
static struct pmu_error *select_typed(struct pmu_rec_settings *settings, size_t item)
{
    struct pmu_selectors *selection = &settings->capture.selection;
    size_t first = selection->count;
    PMU_TRY(select_events(&settings->capture, settings->events.at[item]));
    if (item >= settings->filters.count || !*settings->filters.at[item])
        return NULL;
    for (size_t i = first; i < selection->count; i++) {
        if (selection->at[i].attr.type != PERF_TYPE_TRACEPOINT)
            return pmu_misuse(
                "--filter is for tracepoints, and %s is none; give it a -e of its own",
                selection->at[i].name);
        selection->at[i].filter = settings->filters.at[item];
    }
    return NULL;
}

static struct pmu_error *select_all(struct pmu_rec_settings *settings,
                                    struct pmu_rec_metric_tables *tables)
{
    struct pmu_capture *capture = &settings->capture;
    for (size_t item = 0; item < settings->events.count; item++)
        PMU_TRY(select_typed(settings, item));
    if (settings->metrics.count)
        PMU_TRY(select_metric_events(capture, tables));
    if (settings->samples_memory)
        PMU_TRY(select_memory_events(settings));
    if (capture->is_sampling && !capture->selection.count)
        PMU_TRY(select_default_sampled(settings));
    if (capture->is_sampling)
        return capture->sampling.has_off_cpu ? pmu_select_off_cpu(capture) : NULL;
    size_t last = PMU_MIN(settings->detail, PMU_COUNT_OF(counted_events) - 1);
    for (size_t i = capture->selection.count ? 1 : 0; i <= last; i++)
        PMU_TRY(select_events(capture, counted_events[i]));
    return capture->machine->core_count > 1 ? time_core_types(capture) : NULL;
}

// For a task, time on other CPUs would look like time spent waiting for a counter.
static struct pmu_error *check_cpu_terms(const struct pmu_capture *capture)
{
    pmu_each (selector, &capture->selection)
        if (selector->cpus.count && pmu_is_core_event(selector) && !capture->target.cpus.count)
            return pmu_misuse("%s: on a core's event, cpu= needs -a or -C; for one core type, name "
                              "its PMU, as in cpu_atom/cycles/",
                              selector->name);
    return NULL;
}

struct pmu_error *pmu_rec_choose_events(struct pmu_rec_settings *settings,
                                        struct pmu_rec_metric_tables *tables)
{
    struct pmu_error *error = select_all(settings, tables);
    PMU_TRY(pmu_error_first(PMU_TAKE(tables->error), error));
    PMU_TRY(check_cpu_terms(&settings->capture));
    PMU_TRY(pmu_complete_attrs(&settings->capture));
    if (settings->is_dry_run)
        return NULL;
    PMU_TRY(pmu_try_events(&settings->capture));
    PMU_AUTO_BUFFER lost = {0};
    pmu_rec_put_lost_metrics(tables, &lost);
    if (lost.count)
        pmu_capture_notice(&settings->capture,
                           "leaving out %s, for want of events that cannot be counted here",
                           pmu_buffer_text(&lost));
    return NULL;
}
