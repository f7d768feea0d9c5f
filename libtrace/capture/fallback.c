#include "libtrace/capture/fallback.h"

#include <errno.h>
#include <inttypes.h>

#include "libtrace/capture/attrs.h"

static bool confine_to_user_space(struct pmu_capture *capture, const struct pmu_attempt *attempt,
                                  struct pmu_selector *selector)
{
    struct perf_event_attr confined = selector->attr;
    confined.exclude_kernel = confined.exclude_hv = true;
    confined.exclude_callchain_kernel = (confined.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
    int code = pmu_probe(attempt, &confined);
    if (selector->has_levels || selector->is_confined || code == EACCES || code == EPERM)
        return false;
    selector->attr = confined;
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
    bool had = attr->build_id;
    attr->build_id = false;
    return had;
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
    bool had = attr->ksymbol;
    attr->ksymbol = false;
    return had;
}

// Many PMUs refuse to leave out guests, which nobody asked for.
static bool drop_guest_filter(struct perf_event_attr *attr)
{
    bool had = attr->exclude_guest;
    attr->exclude_guest = false;
    return had;
}

static bool drop_inheritance(struct perf_event_attr *attr)
{
    bool had = attr->inherit && attr->sample_type & PERF_SAMPLE_READ;
    attr->inherit &= !had;
    return had;
}

// Gives up one nicety after another, newest first, and keeps the first attr that opens.
static bool drop_niceties(const struct pmu_attempt *attempt, struct perf_event_attr *attr)
{
    static bool (*const drops[])(struct perf_event_attr *) = {
        drop_inheritance,  drop_lost_count,     drop_build_ids,    drop_weight_parts,
        drop_branch_index, drop_kernel_symbols, drop_guest_filter,
    };
    struct perf_event_attr with_guests = *attr, plainer = *attr;
    if (drop_guest_filter(&with_guests) && pmu_probe(attempt, &with_guests) == 0) {
        *attr = with_guests;
        return true;
    }
    for (size_t i = 0; i < PMU_COUNT_OF(drops); i++) {
        if (drops[i](&plainer) && pmu_probe(attempt, &plainer) == 0) {
            *attr = plainer;
            return true;
        }
    }
    return false;
}

bool pmu_fall_back(struct pmu_capture *capture, const struct pmu_attempt *attempt,
                   struct pmu_selector *selector, int code)
{
    struct perf_event_attr *attr = &selector->attr;
    if (code == EACCES || code == EPERM)
        return confine_to_user_space(capture, attempt, selector);
    if (!pmu_means_unsupported(code))
        return false;
    bool inherited = attr->inherit;
    if (drop_niceties(attempt, attr)) {
        if (inherited && !attr->inherit) {
            capture->target.ignores_children = true;
            pmu_notes_warn(capture->notes, "new threads and children are not measured: before "
                                           "Linux 6.12, an event with :S cannot follow them");
        }
        return true;
    }
    if (!selector->is_most_precise || attr->precise_ip == 0)
        return false;
    attr->precise_ip--;
    return true;
}
