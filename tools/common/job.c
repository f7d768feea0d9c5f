#include "tools/common/job.h"

#include <unistd.h>

#include "formats/write/escape.h"
#include "formats/write/layout/page.h"
#include "libtrace/aggregate/slices.h"

struct pmu_output *pmu_job_output(struct pmu_job *job)
{
    return &job->destination.output;
}

void pmu_job_put_line(struct pmu_buffer *line, const struct pmu_job *job, const char *message)
{
    pmu_putf(line, "%s: ", job->tool->name);
    pmu_put_for_terminal(line, pmu_span_of(message));
    pmu_put_char(line, '\n');
}

void pmu_job_say(const struct pmu_job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PMU_AUTO_FREE char *message = pmu_vformat(format, arguments);
    va_end(arguments);
    PMU_AUTO_BUFFER line = {0};
    pmu_job_put_line(&line, job, message);
    pmu_write_fully(STDERR_FILENO, pmu_buffer_span(&line));
}

// A run that holds only a table, or else only an aggregate.
static struct pmu_error *write_as_records(struct pmu_job *job, const struct pmu_table *table,
                                          struct pmu_aggregate *aggregate)
{
    PMU_AUTO_SINK *writer = pmu_writer_create(&job->writer, pmu_job_output(job));
    PMU_AUTO_RUN *run = pmu_run_create();
    PMU_TRY(pmu_send_begin(writer, run));
    PMU_TRY(table ? pmu_send_table(writer, run, table)
                  : pmu_send_aggregate(writer, run, aggregate));
    return pmu_send_end(writer, run);
}

// Puts the job's notes before those of a result, whose warnings become the job's.
static void share_notes(struct pmu_job *job, struct pmu_notes *of_result)
{
    struct pmu_notes notes = {0};
    pmu_notes_merge(&notes, &job->notes);
    pmu_notes_merge(&notes, of_result);
    pmu_count_whole_runs_once(&notes);
    pmu_replace_notes(of_result, notes);
    pmu_notes_merge_warnings(&job->notes, of_result);
}

struct pmu_error *pmu_job_write_aggregate(struct pmu_job *job, struct pmu_aggregate *aggregate)
{
    share_notes(job, &aggregate->notes);
    return write_as_records(job, NULL, aggregate);
}

static bool can_be_merged(const struct pmu_table *table)
{
    return pmu_span_is_one_of(pmu_span_of(table->kind ?: ""), "agg counts");
}

// Other formats tell the next tool in their notes which runs failed.
static void warn_of_failures_in_csv(struct pmu_job *job, const struct pmu_table *table)
{
    uint64_t failed = pmu_notes_total(&table->notes, PMU_FAILED_RUNS_NOTE);
    size_t column;
    if (failed && failed < pmu_notes_total(&table->notes, PMU_RUNS_NOTE) && can_be_merged(table) &&
        !pmu_table_find_column(table, PMU_TAG_EXIT, &column))
        pmu_notes_warn(&job->notes, "some of the runs failed, which this csv does not say; add the "
                                    "column exit, or give --where exit=0");
}

struct pmu_error *pmu_job_write_table(struct pmu_job *job, struct pmu_table *table)
{
    share_notes(job, &table->notes);
    if (!can_be_merged(table))
        pmu_drop_whole_run_notes(&table->notes);
    if (job->notes_runs)
        pmu_write_run_notes(&job->runs, table);

    PMU_TRY(pmu_table_arrange(table, &job->arrangement));
    if (pmu_job_format_is(job, "csv"))
        warn_of_failures_in_csv(job, table);
    if (pmu_job_format_is(job, "pmu"))
        return write_as_records(job, table, NULL);
    if (!pmu_is_table_format(job->format))
        return pmu_misuse("this report is a table, and cannot be written as '%s'", job->format);
    if (pmu_format_is_for_people(job->format))
        pmu_lay_out_page(table, (struct pmu_page_options){job->arrangement.fields.count});
    return pmu_render_table(job->format, &job->render, pmu_job_output(job), table);
}
