#include "tools/lbr/compilers.h"

#include "formats/write/export/compilers.h"

static struct pmu_error *write_llvm(struct pmu_job *job, struct pmu_branch_profile *profile,
                                    struct pmu_selection *selection)
{
    PMU_AUTO(pmu_build_deinit) struct pmu_build build = {0};
    PMU_TRY(pmu_build_init(&build, profile, selection, &job->notes));
    PMU_AUTO(pmu_sample_profile_deinit) struct pmu_sample_profile samples = {0};
    PMU_TRY(pmu_sample_profile_init(&samples, &build, &job->notes));
    pmu_put_sample_profile(&pmu_job_output(job)->pending, &samples);
    return NULL;
}

static struct pmu_error *write_bolt(struct pmu_job *job, struct pmu_branch_profile *profile,
                                    struct pmu_selection *selection)
{
    PMU_AUTO(pmu_build_deinit) struct pmu_build build = {0};
    PMU_TRY(pmu_build_init(&build, profile, selection, &job->notes));
    PMU_AUTO(pmu_free_at) pmu_path_counts paths = {0};
    pmu_count_paths(&build, &paths);
    pmu_put_bolt_profile(&pmu_job_output(job)->pending, &paths);
    return NULL;
}

static struct pmu_error *write_link_order(struct pmu_job *job, struct pmu_branch_profile *profile,
                                          struct pmu_selection *selection)
{
    PMU_AUTO(pmu_build_deinit) struct pmu_build build = {0};
    PMU_TRY(pmu_build_init(&build, profile, selection, &job->notes));
    PMU_TRY(pmu_build_check_coverage(&build, &build.functions, "linkage names",
                                     "keep its symbols or give --debug-dir", &job->notes));
    PMU_AUTO(pmu_free_at) pmu_function_counts functions = {0};
    if (pmu_job_format_is(job, "symbol-order"))
        pmu_count_functions(&build, &functions);
    else
        pmu_count_calls(&build, &functions);
    if (!functions.count)
        pmu_notes_warn(&job->notes, "no function of %s was seen to call another", build.name);
    pmu_put_link_order(&pmu_job_output(job)->pending, &functions);
    return NULL;
}

static struct pmu_error *write_mca(struct pmu_job *job, struct pmu_branch_profile *profile,
                                   struct pmu_selection *selection)
{
    PMU_AUTO(pmu_loop_bodies_deinit) struct pmu_loop_bodies bodies = {0};
    PMU_TRY(pmu_find_loop_bodies(profile, selection, &bodies, &job->notes));
    if (job->arrangement.top)
        bodies.count = PMU_MIN(bodies.count, job->arrangement.top);
    pmu_each (body, &bodies)
        pmu_put_mca_region(&pmu_job_output(job)->pending, body);
    return NULL;
}

const struct pmu_compiler_format *pmu_compiler_format_of(const struct pmu_job *job)
{
    static const struct pmu_compiler_format formats[] = {
        {"llvm", PMU_DETAIL_RANGES, PMU_INLINE_CHAINS, write_llvm},
        {"bolt", PMU_DETAIL_RANGES, PMU_NO_LINES, write_bolt},
        {"symbol-order", PMU_DETAIL_EDGES, PMU_NO_LINES, write_link_order},
        {"call-graph-order", PMU_DETAIL_EDGES, PMU_NO_LINES, write_link_order},
        {"mca", PMU_DETAIL_LOOPS, PMU_ALL_LINES, write_mca},
    };
    for (size_t i = 0; i < PMU_COUNT_OF(formats); i++)
        if (pmu_job_format_is(job, formats[i].name))
            return &formats[i];
    return NULL;
}

struct pmu_error *pmu_prepare_for_compiler(struct pmu_job *job, struct pmu_branch_request *request)
{
    const struct pmu_arrangement *asked = &job->arrangement;
    bool is_mca = pmu_job_format_is(job, "mca");
    if (request->view && !(is_mca && request->view == &pmu_loops_view))
        return pmu_misuse("-f %s does not go with --%s", job->format, request->view->name);
    if (request->sort.count || request->interval || request->by || request->baseline ||
        request->disassembles || asked->fields.count || asked->sort_by.count ||
        asked->percent_limit > 0)
        return pmu_misuse("-f %s writes no table, so it does not go with -s, --interval, --by, "
                          "--baseline, --disasm, --fields, --sort-by or --percent-limit",
                          job->format);
    if (!is_mca && (job->filter.symbols.count || request->selection.starts.count || asked->top))
        return pmu_misuse("-f %s is of a whole module, which -d picks; it does not go with -S, "
                          "--start or --top",
                          job->format);
    if (!is_mca)
        job->symbols.profiled = (struct pmu_module_choice){pmu_may_be_build, &request->selection};
    return NULL;
}
