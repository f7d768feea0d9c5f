// The events of a recording. What is known of them is spread over the header, features and early
// records, so it is gathered here before they enter the catalog.
#pragma once

#include "libtrace/kernel/attr.h"
#include "libtrace/kernel/decoder.h"
#include "libtrace/kernel/perf_abi.h"

enum {
    PMU_PERF_MAX_EVENTS = 16 * 1024,
    PMU_PERF_MAX_IDS = 4 * 1024 * 1024,
};

struct pmu_perf_event {
    struct pmu_span bytes; // the attr as recorded
    struct pmu_attr attr;
    pmu_u64_vec ids;
    const char *name, *unit; // or NULL
    double scale;            // of its counts; 0 if there is none
    uint32_t group;
    pmu_id id; // in the catalog, once it is there
};

// Set `swapped` in a zeroed one.
struct pmu_perf_events {
    PMU_VEC(struct pmu_perf_event) all;
    size_t defined; // how many are in the catalog
    size_t id_count;
    struct pmu_strings names;
    struct pmu_map name_of_pmu, name_of_tracepoint, format_of_tracepoint; // ids in `names`
    struct pmu_map index_of_id;
    bool swapped;
    bool are_counted; // by perf stat
};

void pmu_perf_events_deinit(struct pmu_perf_events *events);

// `ids` are 64-bit words.
PMU_MUST_CHECK struct pmu_error *pmu_perf_events_add(struct pmu_perf_events *events,
                                                     struct pmu_span attr, struct pmu_span ids);

// NULL if no event has the id.
struct pmu_perf_event *pmu_perf_event_of(struct pmu_perf_events *events, uint64_t id);

// These read the body of a record or feature, and overrun the cursor if it is malformed.
void pmu_perf_events_read_update(struct pmu_perf_events *events, struct pmu_cursor *body);
void pmu_perf_events_read_names(struct pmu_perf_events *events, struct pmu_cursor *body);
void pmu_perf_events_read_groups(struct pmu_perf_events *events, struct pmu_cursor *body);
void pmu_perf_events_read_pmus(struct pmu_perf_events *events, struct pmu_cursor *body);

// These name tracepoints as far as they can, and the second gives them their formats.
void pmu_perf_events_read_type(struct pmu_perf_events *events, struct pmu_span body);
void pmu_perf_events_read_tracing_data(struct pmu_perf_events *events, struct pmu_span data);

// Reads simpleperf's lines of "name,type,config".
void pmu_perf_events_read_simpleperf_names(struct pmu_perf_events *events, struct pmu_span lines);

// Hands the decoder the events that it does not have yet.
void pmu_perf_events_define(struct pmu_perf_events *events, struct pmu_kernel_decoder *decoder,
                            struct pmu_run *run);

// Has the decoder add the event off-cpu, if the recording has all context switches of its threads.
// Unless it sampled them too, that is only done on request: they are often recorded for other ends.
void pmu_perf_events_derive_off_cpu(struct pmu_perf_events *events,
                                    struct pmu_kernel_decoder *decoder, struct pmu_run *run,
                                    bool is_requested);
