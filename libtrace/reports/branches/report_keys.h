// The keys of --by and -s. Private to the report.
#pragma once

#include "libtrace/reports/branches/report.h"

// Where the value of a key comes from.
enum pmu_key_origin {
    PMU_FROM_ROW, // of the profile's aggregate
    PMU_FROM_EVENT,
    // The rest describe an item of a view.
    PMU_FROM_KIND,
    PMU_FROM_CYCLES,
    PMU_FROM_MODULE,
    PMU_FROM_FUNCTION,
    PMU_FROM_LINE,
    PMU_FROM_ADDRESS,
    PMU_FROM_INLINE,
    PMU_FROM_INLINE_CHAIN,
};

struct pmu_report_key {
    const char *name;
    enum pmu_key_origin origin;
    unsigned end;        // of the item: 0 or 1
    const char *heading; // of its column; NULL for the name
};

typedef PMU_VEC(struct pmu_report_key) pmu_report_keys;

// That of --by comes first. `texts` keeps the names.
PMU_MUST_CHECK struct pmu_error *pmu_read_report_keys(const struct pmu_branch_request *request,
                                                      pmu_report_keys *keys,
                                                      struct pmu_arena *texts);

// Fails for a tag that no run has.
PMU_MUST_CHECK struct pmu_error *pmu_check_sort_key(const struct pmu_aggregate *aggregate,
                                                    const char *name);
