// pmu-sym: stores names, source lines and code in a recording, so that it needs no other file.
#include <inttypes.h>

#include "tools/common/convert.h"

enum {
    MAX_LISTED_MODULES = 12
};

struct settings {
    enum pmu_embed embed;
    bool keeps_stacks, is_quiet;
};

static struct pmu_error *set_embed(void *target, const char *value)
{
    return pmu_parse_embed(value, target)
               ? NULL
               : pmu_misuse("'%s' is not one of names, lines, code and all", value);
}

static void print_summary(const struct pmu_job *job, const struct pmu_symbol_summary *summary)
{
    for (size_t id = 1; id < summary->modules.count; id++) {
        if (id > MAX_LISTED_MODULES && !job->render.is_verbose) {
            pmu_job_say(job, "and %zu more; -v lists them", summary->modules.count - id);
            break;
        }
        pmu_job_say(job, "%s", summary->modules.at[id].at);
    }
    if (summary->code_bytes && pmu_job_format_is(job, "pmu"))
        pmu_job_say(job,
                    "the output holds %" PRIu64 " bytes of machine code%s; share it only with "
                    "those who may see them",
                    summary->code_bytes, summary->source_files ? ", and source files" : "");
}

static struct pmu_error *run(struct pmu_job *job, void *untyped)
{
    const struct settings *settings = untyped;
    struct pmu_symbol_summary summary = {0};
    job->symbols.embed = settings->embed;
    job->symbols.keeps_stacks = settings->keeps_stacks;
    job->symbols.summary = settings->is_quiet ? NULL : &summary;
    struct pmu_error *error = pmu_job_convert(job);
    if (!error)
        error = pmu_output_flush(pmu_job_output(job));
    if (!error)
        print_summary(job, &summary);
    job->symbols.summary = NULL;
    pmu_strings_deinit(&summary.modules);
    return error;
}

int main(int argc, char **argv)
{
    struct settings settings = {.embed = PMU_EMBED_CODE};
    const struct pmu_option options[] = {
        {0, "embed", "LEVEL", "store names, lines, code (the default) or all", set_embed,
         &settings.embed},
        {0, "keep-stacks", NULL, "keep stack dumps after unwinding them", pmu_set_flag,
         &settings.keeps_stacks},
        {'q', "quiet", NULL, "print no summary", pmu_set_flag, &settings.is_quiet},
        {0},
    };
    const struct pmu_tool tool = {
        .name = "pmu-sym",
        .kind = PMU_TOOL_CONVERTER,
        .summary = "Store names, source lines and code in a recording, so that it opens anywhere.",
        .operands = "[FILE]...",
        .examples = "  pmu-sym perf.data -o run.pmu\n"
                    "  pmu-rec -g -- ./app | pmu-sym --embed all -o run.pmu\n"
                    "  pmu-sym --symfs sysroot --kallsyms kallsyms.txt board.data | pmu-agg\n"
                    "  perf script -F brstack | pmu-sym --exe ./app | pmu-lbr\n",
        .options = options,
        .formats = pmu_export_formats,
        .run = run,
    };
    return pmu_main(&tool, &settings, argc, argv);
}
