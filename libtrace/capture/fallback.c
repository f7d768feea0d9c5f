#include "libtrace/capture/fallback.h"

#include <errno.h>
#include <inttypes.h>

#include "libtrace/capture/attrs.h"
#include "libtrace/capture/generic.h"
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
                                                attr->config == PMU_COUNT_SW_CGROUP_SWITCHES);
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

// Each of these removes something that only newer kernels know, and says whether it was there.

static bool drop_lost_count(struct perf_event_attr *attr)
{
    bool had = attr->read_format & PMU_FORMAT_LOST;
    attr->read_format &= ~(uint64_t)PMU_FORMAT_LOST;
    return had;
}

static bool drop_build_ids(struct perf_event_attr *attr)
{
    return pmu_attr_exchange(attr, PMU_ATTR_BUILD_ID, false);
}

static bool drop_weight_parts(struct perf_event_attr *attr)
{
    bool had = attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT;
    if (had)
        attr->sample_type ^= PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_WEIGHT;
    return had;
}

static bool drop_branch_index(struct perf_event_attr *attr)
{
    bool had = attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX;
    attr->branch_sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_HW_INDEX;
    return had;
}

static bool drop_kernel_symbols(struct perf_event_attr *attr)
{
    return pmu_attr_exchange(attr, PMU_ATTR_KERNEL_SYMBOLS, false);
}

static bool drop_inheritance(struct perf_event_attr *attr)
{
    bool had = attr->inherit && attr->sample_type & PERF_SAMPLE_READ;
    attr->inherit &= !had;
    return had;
}

// A software event stands in for the attr's own, so that only the kernel's age can make it invalid.
// It may still be refused for other reasons, which show only once the kernel knows every flag.
static bool is_known_to_kernel(const struct pmu_attempt *attempt, struct perf_event_attr attr)
{
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    return pmu_probe(&(struct pmu_attempt){attempt->machine, attempt->place, -1}, &attr) != EINVAL;
}

// Gives up what the kernel is too old for, newest first.
static bool suit_old_kernel(struct pmu_capture *capture, const struct pmu_attempt *attempt,
                            struct pmu_selector *selector)
{
    static bool (*const drops[])(struct perf_event_attr *) = {
        drop_inheritance,  drop_lost_count,   drop_build_ids,
        drop_weight_parts, drop_branch_index, drop_kernel_symbols,
    };
    struct perf_event_attr plainer = selector->attr;
    if (is_known_to_kernel(attempt, plainer))
        return false;
    for (size_t i = 0; i < PMU_COUNT_OF(drops); i++) {
        if (!drops[i](&plainer) || !is_known_to_kernel(attempt, plainer))
            continue;
        if (selector->attr.inherit && !plainer.inherit) {
            selector->is_uninherited = true;
            pmu_notes_warn(capture->notes, "events with :S leave out new threads and children, "
                                           "which they cannot follow before Linux 6.12");
        }
        selector->attr = plainer;
        return true;
    }
    return false;
}

// Many PMUs refuse to leave out guests, which nobody asked for.
static bool include_guests(const struct pmu_attempt *attempt, struct perf_event_attr *attr)
{
    struct perf_event_attr with_guests = *attr;
    with_guests.exclude_guest = false;
    if (!attr->exclude_guest || pmu_probe(attempt, &with_guests) != 0)
        return false;
    *attr = with_guests;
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
           (suit_old_kernel(capture, attempt, selector) ||
            include_guests(attempt, &selector->attr) || lower_precision(selector));
}
