// pmu-cat: concatenates, imports, filters, tags and converts recordings.
#include <inttypes.h>

#include "libtrace/reports/listing/census.h"
#include "libtrace/reports/listing/info.h"
#include "tools/common/convert.h"

struct settings {
    bool shows_info, checks, lists_counts, redacts;
    struct pmu_list tags;
};

static struct pmu_error *show_info(struct pmu_job *job)
{
    PMU_AUTO_TABLE table = {0};
    PMU_AUTO_SINK *info = pmu_info_create(&table);
    PMU_TRY(pmu_job_read_or_redact(job, info));
    return pmu_job_write_table(job, &table);
}

static struct pmu_error *check(struct pmu_job *job)
{
    struct pmu_census census;
    pmu_census_init(&census);
    PMU_TRY(pmu_job_read_or_redact(job, &census.sink));
    pmu_putf(&pmu_job_output(job)->pending,
             "%s: runs %" PRIu64 ", samples %" PRIu64 ", counts %" PRIu64 ", tables %" PRIu64 "\n",
             pmu_notes_find(&job->notes, PMU_FACT_SALVAGED) ? "salvaged" : "ok", census.runs,
             census.samples, census.counts, census.tables);
    return NULL;
}

static struct pmu_error *write_output(struct pmu_job *job, void *untyped)
{
    const struct settings *settings = untyped;
    if (settings->shows_info)
        return show_info(job);
    if (settings->checks)
        return check(job);
    return settings->lists_counts ? pmu_job_list(job, true) : pmu_job_convert(job);
}

static struct pmu_error *run(struct pmu_job *job, void *untyped)
{
    struct settings *settings = untyped;
    if (settings->shows_info + settings->checks + settings->lists_counts > 1)
        return pmu_misuse("give only one of --info, --check and --counts");
    job->tags = settings->tags;
    return settings->redacts ? pmu_job_redact(job, write_output, settings)
                             : write_output(job, settings);
}

static bool reports(const void *untyped)
{
    const struct settings *settings = untyped;
    return settings->shows_info || settings->checks || settings->lists_counts;
}

int main(int argc, char **argv)
{
    static struct settings settings;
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
    return pmu_main(&tool, &settings, argc, argv);
}
