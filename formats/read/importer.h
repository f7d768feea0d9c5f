// What every kind of input implements. detect.c lists the kinds.
#pragma once

#include "libtrace/base/input.h"
#include "libtrace/base/list.h"
#include "libtrace/model/sink.h"

// As --run-starts: only perf's own marks start a run.
#define PMU_NO_RUN_STARTS "none"

// The options that decide what an input leaves open.
struct pmu_import_options {
    bool salvage;
    bool is_immediate;          // send samples on without waiting for a full batch
    char decimal_mark;          // '.', ',' or 0 to tell from the input: --decimal-mark
    const char *separator;      // of perf stat -x or a user's table, or NULL: --separator
    const char *script_fields;  // what perf script -F was given, or NULL: --script-fields
    struct pmu_list run_starts; // the first event of each run of perf stat: --run-starts
    struct pmu_list keys;       // the columns of numbers that are keys in a user's table: --keys
    struct pmu_list repeats;    // more columns and tags that number repeats: --repeats
    bool names_off_cpu;         // the user has asked for that event, or for one made of it
};

struct pmu_import {
    struct pmu_input *input;
    const char *directory; // if the input is the `data` file of a directory, its path
    const struct pmu_import_options *options;
    struct pmu_sink *sink;
    bool has_spare_thread; // the importer may run beside the sink: see stages/relay.h
};

enum pmu_likeness {
    PMU_UNLIKE,
    PMU_POSSIBLE, // taken only if no kind is more alike, however far we look
    PMU_LIKELY,
    PMU_CERTAIN,
};

struct pmu_importer {
    const char *name; // for --from, and the run's PMU_FACT_SOURCE
    bool is_text;
    // Rates the start of an input. For a binary kind that is at least 16 bytes, if there are so
    // many. For text it is whole lines in UTF-8, without a first byte-order mark, perhaps with
    // CRs; more and more of them are shown while no kind is likely. NULL if another kind
    // answers for this one.
    enum pmu_likeness (*recognize)(struct pmu_span head);
    // Sends each run of the input to the sink, but not the finish. An error says where, as
    // "line 12: ..." or "offset 4096: ...", and the caller adds the name of the input.
    struct pmu_error *(*import)(const struct pmu_import *import);
};

// Decides the fate of an error met inside `run`. Under --salvage, damage marks the run and NULL is
// returned: the importer then sends what it has, and ends the run. Any other error is returned.
PMU_MUST_CHECK struct pmu_error *pmu_import_salvage(const struct pmu_import *import,
                                                    struct pmu_run *run, struct pmu_error *error);

// Reads a whole input, of the kind named or else of the kind that its content tells, looking
// inside zstd and gzip.
PMU_MUST_CHECK struct pmu_error *pmu_import(const struct pmu_import *import, const char *kind);

// Whether a file is certain to start with samples, and not with a table. It is false for a pipe.
bool pmu_starts_with_samples(const char *path);

// Damage if a recording or a compressed file starts at this line. Readers of text pass over lines
// that they do not know, and would lose it.
PMU_MUST_CHECK struct pmu_error *pmu_refuse_joined_input(struct pmu_span line, uint64_t number);

// Whether the first line names columns, with tabs between them, and rows of as many cells follow.
bool pmu_starts_like_tsv(struct pmu_span head);

// A usage error unless `kind` names an importer.
PMU_MUST_CHECK struct pmu_error *pmu_check_input_kind(const char *kind);

extern const struct pmu_importer pmu_records_importer;
extern const struct pmu_importer pmu_perf_data_importer;
extern const struct pmu_importer pmu_script_importer;
extern const struct pmu_importer pmu_folded_importer;
extern const struct pmu_importer pmu_stat_importer;
extern const struct pmu_importer pmu_stat_csv_importer;
extern const struct pmu_importer pmu_stat_json_importer;
extern const struct pmu_importer pmu_likwid_importer;
extern const struct pmu_importer pmu_toplev_importer;
extern const struct pmu_importer pmu_hyperfine_importer;
extern const struct pmu_importer pmu_gbench_importer;
extern const struct pmu_importer pmu_gbench_csv_importer;
extern const struct pmu_importer pmu_go_bench_importer;
extern const struct pmu_importer pmu_table_importer;

// Says that an event was recorded into a ring that keeps only its latest samples.
void pmu_warn_of_overwriting(struct pmu_run *run, const char *event);

// `text` with a blank for each no-break space, which web pages and mail leave in a paste. It is
// copied to `scratch` only if it has one.
struct pmu_span pmu_with_plain_blanks(struct pmu_span text, struct pmu_buffer *scratch);
