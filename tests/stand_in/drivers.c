#include "tests/stand_in/drivers.h"

#include <errno.h>
#include <string.h>

#define FIXED(number) (1ULL << (32 + (number)))
#define METRIC(number) (1ULL << (48 + (number)))
#define GENERAL 0xffffffffULL

// x86 limits an event by its code, by that and its umask, or by those with no flag set.
#define CODES(first, last, counters) \
    {                                \
        0xff, first, last, counters  \
    }
#define EVENT(code, counters)        \
    {                                \
        0xffff, code, code, counters \
    }
#define PLAIN(code, counters)            \
    {                                    \
        0xff84ffff, code, code, counters \
    }

enum {
    ANY_THREAD = 1 << 21,
    X86_FLAGS = 0x7fa40000, // edge, any, inv and cmask
    SLOTS = 0x0400,
    MEM_LOADS = 0x01cd,
    MEM_LOADS_AUX = 0x8203,
    BRS_DEPTH = 16,
};

// ---- Counters ----

// Gives the event one of the `unseen` counters, and moves others aside if that helps.
static bool assign(const struct event *event, const struct event *holders[], uint64_t *unseen)
{
    while (event->counters & *unseen) {
        int counter = __builtin_ctzll(event->counters & *unseen);
        *unseen &= ~(1ULL << counter);
        if (!holders[counter] || assign(holders[counter], holders, unseen)) {
            holders[counter] = event;
            return true;
        }
    }
    return false;
}

// Intel's FRONTEND_RETIRED events share one register for their config1.
static bool clash(const struct event *a, const struct event *b)
{
    return a->pmu && b->pmu && a->attr.config1 != b->attr.config1 && (a->code & 0xff) == 0xc6 &&
           (b->code & 0xff) == 0xc6;
}

// Whether each event gets a counter, with no more than `general` of the general ones taken.
static bool fit(const struct events *events, unsigned general)
{
    const struct event *holders[64] = {0};
    struct events rest = {0};
    for (size_t i = 0; i < events->count; i++) {
        for (size_t j = 0; j < i; j++)
            if (clash(events->at[i], events->at[j]))
                return false;
        if (events->at[i]->pmu && !assign(events->at[i], holders, &(uint64_t){~GENERAL}))
            rest.at[rest.count++] = events->at[i];
    }
    unsigned taken = 0;
    for (size_t i = 0; i < rest.count; i++) {
        if (!assign(rest.at[i], holders, &(uint64_t){UINT64_MAX}))
            return false;
        taken += rest.at[i]->needs_pair ? 2 : 1;
    }
    return taken <= general;
}

static int validate_group(const struct event *event, const struct events *group)
{
    struct events all = *group;
    for (size_t i = 0; i < group->count; i++)
        if (group->at[i]->pmu && group->at[i]->pmu != event->pmu)
            return EINVAL;
    all.at[all.count++] = event;
    return all.count < MAX_GROUP && fit(&all, event->pmu->driver->general_counters) ? 0 : EINVAL;
}

static void constrain(struct event *event)
{
    const struct driver *driver = event->pmu->driver;
    uint64_t general = (1ULL << driver->general_counters) - 1;
    event->counters = general;
    for (const struct constraint *rule = driver->constraints; rule && rule->mask; rule++) {
        if ((event->code & rule->mask) >= rule->first && (event->code & rule->mask) <= rule->last) {
            event->counters = rule->counters & (general | ~GENERAL);
            return;
        }
    }
}

bool can_schedule(const struct kernel *kernel, const struct pmu *pmu, const struct events *events)
{
    const struct driver *driver = pmu->driver;
    if (!driver->general_counters)
        return true;
    struct events all = *events;
    struct event watchdog = {.pmu = pmu, .code = driver->generic_codes[PERF_COUNT_HW_CPU_CYCLES]};
    constrain(&watchdog);
    if (driver->has_watchdog)
        all.at[all.count++] = &watchdog;
    bool is_halved = false;
    for (size_t i = 0; i < all.count; i++)
        is_halved |= all.at[i]->disturbs_sibling && kernel->has_smt;
    return fit(&all, driver->general_counters / (is_halved ? 2 : 1));
}

// ---- Cores ----

// Of the cache events, those are taken to exist that read, and on x86 also those that write.
static int map_event(struct event *event, uint64_t cache_code, unsigned last_operation)
{
    const struct perf_event_attr *attr = &event->attr;
    event->code = attr->config;
    if (attr->type == PERF_TYPE_HW_CACHE)
        event->code = (attr->config >> 8 & 0xff) <= last_operation ? cache_code : 0;
    else if (attr->type == PERF_TYPE_HARDWARE && attr->config >= PERF_COUNT_HW_MAX)
        return EINVAL;
    else if (attr->type == PERF_TYPE_HARDWARE)
        event->code = event->pmu->driver->generic_codes[attr->config];
    else
        return 0;
    return event->code ? 0 : ENOENT;
}

static bool is_on_other_core_type(const struct event *event)
{
    return event->cpu >= 0 && !(event->pmu->cpus >> event->cpu & 1);
}

static int check_branches(const struct event *event)
{
    uint64_t filters = event->pmu->driver->branch_filters;
    if (!(event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK))
        return 0;
    return !filters || event->attr.branch_sample_type & ~filters ? EOPNOTSUPP : 0;
}

static int check_intel_leader(const struct event *event, const struct events *group)
{
    const struct driver *driver = event->pmu->driver;
    const struct perf_event_attr *attr = &event->attr, *leader = &event->leader->attr;
    bool is_metric = (attr->config & 0xf8ff) == 0x8000;
    if (driver->has_metrics && (is_metric || (attr->config & 0xffff) == SLOTS) &&
        (attr->config & X86_FLAGS || attr->config1 || attr->config2))
        return EINVAL;
    if (driver->has_metrics && is_metric &&
        (attr->sample_period || (leader->config & 0xffff) != SLOTS || leader->sample_period))
        return EINVAL;
    if (!driver->needs_loads_aux || !(attr->sample_type & PERF_SAMPLE_DATA_SRC) ||
        (attr->config & 0xffff) != MEM_LOADS)
        return 0;
    for (size_t i = 0; i < group->count; i++)
        if ((group->at[i]->attr.config & 0xffff) == MEM_LOADS_AUX)
            return 0;
    return ENODATA;
}

static int init_intel(const struct kernel *kernel, struct event *event, const struct events *group)
{
    const struct perf_event_attr *attr = &event->attr;
    const struct driver *driver = event->pmu->driver;
    if (is_on_other_core_type(event))
        return ENOENT;
    if (attr->precise_ip > driver->max_precision)
        return EOPNOTSUPP;
    if (attr->precise_ip && !attr->sample_period)
        return EINVAL;
    bool is_l1_access = (attr->config & 0xff00ff) == PERF_COUNT_HW_CACHE_L1D;
    int code = map_event(event, is_l1_access ? 0x81d0 : 0x0108, PERF_COUNT_HW_CACHE_OP_WRITE);
    code = code ? code : check_branches(event);
    if (!code && attr->type == event->pmu->type)
        code = check_intel_leader(event, group);
    if (code)
        return code;
    if (event->code & ANY_THREAD && !allows(kernel, 0))
        return EACCES;
    constrain(event);
    event->disturbs_sibling = driver->has_ht_bug && (event->code & 0xfc) == 0xd0;
    return validate_group(event, group);
}

// ENOENT with a new type makes the kernel look again.
static int forward_to_ibs(struct perf_event_attr *attr)
{
    if (attr->precise_ip > 2)
        return EOPNOTSUPP;
    bool is_raw = attr->type == PERF_TYPE_RAW;
    bool is_cycles =
        is_raw ? attr->config == 0x76 : attr->type == PERF_TYPE_HARDWARE && attr->config == 0;
    if (is_cycles || (is_raw && attr->config == 0xc1)) {
        attr->type = IBS_OP_TYPE;
        attr->config = is_cycles ? 0 : 1 << 19;
    }
    return ENOENT;
}

static int init_amd(const struct kernel *kernel, struct event *event, const struct events *group)
{
    (void)kernel;
    struct perf_event_attr *attr = &event->attr;
    if (attr->precise_ip)
        return forward_to_ibs(attr);
    bool is_last_level = (attr->config & 0xff) == PERF_COUNT_HW_CACHE_LL;
    int code = map_event(event, is_last_level ? 0 : 0x40, PERF_COUNT_HW_CACHE_OP_READ);
    if (code)
        return code;
    if (event->pmu->driver->has_brs && attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
        (event->code != 0xc4 || attr->freq || attr->sample_period <= BRS_DEPTH ||
         check_branches(event)))
        return EINVAL;
    constrain(event);
    event->needs_pair = (event->code & 0xf000000ff) == 0x03;
    if (event->needs_pair)
        event->counters &= 0x15;
    code = check_branches(event);
    return code ? code : validate_group(event, group);
}

static int init_arm(const struct kernel *kernel, struct event *event, const struct events *group)
{
    (void)kernel;
    if (is_on_other_core_type(event))
        return ENOENT;
    if (check_branches(event))
        return EOPNOTSUPP;
    int code = map_event(event, 0x04, PERF_COUNT_HW_CACHE_OP_READ);
    if (code)
        return code;
    if (event->attr.exclude_idle)
        return EOPNOTSUPP;
    // The driver does not check a number. These are optional, and the made-up cores lack them.
    event->is_unimplemented = event->code >= 0x4000 && event->code < 0x4040;
    constrain(event);
    return validate_group(event, group);
}

static int init_apple(const struct kernel *kernel, struct event *event, const struct events *group)
{
    if (event->attr.type == PERF_TYPE_HW_CACHE)
        return ENOENT;
    int code = init_arm(kernel, event, group);
    return code != ENOENT && !event->attr.exclude_guest ? EOPNOTSUPP : code;
}

// ---- Others ----

static int init_ibs(const struct kernel *kernel, struct event *event, const struct events *group)
{
    const struct perf_event_attr *attr = &event->attr;
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        return EOPNOTSUPP;
    bool filters = kernel->release >= RELEASE(6, 14) && attr->config2 & 1;
    if (attr->exclude_host || attr->exclude_guest || attr->exclude_idle ||
        (!filters && (attr->exclude_kernel || attr->exclude_user || attr->exclude_hv)))
        return EINVAL;
    for (size_t i = 0; i < group->count; i++)
        if (group->at[i]->pmu == event->pmu)
            return EINVAL;
    bool is_old = kernel->release < RELEASE(6, 14);
    if (!attr->sample_period ||
        (!attr->freq && (is_old ? attr->sample_period % 16 : attr->sample_period < 0x90)))
        return EINVAL;
    if (event->pmu->driver->has_latency_filter && attr->config1 &&
        (attr->config1 < 128 || attr->config1 > 2048))
        return EINVAL;
    return kernel->release < RELEASE(6, 2) && event->tid >= 0 ? EINVAL : 0;
}

static int init_counter(const struct kernel *kernel, struct event *event,
                        const struct events *group)
{
    (void)kernel, (void)group;
    return event->attr.sample_period ? EINVAL : 0;
}

// ---- Models ----

static const uint64_t intel_codes[PERF_COUNT_HW_MAX] = {0x3c, 0xc0,  0x4f2e, 0x412e, 0xc4,
                                                        0xc5, 0x13c, 0,      0,      0x300};
static const uint64_t amd_codes[PERF_COUNT_HW_MAX] = {0x76, 0xc0, 0xff60, 0x964,
                                                      0xc2, 0xc3, 0,      0xa9};
static const uint64_t arm_codes[PERF_COUNT_HW_MAX] = {0x11, 0x08, 0x04, 0x03, 0x21,
                                                      0x10, 0x1d, 0x23, 0x24};
static const uint64_t apple_codes[PERF_COUNT_HW_MAX] = {0x02, 0x8c, 0, 0, 0x8d, 0xcb};

#define THREE_FIXED \
    PLAIN(0x00c0, FIXED(0) | GENERAL), PLAIN(0x003c, FIXED(1) | GENERAL), PLAIN(0x0300, FIXED(2))
#define SLOTS_AND_METRICS                                                             \
    PLAIN(0x0100, FIXED(0)), PLAIN(0x0200, FIXED(1)), PLAIN(SLOTS, FIXED(3)),         \
        EVENT(0x8000, METRIC(0)), EVENT(0x8100, METRIC(1)), EVENT(0x8200, METRIC(2)), \
        EVENT(0x8300, METRIC(3)), EVENT(0x8400, METRIC(4)), EVENT(0x8500, METRIC(5)), \
        EVENT(0x8600, METRIC(6)), EVENT(0x8700, METRIC(7))

static const struct constraint sandybridge[] = {THREE_FIXED,
                                                EVENT(0x02a3, 0x4),
                                                EVENT(0x06a3, 0x4),
                                                CODES(0x48, 0x48, 0x4),
                                                EVENT(0x01c0, 0x2),
                                                CODES(0xcd, 0xcd, 0x8),
                                                {0}};
static const struct constraint haswell[] = {THREE_FIXED,
                                            EVENT(0x0148, 0x4),
                                            EVENT(0x01c0, 0x2),
                                            CODES(0xcd, 0xcd, 0x8),
                                            EVENT(0x08a3, 0x4),
                                            EVENT(0x0ca3, 0x4),
                                            {0}};
static const struct constraint skylake[] = {THREE_FIXED, EVENT(0x01c0, 0x2), {0}};
static const struct constraint icelake[] = {THREE_FIXED,
                                            SLOTS_AND_METRICS,
                                            CODES(0x03, 0x0a, 0xf),
                                            CODES(0x1f, 0x28, 0xf),
                                            CODES(0x32, 0x32, 0xf),
                                            CODES(0x48, 0x56, 0xf),
                                            CODES(0x60, 0x8b, 0xf),
                                            EVENT(0x04a3, 0xff),
                                            EVENT(0x10a3, 0xff),
                                            EVENT(0x14a3, 0xff),
                                            CODES(0xa3, 0xa3, 0xf),
                                            CODES(0xa8, 0xb0, 0xf),
                                            CODES(0xb7, 0xbd, 0xf),
                                            CODES(0xd0, 0xe6, 0xf),
                                            CODES(0xef, 0xf4, 0xf),
                                            {0}};
static const struct constraint golden_cove[] = {THREE_FIXED,
                                                SLOTS_AND_METRICS,
                                                CODES(0x2e, 0x2e, 0xff),
                                                CODES(0x3c, 0x3c, 0xff),
                                                CODES(0x01, 0x8f, 0xf),
                                                EVENT(0x01a3, 0xf),
                                                EVENT(0x02a3, 0xf),
                                                EVENT(0x05a3, 0xf),
                                                EVENT(0x06a3, 0xf),
                                                EVENT(0x08a3, 0xf),
                                                EVENT(0x0ca3, 0xf),
                                                EVENT(0x04a4, 0x1),
                                                EVENT(0x08a4, 0x1),
                                                EVENT(0x01cd, 0xfe),
                                                EVENT(0x02cd, 0x1),
                                                CODES(0xce, 0xce, 0x1),
                                                CODES(0xd0, 0xdf, 0xf),
                                                {0}};
static const struct constraint lion_cove[] = {
    THREE_FIXED,        SLOTS_AND_METRICS,    CODES(0x20, 0x20, 0xf), EVENT(0x0148, 0x4),
    EVENT(0x0175, 0x4), EVENT(0x08a3, 0x4),   EVENT(0x0ca3, 0x4),     EVENT(0x04a4, 0x1),
    EVENT(0x08a4, 0x1), EVENT(0x10a4, 0x8),   EVENT(0x01b1, 0x8),     EVENT(0x01cd, 0x3fc),
    EVENT(0x02cd, 0x3), EVENT(0x87d0, 0x3ff), CODES(0xd0, 0xdf, 0xf), {0}};
static const struct constraint atom[] = {THREE_FIXED, {0}};
static const struct constraint armv8[] = {EVENT(0x11, FIXED(0) | GENERAL), {0}};
// Its counters 0 and 1 are fixed, so its counter 2 is the first here.
static const struct constraint apple[] = {EVENT(0x02, FIXED(0) | GENERAL),
                                          EVENT(0x8c, FIXED(1) | 0x20),
                                          EVENT(0x8d, 0x38),
                                          EVENT(0xcb, 0x38),
                                          {0}};

#define ANY_BRANCH (PERF_SAMPLE_BRANCH_PLM_ALL | PERF_SAMPLE_BRANCH_ANY)
#define NO_CALL_STACK (~(uint64_t)PERF_SAMPLE_BRANCH_CALL_STACK)
#define INTEL(counters, precision, limits, filters)                                             \
    init_intel, .general_counters = counters, .max_precision = precision,                       \
                .generic_codes = intel_codes, .constraints = limits, .branch_filters = filters, \
                .has_watchdog = true
#define AMD(filters)                                                                        \
    init_amd, .general_counters = 6, .generic_codes = amd_codes, .branch_filters = filters, \
              .has_watchdog = true

// The Intel cores up to Skylake have these four counters with SMT, and eight without.
static const struct driver drivers[] = {
    {"sandybridge", INTEL(4, 2, sandybridge, NO_CALL_STACK), .has_ht_bug = true},
    {"haswell", INTEL(4, 3, haswell, UINT64_MAX), .has_ht_bug = true},
    {"skylake", INTEL(4, 3, skylake, UINT64_MAX)},
    {"icelake", INTEL(8, 3, icelake, UINT64_MAX), .has_metrics = true},
    {"golden-cove", INTEL(8, 3, golden_cove, UINT64_MAX), .has_metrics = true,
     .needs_loads_aux = true},
    {"lion-cove", INTEL(10, 3, lion_cove, UINT64_MAX), .has_metrics = true},
    {"gracemont", INTEL(6, 3, atom, UINT64_MAX)},
    {"skymont", INTEL(8, 3, atom, UINT64_MAX)},
    {"zen3", AMD(ANY_BRANCH), .has_brs = true},
    {"zen4", AMD(NO_CALL_STACK)},
    {"armv8", init_arm, .general_counters = 6, .generic_codes = arm_codes, .constraints = armv8},
    {"apple", init_apple, .general_counters = 8, .generic_codes = apple_codes,
     .constraints = apple},
    {"ibs", init_ibs},
    {"ibs-zen5", init_ibs, .has_latency_filter = true},
    {"msr", init_counter, .takes_no_excludes = true},
    {"uncore", init_counter, .counts_no_tasks = true, .takes_no_excludes = true},
};

const struct driver *find_driver(const char *name)
{
    for (size_t i = 0; i < sizeof(drivers) / sizeof(*drivers); i++)
        if (strcmp(drivers[i].name, name) == 0)
            return &drivers[i];
    return NULL;
}
