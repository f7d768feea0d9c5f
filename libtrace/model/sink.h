// Data goes one way: a source pushes runs through stages into a last sink, which is an analysis
// or a writer. A run is begin, then any samples, counts, records, tables and aggregates, then end.
// After an error nothing more is sent. The source frees the run after its end, so a sink must
// have turned the run's ids into names by then.
#pragma once

#include "libtrace/model/batch.h"
#include "libtrace/model/count.h"
#include "libtrace/model/record.h"
#include "libtrace/model/run.h"
#include "libtrace/model/table.h"

// What a sink will use: sample fields, and the bits below. A source may leave out the rest, which
// is where much of the speed comes from. The core fields always come.
typedef uint64_t pmu_wants;

#define PMU_WANT_NAMES PMU_BIT(56)   // symbols and ELF addresses
#define PMU_WANT_LINES PMU_BIT(57)   // source lines and inline chains
#define PMU_WANT_CODE PMU_BIT(58)    // of every sampled function and executed branch range
#define PMU_WANT_SOURCE PMU_BIT(59)  // source text, from local files where none is stored
#define PMU_WANT_RECORDS PMU_BIT(60) // see record.h
// Everything, to be written out as records: a batch that has its `stored` form may lack any
// column whose own bit is not set in the wants, even a core one.
#define PMU_WANT_COPY PMU_BIT(61)
// The aggregate of a partial result of pmu-lbr, which other sinks know by its table alone.
#define PMU_WANT_TALLIES PMU_BIT(48)
// With PMU_WANT_CODE: the bytes will do, without their lines or the names of what they call.
#define PMU_WANT_BARE_CODE PMU_BIT(62)
// With PMU_WANT_CODE: also the parts of a function that no branch reached, such as its cold one.
#define PMU_WANT_FUNCTION_PARTS PMU_BIT(47)

// The records of a run that holds a hardware trace, and of no other.
#define PMU_WANT_TRACE PMU_BIT(55)
// With PMU_WANT_LINES: the names of inlined functions are shown, and so must tell them apart.
#define PMU_WANT_INLINED_NAMES PMU_BIT(54)

// A row may be the total of many samples, and then has `samples`. Its thread stands for all threads
// of that name, and of its flags only PMU_SAMPLE_EXACT is kept. A sink that must tell threads apart
// sets PMU_FIELD(THREAD) in its wants, though that is a core field.
#define PMU_WANT_TOTALS PMU_BIT(53)
// With PMU_WANT_TOTALS: it tells the instructions of a function apart, as it also does by lines.
#define PMU_WANT_ADDRESSES PMU_BIT(49)
// With the chains: the sink charges samples to their callers, so chains must hold only true ones.
#define PMU_WANT_CALLERS PMU_BIT(44)
// Stored totals are to be checked against the samples.
#define PMU_WANT_CHECK PMU_BIT(52)

// Whether totals have all that is wanted. Samples with latencies or raw data are never added up.
static inline bool pmu_takes_totals(pmu_wants wants)
{
    pmu_wants provided = PMU_FIELD(EVENT) | PMU_FIELD(LOCATION) | PMU_FIELD(PERIOD) |
                         PMU_FIELD(FLAGS) | PMU_FIELD(LATENCY) | PMU_FIELD(RAW) | PMU_WANT_NAMES |
                         PMU_WANT_LINES | PMU_WANT_SOURCE | PMU_WANT_INLINED_NAMES |
                         PMU_WANT_TRACE | PMU_WANT_ADDRESSES;
    return (wants & ~provided) == PMU_WANT_TOTALS;
}

// The sink gives locations their ids, so a batch may have `raw_locations` in place of `location`.
#define PMU_WANT_RAW_LOCATIONS PMU_BIT(51)

static inline bool pmu_wants_records(pmu_wants wants, const struct pmu_run *run)
{
    return wants & (PMU_WANT_RECORDS | PMU_WANT_COPY) ||
           (wants & PMU_WANT_TRACE && pmu_run_fact(run, PMU_FACT_TRACE));
}

// What to ask of the source in a stage that changes batches, or in a source that has no `stored`.
static inline pmu_wants pmu_wants_decoded(pmu_wants wants)
{
    return wants & PMU_WANT_COPY ? wants | PMU_ALL_FIELDS | PMU_WANT_RECORDS
                                 : wants | PMU_CORE_FIELDS;
}

struct pmu_aggregate;
struct pmu_sink;

// An operation that is NULL passes its data to `next`, or ignores it in the last sink.
struct pmu_sink_ops {
    struct pmu_error *(*begin)(struct pmu_sink *sink, struct pmu_run *run);
    struct pmu_error *(*samples)(struct pmu_sink *sink, struct pmu_run *run,
                                 const struct pmu_batch *batch);
    struct pmu_error *(*counts)(struct pmu_sink *sink, struct pmu_run *run,
                                const struct pmu_count *counts, size_t count);
    struct pmu_error *(*records)(struct pmu_sink *sink, struct pmu_run *run,
                                 const struct pmu_record *records, size_t count);
    struct pmu_error *(*table)(struct pmu_sink *sink, struct pmu_run *run,
                               const struct pmu_table *table);
    // A stored partial result. Looking things up in it adds to its indexes, so it is not const.
    struct pmu_error *(*aggregate)(struct pmu_sink *sink, struct pmu_run *run,
                                   struct pmu_aggregate *aggregate);
    struct pmu_error *(*end)(struct pmu_sink *sink, struct pmu_run *run);
    // After the last run of the last input.
    struct pmu_error *(*finish)(struct pmu_sink *sink);
    // Frees this sink alone.
    void (*destroy)(struct pmu_sink *sink);
};

// Embedded in the state of a stage or an analysis, which PMU_OWNER() gets back.
struct pmu_sink {
    const struct pmu_sink_ops *ops;
    struct pmu_sink *next;
    pmu_wants wants; // its own and those of `next`; set once, at creation
};

enum {
    PMU_ANALYSIS_ROWS = 4096,
    PMU_ANALYSIS_BRANCHES = 16 * 1024,
};

// Whether a source should send its batch now. One for an analysis stays in the cache, and one for
// a file compresses better if it is full.
static inline bool pmu_is_due(const struct pmu_sink *sink, const struct pmu_batch *batch)
{
    if (!(sink->wants & PMU_WANT_COPY) &&
        (batch->count >= PMU_ANALYSIS_ROWS || batch->branch_total >= PMU_ANALYSIS_BRANCHES))
        return true;
    return pmu_batch_is_full(batch);
}

PMU_MUST_CHECK struct pmu_error *pmu_send_begin(struct pmu_sink *sink, struct pmu_run *run);
// The next three send nothing when there are no rows.
PMU_MUST_CHECK struct pmu_error *pmu_send_samples(struct pmu_sink *sink, struct pmu_run *run,
                                                  const struct pmu_batch *batch);
PMU_MUST_CHECK struct pmu_error *pmu_send_counts(struct pmu_sink *sink, struct pmu_run *run,
                                                 const struct pmu_count *counts, size_t count);
PMU_MUST_CHECK struct pmu_error *pmu_send_records(struct pmu_sink *sink, struct pmu_run *run,
                                                  const struct pmu_record *records, size_t count);
PMU_MUST_CHECK struct pmu_error *pmu_send_table(struct pmu_sink *sink, struct pmu_run *run,
                                                const struct pmu_table *table);
PMU_MUST_CHECK struct pmu_error *pmu_send_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                                    struct pmu_aggregate *aggregate);
PMU_MUST_CHECK struct pmu_error *pmu_send_end(struct pmu_sink *sink, struct pmu_run *run);
PMU_MUST_CHECK struct pmu_error *pmu_send_finish(struct pmu_sink *sink);

// Destroys one sink, not those after it.
void pmu_sink_destroy(struct pmu_sink *sink);

// The `destroy` of a sink that is the first member of its state, and owns nothing else.
void pmu_sink_free(struct pmu_sink *sink);

static inline void pmu_sink_destroy_at(struct pmu_sink **sink)
{
    pmu_sink_destroy(*sink);
}

#define PMU_AUTO_SINK PMU_AUTO(pmu_sink_destroy_at) struct pmu_sink
