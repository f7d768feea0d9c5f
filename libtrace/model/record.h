// Whatever perf recorded that is not a sample: mappings, forks, context switches, header features,
// hardware traces, and records of types unknown to us. They are kept so that importing drops
// nothing, and so that a trace can be decoded later.
#pragma once

#include "libtrace/model/catalog.h"

enum {
    PMU_MAX_RECORD_SIZE = 8 * 1024 * 1024
};

// The type of a record that goes on with the body of the one before it, which was too long.
#define PMU_RECORD_CONTINUED UINT32_MAX

struct pmu_record {
    // What follows perf's 8-byte header, in the byte order that the run's PMU_FACT_BYTE_ORDER
    // names. The trailer of a kernel record is taken off, and is in the fields below.
    struct pmu_span body;
    uint64_t time, id, stream_id; // 0 if not recorded
    uint32_t type, misc;          // perf's
    uint32_t pid, tid, cpu;       // or PMU_ABSENT
    pmu_id event;
};

// perf's name for a type, without PERF_RECORD_. To be freed.
char *pmu_record_type_name(uint32_t type);
