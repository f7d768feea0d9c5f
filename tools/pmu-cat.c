// pmu-cat: concatenates, imports, filters, tags and converts recordings.
#include <inttypes.h>

#include "libtrace/redact/redactor.h"
#include "libtrace/reports/listing/census.h"
#include "libtrace/reports/listing/info.h"
#include "tools/common/convert.h"

struct settings {
    bool shows_info, checks, lists_counts, redacts;
    struct pmu_list tags;
};

static struct pmu_error *show_info(struct pmu_job *job, struct pmu_redaction *redaction)
{
    PMU_AUTO_TABLE table = {0};
    PMU_AUTO_SINK *info = pmu_info_create(&table);
    PMU_TRY(pmu_job_read_with(job, redaction, info));
    return pmu_job_write_table(job, &table);
}

static struct pmu_error *check(struct pmu_job *job, struct pmu_redaction *redaction)
{
    struct pmu_census census;
    pmu_census_init(&census);
    PMU_TRY(pmu_job_read_with(job, redaction, &census.sink));
    pmu_putf(&pmu_job_output(job)->pending,
             "%s: runs %" PRIu64 ", samples %" PRIu64 ", counts %" PRIu64 ", tables %" PRIu64 "\n",
             pmu_notes_find(&job->notes, PMU_FACT_SALVAGED) ? "salvaged" : "ok", census.runs,
             census.samples, census.counts, census.tables);
    return NULL;
}

static struct pmu_error *write_output(struct pmu_job *job, const struct settings *settings,
                                      struct pmu_redaction *redaction)
{
    if (settings->shows_info)
        return show_info(job, redaction);
    if (settings->checks)
        return check(job, redaction);
    return settings->lists_counts ? pmu_job_list(job, redaction, true)
                                  : pmu_job_convert_with(job, redaction);
}

static struct pmu_error *run(struct pmu_job *job, void *untyped)
{
    struct settings *settings = untyped;
    if (settings->shows_info + settings->checks + settings->lists_counts > 1)
        return pmu_misuse("give only one of --info, --check and --counts");
    pmu_each (tag, &settings->tags)
        pmu_list_add(&job->tags, pmu_span_of(*tag));
    if (!settings->redacts)
        return write_output(job, settings, NULL);
    PMU_AUTO(pmu_redaction_deinit) struct pmu_redaction redaction = {0};
    job->writer.arguments = PMU_REDACTION_HISTORY; // filters and look-ups name what is left out
    return pmu_redaction_conclude(&redaction, job, write_output(job, settings, &redaction));
}

static bool reports(const void *untyped)
{
    const struct settings *settings = untyped;
    return settings->shows_info || settings->checks || settings->lists_counts;
}

int main(int argc, char **argv)
{
    struct settings settings = {0};
    const struct pmu_option options[] = {
        {0, "tag", "KEY=VALUE", "label every run", pmu_set_tag, &settings.tags},
        {0, "redact", NULL, "keep only what is fit to publish", pmu_set_flag, &settings.redacts},
        {0, "info", NULL, "show the header, the events and the totals", pmu_set_flag,
         &settings.shows_info},
        {0, "check", NULL, "verify the whole input", pmu_set_flag, &settings.checks},
        {0, "counts", NULL, "list the counts, also of runs that have samples", pmu_set_flag,
         &settings.lists_counts},
        {0},
    };
    const struct pmu_tool tool = {
        .name = "pmu-cat",
        .kind = PMU_TOOL_CONVERTER,
        .summary = "Concatenate, import, filter, tag and convert recordings and logs.",
        .operands = "[FILE]...",
        .examples = "  pmu-cat perf.data -o run.pmu\n"
                    "  pmu-cat --info run.pmu\n"
                    "  pmu-cat --tag v=old old.pmu | cat - new.pmu | pmu-agg -s v,sym\n"
                    "  pmu-cat --comm cc1 --time 1s,2s -f script run.pmu\n"
                    "  pmu-cat --redact --comm app run.pmu -o artifact.pmu\n"
                    "  pmu-cat -f csv stat.txt\n",
        .options = options,
        .formats = pmu_export_formats,
        .run = run,
        .reports = reports,
    };
    int status = pmu_main(&tool, &settings, argc, argv);
    pmu_list_deinit(&settings.tags);
    return status;
}
