#include "formats/read/perf/features.h"

#include <inttypes.h>
#include <time.h>

#include "libtrace/kernel/perf_abi.h"

#define FACT_CPUS_AVAILABLE "cpus_available"

enum {
    NANOSECONDS = 1000 * 1000 * 1000
};

// Puts the value of the feature's own fact in `text`, and may set further facts.
typedef void describer(struct pmu_run *run, struct pmu_cursor *body, struct pmu_buffer *text);

static void separate(struct pmu_buffer *text, const char *separator)
{
    if (text->count)
        pmu_put(text, separator);
}

// Sets a fact unless it is empty or the feature was malformed, and empties `text`.
static void set_fact(struct pmu_run *run, const struct pmu_cursor *body, const char *key,
                     struct pmu_buffer *text)
{
    if (text->count && !body->overrun)
        pmu_run_set_fact(run, key, "%s", pmu_buffer_text(text));
    text->count = 0;
}

static void put_string(struct pmu_run *run, struct pmu_cursor *body, struct pmu_buffer *text)
{
    (void)run;
    pmu_put_span(text, pmu_perf_read_string(body));
}

static void put_u32(struct pmu_run *run, struct pmu_cursor *body, struct pmu_buffer *text)
{
    (void)run;
    pmu_put_decimal(text, pmu_read_u32(body));
}

static void put_u64(struct pmu_run *run, struct pmu_cursor *body, struct pmu_buffer *text)
{
    (void)run;
    pmu_put_decimal(text, pmu_read_u64(body));
}

static void put_host(struct pmu_run *run, struct pmu_cursor *body, struct pmu_buffer *text)
{
    put_string(run, body, text);
    if (text->count)
        pmu_run_set_tag(run, PMU_TAG_HOST, pmu_buffer_text(text));
}

static void put_cpus(struct pmu_run *run, struct pmu_cursor *body, struct pmu_buffer *text)
{
    put_u32(run, body, text);
    set_fact(run, body, FACT_CPUS_AVAILABLE, text);
    put_u32(run, body, text);
}

// The workload is what follows "--". Without that, only perf knows where its options end.
static void put_command_line(struct pmu_run *run, struct pmu_cursor *body, struct pmu_buffer *text)
{
    size_t workload = 0;
    pmu_perf_repeat(body, pmu_read_u32(body))
    {
        struct pmu_span word = pmu_perf_read_string(body);
        separate(text, " ");
        pmu_put_span(text, word);
        if (!workload && pmu_span_is(word, "--"))
            workload = text->count + 1;
    }
    if (text->count && !body->overrun)
        pmu_run_set_tag(run, PMU_TAG_COMMAND,
                        pmu_buffer_text(text) + (workload < text->count ? workload : 0));
}

// How many CPUs a list such as "0-3,8" names.
static uint64_t count_cpus(struct pmu_span list)
{
    uint64_t count = 0;
    while (list.size) {
        struct pmu_span range, first_text, last_text;
        uint64_t first = 0, last = 0;
        pmu_span_cut(list, ',', &range, &list);
        pmu_span_cut(range, '-', &first_text, &last_text);
        bool is_range = pmu_parse_u64(first_text, &first) && pmu_parse_u64(last_text, &last);
        count += is_range && last > first ? last - first + 1 : 1;
    }
    return count;
}

// Returns the size of the largest set of siblings.
static uint64_t put_siblings(struct pmu_cursor *body, struct pmu_buffer *text)
{
    uint64_t largest = 0;
    pmu_perf_repeat(body, pmu_read_u32(body))
    {
        struct pmu_span list = pmu_span_trim(pmu_perf_read_string(body));
        separate(text, " ");
        pmu_put_span(text, list);
        largest = PMU_MAX(largest, count_cpus(list));
    }
    return largest;
}

// Each later part was added by a later perf.
static void put_topology(struct pmu_run *run, struct pmu_cursor *body, struct pmu_buffer *text)
{
    put_siblings(body, text);
    set_fact(run, body, "sibling_sockets", text);
    uint64_t threads_per_core = put_siblings(body, text), cpus = 0;
    set_fact(run, body, "sibling_threads", text);
    if (threads_per_core && !body->overrun)
        pmu_run_set_fact(run, PMU_FACT_SMT, "%" PRIu64, threads_per_core);
    if (!pmu_run_fact_u64(run, FACT_CPUS_AVAILABLE, &cpus) || body->left / sizeof(uint64_t) < cpus)
        return;
    PMU_AUTO_BUFFER sockets = {0};
    pmu_perf_repeat(body, cpus)
    {
        pmu_putf(text, "%s%" PRId32, text->count ? "," : "", (int32_t)pmu_read_u32(body));
        pmu_putf(&sockets, "%s%" PRId32, sockets.count ? "," : "", (int32_t)pmu_read_u32(body));
    }
    set_fact(run, body, PMU_FACT_CORE_OF_CPU, text);
    set_fact(run, body, PMU_FACT_SOCKET_OF_CPU, &sockets);
    if (body->left >= sizeof(uint64_t))
        put_siblings(body, text);
}

static void put_nodes(struct pmu_run *run, struct pmu_cursor *body, struct pmu_buffer *text)
{
    pmu_perf_repeat(body, pmu_read_u32(body))
    {
        separate(text, "; ");
        pmu_putf(text, "node %" PRIu32, pmu_read_u32(body));
        pmu_putf(text, ": %" PRIu64 " kB", pmu_read_u64(body));
        pmu_putf(text, ", %" PRIu64 " kB free, CPUs ", pmu_read_u64(body));
        put_string(run, body, text);
    }
}

static void put_pmus(struct pmu_run *run, struct pmu_cursor *body, struct pmu_buffer *text)
{
    pmu_perf_repeat(body, pmu_read_u32(body))
    {
        uint32_t type = pmu_read_u32(body);
        separate(text, " ");
        put_string(run, body, text);
        pmu_putf(text, "=%" PRIu32, type);
    }
}

// Each kind of cache once, with how many there are. perf lists them level by level.
static void put_caches(struct pmu_run *run, struct pmu_cursor *body, struct pmu_buffer *text)
{
    (void)run;
    struct pmu_strings kinds = {0};
    PMU_AUTO_VEC(uint32_t) counts = {0};
    pmu_read_u32(body); // the version
    pmu_perf_repeat(body, pmu_read_u32(body))
    {
        uint32_t level = pmu_read_u32(body);
        pmu_read_array(body, 3, sizeof(uint32_t)); // the size of a line, the sets and the ways
        struct pmu_span type = pmu_perf_read_string(body), size = pmu_perf_read_string(body);
        pmu_perf_read_string(body); // the CPUs
        PMU_AUTO_FREE char *kind =
            pmu_format("L%" PRIu32 " %.*s %.*s", level, PMU_SPAN_ARGS(type), PMU_SPAN_ARGS(size));
        uint32_t id = pmu_strings_intern(&kinds, pmu_span_of(kind));
        pmu_vec_extend_to(&counts, (size_t)id + 1);
        counts.at[id]++;
    }
    for (uint32_t id = 1; id < counts.count; id++) {
        separate(text, ", ");
        pmu_putf(text, "%" PRIu32 " x %s", counts.at[id], kinds.at[id].at);
    }
    pmu_strings_deinit(&kinds);
}

static void put_seconds(struct pmu_buffer *text, uint64_t nanoseconds)
{
    pmu_putf(text, "%" PRIu64 ".%09" PRIu64, nanoseconds / NANOSECONDS, nanoseconds % NANOSECONDS);
}

static void put_sample_times(struct pmu_run *run, struct pmu_cursor *body, struct pmu_buffer *text)
{
    uint64_t first = pmu_read_u64(body);
    uint64_t last = pmu_read_u64(body);
    if (!first || last < first)
        return;
    put_seconds(text, first);
    set_fact(run, body, "first_sample", text);
    put_seconds(text, last);
    set_fact(run, body, "last_sample", text);
    put_seconds(text, last - first);
}

static void put_compression(struct pmu_run *run, struct pmu_cursor *body, struct pmu_buffer *text)
{
    (void)run;
    pmu_read_array(body, 2, sizeof(uint32_t)); // the version, and the method: always zstd
    pmu_putf(text, "zstd level %" PRIu32, pmu_read_u32(body));
    pmu_putf(text, ", ratio %" PRIu32, pmu_read_u32(body));
}

static void put_pairs(struct pmu_run *run, struct pmu_cursor *body, struct pmu_buffer *text)
{
    pmu_perf_repeat(body, pmu_read_u32(body))
    {
        separate(text, " ");
        put_string(run, body, text);
        pmu_put_char(text, '=');
        put_string(run, body, text);
    }
}

static void put_capabilities(struct pmu_run *run, struct pmu_cursor *body, struct pmu_buffer *text)
{
    pmu_perf_repeat(body, pmu_read_u32(body))
    {
        PMU_AUTO_BUFFER pairs = {0};
        put_pairs(run, body, &pairs);
        separate(text, "; ");
        put_string(run, body, text);
        pmu_putf(text, ": %s", pmu_buffer_text(&pairs));
    }
}

static void put_clock(struct pmu_run *run, struct pmu_cursor *body, struct pmu_buffer *text)
{
    pmu_read_u32(body); // the version
    put_u32(run, body, text);
    set_fact(run, body, PMU_FACT_CLOCK, text);
    uint64_t wall_time = pmu_read_u64(body);
    time_t seconds = (time_t)(wall_time / NANOSECONDS);
    struct tm date = {0};
    gmtime_r(&seconds, &date);
    put_seconds(text, pmu_read_u64(body));
    pmu_putf(text, " is %04d-%02d-%02dT%02d:%02d:%02d.%09" PRIu64 "Z", date.tm_year + 1900,
             date.tm_mon + 1, date.tm_mday, date.tm_hour, date.tm_min, date.tm_sec,
             wall_time % NANOSECONDS);
}

static const struct {
    const char *name;
    const char *fact;
    describer *describe;
} features[PMU_FEATURE_LIMIT] = {
    [PMU_FEATURE_TRACING_DATA] = {"tracing_data"},
    [PMU_FEATURE_BUILD_ID] = {"build_id"},
    [PMU_FEATURE_HOSTNAME] = {"hostname", "hostname", put_host},
    [PMU_FEATURE_OS_RELEASE] = {"osrelease", PMU_FACT_KERNEL, put_string},
    [PMU_FEATURE_VERSION] = {"version", "perf_version", put_string},
    [PMU_FEATURE_ARCH] = {"arch", PMU_FACT_ARCH, put_string},
    [PMU_FEATURE_CPUS] = {"nrcpus", PMU_FACT_CPUS, put_cpus},
    [PMU_FEATURE_CPU_DESC] = {"cpudesc", PMU_FACT_CPU, put_string},
    [PMU_FEATURE_CPUID] = {"cpuid", PMU_FACT_CPUID, put_string},
    [PMU_FEATURE_TOTAL_MEMORY] = {"total_mem", "total_memory_kb", put_u64},
    [PMU_FEATURE_COMMAND_LINE] = {"cmdline", "cmdline", put_command_line},
    [PMU_FEATURE_EVENT_DESC] = {"event_desc"},
    [PMU_FEATURE_CPU_TOPOLOGY] = {"cpu_topology", "sibling_dies", put_topology},
    [PMU_FEATURE_NUMA_TOPOLOGY] = {"numa_topology", "numa_nodes", put_nodes},
    [PMU_FEATURE_BRANCH_STACK] = {"branch_stack"},
    [PMU_FEATURE_PMU_MAPPINGS] = {"pmu_mappings", "pmu_mappings", put_pmus},
    [PMU_FEATURE_GROUP_DESC] = {"group_desc"},
    [PMU_FEATURE_AUXTRACE] = {"auxtrace"},
    [PMU_FEATURE_STAT] = {"stat"},
    [PMU_FEATURE_CACHE] = {"cache", "caches", put_caches},
    [PMU_FEATURE_SAMPLE_TIME] = {"sample_time", "sample_duration", put_sample_times},
    [PMU_FEATURE_MEMORY_TOPOLOGY] = {"mem_topology"},
    [PMU_FEATURE_CLOCK_RESOLUTION] = {"clockid", "clock_resolution_ns", put_u64},
    [PMU_FEATURE_DIRECTORY] = {"dir_format"},
    [PMU_FEATURE_BPF_PROGRAMS] = {"bpf_prog_info"},
    [PMU_FEATURE_BPF_TYPES] = {"bpf_btf"},
    [PMU_FEATURE_COMPRESSED] = {"compressed", "compression", put_compression},
    [PMU_FEATURE_CPU_PMU_CAPS] = {"cpu_pmu_caps", "cpu_pmu_capabilities", put_pairs},
    [PMU_FEATURE_CLOCK_DATA] = {"clock_data", "reference_time", put_clock},
    [PMU_FEATURE_HYBRID_TOPOLOGY] = {"hybrid_topology", PMU_FACT_HYBRID_CPUS, put_pairs},
    [PMU_FEATURE_PMU_CAPS] = {"pmu_caps", "pmu_capabilities", put_capabilities},
    [PMU_FEATURE_CPU_DOMAINS] = {"cpu_domain_info"},
    [PMU_FEATURE_MACHINE] = {"e_machine", "elf_machine", put_u32},
    [PMU_FEATURE_CACHE_LINE_SIZE] = {"cln_size", "cache_line_size", put_u32},
    [PMU_FEATURE_SIMPLEPERF_FILES] = {"file"},
    [PMU_FEATURE_SIMPLEPERF_META] = {"meta_info"},
    [PMU_FEATURE_SIMPLEPERF_FILES2] = {"file2"},
};

const char *pmu_perf_feature_name(uint64_t feature)
{
    return feature < PMU_FEATURE_LIMIT ? features[feature].name : NULL;
}

void pmu_perf_describe(struct pmu_run *run, uint64_t feature, struct pmu_span body, bool swapped)
{
    if (feature >= PMU_FEATURE_LIMIT || !features[feature].describe || body.size == 0)
        return;
    struct pmu_cursor cursor = pmu_cursor(body, swapped);
    PMU_AUTO_BUFFER text = {0};
    features[feature].describe(run, &cursor, &text);
    set_fact(run, &cursor, features[feature].fact, &text);
    if (cursor.overrun)
        pmu_run_warn(run, "the header's %s is malformed, and was not used", features[feature].name);
}
