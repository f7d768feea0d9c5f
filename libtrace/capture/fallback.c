#include "libtrace/capture/fallback.h"

#include <errno.h>
#include <inttypes.h>

#include "libtrace/capture/attrs.h"
#include "libtrace/kernel/attr.h"

static struct perf_event_attr confined(struct perf_event_attr attr)
{
    attr.exclude_kernel = attr.exclude_hv = true;
    attr.exclude_callchain_kernel = (attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
    return attr;
}

bool pmu_lacks_only_the_kernel(const struct pmu_attempt *attempt,
                               const struct pmu_selector *selector)
{
    struct perf_event_attr attr = confined(selector->attr);
    return !selector->has_levels && !selector->is_confined &&
           !pmu_means_forbidden(pmu_probe(attempt, &attr));
}

// In user space these would count 0, however often they happen.
static bool happens_in_kernel(const struct pmu_selector *selector)
{
    const struct perf_event_attr *attr = &selector->attr;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        return !pmu_span_starts(pmu_span_of(selector->name), "syscalls:");
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                                                attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

static bool confine_to_user_space(struct pmu_capture *capture, const struct pmu_attempt *attempt,
                                  struct pmu_selector *selector)
{
    if (happens_in_kernel(selector) || !pmu_lacks_only_the_kernel(attempt, selector))
        return false;
    selector->attr = confined(selector->attr);
    selector->is_confined = true;
    pmu_name_modifiers(&capture->selection, selector, pmu_span_of("u"));
    pmu_capture_notice(capture,
                       "measuring user space only (:u), since perf_event_paranoid is %" PRId64
                       "; to see the kernel too, run 'sysctl kernel.perf_event_paranoid=1' as root",
                       capture->machine->paranoid);
    return true;
}

// Whether the kernel knows all of the attr's flags. It tries them on a dummy event, where EINVAL
// can only mean an unknown flag. The kernel checks those before it refuses for any other reason.
static bool is_known_to_kernel(const struct pmu_attempt *attempt, struct perf_event_attr attr)
{
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    return pmu_probe(&(struct pmu_attempt){attempt->machine, attempt->place, -1}, &attr) != EINVAL;
}

// Removes one of the features that older kernels lack, numbered from the newest. False after the
// last.
static bool drop_feature(struct perf_event_attr *attr, unsigned number)
{
    if (number == 0 && attr->sample_type & PERF_SAMPLE_READ)
        attr->inherit = false;
    if (number == 1)
        attr->read_format &= ~(uint64_t)PMU_FORMAT_LOST;
    if (number == 2)
        pmu_attr_exchange(attr, PMU_ATTR_BUILD_ID, false);
    if (number == 3 && attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT)
        attr->sample_type ^= PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_WEIGHT;
    if (number == 4) {
        attr->branch_sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_HW_INDEX;
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
        pmu_attr_exchange(attr, PMU_ATTR_CGROUPS, false);
    }
    if (number == 5)
        pmu_attr_exchange(attr, PMU_ATTR_KERNEL_SYMBOLS, false);
    return number <= 5;
}

static bool suit_old_kernel(const struct pmu_attempt *attempt, struct pmu_selector *selector)
{
    struct perf_event_attr older = selector->attr;
    if (is_known_to_kernel(attempt, older))
        return false;
    for (unsigned feature = 0; drop_feature(&older, feature); feature++) {
        if (is_known_to_kernel(attempt, older)) {
            selector->is_uninherited |= selector->attr.inherit && !older.inherit;
            selector->attr = older;
            return true;
        }
    }
    return false;
}

static bool suit_driver(const struct pmu_attempt *attempt, struct pmu_selector *selector)
{
    struct perf_event_attr attr = selector->attr;
    if (pmu_probe_variants(attempt, &attr) != 0 || !memcmp(&attr, &selector->attr, sizeof(attr)))
        return false;
    // Without its core type, only the CPU that it is opened on says which PMU is meant.
    if (attr.config != selector->attr.config && !selector->cpus.count)
        selector->cpus = selector->device->cpus;
    selector->attr = attr;
    return true;
}

static bool lower_precision(struct pmu_selector *selector)
{
    if (!selector->is_most_precise || selector->attr.precise_ip == 0)
        return false;
    selector->attr.precise_ip--;
    return true;
}

bool pmu_fall_back(struct pmu_capture *capture, const struct pmu_attempt *attempt,
                   struct pmu_selector *selector, int code)
{
    if (pmu_means_forbidden(code))
        return confine_to_user_space(capture, attempt, selector);
    return pmu_means_unsupported(code) &&
           (suit_old_kernel(attempt, selector) || suit_driver(attempt, selector) ||
            lower_precision(selector));
}
