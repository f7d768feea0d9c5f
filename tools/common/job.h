// What the six tools share. A main describes its tool and calls pmu_main(), which parses the
// command line, runs the tool, and sees to the output file, the warnings and the exit status.
#pragma once

#include "formats/read/importer.h"
#include "formats/write/table/arrange.h"
#include "formats/write/table/render.h"
#include "libtrace/aggregate/aggregate.h"
#include "libtrace/aggregate/run_notes.h"
#include "libtrace/stages/core_types.h"
#include "libtrace/stages/filter.h"
#include "libtrace/stream/writer.h"
#include "libtrace/symbols/symbolizer.h"
#include "tools/common/destination.h"
#include "tools/common/options.h"
#include "tools/common/pager.h"

// What pmu-rec writes, and the other tools read, in place of a terminal.
#define PMU_USUAL_RECORDING "rec.pmu"

enum pmu_exit_status {
    PMU_EXIT_DONE,
    PMU_EXIT_FAILED,
    PMU_EXIT_USAGE,
    PMU_EXIT_GATE,
};

struct pmu_job;

enum pmu_tool_kind {
    // Has only its own options, --strict, --help and --version. They end at the first operand.
    PMU_TOOL_RECORDER,
    PMU_TOOL_CONVERTER, // writes records, or text to a terminal
    PMU_TOOL_REPORTER,  // writes tsv, or text to a terminal
};

struct pmu_tool {
    const char *name;
    enum pmu_tool_kind kind;
    const char *summary;  // one line
    const char *operands; // such as "[FILE]..."
    const char *examples; // whole lines
    const struct pmu_option *options;
    // Its formats besides the table formats and "pmu", ending in NULL; or NULL.
    const char *const *formats;
    struct pmu_error *(*run)(struct pmu_job *job, void *settings);
    // Whether these settings make it write a report, as --info does, whatever its kind; or NULL.
    bool (*reports)(const void *settings);
};

struct pmu_job {
    const struct pmu_tool *tool;
    struct pmu_list operands;

    // The common options.
    const char *input_kind;
    struct pmu_import_options import;
    struct pmu_filter filter;
    struct pmu_symbolizer_options symbols;
    struct pmu_list tags;         // KEY=VALUE, set on each run that is read
    struct pmu_list tag_patterns; // TAG=PATTERN
    const char *output_path;
    const char *format; // chosen before the tool runs, from -f, -o or what the output is
    struct pmu_arrangement arrangement;
    struct pmu_render_options render;
    struct pmu_writer_options writer; // with this tool's history line
    uint64_t threads;
    bool is_strict, has_no_pager;

    // Written with the table. Its warnings go to standard error when the tool is done.
    struct pmu_notes notes;
    bool notes_runs; // set before reading, for a table whose rows pmu-ratio may take means of
    struct pmu_run_table runs;
    // Whether the samples of a hybrid CPU make one profile, which a tool may change before reading.
    bool joins_core_types;
    pmu_event_test *suits_formulas; // see core_types.h
    bool was_interrupted;           // for a tool that takes signals by itself
    int status;                     // what to exit with if nothing fails

    struct pmu_redaction *redaction; // see redaction.h; or NULL
    struct pmu_destination destination;
    struct pmu_pager pager;
};

// `settings` is what the tool's options point into.
int pmu_main(const struct pmu_tool *tool, void *settings, int argc, char **argv);

// Fills in the job and the tool's settings. If the command line asks for help or the version, that
// is put in the job's output and `is_answered` is set. `history` gets the history's arguments.
PMU_MUST_CHECK struct pmu_error *pmu_read_command_line(struct pmu_job *job, int argc, char **argv,
                                                       struct pmu_buffer *history,
                                                       bool *is_answered);

// Sets job->format from -f, else from the extension of -o, else from what the output is, and sets
// the width and colour for a terminal.
PMU_MUST_CHECK struct pmu_error *pmu_choose_format(struct pmu_job *job, bool is_report);

// What an operand reads, or NULL for standard input. With no operands, 0 stands for the default.
const char *pmu_job_input_path(const struct pmu_job *job, size_t operand);

// Sends every input through the stages into `sink`, and then the finish. On the way, runs get
// their tags, the names that the sink wants, and the filters. The notes get the totals "runs" and
// "samples", the losses, the CPU, and the warnings of each run. The totals in the notes of a
// table that is read are the sink's to merge; its warnings are passed on here.
PMU_MUST_CHECK struct pmu_error *pmu_job_read(struct pmu_job *job, struct pmu_sink *sink);

// Whether any of the words has an event of one core type in it.
bool pmu_names_core_type(const struct pmu_list *words);

static inline bool pmu_job_format_is(const struct pmu_job *job, const char *format)
{
    return strcmp(job->format, format) == 0;
}

// Where to write. A file named by -o appears only if the tool succeeds. pmu_main() flushes it.
struct pmu_output *pmu_job_output(struct pmu_job *job);

// Adds the job's notes to the table, arranges it, and writes it in the job's format, which must
// be a table format or "pmu". The table's warnings become the job's.
PMU_MUST_CHECK struct pmu_error *pmu_job_write_table(struct pmu_job *job, struct pmu_table *table);

// Adds the job's notes to the aggregate, and writes its stored form.
PMU_MUST_CHECK struct pmu_error *pmu_job_write_aggregate(struct pmu_job *job,
                                                         struct pmu_aggregate *aggregate);

// One line on standard error, now, after the tool's name. It is no warning.
PMU_PRINTF(2, 3) void pmu_job_say(const struct pmu_job *job, const char *format, ...);
// The same line, for later.
void pmu_job_put_line(struct pmu_buffer *line, const struct pmu_job *job, const char *message);
