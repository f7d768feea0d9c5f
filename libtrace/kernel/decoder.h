// Turns the records of perf_event_open into a run's catalog and batches, for pmu-rec and perf.data.
// It puts them in order of time, follows threads and mappings, and accounts for losses. A side
// record is any that is not a sample.
//
// The caller adds the events, sends the run's begin, feeds records, finishes, and sends the end.
// Records that the caller makes up, such as the mappings of a process that is already running,
// have the kernel's layout, trailer included; a trailer of zeros means "first event, at once".
#pragma once

#include "libtrace/model/sink.h"

enum {
    PMU_MAX_BUILD_ID_SIZE = 32
};

struct pmu_build_id {
    uint8_t bytes[PMU_MAX_BUILD_ID_SIZE];
    size_t size; // 0 if there is none
};

struct pmu_kernel_decoder_options {
    bool is_swapped; // attrs and records are not in the host's byte order
    // If set, only this cgroup is sampled. The records of tasks and mappings tell of the whole
    // machine all the same, so they are followed but not passed on.
    const char *cgroup;
    // If set, asked to fill in the build id or else the hash of a module that is used and has
    // neither. `earlier` is the module of an earlier mapping of the same inode, or NULL.
    void (*find_build_id)(void *context, struct pmu_module *module,
                          const struct pmu_module *earlier);
    // If set, called after every few megabytes of lent records have been decoded.
    void (*on_progress)(void *context);
    void *context;
};

struct pmu_event_description {
    struct pmu_span attr; // a perf_event_attr of any size
    const char *name;     // NULL to make one from the attr; a repeated name gets "#2", "#3", ...
    const char *pmu;      // such as "cpu_core" or "ibs_op", or NULL
    const char *unit;     // or NULL
    const char *format;   // of a tracepoint, as in struct pmu_event; or NULL
    uint32_t group;       // as in struct pmu_event
    bool is_counted;      // it takes no samples
    bool group_has_branch_counters; // another member logs them, so its stacks have them too
    const uint64_t *ids;            // as PERF_EVENT_IOC_ID gives them
    size_t id_count;
};

struct pmu_kernel_decoder;

// The run and the sink must outlive the decoder.
struct pmu_kernel_decoder *
pmu_kernel_decoder_create(struct pmu_run *run, struct pmu_sink *sink,
                          const struct pmu_kernel_decoder_options *options);
void pmu_kernel_decoder_destroy(struct pmu_kernel_decoder *decoder);

// Adds an event to the catalog and returns its id. With several events, their records must carry
// PERF_SAMPLE_IDENTIFIER, or PERF_SAMPLE_ID at one position.
pmu_id pmu_kernel_decoder_add_event(struct pmu_kernel_decoder *decoder,
                                    const struct pmu_event_description *description);

// Gives an event one more id.
void pmu_kernel_decoder_add_id(struct pmu_kernel_decoder *decoder, pmu_id event, uint64_t id);

// For telling it build ids; see build_ids.h.
struct pmu_modules *pmu_kernel_decoder_modules(struct pmu_kernel_decoder *decoder);

// For having it make the event off-cpu; see off_cpu.h.
struct pmu_off_cpu *pmu_kernel_decoder_off_cpu(struct pmu_kernel_decoder *decoder);

// Takes a copy of one whole record, header included.
PMU_MUST_CHECK struct pmu_error *pmu_kernel_decoder_feed(struct pmu_kernel_decoder *decoder,
                                                         struct pmu_span record);

// Says that every ring buffer has been drained once more, and decodes the records that nothing
// still to come can precede. Two rounds with no record between them decode all that was fed.
PMU_MUST_CHECK struct pmu_error *pmu_kernel_decoder_end_round(struct pmu_kernel_decoder *decoder);

// Sends on what has been decoded, without waiting for a full batch.
PMU_MUST_CHECK struct pmu_error *pmu_kernel_decoder_flush(struct pmu_kernel_decoder *decoder);

// Decodes and sends all that is left, and adds the losses to the run.
PMU_MUST_CHECK struct pmu_error *pmu_kernel_decoder_finish(struct pmu_kernel_decoder *decoder);

// ---- For readers of files ----

// Bytes that start with a record.
struct pmu_record_bytes {
    struct pmu_span bytes;
    uint64_t offset; // in the file, for errors
    bool is_lent;    // they last as long as the decoder, or are moved: it need not copy them
    bool is_packed;  // they came out of compressed data at `offset`
};

// Feeds some of the kernel records at the start of `records`, and tells their size. That is 0 only
// if the first record is not whole, or not the kernel's.
PMU_MUST_CHECK struct pmu_error *
pmu_kernel_decoder_feed_some(struct pmu_kernel_decoder *decoder,
                             const struct pmu_record_bytes *records, size_t *taken);

// Passes on a record of any size that is not the kernel's, if the sink wants records.
PMU_MUST_CHECK struct pmu_error *pmu_kernel_decoder_keep(struct pmu_kernel_decoder *decoder,
                                                         uint32_t type, uint32_t misc,
                                                         struct pmu_span body);

// From now on, a malformed record is counted as a loss and is not an error.
void pmu_kernel_decoder_skip_damage(struct pmu_kernel_decoder *decoder);

// Ends the loan of `bytes`: the records in them that still wait will be read from `copy`. Returns
// whether there were any.
bool pmu_kernel_decoder_move(struct pmu_kernel_decoder *decoder, struct pmu_span bytes,
                             const char *copy);
