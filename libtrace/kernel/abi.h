// The kernel's constants, with those that an installed <linux/perf_event.h> may be too old to have,
// and the header that starts every record.
#pragma once

#include <linux/perf_event.h>

#include "libtrace/base/cursor.h"

// Those of Linux 5. The kernel has these as enumerators, which no #ifdef can see, so ours hide
// them.
#define PERF_SAMPLE_AUX (1 << 20)
#define PERF_SAMPLE_CGROUP (1 << 21)
#define PERF_SAMPLE_DATA_PAGE_SIZE (1 << 22)
#define PERF_SAMPLE_CODE_PAGE_SIZE (1 << 23)
#define PERF_SAMPLE_WEIGHT_STRUCT (1 << 24)
#define PERF_SAMPLE_BRANCH_HW_INDEX (1 << 17)
#define PERF_COUNT_SW_CGROUP_SWITCHES 11
#define PERF_RECORD_KSYMBOL 17
#define PERF_RECORD_KSYMBOL_TYPE_BPF 1

#ifndef PERF_SAMPLE_WEIGHT_TYPE
#define PERF_SAMPLE_WEIGHT_TYPE (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)
#endif
#ifndef PERF_RECORD_MISC_FORK_EXEC
#define PERF_RECORD_MISC_FORK_EXEC (1 << 13)
#endif
#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif
#ifndef PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER
#define PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER 1
#endif

// Old headers say 37, which is the bit of PERF_MEM_REMOTE.
#undef PERF_MEM_SNOOPX_SHIFT
#define PERF_MEM_SNOOPX_SHIFT 38

enum {
    PMU_RECORD_HEADER_SIZE = 8,
    PMU_RECORD_CGROUP = 19,
    PMU_RECORD_CALLCHAIN_DEFERRED = 22,
    PMU_RECORD_KERNEL_LIMIT = 23, // the types that we know are below this
    PMU_RECORD_FIRST_USER = 64,   // the kernel's types are below this

    PMU_MISC_LOST_TO_BPF_FILTER = 1 << 15,
    PMU_FORMAT_LOST = 1 << 4,
    PMU_BRANCH_FILTER_COUNTERS = 1 << 19,
    PMU_BRANCH_ENTRY_SIZE = 24,
};

#define PMU_CONTEXT_USER_DEFERRED ((uint64_t)-640)

struct pmu_record_header {
    uint32_t type;
    uint16_t misc, size;
};

// These read bytes that are known to be there.
static inline uint32_t pmu_load_u32(const char *at, bool swapped)
{
    struct pmu_cursor cursor = pmu_cursor(pmu_span(at, sizeof(uint32_t)), swapped);
    return pmu_read_u32(&cursor);
}

static inline uint64_t pmu_load_u64(const char *at, bool swapped)
{
    struct pmu_cursor cursor = pmu_cursor(pmu_span(at, sizeof(uint64_t)), swapped);
    return pmu_read_u64(&cursor);
}

static inline struct pmu_record_header pmu_load_header(const char *at, bool swapped)
{
    struct pmu_cursor cursor = pmu_cursor(pmu_span(at, PMU_RECORD_HEADER_SIZE), swapped);
    struct pmu_record_header header = {.type = pmu_read_u32(&cursor)};
    header.misc = pmu_read_u16(&cursor);
    header.size = pmu_read_u16(&cursor);
    return header;
}

// Whether a stretch of memory is made of whole huge pages, of the usual least size.
static inline bool pmu_is_of_huge_pages(uint64_t start, uint64_t size)
{
    return (start | size) % (UINT64_C(2) << 20) == 0;
}

static inline bool pmu_is_big_endian(bool swapped)
{
    return swapped != PMU_HOST_IS_BIG_ENDIAN;
}
