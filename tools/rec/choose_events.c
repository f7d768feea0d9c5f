#include "tools/rec/choose_events.h"

#include <inttypes.h>

#include "libtrace/capture/attrs.h"
#include "libtrace/capture/refusal.h"

// What perf stat counts by default, and then what each -d adds.
static const char *const counted_events[] = {
    ("task-clock,context-switches,cpu-migrations,page-faults,"
     "cycles,instructions,branches,branch-misses"),
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
    "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
    "L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

enum {
    DEFAULT_LOAD_LATENCY = 30 // cycles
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
    struct perf_event_attr cycles = {.type = PERF_TYPE_HARDWARE,
                                     .size = sizeof(cycles),
                                     .config = PERF_COUNT_HW_CPU_CYCLES,
                                     .sample_period = INT32_MAX,
                                     .disabled = true,
                                     .exclude_kernel = true};
    return !pmu_means_unsupported(pmu_probe(&(struct pmu_attempt){machine, {0, -1}, -1}, &cycles));
}

static struct pmu_error *select_default_sampled(struct pmu_rec_settings *settings)
{
    struct pmu_capture *capture = &settings->capture;
    bool needs_hardware =
        capture->sampling.branch_filter || capture->sampling.call_graph == PMU_CALL_GRAPH_LBR;
    if (needs_hardware || can_sample_cycles(settings))
        return select_events(capture, "cycles");
    pmu_capture_notice(capture, "sampling cpu-clock, since this machine has no PMU that can "
                                "sample cycles");
    return select_events(capture, "cpu-clock");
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
        if (strcmp(device->name, "ibs_op") == 0 && settings->load_latency)
            pmu_putf(&events, ",ibs_op/ldlat=%" PRIu64 "/", latency);
        else if (strcmp(device->name, "ibs_op") == 0)
            pmu_put(&events, ",ibs_op//");
    }
    if (events.count == 0)
        return pmu_fail("--mem needs PEBS or IBS, and this machine shows neither; "
                        "'-e page-faults -c 1 -d' shows where memory is first touched");
    return select_events(capture, pmu_buffer_text(&events) + 1);
}

// A group that a metric asked for is broken up if it does not fit. An event that the machine does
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

static struct pmu_error *select_all(struct pmu_rec_settings *settings,
                                    struct pmu_rec_metric_tables *tables)
{
    struct pmu_capture *capture = &settings->capture;
    pmu_each (events, &settings->events)
        PMU_TRY(select_events(capture, *events));
    if (settings->metrics.count)
        PMU_TRY(select_metric_events(capture, tables));
    if (settings->samples_memory)
        PMU_TRY(select_memory_events(settings));
    if (capture->is_sampling)
        return capture->selection.count ? NULL : select_default_sampled(settings);
    size_t last = PMU_MIN(settings->detail, PMU_COUNT_OF(counted_events) - 1);
    for (size_t i = capture->selection.count ? 1 : 0; i <= last; i++)
        PMU_TRY(select_events(capture, counted_events[i]));
    return NULL;
}

struct pmu_error *pmu_rec_choose_events(struct pmu_rec_settings *settings,
                                        struct pmu_rec_metric_tables *tables)
{
    struct pmu_error *error = select_all(settings, tables);
    PMU_TRY(pmu_error_first(PMU_TAKE(tables->error), error));
    return pmu_complete_attrs(&settings->capture);
}
