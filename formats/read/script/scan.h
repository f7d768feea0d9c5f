// Splits the text of perf script into items: samples, which may take many lines, and the rest.
#pragma once

#include "formats/read/script/printed.h"

enum pmu_script_item_kind {
    PMU_ITEM_END,
    PMU_ITEM_SAMPLE,
    PMU_ITEM_RECORD,  // a PERF_RECORD_ line
    PMU_ITEM_COMMENT, // starts with '#'
    PMU_ITEM_NOISE,   // a prompt, a message of perf's, or an annotation that adds nothing
    PMU_ITEM_PROSE,   // any other line that does not look like data
    PMU_ITEM_AMBIGUOUS,
    PMU_ITEM_MALFORMED,
};

struct pmu_script_item {
    enum pmu_script_item_kind kind;
    struct pmu_span text; // its first line, or the one at fault; of a record, from its type on
    uint64_t line_number;
};

// Set `rest` to whole lines. An item is certainly whole only if `has_seen_end` is still false.
struct pmu_script_scanner {
    struct pmu_span rest;
    uint64_t lines_taken;
    bool has_seen_end;
    struct pmu_script_layout layout;
    struct pmu_printed_sample sample; // that of the last item, if it was one
};

void pmu_script_scanner_deinit(struct pmu_script_scanner *scanner);

// Takes the next item off `rest`. Blank lines are passed over.
struct pmu_script_item pmu_script_scan(struct pmu_script_scanner *scanner);

// How many items of each kind a stretch of text has.
struct pmu_script_item_counts {
    size_t of_kind[PMU_ITEM_MALFORMED + 1];
    enum pmu_ip_sign ip_sign;
};

// Completes the scanner's layout from the start of a dump.
struct pmu_script_item_counts pmu_script_detect_layout(struct pmu_script_scanner *scanner,
                                                       struct pmu_span text);
