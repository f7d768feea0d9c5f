#include "tools/common/convert.h"

#include "formats/write/export/export.h"
#include "formats/write/layout/page.h"
#include "libtrace/reports/listing/listing.h"

const char *const pmu_export_formats[] = {"script", "brstack", "pprof", NULL};

// In the order of their names.
static struct pmu_sink *(*const exporters[])(struct pmu_output *, struct pmu_notes *) = {
    pmu_script_exporter_create, pmu_brstack_exporter_create, pmu_pprof_exporter_create};

struct printer {
    struct pmu_job *job;
    struct pmu_renderer *renderer; // once a piece has gone out before the last
};

static void printer_deinit(struct printer *printer)
{
    if (printer->renderer)
        pmu_renderer_destroy(printer->renderer);
}

static struct pmu_error *emit(void *context, struct pmu_table *piece, bool is_last)
{
    struct printer *printer = context;
    struct pmu_job *job = printer->job;
    // Counts are read back as runs. A table that is only copied has its own notes.
    if (is_last)
        job->notes_runs &= piece->kind && strcmp(piece->kind, "counts") == 0 &&
                           !pmu_notes_find(&piece->notes, PMU_RUNS_NOTE);
    if (is_last && !printer->renderer)
        return pmu_job_write_table(job, piece);
    if (!printer->renderer)
        printer->renderer = pmu_renderer_create(job->format, &job->render, pmu_job_output(job));
    if (pmu_format_is_for_people(job->format))
        pmu_lay_out_page(piece, (struct pmu_page_options){job->arrangement.fields.count, true});
    PMU_TRY(pmu_render_rows(printer->renderer, piece));
    if (!is_last)
        return NULL;
    pmu_notes_merge(&piece->notes, &job->notes);
    if (job->notes_runs)
        pmu_write_run_notes(&job->runs, piece);
    return pmu_render_end(printer->renderer, piece);
}

struct pmu_error *pmu_job_list(struct pmu_job *job, bool prefers_counts)
{
    if (!pmu_is_table_format(job->format))
        return pmu_misuse("a list is a table, and cannot be written as '%s'", job->format);
    const struct pmu_arrangement *arrangement = &job->arrangement;
    PMU_AUTO(printer_deinit) struct printer printer = {job};
    struct pmu_lister_options options = {
        .fields = &arrangement->fields,
        .prefers_counts = prefers_counts,
        .shows_failures = pmu_job_format_is(job, "csv"),
        .is_whole = arrangement->sort_by.count > 0,
        .most_rows = arrangement->sort_by.count ? 0 : arrangement->top,
        .emit = emit,
        .context = &printer,
    };
    job->notes_runs = !pmu_format_is_for_people(job->format);
    PMU_AUTO_SINK *listing = pmu_lister_create(&options, &job->notes);
    return pmu_job_read_or_redact(job, listing);
}

struct pmu_error *pmu_job_convert(struct pmu_job *job)
{
    if (pmu_is_table_format(job->format))
        return pmu_job_list(job, false);
    const struct pmu_arrangement *arrangement = &job->arrangement;
    if (arrangement->fields.count || arrangement->sort_by.count || arrangement->top ||
        arrangement->percent_limit > 0)
        return pmu_misuse("--fields, --sort-by, --top and --percent-limit apply to tables, not to "
                          "'%s'; add -f tsv",
                          job->format);
    PMU_AUTO_SINK *sink = NULL;
    for (size_t i = 0; i < PMU_COUNT_OF(exporters); i++)
        if (pmu_job_format_is(job, pmu_export_formats[i]))
            sink = exporters[i](pmu_job_output(job), &job->notes);
    if (!sink)
        sink = pmu_writer_create(&job->writer, pmu_job_output(job));
    return pmu_job_read_or_redact(job, sink);
}
