#include "libtrace/kernel/generic_events.h"

#include <strings.h>

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct {
    const char *name, *other_name;
    uint32_t type;
    uint64_t config;
    enum pmu_timer timer;
} plain_events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS)},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES)},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK)},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ)},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS)},
    {"dummy", NULL, SOFTWARE(DUMMY)},
    {"cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES)},
    {"duration_time", NULL, SOFTWARE(DUMMY), PMU_TIMER_ELAPSED},
    {"user_time", NULL, SOFTWARE(DUMMY), PMU_TIMER_USER},
    {"system_time", NULL, SOFTWARE(DUMMY), PMU_TIMER_SYSTEM},
};

// A cache event is CACHE[-OPERATION][-RESULT]. Each table is in the order of the kernel's numbers,
// and the first spelling is the usual one.
enum {
    MAX_SPELLINGS = 5,
    LOAD = 1 << PERF_COUNT_HW_CACHE_OP_READ,
    STORE = 1 << PERF_COUNT_HW_CACHE_OP_WRITE,
    PREFETCH = 1 << PERF_COUNT_HW_CACHE_OP_PREFETCH,
    OPERATION_SHIFT = 8,
    RESULT_SHIFT = 16,
};

struct cache_word {
    const char *spellings[MAX_SPELLINGS];
    unsigned operations; // that a cache has
};

static const struct cache_word caches[] = {
    {{"L1-dcache", "l1-d", "l1d", "L1-data"}, LOAD | STORE | PREFETCH},
    {{"L1-icache", "l1-i", "l1i", "L1-instruction"}, LOAD | PREFETCH},
    {{"LLC", "L2"}, LOAD | STORE | PREFETCH},
    {{"dTLB", "d-tlb", "Data-TLB"}, LOAD | STORE | PREFETCH},
    {{"iTLB", "i-tlb", "Instruction-TLB"}, LOAD},
    {{"branch", "bpu", "btb", "bpc"}, LOAD},
    {{"node"}, LOAD | STORE | PREFETCH},
};

static const struct cache_word operations[] = {
    {{"loads", "load", "read"}},
    {{"stores", "store", "write"}},
    {{"prefetches", "prefetch", "speculative-read", "speculative-load"}},
};

static const struct cache_word results[] = {
    {{"refs", "Reference", "ops", "access"}},
    {{"misses", "miss"}},
};

// Removes a word and the dash after it, and gives its number.
static bool take_cache_word(const char **rest, const struct cache_word *words, size_t count,
                            uint64_t *number)
{
    for (size_t word = 0; word < count; word++) {
        for (size_t i = 0; i < MAX_SPELLINGS && words[word].spellings[i]; i++) {
            size_t size = strlen(words[word].spellings[i]);
            if (strncasecmp(*rest, words[word].spellings[i], size) != 0)
                continue;
            const char *after = *rest + size;
            bool has_more = after[0] == '-' && after[1];
            if (has_more || !after[0]) {
                *rest = after + has_more;
                *number = word;
                return true;
            }
        }
    }
    return false;
}

static bool parse_cache_event(const char *name, uint64_t *config)
{
    uint64_t cache = 0, operation = 0, result = 0;
    if (!take_cache_word(&name, caches, PMU_COUNT_OF(caches), &cache))
        return false;
    take_cache_word(&name, operations, PMU_COUNT_OF(operations), &operation);
    take_cache_word(&name, results, PMU_COUNT_OF(results), &result);
    *config = cache | operation << OPERATION_SHIFT | result << RESULT_SHIFT;
    return !*name && caches[cache].operations >> operation & 1;
}

bool pmu_find_generic_event(const char *name, struct perf_event_attr *attr, enum pmu_timer *timer)
{
    for (size_t i = 0; i < PMU_COUNT_OF(plain_events); i++) {
        const char *other_name = plain_events[i].other_name;
        if (strcmp(name, plain_events[i].name) == 0 ||
            (other_name && strcmp(name, other_name) == 0)) {
            attr->type = plain_events[i].type;
            attr->config = plain_events[i].config;
            *timer = plain_events[i].timer;
            return true;
        }
    }
    uint64_t config = 0;
    if (!parse_cache_event(name, &config))
        return false;
    attr->type = PERF_TYPE_HW_CACHE;
    attr->config = config;
    return true;
}

bool pmu_parse_raw_event(const char *name, uint64_t *config)
{
    return name[0] == 'r' && pmu_parse_hex(pmu_span_of(name + 1), config);
}

static bool put_cache_name(struct pmu_buffer *to, uint64_t config)
{
    uint64_t cache = config & 0xff, operation = config >> OPERATION_SHIFT & 0xff;
    uint64_t is_miss = config >> RESULT_SHIFT;
    if (cache >= PMU_COUNT_OF(caches) || operation >= PMU_COUNT_OF(operations) || is_miss > 1)
        return false;
    pmu_putf(to, "%s-%s%s", caches[cache].spellings[0], operations[operation].spellings[is_miss],
             is_miss ? "-misses" : "");
    return true;
}

bool pmu_put_generic_name(struct pmu_buffer *to, uint32_t type, uint64_t config)
{
    for (size_t i = 0; i < PMU_COUNT_OF(plain_events); i++) {
        if (plain_events[i].type == type && plain_events[i].config == config) {
            pmu_put(to, plain_events[i].name);
            return true;
        }
    }
    return type == PERF_TYPE_HW_CACHE && put_cache_name(to, config);
}

void pmu_add_generic_names(struct pmu_list *names)
{
    for (size_t i = 0; i < PMU_COUNT_OF(plain_events); i++)
        pmu_list_add(names, pmu_span_of(plain_events[i].name));
    for (size_t cache = 0; cache < PMU_COUNT_OF(caches); cache++) {
        for (size_t operation = 0; operation < PMU_COUNT_OF(operations); operation++) {
            if (!(caches[cache].operations >> operation & 1))
                continue;
            const char *prefix = caches[cache].spellings[0];
            const char *const *spellings = operations[operation].spellings;
            pmu_vec_push(names, pmu_format("%s-%s", prefix, spellings[0]));
            pmu_vec_push(names, pmu_format("%s-%s-misses", prefix, spellings[1]));
        }
    }
}
