#include "libtrace/capture/attrs.h"

#include <inttypes.h>

#include "libtrace/capture/rings.h"
#include "libtrace/capture/sample_options.h"
#include "libtrace/kernel/attr.h"

#define READ_FIELDS \
    (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID)
// The kernel checks the settings that go with these even where no sample is taken.
#define FIELDS_WITH_SETTINGS                                                    \
    (PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_REGS_USER | \
     PERF_SAMPLE_STACK_USER)
#define LBR_CALL_STACK                                                                       \
    (PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_NO_FLAGS | \
     PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_HW_INDEX)

#define MOST_DUMPED_PER_SECOND 2.2e9 // bytes; about what one thread can take out of the rings
#define LEAST_SECONDS_IN_RING 0.015  // on a busy machine, we may wait that long for a CPU

enum {
    MIN_CLOCK_PERIOD = 10000, // nanoseconds; the kernel's timer fires no more often
    IBS_PERIOD_STEP = 16,
    LEAST_DEFAULT_DUMP = 8 * 1024,
    MOST_DEFAULT_DUMP = 32 * 1024,
};

void pmu_schedule_attr(const struct pmu_target *target, struct pmu_selector *selector, bool leads)
{
    struct perf_event_attr *attr = &selector->attr;
    bool follows_task = !target->cpus.count && !(selector->device && selector->device->is_shared);
    attr->disabled = leads;
    attr->enable_on_exec = leads && follows_task && pmu_measures_command(target) &&
                           (!target->delay || selector->is_tracker);
    attr->inherit = follows_task && !target->ignores_children && !selector->is_uninherited;
    attr->pinned &= leads;
    attr->exclusive &= leads;
}

static void set_common_sampling(struct perf_event_attr *attr,
                                const struct pmu_sampling_options *options)
{
    attr->sample_type |= PMU_TRAILER_FIELDS;
    attr->sample_id_all = true;
    attr->read_format |= READ_FIELDS | PMU_FORMAT_LOST;
    attr->use_clockid = options->has_clock;
    attr->clockid = options->clock;
}

struct pmu_selector pmu_tracker(const struct pmu_capture *capture)
{
    const struct pmu_sampling_options *options = &capture->sampling;
    struct pmu_selector tracker = {
        .name = "dummy:u",
        .has_levels = true,
        .is_tracker = true,
        .attr = {.type = PERF_TYPE_SOFTWARE,
                 .size = sizeof(struct perf_event_attr),
                 .config = PERF_COUNT_SW_DUMMY,
                 .exclude_kernel = true,
                 .exclude_hv = true,
                 .mmap = true,
                 .mmap2 = true,
                 .comm = true,
                 .comm_exec = true,
                 .task = true,
                 .context_switch =
                     options->has_off_cpu ? !capture->target.cgroup : options->has_switches},
    };
    pmu_attr_exchange(&tracker.attr, PMU_ATTR_BUILD_ID, true);
    pmu_attr_exchange(&tracker.attr, PMU_ATTR_KERNEL_SYMBOLS, true);
    pmu_attr_exchange(&tracker.attr, PMU_ATTR_CGROUPS, capture->target.cpus.count);
    pmu_each (selector, &capture->selection)
        tracker.attr.mmap_data |= (selector->attr.sample_type & PERF_SAMPLE_ADDR) != 0;
    set_common_sampling(&tracker.attr, options);
    return tracker;
}

static void limit_rate(struct pmu_capture *capture, struct pmu_selector *selector)
{
    struct perf_event_attr *attr = &selector->attr;
    uint64_t max_rate = (uint64_t)capture->machine->max_sample_rate;
    if (attr->freq && attr->sample_freq > max_rate) {
        if (attr->sample_freq != UINT64_MAX)
            pmu_notes_warn(capture->notes,
                           "sampling %" PRIu64 " times a second, not %" PRIu64 ": that is the "
                           "limit in /proc/sys/kernel/perf_event_max_sample_rate",
                           max_rate, (uint64_t)attr->sample_freq);
        attr->sample_freq = max_rate;
    }
    // The kernel would sample less often but still claim the short period for each sample.
    if (!attr->freq && pmu_is_clock(attr) && attr->sample_period < MIN_CLOCK_PERIOD) {
        pmu_notes_warn(capture->notes,
                       "the period of %s is in nanoseconds, and was raised to %d, "
                       "the shortest that the kernel keeps",
                       selector->name, MIN_CLOCK_PERIOD);
        attr->sample_period = MIN_CLOCK_PERIOD;
    }
    // The hardware has no room for the low bits, and the kernel refuses them.
    if (!attr->freq && pmu_find_ibs(capture->machine, attr) &&
        attr->sample_period > IBS_PERIOD_STEP)
        attr->sample_period -= attr->sample_period % IBS_PERIOD_STEP;
}

static void set_rate(struct pmu_capture *capture, struct pmu_selector *selector)
{
    const struct pmu_sampling_options *options = &capture->sampling;
    struct perf_event_attr *attr = &selector->attr;
    bool is_probe = attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;
    if (attr->sample_period == 0 && (options->period || (is_probe && !options->frequency))) {
        attr->sample_period = options->period ? options->period : 1;
    } else if (attr->sample_period == 0) {
        attr->freq = true;
        attr->sample_freq = options->frequency ? options->frequency : PMU_DEFAULT_FREQUENCY;
    }
    limit_rate(capture, selector);
    // Given this field, the kernel samples every hit of a software event, whatever the period. But
    // a clock's sample may stand for several ticks, and a tracepoint's hit for more than 1.
    if (attr->freq || pmu_is_clock(attr) ||
        (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_period == 1))
        attr->sample_type |= PERF_SAMPLE_PERIOD;
}

// A dump takes its full size in the ring, however shallow the stack. So a large one is the default
// only where the rate is known, the rings have room, and we could keep up with all CPUs busy.
static uint32_t default_dump_size(const struct pmu_capture *capture,
                                  const struct perf_event_attr *attr)
{
    double most_per_second =
        PMU_MIN(MOST_DUMPED_PER_SECOND / (double)capture->machine->online.count,
                (double)pmu_largest_ring_size(capture) / LEAST_SECONDS_IN_RING);
    uint32_t size = attr->freq ? MOST_DEFAULT_DUMP : LEAST_DEFAULT_DUMP;
    while (size > LEAST_DEFAULT_DUMP && (double)attr->sample_freq * size > most_per_second)
        size /= 2;
    return size;
}

static struct pmu_error *set_call_graph(const struct pmu_capture *capture,
                                        struct pmu_selector *selector)
{
    const struct pmu_sampling_options *options = &capture->sampling;
    struct perf_event_attr *attr = &selector->attr;
    enum pmu_call_graph mode = selector->call_graph ? selector->call_graph : options->call_graph;
    if (mode == PMU_CALL_GRAPH_UNSET || mode == PMU_CALL_GRAPH_NONE)
        return NULL;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    // Newer kernels ask for privileges unless this is said apart from exclude_kernel.
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    // A branch stack has the callers, but not the place where user code entered the kernel.
    attr->exclude_callchain_user = mode == PMU_CALL_GRAPH_DWARF;
#ifdef __aarch64__
    // A leaf function keeps no frame record, so only this register has its caller.
    if (mode == PMU_CALL_GRAPH_FP) {
        uint64_t link_register = 0;
        PMU_TRY(pmu_parse_registers("lr", &link_register));
        attr->sample_regs_user |= link_register;
    }
#endif
    if (mode == PMU_CALL_GRAPH_LBR) {
        if (attr->branch_sample_type)
            return pmu_misuse("--call-graph lbr takes over the branch stack, so it cannot go with "
                              "-b or -j; use -g with those");
        attr->branch_sample_type = LBR_CALL_STACK;
    } else if (mode == PMU_CALL_GRAPH_DWARF) {
        uint64_t registers = 0;
        PMU_TRY(pmu_parse_registers(NULL, &registers));
        attr->sample_regs_user |= registers;
        attr->sample_type |= PERF_SAMPLE_STACK_USER;
        uint32_t size = selector->stack_size ? selector->stack_size : options->stack_size;
        attr->sample_stack_user = size ? size : default_dump_size(capture, attr);
    }
    return NULL;
}

static struct pmu_error *set_fields(const struct pmu_capture *capture,
                                    struct pmu_selector *selector)
{
    const struct pmu_sampling_options *options = &capture->sampling;
    struct perf_event_attr *attr = &selector->attr;
    attr->sample_type |= PERF_SAMPLE_IP | options->sample_type;
    if (pmu_device_is_ibs(selector->device) || attr->type == PERF_TYPE_TRACEPOINT)
        attr->sample_type |= PERF_SAMPLE_RAW;
    if (!attr->branch_sample_type)
        attr->branch_sample_type = options->branch_filter;
    attr->sample_regs_intr = options->intr_registers;
    attr->sample_regs_user = options->user_registers;
    PMU_TRY(set_call_graph(capture, selector));
    attr->sample_type |= (attr->branch_sample_type ? PERF_SAMPLE_BRANCH_STACK : 0U) |
                         (attr->sample_regs_intr ? PERF_SAMPLE_REGS_INTR : 0U) |
                         (attr->sample_regs_user ? PERF_SAMPLE_REGS_USER : 0U);
    return NULL;
}

static struct pmu_error *check_can_sample(const struct pmu_selector *selector)
{
    const struct pmu_device *device = selector->device;
    if (selector->timer || (device && device->is_shared))
        return pmu_misuse("%s can only be counted; add --stat", selector->name);
    if (device && pmu_span_is_one_of(pmu_span_of(device->name),
                                     "intel_pt intel_bts arm_spe arm_spe_* cs_etm"))
        return pmu_fail("%s writes a hardware trace, which perf must record: "
                        "perf record -e %s -o - -- COMMAND | pmu-cat",
                        device->name, selector->name);
    return NULL;
}

static bool gives_data(const struct pmu_selector *selector)
{
    const struct perf_event_attr *attr = &selector->attr;
    if (pmu_needs_counter(selector))
        return attr->precise_ip || pmu_device_is_ibs(selector->device);
    return !pmu_is_clock(attr);
}

static void stop_sampling(struct perf_event_attr *attr)
{
    attr->sample_period = 0;
    attr->freq = false;
    attr->precise_ip = 0;
}

// `leader` samples for the whole group if it reads the group.
static struct pmu_error *complete_sampled(struct pmu_capture *capture,
                                          struct pmu_selector *selector,
                                          const struct pmu_selector *leader)
{
    struct perf_event_attr *attr = &selector->attr;
    PMU_TRY(check_can_sample(selector));
    set_common_sampling(attr, &capture->sampling);
    if (selector->is_added_leader)
        return NULL;
    if (leader->reads_group && selector != leader) {
        stop_sampling(attr);
        attr->sample_type = leader->attr.sample_type & ~(uint64_t)FIELDS_WITH_SETTINGS;
        attr->read_format = leader->attr.read_format;
        attr->exclude_callchain_kernel = true;
        return NULL;
    }
    set_rate(capture, selector);
    // The tracker would tell of the switches outside the cgroup too.
    attr->context_switch = selector->is_off_cpu && capture->target.cgroup;
    PMU_TRY(set_fields(capture, selector));
    if (capture->target.cpus.count)
        attr->sample_type |= PERF_SAMPLE_CGROUP;
    if (selector->reads_group) {
        attr->sample_type |= PERF_SAMPLE_READ;
        attr->read_format |= selector == leader ? PERF_FORMAT_GROUP : 0U;
    }
    if (attr->precise_ip && pmu_is_clock(attr) && !selector->is_most_precise)
        pmu_notes_warn(capture->notes,
                       "%s cannot be precise: a timer takes its samples; drop the 'p' modifiers, "
                       "or use a hardware event",
                       selector->name);
    if (attr->sample_type & PERF_SAMPLE_ADDR && !gives_data(selector))
        pmu_capture_notice(capture,
                           "%s gives no data addresses; those come from page-faults, "
                           "from precise events (:pp) and from --mem",
                           selector->name);
    return NULL;
}

static void complete_counted(struct pmu_selector *selector)
{
    struct perf_event_attr *attr = &selector->attr;
    attr->read_format = READ_FIELDS;
    // The kernel refuses precision and branches where there are no samples.
    stop_sampling(attr);
    attr->branch_sample_type = 0;
    if (pmu_is_clock(attr)) {
        selector->unit = "msec";
        selector->scale = 1e-6;
    }
}

struct pmu_error *pmu_complete_attrs(struct pmu_capture *capture)
{
    struct pmu_selectors *selection = &capture->selection;
    const struct pmu_selector *leader = selection->at;
    for (size_t i = 0; i < selection->count; i++) {
        struct pmu_selector *selector = &selection->at[i];
        if (pmu_leads(selection, i) || leader->is_unknown)
            leader = selector;
        if (capture->is_sampling)
            PMU_TRY(complete_sampled(capture, selector, leader));
        else
            complete_counted(selector);
        if (!selector->unit && (selector->timer || pmu_is_clock(&selector->attr)))
            selector->unit = "ns";
        pmu_schedule_attr(&capture->target, selector, selector == leader);
    }
    return NULL;
}

struct pmu_event_description pmu_describe_sampled(const struct pmu_selectors *selection,
                                                  const struct pmu_selector *selector)
{
    struct pmu_event_description description = {
        .attr = pmu_span(&selector->attr, sizeof(selector->attr)),
        .name = selector->name,
        .pmu = selector->device ? selector->device->name : NULL,
        .unit = selector->unit,
        .format = selector->format,
        .group = selector->group,
    };
    pmu_each (member, selection)
        if (member->group && member->group == selector->group &&
            member->attr.branch_sample_type & PMU_BRANCH_FILTER_COUNTERS)
            description.group_has_branch_counters = true;
    return description;
}
