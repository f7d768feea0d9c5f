// What a sample can have. The numbers are those of the record format, and never change.
#pragma once

#include <stdint.h>

enum pmu_field {
    PMU_FIELD_EVENT,
    PMU_FIELD_THREAD,
    PMU_FIELD_LOCATION,
    PMU_FIELD_PERIOD,
    PMU_FIELD_TIME,
    PMU_FIELD_CPU,
    PMU_FIELD_FLAGS,
    PMU_FIELD_CHAIN,
    PMU_FIELD_BRANCH_COUNT,
    PMU_FIELD_BRANCH_EDGE,
    PMU_FIELD_BRANCH_CYCLES,
    PMU_FIELD_BRANCH_FLAGS,
    PMU_FIELD_BRANCH_COUNTERS,
    PMU_FIELD_BRANCH_INDEX,
    PMU_FIELD_DATA_ADDRESS,
    PMU_FIELD_DATA_LOCATION,
    PMU_FIELD_DATA_SOURCE,
    PMU_FIELD_PHYSICAL_ADDRESS,
    PMU_FIELD_LATENCY,
    PMU_FIELD_INSN_LATENCY,
    PMU_FIELD_RETIRE_LATENCY,
    PMU_FIELD_TRANSACTION,
    PMU_FIELD_CGROUP,
    PMU_FIELD_DATA_PAGE_SIZE,
    PMU_FIELD_CODE_PAGE_SIZE,
    PMU_FIELD_ID,
    PMU_FIELD_STREAM_ID,
    PMU_FIELD_USER_REGISTERS,
    PMU_FIELD_INTR_REGISTERS,
    PMU_FIELD_STACK,
    PMU_FIELD_RAW,
    PMU_FIELD_READ,
    PMU_FIELD_AUX,
    PMU_FIELD_TEXT,
    PMU_FIELD_LIMIT,
};

// A set of fields.
typedef uint64_t pmu_fields;

#define PMU_BIT(number) ((uint64_t)1 << (number))
#define PMU_FIELD(name) PMU_BIT(PMU_FIELD_##name)
#define PMU_ALL_FIELDS (PMU_BIT(PMU_FIELD_LIMIT) - 1)

// Every batch has these columns. A thread or location that was not recorded is id 0. A period
// that was not recorded is 1, and the event's `fields` tell so.
#define PMU_CORE_FIELDS \
    (PMU_FIELD(EVENT) | PMU_FIELD(THREAD) | PMU_FIELD(LOCATION) | PMU_FIELD(PERIOD))

// A branch stack has all of these.
#define PMU_BRANCH_FIELDS                                                          \
    (PMU_FIELD(BRANCH_COUNT) | PMU_FIELD(BRANCH_EDGE) | PMU_FIELD(BRANCH_CYCLES) | \
     PMU_FIELD(BRANCH_FLAGS))

#define PMU_PER_BRANCH_FIELDS \
    ((PMU_BRANCH_FIELDS & ~PMU_FIELD(BRANCH_COUNT)) | PMU_FIELD(BRANCH_COUNTERS))

#define PMU_BLOB_FIELDS                                                                          \
    (PMU_FIELD(USER_REGISTERS) | PMU_FIELD(INTR_REGISTERS) | PMU_FIELD(STACK) | PMU_FIELD(RAW) | \
     PMU_FIELD(READ) | PMU_FIELD(AUX) | PMU_FIELD(TEXT))

// The lowest field of a set that is `from` or above, or PMU_FIELD_LIMIT.
static inline enum pmu_field pmu_next_field(pmu_fields fields, unsigned from)
{
    return (enum pmu_field)(from + (unsigned)__builtin_ctzll((fields | ~PMU_ALL_FIELDS) >> from));
}

#define pmu_each_field(field, fields)                                                 \
    for (enum pmu_field field = pmu_next_field(fields, 0); (field) < PMU_FIELD_LIMIT; \
         (field) = pmu_next_field(fields, (field) + 1))

// The bits of a sample's flags. The low 16 are perf's `misc`.
enum {
    PMU_SAMPLE_MODE_MASK = 7,   // enum pmu_mode
    PMU_SAMPLE_EXACT = 1 << 14, // the location is that of the instruction that caused the event
    // The recorded chain did not start with the sample's own location, so all of it was kept,
    // and its first frame is where the interrupt landed, not a caller.
    PMU_SAMPLE_CHAIN_HAS_LEAF = 1 << 16,
    PMU_SAMPLE_CHAIN_EMPTY = 1 << 17,   // the recorded chain had no frame at all
    PMU_SAMPLE_CHAIN_UNWOUND = 1 << 18, // the user frames come from a stack dump or branch stack
    // What IBS and SPE tell of the sampled instruction.
    PMU_SAMPLE_BRANCH = 1 << 19,
    PMU_SAMPLE_TAKEN = 1 << 20,
    PMU_SAMPLE_MISPREDICTED = 1 << 21,
    // Its stack dump is kept, since unwinding stopped for lack of a file.
    PMU_SAMPLE_AWAITS_FILE = 1 << 22,
    // How the unwinding of a stack dump ended; 0 if that is not known.
    PMU_SAMPLE_UNWINDING_MASK = 3 << 23,
    PMU_SAMPLE_REACHED_START = 1 << 23,
    PMU_SAMPLE_DUMP_ENDED = 2 << 23,
    PMU_SAMPLE_MET_NO_RULES = 3 << 23,
    // The chain has been checked, and perhaps filtered. If it is truncated, its root says so.
    PMU_SAMPLE_CHAIN_CHECKED = 1 << 25,
    PMU_SAMPLE_STATUS_SHIFT = 28, // 3 bits: enum pmu_thread_status
};

// A branch's flags are perf's word in little-endian bit order, with the cycles taken out.
enum {
    PMU_BRANCH_MISPREDICTED = 1 << 0,
    PMU_BRANCH_PREDICTED = 1 << 1,
    PMU_BRANCH_IN_TRANSACTION = 1 << 2,
    PMU_BRANCH_ABORT = 1 << 3,
    PMU_BRANCH_CYCLES_SHIFT = 4,       // 16 bits, zero in a batch
    PMU_BRANCH_TYPE_SHIFT = 20,        // 4 bits
    PMU_BRANCH_SPECULATION_SHIFT = 24, // 2 bits
    PMU_BRANCH_NEW_TYPE_SHIFT = 26,    // 4 bits
    PMU_BRANCH_CYCLES_SATURATED = 0xffff,
};
#define PMU_BRANCH_NOT_TAKEN PMU_BIT(33)
