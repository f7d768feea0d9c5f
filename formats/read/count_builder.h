// Builds runs from the counts of a log or table, one at a time, and sends them on. A new builder
// needs only its sink.
#pragma once

#include "formats/read/importer.h"

// Rows that only repeat what other rows say.
#define PMU_LOSS_SUMMARY "summary_rows"

// A count as a reader finds it, with texts where the model has ids.
struct pmu_parsed_count {
    struct pmu_count count; // its `event` and `place` are not set
    struct pmu_span name, unit, place;
    struct pmu_span pmu; // the core type of a printed metric; an event has it in its name
    bool is_printed;
};

#define PMU_BLANK_COUNT ((struct pmu_parsed_count){.count.cpu = PMU_ABSENT})

// One line of the log's list of events. The same event may be listed once for each group.
struct pmu_log_event {
    pmu_id name, unit, pmu; // strings
    uint32_t is_printed;
    pmu_id beside;   // for a printed metric, the name of the event before it
    uint32_t repeat; // how often the same event came before, at this time and place
};

struct pmu_log_event_state {
    size_t first_count; // its position among those held
    bool has_metric;
    double total;
    uint64_t count;
};

struct pmu_count_builder {
    struct pmu_sink *sink;
    uint64_t runs_sent;
    struct pmu_run *run;
    PMU_VEC(struct pmu_count) held;       // not yet sent; each `event` is a position in `events`
    PMU_SET(struct pmu_log_event) events; // the catalog has each of them, one position further on
    PMU_VEC(struct pmu_log_event_state) states; // side by side with `events`
    PMU_SET(uint64_t) places;                   // pairs of a CPU and a place
    struct pmu_map repeats;                     // by event and place, in the current interval
    uint32_t last_event;                        // a position in `events`, plus one
    uint64_t first_times[2];                    // of the first intervals
    uint64_t time, intervals;
    double first_length; // of the first interval in nanoseconds, if its rows tell
    bool is_from_start;  // something in the log says that no interval came before
    bool is_of_table; // a table's rows may have been filtered, so a long first interval is suspect
    double duration;  // the total of perf's duration_time event
    uint64_t last_duration_at; // the interval that last added to it, plus one
    bool has_begun;
};

#define PMU_AUTO_COUNT_BUILDER PMU_AUTO(pmu_count_builder_deinit) struct pmu_count_builder

// Forgets the run being built. The builder can then take another.
void pmu_count_builder_deinit(struct pmu_count_builder *builder);

// The run being built, for setting its facts, tags and warnings.
struct pmu_run *pmu_count_builder_run(struct pmu_count_builder *builder);

// Copies the facts, tags and warnings of another run.
void pmu_count_builder_describe_as(struct pmu_count_builder *builder, const struct pmu_run *from);

static inline bool pmu_count_builder_is_empty(const struct pmu_count_builder *builder)
{
    return !builder->events.count;
}

// Counts come in order of time.
void pmu_count_builder_add(struct pmu_count_builder *builder,
                           const struct pmu_parsed_count *parsed);

// Keeps a long series out of memory: sends what is held, if that is much and `next_time` starts
// another interval.
PMU_MUST_CHECK struct pmu_error *pmu_count_builder_make_room(struct pmu_count_builder *builder,
                                                             uint64_t next_time);

// A held count as it was added.
struct pmu_parsed_count pmu_count_builder_get(const struct pmu_count_builder *builder,
                                              size_t position);

// Whether the same event has been read at the same place.
bool pmu_count_builder_has(struct pmu_count_builder *builder,
                           const struct pmu_parsed_count *parsed);

void pmu_count_builder_set_seconds(struct pmu_count_builder *builder, const char *fact,
                                   double seconds);

// Says that the log also holds input of that kind.
void pmu_warn_of_foreign_input(struct pmu_run *run, const char *kind);

// Sends the rest of the run, if it has a count or an elapsed time or has failed, and forgets it.
PMU_MUST_CHECK struct pmu_error *pmu_count_builder_end(struct pmu_count_builder *builder);
