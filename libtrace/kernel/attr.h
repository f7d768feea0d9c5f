// A perf_event_attr of any age and byte order.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/kernel/abi.h"

// Positions in the word of one-bit flags.
enum pmu_attr_flag {
    PMU_ATTR_INHERIT = 1,
    PMU_ATTR_EXCLUDE_USER = 4,
    PMU_ATTR_EXCLUDE_KERNEL = 5,
    PMU_ATTR_EXCLUDE_HYPERVISOR = 6,
    PMU_ATTR_FREQUENCY = 10,
    PMU_ATTR_PRECISE = 15, // two bits
    PMU_ATTR_SAMPLE_ID_ALL = 18,
    PMU_ATTR_EXCLUDE_HOST = 19,
    PMU_ATTR_EXCLUDE_GUEST = 20,
    PMU_ATTR_EXCLUDE_USER_CHAIN = 22,
    PMU_ATTR_CONTEXT_SWITCH = 26,
    PMU_ATTR_WRITE_BACKWARD = 27,
    PMU_ATTR_KERNEL_SYMBOLS = 29,
    PMU_ATTR_CGROUPS = 32,
    PMU_ATTR_BUILD_ID = 34,
};

// Sets or clears a flag that an old header has no member for, and tells whether it was set.
bool pmu_attr_exchange(struct perf_event_attr *attr, enum pmu_attr_flag flag, bool is_on);

// The names of the bits of each mask, from the lowest.
#define PMU_SAMPLE_BIT_NAMES                                                              \
    "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER " \
    "STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP "   \
    "DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT"
#define PMU_READ_BIT_NAMES "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST"
#define PMU_BRANCH_BIT_NAMES                                                                \
    "USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK " \
    "IND_JUMP CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS"

// The members that we use. Those that an old attr lacks are 0.
struct pmu_attr {
    uint32_t type;
    uint64_t config, config1;
    uint64_t period; // or the frequency
    uint64_t sample_type, read_format, flags;
    uint64_t branch_filter, user_registers, intr_registers;
    uint32_t dump_size; // of the user stack
    uint16_t max_stack;
};

struct pmu_attr pmu_attr_read(struct pmu_span bytes, bool swapped);

// Puts the attr as a little-endian machine would have written it.
void pmu_attr_put_little_endian(struct pmu_buffer *to, struct pmu_span bytes, bool swapped);

// Puts the name that perf gives an event when the recording has none, such as "cycles:uH".
// `pmu` may be NULL.
void pmu_attr_put_name(struct pmu_buffer *to, const struct pmu_attr *attr, const char *pmu);

static inline bool pmu_attr_has(const struct pmu_attr *attr, enum pmu_attr_flag flag)
{
    return attr->flags >> flag & 1;
}

static inline unsigned pmu_attr_precision(const struct pmu_attr *attr)
{
    return attr->flags >> PMU_ATTR_PRECISE & 3;
}

// Whether it is a generic event that is for one core type of a hybrid CPU.
bool pmu_attr_names_core_type(const struct pmu_attr *attr);

// The number of the PMU that counts the event. A generic event names one only on a hybrid CPU,
// and is otherwise the core's, PERF_TYPE_RAW.
uint32_t pmu_attr_pmu_type(const struct pmu_attr *attr);
