// Asks libipt what one stream of Intel PT says next: a branch's outcome or target, or an event.
#pragma once

#if PMU_WITH_IPT

#include <intel-pt.h>

#include "libtrace/trace/sideband.h"

// How the hardware was set up.
struct pmu_pt_setup {
    uint64_t pmu_type;
    struct pt_config config;
    struct pmu_trace_clock clock;
    bool is_timed, has_cycles, has_branches;
    bool is_cycle_exact;  // every packet that can have a cycle count has it
    bool has_false_times; // as reading has found
};

struct pmu_pt_setup pmu_pt_setup_of(const struct pmu_sideband *sideband);

// A zeroed one is at its end.
struct pmu_pt_packets {
    struct pmu_pt_setup *setup;
    struct pmu_span bytes;
    uint64_t reference;
    struct pt_query_decoder *query;
    struct pt_packet_decoder *counter; // follows it, to add up the cycles
    int status;                        // of the last query
    uint64_t search_from;              // for the next PSB
    uint64_t psb_offset;               // of the last one
    bool has_event;
    struct pt_event event;  // that is next; clear `has_event` to take it
    uint64_t ticks, time;   // of what was last taken
    uint64_t cycles;        // up to then, since the caller last cleared them
    bool is_stamped;        // `cycles` ends exactly at it
    unsigned outcomes_left; // in the last packet of them; known only where there are cycles
};

void pmu_pt_packets_deinit(struct pmu_pt_packets *packets);

// Starts on a segment. Call pmu_pt_synchronize() next.
void pmu_pt_packets_open(struct pmu_pt_packets *packets, struct pmu_pt_setup *setup,
                         struct pmu_span bytes, uint64_t reference);

// Moves on to the next PSB, and gives its offset; or that of the end, and false. `*ip` is 0 if
// tracing is off there.
bool pmu_pt_synchronize(struct pmu_pt_packets *packets, uint64_t *offset, uint64_t *ip);

// These give 0 or a negative pt_error_code, which is -pte_bad_query if something else comes next.
// Fetches the next event, if one is due.
int pmu_pt_peek(struct pmu_pt_packets *packets);
int pmu_pt_take_outcome(struct pmu_pt_packets *packets, bool *is_taken);
// The target is 0 if it is hidden.
int pmu_pt_take_target(struct pmu_pt_packets *packets, uint64_t *target);

#endif
