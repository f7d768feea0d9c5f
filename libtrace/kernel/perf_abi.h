// The numbers of perf.data that are perf's own, not the kernel's.
#pragma once

#include "libtrace/kernel/abi.h"

enum pmu_perf_record_type {
    PMU_PERF_ATTR = 64,
    PMU_PERF_EVENT_TYPE = 65,
    PMU_PERF_TRACING_DATA = 66,
    PMU_PERF_BUILD_ID = 67,
    PMU_PERF_FINISHED_ROUND = 68,
    PMU_PERF_AUXTRACE_INFO = 70,
    PMU_PERF_AUXTRACE = 71,
    PMU_PERF_THREAD_MAP = 73,
    PMU_PERF_STAT_CONFIG = 75,
    PMU_PERF_STAT = 76,
    PMU_PERF_STAT_ROUND = 77,
    PMU_PERF_EVENT_UPDATE = 78,
    PMU_PERF_TIME_CONV = 79,
    PMU_PERF_FEATURE = 80,
    PMU_PERF_COMPRESSED = 81,
    PMU_PERF_COMPRESSED2 = 83,
    PMU_PERF_TYPE_LIMIT = 87, // the types that we know are below this, or simpleperf's

    // In simpleperf's records, `misc` is the upper half of the size.
    PMU_SIMPLEPERF_FIRST_TYPE = 32769,
    PMU_SIMPLEPERF_EVENT_ID = 32774,
    PMU_SIMPLEPERF_TYPE_LIMIT = 32779,

    PMU_PERF_MAX_TYPE = 65535, // any greater type is taken for damage
};

enum pmu_perf_feature {
    PMU_FEATURE_TRACING_DATA = 1,
    PMU_FEATURE_BUILD_ID,
    PMU_FEATURE_HOSTNAME,
    PMU_FEATURE_OS_RELEASE,
    PMU_FEATURE_VERSION,
    PMU_FEATURE_ARCH,
    PMU_FEATURE_CPUS,
    PMU_FEATURE_CPU_DESC,
    PMU_FEATURE_CPUID,
    PMU_FEATURE_TOTAL_MEMORY,
    PMU_FEATURE_COMMAND_LINE,
    PMU_FEATURE_EVENT_DESC,
    PMU_FEATURE_CPU_TOPOLOGY,
    PMU_FEATURE_NUMA_TOPOLOGY,
    PMU_FEATURE_BRANCH_STACK,
    PMU_FEATURE_PMU_MAPPINGS,
    PMU_FEATURE_GROUP_DESC,
    PMU_FEATURE_AUXTRACE,
    PMU_FEATURE_STAT,
    PMU_FEATURE_CACHE,
    PMU_FEATURE_SAMPLE_TIME,
    PMU_FEATURE_MEMORY_TOPOLOGY,
    PMU_FEATURE_CLOCK_RESOLUTION,
    PMU_FEATURE_DIRECTORY,
    PMU_FEATURE_BPF_PROGRAMS,
    PMU_FEATURE_BPF_TYPES,
    PMU_FEATURE_COMPRESSED,
    PMU_FEATURE_CPU_PMU_CAPS,
    PMU_FEATURE_CLOCK_DATA,
    PMU_FEATURE_HYBRID_TOPOLOGY,
    PMU_FEATURE_PMU_CAPS,
    PMU_FEATURE_CPU_DOMAINS,
    PMU_FEATURE_MACHINE,
    PMU_FEATURE_CACHE_LINE_SIZE,

    PMU_FEATURE_SIMPLEPERF_FILES = 128,
    PMU_FEATURE_SIMPLEPERF_META = 129,
    PMU_FEATURE_SIMPLEPERF_FILES2 = 132,

    PMU_FEATURE_LIMIT = 256,
};

static inline bool pmu_is_simpleperf_type(uint32_t type)
{
    return type >= PMU_SIMPLEPERF_FIRST_TYPE && type < PMU_SIMPLEPERF_TYPE_LIMIT;
}

// A string as features have it: a length, and that many bytes with a NUL among them.
static inline struct pmu_span pmu_perf_read_string(struct pmu_cursor *cursor)
{
    return pmu_read_padded_text(cursor, pmu_read_u32(cursor));
}

// Text up to a NUL, which is skipped.
static inline struct pmu_span pmu_perf_read_terminated(struct pmu_cursor *cursor)
{
    size_t size = cursor->left ? strnlen(cursor->at, cursor->left) : 0;
    return pmu_span_head(pmu_read_bytes(cursor, size + 1), size);
}

// Loops as many times as a count in the file says, but no longer than the cursor has bytes.
#define pmu_perf_repeat(cursor, count) \
    for (uint64_t times_ = (count); times_ && !(cursor)->overrun; times_--)
