#include <strings.h>
#include <unistd.h>

#include "libtrace/capture/sample_options.h"
#include "tools/rec/settings.h"

#define MAX_RING_SIZE ((uint64_t)1 << 30)

struct pmu_error *pmu_rec_set_frequency(void *target, const char *value)
{
    if (strcmp(value, "max") != 0)
        return pmu_set_positive(target, value);
    *(uint64_t *)target = UINT64_MAX;
    return NULL;
}

struct pmu_error *pmu_rec_set_delay(void *target, const char *value)
{
    return pmu_parse_duration(value, PMU_MILLISECONDS(1), target);
}

struct pmu_error *pmu_rec_set_milliseconds(void *target, const char *value)
{
    PMU_TRY(pmu_rec_set_delay(target, value));
    return *(uint64_t *)target < PMU_MILLISECONDS(1) ? pmu_misuse("the least is 1ms") : NULL;
}

// A number of pages, or a size that ends in B, K, M or G. It is rounded up to a power of two.
struct pmu_error *pmu_rec_set_ring_pages(void *target, const char *value)
{
    static const char units[] = "BKMG";
    uint64_t page_size = (uint64_t)getpagesize(), unit = page_size, number = 0;
    struct pmu_span digits = pmu_span_of(value);
    for (unsigned i = 0; units[i] && *value; i++) {
        if (strncasecmp(value + strlen(value) - 1, &units[i], 1) == 0) {
            unit = (uint64_t)1 << (10 * i);
            digits.size--;
        }
    }
    if (!pmu_parse_u64(digits, &number) || number == 0 || number > MAX_RING_SIZE / unit)
        return pmu_misuse("'%s' is not a number of pages or a size such as 4M, up to 1G", value);
    uint64_t *pages = target;
    for (*pages = 1; *pages * page_size < number * unit;)
        *pages *= 2;
    return NULL;
}

struct pmu_error *pmu_rec_set_cpus(void *target, const char *value)
{
    if (!pmu_parse_ranges(pmu_span_of(value), PMU_MAX_CPUS, target))
        return pmu_misuse("'%s' is not a list of CPUs such as 0,2-3", value);
    return NULL;
}

struct pmu_error *pmu_rec_set_tasks(void *target, const char *value)
{
    if (strchr(value, '-') || !pmu_parse_ranges(pmu_span_of(value), INT32_MAX, target))
        return pmu_misuse("'%s' is not a comma list of ids", value);
    return NULL;
}

struct pmu_error *pmu_rec_set_call_graph(void *target, const char *value)
{
    struct pmu_sampling_options *options = target;
    if (!value) {
        options->call_graph = options->call_graph ? options->call_graph : PMU_CALL_GRAPH_FP;
        return NULL;
    }
    options->has_chosen_call_graph = true;
    struct pmu_span mode, size;
    bool has_size = pmu_span_cut(pmu_span_of(value), ',', &mode, &size);
    PMU_TRY(pmu_parse_call_graph_mode(mode, &options->call_graph));
    if (has_size && options->call_graph != PMU_CALL_GRAPH_DWARF)
        return pmu_misuse("only dwarf takes a size; for a depth, use the event term max-stack");
    return has_size ? pmu_parse_stack_size(size, &options->stack_size) : NULL;
}

struct pmu_error *pmu_rec_set_off_cpu(void *target, const char *value)
{
    struct pmu_sampling_options *options = target;
    if (value && strcmp(value, "kernel") != 0)
        return pmu_misuse("it takes 'kernel' or nothing, not '%s'", value);
    options->has_off_cpu = true;
    options->keeps_kernel_of_waits = value;
    return NULL;
}

struct pmu_error *pmu_rec_set_filter(void *target, const char *value)
{
    struct pmu_rec_settings *settings = target;
    if (!*value || settings->filters.count == settings->events.count)
        return pmu_misuse("give one expression, after the -e that it applies to");
    while (settings->filters.count < settings->events.count - 1)
        pmu_list_add(&settings->filters, pmu_span_of(""));
    pmu_list_add(&settings->filters, pmu_span_of(value));
    return NULL;
}

struct pmu_error *pmu_rec_set_clock(void *target, const char *value)
{
    static const struct {
        const char *name;
        clockid_t clock;
    } clocks[] = {
        {"monotonic", CLOCK_MONOTONIC},         {"mono", CLOCK_MONOTONIC},
        {"monotonic_raw", CLOCK_MONOTONIC_RAW}, {"raw", CLOCK_MONOTONIC_RAW},
        {"realtime", CLOCK_REALTIME},           {"boottime", CLOCK_BOOTTIME},
    };
    struct pmu_sampling_options *options = target;
    const char *name =
        strncasecmp(value, "CLOCK_", strlen("CLOCK_")) ? value : strchr(value, '_') + 1;
    for (size_t i = 0; i < PMU_COUNT_OF(clocks); i++) {
        if (strcasecmp(name, clocks[i].name) == 0) {
            options->has_clock = true;
            options->clock = clocks[i].clock;
            return NULL;
        }
    }
    return pmu_misuse("unknown clock '%s'; choose from monotonic monotonic_raw realtime boottime",
                      value);
}

struct pmu_error *pmu_rec_set_branch_filter(void *target, const char *value)
{
    return pmu_parse_branch_filter(pmu_span_of(value ? value : "any"), target);
}

struct pmu_error *pmu_rec_set_registers(void *target, const char *value)
{
    return pmu_parse_registers(value, target);
}

struct pmu_error *pmu_rec_set_embed(void *target, const char *value)
{
    *(enum pmu_embed *)target = PMU_EMBED_HOST;
    return strcmp(value, "none") == 0 || pmu_parse_embed(value, target)
               ? NULL
               : pmu_misuse("'%s' is not one of none, names, lines, code and all", value);
}

struct pmu_error *pmu_rec_set_one_more(void *target, __attribute__((unused)) const char *value)
{
    ++*(unsigned *)target;
    return NULL;
}

struct pmu_error *pmu_rec_set_nothing(__attribute__((unused)) void *target,
                                      __attribute__((unused)) const char *value)
{
    return NULL;
}
